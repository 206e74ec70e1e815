"""Brakes: dry friction on a single coordinate, at a fixed step.

A robot has one in every joint, and always closed. So they go straight to Newton's method as cones, and are spared the
search, the matching and the rows that points need. That saves a quarter of a quadruped's step.
"""

from polhode.runtime.constraints.cones import OPEN
from polhode.runtime.constraints.scene import Scene
from polhode.runtime.core.jit import compiled
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import filled, vector

# The columns of the state's `brakes`: the last step's mean force, and as a point's `change` and `trend`.
_FORCE, _CHANGE, _TREND = range(3)
COLUMNS = 3


@compiled
def open_brakes(s: Scene, h: float) -> None:
    """Their cones follow those of the rows."""
    n = s.cones
    for k in range(len(s.model.brakes)):
        stop, cone, slope = s.stops[s.model.brakes[k]], n.cones[n.count + k], n.slopes[n.slope_count + k]
        port, most = s.ports[stop.port], h * s.rules[stop.rule].stiffness
        lever = s.jacobians[6 * port.first_column]
        slope.coordinate = n.mass.pattern.step_of[s.model.column_rows[port.first_column]]
        slope.velocity, cone.normal = vector(lever, 0.0, 0.0), stop.normal
        cone.first, cone.count, cone.is_couple, cone.pair = n.slope_count + k, 1, 0, stop.port
        cone.response_t = lever * lever / n.diagonal[slope.coordinate]
        cone.gain_t, cone.friction, cone.least, cone.impulse_n = 1 / cone.response_t, 1.0, most, most
        cone.response = cone.softness = cone.gain_n = cone.stiff_n = 0.0
        cone.next_n = most
        cone.impulse_t = vector(min(max(h * s.state.brakes[k, _FORCE], -most), most), 0.0, 0.0)
        cone.start = cone.velocity = port.last_v = port.v
        cone.mode, cone.heading, cone.before = OPEN, filled(0.0), filled(0.0)
    n.count, n.brakes = n.count + len(s.model.brakes), len(s.model.brakes)


@compiled
def apply_brakes(s: Scene) -> None:
    """After a solution, for the next one to start from."""
    n = s.cones
    for k in range(n.count - len(s.model.brakes), n.count):
        cone = n.cones[k]
        cone.start, cone.before, cone.heading = cone.velocity, cone.impulse_t, filled(0.0)


@compiled
def close_brakes(s: Scene, h: float, ledger: Floats) -> None:
    state, first = s.state, s.cones.count - len(s.model.brakes)
    share, growth = (h / (state.age + 0.5 * h), h / state.last_h) if state.last_h else (0.0, 0.0)
    for k in range(len(s.model.brakes)):
        stop, cone, kept = s.stops[s.model.brakes[k]], s.cones.cones[first + k], state.brakes[k]
        account, force = s.rules[stop.rule].account, cone.impulse_t[0] * (1 / h)
        before, after = s.ports[stop.port].last_v[0], cone.velocity[0]
        ledger[account] -= 0.5 * cone.impulse_t[0] * (before + after)
        s.slip_power[account] -= force * (after - before)
        change, earlier = (force - kept[_FORCE]) * share, kept[_CHANGE] * growth
        kept[_TREND] = max(min(change, earlier), min(max(change, earlier), 0.0))
        kept[_FORCE], kept[_CHANGE] = force, change


@compiled
def level_brakes(s: Scene) -> None:
    """Their forces then hold for the whole of the last step."""
    for k in range(len(s.model.brakes)):
        s.state.brakes[k, _TREND] = 0.0


@compiled
def note_brakes(s: Scene, t: float, share: float) -> None:
    """At this share of the last step."""
    for k in range(len(s.model.brakes)):
        stop, kept, note = s.stops[s.model.brakes[k]], s.state.brakes[k], s.forces[s.force_count]
        force, most = kept[_FORCE] + kept[_TREND] * (share - 0.5), s.rules[stop.rule].stiffness
        note.time, note.key, note.rule, note.b = t, s.model.brakes[k] - s.stop_count, stop.rule, stop.port
        note.force, note.normal, note.energy = (
            vector(min(max(force, -most), most), 0.0, 0.0),
            stop.normal,
            0.0,
        )
        note.position = note.axis = note.moment = filled(0.0)
        s.force_count += 1
