"""What rigid bodies of every kind share: mass properties, and the energy of rigid motion."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from polhode.aliases import ColorLike, Number
from polhode.arguments import Arguments
from polhode.elements.bodies.body import Body
from polhode.elements.equations import Inertia
from polhode.elements.frame import Frame
from polhode.elements.marker import Anchor
from polhode.shapes.color import checked_color
from polhode.shapes.shape import Shape, checked_shape
from polhode.spatial.inertia import MassProperties, checked_inertia
from polhode.spatial.vectors import ZERO
from polhode.symbolic.functions import is_zero, sqrt
from polhode.symbolic.scalar import Array, Scalar


@dataclass
class Solid(Body):
    """A body that does not deform. Its anchor is the frame at its centre of mass.

    A shape with `density` or `mass` gives `center_of_mass` and `inertia`, unless they are given too.
    `visual` is a shape that is drawn in place of `shape`, and has no mass and no contact.
    """

    _: KW_ONLY
    shape: Shape | None = None
    visual: Shape | None = None
    color: ColorLike | None = None
    density: Number | None = None
    mass: Any = None
    inertia: Any = None
    center_of_mass: Any = None
    check_inertia: bool = True
    position: Any = (0.0, 0.0, 0.0)

    def _check_mass(self, given: Arguments, local_axis: Array | None = None) -> None:
        """If the body turns about one axis alone, `inertia` may be the one number about it."""
        self.color = checked_color(given, self.color)
        if self.visual is not None:
            checked_shape(given, "visual", self.visual)
        properties = self._from_shape(given)
        for shape in (self.shape, self.visual):
            if shape is not None and (fault := shape._why_size_is_unclear()):
                given.refuse(f"{fault}.")
        self.mass = properties.mass
        if self.center_of_mass is None:
            self.center_of_mass = properties.center_of_mass
        else:
            self.center_of_mass = given.vector("center_of_mass", self.center_of_mass, planar=self._planar)
        if self.inertia is None:
            self.inertia = properties.inertia
        elif local_axis is not None and (isinstance(self.inertia, Scalar) or np.isscalar(self.inertia)):
            self.inertia = np.outer(local_axis, local_axis) * given.not_negative("inertia", self.inertia)
        else:
            self.inertia = checked_inertia(given, self.inertia, strict=self.check_inertia)
        self.position = given.vector("position", self.position, planar=self._planar)
        massless = is_zero(self.mass)
        self._record.sizes.append((1.0 - massless) * sqrt(np.trace(self.inertia) / (self.mass + massless)))

    def _from_shape(self, given: Arguments) -> MassProperties:
        if self.shape is not None:
            shape = checked_shape(given, "shape", self.shape)
            stated = self.density is None and self.mass is not None and self.inertia is not None
            if not (stated and (self.center_of_mass is not None or shape._why_not_solid())):
                return shape._weighed(given, self.density, self.mass)
        if self.density is not None:
            given.refuse("density is given without a shape. Add shape=, or give mass= and inertia=.")
        mass = given.not_negative("mass", 0.0 if self.mass is None else self.mass)
        return MassProperties(mass, ZERO, np.zeros((3, 3)))

    def _anchor_for(self, position: Array) -> tuple[Anchor, Array]:
        return self._anchor, position - self.center_of_mass  # type: ignore[attr-defined]


def rigid_inertia(mass: Any, J_C_B: Array, center: Frame, w_WB_B: Array) -> Inertia:
    """T = m v² / 2 + ω · J ω / 2, from which the Newton–Euler equations follow."""
    v_WC, L_C_B = center.velocity, J_C_B @ w_WB_B
    translation, rotation = 0.5 * mass * (v_WC @ v_WC), 0.5 * (w_WB_B @ L_C_B)
    return Inertia(mass, center.position, v_WC * mass, center.rotation @ L_C_B, translation, rotation)
