"""What the two kinds of time step share: how they measure a change in the velocities."""

import math

from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.core.jit import compiled
from polhode.runtime.core.record import Floats


@compiled
def typical_speed(run: ContactRun) -> float:
    s, state = run.scene, run.state
    return max(state.top_speed, state.top_spin * s.size, s.speed, math.sqrt(s.size * s.state.pull), 1e-150)


@compiled
def speed_of(run: ContactRun, change: Floats) -> float:
    """The size of a change in the velocities and states, as a speed. Its worst row is noted."""
    d, state, lengthwise, lever = run.dynamics, run.state, run.model.lengthwise, run.scene.size
    largest, total, worst = 0.0, 0.0, d.worst
    typical = typical_speed(run) if d.states > d.moving else 0.0
    for i in range(d.states):
        if i < d.moving:
            size = abs(change[i]) * (1.0 if lengthwise[i] else lever)
        else:
            size = abs(change[i]) * typical / max(state.top_states[i - d.moving], abs(state.x1[d.v + i]))
        total += size
        if size > largest:
            largest, worst = size, i
    d.worst = worst
    return largest if math.isfinite(total) else math.inf
