"""A model's elements of one kind."""

import difflib
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar, overload

from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.elements.merged import why_merged
from polhode.errors import ModelError

T = TypeVar("T", bound=Element | Marker)


class UnknownNameError(ModelError, KeyError):
    def __init__(self, what: str, name: str, known: Iterable[str], reason: str = "") -> None:
        names = list(known)
        near = difflib.get_close_matches(str(name), names, 1)
        hint = (
            f"Did you mean {near[0]!r}?"
            if near
            else f"The names are: {', '.join(map(repr, names[:20])) or 'none'}."
        )
        super().__init__(f"The model has no {what} named {name!r}. {reason or hint}")

    def __str__(self) -> str:
        return self.args[0]


class Catalog(Generic[T]):
    """Index it by name or by position. Iterating gives the elements, unnamed ones included."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._all: list[T] = []
        self._named: dict[str, T] = {}
        self._merged: dict[str, Element] = {}  # The names of joints that became part of these bodies.

    def _refuse_taken(self, item: T) -> None:
        if item.name is not None and self._named.get(item.name, item) is not item:
            raise ModelError(
                f"{item!r}: the model already has a {self._kind} named {item.name!r}. Give it another name."
            )

    def _add(self, item: T) -> None:
        self._all.append(item)
        if item.name is not None:
            self._named[item.name] = item

    @overload
    def __getitem__(self, key: int | str) -> T: ...
    @overload
    def __getitem__(self, key: slice) -> list[T]: ...
    def __getitem__(self, key: int | str | slice) -> T | list[T]:
        if not isinstance(key, str):
            return self._all[key]
        if key not in self._named:
            if key in self._merged:
                raise UnknownNameError(self._kind, key, (), why_merged(key, self._merged[key]))
            raise UnknownNameError(self._kind, key, self._named)
        return self._named[key]

    def __contains__(self, key: object) -> bool:
        return key in self._named if isinstance(key, str) else any(key is item for item in self._all)

    def __iter__(self) -> Iterator[T]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def keys(self) -> list[str]:
        """The names."""
        return list(self._named)

    def __repr__(self) -> str:
        return repr(self._all)
