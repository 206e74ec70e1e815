"""The bounded and friction rows that a system's laws declare, with their numbers."""

from typing import NamedTuple

import numpy as np

from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.symbolic.scalar import Array


class Declared(NamedTuple):
    """One of the coordinates of a term."""

    element: Element
    term: Term
    number: int  # Among those of its term.
    account: int  # Its term's, among all in the ledger.
    numbers: Array  # Its bounds, restitution and friction.
    is_angle: bool
    is_opposed: bool
    follows_load: bool


def declared_rows(problem: AbsoluteProblem) -> list[Declared]:
    """In the order of the elements."""
    system, found = problem.system, []
    structure, state = system.structure, system.as_built[None]
    numbers = {
        k: problem.table("outputs", batch, slots, np.arange(len(slots)), data, lambda _: state)[
            "_row_numbers"
        ][0]
        for k, (batch, slots, data) in enumerate(
            zip(structure.batches, structure.node_slots, system.data, strict=True)
        )
        if batch.laws[0].coordinates
    }
    for element in system.elements:
        for k, place in structure.terms.get(id(element), ()):
            batch = structure.batches[k]
            found += [
                Declared(
                    element,
                    batch.pieces[place][0].term,
                    n,
                    batch.first_account + place,
                    numbers[k][place, n],
                    row.is_angle,
                    row.is_opposed,
                    row.by_load is not None,
                )
                for n, row in enumerate(batch.laws[0].coordinates)
            ]
    return found
