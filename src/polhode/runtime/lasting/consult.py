"""Asking the contact solver which touches open and which grips give way, by posing it the accelerations.

It chooses the modes. It also judges an island whose forces of least norm have left their cones, as others may not.
"""

import math

from polhode.runtime.collision.geometry import ROUNDING
from polhode.runtime.collision.point import RIGID
from polhode.runtime.constraints.islands import cost_of_effort
from polhode.runtime.constraints.ports import rates, three
from polhode.runtime.constraints.rows import give, impulse_of, spin_at, strike, velocity_at
from polhode.runtime.constraints.scene import ALL, ARRANGE, NEARLY, ContactRow, Detail, Scene
from polhode.runtime.constraints.touches import (
    ASLEEP,
    BRAKED,
    CLOSED,
    GRIPS,
    IDLE,
    LOOSE,
    MOVING,
    OPEN,
    PRESSED,
    SLIP,
    SPIN,
    STUCK,
    Grip,
)
from polhode.runtime.core.jit import Entry, compiled, enter, evaluate, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, in_disc, norm, vector
from polhode.runtime.lasting.survey import add_braking, is_braking, part_for
from polhode.runtime.lasting.workspace import CHOOSE, SHARE, Lasting, LastingRun
from polhode.runtime.linalg.sparse import solve_exactly

# In parts of the accelerations' scale.
_FAST = 1e4  # A slip as the solver is given it: so far above the rest that it keeps its direction.
_TOLERANCE = 1e-13  # Of the solver, but for the rounding of such a slip.
_OF_A_TREE = 100.0  # Times that: it never sleeps.
_STIRS = 1e-9  # What counts as an acceleration.
_STILL = 0.3  # Of the creep.
_OPPOSED = 0.99
_SWEEPS = 30
# A choice pays for the judgements that locate its event. Samples ask for those too, and must leave no trace.
_JUDGEMENTS = 40.0


@inlined
def heading_for(grip: Grip, kind: int, n: Vector, motion: Vector) -> None:
    grip.binormal = (
        vector(math.copysign(1.0, dot(motion, n)), 0.0, 0.0)
        if kind == SPIN
        else cross(n, motion / norm(motion))
    )


@compiled
def _arrange(run: LastingRun) -> None:
    """The ports' velocities become their accelerations without contact."""
    s, w = run.scene, run.lasting
    for k in range(s.state.course[0].count):
        touch, at, p = s.state.touches[k], w.places[k], w.points[k]
        p.key, p.rule, p.a, p.b, p.closed = touch.key, touch.rule, touch.a, touch.b, w.bearings[k].is_asked
        p.velocity, p.spin, p.span = at.velocity, at.spin, touch.span
        p.closed = w.bearings[k].is_asked = p.closed and not is_braking(s, k)
        p.gap, p.normal, p.position, p.lever_a, p.lever_b = (
            at.gap,
            at.normal,
            at.position,
            at.lever_a,
            at.lever_b,
        )
    s.solving, s.solving_count, s.matrix = w.points, s.state.course[0].count, run.dynamics.mass
    if len(w.block_plan):  # It has only the factors.
        evaluate(run.dynamics.mass_plan, w.x, s.matrix.entries)
    enter(s.model.solver, s, ARRANGE)
    for i in range(len(w.free)):
        w.column[i] = -w.free[i]
    for k in range(s.solving_count):
        add_braking(s, w, k, w.column)
    solve_exactly(s.matrix, w.column)
    for k in range(1, s.port_count):
        port = s.ports[k]
        port.v, port.w = rates(s, port, w.column)


@compiled
def _pose(s: Scene, w: Lasting, row: ContactRow, detail: Detail) -> None:
    touch, bearing, n = s.state.touches[detail.point], w.bearings[detail.point], row.normal
    row.bias, row.impulse_n = dot(bearing.bias, n), max(dot(bearing.force, n), 0.0) * (row.gain > 0)
    if touch.mode == BRAKED or touch.mode == PRESSED:
        give(row, max(bearing.force_n, 0.0))
    row.impulse_t = in_disc(across(bearing.force, n), row.friction * row.impulse_n)
    strike(s, row, detail, impulse_of(row), filled(0.0))


@compiled
def _set_biases(s: Scene, w: Lasting, row: ContactRow, detail: Detail, again: int) -> bool:
    """`again`, a grip's own acceleration is known, and is kept from turning it. Gives whether any moves."""
    k, moves = detail.point, False
    bearing, turning = w.bearings[k], filled(0.0)
    for kind in range(GRIPS):
        bias = part_for(s, kind, row.normal, bearing.bias, bearing.spin_bias)
        if s.state.grips[GRIPS * k + kind].mode == MOVING:
            own = part_for(s, kind, row.normal, velocity_at(s, row), spin_at(s, row))
            bias, moves = (
                w.tractions[GRIPS * k + kind].direction * (_FAST * s.state.course[0].pull) - own * again,
                True,
            )
        row.slip_bias, turning = (bias, turning) if kind == SLIP else (row.slip_bias, turning + bias)
    detail.spin_bias = turning / s.size
    return moves


@compiled
def _solve(s: Scene, w: Lasting) -> bool:
    pull, moves = s.state.course[0].pull, False
    s.sweeps, s.nearly, s.backwards, s.fine, s.enough = _SWEEPS, NEARLY, 0, 0.0, 0.0
    s.may_fail, s.effort = 1, 0.0
    for again in range(2):
        for i in range(s.row_count):
            moves |= _set_biases(s, w, s.rows[i], s.details[i], again)
        least = _TOLERANCE * (_OF_A_TREE if s.model.minimal else 1.0)
        s.tolerance = s.rounding = pull * (least + 32 * ROUNDING * _FAST * moves)
        enter(s.model.solver, s, ALL)
        if not moves:
            break
    s.may_fail = 0
    return s.residual <= NEARLY * (s.tolerance + s.floor) and not s.fault


@inlined
def _stirring(s: Scene, w: Lasting, row: ContactRow, k: int, kind: int) -> Vector:
    bearing = w.bearings[k]
    return part_for(
        s, kind, row.normal, velocity_at(s, row) + bearing.bias, spin_at(s, row) + bearing.spin_bias
    )


@compiled
def _take_modes(s: Scene, w: Lasting, row: ContactRow, detail: Detail) -> None:
    """A slip that constraints fix goes on, however slow it is."""
    k = detail.point
    touch, n, still = s.state.touches[k], row.normal, _STILL * s.state.course[0].creep
    least = _STIRS * s.state.course[0].pull + 100 * s.floor
    touch.response = row.slip_response if s.rules[touch.rule].limit else row.response
    if touch.mode == CLOSED and dot(velocity_at(s, row) + w.bearings[k].bias, n) > least:
        touch.mode = OPEN
    for kind in range(GRIPS):
        grip, stirring = s.state.grips[GRIPS * k + kind], _stirring(s, w, row, k, kind)
        is_driven = detail.slip_driven if kind == SLIP else detail.turn_driven
        if is_driven and grip.speed > still:
            stirring = w.tractions[GRIPS * k + kind].motion * (2 * least / grip.speed)
        if touch.mode == OPEN:
            grip.mode = LOOSE
        elif grip.mode == STUCK and norm(stirring) > least:
            # The friction that the solver has balanced shows a slip's line far more exactly than its first stirring.
            against = -row.impulse_t
            is_opposed = kind == SLIP and dot(against, stirring) > _OPPOSED * norm(against) * norm(stirring)
            grip.mode, grip.veers = MOVING, 0
            heading_for(grip, kind, n, against if is_opposed else stirring)


@compiled
def _may_sleep(s: Scene, w: Lasting, number: int) -> bool:
    """Whether nothing but its weight acts on a port, and it neither moves nor is about to."""
    port, reading, course = s.ports[number], s.readings[number], s.state.course[0]
    size = max(port.reach, s.size)
    linear, angular = port.v + three(w.biases, 6 * number, 1), port.w + three(w.biases, 6 * number + 3, 1)
    is_still = norm(reading.velocity) + norm(reading.angular_velocity) * size <= course.creep
    is_balanced = norm(linear) + norm(angular) * size <= 100 * (_TOLERANCE * course.pull + s.floor)
    return number == 0 or (port.steady != 0 and is_still and is_balanced)


@compiled
def _list_islands(s: Scene, w: Lasting) -> None:
    """The touches that were not asked about come last, as an island with no lines."""
    touches, listed = s.state.touches, 0
    for number in range(s.island_count):
        island, sleeps = s.islands[number], True
        for i in range(island.first, island.first + island.count):
            sleeps &= _may_sleep(s, w, s.rows[i].a) and _may_sleep(s, w, s.rows[i].b)
        for i in range(island.first, island.first + island.count):
            k = s.details[i].point
            touches[listed].listed, touches[k].island, listed = k, number, listed + 1
            touches[k].mode = ASLEEP if sleeps else touches[k].mode
    for k in range(s.state.course[0].count):
        if not w.bearings[k].is_asked:
            touches[listed].listed, touches[k].island, listed = k, -1, listed + 1


@compiled
def _charge(s: Scene) -> None:
    """Nothing, if all sleeps."""
    for i in range(s.row_count):
        if s.state.touches[s.details[i].point].mode != ASLEEP:
            s.state.budget -= _JUDGEMENTS * cost_of_effort(s)
            return


@compiled
def _share(s: Scene, w: Lasting, sleepers: bool) -> None:
    """Among those last asked about, or only the sleepers. The solver's own forces depend on where it began."""
    any_closed = False
    for k in range(s.solving_count):
        p, bearing = s.solving[k], w.bearings[k]
        p.closed = (
            p.closed and (s.state.touches[k].mode == ASLEEP or not sleepers) and s.rules[p.rule].kind == RIGID
        )
        p.force, p.moment, any_closed = bearing.force, bearing.couple, any_closed or p.closed > 0
    if any_closed:
        enter(s.model.shares, s, 0)
        for k in range(s.solving_count):
            w.bearings[k].force, w.bearings[k].couple = s.solving[k].force, s.solving[k].moment


@Entry
def consult(run: LastingRun, request: int) -> int:
    """About the touches that are asked, from the forces in their bearings, which become the solver's.

    The `mismatch` is the largest acceleration that their modes forbid. Gives 0 if the solver finds no answer.
    """
    s, w = run.scene, run.lasting
    if request == SHARE:
        _share(s, w, False)
        return 1
    _arrange(run)
    for i in range(s.row_count):
        _pose(s, w, s.rows[i], s.details[i])
    solved = _solve(s, w)
    for i in range(s.row_count):
        row, detail = s.rows[i], s.details[i]
        k = detail.point
        touch, bearing = s.state.touches[k], w.bearings[k]
        bearing.force, bearing.couple = impulse_of(row), detail.couple
        if request == CHOOSE:
            _take_modes(s, w, row, detail)
            continue
        if touch.mode == CLOSED or touch.mode == IDLE:
            w.mismatch = max(
                w.mismatch, abs(dot(velocity_at(s, row) + bearing.bias, row.normal)) - 100 * s.floor
            )
        for kind in range(GRIPS):
            if s.state.grips[GRIPS * k + kind].mode == STUCK:
                w.mismatch = max(w.mismatch, norm(_stirring(s, w, row, k, kind)) - 100 * s.floor)
    if request == CHOOSE:
        _list_islands(s, w)
        _charge(s)
        _share(s, w, True)
    return solved
