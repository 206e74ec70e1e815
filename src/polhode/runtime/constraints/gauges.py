"""Filling in the gauges of `probe`: the contacts' forces, the accelerations that follow, and the output kernels."""

from typing import Annotated

from polhode.runtime.collision.point import DRY
from polhode.runtime.constraints.ports import three
from polhode.runtime.constraints.scene import ContactRun, Note, Reading, Scene
from polhode.runtime.core.dynamics import ACCELERATE, Dynamics
from polhode.runtime.core.jit import Entry, call_kernel, compiled, copy, enter, evaluate, inlined, record_at
from polhode.runtime.core.record import Floats, Indices, IntRows, Record
from polhode.runtime.core.run import NOTE
from polhode.runtime.core.table import Row, Table, copy_rows
from polhode.runtime.core.vector import Vector, cross, dot
from polhode.runtime.flexible.skins import LOAD, PLACE, Skins
from polhode.runtime.linalg.sparse import solve_exactly

OTHER, OWN = 1, 2  # An owner's side in a pair.
PAIR_SUMS = 7  # The force on its own side, the torque about the world's origin, and the power.


class Columns(Row):
    """Those of one port's Jacobian."""

    first: int
    count: int


class Panel(Record):
    """The gauges of one request. A stage that none of them needs has no plan, or an address of 0."""

    sample: Floats  # The probe in the system's layout.
    sample_plan: IntRows  # A tree's. It may give the accelerations and the joints' multipliers too.

    reads_contact: int
    sums: Floats  # The next four, in one block.
    wrenches: Floats  # By port: a force, and its torque about the world's origin.
    efforts: Floats  # By port: the force along x of its bounds, and that of its friction.
    pair_sums: Floats
    stored: Floats  # One number: the energy in compliant contacts.
    sides: IntRows  # By pair: each owner's side or 0, and last the only rule that counts or -1.

    # The rest of what is in absolute coordinates.
    port_plan: IntRows
    port_values: Floats
    readings: Annotated[Table, Reading]  # The same memory.
    serve: int  # The address of the entry that accelerates `sample`.
    whole: Dynamics
    jacobian_plan: IntRows
    jacobians: Floats
    columns: Annotated[Table, Columns]
    column_rows: Indices
    loads: Floats

    survey: (
        int  # If flexible bodies collide, the address of the entry that puts a force on their coordinates,
    )
    skins: Skins  # and its record, with one note.

    table_plan: IntRows
    tables: Floats
    look: int  # The address of the range finders' entry,
    finders: IntRows  # and that of each one's record, which the entry knows the type of.
    value_plan: IntRows  # From all of the above to the held values, which it overwrites.
    callback: int  # The address of what fills in the others.


_panel_at = record_at(Panel)


@inlined
def _add(sums: Floats, first: int, force: Vector, torque: Vector, sign: float) -> None:
    for i in range(3):
        sums[first + i] += sign * force[i]
        sums[first + 3 + i] += sign * torque[i]


@compiled
def _power(reading: Reading, note: Note) -> float:
    torque = cross(note.position - reading.position, note.force) + note.moment
    return dot(note.force, reading.velocity) + dot(torque, reading.angular_velocity)


@compiled
def _sense(g: Panel, k: int, a: int, b: int, rule: int) -> float:
    """1 if the pair's own side is the owner b, -1 if it is a, and 0 if the point is none of the pair's."""
    sides, only = g.sides[k], g.sides[k, g.sides.shape[1] - 1]
    is_its = sides[a] + sides[b] == OTHER + OWN and (only < 0 or only == rule)
    return 0.0 if not is_its else 1.0 if sides[b] == OWN else -1.0


@compiled
def _owner_of(skins: Skins, number: int) -> int:
    """Parts and facets are numbered in one row."""
    if number < skins.part_count:
        return int(skins.parts[number].owner)
    return int(skins.facets[number - skins.part_count].owner)


@compiled
def _count_on_skin(g: Panel, note: Note, torque: Vector) -> None:
    """Its note has the velocity of b past a in place of an axis."""
    skins, parts = g.skins, g.skins.part_count
    key, count = note.key - parts * parts, parts + skins.facet_count
    facet, other = key // count, key % count
    b, power = skins.facets[facet].owner, dot(note.force, note.axis)
    a = _owner_of(skins, other)
    for k in range(len(g.sides)):
        sense = _sense(g, k, a, b, note.rule)
        if sense:
            _add(g.pair_sums, PAIR_SUMS * k, note.force, torque, sense)
            g.pair_sums[PAIR_SUMS * k + 6] += power
    if g.serve:
        copy_rows(note, skins.notes, 1)
        enter(g.survey, skins, LOAD)


@compiled
def _count(g: Panel, s: Scene, note: Note) -> None:
    torque = cross(note.position, note.force) + note.moment
    g.stored[0] += note.energy
    if g.survey and note.key >= s.part_count * s.part_count:
        _count_on_skin(g, note, torque)
        return
    _add(g.wrenches, 6 * note.b, note.force, torque, 1.0)
    if note.key < 0:
        g.efforts[2 * note.b + (s.rules[note.rule].kind == DRY)] += note.force[0]
        return
    i, j = note.key // s.part_count, note.key % s.part_count
    if s.parts[i].port == note.b:
        i, j = j, i
    a, b = s.parts[i], s.parts[j]
    _add(g.wrenches, 6 * a.port, note.force, torque, -1.0)
    for k in range(len(g.sides)):
        sense = _sense(g, k, a.owner, b.owner, note.rule)
        if sense:
            _add(g.pair_sums, PAIR_SUMS * k, note.force, torque, sense)
            if len(g.port_plan):
                power = _power(g.readings[b.port], note) - _power(g.readings[a.port], note)
                g.pair_sums[PAIR_SUMS * k + 6] += power


@compiled
def _accelerate(g: Panel, is_loaded: bool) -> None:
    """As for a result: without contact, and then what its forces add."""
    enter(g.serve, g.whole, ACCELERATE)
    if not is_loaded:
        return
    evaluate(g.jacobian_plan, g.sample, g.jacobians)
    loads, jacobians = g.loads, g.jacobians
    for i in range(len(loads)):
        loads[i] = g.skins.loads[i] if g.survey else 0.0
    for k in range(1, len(g.wrenches) // 6):
        force, first, count = three(g.wrenches, 6 * k, 1), g.columns[k].first, g.columns[k].count
        torque = three(g.wrenches, 6 * k + 3, 1) - cross(g.readings[k].position, force)
        for j in range(count):
            linear, angular = 6 * first + j, 6 * first + 3 * count + j
            load = dot(three(jacobians, linear, count), force) + dot(three(jacobians, angular, count), torque)
            loads[g.column_rows[first + j]] += load
    solve_exactly(g.whole.mass, loads)
    for i in range(len(loads)):
        g.sample[g.whole.a + i] += loads[i]


@compiled
def _take_sample(g: Panel, probe: Floats, end: int) -> None:
    if len(g.sample_plan):
        evaluate(g.sample_plan, probe, g.sample)
    else:
        copy(probe, g.sample[:end])


@compiled
def _count_forces(run: ContactRun, g: Panel) -> bool:
    """Whether there are any. The log stays as it is."""
    s, pause = run.scene, run.work.pause
    noted = s.force_count
    enter(run.model.contacts, run, NOTE)
    end, s.force_count, run.work.pause = s.force_count, noted, pause
    if len(g.port_plan) and end > noted:
        _take_sample(g, run.work.probe, run.dynamics.a)
        evaluate(g.port_plan, g.sample, g.port_values)
    if g.survey and g.serve and end > noted:
        copy(run.work.probe, g.skins.x)
        for i in range(len(g.loads)):
            g.skins.loads[i] = 0.0
        enter(g.survey, g.skins, PLACE)
    for k in range(noted, end):
        _count(g, s, s.forces[k])
    return end > noted


@Entry
def fill_gauges(run: ContactRun, request: int) -> int:
    """The run need have no scene until it has contacts."""
    g, d, probe = _panel_at(run.model.gauges[request, 0]), run.dynamics, run.work.probe
    sums = g.sums
    for i in range(len(sums)):
        sums[i] = 0.0
    is_loaded = g.reads_contact != 0 and run.model.contacts != 0 and _count_forces(run, g)
    _take_sample(g, probe, d.a)
    if g.serve:
        _accelerate(g, is_loaded)
    evaluate(g.table_plan, g.sample, g.tables)
    for k in range(len(g.finders)):
        enter(g.look, _panel_at(g.finders[k, 0]), 0)
    plan = g.value_plan
    for k in range(len(plan)):
        call_kernel(plan[k, 0], plan[k, 1], plan[k, 2], plan[k, 3], g.sample, probe[d.held :])
    if g.callback:
        enter(g.callback, run, request)
    return 0
