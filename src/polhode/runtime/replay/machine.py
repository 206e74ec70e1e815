"""The machine that runs programs of a few kinds of operation: for their values, their tangents or their adjoints.

A program works in one array of `values`, where each operation adds to numbers that nothing has read yet. A *shadow*
has the same places, with a number for each lane. So a tangent is the same operations on the shadow, and an adjoint
their transposes in reverse order. Only the shadow of the state is *carried* from one program to the next, as each
takes its values from the journal. What a time step leaves for the next has no fixed size, so its shadows are *kept*
apart.
"""

from typing import Annotated

from polhode.runtime.core.jit import inlined, primitive
from polhode.runtime.core.quad import plus, put, quad
from polhode.runtime.core.record import FloatRows, Floats, IntRows, Record
from polhode.runtime.core.table import Row, Table

CALL = 0  # A kernel, from the state at `source` to `target`.
COMBINE = 1  # `count` numbers at `target` get each link's `source` times its factors, which do not vary.
PRODUCT = 2  # Each link's `target` gets its `source` times its `factor` and the number at `by`.
FACTORIZE = 3  # The mass matrix at `source`, which is kept in the store.
PROJECT = 4  # The same, after that state has been moved onto the constraints.
SOLVE = 5  # `target` gets minus the solution with that matrix, for the right side at `source`.
ROOT = 6  # The unknowns at `target` make the residual at `source` zero. The operations before it give that.
ENTER = 7  # The entry at `kernel` gets the machine and the first link, and gives values alone.
# Each link has `factor` numbers at `source`, and as many among the kept: past `target`, in the slot that `by` holds.
KEEP = 8  # They take the place of all that was kept.
RECALL = 9  # They are added to those at `source`, unless the slot is negative.
AGAIN = 10  # As SOLVE, for shadows, with the matrix of the root so many operations before as `body` says.
VALUES, SHADOWS = 1, 2  # The passes that an operation takes part in.
ONE, CARRIED = 0, 1  # The first places.
NOTES = 4  # So many of a program's values are kept for each entry. Then come:
DOUBT, BREACH, CULPRIT = range(NOTES, NOTES + 3)


call_linear = primitive("memory.call_linear")  # (address, arguments), which are whole numbers or addresses.
_signed = primitive("memory.signed")


class Operation(Row):
    kind: int
    passes: int
    target: int
    source: int
    count: int
    first: int  # Its links. A root's have each unknown's color, rank and the shift of its row, and then its weight.
    end: int
    kernel: int
    tangent: int
    adjoint: int
    index: int  # For a matrix, the address of the dynamics.
    data: int
    varied: int  # Its place in the shadow of the data.
    store: int
    is_strict: int  # Whether a solution is freed of self-stress, or a root must converge.
    # Of a root.
    body: int  # So many operations give its residual,
    high: int  # in places below this.
    iterations: int
    scale: int  # The place of what makes a weighted correction an error.
    colors: int  # If any, the links after the unknowns' are its matrix's entries, by their color.
    band: int  # No entry's row and column differ by more in rank.
    stride: int  # Of its matrix's rows. If it is 0, only the entries are kept, and Python solves with them.


class Link(Row):
    target: int
    source: int
    by: int
    factor: float


class Routine(Row):
    """A program as the machine has it. What it has none of is 0."""

    first: int
    end: int
    low: int  # Its places, which begin with what it reads from the journal.
    read: int
    high: int
    state: int  # That which is carried on,
    doubt: int  # and the estimate of its error.
    first_judged: int  # Among the carried numbers, going backward.
    notes: int
    checks: int  # Numbers whose slopes must be zero.
    check_count: int
    fed: int  # Their shadows come from `feed`.
    fed_count: int
    emitted: int
    emitted_count: int


class Machine(Record):
    operations: Annotated[Table, Operation]
    links: Annotated[Table, Link]
    routines: Annotated[Table, Routine]
    values: Floats
    store: Floats
    lanes: int
    shadows: FloatRows  # One for each block of directions, and a last in which roots find their matrices.
    varied: FloatRows  # Likewise for the data.
    kept: FloatRows
    scratch: FloatRows
    sparse: int  # The address of what factorises and solves for a large root.
    operation: int  # That root,
    width: int  # and how many of the lanes it solves for.
    failed: int
    sights: int  # The address of a journal, on whose geometry points of contact are sought.

    journal: Floats
    schedule: IntRows  # For each entry, its routine and its place in the journal.
    notes: FloatRows
    weights: Floats  # Of the carried numbers, in an error.
    sizes: Floats  # Those of the data that are no tables.
    tops: Floats  # By direction, the largest weighted slope so far.
    feed: FloatRows
    output: Floats
    output_shadows: FloatRows
    fed: int
    emitted: int


@inlined
def address_of(numbers: Floats, place: int) -> int:
    return _signed(numbers.ctypes.data) + 8 * place


@inlined
def add_lanes(target: Floats, to: int, source: Floats, start: int, count: int, factor: float) -> None:
    for i in range(0, count, 4):
        put(target, to + i, plus(quad(target, to + i), quad(source, start + i), factor))


@inlined
def clear(numbers: Floats, first: int, end: int) -> None:
    for i in range(first, end):
        numbers[i] = 0.0
