"""A tape and its wiring as LLVM's text."""

from collections.abc import Sequence
from functools import cache

from polhode.compiler.instructions import Writer
from polhode.compiler.sines import sine_and_cosine
from polhode.compiler.wiring import ARRAYS, Dense, Wiring
from polhode.symbolic.graph import Tape
from polhode.symbolic.scalar import Scalar

_SINE_LANES = 4  # What AVX holds. Few models have so many hinges that wider vectors would be full.
_USUAL_BITS = 256  # LLVM splits wider vectors in two, unless it is told not to.


def emit(tape: Tape, wiring: Wiring, *, vector_sines: bool = False, name: str = "kernel") -> str:
    """With `vector_sines`, a kernel on one lane takes the sines and cosines of its inputs several at once."""
    writer = Writer(wiring.lanes)
    outputs_at: dict[int, list[int]] = {}
    for number, position in enumerate(tape.outputs):
        outputs_at.setdefault(position, []).append(number)
    sines = sines_of_inputs(writer, tape, wiring) if vector_sines else {}
    values: list[str] = []
    for position, (operation, *operands) in enumerate(tape.instructions):
        if operation == "literal":
            values.append(writer.literal(float.fromhex(operands[0])))
        elif operation == "input":
            values.append(wiring.load(writer, operands[0]))
        elif (operation, *operands) in sines:
            values.append(writer.load(sines[operation, operands[0]]))
        else:
            values.append(writer.operation(operation, [values[i] for i in operands]))
        for number in outputs_at.get(position, ()):  # Stored at once, which frees its register.
            wiring.store(writer, number, values[-1])
    wiring.prefetch(writer)
    return function(name, writer, wiring.strides, arrays=ARRAYS, lanes=wiring.lanes)


def function(name: str, writer: Writer, strides: Sequence[str], *, arrays: int, lanes: int) -> str:
    """The loop around a writer's body."""
    pointers, bits = ", ".join(f"ptr noalias %array{k}" for k in range(arrays)), 64 * lanes
    wide = f'"min-legal-vector-width"="{bits}" "prefer-vector-width"="{bits}"' if bits > _USUAL_BITS else ""
    stack = "\n  ".join(f"{array} = alloca double, i64 {length}" for array, length in writer.stack.items())
    rows = [f"%row{k} = getelementptr {row}, ptr %array{k}, i64 %i" for k, row in enumerate(strides)]
    body, functions = "\n  ".join(rows + writer.body), "\n".join(sorted(writer.functions))
    return f"""
define void @{name}(i64 %count, {pointers}) nounwind {wide} {{
entry:
  {stack}
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  {body}
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %loop, label %done
done:
  ret void
}}
{functions}
"""


@cache
def _sines_kernel() -> str:
    """From the angles in its first array to a sine and a cosine for each in its last."""
    angle = Scalar()
    wiring = Dense((1, 0, 0, 2), (0, 1), _SINE_LANES, interleaved=True)
    return emit(Tape([angle], sine_and_cosine(angle)), wiring, name="sines")


def sines_of_inputs(writer: Writer, tape: Tape, wiring: Wiring) -> dict[tuple[str, int], str]:
    """Compute them all, and give the address of each by its instruction."""
    turned = {operands[0] for operation, *operands in tape.instructions if operation in ("sin", "cos")}
    if not (angles := sorted(k for k in turned if tape.instructions[k][0] == "input")):
        return {}
    angles += angles[:1] * (-len(angles) % _SINE_LANES)
    addresses = {}
    for i, k in enumerate(angles):
        writer.store(wiring.load(writer, tape.instructions[k][1]), writer.scratch("%angles", i))
        sine = i + i // _SINE_LANES * _SINE_LANES
        addresses["sin", k] = writer.scratch("%sines", sine)
        addresses["cos", k] = writer.scratch("%sines", sine + _SINE_LANES)
    writer.functions.add(_sines_kernel())
    blocks = len(angles) // _SINE_LANES
    writer.body.append(f"call void @sines(i64 {blocks}, ptr %angles, ptr null, ptr null, ptr %sines)")
    return addresses
