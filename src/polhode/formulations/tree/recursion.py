"""The equations of motion of a tree of links, by recursion on symbols, where zeros and ones fold away.

The forces come by Newton–Euler, and the mass matrix from composite bodies. Eliminating from the leaves
fills in no zero of it.
Source: Featherstone, Int. J. Robot. Res. 24 (2005), 487-500.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from polhode.elements.frame import Frame
from polhode.formulations.tree.links import GROUND, Link, Lump, Move
from polhode.spatial.rotations import rotation_about
from polhode.spatial.vectors import IDENTITY, ZERO, cross, skew
from polhode.symbolic.scalar import Array, Real, Scalar

Wrench = tuple[Array, Array]  # A force, and a torque about the link's origin, in the link's axes.
ByRow = Sequence[Real] | Mapping[int, Real] | Array
Sparse = dict[tuple[int, int], Real]  # A symmetric matrix, with both of its halves.


def is_nothing(x: Real) -> bool:
    return not isinstance(x, Scalar) and x == 0


class Posture:
    """A tree at coordinates `q` and rates `v`, by row. A ball's first row of `q` holds its matrix."""

    def __init__(self, links: Sequence[Link], q: ByRow, v: ByRow) -> None:
        self.links, self.q, self.v = links, q, v
        self._frames = {GROUND: Frame(ZERO, IDENTITY, ZERO, ZERO)}

    def _joint(self, link: Link) -> tuple[Array, Array]:
        """The link's origin in its parent's frame, and its turn from the pose at zero."""
        p, E = link.pose
        if link.move is Move.SLIDE:
            return p + E @ link.directions[0] * self.q[link.row], IDENTITY
        if link.move is Move.HINGE:
            return p, rotation_about(link.directions[0], self.q[link.row])
        return p, np.asarray(self.q[link.row]) if link.move is Move.BALL else IDENTITY

    @staticmethod
    def _along(link: Link, values: ByRow) -> Array:
        return sum((e * values[row] for e, row in zip(link.directions, link.rows, strict=True)), ZERO)

    def frame(self, number: int) -> Frame:
        """A link's frame in the world."""
        if number not in self._frames:
            link = self.links[number]
            p, turn = self._joint(link)
            start = self.frame(link.parent)._moved(p, link.pose.rotation)
            R = start.rotation @ turn
            rate = R @ self._along(link, self.v)
            slide, spin = (rate, ZERO) if link.move is Move.SLIDE else (ZERO, rate)
            self._frames[number] = Frame(
                start.position, R, start.velocity + slide, start.angular_velocity + spin
            )
        return self._frames[number]

    def efforts(self, a: ByRow, gravity: Array, applied: Mapping[int, Wrench]) -> dict[int, Real]:
        """By row, the force or torque that the accelerations `a` take, beside the applied wrenches."""
        joints = list(map(self._joint, self.links))
        motion = {GROUND: (ZERO, ZERO, -gravity, np.zeros((3, 3)))}
        wrenches = []
        for number, (link, (p, turn)) in enumerate(zip(self.links, joints, strict=True)):
            w, dw, dv, spread = motion[link.parent]
            w, dw, dv = (x @ link.pose.rotation @ turn for x in (w, dw, dv + spread @ p))
            rate, acceleration = self._along(link, self.v), self._along(link, a)
            if link.move is Move.SLIDE:
                dv = dv + acceleration + cross(w, rate + rate)
            else:
                w, dw = w + rate, dw + acceleration + cross(w, rate)
            spread = skew(dw) + skew(w) @ skew(w)  # From a point's place to its acceleration.
            motion[number] = w, dw, dv, spread
            m, h, J = link.lump.mass, link.lump.moment, link.lump.inertia
            force, torque = applied.get(number, (ZERO, ZERO))
            wrenches.append((dv * m + spread @ h - force, J @ dw + cross(w, J @ w) + cross(h, dv) - torque))
        efforts: dict[int, Real] = {}
        for number, link in reversed(list(enumerate(self.links))):
            efforts |= _projected(link, wrenches[number])
            if link.parent != GROUND:
                force, torque = _passed_up(link, joints[number], wrenches[number])
                wrenches[link.parent] = wrenches[link.parent][0] + force, wrenches[link.parent][1] + torque
        return efforts

    def mass_matrix(self) -> Sparse:
        joints = list(map(self._joint, self.links))
        lumps: list[Lump] = [link.lump for link in self.links]
        matrix: Sparse = {}
        for number, link in reversed(list(enumerate(self.links))):
            lump, (p, turn) = lumps[number], joints[number]
            for e, row in zip(link.directions, link.rows, strict=True):
                slides = link.move is Move.SLIDE
                wrench = (
                    (e * lump.mass, cross(lump.moment, e))
                    if slides
                    else (cross(e, lump.moment), lump.inertia @ e)
                )
                above = number
                while above != GROUND:
                    for column, value in _projected(self.links[above], wrench).items():
                        if not is_nothing(value):
                            matrix[row, column] = matrix[column, row] = value
                    wrench = _passed_up(self.links[above], joints[above], wrench)
                    above = self.links[above].parent
            if link.parent != GROUND:
                lumps[link.parent] += lump.turned(turn).turned(link.pose.rotation).shifted(p)
        return matrix


def _projected(link: Link, wrench: Wrench) -> dict[int, Real]:
    part = wrench[link.move is not Move.SLIDE]
    return {row: e @ part for e, row in zip(link.directions, link.rows, strict=True)}


def _passed_up(link: Link, joint: tuple[Array, Array], wrench: Wrench) -> Wrench:
    p, turn = joint
    force, torque = (link.pose.rotation @ (turn @ x) for x in wrench)
    return force, torque + cross(p, force)


def solve(
    matrix: Sparse, right: Mapping[int, Real], order: Sequence[int], held: Mapping[int, Real] | None = None
) -> dict[int, Real]:
    """The solution by row, with the unknowns eliminated in `order`. It is zero where `held` is 1."""
    rank = {row: i for i, row in enumerate(order)}
    rows: dict[int, dict[int, Real]] = {row: {} for row in order}
    for (i, j), value in matrix.items():
        if rank[j] >= rank[i]:
            rows[i][j] = value
    solution, factors = dict(right), {}
    for k in order:
        pivot = rows[k].pop(k, 0.0)
        inverse = np.inf if is_nothing(pivot) else 1.0 / pivot
        inverse = inverse * (1.0 - held[k]) if held and k in held else inverse
        factors[k] = {i: value * inverse for i, value in rows[k].items()}
        for i, factor in factors[k].items():
            solution[i] = solution[i] - factor * solution[k]
            for j, value in rows[k].items():
                if rank[j] >= rank[i]:
                    rows[i][j] = rows[i].get(j, 0.0) - factor * value
        solution[k] = solution[k] * inverse
    for k in reversed(order):
        for i in sorted(factors[k], key=rank.__getitem__, reverse=True):
            solution[k] = solution[k] - factors[k][i] * solution[i]
    return solution
