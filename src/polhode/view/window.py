"""The page in the browser, and the loop that feeds it."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from viser import GuiEvent, SceneClickEvent

from polhode.errors import ModelError, SolverError
from polhode.symbolic.scalar import Array
from polhode.trajectory.poses import Sample
from polhode.view import controls, web
from polhode.view.canvas import ASPECT, Canvas
from polhode.view.controls import Buttons, Choice, Control, Display, Folder, Setting
from polhode.view.scene import Scene
from polhode.view.server import LocalServer

_FRAME, _PANEL_EVERY = 1 / 60, 0.1  # In s.
_AFTER_CLOSING, _FOR_LOADING = 2.0, 60.0  # How long to wait for a page that may be reloading.
_SPEEDS = (0.01, 0.03, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)
_PANEL_WIDTH = 370
_PLAYING, _PAUSED, _WAITING = "playing", "paused: press Space", "ready: press Space"


class Player(Protocol):
    """A replay or a live run."""

    scene: Scene
    sample: Sample
    timed: bool  # Whether time passes in it.

    def advance(self, dt: float) -> None:
        """Go on by at most this time, which is zero while paused, and set `sample`."""

    def restart(self) -> None: ...

    def click(self, origin: Array, direction: Array) -> None: ...

    def controls(self, pause: Callable[[], None]) -> list[Control]: ...


class Window:
    """Time passes only while a page shows the scene. Callbacks queue their actions, and `frame` runs them."""

    def __init__(
        self,
        player: Player,
        own: Sequence[Control],
        title: str,
        speed: float,
        port: int,
        *,
        framed: bool = False,
        wait: bool = False,
    ) -> None:
        self._player, self._speed, self._message = player, speed, ""
        self._status = _WAITING if wait else _PLAYING
        self._watching: set[int] = set()  # The pages that have drawn the scene.
        self._actions: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._drawn: Sample | None = None
        self._panel_age = 0.0
        self.closing = threading.Event()
        self._stopped = False
        self.server = server = LocalServer(port, framed=framed)
        self.url = f"http://127.0.0.1:{server.get_port()}"
        try:
            self.camera = player.scene.camera(ASPECT)
            self._canvas = Canvas(server, self.camera)
            server.gui.set_panel_label(title)
            server.gui.main_panel.dock_right()
            server.gui.main_panel.set_width(_PANEL_WIDTH)
            server.scene.on_click()(self._clicked)
            self._refresh = controls.mounted([*own, *self._usual_controls()], server.gui, self._actions.put)
            self.frame(0.0)
            drawn = server.gui.add_button("drawn", visible=False)
            drawn.on_click(self._page_drew)
            style = web.source("panel.css")
            server.run_in_page(web.script("panel.js", title=title, style=style, drawn=drawn._impl.uuid))
        except BaseException:
            server.stop()
            raise

    def _usual_controls(self) -> list[Control]:
        hidden = self._player.scene.hidden

        def show(name: str, wanted: bool) -> None:
            (hidden.discard if wanted else hidden.add)(name)

        layers: list[Control] = [
            Setting(name, partial(lambda name: name not in hidden, name), partial(show, name))
            for name in self._player.scene.layers
        ]
        return [
            Display(lambda: controls.note(self._message, "#c92a2a")),
            *(self._time_controls() if self._player.timed else ()),
            *self._color_controls(),
            *self._player.controls(self._pause),
            Folder("Show", layers),
        ]

    def _time_controls(self) -> list[Control]:
        speeds = {f"{speed:g} ×": speed for speed in sorted({*_SPEEDS, self._speed})}

        def set_speed(label: str) -> None:
            self._speed = speeds.get(label, self._speed)

        return [
            Display(lambda: controls.readout("status", self._status)),
            Buttons([("Play / pause", self._toggle, "space"), ("Restart", self._restart, "r")], "run"),
            Choice("speed", lambda: f"{self._speed:g} ×", set_speed, list(speeds)),
        ]

    def _color_controls(self) -> list[Control]:
        scene, coloring = self._player.scene, self._player.scene.coloring

        def choose(field: str) -> None:
            coloring.field = field if field in coloring.fields else coloring.field

        menu = Choice("colour by", lambda: coloring.field, choose, coloring.fields)
        scale = Display(lambda: controls.block(scene.legend.as_html()) if scene.legend else "")
        return [menu, scale] if coloring.bodies else []

    @property
    def playing(self) -> bool:
        return self._status == _PLAYING and self._player.timed

    def end_waiting(self) -> None:
        if self._status == _WAITING:
            self._status = _PLAYING

    def _pause(self) -> None:
        self._status = _PAUSED

    def _toggle(self) -> None:
        self._status = _PAUSED if self.playing else _PLAYING

    def _restart(self) -> None:
        self._player.restart()
        self._status = _PLAYING

    async def _page_drew(self, event: GuiEvent) -> None:
        self._watching.add(event.client_id)

    async def _clicked(self, event: SceneClickEvent) -> None:
        origin, direction = (
            self._canvas.in_world(event.ray_origin),
            np.array(event.ray_direction, dtype=float),
        )
        self._actions.put(lambda: self._player.click(origin, direction / np.linalg.norm(direction)))

    def _attempt(self, action: Callable[[], None]) -> bool:
        try:
            action()
        except (ModelError, SolverError) as error:
            self._message = str(error)
            return False
        return True

    def frame(self, elapsed: float) -> None:
        """Act on the input, let `elapsed` seconds of real time pass, and send what has changed."""
        if count := self._actions.qsize():
            self._message = ""
        for _ in range(count):
            self._attempt(self._actions.get())
        player = self._player
        if not self._attempt(lambda: player.advance(elapsed * self._speed * self.playing)):
            self._pause()
        if count or player.sample is not self._drawn:
            self._drawn = player.sample
            self._canvas.show(player.scene.draw(player.sample))
        self._panel_age += elapsed
        if count or self._panel_age >= _PANEL_EVERY:
            self._panel_age = 0.0
            self._refresh()
        self.server.flush()

    def run(self, *, until_left: bool) -> None:
        """Until `closing` is set; and if `until_left`, until the last page has been closed."""
        before, seen = time.monotonic(), None
        try:
            while not self.closing.wait(max(before + _FRAME - time.monotonic(), 0.001)):
                elapsed, before = time.monotonic() - before, time.monotonic()
                if pages := self.server.get_clients():
                    seen = before
                    self.frame(0.0 if self._watching.isdisjoint(pages) else elapsed)
                elif until_left and seen is not None:
                    reloading = seen - _AFTER_CLOSING < self.server.page_asked_for > before - _FOR_LOADING
                    if before > seen + _AFTER_CLOSING and not reloading:
                        return
        finally:
            self.stop()

    def stop(self) -> None:
        self.closing.set()
        if not self._stopped:
            self._stopped = True
            self.server.stop()
