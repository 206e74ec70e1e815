"""Steps that served the run may be too long for its derivatives, as those of a model at rest are. They are divided."""

import math

import numpy as np

from polhode.formulations.problem import StateLayout
from polhode.runtime.core.run import SAMPLED
from polhode.runtime.replay.journal import DETAIL, FIRST, FLAGS, KEY, LAST_H, LENGTH, PART, STIFF, UNTIL, H
from polhode.simulation.derivatives.entries import Pages
from polhode.simulation.derivatives.library import Library
from polhode.simulation.derivatives.manner import Variant
from polhode.simulation.derivatives.schedule import Chunk, Schedule
from polhode.symbolic.scalar import Array
from polhode.system.header import TIME

_MOST_PARTS, _MARGIN = 16, 1.3
_IMPLICIT_ORDER, _EXPLICIT_ORDER = 4, 6  # The powers of the step in its doubt.
_ASTRAY = 1e-6  # Weighted. Explicit parts that end so far from where the run did are unstable.


def _guess_ends(parts: Array, x: int, layout: StateLayout, shares: Array) -> None:
    """Give copies of steps their velocities and accelerations, on the parabola that an implicit step begins with."""
    v, a, s, states = (
        slice(layout.v, layout.turns),
        slice(layout.a, layout.size),
        shares[..., None],
        layout.state_rows,
    )
    starts, ends = parts[..., x:], parts[..., x + layout.size :]
    before, after, h = starts[:, :1].copy(), ends[:, :1].copy(), parts[:, :1, H, None]
    rise = after[..., a] - before[..., a]
    bulge = np.zeros(rise.shape)
    bulge[..., :states] = (after[..., v] - before[..., v]) / h - (before[..., a] + 0.5 * rise)[..., :states]
    accelerations = before[..., a] + s * (rise + 6 * (1 - s) * bulge)
    gains = h * s * (before[..., a] + s * (0.5 * rise + (3 - 2 * s) * bulge))
    starts[..., a], ends[..., a] = accelerations[:, :-1], accelerations[:, 1:]
    ends[..., v] = before[..., v] + gains[:, 1:, :states]


def _parts(library: Library, steps: Array, count: int, variant: int) -> tuple[Array, Array]:
    """By step and part, for steps of one key. Each begins where the one before ends.

    Gives too for which steps the last part ends near where the step did.
    """
    layout, x, is_implicit = (
        library.setting.layout,
        int(steps[0, FIRST]),
        Variant.IMPLICIT in Variant(variant),
    )
    parts, before, after = steps[:, None].repeat(count, axis=1), steps[:, x:], steps[:, x + layout.size :]
    starts, ends = parts[..., x : x + layout.size], parts[..., x + layout.size : x + 2 * layout.size]
    times = np.linspace(before[:, TIME], steps[:, UNTIL], count + 1, axis=1)
    _guess_ends(parts, x, layout, (times - times[:, :1]) / steps[:, H, None])
    parts[..., UNTIL], parts[..., H], ends[..., TIME] = times[:, 1:], np.diff(times), times[:, 1:]
    parts[:, :-1, DETAIL], parts[:, 1:, LAST_H] = 0.0, steps[:, H, None]
    parts[..., PART] /= count
    parts[..., FLAGS] = parts[..., FLAGS].astype(int) | STIFF * is_implicit
    program = library.get("step", int(steps[0, KEY]), variant | Variant.TELLS, parts[0, 0])
    rows = np.column_stack([np.full(len(steps), program), parts[0].size * np.arange(len(steps))])
    for k in range(count - bool(variant)):  # Only explicit parts are checked by their end.
        _, end, _ = library.computer.run(
            parts.ravel(), rows + np.array([0, k * steps.shape[1]]), values_alone=True
        )
        end, taken = end.reshape(len(steps), -1), layout.size if is_implicit else layout.a
        if k + 1 < count:
            starts[:, k + 1, :taken], starts[:, k + 1, TIME] = end[:, :taken], times[:, k + 1]
        if is_implicit:
            ends[:, k] = end
    if variant:
        return parts, np.ones(len(steps), bool)
    weights = library.computer.machine.weights[: layout.a]
    with np.errstate(all="ignore"):
        missed, reach = (
            np.abs((own[:, : layout.a] - after[:, : layout.a]) * weights).max(axis=1) for own in (end, before)
        )
    return parts, missed <= _ASTRAY + np.where(steps[:, UNTIL] >= after[:, TIME], 0, 2 * reach)


def _divided(library: Library, schedule: Schedule, excess: dict[int, float]) -> dict[int, Array]:
    """The parts, by entry. Steps that are alike are divided together."""
    pages, keys, groups = (
        schedule.pages,
        schedule.pages.column(KEY),
        dict[tuple[int, int, float], list[int]](),
    )
    for k, ratio in excess.items():
        variant = int(schedule.variants[k])
        count = _MARGIN * ratio ** (1 / (_IMPLICIT_ORDER if variant else _EXPLICIT_ORDER))
        groups.setdefault((max(math.ceil(min(count, _MOST_PARTS)), 2), variant, keys[k]), []).append(k)
    found: dict[int, Array] = {}
    for (count, variant, _), members in groups.items():
        length = int(pages.numbers[pages.starts[members[0]] + LENGTH])
        steps = pages.numbers[pages.starts[members, None] + np.arange(length)]
        parts, are_stable = _parts(library, steps, count, variant)
        found.update(zip(members, parts, strict=True))
        if not are_stable.all():
            halves, _ = _parts(library, steps[~are_stable], 2, Variant.IMPLICIT)
            found.update(zip(np.array(members)[~are_stable].tolist(), halves, strict=True))
    return found


def foreseen(schedule: Schedule, done: Array, excess: Array, ahead: Array) -> dict[int, float]:
    """The whole implicit steps `ahead`, if most of the entries just `done` were parts that had to be so short.

    To halve them at once saves the sweep that would only show the same again.
    """
    shares = schedule.pages.column(PART)[done[excess > 0]]
    if not len(shares) or np.median((shares < 1) * excess[excess > 0] / shares**_IMPLICIT_ORDER) <= 1:
        return {}
    is_whole = (
        schedule.is_step & (schedule.variants & Variant.IMPLICIT > 0) & (schedule.pages.column(PART) == 1)
    )
    return dict.fromkeys(ahead[is_whole[ahead]].tolist(), 1.0)


def refined(library: Library, schedule: Schedule, first: int, excess: dict[int, float]) -> Chunk:
    """`excess` has, for the entries of some steps, their doubt over what it may be."""
    pages, divided, done = schedule.pages, _divided(library, schedule, excess), 0
    bounds, is_sample = (
        [*pages.starts.tolist(), len(pages.numbers)],
        [*(schedule.kinds == SAMPLED).tolist(), False],
    )
    pieces, lengths, whole_lengths = list[Array](), list[int](), np.diff(bounds).tolist()

    def take(end: int) -> None:
        nonlocal done
        pieces.append(pages.numbers[bounds[done] : bounds[end]])
        lengths.extend(whole_lengths[done:end])
        done = end

    for k, parts in sorted(divided.items()):
        take(k)
        done = k + 1
        for number, part in enumerate(parts, 1):
            pieces.append(part)
            lengths.append(len(part))
            while is_sample[done] and (number == len(parts) or schedule.t[done] <= part[UNTIL]):
                take(done + 1)
    take(len(pages))
    return Chunk(Pages(np.concatenate(pieces), np.cumsum([0, *lengths[:-1]])), first)
