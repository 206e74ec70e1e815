"""A system's bodies and joints as a tree of links, or the reason why they are none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.elements.node import Kind
from polhode.formulations.tree.links import GROUND, Link, Lump, Move, Pose, exact, regroup, typical_masses
from polhode.symbolic.scalar import Scalar
from polhode.system.piece import pieces_of


class NoTreeError(Exception):
    """Its text says why, as a clause."""


@dataclass
class Member:
    """A body, and the `joint` that it hangs by; without one it is a root, on its own freedoms.

    It is fixed to the last of its `links`, whose frame has the pose `end` on the body's anchor. `rows`
    are those of its joint's coordinates, in their order.
    """

    body: Any
    joint: Any
    reversed: bool
    links: range
    end: Pose
    rows: list[int]

    @property
    def is_spatial(self) -> bool:
        return self.body._record.nodes[-1].kind is Kind.ROTATION


def _pose_of(marker: Marker) -> Pose:
    return Pose(marker._offset, marker.local_rotation)


def _is_planar(body: Any) -> bool:
    """Whether its nodes are a point in the x-y plane and an angle."""
    nodes = body._record.nodes
    return [len(node.units) for node in nodes] == [2, 1] and nodes[0].in_world_axes


class Topology:
    """Parents come before their children. The rows of balls come after all others."""

    def __init__(self, elements: Sequence[Element]) -> None:
        bodies: list[Any] = [element for element in elements if element.kind == "body"]
        self.joints: list[Any] = [e for e in elements if e.kind == "joint" and hasattr(e, "_locked")]
        self.closing: list[Element] = []  # The joints that remain as constraints. The others are `joints`.
        self.links: list[Link] = []
        self.members: dict[int, Member] = {}
        for body in bodies:
            if body._guide() is None or len(pieces_of(body)) != 1:
                raise NoTreeError(f"{body!r} is not rigid")
        joints_at: dict[int, list[Any]] = {}
        for joint in self.joints:
            for end in joint._ends:
                joints_at.setdefault(id(end.body) if end.body._record.nodes else GROUND, []).append(joint)
        # A body with fewer freedoms than its neighbours cannot hang on them, so such bodies root first.
        roots = sorted(bodies, key=lambda body: sum(len(node.units) for node in body._record.nodes))
        used: set[int] = set()
        for root in (None, *roots):
            if root is not None and id(root) not in self.members:
                guide = root._guide()
                self._attach(root, None, False, GROUND, Pose(*guide[1:3]), Pose(*guide[3:]), guide.locked)
            waiting = [GROUND if root is None else id(root)]
            while waiting:
                key = waiting.pop()
                for joint in joints_at.pop(key, ()):
                    if id(joint) not in used:
                        used.add(id(joint))
                        waiting += map(id, self._hang(joint, key))
        self.joints = [joint for joint in self.joints if not any(joint is other for other in self.closing)]
        self._number_rows()
        self.masses = typical_masses(self.links)
        regroup(self.links)

    def _hang(self, joint: Any, parent: int) -> list[Element]:
        """Gives the body that it adds, or none if it closes a loop."""
        a, b = joint._ends
        backwards = (id(a.body) if a.body._record.nodes else GROUND) != parent
        inboard, outboard = (b, a) if backwards else (a, b)
        body = outboard.body
        if id(body) in self.members or not body._record.nodes:
            self.closing.append(joint)
            return []
        if body._record.nodes[-1].kind is not Kind.ROTATION and not _keeps_to_the_plane(joint, inboard, body):
            raise NoTreeError(f"{body!r} is held both by its own kind and by {joint!r}")
        self._attach(body, joint, backwards, *self.place(inboard), _pose_of(outboard), joint._locked)
        return [body]

    def _attach(
        self, body: Any, joint: Any, backwards: bool, parent: int, pose: Pose, end: Pose, locked: Any
    ) -> None:
        slides, turns = ([i for i in range(3) if not locked[first + i]] for first in (0, 3))
        steps = [(Move.SLIDE, i) for i in slides]
        steps += [(Move.BALL, 0)] if len(turns) == 3 else [(Move.HINGE, i) for i in turns]
        first = len(self.links)
        for move, axis in (steps[::-1] if backwards else steps) or [(Move.WELD, 0)]:
            self.links.append(Link(parent, move, axis, -1.0 if backwards else 1.0, pose))
            parent, pose = len(self.links) - 1, Pose()
        center = Pose().seen_from(end)
        lump = Lump(body.mass, inertia=body.inertia).turned(center.rotation)
        self.links[-1].lump = lump.shifted(center.position)
        self.members[id(body)] = Member(body, joint, backwards, range(first, len(self.links)), end, [])

    def _number_rows(self) -> None:
        self.plain = sum(link.move in (Move.SLIDE, Move.HINGE) for link in self.links)
        plain, self.rows, depths = 0, self.plain, {GROUND: 0}
        for number, link in enumerate(self.links):
            link.row = self.rows if link.move is Move.BALL else plain
            self.rows += 3 * (link.move is Move.BALL)
            plain += len(link.rows) == 1
            depths[number] = depths[link.parent] + len(link.rows)
        self.depth = max(depths.values())
        for member in self.members.values():
            numbers = member.links[::-1] if member.reversed else member.links
            member.rows = [row for number in numbers for row in self.links[number].rows]
        self.member_of_joint = {id(m.joint): m for m in self.members.values() if m.joint is not None}

    def place(self, marker: Marker) -> tuple[int, Pose]:
        """The link that carries a marker, and the marker's pose in it."""
        if (member := self.members.get(id(marker.body))) is None:
            return GROUND, _pose_of(marker).seen_from(Pose())
        return member.links[-1], _pose_of(marker).seen_from(member.end)


def _keeps_to_the_plane(joint: Any, inboard: Marker, body: Any) -> bool:
    """Whether a planar body can do all that the joint allows, whatever the parameters' values."""
    if not _is_planar(body) or (inboard.body._record.nodes and not _is_planar(inboard.body)):
        return False
    rises, turns = exact(inboard.local_rotation[2]), joint._free(3)
    wanted = [(rises[i], 0.0) for i in joint._free(0)] + [(rises[i], 1.0) for i in turns]
    return len(turns) < 2 and all(not isinstance(x, Scalar) and abs(x) == size for x, size in wanted)


def refuse_past(topology: Topology, most_freedoms: int, most_depth: int) -> None:
    if topology.rows > most_freedoms:
        raise NoTreeError(f"it has {topology.rows} freedoms, and the limit is {most_freedoms}")
    if topology.depth > most_depth:
        raise NoTreeError(f"it has a chain of {topology.depth} freedoms, and the limit is {most_depth}")
