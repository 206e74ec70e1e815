"""The section of a cable or a beam."""

from dataclasses import dataclass
from math import pi
from typing import Any, Self

import numpy as np

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.flexible.profile import Profile
from polhode.symbolic.functions import maximum, minimum, sqrt
from polhode.symbolic.scalar import Array, apply

_ODD = range(1, 200, 2)  # Saint-Venant's series is then exact to 1e-10.


@dataclass(frozen=True, kw_only=True, eq=False)
class Section:
    """A beam's section, about its centroid and in its principal axes. x runs along the beam.

    mass_per_length: ρA in kg/m.
    axial_stiffness: EA in N.
    bending_stiffness: EI in N m², one number or two: about y and about z. Zero makes a cable a string.
    shear_stiffness: kGA in N, one number or two: along y and along z. A `Cable2D` needs none.
    torsional_stiffness: GJ in N m². Only a `Beam` needs it.
    inertia_per_length: about x, y and z in kg m; by default that of one material with these stiffnesses.
    viscosity: the section forces per rate of strain, in N s and N m² s: along and about x, y and z.
    radius: that of the circle by which it touches and is drawn, in m. With none it touches by its centre line.

    `rectangle`, `circle` and `tube` work these out from a material, and also give stresses.

    A section has no warping, and no coupling between its six stiffnesses.
    """

    mass_per_length: Number
    axial_stiffness: Number
    bending_stiffness: Any
    shear_stiffness: Any = None
    torsional_stiffness: Number | None = None
    inertia_per_length: Any = None
    viscosity: Vector | None = None
    radius: Number | None = None

    def __post_init__(self) -> None:
        given, own = Arguments("Section"), vars(self)

        def several(name: str, check: Any, wanted: str, count: int, *, or_one: bool = False) -> None:
            if own[name] is not None:
                values = given.array(name, own[name], wanted, (count,), *[()][:or_one])
                own[name] = np.array([check(name, x) for x in np.broadcast_to(values, count)])

        for name in ("mass_per_length", "axial_stiffness"):
            own[name] = given.positive(name, own[name])
        if self.torsional_stiffness is not None:
            own["torsional_stiffness"] = given.positive("torsional_stiffness", self.torsional_stiffness)
        if self.bending_stiffness is None:
            given.refuse("bending_stiffness is None. Give EI, or zero for a string.")
        several("bending_stiffness", given.not_negative, "one number, or two: about y and z", 2, or_one=True)
        several("shear_stiffness", given.positive, "one number, or two: along y and z", 2, or_one=True)
        several("inertia_per_length", given.not_negative, "three numbers: about x, y and z", 3)
        several("viscosity", given.not_negative, "six numbers: along and about x, y and z", 6)
        gyration = self.bending_stiffness / self.axial_stiffness
        if self.inertia_per_length is None:
            own["inertia_per_length"] = np.array([sum(gyration), *gyration]) * self.mass_per_length
        # It is drawn as the ellipse with these radii of gyration.
        own["_profile"] = Profile(1.0, 2.0 * sqrt(gyration[1]), 2.0 * sqrt(gyration[0]))
        if self.radius is not None:
            own["radius"] = given.positive("radius", self.radius)
            own["_profile"] = Profile(1.0, self.radius, self.radius)
        own["_given"], own["_has_outline"] = given, self.radius is not None

    @classmethod
    def rectangle(
        cls, width: Number, height: Number, *, young: Number, poisson: Number = 0.3, density: Number
    ) -> Self:
        """`width` (m) lies along y and `height` along z. The shear factor is 5/6, and torsion is Saint-Venant's."""
        given = Arguments("Section.rectangle")
        width, height = given.positive("width", width), given.positive("height", height)
        long, short = maximum(width, height), minimum(width, height)
        waves = {n: n * pi / 2 * long / short for n in _ODD}
        tanhs = sum(apply("tanh", x) / n**5 for n, x in waves.items())
        polar = long * short**3 * (1 / 3 - 64 / pi**5 * short / long * tanhs)
        lever = short * (1 - 8 / pi**2 * sum(1 / (n**2 * apply("cosh", waves[n])) for n in _ODD[:8]))
        area = width * height
        moments = np.array([height**2, width**2]) * area / 12
        profile = Profile(0.0, width / 2, height / 2, 1 / area, lever / polar, *(1 / moments))
        return cls._of(given, profile, area, moments, polar, lambda nu: 5 / 6, young, poisson, density)

    @classmethod
    def circle(cls, radius: Number, *, young: Number, poisson: Number = 0.3, density: Number) -> Self:
        """A solid round bar, with Cowper's shear factor. `young` is in Pa and `density` in kg/m³."""
        given = Arguments("Section.circle")
        return cls._round(given, given.positive("radius", radius), 0.0, young, poisson, density)

    @classmethod
    def tube(
        cls, radius: Number, thickness: Number, *, young: Number, poisson: Number = 0.3, density: Number
    ) -> Self:
        """A round tube, by its outer `radius` and the `thickness` of its wall, in m. The shear factor is Cowper's."""

        def check(radius: float, thickness: float) -> None:
            if thickness > radius:
                given.refuse(
                    f"thickness is {shown(thickness)}, over the radius of {shown(radius)}. Give less."
                )

        given = Arguments("Section.tube")
        radius, thickness = given.positive("radius", radius), given.positive("thickness", thickness)
        given.require(check, radius, thickness)
        return cls._round(given, radius, radius - thickness, young, poisson, density)

    @classmethod
    def _round(cls, given: Arguments, outer: Any, inner: Any, *material: Any) -> Self:
        def shear_factor(nu: Any) -> Any:
            """Source: Cowper, J. Appl. Mech. 33 (1966), 335-340."""
            ratio = (inner / outer) ** 2
            return 6 * (1 + nu) / (7 + 6 * nu + (20 + 12 * nu) * ratio / (1 + ratio) ** 2)

        area, moment = pi * (outer**2 - inner**2), pi / 4 * (outer**4 - inner**4)
        profile = Profile(1.0, outer, outer, 1 / area, outer / (2 * moment), 1 / moment, 1 / moment)
        return cls._of(given, profile, area, np.array([moment, moment]), 2 * moment, shear_factor, *material)

    @classmethod
    def _of(
        cls,
        given: Arguments,
        profile: Profile,
        area: Any,
        moments: Array,
        polar: Any,
        shear_factor: Any,
        *material: Any,
    ) -> Self:
        young, poisson, density = checked_material(given, *material)
        shear = young / (2 * (1 + poisson))
        section = cls(
            mass_per_length=density * area,
            axial_stiffness=young * area,
            bending_stiffness=moments * young,
            shear_stiffness=shear_factor(poisson) * shear * area,
            torsional_stiffness=shear * polar,
        )
        given.adopt(vars(section)["_given"])
        vars(section).update(_profile=profile, _given=given, _has_outline=True)
        return section

    def _stiffnesses(self) -> Array:
        """Along and about x, y and z; zero where none was given."""
        shear = (0.0, 0.0) if self.shear_stiffness is None else self.shear_stiffness
        torsion = 0.0 if self.torsional_stiffness is None else self.torsional_stiffness
        return np.array([self.axial_stiffness, *shear, torsion, *self.bending_stiffness])


def checked_material(
    given: Arguments, young: Number | None, poisson: Any, density: Number | None
) -> tuple[Any, Any, Any]:
    def check(nu: float) -> None:
        if not -1 < nu < 0.5:
            given.refuse(f"poisson is {shown(nu)}. Give a number above -1 and below 0.5; steel has 0.3.")

    poisson = given.number("poisson", poisson)
    given.require(check, poisson)
    return given.positive("young", young), poisson, given.positive("density", density)
