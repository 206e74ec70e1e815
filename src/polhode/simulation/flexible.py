"""The contacts of a run with flexible bodies, whose time step is implicit."""

from dataclasses import replace

from polhode.formulations.contact.implicit import implicit_of
from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.flexible.watch import watch
from polhode.runtime.flexible.workspace import FlexibleRun
from polhode.simulation.contact import Contacts
from polhode.simulation.meshes import quickest_step
from polhode.simulation.options import METHODS, STEPPING, STEPPING_KINDS


class FlexibleContacts(Contacts):
    _record, _watch = FlexibleRun, watch
    stepping_kinds = dict.fromkeys(STEPPING_KINDS, replace(METHODS[STEPPING], file="bdf"))
    run: FlexibleRun

    def _make_scene(self, room: int) -> None:
        super()._make_scene(room)
        assert self.blueprint.outlines
        problem, geometry = self._problem, self.blueprint.outlines.geometry(self.scene.room)
        self.run.implicit = implicit_of(
            problem, geometry, problem.kept(quickest_step, lambda: quickest_step(problem))
        )

    @property
    def geometries(self) -> list[Geometry]:
        return [self.scene, self.run.implicit.geometry]

    def cause_of(self, number: int) -> str:
        return (
            "a flexible body came to touch, or a contact lasted"
            if self.blueprint.has_skins
            else super().cause_of(number)
        )
