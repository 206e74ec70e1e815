"""An order of approximately least degree, in compiled code, for a graph that changes from step to step.

The graph is a union of cliques. Eliminating a vertex merges its cliques into one, which is its column of the factors.

Source: Amestoy, Davis and Duff, SIAM J. Matrix Anal. Appl. 17 (1996), 886-905.
"""

from typing import Annotated

import numpy as np

from polhode.runtime.core.jit import compiled, inlined
from polhode.runtime.core.record import Indices, Record, lazy_zeros
from polhode.runtime.core.table import Row, Table

ORDERED, TOO_DEAR, TOO_LARGE = range(3)
_NONE = -1


class Vertex(Row):
    first: int  # Its cliques, in `memberships`.
    count: int
    degree: int
    before: int  # Among those of its degree.
    after: int
    head: int  # The first of those whose degree is this one's number.
    seen: int  # The last step whose column has it.
    place: int  # In the order.


class Clique(Row):
    first: int  # In `members`.
    count: int  # 0 once it is merged.
    outside: int  # How many of them the newest column lacks,
    seen: int  # if that is of this step.


class Graph(Record):
    size: int
    vertices: Annotated[Table, Vertex]
    cliques: Annotated[Table, Clique]
    clique_count: int
    members: Indices
    member_count: int
    memberships: Indices
    columns: Indices  # By place, where in `members` its later neighbours' places begin. They rise.
    most_entries: int  # In all columns.
    work: float  # The products of two entries that a symmetric factorisation takes.


def empty_graph(size: int, cliques: int, members: int, entries: int) -> Graph:
    index = np.dtype(np.uint32)
    return Graph(
        vertices=Vertex.table(size),
        cliques=Clique.table(cliques + size),
        members=lazy_zeros(members + entries + size, index),
        memberships=lazy_zeros(members, index),
        columns=np.zeros(size + 1, index),
        most_entries=entries,
    )


@inlined
def add_member(g: Graph, vertex: int) -> None:
    """To the clique in the making."""
    g.members[g.member_count] = vertex
    g.member_count += 1


@inlined
def close_clique(g: Graph, first: int) -> None:
    """It has the members from this one on."""
    clique = g.cliques[g.clique_count]
    clique.first, clique.count, clique.seen = first, g.member_count - first, _NONE
    g.clique_count += 1


@inlined
def _enlist(g: Graph, k: int, degree: int) -> None:
    vertex, bucket = g.vertices[k], g.vertices[degree]
    vertex.degree, vertex.before, vertex.after = degree, _NONE, bucket.head
    if bucket.head != _NONE:
        g.vertices[bucket.head].before = k
    bucket.head = k


@inlined
def _delist(g: Graph, vertex: Vertex) -> None:
    if vertex.before == _NONE:
        g.vertices[vertex.degree].head = vertex.after
    else:
        g.vertices[vertex.before].after = vertex.after
    if vertex.after != _NONE:
        g.vertices[vertex.after].before = vertex.before


@compiled
def _list_memberships(g: Graph) -> None:
    for k in range(g.size):
        vertex = g.vertices[k]
        vertex.count, vertex.degree, vertex.head, vertex.seen = 0, 0, _NONE, _NONE
    for i in range(g.member_count):
        g.vertices[g.members[i]].count += 1
    first = 0
    for k in range(g.size):
        vertex = g.vertices[k]
        vertex.first, vertex.count, first = first, 0, first + vertex.count
    for c in range(g.clique_count):
        clique = g.cliques[c]
        for i in range(clique.first, clique.first + clique.count):
            vertex = g.vertices[g.members[i]]
            g.memberships[vertex.first + vertex.count] = c
            vertex.count, vertex.degree = vertex.count + 1, vertex.degree + clique.count - 1
    for k in range(g.size):
        _enlist(g, k, min(g.vertices[k].degree, g.size - 1))


@compiled
def _merge(g: Graph, pivot: Vertex, step: int) -> None:
    first, pivot.seen = g.member_count, step
    for e in range(pivot.first, pivot.first + pivot.count):
        clique = g.cliques[g.memberships[e]]
        for i in range(clique.first, clique.first + clique.count):
            if g.vertices[g.members[i]].seen != step:
                g.vertices[g.members[i]].seen = step
                add_member(g, g.members[i])
        clique.count = 0
    close_clique(g, first)


@compiled
def _update_degrees(g: Graph, step: int) -> int:
    """Of those in the newest column. Gives the least."""
    column, least = g.cliques[g.clique_count - 1], g.size
    for i in range(column.first, column.first + column.count):
        vertex = g.vertices[g.members[i]]
        for e in range(vertex.first, vertex.first + vertex.count):
            clique = g.cliques[g.memberships[e]]
            clique.outside, clique.seen = (clique.outside if clique.seen == step else clique.count) - 1, step
    for i in range(column.first, column.first + column.count):
        vertex = g.vertices[g.members[i]]
        kept, degree = vertex.first, column.count - 1
        for e in range(vertex.first, vertex.first + vertex.count):
            clique = g.cliques[g.memberships[e]]
            if clique.outside > 0:
                g.memberships[kept] = g.memberships[e]
                kept, degree = kept + 1, degree + clique.outside
        g.memberships[kept], vertex.count = g.clique_count - 1, kept + 1 - vertex.first
        _delist(g, vertex)
        _enlist(g, g.members[i], min(degree, g.size - step - 2))
        least = min(least, vertex.degree)
    return least


@compiled
def _sort_columns(g: Graph) -> None:
    members = g.members
    for k in range(g.size):
        for i in range(g.columns[k], g.columns[k + 1]):
            place, j = g.vertices[members[i]].place, np.int64(i)
            while j > g.columns[k] and members[j - 1] > place:
                members[j], j = members[j - 1], j - 1
            members[j] = place


@compiled
def find_order(g: Graph, most_work: float) -> int:
    """It uses the cliques up."""
    _list_memberships(g)
    degree, g.work, g.columns[0] = 0, 0.0, g.member_count
    for step in range(g.size):
        while g.vertices[degree].head == _NONE:
            degree += 1
        pivot = g.vertices[g.vertices[degree].head]
        _delist(g, pivot)
        _merge(g, pivot, step)
        count = g.member_count - g.columns[step]
        pivot.place, g.columns[step + 1] = step, g.member_count
        g.work += 0.5 * count * (count + 1)
        if g.work > most_work:
            return TOO_DEAR
        if g.member_count - g.columns[0] > g.most_entries:
            return TOO_LARGE
        degree = min(degree, _update_degrees(g, step))
    _sort_columns(g)
    return ORDERED
