"""All of the Ray layer but Ray itself, which `python -m benchmarks.cluster` puts to the test."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from nodes.clients import ask
from nodes.cluster.entry import run_on_ray
from nodes.cluster.plan import Storage, plan
from nodes.cluster.shard import ShardRunner
from nodes.config import Config
from nodes.endpoints import Endpoints, host_of
from nodes.launch import free_port
from nodes.place import Place
from stream import InputError
from stream.signal.settings import SignalSettings
from tests.pipeline import LONG, show, take, wait_for, windows_in

A, B, C = HOSTS = ["192.0.2.1", "192.0.2.2", "192.0.2.3"]
# Each process leaves a note of what it had loaded.
WITNESS = """
import atexit, json, os, sys

@atexit.register
def note():
    from threadpoolctl import threadpool_info
    facts = {"ray": "ray" in sys.modules, "threads": [pool["num_threads"] for pool in threadpool_info()]}
    with open(f"{os.path.dirname(__file__)}/{os.getpid()}.json", "w") as file:
        json.dump({"role": sys.argv[1:3], **facts}, file)
"""


def listening_at(ingest, **settings):
    return Config(SignalSettings(("x",), 50.0, 32, 16), endpoints=Endpoints(ingest=ingest), **settings)


def shared(*shards):
    return dict.fromkeys(HOSTS, Storage(True, frozenset(shards)))


def own_disks(*shards):
    return {host: Storage(host == A, frozenset(held)) for host, held in zip(HOSTS, shards, strict=True)}


@pytest.fixture
def site(tmp_path):
    """A folder to import from, in which Ray seems to be installed."""
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "ray.py").touch()
    return tmp_path / "site"


@pytest.mark.parametrize(
    ("ingest", "here", "front"),
    [
        ("tcp://0.0.0.0:7000", "192.0.2.1", "tcp://192.0.2.1:7000"),
        ("tcp://*:7000", "192.0.2.1", "tcp://192.0.2.1:7000"),
        ("tcp://[::]:7000", "2001:db8::1", "tcp://[2001:db8::1]:7000"),
        ("tcp://198.51.100.9:7000", "192.0.2.1", "tcp://198.51.100.9:7000"),
    ],
)
def test_each_node_gets_a_shard_that_can_reach_the_front(ingest, here, front):
    planned = plan(listening_at(ingest), here, shared(), is_new=True)
    assert planned.config.shards == 3
    assert planned.place(2, B) == Place(2, B, front)


@pytest.mark.parametrize(
    ("machines", "is_new", "homes"),
    [
        (shared(), True, [None] * 4),
        (shared(0, 1, 2, 3), False, [None] * 4),
        (own_disks([], [], []), True, [A, B, C, A]),
        (own_disks([3], [], [0, 1, 2]), False, [C, C, C, A]),
    ],
)
def test_a_shard_stays_with_its_folder_unless_every_machine_has_it(machines, is_new, homes):
    assert plan(listening_at("tcp://*:7000", shards=4), A, machines, is_new).homes == homes


def test_on_a_cluster_of_one_machine_shards_stay_on_loopback():
    planned = plan(listening_at("tcp://127.0.0.1:7000"), A, {A: shared()[A]}, is_new=True)
    assert (planned.homes, planned.place(0, A)) == ([A], Place(0, None, "tcp://127.0.0.1:7000"))


@pytest.mark.parametrize(
    ("config", "machines", "is_new", "cause"),
    [
        (listening_at("tcp://127.0.0.1:7000"), shared(), True, f"{B} cannot reach endpoints.ingest"),
        (listening_at("tcp://*:7000"), shared(), False, "has no shards"),
        (listening_at("tcp://*:7000"), {}, True, "has a CPU"),
        (listening_at("tcp://*:7000", shards=2), own_disks([0], [], []), False, "No live .*shard-1"),
        (listening_at("tcp://*:7000", shards=2), own_disks([0], [1], [1]), False, f"{B} and {C} each"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(config, machines, is_new, cause):
    with pytest.raises((InputError, OSError), match=cause):
        plan(config, A, machines, is_new)


def test_a_survey_finds_the_fronts_marker_and_the_shards(tmp_path):
    (tmp_path / "shard-2").mkdir()
    assert Storage.survey(tmp_path / "marker") == Storage(False, frozenset([2]))
    (tmp_path / "marker").touch()
    assert Storage.survey(tmp_path / "marker").shared


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r'pip install "\.\[ray\]"'):
        run_on_ray(listening_at("tcp://*:7000"), "auto", print)


def test_a_wrong_address_is_refused_before_ray_loads(site, monkeypatch):
    monkeypatch.syspath_prepend(site)
    for address in ("", "local", "ray://127.0.0.1:10001", "127.0.0.1", "127.0.0.1:99999"):
        with pytest.raises(InputError, match="the head's address"):
            run_on_ray(listening_at("tcp://*:7000"), address, print)
    with pytest.raises(ConnectionError, match="No Ray cluster answers"):
        run_on_ray(listening_at("tcp://*:7000"), f"127.0.0.1:{free_port()}", print)
    assert "ray" not in sys.modules


def test_no_node_imports_ray_or_keeps_a_pool_of_threads(pipeline, site):
    (site / "sitecustomize.py").write_text(WITNESS)
    env = {"PYTHONPATH": str(site), "OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    running = pipeline(trained=True, top="shards = 1", env=env)
    with running.publisher() as publisher:
        show(publisher, "slow", 0)
        publisher.label("slow", 0, 8)
    running.wait_for(windows_learnt=1)
    running.stop()
    notes = [json.loads(path.read_text()) for path in site.glob("*.json")]
    assert {"front", "learner", "worker", "envoy"} <= {note["role"][1] for note in notes}
    assert not any(note["ray"] for note in notes)
    assert {threads for note in notes for threads in note["threads"]} == {1}


def test_a_shard_that_cannot_start_says_why(tmp_path):
    config = listening_at("tcp://127.0.0.1:7000", state_dir=str(tmp_path), shards=1)
    runner, place = ShardRunner(config), Place(1, None, config.endpoints.ingest)
    assert runner.run(place).startswith("This machine has no ")
    (tmp_path / "shard-1").mkdir()  # which would fail, had the shard begun again from nothing
    assert runner.run(place).startswith("There is no shard 1.")


def test_a_replacement_waits_for_the_earlier_copy_and_carries_on_at_its_own_address(pipeline, capfd):
    idle = pipeline(start=False, top="shards = 1", extra='[security]\nkeys = "keys"')
    idle.command("keygen")
    (idle.folder / "state" / "shard-0").mkdir(parents=True)
    config = idle.config
    first, second = ShardRunner(config), ShardRunner(config)
    front = subprocess.Popen([sys.executable, "-m", "nodes", "run", idle.path, "--front-only"])
    with ThreadPoolExecutor() as threads:
        try:
            threads.submit(first.run, Place(0, "127.0.0.2", config.endpoints.ingest))
            subscriber, publisher = idle.subscriber(after="start"), idle.publisher()
            show(publisher, "slow", 0)
            threads.submit(second.run, Place(0, "127.0.0.3", config.endpoints.ingest))
            wait_for(lambda: "Waiting for the earlier copy" in capfd.readouterr().err)
            show(publisher, "slow", 100)
            assert host_of(ask(config, "hello")["shards"][0]["ingest"]) == "127.0.0.2"
            first.stop()
            show(publisher, "slow", 200)
            assert host_of(ask(config, "hello")["shards"][0]["ingest"]) == "127.0.0.3"
            heard = take(subscriber, 3 * windows_in(LONG))
        finally:
            second.stop()
            first.stop()
            front.terminate()
            front.wait()
    assert len({p.start for p in heard}) == len(heard) == len(idle.export("predictions"))
