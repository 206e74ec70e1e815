"""Lift, drag and added mass in water."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import Matrix, Number, Vector
from polhode.arguments import Arguments, is_given, shown
from polhode.elements.element import Element
from polhode.elements.equations import Effort, Equations, Term, World
from polhode.elements.forces.added_mass import added_mass_law, checked_added_mass, moved_to, of_solid
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.elements.water import Flow, Water
from polhode.shapes.polyhedra import Polyhedron
from polhode.shapes.shape import Placed, Shape, checked_shape
from polhode.shapes.submerged import Wet, cuts
from polhode.spatial.vectors import ZERO, cross, norm, unit
from polhode.symbolic.functions import less, maximum, sqrt, where
from polhode.symbolic.scalar import Array, Real

MOST_TRIANGLES = 50_000
Moments = Callable[..., Wet]


@dataclass
class Buoyancy(Element):
    """The lift and the drag of `water` on a body. Each wet piece of volume dV takes the force

        dF = density (a - gravity) dV - (damping + drag s) (v - u) dV / V

    where v is its velocity, u and a are the water's velocity and acceleration, and s is the speed through the water.
    `damping` is in N s/m. `drag` is in N s²/m², that is ½ density C_d A: one number, or one for each body axis.

    `added_mass` (kg, kg m and kg m²) is a symmetric 6×6 matrix, for the velocity of the body's origin and then its
    spin, in the body's axes; or its diagonal; or one or three masses. True takes it from the shape.
    Like the other two, it is that of the body under water, and acts in proportion to the wet volume.

    **From the shape**, the body's or `shape=`: the wet volume is exact, V is the whole volume, and s is the root mean
    square over each part. Under waves each part is cut by the surface's tangent plane over its centre.

    **At points**, `points=` in body axes or as markers: each stands for an equal share of `volume` (m³;
    the shape's by default; or one for each point), and has the `damping`, the `drag` and the numbers of
    `added_mass`, about itself and in its own axes. At a depth d all act
    with the weight x²(3 - 2x), x = d / `ramp` limited to 0..1. By default `ramp` (m) is the side of a cube
    of the mean share.

    Points serve any body; give markers for one that deforms. The shape serves rigid and planar bodies. Boxes,
    spheres, cylinders, capsules, convex hulls, closed meshes of up to 50,000 triangles and compounds of them
    are cut exactly. A mesh's cost is linear in its triangles. Parts that overlap both count, and a `Rod`
    displaces nothing.

    **Added mass** has all the forces that follow from its energy: the Munk moment, the push of a wave, and the
    force of entering the water. True solves the potential flow round the shape, far from any surface. That is
    exact for a sphere and an ellipsoid. Any other solid takes a second or two by a panel method, whose error is
    1 to 3 %, and up to 10 % for a flat mesh. Only a sphere's size can then be a `Parameter`. A mesh that is
    thinner than its panels resolve, or has over 4,000 triangles, is refused. Each part of a `Compound` counts
    as if it were alone. A model with added mass runs in absolute coordinates.

    It gives:

    force, torque: all that the water exerts, about the body's origin.
    submerged_volume: in m³.
    center_of_buoyancy: the wet volume's centroid in the world; the body's origin while it is dry.
    depth: of each of the `points`; negative above the surface.

    **The ledger** books lift without waves as potential energy, density g ∫ depth dV, and lift under waves as
    work. Added mass is kinetic energy, by the body's own velocities. In moving water it also has the potential
    energy -½ uᵀ M u, and waves do work on it. Drag dissipates by the velocity relative to the water, so that
    loss never falls. The drag force times the water's velocity is work.
    """

    body: Any
    water: Water
    _: KW_ONLY
    damping: Number = 0.0
    drag: Number | Vector = 0.0
    added_mass: bool | Number | Vector | Matrix = False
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
        drag = given.not_negative(
            "drag", given.array("drag", self.drag, "one number or three", (), (3,)) * np.ones(3)
        )
        self._drag = drag if any(map(is_given, drag.tolist())) else None
        self._added = checked_added_mass(given, self.added_mass)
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
            (center, shares), solid = cuts(shape), shape._at_unit_density()
            p_BC = position + rotation @ center
            place = self.body._origin, p_BC, rotation
            drag = None if self._drag is None else (self._drag / self.volume, solid.inertia / solid.mass)
            common = (self.water, self.damping / self.volume, drag, *place)
            self._own_terms += [Term(_shape_law, (*common, *cut)) for cut in shares]
            if self._added is True:
                each_m3 = of_solid(given, shape) * (self.water.density / solid.mass)
            elif self._added is not False:
                each_m3 = moved_to(self._added, p_BC, rotation) / self.volume
            else:
                continue
            self._own_terms += [Term(_shape_mass_law, (self.water, each_m3, *place, *cut)) for cut in shares]
        self._record.sizes.append(self.volume ** (1 / 3))

    def _added_by_shape(self, given: Arguments) -> Array:
        """About the body's origin."""
        if self.volume is not None or not self.body._rigid:
            given.refuse(
                "added_mass=True needs a rigid shape, and no volume=. Give each point's added mass in kg."
            )
        total = np.zeros((6, 6))
        for shape, position, R_BC, _ in self._solids(given):
            p_BC = position + R_BC @ shape._at_unit_density().center_of_mass
            total = total + moved_to(of_solid(given, shape), -R_BC.T @ p_BC, R_BC.T)
        return total * self.water.density

    def _check_points(self, given: Arguments) -> None:
        if not isinstance(self.points, (list, tuple, np.ndarray)) or not len(self.points):
            given.refuse(
                f"points is {shown(self.points)}. Give a list of points in body axes, or of markers."
            )
        markers = [self._hit_point(given, point) for point in self.points]
        self.points, count = np.array([marker.local_position for marker in markers]), len(markers)
        whole = self._added_by_shape(given) if self._added is True else None
        if self.volume is None:
            self.volume = _volume(self._solids(given))
        volume = given.array("volume", self.volume, f"one number, or {count}: one a point", (), (count,))
        shares = given.not_negative("volume", volume if volume.ndim else np.full(count, volume[()] / count))
        self.volume = sum(shares.tolist())
        self.ramp = given.positive(
            "ramp", (self.volume / count) ** (1 / 3) if self.ramp is None else self.ramp
        )
        self._own_terms = [
            Term(_point_law, (self.water, self.damping, self._drag, marker, share, self.ramp))
            for marker, share in zip(markers, shares.tolist(), strict=True)
        ]
        for marker in markers if self._added is not False else ():
            place = marker.local_position, marker.local_rotation
            added = self._added if whole is None else moved_to(whole, *place) / count
            self._own_terms.append(Term(_point_mass_law, (self.water, added, marker, self.ramp)))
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


def _flow_at(world: World, water: Water, frame: Frame) -> Flow:
    return water._flow(world.gravity, world.t, frame.position, lambda depth: maximum(depth, 0.0))


def _ramped(x: Real) -> tuple[Real, Real]:
    """A point's weight, and the integral of that."""
    dry, deep = less(x, 0.0), less(1.0, x)
    wet = where(dry, 0.0, where(deep, 1.0, x * x * (3.0 - 2.0 * x)))
    return wet, where(dry, 0.0, where(deep, x - 0.5, x**3 * (1.0 - 0.5 * x)))


def _point_law(
    world: World, water: Water, damping: Real, drag: Array | None, point: Frame, share: Real, ramp: Real
) -> Equations:
    flow = _flow_at(world, water, point)
    (wet, head), relative = _ramped(flow.depth / ramp), point.velocity - flow.velocity
    lift = [(point.velocity, _lift(world, water, flow) * (share * wet))]
    force = relative * (-damping * wet)
    if drag is not None:
        force = force - point.rotation @ (drag * (relative @ point.rotation)) * (norm(relative) * wet)
    equations = _booked(world, water, flow, point, lift, share * ramp * head, [(relative, force)])
    equations.outputs |= {"volume": share * wet, "moment": np.zeros(3), "depth": flow.depth}
    return equations


def _point_mass_law(world: World, water: Water, added: Array, point: Frame, ramp: Real) -> Equations:
    flow = _flow_at(world, water, point)
    return added_mass_law(added, _ramped(flow.depth / ramp)[0], point, flow.velocity, point)


def _cut(
    world: World, water: Water, center: Frame, moments: Moments, sizes: Sequence[Array]
) -> tuple[Flow, Array, Wet]:
    """The flow at a part's centroid; and in the part's axes, the surface's normal and what is wet."""
    flow = _flow_at(world, water, center)
    normal = unit(-world.gravity) - flow.slope
    level = 1.0 / norm(normal) if water.waves else 1.0
    up_C = center.rotation.T @ normal * level
    return flow, up_C, moments(up_C, flow.depth * level, *sizes)


def _shape_mass_law(
    world: World,
    water: Water,
    added: Array,
    body: Frame,
    p_BC: Array,
    R_BC: Array,
    moments: Moments,
    sizes: Sequence[Array],
) -> Equations:
    center = body._moved(p_BC, R_BC)
    flow, _, wet = _cut(world, water, center, moments, sizes)
    return added_mass_law(added, wet.volume, center, flow.velocity, body)


def _quadratic_drag(
    drag: Array, gyration: Array, R_BC: Array, wet: Wet, v_C: Array, w_C: Array
) -> tuple[Array, Array]:
    """The force and the torque, in the part's axes. Along each of the body's, a piece at r has the speed v + ω × r."""
    speed, force, torque = sqrt(v_C @ v_C + w_C @ gyration @ w_C), ZERO, ZERO
    for coefficient, axis in zip(drag, R_BC, strict=True):
        along, across = axis @ v_C, cross(axis, w_C)
        force = force - axis * (coefficient * (along * wet.volume + across @ wet.first))
        torque = torque - cross(wet.first * along + wet.second @ across, axis) * coefficient
    return force * speed, torque * speed


def _shape_law(
    world: World,
    water: Water,
    damping: Real,
    drag: tuple[Array, Array] | None,
    body: Frame,
    p_BC: Array,
    R_BC: Array,
    moments: Moments,
    sizes: Sequence[Array],
) -> Equations:
    """C is the frame of one part, at its centroid. `drag` comes with the part's inertia for each kg."""
    center = body._moved(p_BC, R_BC)
    R_WC, v, w = center.rotation, center.velocity, center.angular_velocity
    flow, up_C, wet = _cut(world, water, center, moments, sizes)
    first, lift, relative, w_C = R_WC @ wet.first, _lift(world, water, flow), v - flow.velocity, R_WC.T @ w
    swirl = R_WC @ (w_C * np.trace(wet.second) - wet.second @ w_C)
    force, torque = (
        (relative * wet.volume + cross(w, first)) * -damping,
        (cross(first, relative) + swirl) * -damping,
    )
    if drag is not None:
        force_C, torque_C = _quadratic_drag(*drag, R_BC, wet, R_WC.T @ relative, w_C)
        force, torque = force + R_WC @ force_C, torque + R_WC @ torque_C
    equations = _booked(
        world,
        water,
        flow,
        body,
        [(v, lift * wet.volume), (w, cross(first, lift))],
        wet.volume * flow.depth - up_C @ wet.first,
        [(relative, force), (w, torque)],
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
