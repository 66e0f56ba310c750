"""Seeded ways to spoil a good message or config."""

import copy
import math

ODD_VALUES = [
    *(
        None,
        True,
        0,
        1,
        -1,
        3,
        2**31,
        2**63 - 1,
        -(2**63),
        0.5,
        -0.0,
        1e-300,
        1e19,
        1e308,
        math.nan,
        math.inf,
    ),
    *(
        "",
        " ",
        "x",
        "1",
        "2s",
        "1e99d",
        "0.0001us",
        "5MB",
        "é" * 300,
        "a\0b",
        "\x1b[2J",
        "../..",
        "~nobody/x",
    ),
    *(
        b"",
        b"\0" * 8,
        b"\xff" * 16,
        [],
        [[]],
        [None],
        ["x", "x"],
        [1, [2]],
        [[1e39, math.nan]],
        [[[1]]],
        {},
        {"x": {}},
    ),
]


def spoil_values(chance, good, values=ODD_VALUES):
    """A copy with a few values, at any depth, replaced, removed or moved to another key."""
    spoilt = copy.deepcopy(good)
    for _ in range(chance.choice((1, 1, 2, 3))):
        if not (places := list(_places(spoilt))):
            break
        holder, key = chance.choice(places)
        if chance.random() < 0.8:
            holder[key] = copy.deepcopy(chance.choice(values))
        elif isinstance(holder, dict) and chance.random() < 0.5:
            holder[str(chance.choice(places)[1])] = holder.pop(key)
        else:
            del holder[key]
    return spoilt


def spoil_bytes(chance, good):
    data = bytearray(good)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        data[at : at + chance.choice((0, 1, 1, 4, 999))] = chance.randbytes(chance.randrange(3))
    return bytes(data)


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


SAMPLES = [[0.5, 1.0], [2, -3.0], [None, 4.0]]
MESSAGES = [
    {"sensor": "s", "t0": 1.5, "samples": SAMPLES, "offset": 0},
    {"sensor": "s", "times": [1.0, 1.02, 1.04], "samples": SAMPLES, "rate": 50.0},
    {"sensor": "s", "t0": 0, "samples": bytes(range(96)), "channels": ["y"], "rate": 10, "width": 1},
    {"sensor": "s", "samples": bytes(range(128)) * 4},
    {"sensor": "s", "label": "worn", "start": 0, "end": 2.5},
    {"sensor": "s", "label": 7, "last": 3},
    {"sensor": "s", "mark": 1.0},
]
