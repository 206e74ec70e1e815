"""Angles that count whole turns."""

from math import tau
from typing import Any

from polhode.elements.marker import Marker
from polhode.spatial.vectors import ZERO
from polhode.symbolic.scalar import Array, apply


def unwrapped(sine: Any, cosine: Any, previous: Any) -> Any:
    """The angle with this sine and cosine that is nearest to the one after the previous step."""
    angle = apply("atan2", sine, cosine)
    return angle + tau * apply("nearest", (previous - angle) * (1 / tau))


def wound_as_built(a: Marker, b: Marker, local_axis: Array) -> Any:
    """Roughly the angle of b against a about an axis of a, from their bodies' own angles."""
    if a._winding is ZERO and b._winding is ZERO:
        return 0.0
    return (a._as_built().rotation @ local_axis) @ (b._winding - a._winding)
