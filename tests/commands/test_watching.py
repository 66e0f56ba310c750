"""`monitor`, `status` and `export`."""

import json
import os
import pty
import select
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console

from nodes.monitor.board import Board
from nodes.monitor.view import SensorTable
from tests.pipeline import LONG, RATE, show, sigstream, tone, wait_for, windows_in


def monitor(running, *words, **options):
    return subprocess.Popen([sys.executable, "-m", "nodes", "monitor", running.path, *words], **options)


def test_monitor_prints_json_and_draws_a_screen(pipeline):
    running = pipeline(trained=True)
    publisher, starts = running.publisher("[bold]pump"), iter(range(0, 10**6, 100))

    def output_soon(source):
        show(publisher, "fast", next(starts))
        return select.select([source], [], [], 0.2)[0]

    with monitor(running, "--json", stdout=subprocess.PIPE) as process:
        wait_for(lambda: output_soon(process.stdout))
        line = json.loads(process.stdout.readline())
        process.terminate()
        process.stdout.read()
    assert (process.returncode, line["sensor"], line["label"]) == (0, "[bold]pump", "fast")

    ours, theirs = pty.openpty()
    screen = bytearray()
    with monitor(
        running, stdin=theirs, stdout=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    ) as process:

        def shows(*texts):
            screen.extend(os.read(ours, 2**16) if output_soon(ours) else b"")
            return all(text in screen for text in texts)

        wait_for(lambda: shows(b"[bold]pump", b"fast", b"learner", b"sort by attention"))
        os.write(ours, b"s")
        wait_for(lambda: shows(b"sort by name"))
        os.write(ours, b"q")
        wait_for(lambda: shows() and process.poll() is not None)
    assert process.returncode == 0


@pytest.mark.parametrize(("width", "note"), [(80, "ALERT bear"), (120, "█ ALERT bearing damage")])
def test_the_monitor_keeps_its_figures_in_a_narrow_terminal(width, note):
    board, console = Board(), Console(width=width)
    fields = {"label": "inner-race", "state": "outer-race", "changed": False, "unknown": False}
    board.see(SimpleNamespace(sensor="compressor", start=0, end=45, confidence=0.93, **fields), "imbalance")
    status = {"alerts": [{"sensor": "compressor", "rule": "bearing damage"}], "sensors": []}
    with console.capture() as drawn:
        console.print(SensorTable(board, status, 10).draw("name", 0, 5, width))
    assert f"compressor outer-race 45 s inner-race 93% imbalance {note}" in " ".join(drawn.get().split())


def test_status_and_export_work_running_or_stopped(pipeline):
    running = pipeline(trained=True, start=False, env={"SIGSTREAM_LOG": "json"})
    assert "Nothing is stored" in running.command("export", "labels", expect=2).stderr
    running.start()
    samples = tone("slow", LONG)
    with running.publisher("=cmd, é") as publisher, running.publisher("other", channels=["y"]) as other:
        publisher.send(samples, t0=10)
        other.send([[7.0]], times=[3.5])
    running.command("label", "=cmd, é", "--start", 10, "--end", 18, "@slow")
    running.settle()
    assert "until `sigstream model unfreeze`" in running.model("freeze").stderr
    live = json.loads(running.command("status", "--json").stdout)
    assert {"ingest", "worker", "learner", "outlet"} <= {node["role"] for node in live["nodes"]}
    running.stop()
    assert json.loads(running.log.splitlines()[0])["message"].startswith("Ready")
    stopped = json.loads(running.command("status", "--json", expect=1).stdout)
    for status in (live, stopped):
        assert status["windows_predicted"] == status["windows_learnt"] == windows_in(LONG)

    *rows, partial = sorted(running.export("samples"), key=lambda row: row["sensor"])
    assert partial == {"sensor": "other", "time": "3.5", "x": "", "y": "7"}
    assert np.array_equal(np.array([[row["x"], row["y"]] for row in rows], np.float32), samples)
    assert np.allclose([float(row["time"]) for row in rows], 10 + np.arange(LONG) / RATE)
    (label,) = running.export("labels")
    assert list(label.values())[:4] == ["'=cmd, é", "10.0", "18.0", "'@slow"]
    predictions = running.export("predictions", "--sensor", "=cmd, é")
    assert [(row["sensor"], row["label"]) for row in predictions] == [("'=cmd, é", "slow")] * windows_in(LONG)
    nothing = running.command("export", "predictions", "--sensor", "other")
    assert nothing.stdout.count("\n") == 1 and "no predictions of a sensor 'other'" in nothing.stderr


def test_mistakes_get_one_message(tmp_path):
    config = tmp_path / "config.toml"
    assert "No such file" in sigstream("status", config, expect=2).stderr
    for line, message in (
        ("hopp = 5", "Did you mean 'hop'?"),
        ('hop = "5"', "not a duration"),
        ("hop\u00a0= 5", "no-break spaces"),
        ("", "'signal.hop' is missing"),
    ):
        config.write_text(f'[signal]\nchannels = ["x"]\nrate = 50\nwindow = "2s"\n{line}', encoding="utf-8")
        assert message in sigstream("run", config, expect=2).stderr
