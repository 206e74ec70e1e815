"""A model at one moment: its structure, and its numbers with the parameters' values filled in."""

import gc
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from polhode.compiler.callback import Callback
from polhode.compiler.surroundings import Surroundings
from polhode.elements.element import Element
from polhode.symbolic.graph import evaluate, walk
from polhode.symbolic.parameter import Parameter, leaf_value, overriding, parameters_in, value_of
from polhode.symbolic.scalar import Array, Scalar
from polhode.symbolic.tables import Following
from polhode.symbolic.tree import numbers_in
from polhode.system.header import GRAVITY, HEADER
from polhode.system.law import Law, LawBook
from polhode.system.piece import pieces_of
from polhode.system.structure import Inventory, Structure, signature


class System:
    """Nothing that happens to the model later changes a system."""

    def __init__(self, structure: Structure, laws: list[Law], gravity: Array, book: LawBook) -> None:
        self.structure, self.layout, self.elements = structure, structure.layout, structure.elements
        self.laws, self.gravity, self.book = laws, gravity, book
        for element in self.elements:
            element._record.given.recheck()
        self.data = [numeric(table) for table in self.tables()]
        self.as_built = self.layout.as_built(gravity)
        lifted = [x for law in laws for x in law.sources if isinstance(x, Scalar)]
        tables = [x._payload for x in lifted if isinstance(x._payload, Following)]
        self.followed = [x for table in tables for x in table.sources]  # What its tables are made from.
        self.parameters = {
            p: p.value
            for p in (
                *_own_parameters(structure),
                *parameters_in([*lifted, *gravity, *self.followed]),
                *structure.held_parameters,
            )
        }
        self.derived: dict[Any, Any] = {}  # What formulations work out from the numbers, and keep.
        self.length = float(self.length_by(value_of))

    def tables(self) -> list[list[list[Any]]]:
        """For each batch and term, its data with the parameters still in them."""
        shape_of = self.structure.inventory.shape_of
        return [
            [
                [x for piece in pieces for x in self.laws[shape_of[id(piece)]].data(piece)]
                for pieces in batch.pieces
            ]
            for batch in self.structure.batches
        ]

    @property
    def as_built_gravity(self) -> Array:
        return self.as_built[GRAVITY:HEADER].copy()

    def parameters_at(self, x: Array) -> dict[Parameter, float]:
        """With those that change during a run as they are at x."""
        held = self.structure.held_parameters
        return self.parameters | {p: x.item(place) for p, place in held.items()} if held else self.parameters

    def refuse_values(self, values: Mapping[Parameter, float], changed: Iterable[Parameter]) -> None:
        """Run again those of the elements' checks that the changed parameters take part in."""
        derived = self.structure.derived
        if Parameter not in derived:
            checks: dict[Parameter, list[tuple[Callable[..., None], tuple[object, ...]]]] = {}
            for check in (check for element in self.elements for check in element._record.given.kept):
                for parameter in parameters_in(numbers_in(check[1])):
                    checks.setdefault(parameter, []).append(check)
            derived[Parameter] = checks
        with overriding(values):
            for check, given in {id(x): x for p in changed for x in derived[Parameter].get(p, ())}.values():
                check(*map(value_of, given))

    def put_constants(self, x: Array) -> None:
        """Make a state of a system with other parameter values one of this system."""
        x[GRAVITY:HEADER] = self.as_built[GRAVITY:HEADER]

    def length_by(self, value_of: Callable[[Array], Array]) -> Any:
        """The size of the model's largest part, or zero if it has only points."""
        sizes = [size for element in self.elements for size in element._record.sizes]
        pieces = [piece for element in self.elements for piece in pieces_of(element)]
        levers = [m._offset for piece in pieces for m in piece.markers if m.body._record.nodes]
        lever = np.linalg.norm(value_of(np.array(levers)), axis=-1).max(axis=-1) if levers else 0.0
        return np.maximum(lever, value_of(np.array([0.0, *sizes])).max(axis=-1))

    @cached_property
    def callbacks(self) -> list[Callback]:
        return [use.callback for law in self.laws for use in law.uses if use.callback is not None]

    @property
    def has_hidden_jumps(self) -> bool:
        """Whether a force may jump with no switch: in a callback, or at a kink in an inertia that is no body's."""
        energies = numbers_in([law.form["inertia"] for law in self.laws if "drift" in law.form["inertia"]])
        return bool(self.callbacks) or any(x._operation == "below" for x in walk(energies))

    @cached_property
    def surroundings(self) -> list[Surroundings]:
        return [use.surroundings for law in self.laws for use in law.uses]

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two systems, in any process, only if their equations are."""
        payloads = [x._payload for law in self.laws for x in law.sources if isinstance(x, Scalar)]
        tables = [payload for payload in payloads if isinstance(payload, np.ndarray)]
        addresses = [table.ctypes.data for table in tables] + [
            callback.address for callback in self.callbacks
        ]
        digest = hashlib.sha256(" ".join(batch.identity for batch in self.structure.batches).encode())
        data = [np.where(np.isin(block, addresses), 0.0, block) for block in self.data]
        slots = self.structure.node_slots
        combined = [self.layout.reach(own[own < 0][[k]]) for own in slots for k in range((own < 0).sum())]
        wiring = [np.maximum(own, -1) for own in slots] + [array for pair in combined for array in pair]
        built = np.delete(self.as_built, [*self.structure.held_parameters.values()])
        for array in (*data, *tables, *wiring, built):
            digest.update(array.tobytes())
        return digest.hexdigest()

    @cached_property
    def lifted(self) -> list[Any]:
        return _lifted(self.laws)


def numeric(table: list[list[Any]]) -> Array:
    """Rows of numbers, parameters, tables and callbacks as a kernel's data."""

    def number(leaf: Scalar) -> float:
        value = leaf_value(leaf)
        if isinstance(value, np.ndarray):
            return value.ctypes.data
        return value.address if isinstance(value, Callback) else value

    flat = [x for row in table for x in row]
    if any(isinstance(x, Scalar) for x in flat):
        flat = evaluate(flat, number)
    return np.array(flat, dtype=float).reshape(len(table), -1)


def _own_parameters(structure: Structure) -> list[Parameter]:
    if "parameters" not in structure.derived:
        checked = [values for element in structure.elements for _, values in element._record.given.kept]
        structure.derived["parameters"] = parameters_in(numbers_in(checked))
    return structure.derived["parameters"]


def _lifted(laws: list[Law]) -> list[Any]:
    def comparable(value: Any) -> Any:
        return value.tobytes() if isinstance(value, np.ndarray) else value

    open_laws = [law for law in laws if law.uses]
    return [
        comparable(leaf_value(x)) if isinstance(x, Scalar) else x for law in open_laws for x in law.sources
    ]


_tracing = threading.RLock()  # A trace swaps names in a function's module, which another must not see.


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many small objects and frees none, whose time the collector would double."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class Freezer:
    """Makes a model's system, and reuses as much of the last one as is still true."""

    def __init__(self, book: LawBook | None = None) -> None:
        self._book = book or LawBook()
        self._last: System | None = None

    def freeze(self, elements: Sequence[Element], gravity: Array) -> System:
        with _tracing, collector_paused():
            return self._freeze(elements, gravity)

    def _freeze(self, elements: Sequence[Element], gravity: Array) -> System:
        last = self._last
        same = last is not None and last.elements == tuple(elements)
        inventory = last.structure.inventory if last is not None and same else Inventory(elements)
        laws = self._book.trace(inventory.examples)
        if last is not None and same and signature(laws) == last.structure.signature:
            unchanged = (
                all(p.value == value for p, value in last.parameters.items()) and gravity is last.gravity
            )
            if unchanged and _lifted(laws) == last.lifted:
                last.surroundings = [use.surroundings for law in laws for use in law.uses]
                return last
            structure = last.structure
        else:
            structure = Structure(inventory, laws)
        self._last = system = System(structure, laws, gravity, self._book)
        _ = system.lifted  # Taken now, while the parameters have these values.
        return system
