"""Where each number of a tree's state lies.

    header | q | v | turns | offsets | held | modes | limit guards | hold guards | holds | slacks | records | ledger | a

The parts that `system.layout` has too are the same there. An offset is a planar body's angle less those of its
hinges. A guard is a switch that keeps its mode while a limit is clear, or while a hold stays as it is. The rows are
the links', then the first-order states, and then the multipliers of the closing constraints. A link's row that a
constraint binds holds only the part of its motion that the time drives.
"""

from collections.abc import Sequence

import numpy as np

from polhode.elements.element import Element
from polhode.elements.node import Kind, Unit
from polhode.formulations.tree.links import Move
from polhode.formulations.tree.topology import Topology
from polhode.system.header import HEADER, HOLD
from polhode.system.layout import Layout


class TreeLayout:
    def __init__(
        self, whole: Layout, topology: Topology, closing: Sequence[int], offsets: int, limits: int, holds: int
    ) -> None:
        """`closing` are the system's slots of the multipliers that remain."""
        self._whole, moving = whole, topology.rows
        of_links = np.zeros(moving, int)
        for member in topology.members.values():
            of_links[member.rows] = whole.rows_of(member.body, Kind.VECTOR, Kind.ROTATION)[-1]
        states, multipliers = np.arange(whole.moving_rows, whole.state_rows), whole.rows_at(sorted(closing))
        self.system_rows = np.r_[of_links, states, multipliers].astype(int)

        self.plain_rows, self.moving_rows, self.state_rows = topology.plain, moving, moving + len(states)
        self.gap_rows = self.state_rows + int(np.count_nonzero(multipliers < whole.gap_rows))
        self.rows = len(self.system_rows)
        self.v = HEADER + topology.plain + (moving - topology.plain) // 3 * 4
        self.turns = self.v + self.state_rows
        self.offsets = self.turns + whole.held - whole.turns
        self.held = self.offsets + 2 * offsets  # In pairs, as the turns are, with a rate of zero.
        self.modes = self.held + whole.modes - whole.held
        self.limit_guards = self.modes + whole.records - whole.modes
        self.hold_guards = self.limit_guards + limits
        self.holds = self.hold_guards + holds
        self.slacks = self.holds + HOLD * holds
        self.records = self.slacks + limits
        self.ledger = self.records + whole.ledger - whole.records
        self.a = self.ledger + whole.a - whole.ledger
        self.size = self.a + self.rows

        self.units = np.r_[np.full(moving, Unit.ANGLE), whole.units[self.system_rows[moving:]]]
        self.units[[link.row for link in topology.links if link.move is Move.SLIDE]] = Unit.LENGTH
        self.least_states = [whole.nodes[slot].least for slot in whole.node_of_row[states]]

    def rows_at(self, slot: int) -> list[int]:
        """Those of one of the system's nodes of states or multipliers; none if the tree has no need of it."""
        own = self.system_rows[self.moving_rows :]
        return (self.moving_rows + np.flatnonzero(self._whole.node_of_row[own] == slot)).tolist()

    def owner_of(self, row: int) -> Element:
        return self._whole.owner_of(self.system_rows[row])
