"""A progress bar for long runs, and a word about the first compilation."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from polhode.compiler.cache import on_miss

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_FOR = 0.5  # Seconds: a run shorter than this shows no bar.


@cache
def _announce_compilation() -> None:
    print(
        "polhode: compiling to machine code. This happens once; later runs start at once.",
        file=sys.stderr,
        flush=True,
    )


def on_terminal() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextmanager
def announcing(wanted: bool) -> Iterator[None]:
    with on_miss(_announce_compilation) if wanted else ExitStack():
        yield


@contextmanager
def reporting(
    progress: Callable[[float], None] | bool | None,
    t_start: float,
    t_end: float,
    text: str = "t = {:.4g} of {:g} s",
) -> Iterator[Callable[[float], None] | None]:
    """`progress` is a function of the time reached, True, False, or None for a bar on a terminal."""
    if callable(progress) or not (on_terminal() if progress is None else progress):
        yield (lambda t: progress(min(t, t_end))) if callable(progress) else None
        return
    bars: list[Progress] = []
    first_report: list[float] = []
    with ExitStack() as stack:

        def report(t: float) -> None:
            if not first_report:
                first_report.append(time.monotonic())
            if not bars and time.monotonic() > first_report[0] + _QUIET_FOR:
                from rich.console import Console
                from rich.progress import Progress

                bars.append(stack.enter_context(Progress(console=Console(stderr=True), transient=True)))
                bars[0].add_task("", total=t_end - t_start)
            for bar in bars:
                bar.update(bar.task_ids[0], completed=t - t_start, description=text.format(t, t_end))

        stack.enter_context(announcing(True))
        yield report
