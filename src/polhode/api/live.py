"""`Simulation.show`."""

from typing import Unpack

from polhode.view.subjects import LiveRun
from polhode.view.viewer import Viewer, ViewerOptions


class Live:
    """The part of `Simulation` that shows it."""

    def show(
        self: LiveRun,
        *,
        port: int = 8080,
        open_browser: bool = True,
        block: bool | None = None,
        **options: Unpack[ViewerOptions],
    ) -> Viewer:
        """Run it in real time in the browser, or in the notebook, with a slider for each parameter.

        A click pushes a body. The options are those of `Viewer`. While it is shown, it keeps no past:
        `result` begins anew with each frame.

        A click gives an impulse at that point along the line of sight, of the body's mass times the *push*
        slider. A planar model is pushed in from the nearest side. Pause to aim at a fast body. The energy plot
        books pushes and changes as `work`.

        The box beside a slider shows the value in use, and takes another at Enter or when you leave it. A value
        that the model refuses is reported, and springs back. Restart keeps the sliders as they are, except those
        of parameters that an `Event` sets.

        Time passes only while a page shows the scene. A run that cannot keep up runs slower than asked, and says
        by how much. In a notebook, the browser must be able to reach the kernel's 127.0.0.1.
        """
        viewer = Viewer(self, **options)
        for parameter in self._values:
            viewer.slider(parameter)
        return viewer.show(port=port, open_browser=open_browser, block=block)
