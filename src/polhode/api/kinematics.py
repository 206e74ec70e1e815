"""`inverse_kinematics`."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, overload

import numpy as np

from polhode.analysis.kinematics.mechanism import Mechanism, switch_places
from polhode.api.carried import carried_by, taking
from polhode.api.container import Key
from polhode.api.dynamics import checked_threads
from polhode.api.free_bodies import ByBody
from polhode.api.model import Model, checked_model
from polhode.api.reader import Pair, Reader, Snapshot
from polhode.api.recipes import refrozen
from polhode.api.state import State, state_of, whole_state
from polhode.api.targets import Target, checked_targets
from polhode.api.touches import Touch
from polhode.arguments import Arguments
from polhode.elements.bodies.body import Body
from polhode.errors import UnreachableError
from polhode.formulations.contact.notes import has_contact
from polhode.formulations.tree.topology import NoTreeError
from polhode.symbolic.parameter import Parameter, by_name, entries_of, value_of
from polhode.symbolic.scalar import Array
from polhode.system.system import System
from polhode.trajectory.computed import Computed
from polhode.trajectory.history import Block, Item, Joined
from polhode.trajectory.quantities import Quantities
from polhode.view.progress import announcing, on_terminal

if TYPE_CHECKING:
    from polhode.analysis.kinematics.search import Search

_KEPT_SEARCHES = 16  # A weld that is engaged anew makes another each time.


class _Separate(Computed):
    """States that no run links. Each has its own forces of contact, which are found only if they are read.

    `changed` has the parameters that they bring: for all, or for each.
    """

    def __init__(self, ground: Body, system: System, states: Array, changed: list[dict[str, float]]) -> None:
        super().__init__(system, states[:, : system.layout.a])
        self._ground, self._whole, self.changed = ground, states, changed

    def state(self, index: int) -> State:
        state = state_of(self._ground, self.system, self._whole[index])
        state._restart.changed = dict(self.changed[index % len(self.changed)])
        return state

    @cached_property
    def _each(self) -> Joined:
        return Joined([self.state(k)._history for k in range(len(self.t))])

    def block(self, name: str, item: Item) -> Block:
        is_plain = name in ("motion", "jacobian") or not (has_contact(self.system) or self.system.callbacks)
        return super().block(name, item) if is_plain else self._each.block(name, item)


class Postures(Reader):
    """The states for a batch of targets. `postures[k]` is one `State`.

    `postures[x]` gives quantities as a result does, with the batch's axis first.
    """

    _history: _Separate

    def __len__(self) -> int:
        return len(self._history.t)

    def __iter__(self) -> Iterator[State]:
        return map(self._history.state, range(len(self)))

    @overload
    def __getitem__(self, key: int) -> State: ...
    @overload
    def __getitem__(self, key: Key) -> Quantities: ...
    @overload
    def __getitem__(self, key: Pair) -> Touch: ...
    def __getitem__(self, key: int | Key | Pair) -> State | Quantities | Touch:
        if isinstance(key, (int, Integral)):
            return self._history.state(int(key))
        return super().__getitem__(key)

    def __repr__(self) -> str:
        return f"Postures for {len(self)} target(s)"


def inverse_kinematics(
    model: Model,
    targets: ByBody,
    *,
    start: State | Sequence[State] | Postures | None = None,
    tolerance: float = 1e-9,
    threads: int | None = None,
) -> State | Postures:
    """A state, at rest, in which markers are at their targets, joints within their limits and loops closed.

    targets: `{marker: position}` or `{marker: (position, rotation)}`, in m and in world axes. A key may be a body or a
        name, and a position None. A leading axis on any of them makes a batch, for which `Postures` are returned.
    start: where the search begins, by default as built; for a batch, one state or one for each. If no pose is found
        from there, others are tried. Loops keep their branch, and what does not move with the markers stays as it is.
    tolerance: how far a target may be missed, in m and in rad. Past it, `UnreachableError` has the nearest state.
    threads: how many share a large batch; by default one for each core.

    Gears, other constraints and each `Motion` hold. Shapes pass through each other. A floating base moves too: to
    hold it, give it a target.

    The search goes from `start` by the least steps. If that fails it tries 100 other starts, which are always the
    same. So an answer repeats, but may be far from `start`, and a target that few poses reach can be missed. The
    nearest state is found by least squares, in which a radian counts as the model's longest lever.

    What moves with the markers must be rigid, and may have 200 freedoms, with 64 in one chain.
    """
    given = Arguments("inverse_kinematics")
    changed, carried = _brought(start, checked_model(given, model, ("joint", "driver")))
    controls = set(entries_of(model.controls))  # They move nothing, and new values would cost a new search.
    with taking({p: value for p, value in carried.items() if p not in controls}):
        system, goals = model._system(), checked_targets(given, model, targets)
    tolerance, threads = value_of(given.positive("tolerance", tolerance)), checked_threads(given, threads)
    starts = _starts(given, system, start)
    counts = {count for goal in goals for count in goal.counts} | (
        {len(starts)} if starts.ndim == 2 else set()
    )
    if len(counts) > 1 or 0 in counts:
        given.refuse(
            f"the targets and starts come in batches of {' and '.join(map(str, sorted(counts)))}. Give each the same "
            "number above zero, or only one for all."
        )
    count, starts = max(counts, default=1), np.atleast_2d(starts)
    with taking(system.parameters), announcing(on_terminal()):
        search, places = _search(given, system, goals, starts)
        mechanism = search.mechanism
        before = np.repeat(mechanism.reduced(starts), count // len(starts), axis=0)
        after, numbers = before.copy(), np.stack([goal.numbers(count) for goal in goals], axis=1)
        misses = search.run(numbers, places, after, tolerance, threads)
        states = mechanism.expanded(np.repeat(starts, count // len(starts), axis=0), before, after)
    if not controls.isdisjoint(carried):
        with taking(carried):
            system = refrozen(system)
    history = _Separate(model.ground, system, states, changed)
    found = Postures(Snapshot.of(model.ground, system), history) if counts else history.state(0)
    _refuse_misses(goals, np.linalg.norm(misses.reshape(count, -1, 3), axis=2), tolerance, found)
    return found


def _brought(start: object, model: Model) -> tuple[list[dict[str, float]], dict[Parameter, float]]:
    """The parameters that each start brings, by name; and those on which all agree, which hold in the search."""
    if isinstance(start, Postures):
        changed, first = start._history.changed, start[0] if any(start._history.changed) else None
    else:
        states = [x for x in (start if isinstance(start, Sequence) else [start]) if isinstance(x, State)]
        changed, first = [x._restart.changed for x in states] or [{}], states[0] if states else None
    carried = carried_by(first, model)
    agreed = {name for name, value in changed[0].items() if all(own.get(name) == value for own in changed)}
    named = by_name({p: p for p in model._system().parameters}) if carried else {}
    return changed, {p: carried[p] for name, p in named.items() if name in agreed}


def _starts(given: Arguments, system: System, start: State | Sequence[State] | Postures | None) -> Array:
    """One whole state, or a table of them."""
    if isinstance(start, Postures) and start._history.system.structure is system.structure:
        return start._history._whole
    if isinstance(start, (Sequence, Postures)) and not isinstance(start, str):
        return np.array([whole_state(given, "a start", x, system) for x in start]).reshape(
            -1, system.layout.size
        )
    return whole_state(given, "start", start, system)


def _search(given: Arguments, system: System, goals: list[Target], starts: Array) -> tuple["Search", Array]:
    """With each marker's pose in its link."""
    from polhode.analysis.kinematics.rows import Aim
    from polhode.analysis.kinematics.search import Search

    switches = starts[:, switch_places(system)]
    if (switches != switches[0]).any():
        given.refuse(
            "the starts differ in which constraints are engaged. Solve each kind in a batch of its own."
        )
    bodies = [goal.marker.body for goal in goals]
    asked = [(goal.position is not None, goal.rotation is not None) for goal in goals]
    kept, key = system.derived.setdefault(Search, {}), (*bodies, *asked, switches[0].tobytes())
    search = kept.get(key)
    try:
        mechanism = search.mechanism if search else Mechanism(system, bodies, starts[0])
    except NoTreeError as error:
        given.refuse(
            f"it moves rigid bodies on joints, but {error}. Use solve_static, with a Motion or a spring."
        )
    if not mechanism.tree.layout.moving_rows:
        given.refuse("no joint moves these markers. Give markers that can move.")
    links, poses = zip(*(mechanism.tree.topology.place(goal.marker) for goal in goals), strict=True)
    places = np.array([np.r_[value_of(pose.position), value_of(pose.rotation).ravel()] for pose in poses])
    if search is None:
        if len(kept) >= _KEPT_SEARCHES:
            kept.clear()
        aims = [Aim(link, *parts) for link, parts in zip(links, asked, strict=True)]
        search = kept[key] = Search(mechanism, aims, places, mechanism.reduced(starts[:1])[0])
    return search, places


def _refuse_misses(goals: list[Target], misses: Array, tolerance: float, found: State | Postures) -> None:
    """`misses` has a column for each position and each rotation that is asked for."""
    reached = np.asarray((misses <= tolerance).all(axis=1))
    if reached.all():
        return
    columns = [
        (goal.marker, unit)
        for goal in goals
        for unit, part in (("m", goal.position), ("rad", goal.rotation))
        if part is not None
    ]
    is_length = np.array([unit == "m" for _, unit in columns])
    distance, angle = (misses[:, own].max(axis=1, initial=0.0) for own in (is_length, ~is_length))
    first = int(reached.argmin())
    left = ", and ".join(
        f"{marker!r} is {miss:.6g} {unit} from its target"
        for (marker, unit), miss in zip(columns, misses[first], strict=True)
        if not miss <= tolerance
    )
    remedy = (
        "Move the target, ask for less, or raise tolerance=; this error's `result` is that nearest state."
    )
    if isinstance(found, State):
        message = f"inverse_kinematics: no pose was found that reaches. At best {left}. {remedy}"
        raise UnreachableError(message, found, float(distance[0]), float(angle[0]))
    raise UnreachableError(
        f"inverse_kinematics: no pose was found for {np.count_nonzero(~reached)} of {len(reached)} targets. For the "
        f"first, number {first}, at best {left}. This error's `result` has the nearest states, and `reached` says "
        "which are right.",
        found,
        distance,
        angle,
        reached,
    )
