"""Angles that count whole turns."""

from math import tau
from typing import Any

from polhode.symbolic.scalar import apply


def unwrapped(sine: Any, cosine: Any, previous: Any) -> Any:
    """The angle with this sine and cosine that is nearest to the one after the previous step."""
    angle = apply("atan2", sine, cosine)
    return angle + tau * apply("nearest", (previous - angle) * (1 / tau))
