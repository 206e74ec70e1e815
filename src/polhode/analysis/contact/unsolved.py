"""A state that no solver has made. Its forces of contact are found when they are first read."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from polhode.arguments import Arguments
from polhode.errors import ModelError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.contact.notes import Notes
from polhode.symbolic.parameter import overriding
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed


class Unsolved(Computed):
    def __init__(self, system: System, x: Array) -> None:
        super().__init__(system, x[None, : system.layout.a])
        self._x = np.pad(x, (0, system.layout.size - len(x)))
        del self.notes

    @cached_property
    def notes(self) -> Notes | None:  # type: ignore[override]
        """None where shapes are striking each other: that takes an impulse, and no force."""
        from polhode.analysis.contact.finder import Finder
        from polhode.analysis.contact.instant import instant_of

        with overriding(self.system.parameters), suppress(ModelError):
            instant = instant_of(Arguments("state"), Finder(AbsoluteProblem(self.system)), self._x)
            return instant and instant.touches.notes(instant.forces, instant.loaded)
        return None
