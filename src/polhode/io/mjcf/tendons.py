"""A file's tendons."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from polhode.elements.forces.routes import Stop, Wrapping, laid_out
from polhode.elements.forces.tendon import Tendon
from polhode.elements.frame import Frame
from polhode.elements.marker import Marker
from polhode.io.mjcf.bodies import Bodies
from polhode.io.mjcf.document import Item, Named, Names
from polhode.io.mjcf.geoms import Geom, Site
from polhode.io.mjcf.joints import Joints, Resistance
from polhode.io.mjcf.tree import Joint, Tree
from polhode.symbolic.scalar import Array

_Place: TypeAlias = Callable[[Site | Geom], Marker | Frame]
_NUDGE = 1e-5  # In m or rad, for a slope by central differences that has ten digits.
_SETTLED = 1e-9  # Of a search for the extremes of a length.


@dataclass(eq=False)
class Line:
    """A tendon of the file, whose length is known at any qpos."""

    item: Item
    tree: Tree
    armature: float

    def __post_init__(self) -> None:
        self.coefficients: dict[Joint, float] = {}
        for part in self.item.each("joint"):
            if not (joint := self.tree.named_joints.get(part, "joint")).has_one_axis:
                part.refuse(f"the joint {joint.name!r} has several axes. Give a hinge or a slide.")
            self.coefficients[joint] = self.coefficients.get(joint, 0.0) + part.number("coef")
        if not self.item.items:
            self.item.refuse(
                f"<{self.item.name}> is empty. List its {'joints' if self.is_fixed else 'sites'}."
            )

    @property
    def is_fixed(self) -> bool:
        return self.item.name == "fixed"

    def path(self, place: _Place) -> list[Stop]:
        tree, stops = self.tree, list[Stop]()
        for part in self.item.items:
            if part.row("capstan").any() or part.row("turns").any():
                tree.document.unread(part, "capstan")
            if part.name == "pulley":
                if (divisor := part.number("divisor")) <= 0:
                    part.refuse(f"divisor is {divisor:g}. Give a number above zero.")
                stops.append(divisor)
            elif part.name == "site":
                stops.append(place(tree.named_sites.get(part, "site")))
            else:
                stops.append(self._wrapping(part, place))
        for before, here, after in zip((None, *stops), stops, (*stops[1:], None), strict=False):
            if isinstance(here, Wrapping) and not all(
                isinstance(x, (Marker, Frame)) for x in (before, after)
            ):
                self.item.refuse("a geom in its path needs a site on either side. Add them.")
        return stops

    def _wrapping(self, part: Item, place: _Place) -> Wrapping:
        tree = self.tree
        if (geom := tree.named_geoms.get(part, "geom")).type not in ("sphere", "cylinder"):
            part.refuse(f"a tendon cannot wrap round a {geom.type}. Give a sphere or a cylinder.")
        radius, is_sphere = float(geom.sizes[0]), geom.type == "sphere"
        if not part.has("sidesite"):
            return Wrapping(place(geom), radius, sphere=is_sphere)
        side = tree.named_sites.get(part, "sidesite")
        center, beside = (tree.as_written[x.link]._moved(*x.pose).position for x in (geom, side))
        is_ring = bool(np.linalg.norm(beside - center) < radius)
        return Wrapping(place(geom), radius, sphere=is_sphere, side=place(side), ring=is_ring)

    def length(self, qpos: Array) -> float:
        if self.is_fixed:
            return float(sum(factor * qpos[joint.hinge.q] for joint, factor in self.coefficients.items()))
        frames = self.tree.frames(qpos)
        return float(laid_out(self.path(lambda x: frames[x.link]._moved(*x.pose)))[0])

    def joints(self) -> list[Joint]:
        """Those that may change its length."""
        if self.is_fixed:
            return list(self.coefficients)
        chains, bodies = [], self.tree.bodies

        def noted(stop: Site | Geom) -> Frame:
            chains.append({body.number for body in bodies if body.number <= stop.link <= body.last})
            return self.tree.as_written[stop.link]

        self.path(noted)
        return [
            joint
            for k in sorted(set.union(*chains) - set.intersection(*chains))
            for joint in bodies[k].joints
        ]

    def moment(self) -> Array:
        """The slope of its length at qpos0, by each of qvel."""
        skeleton = self.tree.skeleton
        slopes = np.zeros(skeleton.size)
        for joint in self.joints():
            for row in range(skeleton.size)[joint.hinge.rates]:
                if self.is_fixed:
                    slopes[row] = self.coefficients[joint]
                else:
                    ahead, behind = (joint.hinge.nudged(skeleton.qpos0, row, way * _NUDGE) for way in (1, -1))
                    slopes[row] = (self.length(ahead) - self.length(behind)) / (2 * _NUDGE)
        return slopes

    def reach(self) -> tuple[float, float] | None:
        """The least and the most length that a descent from qpos0 finds, if all its joints have limits."""
        from scipy.optimize import minimize

        joints, qpos = self.joints(), self.tree.skeleton.qpos0.copy()
        bounds, places = [self.tree.limits(joint) for joint in joints], [joint.hinge.q for joint in joints]
        if not joints or None in bounds or not all(joint.has_one_axis for joint in joints):
            return None

        def signed(coordinates: Array, sign: float) -> float:
            qpos[places] = coordinates
            return sign * self.length(qpos)

        start = np.clip(qpos[places], *np.array(bounds).T)
        least, most = (
            minimize(signed, start, (sign,), bounds=bounds, tol=_SETTLED).fun * sign for sign in (1, -1)
        )
        return least, most


class Tendons:
    def __init__(self, tree: Tree) -> None:
        self._tree, self.named, self.of = tree, Named[Line]("tendon"), dict[Line, Tendon]()
        items = [tree.defaults.complete(item, tag="tendon") for item in tree.document.section("tendon")]
        self._lines = [
            self.named.add(item, Line(item, tree, item.not_negative("armature", 0))) for item in items
        ]
        tree.tendons += self._lines

    def elements(
        self, bodies: Bodies, joints: Joints, names: Names, added_damping: Mapping[object, float]
    ) -> Iterator[Tendon]:
        def place(stop: Site | Geom) -> Marker:
            return bodies.sites[stop] if isinstance(stop, Site) else bodies.marker(stop.link, stop.pose)

        settings = self._tree.settings
        for number, line in enumerate(self._lines):
            item, resistance = line.item, Resistance.of(line.item, self._tree)
            resistance.damping += added_damping.get(line, 0.0)
            with item.blamed():
                self.of[line] = Tendon(
                    {joints.of[x]: c for x, c in line.coefficients.items()} or line.path(place),
                    rest_length=self._rest_length(line) if resistance.stiffness else None,
                    limits=settings.stops(item, settings.limits(item)),
                    armature=line.armature,
                    name=item.word("name") or names.free("force", f"tendon{number}"),
                    **vars(resistance.switched(settings.off)),
                )
            yield self.of[line]

    def _rest_length(self, line: Line) -> float | Array:
        """Unless it is given, the length at which the joints' own springs rest."""
        ends = line.item.leading("springlength", (-1.0, -1.0))[: max(len(line.item.row("springlength")), 1)]
        if (ends != -1).any():
            return ends if ends[0] != ends[-1] else float(ends[0])
        qpos = self._tree.skeleton.qpos0.copy()
        for joint in (joint for joint in self._tree.joints if joint.has_one_axis):
            qpos[joint.hinge.q] = joint.spring_at
        return line.length(qpos)
