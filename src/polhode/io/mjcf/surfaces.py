"""Which geoms collide, and with what friction."""

from collections.abc import Callable, Hashable, Sequence
from math import isclose, sqrt
from typing import NamedTuple

from polhode.io.mjcf.document import Item
from polhode.io.mjcf.geoms import Geom, Surface, condim_of
from polhode.io.mjcf.tree import Tree

_MOST_SURFACES = 500  # Each is mixed with every other.
_PAIR_FRICTION = (1.0, 1.0, 0.005, 0.0001, 0.0001)  # Two for sliding, one for spinning, two for rolling.
_MIXES: dict[str, Callable[[float, float], float]] = {
    "max": max,
    "min": min,
    "geometric": lambda a, b: sqrt(a * b),
}


class Law(NamedTuple):
    friction: float
    spinning_friction: float
    rolling_friction: float

    @classmethod
    def of(cls, condim: int, friction: Sequence[float]) -> "Law":
        return cls(*(own * (condim >= least) for own, least in zip(friction, (3, 4, 6), strict=True)))


class Pair(NamedTuple):
    item: Item
    geoms: tuple[Geom, Geom]
    law: Law


class Surfaces:
    """Surfaces that meet every other in the same way are of one *kind*."""

    def __init__(self, tree: Tree) -> None:
        self._tree, option = tree, tree.settings.option
        self._mix = _MIXES[option.choice("fricmix", " ".join(_MIXES))]
        self._override = self._friction(option, "o_friction") if tree.settings.overrides_contact else None
        self._is_on = "contact" not in tree.settings.off
        items = [item for item in tree.document.section("contact") if item.name == "pair" and self._is_on]
        self.pairs = [self._pair(tree.defaults.complete(item)) for item in items]
        self._paired = {geom for pair in self.pairs for geom in pair.geoms}
        surfaces = list(dict.fromkeys(geom.surface for body in tree.bodies for geom in body.geoms))
        if len(surfaces) > _MOST_SURFACES:
            tree.document.root.refuse(
                f"its geoms have {len(surfaces):,} different settings for contact, and the limit is "
                f"{_MOST_SURFACES}. Let more of them share a friction."
            )
        rows = {a: tuple(self.law(a, b) for b in surfaces) for a in surfaces}
        first: dict[Hashable, Surface] = {}
        self.kind = {surface: first.setdefault(row, surface) for surface, row in rows.items()}
        self._check_margins()

    def _check_margins(self) -> None:
        """A geom's shape holds its margin, for all that meet it or see it."""
        tree, document = self._tree, self._tree.document
        geoms = [geom for body in tree.bodies for geom in body.geoms if geom.margin and self.collides(geom)]
        for geom in (geom for geom in geoms if self._is_on and not geom.can_grow):
            document.unread(geom.item, "margin", f"a margin round a {geom.type}")
        for item, (a, b), _ in self.pairs:
            if not isclose(own := tree.settings.margin(item), both := a.margin + b.margin):
                document.unread(item, "margin", f"a margin of {own:g}, where its geoms' add up to {both:g}")
        for item in document.section("sensor") if geoms and "sensors" not in tree.settings.off else ():
            if item.name == "rangefinder":
                document.unread(item, "margin", "geoms to see that have a margin")

    def _friction(self, item: Item, attribute: str, condim: int = 6) -> list[float]:
        first, second, spinning, rolling, other = item.leading(attribute, _PAIR_FRICTION).tolist()
        if (condim >= 3 and first != second) or (condim == 6 and rolling != other):
            self._tree.document.unread(item, "anisotropy")
        return [first, spinning, rolling]

    def _pair(self, item: Item) -> Pair:
        geoms, condim = self._tree.named_geoms, condim_of(item)
        if item.row("adhesion").any():
            self._tree.document.unread(item, "adhesion")
        law = Law.of(condim, self._override or self._friction(item, "friction", condim))
        return Pair(item, (geoms.get(item, "geom1"), geoms.get(item, "geom2")), law)

    def law(self, a: Surface, b: Surface) -> Law | None:
        """That of the higher priority; or else the larger condim, and the larger of each friction."""
        if not (self._is_on and (a.contype & b.conaffinity or b.contype & a.conaffinity)):
            return None
        if a.priority != b.priority:
            first = a if a.priority > b.priority else b
            return Law.of(first.condim, self._override or first.friction)
        return Law.of(max(a.condim, b.condim), self._override or list(map(self._mix, a.friction, b.friction)))

    def collides(self, geom: Geom) -> bool:
        """Or could, with a rule that a user adds."""
        return bool(geom.surface.contype or geom.surface.conaffinity or geom in self._paired)

    def grouped(self, geoms: Sequence[Geom]) -> list[list[Geom]]:
        """Those that collide, in groups that one rule always holds for. The largest comes first."""
        groups: dict[Hashable, list[Geom]] = {}
        for geom in filter(self.collides, geoms):
            groups.setdefault(geom if geom in self._paired else self.kind[geom.surface], []).append(geom)
        return sorted(groups.values(), key=len, reverse=True)
