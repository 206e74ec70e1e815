"""Names for the kinds of value that users give."""

import os
from collections.abc import Sequence
from typing import Protocol, TypeAlias

from polhode.symbolic.scalar import Array, Scalar

Number: TypeAlias = float | Scalar  # A `Parameter` is a `Scalar`, and so is a formula that holds one.
Vector: TypeAlias = Sequence[Number] | Array
Matrix: TypeAlias = Sequence[Vector] | Array


class HasMatrix(Protocol):
    """SciPy's `Rotation` or `RigidTransform`."""

    def as_matrix(self) -> Array: ...


RotationLike: TypeAlias = Matrix | HasMatrix
ColorLike: TypeAlias = str | Sequence[float] | Array
FilePath: TypeAlias = str | os.PathLike[str]
