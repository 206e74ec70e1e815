"""What touches at one state, and the messages for shapes that overlap or jam."""

from typing import TYPE_CHECKING

import numpy as np

from polhode.elements.element import Element
from polhode.elements.flexible.line import Line
from polhode.errors import OverlapError, SolverError
from polhode.formulations.absolute.ports import READING
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.blueprint import MORE_ROOM, Blueprint, blueprint_of
from polhode.runtime.collision.collide import collide
from polhode.runtime.collision.geometry import ROUNDING, Geometry
from polhode.runtime.collision.point import COMPLIANT, DRY
from polhode.runtime.constraints.scene import JAMMED, MOST_TOUCHING, RUNAWAY, UNSETTLED, Reading, Scene
from polhode.runtime.flexible.folds import SLIPPED
from polhode.symbolic.scalar import Array

if TYPE_CHECKING:
    from polhode.simulation.skin_probe import SkinProbe

TOUCHING = 1e-6  # An overlap that is no more than careless digits, relative to the smaller shape.
_PRESSED = 0.2  # The most for a compliant contact, or one that a run has left.


def skin_probe(problem: AbsoluteProblem) -> "SkinProbe | None":
    """None unless a flexible body collides."""
    if not blueprint_of(problem.system).has_skins:
        return None
    from polhode.simulation.skin_probe import SkinProbe

    return SkinProbe(problem)


class Probe:
    """Finds the points of contact at one state after another."""

    def __init__(self, problem: AbsoluteProblem) -> None:
        self._problem, self.blueprint = problem, blueprint_of(problem.system)
        self.geometry = self.blueprint.geometry(Geometry)

    def joint_with_friction(self) -> Element | None:
        rules = np.flatnonzero(self.blueprint.rules["kind"] == DRY)
        return self.blueprint.rule_owners[rules[0]] if len(rules) else None

    def found(self, x: Array, margins: Array | float) -> tuple[Array, bool]:
        """All that could close if the ports moved by their margins, by key; and whether there was room for all."""
        blueprint, geometry = self.blueprint, self.geometry
        readings = self._problem.run(blueprint.ports.plan, x, READING * geometry.port_count)
        ports, readings = geometry.ports, readings.view(Reading.dtype)
        ports["position"], ports["rotation"] = readings["position"], readings["rotation"]
        ports["margin"] = np.maximum(TOUCHING * blueprint.size, margins)
        ports["margin"][0] = 0.0
        blueprint.activate(geometry, x)
        if geometry.overflow:
            geometry.overflow, geometry.pair_count = 0, -1
        collide(geometry, 0)
        return geometry.points[: geometry.point_count].copy(), not geometry.overflow

    def widen(self) -> None:
        before, self.geometry = (
            self.geometry,
            self.blueprint.geometry(Geometry, MORE_ROOM * self.geometry.room),
        )
        self.geometry.most_points = before.most_points

    def points(self, x: Array, within: float = 0.0) -> Array:
        """Those that touch or overlap, or whose gap is `within` this length; the deepest first."""
        points, are_all = self.found(x, within)
        while not are_all:
            self.widen()
            points, are_all = self.found(x, within)
        points = points[self.blueprint.rules["kind"][points["rule"]] != DRY]
        return points[np.argsort(points["gap"] / points["span"], kind="stable")]


def overlap_of(blueprint: Blueprint, point: Array) -> str:
    if point["key"] < 0:
        row = blueprint.rows[point["b"] - 1 - len(blueprint.bodies)]
        depth, unit = -point["gap"] / blueprint.ports.scales[point["b"]], "rad" if row.is_angle else "m"
        return f"{row.element!r} is {depth:.6g} {unit} past its {'lower' if point['normal'][0] > 0 else 'upper'} limit"
    a, b = blueprint.sides(int(point["key"]), int(point["b"]))
    return f"{b!r} and {a!r} overlap by {-point['gap']:.6g} m"


def overlaps(points: Array, share: Array | float) -> Array:
    """By point, whether it is deeper than this share of the smaller shape, and than rounding."""
    return -points["gap"] > share * points["span"] + 100 * ROUNDING * np.abs(points["position"]).max(axis=1)


def refuse_overlap(problem: AbsoluteProblem, x: Array, *, after_a_run: bool) -> None:
    if skins := skin_probe(problem):
        skins.refuse_overlap(x, after_a_run=after_a_run)
    blueprint, points = blueprint_of(problem.system), Probe(problem).points(x)
    compliant = blueprint.rules["kind"][points["rule"]] == COMPLIANT
    is_deep = overlaps(points, np.where(after_a_run | compliant, _PRESSED, TOUCHING))
    if len(deep := points[is_deep]):
        shapes, more = deep[deep["key"] >= 0], ""
        if deep[0]["key"] < 0:
            remedy = "Start it within its limits, with start=model.state(coordinates={joint: value})"
        else:
            remedy = (
                "Move them apart until they at most touch, or leave the pair out with Contact(exclude=...)"
            )
            pairs = {frozenset(blueprint.sides(int(p["key"]), int(p["b"]))) for p in shapes}
            more = f", and so do {len(pairs) - 1} more pair(s)" if len(pairs) > 1 else ""
        if not compliant[is_deep][0]:
            remedy += ". Or let polhode move the bodies: start=ph.assemble(model), or ph.assemble(model, start=state)"
        raise OverlapError.at_the_start(f"{overlap_of(blueprint, deep[0])}{more}", remedy)


def contact_fault(blueprint: Blueprint, scene: Scene, t: float) -> SolverError:
    if scene.fault == JAMMED:
        fault = (
            f"{overlap_of(blueprint, scene.culprit[0])}, and cannot give way. If a Motion drives "
            "it there, keep that within the room it has, or drive with an Actuator."
        )
    elif scene.fault == UNSETTLED:
        a, b = blueprint.sides(int(scene.culprit[0]["key"]), int(scene.culprit[0]["b"]))
        fault = (
            f"no contact forces were found between {b!r} and {a!r}, however short the step: they cannot give "
            "way, or friction jams them. If a Motion drives one there, keep that within the room it has, or drive "
            f"with an Actuator. Otherwise give their Contact {'' if b._meshed else 'a stiffness, or '}less friction."
        )
        if isinstance(b, Line):
            fault += f" If {b!r} bends sharply there, give it more elements than {b.elements}."
    elif scene.fault == SLIPPED:
        culprit = scene.culprit[0]
        sides = blueprint.sides(int(culprit["key"]), int(culprit["b"]))
        cable, wire = sides[::-1] if culprit["row"] else sides
        fault = (
            f"{cable!r} has slipped through {wire!r}, round which it folded more sharply than its {cable.elements} "
            "elements can follow. Give it more elements, or more bending stiffness."
        )
    elif scene.fault == RUNAWAY:
        fault = (
            f"a shape moves at {scene.speed:.3g} m/s, which is too fast to find its impacts in a step. "
            "Check the loads on it, or give a shorter step."
        )
    else:
        fault = (
            f"over {MOST_TOUCHING} bodies and joints of one mechanism are in contact, which is the limit. "
            "Let fewer of them collide, with Contact(between=...)."
        )
    return SolverError(f"At t = {t:.9g} s, {fault}")
