"""Lasting contact as more kernels in a method's plans. The methods themselves know nothing of it."""

import math

from polhode.runtime.constraints.touches import ASLEEP, GRIPS, MOVING, OPEN
from polhode.runtime.core.dynamics import SHIFT, factorize_mass
from polhode.runtime.core.jit import Native, as_array, call_kernel, compiled, copy, enter, evaluate
from polhode.runtime.core.record import Floats, Numbers
from polhode.runtime.core.vector import dot
from polhode.runtime.lasting.glimpses import glimpse
from polhode.runtime.lasting.workspace import SOLVE, LastingRun
from polhode.runtime.linalg.sparse import solve
from polhode.system.header import TIME

# In place of a kernel's count: where it stands.
RESIDUAL = 0  # In an implicit method's pass, away from where the accelerations were last taken.
ACCELERATION = 1  # After the kernels of that pass, with the mass matrix factorised.
FORWARD = 2  # Alone in that pass.


@compiled
def take_state(run: LastingRun, x: Floats) -> None:
    """Make it the workspace's, with the mass matrix factorised there."""
    d, w = run.dynamics, run.lasting
    copy(x, w.x[: d.a])
    if len(w.block_plan):
        plan = w.block_plan
        call_kernel(plan[0, 0], plan[0, 1], plan[0, 2], plan[0, 3], w.x, w.block)
        return
    factorize_mass(d, w.x, SHIFT)
    evaluate(w.own_plan, w.x, w.free)


@Native
def add_forces(count: int, run: LastingRun, data: int, state: Numbers, out: Numbers) -> None:
    d, w, engaged = run.dynamics, run.lasting, run.state.engaged
    x, result = as_array(state, d.a), as_array(out, d.rows)
    if count == FORWARD or (engaged and count == RESIDUAL):
        take_state(run, x)
    elif engaged:
        copy(x, w.x[: d.a])
        copy(result, w.free)
    if engaged and not enter(w.respond, run, SOLVE):
        result[0] = math.nan
        return
    if engaged and count != RESIDUAL:
        glimpse(run, x[TIME])
    if count == FORWARD:
        for i in range(d.rows):
            result[i] = w.net[i] if engaged else -w.free[i]
        solve(d.mass, result)
    elif engaged:
        for i in range(d.moving):
            result[i] = (result[i] - w.free[i]) - w.net[i]


@Native
def add_losses(count: int, run: LastingRun, data: int, state: Numbers, out: Numbers) -> None:
    if not run.state.engaged:
        return
    d, s, w = run.dynamics, run.scene, run.lasting
    powers = as_array(out, d.a - d.ledger)
    if count == RESIDUAL:
        take_state(run, as_array(state, d.a))
        enter(w.respond, run, SOLVE)
    for k in range(s.state.course[0].count):
        touch, at, bearing = s.state.touches[k], w.places[k], w.bearings[k]
        if touch.mode >= ASLEEP or touch.mode == OPEN:
            continue
        loss = (bearing.elastic - bearing.force_n) * dot(at.velocity, at.normal) if touch.weight else 0.0
        for i in range(GRIPS * k, GRIPS * k + touch.grips):
            if s.state.grips[i].mode == MOVING:
                loss -= dot(w.tractions[i].force, w.tractions[i].motion)
        powers[s.rules[touch.rule].account] += loss
