"""Steps that have collapsed: telling them from those of a fast motion, and finding what holds them down."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from polhode.elements.element import Element
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

MOST_STEPS = 10**9
TINY = 1e-5  # Of the model's size: no motion that matters needs steps in which the fastest part moves less.
_COLLAPSE = 1e-4  # Of the longest steps so far.
_HOPELESS_WORK = 1e10  # Steps times rows: some hours.
_SPELL_WORK, _SPELL_STEPS = 1_000_000, (1_000, 25_000)  # Steps times rows between two looks: under a second.
_REACHES = (10.0, 100.0, 1000.0)  # In steps. A smooth force cannot change by as much over all three.
_LEAST_JUMP = 1e-3  # Of the largest acceleration. Any less may be rounding.
_LEAST_PROBE = 1e-10  # Of the top speed. A run that is stuck before a jump is about so far from it.


class Pace(Enum):
    FINE = auto()
    TINY = auto()  # They may be held down by a jump in a force.
    HOPELESS = auto()


@dataclass
class Spells:
    """The mean steps over spells of a run."""

    rows: int  # Or as many as a step costs.
    steps: int
    t: float
    rejections: int = 0
    mean: float = 0.0
    longest: float = 0.0
    looks: int = 0  # For a jump in a force, that are still to be taken.
    stalled: int = 0  # The spells in a row in which the steps have not grown.

    @property
    def length(self) -> int:
        return min(max(_SPELL_WORK // (self.rows + 1), _SPELL_STEPS[0]), _SPELL_STEPS[1])

    def is_over(self, steps: int) -> bool:
        return steps >= self.steps + self.length

    def pace(self, steps: int, t: float, t_end: float, tiny_step: float) -> Pace:
        """Of the spell that ends here."""
        mean = (t - self.t) / (steps - self.steps)
        self.stalled = self.stalled + 1 if mean <= 1.5 * self.mean or not mean else 0
        self.steps, self.t, self.mean, self.longest = steps, t, mean, max(self.longest, mean)
        rest, tiny = (t_end - t) / mean if mean else np.inf, mean < tiny_step
        collapsed = tiny and mean < _COLLAPSE * self.longest and rest * self.rows > _HOPELESS_WORK
        if self.stalled and (rest > MOST_STEPS or collapsed):
            return Pace.HOPELESS
        return Pace.TINY if tiny else Pace.FINE


def _around(problem: AbsoluteProblem, x: Array, interval: float) -> Array:
    """The states that the motion at x would lead to so much earlier and later, with no accelerations."""
    layout, states = problem.layout, []
    for span in (-interval, interval):
        v, a = x[layout.v : layout.turns], x[layout.a : layout.a + layout.state_rows]
        step = span * v + abs(span) * span * a
        state = problem.moved(x, np.pad(step[: layout.moving_rows], (0, layout.rows - layout.moving_rows)))
        state[layout.v : layout.turns] += span * a
        state[TIME], state[layout.a :] = x[TIME], 0.0
        states.append(state)
    return np.array(states)


def jumping_element(problem: AbsoluteProblem, x: Array, h: float, top_rate: float) -> Element | None:
    """The one whose force jumps at x, with no switch to announce it: it changes as much near x as farther off."""
    layout, unit = problem.layout, problem.scaling.unit[: problem.layout.state_rows]
    acceleration = np.abs(x[layout.a :][: len(unit)] / unit).max(initial=0.0)
    if not 0 < acceleration < np.inf:
        return None
    h = max(h, _LEAST_PROBE * top_rate / acceleration)
    pairs = [_around(problem, x, reach * h) for reach in _REACHES]
    changes = np.abs(
        [np.diff(problem.vector("acceleration", pair), axis=0)[0, : len(unit)] for pair in pairs]
    )
    nearby, jumps = changes[0], changes.min(axis=0) > 0.5 * changes.max(axis=0)
    moving = np.arange(len(unit)) < layout.moving_rows
    scale = np.where(
        moving, unit / problem.scaling.inertia[: len(unit)], 1 / unit
    )  # From a load to an acceleration.
    row = int(np.argmax(jumps * nearby * scale))
    if not (jumps[row] and nearby[row] * scale[row] > _LEAST_JUMP * acceleration):
        return None
    return layout.owner_of(row) if row >= layout.moving_rows else busiest_element(problem, pairs[0], row)


def stiffest_element(problem: AbsoluteProblem, x: Array, h: float, row: int) -> Element:
    """Of those that act on this row, the one whose force changes most within a step."""
    if row >= problem.layout.moving_rows:
        return problem.layout.owner_of(row)
    return busiest_element(problem, _around(problem, x, h), row)


def busiest_element(problem: AbsoluteProblem, pair: Array, row: int) -> Element:
    """Of those that act on this row, the one whose force differs most between two states."""
    system, layout = problem.system, problem.layout
    owner, slot, most = layout.owner_of(row), layout.node_of_row[row], 0.0
    for number, (batch, slots) in enumerate(
        zip(system.structure.batches, system.structure.node_slots, strict=True)
    ):
        terms = np.flatnonzero(((slots == slot) | (slots < 0)).any(axis=1))
        if batch.laws[0].form["acts_on"] is None or not len(terms):
            continue
        table = problem.table(
            "outputs", batch, slots[terms], terms, system.data[number][terms], lambda _: pair
        )
        force, torque = (
            np.linalg.norm(np.diff(table[key], axis=0)[0], axis=1) for key in ("force", "torque")
        )
        change = force * (system.length or 1.0) + torque
        if change.max() > most:
            owner, most = batch.elements[terms[change.argmax()]], change.max()
    return owner
