"""Programs on an entry's touches, with their modes held."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from polhode.formulations.problem import Ports
from polhode.runtime.collision.places import CURVE, STOP
from polhode.runtime.constraints.springs import SHEAR
from polhode.runtime.constraints.touches import STUCK
from polhode.runtime.replay.journal import HEAD
from polhode.runtime.replay.machine import ENTER, ONE, VALUES, Link
from polhode.runtime.replay.patches import MEETING, meet
from polhode.runtime.replay.sightings import BEARING, BRAKED, LEAVES, Sighting
from polhode.simulation.derivatives.entries import Entry
from polhode.simulation.derivatives.field import EXERTED
from polhode.simulation.derivatives.laws import forces, leaps, places
from polhode.simulation.derivatives.laws.forces import GIVEN_NUMBERS, LOOSENED, Modes, Rule
from polhode.simulation.derivatives.laws.leaps import MEANS
from polhode.simulation.derivatives.laws.places import PLACE, READING, SIGHTING, VARIATION
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.derivatives.numbers import Region
from polhode.simulation.derivatives.program import BOTH, Block
from polhode.simulation.derivatives.setting import REDUNDANCY
from polhode.symbolic.scalar import Array

PRESSED = 6  # In what a touch is given.
_NEWTON_STEPS = 4  # The first finds the loads without that friction, and each later one squares their error.
_RULE = len(Rule._fields)
_Key = TypeVar("_Key", bound=Hashable)


class Placed(NamedTuple):
    """The touches at one state: the places of the ports' readings, of their Jacobians, and of each touch's `Place`."""

    readings: int
    jacobians: int
    places: Array
    x: int


def _groups(keys: Sequence[_Key]) -> Iterator[tuple[_Key, Array]]:
    members: dict[_Key, list[int]] = {}
    for k, key in enumerate(keys):
        members.setdefault(key, []).append(k)
    return ((key, np.array(own)) for key, own in members.items())


def jacobian_entries(ports: Ports, numbers: Array) -> tuple[Array, Array, Array]:
    """Of these ports: each entry's place in their twists, its row, and its place among the Jacobians."""
    first, counts = ports.table["first_column"][numbers], ports.table["columns"][numbers]
    own = np.repeat(np.arange(len(numbers)), counts)[:, None]
    column, component = np.arange(len(own))[:, None] - (np.cumsum(counts) - counts)[own], np.arange(6)
    rows = ports.column_rows[first[own] + column].astype(int)
    return 6 * own + component, rows, 6 * first[own] + component * counts[own] + column


class Touches:
    """Its unknowns follow those of the rows."""

    def __init__(self, p: Motion, entry: Entry) -> None:
        self._p, self.table, scenery = p, entry.sightings, p.setting.scenery
        table, blueprint = self.table, scenery.blueprint
        self._ports = p.problem.ports(blueprint, springs=False)
        p.kept.append(self._ports)
        self.sightings = entry.first + HEAD + SIGHTING * np.arange(len(table))
        self.rule_numbers = table["rule"].astype(int)
        self.rules = self._loaded(scenery.rule, self.rule_numbers)
        self.accounts = blueprint.rules["account"][self.rule_numbers]
        self._limits = blueprint.rules["limit"][self.rule_numbers]
        self.sides = np.array([table["a"], table["b"]], dtype=int)
        touched, sides = np.unique(self.sides, return_inverse=True)
        self._twists, self._twist_count = 6 * sides.reshape(2, -1), 6 * len(touched)
        self._entries = jacobian_entries(self._ports, touched)
        is_hertzian = (blueprint.rules["exponent"][self.rule_numbers] > 1).tolist()
        self.modes = [
            *map(
                Modes,
                table["mode"].astype(int).tolist(),
                map(tuple, table["grips"].astype(int).tolist()),
                is_hertzian,
            )
        ]
        counts = np.array([modes.unknowns for modes in self.modes], dtype=int)
        self.firsts, self.count = p.rows + np.cumsum(counts) - counts, p.rows + int(counts.sum())
        self._by_modes = [(modes, own) for modes, own in _groups(self.modes) if modes.unknowns]
        on_shapes = table["kind_b"] != STOP
        self._variations = np.zeros((2, len(table)), int)
        for own, name in zip(self._variations, ("part_a", "part_b"), strict=True):
            own[on_shapes] = self._loaded(scenery.part, table[name][on_shapes].astype(int))

    def _loaded(self, region_of: Callable[[int], Region], numbers: Array) -> Array:
        p, passes, p.passes = self._p, self._p.passes, BOTH
        for number in set(numbers.tolist()):
            if (key := (region_of.__name__, number)) not in p.loaded:
                p.loaded[key] = p.load(region_of(number))
        p.passes = passes
        return np.array([p.loaded[region_of.__name__, number] for number in numbers.tolist()], dtype=int)

    def _readings(self, readings: int, members: Array) -> list[Block]:
        own = self.sides[:, members]
        return [(side, READING) for side in np.where(own, readings + READING * own, self._p.setting.world)]

    def placed(self, x: int, *, rates: bool = False, jacobians: bool = True) -> Placed:
        p, table, ports = self._p, self.table, self._ports
        readings = p.call(ports.plan, x, p.new(READING * len(ports.table)))
        slopes = p.call(ports.jacobian_plan, x, p.new(6 * len(ports.column_rows))) if jacobians else 0
        own = p.new(PLACE * len(table)) + PLACE * np.arange(len(table))
        leaves = table["marks"].astype(int) // LEAVES % 4
        kinds = zip(
            *(x.astype(int).tolist() for x in (table["kind_a"], table["kind_b"], leaves)), strict=True
        )
        for (kind_a, kind_b, side), members in _groups([*kinds]):
            frames, sighting = self._readings(readings, members), (self.sightings[members], SIGHTING)
            if kind_b == STOP:
                p.apply(places.on_stop, frames[1], sighting, (self.rules[members], 1), to=[own[members]])
            else:
                variations = [(side, VARIATION) for side in self._variations[:, members]]
                flags = kind_a, kind_b, rates, side
                met = [self._met(frames, members)] if max(kind_a, kind_b) >= CURVE else []
                p.apply(places.placed, *frames, sighting, *variations, *met, to=[own[members]], flags=flags)
        return Placed(readings, slopes, own, x)

    def _met(self, frames: list[Block], members: Array) -> Block:
        p, sides = self._p, np.column_stack([places for places, _ in frames])
        meetings = p.new(MEETING * len(members)) + MEETING * np.arange(len(members))
        with p.only(VALUES):
            for meeting, readings, sighting in zip(meetings, sides, self.sightings[members], strict=True):
                p.add(ENTER, Link.table(2, target=meeting, source=readings, by=sighting), kernel=meet.address)
        return meetings, MEETING

    def own(self, at: Placed, members: Array) -> list[Block]:
        """What most laws begin with."""
        return [
            (at.places[members], PLACE),
            (self.sightings[members], SIGHTING),
            (self.rules[members], _RULE),
        ]

    def each(self, width: int) -> Array:
        return self._p.new(width * len(self.table)) + width * np.arange(len(self.table))

    def accelerating(self, at: Placed, free: int) -> Array:
        """What is given for the accelerations."""
        p, given = self._p, self.each(GIVEN_NUMBERS)
        biases = p.call(
            p.problem.port_accelerations(p.setting.scenery.blueprint), free, p.new(6 * len(self._ports.table))
        )
        for modes, members in self._by_modes:
            ports = (
                *self._readings(at.readings, members),
                *((biases + 6 * side, 6) for side in self.sides[:, members]),
            )
            p.apply(forces.accelerating, *self.own(at, members), *ports, to=[given[members]], flags=modes)
        return given

    def moving(self, at: Placed) -> Array:
        """What is given for an impulse."""
        self._p.apply(forces.moving, (at.places, PLACE), to=[given := self.each(GIVEN_NUMBERS)])
        return given

    def closing(self, at: Placed) -> Array:
        """What is given for a shift."""
        self._p.apply(
            forces.closing,
            (at.places, PLACE),
            (self.sightings, SIGHTING),
            to=[given := self.each(GIVEN_NUMBERS)],
        )
        return given

    def stepping(self, at: Placed, earlier: Array, step: int) -> Array:
        given = self.each(GIVEN_NUMBERS)
        for modes, members in self._by_modes:
            before = earlier[members], PLACE
            self._p.apply(
                forces.stepping, *self.own(at, members), before, (step, 4), to=[given[members]], flags=modes
            )
        return given

    def shifts(self, opposes: int) -> Array:
        """Those of the rows, and then of its own equations. They give the forces of least norm."""
        shifts = np.r_[self._p.setting.shifts, np.zeros(self.count - self._p.rows)]
        for modes, members in self._by_modes:
            own = [1.0 * (modes.normal == BEARING)] * (modes.normal != BRAKED)
            for grip, count in modes.directions():
                own += [(opposes != LOOSENED and modes.grips[grip] == STUCK) / SHEAR] * count
            shifts[self.firsts[members, None] + np.arange(len(own))] = np.multiply(
                own, REDUNDANCY / self._p.setting.scenery.mass
            )
        return shifts

    def guess(self, at: Placed, unknowns: int) -> None:
        """The forces in the journal."""
        with self._p.only(VALUES):
            for modes, members in self._by_modes:
                self._p.apply(
                    forces.guessed, *self.own(at, members), to=[unknowns + self.firsts[members]], flags=modes
                )

    def twists(self, at: Placed, rates: int) -> Array:
        """Those of each touch's two ports."""
        (places, rows, entries), twists = self._entries, self._p.new(self._twist_count)
        self._p.product(twists + places, rates + rows, at.jacobians + entries)
        return twists + self._twists

    def exerted(self, at: Placed, unknowns: int, residual: int | None = None) -> Array:
        """Each one's forces. Their loads are taken from the `residual`."""
        p, own, wrenches = self._p, self.each(EXERTED), self._p.new(self._twist_count)
        for modes, members in self._by_modes:
            solved, to = (
                (unknowns + self.firsts[members], modes.unknowns),
                wrenches + self._twists[:, members],
            )
            p.apply(forces.exerted, *self.own(at, members), solved, to=[own[members], *to], flags=modes)
        if residual is not None:
            places, rows, entries = self._entries
            p.product(residual + rows, wrenches + places, at.jacobians + entries, -1.0)
        return own

    def field(self, name: str) -> Array:
        """The places of one of the sightings' numbers."""
        return self.sightings + Sighting.dtype.fields[name][1] // 8

    def reported(self, at: Placed, means: Array, since: int | None) -> Array:
        """What they exert a share of a step `since` its middle, or else on average. `means` has only slopes."""
        p, own = self._p, self.each(EXERTED)
        kinds = zip(self.modes, (self.table["key"] < 0).tolist(), (self._limits > 0).tolist(), strict=True)
        for (modes, *flags), members in _groups([(x._replace(grips=()), *rest) for x, *rest in kinds]):
            inputs = *self.own(at, members), (means[members], MEANS), (since or ONE, 1)
            p.apply(leaps.reported, *inputs, to=[own[members]], flags=(modes, *flags, since is None))
        return own

    def complete(
        self, at: Placed, given: Array, opposes: int, unknowns: int, residual: int
    ) -> tuple[Array, Array]:
        """A residual that has the rows' own parts. Gives the touches' forces and twists."""
        own, twists = self.exerted(at, unknowns, residual), self.twists(at, unknowns)
        given = self._with_loads(at, given, unknowns) if self._limits.any() else given
        for modes, members in self._by_modes:
            rest = *((side, 6) for side in twists[:, members]), (given[members], GIVEN_NUMBERS)
            solved, to = (unknowns + self.firsts[members], modes.unknowns), [residual + self.firsts[members]]
            self._p.apply(
                forces.equations, *self.own(at, members), solved, *rest, to=to, flags=(modes, opposes)
            )
        return own, twists

    def _with_loads(self, at: Placed, given: Array, unknowns: int) -> Array:
        """With what the unknown multipliers add to the limits of friction."""
        p, loads, own = self._p, self._p.setting.scenery.blueprint.loads, np.flatnonzero(self._limits)
        assert loads
        added = p.call(loads.plan, p.with_accelerations(at.x, unknowns), p.new(loads.width))
        more = self.each(GIVEN_NUMBERS)
        p.copy(given[0], more[0], GIVEN_NUMBERS * len(given))
        p.product(more[own] + PRESSED, added + loads.places[self._limits[own] - 1])
        return more

    def root(
        self,
        shifts: Array,
        guess: Callable[[int], object],
        residual: Callable[[int], int],
        *,
        iterations: int,
    ) -> int:
        """Friction that follows a load is not linear in the unknowns, so steps of Newton's method then go before."""
        p = self._p
        for _ in range(_NEWTON_STEPS if iterations and self._limits.any() else 0):
            guess = partial(p.copy, p.root(shifts, guess, residual, iterations=1), count=len(shifts))
        return p.root(shifts, guess, residual, iterations=iterations)

    def losses(
        self, at: Placed, own: Array, given: Array, twists: Array | None = None, whole: int = ONE
    ) -> int:
        """By ledger entry: the power at the present velocities, or halfway to those that a `whole` twist adds.

        As many numbers follow, with the changes in power that the twist makes.
        """
        p, losses = self._p, self._p.new(2 * self._p.accounts)
        twists = np.full((2, len(own)), p.new(6)) if twists is None else twists
        inputs = (
            (at.places, PLACE),
            (own, EXERTED),
            (given, GIVEN_NUMBERS),
            *((side, 6) for side in twists),
            (whole, 1),
        )
        p.apply(forces.loss, *inputs, to=[losses + self.accounts, losses + p.accounts + self.accounts])
        return losses

    def solve(
        self, at: Placed, given: Array, opposes: int, rows: Callable[[int], int], *, iterations: int
    ) -> int:
        """`rows` gives the rows' own residual for the unknowns."""

        def residual(unknowns: int) -> int:
            own = self._p.copy(rows(unknowns), self._p.new(self.count), self._p.rows)
            self.complete(at, given, opposes, unknowns, own)
            return own

        return self.root(self.shifts(opposes), lambda _: None, residual, iterations=iterations)
