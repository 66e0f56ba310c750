"""Small, seeded signals whose classes differ in pitch or in loudness."""

import numpy as np

from stream import WindowClassifier

TONES = {"hum": (0.3, 1), "roar": (0.3, 2), "whine": (0.9, 1), "shriek": (1.6, 1)}  # pitch and loudness
KNOWN = ("hum", "roar", "whine")
SAMPLES = 48


def windows(rng, name, count, gain=1.0, noise=0.3):
    pitch, loudness = TONES[name]
    phases = pitch * rng.normal(1, 0.03, (count, 1, 1)) * np.arange(SAMPLES) + rng.uniform(
        0, 7, (count, 2, 1)
    )
    return (gain * (loudness * np.sin(phases) + rng.normal(0, noise, phases.shape))).astype(np.float32)


def labelled(rng, count, names=KNOWN, **how):
    return np.concatenate([windows(rng, name, count, **how) for name in names]), np.repeat(names, count)


def trained(rng, kind="default", count=40):
    return WindowClassifier(kind).fit(*labelled(rng, count))


def accuracy(model, rng, sensor=None, **how):
    return model.score(*labelled(rng, 50, **how), sensor)


def lesson(rng, name, sensor, first, count=8, label=None):
    """The arguments of `teach`."""
    return windows(rng, name, count), [label or name] * count, [(sensor, 0, first + n) for n in range(count)]


def assert_same(one, other, X, sensor="a"):
    assert one.classes_.tolist() == other.classes_.tolist()
    np.testing.assert_array_equal(one.predict_proba(X, sensor), other.predict_proba(X, sensor))
    np.testing.assert_array_equal(one.novelty(X, sensor), other.novelty(X, sensor))
