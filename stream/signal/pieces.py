"""The shapes that a signal takes on its way to a model."""

from dataclasses import dataclass

from stream.arrays import Float32, Float64
from stream.state import storable


@storable
@dataclass(slots=True)
class Chunk:
    """Samples as a source sent them, holes and NaNs included."""

    samples: Float32  # (n, channels sent), n >= 1; may be read-only
    arrival: float  # when it was stored; never decreases
    t0: float | None = None
    times: Float64 | None = None
    rate: float | None = None  # None is the pipeline's rate
    channels: tuple[str, ...] | None = None  # None is all of them, in the config's order


@dataclass(slots=True)
class Stretch:
    """Clean, evenly spaced samples that continue one segment of one sensor."""

    era: int  # grows when the sensor's clock steps back; within an era, time only rises
    segment: int  # grows at every break
    index: int  # of the first sample, within its segment
    samples: Float32  # (n, channels), all finite
    times: Float64  # (n,)


@dataclass(slots=True)
class Run:
    """Consecutive windows of one segment. Window k is `samples[k * hop : k * hop + window]`."""

    sensor: str
    era: int
    segment: int
    index: int  # of the first window's first sample, within its segment
    samples: Float32  # (window + (count - 1) * hop, channels), C order
    starts: Float64  # (count,)


@storable
@dataclass(slots=True)
class Piece:
    """Clean, evenly spaced samples, as one stage hands them to the next."""

    fresh: bool  # a break precedes them
    samples: Float32  # (n, channels), n >= 1, C order
    times: Float64
