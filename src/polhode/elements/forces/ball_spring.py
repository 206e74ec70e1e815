"""A spring and a dashpot that resist a turn about any axis alike."""

from dataclasses import KW_ONLY, dataclass

from polhode.aliases import Number
from polhode.arguments import Arguments, is_given
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.spatial.rotations import rotation_vector


@dataclass
class BallSpringDamper(Connector):
    """With the rotation vector θ (rad) and the spin ω of marker `b` against `a`:

        restoring torque = stiffness θ + damping ω

    `stiffness` is in N m/rad, and `damping` in N m s/rad. The spring turns `b` back by the shorter way.
    """

    _: KW_ONLY
    stiffness: Number = 0.0
    damping: Number = 0.0

    kind = "force"

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        self.stiffness = given.not_negative("stiffness", given.number("stiffness", self.stiffness))
        self.damping = given.not_negative("damping", given.number("damping", self.damping))
        self._is_elastic = is_given(self.stiffness)

    def _equations(self, world: World) -> Equations:
        a, b = self.a, self.b
        turn, spin = rotation_vector(a.rotation.T @ b.rotation), b.angular_velocity - a.angular_velocity
        return Equations(
            elastic=0.5 * self.stiffness * (turn @ turn) if self._is_elastic else 0.0,
            damping=[(spin, spin * -self.damping)],
            acts_on=b,
            outputs={"deflection": turn},
        )
