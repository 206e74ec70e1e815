"""The numbers of contact with their parameters still in them: the rules, the stops, and how the parts vary."""

from typing import TYPE_CHECKING

import numpy as np

from polhode.formulations.contact.blueprint import Blueprint, blueprint_of
from polhode.formulations.contact.parts import pose_of, sizes_of
from polhode.formulations.tree.terms import mechanics_of
from polhode.runtime.collision.geometry import CURVED, ELLIPSOID
from polhode.runtime.collision.point import DRY
from polhode.shapes.plane import Plane
from polhode.shapes.polyhedra import Polyhedron
from polhode.shapes.solids import Cylinder, Ellipsoid
from polhode.simulation.derivatives.laws.forces import Rule
from polhode.simulation.derivatives.numbers import Region
from polhode.spatial.vectors import axial, cross
from polhode.symbolic.graph import substitute
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import numbers_in
from polhode.system.rows import FRICTION, HIGHEST, LOWEST, RESTITUTION
from polhode.system.system import System

if TYPE_CHECKING:
    from polhode.simulation.derivatives.setting import Setting


def row_numbers(system: System, blueprint: Blueprint) -> list[Array]:
    """Those of each declared row."""
    structure, found = system.structure, []
    for row in blueprint.rows:
        for number, place in structure.terms[id(row.element)]:
            piece = structure.batches[number].pieces[place][0]
            if piece.term is row.term:
                law = system.laws[structure.inventory.shape_of[id(piece)]]
                mechanics = mechanics_of(law)
                numbers = mechanics.form["coordinates"][row.number].numbers
                found.append(np.array(substitute(numbers, mechanics.data, law.data(piece)), dtype=object))
    return found


def _relative(size: Real) -> Real:
    return size / value_of(size) - 1.0 if value_of(size) else 0.0


class Scenery:
    def __init__(self, setting: "Setting") -> None:
        self._setting, self.blueprint = setting, blueprint_of(setting.system)
        ports = self.blueprint.ports
        for own in filter(None, (ports, self.blueprint.loads)):
            for data, numbers in zip(own.data, own.numbers, strict=True):
                setting.numbers.stand_in_for(data, lambda _, numbers=numbers: numbers)  # type: ignore[misc]
        self._rows: tuple[System | None, list[Array]] = None, []
        masses = setting.whole.scaling.own_inertia[ports.column_rows] / self.blueprint.size**2
        masses = (
            masses[masses > 0] * (self.blueprint.size / (setting.system.length or self.blueprint.size)) ** 2
        )
        self.mass = float(np.exp(np.log(masses).mean())) if len(masses) else 1.0  # A typical one.

    @property
    def is_curved(self) -> bool:
        """Whether programs seek points of contact on its geometry."""
        return bool(np.isin(self.blueprint.parts.table["kind"], (CURVED, ELLIPSOID)).any())

    def fits(self, system: System) -> bool:
        """Whether its contacts are laid out alike."""

        def outline(own: Blueprint) -> list[Array]:
            return [
                own.stops["port"],
                own.stops["normal"],
                own.rules["kind"],
                own.rules["exponent"],
                own.parts.table["kind"],
            ]

        return all(map(np.array_equal, outline(self.blueprint), outline(blueprint_of(system))))

    def _rule(self, system: System, number: int) -> Rule:
        blueprint, contacts = self.blueprint, self.blueprint.contacts
        size = blueprint_of(system).size
        if number < len(contacts):
            own = contacts[number]
            stiffness = 0.0 if own.stiffness is None else own.stiffness
            frictions = own.friction, own.rolling_friction, own.spinning_friction
            return Rule(0.0, own.restitution, stiffness, own.damping, *frictions, size)
        if self._rows[0] is not system:
            self._rows = system, row_numbers(system, blueprint)
        stop = blueprint.stops[number - len(contacts)]
        numbers, side = self._rows[1][stop["port"] - 1 - len(blueprint.bodies)], float(stop["normal"][0])
        if blueprint.rules["kind"][number] == DRY:
            return Rule(0.0, 0.0, numbers[FRICTION] / float(stop["scale"]), 0.0, 1.0, 0.0, 0.0, size)
        height = numbers[LOWEST if side > 0 else HIGHEST] * (side * float(stop["scale"]))
        return Rule(height, numbers[RESTITUTION], 0.0, 0.0, 0.0, 0.0, 0.0, size)

    def rule(self, number: int) -> Region:
        return self._setting.region((Rule, number), lambda system: [[x] for x in self._rule(system, number)])

    def _variation(self, number: int) -> list[Real]:
        owner, leaf = self.blueprint.parts.leaves[number]
        (position, rotation), (axes, half, radius) = pose_of(owner, leaf), sizes_of(leaf.shape)
        turn = axial(rotation @ value_of(rotation).T)
        if isinstance(leaf.shape, Plane):
            position, normal = position + rotation @ leaf.shape.point, rotation @ leaf.shape.normal
            turn = cross(value_of(normal), normal)
        swell = _relative(half[0] if isinstance(leaf.shape, Cylinder) else radius)
        if isinstance(leaf.shape, (Polyhedron, Ellipsoid)):
            half = leaf.shape.scale if isinstance(leaf.shape, Polyhedron) else np.array(leaf.shape._sizes())
        anchor, stretch = value_of(position), np.array([*map(_relative, half)])
        return numbers_in(
            [position - anchor, turn - value_of(turn), stretch, swell, anchor, axes @ value_of(rotation).T]
        )

    def part(self, number: int) -> Region:
        return self._setting.region((Plane, number), lambda _: [[x] for x in self._variation(number)])
