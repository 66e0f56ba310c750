"""The evidence for each class, from a head's scores and the exemplars, and the verdict that it gives.

A class's log odds are a weighted sum of these terms. `Calibration` learns the weights.
"""

import numpy as np
from numba import njit

from stream.arrays import Float32, Integers

(
    SCORE,  # the head's
    NEARNESS,  # minus the log of the class's squared distance over the nearest class's
    FAR_NEARNESS,  # the same, times how far the nearest is. Far from all, the nearest is a poor guess
    OWN_CLOSENESS,  # the square of the nearest's squared distance over that of this sensor's own
    OWN_COUNT,  # the log of how many. A head leans towards the classes that a sensor has taught it
    COUNT,  # the same, over all sensors
) = range(TERMS := 6)
FARTHEST = 2.0  # past this log ratio, distances say no more
USUAL_DISTANCE, MOST_FARNESS = 3.0, 1.5  # squared, where noise is 1; and the log of a ratio to it
OWN_STRICTNESS = 0.2
_FAR = np.float32(1e30)
_FAR_BITS = _FAR.view(np.int32)
_NEAR = np.float32(1e-2)  # squared distances below this are rounding


@njit(inline="always")
def _strangeness(terms: Float32, distances: Float32) -> float:
    """How far a window is from its chosen class: from any exemplar, and from its sensor's own.

    The better a sensor knows the class, the closer the window should be. A head's doubt adds to it.
    """
    distance = np.sqrt(distances[0] * distances[1]) if terms[OWN_COUNT] else distances[0]
    return float(distance * np.exp(OWN_STRICTNESS * terms[OWN_COUNT] + 1 - min(max(terms[SCORE], 0), 1)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def weigh(
    scores: Float32,
    points: Float32,
    products: Float32,
    sensors: Integers,
    norms: Float32,
    owners: Integers,
    edges: Integers,
    taught: Float32,
    weights: Float32,
    limit: float,
) -> tuple[Float32, Float32, Float32, Integers]:
    """The terms, (windows, classes, TERMS), then the probabilities, the novelty and the choices.

    `products` is (windows, exemplars): each window's point times each exemplar's. `norms`, `owners`,
    `edges` and `taught` are an `Index`'s, and `weights` a `Calibration`'s.
    """
    windows, classes = scores.shape
    if len(taught) != classes or weights.shape != (2, TERMS) or len(sensors) != windows:
        raise ValueError("the head and the exemplars do not fit together")
    terms = np.empty((windows, classes, TERMS), np.float32)
    odds = np.empty((windows, classes), np.float32)
    novelty, choices = np.empty(windows, np.float32), np.empty(windows, np.int64)
    gaps, least = np.empty(len(norms), np.float32), np.empty((classes, 2), np.float32)
    # Positive floats sort as their bits do, and minima of integers vectorise.
    gap_bits, least_bits = gaps.view(np.int32), least.view(np.int32)
    for row in range(windows):
        norm, nearest, sensor, owned = np.float32(0), _FAR, sensors[row], 0
        for axis in range(points.shape[1]):
            norm += points[row, axis] * points[row, axis]
        for at in range(len(norms)):
            gaps[at] = abs(norm + norms[at] - np.float32(2) * products[row, at]) + _NEAR
        for target in range(classes):
            best, own, count = _FAR_BITS, _FAR_BITS, 0
            for place in range(np.uintp(edges[target]), np.uintp(edges[target + 1])):
                gap, mine = gap_bits[place], owners[place] == sensor
                best, own, count = min(best, gap), min(own, gap if mine else _FAR_BITS), count + mine
            least_bits[target, 0], least_bits[target, 1] = best, own
            nearest, owned = min(nearest, least[target, 0]), owned + count
            terms[row, target, OWN_COUNT] = np.log(np.float32(1 + count)) if count else 0
        choice, farness = 0, min(max(np.log(nearest / USUAL_DISTANCE), -MOST_FARNESS), MOST_FARNESS)
        for target in range(classes):
            ratio, own_ratio = nearest / least[target, 0], nearest / least[target, 1]
            terms[row, target, SCORE] = scores[row, target]
            terms[row, target, NEARNESS] = np.log(ratio) if ratio > np.exp(-FARTHEST) else -FARTHEST
            terms[row, target, FAR_NEARNESS] = terms[row, target, NEARNESS] * farness
            terms[row, target, OWN_CLOSENESS] = own_ratio * own_ratio if own_ratio > 1e-3 else 0
            terms[row, target, COUNT] = taught[target]
            odds[row, target] = 0
            for term in range(TERMS):
                odds[row, target] += weights[min(owned, 1), term] * terms[row, target, term]
            if odds[row, target] > odds[row, choice]:
                choice = target
        choices[row], novelty[row] = choice, _strangeness(terms[row, choice], least[choice]) / limit
        top, total = odds[row, choice], np.float32(0)
        sureness = np.float32(1 / max(novelty[row], 1))  # of an unknown window, there is little to be sure
        for target in range(classes):
            odds[row, target] = np.exp(max((odds[row, target] - top) * sureness, np.float32(-60)))
            total += odds[row, target]
        for target in range(classes):
            odds[row, target] /= total
    return terms, odds, novelty, choices
