"""LU without pivoting for a matrix whose pattern changes from step to step, within its envelope.

The order is the reverse of Cuthill and McKee's, on the nodes. Those with many neighbours come last, and each
multiplier follows its bodies. So a chain is a narrow band, however it touches itself.
"""

from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.record import Floats, Indices, Record


class Skyline(Record):
    node_of: Indices  # By row.
    node_start: Indices  # Each node's first row, and the end.
    first_multiplier: int  # A node.
    hub: int  # The most neighbours of a node that is none.
    # The graph, as lists that end at 0. The first `lasting` edges are the model's own.
    lasting: int
    lasting_head: Indices
    head: Indices
    next_edge: Indices
    target: Indices
    edge_count: int
    marks: Indices
    degrees: Indices
    queue: Indices

    place: Indices  # By row, its step.
    first: Indices  # By step: the first of its row of L and of its column of U,
    start: Indices  # and where both lie.
    lower: Floats
    upper: Floats
    diagonal: Floats  # Once factorised, the inverse pivots.
    work: Floats


@compiled
def clear_edges(k: Skyline) -> None:
    k.edge_count = k.lasting
    for node in range(len(k.head)):
        k.head[node] = k.lasting_head[node]


@inlined
def _link(k: Skyline, a: int, b: int) -> None:
    k.target[k.edge_count], k.next_edge[k.edge_count], k.head[a] = b, k.head[a], k.edge_count
    k.edge_count += 1


@compiled
def join(k: Skyline, a: int, b: int) -> None:
    """Two nodes. Edges only guide the order, so those that find no room are left out."""
    if a != b and k.edge_count + 2 <= len(k.target):
        _link(k, a, b)
        _link(k, b, a)


@compiled
def _spread(k: Skyline, seed: int, first: int, mark: int) -> int:
    """Queue all that the seed reaches without passing a hub, breadth first. Gives the queue's end."""
    k.queue[first], k.marks[seed], end = seed, mark, first + 1
    while first < end:
        edge, first = k.head[k.queue[first]], first + 1
        while edge:
            other, edge = k.target[edge], k.next_edge[edge]
            if k.marks[other] != mark and k.degrees[other] <= k.hub:
                k.queue[end], k.marks[other], end = other, mark, end + 1
    return end


@inlined
def _emit(k: Skyline, node: int, step: int) -> int:
    for row in range(k.node_start[node], k.node_start[node + 1]):
        k.place[row], step = step, step + 1
    return step


@compiled
def _emit_body(k: Skyline, node: int, step: int) -> int:
    """And the multipliers that waited for it alone. `marks` counts what they wait for."""
    step, edge = _emit(k, node, step), k.lasting_head[node]
    while edge:
        other, edge = k.target[edge], k.next_edge[edge]
        if other >= k.first_multiplier:
            k.marks[other] -= 1
            step = step if k.marks[other] else _emit(k, other, step)
    return step


@compiled
def _count_neighbours(k: Skyline) -> None:
    for node in range(len(k.head)):
        k.marks[node] = 0
    for node in range(len(k.head)):
        edge, k.degrees[node] = k.head[node], 0
        while edge:
            other, edge = k.target[edge], k.next_edge[edge]
            k.degrees[node] += k.marks[other] != node + 1
            k.marks[other] = node + 1
    for node in range(len(k.head)):
        k.marks[node] = 0


@compiled
def order(k: Skyline) -> None:
    nodes, end, step = len(k.head), 0, 0
    _count_neighbours(k)
    for node in range(nodes):
        if not k.marks[node] and k.degrees[node] <= k.hub:
            end = _spread(k, k.queue[_spread(k, node, end, 1) - 1], end, 2)
    for node in range(k.first_multiplier, nodes):
        edge, k.marks[node] = k.lasting_head[node], 0
        while edge:
            k.marks[node] += k.target[edge] < k.first_multiplier
            edge = k.next_edge[edge]
        step = step if k.marks[node] else _emit(k, node, step)
    for i in range(end):
        if k.queue[end - 1 - i] < k.first_multiplier:
            step = _emit_body(k, k.queue[end - 1 - i], step)
    for node in range(k.first_multiplier):
        if k.degrees[node] > k.hub:
            step = _emit_body(k, node, step)


@compiled
def lay_out(k: Skyline) -> int:
    """From `first`. Gives the room that it needs, and clears the matrix if it has that."""
    count = 0
    for i in range(len(k.first)):
        k.start[i], k.diagonal[i], count = count, 0.0, count + i - k.first[i]
    for i in range(count if count <= len(k.lower) else 0):
        k.lower[i] = k.upper[i] = 0.0
    return count


@inlined
def add(k: Skyline, i: int, j: int, value: float) -> None:
    """By steps."""
    if i == j:
        k.diagonal[i] += value
    elif i > j:
        k.lower[k.start[i] + j - k.first[i]] += value
    else:
        k.upper[k.start[j] + i - k.first[j]] += value


@compiled
def factorize(k: Skyline) -> None:
    """A row that constrains nothing has a pivot of zero, and is left out."""
    for i in range(len(k.first)):
        first, pivot = int(k.first[i]), k.diagonal[i]
        row, column = k.lower[k.start[i] :], k.upper[k.start[i] :]
        for j in range(first, i):
            since = max(first, int(k.first[j]))
            own, other = since - first, k.start[j] + since - k.first[j]
            left, up = row[j - first], column[j - first]
            for m in range(j - since):
                left -= row[own + m] * k.upper[other + m]
                up -= k.lower[other + m] * column[own + m]
            row[j - first], column[j - first] = left * k.diagonal[j], up
            pivot -= left * k.diagonal[j] * up
        k.diagonal[i] = 1 / pivot if pivot else 0.0


@compiled
def solve(k: Skyline, b: Floats) -> None:
    x, count = k.work, len(k.first)
    for row in range(count):
        x[k.place[row]] = b[row]
    for i in range(count):
        row_i, known, total = k.lower[k.start[i] :], x[k.first[i] :], x[i]
        for m in range(i - k.first[i]):
            total -= row_i[m] * known[m]
        x[i] = total
    for i in range(count - 1, -1, -1):
        column, rest, own = k.upper[k.start[i] :], x[k.first[i] :], x[i] * k.diagonal[i]
        x[i] = own
        for m in range(i - k.first[i]):
            rest[m] -= column[m] * own
    for row in range(count):
        b[row] = x[k.place[row]]
