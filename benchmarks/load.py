"""The synthetic load that the pipeline and its peer are both given. It needs only numpy."""

from dataclasses import dataclass

import numpy as np

SPELL = 32  # windows for which a sensor keeps one class
LABELLED = range(8, 16)  # of each spell: one window in four, each with a label of its own


@dataclass(frozen=True)
class Shape:
    sensors: int = 64
    channels: int = 6
    rate: float = 100.0
    window: int = 128
    hop: int = 32
    chunk: int = 32
    classes: int = 4


class Load:
    """Noisy tones. Each sensor cycles through the classes, from a start of its own."""

    def __init__(self, shape):
        self.shape, random = shape, np.random.default_rng(0)
        self.spell = max(SPELL * shape.hop, 2 * shape.window) // shape.chunk * shape.chunk
        turns = (
            random.uniform(0.02, 0.45, (shape.classes, 1, shape.channels)) * np.arange(self.spell)[:, None]
        )
        laps = [np.sin(2 * np.pi * turns) + random.standard_normal(turns.shape) for _ in range(4)]
        self._samples = np.concatenate(laps).reshape(-1, shape.channels).astype(np.float32)

    def samples(self, sensor, first, count):
        at = (sensor * self.spell + first) % len(self._samples)
        return self._samples[at : at + count]

    def label(self, sensor, window):
        """The class of this window, if it is one that gets a label."""
        spell, within = divmod(window * self.shape.hop, self.spell)
        if window % SPELL in LABELLED and within + self.shape.window <= self.spell:
            return f"class-{(sensor + spell) % self.shape.classes}"
        return None

    def training(self):
        """Windows, (count, channels, samples), and their labels."""
        shape = self.shape
        firsts = np.linspace(0, self.spell - shape.window, max(2, 32 // shape.classes)).astype(int)
        spells = range(4 * shape.classes)
        windows = [self.samples(spell, first, shape.window).T for spell in spells for first in firsts]
        return np.array(windows), [f"class-{spell % shape.classes}" for spell in spells for _ in firsts]
