"""Sending samples and labels, with acknowledged delivery."""

import atexit
import logging
import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import msgpack
import numpy as np
from numpy.typing import ArrayLike

from stream import limits
from stream.client.link import Link
from stream.client.sockets import KeyPath, load_key
from stream.errors import InputError, RefusedError
from stream.wire.delivery import PART_BYTES, MemoryQueue, Outbox, Queue
from stream.wire.names import check_name

_MEMORY_BYTES = 4 * 2**20
_SPOOL_BYTES = 2**30
_WARN_AFTER = 5.0  # seconds

log = logging.getLogger("sigstream")


class Publisher:
    """One sensor's connection to a pipeline.

    Messages are kept until the pipeline has stored them, so a restart at the far end loses nothing.
    When `buffer` bytes are waiting, `send` waits too. With `spool`, they wait in that file, and the
    next Publisher to open it sends what is left. `rate` and `channels` describe a source that runs
    at its own rate or supplies only some of the sensor's channels.

        with Publisher("tcp://127.0.0.1:5555", sensor="pump-1") as pump:
            pump.send(samples, t0=1700000000.0)
            pump.label("cavitation", start=1700000000.0, end=1700000060.0)
    """

    def __init__(
        self,
        address: str,
        sensor: str,
        rate: float | None = None,
        channels: Sequence[str] | None = None,
        *,
        key: KeyPath = None,
        spool: str | os.PathLike[str] | None = None,
        buffer: int | None = None,
    ) -> None:
        self.sensor = check_name(sensor, "sensor")
        self._source: dict[str, Any] = {"sensor": sensor}
        if rate is not None:
            self._source["rate"] = float(rate)
        if channels is not None:
            self._source["channels"] = [channels] if isinstance(channels, str) else list(map(str, channels))
        self._spooled = spool is not None
        self._buffer = buffer or (_SPOOL_BYTES if self._spooled else _MEMORY_BYTES)
        self._outbox = Outbox(_open_queue(spool))
        self._link = Link.attach(address, load_key(key), self._outbox, sensor)
        self._refusals_raised = 0
        self._closed = self._warned = False
        self._pid = os.getpid()
        atexit.register(self._close_at_exit)

    def send(
        self, samples: ArrayLike, t0: float | datetime | None = None, times: ArrayLike | None = None
    ) -> None:
        """Send `samples`, shaped (n, channels). `t0` is the first one's time; `times` has one for each."""
        try:
            values = np.asarray(samples, "<f4")
            stamps = None if times is None else np.asarray(times, "<f8").reshape(-1)
        except (TypeError, ValueError) as error:
            raise InputError(f"Samples and times must be arrays of numbers: {error}") from None
        if not values.size:
            return
        if values.ndim > 2:
            raise InputError(f"Samples must be shaped (n, channels), not {values.shape}.")
        fields = {**self._source, "t0": _seconds(t0)}
        if values.ndim == 2:
            fields["width"] = values.shape[1]
        elif values.size > limits.CHANNELS:
            fields["width"] = 1
        else:
            # One sample or one channel? Only the pipeline knows, and a flat list leaves that to it.
            times = None if stamps is None else stamps.tobytes()
            self._put({**fields, "samples": values.reshape(-1).tolist(), "times": times})
            return
        if stamps is not None and len(stamps) != len(values):
            raise InputError(f"There are {len(stamps)} times for {len(values)} samples. Give one for each.")
        step = max(1, PART_BYTES // (4 * fields["width"]))
        for offset in range(0, len(values), step):
            fields["samples"] = values[offset : offset + step].tobytes()
            if stamps is not None:
                fields["times"] = stamps[offset : offset + step].tobytes()
            if offset:
                fields["offset"] = offset
            self._put(fields)

    def label(
        self,
        label: str | int | None,
        start: float | datetime | None = None,
        end: float | datetime | None = None,
        *,
        last: float | None = None,
    ) -> None:
        """Say what the sensor was doing from `start` to `end`. A label of None erases.

        With no `end`, it runs until the next label. With no `start`, it covers the `last` seconds
        before the newest sample, or else runs on from that sample.
        """
        name = None if label is None else check_name(str(label), "class")
        if start is None and end is not None:
            raise InputError("A label with an end needs a start too.")
        fields = {"sensor": self.sensor, "label": name, "start": _seconds(start), "end": _seconds(end)}
        if start is None or last is not None:
            fields["last"] = float(last or 0)
        self._put(fields)

    def mark(self, time: float | datetime) -> None:
        """Mark an event, for a pipeline that cuts its windows around events."""
        self._put({"sensor": self.sensor, "mark": _seconds(time)})

    def flush(self, timeout: float | None = None) -> None:
        """Return once all is stored. Raises RefusedError if any was refused, or else TimeoutError."""
        if not self._closed and not self._link.wait(self._outbox, lambda: self._outbox.settled, timeout):
            raise TimeoutError(self._delay())
        if (refused := self._outbox.refused - self._refusals_raised) > 0:
            self._refusals_raised += refused
            raise RefusedError(f"The pipeline refused {_messages(refused)}. {self._outbox.reason}")

    def close(self, patience: float = 60.0) -> None:
        """Flush and disconnect. Gives up when nothing has been stored for `patience` seconds."""
        if self._closed:
            return
        queue = self._outbox.queue
        try:
            while not self._outbox.settled:
                before = queue.acknowledged
                if not self._link.wait(self._outbox, lambda: queue.acknowledged > before, patience):  # noqa: B023
                    if self._spooled:
                        return
                    raise TimeoutError(self._delay())
            self.flush()
        finally:
            self._closed = True
            self._link.detach(self._outbox)
            atexit.unregister(self._close_at_exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if error is None:
            self.close(_WARN_AFTER if self._spooled else 60.0)
        else:
            self._close_at_exit(1.0)  # The error under way matters more, and someone may be pressing Ctrl-C.

    def _close_at_exit(self, patience: float = _WARN_AFTER) -> None:
        if os.getpid() == self._pid:
            try:
                self.close(patience)
            except (TimeoutError, RefusedError) as error:
                log.warning("%s", error)

    def _put(self, fields: dict[str, Any]) -> None:
        if self._closed:
            raise InputError("This Publisher is closed. Make a new one.")
        outbox = self._outbox
        if outbox.queue.size >= self._buffer:
            self._wait_for_room()
        if outbox.refused and not self._warned:
            # A sender that never flushes should not go on for days unaware.
            self._warned = True
            log.warning("The pipeline is refusing messages. %s", outbox.reason)
        self._link.put(outbox, msgpack.packb(fields))

    def _wait_for_room(self) -> None:
        def has_room() -> bool:
            return self._outbox.queue.size < self._buffer

        if not self._link.wait(self._outbox, has_room, _WARN_AFTER):
            log.warning("%s Waiting.", self._delay())
            self._link.wait(self._outbox, has_room, None)

    def _delay(self) -> str:
        queue = self._outbox.queue
        cause = (
            self._outbox.hold
            or f"The pipeline at {self._link.address} is stopped or busy, or wants other keys."
        )
        return f"{self.sensor!r} has {_messages(queue.last - queue.acknowledged)} not stored yet. {cause}"


def _messages(count: int) -> str:
    return f"{count:,} message{'s' * (count != 1)}"


def _open_queue(spool: str | os.PathLike[str] | None) -> Queue:
    if spool is None:
        return MemoryQueue()
    from stream.client.spool import SpoolQueue

    return SpoolQueue(Path(spool))


def _seconds(time: float | datetime | None) -> float | None:
    if time is None:
        return None
    return time.timestamp() if isinstance(time, datetime) else float(time)
