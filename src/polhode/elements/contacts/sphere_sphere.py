"""Two spheres, one of which may be hollow."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Number, Vector
from polhode.arguments import Arguments, shown
from polhode.elements.contacts.compliant import Push, Touch, less_while
from polhode.elements.contacts.sphere_law import SphereContact, signed_power
from polhode.elements.equations import Equations
from polhode.elements.frame import Frame
from polhode.elements.node import Node
from polhode.spatial.vectors import norm, unit
from polhode.symbolic.functions import below, is_zero, where
from polhode.symbolic.scalar import Array


@dataclass
class SphereSphereContact(SphereContact):
    """Compliant contact of two spheres of `radii` (m) about `a` and `b`. With `hollow`, `a` runs inside `b`.

    With the overlap δ, k = `stiffness` and p = `exponent`, the elastic force is k δᵖ. The contact point lies
    midway in the overlap. `stiffness` is in N/mᵖ and `damping` in N s/m. `restitution`, from 0 to 1, adds
    the damping that an impact of at least `min_impact_speed` (m/s) needs to rebound so, by the
    `impact_model` "exact", "hunt-crossley" or "carvalho-martins". Friction rises to `friction` times the
    normal force at a slip of `creep_speed` (m/s).

    With `plasticity` λ, from 0 to below 1, the force unloads more steeply, and may pull:

        f = min(k δᵖ, max(k (δᵖ - δ_pᵖ) / (1 - λ), -adhesion δ^adhesion_exponent)) - pull_off_force

    The dent δ_p is λ^(1/p) times the largest overlap since the contact closed, and starts as
    `plastic_overlap` (m). `pull_off_force` is in N.
    Source: the Edinburgh adhesive elasto-plastic model (Morrissey, Thakur and Ooi, 2014).

    **All six contacts between markers** share this law, unless they state their own. With the slip velocity s:

        normal force  f = max(stiffness δ + damping dδ/dt, 0)
        friction      -friction f s / max(|s|, creep_speed)

    Both forces act on both sides at one point, so momenta are kept. The moments at which a contact closes,
    opens and starts to slide are located. It gives `force` and `torque` on `b`, `gap` (negative in an overlap),
    `gap_rate`, `contact_point`, `normal`, `normal_force`, `friction_force`, `slip_velocity` and the stored
    `energy`. The ledger books that energy as elastic, and damping, friction and dents as dissipated.

    **The three sphere contacts** take `exponent`, which is 1.5 for Hertz's law, and `restitution`. That adds
    Hunt and Crossley's damping, scaled by the speed at which the contact closed, or by `min_impact_speed` if
    that is more. A contact that is built closed takes its speed at the start. Under "exact" a free impact
    rebounds with `restitution` itself, at any speed and exponent. Under "carvalho-martins" it nearly does, and
    under "hunt-crossley" it rebounds with more, unless `restitution` is near 1.
    """

    _: KW_ONLY
    radii: Vector
    hollow: bool = False
    plasticity: Any = None
    plastic_overlap: Number = 0.0
    adhesion: Number = 0.0
    adhesion_exponent: Number = 1.0
    pull_off_force: Number = 0.0

    def _check(self, given: Arguments) -> None:
        def check(radii: Array) -> None:
            if self.hollow and radii[0] >= radii[1]:
                given.refuse(f"radii is {shown(radii)}, so a does not fit in b. Give the hollow one second.")

        super()._check(given)
        self.hollow = bool(self.hollow)
        self.radii = given.not_negative("radii", given.array("radii", self.radii, "two numbers", (2,)))
        given.require(check, self.radii)
        self._record.sizes += self.radii.tolist()
        self._check_plasticity(given)

    def _check_plasticity(self, given: Arguments) -> None:
        def check(plasticity: float, dent: float, adhesion: float) -> None:
            if not 0 <= plasticity < 1:
                given.refuse(f"plasticity is {shown(plasticity)}. Give a number from 0 to below 1.")
            if (dent or adhesion) and self.plasticity is None:
                given.refuse("adhesion and plastic_overlap act only in a dent. Give plasticity= too.")

        for name in ("plastic_overlap", "adhesion", "pull_off_force"):
            setattr(self, name, given.not_negative(name, given.number(name, getattr(self, name))))
        self.adhesion_exponent = given.positive("adhesion_exponent", self.adhesion_exponent)
        ratio = 0.0 if self.plasticity is None else given.number("plasticity", self.plasticity)
        given.require(check, ratio, self.plastic_overlap, self.adhesion)
        if self.plasticity is not None:
            self.plasticity, self._dent_ratio = ratio, signed_power(ratio, 1.0 / self.exponent)
            deepest = self.plastic_overlap / (self._dent_ratio + is_zero(ratio))
            self._deepest = self._owned(Node.memory(deepest))

    def _touch(self) -> Touch:
        d, sign = self.b.position - self.a.position, -1.0 if self.hollow else 1.0
        gap, normal = sign * (norm(d) - self.radii[1]) - self.radii[0], unit(d) * sign
        return Touch(gap, normal, self.a.position + normal * (self.radii[0] + gap / 2))

    def _pressed(self, a: Frame, b: Frame, touch: Touch, closed: Any) -> Equations:
        equations = super()._pressed(a, b, touch, closed)
        if self.plasticity is not None:
            # The turning point must be an event, or the memory would miss the peak.
            turned = less_while(closed, 0.0, equations.outputs["gap_rate"])
            before = self._deepest.q[0]
            deepest = where(closed, where(below(before, -touch.gap), -touch.gap, before), 0.0)
            equations.rows = [*equations.rows, (self._deepest, [deepest, 0.0])]
            equations.outputs |= {"plastic_overlap": self._dent_ratio * deepest, "_turned": turned}
        return equations

    def _push(self, overlap: Any, approach: Any, closed: Any) -> Push:
        if self.plasticity is None:
            force, energy, elastic = super()._push(overlap, approach, closed)
        else:
            force, energy, elastic = self._plastic_push(overlap, approach, closed)
        pull = self.pull_off_force
        return Push(force - pull, energy - pull * overlap, elastic - pull)

    def _plastic_push(self, overlap: Any, approach: Any, closed: Any) -> Push:
        """The stored energy is what unloading would give back. The dent and the adhesion dissipate."""
        k, p, ratio = self.stiffness, self.exponent, self.plasticity
        unloaded = less_while(closed, overlap, self._deepest.q[0])
        dent = self._dent_ratio * where(unloaded, self._deepest.q[0], overlap)
        full, lost = k * signed_power(overlap, p), k * signed_power(dent, p)
        force = (full - lost) / (1.0 - ratio)
        energy = ((full * overlap - lost * dent) / (p + 1.0) - lost * (overlap - dent)) / (1.0 - ratio)
        # On first loading the dent grows too, and the energy is a constant times δ^(p + 1).
        loading = force - full * p * ratio * (1.0 - self._dent_ratio) / (1.0 - ratio)
        pulling = less_while(closed * unloaded, force, 0.0)
        limit = -self.adhesion * signed_power(overlap, self.adhesion_exponent)
        pull = where(less_while(pulling, force, limit), limit, force)
        return Push(
            self._damped(where(pulling, 0.0, force), overlap, approach, closed) + where(pulling, pull, 0.0),
            where(pulling, 0.0, energy),
            where(pulling, 0.0, where(unloaded, force, loading)),
        )

    def _load(self, force: Any, closed: Any) -> Any:
        return where(less_while(closed, force, 0.0), 0.0, force)
