"""A run's journal: an entry for each step, event, tick and sample, with all that is needed to take it again.

    head | a sighting for each touch | x | a second state | the method's memory | a time step's change in power

A sample ends after x, unless it looks ahead. Entries with the same key differ only in their numbers, so one
program replays them all.
"""

import math

from polhode.runtime.core.jit import (
    Entry,
    as_array,
    compiled,
    copy,
    enter,
    free,
    pointer_at,
    realloc,
    record_at,
)
from polhode.runtime.core.record import Floats, IntRows, Record
from polhode.runtime.core.run import ARRIVED, FIRING, LEAVING, PASSED, SAMPLED, STEPPED, TICKED, TICKING, Run
from polhode.system.header import TIME

# An entry's head. `DETAIL` is the event that ends a step, or an impact's island. A step holds `UNTIL` then.
# `FIRST` is where x begins, and `SLOTS` the number of a time step's points and brakes. A fixed step is a
# `PART` of the time until the grid or a clock ends it.
KIND, LENGTH, KEY, COUNT, DETAIL, UNTIL, H, LAST_H, METHOD, FLAGS, FIRST, SLOTS, PART, HEAD = range(14)
# Its flags: a slip turns too fast for an explicit method; impacts are not located; a point could not be followed;
# it belongs to time stepping; its touches are a tree's holds; a sample has the forces of a time step that is tried
# from it; no time step has followed the last restart; and above those, how often a leap took its forces.
STIFF, COARSE, LOST, STEPPING, HOLDING, AHEAD, LEVEL, PASSES = 1, 2, 4, 8, 16, 32, 64, 128

_ON_GRID = (
    2e-6  # Of a step. The driver lets a clock's instant stand for a point of the grid within half of this.
)
_GOLDEN, _DIGITS = -0x61C8864680B583EB, 2**52 - 1


class Journal(Record):
    memory: int  # The address of its numbers.
    room: int
    used: int
    entries: int
    copied: Floats  # Where Python takes them over,
    starts: IntRows  # and where each entry begins in that.
    is_full: int  # Whether the machine had no more memory for it.
    last: int  # Where the entry begins that is still to be completed.
    key: int
    sight: int  # The address of the entry that lists the touches, or 0 without contact.
    sightings: Floats
    sighting_size: int
    count: int
    flags: int
    last_h: float
    slots: int
    ahead: Floats  # The end of a step that was tried.


journal_at = record_at(Journal)


@compiled
def mix(j: Journal, number: float) -> None:
    key = (j.key ^ int(number)) * _GOLDEN + 1
    j.key = key ^ (key >> 29)


@compiled
def _open(j: Journal, length: int) -> bool:
    if j.used + length > j.room and not j.is_full:
        memory = realloc(j.memory, 16 * (j.used + length))
        j.is_full = not memory
        j.memory, j.room = (memory, 2 * (j.used + length)) if memory else (j.memory, j.room)
    return not j.is_full


@compiled
def _part(run: Run) -> float:
    state, work = run.state, run.work
    whole = math.ceil((state.x1[TIME] - state.origin) / state.fixed_step - _ON_GRID)
    end = min(state.origin + whole * state.fixed_step, state.alarm)
    end = min(end, work.times[len(work.times) - 1 - work.spare]) if work.ends_on_samples else end
    return 1 / max(math.floor((end - state.x0[TIME]) / state.h + 0.5), 1)


@compiled
def _write(run: Run, j: Journal, news: int) -> None:
    d, state, size = run.dynamics, run.state, len(run.state.x1)
    j.key, j.count, j.flags, j.slots = news, 0, 0, 0
    if j.sight and run.model.contacts:
        enter(j.sight, run, news)
    first = HEAD + j.count * j.sighting_size
    is_short, books = news == SAMPLED and not j.flags & AHEAD, news == STEPPED and j.flags & STEPPING > 0
    length = first + (size if is_short else 2 * size + d.rows + books * len(state.power1))
    if not _open(j, length):
        return
    entry = as_array(pointer_at(j.memory), j.room)[j.used : j.used + length]
    if news in (ARRIVED, TICKING):
        j.last = j.used
    j.used, j.entries = j.used + length, j.entries + 1
    if news == STEPPED:
        mix(j, run.model.method)
    mix(j, j.flags)
    entry[KIND], entry[LENGTH], entry[KEY], entry[COUNT] = news, length, j.key & _DIGITS, j.count
    entry[DETAIL], entry[UNTIL], entry[H], entry[LAST_H] = state.at_event, state.reached, state.h, j.last_h
    entry[METHOD], entry[FLAGS], entry[FIRST], entry[SLOTS] = run.model.method, j.flags, first, j.slots
    entry[PART] = _part(run) if books and state.fixed_step else 1.0
    copy(j.sightings, entry[HEAD:first])
    x = state.x0 if news == STEPPED else run.work.probe if news in (SAMPLED, ARRIVED) else state.x1
    copy(x, entry[first : first + size])
    if is_short:
        return
    end = j.ahead if news == SAMPLED else state.x1
    entry[H] = end[TIME] - state.x1[TIME] if news == SAMPLED else state.h
    copy(end, entry[first + size : first + 2 * size])
    copy(state.stages[0], entry[first + 2 * size :][: d.rows])
    copy(state.power1, entry[first + 2 * size + d.rows :])


@compiled
def _complete(run: Run, j: Journal, news: int) -> None:
    """With the modes after an event, or the held values after a tick. The key tells which have changed."""
    d, model, x, entry = (
        run.dynamics,
        run.model,
        run.state.x1,
        as_array(pointer_at(j.memory), j.room)[j.last :],
    )
    before = entry[int(entry[FIRST]) :]
    after, j.key = before[len(x) :], int(entry[KEY])
    if news == PASSED:
        mix(j, entry[DETAIL])
        for k in range(model.limit_guards):
            after[d.modes + k] = x[d.modes + k]
            if before[d.modes + k] != x[d.modes + k]:
                mix(j, k)
    else:
        copy(x, after[: len(x)])
        for k in range(model.clock_count):
            own = d.held + model.clocks[k].timing
            mix(j, math.fabs(before[own] - x[own]) > 0)
            for i in range(own + 1, own + 3):
                mix(j, before[i])
                mix(j, x[i])
    entry[KEY] = j.key & _DIGITS


@Entry
def scribe(run: Run, news: int) -> int:
    j = journal_at(run.model.journal)
    if news == LEAVING:
        j.last_h = run.state.last_h
        if j.sight and run.model.contacts and run.model.keeps_grid:
            enter(j.sight, run, news)
    elif news in (PASSED, TICKED):
        if not j.is_full:
            _complete(run, j, news)
    elif news <= FIRING or j.sight:
        _write(run, j, news)
    return 0


@Entry
def hand_over(j: Journal, request: int) -> int:
    """Leaves it empty."""
    copy(as_array(pointer_at(j.memory), j.room), j.copied)
    start = 0
    for k in range(j.entries):
        j.starts[k, 0], start = start, start + int(j.copied[start + LENGTH])
    free(j.memory)
    j.memory = j.room = j.used = j.entries = 0
    return 0
