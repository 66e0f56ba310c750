"""Trains on some of a data set's subjects, then meets the others with a quarter of their signal labelled.

A data set is a .npz with `x` (samples, channels), `classes`, and for each sample `y` (-1 if unlabelled),
`segment` and `group` (its subject, session or load). It is cut into spells of up to eight windows that
share no sample with another spell. Each is predicted before its label, if any, is taught. A subject's
spells are shuffled, so that the last label says nothing about the next. In a fleet, the subjects take
turns instead, each in time order, and a label comes four spells late.
"""

from collections import defaultdict, deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SETS = {  # window and hop
    "cwru": (1024, 512),
    "dsads": (100, 25),
    "mitbih_rhythm": (1800, 900),
    "myo_wrist": (40, 10),
    "skab": (30, 5),
    "watch": (100, 25),
}
SPELL = 8
TRAINED, LABELLED = 0.4, 0.25  # shares of the subjects, and of the others' spells
MOST_TRAINED, MOST_LIVE = 500, 1200  # spells
FLEET_DELAY = 4  # spells


class Spell(NamedTuple):
    sensor: str
    label: str
    windows: np.ndarray

    @property
    def labels(self):
        return [self.label] * len(self.windows)


def spells_by_subject(path):
    with np.load(path) as data:
        samples, names = data["x"].astype(np.float32), data["classes"]
        targets, segments, subjects = data["y"], data["segment"], data["group"]
    if not np.ptp(subjects):  # fifths of the recording stand in
        subjects = 5 * segments // (segments.max() + 1)
    window, hop = SETS[path.stem]
    length, found = window + (SPELL - 1) * hop, defaultdict(list)
    changes = np.flatnonzero(np.diff([targets, segments, subjects]).any(axis=0)) + 1
    for begin, stop in pairwise([0, *changes, len(targets)]):
        for first in range(begin, stop - window + 1, length) if targets[begin] >= 0 else ():
            windows = sliding_window_view(samples[first:stop][:length], window, axis=0)[::hop]
            found[subjects[begin]].append(
                Spell(f"sensor-{subjects[begin]}", str(names[targets[begin]]), windows)
            )
    return list(found.values())


def some(rng, items, most=None, in_order=False):
    chosen = rng.permutation(len(items))[:most]
    return [items[at] for at in (np.sort(chosen) if in_order else chosen)]


def train(model, path, rng, untaught=None):
    """Fit the model to some subjects, and return the spells of each of the others."""
    subjects = some(rng, spells_by_subject(path))
    met = max(1, round(TRAINED * len(subjects)))
    training = some(rng, [spell for spells in subjects[:met] for spell in spells], MOST_TRAINED)
    training = [spell for spell in training if spell.label != untaught]
    labels = [label for spell in training for label in spell.labels]
    model.fit(np.concatenate([spell.windows for spell in training]), labels)
    return subjects[met:]


def live_spells(model, path, seed, fleet=False, untaught=None):
    """Fit the model, then yield each live spell before it is taught. The class `untaught` never is."""
    rng = np.random.default_rng(seed)
    subjects = train(model, path, rng, untaught)
    turns = [
        (turn if fleet else 0, spell, rng.random() < LABELLED and spell.label != untaught)
        for spells in subjects
        for turn, spell in enumerate(some(rng, spells, MOST_LIVE // len(subjects), fleet))
    ]
    waiting = defaultdict(lambda: deque([None] * (FLEET_DELAY if fleet else 0)))
    for _, spell, labelled in sorted(turns, key=lambda turn: turn[0]):
        yield spell
        waiting[spell.sensor].append(spell if labelled else None)
        if due := waiting[spell.sensor].popleft():
            model.partial_fit(due.windows, due.labels, sensor=due.sensor)


def live_error(model, path, seed, fleet=False):
    return balanced_error(model, live_spells(model, path, seed, fleet))


def overall(errors):
    """The geometric mean, with a floor so that one near-perfect set cannot decide it."""
    return np.exp(np.log(np.maximum(errors, 0.01)).mean())


def balanced_error(model, spells):
    """The mean over classes of the share of windows that are wrong."""
    wrong = defaultdict(list)
    for spell in spells:
        wrong[spell.label].extend(model.predict(spell.windows, sensor=spell.sensor) != spell.label)
    return float(np.mean([np.mean(flags) for flags in wrong.values()]))
