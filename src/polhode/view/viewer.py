"""The viewer."""

import atexit
import html
import math
import os
import re
import sys
import threading
from collections.abc import Callable, Mapping
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.errors import ModelError, SolverError
from polhode.symbolic.parameter import Parameter, value_of
from polhode.symbolic.scalar import Array
from polhode.view import controls
from polhode.view.camera import Camera
from polhode.view.progress import announcing, on_terminal
from polhode.view.render import as_page
from polhode.view.replay import Replay, usual_speed
from polhode.view.scene import Scene
from polhode.view.slider import Slider, written
from polhode.view.style import Draw, Layers, StyleOptions, Trails, checked_style
from polhode.view.subjects import Finished, LiveRun

if TYPE_CHECKING:
    from polhode.view.window import Window

_FREE_KEYS = re.compile(r"[0-9bcf-ptuvx-z]")  # The other letters move the camera, or restart.
_REMEDY = re.compile(r"(?<=\.) [A-Z].*", re.DOTALL)  # What follows an error's first sentence.
_NOTEBOOK_HEIGHT = 560


def _in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def _display(attribute: str, value: str) -> None:
    from IPython.display import display

    frame = (
        f'<iframe {attribute}="{html.escape(value)}" height="{_NOTEBOOK_HEIGHT}" style="width:100%;border:0">'
    )
    display({"text/html": frame + "</iframe>", "text/plain": "polhode viewer"}, raw=True)


class ViewerOptions(StyleOptions, total=False):
    """The keywords of `Viewer`, for the functions that pass them on."""

    title: str
    speed: float | None
    advance: Callable[[float], None] | None
    restart: Callable[[], None] | None
    on_click: Callable[[Array], None] | None
    wait: bool


def _is_live(run: Finished | LiveRun) -> TypeGuard[LiveRun]:
    return hasattr(type(run), "apply_impulse")


def _is_finished(run: Finished | LiveRun) -> TypeGuard[Finished]:
    return hasattr(type(run), "_instant")


class Viewer:
    """A page that replays a `Result` or runs a `Simulation`. Add your own controls, then call `show`.

    camera: a `Camera`. By default it frames the whole run, or a live run's next 4 s, with gravity pointing down,
        and sees a planar motion flat.
    trails: the markers that leave one. By default the named ones, or else the centres of mass, if there are at
        most four.
    hide, reveal: the name of a layer, or several.
    color_by: the field that colours flexible bodies.
    draw: `draw(sketch, state)` adds to each frame with a `Sketch`.
    speed: a multiple of real time. A replay shorter than 1 s or longer than 60 s starts at the speed that takes
        10 s.
    advance, restart: in a live run, `advance(dt)` stands in for `simulation.advance`, and `restart()` for what
        Restart does.
    on_click: `on_click(point)` stands in for the push. The point lies in the plane that faces the first camera at
        its target.
    wait: begin only at Space or at one of your buttons or keys, as a game should.

    All these functions, and those of the controls, are called from one thread, between frames. Text and values
    are refreshed ten times a second, and names are shown as plain text. The mouse, the arrows and W, A, S, D, Q
    and E move the camera.

    **Layers.** The page's *Show* menu switches them too. Only what is active is drawn.

    bodies: each body's `visual`, or else its `shape`, in its `color` or else in those of its mesh file. With
        neither it is the box of the same inertia, or a ball.
    flexible: beams, cables and meshes, deformed to scale. One that is too thin to see is drawn thicker.
    obstacles, water, grid: fixed shapes; waves and hit points; and a floor under a model that has none.
    ropes, tendons: each `Rope` round its sheaves, sagging if it is slack; and each `Tendon` that runs through
        markers.
    joints: pins, rails and balls, and a collar for a `Fixed` joint that an `Event` switches.
    springs: coils, dashpots and spirals.
    markers: those that have a name or carry an element, unless `show=False`, with x red, y green and z blue.
    forces: the arrows of loads, drivers and your own elements, scaled to the largest of the run. A torque has two
        heads. In a flat view it is an arc, of 300° for the largest.
    contacts: points of contact in red, with their forces if there are at most 40, and impacts as yellow dots that
        shrink.
    rays: those of each `RangeFinder` in green, with a dot for each hit and up to 120 lines. A miss is a pale
        stub.
    trails: the last 30 % of a replay, or the last 300 frames of a live run.
    reactions, names: what each joint exerts on its `b`, and up to 100 names. Both are hidden unless revealed.

    **Fields.** The scale spans the whole run, and grows in a live one. A field that the model lacks is refused,
    with a list of those that it has.

    stress: von Mises's stress. It is the default, or else "strain" is.
    strain: in a beam, that of the fibre at the surface, with its sign. In a mesh, von Mises's stress over Young's
        modulus.
    axial_force, torsion, shear_force, bending_moment: a beam's section forces, the last two as magnitudes.
    displacement: the distance from the first sample, or from the equilibrium. It is the default for modes.
    body: no field, but the body's own colour.
    """

    def __init__(
        self,
        run: Finished | LiveRun,
        *,
        title: str = "polhode",
        camera: Camera | None = None,
        trails: Trails | None = None,
        hide: Layers | None = None,
        reveal: Layers | None = None,
        color_by: str | None = None,
        draw: Draw | None = None,
        speed: float | None = None,
        advance: Callable[[float], None] | None = None,
        restart: Callable[[], None] | None = None,
        on_click: Callable[[Array], None] | None = None,
        wait: bool = False,
    ) -> None:
        self._given = given = Arguments("Viewer")
        self._title, self._live = str(title), run if _is_live(run) else None
        if self._live is not None:
            self._shown: Finished = self._live.state
        elif _is_finished(run):
            self._shown = run
        else:
            given.refuse(f"it was given a {type(run).__name__}. Give a Result, or Simulation(model).")
        self._style = checked_style(given, self._shown, camera, trails, hide, reveal, color_by, draw)
        self._speed = None if speed is None else value_of(given.positive("speed", speed))
        for name, function in {"advance": advance, "restart": restart, "on_click": on_click}.items():
            if function is not None:
                given.function(name, function)
                self._require_live(name + "=")
        self._advance, self._restart, self._on_click = advance, restart, on_click
        self._wait, self._timed = bool(wait), True
        self._controls: list[controls.Control] = []
        self._window: Window | None = None
        self._thread: threading.Thread | None = None

    def _require_live(self, what: str) -> LiveRun:
        if self._live is None:
            self._given.refuse(
                f"{what} is for a live run, and a Result cannot change. Give Simulation(model)."
            )
        return self._live

    def _add(self, control: controls.Control) -> None:
        if self._window is not None:
            self._given.refuse("it has been shown already. Add controls before show, or make a new Viewer.")
        self._controls.append(control)

    def note(self, text: str | Callable[[], str]) -> None:
        """Plain text, or a function that gives it."""
        self._add(controls.Display(lambda: controls.note(str(text() if callable(text) else text))))

    def readout(self, label: str, text: Callable[[], str | float]) -> None:
        """A line that shows what the function gives."""
        self._given.function("text", text)
        self._add(controls.Display(lambda: controls.readout(str(label), str(text()))))

    def gauge(self, label: str, value: Callable[[], float], limit: float, unit: str = "") -> None:
        """A bar that fills as the function's value goes from zero to `limit`."""
        self._given.function("value", value)
        limit = self._given.positive("limit", limit)
        self._add(controls.Display(lambda: controls.gauge(str(label), float(value()), limit, str(unit))))

    def buttons(self, actions: Mapping[str, Callable[[], None]], *, keys: str = "", title: str = "") -> None:
        """A row of buttons, `{label: function}`. `keys` has a key for each, and `title` stands before several.

        Keys are digits and small letters, except W, A, S, D, Q, E and R. A release is not reported.
        """
        given = self._given
        if not isinstance(actions, Mapping) or not actions:
            given.refuse(f"the buttons are {shown(actions)}. Give a dictionary {{label: function}}.")
        if len(keys) not in (0, len(actions)) or not all(map(_FREE_KEYS.fullmatch, keys)):
            given.refuse(
                f"keys is {shown(keys)}. Give a digit or a small letter for each button, "
                "but none of w, a, s, d, q, e and r, which are taken."
            )
        row = [
            (
                str(label),
                partial(self._pressed, given.function(str(label), action)),
                keys[k] if keys else None,
            )
            for k, (label, action) in enumerate(actions.items())
        ]
        self._add(controls.Buttons(row, str(title)))

    def _pressed(self, action: Callable[[], None]) -> None:
        if self._window is not None:
            self._window.end_waiting()
        action()

    def _setting(
        self, parameter: Parameter, then: Callable[[], None] | None
    ) -> tuple[str, Callable[[], float], Callable[[float], None]]:
        run = self._require_live("A control of a parameter")
        if not isinstance(parameter, Parameter):
            self._given.refuse(f"the parameter is {shown(parameter)}. Give a Parameter.")
        if then is not None:
            self._given.function("then", then)

        def read() -> float:
            return run._values.get(parameter, parameter.value)

        def write(value: float) -> None:
            try:
                run.set(parameter, float(value))
            except (ModelError, SolverError) as error:  # Its remedy is for one who has the script at hand.
                fault = _REMEDY.sub("", str(error))
                raise ModelError(f"{parameter.name} cannot be {written(value)}. {fault}") from error
            if then is not None:
                then()

        if parameter not in run._values:
            run.set(parameter, read())  # It refuses one that the model cannot depend on.
        return parameter.name, read, write

    def slider(
        self,
        parameter: Parameter,
        low: float | None = None,
        high: float | None = None,
        *,
        then: Callable[[], None] | None = None,
    ) -> None:
        """A slider that sets a parameter, and `then` calls a function.

        `low` and `high` are limits. Without them it spans zero to twice the value, and grows to hold what is typed.
        """
        name, read, write = self._setting(parameter, then)
        usual = sorted((0.0, 2 * read())) if read() else [-1.0, 1.0]
        least = -math.inf if low is None else self._given.number("low", low)
        most = math.inf if high is None else self._given.number("high", high)
        low, high = usual[0] if low is None else least, usual[1] if high is None else most
        if not low <= read() <= high or low == high:
            self._given.refuse(f"{name} is {read():g}, and its slider spans {low:g} to {high:g}. Widen it.")
        self._add(Slider(name, read, write, low, high, (least, most)))

    def switch(self, parameter: Parameter) -> None:
        """A box that sets a parameter to zero when it is cleared, and back when it is ticked."""
        name, read, write = self._setting(parameter, None)
        on = read() or 1.0
        self._add(controls.Setting(name, lambda: bool(read()), lambda ticked: write(on * ticked)))

    def _replay(self) -> Replay:
        return Replay(Scene(self._shown.model, self._shown._history, self._style), self._shown._history)

    def _open(self, port: int, *, framed: bool = False) -> "Window":
        from polhode.view.window import Window  # It imports viser, which is slow to load.

        def clicked(origin: Array, direction: Array) -> None:
            camera = window.camera
            normal = camera._axes[:, 2]
            if self._on_click is not None and abs(slope := direction @ normal) > 1e-6:
                self._on_click(origin + direction * ((camera.target - origin) @ normal / slope))

        from polhode.view.live_player import LivePlayer

        player: LivePlayer | Replay
        if self._live is not None:
            speed, click = self._speed or 1.0, self._on_click and clicked
            player = LivePlayer(
                self._live, self._style, speed, self._advance, self._restart, click, timed=self._timed
            )
        else:
            speed, player = self._speed or usual_speed(float(np.ptp(self._shown._history.t))), self._replay()
        self._window = window = Window(
            player, self._controls, self._title, speed, port, framed=framed, wait=self._wait
        )
        return window

    def show(self, *, port: int = 8080, open_browser: bool = True, block: bool | None = None) -> "Viewer":
        """Serve the page on 127.0.0.1, at the first free port from `port` on, and open it.

        With `block`, the default outside a notebook, it returns when the page is closed or on Ctrl-C.
        Otherwise it returns at once, and runs until `close`.

        `open_browser=False` only prints the address. In a notebook, a replay goes in the cell, and outlives the
        kernel.

        The server has no login. A request from a page of another origin, or under another host name, gets status
        403, and outside a notebook no other page can frame the viewer. The page's content security policy forbids
        outside connections, and the sharing tunnel of viser, which draws the scene, is disabled.
        """
        given, notebook = self._given, _in_notebook()
        if isinstance(port, bool) or not isinstance(port, int) or not 0 <= port < 2**16:
            given.refuse(f"port is {shown(port)}. Give a whole number up to 65535, or 0 for any free port.")
        if self._window is not None:
            given.refuse("it has been shown already. Make a new Viewer.")
        if notebook and not (self._live or self._controls or self._wait):
            _display("srcdoc", self._page())
            return self
        with announcing(on_terminal()):
            window = self._open(port, framed=notebook)
        block = not notebook if block is None else block
        try:
            if notebook:
                _display("src", window.url)
            else:
                ending = " (close the page or press Ctrl-C to end)" * block
                print(f"polhode: showing at {window.url}{ending}", flush=True)
                if open_browser:
                    _open_browser(window.url)
            if block:
                window.run(until_left=not notebook)
        except KeyboardInterrupt:  # It may come as soon as the address is printed.
            window.stop()
            if not block:
                raise
        if not block:
            self._thread = threading.Thread(target=window.run, kwargs={"until_left": False}, daemon=True)
            self._thread.start()
            atexit.register(self.close)
        return self

    def _page(self) -> str:
        history = self._shown._history
        scene = Scene(self._shown.model, history, self._style)
        return as_page(self._given, scene, history, None, self._speed, self._title)

    @property
    def url(self) -> str | None:
        """The address of the page, while it is served."""
        return None if self._window is None or self._window.closing.is_set() else self._window.url

    @property
    def playing(self) -> bool:
        """Whether it is shown, and neither paused nor waiting."""
        return self._window is not None and self.url is not None and self._window.playing

    def close(self) -> None:
        """Stop the page's server. A live run stays where it is."""
        atexit.unregister(self.close)
        if self._window is not None:
            self._window.closing.set()
        if self._thread is not None and self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Viewer{f' at {self.url}' if self.url else ''}>"


def _open_browser(url: str) -> None:
    """Not where there is no screen: there Python would start a text browser, which takes the terminal."""
    import webbrowser

    if sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
