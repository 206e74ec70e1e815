"""Where a kernel finds its inputs and leaves its outputs. Every kernel is a loop over four arrays:

    void kernel(i64 count, ptr array0, ptr array1, ptr array2, ptr array3)

The last takes the outputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

from polhode.compiler.instructions import Writer

ARRAYS = 4
DATA = -1  # In place of a column of the index.

# In numbers.
_CACHE_LINE = 8
_LARGE_BLOCK = 512  # Past this the processor no longer fetches the next block in time by itself.


class Wiring(Protocol):
    """Inputs and outputs are known by their places among the tape's."""

    @property
    def lanes(self) -> int: ...

    @property
    def strides(self) -> Sequence[str]:
        """For each array, the type that a turn of the loop steps over. The turn's own is at `%row0` and so on."""

    def load(self, writer: Writer, number: int) -> str: ...

    def store(self, writer: Writer, number: int, value: str) -> None: ...

    def prefetch(self, writer: Writer) -> None:
        """Add to the finished body what makes the next turn's numbers come sooner."""


def _doubles(count: int) -> str:
    return f"[{count} x double]"


@dataclass(frozen=True)
class Indexed:
    """Gather and scatter-add, with the arrays `index` (of 32 bits), `data`, `x` and `out`.

    A turn has one row of `index` and one of `data`. An input or an output is a (column, offset): it lies at
    that offset from the place that the column of `index` gives, in `x` or in `out`; or in the row of `data`.
    """

    inputs: Sequence[tuple[int, int]]
    outputs: Sequence[tuple[int, int]]
    index_width: int
    data_width: int

    lanes: ClassVar[int] = 1

    @property
    def strides(self) -> Sequence[str]:
        return f"[{self.index_width} x i32]", _doubles(self.data_width)

    def _address(self, writer: Writer, array: str, column: int, offset: int) -> str:
        if column == DATA:
            return writer.address("%row1", offset)
        if (key := f"{array} {column}") not in writer.named:
            entry = writer.value(
                "load i32, ptr " + writer.value(f"getelementptr i32, ptr %row0, i64 {column}")
            )
            writer.named[key] = writer.address(array, writer.value(f"zext i32 {entry} to i64"))
        return writer.address(writer.named[key], offset)

    def load(self, writer: Writer, number: int) -> str:
        return writer.load(self._address(writer, "%array2", *self.inputs[number]))

    def store(self, writer: Writer, number: int, value: str) -> None:
        address = self._address(writer, "%array3", *self.outputs[number])
        writer.store(writer.value(f"fadd double {writer.load(address)}, {value}"), address)

    def prefetch(self, writer: Writer) -> None:
        """A term's rows are short."""


@dataclass(frozen=True)
class Dense:
    """Each array has a row for each world, whose length is in `widths`. A turn takes a block of `lanes` worlds.

    The inputs fill the first three rows in order, and `outputs` are places in the last. In an array that is
    `interleaved`, each number of a block has its lanes side by side.
    """

    widths: Sequence[int]
    outputs: Sequence[int]
    lanes: int
    interleaved: bool

    @property
    def strides(self) -> Sequence[str]:
        return [_doubles(width * self.lanes) for width in self.widths]

    @cached_property
    def inputs(self) -> list[tuple[int, int]]:
        return [(array, i) for array, width in enumerate(self.widths[:-1]) for i in range(width)]

    def _addresses(self, writer: Writer, array: int, offset: int) -> list[str]:
        if self.interleaved:
            return [writer.address(f"%row{array}", offset * self.lanes)]
        return [writer.address(f"%row{array}", offset + k * self.widths[array]) for k in range(self.lanes)]

    def load(self, writer: Writer, number: int) -> str:
        return writer.load(*self._addresses(writer, *self.inputs[number]))

    def store(self, writer: Writer, number: int, value: str) -> None:
        writer.store(value, *self._addresses(writer, ARRAYS - 1, self.outputs[number]))

    def prefetch(self, writer: Writer) -> None:
        """Ask for the next block's cache lines, evenly spread over the work."""
        sizes, work = [width * self.lanes for width in self.widths], len(writer.body)
        if self.interleaved or sum(sizes) <= _LARGE_BLOCK:
            return
        lines = [(k, offset) for k, size in enumerate(sizes) for offset in range(size, 2 * size, _CACHE_LINE)]
        writer.functions.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        for i, (k, offset) in enumerate(lines):
            writer.body[i * work // len(lines)] += (
                f"\n  %ahead{i} = getelementptr double, ptr %row{k}, i64 {offset}"
                f"\n  call void @llvm.prefetch.p0(ptr %ahead{i}, i32 0, i32 2, i32 1)"  # To read, into L2.
            )
