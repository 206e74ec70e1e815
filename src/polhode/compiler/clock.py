"""A clock that stands still while its thread compiles, which may happen in the middle of a run."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter


class _Thread(threading.local):
    lost = 0.0


_thread = _Thread()


def now() -> float:
    return perf_counter() - _thread.lost


@contextmanager
def paused() -> Iterator[None]:
    began = now()
    try:
        yield
    finally:
        _thread.lost = perf_counter() - began
