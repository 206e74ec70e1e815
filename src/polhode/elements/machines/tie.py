"""What makes gears and ropes pass a motion on while a model is posed."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from polhode.arguments import Arguments
from polhode.elements.element import Element
from polhode.elements.equations import Equations, World
from polhode.elements.machines.gear_mesh import GearMesh
from polhode.elements.machines.rope import Rope
from polhode.elements.node import Kind, Node, Unit


@dataclass
class Tie(Element):
    """Constraints whose gaps are a mesh's deflection, or the stretch of each part of a rope."""

    machine: GearMesh | Rope
    _: KW_ONLY
    name: str | None = None  # type: ignore[misc]

    kind = "driver"

    def _check(self, given: Arguments) -> None:
        given.label = self.machine._label()
        count = len(self.machine._unstretched) if isinstance(self.machine, Rope) else 1
        self._multipliers = self._owned(Node(Kind.GAP, [Unit.LENGTH] * count))

    def _equations(self, world: World) -> Equations:
        return Equations(rows=[(self._multipliers, self.machine._lags())])


def ties_of(elements: Sequence[Element]) -> list[Tie]:
    """None is for what is released, or would bend a flexible body."""
    return [
        Tie(x)
        for x in elements
        if isinstance(x, (GearMesh, Rope))
        and x._record.active
        and all(marker.body._rigid for marker in x._markers().values())
    ]
