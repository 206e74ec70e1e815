"""A tape's operations as LLVM's instructions, on one lane or several. Each lane is one world."""

import struct
from collections.abc import Sequence

from polhode.compiler.subnormals import CALL_BACK

# These go to an address that is among the data, and an idle lane has none.
ONE_LANE_ONLY = frozenset({"segment", "load", "call"})

_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv"}
_COMPARISONS = {"negative": "olt", "not_positive": "ole", "below": "olt", "equal": "oeq", "coincide": "oeq"}
_INTRINSICS = {"sqrt": "sqrt", "floor": "floor", "nearest": "rint"}
_ZERO = "zeroinitializer"

# How many of a table's first `n` numbers are at most x, by bisection; at least one.
_SEGMENT = """
define internal double @segment(ptr %table, double %count, double %x) {
entry:
  %n = fptosi double %count to i64
  br label %test
test:
  %low = phi i64 [1, %entry], [%next_low, %halve]
  %high = phi i64 [%n, %entry], [%next_high, %halve]
  %open = icmp slt i64 %low, %high
  br i1 %open, label %halve, label %done
halve:
  %sum = add i64 %low, %high
  %middle = lshr i64 %sum, 1
  %place = getelementptr double, ptr %table, i64 %middle
  %knot = load double, ptr %place
  %passed = fcmp ole double %knot, %x
  %above = add i64 %middle, 1
  %next_low = select i1 %passed, i64 %above, i64 %low
  %next_high = select i1 %passed, i64 %high, i64 %middle
  br label %test
done:
  %found = sitofp i64 %low to double
  ret double %found
}
"""


class Writer:
    """The `body` of a loop, and the `functions` that it calls. A value is known by its name in the text."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        self.body: list[str] = []
        self.functions: set[str] = set()
        self.stack: dict[str, int] = {}  # The lengths of the scratch arrays, by name.
        self.named: dict[str, str] = {}
        self._type, self._truth = (t if lanes == 1 else f"<{lanes} x {t}>" for t in ("double", "i1"))

    def value(self, instruction: str) -> str:
        name = f"%v{len(self.body)}"
        self.body.append(f"{name} = {instruction}")
        return name

    def literal(self, number: float) -> str:
        text = "0x" + struct.pack(">d", number).hex()
        return text if self.lanes == 1 else "<" + ", ".join([f"double {text}"] * self.lanes) + ">"

    def address(self, start: str, offset: int | str) -> str:
        return self.value(f"getelementptr double, ptr {start}, i64 {offset}")

    def scratch(self, array: str, offset: int) -> str:
        self.stack[array] = max(self.stack.get(array, 0), offset + 1)
        return self.address(array, offset)

    def load(self, *addresses: str) -> str:
        """From one address, where the lanes lie side by side; or from one for each lane."""
        if len(addresses) == 1:
            return self.value(f"load {self._type}, ptr {addresses[0]}, align 8")
        return self._packed([self.value(f"load double, ptr {address}") for address in addresses])

    def store(self, vector: str, *addresses: str) -> None:
        if len(addresses) == 1:
            self.body.append(f"store {self._type} {vector}, ptr {addresses[0]}, align 8")
            return
        for lane, address in enumerate(addresses):
            self.body.append(f"store double {self._lane(vector, lane)}, ptr {address}")

    def operation(self, name: str, x: Sequence[str]) -> str:
        if name in _ARITHMETIC:
            return self.value(f"{_ARITHMETIC[name]} contract {self._type} {x[0]}, {x[1]}")
        if name == "neg":
            return self.value(f"fneg {self._type} {x[0]}")
        if name in _COMPARISONS:
            return self._select(
                _COMPARISONS[name], x[0], x[1] if len(x) > 1 else _ZERO, self.literal(1), _ZERO
            )
        if name in ("mask", "held"):
            return self._select("une", x[0], _ZERO, x[1], x[2] if name == "held" else _ZERO)
        if name in ONE_LANE_ONLY:
            return self._through_pointer(name, x[0], x[1:])
        if name in _INTRINSICS:
            suffix = "f64" if self.lanes == 1 else f"v{self.lanes}f64"
            return self._call(f"llvm.{_INTRINSICS[name]}.{suffix}", self._type, x)
        return self._packed(
            [self._call(name, "double", [self._lane(v, lane) for v in x]) for lane in range(self.lanes)]
        )

    def spread(self, number: str) -> str:
        """One number on all lanes."""
        first = self.value(f"insertelement {self._type} poison, double {number}, i32 0")
        return self.value(
            f"shufflevector {self._type} {first}, {self._type} poison, <{self.lanes} x i32> {_ZERO}"
        )

    def _lane(self, vector: str, lane: int) -> str:
        return vector if self.lanes == 1 else self.value(f"extractelement {self._type} {vector}, i32 {lane}")

    def _packed(self, numbers: Sequence[str]) -> str:
        if self.lanes == 1:
            return numbers[0]
        vector = "poison"
        for lane, number in enumerate(numbers):
            vector = self.value(f"insertelement {self._type} {vector}, double {number}, i32 {lane}")
        return vector

    def _select(self, comparison: str, a: str, b: str, if_true: str, if_false: str) -> str:
        truth = self.value(f"fcmp {comparison} {self._type} {a}, {b}")
        return self.value(f"select {self._truth} {truth}, {self._type} {if_true}, {self._type} {if_false}")

    def _call(self, function: str, kind: str, x: Sequence[str]) -> str:
        kinds = ", ".join([kind] * len(x))
        self.functions.add(f"declare {kind} @{function}({kinds}) nounwind readnone willreturn")
        return self.value(f"call {kind} @{function}({', '.join(f'{kind} {v}' for v in x)})")

    def _through_pointer(self, name: str, number: str, x: Sequence[str]) -> str:
        """Addresses of tables and callbacks travel among the data, as whole numbers."""
        pointer = self.value(f"inttoptr i64 {self.value(f'fptoui double {number} to i64')} to ptr")
        if name == "load":
            return self.load(self.address(pointer, self.value(f"fptosi double {x[0]} to i64")))
        if name == "segment":
            self.functions.add(_SEGMENT)
            return self.value(f"call double @segment(ptr {pointer}, double {x[0]}, double {x[1]})")
        self.functions.add(CALL_BACK)
        self.stack.setdefault("%arguments", 1)
        for i, argument in enumerate(x):
            self.store(argument, self.scratch("%arguments", i))
        return self.value(f"call double @call_back(ptr {pointer}, ptr %arguments)")
