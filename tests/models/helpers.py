"""Small problems, and slopes by finite differences."""

from unittest import mock

import numpy as np
import pytest

from nodes.cli import main

KINDS = ("rvfl", "fa-rvfl", "ppnn", "cloud", "process-net")
SMALL = {  # options that keep each kind quick
    "rvfl": {"nodes": 32},
    "fa-rvfl": {"nodes": 32, "units": 4},
    "ppnn": {"centres": 32, "axes": 16},
    "cloud": {"rules": 32, "axes": 6},
    "process-net": {"filters": 8, "neurons": 16, "epochs": 3},
}


def tones(count, pitches=(0.4, 1.2), seed=0, channels=2, samples=48):
    """Windows at any phase, and the place of each one's pitch. Only the last channel has the tone."""
    rng = np.random.default_rng(seed)
    targets = np.arange(count) % len(pitches)
    windows = 0.2 * rng.standard_normal((count, channels, samples))
    windows[:, -1] += np.sin(
        np.outer(np.array(pitches)[targets], np.arange(samples)) + rng.uniform(0, 7, (count, 1))
    )
    return windows.astype(np.float32), targets


def blobs(count, spread=0.1, seed=0, centres=((-1, 0), (1, 0), (0, 1.5))):
    """What a head's `fit` and `learn` take."""
    targets = np.arange(count) % len(centres)
    noise = np.random.default_rng(seed).standard_normal((count, len(centres[0])))
    return (
        (np.array(centres)[targets] + spread * noise).astype(np.float32),
        targets,
        np.ones(count),
        len(centres),
    )


def accuracy(head, features, targets, *_):
    return np.mean(head.network().scores(features).argmax(axis=1) == targets)


def squared_error(scores, targets, weights):
    return 0.5 * weights @ np.square(scores - np.eye(scores.shape[1])[targets]).sum(axis=1)


def numeric_slopes(loss, values, step=1e-6):
    slopes = np.zeros(values.shape)
    for at in np.ndindex(values.shape):
        nudge = np.zeros(values.shape)
        nudge[at] = step
        slopes[at] = (loss(values + nudge) - loss(values - nudge)) / (2 * step)
    return slopes


def assert_slopes(found, loss, values):
    expected = numeric_slopes(loss, values)
    assert np.abs(expected).max() > 1e-4, "the case is too flat to check anything"
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-7)


def write_recording(folder, name, labels, each, seed=0, hop=16, kind="default"):
    """`each` samples of each label: a tone for "slow" and "fast", and else noise. Returns a config for it."""
    names, rng = np.repeat(labels, each), np.random.default_rng(seed)
    pitches = np.select([names == "slow", names == "fast"], [0.4, 1.4])
    values = np.sin(np.cumsum(pitches)) + 0.1 * rng.standard_normal(len(names))
    rows = (f"{step / 50},{value:.4f},{names[step]}\n" for step, value in enumerate(values))
    (folder / f"{name}.csv").write_text("time,x,label\n" + "".join(rows))
    signal = f'[signal]\nchannels = ["x"]\nrate = 50\nwindow = 32\nhop = {hop}\n'
    (folder / "config.toml").write_text(f'{signal}[model]\nkind = "{kind}"\n')
    return folder / "config.toml"


def command(capsys, *words, expect=0):
    """Run `sigstream` in this process. Returns its standard output, or its message if it is to fail."""
    with mock.patch("sys.argv", ["sigstream", *map(str, words)]), pytest.raises(SystemExit) as stop:
        main()
    output = capsys.readouterr()
    assert stop.value.code == expect, output.err
    return output.err if expect else output.out
