"""Keeps BLAS to one thread while a model works.

A model's products are small, and numpy and scipy each bring a pool whose idle threads spin against the
other's. One thread is up to three times as fast, and gives the same result on any number of cores.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (loaded now, so that the controller finds its BLAS)
from threadpoolctl import ThreadpoolController

_blas = ThreadpoolController().select(user_api="blas")
_lock, _limit, _callers = threading.Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first caller in sets it and the last one out lifts it."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_blas.limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()
