"""A front and its shards, each started by hand on a state folder of its own, as on separate machines."""

import shutil
import subprocess
import sys

import pytest

from nodes.front.roster import Roster
from nodes.overview import fetch_status
from nodes.storage.journal import Journal
from nodes.storage.learning import Learning
from nodes.storage.prepare import prepare_state
from stream import InputError
from stream.wire.requests import Sync
from tests.pipeline import LONG, show, sigstream, take, wait_for, windows_in


@pytest.fixture
def start():
    running = []

    def start(*words):
        running.append(subprocess.Popen([sys.executable, "-m", "nodes", "run", *words]))
        return running[-1]

    yield start
    for process in running:
        process.terminate()
    for process in running:
        process.wait()


def machine(front, name, old="", new=""):
    """A copy of the front's config and keys, with a mistake if one is given."""
    folder = front.folder.with_name(name)
    shutil.copytree(front.folder / "keys", folder / "keys")
    (folder / "config.toml").write_text(front.path.read_text().replace(old, new))
    return folder / "config.toml"


def test_a_shard_on_its_own_disk_joins_and_mistaken_ones_are_turned_away(pipeline, start):
    front = pipeline(start=False, top="shards = 1", extra='[security]\nkeys = "keys"')
    front.command("keygen")
    start(front.path, "--front-only")
    slower = machine(front, "slower", "rate = 50.0", "rate = 25.0")
    refusal = sigstream("run", slower, "--shard", 0, expect=2).stderr
    assert "signal.rate = 25.0, but the front has 50.0" in refusal

    start(machine(front, "right"), "--shard", "0", "--host", "127.0.0.2")
    with front.publisher() as publisher:
        for t0, kind in ((0, "slow"), (100, "fast")):
            show(publisher, kind, t0)
            publisher.label(kind, t0, t0 + 8)
    refusal = sigstream("run", machine(front, "twin"), "--shard", 0, "--host", "127.0.0.3", expect=2).stderr
    assert "Shard 0 is already running" in refusal
    wait_for(lambda: fetch_status(front.config, 30)["windows_learnt"] == 2 * windows_in(LONG))
    wait_for(lambda: not fetch_status(front.config, 30)["learner_behind"])
    subscriber = front.subscriber(["fan"])
    show(front.publisher("fan"), "fast", 0)
    assert {p.label for p in take(subscriber, windows_in(LONG))} == {"fast"}
    assert len(front.export("labels")) == 2


def test_a_shard_that_never_joined_does_not_keep_its_successor_out(pipeline):
    config = pipeline(start=False, top="shards = 1").config
    path = prepare_state(config).path
    roster = Roster(config, Journal(path, write=True), Learning(path))

    def visit(source, addresses):
        roster.sync(b"peer", Sync(0, source, [], addresses, [], None, [], 0), now=0.0)

    visit(1, None)
    visit(2, {"ingest": "tcp://*:6000"})
    with pytest.raises(InputError, match="already running"):
        visit(1, None)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--front-only"], "sets `shards`"),
        (["--shard", "0"], "no shard 0"),
        (["--host", "127.0.0.2"], "go with --shard"),
    ],
)
def test_flags_that_do_not_fit_the_config_are_refused(pipeline, flags, cause):
    assert cause in pipeline(start=False).command("run", *flags, expect=2).stderr
