"""The work that drivers do against an impulse."""

import math

from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.core.jit import compiled, evaluate
from polhode.runtime.core.record import Floats


@compiled
def book_impulse(run: ContactRun, change: Floats) -> None:
    """From the change in x1's velocities and the constraints' impulses. It uses x1's accelerations up."""
    d, s, state, x = run.dynamics, run.scene, run.state, run.state.x1
    for i in range(d.rows):
        x[d.a + i] = 0.0
    evaluate(d.power_plan, x, state.power0)
    # Accelerations and reactions on the scale of the forces, so that the difference in power keeps its digits.
    scale = 2.0 ** math.ceil(math.log2(1e3 * s.speed / s.size + 1))
    for i in range(d.rows):
        x[d.a + i] = change[i] * scale
    evaluate(d.power_plan, x, state.power1)
    for i in range(len(state.power1)):
        x[d.ledger + i] += (state.power1[i] - state.power0[i]) / scale
