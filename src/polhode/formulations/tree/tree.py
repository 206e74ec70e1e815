"""A structure as a tree: its links and terms, and the shape of its data.

data:  the tree's numbers that are not folded | each term's own | typical masses | the model's size
"""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polhode.compiler.kernel import Kernel
from polhode.elements.element import Element
from polhode.formulations.tree.layout import TreeLayout
from polhode.formulations.tree.links import GROUND, Link, Lump, Pose, symmetric
from polhode.formulations.tree.rows import Dependence, TreeRow
from polhode.formulations.tree.terms import Attached, attached_terms
from polhode.formulations.tree.topology import NoTreeError, Topology
from polhode.runtime.linalg.ordering import Sparsity
from polhode.symbolic.parameter import parameters_in
from polhode.symbolic.scalar import Array, Real, Scalar
from polhode.symbolic.tree import numbers_in
from polhode.system.system import System


class Placed(NamedTuple):
    """A tree's parts, with other numbers in them."""

    links: list[Link]
    terms: list[Attached]
    poses: list[tuple[Pose, Pose]]  # By member: its `end`, and the inverse of that.


class Tree:
    """Only zeros, and the ones of rotations, are folded: any other number, and any parameter, is data."""

    def __init__(self, system: System) -> None:
        self.structure, self.topology = system.structure, Topology(system.elements)
        for element in system.structure.switched_constraints:
            raise NoTreeError(f"{element!r} is engaged or released during the run")
        self.has_shapes = any(element.kind == "contact" for element in system.elements)
        # A driver's work includes that against contact forces, which only its multiplier would know of.
        self._attach(system, binds_drivers=not self.has_shapes)
        if any(row.is_driven and (row.free or row.declared.has_friction) for row in self.declared):
            self._attach(system, binds_drivers=False)
        self.members = list(self.topology.members.values())
        self.planar = [m for m in self.members if m.joint is not None and not m.is_spatial]
        self.closing = [slot for term in self.terms if term.closes for slot in term.multipliers]
        self.limits = [(k, side) for k, row in enumerate(self.declared) for side in row.declared.sides]
        followed = {row.follows for row in self.declared}
        self.holds = [] if self.closing else sorted(row for row in followed if row is not None)
        self.may_jump = [term for term in self.terms if term.bound is not None and term.law.switches]
        self.layout = layout = TreeLayout(
            system.layout, self.topology, self.closing, len(self.planar), len(self.limits), len(self.holds)
        )
        bound = [term.bound for term in self.terms if term.bound is not None]
        self.is_bound, self.is_free = bool(bound), ~np.isin(np.arange(layout.rows), bound)
        # Leaves first, and each branch together: the factors of the mass matrix then have no fill.
        self.order = np.array(
            [*range(layout.moving_rows, layout.rows), *self._leaves_first(GROUND)], dtype=int
        )
        self.matrices: dict[tuple[str, bool], tuple[Kernel, Sparsity]] = {}

        self.numbers: list[Real] = []
        pattern: list[Real | None] = []

        def listed(x: Real, folded: bool) -> Real:
            pattern.append(x if folded else None)
            self.numbers += [] if folded else [x]
            return x

        self._with(listed)
        for parameter in parameters_in(self.numbers):
            if parameter in system.structure.held_parameters:
                raise NoTreeError(f"{parameter!r} changes its bodies during the run")
        self.data_size = len(self.numbers) + sum(len(term.law.sources) for term in self.terms)
        self.data_size += self.layout.moving_rows + 1
        self.identity = hashlib.sha256(repr((self._outline(), pattern)).encode()).hexdigest()

    def _attach(self, system: System, *, binds_drivers: bool) -> None:
        self.terms = attached_terms(system, self.topology, binds_drivers=binds_drivers)
        self.dependence = Dependence(self.topology, self.terms)
        self.declared = self.dependence.declared(self.terms)

    def _leaves_first(self, parent: int) -> list[int]:
        children = [(k, link) for k, link in enumerate(self.topology.links) if link.parent == parent]
        return [row for k, link in children for row in (*self._leaves_first(k), *link.rows)]

    @property
    def is_clear_at_first(self) -> bool:
        """Whether it needs no contact solver until a limit is reached."""
        return not (self.has_shapes or any(row.declared.has_friction for row in self.declared))

    def hold_of(self, row: TreeRow) -> int:
        """-1 if it has none."""
        return self.holds.index(row.follows) if row.follows is not None and self.holds else -1

    def account_of(self, row: TreeRow) -> int:
        term = self.terms[row.term]
        return self.structure.batches[term.batch].first_account + term.place

    def _outline(self) -> object:
        whole, batches = self.structure.layout, self.structure.batches

        def slots(element: Element | None) -> list[int]:
            return [whole.slot[id(node)] for node in element._record.nodes] if element else []

        return (
            [(link.parent, int(link.move), link.axis, link.sign, link.row) for link in self.topology.links],
            [(m.links, m.rows, m.reversed, slots(m.body), slots(m.joint)) for m in self.members],
            [
                (
                    term.law.digest,
                    [link for link, _ in term.frames],
                    term.nodes,
                    term.rows,
                    term.bound,
                    term.place,
                )
                for term in self.terms
            ],
            [
                (b.first_mode, b.first_record, b.first_account)
                for b in (batches[term.batch] for term in self.terms)
            ],
            [array.tolist() for array in (whole.kinds, whole.q, whole.row)],
            (whole.held, whole.modes, whole.records, whole.ledger, whole.a),
        )

    def _with(self, put: Callable[[Real, bool], Real]) -> Placed:
        """With `put(number, is it folded)` for each number."""

        def array(values: Real, folded: tuple[float, ...] = (0.0,)) -> Array:
            items = [put(x, not isinstance(x, Scalar) and x in folded) for x in numbers_in(values)]
            return np.array(items).reshape(np.shape(values))

        def pose(given: Pose) -> Pose:
            return Pose(array(given.position), array(given.rotation, (0.0, 1.0, -1.0)))

        def lump(given: Lump) -> Lump:
            return Lump(array(given.mass).item(), array(given.moment), symmetric(array(given.inertia)))

        return Placed(
            [replace(link, pose=pose(link.pose), lump=lump(link.lump)) for link in self.topology.links],
            [replace(term, frames=[(link, pose(at)) for link, at in term.frames]) for term in self.terms],
            [(pose(m.end.seen_from(Pose())), pose(Pose().seen_from(m.end))) for m in self.members],
        )

    def on_data(self, data: Array) -> tuple[Placed, list[list[Real]]]:
        """The parts, and each term's own data."""
        supply = iter(data)
        placed = self._with(lambda x, folded: x if folded else next(supply))
        return placed, [[next(supply) for _ in term.law.sources] for term in self.terms]

    def data(self, value_of: Callable[[Array], Array], batches: list[Array], length: Array | float) -> Array:
        """From the system's data and its size. These, and what `value_of` gives, may have worlds in front."""
        typical = list(self.topology.masses)
        for term in self.terms:
            for row, mass in zip(term.rows, term.masses, strict=False):
                typical[row] = typical[row] + mass
        numbers, masses = (value_of(np.array(x)) for x in (self.numbers, typical))
        terms = [batches[term.batch][..., term.place, : len(term.law.sources)] for term in self.terms]
        size = np.where(length, length, 1.0)[..., None]
        return np.concatenate([numbers, *terms, masses, size], axis=-1)


def tree_of(system: System) -> Tree:
    """Raises `NoTreeError` for a system that is none."""
    derived = system.structure.derived
    if Tree not in derived:
        try:
            derived.setdefault(Tree, Tree(system))
        except NoTreeError as error:
            derived[Tree] = str(error)
    if isinstance(derived[Tree], str):
        raise NoTreeError(derived[Tree])
    return derived[Tree]
