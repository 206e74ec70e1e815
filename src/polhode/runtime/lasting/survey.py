"""The touches at one state: their places, the directions of their friction, and the lines that hold them."""

import math

from polhode.runtime.collision.places import Place, on_stop, place
from polhode.runtime.collision.point import Rule
from polhode.runtime.constraints.ports import load_jacobians, load_ports, read_ports, three
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.constraints.springs import SHEAR
from polhode.runtime.constraints.touches import (
    ASLEEP,
    BRAKED,
    CLOSED,
    DRAINING,
    GRIPS,
    IDLE,
    MOVING,
    PRESSED,
    ROLL,
    SLIP,
    SPIN,
    STUCK,
    Grip,
    Touch,
)
from polhode.runtime.core.jit import compiled, evaluate, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import Vector, across, cross, dot, filled, norm, vector
from polhode.runtime.lasting.workspace import MOST_LINES, Bearing, Lasting, LastingRun, Line, Traction


@inlined
def coefficient_of(s: Scene, rule: Rule, kind: int) -> float:
    return rule.friction if kind == SLIP else (rule.rolling if kind == ROLL else rule.spinning) / s.size


@inlined
def part_for(s: Scene, kind: int, n: Vector, linear: Vector, angular: Vector) -> Vector:
    """What a grip resists of a motion."""
    return (
        n * (dot(angular, n) * s.size)
        if kind == SPIN
        else across(linear if kind == SLIP else angular * s.size, n)
    )


@inlined
def _orient(s: Scene, grip: Grip, traction: Traction, at: Place, kind: int) -> None:
    """A slip that keeps to its line but for noise has that direction, however slow it is."""
    n = at.normal
    along = n * grip.binormal[0] if kind == SPIN else cross(grip.binormal, n)
    traction.along = traction.direction = along = along / norm(along)
    traction.beside = beside = filled(0.0) if kind == SPIN else cross(n, along)
    traction.motion = motion = part_for(s, kind, n, at.velocity, at.spin)
    forward, sideways = dot(motion, along), dot(motion, beside)
    excess = abs(sideways) - (0.0 if grip.veers else s.state.course[0].creep)
    if excess > 0 and grip.mode == MOVING:
        direction = along * abs(forward) + beside * math.copysign(excess, sideways * forward)
        traction.direction = direction / norm(direction)


@inlined
def _point_rate(s: Scene, w: Lasting, port: int, lever: Vector, at: Place) -> Vector:
    """The rate of the velocity that a port has at a moving point."""
    own = s.ports[port]
    return (
        three(w.biases, 6 * port, 1)
        + cross(three(w.biases, 6 * port + 3, 1), lever)
        + cross(own.w, at.position_rate - own.v)
    )


@inlined
def _seen_from_the_normal(at: Place, value: Vector, rate: Vector) -> Vector:
    return rate + at.normal * dot(at.normal_rate, value) - at.normal_rate * dot(at.normal, value)


@inlined
def pressure(rule: Rule, at: Place) -> float:
    """A compliant point's force, but for a factor that is not negative."""
    return -rule.stiffness * at.gap - rule.damping * dot(at.velocity, at.normal)


@inlined
def _give_force(touch: Touch, rule: Rule, at: Place, bearing: Bearing) -> None:
    bearing.force_n = bearing.elastic = 0.0
    if touch.mode == PRESSED or touch.mode == DRAINING:
        factor = touch.weight * (1.0 if rule.exponent == 1 else math.sqrt(max(-at.gap, 0.0)))
        bearing.elastic = -factor * rule.stiffness * at.gap
        bearing.force_n = factor * pressure(rule, at) if touch.mode == PRESSED else 0.0


@inlined
def _survey_row(s: Scene, w: Lasting, k: int) -> None:
    """A declared row is a slide along x, so little need be done."""
    touch, at, bearing, traction = s.state.touches[k], w.places[k], w.bearings[k], w.tractions[GRIPS * k]
    on_stop(s.base, s.state.features[2 * k + 1], at)
    bearing.bias, bearing.spin_bias = vector(w.biases[6 * touch.b], 0.0, 0.0), filled(0.0)
    bearing.force_n, bearing.elastic = s.rules[touch.rule].stiffness * (touch.mode == BRAKED), 0.0
    traction.along = traction.direction = cross(s.state.grips[GRIPS * k].binormal, at.normal)
    traction.motion, traction.coefficient = at.velocity, 1.0
    traction.beside = traction.force = filled(0.0)


@inlined
def _survey_point(s: Scene, w: Lasting, k: int) -> None:
    touch, at, bearing, features = s.state.touches[k], w.places[k], w.bearings[k], s.state.features
    if touch.is_followed:
        place(s.base, features[2 * k], features[2 * k + 1], touch.normal, at)
    rule = s.rules[touch.rule]
    rate = _point_rate(s, w, at.b, at.lever_b, at) - _point_rate(s, w, at.a, at.lever_a, at)
    turning = three(w.biases, 6 * at.b + 3, 1) - three(w.biases, 6 * at.a + 3, 1)
    bearing.bias = _seen_from_the_normal(at, at.velocity, rate)
    bearing.spin_bias = _seen_from_the_normal(at, at.spin, turning)
    _give_force(touch, rule, at, bearing)
    for kind in range(touch.grips):
        traction = w.tractions[GRIPS * k + kind]
        traction.coefficient, traction.force = coefficient_of(s, rule, kind), filled(0.0)
        _orient(s, s.state.grips[GRIPS * k + kind], traction, at, kind)


@compiled
def survey(run: LastingRun) -> None:
    s, w = run.scene, run.lasting
    if len(w.block_plan):
        read_ports(s)
    else:
        load_ports(s, w.x)
        load_jacobians(s, w.x)
        evaluate(w.bias_plan, w.x, w.biases)
    for k in range(s.state.course[0].count):
        touch, bearing = s.state.touches[k], w.bearings[k]
        bearing.is_shared, bearing.loss, bearing.wanted_n = 0, 0.0, 0.0
        if touch.mode < ASLEEP and touch.key < 0:
            _survey_row(s, w, k)
        elif touch.mode < ASLEEP:
            _survey_point(s, w, k)


@compiled
def _add_line(s: Scene, w: Lasting, touch: int, grip: int, linear: Vector, angular: Vector) -> Line:
    line, at, count = w.lines[w.line_count], w.places[touch], w.slope_count
    line.touch, line.grip, line.first, line.bears, line.bit = touch, grip, count, 1.0, 1
    line.bias = dot(linear, w.bearings[touch].bias) + dot(angular, w.bearings[touch].spin_bias)
    for side in range(2 if at.a else 1):
        port, sense = s.ports[at.a if side else at.b], -1.0 if side else 1.0
        force, torque = linear * sense, (cross(at.lever_a if side else at.lever_b, linear) + angular) * sense
        first, columns = 6 * port.first_column, port.columns
        for j in range(columns):
            by_force, by_torque = (
                three(s.jacobians, first + j, columns),
                three(s.jacobians, first + j + 3 * columns, columns),
            )
            w.slopes[count + j] = dot(by_force, force) + dot(by_torque, torque)
            w.slope_rows[count + j] = s.model.column_rows[port.first_column + j]
        count += columns
    line.count, w.slope_count, w.line_count = count - line.first, count, w.line_count + 1
    return line


@inlined
def _add_friction(s: Scene, w: Lasting, k: int, normal: Vector) -> Line:
    """That of a touch's moving grips for a unit of normal force, along with this force."""
    linear, angular = normal, filled(0.0)
    for kind in range(s.state.touches[k].grips):
        traction = w.tractions[GRIPS * k + kind]
        if s.state.grips[GRIPS * k + kind].mode == MOVING and kind == SLIP:
            linear -= traction.direction * traction.coefficient
        elif s.state.grips[GRIPS * k + kind].mode == MOVING:
            angular -= traction.direction * (traction.coefficient * s.size)
    return _add_line(s, w, k, -1, linear, angular)


@inlined
def has_moving_grip(s: Scene, k: int) -> bool:
    grips = s.state.grips
    return (
        grips[GRIPS * k].mode == MOVING
        or grips[GRIPS * k + 1].mode == MOVING
        or grips[GRIPS * k + 2].mode == MOVING
    )


@inlined
def share_matters(s: Scene, k: int) -> bool:
    """Whether the motion depends on how a touch shares its load: by its own friction, or by that of a joint."""
    return has_moving_grip(s, k) or (s.loads.count > 0 and s.state.touches[k].key < 0)


@inlined
def add_loads(w: Lasting, line: Line, force: float, by_row: Floats) -> None:
    for e in range(line.first, line.first + line.count):
        by_row[w.slope_rows[e]] += w.slopes[e] * force


@inlined
def _add_held(s: Scene, w: Lasting, k: int, of_basis: bool) -> None:
    touch, zero = s.state.touches[k], filled(0.0)
    if (touch.mode == CLOSED or touch.mode == IDLE) and (touch.in_basis != 0) == of_basis:
        line = _add_line(s, w, k, -1, w.places[k].normal, zero)
        line.direction, line.bears = w.places[k].normal, 1.0 * (touch.mode == CLOSED)
    for kind in range(touch.grips):
        grip, traction = s.state.grips[GRIPS * k + kind], w.tractions[GRIPS * k + kind]
        for bit in range(1, (2 if kind == SPIN or touch.key < 0 else 3) if grip.mode == STUCK else 1):
            if (grip.in_basis & bit != 0) == of_basis:
                e = traction.along if bit == 1 else traction.beside
                line = _add_line(
                    s, w, k, kind, e if kind == SLIP else zero, zero if kind == SLIP else e * s.size
                )
                line.direction, line.bit, line.bears = e, bit, SHEAR


@compiled
def _add_cluster(s: Scene, w: Lasting, first: int, end: int) -> bool:
    """Of the touches that are listed here. False if it is too large."""
    touches, cluster = s.state.touches, w.clusters[w.cluster_count]
    cluster.first = w.line_count
    for of_basis in (True, False):
        for i in range(first, end):
            _add_held(s, w, touches[i].listed, of_basis)
            if w.line_count - cluster.first > MOST_LINES:
                return False
        cluster.rank = w.line_count - cluster.first if of_basis else cluster.rank
    cluster.count = w.line_count - cluster.first
    for i in range(cluster.count):
        line = w.lines[cluster.first + i]
        if line.grip < 0 and line.bears and has_moving_grip(s, line.touch):
            _add_friction(s, w, line.touch, filled(0.0)).follows = i
    cluster.width, w.cluster_count = w.line_count - cluster.first, w.cluster_count + (cluster.count > 0)
    return True


@inlined
def is_braking(s: Scene, k: int) -> bool:
    """Whether it is a friction row that slips, whose force is known."""
    return s.state.touches[k].mode == BRAKED and s.state.grips[GRIPS * k].mode == MOVING


@inlined
def add_braking(s: Scene, w: Lasting, k: int, by_row: Floats) -> None:
    if is_braking(s, k):
        port, force = s.ports[s.state.touches[k].b], w.tractions[GRIPS * k].along[0] * w.bearings[k].force_n
        for j in range(port.columns):
            by_row[s.model.column_rows[port.first_column + j]] -= (
                s.jacobians[6 * port.first_column + j] * force
            )


@compiled
def arrange(s: Scene, w: Lasting) -> bool:
    """Make the lines, and leave in `net` the forces that are given. False if an island is too large."""
    touches, count, first = s.state.touches, s.state.course[0].count, 0
    for i in range(len(w.net)):
        w.net[i] = -w.free[i]
    for k in range(count):
        w.line_count = w.slope_count = 0
        if touches[k].mode == ASLEEP:
            for number in (touches[k].a, touches[k].b):
                port = s.ports[number]
                for j in range(port.first_column, port.first_column + port.columns):
                    w.net[s.model.column_rows[j]] = 0.0
        elif touches[k].mode == PRESSED:
            add_loads(w, _add_friction(s, w, k, w.places[k].normal), w.bearings[k].force_n, w.net)
        else:
            add_braking(s, w, k, w.net)
    w.line_count = w.slope_count = w.cluster_count = 0
    while first < count:
        touch, end = touches[touches[first].listed], first + 1
        while end < count and touches[touches[end].listed].island == touch.island:
            end += 1
        if touch.mode != ASLEEP and not _add_cluster(s, w, first, end):
            return False
        first = end
    return True
