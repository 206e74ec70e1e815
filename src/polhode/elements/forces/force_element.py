"""Force elements that users write."""

from dataclasses import dataclass

from polhode.arguments import Arguments
from polhode.compiler.user_function import ONE_NUMBER, THREE_NUMBERS
from polhode.elements.connector import Connector
from polhode.elements.equations import Effort, Equations, World
from polhode.elements.hooks import call_hook, convert_fields

_HOOKS = ("energy", "damping_force", "damping_torque", "applied_force", "applied_torque")


@dataclass
class ForceElement(Connector):
    """The base of your own force between markers `a` and `b`. Subclass it as a dataclass.

    Define any of these methods of `(self, a, b)`, where `a` and `b` are `Frame`s. Each may take the
    time as a last parameter `t`.

    - `energy`: the stored energy in J. Its forces and couples are derived.
    - `damping_force`, `damping_torque`: on `b`, in world axes; booked as dissipated.
    - `applied_force`, `applied_torque`: the same, booked as work.

    Marker `a` takes the opposite load.
    """

    kind = "force"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        convert_fields(self, given)
        if not any(hasattr(self, name) for name in _HOOKS):
            given.refuse(f"it exerts nothing. Define one of the methods {', '.join(_HOOKS)}.")
        self._record.sizes.append(self._span_as_built())

    def _equations(self, world: World) -> Equations:
        a, b = self.a, self.b
        rates = {
            "force": b.velocity - a._velocity_at(b.position),
            "torque": b.angular_velocity - a.angular_velocity,
        }

        def efforts(role: str) -> list[Effort]:
            hooks = [(rate, f"{role}_{load}") for load, rate in rates.items()]
            return [
                (rate, call_hook(self, name, world.t, THREE_NUMBERS))
                for rate, name in hooks
                if hasattr(self, name)
            ]

        stored = (
            call_hook(self, "energy", world.t, ONE_NUMBER, smooth="An energy")[0]
            if hasattr(self, "energy")
            else 0.0
        )
        return Equations(elastic=stored, applied=efforts("applied"), damping=efforts("damping"), acts_on=b)
