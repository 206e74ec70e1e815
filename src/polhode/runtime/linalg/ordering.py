"""The order of elimination, and the pattern of the factors. Both are worked out once for a model."""

import heapq
from dataclasses import dataclass

import numpy as np

from polhode.errors import ModelError
from polhode.runtime.linalg.sparse import Conditioning, Fill, Matrix, Pattern, find_fill
from polhode.symbolic.scalar import Array

_HUB = 24  # A node held by more constraints than this is eliminated after them, which keeps a star sparse.
_LONGEST_WEIGHTED_ROW = 64
MOST_ENTRIES = 200_000_000


@dataclass
class Sparsity:
    """A pattern, and where each of the given entries lies in its array of values."""

    pattern: Pattern
    places: Array
    weighted: Array  # By row: whether the pattern has room for its GᵀWG.

    def matrix(self, conditioning: Conditioning) -> Matrix:
        entries, factors = np.zeros((2, len(self.pattern.column)))
        work, right = np.zeros((2, len(self.pattern.order)))
        return Matrix(
            pattern=self.pattern,
            conditioning=conditioning,
            entries=entries,
            factors=factors,
            work=work,
            right=right,
        )


def analyse(
    rows: Array,
    columns: Array,
    node_of: Array,
    moving: int,
    first_multiplier: int,
    weighted: bool,
    order: Array | None = None,
) -> Sparsity:
    """Plan the factorisation of a matrix with these entries. With no `order`, a node's rows stay together."""
    n = len(node_of)
    keys = distinct(np.maximum(rows, columns) * n + np.minimum(rows, columns))
    high, low = np.divmod(keys, max(n, 1))
    holds = (high >= first_multiplier) & (low < moving)
    has_room = np.zeros(n, dtype=bool)
    if weighted:
        has_room[first_multiplier:] = (
            np.bincount(high[holds], minlength=n)[first_multiplier:] <= _LONGEST_WEIGHTED_ROW
        )
        pairs = _pairs_in_rows(high[holds & has_room[high]], low[holds & has_room[high]])
        high, low, holds = (
            np.r_[high, pairs[0]],
            np.r_[low, pairs[1]],
            np.r_[holds, np.zeros(len(pairs[0]), dtype=bool)],
        )

    if order is None:
        rank = _minimum_degree(node_of[high], node_of[low], holds, np.bincount(node_of).tolist())
        order = np.argsort(rank[node_of], kind="stable")
    step_of = np.argsort(order)
    later, earlier = _fill(
        n, np.maximum(step_of[high], step_of[low]), np.minimum(step_of[high], step_of[low])
    )
    by_column = np.argsort(earlier, kind="stable")
    count, steps = len(later), np.arange(n + 1)
    pattern = Pattern(
        order=order.astype(np.uint32),
        step_of=step_of.astype(np.uint32),
        lower=(n + np.searchsorted(later, steps)).astype(np.uint32),
        upper=(n + count + np.searchsorted(earlier[by_column], steps)).astype(np.uint32),
        column=np.r_[np.arange(n), order[earlier], order[later[by_column]]].astype(np.uint32),
        moving=moving,
        first_multiplier=first_multiplier,
    )
    i, j = step_of[rows], step_of[columns]
    in_lower = n + np.searchsorted(later * n + earlier, i * n + j)
    in_upper = n + count + np.searchsorted((earlier * n + later)[by_column], i * n + j)
    return Sparsity(pattern, np.where(i == j, rows, np.where(i > j, in_lower, in_upper)), has_room)


def distinct(keys: Array) -> Array:
    """As np.unique, whose hashing is ten times slower than a sort on keys that are nearly in order."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) != 0]


def _pairs_in_rows(rows: Array, columns: Array) -> tuple[Array, Array]:
    """All pairs of columns that share a row; the rows are sorted."""
    first = np.searchsorted(rows, rows)
    earlier = np.arange(len(rows)) - first
    partners = np.repeat(first - np.cumsum(earlier) + earlier, earlier) + np.arange(earlier.sum())
    return np.repeat(columns, earlier), columns[partners]


def _minimum_degree(a: Array, b: Array, holds: Array, sizes: list[int]) -> Array:
    """Each node's rank. Where `holds`, node a is a multiplier that must wait for node b."""
    count = len(sizes)
    neighbours: list[set[int]] = [set() for _ in sizes]
    for i, j in zip(*(x.tolist() for x in np.divmod(distinct(a * count + b), max(count, 1))), strict=True):
        if i != j:
            neighbours[i].add(j)
            neighbours[j].add(i)
    multipliers, bodies = np.divmod(distinct(a[holds] * count + b[holds]), max(count, 1))
    on_hub = np.bincount(bodies, minlength=count)[bodies] > _HUB
    has_other = np.bincount(multipliers[~on_hub], minlength=count)[multipliers] > 0
    waits_for: list[set[int]] = [set() for _ in sizes]
    for i, j in zip(
        multipliers[~(on_hub & has_other)].tolist(), bodies[~(on_hub & has_other)].tolist(), strict=True
    ):
        waits_for[i].add(j)

    degree = [sum(sizes[j] for j in around) for around in neighbours]
    heap = [(degree[i], i) for i in range(count) if not waits_for[i]]
    heapq.heapify(heap)
    rank, placed = [-1] * count, 0
    while heap:
        known, i = heapq.heappop(heap)
        if rank[i] >= 0 or known != degree[i]:
            continue
        rank[i], placed = placed, placed + 1
        for j in neighbours[i]:
            new = neighbours[i] - neighbours[j] - {j}
            neighbours[j] |= new
            neighbours[j].discard(i)
            degree[j] += sum(sizes[k] for k in new) - sizes[i]
            waits_for[j].discard(i)
            if not waits_for[j]:
                heapq.heappush(heap, (degree[j], j))
    return np.array(rank, dtype=int)


def _fill(n: int, later: Array, earlier: Array) -> tuple[Array, Array]:
    """The entries of L, sorted by row and then by column."""
    rows, columns = np.divmod(distinct((later * n + earlier)[later != earlier]), max(n, 1))
    fill = Fill(
        start=np.searchsorted(rows, np.arange(n + 1)).astype(np.uint32),
        column=columns.astype(np.uint32),
        parent=np.zeros(n, np.uint32),
        visited=np.zeros(n, np.uint32),
        filled_start=np.zeros(n + 1, np.uint32),
    )
    count = find_fill(fill, 0)
    if n + 2 * count > MOST_ENTRIES:
        raise ModelError(
            f"The model's matrix would have {n + 2 * count:,} entries, and the limit is {MOST_ENTRIES:,}. "
            "Too many of its bodies are connected to each other: use fewer, or connect them more sparsely."
        )
    fill.filled = np.zeros(count, np.uint32)
    find_fill(fill, 1)
    rows = np.repeat(np.arange(n), np.diff(fill.filled_start.astype(int)))
    return np.divmod(np.sort(rows * n + fill.filled), max(n, 1))
