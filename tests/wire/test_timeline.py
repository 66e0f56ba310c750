"""The label timeline, against a model that keeps one cell for each sample."""

import random

import numpy as np

from stream.learning.timeline import Timeline
from stream.signal.settings import SignalSettings

CELLS, WINDOW = 60, 4
SIGNAL = SignalSettings(("x",), rate=1.0, window=WINDOW, hop=1)


class Cells:
    """Each cell holds None, or the write that it came from: (class, serial number)."""

    def __init__(self):
        self.cells = [None] * (CELLS + WINDOW)

    def write(self, label, start, end, serial):
        cells, here = self.cells, self.cells[start]
        later = range(start + 1, len(cells))
        next_label = next((at for at in later if cells[at] and cells[at] != cells[at - 1]), len(cells))
        # A label with no end runs until the next, which this is.
        if label and here and here == cells[-1] and next_label == len(cells):
            for at in range(start, next_label):
                cells[at] = None
        for at in range(start, end or next_label):
            cells[at] = label and (label, serial)

    def covering(self):
        labels = [{cell and cell[0] for cell in self.cells[at : at + WINDOW]} for at in range(CELLS)]
        return [one.pop() if len(one) == 1 else None for one in labels]


def test_any_writes_teach_the_same_windows_as_the_plain_model():
    starts = np.arange(CELLS, dtype=float)
    for seed in range(200):
        chance, timeline, model = random.Random(seed), Timeline(), Cells()
        for serial in range(12):
            label, start = chance.choice(("a", "a", "b", None)), chance.randrange(CELLS - 1)
            end = chance.choice((None, chance.randint(start + 1, CELLS), min(start + WINDOW, CELLS)))
            before = model.covering()
            model.write(label, start, end, serial)
            changed_from, changed_until = timeline.write(label, start, end)
            after = model.covering()
            for shift in (0, -0.4, 0.4):  # give or take half a sample
                assert timeline.covering(starts + shift, SIGNAL) == after, (seed, serial)
            differing = [at for at in range(CELLS) if before[at] != after[at]]
            assert all(changed_from - WINDOW < at < changed_until for at in differing)
