"""The programs of what changes held values: a tick of the clocks, and an `Event`."""

from collections.abc import Sequence

import numpy as np

from polhode.elements.control.conditions import Event
from polhode.elements.control.held import relative_pose
from polhode.elements.marker import Marker
from polhode.runtime.core.run import FOR_SAMPLES
from polhode.runtime.replay.machine import ONE, SHADOWS, VALUES
from polhode.simulation.derivatives.crossings import Instant
from polhode.simulation.derivatives.entries import Entry
from polhode.simulation.derivatives.gauges import tabulated
from polhode.simulation.derivatives.laws import motion as laws
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.discrete import clocks_of
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import LOCKED, TIME
from polhode.trajectory.traced import Traced


class Tick:
    """As `runtime/core/clocks.py` has it. The entry's two states tell which clocks were due, and what arrived."""

    def __init__(self, instant: Instant, entry: Entry) -> None:
        self._instant, self._p, self._entry = instant, instant.p, entry
        self._held, self._count = self._p.layout.held, self._p.layout.modes - self._p.layout.held
        self._clocks = [
            dict(zip(own.dtype.names, own.tolist(), strict=True)) for own in clocks_of(self._p.setting.system)
        ]
        self._before, self._after = (entry.at(x + self._held, self._count) for x in (entry.x, entry.other))

    def _is_due(self, clock: dict[str, int]) -> bool:
        return bool(self._before[clock["timing"]] != self._after[clock["timing"]])

    def _queued(self, clock: dict[str, int]) -> tuple[int, list[int]]:
        """The place of the entry that it would add to its queue, and of those that it delivers."""
        if not clock["room"]:
            return 0, []
        head, waiting = self._before[clock["timing"] + 1 :][:2].astype(int).tolist()
        left = waiting + self._is_due(clock) - int(self._after[clock["timing"] + 2])
        places = clock["queue"] + (head + np.r_[waiting, :left]) % clock["room"] * (1 + clock["size"])
        return int(places[0]), places[1:].tolist()

    def _times(self, values: int, place: int, count: int) -> int:
        """The values, each times the number that makes it what the run held there afterwards."""
        p, each, scaled = self._p, np.arange(count), self._p.new(count)
        with p.only(VALUES):
            after = self._entry.other + self._held + place + each
            p.apply(laws.multiple, (values + each, 1), (after, 1), to=[factors := p.new(count) + each])
        p.product(scaled + each, values + each, factors)
        return scaled

    def times(self) -> list[int]:
        """The places of its instant, by each clock that acts. It may move with a period or a delay."""
        p, instant, times = self._p, self._instant, []
        updates = p.plan("updates", instant.x, self._count)
        for clock in self._clocks:
            if self._is_due(clock):
                times.append(self._times(updates + clock["timing"], clock["timing"], 1))
            times += [
                instant.x + self._held + place
                for place in self._queued(clock)[1]
                if place != self._queued(clock)[0]
            ]
        return times

    def glide(self) -> None:
        p, instant = self._p, self._instant
        if times := self.times():
            time = p.new(1)
            with p.only(SHADOWS):
                p.combine(time, 1, [(times[0], 1.0, ONE), (instant.x + TIME, -1.0, ONE)])
            instant.check(
                *(p.sum(1, (own, 1.0, p.setting.rate), (times[0], -1.0, p.setting.rate)) for own in times[1:])
            )
            instant.x = p.glided(instant.x, instant.field.rates_at(instant.x), time)

    def take(self) -> None:
        p, level, held = self._p, -1, self._held
        x = first = self._instant.field.gauged(self._instant.x, FOR_SAMPLES)
        for clock in self._clocks:
            size, timing, (added, delivered) = clock["size"], clock["timing"], self._queued(clock)
            if clock["level"] != level:
                level, updates = clock["level"], p.plan("updates", x, self._count)
            if self._is_due(clock):
                latest, last = updates + clock["latest"], self._times(updates + timing, timing, 1)
                latest = self._times(latest, clock["latest"], size) if clock["stream"] else latest
                parts: list[tuple[int, int, int | None]] = [(held + clock["latest"], size, latest)]
                if clock["room"]:
                    arrival = p.sum(1, (last, 1.0, ONE), (updates + timing + 1, 1.0, ONE))
                    parts += [(held + added, 1, arrival), (held + added + 1, size, latest)]
                x = p.replaced(x, parts)
            if delivered:
                x = p.replaced(x, [(held + clock["value"], size, x + held + delivered[-1] + 1)])
        if len(p.problem.plan("stored")):
            terms = [
                (x + p.layout.ledger, 1.0),
                *((p.plan("stored", own, p.accounts), s) for own, s in ((x, 1), (first, -1))),
            ]
            x = p.replaced(
                x, [(p.layout.ledger, p.accounts, p.sum(p.accounts, *((*term, ONE) for term in terms)))]
            )
        self._instant.x = x


def _energy(p: Motion, x: int) -> int:
    """Two numbers: that of motion and strain, and all other."""
    return p.plan("total_energies", p.expanded(x), 2, p.setting.whole)


def _welded_pose(p: Motion, x: int, ends: Sequence[Marker]) -> int:
    system, whole = p.setting.system, p.expanded(x)
    with overriding(system.parameters):
        traced = Traced(system)
        pose = relative_pose(
            *(traced.formula(end, part) for end in ends for part in ("position", "rotation"))
        )
    return p.formula(pose.tolist(), [(own.values, tabulated(p, whole, *own[1:])) for own in traced.tables])


def _struck(p: Motion, x: int) -> tuple[int, int]:
    """After a plastic impact on the constraints, with the energy that it takes."""
    x, kick = p.kicked_back(x)
    moving, resting = (_energy(p, p.replaced(x, [(p.layout.v, p.moving, v)])) for v in (kick, None))
    return x, p.sum(1, (moving, 1.0, ONE), (resting, -1.0, ONE))


def fire(p: Motion, x: int, events: Sequence[Event], active: Array) -> int:
    """As `simulation/firing.py` has it. `active` has the held values that tell what is, and is changed."""
    system, layout = p.setting.system, p.layout
    structure, shift, x = (
        system.structure,
        layout.held - system.layout.held,
        p.replaced(x, [(LOCKED, 1, None)]),
    )
    places = {
        element: system.layout.place_of(switch.node) + shift for element, switch in structure.switches.items()
    }
    for event in events:
        before, x = (
            _energy(p, x),
            p.replaced(x, [(places[element], 1, None) for element in set(event._released)]),
        )
        active[[places[element] - layout.held for element in event._released]], released = 0.0, _energy(p, x)
        if event._settings:
            held = {parameter: place + shift for parameter, place in structure.held_parameters.items()}
            inputs = [(np.fromiter([parameter], object), x + place) for parameter, place in held.items()]
            values = p.formula([*event._settings.values()], inputs)
            x = p.replaced(
                x, [(held[parameter], 1, values + k) for k, parameter in enumerate(event._settings)]
            )
        engaged, impact = (
            [own for own in dict.fromkeys(event._engaged) if not active[places[own] - layout.held]],
            p.new(1),
        )
        for element in engaged:
            pose = (
                [(places[element] + 1, 12, _welded_pose(p, x, ends))]
                if (ends := element._welded_ends())
                else []
            )
            x, active[places[element] - layout.held] = p.replaced(x, [(places[element], 1, ONE), *pose]), 1.0
        if any(element in structure.switched_constraints for element in engaged):
            x, impact = _struck(p, x)
        ((number, place),) = structure.terms[id(event)]
        account, after = layout.ledger + 2 * (structure.batches[number].first_account + place), _energy(p, x)
        booked = p.sum(2, (x + account, 1.0, ONE))
        for k, own in enumerate((after, before)):
            p.product(
                booked + k,
                np.array([own, own + 1, released, released + 1, impact]),
                factors=[1, 1, -1, -1, 1],
            )
        x = p.replaced(x, [(account, 2, booked)])
    return x
