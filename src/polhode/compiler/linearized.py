"""The tangent and the adjoint of any kernel, from its tape. Each takes several directions at once, on lanes.

    void kernel(i64 count, ptr array0, ptr array1, ptr array2, ptr of_data, ptr of_x, ptr of_results)

The first arrays are the kernel's own. The others are their *shadows*, with the lanes of each number side by side.
That of the data has only the columns that vary. A tangent adds to the last, and an adjoint to the other two.
"""

from collections.abc import Sequence
from dataclasses import replace

from polhode.compiler.emit import function, sines_of_inputs
from polhode.compiler.instructions import Writer
from polhode.compiler.kernel import Kernel, kernel_of_text
from polhode.compiler.wiring import DATA, Dense, Indexed
from polhode.symbolic.graph import Tape
from polhode.symbolic.operations import FLAT
from polhode.symbolic.scalar import Real, Scalar, apply, interpreted
from polhode.symbolic.slopes import PARTIALS

_OF_DATA, _OF_X, _OF_RESULTS = "%array3", "%array4", "%array5"
_STEEP = frozenset(
    {"sqrt", "pow", "asin", "acos", "acosh"}
)  # Their slopes may be endless where they are not.
_LEAVES = ("input", "literal", "constant")


def linearized(original: Kernel, columns: Sequence[int], lanes: int, *, adjoint: bool) -> int:
    """Its address. `columns` are those of the data that vary. A table's holds the address of its shadow."""

    def text() -> str:
        with interpreted(None):
            return _Linearizer(original, list(columns), lanes).text(adjoint=adjoint)

    return kernel_of_text(f"linear {adjoint} {lanes} {list(columns)} {original.identity}", text).address


class _Linearizer:
    """The values are computed on one lane, each when a slope first needs it."""

    def __init__(self, original: Kernel, columns: list[int], lanes: int) -> None:
        self._instructions, self._outputs, wiring, self._vector_sines = original.source()
        self._wiring = replace(wiring, lanes=1) if isinstance(wiring, Dense) else wiring
        self._column, self._lanes = {column: k for k, column in enumerate(columns)}, lanes
        self._one, self._all = Writer(1), Writer(lanes)
        self._all.body, self._all.functions = self._one.body, self._one.functions
        self._tables = {x[0] for operation, *x in self._instructions if operation in ("load", "segment")}
        self._varies = self._find_what_varies()
        self._factors = self._find_factors()
        self._emitted: dict[int, str] = {}
        self._spread: dict[int, str] = {}

    def _place_of(self, number: int) -> tuple[int | None, int]:
        """An input's column of the index, or DATA, or None if it has no shadow; and its offset."""
        if isinstance(self._wiring, Indexed):
            column, offset = self._wiring.inputs[number]
        else:
            array, offset = self._wiring.inputs[number]
            column = (None, DATA, 0)[array]  # type: ignore[assignment]
        if column == DATA:
            return (DATA, self._column[offset]) if offset in self._column else (None, 0)
        return column, offset

    def _find_what_varies(self) -> list[bool]:
        varies: list[bool] = []
        for operation, *operands in self._instructions:
            if operation in _LEAVES:
                varies.append(operation == "input" and self._place_of(operands[0])[0] is not None)
            elif operation in ("load", "mask"):
                varies.append(varies[operands[operation == "mask"]])
            else:
                varies.append(operation not in FLAT and any(varies[i] for i in operands))
        return varies

    def _find_factors(self) -> dict[int, list[tuple[int, int | float]]]:
        """By instruction: its operands that vary, each with a number or the place in `_values` of its slope."""
        count = 1 + max((x[1] for x in self._instructions if x[0] == "input"), default=-1)
        inputs, values = [Scalar() for _ in range(count)], list[Real]()
        found: dict[int, list[tuple[int, Real]]] = {}
        for position, (operation, *operands) in enumerate(self._instructions):
            if operation in _LEAVES:
                values.append(inputs[operands[0]] if operation == "input" else float.fromhex(operands[0]))
                continue
            given = [values[i] for i in operands]
            values.append(apply(operation, *given))
            if self._varies[position] and operation in (
                "load",
                "mask",
            ):  # They need their index or condition.
                found[position] = [(operands[operation == "mask"], given[operation == "load"])]
            elif self._varies[position]:
                partials = zip(operands, PARTIALS[operation](values[-1], *given), strict=True)
                found[position] = [(i, partial) for i, partial in partials if self._varies[i]]
        symbolic = [x for own in found.values() for _, x in own if isinstance(x, Scalar)]
        self._values = Tape(inputs, symbolic)
        places = iter(self._values.outputs)
        return {
            position: [(i, next(places) if isinstance(x, Scalar) else float(x)) for i, x in own]
            for position, own in found.items()
        }

    def _value(self, wanted: int | float) -> str:
        if isinstance(wanted, float):
            return self._one.literal(wanted)
        waiting, emitted, writer = [wanted], self._emitted, self._one
        while waiting:
            operation, *operands = self._values.instructions[position := waiting[-1]]
            if position in emitted:
                waiting.pop()
            elif operation == "literal":
                emitted[position] = writer.literal(float.fromhex(operands[0]))
            elif operation == "input":
                emitted[position] = self._wiring.load(writer, operands[0])
            elif (operation, *operands) in self._sines:
                emitted[position] = writer.load(self._sines[operation, operands[0]])
            elif lacking := [i for i in operands if i not in emitted]:
                waiting += lacking
            else:
                emitted[position] = writer.operation(operation, [emitted[i] for i in operands])
        return emitted[wanted]

    def _on_lanes(self, wanted: int | float) -> str:
        if isinstance(wanted, float):
            return self._all.literal(wanted)
        if wanted not in self._spread:
            self._spread[wanted] = self._all.spread(self._value(wanted))
        return self._spread[wanted]

    def _added(
        self, total: str | None, part: str, factor: int | float = 1.0, *, guarded: bool = False
    ) -> str:
        """If `guarded`, a zero gives zero, whatever the factor is."""
        writer = self._all
        if isinstance(factor, float) and abs(factor) == 1:
            if total is None:
                return part if factor > 0 else writer.operation("neg", [part])
            return writer.operation("add" if factor > 0 else "sub", [total, part])
        product = writer.operation("mul", [part, self._on_lanes(factor)])
        return self._added(total, writer.operation("mask", [part, product]) if guarded else product)

    def _shadow(self, array: str, column: int | None, offset: int) -> str:
        writer, start = self._one, array
        if column == DATA:
            row = writer.value(f"mul i64 %i, {len(self._column) * self._lanes}")
            start = writer.address(_OF_DATA, row)
        elif isinstance(self._wiring, Indexed):
            if (key := f"{array} {column}") not in writer.named:
                entry = writer.value(f"getelementptr i32, ptr %row0, i64 {column}")
                place = writer.value(f"zext i32 {writer.value(f'load i32, ptr {entry}')} to i64")
                writer.named[key] = writer.address(array, writer.value(f"mul i64 {place}, {self._lanes}"))
            start = writer.named[key]
        return writer.address(start, offset * self._lanes)

    def _of_input(self, position: int) -> str:
        return self._shadow(_OF_X, *self._place_of(self._instructions[position][1]))

    def _of_result(self, number: int) -> str:
        place = self._wiring.outputs[number]
        return self._shadow(_OF_RESULTS, *((0, place) if isinstance(place, int) else place))

    def _of_entry(self, table: int, index: int | float) -> str:
        writer = self._one
        whole = writer.value(f"fptoui double {writer.load(self._of_input(table))} to i64")
        entry = writer.value(f"fptosi double {self._value(index)} to i64")
        start = writer.value(f"inttoptr i64 {whole} to ptr")
        return writer.address(start, writer.value(f"mul i64 {entry}, {self._lanes}"))

    def _add_to(self, address: str, part: str) -> None:
        self._all.store(self._added(self._all.load(address), part), address)

    def _needed(self, *, through_masks: bool) -> set[int]:
        """The instructions that vary and reach a result."""
        found = {position for position in self._outputs if self._varies[position]}
        for position in reversed(self._factors):
            if position in found and (through_masks or self._instructions[position][0] != "mask"):
                found.update(i for i, _ in self._factors[position])
        return found

    def _forward(self) -> None:
        writer, tangents, results = self._all, dict[int, str](), dict[int, list[int]]()
        for number, position in enumerate(self._outputs):
            results.setdefault(position, []).append(number)
        for position in sorted(self._needed(through_masks=True) - self._tables):
            operation, total = self._instructions[position][0], None
            for i, factor in self._factors.get(position, ()):
                if operation == "load":
                    total = writer.load(self._of_entry(i, factor))
                elif operation == "mask":
                    total = writer.operation("mask", [self._on_lanes(factor), tangents[i]])
                else:
                    total = self._added(total, tangents[i], factor, guarded=operation in _STEEP)
            tangents[position] = total or writer.load(self._of_input(position))
            for number in results.get(position, ()):
                self._add_to(self._of_result(number), tangents[position])

    def _backward(self) -> None:
        """A branch that is not taken may hold a NaN, which must not come out of it."""
        writer, adjoints, plain = self._all, dict[int, str](), self._needed(through_masks=False)
        results: dict[int, list[int]] = {}
        for number, position in enumerate(self._outputs):
            results.setdefault(position, []).append(number)
        for position in sorted(self._needed(through_masks=True) - self._tables, reverse=True):
            for number in results.get(position, ()):
                adjoints[position] = self._added(adjoints.get(position), writer.load(self._of_result(number)))
            operation, own = self._instructions[position][0], adjoints.pop(position)
            if operation == "input":
                self._add_to(self._of_input(position), own)
            for i, factor in self._factors.get(position, ()):
                if operation == "load":
                    self._add_to(self._of_entry(i, factor), own)
                elif operation == "mask":
                    passed = writer.operation("mask", [self._on_lanes(factor), own])
                    adjoints[i] = self._added(adjoints.get(i), passed)
                else:
                    guarded = operation in _STEEP or position not in plain
                    adjoints[i] = self._added(adjoints.get(i), own, factor, guarded=guarded)

    def text(self, *, adjoint: bool) -> str:
        self._sines = sines_of_inputs(self._one, self._values, self._wiring) if self._vector_sines else {}
        (self._backward if adjoint else self._forward)()
        return function("kernel", self._one, self._wiring.strides[:3], arrays=6, lanes=self._lanes)
