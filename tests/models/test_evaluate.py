import json
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from stream import InputError, WindowClassifier
from stream.evaluation.baselines import LabelTally
from stream.evaluation.comparison import compare
from stream.evaluation.report import render_report
from stream.evaluation.splits import split_windows
from stream.recordings.windows import Windows
from tests.models.helpers import command, write_recording

SIZE, HOP = 8, 2


def windows(**sensors):
    """One letter for each window's label. A space starts a new segment."""
    rows = [
        (label, sensor, segment, HOP * step)
        for sensor, text in sensors.items()
        for segment, part in enumerate(text.split())
        for step, label in enumerate(part)
    ]
    labels, names, segments, indices = map(list, zip(*rows, strict=True))
    values = np.random.default_rng(0).standard_normal((len(rows), 1, SIZE)).astype(np.float32)
    return Windows(values, labels, names, np.array(segments), np.array(indices), np.array(indices, float))


def tallied(sample):
    tally = LabelTally()
    list(tally.watch([sample]))
    return tally


RUNS = st.lists(st.tuples(st.sampled_from(["a", "b", "c", " a"]), st.integers(1, 20)), max_size=4)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(RUNS, min_size=2, max_size=4), st.sampled_from(["auto", "sensor", "time"]), st.integers(2, 6))
def test_each_window_is_tested_once_and_never_on_its_own_samples(sensors, by, count):
    texts = ["a" * 12 + "b" * 12 + "".join(name + name[-1] * n for name, n in runs) for runs in sensors]
    sample = windows(**{f"s{number}": text for number, text in enumerate(texts)})
    split = split_windows(sample, by, count)

    def samples(rows):
        return {(*key[:2], key[2] + step) for key in sample.take(rows).keys for step in range(SIZE)}

    assert sorted(np.concatenate([fold.test for fold in split.folds])) == list(range(len(sample)))
    for fold in split.folds:
        assert not samples(fold.train) & samples(fold.test)
        if split.by == "sensor":
            assert not set(sample.take(fold.train).sensors) & set(sample.take(fold.test).sensors)


def test_sensors_of_one_class_go_to_different_folds():
    sample = windows(p="a" * 9, q="b" * 8, r="a" * 7, s="b" * 20)
    split = split_windows(sample, "auto", 2)
    assert (split.by, split.remarks) == ("sensor", [])
    assert all(set(sample.take(fold.train).labels) == {"a", "b"} for fold in split.folds)


def test_a_file_for_each_class_is_split_in_time_with_a_warning():
    sample = windows(p="a" * 50, q="b" * 50)
    split = split_windows(sample, "auto", 5)
    assert (split.by, len(split.folds)) == ("time", 5)
    assert "only one sensor" in split.remarks[0] and "One unbroken stretch" in split.remarks[1]
    assert "could not teach" in split_windows(sample, "sensor", 5).remarks[0]


def test_a_class_that_recurs_is_tested_on_whole_runs():
    split = split_windows(windows(p=("a" * 20 + "b" * 20) * 3), "time", 5)
    assert [fold.test.tolist() for fold in split.folds] == [list(range(at, at + 40)) for at in (0, 40, 80)]


@pytest.mark.parametrize(
    ("text", "by", "message"),
    [
        ("aaaa", "auto", "two or more classes"),
        ("aabb", "sensor", "only one sensor"),
        ("ab", "time", "overlap"),
    ],
)
def test_what_cannot_be_split_says_why(text, by, message):
    with pytest.raises(InputError, match=message):
        split_windows(windows(p=text), by, 5)


def test_the_baselines_by_hand():
    # Four windows overlap, so the label that is repeated is the one from four windows before.
    commonest, repeat = tallied(windows(p="a" * 12 + "b" * 6, q="b" * 2)).baselines()
    assert (commonest.balanced_accuracy, commonest.accuracy) == (1 / 2, 12 / 20)
    assert (repeat.balanced_accuracy, repeat.accuracy) == approx(((8 / 12 + 2 / 8) / 2, 10 / 20))


def test_accuracy_counts_classes_as_the_recordings_do_and_not_as_the_sample_does():
    sample = windows(p="a" * 30 + "b" * 30, q="a" * 30 + "b" * 30)
    tally = tallied(windows(p="a" * 540 + "b" * 60))
    models = [WindowClassifier(inputs=["raw"], options={"nodes": 0})]
    (result,) = compare(models, sample, split_windows(sample, "auto", 2), tally, print).results
    recalls = np.diag(result.confusion) / 60
    assert (result.balanced_accuracy, result.accuracy) == approx((recalls.mean(), recalls @ [0.9, 0.1]))


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("classes", [3, 40])
def test_names_stay_text_in_the_report(classes):
    text = "".join(chr(0x100 + number) * 2 + " " for number in range(classes))
    sample = windows(**{"<img src=x>": text, "q": text})
    sample.labels = [f'"><script>{label}' for label in sample.labels]
    models, split = (
        [WindowClassifier("rvfl", ["raw"], options={"nodes": 0})],
        split_windows(sample, "auto", 2),
    )
    page = Page(render_report(compare(models, sample, split, tallied(sample), print), "<b>"))
    assert {"svg", "polyline", "table"} <= page.tags
    assert not {"script", "img", "b", "src", "href"} & page.tags
    assert "<img src=x>" in page.text and '"><script>Ā' in page.text


def test_the_command_compares_every_kind(tmp_path, capsys):
    for seed, name in enumerate("pq"):
        config = write_recording(tmp_path, name, ["slow", "fast"], 200, seed)
    text = command(
        capsys, "evaluate", config, tmp_path / "p.csv", tmp_path / "q.csv", "--report", tmp_path / "r.html"
    )
    lines = [line.split() for line in text.splitlines()]
    assert "44 windows of 2 classes from 2 sensors, in 2 folds split by sensor." in text
    assert {line[0] for line in lines if line[1:2] == ["100.0%"]} == {
        "rvfl",
        "fa-rvfl",
        "ppnn",
        "cloud",
        "process-net",
    }
    assert ["fast", "22", "."] in lines
    assert "rvfl scores highest" in Page((tmp_path / "r.html").read_text()).text


def test_pure_noise_with_long_runs_scores_chance_beside_a_high_baseline(tmp_path, capsys):
    config = write_recording(tmp_path, "p", ["this", "that"] * 5, 600, hop=4)
    found = json.loads(command(capsys, "evaluate", config, tmp_path / "p.csv", "--kinds", "ppnn", "--json"))
    assert found["kinds"][0]["balanced_accuracy"] == approx(0.5, abs=0.1)
    assert found["baselines"][1]["name"] == "repeat the last label"
    assert found["baselines"][1]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--kinds", "rvlf"], "Did you mean 'rvfl'"),
        (["--folds", "1"], "--folds must be"),
        (["--report", "p.csv"], "ends in .html"),
        (["--report", "nowhere/r.html"], "does not exist"),
    ],
)
def test_bad_flags_are_refused_before_any_work(tmp_path, capsys, flags, message):
    config = write_recording(tmp_path, "p", ["slow"], 10)
    assert message in command(capsys, "evaluate", config, "absent.csv", *flags, expect=2)
