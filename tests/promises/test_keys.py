"""Promise 7: no stranger gets in, and a key may do only what its roles say."""

import os
import re
from pathlib import Path

import msgpack
import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from nodes.clients import ask
from nodes.endpoints import Endpoints, host_of
from nodes.node import check_exposure
from nodes.place import Place
from nodes.security.keys import Keys
from stream import InputError, RefusedError
from stream.client.sockets import Key, beside, connect, load_key, new_socket, request
from stream.wire.predictions import WELCOME
from tests.pipeline import LONG, WINDOW, show, take, tone, verdict, wait_for, windows_in
from tests.promises.helpers import processes

WITH_KEYS = '[security]\nkeys = "keys"'
ROLES = {"sender": {"publish": ["pump-*"]}, "labeller": {"label": ["pump-1"]}, "reader": {"read": True}}
DOORS = {
    "ingest": (zmq.DEALER, {"sender", "labeller", "reader", "admin"}),
    "push": (zmq.PUSH, {"sender", "labeller", "admin"}),
    "predictions": (zmq.SUB, {"reader", "admin"}),
    "history": (zmq.DEALER, {"reader", "admin"}),
    "queries": (zmq.DEALER, {"admin"}),
}


@pytest.fixture(scope="module", params=["", "shards = 2"], ids=["alone", "sharded"])
def running(shared_pipeline, request):
    running = shared_pipeline(top=request.param, extra=WITH_KEYS)
    running.keys = Keys(running.folder / "keys")
    running.keys.start()
    for name, roles in ROLES.items():
        running.keys.issue(name, **roles)
    yield running.start()
    running.close()


def key(running, name):
    return load_key(running.keys.credentials(name))


def doors(running):
    """Every ZeroMQ endpoint's kind and address."""
    endpoints = running.config.endpoints
    found = [(name, getattr(endpoints, name)) for name in ("ingest", "push", "predictions")]
    if shards := ask(running.config, "hello")["shards"]:
        found += [door for shard in shards for door in shard.items()]
    else:
        with connect(new_socket(zmq.SUB, key(running, "admin")), endpoints.predictions) as socket:
            socket.subscribe(WELCOME)
            found.append(("history", msgpack.unpackb(socket.recv()[len(WELCOME) :])["history"][0]))
    return [(name, beside(endpoints.ingest, address)) for name, address in found]


def is_admitted(kind, address, credentials):
    ended = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
    with new_socket(kind, credentials) as socket, socket.get_monitor_socket(ended) as monitor:
        connect(socket, address)
        event = recv_monitor_message(monitor)["event"]
        socket.disable_monitor()
    return event == zmq.EVENT_HANDSHAKE_SUCCEEDED


def listening(running):
    """The address and port of each TCP socket at which its processes listen, as /proc spells them."""
    files = [file for pid in processes(running).values() for file in Path(f"/proc/{pid}/fd").iterdir()]
    held = {os.path.realpath(file).rpartition("/")[2] for file in files}
    rows = [row.split() for table in Path("/proc/net").glob("tcp*") for row in table.read_text().splitlines()]
    return {row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in held}


def test_each_endpoint_admits_its_roles_and_nobody_else(running):
    running.keys.issue("revoked", admin=True)
    clients = {name: key(running, name) for name in (*ROLES, "admin", "revoked")}
    running.keys.revoke("revoked")
    clients["unlisted"] = Key(clients["admin"].server, *(part.decode() for part in zmq.curve_keypair()))
    clients["the server's own"] = running.keys.server()
    clients["plaintext"] = None
    found = doors(running)
    for name, address in found:
        kind, allowed = DOORS[name]
        assert {who for who, client in clients.items() if is_admitted(kind, address, client)} == allowed, name
    addresses = [running.config.endpoints.http, *(address for _, address in found)]
    assert listening(running) == {f"0100007F:{int(address.rpartition(':')[2]):04X}" for address in addresses}


def test_clients_that_are_turned_away_are_told_why(running):
    with pytest.raises(RefusedError, match="disagree about keys"):
        show(running.publisher("pump-1", key=None), "slow", 0)
    with pytest.raises(RefusedError, match="unlisted, revoked or lacks the role"):
        running.subscriber(key=running.keys.credentials("sender")).receive(60)


def test_a_key_publishes_and_labels_only_its_own_sensors(running):
    sender, labeller, reader = map(running.keys.credentials, ROLES)
    before, subscriber = running.settle(), running.subscriber(key=reader)
    for credentials, sensor in ((sender, "fan-1"), (labeller, "pump-1"), (reader, "pump-1")):
        with pytest.raises(RefusedError, match=r"may not publish|lacks the role"):
            show(running.publisher(sensor, key=credentials), "fast", 0)
    for credentials, sensor in ((sender, "pump-1"), (labeller, "pump-10")):
        with (
            pytest.raises(RefusedError, match="may not label"),
            running.publisher(sensor, key=credentials) as one,
        ):
            one.label("forged", 0, 8)
    with connect(new_socket(zmq.PUSH, load_key(sender)), running.config.endpoints.push) as bare:
        for sensor in ("fan-1", "pump-2"):
            bare.send(msgpack.packb({"sensor": sensor, "t0": 0, "samples": tone("slow", WINDOW).tobytes()}))
        assert take(subscriber, 1)[0].sensor == "pump-2"
    show(running.publisher("pump-1", key=sender), "slow", 0)
    with running.publisher("pump-1", key=labeller) as publisher:
        publisher.label("slow", 0, 8)
    after = running.settle()
    assert after["windows_predicted"] - before["windows_predicted"] == 1 + windows_in(LONG)
    assert after["windows_learnt"] == windows_in(LONG) and verdict(running, "fast") == {"slow"}


def test_only_an_administrator_commands_the_model_or_speaks_for_a_shard(running):
    orders = [{"do": "freeze", "frozen": True}, {"do": "rollback"}, {"do": "rename", "old": "a", "new": "b"}]
    orders += [
        {"do": "load", "digest": "0" * 64, "source": ""},
        {"do": "dismiss", "sensor": "fan", "start": 0},
    ]
    requests = [{"op": "command", "token": os.urandom(16), "order": order} for order in orders]
    requests.append({"op": "query", "name": "history_ends", "arguments": []})
    sync = {
        "shard": 0,
        "source": 1,
        "forebears": [],
        "addresses": None,
        "lessons": [],
        "model": None,
        "parts": [],
        "effect": 0,
    }
    requests.append({"op": "sync", **sync})
    for address in [address for name, address in doors(running) if name == "ingest"]:
        for name in ROLES:
            for message in requests + [{"op": "status"}] * (name != "reader"):
                with pytest.raises(RefusedError, match="lacks the role"):
                    request(address, key(running, name), message, 60)
        assert request(address, key(running, "reader"), {"op": "status"}, 60)["status"]
    assert not running.settle()["model_frozen"]
    assert "is live" in running.model("unfreeze").stderr


def test_revoking_shuts_out_open_connections_and_leaves_the_others(running):
    credentials, pids = running.keys.issue("leaver", publish=["left"], read=True), processes(running)
    leaver, reader = running.publisher("left", key=credentials), running.subscriber(key=credentials)
    stayer, others = running.publisher("stays"), running.subscriber(["stays"])
    endpoints, starts = running.config.endpoints, iter(range(0, 10**6, 100))
    with (
        connect(new_socket(zmq.SUB, load_key(credentials)), endpoints.predictions) as bare_reader,
        connect(new_socket(zmq.SUB, key(running, "reader")), endpoints.predictions) as bare_stayer,
        connect(new_socket(zmq.PUSH, load_key(credentials)), endpoints.push) as bare_sender,
    ):

        def hears(socket, sensor):
            socket.subscribe(sensor)
            wait_for(lambda: show(running.publisher(sensor), "slow", next(starts)) or socket.poll(100))

        def is_refused(action):
            try:
                action()
            except RefusedError:
                return True

        hears(bare_reader, "early")
        show(leaver, "slow", 0)
        take(reader, 1)
        bare_reader.subscribe("secret")
        with bare_reader.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            running.command("keygen", "--revoke", "leaver")
            assert monitor.poll(60_000)
            bare_reader.disable_monitor()
        wait_for(lambda: is_refused(lambda: show(leaver, "slow", next(starts))))
        wait_for(lambda: is_refused(lambda: reader.receive_all(0.1)))
        bare_sender.send(msgpack.packb({"sensor": "left", "samples": [[0, 0]]}))
        wait_for(lambda: "may not publish sensor 'left'" in str(running.status()["refusals"]))
        hears(bare_stayer, "secret")
        assert not any(bare_reader.recv().startswith(b"secret") for _ in iter(lambda: bare_reader.poll(0), 0))
    show(stayer, "slow", 0)
    assert take(others, windows_in(LONG)) and processes(running) == pids


def test_secrets_are_private_and_never_shown(running):
    secrets = [load_key(path).secret for path in running.keys.folder.glob("*.key")]
    secrets += [path.read_text().strip() for path in running.folder.glob("state/*.token")]
    shown = [running.log, str(running.status()), running.command("keygen", "--list").stdout]
    shown += [Path(f"/proc/{pid}/cmdline").read_text() for pid in processes(running).values()]
    assert len(secrets) > 4 and not any(secret in text for secret in secrets for text in shown)
    for folder in (running.keys.folder, running.folder / "state"):
        assert [path for path in (folder, *folder.rglob("*")) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("host", ["0.0.0.0", "*", "[::]", "192.0.2.1", "eth0", "localhost.example"])
def test_no_address_but_loopback_is_allowed_without_keys(pipeline, host):
    stopped, defaults = pipeline(start=False, extra='history = "tcp://127.0.0.1:1"'), Endpoints()
    assert {host_of(address) for address in (defaults.http, *defaults.sockets.values())} == {"127.0.0.1"}
    plain = stopped.path.read_text()
    with pytest.raises(InputError, match="needs keys"):
        check_exposure(stopped.config, Place(0, host.strip("[]"), defaults.ingest))
    for name in ("ingest", "push", "predictions", "history"):
        exposed = re.sub(f'(?m)^({name} = "tcp://)127.0.0.1', rf"\g<1>{host}", plain)
        stopped.path.write_text(exposed)
        with pytest.raises(InputError, match=rf"endpoints\.{name} .* needs keys"):
            check_exposure(stopped.config, None)
        stopped.path.write_text(exposed + WITH_KEYS)
        check_exposure(stopped.config, None)


def test_the_way_from_a_refusal_to_working_keys(pipeline):
    stopped = pipeline(start=False)
    stopped.edit('push = "tcp://127.0.0.1', 'push = "tcp://192.0.2.1')
    assert "sigstream keygen" in stopped.command("run", expect=2).stderr
    made = stopped.command("keygen", "pump", "--publish", "pump-*", "--label", "pump-1")
    assert WITH_KEYS in made.stderr and load_key(made.stdout.strip())
    stopped.path.write_text(stopped.path.read_text() + WITH_KEYS)
    assert stopped.command("keygen", "--list").stdout == "admin: admin\npump: publish pump-*; label pump-1\n"
    assert "already a key" in stopped.command("keygen", "pump", "--read", expect=2).stderr
    assert "cannot name a key" in stopped.command("keygen", "../pump", "--read", expect=2).stderr
    (stopped.folder / "keys" / "server.key").chmod(0o644)
    assert "chmod 600" in stopped.command("run", expect=2).stderr
    assert not (stopped.folder / "state").exists()


def test_a_listing_that_cannot_be_read_grants_nothing(tmp_path):
    keys = Keys(tmp_path)
    keys.start()
    for name, text in (("typo", "admn = true"), ("torn", "admin = tr"), ("loose", 'publish = "pump"')):
        (tmp_path / "allowed" / f"{name}.toml").write_text(f'public = "x"\n{text}')
    assert list(keys.grants()) == ["admin"]
