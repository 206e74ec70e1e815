"""Where a run has no derivative, or none that can be computed, and the words for that."""

from collections.abc import Sequence

import numpy as np

from polhode.elements.control.sampled import Noise
from polhode.elements.element import Element
from polhode.errors import DerivativeError
from polhode.formulations.contact.notes import has_contact
from polhode.runtime.core.run import ARRIVED, FIRING, SAMPLED, STEPPED, TICKING, TOUCHING
from polhode.runtime.replay.journal import COARSE, COUNT, DETAIL, FLAGS, KEY, KIND, LOST, STEPPING
from polhode.runtime.replay.machine import BREACH, CULPRIT
from polhode.simulation.derivatives.crossings import CROSSED, GRAZED
from polhode.simulation.derivatives.entries import Entry, Pages
from polhode.simulation.derivatives.library import Library
from polhode.simulation.derivatives.schedule import Schedule
from polhode.simulation.meshes import has_mesh
from polhode.simulation.options import Options
from polhode.symbolic.parameter import Parameter, parameters_in, value_of
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import numbers_in
from polhode.system.fixed_uses import read_as_numbers
from polhode.system.rows import FRICTION, RESTITUTION
from polhode.system.system import System

_BREACH = 1e-6  # Of the largest slope.
_JUMP = 1e-6  # Of the largest rate.
_MOST_PHASES = 400


def _thresholds(system: System) -> list[tuple[Element, str, Real]]:
    """The numbers whose value of zero switches something off."""
    found: list[tuple[Element, str, Real]] = [
        (own, "deviation", x)
        for own in system.elements
        if isinstance(own, Noise)
        for x in numbers_in(own.deviation)
    ]
    if has_contact(system):
        from polhode.formulations.contact.blueprint import blueprint_of
        from polhode.simulation.derivatives.scenery import row_numbers

        blueprint, names = (
            blueprint_of(system),
            ("restitution", "friction", "rolling_friction", "spinning_friction"),
        )
        found += [(own, name, getattr(own, name)) for own in blueprint.contacts for name in names]
        found += [(own, "exponent", own.exponent - value_of(own.exponent)) for own in blueprint.contacts]
        for row, numbers in zip(blueprint.rows, row_numbers(system, blueprint), strict=True):
            found += [
                (row.element, "restitution", numbers[RESTITUTION]),
                (row.element, "friction", numbers[FRICTION]),
            ]
    return found


def refuse(system: System, options: Options, parameters: Sequence[Parameter], t: float) -> None:
    """With the system's values in force."""
    if options.method == "symplectic":
        raise DerivativeError('method="symplectic" gives no derivatives. Leave method out.')
    if options.method == "moreau" and options.step and has_mesh(system):
        raise DerivativeError('method="moreau" gives no derivatives of flexible bodies. Leave method out.')
    for element in system.elements if system.callbacks else ():
        if any(
            law.callback_results or any(use.callback for use in law.uses)
            for law in system.structure.laws_of(element)
        ):
            raise DerivativeError(
                f"From t = {t:g} s, {element._label()} calls its function as Python, which gives no derivative. "
                "Write it so that it compiles: the warning about it says what stands in the way."
            )
    if (key := (refuse, *map(id, parameters))) in system.derived:
        return
    for parameter in read_as_numbers(system).intersection(parameters):
        raise DerivativeError(
            f"A function reads the `value` of {parameter!r}, which gives no derivative. Use the parameter itself."
        )
    wanted = set(parameters)
    for element, name, number in _thresholds(system):
        for parameter in (
            wanted.intersection(parameters_in(numbers_in(number))) if not value_of(number) else ()
        ):
            remedy = "Leave it out" if name == "exponent" else "Start from a small positive value"
            raise DerivativeError(
                f"{parameter!r} is in the {name} of {element!r}, which has no derivative there. {remedy}."
            )
    system.derived[key] = parameters


class Verdicts:
    """On the pages of one run, in their order or against it."""

    def __init__(self, library: Library, names: Sequence[str], *, is_stepped: bool) -> None:
        """`names` are those of the directions."""
        self._library, self._setting, self._names, self._is_stepped = (
            library,
            library.setting,
            names,
            is_stepped,
        )
        self._seen: set[int] = set()

    def _entry(self, pages: Pages, k: int) -> Entry:
        return Entry(pages.between(k, k + 1).numbers, 0, self._setting.layout.size)

    def _pair(self, touch: Array) -> str:
        blueprint = self._setting.scenery.blueprint
        if touch["key"] < 0:
            return repr(blueprint.rule_owners[int(touch["rule"])])
        return "the contact of {!r} and {!r}".format(*blueprint.sides(int(touch["key"]), int(touch["b"])))

    def _refuse(self, entry: Entry, fault: str) -> None:
        raise DerivativeError(f"At t = {entry.at(entry.x)[0]:.9g} s, {fault}")

    def on_touches(self, pages: Pages) -> None:
        """Before any program is written for them."""
        if not self._library.manner.is_sighted:
            return
        flags, kinds = pages.column(FLAGS).astype(int), pages.column(KIND)
        for k in np.flatnonzero((flags & STEPPING > 0) & has_mesh(self._setting.system))[:1]:
            self._refuse(
                self._entry(pages, k),
                "contact begins in a model with flexible bodies, whose implicit step has no "
                "derivative. Use a compliant contact between markers, or a spring as the stop.",
            )
        for k in np.flatnonzero((flags & COARSE > 0) & (kinds >= TOUCHING) & (pages.column(COUNT) > 0))[:1]:
            self._refuse(
                self._entry(pages, k),
                "impacts come too thick to be located, so their instants have no derivative. "
                "End the run sooner, or give the contact no restitution.",
            )
        keys, examples = np.unique(pages.column(KEY), return_index=True)
        for k in np.sort(examples[~np.isin(keys, [*self._seen])]).tolist():
            self._on_features(self._entry(pages, k))
        self._seen.update(keys.tolist())
        runs = np.diff(np.flatnonzero(np.r_[True, kinds < TOUCHING, True]))
        if runs.max() > _MOST_PHASES:
            k = int(np.flatnonzero(np.r_[True, kinds < TOUCHING])[runs.argmax()])
            self._refuse(
                self._entry(pages, k),
                f"an impact has over {_MOST_PHASES} phases, which is the limit for a derivative.",
            )
        if not self._is_stepped:
            self._on_reversals(pages, np.flatnonzero((flags & STEPPING > 0) & (kinds == STEPPED)))

    def _on_features(self, entry: Entry) -> None:
        scenery, table = self._setting.scenery, entry.sightings
        for touch in table[(table["key"] >= 0) & bool(entry.flags & LOST)][:1]:
            self._refuse(
                entry,
                f"a point could not be followed beside {self._pair(touch)}, so the run has no derivative.",
            )
        for touch in table[table["key"] >= 0]:
            for part in (int(touch["part_a"]), int(touch["part_b"])):
                if scenery.blueprint.parts.is_seamed(part) and scenery.part(part).columns:
                    self._refuse(
                        entry,
                        f"{self._pair(touch)} lies on a part that a parameter would move out of flush with "
                        "its neighbour, which has no derivative. Make the two one shape.",
                    )

    def _on_reversals(self, pages: Pages, steps: Array) -> None:
        """Where time stepping stands in for a smooth method, it does not locate them."""
        from polhode.runtime.constraints.touches import MOVING

        headings: dict[tuple[float, int], tuple[int, Array]] = {}
        for number, k in enumerate(steps.tolist()):
            table, ranks = (entry := self._entry(pages, k)).sightings, dict[float, int]()
            for touch in table:
                ranks[touch["key"]] = rank = ranks.get(touch["key"], 0) + 1
                if touch["grips"][0] == MOVING:
                    when, heading = headings.get((touch["key"], rank), (-3, np.zeros(3)))
                    if number - when <= 2 and steps[when] >= k - 4 and heading @ touch["binormals"][0] < -0.9:
                        self._refuse(
                            entry,
                            f"a slip reverses at {self._pair(touch)} within a time step, whose derivative "
                            "would miss that. Leave method out; or give step=, for the derivative of those very steps.",
                        )
                    headings[touch["key"], rank] = number, touch["binormals"][0]

    def _subject(self, schedule: Schedule, k: int) -> str:
        entry, structure = self._entry(schedule.pages, k), self._setting.system.structure
        if (
            0 <= (switch := int(entry.numbers[DETAIL]) - 1) < len(structure.switch_owners)
            and schedule.kinds[k] == ARRIVED
        ):
            return f"a condition in {structure.switch_owners[switch]._label()}"
        for later in range(k + 1, len(schedule.kinds)):
            if schedule.kinds[later] < TOUCHING:
                break
            for touch in (table := self._entry(schedule.pages, later).sightings)[table["marks"] > 0]:
                return self._pair(touch)
        return "a clock" if schedule.kinds[k] in (TICKING, SAMPLED) else "an event"

    def _jumps(self, schedule: Schedule, row: int) -> bool:
        """Whether anything changes at once at this event."""
        computer, k, number = self._library.computer, schedule.entries[row], schedule.rows[row, 0]
        following = schedule.kinds[k + 1 : k + 2].tolist()
        if (
            number not in self._library.jumps
            or following == [FIRING]
            or (following == [SAMPLED] and k + 2 == len(schedule.kinds))
        ):
            return True
        computer.run(schedule.journal, schedule.rows[row : row + 1], values_alone=True)
        before, after = (
            computer.machine.values[place:][: self._library.program(number).width]
            for place in self._library.jumps[number]
        )
        p = self._library.program(number)
        parts = slice(p.moving, p.to_ledger), slice(p.to_ledger, None) if self._library.cost else slice(0)
        return any(
            np.abs(after - before)[part].max(initial=0.0)
            > _JUMP * np.abs([before[part], after[part]]).max(initial=0.0) + 1e-12
            for part in parts
        )

    def on_notes(self, schedule: Schedule, notes: Array) -> None:
        is_event = schedule.kinds[schedule.entries] == ARRIVED
        switch = schedule.pages.column(DETAIL)[schedule.entries] - 1
        is_lawful = (switch >= 0) & (switch < len(self._setting.system.structure.switch_owners))
        doubtful = (
            is_event
            & np.where(is_lawful, notes[:, CROSSED] == 0, notes[:, GRAZED] > 0)
            & (notes[:, GRAZED] > 0)
        )
        for row in np.flatnonzero(doubtful | (notes[:, BREACH] > _BREACH)).tolist():
            k = schedule.entries[row]
            entry, subject = self._entry(schedule.pages, k), self._subject(schedule, k)
            if doubtful[row]:
                if self._jumps(schedule, row):
                    self._refuse(
                        entry,
                        f"{subject} only just grazes, so the run has no derivative. Change a parameter so that "
                        "it clearly meets or clearly misses.",
                    )
                continue
            name = self._names[int(notes[row, CULPRIT])]
            if schedule.kinds[k] == SAMPLED:
                self._refuse(
                    entry,
                    f"an output time falls on an instant of a clock that {name} moves, so there is no derivative. "
                    "Give times= that lie between its instants.",
                )
            if not is_lawful[row] or not is_event[row] or self._jumps(schedule, row):
                self._refuse(
                    entry,
                    f"{subject} acts at one instant with another, and {name} would part them. The result depends "
                    "on their order, so it has no derivative. Let one clearly come first, or make the contact "
                    "compliant.",
                )
