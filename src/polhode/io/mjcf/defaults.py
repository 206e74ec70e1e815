"""Default classes."""

from dataclasses import dataclass, field

from polhode.io.mjcf.document import Document, Item, Named
from polhode.io.mjcf.schema import ACTUATORS
from polhode.io.mjcf.settings import TURNS

_BY_NUMBER = (
    "size",
    "friction",
    "gear",
    "polycoef",
)  # Fewer numbers replace only the first of the default's.


def laid_over(defaults: dict[str, str], own: dict[str, str]) -> dict[str, str]:
    if any(name in own for name in TURNS):
        defaults = {name: text for name, text in defaults.items() if name not in TURNS}
    merged = defaults | own
    for name in (name for name in _BY_NUMBER if name in own and name in defaults):
        words = own[name].split()
        merged[name] = " ".join(words + defaults[name].split()[len(words) :])
    return merged


@dataclass
class Class:
    """The kinds of actuator build on each other's defaults, so theirs are kept as they are written."""

    attributes: dict[str, dict[str, str]] = field(default_factory=dict)  # By tag.
    actuators: list[list[Item]] = field(default_factory=lambda: [[]])  # By class, from the outermost to this.


class Defaults:
    def __init__(self, document: Document) -> None:
        self._classes = Named[Class]("default class")
        self.main = self._classes.add(document.root, Class(), "main")
        for item in document.root.each("default"):
            if item.word("class", "main") != "main":
                item.refuse("the outermost default has a class. Put it inside a <default> that has none.")
            self._fill(self.main, item)

    def _fill(self, own: Class, section: Item) -> None:
        for item in section.items:
            if item.name in ACTUATORS:
                if sum(other.name == item.name for other in section.items) > 1:
                    item.refuse(f"<{item.name}> is given twice in one class. Keep one.")
                own.actuators[-1].append(item)
            elif item.name != "default":
                own.attributes[item.name] = laid_over(own.attributes.get(item.name, {}), item.attributes)
        for item in section.each("default"):
            item.text("class")  # It refuses if there is none.
            inner = Class(dict(own.attributes), [*map(list, own.actuators), []])
            self._fill(self._classes.add(item, inner, item.word("class")), item)

    def class_of(self, item: Item, outer: Class | None = None, attribute: str = "class") -> Class:
        return self._classes.get(item, attribute) if item.has(attribute) else outer or self.main

    def complete(self, item: Item, outer: Class | None = None, tag: str = "") -> Item:
        """With the attributes of its own class, or else of the `outer` one."""
        defaults = self.class_of(item, outer).attributes.get(tag or item.name, {})
        return item.having(laid_over(defaults, item.attributes))
