"""What an `Event` does to a state, and to the ledger."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.control.conditions import Event
from polhode.elements.control.held import relative_pose
from polhode.errors import ModelError, OverlapError, SolverError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.core.dynamics import PROJECT
from polhode.runtime.core.run import Run
from polhode.runtime.core.steering import AT_ONCE, MOST_AT_ONCE
from polhode.simulation.diagnosis import not_finite
from polhode.simulation.discrete import events_of
from polhode.simulation.gaps import CLOSED_QUIETLY, described
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, LOCKED, TIME
from polhode.trajectory.computed import Computed

if TYPE_CHECKING:
    from polhode.simulation.contact import Contacts


def _notes(count: int, **columns: object) -> Array:
    from polhode.runtime.constraints.scene import Note  # A run with no contact and no event does without it.

    return Note.table(count, **columns)


class Events:
    """Those of one run, and its log of them."""

    def __init__(self, problem: Problem, whole: AbsoluteProblem) -> None:
        self._problem, self._whole, self._events = problem, whole, events_of(whole.system)
        self._log: list[Array] = []
        self._instant, self._in_a_row = -np.inf, 0

    def fire(self, run: Run, contacts: "Contacts | None") -> None:
        """All whose conditions have turned true act on x1, in the order of the model."""
        problem, layout, own = self._problem, self._whole.layout, run.state.x1
        x, t, triggers = problem.expanded(own).copy(), own.item(TIME), run.model.triggers
        self._instant, self._in_a_row = (
            (self._instant, self._in_a_row + 1) if t - self._instant <= AT_ONCE * abs(t) else (t, 0)
        )
        for event, (met, held_before) in zip(self._events, triggers, strict=True):
            if own[met] > own[held_before]:
                if self._in_a_row > MOST_AT_ONCE:
                    raise SolverError(
                        f"At t = {t:.9g} s, {event!r} acts again and again, and no time passes. Leave a band between "
                        "its condition and that of the Event that undoes it."
                    )
                if self._whole.system.callbacks and (error := not_finite(self._whole, x)):
                    raise error  # A condition that raised counts as met.
                x[layout.place_of(event._memory)] = 1.0
                work, loss = _act(self._whole, event, x, self._in_contacts(event, x, contacts))
                number = 1 + self._whole.system.elements.index(event)
                self._log.append(_notes(1, time=t, rule=-1, b=number, force=(work, 0.0, 0.0), energy=loss))
        own[problem.layout.held : problem.layout.modes] = x[layout.held : layout.modes]
        own[problem.layout.ledger : problem.layout.a] = x[layout.ledger : layout.a]
        if problem is self._whole:  # Only here can it engage a constraint.
            own[HEADER : layout.turns] = x[HEADER : layout.turns]

    def _in_contacts(self, event: Event, x: Array, contacts: "Contacts | None") -> Callable[[], float]:
        switched = (*event._engaged, *event._released)
        if contacts is None or not any(
            law.coordinates or element.kind == "contact"
            for element in switched
            for law in self._whole.system.structure.laws_of(element)
        ):
            return lambda: 0.0
        from polhode.simulation.touching import Probe, refuse_overlap

        probe = Probe(self._whole)

        def stored() -> float:
            try:
                refuse_overlap(self._whole, x, after_a_run=True)
            except OverlapError as error:
                raise SolverError(
                    f"At t = {x[TIME]:.9g} s, {event!r} acts while {error.fault}. Let it act sooner or later."
                ) from None
            return contacts.stored_at(probe.points(x))

        return stored

    def with_notes(self, notes: Notes | None, until: float) -> Notes | None:
        if not self._log:
            return notes
        self._log = [fired := np.concatenate(self._log)]
        notes = notes or Notes(_notes(0), _notes(0), np.zeros(0, int))
        both = np.concatenate([notes.impacts, fired[fired["time"] <= until]])
        return replace(notes, impacts=both[np.argsort(both["time"], kind="stable")])

    def forget(self, t: float) -> None:
        self._log = [kept for fired in self._log if len(kept := fired[fired["time"] >= t])]


def _act(
    problem: AbsoluteProblem, event: Event, x: Array, in_contacts: Callable[[], float]
) -> tuple[float, float]:
    """Change x. Gives the work and the loss, which it has booked on the event.

    `in_contacts` gives the energy in the compliant contacts that are active at x.
    """
    structure, layout = problem.system.structure, problem.layout
    x[LOCKED] = 0.0

    def energy() -> float:
        return float(problem.total_energies(x).sum()) + in_contacts()

    before = energy()
    for element in event._released:
        x[layout.place_of(structure.switches[element].node)] = 0.0
    released = energy()
    _set(problem, event, x)
    engaged = [element for element in event._engaged if not structure.active(element, x)]
    for element in engaged:
        place = layout.place_of(structure.switches[element].node)
        x[place] = 1.0
        if ends := element._welded_ends():
            history = Computed(problem.system, x[None, : layout.a])
            a, b = (history.block("motion", end) for end in ends)
            poses = (end[part][0] for end in (a, b) for part in ("position", "rotation"))
            x[place + 1 : place + 13] = relative_pose(*poses)
    is_struck = any(element in structure.switched_constraints for element in engaged)
    impact = _strike(problem, event, x) if is_struck else 0.0
    work, loss = energy() - released + impact, before - released + impact
    ((number, place),) = structure.terms[id(event)]
    account = layout.ledger + 2 * (structure.batches[number].first_account + place)
    x[account : account + 2] += work, loss
    x[layout.place_of(event._memory) + 1] += 1.0
    return work, loss


def _set(problem: AbsoluteProblem, event: Event, x: Array) -> None:
    system = problem.system
    present = system.parameters_at(x)
    with overriding(present):
        values = {parameter: float(value_of(value)) for parameter, value in event._settings.items()}
    try:
        system.refuse_values(present | values, values)
    except ModelError as error:
        raise SolverError(
            f"At t = {x[TIME]:.9g} s, {event!r} sets a value that will not do. {error}"
        ) from None
    for parameter, value in values.items():
        x[system.structure.held_parameters[parameter]] = value


def _strike(problem: AbsoluteProblem, event: Event, x: Array) -> float:
    """A plastic impact. By Carnot's theorem it loses the kinetic energy of the change in velocity, which it gives."""
    layout = problem.layout
    gaps, _, reversed_axes = problem.vector("gaps", x).reshape(-1, 3).T
    sizes = np.abs(gaps) / problem.scaling.unit + reversed_axes
    if sizes.max(initial=0.0) > CLOSED_QUIETLY + 100 * problem.rounding(x):
        element = layout.owner_of(int(sizes.argmax()))
        raise SolverError(
            f"At t = {x[TIME]:.9g} s, {event!r} engages {element!r} across a gap of "
            f"{described(layout, element, gaps + reversed_axes)}. Let it act when the gap is closed, or engage a "
            "Fixed, which takes the bodies as they lie."
        )
    velocities = slice(layout.v, layout.v + layout.moving_rows)
    before = x[velocities].copy()
    problem.serve(PROJECT, x)
    change, rest = x.copy(), x.copy()
    change[velocities], rest[velocities] = x[velocities] - before, 0.0
    return float(problem.total_energies(change)[0] - problem.total_energies(rest)[0])
