"""Messages from publishers: decoded, checked and put into the one form that the journal keeps."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, TypeAlias

import msgspec
import numpy as np

from stream import limits
from stream.errors import InputError
from stream.signal.pieces import Chunk
from stream.signal.settings import SignalSettings, check_source, is_slow
from stream.wire.names import check_name

_RESAMPLED_BYTES = 4 * limits.MESSAGE_BYTES
# Wide enough for stamps in nanoseconds, which the clock names as such. NaN fails any bound.
_LATEST = 1e19
_Time: TypeAlias = Annotated[float, msgspec.Meta(ge=-_LATEST, le=_LATEST)]
_Row: TypeAlias = Annotated[list[float | None], msgspec.Meta(min_length=1)]


class Samples(msgspec.Struct, array_like=True, tag=0, gc=False):
    sensor: str
    data: bytes  # little-endian float32, row after row
    width: int
    t0: float | None = None
    times: bytes | None = None  # little-endian float64
    rate: float | None = None
    channels: tuple[str, ...] | None = None

    def chunk(self, arrival: float) -> Chunk:
        samples = np.frombuffer(self.data, "<f4").reshape(-1, self.width)
        times = None if self.times is None else np.frombuffer(self.times, "<f8")
        return Chunk(samples, arrival, self.t0, times, self.rate, self.channels)


class Label(msgspec.Struct, array_like=True, tag=1, gc=False):
    sensor: str
    label: str | None
    start: float | None  # None counts from the sensor's newest sample: back by `last`, or else onwards
    end: float | None
    last: float | None = None


class Mark(msgspec.Struct, array_like=True, tag=2, gc=False):
    sensor: str
    time: float


Message: TypeAlias = Samples | Label | Mark


class _Fields(msgspec.Struct, gc=False):
    """Every key of the wire format. Bulky values stay undecoded until their size is known."""

    sensor: str
    samples: msgspec.Raw = msgspec.Raw()
    t0: _Time | None = None
    times: msgspec.Raw = msgspec.Raw()
    rate: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | None = None
    channels: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=limits.CHANNELS)] | None = None
    width: Annotated[int, msgspec.Meta(ge=1)] | None = None
    offset: Annotated[int, msgspec.Meta(ge=0, le=2**53)] = 0
    label: str | int | msgspec.UnsetType | None = msgspec.UNSET
    start: _Time | None = None
    end: _Time | None = None
    last: Annotated[float, msgspec.Meta(ge=0, le=_LATEST)] | None = None
    mark: _Time | None = None


_decode_fields = msgspec.msgpack.Decoder(_Fields).decode
_decode_samples = msgspec.msgpack.Decoder(bytes | list[_Row | float | None]).decode
_decode_times = msgspec.msgpack.Decoder(bytes | list[_Time] | None).decode
_BIN_MARKERS = frozenset(b"\xc4\xc5\xc6")


class MessageReader:
    """Checks messages against one pipeline's signal."""

    def __init__(self, signal: SignalSettings) -> None:
        self._signal, self._bytes_a_second = signal, 4 * len(signal.channels) * signal.rate
        self._check_name = lru_cache(maxsize=16384)(check_name)
        self._check_source = lru_cache(maxsize=256)(lambda *source: check_source(signal, *source))

    def read(self, frame: bytes) -> Message:
        """The message in `frame`, or an InputError that says what is wrong with it."""
        if len(frame) > limits.MESSAGE_BYTES:
            raise InputError(f"A message is over the limit of {limits.MESSAGE_BYTES >> 20} MiB. Split it.")
        try:
            fields = _decode_fields(frame)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"A message is malformed: {error}. Send one msgpack map.") from None
        self._check_name(fields.sensor, "sensor")
        try:
            return self._samples(fields) if fields.samples else self._note(fields)
        except (InputError, msgspec.DecodeError) as error:
            raise InputError(f"Sensor {fields.sensor!r}: {error}") from None

    def _samples(self, fields: _Fields) -> Samples:
        if fields.label is not msgspec.UNSET and fields.label is not None:
            raise InputError("a message holds both samples and a label. Send them as two messages.")
        width = fields.width or len(fields.channels or self._signal.channels)
        try:
            data = _decode_samples(_within_limit(fields.samples))
        except msgspec.ValidationError as error:
            raise InputError(f"`samples` must be bin, or rows of numbers: {error}.") from None
        if not data:
            raise InputError("`samples` is empty.")
        if isinstance(data, list):
            data, width = _from_rows(data, width)
        self._check_source(width, fields.rate, fields.channels)
        count, rest = divmod(len(data), 4 * width)
        if rest:
            raise InputError(f"{len(data)} bytes of samples are not whole float32 rows of {width} channels.")
        if (
            fields.rate
            and count * self._bytes_a_second / fields.rate > _RESAMPLED_BYTES
            and not is_slow(self._signal, width, fields.rate)
        ):
            raise InputError(
                f"{count / fields.rate:g} s of samples are too many at once. Send shorter chunks."
            )
        t0 = fields.t0
        if t0 is not None and fields.offset:
            t0 += fields.offset / (fields.rate or self._signal.rate)
        times = _times(fields.times, count) if fields.times else None
        return Samples(fields.sensor, data, width, None if times else t0, times, fields.rate, fields.channels)

    def _note(self, fields: _Fields) -> Label | Mark:
        if fields.label is msgspec.UNSET:
            if fields.mark is None:
                raise InputError("a message needs `samples`, `label` or `mark`.")
            return Mark(fields.sensor, fields.mark)
        label = None if fields.label is None else self._check_name(str(fields.label), "class")
        if (fields.start is None) == (fields.last is None):
            raise InputError("a label needs either `start` or `last`.")
        if fields.start is not None and fields.end is not None and fields.end <= fields.start:
            raise InputError(f"a label's end ({fields.end}) must come after its start ({fields.start}).")
        return Label(fields.sensor, label, fields.start, fields.end, fields.last)


def _within_limit(value: msgspec.Raw) -> msgspec.Raw:
    if len(value) > limits.LIST_BYTES and memoryview(value)[0] not in _BIN_MARKERS:
        raise InputError(f"lists are limited to {limits.LIST_BYTES >> 20} MiB. Send bin, or shorter chunks.")
    return value


def _from_rows(rows: Sequence[object], expected_width: int) -> tuple[bytes, int]:
    try:
        with np.errstate(over="ignore"):  # too large for float32 is infinite, and is counted as that
            values = np.array(rows, "<f4")
    except ValueError:
        raise InputError("the rows of `samples` differ in length. Give every row all its channels.") from None
    if values.ndim == 2:
        return values.tobytes(), values.shape[1]
    # A flat list is one sample, unless there is only one channel.
    return values.tobytes(), 1 if expected_width == 1 else len(values)


def _times(value: msgspec.Raw, count: int) -> bytes | None:
    times = _decode_times(_within_limit(value))
    if times is None:
        return None
    data = times if isinstance(times, bytes) else np.array(times, "<f8").tobytes()
    if len(data) != 8 * count:
        raise InputError(f"`times` must hold one float64 for each of the {count} samples.")
    if not np.abs(np.frombuffer(data, "<f8")).max() <= _LATEST:
        raise InputError("`times` holds a value that is not a finite time.")
    return data
