"""Names for the kinds of value that users give."""

import os
from collections.abc import Sequence
from typing import TypeAlias

from polhode.symbolic.scalar import Array, Scalar

Number: TypeAlias = float | Scalar  # A `Parameter` is a `Scalar`, and so is a formula that holds one.
Vector: TypeAlias = Sequence[Number] | Array
Matrix: TypeAlias = Sequence[Vector] | Array
FilePath: TypeAlias = str | os.PathLike[str]
