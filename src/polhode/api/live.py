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
        """
        viewer = Viewer(self, **options)
        for parameter in self._values:
            viewer.slider(parameter)
        return viewer.show(port=port, open_browser=open_browser, block=block)
