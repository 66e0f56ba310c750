"""Serves the history to Subscribers. A question with no answer yet is held until there is one."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from nodes.security.gate import Gate, reply
from nodes.storage.history import History, Progress
from stream.client.sockets import Socket
from stream.errors import InputError
from stream.wire.predictions import Block
from stream.wire.requests import Follow, read_request, refusal

_PAGE_WINDOWS = 4096
_PAGE_BYTES = 2**20
_HOLD = 1.0  # seconds; an empty answer then shows that we are alive, and lets go of readers that are not
_QUESTIONS_A_STEP = 64


@dataclass
class _Held:
    id: int
    after: int
    sensors: set[str] | None
    missed: int
    until: float


class Followers:
    def __init__(self, socket: Socket, gate: Gate, history: History, shard: int, duration: float) -> None:
        self.socket, self._gate, self._history, self._duration = socket, gate, history, duration
        self._shard = shard
        self._held: dict[bytes, _Held] = {}

    def listen(self, progress: Progress, now: float) -> None:
        """`now` is on the clock by which predictions are stored."""
        for _ in range(_QUESTIONS_A_STEP):
            if not (received := self._gate.receive(self.socket)):
                break
            (peer, *frames), grant = received
            try:
                question = read_request(frames)
                if not isinstance(question, Follow) or not grant.has("read"):
                    raise InputError("This key is revoked, or may not read. See `sigstream keygen --list`.")
                self._held[peer] = self._place(question, progress, now)
            except InputError as error:
                reply(self.socket, peer, refusal(str(error)))

    def answer(self, progress: Progress, before: int, fresh: list[Block]) -> None:
        """`fresh` are the blocks just stored, which follow the sequence number `before`."""
        now = time.monotonic()
        for peer, held in list(self._held.items()):
            after = held.after
            blocks = (
                self._read(held, progress, fresh if after == before else None)
                if after < progress.predicted
                else []
            )
            if blocks or held.after < progress.predicted or now >= held.until:
                del self._held[peer]
                page = {
                    "op": "page",
                    "id": held.id,
                    "after": after,
                    "through": (self._shard, progress.epoch, held.after),
                    "missed": held.missed,
                    "duration": self._duration,
                    "blocks": blocks,
                }
                reply(self.socket, peer, page)

    def _place(self, question: Follow, progress: Progress, now: float) -> _Held:
        until, missed = time.monotonic() + _HOLD, 0
        if question.after is None:
            after, until = self._history.predicted_by(now - question.ago), 0.0
        elif question.after[1] == progress.epoch:
            after = min(question.after[2], progress.predicted)
            if after < progress.predicted:
                missed = max(0, self._history.removed(progress) - after)
        else:
            after = min(question.after[2], progress.epoch_start)
        sensors = None if question.sensors is None else set(question.sensors)
        return _Held(question.id, after, sensors, missed, until)

    def _read(self, held: _Held, progress: Progress, fresh: Iterable[Block] | None) -> list[Block]:
        through = progress.predicted
        if fresh is None and through - held.after > _PAGE_WINDOWS:
            through = self._history.block_end(held.after + _PAGE_WINDOWS) or through
        blocks, size = [], 0
        for block in fresh or self._history.blocks(held.after, through):
            if held.sensors is None or block.sensor in held.sensors:
                blocks.append(block)
                size += len(block.verdicts) + len(block.classes)
            if size > _PAGE_BYTES:
                through = block.last
                break
        held.after = through
        return blocks
