"""What a formulation supplies. Integrators, the contact solver, statics and linearisation use nothing else.

The equations, for the unknowns a = (accelerations, rates of states, multipliers):

    M a + (inertial terms) - (loads, with -Gᵀλ among them) = 0      dz/dt - φ = 0
    g(t, q) = 0                                                     h(t, q, v) = 0

A *plan* lists the kernels that compute one *pass* of them. The passes that give a vector:

    residual        the equations as they stand
    acceleration    with the constraints differentiated until all is linear in a
    forward         a itself; an empty plan if the formulation has no direct way
    gaps            by row: the gap, its rate, and whether an axis is reversed
    driven          by moving row: the part of q and of v that the time alone fixes, if no gap shows it
    power, turns, switches, records     for those parts of x
    updates, reports    by held value: what the sampled laws give, and what a live run's outputs are
    stored          by ledger entry: the energy that changes with held values
    hold_guards     more switches, once the contacts choose holds
    efforts         with holds: the accelerations, and the effort on each hold

Those that give a matrix, with the weights of ∂/∂a, ∂/∂v and ∂/∂q in x:

    mass            [[M, Gᵀ], [G, 0]]
    tangent         the residual's slopes
    damped          enough of them for a stiff force to be stable
    acceleration_slopes, velocity_gap_slopes        those of `acceleration`, and of the gaps' rates
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Protocol, TypeVar

import numpy as np

from polhode.elements.element import Element
from polhode.errors import ModelError
from polhode.formulations.scaling import Scaling
from polhode.runtime.core import dynamics as runtime
from polhode.runtime.linalg.ordering import Sparsity
from polhode.runtime.linalg.sparse import Conditioning, Matrix, Pattern
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.system.system import System

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from polhode.formulations.contact.blueprint import Blueprint

_Kept = TypeVar("_Kept")
NO_PLAN = np.zeros((0, 4), np.int64)
_REDUNDANT_PIVOT = 1e-10  # Of the usual size: a hundred times the shift that alone would hold it.
_WEAK_INERTIA = {False: 1e-5, True: 2e-2}  # Beside a shift, its inverse's rounding must stay well below that.
_NO_INERTIA = 1e-14  # Of the usual size: rounding.


class StateLayout(Protocol):
    """The ends of the kinds of row, and the starts of the parts of x."""

    plain_rows: int
    moving_rows: int
    state_rows: int
    gap_rows: int
    rows: int
    v: int
    turns: int
    held: int
    modes: int
    limit_guards: int
    hold_guards: int
    holds: int
    records: int
    ledger: int
    a: int
    size: int
    units: Array

    def owner_of(self, row: int) -> Element: ...


@dataclass
class Ports:
    """How the contacts reach a problem's coordinates. `table` holds what does not change during a run."""

    table: Array
    plan: Array
    jacobian_plan: Array
    column_rows: Array
    # By mechanism.
    sizes: Array
    freedoms: Array
    minimal: bool = False
    has_springs: bool = False  # Whether the ports' responses allow for springs in a step's matrix.
    # By declared row: its hold or -1, and for each side the place in x of its guard's slack or 0.
    holds: Array | None = None
    slacks: Array | None = None


class Problem(ABC):
    """A system's equations, bound to its numbers and to working memory. One thread uses one problem."""

    name: ClassVar[str]
    layout: StateLayout
    # The moving rows that are no unknowns, since a constraint gives them from the others and the time.
    bound_rows: Array = np.zeros(0, int)

    def __init__(self, system: System, layout: StateLayout) -> None:
        self.system, self.layout = system, layout
        parts = ("v", "turns", "held", "modes", "holds", "records", "ledger", "a")
        self.record = runtime.Dynamics(
            plain=layout.plain_rows,
            moving=layout.moving_rows,
            states=layout.state_rows,
            gaps=layout.gap_rows,
            rows=layout.rows,
            **{part: getattr(layout, part) for part in parts},
        )

    @abstractmethod
    def with_system(self, system: System) -> "Problem":
        """In the same coordinates and scaling, for a system that differs only in its parameters' values."""

    @abstractmethod
    def plan(self, name: str) -> Array: ...

    @abstractmethod
    def matrix_plan(self, name: str, weighted: bool) -> tuple[Array, Sparsity]:
        """For a matrix that the runtime can factorise, with room for GᵀWG if `weighted`."""

    @abstractmethod
    def entries(
        self, name: str, x: Array, weights: Sequence[float] = (1.0, 0.0, 0.0)
    ) -> tuple[Array, Array, Array]:
        """The rows, columns and values of a matrix; entries in one place add up."""

    @property
    @abstractmethod
    def scaling(self) -> Scaling: ...

    @property
    @abstractmethod
    def as_built(self) -> Array: ...

    @abstractmethod
    def ports(self, blueprint: "Blueprint", *, springs: bool) -> Ports:
        """With `springs`, a step's matrix should have them."""

    @abstractmethod
    def port_accelerations(self, blueprint: "Blueprint") -> Array:
        """The plan for six numbers a port: the rates of its velocity and of its spin."""

    def contact_block(self, blueprint: "Blueprint") -> Array:
        """One kernel for the ports, their Jacobians, their accelerations, that pass, and the mass's factors."""
        return NO_PLAN

    @abstractmethod
    def reduced(self, x: Array) -> Array:
        """Its own state, from one in the system's layout."""

    @abstractmethod
    def expand(self, own: Array, samples: Array) -> None:
        """Fill rows in the system's layout, up to `a`, from as many of its own."""

    @abstractmethod
    def system_row(self, row: int) -> int:
        """The row in the system's layout that is most like one of its own."""

    def expanded(self, states: Array) -> Array:
        """One state or a table of them in the system's layout, with zeros for `a`."""
        own = np.ascontiguousarray(np.atleast_2d(states))
        self.expand(own, samples := np.zeros((len(own), self.system.layout.size)))
        return samples if states.ndim == 2 else samples[0]

    def rounding(self, x: Array) -> float:
        """That of the positions in x, free of units."""
        plain = self.layout.plain_rows
        sizes = np.abs(x[HEADER : HEADER + plain] / self.scaling.unit[:plain])
        return runtime.EPSILON * sizes.max(initial=1.0)

    def kept(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        """What is worked out once for the system's numbers."""
        derived, key = self.system.derived, (self.name, key)
        return derived[key] if key in derived else derived.setdefault(key, make())

    def run(self, plan: Array, states: Array, size: int) -> Array:
        """A plan's results for one state, or for each row of a table of states."""
        record = self.record
        record.plan, record.table = plan, np.ascontiguousarray(np.atleast_2d(states))
        record.results = results = np.empty((len(record.table), size))
        runtime.serve(record, runtime.EVALUATE)
        return results if states.ndim == 2 else results[0]

    def vector(self, name: str, states: Array) -> Array:
        layout = self.layout
        sizes = {
            "gaps": 3 * layout.rows,
            "turns": layout.held - layout.turns,
            "switches": 2 * (layout.hold_guards - layout.modes),
            "records": layout.ledger - layout.records,
            "total_energies": 2,
        }
        return self.run(self.plan(name), states, sizes.get(name, layout.rows))

    def sparse(self, name: str, x: Array, weights: Sequence[float] = (1.0, 0.0, 0.0)) -> "csr_array":
        from scipy.sparse import csr_array

        rows, columns, values = self.entries(name, x, weights)
        return csr_array((values, (rows, columns)), shape=(self.layout.rows,) * 2)

    def moved(self, x: Array, step: Array) -> Array:
        """A copy of x with its positions moved by a step of less than half a turn."""
        record = self.record
        record.table, record.results = x[None].copy(), np.array(step[None], dtype=float)
        runtime.serve(record, runtime.MOVE)
        x = record.table[0]
        self.count_turns(x)
        return x

    def count_turns(self, x: Array) -> None:
        x[self.layout.turns : self.layout.held] = self.vector("turns", x)

    def record_callbacks(self, x: Array) -> None:
        x[self.layout.records : self.layout.ledger] = self.vector("records", x)

    @cached_property
    def bare_dynamics(self) -> runtime.Dynamics:
        """The record for compiled solvers, as yet with no way to the accelerations."""
        record, rows = self.record, self.layout.rows
        record.gap_plan, record.power_plan, record.driven_plan = map(self.plan, ("gaps", "power", "driven"))
        record.inverse_unit, record.r, record.gap = 1 / self.scaling.unit, np.zeros(rows), np.zeros(3 * rows)
        if not len(record.gap_plan):
            record.mass_plan, record.mass = NO_PLAN, Matrix(pattern=Pattern(), conditioning=Conditioning())
        return record

    @cached_property
    def dynamics(self) -> runtime.Dynamics:
        """With its mass matrix. It refuses a model in which a free motion has no inertia."""
        record = self.bare_dynamics
        record.acceleration_plan = self.plan("acceleration")
        record.mass_plan, record.mass = self.matrix("mass")
        return record

    def matrix(self, name: str) -> tuple[Array, Matrix]:
        """An empty matrix that the runtime can factorise, and the plan that fills it."""
        plan, sparsity = self.matrix_plan(name, bool(self.conditioning.weighted))
        return plan, sparsity.matrix(self.conditioning)

    def serve(self, request: int, states: Array, results: Array | None = None) -> bool:
        """One of the runtime's requests on whole states, in place. False if it failed for any."""
        record = self.dynamics
        record.table = np.atleast_2d(states)
        if results is not None:
            record.results = np.atleast_2d(results)
        return runtime.serve(record, request) == 0

    @property
    def conditioning(self) -> Conditioning:
        return self.kept(Conditioning, self._condition)[0]

    @property
    def is_redundant(self) -> bool:
        """Whether some constraints, as built, repeat others."""
        return self.kept(Conditioning, self._condition)[1]

    @property
    def may_be_redundant(self) -> bool:
        """A loop that is not redundant as built may become so, at a singular position."""
        return self.scaling.has_loops or self.is_redundant

    def _condition(self) -> tuple[Conditioning, bool]:
        """Guard the factorisation only if the model has loops or, as built, gives it a weak pivot."""
        scaling, moving = self.scaling, self.layout.moving_rows
        for guarded, weighted in ((False, False), (True, False), (True, True))[scaling.has_loops :]:
            conditioning, pivots = self._pivots(guarded, weighted)
            redundant = bool((scaling.constrains & (pivots * scaling.inertia < _REDUNDANT_PIVOT)).any())
            weak = scaling.held & (pivots < _WEAK_INERTIA[guarded] * scaling.inertia)
            if (guarded or not redundant) and not weak.any():
                break
        least = _NO_INERTIA * np.maximum(scaling.own_inertia, scaling.inertia * scaling.held)
        if (free := np.flatnonzero(~(pivots > least)[:moving])).size:
            raise ModelError(_no_inertia(self.layout.owner_of(free.item(0)), self.name_of(free.item(0))))
        return conditioning, redundant

    @property
    def all_active(self) -> Array:
        """As built, with every element engaged, so that no constraint is judged by a gradient of zero."""
        x, layout = self.as_built.copy(), self.system.layout
        x[self.layout.held - layout.held + self.system.structure.switch_places] = 1.0
        return x

    def _pivots(self, guarded: bool, weighted: bool) -> tuple[Conditioning, Array]:
        """The sizes of the pivots as built, made free of units."""
        layout, scaling, record = self.layout, self.scaling, self.record
        multiplier = np.arange(layout.rows) >= layout.state_rows
        record.mass_plan, sparsity = self.matrix_plan("mass", weighted)
        conditioning = Conditioning(
            softness=multiplier * scaling.unit**2 / scaling.inertia,
            weight=sparsity.weighted * scaling.inertia / scaling.unit**2,
            inverse_unit=1 / scaling.unit,
            rigid=scaling.rigid,
            guarded=guarded,
            weighted=weighted,
        )
        record.mass, record.table = sparsity.matrix(conditioning), self.all_active[None]
        runtime.serve(record, runtime.FACTORIZE)
        inverse = np.abs(record.mass.factors[: layout.rows])
        pivots = np.divide(1.0, inverse, out=np.zeros(layout.rows), where=inverse > 0)
        return conditioning, pivots * np.where(multiplier, scaling.unit**-2.0, scaling.unit**2)

    def name_of(self, row: int) -> str:
        layout, row = self.system.layout, self.system_row(row)
        slot = layout.node_of_row[row]
        names, index = layout.nodes[slot].names, row - layout.row[slot]
        return names[index] if names else f"state[{index}]"


def _no_inertia(body: Element, coordinate: str) -> str:
    if coordinate.startswith("turn") or coordinate == "angle":
        remedy = "Give it inertia= or a solid shape, hold that turn with a joint, or use a PointMass or PlanarBody."
    elif coordinate == "travel":
        remedy = (
            "Its mesh can slide along its material. Hold the cable with a joint, or leave driven=False out."
        )
    else:
        remedy = "Give it mass=, or a shape with density=, or hold it with a joint."
    return f"{body!r} can move freely ({coordinate}) with no mass or inertia to resist. {remedy}"
