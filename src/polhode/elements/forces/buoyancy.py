"""Lift and drag in water."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.element import Element
from polhode.elements.equations import Effort, Equations, Term, World
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.elements.water import Flow, Water
from polhode.shapes.polyhedra import Polyhedron
from polhode.shapes.shape import Placed, Shape, checked_shape
from polhode.shapes.submerged import cuts
from polhode.spatial.vectors import cross, norm, unit
from polhode.symbolic.functions import less, maximum, where
from polhode.symbolic.scalar import Array

MOST_TRIANGLES = 50_000


@dataclass
class Buoyancy(Element):
    """The lift and the drag of `water` on a body. Each wet piece of volume dV takes the force

        dF = density (a - gravity) dV - drag (v - u) dV

    where v is its velocity, and u and a are the water's velocity and acceleration. There is no added mass.

    **From the shape**, the body's or `shape=`: the wet volume is exact. The drag is `damping` (N s/m) over
    the whole volume. Under waves each part is cut by the surface's tangent plane over its centre.

    **At hit points**, `points=` in body axes or as markers: each stands for an equal share of `volume` (m³;
    the shape's by default; or one for each point), and has the drag `damping`. At a depth d both act
    with the weight x²(3 - 2x), x = d / `ramp` limited to 0..1. By default `ramp` (m) is the side of a cube
    of the mean share.
    """

    body: Any
    water: Water
    _: KW_ONLY
    damping: Number = 0.0
    shape: Shape | None = None
    points: Any = None
    volume: Number | Vector | None = None
    ramp: Number | None = None
    name: str | None = None  # type: ignore[misc]

    kind = "force"
    _many_termed = True

    def _check(self, given: Arguments) -> None:
        if getattr(self.body, "kind", None) != "body":
            given.refuse(f"body is {shown(self.body)}. Give a body, and any markers on it as points=.")
        if self.name is None:
            given.label += f" on {self.body._title()}"
        if not isinstance(self.water, Water):
            given.refuse(f"water is {shown(self.water)}. Give what model.add(Water()) returned.")
        self.damping = given.not_negative("damping", given.number("damping", self.damping))
        given.at_most_one(shape=self.shape, volume=self.volume)
        if self.points is not None:
            self._check_points(given)
        elif self.volume is not None or self.ramp is not None:
            given.refuse("volume= and ramp= belong to hit points. Add points=, or leave them out.")
        elif not self.body._rigid:
            given.refuse("the body deforms, so no shape holds for it. Give markers as points=, and volume=.")
        else:
            self._check_shape(given)

    def _solids(self, given: Arguments) -> list[Placed]:
        shape = getattr(self.body, "shape", None) if self.shape is None else self.shape
        remedy = "or give points= and volume=."
        if shape is None:
            given.refuse(f"the body has no shape. Give shape=, {remedy}")
        if fault := checked_shape(given, "shape", shape)._why_not_solid():
            given.refuse(f"{fault}; {remedy}")
        if not (solids := [leaf for leaf in shape._leaves() if leaf.shape._has_volume]):
            given.refuse(f"a Rod has no volume. Give a solid as shape=, {remedy}")
        return solids

    def _check_shape(self, given: Arguments) -> None:
        solids = self._solids(given)
        count = sum(len(leaf.shape.faces) for leaf in solids if isinstance(leaf.shape, Polyhedron))
        if count > MOST_TRIANGLES:
            given.refuse(
                f"the shape has {count:,} triangles, and the limit is {MOST_TRIANGLES:,}. "
                "Give a coarser one as shape=."
            )
        self.volume = _volume(solids)
        self._own_terms = []
        for shape, position, rotation, _ in solids:
            center, shares = cuts(shape)
            marker = self.body._origin, position + rotation @ center, rotation
            common = (self.water, self.damping / self.volume, *marker)
            self._own_terms += [Term(_shape_law, (*common, *cut)) for cut in shares]
        self._record.sizes.append(self.volume ** (1 / 3))

    def _check_points(self, given: Arguments) -> None:
        if not isinstance(self.points, (list, tuple, np.ndarray)) or not len(self.points):
            given.refuse(
                f"points is {shown(self.points)}. Give a list of points in body axes, or of markers."
            )
        markers = [self._hit_point(given, point) for point in self.points]
        self.points, count = np.array([marker.local_position for marker in markers]), len(markers)
        if self.volume is None:
            self.volume = _volume(self._solids(given))
        volume = given.array("volume", self.volume, f"one number, or {count}: one a point", (), (count,))
        shares = given.not_negative("volume", volume if volume.ndim else np.full(count, volume[()] / count))
        self.volume = sum(shares.tolist())
        self.ramp = given.positive(
            "ramp", (self.volume / count) ** (1 / 3) if self.ramp is None else self.ramp
        )
        self._own_terms = [
            Term(_point_law, (self.water, self.damping, marker, share, self.ramp))
            for marker, share in zip(markers, shares.tolist(), strict=True)
        ]
        self._record.sizes.append(self.ramp)

    def _hit_point(self, given: Arguments, point: Any) -> Marker:
        if not isinstance(point, Marker):
            return self.body.at(given.vector("one of points", point, planar=self.body._planar), show=False)
        if point.body is not self.body:
            given.refuse(f"points holds {point!r}. Give markers on {self.body._title()} alone.")
        given.adopt(point._given)
        return point

    def _needs(self) -> Sequence[Element]:
        return self.body, self.water

    def _markers(self) -> dict[str, Marker]:
        return {"marker": self.body._origin}

    def _terms(self) -> Sequence[Term]:
        return self._own_terms

    def _joined(self, outputs: dict[str, Array], position: Array) -> dict[str, Array]:
        lever, volume = outputs["point"] - position[:, None], outputs["volume"].sum(axis=1)
        moment = (outputs["moment"] + lever * outputs["volume"][:, :, None]).sum(axis=1)
        joined = {name: outputs[name].sum(axis=1) for name in ("force", "power", "energy")}
        return joined | {
            "torque": (outputs["torque"] + np.cross(lever, outputs["force"])).sum(axis=1),
            "submerged_volume": volume,
            "center_of_buoyancy": position + moment / np.where(volume > 0, volume, np.inf)[:, None],
            **({} if self.points is None else {"depth": outputs["depth"]}),
        }


def _volume(solids: list[Placed]) -> Any:
    return sum(leaf.shape._at_unit_density().mass for leaf in solids)


def _point_law(world: World, water: Water, damping: Any, point: Frame, share: Any, ramp: Any) -> Equations:
    flow = water._flow(world.gravity, world.t, point.position, lambda depth: maximum(depth, 0.0))
    x = flow.depth / ramp
    dry, deep = less(x, 0.0), less(1.0, x)
    wet = where(dry, 0.0, where(deep, 1.0, x * x * (3.0 - 2.0 * x)))
    head = share * ramp * where(dry, 0.0, where(deep, x - 0.5, x**3 * (1.0 - 0.5 * x)))
    lift = [(point.velocity, _lift(world, water, flow) * (share * wet))]
    drag = (flow.velocity - point.velocity) * (damping * wet)
    equations = _booked(world, water, flow, point, lift, head, [(point.velocity - flow.velocity, drag)])
    equations.outputs |= {"volume": share * wet, "moment": np.zeros(3), "depth": flow.depth}
    return equations


def _shape_law(
    world: World, water: Water, drag: Any, body: Frame, p_BC: Array, R_BC: Array, moments: Any, sizes: Any
) -> Equations:
    """C is the frame of one part, at its centroid."""
    center = body._moved(p_BC, R_BC)
    R_WC, v, w = center.rotation, center.velocity, center.angular_velocity
    flow = water._flow(world.gravity, world.t, center.position, lambda depth: maximum(depth, 0.0))
    normal = unit(-world.gravity) - flow.slope
    level = 1.0 / norm(normal) if water.waves else 1.0
    up_C = R_WC.T @ normal * level
    wet = moments(up_C, flow.depth * level, *sizes)
    first, lift, relative, w_C = R_WC @ wet.first, _lift(world, water, flow), v - flow.velocity, R_WC.T @ w
    swirl = R_WC @ (w_C * np.trace(wet.second) - wet.second @ w_C)
    equations = _booked(
        world,
        water,
        flow,
        body,
        [(v, lift * wet.volume), (w, cross(first, lift))],
        wet.volume * flow.depth - up_C @ wet.first,
        [
            (relative, (relative * wet.volume + cross(w, first)) * -drag),
            (w, (cross(first, relative) + swirl) * -drag),
        ],
    )
    equations.outputs |= {
        "volume": wet.volume,
        "moment": first + (center.position - body.position) * wet.volume,
    }
    return equations


def _lift(world: World, water: Water, flow: Flow) -> Array:
    """For each m³."""
    return (flow.acceleration - world.gravity) * water.density


def _booked(
    world: World, water: Water, flow: Flow, frame: Frame, lift: list[Effort], head: Any, drag: list[Effort]
) -> Equations:
    """`head` is ∫ depth dV. The first of `drag` is its force, on which the moving water does work."""
    equations = Equations(damping=drag, acts_on=frame, outputs={"point": frame.position})
    equations.applied = [(flow.velocity, drag[0][1]), *(lift if water.waves else ())]
    if not water.waves:
        equations.conservative, equations.potential = lift, water.density * norm(world.gravity) * head
    return equations
