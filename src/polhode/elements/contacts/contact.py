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

    In a result, its `dissipated` is what this rule's impacts and friction have taken. `result.contact_points`
    has a row for each loaded point, with the columns `sample`, `a`, `b`, `point`, `normal`, `force`, `torque`
    and `by`.

    **Flexible bodies** touch by their sections or their surfaces, and also themselves unless excluded as
    `(rope, rope)`. `restitution` acts at each point. `stiffness` is refused, since it would depend on the mesh.
    At a joint, what is built into something is left out against it, as a beam's end is in a wall. So is what
    lies flush with the body or the ground that it is joined to. The rest of the body still collides. Any other
    overlap at the start is refused unless it is slight. A slight one stays while nothing moves, and is
    otherwise taken back slowly.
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
