"""Between a model's coordinates and its ports."""

import math

from polhode.runtime.collision.point import Port
from polhode.runtime.constraints.scene import ENTANGLED, MOST_TOUCHING, Scene
from polhode.runtime.core.jit import call_kernel, compiled, evaluate, inlined
from polhode.runtime.core.record import Floats, IntRows
from polhode.runtime.core.vector import Matrix3, Vector, absolute, dot, filled, largest, norm, of_rows, vector
from polhode.runtime.linalg.sparse import solve_exactly


@inlined
def _evaluate(s: Scene, plan: IntRows, x: Floats, out: Floats) -> None:
    """A tree's one kernel stores all that is not always zero, so nothing need be cleared."""
    if s.model.minimal and len(plan):
        call_kernel(plan[0, 0], plan[0, 1], plan[0, 2], plan[0, 3], x, out)
    else:
        evaluate(plan, x, out)


@compiled
def load_jacobians(s: Scene, x: Floats) -> None:
    _evaluate(s, s.model.jacobian_plan, x, s.jacobians)


@compiled
def load_ports(s: Scene, x: Floats) -> None:
    _evaluate(s, s.model.port_plan, x, s.port_values)
    read_ports(s)


@compiled
def read_ports(s: Scene) -> None:
    speed = spin = 0.0
    extent = s.size
    for k in range(1, s.port_count):
        port, reading = s.ports[k], s.readings[k]
        port.position, port.rotation = reading.position, reading.rotation
        port.v, port.w = reading.velocity, reading.angular_velocity
        turning = norm(port.w) if port.reach else 0.0
        port.speed = norm(port.v) + turning * port.reach
        if port.freedoms == 1:  # A mass that whirls on a rope does not move along it, and yet sets the pace.
            port.speed += math.sqrt(port.rotation[2][0])
        speed, spin = max(speed, port.speed), max(spin, turning)
        extent = max(extent, largest(absolute(port.position)) + port.reach)
    s.speed, s.spin, s.extent = speed, spin, extent


@compiled
def note_pulls(s: Scene, accelerations: Floats, scale: float) -> None:
    """From the accelerations without contact, with the Jacobians loaded."""
    state, most = s.state, 0.0
    for k in range(1, s.port_count):
        port = s.ports[k]
        linear, angular = rates(s, port, accelerations)
        state.pulls[k] = scale * (norm(linear) + norm(angular) * port.reach)
        most = max(most, state.pulls[k])
    state.pull = most


@compiled
def add_rates(s: Scene, by_row: Floats, scale: float) -> None:
    for k in range(1, s.port_count):
        port = s.ports[k]
        linear, angular = rates(s, port, by_row)
        port.v, port.w = port.v + linear * scale, port.w + angular * scale


@inlined
def three(values: Floats, first: int, stride: int) -> Vector:
    return vector(values[first], values[first + stride], values[first + 2 * stride])


@inlined
def _column(s: Scene, port: Port, j: int, first_row: int) -> Vector:
    k, values = 6 * port.first_column + first_row * port.columns + j, s.jacobians
    return three(values, k, port.columns)


@inlined
def column_at(s: Scene, port: Port, j: int) -> tuple[Vector, Vector]:
    return _column(s, port, j, 0), _column(s, port, j, 3)


@compiled
def rates(s: Scene, port: Port, by_row: Floats) -> tuple[Vector, Vector]:
    linear = angular = filled(0.0)
    for j in range(port.columns):
        rate = by_row[s.model.column_rows[port.first_column + j]]
        linear, angular = linear + _column(s, port, j, 0) * rate, angular + _column(s, port, j, 3) * rate
    return linear, angular


@compiled
def _add_load(s: Scene, port: Port, force: Vector, torque: Vector, by_row: Floats) -> None:
    for j in range(port.columns):
        load = dot(_column(s, port, j, 0), force) + dot(_column(s, port, j, 3), torque)
        by_row[s.model.column_rows[port.first_column + j]] += load


@compiled
def deliver(s: Scene, scale: float, by_row: Floats) -> None:
    """Add what has gathered at the ports to the rows' loads, and empty them."""
    for k in range(1, s.port_count):
        port = s.ports[k]
        if largest(absolute(port.force) + absolute(port.torque)) > 0:
            _add_load(s, port, port.force * scale, port.torque * scale, by_row)
            port.force = port.torque = filled(0.0)


@compiled
def _with_row(matrix: Matrix3, k: int, row: Vector) -> Matrix3:
    return of_rows(row if k == 0 else matrix[0], row if k == 1 else matrix[1], row if k == 2 else matrix[2])


@compiled
def _probe(s: Scene, rank: int, direction: int) -> None:
    """Strike the port of this rank in every mechanism at once, and note how all the others answer."""
    work, k, any_free = s.work, direction % 3, False
    unit, zero = vector(k == 0, k == 1, k == 2), filled(0.0)
    for i in range(len(work)):
        work[i] = 0.0
    for m in range(s.model.mechanism_count):
        if rank < s.mechanisms[m].count:
            port = s.ports[s.members[s.mechanisms[m].first + rank]]
            _add_load(s, port, unit if direction < 3 else zero, zero if direction < 3 else unit, work)
            any_free |= direction < port.freedoms
    if not any_free:  # They are all joints, whose responses are read in the first row alone.
        return
    solve_exactly(s.matrix, work)
    for m in range(s.model.mechanism_count):
        mechanism = s.mechanisms[m]
        for i in range(mechanism.count if rank < mechanism.count else 0):
            v, w = rates(s, s.ports[s.members[mechanism.first + i]], work)
            response = s.responses[mechanism.first_response + rank * mechanism.count + i]
            if direction < 3:
                response.v_by_force = _with_row(response.v_by_force, k, v)
                response.w_by_force = _with_row(response.w_by_force, k, w)
            else:
                response.v_by_torque = _with_row(response.v_by_torque, k, v)
                response.w_by_torque = _with_row(response.w_by_torque, k, w)


@compiled
def find_responses(s: Scene) -> None:
    most = count = 0
    for m in range(s.model.mechanism_count):
        mechanism = s.mechanisms[m]
        mechanism.first_response, most = count, max(most, mechanism.count)
        count += mechanism.count * mechanism.count
    if most > MOST_TOUCHING:
        s.fault = ENTANGLED
        return
    for rank in range(most):
        for direction in range(6):
            _probe(s, rank, direction)


@inlined
def _within_mechanism(s: Scene, port: Port, at: Port, force: Vector, torque: Vector) -> tuple[Vector, Vector]:
    mechanism = s.mechanisms[at.mechanism]
    response = s.responses[mechanism.first_response + at.rank * mechanism.count + port.rank]
    if at.freedoms == 1:
        return response.v_by_force[0] * force[0], response.w_by_force[0] * force[0]
    return (
        force @ response.v_by_force + torque @ response.v_by_torque,
        force @ response.w_by_force + torque @ response.w_by_torque,
    )


@inlined
def transfer(s: Scene, to: int, at: int, force: Vector, torque: Vector) -> tuple[Vector, Vector]:
    """One port's change in velocity and spin for an impulse at another, or at itself."""
    port = s.ports[to]
    if port.mechanism < 0 and to == at:
        return port.inverse_mass * force, port.inverse_inertia @ torque
    if port.mechanism >= 0 and port.mechanism == s.ports[at].mechanism:
        return _within_mechanism(s, port, s.ports[at], force, torque)
    return filled(0.0), filled(0.0)


@compiled
def _push_mechanism(s: Scene, at: Port, force: Vector, torque: Vector) -> None:
    mechanism = s.mechanisms[at.mechanism]
    for i in range(mechanism.first, mechanism.first + mechanism.count):
        port = s.ports[s.members[i]]
        v, w = _within_mechanism(s, port, at, force, torque)
        port.v, port.w = port.v + v, port.w + w


@inlined
def push(s: Scene, port: Port, force: Vector, torque: Vector) -> None:
    if port.mechanism < 0:
        port.v, port.w = port.v + port.inverse_mass * force, port.w + port.inverse_inertia @ torque
    else:
        _push_mechanism(s, port, force, torque)
