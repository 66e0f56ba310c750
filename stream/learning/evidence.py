"""The evidence for each class, from a head's scores and the exemplars, and the verdict that it gives.

A class's log odds are a weighted sum of these terms. `Calibration` learns the weights.
"""

import numpy as np
from numba import njit

from stream.arrays import Float32, Integers

(
    SCORE,  # the head's
    NEARNESS,  # minus the log of the class's squared distance over the nearest class's
    CLOSENESS,  # the square of the inverse of that ratio
    OWN_CLOSENESS,  # the same, among this sensor's own exemplars
    OWN_ANY,  # whether it has any. If so, and they are not close, that speaks against the class
    OWN_COUNT,  # the log of how many. A head leans towards the classes that a sensor has taught it
    OWN_SHARE,  # their share of all the sensor's
    COUNT,  # the log of the class's exemplars. With more of them, one is near by chance
) = range(TERMS := 8)
FARTHEST = 2.0  # past this log ratio, distances say no more
_FAR = np.float32(1e30)
_NEAR = np.float32(1e-2)  # squared distances below this are rounding


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def gather(
    scores: Float32,
    points: Float32,
    products: Float32,
    sensors: Integers,
    norms: Float32,
    owners: Integers,
    edges: Integers,
) -> tuple[Float32, Float32]:
    """The terms, (windows, classes, TERMS), and each class's squared distance, (windows, classes).

    `products` is (windows, exemplars): each window's point times each exemplar's.
    """
    windows, classes = scores.shape
    terms = np.empty((windows, classes, TERMS), np.float32)
    distances = np.empty((windows, classes), np.float32)
    gaps = np.empty(len(norms), np.float32)
    ranks = gaps.view(np.int32)  # positive floats sort as their bits do, and integer minima vectorise
    least = np.empty(2, np.float32)
    least_ranks = least.view(np.int32)
    for row in range(windows):
        norm, nearest, owned = np.float32(0), _FAR, 0
        for axis in range(points.shape[1]):
            norm += points[row, axis] ** 2
        for at in range(len(norms)):
            gaps[at] = abs(norm + norms[at] - np.float32(2) * products[row, at]) + _NEAR
        for target in range(classes):
            least[0] = _FAR
            best = own = least_ranks[0]
            count, far = 0, best
            for at in range(np.uintp(edges[target]), np.uintp(edges[target + 1])):
                mine = owners[at] == sensors[row]
                best, own, count = min(best, ranks[at]), min(own, ranks[at] if mine else far), count + mine
            least_ranks[0], least_ranks[1] = best, own
            distances[row, target], nearest, owned = least[0], min(nearest, least[0]), owned + count
            terms[row, target, OWN_CLOSENESS], terms[row, target, OWN_SHARE] = least[1], count
        for target in range(classes):
            ratio, count = nearest / distances[row, target], terms[row, target, OWN_SHARE]
            terms[row, target, SCORE] = scores[row, target]
            terms[row, target, NEARNESS] = max(np.log(ratio), -FARTHEST)
            terms[row, target, CLOSENESS] = ratio**2
            terms[row, target, OWN_CLOSENESS] = (
                (nearest / terms[row, target, OWN_CLOSENESS]) ** 2 if count else 0
            )
            terms[row, target, OWN_ANY] = count > 0
            terms[row, target, OWN_COUNT] = np.log(np.float32(1 + count))
            terms[row, target, OWN_SHARE] = count / (1 + owned)
            terms[row, target, COUNT] = np.log(np.float32(edges[target + 1] - edges[target]))
    return terms, distances
