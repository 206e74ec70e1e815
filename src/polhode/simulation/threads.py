"""Sharing work among threads."""

import contextlib
import contextvars
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 0.2  # Seconds. On Windows, Ctrl-C does not end a wait.


def cores() -> int:
    with contextlib.suppress(AttributeError):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as a fork inherits no threads."""
    return ThreadPoolExecutor(cores(), "polhode")


def on_threads(work: Callable[[], T], threads: int, halt: threading.Event | None = None) -> list[T]:
    """Call `work` here and on up to `threads` - 1 other threads, and give what the calls return.

    Each call takes pieces of the work until none is left, so a thread that comes late is not waited for.
    If a call raises, `halt` tells the others to end.
    """
    if threads <= 1:
        return [work()]

    def halting() -> T:
        try:
            return work()
        except BaseException:
            if halt is not None:
                halt.set()
            raise

    others = [_pool(os.getpid()).submit(contextvars.copy_context().run, halting) for _ in range(threads - 1)]
    try:
        own = work()
        others = [other for other in others if not other.cancel()]
        while not all(other.done() for other in others):
            wait(others, PATIENCE)
        return [own, *(other.result() for other in others)]
    except BaseException:
        if halt is not None:
            halt.set()
        begun = [other for other in others if not other.cancel()]
        for error in [other.exception() for other in begun]:
            if isinstance(error, Exception):  # It is why this call was halted.
                raise error from None
        raise
