"""The kernels that give what the joints' loads add to the limits of their friction."""

from collections.abc import Callable, Sequence

import numpy as np

from polhode.elements.equations import Equations, Term, World
from polhode.elements.frame import Frame
from polhode.formulations.absolute.ports import READING, AbsolutePorts
from polhode.formulations.contact.declared import Declared
from polhode.formulations.problem import Problem
from polhode.runtime.collision.point import Port
from polhode.spatial.vectors import IDENTITY, ZERO
from polhode.symbolic.scalar import Array, Real
from polhode.system.piece import Piece
from polhode.system.rows import coordinates_of


def _load(
    world: World, law: Callable[..., Equations], number: int, scale: Real, *arguments: object
) -> Equations:
    added = coordinates_of(law(world, *arguments))[number].by_load
    assert added is not None
    return Equations(outputs=vars(Frame(IDENTITY[0] * (added / scale), 0.0 * IDENTITY, ZERO, ZERO)))


class LoadReadings(AbsolutePorts):
    """Each is read as a port is, but from a state with its multipliers. Its force lies at its place in the `width`."""

    def __init__(self, problem: Problem, rows: Sequence[Declared], scales: Array) -> None:
        self.table = Port.table(1 + len(rows))
        self.places, self.width = READING * np.arange(1, len(self.table)), READING * len(self.table)
        terms = (
            Term(_load, (row.term.law, row.number, scale, *row.term.arguments))
            for row, scale in zip(rows, scales.tolist(), strict=True)
        )
        self._compile(
            problem, [Piece(term, row.element._label()) for term, row in zip(terms, rows, strict=True)]
        )

    def at(self, problem: Problem, x: Array) -> Array:
        return problem.run(self.plan, x, self.width)[self.places]
