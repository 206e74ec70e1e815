"""Filling in a run's gauges, with the values that its result would have at that state."""

import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.control.costs import FinalCost
from polhode.elements.control.outputs import Outputs
from polhode.elements.control.sampled import Clocked
from polhode.elements.control.sensing import Gauge
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.core.run import FOR_CONDITIONS, FOR_OUTPUTS, FOR_SAMPLES, Run
from polhode.symbolic.parameter import overriding
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.measure import measured

if TYPE_CHECKING:
    from polhode.simulation.panel import CompiledGauges

_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)


def request_of(gauge: Gauge) -> int:
    reader = gauge.reader
    return (
        FOR_SAMPLES
        if isinstance(reader, Clocked)
        else FOR_OUTPUTS
        if isinstance(reader, (Outputs, FinalCost))
        else FOR_CONDITIONS
    )


def has_conditions(system: System) -> bool:
    """Whether any gauge is filled in for them. That of a running cost is."""
    return any(isinstance(own, Gauge) and request_of(own) == FOR_CONDITIONS for own in system.elements)


class Gauges:
    """Those that have no formula are read in Python. An exception there is kept in `error`, and gives NaN."""

    def __init__(
        self, problem: Problem, run: Run, forces: Callable[[], Notes | None], *, fully: bool = False
    ) -> None:
        """It gives the run its sensor. `forces` gives those of the contacts at the run's `probe`."""
        self._problem, self._probe, self._forces = problem, run.work.probe, forces
        self.error: BaseException | None = None
        self.call_python = False
        self.compiled: dict[int, CompiledGauges] = {}  # By request.
        wanted: dict[int, list[Gauge]] = {}
        for gauge in (element for element in problem.system.elements if isinstance(element, Gauge)):
            wanted.setdefault(request_of(gauge), []).append(gauge)
        if wanted:
            self._install(run, wanted, fully)

    def _install(self, run: Run, wanted: dict[int, list[Gauge]], fully: bool) -> None:
        from polhode.runtime.constraints.gauges import fill_gauges
        from polhode.simulation.panel import CompiledGauges

        self.compiled = {
            request: CompiledGauges(self._problem, own, fully=fully) for request, own in wanted.items()
        }
        self._entry, panels = _ENTRY(self._serve), np.zeros((max(wanted) + 1, 1), np.int64)
        for request, compiled in self.compiled.items():
            panels[request] = compiled.panel.address
            if compiled.left_over:
                compiled.panel.callback = ctypes.cast(self._entry, ctypes.c_void_p).value or 0
                self.call_python = True
        run.model.sensor, run.model.gauged, run.model.gauges = fill_gauges.address, sum(wanted), panels

    def _serve(self, _: int, request: int) -> int:
        problem, system, gauges = self._problem, self._problem.system, self.compiled[request].left_over
        held = self._probe[problem.layout.held :]
        places = [
            held[system.layout.place_of(x.node) - system.layout.held :][: x.node.q.size] for x in gauges
        ]
        for place in places:
            place[:] = np.nan
        try:
            x = problem.expanded(self._probe)
            if system.callbacks:  # The probe has their results only at an output time.
                AbsoluteProblem(system).record_callbacks(x)
            history = Computed(system, x[None, : system.layout.a], self._forces(), np.zeros(system.layout.a))
            with overriding(system.parameters):
                for gauge, place in zip(gauges, places, strict=True):
                    place[:] = measured(history, system.elements, gauge.item, gauge.quantity).ravel()
        except BaseException as error:  # Nothing may unwind through machine code.
            self.error = error
        return 0
