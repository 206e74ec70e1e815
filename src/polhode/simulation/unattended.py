"""A live run that is set up to go on with no Python: what would need that is done now, or refused."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polhode.arguments import Arguments
from polhode.elements.contacts.contact import Contact
from polhode.elements.control.sensing import Gauge
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.problem import NO_PLAN, Problem
from polhode.runtime.core import driver, steering
from polhode.runtime.core.exchange import BAD_INPUT, exchange
from polhode.runtime.core.run import SMOOTH
from polhode.runtime.worlds.auditor import Auditor
from polhode.runtime.worlds.pilot import ACROSS_A_GAP, CRAWLING, ENDLESS_EVENTS, Pilot, arrange
from polhode.simulation.choice import integrator_for
from polhode.simulation.discrete import events_of
from polhode.simulation.divergence import Lines
from polhode.simulation.gaps import CLOSED_QUIETLY
from polhode.simulation.gauges import Gauges
from polhode.simulation.integrator import Integrator
from polhode.simulation.live import exchange_of, output_count, places_among_held
from polhode.simulation.options import STEPPING_KINDS, Options
from polhode.simulation.setups import Setups, activations, reachable
from polhode.simulation.simulate import begin
from polhode.symbolic.parameter import Parameter
from polhode.system.system import System
from polhode.trajectory.restart import Restart

_MORE_ROOM = 4  # Times the points of contact that a run begins with room for.
# Touches that a smooth method can follow: for each shape, and to spare. With more, time stepping takes over.
_TOUCHES_A_PART, _SPARE_TOUCHES = 16, 128
_FAULTS = {
    BAD_INPUT: "an input or a parameter is not finite, or is over 1e50",
    CRAWLING: "the steps are too short to go on. A force may jump back and forth, or the model run away",
    ENDLESS_EVENTS: "Events act again and again, and no time passes",
    ACROSS_A_GAP: "an Event engages a joint across a gap. Let it act when the gap is closed",
    driver.FASTER: "the run has diverged, as its ledger shows. Export it with a shorter step, or with none",
    driver.STUCK: "no step succeeds. A law may give NaN, a mechanism have locked, or a parameter be out of range",
    driver.TOO_FAST: "a joint turns by over half a turn in a step. Export it with a shorter step",
    driver.CHATTERING: "a switch in a law flips back and forth",
    driver.JUMPED: "a constraint jumps",
    driver.CONTACT_FAULT: "the contacts have no solution: something is squashed, or driven past a limit",
    driver.NO_SAMPLE: "the function of a Sampled gives NaN",
}


def _refuse_python(given: Arguments, system: System) -> None:
    structure = system.structure
    for element in system.elements if system.callbacks else ():
        if any(
            law.callback_results or any(use.callback for use in law.uses)
            for law in structure.laws_of(element)
        ):
            given.refuse(
                f"{element._label()} calls its function as Python, which an FMU has not. Write it so that it compiles: "
                "the warning about it says what stands in the way."
            )


def _refuse_unbooked(given: Arguments, system: System) -> None:
    """An Event's program does not book the energy in the compliant contacts that it switches."""
    gauges = [
        own for own in system.elements if isinstance(own, Gauge) and own.quantity in ("work", "dissipated")
    ]
    for event in events_of(system):
        switched = (own for own in (*event._engaged, *event._released) if isinstance(own, Contact))
        for contact in (own for own in switched if own.stiffness is not None):
            for gauge in (own for own in gauges if own.item is None or own.item is event):
                given.refuse(
                    f"{event!r} switches the compliant {contact!r}, whose energy an FMU leaves out of "
                    f"{gauge.quantity!r}. Read that of single elements instead."
                )


def _compile_all_gauges(given: Arguments, integrator: Integrator) -> None:
    from polhode.simulation.panel import MOST_NUMBERS, MOST_OPERATIONS

    integrator.gauges = Gauges(
        integrator.problem, integrator.run, integrator.engine.forces_at_probe, fully=True
    )
    for gauge in (own for compiled in integrator.gauges.compiled.values() for own in compiled.left_over):
        given.refuse(
            f"the {gauge.quantity} of {gauge.item!r} is too large for an FMU, whose limits for one quantity are "
            f"{MOST_NUMBERS:,} numbers and {MOST_OPERATIONS:,} operations. Read markers on it instead."
        )


def _make_room(integrator: Integrator) -> None:
    """Give it its contacts now, with all the room that they can ever have."""
    contacts = integrator.contacts or integrator.engine.add_contacts()
    scene, s = contacts.scene, integrator.steering
    if s.explicit_lasts or s.implicit_lasts:
        s.most_touches = _TOUCHES_A_PART * scene.part_count + scene.stop_count + _SPARE_TOUCHES
        contacts.touch_room = s.most_touches
    integrator.equip(True, integrator.steering.kind, bool(s.first_is_implicit))
    contacts.widen(_MORE_ROOM * scene.room)


def _auditor_of(integrator: Integrator) -> Auditor:
    problem, whole, step = integrator.problem, integrator.whole, integrator.steering.smooth_step
    if not step:
        return Auditor()
    return Auditor(
        step=step,
        is_alpha=integrator.steering.first_is_implicit and integrator.options.method in (None, "alpha"),
        expansion_plan=NO_PLAN if problem is whole else problem.plan("expanded"),
        energy_plan=whole.plan("total_energies"),
        **{name: np.zeros(whole.layout.size) for name in ("first", "x")},
        **{name: np.zeros(len(Lines._fields)) for name in ("start", "now")},
        **{name: np.zeros(2) for name in ("later", "first_energies", "memory")},
    )


def _add_firing(pilot: Pilot, problem: Problem) -> object:
    """Gives what owns the programs. To engage what is active changes nothing, so each takes all as not yet active."""
    from polhode.runtime.replay import sweeps
    from polhode.runtime.replay.machine import CULPRIT, ONE, VALUES
    from polhode.simulation.derivatives.computer import Computer
    from polhode.simulation.derivatives.discrete import fire
    from polhode.simulation.derivatives.motion import Motion
    from polhode.simulation.derivatives.setting import FIXED, Setting

    setting, layout, whole = Setting(problem, (), gauged=False), problem.layout, problem.system.layout
    computer, x1 = Computer(setting.numbers, setting.carried, 1, FIXED), pilot.exchange.run.state.x1
    for event in events_of(problem.system):
        p, memory = Motion(setting, x1, layout.size), whole.place_of(event._memory) + layout.held - whole.held
        with p.only(VALUES):
            count = p.sum(1, (p.low + memory + 1, 1.0, ONE), (ONE, 1.0, ONE))
            x = p.replaced(p.low, [(memory, 1, ONE), (memory + 1, 1, count)])
            x = fire(p, x, [event], np.zeros(layout.modes - layout.held))
        p.fields |= {"emitted": x, "emitted_count": layout.a}
        computer.install(p)
    computer.begin(np.zeros((0, 1)))
    computer.run(x1.copy(), np.zeros((1, 2), np.int64), values_alone=True)
    machine = pilot.firing = computer.machine
    machine.journal, machine.output, machine.notes, machine.sparse = x1, x1, np.zeros((1, CULPRIT + 1)), 0
    pilot.sweep_entry = sweeps.sweep.address
    return computer


class Unattended:
    """It has started, and taken no sample. `values` has the inputs and then the parameters."""

    def __init__(
        self,
        given: Arguments,
        system: System,
        options: Options,
        start: Restart | None,
        inputs: Sequence[Parameter],
        parameters: Sequence[Parameter],
    ) -> None:
        _refuse_python(given, system)
        _refuse_unbooked(given, system)
        self.integrator = integrator = integrator_for(system, options)
        if integrator.gauges.call_python:
            _compile_all_gauges(given, integrator)
        is_clear = has_contact(system) and not integrator.contacts
        if has_contact(system):
            _make_room(integrator)
        setups = reachable(integrator, is_clear=is_clear)
        self._setups, contacts = Setups(integrator, setups), integrator.contacts
        if contacts:  # It grows as in any run, so that both take the same steps.
            contacts.scene.state.course["room"] = 0
        integrator.take_first_method(clear=is_clear)
        t = begin(integrator, start and replace(start, memory=start.memory and dict))
        run, layout, places = (
            integrator.run,
            integrator.problem.layout,
            places_among_held(system, [*inputs, *parameters]),
        )
        self.values, self.outputs = run.state.x1[layout.held + places], np.zeros(output_count(system))
        record = exchange_of(integrator, places, self.values, self.outputs)
        integrator.open(np.zeros(1), np.zeros((1, layout.a)))
        record.t, record.defers, run.work.ends_on_samples, run.work.audit_above = (
            t,
            True,
            bool(inputs),
            np.inf,
        )
        kind = contacts.kind if contacts and run.model.contacts else SMOOTH
        is_implicit = integrator.method.implicit and kind not in STEPPING_KINDS
        self.pilot = Pilot(
            exchange=record,
            exchange_entry=exchange.address,
            steering=integrator.steering,
            steering_entry=steering.steer.address,
            arranging_entry=arrange.address,
            places=self._setups.places,
            setups=self._setups.table,
            setup=setups.index((bool(run.model.contacts), kind, is_implicit)),
            activations=activations(integrator),
            auditor=_auditor_of(integrator),
            widest_gap=CLOSED_QUIETLY,
        )
        self._firing = _add_firing(self.pilot, integrator.problem) if len(run.model.triggers) else None

    @property
    def faults(self) -> dict[int, str]:
        """The words for each status."""
        room = self.integrator.contacts.scene.room if self.integrator.contacts else 0
        full = f"there are over {room:,} points of contact, which is its limit. Let fewer shapes collide"
        return _FAULTS | {driver.FULL: full}
