"""From a model's elements to a system, with the hidden ones that its Events and its readers of quantities need."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from polhode.elements.control.conditions import Event
from polhode.elements.control.held import HeldParameter, Hidden, Switch
from polhode.elements.control.sensing import Sensing, Unmeasured
from polhode.elements.element import Element
from polhode.elements.equations import Term
from polhode.errors import ModelError
from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array
from polhode.system.fixed_uses import fixed_uses, taken_as_numbers
from polhode.system.system import Freezer, System
from polhode.trajectory.computed import Computed
from polhode.trajectory.measure import measured


@dataclass
class _Blind(Element):
    """It stands in for one that reads quantities, while their shapes are found."""

    name = None

    def _terms(self) -> Sequence[Term]:
        return ()


class Systems:
    """Makes systems of one model, and reuses the hidden elements and all else that is still true."""

    def __init__(self, freezer: Freezer | None = None) -> None:
        self._freezer = freezer or Freezer()
        self._held: dict[Parameter, HeldParameter] = {}
        self.costs: dict[Hashable, tuple[Systems, list[Element]]] = {}  # The last gradient's.

    def system(self, elements: Sequence[Element], gravity: Array, held: Sequence[Parameter] = ()) -> System:
        """The `held` parameters are in its state, as are those that Events set."""
        events = [element for element in elements if isinstance(element, Event)]
        set_by = {parameter: event for event in events for parameter in event._settings}
        switched = {element for event in events for element in (*event._engaged, *event._released)}
        hidden: list[Hidden] = [_switch(x) for x in elements if x in switched or not x._record.active]
        for parameter in {**set_by, **dict.fromkeys(held)}:
            hidden.append(
                self._held.get(parameter) or self._held.setdefault(parameter, HeldParameter(parameter))
            )
        readers = [element for element in elements if isinstance(element, Sensing)]
        example = None
        while True:
            try:
                gauges = [gauge for reader in readers for gauge in reader._gauges]
                system = self._freezer.freeze([*elements, *hidden, *gauges], gravity)
                break
            except Unmeasured as wanted:
                example = example or example_of([*elements, *hidden], gravity)
                for one in (wanted, *wanted.others):
                    _add_gauge(example, one)
        if set_by and ("settable" not in system.derived):
            _refuse_unsettable(system, set_by)
            system.derived["settable"] = True
        return system


def _switch(element: Element) -> Switch:
    attendants = element._record.attendants
    switch = attendants.get(Switch) or attendants.setdefault(Switch, Switch(element))
    assert isinstance(switch, Switch)
    return switch


def example_of(elements: Sequence[Element], gravity: Array) -> Computed:
    """One sample, from which the quantities' names and shapes can be told."""

    def blind(element: Element) -> Element:
        holder = _Blind()
        holder._record.nodes = element._record.nodes
        return holder

    system = Freezer().freeze([blind(x) if isinstance(x, Sensing) else x for x in elements], gravity)
    return Computed(system, system.as_built[None].copy())


def _add_gauge(example: Computed, wanted: Unmeasured) -> None:
    reader, system = wanted.reader, example.system
    item = reader._items[wanted.number]
    if isinstance(item, Sensing):
        reader._record.given.refuse(
            f"{item!r} has no quantity {wanted.name!r}. It has: {', '.join(vars(item._reading()))}."
        )
    try:
        with overriding(system.parameters):
            shape = measured(example, system.elements, item, wanted.name).shape[1:]
    except AttributeError as error:
        raise ModelError(f"{reader._label()}: {error}") from None
    reader._measure(wanted.number, wanted.name, shape)


def _refuse_unsettable(system: System, set_by: dict[Parameter, Event]) -> None:
    uses, taken = fixed_uses(system, in_bodies=True), taken_as_numbers(system)
    for parameter, event in set_by.items():
        refuse = event._record.given.refuse
        if parameter in uses:
            refuse(
                f"it cannot set {parameter!r}, which acts on {uses[parameter] or 'gravity'!r} in a way that is "
                "worked out before a run. Engage and release elements in its place, or use Simulation.set."
            )
        if parameter in taken:
            refuse(
                f"it cannot set {parameter!r}, as a function reads its `value`. Let it use the parameter itself."
            )
