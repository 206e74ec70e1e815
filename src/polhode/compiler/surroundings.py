"""The variables that a function can reach: its globals, its closure, and what those hold."""

import dis
import functools
import io
import random
import sys
import types
from collections import deque
from collections.abc import Callable, Iterator, MutableMapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polhode.symbolic.scalar import Scalar
from polhode.symbolic.tree import Bundle

_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "pandas", "polhode", "numba", "matplotlib"}
_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, Scalar, Bundle)
_MISSING = object()
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
# Code without these instructions and names, and with no operator such as +=, writes nothing outside itself.
_WRITING = frozenset(
    {
        "STORE_GLOBAL",
        "STORE_DEREF",
        "STORE_ATTR",
        "STORE_SUBSCR",
        "STORE_SLICE",
        "DELETE_SUBSCR",
        "DELETE_ATTR",
    }
    | {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "setattr", "__setitem__"}
    | {"pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse", "rotate", "heappush"}
    | {"heappop", "fill", "put", "copyto", "out"}
)
# Larger containers would take too long to compare in every call.
_MOST_ITEMS, _MOST_NUMBERS = 256, 1 << 14  # An array's numbers are far quicker to compare.


@dataclass(frozen=True)
class Variable:
    """A name in a namespace, or a closure's cell (whose `name` is None)."""

    holder: Any
    name: str | None

    def get(self) -> Any:
        if self.name is None:
            try:
                return self.holder.cell_contents
            except ValueError:
                return _MISSING
        if isinstance(self.holder, dict):
            return self.holder.get(self.name, _MISSING)
        return getattr(self.holder, self.name, _MISSING)

    def own(self) -> Any:
        """As `get`, except that what a class only inherits is missing."""
        inherited = isinstance(self.holder, type) and self.name not in vars(self.holder)
        return _MISSING if inherited else self.get()

    def set(self, value: Any) -> None:
        if isinstance(self.holder, dict):
            if value is _MISSING:
                self.holder.pop(self.name, None)
            else:
                self.holder[self.name] = value
        elif value is _MISSING:
            delattr(self.holder, self.name or "cell_contents")
        else:
            setattr(self.holder, self.name or "cell_contents", value)

    @property
    def identity(self) -> tuple[int, str | None]:
        return id(self.holder), self.name


class _Names(NamedTuple):
    used: frozenset[str]  # Globals.
    attributes: frozenset[str]
    assigned: frozenset[str]  # Outer variables and attributes.
    writes: bool


@functools.lru_cache(maxsize=1024)
def _names(code: types.CodeType) -> _Names:
    used, assigned, attributes = set(), set(), set(code.co_names)
    writes = not _WRITING.isdisjoint(attributes)
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL"):
            used.add(instruction.argval)
        if instruction.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
            assigned.add(instruction.argval)
        in_place = instruction.opname == "BINARY_OP" and instruction.argrepr.endswith("=")
        writes |= in_place or instruction.opname in _WRITING
    for inner in code.co_consts:
        writes |= isinstance(inner, tuple) and "out" in inner  # The names of a call's keywords.
        if isinstance(inner, types.CodeType):
            more = _names(inner)
            used, attributes, assigned = (
                used | more.used,
                attributes | more.attributes,
                assigned | more.assigned,
            )
            writes |= more.writes
    return _Names(frozenset(used), frozenset(attributes), frozenset(assigned), writes)


def is_users(thing: Any) -> bool:
    """Whether a function, class or module is from outside Python's library and the scientific ones."""
    module = thing.__name__ if isinstance(thing, types.ModuleType) else getattr(thing, "__module__", None)
    return is_users_module(module)


def is_users_module(name: str | None) -> bool:
    return (name or "").partition(".")[0] not in _LIBRARIES or (name or "").startswith("polhode.demos")


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, (int, float, str)) and a == b)


def _contents(container: Any) -> Any:
    if isinstance(container, np.ndarray):
        return container.copy()
    if isinstance(container, MutableMapping):
        return [x for pair in container.items() for x in pair]
    return list(container)


class Store:
    """A variable, or the items of a container: one place to which a function may write."""

    def __init__(self, place: Any, name: str | None, first: Any = None) -> None:
        self.place, self._first, self.is_named = place, first, name is not None
        self.name = name or f"a {type(place).__name__} outside itself"

    def read(self) -> Any:
        return [self.place.get()] if isinstance(self.place, Variable) else _contents(self.place)

    def put(self, contents: Any) -> None:
        if self.changed_items(self.read(), contents):
            if isinstance(self.place, Variable):
                self.place.set(contents[0])
            else:
                _refill(self.place, contents)

    def glance(self) -> Any:
        """Its contents; or only their count, if they are many."""
        most = _MOST_NUMBERS if isinstance(self.place, np.ndarray) else _MOST_ITEMS
        many = not isinstance(self.place, Variable) and _count(self.place) > most
        return _count(self.place) if many else self.read()

    def entries(self) -> set[int]:
        """If it is a list that has grown, as a log does: the ids of the containers in its earlier entries."""
        if not isinstance(self.place, (list, deque)) or len(self.place) <= len(self._first):
            return set()
        found, pending = set(), list(self._first)
        while pending:
            if isinstance(item := pending.pop(), (tuple, list, dict, np.ndarray)) and id(item) not in found:
                found.add(id(item))
                pending += (
                    item.values() if isinstance(item, dict) else item if type(item) is not np.ndarray else ()
                )
        return found

    def whole(self, glance: Any) -> Any:
        return self._first if isinstance(glance, int) else glance

    @staticmethod
    def changed_items(before: Any, after: Any) -> list[int]:
        """Their places in the contents, or -1 for all."""
        if isinstance(before, int) or isinstance(after, int):
            return [] if type(before) is type(after) and before == after else [-1]
        if isinstance(before, np.ndarray):
            if before.tobytes() == after.tobytes():
                return []
            few = before.dtype != object and before.size <= _MOST_ITEMS
            return np.flatnonzero(before != after).tolist() if few else [-1]
        if len(before) != len(after):
            return [-1]
        return [
            k for k, (a, b) in enumerate(zip(before, after, strict=True)) if a is not b and not _same(a, b)
        ]


def _count(container: Any) -> int:
    return container.size if isinstance(container, np.ndarray) else len(container)


class Surroundings:
    """A snapshot of all that a function can read or write outside itself."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self.opaque = False  # Whether it reaches a library's object, in which a change cannot be seen.
        self.may_write = self.reaches_an_iterator = False
        self.is_stepped = False  # Whether it is of an Exudyn script, where functions may keep a state.
        self.generators: list[Any] = []  # Of random numbers, and the functions that make those.
        self._called: dict[int, str] = {}  # The name of a variable that holds each thing.
        self._variable_names: dict[tuple[int, str | None], str] = {}
        self.variables: dict[tuple[int, str | None], tuple[Variable, Any]] = {}
        self.containers: dict[int, tuple[Any, Any]] = {}
        self._assigned: set[tuple[int, str | None]] = set()
        self._attributes: set[str] = set()
        self._namespaces: list[Any] = []
        self._assigned_names: set[str] = set()
        seen: dict[int, Any] = {}
        pending = [function]
        while pending:
            thing = pending.pop()
            if not isinstance(thing, _PLAIN) and id(thing) not in seen:
                seen[id(thing)] = thing
                pending.extend(self._visit(thing))
            if not pending:  # Only now is it known which attributes of modules and classes are used.
                pending.extend(self._visit_namespaces())

    def _note(self, variable: Variable, name: str) -> Any:
        value = variable.get()
        self.variables[variable.identity] = variable, value
        self._variable_names[variable.identity] = self._called[id(value)] = name
        if name in self._assigned_names:
            self._assigned.add(variable.identity)
        return value

    def _visit(self, thing: Any) -> Iterator[Any]:
        self._classify(thing)
        if isinstance(thing, types.FunctionType):
            if is_users(thing):
                used, attributes, assigned, writes = _names(thing.__code__)
                self.may_write |= writes
                self._attributes |= attributes
                self._assigned_names |= assigned
                yield from (self._note(Variable(thing.__globals__, name), name) for name in used)
                yield from (thing.__defaults__, thing.__kwdefaults__)
                self._namespaces.append(thing)
                if thing.__name__ in (*used, *thing.__code__.co_freevars):  # It may give itself attributes.
                    for name in assigned & attributes - vars(thing).keys():
                        self._note(Variable(thing, name), name)
            for name, cell in zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True):
                yield (
                    self._note(Variable(cell, None), name) if is_users(thing) else Variable(cell, None).get()
                )
        elif isinstance(thing, types.MethodType):
            yield from (thing.__func__, thing.__self__, type(thing.__self__))
        elif isinstance(thing, functools.partial):
            yield from (thing.func, thing.args, thing.keywords)
        elif isinstance(thing, (staticmethod, classmethod, property)):
            yield thing.fget if isinstance(thing, property) else thing.__func__
        elif isinstance(thing, (types.ModuleType, type)):
            self._namespaces.extend(filter(is_users, getattr(thing, "__mro__", (thing,))))
        elif isinstance(thing, tuple):
            yield from thing
        elif isinstance(thing, (list, dict, set, deque, np.ndarray)):
            self.containers[id(thing)] = thing, _contents(thing)
            if not isinstance(thing, np.ndarray):
                yield from self.containers[id(thing)][1]
        elif is_users(type(thing)) or isinstance(thing, types.SimpleNamespace):
            if (own := getattr(thing, "__dict__", None)) is not None:
                self._called[id(own)] = f"an attribute of {self._called.get(id(thing), type(thing).__name__)}"
            yield from (type(thing), own)
            for name in getattr(type(thing), "__slots__", ()):
                yield self._note(Variable(thing, name), name)
        elif not (thing is _MISSING or callable(thing) or type(thing).__module__.startswith("polhode")):
            self.opaque = True

    def _classify(self, thing: Any) -> None:
        is_method = isinstance(thing, (types.MethodType, types.BuiltinMethodType))
        owner = thing.__self__ if is_method else thing
        if isinstance(owner, types.ModuleType):
            module = owner.__name__
        else:
            module = str(getattr(owner if callable(owner) else type(owner), "__module__", ""))
        self.is_stepped |= module.startswith("polhode.exudyn")
        if (
            isinstance(owner, _GENERATORS)
            or module.startswith("numpy.random")
            or module in ("random", "secrets")
        ):
            self.generators.append(owner)
        self.reaches_an_iterator |= isinstance(owner, Iterator) and not isinstance(owner, io.IOBase)

    def _visit_namespaces(self) -> Iterator[Any]:
        for namespace in self._namespaces:
            for name in (self._attributes | {"__call__"}) & vars(namespace).keys():
                if (id(namespace), name) not in self.variables:
                    self._note(Variable(namespace, name), name)
                    yield vars(namespace)[name]

    def _changes(self) -> Iterator[Callable[[], None]]:
        """For each thing that has changed since the snapshot, a function that puts it back."""
        for variable, value in self.variables.values():
            now = variable.get()
            if not _same(now, value) and not (isinstance(now, types.MethodType) and now == value):
                yield functools.partial(variable.set, value)
        for container, before in self.containers.values():
            if isinstance(container, np.ndarray):
                same = container.tobytes() == before.tobytes()
            else:
                now = _contents(container)
                same = len(now) == len(before) and all(map(_same, now, before))
            if not same:
                yield functools.partial(_refill, container, before)

    def mentions(self, names: frozenset[str]) -> bool:
        """Whether the function, or one that it reaches, uses a global or an attribute of one of these names."""
        return not names.isdisjoint(self._attributes)

    def holders(self) -> Iterator[Variable]:
        """Every place that holds a value: the variables, and the items of dictionaries and objects."""
        yield from (variable for variable, _ in self.variables.values())
        for container, _ in self.containers.values():
            if isinstance(container, dict):
                yield from (Variable(container, key) for key in list(container) if isinstance(key, str))

    def stores(self) -> list[Store]:
        """Where it may write: the variables, the containers that they hold, and then the rest from the smallest."""
        if not self.may_write:
            return []
        stores = [Store(self.variables[key][0], self._variable_names[key]) for key in self._assigned]
        for container, contents in sorted(self.containers.values(), key=lambda pair: _count(pair[0])):
            stores.append(Store(container, self._called.get(id(container)), contents))
        return sorted(stores, key=lambda store: not store.is_named)

    def reaches(self, store: Store) -> bool:
        place = store.place
        return (
            place.identity in self.variables if isinstance(place, Variable) else id(place) in self.containers
        )

    def functions(self) -> list[types.FunctionType]:
        return [namespace for namespace in self._namespaces if isinstance(namespace, types.FunctionType)]

    def again(self) -> "Surroundings":
        return Surroundings(self._function)

    def changed(self) -> bool:
        return next(self._changes(), None) is not None

    def restore(self) -> bool:
        """Undo every change, and say whether there was one."""
        changes = list(self._changes())
        for undo in changes:
            undo()
        return bool(changes)

    def may_be_changed_by(self, other: "Surroundings") -> bool:
        shared = self.containers.keys() & other.containers.keys()
        return bool(shared or self.variables.keys() & other._assigned)


def _refill(container: Any, contents: Any) -> None:
    if isinstance(container, np.ndarray):
        container[...] = contents
        return
    container.clear()
    if isinstance(container, dict):
        container.update(
            dict(zip(contents[::2], contents[1::2], strict=True))
        )  # A Counter would count pairs.
    else:
        (container.update if isinstance(container, set) else container.extend)(contents)
