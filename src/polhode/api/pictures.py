"""`show`, `render` and `plot` of a run."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Self, Unpack

from polhode.aliases import FilePath
from polhode.api import columns
from polhode.api.reader import Reader, Snapshot
from polhode.arguments import Arguments
from polhode.trajectory.poses import Sample
from polhode.view.camera import Camera
from polhode.view.plot import plot
from polhode.view.render import Size, Times, render
from polhode.view.style import Draw, Layers, Trails, checked_style
from polhode.view.viewer import Viewer, ViewerOptions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Instant(Reader):
    """What `draw` is given: it reads like a `State`."""

    _timed = False

    @property
    def t(self) -> float:
        return float(self._history.t[0])


class Shown(Reader):
    """The pictures of a scene, which a run and a state both have."""

    def __reduce__(self) -> tuple[Callable[[bytes], "Shown"], tuple[bytes]]:
        """It is pickled as its file, so it arrives as a loaded one does."""
        from polhode.api.result import pickled

        return pickled(self)

    def __copy__(self) -> Self:
        return self  # Nothing changes it.

    def __deepcopy__(self, _: dict[int, Self]) -> Self:
        return self

    def show(
        self,
        *,
        port: int = 8080,
        open_browser: bool = True,
        block: bool | None = None,
        **options: Unpack[ViewerOptions],
    ) -> Viewer:
        """Replay it in the browser, or in the notebook. This is `Viewer(result, **options).show(...)`."""
        return Viewer(self, **options).show(port=port, open_browser=open_browser, block=block)

    def render(
        self,
        path: FilePath,
        *,
        time: Times | None = None,
        size: Size | None = None,
        speed: float | None = None,
        camera: Camera | None = None,
        trails: Trails | None = None,
        hide: Layers | None = None,
        reveal: Layers | None = None,
        color_by: str | None = None,
        draw: Draw | None = None,
    ) -> None:
        """Write a picture (.png, .jpg), an animation (.gif), or a page that replays offline (.html).

        It needs no browser and no display. `time` is the picture's, by default the end, or the start and the
        end of what is played, at `speed` times real time. `size` is an image's width and height in pixels.
        The other options are those of `Viewer`.

        - A picture is 1200 × 900 pixels by default, and at most 4,096 a side.
        - An animation is 640 × 480 by default, at 25 frames a second. It may have 5,000 frames, and 10⁹ pixels in
          all.
        - A page has up to 40 frames a second, a free camera, the energy plot, and a bar with the time. It may
          have 5,000 frames, and 400 MB unpacked.
        """
        given = Arguments("render")
        style = checked_style(given, self, camera, trails, hide, reveal, color_by, draw)
        render(given, self, path, style, time, size, speed)

    def _instant(self, sample: Sample) -> Instant:
        """A sample of this run, or of another of the same model."""
        model, computed = self.model, sample.computed
        return Instant(
            Snapshot(lambda: model, {} if computed is None else computed.system.parameters), sample.alone
        )


class Pictures(Shown):
    def plot(self, *quantities: columns.Choice, path: FilePath | None = None) -> "Figure":
        """Plot quantities over time, and return the figure. Those with one name and unit share a panel.

        Each is a pair such as `(arm, "position")`, `"energy"`, one line of the ledger such as `"kinetic"`,
        or the model's `"momentum"` or `"angular_momentum"`.
        By default it shows the motion and the ledger. With a `path` it is saved in place of being shown.
        """
        return plot(self._history.t, columns.panels(self, quantities), path)
