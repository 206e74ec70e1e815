"""How long a time step may be."""

import math

from polhode.runtime.constraints.scene import GROWTH, RINGING_STEP, TRAVEL, Scene
from polhode.runtime.core.jit import compiled

FIRST_STEP = 0.05  # Of a coarse step, for the two halves.
# The longest steps: in the time to travel the scene's size, and in that to fall by it.
_COMPLIANT_TRAVEL, _COARSE_SHARE = 0.1, 0.2
_FALL, _COARSE_FALL = 0.2, 0.03
_NO_LIMIT = 1e30


@compiled
def limit_steps(s: Scene) -> None:
    model, state = s.model, s.state
    state.coarse = state.stepping and (state.spell > 0 or (model.crowded and not state.course[0].is_fine))
    longest = min(model.longest, GROWTH * state.coarse_h) if state.landing else model.longest
    if model.given_step:
        travel = TRAVEL * s.size / s.speed if state.coarse else math.inf
        state.coarse_h = min(model.given_step, longest, travel)
        state.next_h = min(state.next_h, state.coarse_h) if state.stepping else state.next_h
        return
    falling = math.sqrt(s.size / state.pull)
    travel = (_COMPLIANT_TRAVEL if model.has_compliant else TRAVEL) * s.size / s.speed
    travel = min(travel, RINGING_STEP / state.ringing, longest)
    share = 1.0 if model.crowded or model.has_compliant else _COARSE_SHARE
    state.coarse_h = min(share * travel, _COARSE_FALL * falling, _NO_LIMIT)
    if state.stepping:
        state.max_step = state.coarse_h if state.coarse else min(travel, _FALL * falling)
        if state.coarse_h < _NO_LIMIT:
            state.next_h = max(state.next_h, 1e-4 * state.coarse_h)
