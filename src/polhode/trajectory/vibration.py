"""One period of a mode, large enough to see."""

import numpy as np

from polhode.elements.flexible.deformable import Deformable
from polhode.runtime.core.dynamics import PROJECT
from polhode.symbolic.scalar import Array
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block

_SLIGHT = 1e-4


class Vibration(Computed):
    """The states that lie these `steps` from the one of `rest`.

    So large a motion strains a body at second order, which is no part of the mode. Its fields are therefore
    those of a slight motion, less those at rest, and scaled up.
    """

    def __init__(self, rest: Computed, steps: Array, samples: Array, caption: str) -> None:
        super().__init__(rest.system, samples)
        self._rest, self._steps, self.caption = rest, steps, caption
        vars(self)["_problem"] = rest._problem

    @classmethod
    def of(cls, rest: Computed, steps: Array, caption: str = "") -> "Vibration":
        """The joints are closed again where they can be."""
        states = moved(rest, steps)
        for state in states:
            if rest._problem.serve(PROJECT, closed := state.copy()):
                state[:] = closed
        return cls(rest, steps, states, caption)

    def at(self, index: int) -> "Vibration":
        return Vibration(self._rest, self._steps[index][None], self.samples[index][None], self.caption)

    def _skin_block(self, body: Deformable) -> Block:
        steps = _SLIGHT * np.vstack([0 * self._steps[0], self._steps])
        slight = Computed(self.system, moved(self._rest, steps))

        def change(name: str) -> Block:
            return {key: (x[1:] - x[0]) / _SLIGHT for key, x in slight.block(name, body).items()}

        # The changes are taken first, since von Mises's stress of a sum is not the sum of the two.
        return body._skin(change) | {
            "vertices": super()._skin_block(body)["vertices"],
            "displacement": np.linalg.norm(change("skin")["vertices"], axis=-1),
        }


def moved(rest: Computed, steps: Array) -> Array:
    return np.array([rest._problem.moved(rest.samples[0], step) for step in steps])
