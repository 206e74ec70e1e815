"""Static equilibrium by Newton's method, damped so that it goes downhill as a slow fall would."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from polhode.analysis.absolute import in_absolute, refuse_motion
from polhode.analysis.crossings import Crossings, switch_count
from polhode.analysis.newton import least_reactions, mass_and_gradients, scaled, solve_saddle
from polhode.analysis.settling import Settling
from polhode.analysis.turning import Observer
from polhode.elements.node import Unit
from polhode.errors import SolverError
from polhode.formulations.contact.notes import Notes
from polhode.formulations.problem import Problem
from polhode.runtime.core.dynamics import EPSILON
from polhode.simulation.diagnosis import not_finite
from polhode.simulation.gaps import listed, refuse_gaps
from polhode.simulation.meshes import has_mesh
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import GRAVITY, HEADER, LOAD

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LONGEST_TURN = 0.4  # In rad, of one step: the linearisation of a rotation holds no further.
_PATIENCE = 60  # Iterations with no fall in the residual, after which there is no equilibrium.
_MESH_PATIENCE, _STATES_PATIENCE = 10, 3  # Factors on that: a mesh creeps, and states must find their pace.
_STRAIGHT_TURN = 1e-2  # In rad. Such a step leaves its joints by less than 1e-4 of the lever.
_SHORTENINGS = 4  # Each takes a step to a third, so these bring the longest turn down to that.
_HALVINGS = 10  # Of the part of a step in which the force turns against it: Newton's method does the rest.
_PER_SWITCH = 5  # More iterations: the contacts of a pile close one by one, with no fall in the residual.
# Of a step over one that was cut short. In a far longer one, contacts would be too fine to find.
_MOST_GROWTH = 30
_RUNAWAY = 1e-6  # Positions whose rounding is this share of the model's size have run away.
_ROUNDINGS = 16  # A force or a gap within so many roundings of its terms is zero.
_FINAL_CAUTION = 1e4  # The damping by the residual once that is rounding, which must not move loose parts.
_FINAL_STEPS, _FINAL_STEPS_GAINING = 4, 200  # Once balanced; and if a mesh's steps still point one way.
_STILL = 1e-13  # A step, free of units, that is rounding.
_PROGRESS = 0.999  # The residual must fall to this share of its best, or the iteration counts as waiting.
_MOST_ATTEMPTS = 40  # At one step. Each triples the damping, so these span all of double precision.
# Of the loads and of a row's stiffness: a loose part needs a pivot.
_LEAST_DAMPING, _ROW_DAMPING = 1e-12, 1e-14
_REDUNDANT = 1e-11  # On the multipliers' diagonal, so that redundant rows have a pivot.
_LEAST_OVERSHOOT = 1e-3  # A shorter step that overshoots is no reason for more damping.
_CAUTION_FACTOR = 3.0  # By which the damping rises after a bad step, and falls after a good one.
_IN_LINE = 0.5  # The cosine from which two steps point one way, or with its sign changed opposite ways.
_CLOSING = 0.1  # A gap of this share of a step makes it one that closes joints, which need not go downhill.
_BLIND = 0.1  # A stiffness below this share of the damping has no say in a step.
_WEDGED = 1e-9  # If a jam leaves so short a step, more will not help.
# Of the contact forces on a row: their own error where friction is at its limit. It is excused after so many steps.
_CONTACT_NOISE, _NEARLY = 1e-9, 6
_CUT_SHORT = 0.1  # What a step that ends at a contact counts for, against the patience.
_WORTH_NAMING = 0.1  # Of the largest move: bodies with less are left out of the message.


class Balance:
    """The static equations of a problem at x, free of units, for its first-order states as they are.

    With an observer they are those of the motion that is steady for it, and x has that motion's velocities.
    These know no limits, dry friction or shapes. `contact/support.py` adds those.
    """

    is_plain = True  # Whether the reactions depend on nothing but the state.
    blur = 0.0  # A gap or a step that the contacts take for rounding.
    violation = 0.0  # The largest gap or slip that the laws of contact forbid.

    def __init__(self, problem: Problem, x: Array, observer: Observer | None = None) -> None:
        self.observer = observer
        layout, unit = problem.layout, problem.scaling.unit
        residual = problem.vector("residual", x)
        if not np.isfinite(residual).all():
            raise not_finite(*in_absolute(problem, x)) or SolverError(
                "The static solve diverged. Check the loads' signs."
            )
        self.problem, self.x, self.moving = problem, x, slice(0, layout.moving_rows)
        self.force = -(residual * unit)[self.moving]
        self.gap = -(residual / unit)[layout.state_rows :]
        self.gap[layout.gap_rows - layout.state_rows :] = 0.0  # A rolling body moves only by rolling.
        # By row: the part of `force` that is the contacts', and the size of theirs that it is the sum of.
        self.support = self.borne = np.zeros(layout.moving_rows)

    @property
    def weights(self) -> Array:
        """The rows' shares of the damping."""
        return np.ones(self.moving.stop)

    @property
    def notes(self) -> Notes | None:
        """The forces of contact."""
        return None

    def matrices(self) -> tuple["csr_array", "csr_array"]:
        def slopes(*weights: float) -> "csr_array":
            return self.problem.sparse("tangent", self.x, weights)[self.moving, self.moving]

        stiffness = slopes(0.0, 0.0, 1.0)
        if self.observer is not None:  # A part that moves outwards also moves faster.
            on_q, on_v = self.observer.terms(self.x)
            stiffness = stiffness + (slopes(1.0, 0.0, 0.0) @ on_v - slopes(0.0, 1.0, 0.0)) @ on_q
        stiffness = scaled(self.problem, stiffness)
        stiffness.data = np.nan_to_num(stiffness.data, posinf=0.0, neginf=0.0)
        return stiffness, mass_and_gradients(self.problem, self.x)[1]

    def stepped(self, step: Array, reactions: Array) -> Array:
        layout, unit = self.problem.layout, self.problem.scaling.unit
        x = self.problem.moved(self.x, step * unit[self.moving])
        x[layout.a + layout.state_rows :] += reactions / unit[layout.state_rows :]
        if self.observer is not None:
            self.observer.carried(self.x, x)
        return x

    def solve(
        self, H: "csr_array", G: "csr_array", force: Array, measure: float
    ) -> tuple[Array, Array, Array]:
        """For the stiffness `measure` × H: the step, the change in the reactions, and the new `support`."""
        step, change = solve_saddle(H, G, force / measure, self.gap, _REDUNDANT, 2)
        return step, change * measure, self.support

    def clear_share(self, step: Array) -> float:
        """How much of the last solution's step can be taken without passing through anything."""
        return 1.0

    def after(self, x: Array, step: Array, share: float) -> "Balance":
        """At x, to which the step has led, which is this share of the last solution's."""
        return Balance(self.problem, x, self.observer)

    def under(self, problem: Problem, x: Array) -> "Balance":
        """With other loads or parameters, for x at the same positions."""
        return Balance(problem, x, self.observer)

    def forget(self) -> None:
        """The forces balance, so the way here no longer counts."""

    def is_on_its_way(self, step: Array) -> bool:
        """Whether steps like this one lead to something new, though the residual does not fall."""
        return False

    def obstacle(self) -> str:
        """What makes an equilibrium impossible whatever the loads, if anything does."""
        return ""

    def remark(self) -> str:
        """A sentence on why the loads are not held."""
        return ""

    def finished(self) -> Array:
        return finished(self.problem, self.x, self.support)


def at_rest(problem: Problem, x: Array) -> Array:
    layout, x = problem.layout, x.copy()
    x[layout.v : layout.v + layout.moving_rows] = x[layout.a :] = 0.0
    problem.count_turns(x)
    refuse_motion(problem, x)
    refuse_gaps(*in_absolute(problem, x))
    return x


def in_steady_motion(observer: Observer, x: Array) -> Array:
    """At rest for the observer. Each part keeps the velocity that it has relative to that."""
    problem, layout, x = observer.problem, observer.problem.layout, x.copy()
    x[layout.a :] = 0.0
    refuse_motion(problem, x, observer.spin)
    observer.carried(x, x)
    return x


def solve_static(balance: Balance, load_steps: int = 1) -> Balance:
    """The equilibrium that it sinks into, with its first-order states settled."""
    problem, layout = balance.problem, balance.problem.layout
    has_states = layout.state_rows > layout.moving_rows
    for load in np.arange(1, load_steps + 1) / load_steps:
        if load_steps > 1:
            x = balance.x.copy()
            x[LOAD], x[GRAVITY:HEADER] = load, load * problem.system.as_built_gravity
            balance = balance.under(problem, x)
        try:
            balance = _sunk(balance, Settling(problem, balance.observer) if has_states else None)
        except SolverError:
            # A controller whose drive has only part of its strength may be unable to settle yet.
            if load == 1 or not has_states:
                raise
    return balance


def finished(problem: Problem, x: Array, support: Array | float = 0.0) -> Array:
    """A whole state, with the reactions of least norm."""
    multipliers = slice(problem.layout.a + problem.layout.state_rows, None)
    x = x.copy()
    x[multipliers] = 0.0
    reactions = least_reactions(mass_and_gradients(problem, x)[1], Balance(problem, x).force + support)
    x[multipliers] = reactions / problem.scaling.unit[problem.layout.state_rows :]
    problem.record_callbacks(x)
    return x


def equilibrium(problem: Problem, x: Array) -> Array:
    """First-order states and velocities keep their values."""
    return _sunk(Balance(problem, x), None).x


def _sunk(balance: Balance, states: Settling | None) -> Balance:
    from scipy.sparse import diags_array

    problem, layout, weights = balance.problem, balance.problem.layout, balance.weights
    is_angle = layout.units[: layout.moving_rows] == Unit.ANGLE
    step = np.zeros(layout.moving_rows)
    loads = np.abs(balance.force).max(initial=0.0)
    best, waited, settled, caution, damping = np.inf, 0.0, 0, 1.0, 0.0
    # A slender body bends along a narrow valley: each step stretches it, and the residual falls only at the end.
    meshed, last_step, balanced = has_mesh(problem.system), step, False
    patience = _PATIENCE * (_MESH_PATIENCE if meshed else 1 if states is None else _STATES_PATIENCE)
    patience += _PER_SWITCH * switch_count(problem)
    least_rounding, nearly = _rounding_as_built(problem), 0
    while problem.rounding(balance.x) < _RUNAWAY:
        if waited >= patience:
            if not balance.is_on_its_way(step):
                break
            waited = 0.0
        own_stiffness, G = balance.matrices()
        reactions = (balance.x[layout.a :] * problem.scaling.unit)[layout.state_rows :]
        K, force, carried = own_stiffness, balance.force, abs(G).T @ np.abs(reactions) + balance.borne
        if states is not None:
            states.linearize(balance.x, balanced=balanced)
            (K, force), carried = states.condensed(K, force), carried + states.force_noise()
        noise, stiffness = _ROUNDINGS * max(problem.rounding(balance.x), least_rounding), abs(K).sum(axis=1)
        # Row by row, so that a stiff part's rounding hides no load on a soft or loose one.
        allowed = noise * (stiffness + carried) + _ROUNDINGS * EPSILON * loads
        nearly += bool((np.abs(force) <= allowed + _CONTACT_NOISE * balance.borne).all())
        excused = _CONTACT_NOISE * (nearly > _NEARLY and balance.borne.any())
        open_rows = np.abs(force) > allowed + excused * balance.borne
        size = np.abs(force / weights)[open_rows if open_rows.any() else ...].max(initial=0.0)
        gap, stiffest = np.abs(balance.gap).max(initial=balance.violation), stiffness.max(initial=0.0)
        if balanced := gap <= max(noise, balance.blur, excused / 10) and not open_rows.any():
            # A few careful steps still gain in the soft directions.
            settled, caution = settled + 1, _FINAL_CAUTION
            # Rounding in a mesh's stiff rows can hide a pull on its soft ones, which keeps the steps in line.
            gaining = meshed and _cosine(step, last_step) > _IN_LINE
            still = balance.is_plain and (size == 0 or (settled > 1 and np.abs(step).max() < _STILL))
            if states is not None and states.open.any():
                settled = 1
            elif settled > (_FINAL_STEPS_GAINING if gaining else _FINAL_STEPS) or still:
                return balance
            balance.forget()
        if (
            balance.support.any() and not balanced
        ):  # A point that lets go frees a load that the caution was not for.
            caution = min(caution, max(damping / (size or 1.0), 1.0) * _CAUTION_FACTOR)
        miss = size + gap * (loads + np.abs(reactions).max(initial=0.0))
        best, waited = (miss, 0.0) if miss < _PROGRESS * best else (best, waited + 1)
        last_step = step
        for attempt in range(_MOST_ATTEMPTS):
            damping = max(caution * size, _LEAST_DAMPING * loads) or 1.0
            H = (K + diags_array(damping * weights + _ROW_DAMPING * stiffness)) / (damping + stiffest)
            step, change, support = balance.solve(H, G, force, damping + stiffest)
            # Where the stiffness along the step is negative, Newton would climb to an unstable equilibrium.
            turn = np.abs(step[is_angle]).max(initial=0.0)
            if (
                turn <= _LONGEST_TURN
                and (step @ (H @ step) >= 0 or max(gap, balance.blur) > _CLOSING * np.abs(step).max())
                and not (turn > _STRAIGHT_TURN and attempt < _SHORTENINGS and _may_go_round(balance, step))
            ):
                # With no stiffness to go by, steps may swing across the one place that has some.
                is_blind = abs(step @ (K @ step)) < _BLIND * damping * (step @ (weights * step))
                swings = is_blind and _cosine(step, last_step) < -_IN_LINE
                further = force - balance.force + support
                share = _share_to_take(balance, step, further, swings=swings, meshed=meshed)
                clear = balance.clear_share(share * step)
                step = share * clear * step
                trial = balance.stepped(step, share * change)
                if states is not None and not states.advance(trial, step):
                    K, force = states.condensed(own_stiffness, balance.force)
                elif np.isfinite(problem.vector("residual", trial)).all():
                    break
            caution = _CAUTION_FACTOR * damping / (size or 1.0)
        else:
            break
        balance = balance.after(trial, step, share * clear)
        if np.abs(step).max() < _WEDGED and balance.obstacle():
            break
        overshot = step @ balance.force < -abs(step @ force)
        if clear < 1:
            waited -= 1 - _CUT_SHORT
        elif overshot and np.abs(step).max() > _LEAST_OVERSHOOT:
            caution *= _CAUTION_FACTOR
        else:
            caution *= 1 / _CAUTION_FACTOR
        if _MOST_GROWTH * share < 1:
            caution = max(caution, damping / (_MOST_GROWTH * share * (size or 1.0)))
    raise _no_equilibrium(balance, step, states, is_moving=not balanced)


def _rounding_as_built(problem: Problem) -> float:
    """That of the bodies' places, which a slider's or a rotor's coordinate does not show."""
    layout, system = problem.layout, problem.system
    places = [value_of(getattr(body, "position", 0.0)) for body in system.elements if body.kind == "body"]
    lengths = problem.scaling.unit[layout.units == Unit.LENGTH]
    length = lengths[0] if len(lengths) else system.length or 1.0
    return EPSILON * np.abs(np.hstack([0.0, *places])).max() / length


def _cosine(a: Array, b: Array) -> float:
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1.0))


def _may_go_round(balance: Balance, step: Array) -> bool:
    """A straight step that turns a jointed body leaves its joints, and so may miss a contact in its way."""
    problem = balance.problem
    if not balance.gap.size or not switch_count(problem):
        return False
    return Crossings(problem, balance.x, 2 * step * problem.scaling.unit[balance.moving]).comes_close


def _share_to_take(
    balance: Balance, step: Array, further_force: Array, *, swings: bool, meshed: bool
) -> float:
    """How much of a step. From outside a contact or the water, Newton's method sees nothing of it."""
    problem = balance.problem
    move, shares = step * problem.scaling.unit[balance.moving], np.array([0.0, 1.0] if swings else [])
    if switch_count(problem) and np.isfinite(step).all():
        crossings = Crossings(problem, balance.x, move)
        # A slender body resists every step that bends it, so that says nothing of its contacts.
        if (
            crossings.passes_through
            or crossings.leaves_on_the_far_side
            or (crossings.changes_much and not meshed)
        ):
            shares = crossings.shares_and_entries

    def is_resisted(share: float) -> bool:
        residual = problem.vector("residual", balance.stepped(share * step, 0 * balance.gap))
        return bool(move @ residual[balance.moving] > step @ further_force)

    if not len(shares) or is_resisted(0.0):  # The step closes gaps, and does not follow the force.
        return 1.0
    for before, after in pairwise(shares):
        if is_resisted(after):
            for _ in range(_HALVINGS):
                middle = (before + after) / 2
                before, after = (before, middle) if is_resisted(middle) else (middle, after)
            return after
    return 1.0


def _no_equilibrium(
    balance: Balance, step: Array, states: Settling | None, *, is_moving: bool
) -> SolverError:
    layout, changing = balance.problem.layout, ""
    if obstacle := balance.obstacle():
        return SolverError(
            f"No static equilibrium was found: {obstacle}. If a Motion drives it there, keep that within the "
            "room it has, or drive with an Actuator."
        )
    if states is not None and states.open.any():
        owners = listed(map(layout.owner_of, (layout.moving_rows + np.flatnonzero(states.open)).tolist()))
        changing = f"the first-order states of {owners} keep changing"
        if not is_moving:
            return SolverError(
                f"No static equilibrium was found: {changing}. Give them equations whose rates can vanish, or "
                "let the model run with simulate."
            )
    moving = np.abs(np.nan_to_num(step)) if np.any(np.nan_to_num(step)) else np.abs(balance.force)
    named = np.argsort(-moving)[: np.count_nonzero(moving >= _WORTH_NAMING * moving.max())]
    bodies = map(layout.owner_of, named.tolist())
    return SolverError(
        f"No static equilibrium was found: the loads keep moving {listed(bodies)}{changing and ', and '}{changing}."
        f"{balance.remark()} Hold that motion with a joint or a spring, or balance the loads. If there is an "
        "equilibrium far away, try load_steps=10."
    )
