"""inspect, init, train and classify, as a user types them."""

import csv
import io
import json
import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest
import soundfile

from nodes import cli
from tests.recordings.helpers import COUNT, RATE, VALUES, table, tones, write_csv

CONFIG = '[signal]\nchannels = ["ax", "ay"]\nrate = 50\nwindow = 50\nhop = 25\n'
LESSON = ["slow"] * 500 + [None] * 100 + ["fast"] * 500


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in the test's folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.toml").write_text(CONFIG)

    def command(line, expect=0):
        monkeypatch.setattr(sys, "argv", ["sigstream", *line.split()])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        said = capsys.readouterr()
        assert ended.value.code == expect, said.err
        return said

    return command


def rows(said):
    return list(csv.DictReader(io.StringIO(said.out)))


def test_inspect(tmp_path, run):
    (tmp_path / "pump.csv").write_text(table("n,time,ax,ay,label", "{n},{t},{x},{y},{label}") + "120,2.4,1")
    report = json.loads(run("inspect pump.csv --json").out)
    assert (report["channels"], report["samples"], report["rate"]) == (["ax", "ay"], COUNT, RATE)
    np.testing.assert_allclose(report["mean"], VALUES.mean(axis=0), rtol=1e-5)
    assert (report["labels"], report["skipped"]) == ({"walk": 50, "run fast": 50}, 1)
    words = run("inspect pump.csv").out
    assert all(part in words for part in ("50 Hz", "n (index)", "cut off"))


def test_init_train_and_classify_from_labelled_columns(tmp_path, run):
    write_csv(tmp_path / "a.csv", LESSON)
    write_csv(tmp_path / "b.csv", ["fast"] * 300, seed=1)
    (tmp_path / "c.toml").write_text(run("init a.csv").out.replace("# path", "path"))
    assert "fast  17 windows" in run("train c.toml a.csv --out start.model").err
    found = rows(run("classify c.toml b.csv --probabilities"))
    assert [(row["sensor"], row["label"]) for row in found] == [("b", "fast")] * 9
    assert [(float(row["start"]), float(row["end"])) for row in found] == [
        (n / 2, n / 2 + 2) for n in range(9)
    ]
    assert all(row["p(fast)"] == row["confidence"] for row in found)


def test_init_train_and_classify_from_folders_of_sound(tmp_path, run):
    for seed, (label, rate) in enumerate([("slow", 50), ("slow", 100), ("fast", 50), ("fast", 50)]):
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        soundfile.write(f"data/{label}/{seed}.wav", tones([label] * 10 * rate, seed, rate) / 2, rate)
    (tmp_path / "c.toml").write_text(run("init data").out)
    run("train c.toml data --out m")
    found = {(row["sensor"], row["label"]) for row in rows(run("classify c.toml data --model m"))}
    assert found == {("0", "slow"), ("1", "slow"), ("2", "fast"), ("3", "fast")}


def test_each_series_of_an_archive_is_one_window(tmp_path, run):
    labels = ["slow", "fast"] * 6
    series = (
        ":".join(",".join(map(str, row)) for row in tones([name] * 40, k).T) for k, name in enumerate(labels)
    )
    lines = map("{}:{}\n".format, series, labels)
    (tmp_path / "a.ts").write_text("@classLabel true slow fast\n@data\n" + "".join(lines))
    (tmp_path / "c.toml").write_text(run("init a.ts").out)
    run("train c.toml a.ts --out m")
    assert [row["label"] for row in rows(run("classify c.toml a.ts --model m"))] == labels


def test_init_gives_one_window_a_take_and_keeps_its_flags(tmp_path, run):
    (tmp_path / "punch.csv").write_text("ax,ay\n" + (table("", "{x},{y}") + "\n") * 4)
    config = tomllib.loads(run("init punch.csv --rate 119 --label-from file").out)
    assert config["signal"] == {"channels": ["ax", "ay"], "rate": 119, "window": COUNT, "hop": COUNT}
    assert config["recordings"] == {"rate": 119, "label_from": "file"}


def test_a_label_file_in_the_config_starts_at_the_config_s_folder(tmp_path, run):
    write_csv(tmp_path / "a.csv", LESSON)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/c.toml").write_text(CONFIG + '[recordings]\nlabel_file = "{stem}.txt"')
    (tmp_path / "site/a.txt").write_text("0\t2\tidle\n")
    assert "idle  3 windows" in run("train site/c.toml a.csv --out m").err
    write_csv(tmp_path / "today.csv", [None] * 50)
    assert len(rows(run("classify site/c.toml today.csv --model m"))) == 1


@pytest.mark.parametrize("flags", ["--label-column task", "--label-from file --label-pattern ^(.)_"])
def test_a_new_recording_need_not_be_labelled_as_the_training_files_were(tmp_path, run, flags):
    path = write_csv(tmp_path / "a_1.csv", LESSON)
    path.write_text(path.read_text().replace("label", "task"))
    (tmp_path / "c.toml").write_text(run(f"init a_1.csv {flags}").out)
    run("train c.toml a_1.csv --out m")
    write_csv(tmp_path / "today.csv", [None] * 100)
    assert len(rows(run("classify c.toml today.csv --model m"))) == 1
    assert "today from 0.000" in run("explain c.toml today.csv --model m").out
    run("train c.toml today.csv --out m", expect=2)


@pytest.mark.parametrize(
    "source", ['label_from = "file"', 'label_file = "monday.txt"', 'label_column = "task"']
)
def test_publish_does_not_teach_the_training_files_labels(tmp_path, run, pipeline, source):
    running = pipeline(extra=f'[recordings]\ncolumns = ["ax", "ay"]\n{source}')
    (running.folder / "monday.txt").write_text("0\t2\tidle\n")
    write_csv(tmp_path / "today.csv", [None] * 100)
    assert "Stored 100 samples of 1 sensor.\n" in run(f"publish {running.path} today.csv --speed 0").err


def test_train_keeps_rare_classes_whole_and_names_those_too_short(tmp_path, run):
    write_csv(tmp_path / "a.csv", ["slow"] * 2000 + ["fast"] * 100 + ["blip"] * 10)
    said = run("train c.toml a.csv --out m --max-windows 20").err
    assert all(
        part in said for part in ("fast  3 windows\n", "slow  17 windows of 79", "inside them: 'blip'")
    )


@pytest.mark.parametrize(
    "words", ["train --out made.html", "evaluate --kinds rvfl --folds 2 --report made.html"]
)
def test_a_reader_that_leaves_costs_no_file(tmp_path, run, words):
    write_csv(tmp_path / "a.csv", LESSON)
    gone, pipe = os.pipe()
    os.close(gone)
    command = [sys.executable, "-um", "nodes", *words.split(), "c.toml", "a.csv"]
    with os.fdopen(pipe, "wb") as output:
        subprocess.run(command, stdout=output, stderr=output, check=True)
    assert (tmp_path / "made.html").stat().st_size


def test_names_stay_text_in_a_spreadsheet(tmp_path, run):
    write_csv(tmp_path / "a.csv", ["=1+1"] * 200, sensors=['"@a,b"'] * 200)
    run("train c.toml a.csv --out m")
    assert {(row["sensor"], row["label"]) for row in rows(run("classify c.toml a.csv --model m"))} == {
        ("'@a,b", "'=1+1")
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("inspect nowhere.csv", "No such file"),
        ("classify c.toml a.csv", "There is no model"),
        ("train c.toml a.csv --out a.csv", "is not a model"),
        ("train c.toml a.csv --out nowhere/m", "does not exist"),
        ("train c.toml a.csv --out m --label-column none", "No window lies wholly inside one label"),
        ("train c.toml a.csv --out m --label-column lable", "No column is called 'lable'"),
        ("publish c.toml a.csv --speed -1", "--speed must be 0 or more"),
    ],
)
def test_mistakes_exit_2_and_harm_nothing(tmp_path, run, line, cause):
    before = write_csv(tmp_path / "a.csv", LESSON).read_bytes()
    assert cause in run(line, expect=2).err
    assert (tmp_path / "a.csv").read_bytes() == before
