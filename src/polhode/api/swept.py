"""The result of a sweep."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, cast, overload

import numpy as np

from polhode.aliases import FilePath, Vector
from polhode.api import columns
from polhode.api.container import Container, Key
from polhode.api.reader import Pair, Reader, Snapshot, own_copy
from polhode.api.result import Result, data_frame
from polhode.api.simulate import result_of
from polhode.arguments import Arguments, shown
from polhode.elements.bodies.body import Body
from polhode.elements.element import Element
from polhode.elements.marker import Marker
from polhode.errors import ModelError
from polhode.io.csv import write_csv
from polhode.simulation.worlds.numbers import Worlds
from polhode.simulation.worlds.piece import Outcomes, RunSettings, Starts
from polhode.simulation.worlds.tracks import Track, stacked
from polhode.spatial.rotations import quaternions_of
from polhode.symbolic.parameter import by_name, overriding
from polhode.symbolic.scalar import Array, Scalar
from polhode.symbolic.tree import numbers_in
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block, History
from polhode.trajectory.ledger import LINES, Energy
from polhode.trajectory.quantities import Quantities
from polhode.trajectory.touches import between

if TYPE_CHECKING:
    from pandas import DataFrame

Choice: TypeAlias = columns.Choice | tuple[Pair, str]

_ENERGY_PARTS = ("translation", "rotation", "gravity", "elastic", "other", "work", "dissipated")
_OF_A_PAIR = ("force", "torque", "power")
_ASSEMBLE_ONCE = re.compile(r"start=ph\.assemble\(model\)(, or ph\.assemble\(model, start=state\))?")


def for_a_sweep(message: str) -> str:
    """A single run's advice to assemble its start would give all worlds one and the same."""
    return _ASSEMBLE_ONCE.sub('start="assemble", which does so in each world', message)


@dataclass(frozen=True)
class _Parties:
    """The contact that the `others`, or with None all, exert on `b`."""

    others: tuple[Element, ...] | None
    b: Element

    def output(self, name: str) -> "Output":
        if name not in _OF_A_PAIR:
            raise ModelError(f"A pair of shapes has no {name!r}. It has: {', '.join(_OF_A_PAIR)}.")
        return Output(self, name)

    def title(self, reader: Reader) -> str:
        others = "all" if self.others is None else "+".join(columns.title(reader, x) for x in self.others)
        return f"{others} on {columns.title(reader, self.b)}"

    def __repr__(self) -> str:
        others = (
            ... if self.others is None else self.others[0] if len(self.others) == 1 else list(self.others)
        )
        return f"({'...' if others is ... else repr(others)}, {self.b!r})"


def is_pair(choice: object) -> TypeGuard[tuple[Pair, str]]:
    """Whether it names a quantity of a pair of shapes."""
    return isinstance(choice, tuple) and len(choice) == 2 and isinstance(choice[0], tuple)


def checked_pair(example: Reader, key: Pair) -> _Parties:
    if len(key) != 2:
        raise ModelError(f"{shown(key)} is no pair. Give two bodies or obstacles: [floor, box].")
    group = None if key[0] is ... else key[0] if isinstance(key[0], (list, tuple)) else [key[0]]
    return _Parties(
        None if group is None else tuple(map(example.model._colliding, group)),
        example.model._colliding(key[1]),
    )


@dataclass
class Output:
    """A quantity of an element, a marker or a pair of shapes; or, with no `item`, of the whole model."""

    item: Element | Marker | _Parties | None
    name: str

    @property
    def key(self) -> Hashable:
        """`body.at(p)` makes a new marker each time, which means the same."""
        if isinstance(self.item, _Parties):
            others = self.item.others
            return None if others is None else frozenset(map(id, others)), id(self.item.b), self.name
        if not isinstance(self.item, Marker):
            return id(self.item), self.name
        place = numbers_in((self.item.local_position, self.item.local_rotation))
        return id(self.item.body), *((id(x),) if isinstance(x, Scalar) else x for x in place), self.name

    def of_tracks(self, snapshot: Snapshot, worlds: Worlds, tracks: list[Track], times: int) -> Array:
        values = stacked(worlds, tracks, times, lambda history: self._of(snapshot, history))
        if self.name == "quaternion_wxyz":  # q and -q are one rotation, and the curves must not jump.
            flips = np.einsum("wti,wti->wt", values[:, 1:], values[:, :-1]) < 0
            values[:, 1:] *= np.where(flips.cumsum(axis=1) % 2, -1.0, 1.0)[..., None]
        return values

    def _of(self, snapshot: Snapshot, history: Computed) -> Array:
        if isinstance(self.item, _Parties):
            with overriding(history.system.parameters):
                return between(history, snapshot.model._elements, self.item.others, self.item.b)[self.name]
        if self.item is not None:
            quantities = Quantities(history, self.item, timed=True)
            if self.name == "quaternion_wxyz" and quantities._marker is not None:
                return quaternions_of(quantities.rotation)
            return getattr(quantities, self.name)
        if self.name == "energy":
            block = history.block("energy", None)
            return np.column_stack([block[part] for part in _ENERGY_PARTS])
        reader = Reader(snapshot, history)
        return reader.momentum if self.name == "momentum" else reader.angular_momentum()


class _Quantities:
    """The quantities of a marker or an element, as attributes. Printing it lists them."""

    def __init__(
        self, item: Element | Marker, values: Callable[[Output], Array], example: Quantities
    ) -> None:
        self._item, self._values, self._example = item, values, example

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_"):
            raise AttributeError(name)
        getattr(self._example, name)  # Explains a name that is none.
        return self._values(Output(self._item, name))

    def __dir__(self) -> list[str]:
        return dir(self._example)

    def __repr__(self) -> str:
        return repr(self._example)


class _Touch:
    """The contact between two parties: the `force` (N) and the `torque` (N m, about its origin) on the second,
    and the `power` (W) of the forces on both.
    """

    def __init__(self, parties: _Parties, values: Callable[[Output], Array]) -> None:
        self._parties, self._values = parties, values

    def __getattr__(self, name: str) -> Array:
        if name not in _OF_A_PAIR:
            raise AttributeError(f"A pair of shapes has no {name!r}. It has: {', '.join(_OF_A_PAIR)}.")
        return self._values(Output(self._parties, name))

    def __dir__(self) -> list[str]:
        return list(_OF_A_PAIR)

    def __repr__(self) -> str:
        return "<contact: force, torque, power>"


class _Energy(Energy):
    """The ledger of each world, from its own first sample."""

    def __init__(self, reader: "_Worldwise") -> None:
        self._reader = reader
        super().__init__(cast(History, self), reader.model._elements)
        first = self.total[:, :1] if reader._timed else self.total
        self.residual = self.total - first - self.work + self.dissipated

    def block(self, name: str, item: Element | None) -> Block:
        if name == "energy":
            parts = np.moveaxis(self._reader._values(Output(None, name)), -1, 0)
            return dict(zip(_ENERGY_PARTS, parts, strict=True))
        lines = self._reader._example.block("account", item)
        return {line: self._reader._values(Output(item, line)) for line in lines}

    def _by_element(self, line: str) -> dict[Element, Array]:
        return {item: x for item, x in super()._by_element(line).items() if np.nan_to_num(x).any()}

    def __repr__(self) -> str:
        worst = np.nan_to_num(np.abs(self.residual)).reshape(len(self.residual), -1).max(axis=1)
        return f"The energy of {len(worst):,} worlds: largest residual {worst.max():.1e} J, in world {worst.argmax()}"


class _Worldwise:
    """What a sweep and its final states share."""

    _timed = True

    def __init__(
        self, snapshot: Snapshot, worlds: Worlds, tracks: list[Track], failures: dict[int, str]
    ) -> None:
        self._snapshot, self._worlds, self._tracks, self._failures = snapshot, worlds, tracks, failures
        self._example = Computed(worlds.base, worlds.base.as_built[None].copy())
        self._choices: tuple[Choice, ...] = ()

    def _values(self, output: Output) -> Array:
        return output.of_tracks(self._snapshot, self._worlds, self._tracks, 1)[:, 0]

    @property
    def t(self) -> Array:
        """The time in s at which each world ended."""
        return stacked(self._worlds, self._tracks, 1, lambda history: history.t)[:, 0]

    def __len__(self) -> int:
        return len(self._worlds)

    @property
    def model(self) -> Container:
        """The model's elements and markers, as they were."""
        return self._snapshot.model

    @property
    def parameters(self) -> dict[str, Array]:
        """The value of each of the model's parameters in each world."""
        every = self._snapshot.parameters | self._worlds.values
        return {name: np.full(len(self), values) for name, values in by_name(every).items()}

    @overload
    def __getitem__(self, key: Key) -> _Quantities: ...
    @overload
    def __getitem__(self, key: Pair) -> _Touch: ...
    def __getitem__(self, key: Key | Pair) -> _Quantities | _Touch:
        """The quantities of a marker, a body or another element, or of the one with this name.

        `[a, b]` gives the contact that a exerts on b. In place of a there may be a list, or `...` for all.
        """
        if isinstance(key, (int, np.integer, slice)):
            raise ModelError(
                f"A sweep takes no index {key}. Write sweep[body].position[k], or sweep.world(k)."
            )
        if isinstance(key, tuple):
            return _Touch(checked_pair(Reader(self._snapshot, self._example), key), self._values)
        item = self.model._own(key)
        return _Quantities(item, self._values, Quantities(self._example, item, timed=self._timed))

    @cached_property
    def _energy(self) -> Energy:
        return _Energy(self)

    @property
    def energy(self) -> Energy:
        """The energy ledger of each world, in J."""
        return own_copy(self._energy)

    @property
    def momentum(self) -> Array:
        """The total momentum in kg m/s, in world axes."""
        return self._values(Output(None, "momentum"))

    def angular_momentum(self, about: Vector | Key = (0.0, 0.0, 0.0)) -> Array:
        """The total angular momentum in kg m²/s, in world axes, about a world point or a marker."""
        if isinstance(about, (str, Element, Marker)):
            point = self[about].position
        else:
            point = self._worlds.value_of(Arguments("angular_momentum").vector("about", about, planar=True))
            point = point[:, None] if self._timed else point
        return self._values(Output(None, "angular_momentum")) - np.cross(point, self.momentum)

    def _table(self, choices: tuple[Choice, ...]) -> dict[str, Array]:
        rows, choices = _Rows(self), choices or self._choices
        plain = cast(tuple[columns.Choice, ...], tuple(choice for choice in choices if not is_pair(choice)))
        own = (
            columns.table(cast(Reader, rows), plain)
            if plain or not choices
            else {"t": rows._history.t.copy()}
        )
        example = Reader(self._snapshot, self._example)
        for pair, name in filter(is_pair, choices):
            parties = checked_pair(example, pair)
            found, title = rows._flat(self._values(parties.output(name))), f"{parties.title(example)}.{name}"
            own |= (
                {title: found}
                if found.ndim == 1
                else {f"{title}.{x}": found[:, k] for k, x in enumerate("xyz")}
            )
        each = len(own["t"]) // len(self)
        table = {"world": np.repeat(np.arange(len(self)), each)}
        for parameter, values in self._worlds.values.items():
            heading = parameter.name
            while heading in table or heading in own or heading in ("failed", "failure"):
                heading = f"parameter {heading}"
            table[heading] = np.repeat(values, each)
        return table | own | {"failed": np.isin(table["world"], list(self._failures))}

    def to_csv(self, path: FilePath, *quantities: Choice) -> None:
        """Write a table with a row for each world and time: its number, its parameters, and `quantities`,
        which are chosen as for a `Result`.
        """
        write_csv(path, self._table(quantities))

    def to_dataframe(self, *quantities: Choice) -> "DataFrame":
        """The table of `to_csv` as a pandas DataFrame, with each `failure` in words."""
        frame = data_frame(self._table(quantities))
        return frame.assign(failure=frame["world"].map(lambda world: self._failures.get(world, "")))


class _Rows:
    """A sweep as if it were one result, with each world's samples after those of the one before."""

    def __init__(self, reader: _Worldwise) -> None:
        self._reader, self.model = reader, reader.model
        self._history = SimpleNamespace(t=np.tile(reader.t, len(reader) if reader._timed else 1))

    def _flat(self, values: Array) -> Array:
        return values.reshape(len(self._history.t), *values.shape[1 + self._reader._timed :])

    def __getitem__(self, item: Key) -> _Quantities:
        own = self._reader[item]
        return _Quantities(own._item, lambda output: self._flat(own._values(output)), own._example)

    @cached_property
    def energy(self) -> SimpleNamespace:
        return SimpleNamespace(**{line: self._flat(getattr(self._reader._energy, line)) for line in LINES})

    @property
    def momentum(self) -> Array:
        return self._flat(self._reader.momentum)

    def angular_momentum(self) -> Array:
        return self._flat(self._reader.angular_momentum())


class FinalStates(_Worldwise):
    """Where each world of a sweep ended: it reads like a `State`, with the world first."""

    _timed = False

    def __repr__(self) -> str:
        return f"The final states of {len(self):,} worlds"


@dataclass(frozen=True)
class SweepStats:
    """How each world's run went, as arrays. `lanes` is how many worlds shared its instructions.

    `wall_time` is that of the whole sweep, in s.
    """

    method: Array
    formulation: Array
    lanes: Array
    steps: Array
    rejections: Array
    events: Array
    evaluations: Array
    stopped: Array
    wall_time: float


class Sweep(_Worldwise):
    """The runs of many worlds. It reads like a `Result`, with the world first and then the time.

    A world has NaN from the time at which it stopped or failed. `final` has the state that each ended in,
    with NaN for one that failed. `runs[a, b]` has the `force`, `torque` and `power` of a contact. Only `world`
    gives `impacts` and `contact_points`.
    """

    def __init__(
        self,
        ground: Body,
        worlds: Worlds,
        starts: Starts,
        settings: RunSettings,
        outcomes: Outcomes,
        kept: dict[Hashable, Array] | None,
        choices: tuple[Choice, ...],
        wall_time: float,
    ) -> None:
        snapshot, failures = Snapshot.of(ground, worlds.base), dict(sorted(outcomes.failures.items()))
        super().__init__(snapshot, worlds, outcomes.tracks, failures)
        self._starts, self._settings, self._kept, self._choices = starts, settings, kept, choices
        self.final = FinalStates(snapshot, worlds, outcomes.finals, failures)
        stats = {name: outcomes.stats[name] for name in outcomes.stats.dtype.names or ()}
        self.stats = SweepStats(**stats, wall_time=wall_time)

    def _values(self, output: Output) -> Array:
        if self._kept is None:
            return output.of_tracks(self._snapshot, self._worlds, self._tracks, len(self._settings.times))
        if output.key not in self._kept:
            what = repr(output.name) if output.item is None else f"({output.item!r}, {output.name!r})"
            raise ModelError(
                f"The sweep did not keep {what}. Add it to outputs=, or read it from sweep.final."
            )
        return self._kept[output.key].copy()

    def _table(self, choices: tuple[Choice, ...]) -> dict[str, Array]:
        if self._kept == {}:
            raise ModelError("The sweep kept only final states. Take the table of sweep.final.")
        return super()._table(choices)

    @property
    def t(self) -> Array:
        """The output times in s, which all worlds share."""
        return self._settings.times.copy()

    @property
    def failures(self) -> dict[int, str]:
        """Why each world failed that did."""
        return dict(self._failures)

    @property
    def failed(self) -> Array:
        """For each world, whether it failed."""
        return np.isin(np.arange(len(self)), list(self._failures))

    def world(self, number: int) -> Result:
        """Run one world again by itself, for a whole `Result` to plot, show or save, or for its error."""
        if not isinstance(number, (int, np.integer)) or not -len(self) <= number < len(self):
            raise ModelError(f"world: the number is {shown(number)}. Give one from 0 to {len(self) - 1}.")
        try:
            outcome = self._settings.run_alone(self._worlds, self._starts, int(number) % len(self))
        except ModelError as error:
            error.args = (for_a_sweep(str(error)),)
            raise
        final = outcome.history.system.parameters_at(outcome.final.x)
        named = by_name(
            {p: p for p in final}
        )  # A swept value goes with the state, even if it is the model's own.
        outcome.final.changed |= {name: final[p] for name, p in named.items() if p in self._worlds.values}
        return result_of(self.model.ground, outcome)

    def __repr__(self) -> str:
        t, names = self._settings.times, ", ".join(p.name for p in self._worlds.values) or "their starts"
        lines = [
            f"Sweep: {len(self):,} worlds over {names}, t = {t[0]:g} to {t[-1]:g} s, {len(t)} samples",
            f"  {self.stats.steps.sum():,} steps in {self.stats.wall_time:.3g} s",
        ]
        for world, reason in list(self._failures.items())[:1]:
            lines.append(f"  {len(self._failures):,} failed; the first is world {world}: {reason}")
        return "\n".join(lines)
