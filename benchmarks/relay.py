"""Python processes that only pass messages on. They bound what any pipeline of this shape can do."""

import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager

import zmq


@contextmanager
def chain(*stores):
    """The two ends of a chain with a process for each of `stores`. A true one syncs before it passes on."""
    with tempfile.TemporaryDirectory() as folder, zmq.Context() as context, ExitStack() as stack:
        source, sink = (stack.enter_context(context.socket(kind)) for kind in (zmq.PUSH, zmq.PULL))
        sink.rcvhwm = 0
        first, last = (
            f"tcp://127.0.0.1:{end.bind_to_random_port('tcp://127.0.0.1')}" for end in (source, sink)
        )
        links = [first, *(f"ipc://{folder}/{number}" for number in range(1, len(stores))), last]
        for number, store in enumerate(stores):
            words = links[number], links[number + 1], f"{folder}/{number}.db" if store else ""
            relay = stack.enter_context(subprocess.Popen([sys.executable, __file__, *words]))
            stack.callback(relay.kill)
        source.send(b"")
        sink.recv()
        yield source, sink


def relay_rate(frames):
    """Messages a second through one process."""
    with chain(False) as (source, sink):
        began = time.perf_counter()
        for frame in frames:
            source.send(frame)
        for _ in frames:
            sink.recv()
        return len(frames) / (time.perf_counter() - began)


def least_latencies(frame, count, rate=100.0):
    """Seconds through stand-ins for ingest, a worker and the outlet: the hops and syncs, and no work."""
    delays = []
    with chain(True, False, True) as (source, sink):
        for _ in range(count):
            time.sleep(1 / rate)
            began = time.perf_counter()
            source.send(frame)
            sink.recv()
            delays.append(time.perf_counter() - began)
    return delays


def pass_on(inlet, outlet, path):
    context = zmq.Context()
    source, sink = context.socket(zmq.PULL), context.socket(zmq.PUSH)
    source.connect(inlet)
    (sink.bind if outlet.startswith("ipc") else sink.connect)(outlet)
    db = sqlite3.connect(path or ":memory:", isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE frames (body BLOB)")
    while True:
        frame = source.recv()
        if path:
            db.execute("INSERT INTO frames VALUES (?)", (frame,))
        sink.send(frame)


if __name__ == "__main__":
    pass_on(*sys.argv[1:])
