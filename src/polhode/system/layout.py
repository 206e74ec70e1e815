"""Where each number of a model's state lies in one flat array, `x`.

    header | q | v | turns | held | modes | records | ledger | a

`q` holds the plain coordinates and then the quaternions. `v` holds their rates, and then first-order
states. `a` holds the rates of all of `v`, and then the multipliers: it has one entry for each *row*
of the equations. `a` follows from the rest, so the stored samples end before it.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polhode.elements.element import Element
from polhode.elements.node import Combination, Kind, Node
from polhode.spatial.rotations import quaternions_of
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.system.header import GRAVITY, HEADER, LOAD


class Layout:
    def __init__(self, elements: Sequence[Element], modes: int, records: int, accounts: int) -> None:
        by_kind: list[list[tuple[Node, Element]]] = [[] for _ in Kind]
        for element in elements:
            for node in element._record.nodes:
                by_kind[node.kind].append((node, element))
        self.nodes = [node for group in by_kind for node, _ in group]
        self.owners = [owner for group in by_kind for _, owner in group]
        self.kinds = np.array([node.kind for node in self.nodes], dtype=int)
        self.slot = {id(node): i for i, node in enumerate(self.nodes)}
        self.combinations: dict[int, Combination] = {}  # By their slots, which are negative.

        sizes = np.array([len(node.units) for node in self.nodes], dtype=int)
        stored = np.array(
            [4 if node.kind is Kind.ROTATION else node.q.size for node in self.nodes], dtype=int
        )
        ends = np.cumsum([sizes[self.kinds == kind].sum() for kind in Kind]).tolist()
        self.plain_rows, self.moving_rows, self.state_rows, self.gap_rows, self.rows = ends[:5]
        self.row = np.cumsum(sizes) - sizes
        self.node_of_row = np.repeat(np.arange(len(sizes)), sizes)
        self.units = np.array([unit for node in self.nodes for unit in node.units], dtype=int)

        after_v = self.kinds >= Kind.TURNS
        self.v = HEADER + int(stored[~after_v].sum())
        self.turns = self.v + self.state_rows
        self.held = self.turns + int(stored[self.kinds == Kind.TURNS].sum())
        self.modes = self.turns + int(stored[after_v].sum())
        self.records = self.modes + modes
        self.limit_guards = self.hold_guards = self.holds = self.records  # Only a tree has any.
        self.ledger = self.records + records
        self.a = self.ledger + 2 * accounts
        self.size = self.a + self.rows
        self.q = HEADER + np.cumsum(stored) - stored + after_v * self.state_rows
        self.q_size, self.row_count = stored, sizes

    def slot_of(self, node: Node) -> int:
        if isinstance(node, Combination):
            self.combinations[-id(node)] = node
            return -id(node)
        return self.slot[id(node)]

    def place_of(self, node: Node) -> int:
        """Where in `x` its q begins."""
        return int(self.q[self.slot[id(node)]])

    def rows_at(self, slots: Any) -> Array:
        return ranges(self.row[slots], self.row_count[slots])

    def reach(self, slots: Array) -> tuple[Array, Array]:
        """The rows that these nodes move with, and the matrix from their rates to the nodes' own."""
        from scipy.linalg import block_diag

        rows, blocks = [np.zeros(0, int)], [np.zeros((0, 0))]
        for slot in slots.tolist():
            combination = self.combinations.get(slot)
            rows.append(
                self.rows_at([slot] if combination is None else [*map(self.slot_of, combination.sources)])
            )
            blocks.append(np.eye(len(rows[-1])) if combination is None else combination.matrix)
        return np.concatenate(rows), block_diag(*blocks)

    def rows_of(self, element: Element, *kinds: Kind) -> Array:
        slots = [self.slot[id(node)] for node in element._record.nodes if not kinds or node.kind in kinds]
        return self.rows_at(slots)

    def places_of(self, element: Element) -> Array:
        """Where in `x` the element's coordinates, velocities, states, turns and held values lie."""
        slots = [self.slot[id(node)] for node in element._record.nodes]
        rows = self.rows_of(element, Kind.VECTOR, Kind.ROTATION, Kind.STATE)
        return np.concatenate([ranges(self.q[slots], self.q_size[slots]), self.v + rows])

    def owner_of(self, row: int | np.integer[Any]) -> Element:
        return self.owners[self.node_of_row[row]]

    def as_built(self, gravity: Array, value_of: Callable[[Array], Array] = value_of) -> Array:
        """If what `value_of` gives has worlds in front, so has the result."""

        def values(parts: list[Any]) -> Array:
            return value_of(np.concatenate([np.zeros(0), *parts]))

        gravity = value_of(gravity)
        worlds, first_quaternion = gravity.shape[:-1], HEADER + self.plain_rows
        x = np.zeros((*worlds, self.size))
        x[..., LOAD], x[..., GRAVITY:HEADER] = 1.0, gravity
        x[..., HEADER:first_quaternion] = values([node.q for node in self.nodes if node.kind is Kind.VECTOR])
        matrices = values([node.q.ravel() for node in self.nodes if node.kind is Kind.ROTATION])
        x[..., first_quaternion : self.v] = quaternions_of(matrices.reshape(-1, 3, 3)).reshape(*worlds, -1)
        x[..., self.v : self.turns] = values([node.v for node in self.nodes])
        x[..., self.turns : self.modes] = values([node.q for node in self.nodes if node.kind >= Kind.TURNS])
        return x


def ranges(starts: Array, counts: Array) -> Array:
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
