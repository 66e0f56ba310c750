"""All of the Ray layer but Ray itself, which `python -m benchmarks.cluster` puts to the test."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from nodes.clients import ask
from nodes.cluster.entry import run_on_ray
from nodes.cluster.plan import plan
from nodes.cluster.shard import ShardRunner
from nodes.config import Config, freeze_config
from nodes.endpoints import Endpoints, host_of
from nodes.launch import free_port
from nodes.place import Place
from stream import InputError
from stream.signal.settings import SignalSettings
from tests.pipeline import LONG, show, take, wait_for, windows_in

HOSTS = ["192.0.2.1", "192.0.2.2", "192.0.2.3"]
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
    planned = plan(listening_at(ingest), here, HOSTS, has_state=False)
    assert planned.config.shards == 3
    assert planned.place(2, HOSTS[1]) == Place(2, HOSTS[1], front)


def test_a_number_of_shards_outlasts_the_size_of_the_cluster():
    assert plan(listening_at("tcp://*:7000", shards=5), HOSTS[0], HOSTS, has_state=True).config.shards == 5


def test_on_a_cluster_of_one_machine_shards_stay_on_loopback():
    planned = plan(listening_at("tcp://127.0.0.1:7000"), HOSTS[0], HOSTS[:1], has_state=False)
    assert planned.place(0, HOSTS[0]) == Place(0, None, "tcp://127.0.0.1:7000")


@pytest.mark.parametrize(
    ("ingest", "hosts", "has_state", "cause"),
    [
        ("tcp://127.0.0.1:7000", HOSTS, False, "192.0.2.2 cannot reach endpoints.ingest"),
        ("tcp://*:7000", HOSTS, True, "has no shards"),
        ("tcp://*:7000", [], False, "has a CPU"),
    ],
)
def test_a_plan_that_cannot_work_is_refused(ingest, hosts, has_state, cause):
    with pytest.raises(InputError, match=cause):
        plan(listening_at(ingest), HOSTS[0], hosts, has_state)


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


def test_a_shard_will_not_start_on_storage_that_is_not_the_fronts(tmp_path):
    last_words = ShardRunner(tmp_path / "state" / "ray-0.json").run(Place(0, None, "tcp://127.0.0.1:7000"))
    assert "does not share" in last_words
    assert not (tmp_path / "state").exists()


def test_a_shard_that_cannot_start_says_why(tmp_path):
    config = replace(listening_at("tcp://127.0.0.1:7000"), state_dir=str(tmp_path), shards=1)
    freeze_config(config, tmp_path / "ray-0.json")
    last_words = ShardRunner(tmp_path / "ray-0.json").run(Place(1, None, config.endpoints.ingest))
    assert last_words.startswith("There is no shard 1.")


def test_a_replacement_waits_for_the_earlier_copy_and_carries_on_at_its_own_address(pipeline, capfd):
    idle = pipeline(start=False, top="shards = 1", extra='[security]\nkeys = "keys"')
    idle.command("keygen")
    config, frozen = idle.config, idle.folder / "ray-0.json"
    freeze_config(config, frozen)
    first, second = ShardRunner(frozen), ShardRunner(frozen)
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
