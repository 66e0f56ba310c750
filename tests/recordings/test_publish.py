"""`publish` against real daemons, whose predictions must be those of `classify`."""

import csv
import io
import subprocess
import sys
from operator import itemgetter

import numpy as np

from tests.pipeline import take, windows_in
from tests.recordings.helpers import EPOCH, untidy_times, write_csv

NAMES = "--columns", "ax,ay"
KINDS = ["slow"] * 400 + ["fast"] * 400


def verdicts(rows):
    rows = sorted(rows, key=itemgetter("sensor"))
    numbers = np.array([[row["start"], row["end"], row["confidence"]] for row in rows], float)
    return [(row["sensor"], row["label"]) for row in rows], numbers


def test_the_daemons_predict_what_classify_does(tmp_path, pipeline):
    running = pipeline(trained=True)
    times = EPOCH + untidy_times(1600)
    path = write_csv(tmp_path / "log.csv", np.repeat(KINDS * 2, 2), np.repeat(times, 2), ["a", "b"] * 1600)
    offline = list(csv.DictReader(io.StringIO(running.command("classify", path, *NAMES).stdout)))
    assert len(offline) > 150
    said = running.command("publish", path, "--speed", 0, "--no-labels", *NAMES).stderr
    assert "3,200 samples of 2 sensors." in said
    assert "Counted: gaps 2, bridged" in said
    running.wait_for(windows_predicted=len(offline))
    assert running.settle()["windows_learnt"] == 0
    (names, numbers), (live_names, live_numbers) = verdicts(offline), verdicts(running.export("predictions"))
    assert live_names == names
    np.testing.assert_allclose(live_numbers, numbers, rtol=0, atol=1e-3)

    assert "'a', 'b'" in running.command("publish", path, "--sensor", "c", *NAMES, expect=2).stderr
    said = running.command("publish", path, "--sensor", "b", "--speed", 0, "--no-labels", *NAMES).stderr
    assert "1,600 samples of 1 sensor." in said


def test_labels_teach_the_windows_that_train_takes(tmp_path, pipeline):
    running, count = pipeline(), 2 * windows_in(400)
    # The logger restarts, so both classes have the same times.
    path = write_csv(tmp_path / "log.csv", KINDS, np.tile(np.arange(400) / 50, 2))
    assert f"Fitting {count} " in running.command("train", path, "--out", tmp_path / "m", *NAMES).stderr
    running.command("publish", path, "--speed", 50, *NAMES)
    running.wait_for(windows_learnt=count)
    running.command("publish", "-", "--sensor", "piped", *NAMES, input=path.read_text())
    running.wait_for(windows_learnt=2 * count)
    assert running.settle()["windows_learnt"] == 2 * count


def test_live_lines_leave_at_once_and_bad_ones_are_named(pipeline):
    running = pipeline()
    subscriber = running.subscriber()
    command = [sys.executable, "-m", "nodes", "publish", running.path, "-", "--sensor", "pump"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdin.write("booting\n" + "".join(f"x:{n} y:{-n}\n" for n in range(32)))
        process.stdin.flush()
        assert take(subscriber, 1)[0].sensor == "pump"
        said = process.communicate()[1]
    assert process.returncode == 0
    assert "line 1, 'booting'" in said
    assert "Stored 32 samples" in said
    assert "3 values" in running.command("publish", "-", "--sensor", "pump", input="1,2,3\n", expect=2).stderr
    assert "--sensor" in running.command("publish", "-", input="1,2\n", expect=2).stderr
