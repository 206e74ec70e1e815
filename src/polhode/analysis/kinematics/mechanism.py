"""The part of a model that some bodies move with, as a tree of its own."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from polhode.elements.element import Element
from polhode.elements.joints.generic import Fixed
from polhode.elements.node import Kind, Unit
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.tree.problem import TreeProblem
from polhode.formulations.tree.topology import refuse_past
from polhode.formulations.tree.tree import tree_of
from polhode.simulation.choice import MOST
from polhode.symbolic.parameter import overriding, value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME
from polhode.system.system import Freezer, System

_LONGEST_TURN = 2.0  # In rad: below half a turn, so that springs count theirs.


def _restricts(system: System, element: Element) -> bool:
    """Whether it has a say in which poses there are."""
    has_gaps = any(node.kind is Kind.GAP for node in element._record.nodes)
    has_bounds = any(row.sides for law in system.structure.laws_of(element) for row in law.coordinates)
    return element.kind != "body" and (element.kind == "joint" or has_gaps or has_bounds)


def _needed(element: Element) -> list[Element]:
    """Itself, with its joints and their bodies. The ground ties nothing together."""
    is_ground = element.kind == "body" and not element._record.nodes
    return [] if is_ground else [element, *(x for needed in element._needs() for x in _needed(needed))]


def _members(system: System, bodies: Sequence[Element], x: Array) -> list[Element]:
    structure, ties = system.structure, dict[Element, list[Element]]()
    for element in system.elements:
        if _restricts(system, element) and (
            element not in structure.switches or structure.active(element, x)
        ):
            for needed in _needed(element):
                ties.setdefault(needed, []).append(element)
    found, waiting = set[Element](), list(bodies)
    while waiting:
        for element in _needed(waiting.pop()):
            if element not in found:
                found.add(element)
                waiting += ties.get(element, ())
    return [element for element in system.elements if element in found]


def _as_engaged(system: System, element: Element, x: Array) -> Element:
    """A weld that an event has engaged holds the pose of that instant."""
    if element not in system.structure.switches or not element._welded_ends():
        return element
    pose = x[system.layout.places_of(system.structure.switches[element])][1:]
    a, b = element._welded_ends()
    position, rotation = value_of(a.local_position), value_of(a.local_rotation)
    return Fixed(a.body.at(position + rotation @ pose[:3], rotation @ pose[3:].reshape(3, 3)), b)


def switch_places(system: System) -> Array:
    """The numbers of a state that say which constraints hold, and how."""
    structure = system.structure
    own = [system.layout.places_of(structure.switches[x]) for x in structure.switched_constraints]
    return np.concatenate([np.zeros(0, int), *own])


class Mechanism:
    """The `bodies`, and all that the constraints that are active at x tie to them.

    Raises `NoTreeError` if these are no tree with loops.
    """

    def __init__(self, system: System, bodies: Sequence[Element], x: Array) -> None:
        members = _members(system, bodies, x)
        with overriding(system.parameters):
            engaged = [_as_engaged(system, element, x) for element in members]
            own = Freezer(system.book).freeze(engaged, system.gravity)
            tree = tree_of(own)
        refuse_past(tree.topology, MOST.freedoms, MOST.depth)
        self.system, self.tree, self.problem = system, tree, TreeProblem(own, tree)
        self.size = own.length or 1.0
        plain = slice(HEADER, HEADER + own.layout.plain_rows)
        self.distance = float(np.abs(own.as_built[plain]).max(initial=0.0))  # From the origin, as built.

        shared = set(members) & set(engaged)
        self._places, self._own_places = (
            np.concatenate([[TIME], *(layout.places_of(x) for x in members if x in shared)])
            for layout in (system.layout, own.layout)
        )
        layout = system.layout
        self._velocities = self._places[(self._places >= layout.v) & (self._places < layout.turns)]
        self._others_count_turns = any(
            node.kind is Kind.TURNS
            and node.q.size
            and not node.is_memory
            and shared.intersection(_needed(owner))
            for node, owner in zip(layout.nodes, layout.owners, strict=True)
            if owner not in shared
        )

    def reduced(self, states: Array) -> Array:
        """The tree's states, at rest, for a table of the system's."""
        problem, layout = self.problem, self.tree.layout
        samples = np.tile(problem.system.as_built, (len(states), 1))
        samples[:, self._own_places] = states[:, self._places]
        own = problem.run(problem.plan("reduced"), samples, layout.size)
        own[:, layout.v : layout.turns] = 0.0
        return own

    def expanded(self, starts: Array, before: Array, after: Array) -> Array:
        """The system's `starts`, with the mechanism moved from its states `before` to those `after`."""
        layout, whole = self.tree.layout, self.system.layout
        plain, states = slice(HEADER, HEADER + layout.plain_rows), starts.copy()
        way = after[:, plain] - before[:, plain]
        turned = np.abs(way[:, layout.units[: layout.plain_rows] == Unit.ANGLE]).sum(axis=1).max()
        stages = max(1, ceil(turned / _LONGEST_TURN)) if self._others_count_turns else 1
        for left in np.arange(stages)[::-1] / stages:
            between = after.copy()
            between[:, plain] -= left * way
            states[:, self._places] = self.problem.expanded(between)[:, self._own_places]
            states[:, self._velocities] = 0.0
            states[:, whole.turns : whole.held] = AbsoluteProblem(self.system).vector("turns", states)
        return states
