"""A run's contacts, as Python sees them: their scene, and the log of what they have noted."""

import numpy as np

from polhode.errors import SolverError
from polhode.formulations.contact.blueprint import FOLLOWED, MORE_ROOM, blueprint_of
from polhode.formulations.contact.notes import Notes
from polhode.formulations.contact.scene import scene_of
from polhode.formulations.problem import Problem
from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.collision.point import COMPLIANT
from polhode.runtime.constraints import brakes, steering, touches, watch
from polhode.runtime.constraints.scene import ContactRun, ContactState, Note
from polhode.runtime.constraints.touches import GRIPS
from polhode.runtime.core.dynamics import Dynamics
from polhode.runtime.core.record import lazy_zeros
from polhode.runtime.core.run import LASTING, NOTE, OUT_OF_ROOM, Run
from polhode.runtime.lasting.workspace import LastingRun
from polhode.simulation import meshes
from polhode.simulation.memory import physical_memory
from polhode.simulation.options import DEFAULT_TOLERANCE, STEPPING, STEPPING_KINDS, Options
from polhode.simulation.touching import contact_fault
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

_ALLOWANCE = (
    50.0  # So much more work than coarse steps is worth it, to locate impacts at the default tolerance.
)
_BYTES_A_POINT = 4000  # In the state, the solver and the logs.
_CAUSES = {
    touches.NO_MODES: "the contacts had no steady modes",
    touches.NOT_FOLLOWED: "a point of contact could not be followed",
    touches.TOO_LARGE: "too many points of contact acted on each other",
    touches.TOO_THICK: "impacts or changes of mode came too thick",
    touches.CURVING: "a slow slip curved",
    touches.TOO_STIFF: "a large model with lasting contact proved stiff",
}


def _copied(table: Array) -> Array:
    """As words: NumPy copies a table field by field, which is ten times slower."""
    return table.view(np.int64).copy().view(table.dtype)


class Contacts:
    _record: type[ContactRun] = LastingRun
    _watch = watch.watch
    stepping_kinds = STEPPING_KINDS

    def __init__(self, problem: Problem, options: Options, run: Run) -> None:
        """`run` is replaced by one that has them. It still needs a state from `lay_out`."""
        self.blueprint, self._problem, self._options = blueprint_of(problem.system), problem, options
        self._meshed = meshes.has_mesh(problem.system)
        self.run = self._record(dynamics=run.dynamics, model=run.model, state=run.state, work=run.work)
        self.touch_room, self.steering_entry = 0, steering.steer_contacts.address
        self._make_scene(0)
        self._impacts, self._forces, self._numbers = [Note.table(0)], [Note.table(0)], [np.zeros(0, int)]

    def _make_scene(self, room: int) -> None:
        options, self._workspace_room = self._options, 0
        self.run.scene = self.scene = scene = scene_of(
            self.blueprint,
            self._problem,
            fixed_step=bool(options.step) and not self._meshed,
            stays=options.method == STEPPING,
            room=room,
        )
        self.run.model.contacts, model = self._watch.address, scene.model
        model.crowded |= self._meshed
        model.given_step = options.step or 0.0
        self.bound_steps(options.max_step or np.inf)
        self._share = 1.0 if model.minimal else min(1.0, FOLLOWED / scene.port_count) ** 2  # A step's cost.
        model.allowance = (
            _ALLOWANCE * self._share * max(1.0, (DEFAULT_TOLERANCE / options.tolerance) ** (1 / 3))
        )

    def widen(self, room: int = 0) -> None:
        """To more points, or so many. Its logs must be empty, and the state must be laid out again after this."""
        before, room = self.scene, room or MORE_ROOM * self.scene.room
        if room * _BYTES_A_POINT > physical_memory():
            raise self.fault()
        self._make_scene(room)
        for name in ("state", "deepest", "coarse_steps", "unconverged"):
            setattr(self.scene, name, getattr(before, name))
        self.scene.model.longest, self.run.work.fault = before.model.longest, 0

    def take_room(self, points: int, touch_room: int) -> None:
        """That of a saved state, unless no run can have had it. The state must be laid out again after this."""
        if self.scene.room < points < physical_memory() // _BYTES_A_POINT:
            self.widen(points)
        self.touch_room = min(max(touch_room, 0), 2 * self.scene.room)

    def bound_steps(self, max_step: float) -> None:
        self.scene.model.longest = max_step

    def lay_out(self, shapes: dict[str, int | tuple[int, ...]]) -> ContactState:
        """The tables of the state before, if there was one, go on in it."""
        scene, room, before = self.scene, self.touch_room, vars(self.scene).get("state")
        tables = {"course": 1, "touches": room, "grips": GRIPS * room, "features": 2 * room}
        kept = len(scene.model.brakes), brakes.COLUMNS
        scene.state = state = ContactState(
            **shapes | tables, pulls=scene.port_count, brakes=kept, points=scene.room
        )
        for name, count in (tables | {"points": before.point_count}).items() if before else ():
            rows = getattr(before, name)[:count]
            getattr(state, name)[: len(rows)] = rows
        state.course["room"] = room
        scene.kept = lazy_zeros(len(state.words), np.dtype(np.int64))[None]
        scene.kept_probe = np.zeros(len(state.x1))
        state.budget = watch.MOST_BUDGET * self._share
        return state

    @property
    def kind(self) -> int:
        """Of the method that it is set up for."""
        return LASTING if self.scene.state.course["is_on"].item() else self.scene.state.stepping

    def dynamics(self, *, lasting: bool, implicit: bool) -> Dynamics:
        """For a method with the contacts' forces in its equations, or without."""
        self.run.model.contacts = self._watch.address
        if not lasting:
            return self._problem.dynamics
        from polhode.simulation.lasting import dynamics_for, workspace_for

        assert isinstance(self.run, LastingRun)
        if self._workspace_room != self.touch_room:
            self.run.lasting = workspace_for(self._problem, self.blueprint, self.run, self.touch_room)
            self._workspace_room = self.touch_room
        return dynamics_for(self._problem, self.run, implicit=implicit)

    @property
    def geometries(self) -> list[Geometry]:
        return [self.scene]

    def activate(self, x: Array) -> None:
        """Leave out what is released at x."""
        for geometry in self.geometries:
            self.blueprint.activate(geometry, x)

    @property
    def points(self) -> Array:
        return self.scene.state.points[: self.scene.state.point_count]

    @property
    def unused_words(self) -> int:
        """At the end of the state."""
        state = self.scene.state
        return (len(state.points) - state.point_count) * state.points.itemsize // 8

    def ask(self, request: int) -> None:
        """As the driver does."""
        if self.kind == LASTING:
            from polhode.runtime.lasting.watch import watch as entry
        else:
            entry = self._watch
        entry(self.run, request)

    def cause_of(self, number: int) -> str:
        """Why time stepping was wanted."""
        return _CAUSES.get(number, "a contact lasted")

    def forces_at_probe(self) -> Notes:
        """The log stays as it is."""
        scene, work = self.scene, self.run.work
        noted, pause = scene.force_count, work.pause
        self.ask(NOTE)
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
        if self.scene.fault == OUT_OF_ROOM:
            return SolverError(
                f"At t = {self.run.state.x1[TIME]:.9g} s, there are over {self.scene.room:,} contact points, and this "
                "machine's memory has no room for more. Let fewer shapes collide, or use coarser meshes."
            )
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
