"""A muscle's force by its length and its speed, and how fast it answers."""

from dataclasses import KW_ONLY, dataclass, fields

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments
from polhode.symbolic.functions import less, maximum, minimum, where
from polhode.symbolic.scalar import Array, Real
from polhode.symbolic.tree import Bundle


@dataclass
class Muscle(Bundle):
    """The curves of a Hill muscle, as the `gain` (its active force) or the `bias` (its passive one) of a `Drive`.

    `force` (N) is its peak active force. While the drive's length spans `length_range` (m), the muscle's spans
    `working_range`, in units of its best length. It is active between `shortest` and `longest` of those, and up
    to `speed` of them a second. `passive` and `lengthening` are the passive force at `longest` and the most
    active force while it lengthens, in units of `force`. The curves are the quadratic splines of MJCF's muscle.
    """

    force: Number
    length_range: Vector
    _: KW_ONLY
    working_range: Vector = (0.75, 1.05)
    shortest: Number = 0.5
    longest: Number = 1.6
    speed: Number = 1.5
    passive: Number = 1.3
    lengthening: Number = 1.2

    def _checked(self, given: Arguments) -> "Muscle":
        values = {}
        for name in (field.name for field in fields(self)):
            label, value = f"its Muscle's {name}", getattr(self, name)
            if name.endswith("range"):
                values[name] = ends = given.array(label, value, "two numbers", (2,))
                given.positive(f"the width of {label}", ends[1] - ends[0])
            else:
                values[name] = given.not_negative(label, given.number(label, value))
        own: Muscle = self._with(values)
        given.positive("its Muscle's speed", own.speed)
        given.positive("1 - its Muscle's shortest", 1 - own.shortest)
        given.positive("its Muscle's longest - 1", own.longest - 1)
        given.positive("its Muscle's lengthening - 1", own.lengthening - 1)
        return own

    def _scaled(self, length: Real, rate: Real) -> tuple[Real, Real]:
        (first, last), (low, high) = self.length_range, self.working_range
        best = (last - first) / (high - low)
        return low + (length - first) / best, rate / (best * self.speed)

    def _active(self, length: Real, rate: Real) -> Real:
        L, V = self._scaled(length, rate)
        off = where(less(L, 1.0), (1 - L) / (1 - self.shortest), (L - 1) / (self.longest - 1))
        left = maximum(1 - off, 0.0)
        by_length = where(less(off, 0.5), 1 - 2 * off * off, 2 * left * left)
        surplus = self.lengthening - 1
        slower, short_of_most = maximum(V + 1, 0.0), maximum(surplus - V, 0.0)
        by_speed = where(less(V, 0.0), slower * slower, self.lengthening - short_of_most**2 / surplus)
        return -self.force * by_length * by_speed

    def _passive(self, length: Real) -> Real:
        x = maximum(self._scaled(length, 0.0)[0] - 1, 0.0) * 2 / (self.longest - 1)
        return -self.force * self.passive * where(less(x, 1.0), 0.5 * x * x, x - 0.5)


def activation_rate(control: Real, activation: Real, times: Array) -> Real:
    """`times` are those to rise and to fall, and perhaps the width of a smooth change between them.

    Source: Millard et al., J. Biomech. Eng. 135 (2013), 021005.
    """
    excess, slowing = _share(control) - activation, 0.5 + 1.5 * _share(activation)
    rising, falling = times[0] * slowing, times[1] / slowing
    if len(times) == 2:
        return excess / where(less(0.0, excess), rising, falling)
    x = _share(excess / times[2] + 0.5)
    return excess / (falling + (rising - falling) * x**3 * (10 + x * (6 * x - 15)))


def _share(x: Real) -> Real:
    return minimum(maximum(x, 0.0), 1.0)
