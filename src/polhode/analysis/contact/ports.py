"""How the ports move with the coordinates: their Jacobian as a sparse matrix, and its slopes."""

from functools import cached_property
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from polhode.elements.node import Unit
from polhode.formulations.absolute.ports import READING, AbsolutePorts
from polhode.formulations.problem import Problem
from polhode.runtime.constraints.scene import Reading
from polhode.symbolic.scalar import Array

# Differences of fourth order. In rad and in the model's size: a cord may be much shorter than that.
_TURN, _SHIFT = 1e-3, 1e-4
_OFFSETS, _SLOPE = np.array([-2.0, -1.0, 1.0, 2.0]), np.array([1.0, -8.0, 8.0, -1.0]) / 12


class PortMotion:
    """A port's twist is its velocity and its spin, and a wrench is a force and a torque: six rows for each."""

    def __init__(self, problem: Problem, ports: AbsolutePorts) -> None:
        self._problem, self._ports, counts = problem, ports, ports.table["columns"]
        port = np.repeat(np.arange(len(counts)), counts)
        within = np.arange(len(port)) - (np.cumsum(counts) - counts)[port]
        first = ports.table["first_column"][port]
        rows = ports.column_rows[first + within].astype(int)
        moves = rows < problem.layout.moving_rows
        self._port, self._rows = port[moves], rows[moves]
        self._entries = ((6 * first + within)[:, None] + counts[port, None] * np.arange(6))[moves]
        self.shape = 6 * len(counts), problem.layout.moving_rows

    def readings(self, x: Array) -> Array:
        readings = self._problem.run(self._ports.plan, x, READING * len(self._ports.table)).view(
            Reading.dtype
        )
        readings["rotation"][0] = np.eye(3)
        return readings

    def _columns(self, states: Array) -> Array:
        size = 6 * len(self._ports.column_rows)
        return self._problem.run(self._ports.jacobian_plan, states, size)[..., self._entries]

    def _by_port(self, twists: Array, ports: Array, columns: Array) -> csr_array:
        places = (6 * ports[:, None] + np.arange(6)).ravel(), np.repeat(columns, 6)
        return csr_array((twists.ravel(), places), shape=self.shape)

    def jacobian(self, x: Array) -> csr_array:
        return self._by_port(self._columns(x), self._port, self._rows)

    @cached_property
    def _colouring(self) -> tuple[Array, Array, Array]:
        """Each column of a port with each coordinate of that port; and colours, of which no port has one twice."""
        shape = len(self._ports.table), self.shape[1]
        # A body's Jacobian does not change as it shifts.
        bends = self._problem.layout.units[self._rows] == Unit.ANGLE
        bends |= self._ports.table["freedoms"][self._port] == 1
        reach = csr_array((np.ones(bends.sum()), (self._port[bends], self._rows[bends])), shape=shape)
        pairs, together = reach[self._port].tocoo(), csr_array(reach.T @ reach)
        colours = np.full(self.shape[1], -1)
        for row in np.unique(self._rows[bends]).tolist():
            taken = set(colours[together.indices[together.indptr[row] : together.indptr[row + 1]]].tolist())
            colours[row] = next(colour for colour in count() if colour not in taken)
        return pairs.row, pairs.col, colours

    def slopes(self, x: Array) -> Array:
        """Of the Jacobian's columns, for the next two. Coordinates of one colour are moved together."""
        problem, n, (columns, rows, colours) = self._problem, self.shape[1], self._colouring
        if not len(rows):
            return np.zeros((0, 6))
        steps = np.where(problem.layout.units[:n] == Unit.ANGLE, _TURN, _SHIFT) * problem.scaling.unit[:n]
        moves = [steps * (colours == colour) for colour in range(colours.max() + 1)]
        found = [
            np.tensordot(_SLOPE, self._columns(np.array([problem.moved(x, h * move) for h in _OFFSETS])), 1)
            for move in moves
        ]
        return np.array(found)[colours[rows], columns] / steps[rows, None]

    def load_slopes(self, slopes: Array, wrenches: Array) -> csr_array:
        """Of the loads on the coordinates, for wrenches that stay as they are in world axes."""
        columns, rows, _ = self._colouring
        values = np.vecdot(slopes, wrenches[self._port[columns]])
        return csr_array((values, (self._rows[columns], rows)), shape=(self.shape[1],) * 2)

    def twist_slopes(self, slopes: Array, rates: Array) -> csr_array:
        """Of the twists, for rates of the coordinates that stay as they are."""
        columns, rows, _ = self._colouring
        return self._by_port(slopes * rates[self._rows[columns], None], self._port[columns], rows)
