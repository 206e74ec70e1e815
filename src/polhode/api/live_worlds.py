"""`Simulation(worlds=)`."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from polhode.api.by_world import ByWorld, failure_of, result_of_world, saved_in, state_of_world
from polhode.api.dynamics import checked_threads
from polhode.api.jacobians import Jacobians, Linearizer, stacked
from polhode.api.model import Model, checked_model
from polhode.api.result import Result
from polhode.api.signals import Input, Output, wired
from polhode.api.state import State
from polhode.api.swept import for_a_sweep
from polhode.api.systems import Systems
from polhode.api.world_values import Start, Values, carried_values, checked_starts, checked_values
from polhode.arguments import LARGEST, Arguments, shown
from polhode.compiler import clock
from polhode.compiler.kernel import vector_lanes
from polhode.compiler.lookout import Lookout
from polhode.elements.bodies.body import Body
from polhode.errors import DerivativeError, ModelError, ModelWarning, SolverError
from polhode.simulation.options import checked_options
from polhode.simulation.worlds.fleet import Failure, Fleet
from polhode.simulation.worlds.live_group import Beginning
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.saved import SavedWorld
from polhode.symbolic.parameter import Parameter, by_name, overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.fixed_uses import fixed_uses, taken_as_numbers
from polhode.system.system import Freezer, System
from polhode.trajectory.restart import Restart
from polhode.view.progress import announcing, on_terminal

_SERIES = 2**52  # A seed picks one of so many series of noise, which a float holds exactly.

_Starts = list[Restart | None] | Callable[[System], Array]


class LiveWorlds:
    """What `Simulation(model, worlds=N)` gives: N runs that advance together, each with its own time.

    Arrays have the world first. A world that fails is listed in `failures`, and has NaN outputs until it is `reset`.

    `values`, `start` and `threads` are as in `sweep`, and a value may also be one for all worlds. Each world
    takes the steps of its single run, whatever the others do and however many threads there are. It has its own
    `Sampled` values, `Event`s and contacts. Its `Noise` is independent of the others', and world 0 first has that
    of a single run.

    - Worlds share a set-up as in `sweep`. One that cannot, or in which an `Event` has acted, gets its own, which
      takes some milliseconds in each episode.
    - An input must act through laws alone, as a target or a gain does. A mass or a size goes in `values`.
    - There is no `set`, `apply_impulse` or `show`. Use an input, such as `(marker, "force")`, and
      `result[k].show()`.
    - Compiled functions keep the variables that they read as they were when the simulation was made.
    """

    def __init__(
        self,
        model: Model,
        *,
        worlds: int,
        inputs: Sequence[Input] = (),
        outputs: Sequence[Output] = (),
        record: bool = True,
        values: Values | None = None,
        threads: int | None = None,
        tolerance: float | None = None,
        step: float | None = None,
        method: str | None = None,
        start: Start = None,
        max_step: float | None = None,
        spectral_radius: float = 0.9,
        formulation: str | None = None,
    ) -> None:
        given = Arguments("Simulation")
        self._ground: Body = checked_model(given, model).ground
        if isinstance(worlds, bool) or not isinstance(worlds, (int, np.integer)) or worlds < 1:
            given.refuse(f"worlds is {shown(worlds)}. Give a whole number above zero, or leave it out.")
        options = checked_options(given, tolerance, step, method, max_step, spectral_radius, formulation)
        threads, count = checked_threads(given, threads), int(worlds)
        parameters, elements, plain, held = wired(given, model, inputs, outputs)
        self._inputs, self._options = parameters, options
        self._linearizer: Linearizer | None = None
        for parameter in (p for p in parameters if p not in held):
            given.refuse(
                f"the input {parameter!r} acts in a way that is worked out before a run, so many worlds cannot take "
                "it at each advance. Give it in values=, here or in reset."
            )
        self._base = base = Systems(Freezer(plain.book)).system(elements, plain.gravity, [*held])
        self._taken, self._named = taken_as_numbers(base), by_name({p: p for p in base.parameters})
        self._held = [*base.structure.held_parameters]
        self._stored = {*held} - {*fixed_uses(plain, in_bodies=False)}  # They act through the state alone.
        self._passing = {*self._inputs, *plain.structure.held_parameters}  # A run changes them.
        self._watched, self._known = model._elements, len(model._elements)
        self._lookout = Lookout([] if base.callbacks else base.surroundings)
        self._everyone, self._wall_times = np.arange(count), np.zeros(count)
        self._series = np.arange(count, dtype=float)

        own = self._checked_values(given, values, self._everyone)
        starts = self._checked_starts(given, start, self._everyone)
        self._values: dict[Parameter, Array] = self._carried(starts, {}) | own  # A reset keeps them.
        self._first_starts: _Starts = starts
        retraced = bool(base.callbacks or self._taken & self._values.keys())
        faults = Worlds(base, self._values, retraced, count).faults() if self._values else {}
        sound = {p: np.where(np.isin(self._everyone, [*faults]), p.value, x) for p, x in self._values.items()}
        with announcing(on_terminal()):
            self._fleet = Fleet(
                Worlds(base, self._unstored(sound), retraced, count),
                options,
                self._inputs,
                threads=threads,
                lanes=vector_lanes(),
                records=bool(record),
            )
            self._faults = faults  # Of the worlds' own values.
            self._start(
                self._everyone, self._first_starts, self._values, self._series, self._refused(self._everyone)
            )
        if len(failures := self._fleet.failures) == count:
            raise type(failures[0])(for_a_sweep(str(failures[0])))

    def _unstored(self, values: dict[Parameter, Array]) -> dict[Parameter, Array]:
        return {p: x for p, x in values.items() if p not in self._stored or self._base.callbacks}

    def _checked_values(
        self, given: Arguments, values: Values | None, chosen: Array
    ) -> dict[Parameter, Array]:
        """With one for each of the chosen worlds."""
        found = {} if values is None else checked_values(given, self._base, self._taken, values, shared=True)
        for parameter, own in found.items():
            own = np.full(len(chosen), own) if own.ndim == 0 else own
            found[parameter] = own = own[
                self._rows(given, f"{parameter.name!r} has", "value", len(own), chosen)
            ]
            for k in np.flatnonzero(~np.isfinite(own)).tolist():
                given.refuse(f"{parameter.name!r} is {own[k]} for world {chosen[k]}. Give finite numbers.")
        return found

    def _rows(self, given: Arguments, subject: str, noun: str, count: int, chosen: Array) -> Array:
        """Those of the chosen worlds among so many, which are for these alone or for all."""
        if count not in (len(chosen), len(self)):
            some = f", or for each of the {len(chosen)} that are reset" if len(chosen) < len(self) else ""
            given.refuse(f"{subject} {count} {noun}(s). Give one for each of the {len(self)} worlds{some}.")
        return np.arange(count) if count == len(chosen) else chosen

    def _checked_starts(self, given: Arguments, start: Start, chosen: Array) -> _Starts:
        if isinstance(start, Sequence) and not isinstance(start, str):
            start = [start[k] for k in self._rows(given, "start has", "state", len(start), chosen).tolist()]
        found = checked_starts(given, start, self._base)
        return found if callable(found) else [*found] if isinstance(found, list) else [found] * len(chosen)

    def _carried(self, starts: _Starts, others: dict[Parameter, Array]) -> dict[Parameter, Array]:
        return {} if callable(starts) else carried_values(starts, self._base, others)

    def _usual(self, parameter: Parameter, count: int) -> Array:
        return np.full(count, self._base.parameters.get(parameter, parameter.value))

    def _refused(self, chosen: Array) -> dict[int, Failure]:
        """By their row, the worlds whose values make no model."""
        faults = self._faults
        return {k: ModelError(faults[world]) for k, world in enumerate(chosen.tolist()) if world in faults}

    def _start(
        self,
        chosen: Array,
        starts: _Starts,
        values: dict[Parameter, Array],
        series: Array | None,
        refused: dict[int, Failure],
    ) -> None:
        """`chosen` rise, and all else has a row for each."""
        if callable(starts):
            starts = self._found(
                starts, Worlds(self._base, values, self._fleet.worlds.retraced, len(chosen)), refused
            )
        held = np.empty((len(chosen), len(self._held)))
        for k, parameter in enumerate(self._held):
            held[:, k] = values.get(parameter, self._base.parameters[parameter])
        self._wall_times[chosen] = 0.0
        self._fleet.start(chosen, Beginning(starts, held, series), self._unstored(values), refused)

    @staticmethod
    def _found(
        find: Callable[[System], Array], worlds: Worlds, refused: dict[int, Failure]
    ) -> list[Restart | None]:
        """A world for which nothing is found is added to the `refused`."""
        starts: list[Restart | None] = [None] * len(worlds)
        for k in (k for k in range(len(worlds)) if k not in refused):
            try:
                with overriding(worlds.parameters(k)):
                    starts[k] = Restart(find(system := worlds.system(k)), system.structure)
            except (ModelError, SolverError) as error:
                refused[k] = error
        return starts

    def __len__(self) -> int:
        return len(self._everyone)

    def __repr__(self) -> str:
        t = self.t
        return f"Simulation: {len(self):,} worlds at t = {t.min():g} to {t.max():g} s, {len(self.failures):,} failed"

    def __getattr__(self, name: str) -> object:
        remedies = {
            "set": "Make the parameter an input, or give it to reset in values=.",
            "apply_impulse": "Give (marker, 'force') as an input.",
            "show": "Show one world: live.result[k].show().",
        }
        raise AttributeError(f"A Simulation of many worlds has no {name!r}. {remedies.get(name, '')}".strip())

    @property
    def t(self) -> Array:
        """The time that each world has reached, in s."""
        return self._fleet.t

    @property
    def inputs(self) -> Array:
        """Those that are held now, with a row for each world."""
        return self._fleet.present_inputs()

    @property
    def outputs(self) -> Array:
        """The present ones, with a row for each world."""
        return self._fleet.outputs.copy()

    @property
    def failures(self) -> dict[int, str]:
        """Why each world failed that did, since it was last started."""
        return {world: for_a_sweep(str(error)) for world, error in self._fleet.failures.items()}

    @property
    def failed(self) -> Array:
        """For each world, whether it has failed."""
        failed = np.zeros(len(self), bool)
        failed[list(self._fleet.failures)] = True
        return failed

    def advance(self, dt: float, inputs: ArrayLike | None = None) -> Array:
        """Let each world go on by `dt` seconds with its row of `inputs` held, and return the outputs.

        By default the last inputs are held. The rows of worlds that have failed are not read.

        Inputs of a wrong shape, or with a NaN for any other world, are refused, and nothing changes. After Ctrl-C
        each world has a sample where it was, and can go on.
        """
        began = clock.now()
        if not (type(dt) is float and 0 <= dt < math.inf):
            dt = value_of(Arguments("advance").not_negative("dt", dt))
        if inputs is not None:
            self._fleet.inputs[:] = self._checked_inputs(inputs)
        if len(self._watched) > self._known or self._lookout.changed():
            self._warn_of_changes()
        try:
            self._fleet.advance(dt, takes_inputs=inputs is not None)
        finally:
            self._wall_times += clock.now() - began
        return self.outputs

    def jacobians(self, dt: float, inputs: ArrayLike | None = None) -> Jacobians:
        """Those of each world's `advance(dt, inputs)`, with NaN for one that has failed. It does not advance."""
        from polhode.simulation.derivatives.advance import Standing

        dt = value_of(Arguments("jacobians").not_negative("dt", dt))
        rows, found = (
            self.inputs if inputs is None else self._checked_inputs(inputs),
            list[Jacobians | None](),
        )
        for world, (saved, t) in enumerate(zip(self._saved(), self.t.tolist(), strict=True)):
            if not isinstance(saved, SavedWorld) or saved.failure:
                found.append(None)
                continue
            system, memory = saved.system(), saved.own_memory()
            if self._linearizer is None or self._linearizer.system is not system:
                self._linearizer = Linearizer(system, self._options, self._inputs, t)
            standing = Standing(t, memory.get("clock_error", 0.0), memory, partial(getattr, saved, "restart"))
            try:
                found.append(self._linearizer.at(standing, dt, rows[world]))
            except (DerivativeError, SolverError) as error:
                raise type(error)(f"World {world}: {error}") from None
        return stacked(found)

    def _checked_inputs(self, inputs: ArrayLike) -> Array:
        given, shape = Arguments("advance"), self._fleet.inputs.shape
        try:
            array = np.asarray(inputs)
        except ValueError:
            array = np.array(None)
        if not shape[1]:
            given.refuse("this Simulation has no inputs. Give none, or make it with inputs=.")
        if array.dtype.kind not in "iuf" or array.shape not in (shape, shape[:1] if shape[1] == 1 else shape):
            found = f"has the shape {array.shape}" if array.dtype.kind in "iuf" else f"is {shown(inputs)}"
            given.refuse(f"inputs {found}. Give numbers in the shape {shape}: a row for each world.")
        array = array.astype(float, copy=False).reshape(shape)
        if not np.abs(array).max() <= LARGEST:
            for world, k in np.argwhere(~(np.abs(array) <= LARGEST) & ~self.failed[:, None]).tolist():
                given.refuse(
                    f"inputs[{world}, {k}], which is {self._inputs[k].name!r} in world {world}, is "
                    f"{array[world, k]:g}. Give finite numbers below {LARGEST:g}."
                )
        return array

    def _warn_of_changes(self) -> None:
        self._known, self._lookout = len(self._watched), Lookout([])  # Once is enough.
        warnings.warn(
            "The model has a new element, or a variable that one of its functions reads has changed. These worlds "
            "go on with the model as it was. Use a Parameter, as an input or in values=, or make a new Simulation.",
            ModelWarning,
            stacklevel=3,
        )

    def reset(
        self,
        mask: ArrayLike | None = None,
        *,
        start: Start = None,
        values: Values | None = None,
        seed: int | None = None,
    ) -> Array:
        """Start some worlds again, each with a new result and new noise, and return the outputs of all.

        mask: True or False for each world, or the numbers of some. By default all.
        start: by default where they first started. They go back to its time. A `State` brings the parameters that
            its run had changed or its world was given, and `values` overrules it.
        values: they last until they are given again. Like a list of starts, each has a row for every world, or for
            those that are reset; or it is one value for them all.
        seed: a whole number, from which their noise follows from now on.

        Making a `State` takes milliseconds. For random starts, draw from a list of states, or put parameters in
        the bodies' first poses. Then join the bodies by their own markers, because with `at=` a joint's zero is
        the pose as built, whatever that is.
        """
        given = Arguments("reset")
        chosen = self._checked_mask(given, mask)
        own = self._checked_values(given, values, chosen)
        starts = self._first_starts if start is None else self._checked_starts(given, start, chosen)
        if start is None and not callable(starts):
            starts = [starts[k] for k in chosen.tolist()]
        if seed is not None and (
            isinstance(seed, bool) or not isinstance(seed, (int, np.integer)) or seed < 0
        ):
            given.refuse(f"seed is {shown(seed)}. Give a whole number from 0 up, or leave it out.")
        if len(chosen):
            kept = {p: x[chosen] for p, x in self._values.items()}
            carried = {} if start is None else self._carried(starts, kept)
            self._begin_again(given, chosen, starts, carried, own, seed)
        return self.outputs

    def _checked_mask(self, given: Arguments, mask: ArrayLike | None) -> Array:
        try:
            array = self._everyone if mask is None else np.asarray(mask)
        except ValueError:
            array = np.array(None)
        if array.dtype == bool and array.shape == (len(self),):
            return np.flatnonzero(array)
        is_numbers = array.ndim <= 1 and (
            array.dtype.kind in "iu" or (not array.size and array.dtype != bool)
        )
        if not (
            is_numbers and len(set(array.flat)) == array.size and ((array >= 0) & (array < len(self))).all()
        ):
            given.refuse(
                f"mask is {shown(mask)}. Give True or False for each of the {len(self)} worlds, or the numbers of "
                "some, each once."
            )
        return array.astype(int).ravel()

    def _begin_again(
        self,
        given: Arguments,
        chosen: Array,
        starts: _Starts,
        carried: dict[Parameter, Array],
        own: dict[Parameter, Array],
        seed: int | None,
        *,
        restores: dict[int, Failure] | None = None,
    ) -> None:
        """The inputs that a start has `carried`, and what its Events have set, last only until the next reset.

        If it `restores` all worlds, they keep their noise, and those fail again that had failed.
        """
        base, lasting = self._base, {p: x for p, x in carried.items() if p not in self._passing} | own
        values = {p: x[chosen] for p, x in self._values.items()} | carried | own
        for parameter in () if self._fleet.worlds.retraced else self._taken & values.keys():
            given.refuse(
                f"a function reads the `value` of {parameter!r}. Give it in values= to Simulation too."
            )
        if any(p not in self._values or (x != self._values[p][chosen]).any() for p, x in lasting.items()):
            faults = Worlds(base, values, False, len(chosen)).faults()
            self._faults = {k: x for k, x in self._faults.items() if k not in chosen}
            self._faults |= {chosen.item(k): fault for k, fault in faults.items()}
            for parameter, x in lasting.items():
                self._values.setdefault(parameter, self._usual(parameter, len(self)))[chosen] = x
        if seed is not None:
            self._series[chosen] = np.random.default_rng(int(seed)).integers(_SERIES) + chosen
        elif restores is None:
            self._series[chosen] += len(self)
        order = np.argsort(chosen)
        chosen, values = chosen[order], {p: x[order] for p, x in values.items()}
        starts = starts if callable(starts) else [starts[k] for k in order.tolist()]
        series = self._series[chosen] if restores is None else None
        self._start(chosen, starts, values, series, self._refused(chosen) | (restores or {}))

    def _saved(self) -> list[SavedWorld | Failure]:
        found, usual = self._fleet.saved(), self._base.parameters
        for saved in (x for x in found if isinstance(x, SavedWorld)):
            now = saved.parameters
            saved.restart.changed = {
                name: now[p] for name, p in self._named.items() if now[p] != usual[p] or p in self._values
            }
        return found

    @property
    def state(self) -> ByWorld[State]:
        """The present `State` of each world. Assigning them goes on from there, with new results.

        Each reading copies all worlds, so keep it to look at several. It pickles as a list of states, with the
        error in place of a world that has failed. Each state also starts a single run, which goes on as its world
        would.
        """
        ground = self._ground
        return ByWorld(self._saved(), lambda _, saved: state_of_world(ground, saved))

    @state.setter
    def state(self, states: Sequence[State]) -> None:
        given, usual = Arguments("Simulation"), self._base.parameters
        if isinstance(states, str) or not isinstance(states, Sequence):
            given.refuse(
                f"state is a {type(states).__name__}. Give a State for each world, or use reset(start=)."
            )
        self._rows(given, "state has", "item", len(states), self._everyone)
        saved = saved_in(states) if isinstance(states, ByWorld) else []
        failures = {k: error for k, x in enumerate(saved or states) if (error := failure_of(x))}
        if saved and all(isinstance(x, Failure) or x.worlds.base is self._base for x in saved):
            starts = [None if isinstance(x, Failure) or x.failure else x.restart for x in saved]
        else:
            starts = [None if k in failures else self._restart_at(given, states[k]) for k in range(len(self))]
        carried = {p: self._usual(p, len(self)) for p in self._values if p in usual} | self._carried(
            starts, {}
        )
        carried = {p: x for p, x in carried.items() if p in self._values or (x != usual[p]).any()}
        for parameter in carried.keys() & self._values.keys():
            carried[parameter][[*failures]] = self._values[parameter][[*failures]]
        self._begin_again(given, self._everyone, starts, carried, {}, None, restores=failures)
        self._series = np.where(np.isnan(series := self._fleet.present_series()), self._series, series)

    def _restart_at(self, given: Arguments, state: State) -> Restart:
        """With all of its parameters."""
        restarts = checked_starts(given, [state], self._base)
        assert isinstance(restarts, list)
        return replace(restarts[0], changed=state.parameters)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "A Simulation of many worlds cannot be pickled or copied. Keep its `state`, which can."
        )

    @property
    def result(self) -> ByWorld[Result]:
        """The `Result` of each world since it was last started: a sample for the start, and for each `advance`."""
        ground, took = self._ground, self._wall_times.tolist()
        return ByWorld(self._saved(), lambda k, saved: result_of_world(ground, saved, took[k]))
