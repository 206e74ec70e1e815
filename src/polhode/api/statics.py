"""`assemble`, `solve_static` and `static_path`."""

from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np

from polhode.analysis import assemble as assembly
from polhode.analysis import path, statics
from polhode.analysis.start import refuse_flexible_contact, refuse_sampled, rest_from
from polhode.analysis.turning import Observer
from polhode.analysis.variation import Variation
from polhode.api.carried import bringing, carried_by, taking
from polhode.api.catalog import Catalog
from polhode.api.container import Key
from polhode.api.derivative import Differenced, Listed, used_parameters
from polhode.api.model import Model, checked_model
from polhode.api.reader import Reader
from polhode.api.recipes import with_recipe
from polhode.api.state import State, is_from_a_run, restart_of, state_at, state_of, whole_state
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import Body, MarkerLike
from polhode.elements.element import Element
from polhode.elements.joints.coordinate import checked_joint
from polhode.elements.marker import checked_marker
from polhode.elements.node import Kind
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import has_contact
from polhode.runtime.core.dynamics import PROJECT
from polhode.simulation.gaps import refuse_gaps
from polhode.simulation.meshes import has_mesh
from polhode.symbolic.parameter import Parameter, value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Joined
from polhode.trajectory.restart import Restart
from polhode.view.progress import announcing, on_terminal


def assemble(
    model: Model,
    *,
    keep: Key | list[Key] | tuple[Key, ...] | set[Key] | Catalog[Body] | Catalog[Element] = (),
    start: State | None = None,
) -> State:
    """The state nearest to `start` (by default as built) that a run can begin at.

    Its joints have no gaps in position or in velocity, and are within their limits. Shapes in rigid contact at
    most touch, and a compliant contact's overlap stays. Contacts and limits change no velocity, so if shapes are
    closing, a run begins with their impact.

    Nearest is by the mass matrix, so light bodies give way. The state is the nearest among those around it, which
    for small overlaps is the nearest of all. The bodies in `keep` keep their pose and velocity, and the joints in
    it their coordinate and rate. What has no room, as a body that is kept in a floor, is refused with the overlap
    that remains and the items in conflict.
    """
    given = Arguments("assemble")
    carried = carried_by(start, checked_model(given, model, ("joint", "driver", "contact", "obstacle")))
    kept = [model._own(item) for item in (keep if isinstance(keep, (list, tuple, set, Catalog)) else [keep])]
    joints = [checked_joint(given, item) for item in kept if item.kind != "body"]
    held = {(joint, i): None for joint in joints for i in range(joint._drivable())}
    bodies = [item for item in kept if isinstance(item, Body)]

    def make(system: System, start: Restart | None) -> State:
        x = assembly.assemble(
            system, state_at(start, system), bodies, held, held, posing=False, separating=True
        )
        return state_of(model.ground, system, x)

    with taking(carried), announcing(on_terminal()):
        return bringing(with_recipe(make, model._system(), restart_of(given, "start", start)), carried)


def solve_static(
    model: Model,
    *,
    start: State | None = None,
    load_steps: int = 1,
    frame: MarkerLike | str | None = None,
    sensitivities: Listed | None = None,
) -> State:
    """The equilibrium that the model sinks into from `start` (by default as built), at that time.

    load_steps: gravity, loads and actuators come on in this many equal steps.
    frame: a body or a marker. With it the model keeps its motion, and the equilibrium is that seen from there, as
        of a spinning blade, or from the ground as of a running belt.
    sensitivities: the parameters that the state's `derivative` is to take.

    Freedoms that nothing loads stay as they are. Bodies may be built apart from the compliant contacts that will
    bear them.

    **First-order states**, such as an `ODE`'s or a cylinder's pressures, settle too. One that nothing drives
    stays, trapped oil follows its piston, and one that never settles is an error. Where the end depends on how
    fast things move, as the mean pressure of a servo cylinder does, this gives one of the equilibria, and
    `simulate` tells which one a run reaches.

    **With limits, dry friction or shapes**, the model falls slowly, with no bounce, and passes through nothing.
    The state has the forces and the `contact_points`, as a run does.

    - Friction sticks from `start` on, and slips only at its limit. What it cannot hold slides to whatever stops
      it. If nothing does, the error names the pair.
    - Forces that rigid bodies leave open are those of least norm, as in a run. Joints and drivers take what they
      can, and walls that only touch a box do not squeeze it.
    - An overlap at the start is refused: `assemble` takes it out. A compliant contact that is too soft to stop
      its load is an error.
    - Among over 32 colliding bodies, or after many landings, a gap under a twentieth of the smallest body closes
      within a step. A body with friction then covers that last stretch along the normal.
    - Hundreds of bodies that stand as built take a few steps. A heap that has to collapse takes hundreds.
    """
    given = Arguments("solve_static")
    carried = carried_by(start, checked_model(given, model))
    if not isinstance(load_steps, (int, np.integer)) or load_steps < 1:
        given.refuse(f"load_steps is {shown(load_steps)}. Give a whole number, 1 or more.")
    restart = restart_of(given, "start", start)

    def make(system: System, restart: Restart | None) -> State:
        problem, x = AbsoluteProblem(system), state_at(restart, system)
        refuse_sampled(given, system)
        if frame is None:
            observer, x = None, statics.at_rest(problem, x)
        elif load_steps > 1:
            given.refuse("load_steps and frame are both given. Keep one of them.")
        else:
            observer, x = observed(given, model, problem, x, frame, after_a_run=start is not None)
            x = statics.in_steady_motion(observer, x)
        rest = rest_from(problem, x, observer, load_steps, after_a_run=is_from_a_run(start))
        return state_of(model.ground, system, rest.finished(), whole=True, notes=rest.notes)

    with taking(carried), announcing(on_terminal()):
        system = model._system()
        state = bringing(with_recipe(make, system, restart), carried)
        if sensitivities is not None:
            state._sensitivities = _differenced(
                state, used_parameters(given, "sensitivities", sensitivities, system, restart)
            )
    return state


def _differenced(state: State, parameters: list[Parameter]) -> Differenced:
    from polhode.simulation.derivatives.neighbours import Differences, Neighbours, aligned, neighbours

    history, recipe, again = cast(Computed, state._history), state._restart.recipe, state._again
    assert recipe and again
    layout, align = history.system.layout, aligned(history.system, history.samples[0])

    def judge(near: Neighbours[Computed]) -> Differences:
        parts = slice(HEADER, layout.turns), slice(layout.a, None)
        found = (near.differences(partial(numbers, part)) for part in parts)
        return max(found, key=lambda own: (not own.is_smooth, own.change))

    def numbers(part: slice, own: Computed) -> Array:
        return align(own.samples[0])[part]

    def solve() -> Computed:
        return cast(Computed, again()._history)

    near = [neighbours(own, recipe.values, solve, judge, "The equilibrium") for own in parameters]
    return Differenced(history, parameters, near)


def observed(
    given: Arguments,
    model: Model,
    problem: AbsoluteProblem,
    x: Array,
    frame: MarkerLike | str | None,
    *,
    after_a_run: bool,
) -> tuple[Observer, Array]:
    """The observer in a frame, and x on its constraints."""
    layout, x = problem.layout, x.copy()
    problem.count_turns(x)
    refuse_gaps(problem, x, after_a_run=after_a_run)
    at_rest = not x[layout.v : layout.v + layout.moving_rows].any()
    problem.serve(PROJECT, x)
    for body in problem.system.elements if at_rest else ():
        if body._meshed and x[layout.v + layout.rows_of(body, Kind.VECTOR, Kind.ROTATION)].any():
            given.refuse(
                f"{body!r} is built at rest, but a driver moves it. Build it with that velocity or spin."
            )
    marker = checked_marker(given, "frame", model._own(model.ground if frame is None else frame))
    return Observer(
        problem, Computed(problem.system, x[None]).block("motion", marker)["angular_velocity"][0]
    ), x


class StaticPath(Reader):
    """Equilibria along a path: `path[x]` gives quantities as a result does, with the point first.

    `values` holds the parameter at each point, `states` the `State`s, and `limit_points` the indices
    at which the parameter turns back, or after which the model jumps.
    """

    def __init__(self, states: list[State], values: Array, limit_points: Array) -> None:
        super().__init__(states[-1]._snapshot, Joined([state._history for state in states]))
        self.states, self.values, self.limit_points = states, values, limit_points

    def __repr__(self) -> str:
        limits = (
            f", with limit points at {shown(self.values[self.limit_points])}"
            if len(self.limit_points)
            else ""
        )
        return f"StaticPath of {len(self.values)} equilibria from {self.values[0]:g} to {self.values[-1]:g}{limits}"


def static_path(
    model: Model, parameter: Parameter, end: float, *, start: State | None = None, spacing: float = 0.05
) -> StaticPath:
    """Follow the equilibria as `parameter` goes from its value to `end`, through limit points.

    The path goes by arc length, so it may turn back and pass unstable states, as in a snap-through, and round the
    corner where a contact between markers closes. It does not look for forks, and stops at 2,000 points.
    `spacing` is the longest step between two points, as a fraction of the parameter's range.

    From where a limit, dry friction or a shape first bears load, the parameter only goes on, as in a test on a
    rig. The path then has a point on each side of every change between open, stuck and sliding. Where the model
    jumps to the next stable equilibrium, as a box does that tips over, the point before is in `limit_points`.
    Where there is no equilibrium left, the error gives the parameter's value.

    To see friction's hysteresis, set the parameter to `end`, and follow a path back with `start=path.states[-1]`.
    """
    given = Arguments("static_path")
    carried = carried_by(start, checked_model(given, model))
    with taking(carried):
        found = _static_path(given, model, parameter, end, start, spacing)
    for state in found.states:
        bringing(state, carried)
    return found


def _static_path(
    given: Arguments, model: Model, parameter: Parameter, end: float, start: State | None, spacing: float
) -> StaticPath:
    system = model._system()
    if not isinstance(parameter, Parameter) or parameter not in system.parameters:
        given.refuse(
            f"{shown(parameter)} is not a parameter of this model. Give the Parameter that scales the load."
        )
    first, end = parameter.value, value_of(given.number("end", end))
    if end == first:
        given.refuse(f"end is {end:g}, the parameter's present value. Give another.")

    spacing, variation = value_of(given.positive("spacing", spacing)), Variation(system, parameter)

    def problem_at(progress: float) -> AbsoluteProblem:
        return problem.with_system(variation.system(float(first + progress * (end - first))))

    with announcing(on_terminal()):
        problem, x = AbsoluteProblem(system), whole_state(given, "start", start, system)
        refuse_sampled(given, system)
        rest = rest_from(problem, statics.at_rest(problem, x), after_a_run=is_from_a_run(start))
        if has_contact(system):
            from polhode.analysis.contact.loading import Loading

            points = Loading(problem_at, parameter, spacing).follow(rest)
            for before, point in pairwise(points) if has_mesh(system) else ():
                refuse_flexible_contact(problem.with_system(point.system), before.x, point.x)
        else:
            points = [path.Station.of(point) for point in path.follow(problem_at, rest.finished(), spacing)]
    states = [
        state_of(model.ground, point.system, point.x, whole=True, notes=point.notes) for point in points
    ]
    values = first + np.array([point.progress for point in points]) * (end - first)
    return StaticPath(states, values, np.flatnonzero([point.is_limit for point in points]))
