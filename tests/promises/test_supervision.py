"""Promise 2: dead and hung nodes are restarted, none outlives `run`, and a state has one pipeline."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.processes import is_alive
from nodes.storage.folder import StateFolder
from nodes.supervisor import HUNG_AFTER, Child
from tests.pipeline import LONG, show, take, verdict, wait_for, windows_in
from tests.promises.helpers import frozen, processes

BROKEN_LEARNING = """
import pathlib, sys

if "learner" in sys.orig_argv:
    from stream.learning.lessons import Lessons

    def apply_or_raise(*arguments, apply=Lessons.apply):
        if pathlib.Path(__file__).with_name("broken").exists():
            raise ZeroDivisionError("a bug in learning")
        apply(*arguments)

    Lessons.apply = apply_or_raise
"""


@pytest.fixture(scope="module")
def running(shared_pipeline):
    running = shared_pipeline(trained=True)
    (running.folder / "sitecustomize.py").write_text(BROKEN_LEARNING)
    running.env = {"PYTHONPATH": str(running.folder)}
    return running.start()


def test_a_second_run_or_node_on_the_same_state_is_refused(running):
    before = processes(running)
    assert "already running" in running.command("run", expect=2).stderr
    second = subprocess.run(
        [sys.executable, "-m", "nodes", "node", "outlet", running.path], capture_output=True
    )
    assert second.returncode == 2 and b"Another outlet is running" in second.stderr
    assert verdict(running, "slow") == {"slow"} and processes(running) == before


def test_a_hung_node_is_replaced_whatever_has_become_of_the_config_and_the_starting_model(running):
    subscriber, publisher = running.subscriber(["hung"]), running.publisher("hung")
    needed = running.path, running.folder / "start.model"
    moved = {path: path.rename(path.with_suffix(".moved")) for path in needed}
    try:
        hung = running.kill("outlet", signal.SIGSTOP)
        running.kill("learner")
        show(publisher, "fast", 0)
        wait_for(lambda: not running.status()["ok"])
        assert {p.label for p in take(subscriber, windows_in(LONG))} == {"fast"}
        running.settle()
    finally:
        for path, elsewhere in moved.items():
            elsewhere.rename(path)
    assert not is_alive(hung) and "outlet has hung" in running.log


def test_while_the_learner_raises_predictions_go_on_and_status_says_why(running):
    (running.folder / "broken").touch()
    with running.publisher("taught") as publisher:
        show(publisher, "shrill", 0)
        publisher.label("shrill", 0, 8)
    wait_for(lambda: any(node["fault"] for node in running.status()["nodes"]))
    assert "a bug in learning" in running.command("status", expect=1).stdout
    with running.subscriber(["other"]) as subscriber, running.publisher("other") as publisher:
        show(publisher, "fast", 0)
        assert {(p.label, p.model_version) for p in take(subscriber, windows_in(LONG))} == {("fast", 1)}
    (running.folder / "broken").unlink()
    assert running.settle()["windows_learnt"] == windows_in(LONG)


def test_no_node_outlives_a_killed_supervisor(running):
    pids = processes(running).values()
    assert len(pids) > 4
    with frozen(running, "worker-0"):
        running.launched.process.kill()
        wait_for(lambda: not any(map(is_alive, pids)))


def test_a_node_that_spins_without_the_interpreter_dies_with_its_parent_too():
    program = "import nodes.supervisor as s; s.die_with_parent(); print(flush=True); sum(range(10**15))"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as node:
        try:
            node.stdout.readline()
            node.stdin.close()
            assert node.wait(30) != 0
        finally:
            node.kill()


def test_a_silent_node_that_is_at_work_gets_longer(tmp_path):
    child = Child("spinning", ["sh", "-c", "while :; do :; done"], StateFolder(tmp_path))
    child.tend(0, 0)
    try:
        wait_for(lambda: Path(f"/proc/{child.process.pid}/stat").read_text().split()[1:3] == ["(sh)", "R"])
        assert not any(child.tend(0, 1) for _ in range(int(4 * HUNG_AFTER)))
        with pytest.raises(subprocess.TimeoutExpired):
            child.process.wait(0.1)
        assert wait_for(lambda: child.tend(0, 10)) == -signal.SIGKILL
    finally:
        if child.process:
            child.process.kill()
        child.beats.close()


def test_restarts_back_off_up_to_a_limit_and_are_prompt_again_after_a_steady_run(tmp_path):
    child, now = Child("failing", ["false"], StateFolder(tmp_path)), 0.0

    def delay_after_a_life_of(seconds):
        nonlocal now
        child.process.wait()
        died = now = now + seconds
        assert child.tend(now, 0) == 1
        while not child.process:
            child.tend(now := now + 0.01, 0)
        return now - died

    child.tend(now, 0)
    delays = [delay_after_a_life_of(seconds) for seconds in [0] * 9 + [60]]
    assert delays == pytest.approx([0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 5, 5, 0.05], abs=0.015)
    child.process.wait()
    child.release()
    child.beats.close()
