import json

import numpy as np
import pytest
from pytest import approx

from stream import WindowClassifier
from stream.explanation.prediction import explain, shapley
from stream.explanation.rules import read_rules
from stream.explanation.summary import summarise
from stream.explanation.taught import Taught
from stream.signal.settings import SignalSettings
from tests.models.helpers import KINDS, SMALL, command, tones, write_recording
from tests.pipeline import tone

SIGNAL = SignalSettings(("idle", "busy"), 50.0, 48, 24)
NAMES = np.array(["slow", "fast"])


@pytest.fixture(scope="module", params=KINDS)
def model(request):
    windows, targets = tones(120, 2 * np.pi * np.array([3, 11]) / 50)
    return WindowClassifier(request.param, options=SMALL[request.param], signal=SIGNAL).fit(
        windows, NAMES[targets], "pump"
    )


def test_a_summary_is_plain_and_has_what_its_kind_has(model):
    summary = json.loads(json.dumps(summarise(model), allow_nan=False))
    assert summary.keys() == summarise(WindowClassifier()).keys()
    assert summary["classes"] == ["fast", "slow"]
    assert all("busy" in profile["text"].split(";")[0] for profile in summary["profiles"])
    filled = {key for key in ("rules", "sigmas", "axes") if summary[key]}
    assert filled == {"ppnn": {"sigmas"}, "cloud": {"rules", "axes"}, "fa-rvfl": {"rules"}}.get(
        model.kind, set()
    )


def test_a_prediction_is_traced_to_the_channel_and_the_frequencies_that_differ(model):
    facts = json.loads(
        json.dumps(explain(model, tones(1, [2 * np.pi * 11 / 50], seed=5)[0][0]), allow_nan=False)
    )
    assert facts["label"] == "fast"
    assert facts["channels"][0]["name"] == "busy" and facts["channels"][0]["share"] > 0.6
    assert facts["time_scales"][0]["name"] in ("2 to 4 Hz", "4 to 8 Hz", "8 to 16 Hz")
    assert sum(part["share"] for part in facts["time_scales"]) == approx(1)
    assert {(example["label"], example["sensor"]) for example in facts["examples"]} == {("fast", "pump")}


def test_shapley_values_by_hand():
    def score(rows):
        return 3 * rows[:, 0] + rows[:, 1] + 2 * rows[:, 2] * rows[:, 3]

    credits = shapley(score, np.ones(5), np.zeros((1, 5)), np.array([0, 0, 1, 2, 3]))
    # The first group has both linear terms, the next two split their product, and the last does nothing.
    assert credits / credits.sum() == approx([4 / 6, 1 / 6, 1 / 6, 0])


@pytest.mark.parametrize("kind", ["cloud", "fa-rvfl"])
def test_rules_say_high_for_the_class_that_is_high(kind):
    targets = np.arange(200) % 2
    windows = np.random.default_rng(0).normal(5 * targets[:, None, None], 0.5, (200, 1, 1))
    model = WindowClassifier(kind, ["raw"], options=SMALL[kind]).fit(
        windows, np.array(["cold", "hot"])[targets]
    )
    book = read_rules(model.predictor().network, Taught.sample(model.model_))
    best = max(book.rules, key=lambda rule: rule.support * rule.certainty)
    right, wrong = ("high", "low") if best.label == "hot" else ("low", "high")
    assert best.text.startswith("ch0 at sample 0 [") and right in best.text and wrong not in best.text
    assert best.certainty > 0.9


def test_one_class_has_nothing_to_tell_apart():
    windows, targets = tones(4, (0.4,))
    model = WindowClassifier("cloud").fit(windows, targets)
    assert summarise(model)["profiles"] == explain(model, windows[0])["channels"] == []


def test_the_command_on_a_model_and_a_recording(tmp_path, capsys):
    config, recording = (
        write_recording(tmp_path, "p", ["slow", "fast"], 300, kind="cloud"),
        tmp_path / "p.csv",
    )
    assert "sigstream train" in command(capsys, "explain", config, expect=2)
    command(capsys, "train", config, recording, "--out", tmp_path / "m")
    start = ["explain", config, "--model", tmp_path / "m"]
    assert "[axis 1] is " in command(capsys, *start)
    text = command(capsys, *start, recording, "--at", "1.0")
    assert text.startswith("p from 0.960 to 1.600 s is slow.")
    assert all(
        title in text for title in ("by channel", "by time scale", "Rules that fired", "Nearest taught")
    )
    last = json.loads(command(capsys, *start, recording, "--json"))
    assert (last["label"], last["start"]) == ("fast", approx(11.2))
    assert "no window near 99.000 s" in command(capsys, *start, recording, "--at", "99", expect=2)
    assert "no sensor 'q'" in command(capsys, *start, recording, "--sensor", "q", expect=2)
    assert "Nothing is stored" in command(capsys, *start, "--sensor", "p", expect=2)
    assert "--at needs" in command(capsys, *start, "--at", "1", expect=2)


def test_the_command_on_a_running_pipeline(pipeline, capsys):
    running = pipeline(trained=True)
    with running.publisher("pump") as pump:
        pump.send(np.vstack([tone("slow", 320), tone("shrill", 320)]), t0=100.0)
        pump.label("shrill", start=106.4, end=112.8)
    running.wait_for(windows_learnt=19)
    start = ["explain", running.path, "--json", "--sensor"]
    first, last = (json.loads(command(capsys, *start, "pump", *at)) for at in (["--at", "101"], []))
    assert (first["label"], first["start"]) == ("slow", approx(100.96))
    assert (last["label"], last["examples"][0]["distance"]) == ("shrill", approx(0, abs=1e-2))
    assert last["examples"][0]["start"] == approx(last["start"])
    assert "No window of 'fan'" in command(capsys, *start, "fan", expect=2)
