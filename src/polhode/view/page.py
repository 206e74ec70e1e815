"""A replay as one HTML file that needs no server and no network."""

import html
import math
from typing import TypeGuard

import numpy as np

from polhode.errors import ModelError
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import History
from polhode.trajectory.poses import Sample
from polhode.trajectory.vibration import Vibration
from polhode.view import chart, web
from polhode.view.canvas import ASPECT, Canvas
from polhode.view.scene import Scene
from polhode.view.server import POLICY, LocalServer

_MOST_BYTES = 400e6  # A browser holds them all in memory.
_PACES = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)  # Of the speed that the frames were chosen for.


def page(scene: Scene, history: History, indices: Array, speed: float, title: str) -> str:
    """It plays the samples at `indices`, at `speed` times real time."""
    indices = np.unique(indices)
    scene.coloring.survey(Sample(history, index) for index in indices)
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}"><title>{html.escape(title)}</title>'
        f"<style>{web.source('replay.css')}</style>"
    )
    start, _, end = _recorded(scene, history, indices).rpartition("</body>")
    legend = scene.legend.as_html() if scene.legend else ""
    aside = f"<aside><h1>{html.escape(title)}</h1>{legend}{_about(history, indices)}</aside>"
    bar = _bar(history, indices, speed) if len(indices) > 1 else ""
    return f"{start.replace('<title>Viser</title>', head, 1)}{aside}{bar}</body>{end}"


def _recorded(scene: Scene, history: History, indices: Array) -> str:
    """viser's page, with a frame for each second of its own clock."""
    server = LocalServer(0)
    try:
        canvas = Canvas(server, scene.camera(ASPECT))
        canvas.show(scene.draw(Sample(history, indices[0])))
        recorder = server.get_scene_serializer()
        for count, index in enumerate(indices[1:], 2):
            recorder.insert_sleep(1.0)
            canvas.show(scene.draw(Sample(history, index)))
            if (expected := canvas.bytes_given * len(indices) / count) > _MOST_BYTES:
                raise ModelError(
                    f"A page of {len(indices):,} frames would unpack to {expected / 1e6:,.0f} MB, and the most is "
                    f"{_MOST_BYTES / 1e6:,.0f}. Give a higher speed=, or render a part with time=(start, end)."
                )
        recorder.insert_sleep(float(len(indices) > 1))  # The last frame lasts too, unless it is a still.
        return recorder.as_html()
    finally:
        server.stop()


def _is_mode(history: History) -> TypeGuard[Vibration]:
    """A mode has a phase, and no time or energy."""
    return isinstance(history, Vibration)


def _about(history: History, indices: Array) -> str:
    if _is_mode(history):
        return f"<p>{html.escape(history.caption)}</p>"
    if len(indices) == 1:
        return f"<p>t = {history.t[indices[0]]:z.6g} s</p>"
    shown = slice(indices[0], indices[-1] + 1)
    return chart.cursor(0.0) + chart.chart(history.t[shown], chart.energy_table(history)[shown])


def _bar(history: History, indices: Array, speed: float) -> str:
    name, unit, scale = ("phase", "°", 360 / history.t[-1]) if _is_mode(history) else ("t", " s", 1.0)
    times = (scale * history.t[indices]).tolist()
    decimals = max(1 - math.floor(math.log10((times[-1] - times[0]) / (len(times) - 1))), 0)
    speeds = "".join(
        f'<option value="{scale * speed * pace}"{" selected" * (pace == 1)}>{speed * pace:.3g} ×</option>'
        for pace in _PACES
    )
    return (
        f'<nav><button>Pause</button><output>{name} = <span id="time">{times[0]:z.{decimals}f}</span>{unit}</output>'
        f'<div>{times[0]:z.6g}{unit}<input type="range" aria-label="{"phase" if _is_mode(history) else "time"}" '
        f'min="{times[0]}" max="{times[-1]}" step="any" value="{times[0]}">{times[-1]:z.6g}{unit}</div>'
        f'<select aria-label="speed">{speeds}</select></nav>'
        f"<script>{web.script('replay.js', times=times, decimals=decimals)}</script>"
    )
