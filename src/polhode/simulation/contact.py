"""A run's contacts, as Python sees them: their scene, and the log of what they have noted."""

import numpy as np

from polhode.errors import SolverError
from polhode.formulations.contact.blueprint import FOLLOWED, blueprint_of
from polhode.formulations.contact.notes import Notes
from polhode.formulations.contact.scene import scene_of
from polhode.formulations.problem import Problem
from polhode.runtime.collision.geometry import COMPLIANT
from polhode.runtime.constraints import brakes, pace, watch
from polhode.runtime.constraints.scene import ContactRun, ContactState, Note
from polhode.runtime.core.record import lazy_zeros
from polhode.runtime.core.run import LEAPFROG, NOTE, SMOOTH, Run
from polhode.simulation import meshes
from polhode.simulation.options import DEFAULT_TOLERANCE, STEPPING, Options
from polhode.simulation.touching import contact_fault
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

_ALLOWANCE = (
    50.0  # So much more work than coarse steps is worth it, to locate impacts at the default tolerance.
)
_NO_STEP = 1.0  # In s. Where nothing limits a coarse step, the first one is no longer.


def _copied(table: Array) -> Array:
    """As words: NumPy copies a table field by field, which is ten times slower."""
    return table.view(np.int64).copy().view(table.dtype)


class Contacts:
    def __init__(self, problem: Problem, options: Options, run: Run) -> None:
        """`run` is replaced by one that has them. It still needs a state from `lay_out`."""
        self.blueprint, meshed = blueprint_of(problem.system), meshes.has_mesh(problem.system)
        self.scene = scene = scene_of(
            self.blueprint,
            problem,
            fixed_step=bool(options.step) and not meshed,
            stays=options.method == STEPPING,
        )
        self.run = ContactRun(
            dynamics=run.dynamics, model=run.model, state=run.state, work=run.work, scene=scene
        )
        run.model.contacts, model = watch.watch.address, scene.model
        # A mesh's steps are too short for a located impact to gain anything.
        self._explicit_step = meshes.explicit_step(problem) if meshed else np.inf
        model.crowded |= meshed
        model.given_step = options.step or 0.0
        self.bound_steps(options.max_step or np.inf)
        self._share = 1.0 if model.minimal else min(1.0, FOLLOWED / scene.port_count) ** 2  # A step's cost.
        model.allowance = (
            _ALLOWANCE * self._share * max(1.0, (DEFAULT_TOLERANCE / options.tolerance) ** (1 / 3))
        )
        self._impacts, self._forces, self._numbers = [Note.table(0)], [Note.table(0)], [np.zeros(0, int)]

    def bound_steps(self, max_step: float) -> None:
        self.scene.model.longest = min(max_step, self._explicit_step)

    def lay_out(self, shapes: dict[str, int | tuple[int, ...]]) -> ContactState:
        scene, kept = self.scene, (len(self.scene.model.brakes), brakes.COLUMNS)
        scene.state = state = ContactState(**shapes, pulls=scene.port_count, brakes=kept, points=scene.room)
        scene.kept = lazy_zeros(len(state.words), np.dtype(np.int64))[None]
        scene.kept_probe = np.zeros(len(state.x1))
        state.budget = watch.MOST_BUDGET * self._share
        return state

    @property
    def points(self) -> Array:
        return self.scene.state.points[: self.scene.state.point_count]

    @property
    def unused_words(self) -> int:
        """At the end of the state."""
        state = self.scene.state
        return (len(state.points) - state.point_count) * state.points.itemsize // 8

    def is_sound(self) -> bool:
        """Whether the indices in a restored state can be followed."""
        scene, points = self.scene, self.points
        ranges = {
            "a": (0, scene.port_count),
            "b": (0, scene.port_count),
            "rule": (0, len(scene.rules)),
            "key": (-scene.stop_count, max(scene.part_count**2, 1)),
        }
        inside = all(
            ((points[name] >= low) & (points[name] < high)).all() for name, (low, high) in ranges.items()
        )
        return inside and 0 <= scene.state.point_count <= scene.room

    def change_kind(self, kind: int) -> None:
        """Of method. Points keep their forces only from one kind of time step to the other."""
        state = self.scene.state
        if SMOOTH in (kind, state.stepping):
            state.just_left, state.free_steps, state.point_count = state.stepping > 0, 0, 0
        state.stepping, state.step_error = kind, 0.0

    def first_step(self) -> float:
        """Of time stepping."""
        model, state = self.scene.model, self.scene.state
        if model.given_step:
            return state.coarse_h
        return min(state.coarse_h * (1.0 if state.stepping == LEAPFROG else pace.FIRST_STEP), _NO_STEP)

    def find_first_forces(self) -> None:
        watch.watch(self.run, watch.TRY)

    def forces_at_probe(self) -> Notes:
        """The log stays as it is."""
        scene, work = self.scene, self.run.work
        noted, pause = scene.force_count, work.pause
        watch.watch(self.run, NOTE)
        forces, scene.force_count, work.pause = scene.forces[noted : scene.force_count].copy(), noted, pause
        return Notes(Note.table(0), forces, np.zeros(len(forces), int))

    def stored(self) -> float:
        """The energy in compliant contacts."""
        return self.stored_at(self.points) if self.scene.state.stepping else 0.0

    def stored_at(self, points: Array) -> float:
        rules, depth = self.scene.rules[points["rule"]], np.maximum(-points["gap"], 0.0)
        power = 1 + rules["exponent"]
        stored = points["weight"] * rules["stiffness"] * depth**power / power
        return float(stored[rules["kind"] == COMPLIANT].sum())

    def fault(self) -> SolverError:
        return contact_fault(self.blueprint, self.scene, self.run.state.x1[TIME])

    def empty_logs(self, before: int) -> None:
        """`before` samples came before those that the run has now."""
        scene, work = self.scene, self.run.work
        if scene.impact_count:
            self._impacts.append(_copied(scene.impacts[: scene.impact_count]))
        if scene.force_count:
            self._forces.append(forces := _copied(scene.forces[: scene.force_count]))
            self._numbers.append(before + forces["time"].astype(int))
        scene.impact_count = scene.force_count = work.pause = 0

    def notes(self, t: Array) -> Notes:
        for pieces in (self._impacts, self._forces, self._numbers):
            pieces[:] = [np.concatenate(pieces)] if len(pieces) > 1 else pieces
        (impacts,), (forces,), (numbers,) = self._impacts, self._forces, self._numbers
        return Notes(impacts[impacts["time"] <= t[-1]], forces, numbers).first(len(t))

    def forces_of(self, sample: int) -> Notes:
        """It must be the last."""
        first, end = self._numbers[-1].searchsorted((sample, sample + 1))
        forces = _copied(self._forces[-1][first:end])
        return Notes(Note.table(0), forces, np.zeros(len(forces), int))

    def forget(self, t: float, sample: int) -> None:
        """Keep only the last sample, as number 0, and the impacts from its time on."""
        last = self.forces_of(sample)
        self._forces, self._numbers = [last.forces], [last.sample]
        if any(map(len, self._impacts)):
            impacts = np.concatenate(self._impacts)
            self._impacts = [impacts[impacts["time"] >= t]]
