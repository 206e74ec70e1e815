"""The workspace of the implicit time step, for one run."""

import numpy as np

from polhode.elements.node import Unit
from polhode.formulations.problem import Problem
from polhode.runtime.collision.point import Point
from polhode.runtime.constraints import watch
from polhode.runtime.core.record import lazy_zeros
from polhode.runtime.flexible.settle import settle
from polhode.runtime.flexible.skins import Skins
from polhode.runtime.flexible.survey import survey
from polhode.runtime.flexible.workspace import Implicit, SparseCone
from polhode.runtime.linalg.ordering import Sparsity, distinct
from polhode.runtime.linalg.skyline import Skyline
from polhode.symbolic.scalar import Array
from polhode.system.header import HEADER

_LEAST_HUB, _HUB = 24, 4  # A hub has over so many neighbours, and over so many times the usual number.
_EDGES_A_POINT, _ENTRIES_A_POINT = 16, 2000  # Room, of which only what is used takes memory.
_LIGHTEST = 1e-12  # Of its island's typical mass: what a row with none counts as.


def _entries(sparsity: Sparsity) -> tuple[Array, Array, Array]:
    """The rows, the columns and the places of those that are no fill."""
    pattern, places = sparsity.pattern, distinct(sparsity.places)
    starts = np.where(
        places < pattern.upper[0],
        *(np.searchsorted(x, places, "right") for x in (pattern.lower, pattern.upper)),
    )
    rows = np.where(places < len(pattern.order), places, pattern.order[np.maximum(starts - 1, 0)])
    return rows, pattern.column[places].astype(int), places


def _skyline(problem: Problem, rows: Array, columns: Array, room: int) -> Skyline:
    layout = problem.system.layout
    _, starts, node_of = np.unique(layout.node_of_row, return_index=True, return_inverse=True)
    count, size, a, b = len(starts), layout.rows, node_of[rows], node_of[columns]
    a, b = np.divmod(distinct(np.r_[a * count + b, b * count + a][np.r_[a != b, a != b]]), count)
    degrees, edges = np.bincount(a, minlength=count), 1 + np.arange(len(a))
    spare, entries = np.zeros(_EDGES_A_POINT * room, int), min(size * size // 2, _ENTRIES_A_POINT * room)
    indices = {
        "node_of": node_of,
        "node_start": np.r_[starts, size],
        "lasting_head": np.cumsum(degrees) * (degrees > 0),
        "next_edge": np.r_[0, (edges - 1) * (np.diff(a, prepend=-1) == 0), spare],
        "target": np.r_[0, b, spare],
        **{name: np.zeros(count) for name in ("head", "marks", "degrees", "queue")},
        **{name: np.zeros(size) for name in ("place", "first", "start")},
    }
    return Skyline(
        first_multiplier=np.searchsorted(starts, layout.state_rows),
        hub=max(_LEAST_HUB, _HUB * int(np.median(degrees))),
        lasting=1 + len(a),
        lower=lazy_zeros(entries, np.dtype(float)),
        upper=lazy_zeros(entries, np.dtype(float)),
        diagonal=np.zeros(size),
        work=np.zeros(size),
        **{name: values.astype(np.uint32) for name, values in indices.items()},
    )


def _least_damping(problem: Problem, bodies: Array, count: int) -> float:
    """Among the first `count` bodies: the damping over the stiffness, which is a time."""
    damping, stiffness = (
        np.bincount(bodies, abs(problem.sparse("tangent", problem.as_built, by).diagonal()[: len(bodies)]))[
            :count
        ]
        for by in ((0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    )
    return float(np.min(damping[stiffness > 0] / stiffness[stiffness > 0], initial=np.inf))


def _measures(problem: Problem, masses: Array) -> dict[str, object]:
    """How each body's velocities count. A turn counts by the radius of gyration that goes with it."""
    layout, moving = problem.system.layout, problem.layout.moving_rows
    owners = [layout.owners[slot] for slot in layout.node_of_row[:moving].tolist()]
    movers = sorted(dict.fromkeys(owners), key=lambda owner: not owner._meshed)
    numbers = {owner: k for k, owner in enumerate(movers)}
    bodies, is_length = np.array([numbers[owner] for owner in owners]), layout.units[:moving] == Unit.LENGTH
    heaviest, sizes = np.zeros(len(movers)), layout.row_count[layout.node_of_row[:moving]]
    np.maximum.at(heaviest, bodies, masses * is_length)
    heaviest = np.where(
        heaviest > 0, heaviest, np.bincount(bodies, masses) / (problem.system.length or 1.0) ** 2
    )
    is_point = np.array([layout.nodes[slot].in_world_axes for slot in layout.node_of_row[:moving].tolist()])
    whole = np.maximum(np.bincount(bodies, masses * is_length * is_point / sizes), heaviest)
    axes = np.arange(moving) - layout.row[layout.node_of_row[:moving]]
    flexible = sum(owner._meshed for owner in movers)
    return {
        "levers": np.where(is_length, 1.0, np.sqrt(masses / heaviest[bodies])),
        "shares": masses / whole[bodies],
        "bodies": bodies.astype(np.uint32),
        "axes": np.where(is_length & is_point, axes, 3).astype(np.uint32),
        "sums": np.zeros((len(movers), 5)),
        "flexible_bodies": flexible,
        "flexible_mass": whole[:flexible].sum(),
        "least_damping": problem.kept(_least_damping, lambda: _least_damping(problem, bodies, flexible)),
    }


def implicit_of(problem: Problem, geometry: Skins, quickest: float) -> Implicit:
    layout, scaling, conditioning, room = problem.layout, problem.scaling, problem.conditioning, geometry.room
    plan, sparsity = problem.matrix_plan("tangent", bool(conditioning.weighted))
    (rows, columns, places), moving = _entries(sparsity), layout.moving_rows
    typical = (scaling.inertia / scaling.unit**2)[:moving]
    masses = np.maximum((scaling.own_inertia / scaling.unit**2)[:moving], _LIGHTEST * typical)
    vectors = ("lack", "first_lack", "change", "direction", "pushed", "shifts", "stress", "echoes")
    return Implicit(
        survey=survey.address,
        settle=settle.address,
        smooth_watch=watch.watch.address,
        geometry=geometry,
        skyline=_skyline(problem, rows, columns, room),
        plan=plan,
        matrix=sparsity.matrix(conditioning),
        entry_rows=rows.astype(np.uint32),
        entry_columns=columns.astype(np.uint32),
        entry_places=places.astype(np.uint32),
        moving=moving,
        states=layout.state_rows,
        guarded=conditioning.guarded,
        held_masses=typical * scaling.held[:moving] * conditioning.weighted,
        masses=masses,
        as_built=problem.as_built[HEADER : HEADER + layout.plain_rows].copy(),
        quickest=quickest,
        energy_plan=problem.plan("total_energies"),
        energies=np.zeros(2),
        start=np.zeros(len(problem.as_built)),
        trial=np.zeros(len(problem.as_built)),
        former=Point.table(room),
        cones=SparseCone.table(2 * room),
        found_at=np.zeros(moving),
        **_measures(problem, masses),
        **{name: np.zeros(layout.rows) for name in vectors},
    )
