"""The CPU time that clocks, cleaning and windowing take for each chunk.

    python -m benchmarks.signals

Each chunk is drained alone, which is the worst case, and then in batches of 32, as under load.
"""

import time
from dataclasses import replace

import numpy as np

from stream.signal.pieces import Chunk
from stream.signal.sensor import SensorSignal, warm_up
from stream.signal.settings import FilterSettings, SignalSettings

BASE = SignalSettings(tuple("abcdef"), 50.0, window=128, hop=32)
CHUNKS, REPEATS = 3200, 5


def stream(
    settings: SignalSettings,
    size: int,
    jitter: float = 0.0,
    loss: float = 0.0,
    rate: float | None = None,
    channels: tuple[str, ...] | None = None,
) -> list[Chunk]:
    random, count = np.random.default_rng(0), size * CHUNKS
    kept = random.random(count) >= loss
    samples = random.standard_normal((count, len(channels or settings.channels)), np.float32)[kept]
    times = (1.7e9 + random.normal(np.arange(count), jitter) / (rate or settings.rate))[kept]
    chunks = []
    for first in range(0, len(times), size):
        stamps = times[first : first + size]
        t0, each = (None, stamps) if jitter else (stamps.item(0), None)
        chunks.append(Chunk(samples[first : first + size], stamps.item(-1), t0, each, rate, channels))
    return chunks


def microseconds(settings: SignalSettings, chunks: list[Chunk], sensors: int, batch: int) -> float:
    chunks = chunks[: max(len(chunks) // sensors, 33)]
    signals = [SensorSignal(str(number), settings) for number in range(sensors)]
    for signal in signals:
        signal.push(chunks[0])
        signal.drain()
    batches = [chunks[first : first + batch] for first in range(1, len(chunks), batch)]
    batches = [[replace(chunk, arrival=batch[-1].arrival) for chunk in batch] for batch in batches]
    started = time.process_time()
    for together in batches:
        for signal in signals:
            for chunk in together:
                signal.push(chunk)
            signal.advance(chunk.arrival)
            signal.drain()
    return 1e6 * (time.process_time() - started) / (len(chunks) - 1) / sensors


def main() -> None:
    filtered = replace(
        BASE, filters=(FilterSettings("bandpass", 1, 20), FilterSettings("notch", frequency=10))
    )
    wide = SignalSettings(tuple(map(str, range(64))), 1000.0, window=1000, hop=250)
    audio = SignalSettings(("left", "right"), 48000.0, window=48000, hop=12000)
    halves = [stream(BASE, 32, channels=tuple(half)) for half in ("abc", "def")]
    cases = {
        "32 x 6, hop 32": (BASE, stream(BASE, 32), 1),
        "the same, 1,000 sensors": (BASE, stream(BASE, 32), 1000),
        "with 20% jitter": (BASE, stream(BASE, 32, jitter=0.2), 1),
        "with jitter and 1% lost": (BASE, stream(BASE, 32, jitter=0.2, loss=0.01), 1),
        "with a band-pass and a notch": (filtered, stream(BASE, 32), 1),
        "64 x 6, resampled from 100 Hz": (BASE, stream(BASE, 64, rate=100.0), 1),
        "32 x 3, fused from two sources": (
            BASE,
            [one for pair in zip(*halves, strict=True) for one in pair],
            1,
        ),
        "1 x 6, hop 32": (BASE, stream(BASE, 1), 1),
        "1 x 6, hop 1": (replace(BASE, hop=1), stream(BASE, 1), 1),
        "50 x 64 at 1 kHz": (wide, stream(wide, 50), 1),
        "480 x 2 at 48 kHz": (audio, stream(audio, 480), 1),
    }
    warm_up(filtered)
    print(f"{'Microseconds a chunk':32}{'alone':>8}{'batched':>9}")
    for name, case in cases.items():
        alone, batched = (min(microseconds(*case, batch) for _ in range(REPEATS)) for batch in (1, 32))
        print(f"{name:32}{alone:8.1f}{batched:9.1f}")


if __name__ == "__main__":
    main()
