"""What everything in a model has in common."""

import sys
import threading
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import FrameType
from typing import Any, ClassVar, Self, SupportsIndex
from weakref import WeakKeyDictionary

from polhode.arguments import Arguments
from polhode.compiler.surroundings import is_users_module
from polhode.elements.as_built import AsBuilt
from polhode.elements.equations import Equations, Term, World
from polhode.elements.marker import Marker, noting_its_call
from polhode.elements.node import Node
from polhode.elements.outline import Shell, Tube
from polhode.elements.recipe import Recipe
from polhode.symbolic.scalar import Array
from polhode.symbolic.tree import Bundle


@dataclass(eq=False)
class Origin:
    """Where a user's code made an element."""

    label: str
    kind: str
    file: str
    line: int
    is_added: bool = False


class _Latest(threading.local):
    """`not_added` of the ground of the model that this thread made last."""

    not_added: dict[Origin, None] | None = None


latest_model = _Latest()


class Record:
    """An element's bookkeeping, kept apart from the attributes that its law reads."""

    def __init__(self, given: Arguments, recipe: Recipe) -> None:
        self.given, self.recipe = given, recipe
        self.finished = False
        self.model: Any = None
        self.nodes: list[Node] = []
        self.sizes: list[Any] = []  # Lengths that are typical of the element.
        self.named_markers: list[Any] = []
        self.is_link = False  # Whether it is a body of the robot that the model was read from.
        self.active = True  # At the start.
        self.attendants: dict[Hashable, Element] = {}  # Hidden elements that a run adds for it.
        self.origin: Origin | None = None
        self.merged: dict[str, str] = {}  # A robot's fixed joints within this body, each with its child link.
        self.not_added: dict[Origin, None] = {}  # The elements made on this one that no model has been given.
        self.pieces: Any = None  # Its terms, taken apart by the system when first needed.

    @property
    def lineage(self) -> bytes:
        return self.recipe.lineage

    @cached_property
    def markers_for(self) -> WeakKeyDictionary[Marker, Marker]:
        """A body's own markers, by those of other bodies of its lineage that they stand for."""
        return WeakKeyDictionary()

    def take_over(self, other: "Record") -> None:
        """Be to a model what the other is, in all that no argument says."""
        self.is_link, self.merged, self.active = other.is_link, other.merged, other.active

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name != "markers_for"}
        return kept | {"pieces": None, "attendants": {}}


@dataclass
class Element(Bundle):
    """An element is a dataclass whose `_check` validates its fields. After that it cannot change."""

    kind: ClassVar[str] = "element"
    _not_in_law: ClassVar[tuple[str, ...]] = ("name", "_own")
    _many_termed: ClassVar[bool] = False  # Its terms all have the same outputs, which `_joined` combines.
    _meshed: ClassVar[bool] = False  # Its nodes stand for a continuum, whose highest modes mean nothing.
    _first_values: ClassVar[tuple[str, ...]] = ()  # The fields that give first values of what a run changes.
    _switch_rank: ClassVar[int] = 0  # Those of a higher one have their switches later, and always located.
    name: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        # Set in each class, so that @dataclass leaves them alone.
        cls.__eq__, cls.__hash__ = object.__eq__, object.__hash__  # type: ignore[method-assign]
        if "__repr__" not in vars(cls):
            cls.__repr__ = Element._label  # type: ignore[method-assign, assignment]
        for name in vars(cls).keys() & set(cls._first_values):
            setattr(cls, name, AsBuilt(name, vars(cls)[name]))
        for name, method in list(vars(cls).items()):
            if name[0] != "_" and getattr(method, "__annotations__", {}).get("return") is Marker:
                setattr(cls, name, noting_its_call(method))

    def __new__(cls, *positional: Any, **keywords: Any) -> Self:
        element = super().__new__(cls)
        if positional or keywords:
            vars(element)["_own_recipe"] = Recipe.of(positional, keywords)
        return element

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """It travels with its model, and so arrives as a part of the model that it is sent beside."""
        if "_own" not in vars(self) or (model := self._record.model) is None:
            return super().__reduce_ex__(protocol)
        return _member, (model, self._record.lineage)

    def __post_init__(self) -> None:
        self._finish()
        self._note_origin()

    def _waiting_lists(self) -> list[dict[Origin, None]]:
        """Where it waits to be added: on what it needs, or else on the latest model."""
        lists = [needed._record.not_added for needed in self._needs()]
        return lists if lists or latest_model.not_added is None else [latest_model.not_added]

    def _note_origin(self) -> None:
        frame = sys._getframe(1)
        while frame.f_back is not None and frame.f_code.co_name.endswith("init__") and _is_in(frame, self):
            frame = frame.f_back
        if is_users_module(frame.f_globals.get("__name__")):
            self._record.origin = Origin(self._label(), self.kind, frame.f_code.co_filename, frame.f_lineno)
            for waiting in self._waiting_lists():
                waiting[self._record.origin] = None

    def _note_added(self) -> None:
        if (origin := self._record.origin) is not None:
            origin.is_added = True  # It may be waiting on a model that is no longer the latest.
            for waiting in self._waiting_lists():
                waiting.pop(origin, None)

    def _finish(self) -> None:
        record = self._record
        if not record.finished:
            record.given.name(self.name)
            self._check(record.given)
            record.finished = True
            self._keep_groups()

    def _keep_groups(self) -> None:
        """Elements may be listed by a generator or a catalog, which give others the next time."""
        recipe = self._record.recipe
        if groups := {name: x for name in recipe.keywords if _is_group(x := vars(self).get(name))}:
            self._record.recipe = replace(recipe, keywords=recipe.keywords | groups)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_own" in vars(self) and self._record.finished:
            raise AttributeError(
                f"{self._label()}: {name} cannot be changed once the element is built. Give it as a "
                f"Parameter, and change that parameter's value; or use model.replace(element, {name}=...)."
            )
        object.__setattr__(self, name, value)

    @property
    def _record(self) -> Record:
        if "_own" not in vars(self):
            named = "" if self.name is None else f" {self.name!r}"
            recipe = vars(self).pop("_own_recipe", None) or Recipe((), {})
            vars(self)["_own"] = Record(Arguments(type(self).__name__ + named), recipe)
        return vars(self)["_own"]

    def _label(self) -> str:
        return self._record.given.label

    def _parts(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._not_in_law}

    def _owned(self, node: Node) -> Node:
        self._record.nodes.append(node)
        return node

    def _check(self, given: Arguments) -> None:
        """Validate and convert the fields, and make the nodes."""

    def _needs(self) -> Sequence["Element"]:
        """The elements that must be in the same model."""
        return ()

    def _markers(self) -> dict[str, Any]:
        """Where it is attached, by role. Its `force` and `torque` act on the last."""
        return {}

    def _outline(self) -> Tube | Shell:
        """By what it touches, if it is `_meshed`."""
        raise NotImplementedError

    def _vertices_under(self, marker: Marker) -> list[int]:
        """Those of its `Shell` that a marker holds on to."""
        return []

    def _welded_ends(self) -> tuple[Marker, ...]:
        """If it locks every freedom between two markers: those, which its law has as `_ends`."""
        return ()

    def _coordinate_unit(self) -> str | None:
        """Either m or rad, if its coordinates or deflections are all of one kind."""
        return None

    def _terms(self) -> Sequence[Term]:
        return [Term(_own_law, (self,))]

    def _equations(self, world: World) -> Equations:
        """The law. Here `self` is a symbolic copy, whose markers are frames."""
        raise NotImplementedError

    def _why_not_finite(self) -> str:
        """The cause and the remedy, to follow its name, if its law has no value at some state."""
        return (
            "gives NaN or infinity. Look for a division by zero, or a root or logarithm of a negative number, "
            "in its law; or for an index or an interpolator that has left its range."
        )

    def _joined(self, outputs: dict[str, Array], position: Array) -> dict[str, Array]:
        """If it is `_many_termed`: its outputs, from arrays by time and term, and its last marker's path."""
        raise NotImplementedError

    def _reading(self) -> Any:
        """What a user's function gets for this element in `reads=`, if it may be listed there."""
        raise NotImplementedError


def _member(model: Any, lineage: bytes) -> Element:
    return model._members[lineage]


def _is_group(value: object) -> bool:
    """Whether it is a tuple of elements or markers, or of such tuples."""
    return type(value) is tuple and any(isinstance(x, (Element, Marker)) or _is_group(x) for x in value)


def _is_in(frame: FrameType, element: Element) -> bool:
    """Whether the frame is that of one of the element's methods."""
    return frame.f_locals.get("self") is element


def _own_law(world: World, element: Element) -> Equations:
    return element._equations(world)
