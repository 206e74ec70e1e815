"""Changes to the held values, by a clock or from outside. An entry of its own, as most models have none."""

from polhode.runtime.core.clocks import CHANGED, NOT_A_NUMBER
from polhode.runtime.core.events import hold_modes, interpolate
from polhode.runtime.core.jit import Entry, compiled, copy, enter, evaluate
from polhode.runtime.core.run import TICKED, TICKING, Run, tell, time_slack
from polhode.system.header import TIME

# Requests.
TICK = 0
UPDATE = 1  # From `change_time` on, which lies in the last step, hold the values in `updates`.
ASK_TRIGGERS = 2  # Gives whether an Event's condition has turned true.

GO_ON, START_AFRESH, NO_VALUE = range(3)


@compiled
def _note_stored(run: Run) -> None:
    if len(run.model.stored_plan):
        evaluate(run.model.stored_plan, run.state.x1, run.work.stored[0])


@compiled
def _after_change(run: Run, is_cut: bool) -> int:
    """x1 has new held values. Book as work what they have done to the energy."""
    model, state, stored = run.model, run.state, run.work.stored
    if len(model.stored_plan):
        evaluate(model.stored_plan, state.x1, stored[1])
        for i in range(stored.shape[1]):
            state.x1[run.dynamics.ledger + i] += stored[1, i] - stored[0, i]
    state.changed = 1
    if state.at_event:
        return GO_ON
    if is_cut or not ((model.keeps_grid or model.ramped) and state.fixed_step):
        return START_AFRESH
    if model.scan or model.stop_switch >= 0:  # A time step takes its forces afresh, and needs no start.
        hold_modes(run, state.x1)
    return GO_ON


@compiled
def _tick(run: Run) -> int:
    _note_stored(run)
    tell(run, TICKING)
    outcome = enter(run.model.tick, run, 0)
    tell(run, TICKED)
    return NO_VALUE if outcome == NOT_A_NUMBER else _after_change(run, False) if outcome == CHANGED else GO_ON


@compiled
def _update(run: Run) -> int:
    d, state, t = run.dynamics, run.state, run.work.change_time
    is_cut = abs(t - state.x1[TIME]) > time_slack(run, t)
    if is_cut:
        interpolate(run, t)
        copy(run.work.probe, state.x1)
        state.at_event = 0
    _note_stored(run)
    copy(run.work.updates, state.x1[d.held : d.modes])
    return _after_change(run, is_cut)


@compiled
def _is_triggered(run: Run) -> int:
    """Those whose conditions are false may act again."""
    x, triggers, found = run.state.x1, run.model.triggers, 0
    for k in range(len(triggers)):
        met, held_before = triggers[k, 0], triggers[k, 1]
        x[held_before] *= x[met]
        found |= x[met] > x[held_before]
    return found


@Entry
def change(run: Run, request: int) -> int:
    return _tick(run) if request == TICK else _update(run) if request == UPDATE else _is_triggered(run)
