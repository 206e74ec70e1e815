"""From an island's rows to cones in generalised coordinates, and back.

Minimal coordinates serve as they are. Otherwise the response W of a body's or a mechanism's ports is factorised as
Z Zᵀ: that gives as many coordinates as it has freedoms, with a unit mass, and Z as the ports' Jacobian.
"""

import math

from polhode.runtime.collision.point import Port
from polhode.runtime.constraints.cones import OPEN, Cone, Cones
from polhode.runtime.constraints.ports import three, transfer
from polhode.runtime.constraints.rows import impulse_of, spin_at, velocity_at
from polhode.runtime.constraints.scene import OVERFLOW, ContactRow, Detail, Island, Scene
from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, vector
from polhode.runtime.linalg.tiles import SIDE

_DEPENDENT = 1e-11  # Of a port's own response. If other coordinates leave less, the rest is rounding.
_DEPENDENT_SPIN = 1e-14  # The same for a free body's, whose thinnest rod must keep all three.
_DIAGONAL, _LEFT, _Z = range(3)  # In a row of `answers`: W's diagonal, what Z leaves of it, and Z's row.


@compiled
def take_matrix(s: Scene) -> None:
    """Minimal coordinates, in the order in which the scene's matrix eliminates them."""
    n, order = s.cones, s.matrix.pattern.order
    for i in range(len(order)):
        n.diagonal[i] = s.matrix.entries[order[i]]
    n.mass, n.size, n.count, n.brakes, n.slope_count = s.matrix, len(order), 0, 0, 0


@inlined
def _add_slope(n: Cones, first: int, coordinate: int, velocity: Vector) -> None:
    slopes, k = n.slopes, n.slope_count
    while k > first and slopes[k - 1].coordinate > coordinate:
        k -= 1
    if k > first and slopes[k - 1].coordinate == coordinate:
        slopes[k - 1].velocity += velocity
        return
    for i in range(n.slope_count, k, -1):
        slopes[i].coordinate, slopes[i].velocity = slopes[i - 1].coordinate, slopes[i - 1].velocity
    slopes[k].coordinate, slopes[k].velocity = coordinate, velocity
    n.slope_count += 1


@inlined
def _add_port(s: Scene, cone: Cone, port: Port, lever: Vector, sense: float) -> None:
    """Its columns come in the coordinates' order."""
    n, steps = s.cones, s.cones.mass.pattern.step_of
    is_last, first = n.slope_count == cone.first, n.slope_count
    if s.model.minimal:
        values, stride, count = s.jacobians[6 * port.first_column :], port.columns, port.columns
        rows = s.model.column_rows[port.first_column :]
    else:
        values, stride, count = n.answers[port.first_answer + _Z :], port.answer_stride, port.answers
        is_last = is_last or n.slopes[first - 1].coordinate < port.first_coordinate
        rows = steps[port.first_coordinate :]
    for j in range(count):
        linear, angular = three(values, j, stride), three(values, j + 3 * stride, stride)
        velocity = (angular * s.size if cone.is_couple else linear + cross(angular, lever)) * sense
        if is_last:
            slope = n.slopes[first + j]
            slope.coordinate, slope.velocity = steps[rows[j]], velocity
        else:
            _add_slope(n, cone.first, steps[rows[j]], velocity)
    n.slope_count += count * is_last


@compiled
def add_cone(s: Scene, row: ContactRow, is_couple: bool) -> Cone:
    """With its Jacobian alone. `has_room` must hold."""
    n = s.cones
    cone = n.cones[n.count]
    cone.first, cone.is_couple, cone.normal, n.count = n.slope_count, is_couple, row.normal, n.count + 1
    a, b = s.ports[row.a], s.ports[row.b]
    a_is_first = row.a > 0 and a.first_coordinate < b.first_coordinate
    _add_port(
        s, cone, a if a_is_first else b, row.lever_a if a_is_first else row.lever_b, 1.0 - 2 * a_is_first
    )
    if row.a:
        _add_port(
            s, cone, b if a_is_first else a, row.lever_b if a_is_first else row.lever_a, 2 * a_is_first - 1.0
        )
    cone.count, cone.pair = n.slope_count - cone.first, row.a * s.port_count + row.b
    return cone


@inlined
def has_room(n: Cones) -> bool:
    """For one more row, and a brake on each coordinate."""
    return n.slope_count + 3 * n.size <= n.slope_room


@inlined
def rough_responses(n: Cones, cone: Cone) -> tuple[float, float]:
    """Along the normal and across it, as if A were its diagonal."""
    along = sideways = 0.0
    for k in range(cone.first, cone.first + cone.count):
        slope = n.slopes[k]
        weight, speed = 1 / n.diagonal[slope.coordinate], dot(slope.velocity, cone.normal)
        slip = slope.velocity - cone.normal * speed
        along, sideways = along + weight * speed * speed, sideways + weight * dot(slip, slip)
    return along, sideways


@inlined
def _unit_load(direction: int) -> tuple[Vector, Vector]:
    unit, zero = vector(direction % 3 == 0, direction % 3 == 1, direction % 3 == 2), filled(0.0)
    return (unit, zero) if direction < 3 else (zero, unit)


@inlined
def _answers_at(port: Port, direction: int) -> int:
    return port.first_answer + direction * port.answer_stride


@compiled
def _next_coordinate(s: Scene, first: int, last: int, count: int) -> bool:
    """One column of Cholesky's factor, on the row of which most is left. False if nothing is."""
    n, most, at, along = s.cones, _DEPENDENT, 0, 0
    for i in range(first, last):
        for direction in range(6):
            own = n.answers[_answers_at(s.ports[s.members[i]], direction) :]
            if own[_LEFT] > most * own[_DIAGONAL]:
                most, at, along = own[_LEFT] / own[_DIAGONAL], s.members[i], direction
    if not at:
        return False
    pivot = n.answers[_answers_at(s.ports[at], along) :]
    scale, (force, torque) = 1 / math.sqrt(pivot[_LEFT]), _unit_load(along)
    for i in range(first, last):
        v, w = transfer(s, s.members[i], at, force, torque)
        for direction in range(6):
            own = n.answers[_answers_at(s.ports[s.members[i]], direction) :]
            total = v[direction] if direction < 3 else w[direction - 3]
            for j in range(_Z, _Z + count):
                total -= own[j] * pivot[j]
            own[_Z + count] = total * scale if own[_DIAGONAL] else 0.0
            own[_LEFT] -= own[_Z + count] ** 2
    pivot[_LEFT] = 0.0
    return True


@compiled
def _give_coordinates(s: Scene, first: int, last: int, first_answer: int) -> int:
    """To these `members`, which move each other. They fill whole tiles. Gives where their answers end."""
    n, count, stride = s.cones, 0, _Z + 6 * (last - first)
    for i in range(first, last):
        port = s.ports[s.members[i]]
        port.first_coordinate, port.first_answer, port.answer_stride = n.size, first_answer, stride
        first_answer += 6 * stride
        for direction in range(6):
            force, torque = _unit_load(direction)
            v, w = transfer(s, s.members[i], s.members[i], force, torque)
            own, response = n.answers[_answers_at(port, direction) :], dot(v, force) + dot(w, torque)
            moves = response * (1.0 if direction < 3 else s.size * s.size) > port.least_response
            own[_LEFT] = own[_DIAGONAL] = response if moves and direction < port.freedoms else 0.0
    while _next_coordinate(s, first, last, count):
        count += 1
    for i in range(first, last):
        s.ports[s.members[i]].answers = count
    n.size += (count + SIDE - 1) // SIDE * SIDE
    return first_answer


@compiled
def _give_own_coordinates(s: Scene, port: Port, first_answer: int) -> int:
    """The same for a free body, whose slides and turns are not coupled."""
    n, stride, inertia = s.cones, _Z + 6, port.inverse_inertia
    port.first_coordinate, port.first_answer, port.answer_stride, port.answers = (
        n.size,
        first_answer,
        stride,
        6,
    )
    z, x, y, w = n.answers[first_answer + _Z :], inertia[0], inertia[1], inertia[2]
    for i in range(6 * stride - _Z):
        z[i] = 0.0
    least = _DEPENDENT_SPIN * (x[0] + y[1] + w[2])
    for j in range(3):
        z[j * stride + j] = (
            math.sqrt(port.inverse_mass[j]) if port.inverse_mass[j] > port.least_response else 0.0
        )
        most = max(x[0], y[1], w[2])
        if most > least:
            column = (x if x[0] == most else y if y[1] == most else w) / math.sqrt(most)
            x, y, w = x - column * column[0], y - column * column[1], w - column * column[2]
            z[3 * stride + 3 + j], z[4 * stride + 3 + j], z[5 * stride + 3 + j] = (
                column[0],
                column[1],
                column[2],
            )
    n.size += SIDE
    return first_answer + 6 * stride


@compiled
def factorize_responses(s: Scene, number: int) -> bool:
    """Make the coordinates and the cones of an island. False, with a fault, if they have no room."""
    n, island, end = s.cones, s.islands[number], 0
    n.size = n.count = n.brakes = n.slope_count = n.is_loaded = 0
    for k in range(island.first, island.first + island.count):
        s.ports[s.rows[k].a].answers = s.ports[s.rows[k].b].answers = -1
    s.ports[0].answers = 0
    for k in range(island.first, island.first + island.count):
        for side in (s.rows[k].a, s.rows[k].b):
            port = s.ports[side]
            if port.answers < 0 and port.mechanism < 0:
                end = _give_own_coordinates(s, port, end)
            elif port.answers < 0:
                mechanism = s.mechanisms[port.mechanism]
                end = _give_coordinates(s, mechanism.first, mechanism.first + mechanism.count, end)
    for i in range(n.size):
        n.diagonal[i], n.load[i] = 1.0, 0.0
    for k in range(island.first, island.first + island.count):
        if not has_room(n):
            s.fault = OVERFLOW
            return False
        s.details[k].cone = n.count
        add_cone(s, s.rows[k], False)
        if s.rows[k].turn_gain:
            add_cone(s, s.rows[k], True)
    return True


@inlined
def _pose_couple(s: Scene, row: ContactRow, detail: Detail, cone: Cone) -> None:
    couple, gain = detail.couple / s.size, row.turn_gain / (s.size * s.size)
    cone.start = cone.velocity = (spin_at(s, row) + detail.spin_bias) * s.size
    cone.before = couple - detail.pending_couple / s.size
    cone.impulse_n, cone.impulse_t = dot(couple, row.normal), across(couple, row.normal)
    cone.response, cone.softness, cone.gain_n, cone.gain_t = 1 / gain, 0.0, gain, gain
    cone.friction, cone.twist = detail.rolling / s.size, detail.spinning / s.size
    cone.mode, cone.heading, cone.response_t = OPEN, filled(0.0), cone.response


@compiled
def pose_cones(s: Scene, island: Island) -> None:
    """Give them their rows' laws, and their impulses as a warm start."""
    n = s.cones
    for k in range(island.first, island.first + island.count):
        row, detail = s.rows[k], s.details[k]
        cone = n.cones[detail.cone]
        cone.start = cone.velocity = (
            velocity_at(s, row) + row.normal * row.bias + across(row.slip_bias, row.normal)
        )
        cone.before, cone.impulse_n, cone.impulse_t = (
            impulse_of(row) - detail.pending,
            row.impulse_n,
            row.impulse_t,
        )
        cone.response, cone.softness, cone.gain_n, cone.gain_t = (
            row.response,
            row.softness,
            row.gain,
            row.slip_gain,
        )
        cone.least, cone.friction, cone.mode, cone.heading = row.least, row.friction, OPEN, filled(0.0)
        cone.response_t = row.slip_response
        if row.turn_gain:
            _pose_couple(s, row, detail, n.cones[detail.cone + 1])
        n.is_loaded |= (
            dot(detail.pending, detail.pending) + dot(detail.pending_couple, detail.pending_couple) > 0
        )


@inlined
def take_impulses(s: Scene, row: ContactRow, detail: Detail) -> None:
    """Those of its cones."""
    cone = s.cones.cones[detail.cone]
    row.impulse_n, row.impulse_t, row.idle = cone.impulse_n, cone.impulse_t, 0
    if row.turn_gain:
        cone = s.cones.cones[detail.cone + 1]
        detail.couple = (cone.normal * cone.impulse_n + cone.impulse_t) * s.size
