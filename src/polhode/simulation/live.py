"""A run that is advanced from outside, one sample at a time, at the cost of one compiled call."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np
from numpy.typing import ArrayLike

from polhode.compiler import clock
from polhode.elements.control.outputs import Outputs
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import NO_PLAN
from polhode.runtime.core import driver
from polhode.runtime.core.exchange import BAD_INPUT, COMPLETE, REPORT, Exchange, exchange
from polhode.simulation.integrator import Integrator
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import System
from polhode.trajectory.computed import Computed

_BUFFERED_NUMBERS, _MOST_BUFFERED = 2**14, 256  # The samples that gather before Python takes them over.
_ATTEMPTS = 200  # Steps before the first return to Python.


def places_among_held(system: System, parameters: Sequence[Parameter]) -> Array:
    places, first = system.structure.held_parameters, system.layout.held
    return np.array([places[parameter] - first for parameter in parameters], dtype=np.uint32)


def output_count(system: System) -> int:
    return sum(element.size for element in system.elements if isinstance(element, Outputs))


def exchange_of(integrator: Integrator, places: Array, inputs: Array, outputs: Array) -> Exchange:
    """If there are inputs, the integrator's steps end at its samples from now on."""
    problem, layout = integrator.problem, integrator.problem.system.layout
    element = next((x for x in problem.system.elements if isinstance(x, Outputs)), None)
    integrator.run.work.ends_on_samples = bool(len(places))
    return Exchange(
        run=integrator.run,
        advance=driver.advance.address,
        places=places,
        inputs=inputs,
        report_plan=problem.plan("reports") if element else NO_PLAN,
        first_output=layout.place_of(element.node) - layout.held if element else 0,
        outputs=outputs,
    )


class Live:
    """`inputs` are read at the next advance, and `outputs` are those of the last sample."""

    def __init__(
        self, integrator: Integrator, t: float, inputs: Sequence[Parameter], *, records: bool
    ) -> None:
        """The integrator has been started at t. `inputs` are among its system's held parameters."""
        self.integrator, self.system, self._records = integrator, integrator.problem.system, records
        problem = integrator.problem
        rows = min(max(_BUFFERED_NUMBERS // problem.layout.a, 1), _MOST_BUFFERED) if records else 2
        self._times, self._own, self._room = np.zeros(rows), np.zeros((rows, problem.layout.a)), rows
        self._samples: list[Array] = []
        self._places = places_among_held(self.system, inputs)
        self.inputs, self.outputs = self._held[self._places], np.zeros(output_count(self.system))
        self._slots = self.inputs.data  # It takes only its own type and shape, and is quicker than NumPy.
        self.record = exchange_of(integrator, self._places, self.inputs, self.outputs)
        self.record.t, self.record.forgets = t, not records
        self._exchange, self._dt, self.wall_time = exchange.bound(self.record), 0.0, 0.0
        self._attempts = 0 if integrator.calls_python else _ATTEMPTS
        self.record.defers = not (records or integrator.calls_python)
        integrator.open(self._times, self._own)
        self.advance(0.0)

    @property
    def _held(self) -> Array:
        layout = self.integrator.problem.layout
        return self.integrator.run.state.x1[layout.held : layout.modes]

    def present_inputs(self) -> Array:
        return self._held[self._places]

    def parameters(self) -> dict[Parameter, float]:
        """Those that are held."""
        held, first = self._held, self.system.layout.held
        return {p: held.item(place - first) for p, place in self.system.structure.held_parameters.items()}

    def advance(self, dt: float, inputs: ArrayLike | None = None) -> bool:
        """False, with nothing changed, unless the inputs are an array of finite floats, of the right shape.

        Each line here shows in a control loop's time.
        """
        if not self._room:
            self._take_samples()
        if dt != self._dt:
            self.record.dt = self._dt = dt
        if inputs is not None:
            try:
                self._slots[:] = inputs  # type: ignore[assignment]
            except (TypeError, ValueError):
                return False
        began = perf_counter()
        if self._attempts:
            status = self._exchange(self._attempts)
        else:
            with self.integrator.calling_python():
                status = self._exchange(0)
        self.wall_time += perf_counter() - began
        if status == BAD_INPUT:
            self.inputs[:] = self.present_inputs()
            return False
        if self._records:
            self._room -= 1
        if status != driver.FINISHED or not self._attempts:
            self.attend(status)
        return True

    def attend(self, status: int) -> None:
        """See to what the compiled loop has returned for, and take the sample."""
        integrator, record, began = self.integrator, self.record, clock.now()
        try:
            integrator.go_on(record.t, pending=status)
        except BaseException:
            self._take_samples()
            record.t, record.clock_error = self._samples[-1][-1, TIME] if self._samples else record.t, 0.0
            raise
        finally:
            record.run = integrator.run
            self.wall_time += clock.now() - began
        if status != driver.FINISHED:
            with integrator.calling_python():
                self._exchange(REPORT)
        if not self._records:  # Its notes may have left the compiled loop, which then cannot forget them.
            self._take_samples()
        if len(integrator.run.model.triggers):  # An Event may have set an input.
            self.inputs[:] = self.present_inputs()

    def set(self, values: dict[Parameter, float]) -> None:
        """Give held parameters other values, and take a sample."""
        record = self.record
        record.places, record.inputs = places_among_held(self.system, [*values]), np.array([*values.values()])
        try:
            self.advance(0.0)
        finally:
            record.places, record.inputs, self.inputs[:] = self._places, self.inputs, self.present_inputs()

    def _take_samples(self) -> None:
        integrator, count = self.integrator, self.integrator.sampled
        if count and integrator.run.work.lacks_notes:
            self._exchange(COMPLETE)
        if count:
            own = self._own[0 if self._records else count - 1 : count]
            self._samples.append(np.empty((len(own), self.system.layout.a)))
            integrator.problem.expand(own, self._samples[-1])
            integrator.close()
            integrator.run.work.sampled = 0
            if not self._records:
                self._keep_the_last()
        self._room = len(self._times)

    def _keep_the_last(self) -> None:
        self._samples = [self._samples[-1][-1:]]
        self.integrator.forget(self._samples[0][0, TIME])

    def forget(self) -> None:
        """Drop all samples but the last."""
        self._take_samples()
        self._keep_the_last()

    def last(self) -> tuple[Array, Notes | None]:
        self._take_samples()
        return self._samples[-1][-1], self.integrator.last_notes()

    def history(self) -> Computed:
        self._take_samples()
        self._samples = [samples := np.concatenate(self._samples)]
        return Computed(self.system, samples, self.integrator.notes(samples[:, TIME]))
