"""Steps that served the run may be too long for its derivatives, as those of a model at rest are. They are divided."""

import numpy as np

from polhode.formulations.problem import StateLayout
from polhode.runtime.core.run import SAMPLED
from polhode.runtime.replay.journal import DETAIL, FLAGS, KEY, LAST_H, STIFF, UNTIL, H
from polhode.simulation.derivatives.entries import Entry, Pages
from polhode.simulation.derivatives.library import Library
from polhode.simulation.derivatives.manner import Variant
from polhode.simulation.derivatives.schedule import Chunk, Schedule
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

_MOST_PARTS, _MARGIN = 16, 1.3
_ASTRAY = 1e-6  # Weighted. Explicit parts that end so far from where the run did are unstable.


def _guess_ends(parts: Array, entry: Entry, layout: StateLayout, shares: Array) -> None:
    """The parts' velocities and accelerations, on the parabola that an implicit step begins its search with."""
    v, a, s = slice(layout.v, layout.turns), slice(layout.a, layout.size), shares[:, None]
    before, after, h, states = entry.at(entry.x), entry.at(entry.other), entry.numbers[H], layout.state_rows
    rise, bulge = after[a] - before[a], np.zeros(layout.rows)
    bulge[:states] = (after[v] - before[v]) / h - 0.5 * (before[a] + after[a])[:states]
    accelerations = before[a] + s * (rise + 6 * (1 - s) * bulge)
    gains = h * s * (before[a] + s * (0.5 * rise + (3 - 2 * s) * bulge))
    parts[:, entry.x :][:, a], parts[:, entry.other :][:, a] = accelerations[:-1], accelerations[1:]
    parts[:, entry.other :][:, v] = before[v] + gains[1:, :states]


def _parts(library: Library, entry: Entry, count: int, variant: int) -> Array | None:
    """Each begins where the one before ends. None if the last does not end near where the step did."""
    layout, computer, own = library.setting.layout, library.computer, entry.numbers
    parts, x, other, a = np.tile(own, (count, 1)), entry.x, entry.other, slice(layout.a, layout.size)
    times = np.linspace(own[x + TIME], own[UNTIL], count + 1)
    parts[:, UNTIL], parts[:, H], parts[:-1, DETAIL], parts[1:, LAST_H] = (
        times[1:],
        np.diff(times),
        0.0,
        own[H],
    )
    parts[:, FLAGS] = entry.flags | STIFF * (Variant.IMPLICIT in Variant(variant))
    _guess_ends(parts, entry, layout, (times - times[0]) / own[H])
    parts[:, other + TIME] = times[1:]
    row, end = np.array([[library.get("step", int(own[KEY]), variant, parts[0]), 0]]), own[x:other]
    for k, part in enumerate(parts):
        part[x : x + layout.a], part[x + TIME] = end[: layout.a], times[k]
        if variant and k == count - 1:  # Only explicit parts are checked by their end.
            return parts
        computer.run(part, row, values_alone=True)
        end = computer.machine.values[library.program(row[0, 0]).fields["state"] :][: layout.size]
        if variant & Variant.IMPLICIT:
            part[other : other + layout.size], parts[k + 1, x:][a] = end, end[a]
    weights, is_whole = computer.machine.weights[: layout.a], own[UNTIL] >= own[other + TIME]
    with np.errstate(all="ignore"):
        missed = np.abs((end - own[other : other + layout.size])[: layout.a] * weights).max()
        reach = np.abs((own[x:other] - own[other : other + layout.size])[: layout.a] * weights).max()
    return parts if missed <= _ASTRAY + (0 if is_whole else 2 * reach) else None


def refined(library: Library, schedule: Schedule, first: int, excess: dict[int, float]) -> Chunk:
    """`excess` has, for the entries of some steps, their doubt over what it may be."""
    pages, layout, done, pieces = schedule.pages, library.setting.layout, 0, list[Pages]()
    for k, ratio in sorted(excess.items()):
        entry, variant = (
            Entry(pages.between(k, k + 1).numbers, 0, layout.size),
            int(schedule.variants[k]),
        )
        count = int(np.clip(np.ceil(_MARGIN * ratio ** (1 / (4 if variant else 6))), 2, _MOST_PARTS))
        parts = _parts(library, entry, count, variant)
        parts = _parts(library, entry, 2, Variant.IMPLICIT) if parts is None else parts
        assert parts is not None
        end = k + 1
        while end < len(pages) and schedule.kinds[end] == SAMPLED:
            end += 1
        ends = (
            k
            + 1
            + np.r_[0, np.searchsorted(schedule.t[k + 1 : end], parts[:-1, UNTIL], side="right"), end - k - 1]
        )
        pieces.append(pages.between(done, k))
        for part, low, high in zip(parts, ends, ends[1:], strict=False):
            pieces += [Pages(part, np.zeros(1, int)), pages.between(low, high)]
        done = end
    return Chunk(Pages.joined([*pieces, pages.between(done, len(pages))]), first)
