"""Refusing a function whose value depends on earlier calls, or on chance.

A solver calls a law at trial states and out of order, and a compiled law is called only while it is traced.
A function may write outside itself all the same, as a log or a cache does. So when it has written, the
functions that can read the place are called with the place as it is and as it was, and must agree.
"""

import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, TypeAlias, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np

from polhode.compiler.chance import Chance
from polhode.compiler.misuse import MisuseError
from polhode.compiler.surroundings import Store, Surroundings
from polhode.symbolic.graph import walk
from polhode.symbolic.scalar import Scalar
from polhode.symbolic.tree import numbers_in

T = TypeVar("T")
Direct: TypeAlias = Callable[[list[float]], list[float]]
Flags: TypeAlias = dict[str, Any]  # Attributes and their values.

_AGREE_WITHIN = 1e-6  # Of the largest value: a search that starts from its last answer differs by less.
_SPACING = 1.25  # What changes in every call, as a count does, is checked ever more rarely: by this ratio.
_MOST_WATCHED = 64  # Each variable and container costs every call some microseconds.
_RECENT_CALLS = 3  # Those of the run whose arguments are tried again, beside the made-up ones.
_REMEDY = (
    "The solver calls it at trial states and not in the order of time, so it must depend on its arguments "
    "alone. Keep a value from one time to the next in a ph.Sampled, take random numbers from a ph.Noise, "
    "and latch a switch with a ph.Event."
)

_watches: "WeakKeyDictionary[Any, WeakValueDictionary[tuple[str, int], Watch]]" = WeakKeyDictionary()


class Watch:
    """Makes the calls of one function. `trials` are made-up arguments, and `place` is where it is written."""

    def __init__(
        self, around: Surroundings, direct: Direct, trials: list[list[float]], label: str, place: str
    ) -> None:
        self._around, self._direct, self._trials = around, direct, trials
        self._label, self._place = label, place
        self._chance = Chance(around)
        self._all_stores = around.stores()
        self._stores = self._all_stores[:_MOST_WATCHED]
        self._peers: WeakValueDictionary[tuple[str, int], Watch] = WeakValueDictionary()
        self._recent: deque[list[float]] = deque(maxlen=_RECENT_CALLS)
        self._refusal: MisuseError | None = None
        self.is_needed = not around.is_stepped and bool(
            self._stores or self._chance.is_possible or around.reaches_an_iterator
        )
        self.start_again()

    def join(self, owner: object, function: object) -> None:
        """Be among the functions of the model that `owner` stands for."""
        self._peers = _watches.setdefault(owner, self._peers)
        self._peers[self._label, id(function)] = self

    def start_again(self) -> None:
        self.has_written = False
        self._unwritten: dict[Store, Any] = {}  # What each held before the function wrote to it.
        self._left: dict[Store, Any] = {}  # As the function left it.
        self._changes: Counter[tuple[Store, int]] = Counter()
        self._due: dict[tuple[Store, int], float] = {}

    def on_numbers(self, numbers: list[float]) -> list[float]:
        if not self.is_needed:
            return self._direct(numbers)
        if self._refusal is not None:  # Or a shorter step would get past it.
            raise self._refusal
        return self.call(lambda: self._direct(numbers), numbers)

    def call(self, run: Callable[[], T], numbers: list[float] | None = None) -> T:
        if not self.is_needed:
            return run()
        before = [(store, store.glance()) for store in self._stores]
        value, drew = self._chance.call(run) if self._chance.is_possible else (run(), False)
        if drew:
            self.refuse("draws random numbers")
        if [store for store, old in before if self._is_due(store, old)]:
            self._recent.extend([] if numbers is None else [numbers])
            self._audit()
        return value

    def refuse_if_unsteady(self, numbers: list[float]) -> None:
        """For what hides its state: an iterator, or a generator in a library."""
        if self.is_needed and (self._chance.is_possible or self._around.reaches_an_iterator):
            first, second = (_outcome(self._direct, numbers) for _ in range(2))
            if differ([first], [second]):
                self.refuse("gives another value each time")

    def refuse(self, fault: str) -> NoReturn:
        self._refusal = MisuseError(f"{self._label}: its function {fault} ({self._place}). {_REMEDY}")
        raise self._refusal

    def _is_due(self, store: Store, before: Any) -> bool:
        """Note what a call did to the store, and say whether that calls for a check."""
        if not (items := store.changed_items(before, after := store.glance())):
            return False
        self.has_written, due = True, False
        if store not in self._left and (entries := store.entries()):  # They would crowd out what matters.
            self._all_stores = [x for x in self._all_stores if id(x.place) not in entries or x.is_named]
            self._stores = self._all_stores[:_MOST_WATCHED]
        if store not in self._left or store.changed_items(self._left[store], before):  # Changed from outside.
            self._unwritten[store] = store.whole(before)
        self._left[store] = after
        for key in ((store, item) for item in items):
            self._changes[key] += 1
            if self._changes[key] >= self._due.get(key, 0):
                self._due[key], due = _SPACING * self._changes[key], True
        return due

    def _audit(self) -> None:
        unwritten = {
            store: old for store, old in self._unwritten.items() if not _has_symbols(self._left[store])
        }
        for reader in {self, *self._peers.values()}:
            shared = {store: old for store, old in unwritten.items() if reader._around.reaches(store)}
            if shared and not reader._around.is_stepped and reader._depends_on(shared):
                culprit = next(
                    (s for s, old in shared.items() if reader._depends_on({s: old})), next(iter(shared))
                )
                writer = "it" if reader is self else f"the function of {self._label}"
                try:
                    reader.refuse(
                        f"depends on earlier calls: {writer} changes {culprit.name}, and it reads that"
                    )
                finally:
                    self._refusal = reader._refusal

    def _depends_on(self, unwritten: dict[Store, Any]) -> bool:
        def outcomes(contents: dict[Store, Any]) -> Iterator[list[float] | None]:
            for numbers in (*self._trials, *self._recent):
                with _undone([*self._stores, *unwritten]):
                    for store, old in contents.items():
                        store.put(old)
                    yield _outcome(self._direct, numbers)

        return differ(list(outcomes({})), list(outcomes(unwritten)))


@contextmanager
def _undone(stores: Sequence[Store]) -> Iterator[None]:
    kept = [store.read() for store in stores]
    try:
        yield
    finally:
        for store, contents in zip(stores, kept, strict=True):
            store.put(contents)


def _has_symbols(contents: object) -> bool:
    """Those of a trace, which no call on numbers can use."""
    leaves = walk(x for x in numbers_in(contents) if isinstance(x, Scalar))
    return any(leaf._operation == "symbol" for leaf in leaves)


def _outcome(direct: Direct, numbers: list[float]) -> list[float] | None:
    """None if it raises, as it may at made-up arguments."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return direct(numbers)
    except Exception:
        return None


def differ(first: Sequence[list[float] | None], second: Sequence[list[float] | None]) -> bool:
    """Whether two lists of outcomes differ where both have values."""
    both = [(a, b) for a, b in zip(first, second, strict=True) if a is not None and b is not None]
    pairs = [pair for a, b in both for pair in zip(a, b, strict=True) if np.isfinite(pair).all()]
    size = max((abs(x) for pair in pairs for x in pair), default=0.0)
    return any(abs(a - b) > _AGREE_WITHIN * size for a, b in pairs)


def refuse_memory_in_fields(
    watch: Watch, call: Callable[..., list[float]], arguments: Sequence[Callable[[], Any]], flags: list[Flags]
) -> None:
    """A hook gets a fresh copy of its element each time, so what it writes on `self` would be lost in silence.

    Each of `arguments` makes one call's, of which `self` is the first. `flags` are those that a trace saw set.
    """

    def element(after: Callable[[], Any] | Flags) -> Any:
        own = arguments[0]()[0]
        if isinstance(after, dict):
            vars(own).update(after)
        else:
            _outcome(lambda _: call(own, *after()[1:]), [])
        return own

    def outcomes(after: Callable[[], Any] | Flags) -> list[list[float] | None]:
        return [_outcome(lambda rest: call(element(after), *rest), made()[1:]) for made in arguments]

    fresh = outcomes({})
    if any(differ(fresh, found) for found in (*map(outcomes, flags), *map(outcomes, arguments))):
        watch.refuse("depends on earlier calls: it changes an attribute of self, and it reads that")
