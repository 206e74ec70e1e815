"""One advance of a live run where there is no Python. The run keeps one method, and the room that it has."""

from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.core.driver import FINISHED, PAUSED, RESTART, TRIGGERED
from polhode.runtime.core.exchange import REPORT, Exchange
from polhode.runtime.core.jit import Entry, compiled, enter, record_at
from polhode.runtime.core.record import Record
from polhode.runtime.replay.machine import Machine
from polhode.runtime.worlds.addresses import address_of

CRAWLING, ENDLESS_EVENTS = -2, -3  # Beside the driver's statuses.
_ATTEMPTS = 100_000
_LEAST_PROGRESS = 1e-7  # Of the advance, in so many attempts.
_AT_ONCE, _MOST_AT_ONCE = (
    1e-9,
    100,
)  # So many events within this part of the time set each other off for ever.

_with_contacts = record_at(ContactRun)


class Pilot(Record):
    exchange: Exchange
    exchange_entry: int
    firing: Machine  # It has a program for each Event, from x1 to x1.
    sweep_entry: int
    first_step: float  # After an Event, at a fixed step.


@compiled
def _empty_logs(p: Pilot) -> None:
    run = p.exchange.run
    if run.model.contacts:
        scene = _with_contacts(address_of(run)).scene
        scene.impact_count = scene.force_count = run.work.pause = 0


@compiled
def _fire(p: Pilot) -> int:
    run = p.exchange.run
    state, triggers = run.state, run.model.triggers
    for k in range(len(triggers)):
        if state.x1[triggers[k, 0]] > state.x1[triggers[k, 1]]:
            p.firing.schedule[0, 0] = k
            enter(p.sweep_entry, p.firing, 0)
    origin, taken, next_h = state.origin, state.taken, state.next_h
    status = enter(p.exchange.advance, run, RESTART)
    if run.model.keeps_grid:
        state.origin, state.taken = origin, taken
    state.next_h = p.first_step if state.fixed_step else next_h
    return status


@Entry
def advance(p: Pilot, request: int) -> int:
    """By the exchange's `dt`. Its inputs then have what the Events have set."""
    e, run = p.exchange, p.exchange.run
    run.work.sampled, before, in_a_row = 0, run.state.reached, 0
    status = first = enter(p.exchange_entry, e, _ATTEMPTS)
    while status in (PAUSED, TRIGGERED):
        progress, before = run.state.reached - before, run.state.reached
        if status == TRIGGERED:
            in_a_row = in_a_row + 1 if progress <= _AT_ONCE * abs(before) else 0
            status = ENDLESS_EVENTS if in_a_row > _MOST_AT_ONCE else _fire(p)
            if status != FINISHED:
                break
        elif not run.work.pause and progress < _LEAST_PROGRESS * e.dt:
            status = CRAWLING
            break
        _empty_logs(p)
        status = enter(e.advance, run, _ATTEMPTS)
    if status == FINISHED and first != FINISHED:
        enter(p.exchange_entry, e, REPORT)
    _empty_logs(p)
    for k in range(len(e.places) if status == FINISHED else 0):
        e.inputs[k] = run.state.x1[run.dynamics.held + e.places[k]]
    return status
