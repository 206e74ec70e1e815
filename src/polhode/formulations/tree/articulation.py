"""What `dynamics` computes: a tree's inertia and gravity alone, with every number folded in."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from polhode.compiler.derivatives import derivatives, jacobian
from polhode.compiler.kernel import Kernel
from polhode.elements.element import Element
from polhode.elements.equations import World
from polhode.formulations.tree.equations import Feed, TreeEquations
from polhode.formulations.tree.kernels import Trace, tree_kernel
from polhode.formulations.tree.links import Lump, Move, Pose, cleaned, exact
from polhode.formulations.tree.recursion import solve
from polhode.formulations.tree.terms import attached_terms
from polhode.formulations.tree.topology import Member, NoTreeError, Topology
from polhode.spatial.rotations import matrix_of
from polhode.spatial.vectors import cross
from polhode.symbolic.graph import substitute
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Real, Scalar, apply, symbols
from polhode.symbolic.tree import numbers_in
from polhode.system.system import System

_Part = TypeVar("_Part")
# With fewer, the call for their sines costs a batch more than the vectors save: at 6, it is 5 % slower.
_MANY_HINGES = 8


def _is_a_constraint(element: Element) -> bool:
    """A prescribed motion is none here: its joint keeps its coordinate."""
    return element.kind == "joint" or hasattr(element, "_coupled")


class Articulation:
    """`parts` are the roots and then the joints, each with its free rows. Together they make v.

    q has a number for each of those rows, but a quaternion for the three of a ball.
    """

    def __init__(self, system: System) -> None:
        self.topology = topology = Topology(system.elements)
        for element in system.structure.switched_constraints:
            raise NoTreeError(f"{element!r} is engaged or released by an Event")
        if topology.closing:
            raise NoTreeError(f"{topology.closing[0]!r} closes a loop")
        terms = attached_terms(system, topology, only=_is_a_constraint)
        for term in terms:
            if term.closes:
                raise NoTreeError(f"{term.element!r} {term.closes}")
        self._feeds = [
            Feed(
                replace(term, frames=[(link, Pose()) for link, _ in term.frames]),
                system.data[term.batch][term.place, : len(term.law.sources)].tolist(),
                (),
            )
            for term in terms
            if term.bound is not None or term.law.form["inertia"]
        ]
        self._links = [
            replace(
                link,
                pose=Pose(cleaned(value_of(link.pose.position)), exact(value_of(link.pose.rotation))),
                lump=Lump(*(value_of(x) for x in vars(link.lump).values())),
            )
            for link in topology.links
        ]
        self._gravity = system.as_built_gravity
        bound = {feed.term.bound for feed in self._feeds}
        roots = [topology.members[id(body)] for body in system.elements if body.kind == "body"]
        members = [m for m in roots if m.joint is None] + [
            topology.member_of_joint[id(j)] for j in topology.joints
        ]
        self.parts: list[tuple[Member, list[int]]] = [
            (member, rows) for member in members if (rows := [row for row in member.rows if row not in bound])
        ]
        self.rows = [row for _, rows in self.parts for row in rows]
        self.coordinates = len(self.rows) + (topology.rows - topology.plain) // 3
        outline = (
            [
                (x.parent, int(x.move), x.axis, x.sign, x.row, numbers_in((x.pose, x.lump)))
                for x in self._links
            ],
            [(feed.term.law.digest, feed.term.rows, feed.term.bound, feed.data) for feed in self._feeds],
            (self.rows, self._gravity.tolist()),
        )
        self._identity = hashlib.sha256(repr(outline).encode()).hexdigest()

    def _by_row(self, values: Iterable[_Part]) -> list[_Part | float]:
        by_row: list[_Part | float] = [0.0] * self.topology.rows
        for row, value in zip(self.rows, values, strict=True):
            by_row[row] = value
        return by_row

    def _split(self, q: Array) -> list[Scalar | Array | None]:
        """For each of v's rows its part of q: a number, a quaternion, or None for a ball's later rows."""
        supply, plain = iter(q), self.topology.plain
        return [
            next(supply)
            if row < plain
            else None
            if (row - plain) % 3
            else np.array([next(supply) for _ in range(4)])
            for row in self.rows
        ]

    def _equations(self, q: Array, v: Iterable[Real]) -> TreeEquations:
        parts = [
            matrix_of(x * (1.0 / apply("sqrt", x @ x)))
            if isinstance(x, np.ndarray)
            else 0.0
            if x is None
            else x
            for x in self._split(q)
        ]
        world = World(0.0, 1.0, self._gravity)
        return TreeEquations(self._links, self._by_row(parts), self._by_row(v), world, self._feeds)

    def _forward(self, q: Array, v: Array, tau: Array) -> list[Real]:
        a = self._equations(q, v).forward(dict(zip(self.rows, tau, strict=True)))
        return [a[row] for row in self.rows]

    def _inverse(self, q: Array, v: Array, a: Array) -> list[Real]:
        tau = self._equations(q, v).inverse(self._by_row(a))
        return [tau[row] for row in self.rows]

    def _mass_matrix(self, q: Array) -> list[Real]:
        matrix = self._equations(q, [0.0] * len(self.rows)).mass_matrix
        return [matrix.get((i, j), 0.0) for i in self.rows for j in self.rows]

    def _pose(self, q: Array, link: int) -> list[Real]:
        frame = self._equations(q, [0.0] * len(self.rows)).frame(link, Pose())
        return numbers_in((frame.position, frame.rotation))

    def _jacobian(self, q: Array, offset: Array, link: int) -> list[Real]:
        v = symbols(len(self.rows))
        frame = self._equations(q, v).frame(link, Pose(offset))
        return numbers_in(jacobian([*frame.velocity, *frame.angular_velocity], list(v)))

    def _slope(self, q: Array, v_and_tau: Array, direction: Array) -> list[Real]:
        """The change of the accelerations along one direction of (q, v, tau): M da = dtau - d(inverse)."""
        (v, tau), (dq, dv, dtau) = v_and_tau.reshape(2, -1), direction.reshape(3, -1)
        moved: list[Real] = []
        for i, part in enumerate(self._split(q)):
            if isinstance(part, np.ndarray):  # A small turn in the ball's own axes.
                half = 0.5 * dq[i : i + 3]
                moved += [-(part[1:] @ half), *(half * part[0] + cross(part[1:], half))]
            elif part is not None:
                moved.append(dq[i])
        a, equations = symbols(len(v)), self._equations(q, v)
        change = derivatives(self._inverse(q, v, a), [*q, *v], np.array([*moved, *dv], dtype=object)[:, None])
        right = dtau - substitute(change[:, 0], a, self._forward(q, v, tau))
        slope = solve(equations.mass_matrix, dict(zip(self.rows, right, strict=True)), equations.free[::-1])
        return [slope[row] for row in self.rows]

    def widths(self, name: str) -> tuple[int, ...]:
        """Of a kernel's inputs, and last of its output."""
        size, n = self.coordinates, len(self.rows)
        return {
            "forward": (size, n, n, n),
            "inverse": (size, n, n, n),
            "mass_matrix": (size, n * n),
            "pose": (size, 12),
            "jacobian": (size, 3, 6 * n),
            "slope": (size, 2 * n, 3 * n, n),
        }[name]

    def trace(self, name: str, *options: int) -> Trace:
        arguments = list(map(symbols, self.widths(name)[:-1]))
        return Trace(arguments, getattr(self, f"_{name}")(*arguments, *options))

    def kernel(self, name: str, lanes: int, *options: int) -> Kernel:
        hinges = sum(link.move is Move.HINGE for link in self._links)
        return tree_kernel(
            f"{name} {options} {self._identity}",
            lambda: self.trace(name, *options),
            lanes=lanes,
            vector_sines=lanes == 1 and hinges >= _MANY_HINGES,
        )
