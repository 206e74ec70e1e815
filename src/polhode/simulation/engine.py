"""The compiled loop's three records for one problem, set up for one method at a time."""

from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.node import Unit
from polhode.errors import ModelError
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.core import events
from polhode.runtime.core.changes import change
from polhode.runtime.core.clocks import tick
from polhode.runtime.core.run import Run, RunModel, RunState, Workspace
from polhode.runtime.linalg.sparse import ComplexMatrix, Matrix
from polhode.runtime.methods import rk
from polhode.simulation import meshes
from polhode.simulation.discrete import clocks_of, first_located, triggers_of
from polhode.simulation.gauges import has_conditions
from polhode.simulation.options import STEPPING, Method, Options
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.simulation.contact import Contacts

_FIRST_PATIENCE = 25  # Steps that must look stiff, or no longer so, before the method changes.
_MOST_DIFFERENCED = 200  # Rows. With more, time stepping is cheaper than a dense iteration matrix.


class Engine:
    """`run` is the same until it gets contacts, and its state until a method needs another size."""

    method: Method

    def __init__(self, problem: Problem, options: Options, *, stops: bool) -> None:
        """With `stops`, the system's last switch ends the run."""
        self.problem, self.options, layout, system = problem, options, problem.layout, problem.system
        self.contacts: Contacts | None = None
        scaling, moving = problem.scaling, layout.moving_rows
        model = RunModel(
            spectral_radius=options.spectral_radius,
            least_step=options.least_step,
            ramped=options.ramped,
            epoch=options.epoch,
            length=system.length,
            lengthwise=(layout.units == Unit.LENGTH).astype(float),
            slack=meshes.slack(problem) if meshes.has_mesh(system) else np.zeros(0),
            masses=(scaling.own_inertia / scaling.unit**2)[:moving],
            reads_time=any(law.reads_time for law in system.laws),
            project_stages=problem.may_be_redundant,
            turn_plan=problem.plan("turns"),
            switch_plan=problem.plan("switches"),
            record_plan=problem.plan("records"),
            stored_plan=problem.plan("stored"),
            update_plan=problem.plan("updates"),
            clocks=(clocks := clocks_of(system)),
            clock_count=len(clocks),
            change=change.address if layout.modes > layout.held else 0,
            tick=tick.address if len(clocks) else 0,
            triggers=triggers_of(problem),
            first_located=first_located(system),
            stop_switch=layout.limit_guards - layout.modes - 1 if stops else -1,
            limit_guards=layout.limit_guards - layout.modes,
            hold_guards=layout.hold_guards - layout.modes,
        )
        work = Workspace(
            probe=np.zeros(layout.size),
            stage=np.zeros(layout.size),
            scratch=np.zeros(layout.ledger - layout.turns),
            switches=np.zeros((events.ROWS, 2 * (layout.holds - layout.modes))),
            driven=np.zeros((2, 2 * moving)),
            updates=np.zeros(layout.modes - layout.held),
            stored=np.zeros((2, layout.a - layout.ledger)),
            audit_above=np.inf,
        )
        self.run = Run(dynamics=problem.bare_dynamics, model=model, work=work)
        self._room = 0, 0
        self._least = 0, 0  # Of the stages and the factors.
        self._shapes: dict[str, int | tuple[int, ...]] = {}

    def add_contacts(self) -> "Contacts":
        """A method must be chosen again after this."""
        from polhode.simulation.contact import Contacts

        if not self._shapes:
            self._lay_out(0, 0)
        kind = Contacts
        if meshes.has_mesh(self.problem.system):
            from polhode.formulations.contact.blueprint import blueprint_of
            from polhode.simulation.flexible import FlexibleContacts

            for row in blueprint_of(self.problem.system).loaded:
                raise ModelError(
                    f"{row.element!r}: friction that follows a load cannot be run in a model with flexible bodies. "
                    "Give it a constant friction= in place of friction_coefficient=."
                )
            kind = FlexibleContacts
        self.contacts = kind(self.problem, self.options, self.run)
        self.run, self._shapes = self.contacts.run, self._shapes | {"stages": (0, 0)}
        return self.contacts

    def forces_at_probe(self) -> Notes | None:
        return self.contacts.forces_at_probe() if self.contacts else None

    def _lay_out(self, stages: int, factors: int) -> None:
        layout, options = self.problem.layout, self.options
        stages, factors = max(stages, self._least[0]), max(factors, self._least[1])
        ledger, moving = layout.a - layout.ledger, layout.moving_rows
        shapes: dict[str, int | tuple[int, ...]] = {
            "x0": layout.size,
            "x1": layout.size,
            "power0": ledger,
            "power1": ledger,
            "position_weight": moving,
            "velocity_weight": layout.state_rows,
            "top_states": layout.state_rows - moving,
            "stages": (stages, max(3, layout.rows, moving + layout.state_rows + ledger)),
            "factors": factors,
        }
        room = (self.contacts.touch_room, self.contacts.scene.room) if self.contacts else (0, 0)
        if shapes == self._shapes and room == self._room:
            return
        self._room = room
        state = self.contacts.lay_out(shapes) if self.contacts else RunState(**shapes)
        if self._shapes:
            state.take_over(self.run.state)
        else:
            state.fixed_step, state.max_step = options.step or 0.0, options.max_step or np.inf
            state.patience, state.usual_strain = _FIRST_PATIENCE, np.inf
            state.top_states[:] = self.problem.scaling.unit[moving : layout.state_rows]
        self.run.state, self._shapes = state, shapes

    def keep_room(self) -> None:
        """From now on, no method gets a smaller state than the present one."""
        self._least = len(self.run.state.stages), len(self.run.state.factors)

    def can_last(self, method: Method) -> bool:
        """Whether it can take lasting contact."""
        options, is_small = self.options, self.problem.layout.rows <= _MOST_DIFFERENCED
        is_able = method.name == "rk" or (method.name == "radau" and is_small)
        return is_able and not (options.step or meshes.has_mesh(self.problem.system))

    def use(self, method: Method, *, lasting: bool = False, clear: bool = False) -> None:
        """With `lasting`, the contacts' forces are part of its equations. While `clear`, it has no contacts."""
        contacts = None if clear else self.contacts
        problem, options, layout = self.problem, self.options, self.problem.layout
        model, work, stepping = self.run.model, self.run.work, method.name == STEPPING
        self.method, model.method = method, method.module.method.address
        model.order, model.holds_step, model.keeps_grid = method.estimate_order, method.implicit, stepping
        model.tolerance = (
            options.tolerance if options.step else method.margin * options.tolerance**method.exponent
        )
        if not stepping:
            problem.bare_dynamics.forward_plan = problem.plan("forward")
        if contacts:
            self.run.dynamics = contacts.dynamics(lasting=lasting, implicit=method.implicit)
        else:
            is_direct = not (stepping or method.implicit) and len(problem.bare_dynamics.forward_plan)
            self.run.dynamics, model.contacts = problem.bare_dynamics if is_direct else problem.dynamics, 0
        if method.implicit or (stepping and contacts and contacts.scene.model.damped):
            model.damped_plan, work.damped = problem.matrix("damped")
        if stepping and meshes.has_mesh(problem.system):
            model.residual_plan = problem.plan("residual")
        if contacts and not (stepping or lasting):
            contacts.scene.model.effort_plan = problem.plan("efforts")
            model.switch_plan = np.vstack([problem.plan("switches"), problem.plan("hold_guards")])
        else:
            model.switch_plan = problem.plan("switches")

        # With contacts the methods take turns, and the state need not be laid out again for each.
        stages = max(method.module.ROWS, rk.ROWS if self.contacts else 0)
        if method.implicit:
            self._keep_matrices(stages, complex_too=method.name == "radau", lasting=lasting)
        else:
            self._lay_out(stages, 0)
        if method.name == "symplectic":
            self._refuse_unless_hamiltonian()
            model.residual_plan, model.momentum_plan = problem.plan("kick"), problem.plan("momentum")

        guards = 0 if stepping or lasting else layout.holds - layout.limit_guards
        adaptive = not options.step and method.name != "symplectic"
        locates = model.first_located < model.limit_guards or guards or (adaptive and model.limit_guards)
        locates = locates or (stepping and has_conditions(problem.system))  # The driver then always asks.
        model.scan = events.scan.address if locates and not options.ramped else 0
        if lasting and model.scan:
            from polhode.runtime.lasting import glimpses

            model.scan = glimpses.scan.address

    def _keep_matrices(self, stages: int, *, complex_too: bool, lasting: bool) -> None:
        """Their entries and factors outlast a step, and so lie in the state."""
        problem, model, work = self.problem, self.run.model, self.run.work
        model.residual_plan = problem.plan("residual")
        if lasting:
            model.residual_plan, model.tangent_plan, tangent = self._lasting_matrix()
        else:
            model.tangent_plan, tangent = problem.matrix("tangent")
        size, rows = len(tangent.entries), problem.layout.rows
        self._lay_out(stages, size * (6 if complex_too else 2))
        memory: Array = self.run.state.factors
        tangent.entries, tangent.factors = memory[: 2 * size].reshape(2, size)
        work.tangent = tangent
        if complex_too:
            work.pair, work.pair_right = (
                _complex_like(tangent, memory[2 * size : 6 * size]),
                np.zeros(rows, complex),
            )

    def _lasting_matrix(self) -> tuple[Array, Array, Matrix]:
        """The plans of the residual and of its matrix, which is dense: each contact force answers every load."""
        from polhode.formulations.differenced import Differenced
        from polhode.runtime.lasting.workspace import LastingRun
        from polhode.simulation.lasting import residual_plan

        assert self.contacts and isinstance(self.contacts.run, LastingRun)
        problem, conditioning = self.problem, self.problem.conditioning
        residual = residual_plan(problem, self.contacts.run)
        self._differenced = Differenced(problem, residual, bool(conditioning.weighted))
        return residual, self._differenced.plan, self._differenced.sparsity.matrix(conditioning)

    def _refuse_unless_hamiltonian(self) -> None:
        layout = self.problem.layout
        for row, end, fault in (
            (layout.moving_rows, layout.state_rows, "first-order states"),
            (layout.gap_rows, layout.rows, "constraints on velocities"),
        ):
            if row < end:
                raise ModelError(
                    f'{layout.owner_of(row)!r} has {fault}, which method="symplectic" cannot take. Leave method out.'
                )

    def saved(self) -> Array:
        """A copy of the state, in a type that files hold."""
        return self.used_words.view(np.uint64).copy()

    @property
    def used_words(self) -> Array:
        words = self.run.state.words
        return words[: len(words) - (self.contacts.unused_words if self.contacts else 0)]

    def _is_sound(self) -> bool:
        if self.contacts is None:
            return self.run.state.at_event >= 0 and not self.run.state.engaged
        from polhode.simulation.soundness import is_sound

        return is_sound(self.contacts.scene, self.contacts.touch_room, self.contacts.blueprint)

    def restore(self, words: Array) -> bool:
        """False if they are no state of this problem and method, which is then as it was."""
        state, before = self.run.state, self.saved()
        words = words.view(np.int64) if words.dtype == np.uint64 else words
        if state.restore(words) and self._is_sound():
            return True
        state.restore(before.view(np.int64))
        return False


def _complex_like(matrix: Matrix, memory: Array) -> ComplexMatrix:
    entries, factors = memory.view(complex).reshape(2, len(matrix.entries))
    work = np.zeros(len(matrix.work), complex)
    return ComplexMatrix(
        pattern=matrix.pattern, conditioning=matrix.conditioning, entries=entries, factors=factors, work=work
    )
