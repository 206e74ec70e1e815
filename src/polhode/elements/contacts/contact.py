"""The rule by which shapes collide."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from polhode.aliases import Number
from polhode.arguments import Arguments, is_given, shown
from polhode.elements.element import Element
from polhode.elements.equations import Equations, Term, World

Group = tuple[Element, ...]


@dataclass
class Contact(Element):
    """Makes the shapes of bodies and obstacles collide.

    restitution: from 0 to 1.
    friction: Coulomb's coefficient, the same in every direction, at rest and sliding.
    rolling_friction, spinning_friction: the largest torque for each newton of normal force, in m.
    between: `(group_a, group_b)`, where a group is a body, an obstacle or a list of them; by default every
        pair. Of the rules that match a pair, the last holds.
    exclude: `[(group_a, group_b), ...]`, the pairs that this rule does not match. They fall to an earlier rule,
        or to none. `(group, group)` leaves out every pair within a group, at a cost that is linear in its size.
        One pair may be given alone, as `(a, b)`. `([a, b], [c, d])` could be one pair or two, and is refused:
        put it in a list.
    jointed: whether bodies that share a joint collide. They also do if `between` names just those two. A
        robot's links that overlap as `read_urdf` poses them collide only in that way.
    simultaneous: contacts that close at one instant are resolved together by "reflections", which keep symmetry
        and get Newton's cradle right; or one at a time, if "sequential".
    stiffness, damping, exponent: make the contact compliant. At an overlap δ a pair of shapes is pressed apart
        by δ^(exponent - 1) (stiffness δ + damping dδ/dt), and never pulled. `exponent` is 1, or 1.5 for Hertz's
        law. At 1, `stiffness` is in N/m and `damping` in N s/m.

    In a result, its `dissipated` is what this rule's impacts and friction have taken. What a compliant contact
    stores is the ledger's `elastic`. `result.contact_points` has a row for each loaded point, with the columns
    `sample`, `a`, `b`, `point`, `normal`, `force`, `torque` and `by`.

    **Flexible bodies** touch by their sections or their surfaces, and also themselves unless excluded as
    `(rope, rope)`. `restitution` acts at each point. `stiffness` is refused, since it would depend on the mesh.
    At a joint, what is built into something is left out against it, as a beam's end is in a wall. So is what
    lies flush with the body or the ground that it is joined to. The rest of the body still collides. Any other
    overlap at the start is refused unless it is slight. A slight one stays while nothing moves, and is
    otherwise taken back slowly.

    **Forces that rigid bodies leave open** are given by least norm, with friction counted tenfold, which is how
    stiff springs with no history would share them. So friction takes only what the normal forces cannot, and
    walls that only touch a box do not squeeze it. Where joints alone hold a shape just touching another, they
    carry the whole load, and that contact has no friction. A heap that flows, and dry friction in joints at a
    fixed step, keep the shares that the solver found.

    **An impact** is located on the integrator's own interpolant, by strides that cannot pass one. It has a
    compression and an expansion (Poisson's law), each on the friction cone. Where friction would make that gain
    energy, the expansion is cut to what was stored. A bounce too small to clear 1e-9 of the smallest shape's
    size becomes a lasting contact.

    **A lasting contact** is run by "rk", or by "radau" if the model is stiff, while no point changes between
    open, sticking and sliding. Bodies that touch each other form an *island*. One that is at rest under its
    weight alone sleeps: it keeps its forces, and is not solved again until something reaches it.

    **Time stepping** by "moreau" is of order 2, and its error falls as the tolerance to the power 2/3. It takes
    over:

    - where friction leaves the forces no solution, as in Painlevé's paradox. The jam then shows as a large
      force, and not in `impacts`;
    - for a few milliseconds where a slip begins from rest and curves, which leaves an error of about 1e-8 to
      1e-7;
    - while changes or impacts come too thick to follow;
    - while an island that is awake has over 192 equations: a point that sticks has three, and a box on a box
      twelve;
    - for compliant contact other than a sphere's, or that of a box's, a capsule's or a cylinder's side on a
      plane;
    - in a model with a flexible body;
    - in a stiff model with over 200 coordinates and constraints, and under "alpha" and "symplectic".

    An island that stands, moves as a whole or rolls, as a tower or a bearing does, is solved to its tolerance
    at any size and any ratio of masses. A heap that flows is solved to about 1 % of what gravity gives in a
    step, until it comes to rest. A step whose forces do not converge is shortened. If that does not help, or if
    a shape is crushed by a quarter of its size, the run ends with a `SolverError` that names the pair. A body
    that slides between snug walls gets a play of under 1e-6 of its size, so that rounding cannot wedge it. A
    force at the start, or at an instant at which a held value changes, is the mean over a short step from
    there.

    **Coarse steps** are taken while over 32 free bodies and mechanisms are not calm, and for a spell while
    impacts come too thick to follow. A robot of up to 64 bodies counts as one, and so does any tree without
    loops. Every point that could close within such a step takes part in it, and its impact is not located.
    Then:

    - Bounces that would be over within two steps are dropped, and so is one among so many bodies whose impulses
      do not converge.
    - Overlap is prevented, to about 1e-3 of a shape's size. A deeper one is taken back, and the energy that
      this adds stays in the ledger's residual.
    - `step=` sets the longest step. A step is shortened so that nothing moves by more than half the size of the
      smallest body, which counts by its largest part.

    **At a fixed step** friction is on the exact cone, and what sticks does not creep. A landing takes two
    steps. A small shape does not shorten the step. It is divided at a bounce, at a blow too fast to foresee,
    during a blow on a compliant contact, and where the contact forces do not converge. In a large pile it is
    coarse. Springs and dampers are implicit, except in absolute coordinates where springs join over 200
    colliding bodies and limited joints. With another `method=` and a `step`, that method runs until a contact
    lasts.
    """

    _: KW_ONLY
    restitution: Number = 0.0
    friction: Number = 0.0
    between: Any = None
    stiffness: Number | None = None
    damping: Number = 0.0
    exponent: float = 1.0
    rolling_friction: Number = 0.0
    spinning_friction: Number = 0.0
    simultaneous: str = "reflections"
    jointed: bool = False
    exclude: Any = ()
    name: str | None = None  # type: ignore[misc]

    kind = "contact"

    def _check(self, given: Arguments) -> None:
        self.restitution = given.restitution(self.restitution)
        for name in ("friction", "damping", "rolling_friction", "spinning_friction"):
            setattr(self, name, given.not_negative(name, getattr(self, name)))
        if self.simultaneous not in ("reflections", "sequential"):
            given.refuse(f"simultaneous is {shown(self.simultaneous)}. Give 'reflections' or 'sequential'.")
        if self.exponent not in (1, 1.5):
            given.refuse(f"exponent is {shown(self.exponent)}. Give 1, or 1.5 for Hertz's law.")
        if self.stiffness is not None:
            self.stiffness = given.positive("stiffness", self.stiffness)
            if is_given(self.restitution):
                given.refuse(
                    "restitution is for rigid contact. With stiffness=, the loss is set by damping=."
                )
        elif is_given(self.damping) or self.exponent != 1:
            given.refuse("damping and exponent are for compliant contact. Give stiffness= too.")
        if self.between is not None:
            if not isinstance(self.between, (tuple, list)) or len(self.between) != 2:
                given.refuse(f"between is {shown(self.between)}. Give two groups, as in (balls, floor).")
            self.between = _checked_pair(given, "between", self.between)
            for member in (member for group in self.between for member in group):
                _refuse_shapeless(given, "between", member)
        self.exclude = _checked_exclusions(given, self.exclude)

    def _needs(self) -> Sequence[Element]:
        return [member for pair in (self.between or (), *self.exclude) for group in pair for member in group]

    def _terms(self) -> Sequence[Term]:
        return [Term(_account, ())]


def _account(world: World) -> Equations:
    """Collision makes the rows during the run. This gives the rule a line in the ledger for their loss."""
    return Equations(damping=[(0.0, 0.0)])


def has_surface(element: Element) -> bool:
    """Whether it is a shape or a flexible body."""
    return element._meshed or getattr(element, "shape", None) is not None


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _is_two(value: object) -> bool:
    return isinstance(value, (tuple, list)) and len(value) == 2


def _checked_exclusions(given: Arguments, exclude: Any) -> tuple[tuple[Group, ...], ...]:
    if exclude is not None and not _is_many(exclude):
        given.refuse(f"exclude is {shown(exclude)}. Give a list of pairs, as in [(a, b), (legs, legs)].")
    alone = _is_two(exclude) and _is_one_pair(given, exclude)
    pairs = []
    for k, pair in enumerate([exclude] if alone else () if exclude is None else exclude):
        name = "exclude" if alone else f"exclude[{k}]"
        if not _is_two(pair):
            given.refuse(
                f"{name} is {shown(pair)}, which is no pair. Give a list of pairs, as in [(a, b), (a, [c, d])]; "
                "[(group, group)] leaves out all those within a group."
            )
        pairs.append(_checked_pair(given, name, pair))
        for group in pairs[-1]:  # Some may lack a shape, as among all of a model's bodies.
            if not any(map(has_surface, group)):
                _refuse_shapeless(given, name, group[0])
    return tuple(pairs)


def _is_one_pair(given: Arguments, two: Sequence[Any]) -> bool:
    """A list holds pairs, unless it has two bodies. A tuple is one pair, unless it can only hold pairs."""
    if isinstance(two, list):
        return not any(map(_is_many, two))
    if not all(map(_is_two, two)):
        return True
    if not any(_is_many(member) for item in two for member in item):
        given.refuse(
            f"exclude is {shown(two)}, which may be two pairs or a pair of groups. Write [(a, b), (c, d)] for "
            "two pairs, or [([a, b], [c, d])] for the groups."
        )
    return False


def _checked_pair(given: Arguments, name: str, pair: Sequence[Any]) -> tuple[Group, ...]:
    groups = tuple(tuple(group) if _is_many(group) else (group,) for group in pair)
    if not all(groups):
        given.refuse(f"{name} has an empty group. Give each one body or obstacle at least.")
    members = [member for group in groups for member in group]
    for member in members:
        if getattr(member, "kind", None) not in ("body", "obstacle"):
            given.refuse(f"{name} has {shown(member)}. Give bodies and obstacles themselves.")
    if all(member is members[0] for member in members) and not members[0]._meshed:
        given.refuse(f"{name} has only {members[0]!r}. Give something else for it to hit.")
    return groups


def _refuse_shapeless(given: Arguments, name: str, member: Element) -> None:
    if not has_surface(member):
        given.refuse(
            f"{name} has {member!r}, which has no shape. Give it shape=; a floor is Obstacle(Plane())."
        )
