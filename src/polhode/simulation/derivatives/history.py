"""The derivatives of a result's quantities.

Kernels give their results' slopes exactly. What NumPy then makes of those, such as a sum or a turn of the axes, is
read from histories that are moved a little along those slopes, by differences of order 4.
"""

import copy
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from polhode.aliases import Number
from polhode.errors import DerivativeError
from polhode.formulations.absolute.problem import AbsoluteProblem
from polhode.formulations.absolute.tables import Tabulation
from polhode.formulations.contact.notes import Notes, has_contact
from polhode.formulations.problem import Problem
from polhode.simulation.derivatives.computer import Computer
from polhode.simulation.derivatives.field import EXERTED
from polhode.simulation.derivatives.forward import Slopes
from polhode.simulation.derivatives.gauges import accelerate_whole, tabulated
from polhode.simulation.derivatives.motion import Motion
from polhode.simulation.derivatives.setting import FIXED, Setting, tables_of
from polhode.symbolic.parameter import Parameter, overriding
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER, TIME, WEIGHTS
from polhode.system.structure import Batch
from polhode.trajectory.computed import Computed

if TYPE_CHECKING:
    from polhode.formulations.contact.log import Log

_NUDGE = 1e-3  # Of the model's size, and of the parameter.
_SMOOTH, _ATTEMPTS = (
    1e-4,
    6,
)  # By this share two estimates may differ. Otherwise the nudge is cut a hundredfold.
_ROUNDING = 1e-13
_KEPT_BYTES = 2**26  # Of tables that further directions may need.


Writer = Callable[[Motion, int], tuple[int, int]]


def mapped(
    problem: Problem,
    parameters: Sequence[Parameter],
    seeds: Array,
    values: Array,
    slopes: Array,
    write: Writer,
) -> tuple[Array, Array]:
    """`write` gives the place and the length of what it makes of the numbers at a place, for each row of values."""
    (length, width), directions = values.shape, seeds.shape[1]
    with overriding(problem.system.parameters):
        setting = Setting(problem, parameters, gauged=False)
        computer, p = (
            Computer(setting.numbers, setting.carried, directions, FIXED),
            Motion(setting, np.zeros(width), width),
        )
        emitted, count = write(p, p.low)
        p.fields |= {"fed": p.low, "fed_count": width, "emitted": emitted, "emitted_count": count}
        rows = np.column_stack([np.full(length, computer.install(p)), width * np.arange(length)])
        computer.begin(seeds)
        _, own, own_slopes = computer.run(
            np.ascontiguousarray(values).ravel(), rows, slopes.reshape(-1, directions)
        )
    return own.reshape(length, count), own_slopes.reshape(length, count, directions)


class Sensitivities:
    """Of the samples of one run, along all its directions at once."""

    def __init__(self, history: Computed, found: Slopes) -> None:
        self.history, self.system, self.found = history, history.system, found
        self._lock, self._tables = threading.RLock(), dict[Hashable, tuple[Array, Array]]()
        self.parameters = found.parameters
        self._count, self._directions = len(history.t), found.seeds.shape[1]

    def _mapped(self, values: Array, slopes: Array, write: Writer) -> tuple[Array, Array]:
        return mapped(self.found.problem, self.found.parameters, self.found.seeds, values, slopes, write)

    @cached_property
    def samples(self) -> Array:
        """Their slopes, in the system's layout. The ledger counts from the first."""
        states, slopes = (
            np.concatenate(own)[: self._count] for own in (self.found.states, self.found.slopes)
        )
        if isinstance(self.found.problem, AbsoluteProblem):
            return slopes

        def write(p: Motion, x: int) -> tuple[int, int]:
            return p.expanded(p.copy(x, p.new(p.layout.size), p.layout.a)), self.system.layout.a

        return self._mapped(states, slopes, write)[1]

    @cached_property
    def exerted(self) -> tuple[Array, Array, Array, Array]:
        """The parts of all `Exerted`, by sample."""
        empty = (
            np.zeros(0, int),
            np.zeros((0, 3), int),
            np.zeros((0, EXERTED)),
            np.zeros((0, EXERTED, self._directions)),
        )
        parts = [
            np.concatenate(own)
            for own in zip(empty, *(vars(x).values() for x in self.found.exerted), strict=True)
        ]
        order = np.argsort(parts[0], kind="stable")[: np.count_nonzero(parts[0] < self._count)]
        sample, touch, values, slopes = (own[order] for own in parts)
        return sample, touch, values, slopes

    def _wrenches(self) -> tuple[Array, Array]:
        """By sample and port, about the world's origin."""
        from polhode.formulations.contact.blueprint import blueprint_of

        (sample, touch, values, slopes), blueprint = self.exerted, blueprint_of(self.system)
        (force, couple, place), (more_force, more_couple, shift) = (
            np.split(x[:, :9], 3, axis=1) for x in (values[..., None], slopes)
        )
        own = np.concatenate([force, np.cross(place, force, axis=1) + couple], axis=1)
        more = np.concatenate(
            [more_force, np.cross(shift, force, axis=1) + np.cross(place, more_force, axis=1) + more_couple],
            axis=1,
        )
        parts, (key, _, b) = blueprint.parts.table, touch.T
        first, second = (parts["port"][k] for k in np.divmod(np.maximum(key, 0), max(len(parts) - 1, 1)))
        wrenches = np.zeros((self._count, len(blueprint.ports.table), 6, 1 + self._directions))
        for sense, port in ((1.0, b), (-1.0, np.where(key < 0, 0, first + second - b))):
            np.add.at(wrenches, (sample, port), sense * np.concatenate([own, more], axis=2))
        wrenches = wrenches.reshape(self._count, -1, 1 + self._directions)
        return wrenches[..., 0], wrenches[..., 1:]

    @cached_property
    def whole_states(self) -> tuple[Array, Array]:
        """With their accelerations and reactions, and the slopes of all."""
        layout, values, slopes = (
            self.system.layout,
            self.history.samples[:, : self.system.layout.a],
            self.samples,
        )
        if is_loaded := bool(len(self.exerted[0])):
            values, slopes = (
                np.concatenate(pair, axis=1) for pair in zip((values, slopes), self._wrenches(), strict=True)
            )

        def write(p: Motion, x: int) -> tuple[int, int]:
            accelerate_whole(
                p, whole := p.copy(x, p.new(layout.size), layout.a), x + layout.a if is_loaded else None
            )
            return whole, layout.size

        return self._mapped(values, slopes, write)

    def table(
        self, tabulation: Tabulation, key: Hashable, data: Array, rows: Array, *, with_a: bool
    ) -> tuple[Array, Array]:
        """A kernel's results at these samples, and their slopes. `data` has the parameters in it."""
        with self._lock:
            if key not in self._tables:
                if sum(x.nbytes for _, x in self._tables.values()) > _KEPT_BYTES:
                    self._tables.clear()
                values, slopes = (
                    self.whole_states
                    if with_a
                    else (self.history.samples[:, : self.system.layout.a], self.samples)
                )

                def write(p: Motion, x: int) -> tuple[int, int]:
                    whole = p.copy(x, p.new(self.system.layout.size), values.shape[1])
                    return tabulated(p, whole, tabulation, data, summed=False), tabulation.width * len(
                        tabulation.slots
                    )

                self._tables[key] = self._mapped(values[rows], slopes[rows], write)
            return self._tables[key]

    @property
    def time_slopes(self) -> Array:
        return self.samples[:, TIME]

    @cached_property
    def _largest(self) -> float:
        """Of the states, the reactions and the forces of contact."""
        return max(
            np.abs(own).max(initial=0.0) for own in (self.whole_states[0][:, HEADER:], self.exerted[2])
        )

    def of(self, read: Callable[[Computed], Array], direction: int, name: str) -> Array:
        """The slopes of what is read from a history."""
        layout, seeds = self.system.layout, self.found.seeds[:, direction]
        sizes = np.abs(self.samples[:, HEADER : layout.v, direction]).max(axis=0, initial=0.0)
        sizes[: layout.plain_rows] /= AbsoluteProblem(self.system).scaling.unit[: layout.plain_rows]
        values = [max(abs(self.system.parameters.get(own, own.value)), 1.0) for own in self.found.parameters]
        nudge, found = (
            _NUDGE / (np.abs(np.r_[sizes, seeds / values]).max(initial=0.0) or 1.0),
            np.array(np.nan),
        )
        rough = list[tuple[Array, Array]]()  # By attempt: the slopes, and how far the values are from smooth.
        for _ in range(_ATTEMPTS):
            near = [read(_Moved(self, direction, share * nudge)) for share in (-2, -1, 1, 2)]
            with np.errstate(invalid="ignore"):
                narrow, wide = (
                    np.where(near[k] == near[3 - k], 0.0, near[3 - k] - near[k]) / (2 * (2 - k) * nudge)
                    for k in (1, 0)
                )
                slopes, noise = (
                    (4 * narrow - wide) / 3,
                    1e-14 * np.abs(near[1][np.isfinite(near[1])]).max(initial=0.0) / nudge,
                )
                is_smooth = (
                    np.abs(narrow - wide)
                    <= _SMOOTH * np.median(np.abs([narrow, wide]), axis=0) + 1e-6 * _typical(narrow) + noise
                )
                rough.append((slopes, np.abs(narrow - wide) * nudge))
            slopes = np.where(is_smooth, slopes, np.nan)
            found, nudge = np.where(np.isnan(found), slopes, found), nudge / 100
            if not np.isnan(found).any():
                return found
        # What cancels to nothing, as the torques about a block's centre do, has the rounding of its terms.
        slopes, miss = rough[0]
        found = np.where(np.isnan(found) & (miss <= _ROUNDING * self._largest), slopes, found)
        if not np.isnan(found).any():
            return found
        t = self.history.t[np.argwhere(np.isnan(found))[0, 0]]
        raise DerivativeError(
            f"At t = {t:.9g} s, {name} jumps or has a kink, so it has no derivative. Give other times=."
        )


def _typical(values: Array) -> float:
    sizes = np.abs(values[np.isfinite(values)])
    return float(np.quantile(sizes, 0.9)) if sizes.size else 0.0


class _MovedProblem(AbsoluteProblem):
    def __init__(self, moved: "_Moved") -> None:
        super().__init__(moved.all.system)
        self._all, self._direction, self._nudge = moved.all, moved.direction, moved.nudge

    def table(
        self,
        name: str,
        batch: Batch,
        slots: Array,
        terms: Array,
        data: Array,
        states: Callable[[bool], Array],
    ) -> dict[str, Array]:
        tabulation = Tabulation(self.layout, name, batch, slots, terms)
        given = states(tabulation.reads_a)
        rows, with_a = given[:, WEIGHTS].astype(int), bool(given[0, WEIGHTS + 1])
        numbers = tuple(x if isinstance(x, float) else id(x) for x in data.flat)
        key = name, batch.identity, slots.tobytes(), terms.tobytes(), numbers, rows.tobytes(), with_a
        values, slopes = self._all.table(tabulation, key, data, rows, with_a=with_a)
        return tabulation.named(
            (values + self._nudge * slopes[..., self._direction]).reshape(len(rows), len(terms), -1)
        )


class _Moved(Computed):
    """Each of its states has its number, and whether it is whole, in places that only matrices read."""

    has_plain_data = False

    def __init__(self, sensitivities: Sensitivities, direction: int, nudge: float) -> None:
        self.all, self.direction, self.nudge, found = sensitivities, direction, nudge, sensitivities.found
        system = copy.copy(sensitivities.system)
        moves = zip(found.parameters, nudge * found.seeds[:, direction], strict=True)
        system.parameters = system.parameters | {
            own: system.parameters.get(own, own.value) + float(x) for own, x in moves if x
        }
        system.derived = {}
        super().__init__(
            system, self._moved(sensitivities.history.samples[:, : system.layout.a], sensitivities.samples)
        )
        self._problem = _MovedProblem(self)

    def _moved(self, values: Array, slopes: Array) -> Array:
        states = values + self.nudge * slopes[..., self.direction]
        states[:, WEIGHTS], states[:, WEIGHTS + 1] = (
            np.arange(len(states)),
            states.shape[1] > self.all.system.layout.a,
        )
        return states

    @cached_property
    def whole_states(self) -> Array:
        return self._moved(*self.all.whole_states)

    @cached_property
    def _log(self) -> "Log | None":
        from polhode.formulations.contact.log import Log
        from polhode.runtime.constraints.scene import Note

        if not has_contact(self.all.system):
            return None
        sample, touch, values, slopes = self.all.exerted
        own = values + self.nudge * slopes[..., self.direction]
        vectors = dict(
            zip(("force", "moment", "position", "normal"), np.split(own[:, :12], 4, axis=1), strict=True)
        )
        forces = Note.table(
            len(own), key=touch[:, 0], rule=touch[:, 1], b=touch[:, 2], energy=own[:, 12], **vectors
        )
        return Log(self.all.system, Notes(Note.table(0), forces, sample))

    def _numeric(self, table: list[list[Number]]) -> Array:
        return np.array(table, dtype=object)

    def _data(self, number: int, terms: Array) -> Array:
        rows = tables_of(self.all.system)[number]
        return np.array([rows[k] for k in terms.tolist()], dtype=object)
