"""The parts of a scene, with the surfaces by which meshes and flush parts collide."""

from polhode.formulations.contact.pairs import Pairs
from polhode.formulations.contact.parts import Parts


class Colliders(Parts):
    def __init__(self, pairs: Pairs) -> None:
        super().__init__(pairs.owners, pairs.groups)

    def surface_fields(self, *, seeks_inside: bool) -> dict[str, object]:
        """Those of a new `Geometry`."""
        return {}
