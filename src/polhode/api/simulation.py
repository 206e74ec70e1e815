"""Live stepping."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import update_wrapper
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from polhode.aliases import Vector
from polhode.analysis.assemble import assemble
from polhode.api.container import Key
from polhode.api.jacobians import Jacobians, Linearizer
from polhode.api.live import Live
from polhode.api.model import Model, checked_model
from polhode.api.reader import Snapshot
from polhode.api.result import Result
from polhode.api.signals import Input, Output, wired
from polhode.api.state import State, restart_of
from polhode.api.systems import Systems
from polhode.api.world_values import Values
from polhode.arguments import Arguments, shown
from polhode.compiler import clock
from polhode.compiler.lookout import Lookout
from polhode.compiler.surroundings import Surroundings
from polhode.elements.control.outputs import Outputs
from polhode.elements.marker import checked_marker
from polhode.errors import Interrupted, ModelError, ModelWarning, OverlapError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import has_contact
from polhode.runtime.core.dynamics import SOLVE
from polhode.simulation import live
from polhode.simulation.choice import integrator_for
from polhode.simulation.gaps import listed, refuse_gaps
from polhode.simulation.options import checked_options
from polhode.simulation.simulate import begin
from polhode.symbolic.parameter import (
    Parameter,
    by_name,
    entries_of,
    named_among,
    overriding,
    settings_of,
    value_of,
)
from polhode.symbolic.scalar import Array
from polhode.system.system import Freezer, System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Joined
from polhode.trajectory.ledger import Energy
from polhode.trajectory.restart import Restart
from polhode.view.progress import announcing, on_terminal

_FLOAT = np.dtype(float)


class Simulation(Live):
    """A run that you advance yourself, and may push or change on the way. It takes `simulate`'s options.

    inputs: what `advance` holds: parameters, joints (for an effort along them), and pairs `(marker, "force")` or
        `(marker, "torque")`, which take three numbers each, in world axes.
    outputs: what `advance` returns: pairs such as `(hinge, "coordinate")`, or `((floor, foot), "force")` for a contact.
    record: whether `result` keeps a sample of each advance. Without, it has only the last, and memory stays flat.
    worlds: a number of runs to advance together. It then gives `LiveWorlds`, whose arrays have the world first.
    values: `{parameter: array}`, with a value for each of those worlds. `start` is then as in `sweep`.
    threads: how many share those worlds; by default one for each core.

    It keeps the model's elements and parameter values as they were when it was made. A change to a
    variable that one of the model's functions reads takes effect at the next `advance`.

    An element that is added to the model later gives a `ModelWarning`.

    An output may also be a line of the ledger, such as "kinetic", or "momentum" or "angular_momentum". An input
    on a joint keeps to its `rated_effort`. Inputs of the wrong shape, or with a NaN, are refused and change
    nothing. For speed, an input that is a `Parameter` is not checked against the ranges of the elements that
    use it; `set` does check.
    """

    def __init__(
        self,
        model: Model,
        *,
        inputs: Sequence[Input] = (),
        outputs: Sequence[Output] = (),
        record: bool = True,
        worlds: int | None = None,
        values: Values | None = None,
        threads: int | None = None,
        tolerance: float | None = None,
        step: float | None = None,
        method: str | None = None,
        start: State | None = None,
        max_step: float | None = None,
        spectral_radius: float = 0.9,
        formulation: str | None = None,
    ) -> None:
        given = Arguments("Simulation")
        if values is not None or threads is not None:
            given.refuse("values= and threads= are for many worlds. Give their number as worlds=.")
        self._ground, self._records = checked_model(given, model).ground, bool(record)
        self._watched, self._known = model._elements, len(model._elements)
        self._options = checked_options(
            given, tolerance, step, method, max_step, spectral_radius, formulation
        )
        restart = restart_of(given, "start", start)
        self._inputs, self._elements, plain, self._held = wired(given, model, inputs, outputs)
        self._input_shape = (len(self._inputs),)
        self._gravity, self._systems = plain.gravity, Systems(Freezer(plain.book))
        self._given = plain.parameters | {parameter: parameter.value for parameter in self._inputs}
        self._held_inputs = [parameter for parameter in self._inputs if parameter in self._held]
        self._start(restart, self._given | (restart.carried(plain) if restart else {}))

    def __new__(cls, *arguments: object, **options: object) -> Self:
        if options.get("worlds") is None:
            return super().__new__(cls)
        from polhode.api.live_worlds import LiveWorlds

        return cast(Callable[..., Self], LiveWorlds)(*arguments, **options)

    update_wrapper(__new__, __init__, assigned=())  # For the signature.

    def _freeze(self, values: dict[Parameter, float]) -> System:
        with overriding(values):
            return self._systems.system(self._elements, self._gravity, [*self._held])

    def _begin(self, start: Restart | None) -> None:
        """With the present parameters."""
        self._start(start, self._values)

    def _start(self, start: Restart | None, values: dict[Parameter, float]) -> None:
        began, system = clock.now(), self._freeze(values)
        self._adopt(system, start and replace(start, changed={}), values)
        self._earlier: list[Computed] = []
        self._put_in = [0.0]  # The energy, before each part of the run.
        self._carried: Array | None = None  # By output: what the earlier parts have booked in the ledger.
        self._counts: Counter[str] = Counter()
        self._overlap, self._t_start, self._wall_time = 0.0, self.t, clock.now() - began

    def _adopt(self, system: System, start: Restart | None, values: dict[Parameter, float]) -> None:
        """If it fails, all stays as it was."""
        with overriding(values), announcing(on_terminal()):
            integrator = integrator_for(system, self._options)
            run = live.Live(integrator, begin(integrator, start), self._held_inputs, records=self._records)
        if start is not None and start.memory is not None:  # So that later times round as they would have.
            run.record.clock_error = start.memory().get("clock_error", 0.0)
        self._run, self._system, self._fixed_values = run, system, values
        self._look_at(system.surroundings)
        self._now: tuple[Array, Computed] | None = None
        self._state: State | None = None
        self._linearizer: Linearizer | None = None
        self._as_built = Computed(system, system.as_built[None])
        self._is_plain = not self._surroundings and len(self._held_inputs) == len(self._inputs)

    @property
    def _present(self) -> tuple[Array, Computed]:
        if self._now is None:
            x, notes = self._run.last()
            self._now = x, self._as_built.of_other(x[None], notes)
            self._state = None
        return self._now

    @property
    def _x(self) -> Array:
        return self._present[0]

    @property
    def _values(self) -> dict[Parameter, float]:
        """The parameters' present ones, with those that only a callback reads once they are set."""
        held, x = self._system.structure.held_parameters, self._x
        return self._fixed_values | {parameter: x.item(place) for parameter, place in held.items()}

    def _look_at(self, surroundings: list[Surroundings]) -> None:
        self._surroundings, self._lookout = surroundings, Lookout(surroundings)
        self._is_opaque = any(x.opaque for x in surroundings)

    def _forget(self) -> None:
        """Drop all samples but the last, so that a run without end takes no more memory."""
        self._earlier, self._put_in = [], [0.0]
        self._run.forget()

    def _total_energy(self) -> float:
        return float(Energy(self._present[1], (), timed=False).total)

    def _jump(self, system: System, x: Array, values: dict[Parameter, float]) -> None:
        """Go on from x under this system, and book the change in energy as work."""
        earlier, before, held = self._run, self._total_energy(), system.structure.held_parameters
        changed = {
            name: values[p] for name, p in by_name({p: p for p in system.parameters}).items() if p in held
        }
        self._adopt(system, Restart(x, system.structure, dict, changed), values)
        self._counts.update(earlier.integrator.counts())
        self._wall_time += earlier.wall_time
        self._overlap = max(self._overlap, earlier.integrator.overlap)
        put_in = self._total_energy() - before
        if self._records:
            self._earlier.append(earlier.history())
            self._put_in.append(put_in)
        self._carry(earlier.outputs, put_in)

    def _carry(self, outputs: Array, put_in: float) -> None:
        """Each part of the run begins its ledger at zero, and the outputs must not."""
        for own in (element for element in self._elements if isinstance(element, Outputs)):
            for item, name, place in zip(own.items, own.quantities, own.firsts, strict=True):
                if name in ("work", "dissipated"):
                    self._carried = np.zeros(own.size) if self._carried is None else self._carried
                    self._carried[place] += outputs[place] + put_in * (item is None and name == "work")

    def _retrace(self, values: dict[Parameter, float]) -> None:
        system, old, present = self._freeze(values), self._system, self._values
        with overriding(values):
            is_new = any(values[p] != present[p] for p in old.structure.held_parameters)
            # Shapes, the coefficients of contact and sensors' places are in no law, and so in no fingerprint.
            is_beyond_laws = has_contact(system) or any(
                x.kind in ("gauge", "sensor", "obstacle") for x in system.elements
            )
            is_new |= is_beyond_laws and any(values[p] != x for p, x in present.items() if p in values)
            if is_new or system.callbacks or system.fingerprint != old.fingerprint:
                x = Restart(self._x, old.structure).onto(system)
                try:
                    refuse_gaps(AbsoluteProblem(system), x, after_a_run=True)
                except ModelError:  # The geometry has changed.
                    x = assemble(system, x, (), {}, {}, posing=False)
                try:
                    self._jump(system, x, values)
                except OverlapError as error:
                    raise ModelError(
                        f"With that value at t = {self.t:.9g} s, {error.fault}. Change it when they are clear."
                    ) from None
        self._fixed_values, self._state = values, None
        self._look_at(system.surroundings)

    @property
    def t(self) -> float:
        """The time reached, in s."""
        return self._run.record.t

    @property
    def inputs(self) -> Array:
        """Those that are held now, laid out flat."""
        values = self._values
        return np.array([values[parameter] for parameter in self._inputs])

    @property
    def outputs(self) -> Array:
        """The present ones, laid out flat."""
        return self._run.outputs + (0.0 if self._carried is None else self._carried)

    def advance(self, dt: float, inputs: ArrayLike | None = None) -> Array:
        """Go on by `dt` seconds, add one sample to the result, and return the outputs.

        The `inputs` are held for that long; by default the last ones are. A step then ends where the advance does.
        With no inputs, how time is cut up changes no step, unless a function is called as Python.
        """
        run = self._run
        if not (type(dt) is float and 0.0 <= dt < math.inf):
            dt = value_of(Arguments("advance").not_negative("dt", dt))
        if len(self._watched) > self._known:
            self._warn_of_late_elements()
        try:
            if not self._is_plain:
                self._advance_with_care(dt, inputs if inputs is None else self._as_inputs(inputs))
                run = self._run
            elif not run.advance(dt, inputs):
                self._advance(dt, self._checked_inputs(inputs))
        except (SolverError, Interrupted) as error:
            self._now = None
            error.result = self.result
            raise
        self._now = None
        return run.outputs.copy() if self._carried is None else run.outputs + self._carried

    def jacobians(self, dt: float, inputs: ArrayLike | None = None) -> Jacobians:
        """The derivatives of `advance(dt, inputs)`, by the present state and by the inputs. It does not advance."""
        from polhode.simulation.derivatives.advance import Standing

        if not (type(dt) is float and 0.0 <= dt < math.inf):
            dt = value_of(Arguments("jacobians").not_negative("dt", dt))
        inputs = inputs if inputs is None else self._as_inputs(inputs)
        if not self._is_plain and (self._is_opaque or self._lookout.changed()):
            self._retrace(self._values)
        run, record = self._run, self._run.record
        if self._linearizer is None:
            self._linearizer = Linearizer(self._system, self._options, self._inputs, record.t)
        standing = Standing(
            record.t, record.clock_error, run.integrator.glance(), lambda: self.state._restart
        )
        found = self._linearizer.at(standing, dt, run.inputs if inputs is None else inputs)
        if found is None:
            self._checked_inputs(inputs)
        assert found
        return found

    def _advance(self, dt: float, inputs: Array | None) -> None:
        if not self._run.advance(dt, inputs):
            self._checked_inputs(inputs)

    def _advance_with_care(self, dt: float, inputs: Array | None) -> None:
        """It may have users' functions, or inputs that change more than laws."""
        if inputs is not None and len(self._held_inputs) < len(self._inputs):
            values, given = (
                self._values,
                dict(zip(self._inputs, self._checked_inputs(inputs).tolist(), strict=True)),
            )
            if fixed := {p: x for p, x in given.items() if p not in self._held and x != values[p]}:
                self._retrace(values | fixed)
            inputs = np.array([given[parameter] for parameter in self._held_inputs])
        if self._is_opaque or self._lookout.changed():
            self._retrace(self._values)
        if not self._system.callbacks:
            self._advance(dt, inputs)
            return
        if (bounded := self._options.for_run(self._system, self._t_start, self.t + dt).max_step) is not None:
            self._run.integrator.bound_steps(bounded)  # The run is as long as it has got.
        with overriding(self._fixed_values):
            self._advance(dt, inputs)
        # What they changed themselves is no change from outside.
        self._look_at([surroundings.again() for surroundings in self._surroundings])

    def _as_inputs(self, inputs: ArrayLike) -> Array:
        """The run itself checks that they are finite."""
        is_fit = type(inputs) is np.ndarray and inputs.dtype is _FLOAT and inputs.shape == self._input_shape
        return cast(Array, inputs) if is_fit else self._checked_inputs(inputs)

    def _checked_inputs(self, inputs: ArrayLike | None) -> Array:
        count = len(self._inputs)
        wanted = (
            f"{count} number(s), one for each of its inputs" if count else "none, or make it with inputs="
        )
        shapes = [(count,), ()][: 1 + (count == 1)]
        return value_of(Arguments("advance").array("inputs", inputs, wanted, *shapes)).reshape(count)

    def _warn_of_late_elements(self) -> None:
        late, self._known = self._watched[self._known :], len(self._watched)
        warnings.warn(
            f"This Simulation goes on without {listed(late)}, which the model was given after the Simulation "
            "was made. Add every element first, and switch one on during the run with an Event, or with a Parameter "
            "and simulation.set; or make a new Simulation.",
            ModelWarning,
            stacklevel=3,
        )

    def apply_impulse(self, marker: Key, impulse: Vector) -> None:
        """Strike a marker with an impulse in N s, in world axes. It passes through the joints.

        The ledger books its energy as work.
        """
        given, layout = Arguments("apply_impulse"), self._system.layout
        marker = checked_marker(given, "marker", Snapshot.of(self._ground, self._system).model._own(marker))
        impulse = value_of(given.vector("impulse", impulse, planar=marker.body._planar))
        jacobian, rows = Computed(self._system, self._x[None]).row_jacobian(marker)
        x, change = np.r_[self._x, np.zeros(layout.rows)], np.zeros(layout.rows)
        change[rows] = impulse @ jacobian[0, :3]
        self._run.integrator.whole.serve(SOLVE, x, change)
        x[layout.v : layout.v + layout.moving_rows] += change[: layout.moving_rows]
        self._jump(self._system, x, self._values)

    def set(self, parameter: Parameter | str, value: ArrayLike) -> None:
        """Change a parameter from now on, in this simulation alone. Joints that it opens are closed again.

        It is as cheap as an input if the parameter acts only through laws. One that sets a size, a marker or a
        contact's coefficient sets the run up again. The ledger books the change in energy as work.
        """
        known = self._fixed_values
        if isinstance(parameter, str):
            parameter = named_among(known, parameter)
        # A function may read `parameter.value`, which leaves no trace in its graph.
        entries = entries_of(parameter)
        if (
            isinstance(parameter, str)
            or not entries
            or not (any(p in known for p in entries) or self._surroundings)
        ):
            names = ", ".join(dict.fromkeys(repr(p.name.partition("[")[0]) for p in known)) or "none"
            raise ModelError(f"set: {shown(parameter)} is not a parameter of this model, which has: {names}.")
        values = settings_of(parameter, value)
        if self._system.callbacks or not all(
            p in self._held or (p not in known and not self._surroundings) for p in values
        ):
            self._retrace(self._values | values)
            return
        values = {p: x for p, x in values.items() if p in self._held}
        present = known | self._run.parameters()
        if any(present[p] != x for p, x in values.items()):
            self._system.refuse_values(present | values, values)
            self._now = None
            self._run.set(values)

    @property
    def state(self) -> State:
        """The present state, with the parameters, the inputs, the sampled values and what is active.

        Assigning one goes on from there, with a new `result`. A state brings the parameters that its run has set to
        any run or analysis that starts from it, and to the states that those give.
        """
        x, history = self._present
        if self._state is None:
            self._state = self._state_at(x, history)
        return self._state

    @state.setter
    def state(self, state: State) -> None:
        restart = restart_of(Arguments("Simulation"), "state", state)
        saved = state.parameters if state is not None else {}
        named = by_name({p: p for p in self._system.parameters})
        values = self._given | {p: saved[name] for name, p in named.items() if name in saved}
        if state is not None:  # Those that only a callback reads have no name in it.
            values |= {p: x for p, x in state._snapshot.parameters.items() if p in self._fixed_values}
        self._start(restart, values)

    def _state_at(self, x: Array, history: Computed) -> State:
        values = self._values
        changed = by_name(
            {p: (values[p], values[p] != self._given.get(p, p._payload)) for p in self._system.parameters}
        )
        memory = (self._run.integrator.memory() | {"clock_error": self._run.record.clock_error}).copy
        restart = Restart(
            x, self._system.structure, memory, {name: x for name, (x, is_new) in changed.items() if is_new}
        )
        return State(self._snapshot_with(values), history, restart)

    def _snapshot_with(self, values: dict[Parameter, float]) -> Snapshot:
        derived = self._system.derived
        if Snapshot not in derived:
            derived[Snapshot] = Snapshot.of(self._ground, self._system)
        shared = derived[Snapshot]
        return Snapshot(lambda: shared.model, values)

    @property
    def result(self) -> Result:
        """The run so far: a sample for the start, for each `advance`, and after each impulse or change."""
        integrator, final = self._run.integrator, self.state
        counts = {name: count + self._counts[name] for name, count in integrator.counts().items()}
        facts = (
            integrator.facts()
            | counts
            | {
                "wall_time": self._wall_time + self._run.wall_time,
                "overlap": max(self._overlap, integrator.overlap),
            }
        )
        return Result(
            final._snapshot, Joined([*self._earlier, self._run.history()], self._put_in), final, facts
        )
