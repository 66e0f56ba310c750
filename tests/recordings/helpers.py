"""Small recordings, and whole files read into memory."""

from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np

from stream.recordings.formats import open_recording
from stream.recordings.settings import RecordingSettings
from stream.signal.settings import SignalSettings

COUNT, RATE, EPOCH = 120, 50.0, 1710410400  # 2024-03-14 10:00 UTC
VALUES = np.round(np.random.default_rng(0).normal(size=(COUNT, 2)) * [1, 2000], 4)
LABELS = ["walk"] * 50 + [None] * 20 + ["run fast"] * 50


def table(header="time,ax,ay,label", row="{t:.2f},{x},{y},{label}", start=0):
    lines = [header] if header else []
    for n, ((x, y), label) in enumerate(zip(VALUES, LABELS, strict=True)):
        ms = round((start + n / RATE) * 1000)
        at = datetime.fromtimestamp(ms / 1000, UTC)
        times = {"t": ms / 1000, "ms": ms, "at": at, "s": n / RATE, "since": n * 20, "wraps": n % 16}
        lines.append(row.format(n=n, x=x, y=y, label=label or "", **times))
    return "\n".join(lines) + "\n"


def signal(**changes):
    return SignalSettings(**{"channels": ("ax", "ay"), "rate": 50.0, "window": 50, "hop": 25} | changes)


def read(folder, content, signal=None, name="pump.csv", **settings):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_path(path, signal, **settings)


def read_path(path, signal=None, **settings):
    recording = open_recording(path, RecordingSettings(**settings), signal)
    blocks = list(recording.blocks())
    return SimpleNamespace(
        recording=recording,
        samples=np.concatenate([block.samples for block in blocks]),
        times=np.concatenate([block.times for block in blocks]),
        labels=[label for block in blocks if block.labels for label in block.labels.tolist()],
        remarks=" ".join(recording.remarks),
    )


def tones(labels, seed=0, rate=50.0):
    """Two channels whose pitch tells the label, one a sample."""
    pitch = np.array([{"slow": 2.0, "fast": 9.0}.get(label, 5.0) for label in labels])
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    noise = np.random.default_rng(seed).normal(0, 0.1, (len(labels), 2))
    return np.round(np.stack([np.sin(phase), np.cos(phase)], axis=1) + noise, 4)


def write_csv(path, labels, times=None, sensors=None, seed=0):
    times = np.arange(len(labels)) / 50 if times is None else times
    ends = [""] * len(labels) if sensors is None else [f",{sensor}" for sensor in sensors]
    rows = zip(times, tones(labels, seed), labels, ends, strict=True)
    lines = [f"{time:.6f},{x},{y},{label or ''}{end}\n" for time, (x, y), label, end in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"time,ax,ay,label{'' if sensors is None else ',sensor'}\n" + "".join(lines))
    return path


def untidy_times(count, seed=0):
    """Jittered stamps at 50 Hz, with a few samples lost and a minute's gap half-way."""
    random = np.random.default_rng(seed)
    steps = 1 + (random.random(count) < 0.01) + 3000 * (np.arange(count) == count // 2)
    return (np.cumsum(steps) + random.uniform(-0.2, 0.2, count)) / 50
