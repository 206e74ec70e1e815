"""The scaling of absolute coordinates, and how their constraints hang together."""

import numpy as np

from polhode.elements.node import Unit
from polhode.formulations.scaling import Scaling, gradient_sizes, typical_inertias
from polhode.runtime.linalg.ordering import distinct
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER
from polhode.system.layout import Layout
from polhode.system.system import System


def scale(system: System, rows: Array, columns: Array, values: Array, islands: tuple[Array, bool]) -> Scaling:
    """From the entries of the mass matrix with its constraints, as built."""
    layout, nodes = system.layout, system.layout.node_of_row
    extent = np.abs(system.as_built[HEADER : HEADER + layout.plain_rows]).max(initial=0.0)
    unit = np.where(layout.units == Unit.LENGTH, system.length or extent or 1.0, 1.0)
    values = np.nan_to_num(values, posinf=0.0, neginf=0.0)
    of_g = (rows >= layout.state_rows) & (columns < layout.moving_rows)
    constrains, held = gradient_sizes(
        unit, layout.units == Unit.OWN, (rows[of_g], columns[of_g], values[of_g])
    )
    states = slice(layout.moving_rows, layout.state_rows)
    unit[states] = [layout.nodes[k].least for k in nodes[states]]

    on_diagonal = (rows == columns) & (rows < layout.moving_rows)
    diagonal = np.bincount(rows[on_diagonal], values[on_diagonal], layout.rows) * unit**2
    by_node = np.zeros(len(layout.nodes))
    np.maximum.at(by_node, nodes, diagonal)
    island, has_loops = islands
    rigid = np.array([not owner._meshed for owner in layout.owners], float)[nodes]
    return Scaling(
        unit, typical_inertias(by_node, island)[nodes], by_node[nodes], constrains, held, rigid, has_loops
    )


def find_islands(layout: Layout, rows: Array, columns: Array) -> tuple[Array, bool]:
    """For each node the number of its island, joined by constraints; and whether any of these close a loop."""
    owner_number = {id(owner): k for k, owner in enumerate(layout.owners)}
    owner = np.array([owner_number[id(owner)] for owner in layout.owners], dtype=int)
    gradient, count = (rows >= layout.state_rows) & (columns < layout.moving_rows), len(owner)
    pairs = distinct(
        owner[layout.node_of_row[rows[gradient]]] * count + owner[layout.node_of_row[columns[gradient]]]
    )
    joints, bodies = np.divmod(pairs, max(count, 1))
    parent = list(range(count))

    def root(k: int) -> int:
        while parent[k] != k:
            parent[k] = parent[parent[k]]
            k = parent[k]
        return k

    has_loops = False
    for joint, body in zip(joints.tolist(), bodies.tolist(), strict=True):
        a, b = root(joint), root(body)
        has_loops |= a == b
        parent[a] = b
    island = np.array([root(k) for k in owner.tolist()], dtype=int)
    grounded = island[np.flatnonzero(np.bincount(joints, minlength=count) == 1)]
    return island, has_loops or len(np.unique(grounded)) < len(grounded)
