"""A plant of simulated machines, whose conditions an inspector reports a few seconds late."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from stream import Publisher, WindowClassifier
from stream.signal.settings import SignalSettings
from stream.simulator import CHANNELS, CONDITIONS, RATE, Machine

SIGNAL = SignalSettings(CHANNELS, RATE, window=512, hop=256)
*KNOWN, NEW = CONDITIONS
NAMES = ("pump-1", "pump-2", "fan-1", "fan-2", "compressor", "conveyor")
LABEL_DELAY = 1.5  # seconds after a spell has ended
_SPELL = 1.5, 3.0  # seconds for which a condition lasts
_SEVERITY = 0.7, 1.5
_BENCH_MACHINES = 2


def train_on_bench() -> WindowClassifier:
    """On other machines than the plant's, and with no example of the NEW fault."""
    windows, labels, sensors = [], [], []
    for number in range(_BENCH_MACHINES):
        machine = Machine(seed=1000 + number)
        for severity in np.linspace(*_SEVERITY, 24):
            for condition in KNOWN:
                windows.append(machine.run(condition, SIGNAL.window, severity).T)
                labels.append(condition)
                sensors.append(f"bench-{number}")
    return WindowClassifier(signal=SIGNAL).fit(windows, labels, sensors)


@dataclass
class Spell:
    condition: str
    severity: float
    start: float
    end: float


class Asset:
    """One machine, with its sensor. Times are seconds since `origin`."""

    def __init__(self, seed: int, publisher: Publisher, origin: float, new_fault_at: float) -> None:
        self._machine, self._random = Machine(seed), np.random.default_rng(seed)
        self.publisher, self._origin, self._new_fault_at = publisher, origin, new_fault_at
        self._sent = 0
        self._spells: deque[Spell] = deque(maxlen=64)
        self._unreported: deque[Spell] = deque()

    def run_until(self, seconds: float) -> None:
        while (self._sent + SIGNAL.hop) / RATE <= seconds:
            now = self._sent / RATE
            spell = self._spells[-1] if self._spells and now < self._spells[-1].end else self._next_spell(now)
            self.publisher.send(
                self._machine.run(spell.condition, SIGNAL.hop, spell.severity), self._origin + now
            )
            self._sent += SIGNAL.hop
        while self._unreported and self._unreported[0].end + LABEL_DELAY <= seconds:
            spell = self._unreported.popleft()
            self.publisher.label(spell.condition, self._origin + spell.start, self._origin + spell.end)

    def truth(self, start: float, end: float) -> str | None:
        """The condition throughout this stretch of the sensor's time, if there was just one."""
        start, end = start - self._origin + 0.5 / RATE, end - self._origin - 0.5 / RATE
        return next((s.condition for s in reversed(self._spells) if s.start <= start and end <= s.end), None)

    def _next_spell(self, now: float) -> Spell:
        random = self._random
        is_new = now >= self._new_fault_at and random.random() < 0.3
        hops = round(random.uniform(*_SPELL) * RATE / SIGNAL.hop)
        condition = NEW if is_new else KNOWN[random.integers(len(KNOWN))]
        spell = Spell(condition, random.uniform(*_SEVERITY), now, now + hops * SIGNAL.hop / RATE)
        self._spells.append(spell)
        self._unreported.append(spell)
        return spell
