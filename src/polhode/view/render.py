"""A run as a file to look at."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from polhode.aliases import FilePath, Vector
from polhode.arguments import Arguments, shown
from polhode.io.files import checked_ending, checked_target, replacing
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.poses import Sample
from polhode.view.replay import nearest, usual_speed
from polhode.view.scene import Scene, Style
from polhode.view.style import StyleOptions
from polhode.view.subjects import Finished

_STILLS = (".png", ".jpg", ".jpeg")
_INTERVAL = {".gif": 0.04, ".html": 0.025}  # Between frames, in s.
ENDINGS = (*_STILLS, *_INTERVAL)
_LONGEST_SIDE, _MOST_FRAMES, _MOST_PIXELS = 4096, 5000, 10**9

Times: TypeAlias = float | Vector  # One time, or a start and an end.
Size: TypeAlias = Sequence[int] | Array  # The width and the height in pixels.


class RenderOptions(StyleOptions, total=False):
    time: Times | None
    size: Size | None
    speed: float | None


def _checked_size(given: Arguments, size: Size) -> tuple[int, int]:
    sides = value_of(given.array("size", size, "the width and the height in pixels", (2,)))
    if np.any((sides % 1 != 0) | (sides < 16) | (sides > _LONGEST_SIDE)):
        given.refuse(f"size is {shown(sides)}. Give whole numbers of pixels from 16 to {_LONGEST_SIDE}.")
    return int(sides[0]), int(sides[1])


def _checked_times(given: Arguments, t: Array, time: Times, wanted: str, shape: tuple[int, ...]) -> Array:
    times = value_of(given.array("time", time, wanted, shape))
    slack = 1e-9 * np.abs(t).max()
    if times.min() < t[0] - slack or times.max() > t[-1] + slack or np.any(np.diff(times.ravel()) < 0):
        given.refuse(f"time is {shown(time)}. Give {wanted} from {t[0]:g} to {t[-1]:g} s.")
    return times


def _frames(
    given: Arguments, t: Array, time: Times | None, speed: float | None, interval: float
) -> tuple[Array, float]:
    """The samples to show, and the speed."""
    start, end = t[[0, -1]] if time is None else _checked_times(given, t, time, "a start and an end", (2,))
    speed = usual_speed(end - start) if speed is None else value_of(given.positive("speed", speed))
    if (steps := (end - start) / speed / interval) >= _MOST_FRAMES:
        given.refuse(
            f"at speed {speed:g} it takes {steps:,.0f} frames, and the most is {_MOST_FRAMES:,}. "
            "Give a higher speed=, or a part as time=(start, end)."
        )
    return nearest(t, start + speed * interval * np.arange(math.ceil(steps - 1e-9) + 1)), speed


def as_page(
    given: Arguments, scene: Scene, history: History, time: Times | None, speed: float | None, title: str
) -> str:
    from polhode.view.page import page

    indices, speed = _frames(given, history.t, time, speed, _INTERVAL[".html"])
    return page(scene, history, indices, speed, title)


def render(
    given: Arguments,
    run: Finished,
    path: FilePath,
    style: Style,
    time: Times | None,
    size: Size | None,
    speed: float | None,
) -> None:
    from polhode.view import images

    history, kind = run._history, checked_ending(given.label, path, ENDINGS)
    checked_target(path)
    size = _checked_size(given, ((640, 480) if kind == ".gif" else (1200, 900)) if size is None else size)
    scene = Scene(run.model, history, style)
    with replacing(path) as scratch:
        if kind in _STILLS:
            time = history.t[-1] if time is None else _checked_times(given, history.t, time, "one time", ())
            images.write_still(scratch, scene, Sample(history, int(nearest(history.t, time))), size)
        elif kind == ".html":
            scratch.write_text(as_page(given, scene, history, time, speed, Path(path).stem), encoding="utf-8")
        else:
            indices, _ = _frames(given, history.t, time, speed, _INTERVAL[kind])
            if len(indices) * size[0] * size[1] > _MOST_PIXELS:
                given.refuse(
                    f"{len(indices):,} frames of {size[0]} × {size[1]} are more than {_MOST_PIXELS:.0e} pixels. "
                    "Give a smaller size=, or a higher speed=."
                )
            images.write_animation(scratch, scene, history, indices, _INTERVAL[kind], size)
