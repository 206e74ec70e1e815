"""The numbers of many worlds, worked out together."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from polhode.aliases import Number
from polhode.arguments import Arguments, screened
from polhode.errors import ModelError
from polhode.symbolic.graph import evaluate
from polhode.symbolic.operations import compute_each
from polhode.symbolic.parameter import Parameter, overriding, parameters_in
from polhode.symbolic.scalar import Array, Scalar
from polhode.symbolic.tree import numbers_in
from polhode.system.system import Freezer, System, numeric


@dataclass
class Worlds:
    """The `base` system with other `values`. If `retraced`, the worlds cannot share its laws."""

    base: System
    values: dict[Parameter, Array]
    retraced: bool
    count: int = 0  # Needed only if there are no values.
    _systems: dict[int, System] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.values.values()))) if self.values else self.count

    def only(self, chosen: Array | list[int]) -> "Worlds":
        values, traced = {p: values[chosen] for p, values in self.values.items()}, self._systems
        systems = {k: traced[world] for k, world in enumerate(chosen if traced else ()) if world in traced}
        return replace(self, values=values, count=len(chosen), _systems=systems)

    def parameters(self, world: int) -> dict[Parameter, float]:
        return self.base.parameters | {p: p._checked(values.item(world)) for p, values in self.values.items()}

    def system(self, world: int) -> System:
        """One that is traced anew is kept, as its functions may change."""
        base = self.base
        if not self.values:
            return base
        with overriding(self.parameters(world)):
            if not self.retraced:
                return System(base.structure, base.laws, base.gravity, base.book)
            if world not in self._systems:
                self._systems[world] = Freezer(base.book).freeze(base.elements, base.gravity)
            return self._systems[world]

    def varies(self, x: object) -> bool:
        """Whether any number in these nested lists and arrays depends on the world."""
        return any(p in self.values for p in parameters_in(numbers_in(x)))

    def value_of(self, x: Number | Sequence[Number] | Array) -> Array:
        """A number or an array in each world."""

        def leaf(node: Scalar) -> float | Array:
            if isinstance(node, Parameter):
                return self.values.get(node, self.base.parameters.get(node, node._payload))
            return node._payload

        items = np.ravel(np.array(x)).tolist()
        places = [i for i, item in enumerate(items) if isinstance(item, Scalar)]
        values = np.tile([0.0 if isinstance(item, Scalar) else float(item) for item in items], (len(self), 1))
        for i, found in zip(places, evaluate([items[i] for i in places], leaf, compute_each), strict=True):
            values[:, i] = found
        return values.reshape(len(self), *np.shape(np.array(x)))

    def numeric(self, table: list[list[Number]]) -> Array:
        """A kernel's data in each world."""
        with overriding(self.base.parameters):
            shared = numeric(table)
        items = [x for row in table for x in row]
        places = [i for i, x in enumerate(items) if isinstance(x, Scalar) and self.varies(x)]
        data = np.tile(shared.ravel(), (len(self), 1))
        data[:, places] = self.value_of([items[i] for i in places])
        return data.reshape(len(self), *shared.shape)

    @cached_property
    def tables(self) -> list[list[list[Number]]]:
        derived = self.base.derived
        return derived[Worlds] if Worlds in derived else derived.setdefault(Worlds, self.base.tables())

    def batch_data(self, number: int, terms: Array) -> Array:
        return self.numeric([self.tables[number][term] for term in terms])

    def each(self, key: Hashable, formula: Callable[["Worlds"], Array]) -> Array:
        """What the formula gives in each world. Under its `key` the base keeps what no value acts on."""
        derived = self.base.derived
        if (Worlds, key) not in derived:
            usual = _Noting(self.base, {}, False, 1)
            derived.setdefault((Worlds, key), (formula(usual), usual.used))
        shared, used = derived[Worlds, key]
        return shared.repeat(len(self), axis=0) if used.isdisjoint(self.values) else formula(self)

    def data(self) -> list[Array]:
        return [self.each(k, partial(_numeric, table)) for k, table in enumerate(self.tables)]

    def lengths(self) -> Array:
        return self.each("lengths", lambda worlds: self.base.length_by(worlds.value_of))

    def as_built(self) -> Array:
        base = self.base
        return self.each("as built", lambda worlds: base.layout.as_built(base.gravity, worlds.value_of))

    @property
    def _checks(self) -> list[tuple[Callable[..., object], tuple[Number | Array, ...]]]:
        """Those of the elements that some value takes part in."""
        derived = self.base.derived
        if Arguments not in derived:
            kept = [check for element in self.base.elements for check in element._record.given.kept]
            derived.setdefault(Arguments, [(check, {*parameters_in(numbers_in(check[1]))}) for check in kept])
        return [check for check, used in derived[Arguments] if not used.isdisjoint(self.values)]

    def faults(self) -> dict[int, str]:
        """Why some worlds' values make no model, in the words that their own systems would use."""
        faults: dict[int, str] = {}
        checks = [(_of_parameter(p), (p,)) for p in self.values]
        sound = np.arange(len(self))
        for check, given in (*checks, *self._checks):
            if not len(sound):
                break
            values = [self.value_of(x)[sound] for x in given]
            doubtful = np.arange(len(sound))
            if hasattr(check, "passes"):
                doubtful = doubtful[~check.passes(*values).reshape(len(sound), -1).all(axis=1)]
            verdicts: dict[bytes, str] = {}
            for k in doubtful:
                if (key := b"".join(x[k].tobytes() for x in values)) not in verdicts:
                    verdicts[key] = _verdict(check, [x[k] if x.ndim > 1 else x.item(k) for x in values])
                if verdicts[key]:
                    faults[sound.item(k)] = verdicts[key]
            sound = sound[~np.isin(sound, list(faults))] if faults else sound
        return faults


@dataclass
class _Noting(Worlds):
    """It lists the parameters in all that it is asked for."""

    used: set[Parameter] = field(default_factory=set)

    def varies(self, x: object) -> bool:
        self.used.update(parameters_in(numbers_in(x)))
        return False

    def value_of(self, x: Number | Sequence[Number] | Array) -> Array:
        self.varies(x)
        return super().value_of(x)


def _numeric(table: list[list[Number]], worlds: Worlds) -> Array:
    return worlds.numeric(table)


def _of_parameter(parameter: Parameter) -> Callable[..., object]:
    return screened(np.isfinite)(lambda value: parameter._checked(value))


def _verdict(check: Callable[..., object], values: list[float | Array]) -> str:
    try:
        check(*values)
    except ModelError as error:
        return str(error)
    return ""
