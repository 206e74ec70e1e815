"""A tree's kernels, for `dynamics`, runs and sweeps alike: from a trace of the whole tree to machine code."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from polhode.compiler.instructions import ONE_LANE_ONLY
from polhode.compiler.kernel import Kernel, Source, kernel
from polhode.compiler.sines import with_plain_sines
from polhode.compiler.wiring import ARRAYS, Dense
from polhode.formulations.tree.recursion import is_nothing
from polhode.symbolic.graph import Tape
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import numbers_in
from polhode.system.system import collector_paused


class Trace(NamedTuple):
    """The symbols that a kernel's first arrays hold, and what it leaves in its last."""

    arguments: Sequence[Array]
    results: Sequence[Real] | Array
    notes: object = None  # To be kept with it, in place of the number of its instructions.


def tree_kernel(
    identity: str,
    trace: Callable[[], Trace],
    *,
    lanes: int = 1,
    interleaved: bool = False,
    cleared: bool = False,
    vector_sines: bool = False,
) -> Kernel:
    """Its notes are the number of its instructions. If its caller has `cleared` the results, it stores no zeros.

    The notes are None, and there is no code, if the results read more than the arguments or cannot go on lanes.
    """

    def recipe() -> Source:
        with collector_paused():
            arguments, results, notes = trace()
            places = [i for i, value in enumerate(results) if not (cleared and is_nothing(value))]
            values = with_plain_sines([results[i] for i in places], of_inputs=not vector_sines)
            tape = Tape(numbers_in(list(arguments)), values)
        widths = [*map(len, arguments), *[0] * (ARRAYS - 1 - len(arguments)), len(results)]
        wiring = Dense(widths, places, lanes, interleaved)
        if tape.constants or (lanes > 1 and any(name in ONE_LANE_ONLY for name, *_ in tape.instructions)):
            return Source(Tape([], []), wiring, None)
        return Source(tape, wiring, len(tape.instructions) if notes is None else notes, vector_sines)

    return kernel(f"tree {lanes} {interleaved} {cleared} {vector_sines} {identity}", recipe)
