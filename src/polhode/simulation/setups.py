"""Tables of all that Python could set up in the course of a run, for one that is to go on without it.

Each is made by doing it, and noting which words of the run's records and tables change.
"""

import numpy as np

from polhode.runtime.collision.geometry import Geometry
from polhode.runtime.core.record import Record
from polhode.runtime.core.run import LASTING, LEAPFROG, SMOOTH, TWO_HALVES
from polhode.runtime.worlds.addresses import word_of
from polhode.runtime.worlds.pilot import ALWAYS
from polhode.simulation.starter import Starter
from polhode.symbolic.scalar import Array

Setup = tuple[bool, int, bool]  # Whether it has contacts, their kind of method, and whether that is implicit.


def reachable(starter: Starter, *, is_clear: bool) -> list[Setup]:
    """Those that the steering can ask for. A run that `is_clear` begins without its contacts."""
    s, smooth = starter.steering, [bool(starter.steering.first_is_implicit)]
    if s.has_detour and (s.is_free or s.first_is_implicit):
        smooth = [False, True]
    setups = [(False, SMOOTH, own) for own in smooth] if is_clear or not starter.contacts else []
    if not starter.contacts:
        return setups
    setups += [(True, kind, False) for kind in ((TWO_HALVES, LEAPFROG) if s.may_refine else (LEAPFROG,))]
    if not s.stays:
        setups += [(True, SMOOTH, own) for own in smooth]
        setups += [(True, LASTING, own) for own in smooth if (s.implicit_lasts if own else s.explicit_lasts)]
    return setups


def _words(record: Record) -> Array:
    return np.asarray(vars(record)["_words"])


class Setups:
    """`places` are addresses. `table` has a row for each set-up: its three numbers, and the words at those."""

    def __init__(self, starter: Starter, setups: list[Setup]) -> None:
        """The run must not have started. Its state has room for all of them from now on."""
        for setup in setups:
            starter.equip(*setup)
            starter.engine.keep_room()
        run, rows, self._owners = starter.run, [], []
        records = run, run.model, run.work
        for setup in setups:
            starter.equip(*setup)
            rows.append(np.concatenate([_words(own) for own in records]))
            self._owners.append([vars(own).copy() for own in (*records, starter.engine)])
        words = np.array(rows)
        addresses = np.concatenate([own.address + 8 * np.arange(len(_words(own))) for own in records])
        differs = (words != words[0]).any(axis=0)
        self.places = addresses[differs][None].copy()
        self.table = np.ascontiguousarray(np.hstack([np.array(setups, np.int64), words[:, differs]]))


def _rule_tables(geometries: list[Geometry]) -> list[tuple[Geometry, str]]:
    names = "rule_of", "exceptions", "stops", "skin_rules"
    return [(own, name) for own in geometries for name in names if name in vars(own)]


def activations(starter: Starter) -> Array:
    """Rows of a switch's place in x, an address and a word. They keep the order in which rules override."""
    contacts, system, layout = starter.contacts, starter.problem.system, starter.problem.layout
    if not (contacts and system.structure.switches):
        return np.zeros((0, 3), np.int64)
    switches, tables = system.structure.switches, _rule_tables(contacts.geometries)
    places = [system.layout.place_of(switches[own].node) for own in system.elements if own in switches]

    def words_with(active: list[int]) -> Array:
        x = system.as_built.copy()
        x[places], x[active] = 0.0, 1.0
        contacts.activate(x)
        return np.concatenate([getattr(*own).ravel().view(np.int64) for own in tables])

    idle = words_with([])
    changes = []
    for place in places:
        changed = np.flatnonzero((words := words_with([place])) != idle)
        changes += [(place - system.layout.held + layout.held, k, words[k]) for k in changed]
    changes = [(ALWAYS, k, idle[k]) for k in {k for _, k, _ in changes}] + changes
    contacts.activate(starter.reached())
    for geometry, name in tables:  # The blueprint may share them.
        setattr(geometry, name, getattr(geometry, name).copy())
    arrays = [getattr(*own) for own in tables]
    addresses = np.concatenate([own.ctypes.data + 8 * np.arange(own.nbytes // 8) for own in arrays])
    rows = [(switch, addresses[k], word) for switch, k, word in changes]
    rows += [(ALWAYS, own.address + 8 * word_of(Geometry, "pair_count"), -1) for own in contacts.geometries]
    return np.array(rows if changes else [], np.int64).reshape(-1, 3)
