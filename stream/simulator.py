"""Simulated rotating machines, as a three-axis accelerometer on a bearing housing would feel them.

Every machine has its own speed, housing resonance, mounting angle, gain and noise, so a model that
has met some machines is only roughly right about the next one.
"""

import numpy as np
from scipy.signal import lfilter

from stream.arrays import Float32, Float64

RATE = 2048.0
CHANNELS = ("horizontal", "vertical", "axial")
CONDITIONS = ("healthy", "imbalance", "outer-race", "inner-race", "misalignment")

# Impacts in each turn of the shaft, for a bearing of nine balls whose diameter is a fifth of its pitch.
_OUTER_ORDER, _INNER_ORDER = 4.5 * (1 - 0.2), 4.5 * (1 + 0.2)
_BLADES = 7
_DAMPING = 0.05
_SPEED_SPREAD, _SPEED_MEMORY = 0.04, 20.0  # the speed wanders by this share, over this many seconds
_SLIP = 0.02  # rolling elements slide a little, so their impacts are not quite periodic


class Machine:
    def __init__(self, seed: int) -> None:
        random = self._random = np.random.default_rng(seed)
        self._speed = random.uniform(22, 32)  # turns a second
        self._residual = random.uniform(0.1, 0.45)  # no rotor is perfectly balanced
        self._hum, self._noise, self._gain = random.uniform((0.05, 0.12, 0.7), (0.35, 0.35, 1.4))
        angle = random.uniform(-0.6, 0.6)
        cos, sin = np.cos(angle), np.sin(angle)
        self._mounting = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        self._load_path = random.uniform((0.3, 0.7, 0.1), (0.8, 1.0, 0.5))
        resonance = 2 * np.pi * random.uniform(350, 850) / RATE
        decay = np.exp(-_DAMPING * resonance)
        self._housing = [np.sin(resonance)], [1, -2 * decay * np.cos(resonance), decay**2]
        self._ringing = np.zeros(2)
        self._drift = self._turns = self._cage_turns = 0.0

    def run(self, condition: str, count: int, severity: float = 1.0) -> Float32:
        """The next `count` samples, in one of the CONDITIONS."""
        random, seconds = self._random, count / RATE
        kept = np.exp(-seconds / _SPEED_MEMORY)
        drift = kept * self._drift + _SPEED_SPREAD * np.sqrt(1 - kept**2) * random.standard_normal()
        pace = 1 + np.linspace(self._drift, drift, count)
        steps = self._speed * pace / RATE
        turns = self._turns + np.cumsum(steps)
        cage_turns = self._cage_turns + np.cumsum(steps * (1 + _SLIP * random.standard_normal()))
        angle = 2 * np.pi * turns

        # A heavy spot pulls outwards with the square of the speed, and the housing is stiffer vertically.
        pull = (self._residual + 0.5 * severity * (condition == "imbalance")) * pace**2
        motion = np.column_stack(
            [pull * np.cos(angle), 0.7 * pull * np.sin(angle), 0.1 * pull * np.cos(angle)]
        )
        motion += self._hum * np.sin(_BLADES * angle)[:, None] * (1, 1, 0.5)
        if condition == "misalignment":  # the coupling flexes twice a turn, and pushes along the shaft
            motion += 0.35 * severity * np.sin(2 * angle)[:, None] * (0.6, 0.4, 1)
        knocks = 0.03 * random.standard_normal(count) + severity * self._impacts(condition, cage_turns, angle)
        ringing, self._ringing = lfilter(*self._housing, knocks, zi=self._ringing)
        motion += ringing[:, None] * self._load_path + self._noise * random.standard_normal((count, 3))

        self._drift, self._turns, self._cage_turns = drift, turns[-1], cage_turns[-1]
        samples: Float32 = (self._gain * motion @ self._mounting).astype(np.float32)
        return samples

    def _impacts(self, condition: str, cage_turns: Float64, angle: Float64) -> Float64:
        if condition not in ("outer-race", "inner-race"):
            return np.zeros(len(angle))
        order = _OUTER_ORDER if condition == "outer-race" else _INNER_ORDER
        passes = np.diff(np.floor(order * cage_turns), prepend=np.floor(order * self._cage_turns))
        # A flaw in the inner race turns with the shaft, in and out of the loaded side.
        load = 0.6 if condition == "outer-race" else 0.45 * (1 + np.cos(angle))
        impacts: Float64 = passes * load * self._random.uniform(0.7, 1.3, len(angle))
        return impacts
