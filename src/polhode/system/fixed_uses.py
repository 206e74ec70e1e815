"""Which parameters can change during a run by a store into its state, and what keeps the others from that."""

from collections.abc import Mapping

from polhode.compiler.branches import Tracer
from polhode.elements.control.held import may_read_held
from polhode.elements.control.sensing import Sensing
from polhode.elements.element import Element
from polhode.elements.node import Kind
from polhode.symbolic.parameter import Parameter, overriding, parameters_in
from polhode.symbolic.scalar import active_interpreter
from polhode.symbolic.tree import numbers_in
from polhode.system.piece import piece_of
from polhode.system.system import Freezer, System


class _Watched(dict[Parameter, float]):
    """Parameters' values that note which of them a traced function takes as plain numbers."""

    def __init__(self, values: Mapping[Parameter, float]) -> None:
        super().__init__(values)
        self.taken: set[Parameter] = set()

    def get(self, parameter: Parameter, default: float) -> float:  # type: ignore[override]
        if isinstance(active_interpreter(), Tracer):
            self.taken.add(parameter)
        return super().get(parameter, default)


def taken_as_numbers(system: System) -> set[Parameter]:
    """Those whose present values are worked into a compiled function."""
    return read_as_numbers(system).union(parameters_in(system.followed))


def read_as_numbers(system: System) -> set[Parameter]:
    """Those whose `value` a compiled function reads, which leaves no trace in its graph."""
    with overriding(watched := _Watched(system.parameters)):
        if any(law.uses for law in system.laws):
            Freezer(system.book).freeze(system.elements, system.gravity)
    return watched.taken


def placing_sensors(element: Element) -> list[Parameter]:
    """Those in the markers that it takes readings at, which need be in none of its laws."""
    markers = element._read_markers() if isinstance(element, Sensing) else []
    markers += element._markers().values() if element.kind == "sensor" else ()
    return parameters_in([x for marker in markers for x in piece_of(marker).numbers])


def fixed_uses(system: System, *, in_bodies: bool) -> dict[Parameter, Element | None]:
    """For each that acts in some way that is worked out before a run, an element in which it does. None is gravity.

    Without `in_bodies`, any part in a body or in a first value counts too.
    """
    structure = system.structure
    uses: dict[Parameter, Element | None] = dict.fromkeys(parameters_in(system.gravity.tolist()))
    has_contact = any(
        x.kind == "contact" or any(law.coordinates for law in structure.laws_of(x)) for x in system.elements
    )
    for element in system.elements:
        laws, given = structure.laws_of(element), [values for _, values in element._record.given.kept]
        is_fixed = not may_read_held(element) or any(law.constrains or law.coordinates for law in laws)
        is_fixed |= element.kind == "joint" or (element.kind == "body" and (has_contact or not in_bodies))
        numbers = numbers_in(given) if is_fixed else []
        for number, place in structure.terms.get(id(element), ()):
            own, *markers = structure.batches[number].pieces[place]
            law = system.laws[structure.inventory.shape_of[id(own)]]
            numbers += [x for piece in markers for x in piece.numbers]
            if is_fixed:
                numbers += law.data(own) + [
                    x for i in law.node_slots if own.nodes[i].kind is Kind.HELD for x in own.nodes[i].q
                ]
        if not in_bodies and element.kind != "parameter":
            numbers += numbers_in(
                ([(node.q, node.v) for node in element._record.nodes], element._record.sizes)
            )
        uses = dict.fromkeys([*parameters_in(numbers), *placing_sensors(element)], element) | uses
    return uses
