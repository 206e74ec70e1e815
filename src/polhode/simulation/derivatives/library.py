"""The programs of one problem, each written when an entry first needs it, and kept for later runs."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.control.costs import FinalCost
from polhode.elements.control.outputs import Outputs
from polhode.formulations.problem import Problem
from polhode.runtime.core.run import FOR_OUTPUTS, STEPPED, TOUCHING
from polhode.runtime.replay.journal import AHEAD, DETAIL, KIND, LEVEL, PASSES, UNTIL, Journal
from polhode.runtime.replay.machine import CARRIED, NOTES, ONE, SHADOWS, VALUES
from polhode.simulation.derivatives import discrete, steps
from polhode.simulation.derivatives.computer import Computer
from polhode.simulation.derivatives.crossings import COST, COST_DOUBT, Instant
from polhode.simulation.derivatives.entries import Entry, new_journal
from polhode.simulation.derivatives.field import EXERTED, Field, Loaded
from polhode.simulation.derivatives.manner import Manner, Variant
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.derivatives.numbers import Region
from polhode.simulation.derivatives.setting import FIXED, Setting
from polhode.simulation.derivatives.steps import Step
from polhode.simulation.discrete import events_of, triggers_of
from polhode.symbolic.parameter import Parameter
from polhode.symbolic.scalar import Array, Real
from polhode.system.header import TIME
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.simulation.derivatives.stepping import TimeStep


class Library:
    def __init__(
        self, problem: Problem, parameters: Sequence[Parameter], directions: int, manner: Manner
    ) -> None:
        self.setting, self.manner = Setting(problem, parameters), manner
        self.computer = Computer(self.setting.numbers, self.setting.carried, directions, FIXED)
        self.computer.machine.values[self.setting.world + np.array([3, 7, 11])] = 1.0
        self._journal: tuple[System, Journal] | None = None
        self.is_curved = self.setting.has_contact and self.setting.scenery.is_curved
        self._known: dict[Hashable, int] = {}
        self._steps: dict[int, Step] = {}
        self._polynomials: dict[int, list[int]] = {}
        self.start_expressions: list[Real] = []
        self.departed = np.zeros(0, int)  # For an advance: the held values that have slopes,
        self.schedules: dict[
            Hashable, Callable[[Array], Array | None]
        ] = {}  # and what replays those that come again.
        self.allowed: dict[
            int, tuple[float, float]
        ] = {}  # By step: its doubt may be a factor times a power of the tolerance.
        self.jumps: dict[int, tuple[int, int]] = {}  # By event: the places of the rates before and after.
        self.exerting: dict[int, Array] = {}  # By sample: the touches whose forces it emits.
        self.cost = self.setting.cost

    @property
    def journal(self) -> Journal:
        """For a run of the present system."""
        setting, system, is_sighted = self.setting, self.setting.system, self.manner.is_sighted
        if self._journal is None or (is_sighted and self._journal[0] is not system):
            self._journal = system, new_journal(system if is_sighted else None, setting.layout.size)
        return self._journal[1]

    def program(self, number: int) -> Motion:
        program = self.computer.programs[number]
        assert isinstance(program, Motion)
        return program

    def get(self, kind: str, key: Hashable, variant: int, numbers: Array, parent: int = -1) -> int:
        """The number of a program for the entries in `numbers`. `kind` names the method that writes it."""
        if (found := self._known.get(key := (kind, key, variant, parent))) is None:
            p = Motion(self.setting, numbers, len(numbers), self.program(parent) if parent >= 0 else None)
            getattr(self, f"_{kind}")(p, Variant(variant), *[parent] * (parent >= 0))
            found = self._known[key] = self.computer.install(p)
        return found

    @property
    def _next(self) -> int:
        return len(self.computer.programs)

    def _start(self, p: Motion, _: Variant) -> None:
        """Its numbers are a state in the system's layout."""
        whole, problem = self.setting.whole, p.problem
        x = p.new(whole.layout.size)
        with p.only(VALUES):
            p.copy(p.low, x, whole.layout.a)
        with p.only(SHADOWS):
            p.copy(p.load(self.start_region), x, whole.layout.a)
        if problem is not whole:
            x = p.plan("reduced", p.projected(x, whole) if len(problem.bound_rows) else x, p.layout.size)
        p.finish(p.counted(p.projected(p.counted(x))))

    @property
    def start_region(self) -> Region:
        return self.setting.region("start", lambda _: [[x] for x in self.start_expressions])

    def _resume(self, p: Motion, variant: Variant) -> None:
        """Before a step that follows an event, or has other touches than the last."""
        field, x = Field(p, p.entry), p.begin(p.entry.x)
        if variant & Variant.GLIDES:
            with p.only(SHADOWS):
                time = p.sum(1, (x + TIME, 1.0, ONE))
            x = p.glided(x, field.rates_at(x), time, -1.0)
        x = p.projected(x)
        if field.touches:
            from polhode.simulation.derivatives import impacts

            x = impacts.closed(p, field.touches, x) if variant & Variant.CLOSES else x
            x = x if field.is_stepping else impacts.held(p, field.touches, x)
        p.finish(x)

    def _time_step(self, p: Motion, field: Field, variant: Variant) -> "TimeStep":
        from polhode.simulation.derivatives.stepping import TimeStep

        return TimeStep(p, field, self.manner, variant)

    def _step(self, p: Motion, variant: Variant) -> None:
        field, manner = Field(p, p.entry), self.manner
        if field.is_stepping:
            solved = self._time_step(p, field, variant)
            step = solved.ended()
            if Variant.LAST not in variant:
                solved.keep()
        elif variant & Variant.ALPHA:
            step = steps.alpha(p, field, manner.spectral_radius)
        elif variant & Variant.IMPLICIT:
            step, self.allowed[self._next] = (
                steps.implicit(
                    p,
                    field,
                    is_judged=manner.is_adaptive and Variant.TELLS not in variant,
                    is_adjoint=not self.computer.directions,
                ),
                steps.IMPLICIT_DOUBT,
            )
        else:
            step = steps.explicit(p, field, is_classical=Variant.CLASSICAL in variant)
            self.allowed[self._next] = steps.EXPLICIT_DOUBT
        x, self._steps[self._next] = step.end, step
        if variant & Variant.CUT:
            x = p.interpolated(step.start, step.polynomial(p), p.entry.first + UNTIL, step.inverse_h)
            x = p.kicked_back(x, is_far=Variant.LEAPS in variant)[0] if variant & Variant.PROJECTS else x
        if variant & Variant.TELLS:
            p.fields |= {"emitted": p.counted(x), "emitted_count": p.layout.size}
            return
        p.finish(p.counted(x), memory=step.memory)
        p.fields["doubt"] = step.doubt * manner.is_adaptive
        if self.cost:
            p.fields["notes"] = notes = p.new(NOTES)
            with p.only(VALUES):
                p.combine(notes + COST, 1, [(x + self.cost, 1.0, ONE), (step.start + self.cost, -1.0, ONE)])
                p.copy(step.doubt + self.cost, notes + COST_DOUBT, bool(p.fields["doubt"]))

    def _emit(self, p: Motion, x: int, loaded: Loaded | None) -> None:
        count, forces = p.layout.a, 0 if loaded is None else EXERTED * len(loaded.forces)
        emitted = p.copy(x, p.new(count + forces), count)
        if loaded:
            p.copy(loaded.forces[0], emitted + count, forces)
            self.exerting[self._next] = loaded.touches.table
        p.fields |= {"emitted": emitted, "emitted_count": count + forces}

    def _dense(self, p: Motion, _: Variant, parent: int) -> None:
        self._polynomials[self._next] = self._steps[parent].polynomial(p)
        self._steps[self._next] = self._steps[parent]

    def _sample(self, p: Motion, variant: Variant, parent: int | None = None) -> None:
        """In the step before it, or else at the carried state."""
        entry, x = p.entry, p.new(p.layout.size)
        field = self._field(p, variant, self._joined_step(p) if parent is None else self._steps[parent].entry)
        if parent is None:
            slopes = CARRIED
        else:
            step = self._steps[parent]
            slopes = p.interpolated(step.start, self._polynomials[parent], entry.x + TIME, step.inverse_h)
            slopes = (
                p.kicked_back(slopes, is_far=bool(step.entry))[0] if variant & Variant.PROJECTS else slopes
            )
        for passes, source in ((VALUES, entry.x), (SHADOWS, slopes)):
            with p.only(passes):
                p.copy(source, x, p.layout.a)
        self._emit(p, x, field.loaded(x))
        if variant & Variant.CHECKS:
            p.fields |= {"checks": p.sum(1, (x + TIME, 1.0, self.setting.rate)), "check_count": 1}

    def _joined_step(self, p: Motion) -> Entry | None:
        """Under time stepping, the step whose forces an instant needs comes after its own entries."""
        last = p.entry
        while last.first + last.length < p.low + p.read:
            last = last.following()
        return last if last is not p.entry and last.numbers[KIND] == STEPPED else None

    def _field(self, p: Motion, variant: Variant, step: Entry | None) -> Field:
        """Under time stepping, it has the touches of a step. Those of a leap have its forces too."""
        field, is_ahead = Field(p, p.entry), bool(p.entry.flags & AHEAD)
        own = field if is_ahead else Field(p, step) if step and field.is_stepping else None
        field.is_mean = own.is_mean if own else field.is_stepping
        if own and own.touches:
            from polhode.simulation.derivatives.stepping import reported

            field.step = field.touches = own.touches
            if own.is_mean:
                early = variant & Variant.EARLY
                means = self._time_step(p, own, early).means() if is_ahead or early else None
                is_level = means is not None or bool(p.entry.flags & LEVEL)
                field.reported = partial(reported, p, own, is_level=is_level, means=means)
        return field

    def _instant(self, p: Motion, variant: Variant) -> Instant:
        return Instant(p, self._field(p, variant, self._joined_step(p)), p.begin(p.entry.x, p.layout.size))

    def _event(self, p: Motion, variant: Variant) -> None:
        """Its entry is followed by those of an impact's phases. It emits its time."""
        instant, detail, phases = self._instant(p, variant), p.entry.numbers[DETAIL], [p.entry]
        if (cut := self._joined_step(p)) and cut.flags >= PASSES and Variant.EARLY not in variant:
            from polhode.simulation.derivatives.stepping import glided

            with p.only(VALUES):
                step = self._time_step(p, Field(p, cut), Variant(0)).ended()
                instant.course = partial(glided, p, step, step.polynomial(p))
        instant.pass_switches()
        if detail > 0 and instant.first_rates is not None:
            with p.only(VALUES):
                self.jumps[self._next] = instant.first_rates, instant.field.rates_at(instant.x)
        elif instant.field.lasting:
            instant.pass_modes()
        while phases[-1].first + phases[-1].length < p.low + p.read:
            phases.append(phases[-1].following())
        if phases := [entry for entry in phases if entry.numbers[KIND] >= TOUCHING]:
            from polhode.simulation.derivatives.impacts import strike

            strike(instant, phases)
        instant.land()
        instant.x = p.counted(instant.x)
        p.fields |= {"emitted": instant.x + TIME, "emitted_count": 1}
        instant.finish()

    def _tick(self, p: Motion, variant: Variant) -> None:
        instant = self._instant(p, variant)
        tick = discrete.Tick(instant, p.entry)
        if variant & Variant.GLIDES:
            tick.glide()
        tick.take()
        p.fields |= {"emitted": instant.x + TIME, "emitted_count": int(Variant.GLIDES in variant)}
        instant.finish()

    def _aim(self, p: Motion, _: Variant) -> None:
        """Before the step that leads to a tick. The method's memory gets the slopes of its time."""
        instant, memory = Instant(p, Field(p, p.entry), p.begin(p.entry.x, p.layout.size)), p.new(p.rows)
        for time in discrete.Tick(instant, p.entry).times()[:1]:
            p.copy(time, memory, 1)
        p.finish(CARRIED, memory=memory)

    def _firing(self, p: Motion, _: Variant) -> None:
        layout, x = p.layout, p.entry.at(p.entry.x)
        triggers = zip(events_of(self.setting.system), triggers_of(p.problem), strict=True)
        events = [event for event, (met, held_before) in triggers if x[met] > x[held_before]]
        p.finish(discrete.fire(p, p.begin(p.entry.x), events, x[layout.held : layout.modes].copy()))

    def reported(self, p: Motion, x: int, field: Field, element: Outputs | FinalCost) -> int:
        held = self.setting.system.layout
        reports = p.plan("reports", field.gauged(x, FOR_OUTPUTS), p.layout.modes - p.layout.held)
        return reports + held.place_of(element.node) - held.held

    def _departure(self, p: Motion, _: Variant) -> None:
        """The slopes that an advance begins with are fed to it."""
        setting, count = self.setting, p.to_ledger + len(self.departed)
        p.fields |= {"fed": (fed := p.new(count)), "fed_count": count}
        x = p.moved(p.entry.x, fed, width=p.to_ledger)
        p.product(x + p.layout.held + self.departed, fed + p.to_ledger + np.arange(len(self.departed)))
        zeros = p.new(setting.carried - setting.memory)
        p.finish(p.counted(x), memory=zeros, result=zeros)
        p.keep()

    def _arrival(self, p: Motion, variant: Variant) -> None:
        """It emits the like of what `_departure` is fed, and then the outputs."""
        instant, count = self._instant(p, variant), p.to_ledger + len(self.departed)
        outputs = [own for own in self.setting.system.elements if isinstance(own, Outputs)]
        reports = [(self.reported(p, instant.x, instant.field, own), own.size) for own in outputs]
        emitted = p.new(total := count + sum(size for _, size in reports))
        p.departure(instant.x, p.entry.x, emitted)
        p.product(
            emitted + p.to_ledger + np.arange(len(self.departed)), instant.x + p.layout.held + self.departed
        )
        for place, size in reports:
            p.copy(place, emitted + count, size)
        p.fields |= {"emitted": emitted, "emitted_count": total}

    def _final(self, p: Motion, variant: Variant) -> None:
        """At the last sample. Its cost becomes the carried result."""
        instant = self._instant(p, variant)
        element = next(x for x in self.setting.system.elements if isinstance(x, FinalCost))
        cost = self.reported(p, instant.x, instant.field, element)
        with p.only(VALUES):
            p.copy(cost, p.fields["notes"] + COST, 1)
        p.finish(instant.x, result=cost)
