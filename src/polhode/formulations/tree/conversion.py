"""Between a tree's state and the system's own layout, in which results and states are kept."""

from collections.abc import Sequence

import numpy as np

from polhode.elements.frame import Frame
from polhode.elements.node import Kind, Node
from polhode.formulations.tree.passes import Passes, zeros
from polhode.formulations.tree.recursion import Posture
from polhode.formulations.tree.topology import Member
from polhode.spatial.rotations import matrix_of, quaternion_of, rotation_about
from polhode.spatial.vectors import IDENTITY
from polhode.symbolic.scalar import Array, Real
from polhode.system.header import HEADER


class Conversion(Passes):
    def _shared(self) -> list[tuple[slice, slice]]:
        """The parts that both layouts have: in the tree's, and in the system's."""
        own, whole = self.layout, self.whole
        return [
            (slice(0, HEADER), slice(0, HEADER)),
            (slice(own.v + own.moving_rows, own.offsets), slice(whole.v + whole.moving_rows, whole.held)),
            (slice(own.held, own.limit_guards), slice(whole.held, whole.records)),
            (slice(own.records, own.a), slice(whole.records, whole.a)),
        ]

    def _hinge_angles(self, q: Sequence[Real] | Array) -> Array:
        """For each planar body that hangs on a joint, the sum of its hinges' angles about z."""
        rates = [0.0 if isinstance(x, np.ndarray) else x for x in q]
        posture = Posture(self.placed.links, q, rates)
        return np.array([posture.frame(member.links[-1]).angular_velocity[2] for member in self.tree.planar])

    def _body_places(self, member: Member) -> tuple[Array, Array]:
        """Where it has its q and its v, in the system's layout."""
        whole, places = self.whole, self.whole.places_of(member.body)
        return places[places < whole.v], places[(places >= whole.v) & (places < whole.v + whole.moving_rows)]

    def expanded(self) -> Array:
        """The sample in the system's layout."""
        x, equations, whole, sample = self.x, self.equations, self.whole, zeros(self.whole.a)
        for own, theirs in self._shared():
            sample[theirs] = x[own]
        sample[whole.turns : whole.held] = self.turns()[: whole.held - whole.turns]
        angles = iter(x[self.layout.offsets : self.layout.held : 2] + self._hinge_angles(equations.q))
        for number, member in enumerate(self.tree.members):
            frame = self.center(number)
            if member.is_spatial:
                q = [*frame.position, *quaternion_of(frame.rotation)]
                v = [*frame.velocity, *frame.local_angular_velocity]
            elif member.joint is None:
                q, v = [equations.q[row] for row in member.rows], [equations.v[row] for row in member.rows]
            else:
                q, v = [*frame.position[:2], next(angles)], [*frame.velocity[:2], frame.angular_velocity[2]]
            q_places, v_places = self._body_places(member)
            sample[q_places], sample[v_places] = q, v
        return sample

    def reduced(self, sample: Array) -> Array:
        """The tree's x, without `a`, from a sample in the system's layout. It does not read the tree's own."""
        layout, links, x, angles = self.layout, self.placed.links, zeros(self.layout.a), []
        for own, theirs in self._shared():
            x[own] = sample[theirs]
        q, v = zeros(layout.moving_rows), zeros(layout.moving_rows)
        posture = Posture(links, q, v)
        for member, (end, _) in zip(self.tree.members, self.placed.poses, strict=True):
            own_q, own_v = (sample[places] for places in self._body_places(member))
            state: tuple[Sequence[Real], Sequence[Real]] = own_q.tolist(), own_v.tolist()
            if member.is_spatial:
                R = matrix_of(own_q[3:])
                center = Frame(own_q[:3], R, own_v[:3], R @ own_v[3:])
            elif member.joint is not None:
                R = rotation_about(IDENTITY[2], own_q[2])
                center = Frame(
                    np.append(own_q[:2], 0.0), R, np.append(own_v[:2], 0.0), IDENTITY[2] * own_v[2]
                )
                angles.append(own_q[2])
            if member.is_spatial or member.joint is not None:
                first = links[member.links[0]]
                inboard, outboard = posture.frame(first.parent)._moved(*first.pose), center._moved(*end)
                state = self._joint_state(member, inboard, outboard, sample)
            for row, coordinate, rate in zip(member.rows, *state, strict=True):
                q[row], v[row] = coordinate, rate
        x[layout.offsets : layout.held : 2] = np.array(angles, dtype=object) - self._hinge_angles(q)
        for row in np.flatnonzero(~self.tree.is_free).tolist():  # Only what the time drives is theirs.
            q[row], v[row] = (own[row] - self.equations.followed(row, own) for own in (q, v))
        quaternions = [part for R in q[layout.plain_rows :: 3] for part in quaternion_of(R)]
        x[HEADER : layout.v + layout.moving_rows] = [*q[: layout.plain_rows], *quaternions, *v]
        return x

    def _joint_state(
        self, member: Member, inboard: Frame, outboard: Frame, sample: Array
    ) -> tuple[Sequence[Real], Sequence[Real]]:
        if (joint := member.joint) is None:
            q, v = list(outboard.position), list(outboard.velocity)
        else:
            places = self.whole.turns + self.turn_places(self.whole.slot[id(joint._turns)])
            stand_in = joint._with({"_locked": joint._locked, "_turns": Node(Kind.TURNS, (), sample[places])})
            both = stand_in._coordinates(*((outboard, inboard) if member.reversed else (inboard, outboard)))
            q, v = (list(values[: joint._drivable()]) for values in both)
        if len(q) < len(member.rows):
            q += [inboard.rotation.T @ outboard.rotation, 0.0, 0.0]
            v += list(outboard.rotation.T @ (outboard.angular_velocity - inboard.angular_velocity))
        return q, v
