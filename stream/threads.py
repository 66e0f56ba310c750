"""Keeps BLAS to one thread while a model works.

A model's products are small, and numpy and scipy each bring a pool whose idle threads spin against the
other's. One thread is up to three times as fast, and gives the same result on any number of cores.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import scipy.linalg  # noqa: F401  (loaded now, so that the controller finds its BLAS)
from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
R = TypeVar("R")

_blas = ThreadpoolController().select(user_api="blas")
_limiting = threading.Lock()  # two callers at once could each restore the other's limit, and leave it on


def one_thread(function: Callable[P, R]) -> Callable[P, R]:
    @wraps(function)
    def limited(*arguments: P.args, **named: P.kwargs) -> R:
        if not _limiting.acquire(blocking=False):
            return function(*arguments, **named)
        try:
            with _blas.limit(limits=1):
                return function(*arguments, **named)
        finally:
            _limiting.release()

    return limited
