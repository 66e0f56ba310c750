"""Turns what a caller passes for windows and labels into clean values, or says what is wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stream import limits
from stream.arrays import Float32
from stream.errors import InputError

_LAYOUT = "(windows, channels, samples)"


def check_windows(X: ArrayLike, shape: tuple[int, int] | None, empty: bool = True) -> Float32:
    """`shape` is the model's (channels, samples), once it has one. A table is taken as one channel."""
    try:
        with np.errstate(over="ignore"):
            windows = np.asarray(X, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be numbers of shape {_LAYOUT}, all of one length: {error}") from None
    given = windows.shape
    if windows.ndim == 2:
        windows = windows[:, None, :]
    if windows.ndim != 3 or 0 in windows.shape[1:]:
        raise InputError(f"X must have the shape {_LAYOUT}, not {given}.")
    if not empty and not len(windows):
        raise InputError("X has no windows. Give at least one.")
    if shape and windows.shape[1:] != shape:
        fix = (
            "Swap its last two axes."
            if given[:0:-1] == shape
            else f"Give it the shape (n, {shape[0]}, {shape[1]})."
        )
        raise InputError(
            f"The model takes {shape[0]} channels of {shape[1]} samples, but X is {given}. {fix}"
        )
    _, channels, samples = windows.shape
    if channels > limits.CHANNELS or channels * samples > limits.WINDOW_VALUES:
        raise InputError(
            f"X is {given}, but a window may have at most {limits.CHANNELS:,} channels and "
            f"{limits.WINDOW_VALUES:,} values. The layout is {_LAYOUT}."
        )
    if not np.isfinite(windows).all():
        window, channel, sample = np.argwhere(~np.isfinite(windows))[0]
        raise InputError(
            f"X has NaN, infinity or a value too large for float32 in window {window}, channel {channel}, "
            f"sample {sample}. Fill the gap or leave that window out."
        )
    return windows


def check_labels(y: ArrayLike, count: int, known: Sequence[Any]) -> list[Any]:
    """Plain Python labels: all text or all numbers, like those already `known`."""
    array = np.asarray(y, dtype=object)
    if array.shape not in ((count,), (count, 1)):
        raise InputError(
            f"There are {count} windows, but y has the shape {array.shape}. Give one label for each."
        )
    labels = [label.item() if isinstance(label, np.generic) else label for label in array.ravel()]
    for label in labels:
        if not isinstance(label, str | int | float) or label != label:
            raise InputError(
                f"{label!r} is not a label. Use text or numbers, and leave unlabelled windows out."
            )
    classes = {*known, *labels}
    if len({isinstance(label, str) for label in classes}) > 1:
        raise InputError("The labels mix text and numbers. Use one or the other throughout.")
    if len(classes) > limits.CLASSES:
        raise InputError(
            f"That makes {len(classes):,} classes, and the limit is {limits.CLASSES:,}. Merge some."
        )
    return labels
