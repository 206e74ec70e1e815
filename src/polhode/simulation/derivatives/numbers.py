"""The data that kernels read, and its slopes by the chosen parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array, Real, Scalar
from polhode.symbolic.slopes import slopes_of
from polhode.symbolic.tables import Following
from polhode.system.system import System, numeric

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Expressions = Callable[[System], Sequence[Sequence[Real]]]
LEAST_SIZE = 1e-6  # A parameter with a smaller value may be a zero that an optimiser has all but reached.


def size_of(value: float) -> float:
    """What counts as a large change in a parameter."""
    return max(abs(value), LEAST_SIZE) if value else 1.0


@dataclass
class Region:
    """Rows of data. Its shadow, from `first` on, has the `columns` that vary."""

    expressions: Expressions
    values: Array = field(default_factory=lambda: np.zeros((0, 0)))
    columns: list[int] = field(default_factory=list)
    first: int = 0
    slopes: list[tuple[int, int, float]] = field(default_factory=list)  # By place in that, and by parameter.
    tables: dict[int, Array] = field(default_factory=dict)  # Likewise by place.


class Numbers:
    """It has its own copy of all data, so that its programs serve the same model at other values too."""

    def __init__(self, system: System, parameters: Sequence[Parameter]) -> None:
        self.system, self.count, self.size = system, len(parameters), 0
        self._numbers = {parameter: k for k, parameter in enumerate(parameters)}
        self._regions: list[Region] = []
        self._originals: list[tuple[Array, Expressions, list[Region]]] = []
        self._of_tables: dict[int, tuple[Array, csr_array]] = {}  # By identity, at the present values.
        self.version = 0  # It changes whenever the slopes do.

    def stand_in_for(self, original: Array, expressions: Expressions) -> None:
        """For data that plans point into. It is copied once one does."""
        self._originals.append((original, expressions, []))

    def at(self, address: int) -> tuple[Region, int, int]:
        """For an address in an original: the region, the address in that, and its row's place in the shadow."""
        for original, expressions, made in self._originals:
            if 0 <= (offset := address - original.ctypes.data) < max(original.nbytes, 1):
                made += [] if made else [self.add(expressions)]
                region = made[0]
                row = offset // 8 // max(region.values.shape[1], 1)
                return region, region.values.ctypes.data + offset, region.first + row * len(region.columns)
        raise LookupError("a plan reads data that has no expressions")

    def add(self, expressions: Expressions) -> Region:
        region = Region(expressions, first=self.size)
        self.fill(region, is_new=True)
        self.size += len(region.values) * len(region.columns)
        self._regions.append(region)
        return region

    def bind(self, system: System) -> bool:
        """Take its numbers. False if others of them vary."""
        if system is self.system:
            return True
        self.system, self._of_tables = system, {}
        return all(map(self.fill, self._regions))

    def fill(self, region: Region, *, is_new: bool = False) -> bool:
        with overriding(self.system.parameters):
            table = [list(row) for row in region.expressions(self.system)]
            values = numeric(table)
            symbols = {
                (i, j): x for i, row in enumerate(table) for j, x in enumerate(row) if isinstance(x, Scalar)
            }
            slopes = dict(zip(symbols, slopes_of([*symbols.values()], self._numbers), strict=True))
        tables = {place: x._payload for place, x in symbols.items() if isinstance(x._payload, np.ndarray)}
        columns = {j for (_, j), own in slopes.items() if own}
        columns.update(j for (_, j), x in tables.items() if isinstance(x, Following) and self.vary(x.sources))
        if is_new:
            region.values, region.columns = values, sorted(columns)
        elif values.shape != region.values.shape or not columns <= set(region.columns):
            return False
        region.values[...], width, number = (
            values,
            len(region.columns),
            {j: k for k, j in enumerate(region.columns)},
        )
        region.slopes = [(i * width + number[j], *x) for (i, j), own in slopes.items() for x in own.items()]
        region.tables = {i * width + number[j]: x for (i, j), x in tables.items() if j in number}
        self.version += bool(region.columns)
        return True

    def vary(self, expressions: Sequence[Real]) -> bool:
        with overriding(self.system.parameters):
            return any(slopes_of(expressions, self._numbers))

    def slopes(self) -> tuple[Array, Array, Array]:
        """The places in the shadow, the parameters' numbers, and the slopes."""
        found = [(region.first + place, *rest) for region in self._regions for place, *rest in region.slopes]
        places, numbers, slopes = np.array(found, dtype=float).reshape(-1, 3).T
        return places.astype(int), numbers.astype(int), slopes

    def sizes(self) -> Array:
        """Of the numbers in the shadow, for an error in a gradient by them. A table's address has none."""
        sizes = np.concatenate([[], *(np.abs(own.values[:, own.columns]).ravel() for own in self._regions)])
        sizes[~np.isfinite(sizes) | (sizes == 0)] = 1.0
        sizes[[*self.tables()]] = 0.0
        return sizes

    def tables(self) -> dict[int, Array]:
        return {region.first + place: x for region in self._regions for place, x in region.tables.items()}

    def of_table(self, table: Array) -> "csr_array":
        """The slopes of its entries."""
        if id(table) not in self._of_tables:
            self._of_tables[id(table)] = table, self._entry_slopes(table)
        return self._of_tables[id(table)][1]

    def _entry_slopes(self, table: Array) -> "csr_array":
        from scipy.sparse import csr_array

        if not isinstance(table, Following):
            return csr_array((table.size, self.count))
        with overriding(self.system.parameters):
            found = [
                (i, *x) for i, own in enumerate(slopes_of(table.sources, self._numbers)) for x in own.items()
            ]
        rows, columns, slopes = np.array(found, dtype=float).reshape(-1, 3).T
        places = rows.astype(int), columns.astype(int)
        return table.slopes() @ csr_array((slopes, places), shape=(len(table.sources), self.count))
