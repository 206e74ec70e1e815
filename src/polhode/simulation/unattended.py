"""A live run that is set up to go on with no Python: what would need that is settled now, or refused."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polhode.arguments import Arguments
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.problem import Problem
from polhode.runtime.core import driver
from polhode.runtime.core.exchange import BAD_INPUT, exchange
from polhode.runtime.worlds.pilot import CRAWLING, ENDLESS_EVENTS, Pilot
from polhode.simulation.choice import integrator_for
from polhode.simulation.discrete import events_of
from polhode.simulation.live import exchange_of, output_count, places_among_held
from polhode.simulation.options import STEPPING, Options
from polhode.simulation.simulate import begin
from polhode.symbolic.parameter import Parameter
from polhode.system.system import System
from polhode.trajectory.restart import Restart

CONTACT_STEP = 1e-3  # In s, unless another is given.
_LEAST_ROOM, _MORE_ROOM = (
    1000,
    4,
)  # Points of contact; and the factor on those that a run begins with room for.
FAULTS = {
    BAD_INPUT: "an input or a parameter is not finite, or is over 1e50",
    CRAWLING: "the steps are too short to go on. If the model is stiff, export it with method='radau'",
    ENDLESS_EVENTS: "Events act again and again, and no time passes",
    driver.STUCK: "no step succeeds. A law may give NaN, a mechanism have locked, or a parameter be out of range",
    driver.TOO_FAST: "a joint turns by over half a turn in a step. Export it with a shorter step",
    driver.CHATTERING: "a switch in a law flips back and forth",
    driver.JUMPED: "a constraint jumps",
    driver.CONTACT_FAULT: "the contacts have no solution: something is squashed, or driven past a limit",
    driver.NO_SAMPLE: "the function of a Sampled gives NaN",
    driver.FULL: "there are more points of contact than it has room for",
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
    for event in events_of(system):
        for element in (*event._engaged, *event._released):
            is_shape = has_contact(system) and element.kind == "obstacle"
            if (
                is_shape
                or element.kind == "contact"
                or any(law.coordinates for law in structure.laws_of(element))
            ):
                given.refuse(
                    f"{event!r} switches the contact, the limits or the friction of {element!r}, which an FMU cannot. "
                    "Let it switch a force or a joint without those."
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
        if has_contact(system):
            if options.method not in (None, STEPPING):
                given.refuse(
                    f"method is {options.method!r}, but an FMU takes contact by time stepping. Leave method out."
                )
            options = replace(options, method=STEPPING, step=options.step or CONTACT_STEP)
        self.integrator = integrator = integrator_for(system, options)
        for gauge in (own for compiled in integrator.gauges.compiled.values() for own in compiled.left_over):
            given.refuse(
                f"the {gauge.quantity} of {gauge.item!r} is worked out in Python, which an FMU has not. Read markers, "
                "joints or forces instead."
            )
        if integrator.contacts:
            integrator.take_room(max(_MORE_ROOM * integrator.contacts.scene.room, _LEAST_ROOM))
        t = begin(integrator, start and replace(start, memory=start.memory and dict))
        run, layout, places = (
            integrator.run,
            integrator.problem.layout,
            places_among_held(system, [*inputs, *parameters]),
        )
        self.values, self.outputs = run.state.x1[layout.held + places], np.zeros(output_count(system))
        record = exchange_of(integrator, places, self.values, self.outputs)
        integrator.open(np.zeros(1), np.zeros((1, layout.a)))
        record.t, run.work.ends_on_samples, run.work.audit_above = t, bool(inputs), np.inf
        run.state.may_switch = run.state.detour = 0
        self.pilot = Pilot(exchange=record, exchange_entry=exchange.address, first_step=run.state.next_h)
        self._firing = _add_firing(self.pilot, integrator.problem) if len(run.model.triggers) else None
