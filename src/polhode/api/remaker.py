"""Making a model's elements again from their recipes, each on the new forms of those that it refers to."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar, cast

from polhode.api.container import Container
from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.elements.recipe import exchanged, parameters_of
from polhode.errors import ModelError

E = TypeVar("E", bound=Element)
# Two ways to say one thing: a change of either takes the other back.
_ALTERNATIVES = (
    {"mass", "density"},
    {"rotation", "quaternion_wxyz"},
    {"angular_velocity", "local_angular_velocity"},
)


class Remaker:
    """With a new `ground`, every element is made again. Otherwise only those that a change reaches are."""

    def __init__(
        self,
        source: Container,
        *,
        ground: Body | None = None,
        changed: tuple[Element, Mapping[str, object]] | None = None,
    ) -> None:
        self._source, self._changed, self._everything = source, changed, ground is not None
        self._new: dict[Element, Element] = {source.ground: ground or source.ground}
        self._begun: set[Element] = set()

    def element(self, key: Element) -> Element:
        """What it becomes. One that is no part of the source stays as it is."""
        if (old := self._source._member_for(key)) is None:
            return key
        if old not in self._new:
            if old in self._begun:
                raise ModelError(f"{old!r} would refer to itself. Give it elements that do not depend on it.")
            self._begun.add(old)
            self._new[old] = self.made(old)
            self.name_markers(old)
        return self._new[old]

    def marker(self, old: Marker) -> Marker:
        return old._on(self.element(old.body), named=True)

    def name_markers(self, old: Element) -> None:
        for marker in list(old._record.named_markers):
            self.marker(marker)

    def made(self, old: E) -> E:
        before = old._record.recipe.arguments(type(old).__init__)
        arguments = self._arguments(old, before)
        if arguments is before and not self._everything:
            return old
        _refuse_unknown(old, arguments)
        new = self._class_for(old)(**arguments)
        new._finish()
        new._record.take_over(old._record)
        self._relate(old, new)
        return cast(E, new)

    def _class_for(self, old: Element) -> type[Element]:
        return type(old)

    def _relate(self, old: Element, new: Element) -> None:
        new._record.recipe = replace(new._record.recipe, lineage=old._record.lineage)

    def _arguments(self, old: Element, arguments: dict[str, Any]) -> dict[str, Any]:
        if self._changed is not None and old is self._changed[0]:
            changes = self._changed[1]
            taken_back = {name for names in _ALTERNATIVES if names & changes.keys() for name in names}
            arguments = {name: x for name, x in arguments.items() if name not in taken_back} | dict(changes)
        return self._followed(arguments)

    def _followed(self, value: Any) -> Any:
        return exchanged(
            value, (Element, Marker), lambda x: self.marker(x) if isinstance(x, Marker) else self.element(x)
        )


def _refuse_unknown(element: Element, arguments: Mapping[str, object]) -> None:
    known = parameters_of(type(element).__init__)
    if any(parameter.kind is inspect.Parameter.VAR_KEYWORD for parameter in known.values()):
        return
    for name in arguments:
        if name not in known:
            raise ModelError(
                f"{element!r} cannot be made again with {name}=, which is none of its arguments. "
                f"They are: {', '.join(known)}."
            )
