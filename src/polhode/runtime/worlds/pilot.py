"""One advance of a live run where there is no Python. What Python would set up on the way, it takes from tables."""

from polhode.runtime.constraints.scene import ContactRun
from polhode.runtime.core.driver import FASTER, FINISHED, PAUSED, SWITCH_METHOD, TOUCHED, TRIGGERED
from polhode.runtime.core.dynamics import largest_gap, rounding
from polhode.runtime.core.exchange import REPORT, Exchange
from polhode.runtime.core.jit import Entry, compiled, copy, enter, record_at
from polhode.runtime.core.record import IntRows, Record
from polhode.runtime.core.run import LEAPFROG, TWO_HALVES
from polhode.runtime.core.steering import AT_ONCE, EQUIP, EQUIPPED, MOST_AT_ONCE, Steering
from polhode.runtime.replay.machine import Machine
from polhode.runtime.worlds.addresses import address_of, store
from polhode.runtime.worlds.auditor import Auditor, has_diverged, open_audit

STEP, RESTORED = range(2)  # Requests. After the second, the state and `setup` are those of another time.
CRAWLING, ENDLESS_EVENTS, ACROSS_A_GAP, NO_SETUP = -2, -3, -4, -5  # Beside the driver's statuses.
HAS_CONTACTS, KIND, IS_IMPLICIT, WORDS = range(4)  # The columns of a set-up.
SWITCH, PLACE, WORD = range(3)  # And of an activation.
ALWAYS = -1  # In place of a switch.
_ATTEMPTS = 100_000
_LEAST_PROGRESS = 1e-7  # Of the advance, in so many attempts.

_with_contacts = record_at(ContactRun)


class Pilot(Record):
    exchange: Exchange
    exchange_entry: int
    steering: Steering
    steering_entry: int
    arranging_entry: int
    places: IntRows  # One row: the addresses of the words that depend on the method.
    setups: IntRows  # Their values, for each method that the run can come to.
    setup: int
    activations: IntRows  # In order, the words to store in the contacts' tables if a switch in x is on.
    auditor: Auditor
    firing: Machine  # It has a program for each Event, from x1 to x1.
    sweep_entry: int
    widest_gap: float  # That an Event may close.


@compiled
def _empty_logs(p: Pilot) -> None:
    run = p.exchange.run
    if run.model.contacts:
        scene = _with_contacts(address_of(run)).scene
        scene.impact_count = scene.force_count = run.work.pause = 0


@Entry
def arrange(p: Pilot, request: int) -> int:
    """For its set-up, and for what is active. An entry, so that its callers keep no word that it has overwritten."""
    for k in range(p.places.shape[1]):
        store(p.places[0, k], p.setups[p.setup, WORDS + k])
    x, rows = p.exchange.run.state.x1, p.activations
    for k in range(len(rows)):
        if rows[k, SWITCH] == ALWAYS or x[rows[k, SWITCH]]:
            store(rows[k, PLACE], rows[k, WORD])
    return 0


@compiled
def _wanted_setup(p: Pilot) -> int:
    s, setups = p.steering, p.setups
    is_implicit = s.is_implicit and s.kind not in (TWO_HALVES, LEAPFROG)
    for k in range(len(setups)):
        own = setups[k]
        if own[HAS_CONTACTS] == s.has_contacts and own[KIND] == s.kind and own[IS_IMPLICIT] == is_implicit:
            return k
    return -1


@compiled
def _steer(p: Pilot, request: int) -> int:
    status = enter(p.steering_entry, p.steering, request)
    while status == EQUIP:
        setup = _wanted_setup(p)
        if setup < 0:
            return NO_SETUP
        p.setup = setup
        enter(p.arranging_entry, p, 0)
        status = enter(p.steering_entry, p.steering, EQUIPPED)
    return status


@compiled
def _fire(p: Pilot) -> int:
    run = p.exchange.run
    d, x, triggers = run.dynamics, run.state.x1, run.model.triggers
    widest = max(p.widest_gap + 100 * rounding(d, x), 2 * largest_gap(d, x))
    before = run.work.probe
    copy(x, before)
    for k in range(len(triggers)):
        if x[triggers[k, 0]] > x[triggers[k, 1]]:
            p.firing.schedule[0, 0] = k
            enter(p.sweep_entry, p.firing, 0)
    copy(x[d.held :], before[d.held : d.modes])  # The programs have closed any gap in x.
    if largest_gap(d, before) > widest:
        return ACROSS_A_GAP
    enter(p.arranging_entry, p, 0)
    return _steer(p, TRIGGERED)


@compiled
def _go_on(p: Pilot, status: int) -> int:
    """See to what the driver returns for, until the sample is taken."""
    e, run = p.exchange, p.exchange.run
    state, work = run.state, run.work
    looked, looked_steps, fired, in_a_row = state.reached, work.steps, state.reached, 0
    while status in (PAUSED, TRIGGERED, SWITCH_METHOD, TOUCHED, FASTER):
        if work.steps - looked_steps >= _ATTEMPTS:
            if state.reached - looked < _LEAST_PROGRESS * e.dt:
                return CRAWLING
            looked, looked_steps = state.reached, work.steps
        if status == TRIGGERED:
            in_a_row = in_a_row + 1 if state.reached - fired <= AT_ONCE * abs(fired) else 0
            fired = fired if in_a_row else state.reached
            status = ENDLESS_EVENTS if in_a_row > MOST_AT_ONCE else _fire(p)
        elif status == FASTER:
            status = FASTER if has_diverged(p.auditor, run) else FINISHED
        else:
            status = FINISHED if status == PAUSED else _steer(p, status)
        if status != FINISHED:
            return status
        _empty_logs(p)
        work.defers_notes = run.model.keeps_grid and state.fixed_step > 0
        status = enter(e.advance, run, _ATTEMPTS)
        work.defers_notes = 0
    if status == FINISHED:
        enter(p.exchange_entry, e, REPORT)
    return status


@Entry
def advance(p: Pilot, request: int) -> int:
    """By the exchange's `dt`. Its inputs then have what the Events have set."""
    if request == RESTORED:
        p.auditor.is_open = 0
        return enter(p.arranging_entry, p, 0)
    e, run = p.exchange, p.exchange.run
    run.work.sampled = 0
    if p.auditor.step and not p.auditor.is_open:
        open_audit(p.auditor, run)
    status = enter(p.exchange_entry, e, _ATTEMPTS)
    if status != FINISHED:
        status = _go_on(p, status)
    _empty_logs(p)
    for k in range(len(e.places) if status == FINISHED else 0):
        e.inputs[k] = run.state.x1[run.dynamics.held + e.places[k]]
    return status
