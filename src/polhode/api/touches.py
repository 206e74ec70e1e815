"""`result.impacts`, `result.contact_points` and `result[a, b]`."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, overload

import numpy as np

from polhode.elements.element import Element
from polhode.symbolic.scalar import Array
from polhode.trajectory.history import Block
from polhode.trajectory.touches import PARTIES

Row: TypeAlias = dict[str, Any]  # Names, numbers and vectors, by the column.
_SHOWN = 10


class Columns:
    """A table by column. `table["time"]` is an array, `table[3]` a row, and `table[mask]` a shorter table.

    `dict(table)` has all the columns.
    """

    def __init__(self, columns: Block) -> None:
        self._columns = columns

    @classmethod
    def _named(cls, block: Block, elements: Sequence[Element], order: Sequence[str]) -> "Columns":
        names = np.array([element.name or repr(element) for element in elements], dtype=object)
        return cls(
            {
                key: names[block[key]]
                if key in PARTIES
                else block[key].astype(int if key == "sample" else float)
                for key in order
            }
        )

    def keys(self) -> list[str]:
        """The names of the columns."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __iter__(self) -> Iterator[Row]:
        return (self[k] for k in range(len(self)))

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice | list[int] | Array) -> "Columns": ...
    def __getitem__(self, key: str | int | slice | list[int] | Array) -> "Array | Row | Columns":
        if isinstance(key, str):
            if key not in self._columns:
                guess = "".join(
                    f" Did you mean {near!r}?" for near in difflib.get_close_matches(key, self.keys(), 1)
                )
                raise KeyError(f"There is no column {key!r}.{guess} There are: {', '.join(self.keys())}.")
            return self._columns[key].copy()
        chosen = {name: column[key] for name, column in self._columns.items()}
        return chosen if isinstance(key, (int, np.integer)) else Columns(chosen)

    def __repr__(self) -> str:
        def text(x: str | float | Array) -> str:
            return (
                x if isinstance(x, str) else " ".join(f"{part + 0:.6g}" for part in np.round(np.ravel(x), 12))
            )

        rows = [self.keys(), *([text(x) for x in row.values()] for row in self[:_SHOWN])]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*lines, *([f"and {len(self) - _SHOWN:,} more"] if len(self) > _SHOWN else [])])


class Touch:
    """The contact between two parties: the `force` (N) and the `torque` (N m, about its origin) on the second,
    and the `power` (W) of the forces on both.
    """

    def __init__(self, block: Block, *, timed: bool) -> None:
        self.force, self.torque, self.power = (
            block[key] if timed else block[key][0] for key in ("force", "torque", "power")
        )

    def __repr__(self) -> str:
        return "<contact: force, torque, power>"
