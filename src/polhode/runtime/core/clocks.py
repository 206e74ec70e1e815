"""Discrete time: taking the samples that are due, and delivering those whose delay is over."""

import math

import numpy as np

from polhode.runtime.core.jit import Entry, compiled, evaluate
from polhode.runtime.core.record import Floats
from polhode.runtime.core.run import FOR_SAMPLES, Clock, Run, sense, time_slack
from polhode.system.header import TIME

UNCHANGED, CHANGED, NOT_A_NUMBER = range(3)
_LAST, _HEAD, _WAITING = range(3)  # In a clock's own part of x.
SERIES = (
    _HEAD  # A random clock has no queue. This picks one of its seed's series: each live world has its own.
)
_PERIOD, _DELAY, _SEED = range(3)  # In the same part of the updates.

# SplitMix64's: Steele, Lea and Flood, ACM SIGPLAN Not. 49 (2014), 453-472.
_GOLDEN, _FIRST, _SECOND = map(np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


@compiled
def _mixed(key: np.uint64, count: int) -> np.uint64:
    z = key + _GOLDEN * np.uint64(count + 1)
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@compiled
def _normal(seed: int, series: int, instant: int, entry: int) -> float:
    """It follows from these alone, so a state need not hold a generator. By Box and Muller's transform."""
    key = _mixed(_mixed(np.uint64(series), seed), instant)
    first, second = _mixed(key, 2 * entry) >> np.uint64(11), _mixed(key, 2 * entry + 1) >> np.uint64(11)
    return math.sqrt(-2 * math.log((float(first) + 0.5) * 2.0**-53)) * math.cos(
        2 * math.pi * float(second) * 2.0**-53
    )


@compiled
def _take(clock: Clock, held: Floats, updates: Floats, instant: int) -> int:
    own, timing, outcome = held[clock.timing :], updates[clock.timing :], UNCHANGED
    seed = int(timing[_SEED]) if timing[_SEED] >= 0 else -clock.stream
    for i in range(clock.size):
        if math.isnan(updates[clock.latest + i]):
            return NOT_A_NUMBER
    for i in range(clock.size):
        value = updates[clock.latest + i] * (
            _normal(seed, int(own[SERIES]), instant, i) if clock.stream else 1.0
        )
        outcome = CHANGED if value != held[clock.latest + i] and not clock.room else outcome
        held[clock.latest + i] = value
    own[_LAST] = instant * timing[_PERIOD]
    if clock.room:
        entry = held[clock.queue + int(own[_HEAD] + own[_WAITING]) % clock.room * (1 + clock.size) :]
        entry[0], own[_WAITING] = own[_LAST] + timing[_DELAY], min(own[_WAITING] + 1, clock.room)
        for i in range(clock.size):
            entry[1 + i] = held[clock.latest + i]
    return outcome


@compiled
def _deliver(clock: Clock, held: Floats, now: float) -> tuple[int, float]:
    """Also gives the time of the next delivery."""
    own, outcome = held[clock.timing :], UNCHANGED
    for _ in range(min(int(own[_WAITING]), clock.room)):
        entry = held[clock.queue + int(own[_HEAD]) % clock.room * (1 + clock.size) :]
        if entry[0] > now:
            return outcome, entry[0]
        for i in range(clock.size):
            outcome = CHANGED if entry[1 + i] != held[clock.value + i] else outcome
            held[clock.value + i] = entry[1 + i]
        own[_HEAD], own[_WAITING] = (own[_HEAD] + 1) % clock.room, own[_WAITING] - 1
    return outcome, math.inf


@Entry
def tick(run: Run, request: int) -> int:
    """At x1. It sets the alarm for the next instant."""
    d, model, state, x, updates = run.dynamics, run.model, run.state, run.state.x1, run.work.updates
    held, t, slack = x[d.held : d.modes], x[TIME] - model.epoch, time_slack(run, x[TIME])
    alarm, level, changed = math.inf, -1, UNCHANGED
    sense(run, x, FOR_SAMPLES)
    for k in range(model.clock_count):
        clock = model.clocks[k]
        if clock.level != level:
            level = clock.level
            evaluate(model.update_plan, x, updates)
        period, last = updates[clock.timing + _PERIOD], held[clock.timing + _LAST]
        instant = max(math.ceil((t - slack) / period), math.floor((last + slack) / period) + 1, 0)
        is_due = instant * period <= t + slack
        taken = _take(clock, held, updates, instant) if is_due else UNCHANGED
        if taken == NOT_A_NUMBER:
            run.work.last_switch = k
            return NOT_A_NUMBER
        delivered, delivery = _deliver(clock, held, t + slack)
        changed, alarm = changed | taken | delivered, min(alarm, delivery, (instant + is_due) * period)
    state.alarm = model.epoch + alarm
    return changed
