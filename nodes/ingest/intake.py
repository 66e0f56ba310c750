"""Deciding which messages enter the journal, and gathering them for its next commit."""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from typing import Literal

from nodes.config import Config
from nodes.security.keys import Grant, Role
from nodes.storage.history import History
from stream import limits
from stream.errors import InputError
from stream.wire.delivery import Cursor
from stream.wire.messages import Label, Message, MessageReader, Samples
from stream.wire.names import shard_of

BARE_ROLES: tuple[Role, ...] = ("publish", "label")
ACKED_ROLES: tuple[Role, ...] = (*BARE_ROLES, "read")
# ZeroMQ hangs up on a frame past its limit, and says nothing. Leave room to refuse one by name.
BARE_FRAME_BYTES = 5 * limits.MESSAGE_BYTES
_SENSOR_MEMORY = 600.0  # seconds for which a sensor counts towards the limit
_CLASS_MEMORY = 60.0  # likewise for a class, until the model has it
_REASON_LENGTH = 600


@dataclass
class Pending:
    """All that one commit will store."""

    messages: list[Message] = field(default_factory=list)
    cursors: dict[bytes, Cursor] = field(default_factory=dict)
    refusals: Counter[str] = field(default_factory=Counter)
    sizes: dict[bytes, int] = field(default_factory=dict)  # bytes, by stream
    size: int = 0


class Intake:
    def __init__(self, config: Config, shard: int | None, history: History | None) -> None:
        self.pending = Pending()
        self._read = MessageReader(config.signal).read
        self._shard, self._shards = shard, config.shards or 1
        self._history = history  # a front has none, and leaves what needs it to the shards
        self._classes: dict[str, float] = {}  # when each was last used
        self._heard: OrderedDict[str, float] = OrderedDict()

    def offer(self, frame: bytes, grant: Grant, now: float) -> str | None:
        """Take a message, or count it and say why not."""
        try:
            message = self._read(frame)
            if not grant.admin:
                _check_right(message, grant)
            if self._shard is not None and shard_of(message.sensor, self._shards) != self._shard:
                raise InputError(f"Sensor {message.sensor!r} does not belong to shard {self._shard}.")
            if type(message) is Samples:
                self._hear(message.sensor, now)
            elif type(message) is Label:
                self._check_label(message, now)
        except InputError as error:
            return self.refuse(str(error))
        self.pending.messages.append(message)
        return None

    def offer_bare(self, frames: list[bytes], grant: Grant, now: float) -> str | None:
        if len(frames) > 1:
            return self.refuse("A message has several frames. Send one msgpack map in one frame.")
        return self.offer(frames[0], grant, now)

    def refuse(self, reason: str) -> str:
        reason = reason[:_REASON_LENGTH]
        self.pending.refusals[reason] += 1
        return reason

    def weigh(self, stream: bytes, size: int) -> None:
        pending = self.pending
        pending.sizes[stream] = pending.sizes.get(stream, 0) + size
        pending.size += size

    def _hear(self, sensor: str, now: float) -> None:
        heard = self._heard
        if sensor in heard:
            heard.move_to_end(sensor)
        elif len(heard) >= limits.SENSORS:
            if now - next(iter(heard.values())) < _SENSOR_MEMORY:
                raise InputError(
                    f"Over {limits.SENSORS} sensors have sent within ten minutes, so new names are refused. "
                    "Keep each sensor's name fixed."
                )
            heard.popitem(last=False)
        heard[sensor] = now

    def _check_label(self, label: Label, now: float) -> None:
        if not (history := self._history):
            return
        if label.start is None and label.sensor not in self._heard and not history.has_samples(label.sensor):
            raise InputError(
                f"Sensor {label.sensor!r} has sent no samples, so there is no newest one to count from. "
                "Check its name, or give the label a start."
            )
        if label.label is None:
            return
        if label.label not in self._classes:
            self._classes = {name: at for name, at in self._classes.items() if now - at < _CLASS_MEMORY}
            if len({label.label, *self._classes, *history.classes()}) > limits.CLASSES:
                raise InputError(
                    f"Class {label.label!r} is one more than the limit of {limits.CLASSES}. "
                    "Make room with `sigstream model merge`."
                )
        self._classes[label.label] = now


def _check_right(message: Message, grant: Grant) -> None:
    role: Literal["publish", "label"] = "label" if isinstance(message, Label) else "publish"
    if not grant.covers(role, message.sensor):
        raise InputError(
            f"This key may not {role} sensor {message.sensor!r}. "
            f"Make one that may with `sigstream keygen --{role}`."
        )
