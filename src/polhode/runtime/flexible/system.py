"""The step's matrix with the cones' slopes in it, factorised."""

from polhode.runtime.core.jit import compiled, copy, inlined
from polhode.runtime.core.record import Floats
from polhode.runtime.core.vector import dot
from polhode.runtime.flexible.workspace import Implicit, SparseCone
from polhode.runtime.linalg.skyline import add, clear_edges, factorize, join, lay_out, order, solve

_SHIFT = 1e-10  # Of a multiplier's likely pivot. It carries the factorisation through redundant constraints.
_LEAST_MASS = 1e-8  # Of the typical one, for what a constraint holds. Newton's method removes its effect.
_WIDER = 1.5  # The rows are put in order again once new contacts have widened the envelope by so much.


@inlined
def _acts(c: SparseCone) -> bool:
    return c.slope[0][0] + c.slope[1][1] + c.slope[2][2] > 0 and c.end > c.first


@compiled
def _put_in_order(w: Implicit) -> None:
    k, columns = w.skyline, w.geometry.columns
    clear_edges(k)
    for number in range(w.cone_count):
        c = w.cones[number]
        if _acts(c):
            first = before = k.node_of[columns[c.first].row]
            last = k.node_of[columns[c.end - 1].row]
            for i in range(c.first, c.end):
                node = k.node_of[columns[i].row]
                if node != before:
                    join(k, first, node)
                    join(k, last, node)
                before = node
    order(k)


@compiled
def _envelope(w: Implicit) -> int:
    k, columns = w.skyline, w.geometry.columns
    for i in range(len(k.first)):
        k.first[i] = i
    for entry in range(len(w.entry_rows)):
        i, j = k.place[w.entry_rows[entry]], k.place[w.entry_columns[entry]]
        k.first[max(i, j)] = min(k.first[max(i, j)], i, j)
    for number in range(w.cone_count):
        c, least = w.cones[number], len(k.first)
        for m in range(c.first, c.end if _acts(c) else 0):
            least = min(least, k.place[columns[m].row])
        for m in range(c.first, c.end if _acts(c) else 0):
            i = k.place[columns[m].row]
            k.first[i] = min(k.first[i], least)
    return lay_out(k)


@compiled
def _add_cone(w: Implicit, c: SparseCone) -> None:
    k, columns = w.skyline, w.geometry.columns
    for m in range(c.first, c.end):
        i, along = int(k.place[columns[m].row]), columns[m].along
        pushed, pulled, start = c.slope @ along, along @ c.slope, int(k.start[i]) - int(k.first[i])
        for n in range(c.first, c.end):
            j = int(k.place[columns[n].row])
            if j < i:
                k.lower[start + j] += dot(pulled, columns[n].along)
                k.upper[start + j] += dot(pushed, columns[n].along)
            elif j == i:
                k.diagonal[i] += dot(pushed, columns[n].along)


@compiled
def _guard(w: Implicit) -> None:
    k, shifts = w.skyline, w.shifts
    for row in range(w.moving):
        k.diagonal[k.place[row]] += _LEAST_MASS * w.held_masses[row]
    for row in range(len(shifts)):
        shifts[row] = 0.0
    for entry in range(len(w.entry_rows) if w.guarded else 0):
        row, column, value = (
            w.entry_rows[entry],
            w.entry_columns[entry],
            w.matrix.entries[w.entry_places[entry]],
        )
        if row >= w.states and column < w.moving and value:
            shifts[row] += _SHIFT * value * value / abs(k.diagonal[k.place[column]])
    for row in range(w.states, len(shifts)):
        k.diagonal[k.place[row]] -= shifts[row]


@compiled
def factorize_with_cones(w: Implicit) -> bool:
    """False if it has no room."""
    k, size = w.skyline, _envelope(w) if w.envelope else 0
    if not w.envelope or size > _WIDER * w.envelope:
        _put_in_order(w)
        size = _envelope(w)
        w.envelope = size + 1
    if size > len(k.lower):
        w.geometry.overflow = 1
        return False
    for entry in range(len(w.entry_rows)):
        i, j = int(k.place[w.entry_rows[entry]]), int(k.place[w.entry_columns[entry]])
        add(k, i, j, w.matrix.entries[w.entry_places[entry]])
    for number in range(w.cone_count):
        if _acts(w.cones[number]):
            _add_cone(w, w.cones[number])
    _guard(w)
    factorize(k)
    w.factorizations += 1
    return True


@compiled
def solve_with_cones(w: Implicit, b: Floats) -> None:
    """The multipliers are left without the self-stress that only the shift holds."""
    solve(w.skyline, b)
    for _ in range(2 * w.guarded):
        copy(b, w.stress)
        for row in range(len(b)):
            w.stress[row] *= -w.shifts[row]
        solve(w.skyline, w.stress)
        for row in range(w.states, len(b)):
            b[row] -= w.stress[row]
