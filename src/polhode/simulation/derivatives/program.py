"""Writing a program for the machine. A vector is known by its first place."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from polhode.compiler.cache import source_digest
from polhode.compiler.kernel import Kernel, Source, kernel, kernel_at
from polhode.compiler.wiring import DATA, Indexed
from polhode.formulations.absolute.fusion import is_nothing
from polhode.formulations.absolute.lifting import lifts
from polhode.runtime.core.lift import AS_THEY_ARE, FORCES, WEIGHTED, Lift
from polhode.runtime.replay.machine import (
    AGAIN,
    CALL,
    COMBINE,
    KEEP,
    ONE,
    PRODUCT,
    RECALL,
    ROOT,
    SHADOWS,
    VALUES,
    Link,
)
from polhode.simulation.derivatives.numbers import Numbers, Region
from polhode.symbolic.graph import Tape
from polhode.symbolic.scalar import Array, Real, Scalar, interpreted, symbols
from polhode.symbolic.tree import numbers_in

Places = int | Array  # One for all terms, or one for each.
Block = tuple[Places, int]  # With its length.
Term = tuple[int, float, int]  # A vector, a number to multiply it by, and the place of a second.
# Places and their length; where such blocks begin among what is kept; and the places of their numbers there.
Kept = tuple[Places, int, int, Places]
BOTH = VALUES | SHADOWS


@cache
def _digest() -> str:
    return source_digest("simulation/derivatives/laws")


def _source(inputs: Sequence[Array], results: Sequence[object], data: Sequence[Scalar] = ()) -> Source:
    outputs = [
        (k, i, x) for k, own in enumerate(results) for i, x in enumerate(numbers_in(np.array(own, object)))
    ]
    outputs = [output for output in outputs if not is_nothing(output[2])]
    places = [(k, i) for k, own in enumerate(inputs) for i in range(len(own))]
    wiring = Indexed(
        places + [(DATA, i) for i in range(len(data))],
        [(len(inputs) + k, i) for k, i, _ in outputs],
        len(inputs) + len(results),
        len(data),
    )
    return Source(Tape([*numbers_in(list(inputs)), *data], [x for *_, x in outputs]), wiring, None)


class Program:
    """`operations` have the fields of the machine's, with links counted from the program's own first."""

    def __init__(self, numbers: Numbers, low: int, read: int) -> None:
        """Its places begin at `low`, with so many that it reads from the journal."""
        self.numbers, self.low, self.read, self.high = numbers, low, read, low + read
        self.operations: list[dict[str, int]] = []
        self.kernels: dict[int, tuple[Kernel, list[int]]] = {}  # By operation, with the columns that vary.
        self.links: list[Array] = []
        self.link_count = self.stored = 0
        self.kept: list[object] = []  # What its operations point into.
        self.fields: dict[str, int] = {}  # Those of its routine.
        self.varying: set[int] = set()  # The places of factors that have slopes, as a step's length may.
        self._roots: dict[int, int] = {}  # Their operations, by their unknowns.
        self.passes = BOTH

    def new(self, count: int) -> int:
        self.high += int(count)
        return self.high - int(count)

    @contextmanager
    def only(self, passes: int) -> Iterator[None]:
        before, self.passes = self.passes, self.passes & passes
        yield
        self.passes = before

    def add(self, kind: int, links: Array | None = None, /, **fields: int) -> None:
        first = self.link_count
        if links is not None:
            self.links.append(links)
            self.link_count += len(links)
        self.operations.append(
            {"kind": kind, "passes": self.passes, "first": first, "end": self.link_count} | fields
        )

    def combine(self, target: int, count: int, terms: Sequence[Term]) -> int:
        for source, factor, by in (term for term in terms if term[1] and term[2] in self.varying):
            self.product(target + np.arange(count), source + np.arange(count), by, factor)
        terms = [term for term in terms if term[1] and term[2] not in self.varying]
        if count and terms and self.passes:
            links = np.array([(0, source, by, factor) for source, factor, by in terms], Link.dtype)
            self.add(COMBINE, links, target=target, count=count)
        return target

    def copy(self, source: int, target: int, count: int, factor: float = 1.0, by: int = ONE) -> int:
        """It adds, as all operations do."""
        return self.combine(target, count, [(source, factor, by)])

    def sum(self, count: int, *terms: Term) -> int:
        return self.combine(self.new(count), count, terms)

    def product(self, targets: Places, sources: Places, by: Places = ONE, factors: ArrayLike = 1.0) -> None:
        targets, sources, by, factors = (
            x.ravel() for x in np.broadcast_arrays(targets, sources, by, factors)
        )
        if len(targets) and self.passes:
            self.add(PRODUCT, Link.table(len(targets), target=targets, source=sources, by=by, factor=factors))

    def slopes(self, source: int, count: int) -> int:
        """Zeros, with the slopes of these."""
        with self.only(SHADOWS):
            return self.copy(source, self.new(count), count)

    def _with_kept(self, kind: int, blocks: Sequence[Kept]) -> None:
        links = [np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, block))) for block in blocks]
        places, counts, firsts, slots = np.vstack([np.zeros((0, 4), int), *links]).T
        with self.only(SHADOWS):
            self.add(kind, Link.table(len(places), source=places, factor=counts, target=firsts, by=slots))

    def keep(self, *blocks: Kept) -> None:
        """Their slopes, for later programs. All that was kept before is gone."""
        self._with_kept(KEEP, blocks)

    def recall(self, *blocks: Kept) -> None:
        self._with_kept(RECALL, blocks)

    def constant(self, *values: float) -> int:
        target = self.new(len(values))
        with self.only(VALUES):
            self.product(target + np.arange(len(values)), ONE, factors=values)
        return target

    def _call(self, compiled: Kernel, count: int, index: int, data: int, source: int, target: int) -> None:
        region, address, varied = self.numbers.at(data) if data else (None, 0, 0)
        self._call_on(
            compiled, count, index, region, source=source, target=target, data=address, varied=varied
        )

    def _call_on(
        self, compiled: Kernel, count: int, index: int, region: Region | None, **fields: int
    ) -> None:
        if compiled.address and count and self.passes:
            self.kernels[len(self.operations)] = compiled, region.columns if region else []
            own = {"data": region.values.ctypes.data, "varied": region.first} if region else {}
            self.add(CALL, kernel=compiled.address, count=count, index=index, **own | fields)

    def call(self, plan: Array, x: int, target: int) -> int:
        """A problem's plan, at the state x."""
        for address, count, index, data in plan.tolist():
            if compiled := kernel_at(address):
                self._call(compiled, count, index, data, x, target)
            else:
                self._lift(lifts[index], data, x, target)
        return target

    def _lift(self, lift: Lift, data: int, x: int, target: int) -> None:
        """As `runtime/core/lift.py` does it."""
        B, end, compiled = lift.weights, len(lift.taken), kernel_at(lift.kernel)
        assert compiled and lift.mode in (AS_THEY_ARE, FORCES, WEIGHTED)
        (r, k), (i, j), local = B.shape, B.nonzero(), self.new(lift.room)
        passes, self.passes = (
            self.passes,
            self.passes and self.passes | VALUES,
        )  # A tangent reads the values too.
        self.product(local + np.arange(end), x + lift.taken.astype(int))
        for level in range(lift.levels):
            self.product(
                local + end + level * r + i, local + end - (lift.levels - level) * k + j, factors=B[i, j]
            )
        self.passes = passes
        results = target if lift.mode == AS_THEY_ARE else local + end + 3 * r
        self._call(compiled, lift.count, lift.index.ctypes.data, data + lift.first_datum, local, results)
        if lift.mode == FORCES:
            self.product(results + lift.direct + r + j, results + lift.direct + i, factors=B[i, j])
        if lift.mode != AS_THEY_ARE:
            factors = lift.factors if lift.mode == WEIGHTED else 1.0
            self.product(target + lift.places.astype(int), results + lift.picks.astype(int), factors=factors)

    def _indexed(self, compiled: Kernel, places: Sequence[Places], region: Region | None = None) -> None:
        counts = [len(own) for own in places if isinstance(own, np.ndarray)]
        index = np.empty((counts[0] if counts else 1, len(places)), np.uint32)
        for k, own in enumerate(places):
            index[:, k] = own
        self.kept.append(index)
        self._call_on(compiled, len(index), index.ctypes.data, region)

    def apply(
        self,
        law: Callable[..., Sequence[object]],
        *inputs: Block,
        to: Sequence[Places],
        flags: Hashable = None,
    ) -> None:
        """One of `laws/`, for any number of terms. It takes its `flags`, if any, and then an array for each input."""
        widths = [width for _, width in inputs]

        def recipe() -> Source:
            with interpreted(None):
                given = [symbols(width) for width in widths]
                return _source(given, law(*(() if flags is None else (flags,)), *given))

        compiled = kernel(f"law {law.__name__} {flags} {widths} {_digest()}", recipe)
        self._indexed(compiled, [*(places for places, _ in inputs), *to])

    def formula(self, expressions: Sequence[Real], inputs: Sequence[tuple[Array, int]]) -> int:
        """Of symbols that stand for the numbers at these places. Any other symbol in them becomes data."""
        given, target = [np.ravel(own) for own, _ in inputs], self.new(len(expressions))
        data = Tape(numbers_in(given), expressions).constants
        source = _source(given, [np.fromiter(expressions, object)], data)
        compiled = kernel(f"formula {source.tape.digest} {source.wiring}", lambda: source)
        region = self.numbers.add(lambda _: [data]) if data else None
        self._indexed(compiled, [*(place for _, place in inputs), target], region)
        return target

    def load(self, region: Region) -> int:
        """One that has a number in each row."""
        datum, target = Scalar(), self.new(len(region.values))
        compiled = kernel("datum", lambda: _source([], [np.array([datum])], [datum]))
        with self.only(BOTH if region.columns else VALUES):
            self._indexed(compiled, [target + np.arange(len(region.values))], region)
        return target

    def root(
        self,
        shifts: Array,
        guess: Callable[[int], object],
        residual: Callable[[int], int],
        *,
        iterations: int,
        weights: ArrayLike = 0.0,
        scale: int = ONE,
    ) -> int:
        """The unknowns that make a residual zero. Nothing that the residual works out on its way may be used after.

        The `shifts` are added to the diagonal of its matrix, in the rows that may repeat others. With `weights`, it
        must converge: a correction times those and the number at `scale` is an error.
        """
        count = len(shifts)
        prepared = self.new(count)
        with self.only(VALUES):
            guess(prepared)
            unknowns = self.copy(prepared, self.new(count), count)
        first, before, self.passes = len(self.operations), self.passes, BOTH
        source = residual(unknowns)
        self.passes, each = before, np.tile(np.arange(count), 2)
        links = Link.table(
            2 * count, by=each, target=each, factor=np.r_[shifts, np.broadcast_to(weights, count)]
        )
        fields = {
            "body": len(self.operations) - first,
            "high": self.high,
            "iterations": iterations,
            "scale": scale,
        }
        self.add(
            ROOT, links, target=unknowns, source=source, count=count, is_strict=int(np.any(weights)), **fields
        )
        self._roots[unknowns] = len(self.operations) - 1
        return unknowns

    def solved_again(self, unknowns: int, right: int) -> int:
        """Zeros, with the slopes of the correction that a root's matrix gives for this residual."""
        number = self._roots[unknowns]
        count = self.operations[number]["count"]
        with self.only(SHADOWS):
            body = len(self.operations) - number
            self.add(AGAIN, source=right, target=(target := self.new(count)), count=count, body=body)
        return target
