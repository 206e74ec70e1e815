"""Whether a run at a fixed step has diverged, from its ledger. Python calls these as they are, and an FMU compiled.

A ledger is four numbers in J: the energy in motion and strain, the potential, the work, and the losses.
"""

import math

from polhode.runtime.core.jit import compiled
from polhode.runtime.core.record import Floats

STORED, POTENTIAL, WORK, DISSIPATED = range(4)
MOST, UNSOUND_GROWTH = range(2)  # What an audit remembers. They begin at 0 and 1.
STILL = 1e-6  # Of the model's size, in a step. Below that the energy may be all rounding.
# Of the speeds at two audits: the less, the nearer the energy is to its bound.
_LEAST_RATIO, _SPEED_RATIO = 1.2, 10.0
_UNSOUND = 0.25  # The residual's share of the energy in play at which the ledger no longer adds up.
_GROWTH = 100.0  # Of all that was put in.
# A user's law books its power as work, which then diverges too. No sudden load keeps the ledger unsound
# while the speeds grow by so much.
_MOST_UNSOUND_GROWTH = 1e4
_MOST_OVERSHOOT = 1e8  # Of the energy, in the first steps of "alpha" on what they cannot resolve.
# Of that overshoot, a step. Nearer to 1 there is hardly any, and it must not last for ever.
_SLOWEST_DECAY = 0.95


@compiled
def overshoot_of_alpha(spectral_radius: float, steps: int) -> float:
    return _MOST_OVERSHOOT * math.pow(min(spectral_radius, _SLOWEST_DECAY), 2.0 * steps)


@compiled
def residual_of(start: Floats, now: Floats) -> float:
    gained, raised = now[STORED] - start[STORED], now[POTENTIAL] - start[POTENTIAL]
    return float(gained + raised - (now[WORK] - start[WORK]) + (now[DISSIPATED] - start[DISSIPATED]))


@compiled
def _in_play(start: Floats, now: Floats) -> float:
    most = abs(now[STORED])
    for k in range(len(now)):
        most = max(most, abs(now[k] - start[k]))
    return float(most)


@compiled
def is_sound(start: Floats, now: Floats) -> bool:
    return abs(residual_of(start, now)) <= _UNSOUND * _in_play(start, now)


@compiled
def next_growth(memory: Floats, start: Floats, now: Floats, switched_in: float, overshoot: float) -> float:
    """By how much the speeds may grow before the next audit, or 0 if the run has diverged.

    It is 1 while only the method's `overshoot`, a factor, excuses the energy. `switched_in` is the energy that the
    first state has gained by the time alone, which no power books. A sound ledger does not need it.
    """
    if is_sound(start, now):
        memory[MOST], memory[UNSOUND_GROWTH] = max(memory[MOST], _in_play(start, now)), 1.0
        return _SPEED_RATIO
    memory[MOST], residual = max(memory[MOST], switched_in), residual_of(start, now)
    supplied = abs(start[STORED]) + abs(now[WORK] - start[WORK]) + max(start[POTENTIAL] - now[POTENTIAL], 0.0)
    allowed = float(_GROWTH * max(memory[MOST], supplied))
    if allowed < residual < allowed * overshoot:
        return 1.0
    if not (residual <= allowed and memory[UNSOUND_GROWTH] < _MOST_UNSOUND_GROWTH):
        return 0.0
    growth = min(max(math.sqrt(allowed / abs(residual)), _LEAST_RATIO), _SPEED_RATIO)
    memory[UNSOUND_GROWTH] *= growth
    return growth
