"""A file's rules of contact as `Contact` elements."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from polhode.elements.contacts.contact import Contact
from polhode.io.mjcf.bodies import Bodies, Holder
from polhode.io.mjcf.document import Names
from polhode.io.mjcf.geoms import Geom, Surface
from polhode.io.mjcf.skeleton import WORLD
from polhode.io.mjcf.surfaces import Law, Surfaces
from polhode.io.mjcf.tree import Tree

_LEVEL = 1e-12  # The sine of an angle that is only rounding.


class _Filter:
    """Geoms do not meet those that they are fixed to, nor their parent's unless that is the world."""

    def __init__(self, tree: Tree, bodies: Bodies) -> None:
        self._body = {holder: tree.bodies[link] for link, own in bodies.holders.items() for holder, _ in own}
        by_root: dict[int, list[Holder]] = {}
        for holder, body in self._body.items():
            by_root.setdefault(body.root, []).append(holder)
        self.blocks: list[tuple[list[Holder], list[Holder]]] = []
        for root, holders in () if "filterparent" in tree.settings.off else by_root.items():
            if (above := tree.bodies[tree.bodies[root].link.parent].root) != WORLD and above in by_root:
                self.blocks.append((holders, by_root[above]))
        for item in (item for item in tree.document.section("contact") if item.name == "exclude"):
            links = [tree.named_bodies.get(item, name).number for name in ("body1", "body2")]
            a, b = ([holder for holder, _ in bodies.holders.get(link, ())] for link in links)
            if a and b and links[0] != links[1]:
                self.blocks.append((a, b))
        self._blocks_of: dict[Holder, set[tuple[int, int]]] = {holder: set() for holder in self._body}
        for number, block in enumerate(self.blocks):
            for side, holders in enumerate(block):
                for holder in holders:
                    self._blocks_of[holder].add((number, side))

    def can_move_apart(self, a: Holder, b: Holder) -> bool:
        first, second = self._body[a], self._body[b]
        return first.root != second.root and (first.moves or second.moves)

    def lets_meet(self, a: Holder, b: Holder) -> bool:
        is_excluded = any((number, 1 - side) in self._blocks_of[b] for number, side in self._blocks_of[a])
        return self.can_move_apart(a, b) and not is_excluded

    def has_pair(self, first: list[Holder], second: list[Holder]) -> bool:
        moving = [[holder for holder in side if self._body[holder].moves] for side in (first, second)]
        return any(
            self.lets_meet(a, b)
            for own in ((moving[0], second), (moving[1], first))
            for a, b in product(*own)
        )

    def exclusions(self, first: set[Holder], second: set[Holder]) -> list[tuple[list[Holder], list[Holder]]]:
        def joins(a: list[Holder], b: list[Holder]) -> bool:
            return not (first.isdisjoint(a) or second.isdisjoint(b))

        return [(a, b) for a, b in self.blocks if joins(a, b) or joins(b, a)]


def _keeps_its_height(tree: Tree, link: int, plane: Geom) -> bool:
    """Whether its joints only slide along a plane that stands still, or turn about that one's normal."""
    frames, body = tree.as_written, tree.bodies[link]
    normal = frames[plane.link].rotation @ plane.pose.rotation[:, 2]
    while body.number != WORLD:
        for joint in body.joints:
            axis = frames[body.number].rotation @ joint.hinge.axis
            tilt = axis @ normal if joint.hinge.type == "slide" else np.cross(axis, normal)
            if not joint.has_one_axis or np.linalg.norm(tilt) > _LEVEL:
                return False
        body = tree.bodies[body.link.parent]
    return not any(tree.bodies[tree.bodies[own].root].is_mocap for own in (link, plane.link))


def _level_pairs(tree: Tree, bodies: Bodies) -> list[tuple[list[Holder], list[Holder]]]:
    """A puck on slides may lie within a table's margin, and cannot give way. Without friction, that does nothing."""
    planes = [(x, geom) for own in bodies.holders.values() for x, geom in own if geom.type == "plane"]
    return [
        ([holder for holder, _ in own], [table])
        for table, plane in planes
        for link, own in bodies.holders.items()
        if tree.bodies[link].moves
        and any(geom.margin for geom in (plane, *tree.bodies[link].geoms))
        and _keeps_its_height(tree, link, plane)
    ]


def contacts(tree: Tree, surfaces: Surfaces, bodies: Bodies, names: Names) -> Iterator[Contact]:
    """One for each kind of surface and each law that it meets others by, and then one for each `pair`."""
    allowed, by_kind, holder_of = _Filter(tree, bodies), dict[Surface, list[Holder]](), {}
    for holder, geom in (pair for own in bodies.holders.values() for pair in own):
        by_kind.setdefault(surfaces.kind[geom.surface], []).append(holder)
        holder_of[geom] = holder
    kinds, level = list(by_kind), _level_pairs(tree, bodies)
    for number, kind in enumerate(kinds):
        met: dict[Law, list[Holder]] = {}
        for other in kinds[number:]:
            if (law := surfaces.law(kind, other)) and allowed.has_pair(by_kind[kind], by_kind[other]):
                met.setdefault(law, []).extend(by_kind[other])
        for law, others in met.items():
            yield Contact(
                between=(by_kind[kind], others),
                exclude=allowed.exclusions(set(by_kind[kind]), set(others)) + ([] if any(law) else level),
                jointed=True,
                **law._asdict(),
            )
    for item, geoms, law in surfaces.pairs:
        a, b = (holder_of[geom] for geom in geoms)
        if allowed.can_move_apart(a, b):
            with item.blamed():
                name = names.free("contact", item.word("name")) if item.has("name") else None
                yield Contact(between=(a, b), name=name, **law._asdict())
