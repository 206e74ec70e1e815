"""A tree's state in the system's layout with its accelerations and its joints' multipliers, under contact forces.

A joint passes on the wrench that all beyond it needs. Its constraints' gradients on its second frame are orthonormal,
and normal to its freedoms. So each multiplier is one product, whatever acts along the coordinates.
"""

from collections.abc import Collection, Sequence

import numpy as np

from polhode.aliases import Number
from polhode.compiler.derivatives import derivatives, gradient, jacobian
from polhode.elements.element import Element
from polhode.elements.frame import Frame
from polhode.elements.node import Kind
from polhode.formulations.contact.blueprint import Blueprint
from polhode.formulations.tree.conversion import Conversion
from polhode.formulations.tree.kernels import Trace
from polhode.formulations.tree.links import GROUND, symmetric
from polhode.formulations.tree.passes import zeros
from polhode.formulations.tree.ports import port_sources
from polhode.formulations.tree.problem import TreeProblem, plan_kernel
from polhode.formulations.tree.recursion import Wrench
from polhode.formulations.tree.terms import mechanics_of
from polhode.formulations.tree.topology import Member
from polhode.formulations.tree.tree import Tree
from polhode.spatial.vectors import ZERO, cross
from polhode.symbolic.graph import substitute
from polhode.symbolic.scalar import Array, Real, symbols
from polhode.symbolic.tree import numbers_in, with_numbers
from polhode.system.header import GRAVITY, HEADER, TIME

_LUMP = 10  # A mass and an inertia.


class _Loaded(Conversion):
    """Its wrenches are in world axes, with torques about the world's origin."""

    def sample(
        self, bodies: dict[int, Array], rows: dict[int, Real], lumps: Array | None = None
    ) -> list[Real]:
        """Under wrenches on members and efforts along declared rows. Multipliers need the members' `lumps`."""
        whole, layout, sample = self.whole, self.layout, self.expanded()
        rates, loads = [self._declared(self.tree.declared[k]).rate for k in rows], [*rows.values()]
        for number, (force, torque) in bodies.items():
            center = self.center(number)
            rates += [*center.velocity, *center.angular_velocity]
            loads += [*force, *(torque - cross(center.position, force))]
        efforts = dict(enumerate(gradient(rates, loads, self._v.tolist()))) if rates else {}
        a = zeros(layout.moving_rows)
        for row, acceleration in self.equations.forward(efforts).items():
            a[row] = acceleration

        centers = [self.center(k) for k in range(len(self.tree.members))] if lumps is not None else []
        velocities = (
            sample[whole.v : whole.v + whole.moving_rows],
            [(center.velocity, center.angular_velocity) for center in centers],
        )
        own, of_centers = with_numbers(velocities, self._rates_of(numbers_in(velocities), a))
        unknowns = zeros(whole.rows)
        unknowns[: whole.moving_rows] = own
        unknowns[whole.moving_rows : whole.state_rows] = self._by_row(Kind.STATE)[layout.moving_rows :]
        if lumps is not None:
            applied = self._applied(bodies, rows)
            for member, wrench in self._passed_on(applied, centers, of_centers, lumps):
                self._resolve(member, wrench, unknowns)
        return [*sample, *unknowns]

    def _rates_of(self, values: list[Real], a: Array) -> list[Real]:
        positions, moves = self._moves(self._v[:, None])
        free = symbols(len(a))  # They keep the long expressions of `a` out of the differentiation.
        motion = np.vstack([[[1.0]], moves, free[:, None]])
        return substitute(
            list(derivatives(values, [self.x[TIME], *positions, *self._v], motion)[:, 0]), free, a
        )

    def _applied(self, bodies: dict[int, Array], rows: dict[int, Real]) -> dict[int, Wrench]:
        """By link."""
        equations, tree = self.equations, self.tree
        applied = {tree.members[k].links[-1]: (force, torque) for k, (force, torque) in bodies.items()}
        loads = [(feed, equations.of(feed, mechanics_of(feed.term.law).load)) for feed in self._feeds]
        for k, effort in rows.items():
            feed = self._feeds[tree.declared[k].term]
            law = mechanics_of(feed.term.law)
            rate = law.form["coordinates"][tree.declared[k].number].rate
            loads.append((feed, equations.of(feed, gradient([rate], [1.0], law.velocities)) * effort))
        for feed, load in loads:
            places = feed.term.frames if feed.term.bound is None else []
            for place, (force, torque) in zip(places, load[: 6 * len(places)].reshape(-1, 2, 3), strict=True):
                before = applied.get(place[0], (ZERO, ZERO))
                lever = cross(equations.frame(*place).position, force)
                applied[place[0]] = before[0] + force, before[1] + torque + lever
        return applied

    def _passed_on(
        self, applied: dict[int, Wrench], centers: Sequence[Frame], rates: Sequence[Wrench], lumps: Array
    ) -> list[tuple[Member, Wrench]]:
        """What each joint exerts on its member."""
        gravity, beyond, found = self.x[GRAVITY:HEADER], dict[int, Wrench](), []
        for member, center, (a, alpha), lump in reversed(
            list(zip(self.tree.members, centers, rates, lumps, strict=True))
        ):
            if member.joint is None:
                continue
            R, J, w = center.rotation, symmetric(lump[1:].reshape(3, 3)), center.local_angular_velocity
            force = (a - gravity) * lump[0]
            torque = R @ (J @ (R.T @ alpha) + cross(w, J @ w)) + cross(center.position, force)
            more, less = (known.get(member.links[-1], (ZERO, ZERO)) for known in (beyond, applied))
            found.append((member, wrench := (force + more[0] - less[0], torque + more[1] - less[1])))
            if (parent := self.placed.links[member.links[0]].parent) != GROUND:
                before = beyond.get(parent, (ZERO, ZERO))
                beyond[parent] = before[0] + wrench[0], before[1] + wrench[1]
        return found

    def _resolve(self, member: Member, wrench: Wrench, unknowns: Array) -> None:
        if not len(rows := self.whole.rows_of(member.joint, Kind.GAP)):
            return
        first, posture = self.placed.links[member.links[0]], self.equations.posture
        ends = [posture.frame(first.parent)._moved(*first.pose), posture.frame(member.links[-1])]
        A, B = ends[::-1] if member.reversed else ends
        force, torque = (-x for x in wrench) if member.reversed else wrench
        law = mechanics_of(self.tree.structure.laws_of(member.joint)[0])
        multipliers = numbers_in([law.nodes[slot].a for slot in law.rows(Kind.GAP)])
        directions = jacobian(list(law.load[6:12]), multipliers)
        directions = with_numbers(
            directions, substitute(numbers_in(directions), numbers_in(law.frames), numbers_in((A, B)))
        )
        unknowns[rows] = np.r_[force, torque - cross(B.position, force)] @ directions


def gives_multipliers(tree: Tree, owners: Collection[Element]) -> bool:
    """Whether `reaction_plan` has those of all these elements. A planar body's own kind shares its joint's load."""
    return not (owners and tree.planar) and all(id(x) in tree.topology.member_of_joint for x in owners)


def reaction_numbers(tree: Tree, blueprint: Blueprint | None) -> list[Number]:
    """What `reaction_plan` reads after the wrenches."""
    scales = blueprint.ports.scales.tolist() if blueprint else []
    return [*scales, *numbers_in([(member.body.mass, member.body.inertia) for member in tree.members])]


def reaction_plan(problem: TreeProblem, blueprint: Blueprint | None, given: Array, *, joints: bool) -> Array:
    """For a tree with no closing rows. `given` has each port's wrench, and then the `reaction_numbers`.

    The multipliers are zero, but for those of its `joints`.
    """
    tree = problem.tree
    members, rows = port_sources(tree, blueprint) if blueprint else ([], [])
    ports = len(blueprint.ports.scales) if blueprint else 0

    def trace(data: Array, x: Array) -> Trace:
        own = symbols(7 * ports + _LUMP * len(tree.members))
        wrenches, scales, lumps = own[: 6 * ports].reshape(-1, 2, 3), own[6 * ports :], own[7 * ports :]
        efforts = {row: wrenches[k, 0, 0] * scales[k] for k, row in enumerate(rows, start=1 + len(members))}
        on_members = dict(zip(members, wrenches[1:], strict=False))
        sample = _Loaded(tree, x, data).sample(
            on_members, efforts, lumps.reshape(-1, _LUMP) if joints else None
        )
        return Trace((own, data, x), sample)

    return problem.planned(plan_kernel(tree, f"reactions {joints} {ports} {members} {rows}", trace), given)
