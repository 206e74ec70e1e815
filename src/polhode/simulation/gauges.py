"""Filling in a run's gauges, with the values that its result would have at that state."""

import ctypes
from collections.abc import Callable

import numpy as np

from polhode.elements.control.outputs import Outputs
from polhode.elements.control.sampled import Clocked
from polhode.elements.control.sensing import Gauge
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.core.run import FOR_CONDITIONS, FOR_OUTPUTS, FOR_SAMPLES
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.trajectory.computed import Computed
from polhode.trajectory.measure import measured

_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)


def _request_of(gauge: Gauge) -> int:
    reader = gauge.reader
    return (
        FOR_SAMPLES
        if isinstance(reader, Clocked)
        else FOR_OUTPUTS
        if isinstance(reader, Outputs)
        else FOR_CONDITIONS
    )


class Gauges:
    """An entry for the compiled loop. An exception is kept in `error`, and gives NaN."""

    def __init__(self, problem: Problem, probe: Array, forces: Callable[[], Notes | None]) -> None:
        """`forces` gives those of the contacts at `probe`."""
        self._problem, self._probe, self._forces = problem, probe, forces
        self._gauges: dict[int, list[Gauge]] = {}
        for gauge in (element for element in problem.system.elements if isinstance(element, Gauge)):
            self._gauges.setdefault(_request_of(gauge), []).append(gauge)
        self.requests, self._entry = sum(self._gauges), _ENTRY(self._serve)
        self.address = ctypes.cast(self._entry, ctypes.c_void_p).value or 0
        self.error: BaseException | None = None

    def _serve(self, _: int, request: int) -> int:
        problem, system = self._problem, self._problem.system
        held = self._probe[problem.layout.held :]
        for gauge in self._gauges[request]:
            held[system.layout.place_of(gauge.node) - system.layout.held :][: gauge.node.q.size] = np.nan
        try:
            sample = problem.expanded(self._probe)[None, : system.layout.a]
            history = Computed(system, sample, self._forces(), first=np.zeros(system.layout.a))
            with overriding(system.parameters):
                for gauge in self._gauges[request]:
                    values = measured(history, system.elements, gauge.item, gauge.quantity).ravel()
                    held[system.layout.place_of(gauge.node) - system.layout.held :][: len(values)] = values
        except BaseException as error:  # Nothing may unwind through machine code.
            self.error = error
        return 0
