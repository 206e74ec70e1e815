"""Joints that need no axis: their frames are the markers'."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from polhode.arguments import Arguments, shown
from polhode.elements.joints.joint import Joint


@dataclass
class Spherical(Joint):
    """A ball joint.

    Its coordinate is the rotation vector (rad), and its rate the relative spin (rad/s), in `a`'s frame.
    """

    _locked = (True, True, True, False, False, False)


@dataclass
class Fixed(Joint):
    """A weld: the two markers coincide."""

    _locked = (True,) * 6


@dataclass
class GenericJoint(Joint):
    """`locked` is six booleans: the translations along, then the rotations about, `a`'s x, y and z.

    With two rotations free it turns about `a`'s first free axis and then about `b`'s second.
    Its coordinates are the free translations in m, and then the free angles in rad.
    """

    _: KW_ONLY
    locked: Sequence[bool] = (True,) * 6

    def _check(self, given: Arguments) -> None:
        flags = np.asarray(self.locked, dtype=object)
        if flags.shape != (6,) or not all(flag in (0, 1) for flag in flags):
            given.refuse(f"locked is {shown(self.locked)}. Give six booleans, translations first.")
        self.locked = self._locked = tuple(map(bool, flags))  # type: ignore[misc]
        super()._check(given)
