"""Which shapes collide, and by which rule."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, filterfalse
from typing import Any

import numpy as np

from polhode.elements.element import Element
from polhode.symbolic.scalar import Array

Block = tuple[list[int], ...]  # Two lists of owners: all the pairs of one from each.

# An exclusion with a side this short is listed pair by pair, at a cost that is linear in its other side.
# A wider one splits the groups, whose table would grow as the square of the number of short ones.
_NARROW = 16


@dataclass
class Pairs:
    owners: list[Any]  # The bodies, and then the obstacles, that collide with anything.
    groups: Array  # By owner. Those of a group are named by the same rules.
    rule_of: Array  # By two groups: the number of a contact, or -1.
    exceptions: Array  # Sorted rows of a pair's key and its own rule.


def _bodies_of(joint: Any) -> list[Any]:
    return list({id(marker.body): marker.body for marker in joint._markers().values()}.values())


def _welded(elements: Sequence[Any]) -> list[list[Any]]:
    """The sets of bodies that cannot move against each other. Obstacles belong to the ground's."""
    clusters: dict[int, list[Any]] = {}
    for joint in elements:
        bodies = (
            _bodies_of(joint) if joint.kind == "joint" and all(getattr(joint, "_locked", [False])) else []
        )
        if len(bodies) == 2 and all(body._rigid for body in bodies):
            first, second = (clusters.setdefault(id(body), [body]) for body in bodies)
            if first is not second:
                first += second
                clusters |= {id(body): first for body in second}
    obstacles = [element for element in elements if element.kind == "obstacle"]
    distinct = {id(cluster): cluster for cluster in clusters.values()}.values()
    return [cluster + obstacles * any(not body._record.nodes for body in cluster) for cluster in distinct]


def held_with(elements: Sequence[Any], body: Element) -> list[Element]:
    """It, and all that cannot move against it."""
    for cluster in _welded(elements):
        if body in cluster:
            return cluster
    return [body, *(x for x in elements if x.kind == "obstacle" and not body._record.nodes)]


def flexible_rules(
    elements: Sequence[Any],
    contacts: Sequence[Any],
    bodies: Sequence[Element],
    owners: Sequence[Element],
    idle: Collection[Element],
) -> Array:
    """By flexible body and by owner, the number of a contact or -1. Such a body may also meet itself."""
    rows, columns = ({x: k for k, x in enumerate(own)} for own in (bodies, owners))

    def matched(pairs: Iterable[Sequence[Sequence[Element]]]) -> Array:
        found = np.zeros((len(bodies), len(owners)), bool)
        for a, b in pairs:
            for own, other in ((a, b), (b, a)):
                places = [rows[x] for x in own if x in rows], [columns[x] for x in other if x in columns]
                found[np.ix_(*places)] = True
        return found

    joined = (_bodies_of(joint) for joint in elements if joint.kind == "joint")
    is_jointed = matched((own[:1], own[1:]) for own in joined)
    rules = np.full(is_jointed.shape, -1, dtype=np.int64)
    for number, contact in enumerate(contacts):
        applies = matched([contact.between or (bodies, owners)]) & ~matched(contact.exclude)
        if not (contact.jointed or (contact.between and all(len(group) == 1 for group in contact.between))):
            applies &= ~is_jointed
        rules[applies & (contact not in idle)] = number
    return rules


def _owners(elements: Sequence[Any], contacts: Sequence[Any]) -> list[Any]:
    named = {id(member) for contact in contacts for group in contact.between or () for member in group}
    everything = any(not contact.between for contact in contacts)
    return [
        element
        for kind in ("body", "obstacle")
        for element in elements
        if element.kind == kind and getattr(element, "shape", None) is not None
        if everything or id(element) in named
    ]


def _groups(count: int, sides: Iterable[list[int]]) -> Array:
    """By owner, a number that is the same for those in the same sides."""
    found_in: list[list[int]] = [[] for _ in range(count)]
    for number, side in enumerate(sides):
        for owner in side:
            found_in[owner].append(number)
    numbers: dict[tuple[int, ...], int] = {}
    return np.array([numbers.setdefault(tuple(own), len(numbers)) for own in found_in], dtype=int)


def _keys(count: int, blocks: Iterable[Block]) -> Array:
    """Those of the blocks' pairs, in order."""
    keys = {min(i, j) * count + max(i, j) for a, b in blocks for i in a for j in b if i != j}
    return np.array(sorted(keys), dtype=np.int64)


def _is_wide(block: Block) -> bool:
    return min(map(len, block)) > _NARROW


def find_pairs(
    elements: Sequence[Any],
    contacts: Sequence[Any],
    overlapping: Iterable[Sequence[Any]] = (),
    idle: Collection[Element] = (),
) -> Pairs:
    """The `overlapping` pairs of bodies follow only the rules that name just those two. `idle` rules apply to none."""
    owners = _owners(elements, contacts)
    place, count = {id(owner): k for k, owner in enumerate(owners)}, len(owners)

    def places(members: Iterable[Any]) -> list[int]:
        return [place[id(member)] for member in members if id(member) in place]

    def within(sets: Iterable[Iterable[Any]]) -> Array:
        return _keys(count, ((own, own) for own in map(places, sets)))

    between = [(*map(places, contact.between or ()),) for contact in contacts]
    excluded = [[(*map(places, pair),) for pair in contact.exclude] for contact in contacts]
    wide = [list(filter(_is_wide, blocks)) for blocks in excluded]
    groups = _groups(count, chain(*between, *chain(*wide)))
    left_out = [_keys(count, filterfalse(_is_wide, blocks)) for blocks in excluded]
    jointed = within(_bodies_of(joint) for joint in elements if joint.kind == "joint")
    special = jointed, within(_welded(elements)), within(overlapping)

    keys = np.unique(np.concatenate([*special, *left_out]))
    is_jointed, is_welded, is_overlapping = (np.isin(keys, own) for own in special)
    first, second = (groups[owner] for owner in np.divmod(keys, max(count, 1)))
    rule_of = np.full((groups.max(initial=-1) + 1,) * 2, -1, dtype=np.int64)
    own_rule = np.full(len(keys), -1, dtype=np.int64)
    for number, contact in enumerate(contacts):
        if contact in idle:
            continue
        applies = np.full(rule_of.shape, not contact.between)
        for block in filter(None, (between[number], *wide[number])):
            a, b = (np.unique(groups[side]) for side in block)
            applies[np.ix_(a, b)] = applies[np.ix_(b, a)] = block is between[number]
        rule_of[applies] = number
        matches = applies[first, second] & ~is_welded
        matches[np.searchsorted(keys, left_out[number])] = False
        if not (contact.between and all(len(group) == 1 for group in contact.between)):
            matches &= ~is_overlapping if contact.jointed else ~(is_overlapping | is_jointed)
        own_rule[matches] = number
    return Pairs(owners, groups, rule_of, np.column_stack([keys, own_rule]))
