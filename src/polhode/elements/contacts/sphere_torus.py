"""A sphere in a groove, or on a ring."""

from dataclasses import KW_ONLY, dataclass

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.contacts.compliant import Touch
from polhode.elements.contacts.sphere_law import SphereContact
from polhode.spatial.vectors import norm, unit
from polhode.symbolic.functions import is_zero


@dataclass
class SphereTorusContact(SphereContact):
    """Compliant contact of a sphere of `radius` about `a` with the torus about `b`, whose `axis` is in `b`'s frame.

    The sphere runs inside the tube, as a ball does in a bearing; with `hollow=False` it stays outside.
    With O the nearest point of the circle of `major_radius`, the gap inside is

        minor_radius - radius - |p_WA - O|

    Lengths are in m. The contact point lies midway in the overlap.
    The force is that of `SphereSphereContact`, without plasticity.
    """

    _: KW_ONLY
    radius: Number
    major_radius: Number
    minor_radius: Number
    axis: Vector = (0.0, 0.0, 1.0)
    hollow: bool = True

    def _check(self, given: Arguments) -> None:
        def check(radius: float, minor: float, major: float) -> None:
            if self.hollow and radius >= minor:
                given.refuse(
                    f"radius {shown(radius)} does not fit in minor_radius {shown(minor)}. Give a smaller one."
                )
            if minor + (-radius if self.hollow else radius) >= major:
                given.refuse(
                    f"major_radius is {shown(major)}, so the sphere can touch all round the axis at once. "
                    "Give a larger one."
                )

        super()._check(given)
        for name in ("radius", "major_radius", "minor_radius"):
            setattr(self, name, given.positive(name, getattr(self, name)))
        self.axis, self.hollow = given.direction("axis", self.axis), bool(self.hollow)
        given.require(check, self.radius, self.minor_radius, self.major_radius)
        self._record.sizes.append(self.major_radius)

    def _touch(self) -> Touch:
        axis, y = self.b.rotation @ self.axis, self.a.position - self.b.position
        height = axis @ y
        radial, sign = y - axis * height, 1.0 if self.hollow else -1.0
        beyond = norm(radial) - self.major_radius
        distance = (beyond * beyond + height * height) ** 0.5
        gap = sign * (self.minor_radius - distance) - self.radius
        normal = (unit(radial) * beyond + axis * height) * (sign / (distance + is_zero(distance)))
        return Touch(gap, normal, self.a.position + normal * (self.radius + gap / 2))
