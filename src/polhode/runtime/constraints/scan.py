"""Finding the first impact in a step, on the method's own interpolant, by strides that cannot pass one."""

import math

from polhode.runtime.collision.geometry import ROUNDING, TOUCH
from polhode.runtime.collision.point import DRY, RIGID
from polhode.runtime.constraints.points import CLOSED, find_points, slow
from polhode.runtime.constraints.ports import load_ports
from polhode.runtime.constraints.scene import RUNAWAY, ContactRun, Scene
from polhode.runtime.core.events import interpolate
from polhode.runtime.core.jit import Entry, compiled, enter
from polhode.runtime.core.run import MARK
from polhode.runtime.core.vector import dot, norm
from polhode.system.header import TIME

_LARGEST_TURN = 0.25  # Between two looks, in rad: no corner then comes from out of sight.
_RATION = 200  # Of looks in a step, after which a graze may be as deep as the next.
_HASTE = 2000  # From so many looks on, each sees twice as far as the last.
_MOST_LOOKS = 100_000  # In a fixed step. More come only of a motion that has run away.
_GRAZE = 2e-5  # Of the scene's size.
_LOCATED = 1e-3 * TOUCH  # The gap that is left at an impact: far within what counts as touching.


@compiled
def _bound_accelerations(run: ContactRun) -> None:
    """Twice the most that the step's thirds show, with what turning adds."""
    s, t0, h = run.scene, run.state.x0[TIME], run.state.x1[TIME] - run.state.x0[TIME]
    is_bound = s.model.mechanism_count or s.model.minimal or run.state.engaged
    parts = 3 if is_bound and not s.state.stepping else 1
    for look in range(parts + 1):
        interpolate(run.base, run.state.x1[TIME] if look == parts else t0 + h * look / parts)
        load_ports(s, run.work.probe)
        for k in range(1, s.port_count):
            port = s.ports[k]
            change = (norm(port.v - port.last_v) + norm(port.w - port.last_w) * port.reach) * parts / h
            swerve = 2 * change + 1.5 * dot(port.w, port.w) * port.reach
            port.swerve, port.last_v, port.last_w = max(port.swerve, swerve) if look else 0.0, port.v, port.w


@compiled
def _look(s: Scene, cushion: float) -> tuple[float, float, float]:
    """The safe stride; and for the approaching point that closes first, the time until then and its speed."""
    stride, until, speed = math.inf, math.inf, 0.0
    for k in range(s.point_count):
        p = s.points[k]
        kind, a, b, u = s.rules[p.rule].kind, s.ports[p.a], s.ports[p.b], dot(p.velocity, p.normal)
        noise = slow(s, p) + 4 * s.state.step_error if s.state.stepping else 1e-3 * slow(s, p)
        guarded = p.key < 0 and s.model.guarded and not (s.state.stepping or s.state.course[0].is_on)
        if (
            kind == DRY
            or guarded
            or p.row >= 0
            or (s.state.stepping and (kind != RIGID or (abs(u) < noise and p.closed)))
        ):
            continue
        if u < -noise and p.gap < -u * until:
            until, speed = p.gap / -u, -u
        turning = (norm(a.w) if a.reach else 0.0) + (norm(b.w) if b.reach else 0.0)
        swerve, room = a.swerve + b.swerve + 2 * turning * norm(p.velocity), max(p.gap, 0.0) + cushion
        root = math.sqrt(u * u + 2 * swerve * room)
        stride = min(stride, 2 * room / (root - u) if u <= 0 else (u + root) / swerve)
    return min(stride, until), until, speed


@compiled
def _first_impact(run: ContactRun) -> float:
    """Its time, or infinity if the step has none."""
    s, t, end = run.scene, run.state.x0[TIME], run.state.reached
    _bound_accelerations(run)
    before, after, looks, lookahead = t, math.inf, 0, s.model.lookahead
    while not s.fault:
        interpolate(run.base, t)
        load_ports(s, run.work.probe)
        swerve = 0.0
        for k in range(1, s.port_count):
            swerve = max(swerve, s.ports[k].swerve)
        window = min(
            end - t,
            _LARGEST_TURN / s.spin,
            lookahead / s.speed,
            math.sqrt(lookahead / swerve),
        )
        find_points(s, window, 0.0)
        for k in range(s.point_count):
            s.points[k].closed = s.points[k].gap < CLOSED * s.size + 4 * s.state.step_error * run.state.h
        if run.state.engaged:
            enter(run.model.contacts, run, MARK)
        looks += 1
        if looks > _HASTE and window * s.speed > 0.5 * lookahead:
            lookahead *= 2
        if looks > _MOST_LOOKS and run.state.fixed_step:
            s.fault = RUNAWAY
        stride, until, speed = _look(s, s.size * (0.5 * TOUCH if looks < _RATION else _GRAZE))
        tick = 2 * ROUNDING * abs(t)
        close = max((_LOCATED * s.size + 2 * ROUNDING * s.extent) / speed, tick) if speed else 0.0
        if until <= close and min(-until, t - before) <= close:
            return t
        if until < 0:
            after, t = t, t + until if t + until > before else 0.5 * (before + t)
        elif t >= end:
            break
        elif after - t <= 2 * tick:
            return after
        else:
            before, t = t, min(t + max(min(stride, window), tick), end)
            t = t if t < after else after if looks % 2 else 0.5 * (before + after)
    return math.inf


@Entry
def scan(run: ContactRun, request: int) -> int:
    run.scene.impact_time = _first_impact(run)
    return 0
