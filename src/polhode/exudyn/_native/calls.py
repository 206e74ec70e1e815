"""Users' functions with Exudyn's signatures, inside laws.

Such a function may ask `mbs` for any output. What it asks for is learnt from tracing it: a first trace
notes what is missing, and the model is then built again with those things passed in.
"""

import contextlib
import io
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from polhode.compiler.branches import Tracer, UntraceableError
from polhode.compiler.surroundings import Surroundings, Variable
from polhode.compiler.user_function import Returns, call_user
from polhode.elements.equations import World
from polhode.errors import ModelError
from polhode.exudyn import _rotations as rot
from polhode.exudyn._files import SHARED
from polhode.exudyn._items import Item
from polhode.exudyn._layout import Coordinates
from polhode.exudyn._names import unsupported
from polhode.exudyn._nodes import Motion
from polhode.exudyn._views import Place, View
from polhode.symbolic.scalar import Array, Scalar, active_interpreter
from polhode.symbolic.tree import Bundle

if TYPE_CHECKING:
    from polhode.exudyn._system import MainSystem

Key = tuple[Any, ...]
PRE_STEP = ("pre-step",)
_MOST_COORDINATES = 120  # That a function may read, since it is one dense kernel.


@dataclass
class Plan:
    """What has been learnt about a system's functions. It is `stale` if the present model lacks some of it."""

    step: float = 0.0
    pre_step: Any = None  # If it is to be compiled.
    may_stop: bool = False
    reads: dict[Key, dict[Key, None]] = field(default_factory=dict)  # By function.
    held: dict[Key, Array] = field(default_factory=dict)  # Of (category, index, parameter), or of a variable.
    variables: dict[Key, Variable] = field(default_factory=dict)
    stepped_offsets: set[int] = field(
        default_factory=set
    )  # Constraints whose function is called once a step.
    call_back: bool = False  # Whether what functions read changes in ways that cannot be held.
    tracing: bool = False
    stale: bool = False

    def hold(self, key: Key, value: Any) -> None:
        self.held[key], self.stale = np.array(value, dtype=float), True


class Call(Bundle):
    """`reads` maps a key to a function and to what that takes a reading from in the law."""

    def __init__(self, function: "Function", reads: dict[Key, tuple[Callable[..., Any], Any]]) -> None:
        self.function, self.reads = function.closure(), reads

    def __call__(
        self, world: World, given: dict[str, Any], returns: Returns, *, smooth: str = "", ahead: Any = 0.0
    ) -> Array:
        seen = {key: read(world, source) for key, (read, source) in self.reads.items()}
        return call_user(self.function, (world.t + ahead, given, seen), returns, smooth=smooth)


class Inside(View):
    """What a function sees of its system: one instant, in symbols or in numbers."""

    dtype = object

    def __init__(self, function: "Function", t: Any, seen: dict[Key, Any]) -> None:
        super().__init__(function.system, rot.numbers([t]))
        self._function, self._seen, self.plan = function, seen, function.plan
        self.written: dict[Key, Any] = {}

    def _read(self, key: Key, stand_in: Callable[[View], Any]) -> Any:
        if key in self._seen:
            parts = self._seen[key]
            if isinstance(parts, dict):
                return _Outputs({name: rot.numbers([x]) for name, x in parts.items()}, self)
            return [rot.numbers([x]) for x in parts]
        self.plan.reads.setdefault(self._function.key, {})[key] = None
        self.plan.stale = True
        if not self.plan.tracing:
            raise ModelError(f"{self._function.label} has begun to read another output. Solve again.")
        return stand_in(self._function.start)

    def node(self, node: Item) -> tuple[Array, Array]:
        if node.kind == "NodePointGround":
            return np.zeros((1, 0)), np.zeros((1, 0))
        return self._read(("node", node.index), lambda start: start.node(node))

    def node_motion(self, node: Item) -> Motion:
        if node.kind in ("NodePointGround", "NodePoint", "NodePoint2D", "NodeRigidBody2D"):
            return super().node_motion(node)
        return Motion(*self._read(("frame", node.index), lambda start: start.node_motion(node)))

    def place(self, place: Place) -> Motion:
        return Motion(*self._read(("place", place), lambda start: start.place(place)))

    def law(self, item: Item) -> dict[str, Array]:
        return self._read(("law", item.category, item.index), lambda _: _Outputs({}, None))

    def section(self, beam: Item, x: float) -> dict[str, Array]:
        return self._read(("section", beam.index, x), lambda _: _Outputs({}, None))

    def _refuse(self, what: str) -> NoReturn:
        if self._function.key == PRE_STEP:
            raise UntraceableError(f"it reads {what}")
        unsupported(
            f"{self._function.label}: reading {what} in a user function",
            "Read it in a pre-step function, and pass it on through mbs.variables.",
        )

    def node_acceleration(self, node: Item) -> NoReturn:
        self._refuse(f"the acceleration of {node.label}")

    def place_acceleration(self, place: Place) -> NoReturn:
        self._refuse("an acceleration")

    def multipliers(self, item: Item) -> NoReturn:
        self._refuse(f"the reaction of {item.label}")

    def kinetic_and_elastic(self, body: Item) -> NoReturn:
        self._refuse(f"the energy of {body.label}")

    def table(self, layout: Any, *, accelerations: bool = True, multipliers: bool = True) -> Coordinates:
        if layout.sizes["ODE2"] > _MOST_COORDINATES:
            self._refuse(f"more than {_MOST_COORDINATES} coordinates at once")
        table = super().table(layout, accelerations=accelerations, multipliers=multipliers)
        return Coordinates(*map(rot.numbers, vars(table).values()))

    def parameter(self, item: Item, name: str) -> Any:
        key = item.category, item.index, name
        if key in self.written:
            return self.written[key]
        if key not in self.plan.held:
            return item.get(name)
        return self._read(("held", key), lambda _: [self.plan.held[key][None]])[0][0]

    def set_parameter(self, item: Item, name: str, value: Any, *, holdable: bool) -> None:
        if self._function.key != PRE_STEP:
            self.refuse_change(f"setting {name} of {item.label}")
        if not holdable:
            raise UntraceableError(
                f"{name} of {item.label} cannot change without the model being built again"
            )
        if np.shape(value) != np.shape(item[name]):
            item.refuse(f"{name} is set to {np.size(value)} number(s). Give {np.size(item[name])}.")
        if (key := (item.category, item.index, name)) not in self.plan.held:
            self.plan.hold(key, item[name])
        self.written[key] = value

    def refuse_change(self, what: str) -> NoReturn:
        if self._function.key == PRE_STEP:
            raise UntraceableError(f"{what} needs Python")
        unsupported(f"{self._function.label}: {what} in a user function", "Do that in a pre-step function.")


class _Outputs(dict[str, Array]):
    """A law's outputs. With no view it stands in for any, until they are passed in."""

    def __init__(self, outputs: dict[str, Array], view: Inside | None) -> None:
        super().__init__(outputs)
        self._view = view

    def __missing__(self, name: str) -> Array:
        if self._view is None:
            raise UntraceableError("its inputs are still being found")
        self._view._refuse(f"the {name} of that item")


@dataclass
class Function:
    """`call(t, values)` calls the user's `function` with the item's `fixed` values and those that the law gives."""

    system: "MainSystem"
    plan: Plan
    start: View
    key: Key
    label: str
    function: Any
    call: Callable[[Any, dict[str, Any]], Any]
    fixed: dict[str, Any]

    def closure(self) -> Callable[..., Any]:
        """The tracer watches what a closure holds: here the user's function and the scripts' dictionaries."""
        watched = self.function, self.system.variables, self.system.sys, *SHARED

        def traced(t: Any, given: dict[str, Any], seen: dict[Key, Any]) -> Any:
            assert watched
            if self.plan.call_back and isinstance(active_interpreter(), Tracer):
                raise UntraceableError("it reads what a pre-step or sensor function changes")
            if self.plan.tracing and self.plan.stale and not isinstance(active_interpreter(), Tracer):
                raise ModelError("A trace that will be made again needs no check.")
            with self._inside(t, seen) as view:
                if self.key == PRE_STEP:
                    return self._pre_step(view, t, seen)
                return self.call(t, self.fixed | given)

        traced.__wrapped__ = self.function  # type: ignore[attr-defined]
        return traced

    @contextlib.contextmanager
    def _inside(self, t: Any, seen: dict[Key, Any]) -> Iterator[Inside]:
        held = [
            (x, x.get(), seen[k]) for key, x in self.plan.variables.items() if (k := ("held", key)) in seen
        ]
        view, outer = Inside(self, t, seen), self.system._inside
        self.system._inside = view
        try:
            for variable, before, (value,) in held:
                variable.set(_like(before, value))
            yield view
        finally:
            self.system._inside = outer
            for variable, before, _ in held:
                variable.set(before)

    @cached_property
    def _around(self) -> Surroundings:
        return Surroundings(self.function)

    def _pre_step(self, view: Inside, t: Any, seen: dict[Key, Any]) -> list[Any]:
        """Whether to go on, and then every held value, as the function leaves it."""
        around, store = self._around, self.system.variables
        if around.opaque or any(name in ("open", "input", "sleep") for _, name in around.variables):
            raise UntraceableError("it reaches an object whose changes cannot be seen")
        before = {key: (variable, variable.get()) for key, (variable, _) in around.variables.items()}
        before |= {(id(store), name): (Variable(store, name), value) for name, value in store.items()}
        try:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                going = self.function(self.system, t)
            if printed.tell():
                raise UntraceableError("it prints")
            self._note_variables(before)
            if going is not True and going is not None and not self.plan.may_stop:
                self.plan.may_stop = self.plan.stale = True
            values = [going is None or going]
            for key in (key[1] for key in seen if key[0] == "held"):
                variable = self.plan.variables.get(key)
                value = view.written.get(key, seen["held", key][0]) if variable is None else variable.get()
                values += list(np.array(value, dtype=object).flat)
            return values
        finally:
            for name in [name for name in store if (id(store), name) not in before]:
                del store[name]
            for variable, value in before.values():
                if variable.get() is not value and not callable(value):
                    variable.set(value)

    def _note_variables(self, before: dict[Key, tuple[Variable, Any]]) -> None:
        store = self.system.variables
        new: dict[Key, tuple[Variable, Any]] = {
            (id(store), name): (Variable(store, name), None)
            for name in store
            if (id(store), name) not in before
        }
        for key, (variable, old) in (before | new).items():
            if (now := variable.get()) is old or key in self.plan.variables or callable(old):
                continue
            # The function could tell a number from a flag, from None, or from a variable that is not yet there.
            if not (_is_numeric(old) and _is_numeric(now) and np.shape(old) == np.shape(now)):
                raise UntraceableError(
                    f"it sets {variable.name or 'a variable'}, which does not always hold numbers"
                )
            self.plan.variables[key] = variable
            self.plan.hold(key, old)


def _like(before: Any, value: Any) -> Any:
    """A held value in the type that its variable had."""
    if isinstance(value, np.ndarray):
        return value.tolist() if isinstance(before, list) else value.copy()
    return (
        int(value) if isinstance(before, int) and isinstance(value, float) and value.is_integer() else value
    )


def _is_numeric(value: Any) -> bool:
    if isinstance(value, (list, np.ndarray)):
        return all(map(_is_numeric, value))
    if isinstance(value, float):
        return not math.isnan(value)
    return isinstance(value, (int, np.number, Scalar)) and not isinstance(value, bool)
