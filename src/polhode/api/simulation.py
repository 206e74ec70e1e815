"""Live stepping."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polhode.analysis.assemble import assemble
from polhode.api.live import Live
from polhode.api.model import Model, checked_model
from polhode.api.reader import Snapshot
from polhode.api.result import Result
from polhode.api.state import State, restart_of
from polhode.arguments import Arguments, shown
from polhode.compiler import clock
from polhode.elements.marker import checked_marker
from polhode.errors import Interrupted, ModelError, ModelWarning, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes, has_contact
from polhode.runtime.core.dynamics import SOLVE
from polhode.simulation.choice import integrator_for
from polhode.simulation.gaps import listed, refuse_gaps
from polhode.simulation.integrator import Integrator
from polhode.simulation.options import checked_options
from polhode.simulation.simulate import begin
from polhode.symbolic.parameter import Parameter, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME
from polhode.system.system import Freezer, System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Joined
from polhode.trajectory.ledger import Energy
from polhode.trajectory.restart import Restart
from polhode.view.progress import announcing, on_terminal


@dataclass
class _Part:
    """A stretch of the run under one integrator. Its notes are taken when it ends."""

    system: System
    samples: list[Array] = field(default_factory=list)
    energy_put_in: float = 0.0
    notes: Notes | None = None


class Simulation(Live):
    """A run that you advance yourself, and may push or change on the way. It takes `simulate`'s options.

    It keeps the model's elements and parameter values as they were when it was made. A change to a
    variable that one of the model's functions reads takes effect at the next `advance`.
    """

    def __init__(
        self,
        model: Model,
        *,
        tolerance: float | None = None,
        step: float | None = None,
        method: str | None = None,
        start: State | None = None,
        max_step: float | None = None,
        spectral_radius: float = 0.9,
        formulation: str | None = None,
    ) -> None:
        given = Arguments("Simulation")
        self._ground = checked_model(given, model).ground
        self._elements, self._known = model._elements, len(model._elements)
        self._options = checked_options(
            given, tolerance, step, method, max_step, spectral_radius, formulation
        )
        self._system = model._system()
        self._values = self._system.parameters  # And those that only a callback reads, once they are set.
        self._freezer = Freezer(self._system.book)
        self._surroundings = self._system.surroundings
        self._begin(restart_of(given, "start", start))

    def _begin(self, start: Restart | None) -> None:
        began = clock.now()
        with overriding(self._values):
            integrator = self._integrator_for(self._system, start)
        self._parts: list[_Part] = []
        self._overlap = 0.0
        self._counts: Counter[str] = Counter()
        self._t_start = 0.0 if start is None else start.x[TIME]
        self._adopt(self._system, integrator, self._t_start, None)
        self._wall_time = clock.now() - began

    def _integrator_for(self, system: System, start: Restart | None) -> Integrator:
        with announcing(on_terminal()):
            integrator = integrator_for(system, self._options)
            begin(integrator, start)
        return integrator

    def _adopt(self, system: System, integrator: Integrator, t: float, energy_before: float | None) -> None:
        self._system, self._integrator, self._clock_error = system, integrator, 0.0
        self._parts.append(_Part(system))
        self._sample(t)
        if energy_before is not None:
            self._parts[-1].energy_put_in = self._total_energy() - energy_before

    def _sample(self, t: float) -> None:
        sample = np.empty((1, self._system.layout.a))
        try:
            with overriding(self._values):
                self._integrator.sample(np.array([t]), sample)
        finally:
            if self._integrator.sampled:
                self._parts[-1].samples.append(sample[0])

    @property
    def _x(self) -> Array:
        return self._parts[-1].samples[-1]

    def _forget(self) -> None:
        """Drop all samples but the last, so that a run without end takes no more memory."""
        self._parts = [_Part(self._system, [self._x])]
        self._integrator.forget(self.t)

    def _now(self) -> Computed:
        return Computed(self._system, self._x[None], self._integrator.last_notes())

    def _take_notes(self) -> None:
        part = self._parts[-1]
        part.notes = self._integrator.notes(np.array([x[TIME] for x in part.samples]))
        self._overlap = max(self._overlap, self._integrator.overlap)

    def _total_energy(self) -> float:
        return float(Energy(self._now(), (), timed=False).total)

    def _jump(self, system: System, x: Array, values: dict[Parameter, float]) -> None:
        """Go on from x under this system, and book the change in energy as work."""
        with overriding(values):
            integrator = self._integrator_for(system, Restart(x, system.structure, dict))
        self._values = values
        self._counts.update(self._integrator.counts())
        self._take_notes()
        self._adopt(system, integrator, self.t, self._total_energy())

    def _retrace(self, values: dict[Parameter, float]) -> None:
        with overriding(values):
            system = self._freezer.freeze(self._system.elements, self._system.gravity)
            surroundings = system.surroundings
            # Shapes and the coefficients of contact are in no law, and so in no fingerprint.
            reshaped = has_contact(system) and system.parameters != self._system.parameters
            if system.callbacks or reshaped or system.fingerprint != self._system.fingerprint:
                x = Restart(self._x, self._system.structure).onto(system)
                try:
                    refuse_gaps(AbsoluteProblem(system), x, after_a_run=True)
                except ModelError:  # The geometry has changed.
                    x = assemble(system, x, (), {}, {}, posing=False)
                self._jump(system, x, values)
        self._values, self._surroundings = values, surroundings

    @property
    def t(self) -> float:
        """The time reached, in s."""
        return float(self._x[TIME])

    def advance(self, dt: float) -> None:
        """Go on by `dt` seconds, and add one sample to the result.

        How time is cut up changes no step, unless a function is called as Python.
        """
        began = clock.now()
        dt = value_of(Arguments("advance").not_negative("dt", dt))
        if late := self._elements[self._known :]:
            self._known += len(late)
            warnings.warn(
                f"This Simulation goes on without {listed(late)}, which the model was given after the Simulation "
                "was made. Add every element first, and switch one on during the run with a Parameter and "
                "simulation.set; or make a new Simulation.",
                ModelWarning,
                stacklevel=2,
            )
        try:
            if any(surroundings.opaque or surroundings.changed() for surroundings in self._surroundings):
                self._retrace(self._values)
            # Kahan's sum, so that ten advances of 0.1 end at 1.
            t, dt = self.t, dt - self._clock_error
            self._clock_error = ((t + dt) - t) - dt
            bounded = self._options.for_run(self._system, self._t_start, t + dt).max_step
            if bounded is not None and self._system.callbacks:  # The run is as long as it has got.
                self._integrator.bound_steps(bounded)
            self._sample(max(t + dt, t))
        except (SolverError, Interrupted) as error:
            error.result = self.result
            raise
        finally:
            self._wall_time += clock.now() - began
        if self._system.callbacks:  # What they changed themselves is no change from outside.
            self._surroundings = [surroundings.again() for surroundings in self._surroundings]

    def apply_impulse(self, marker: Any, impulse: Any) -> None:
        """Strike a marker with an impulse in N s, in world axes. It passes through the joints."""
        given, layout = Arguments("apply_impulse"), self._system.layout
        marker = checked_marker(given, "marker", Snapshot.of(self._ground, self._system).model._own(marker))
        impulse = value_of(given.vector("impulse", impulse, planar=marker.body._planar))
        jacobian, rows = Computed(self._system, self._x[None]).row_jacobian(marker)
        x, change = np.r_[self._x, np.zeros(layout.rows)], np.zeros(layout.rows)
        change[rows] = impulse @ jacobian[0, :3]
        self._integrator.whole.serve(SOLVE, x, change)
        x[layout.v : layout.v + layout.moving_rows] += change[: layout.moving_rows]
        self._jump(self._system, x, self._values)

    def set(self, parameter: Parameter | str, value: float) -> None:
        """Change a parameter from now on, in this simulation alone. Joints that it opens are closed again."""
        known = self._values
        if isinstance(parameter, str) and len(named := [p for p in known if p.name == parameter]) == 1:
            parameter = named[0]
        # A function may read `parameter.value`, which leaves no trace in its graph.
        if not isinstance(parameter, Parameter) or not (parameter in known or self._surroundings):
            names = ", ".join(repr(p.name) for p in known) or "none"
            raise ModelError(f"set: {shown(parameter)} is not a parameter of this model, which has: {names}.")
        self._retrace({**known, parameter: parameter._checked(value)})

    @property
    def state(self) -> State:
        """The present state. Assigning one goes on from there, with a new `result`."""
        restart = Restart(self._x, self._system.structure, self._integrator.memory().copy)
        return State(Snapshot.of(self._ground, self._system), self._now(), restart)

    @state.setter
    def state(self, state: State) -> None:
        self._begin(restart_of(Arguments("Simulation"), "state", state))

    @property
    def result(self) -> Result:
        """The run so far: a sample for the start, for each `advance`, and after each impulse or change."""
        self._take_notes()
        histories = [Computed(part.system, np.array(part.samples), part.notes) for part in self._parts]
        counts = {name: count + self._counts[name] for name, count in self._integrator.counts().items()}
        facts = self._integrator.facts() | counts | {"wall_time": self._wall_time, "overlap": self._overlap}
        final = self.state
        return Result(
            final._snapshot, Joined(histories, [part.energy_put_in for part in self._parts]), final, facts
        )
