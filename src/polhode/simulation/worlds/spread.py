"""Cutting worlds into pieces of work, and handing these to an executor."""

import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from typing import TypeVar

from polhode.simulation.threads import PATIENCE

T = TypeVar("T")

_PIECES_A_WORKER = 16
_BYTES_A_PIECE = 8 << 20
_MOST_WITH_CONTACT = 128  # Each has megabytes of room for points, which some systems count as used.
_FULL_LANES = 64  # With fewer worlds a piece, its set-up and its idle lanes outweigh the work.
_TRIES = 3


def pieces(count: int, workers: int, bytes_a_world: int, *, together: bool, has_contact: bool) -> list[slice]:
    size = math.ceil(count / (_PIECES_A_WORKER * workers))
    if together:
        size = max(size, min(_FULL_LANES, math.ceil(count / workers)))
    size = max(1, min(size, _BYTES_A_PIECE // bytes_a_world, _MOST_WITH_CONTACT if has_contact else count))
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


def _as_finished(
    waiting: dict[Future[T], tuple[slice, int]],
) -> Iterator[tuple[Future[T], tuple[slice, int]]]:
    """More may be added meanwhile. Those left at the end are cancelled."""
    try:
        while waiting:
            done = wait(waiting, PATIENCE, FIRST_COMPLETED).done
            for future in done or [future for future in waiting if future.cancelled()]:
                yield future, waiting.pop(future)
    finally:
        for future in waiting:
            future.cancel()


def _attempted(_attempt: int, function: Callable[..., T], *arguments: object) -> T:
    """Dask answers a call that it has seen with its stored error, so each attempt is a call of its own."""
    return function(*arguments)


def on_executor(
    executor: Executor,
    function: Callable[..., T],
    arguments: Callable[[slice], tuple[object, ...]],
    parts: list[slice],
) -> Generator[tuple[slice, T | Exception], None, None]:
    """A piece that is lost again and again gives its exception."""

    def submitted(part: slice, attempt: int) -> Future[T]:
        try:
            return executor.submit(_attempted, attempt, function, *arguments(part))
        except Exception as error:  # A pool that is broken, or shut down.
            future: Future[T] = Future()
            future.set_exception(error)
            return future

    waiting = {submitted(part, 1): (part, 1) for part in parts}
    for future, (part, tries) in _as_finished(waiting):
        try:
            outcome: T | Exception = future.result()
        except Exception as error:
            if tries < _TRIES:
                waiting[submitted(part, tries + 1)] = part, tries + 1
                continue
            outcome = error
        yield part, outcome
