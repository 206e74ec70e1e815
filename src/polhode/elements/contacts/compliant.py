"""What the compliant contacts between markers share: a spring and a dashpot at a point, and friction."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

from polhode.aliases import Number
from polhode.arguments import Arguments
from polhode.elements.connector import Connector
from polhode.elements.equations import Equations, World
from polhode.elements.frame import Frame
from polhode.spatial.vectors import norm
from polhode.symbolic.functions import less, where
from polhode.symbolic.scalar import Array


class Touch(NamedTuple):
    """Where two sides are nearest. `normal` is the direction in which `b` is pushed.

    The rate of `gap` must be the normal velocity at `point` of `b` against `a`.
    """

    gap: Any
    normal: Array
    point: Array


class Push(NamedTuple):
    """The normal force, the energy that is stored, and the part of the force that belongs to that energy."""

    force: Any
    energy: Any
    elastic: Any


@dataclass
class CompliantContact(Connector):
    """While the overlap δ is positive, with w the velocity of `b` against `a` at the contact point:

        normal force  f = max(stiffness δ + damping dδ/dt, 0)
        friction      -friction f w_t / max(|w_t|, creep_speed)

    Both act on both sides at that one point, so the momenta are kept.
    """

    _: KW_ONLY
    stiffness: Number
    damping: Number = 0.0
    friction: Any = 0.0
    creep_speed: Number = 1e-3

    kind = "force"
    _damping_may_pull: ClassVar[bool] = False  # For subclasses that follow a code whose contacts do.

    def _check(self, given: Arguments) -> None:
        super()._check(given)
        for name in ("stiffness", "damping"):
            setattr(self, name, given.not_negative(name, given.number(name, getattr(self, name))))
        self.creep_speed = given.positive("creep_speed", self.creep_speed)
        self._check_friction(given)

    def _check_friction(self, given: Arguments) -> None:
        self.friction = given.not_negative("friction", given.number("friction", self.friction))

    def _touch(self) -> Touch:
        raise NotImplementedError

    def _equations(self, world: World) -> Equations:
        touch = self._touch()
        return self._pressed(self.a, self.b, touch, less(touch.gap, 0.0))

    def _pressed(self, a: Frame, b: Frame, touch: Touch, closed: Any) -> Equations:
        relative = b._velocity_at(touch.point) - a._velocity_at(touch.point)
        gap_rate = relative @ touch.normal
        slip = self._in_contact_plane(relative - touch.normal * gap_rate)
        push = Push(*(where(closed, x, 0.0) for x in self._push(-touch.gap, -gap_rate, closed)))
        friction = self._friction_per_load(touch, slip, closed) * self._load(push.force, closed)
        return Equations(
            elastic=push.energy,
            conservative=[(gap_rate, push.elastic)],
            damping=[(gap_rate, push.force - push.elastic), (slip, friction)],
            acts_on=b,
            outputs={
                "gap": touch.gap,
                "gap_rate": gap_rate,
                "contact_point": touch.point,
                "normal": touch.normal,
                "normal_force": push.force,
                "friction_force": friction,
                "slip_velocity": slip,
            },
        )

    def _in_contact_plane(self, slip: Array) -> Array:
        return slip

    def _push(self, overlap: Any, approach: Any, closed: Any) -> Push:
        elastic = self.stiffness * overlap
        return Push(
            self._never_pulling(elastic + self.damping * approach, closed), elastic * overlap / 2, elastic
        )

    def _never_pulling(self, force: Any, closed: Any) -> Any:
        return force if self._damping_may_pull else where(less_while(closed, force, 0.0), 0.0, force)

    def _load(self, force: Any, closed: Any) -> Any:
        """The force that friction is in proportion to."""
        return force * (1.0 - 2.0 * less_while(closed, force, 0.0)) if self._damping_may_pull else force

    def _friction_per_load(self, touch: Touch, slip: Array, closed: Any) -> Array:
        speed = norm(slip)
        return slip * (
            -self.friction / where(less_while(closed, self.creep_speed, speed), speed, self.creep_speed)
        )


def less_while(closed: Any, a: Any, b: Any) -> Any:
    """`a < b` while the contact is closed, and otherwise false: an open contact then causes no events."""
    return less(where(closed, a - b, 1.0), 0.0)
