"""The loop that takes many worlds through the same output times, each by the driver of a single run.

A world is a state, the numbers in which it differs from the others, and a row of counts. While it steps it has a
lane, whose `Run` is pointed at its state and samples. So the worlds of a thread share one workspace for each lane.
A world may bring a `Run` of its own instead. Each lane takes the next world when its own has reached the last time.

Live worlds each have a time of their own, and take one sample a call, through the `Exchange` of a single live run.
"""

import math
from typing import Annotated

from polhode.runtime.collision.point import COMPLIANT, DRY
from polhode.runtime.constraints.scene import ContactRun, Note, Scene
from polhode.runtime.core.driver import FASTER, FINISHED, PAUSED, RESTART, STOPPED
from polhode.runtime.core.exchange import REPORT, Exchange
from polhode.runtime.core.jit import Entry, compiled, copy, enter, flush_subnormals, record_at, restore_words
from polhode.runtime.core.record import FloatRows, Indices, IntRows, Record
from polhode.runtime.core.run import TRY, Run, Workspace, top_rate
from polhode.runtime.core.steering import first_step
from polhode.runtime.core.table import Row, Table, copy_rows
from polhode.runtime.worlds.addresses import address_of, store, word_of
from polhode.runtime.worlds.stages import Stages, compute, load, unload

# A world's status is the last that the driver gave, or one of these.
DUE = -1  # To go on.
NEW = -2  # To be started.
ALONE = -3  # To be started by an integrator of its own.
FAILED = -4
FREE = -1  # In place of a lane's world.

NOTHING, FORCES, IMPACTS = range(3)  # What is kept of the contacts' notes.
LOG_ROOM = 4096  # The loop pauses when it has noted so many forces.
_LOOK_EVERY = (
    25_000  # Steps between two looks at whether they have collapsed: the longest spell of a single run.
)
_STEPS_AT_ONCE = 100  # Off the vector lanes. A call of the driver then costs nothing beside them.

_run_at, _contact_run_at, _exchange_at = record_at(Run), record_at(ContactRun), record_at(Exchange)
# In bytes.
_RUN_STATE, _SCENE_STATE = 8 * word_of(Run, "state"), 8 * word_of(Scene, "state")
_TIMES, _SAMPLES = 8 * word_of(Workspace, "times"), 8 * word_of(Workspace, "samples")
_PLACES, _INPUTS, _OUTPUTS = (8 * word_of(Exchange, name) for name in ("places", "inputs", "outputs"))


class World(Row):
    status: int
    run: int  # The address of its own; 0 if it uses its lane's.
    state: int  # The address of the one that it then has; 0 if it never leaves its lane before its end.
    most_overlap: float  # Of the smaller shape, in a rigid contact. With more, the loop does not start it.

    sampled: int
    steps: int
    rejections: int
    events: int
    evaluations: int
    factorizations: int
    coarse_steps: int  # This and the next two are its scene's, while it has no run of its own.
    unconverged: int
    deepest: float
    on_lanes: int  # The attempts whose stages were computed with those of other worlds.

    audit_above: float
    top_rate: float  # As it waits for an audit, and
    stored: float  # the energy in its compliant contacts.
    looked_steps: int  # At the last look for collapsed steps.
    looked_time: float

    # Of a live world.
    exchange: int  # The address of the one for its own run.
    takes_inputs: int  # Whether it has yet to, in this call.
    t: float
    clock_error: float


class Lane(Row):
    shared_run: int  # Its address.
    run: int  # That of the one in use.
    shared_exchange: int
    exchange: int
    world: int
    waits: int  # Its world needs Python, which may want to see the workspace as it is.


class Group(Record):
    driver: int  # The address of its entry.
    stages: Stages
    lanes: Annotated[Table, Lane]
    lane_count: int
    worlds: Annotated[Table, World]
    world_count: int
    next_world: int

    fresh: IntRows  # One row: the words of a state that has not started.
    targets: IntRows  # By lane: the address of each word that differs between the worlds,
    numbers: IntRows  # and by world, these words.
    x: FloatRows  # By world: where it starts, and later where it waits for an audit.
    times: FloatRows  # One row for all; or one for each, if they are live.
    samples: FloatRows  # By world, all its own in one row.

    forces: Annotated[Table, Note]
    force_worlds: Indices  # An impact's is counted from `world_count`.
    force_count: int
    keeps: int  # NOTHING, FORCES, or also IMPACTS.

    exchange: int  # The address of its entry; 0 unless the worlds are live.
    dt: float
    places: Indices
    inputs: FloatRows
    outputs: FloatRows

    least_audit: float  # The least `audit_above`; 0 if there are no audits.
    most_pressed: float  # As `most_overlap`, in a compliant contact.
    most_steps: float
    tiny: float  # A step that moves the fastest part by less of the model's size may have collapsed.


@compiled
def _bind(group: Group, number: int) -> None:
    """Give the lane with this number to the next world."""
    lane, k = group.lanes[number], group.next_world
    world = group.worlds[k]
    lane.world, lane.run = k, world.run if world.run else lane.shared_run
    run = _run_at(lane.run)
    work = run.work
    if not world.run:
        targets, numbers = group.targets[number], group.numbers[k]
        for i in range(len(targets)):
            store(targets[i], numbers[i])
        if world.state:
            store(lane.run + _RUN_STATE, world.state)
        if run.model.contacts:
            scene = _contact_run_at(lane.run).scene
            store(address_of(scene) + _SCENE_STATE, address_of(run.state))
            scene.fault = scene.overflow = 0
            scene.coarse_steps, scene.unconverged = world.coarse_steps, world.unconverged
            scene.deepest = world.deepest
        work.fault = work.looks_stiff = 0
    times = group.times[k if group.exchange else 0]
    store(address_of(work) + _TIMES, times.ctypes.data)
    store(address_of(work) + _TIMES + 8, len(times))
    store(address_of(work) + _SAMPLES, group.samples[k].ctypes.data)
    store(address_of(work) + _SAMPLES + 8, len(times))
    store(address_of(work) + _SAMPLES + 16, run.dynamics.a)
    work.sampled, work.steps, work.rejections = world.sampled, world.steps, world.rejections
    work.events, work.evaluations, work.factorizations = world.events, world.evaluations, world.factorizations
    work.audit_above, work.prepared_h = world.audit_above, 0.0
    if group.exchange:
        lane.exchange = at = world.exchange if world.run else lane.shared_exchange
        store(at + _PLACES, group.places.ctypes.data)
        store(at + _PLACES + 8, len(group.places))
        store(at + _INPUTS, group.inputs[k].ctypes.data)
        store(at + _INPUTS + 8, len(group.places))
        store(at + _OUTPUTS, group.outputs[k].ctypes.data)


@compiled
def _stored(scene: Scene) -> float:
    energy = 0.0
    for k in range(scene.state.point_count if scene.state.stepping else 0):
        point = scene.state.points[k]
        rule = scene.rules[point.rule]
        if rule.kind == COMPLIANT and point.gap < 0:
            power = 1 + rule.exponent
            energy += point.weight * rule.stiffness * (-point.gap) ** power / power
    return energy


@compiled
def _release(group: Group, lane: Lane, status: int) -> None:
    run, world = _run_at(lane.run), group.worlds[lane.world]
    work = run.work
    world.status, world.sampled, world.steps = status, work.sampled, work.steps
    world.rejections, world.events, world.evaluations = work.rejections, work.events, work.evaluations
    world.factorizations = work.factorizations
    if run.model.contacts:
        scene = _contact_run_at(lane.run).scene
        world.coarse_steps, world.unconverged = scene.coarse_steps, scene.unconverged
        world.deepest = scene.deepest
    if status == FASTER and not world.run:
        copy(run.state.x1, group.x[lane.world])
        world.top_rate = top_rate(run)
        world.stored = _stored(_contact_run_at(lane.run).scene) if run.model.contacts else 0.0
    elif status not in (FINISHED, STOPPED, ALONE):
        lane.waits = 1
        return
    lane.world = FREE


@compiled
def _keep(group: Group, notes: Table, count: int, owner: int) -> None:
    copy_rows(notes, group.forces[group.force_count], count)
    for i in range(count):
        group.force_worlds[group.force_count + i] = owner
    group.force_count += count


@compiled
def _empty_logs(group: Group, lane: Lane) -> None:
    run = _contact_run_at(lane.run)
    scene = run.scene
    if group.keeps >= FORCES:
        _keep(group, scene.forces, scene.force_count, lane.world)
    if group.keeps >= IMPACTS:
        _keep(group, scene.impacts, scene.impact_count, group.world_count + lane.world)
    scene.impact_count = scene.force_count = run.work.pause = 0


@compiled
def _may_crawl(group: Group, world: World, run: Run) -> bool:
    steps, reached = run.work.steps, run.state.reached
    if steps < world.looked_steps + _LOOK_EVERY:
        return False
    mean = (reached - world.looked_time) / (steps - world.looked_steps)
    world.looked_steps, world.looked_time = steps, reached
    is_tiny = not run.state.fixed_step and mean * top_rate(run) < group.tiny
    return is_tiny or run.work.times[len(run.work.times) - 1] - reached > group.most_steps * mean


@compiled
def _exchange(group: Group, lane: Lane, attempts: int) -> int:
    """As the driver, with the inputs before the first step and the outputs after the last."""
    world, exchange = group.worlds[lane.world], _exchange_at(lane.exchange)
    if not world.takes_inputs:
        status = enter(group.driver, exchange.run, attempts)
        return enter(group.exchange, exchange, REPORT) if status == FINISHED else status
    exchange.t, exchange.clock_error, exchange.dt = world.t, world.clock_error, group.dt
    status = enter(group.exchange, exchange, attempts)
    world.t, world.clock_error, world.takes_inputs = exchange.t, exchange.clock_error, 0
    return status


@compiled
def _drive(group: Group, lane: Lane, attempts: int) -> int:
    """Gives the number of steps taken."""
    run = _run_at(lane.run)
    before = run.work.steps
    status = _exchange(group, lane, attempts) if group.exchange else enter(group.driver, run, attempts)
    if run.model.contacts:
        _empty_logs(group, lane)
    if status != PAUSED or _may_crawl(group, group.worlds[lane.world], run):
        _release(group, lane, status)
    return run.work.steps - before


@compiled
def _overlaps(group: Group, world: World, scene: Scene) -> bool:
    for k in range(scene.state.point_count):
        point = scene.state.points[k]
        kind = scene.rules[point.rule].kind
        most = group.most_pressed if kind == COMPLIANT else world.most_overlap
        if kind != DRY and -point.gap > most * point.span:
            return True
    return False


@compiled
def _start(group: Group, lane: Lane) -> int:
    """As `Integrator.start`, to which it leaves all but the plain case. Gives the world's status."""
    run, world = _run_at(lane.run), group.worlds[lane.world]
    state = run.state
    restore_words(state, group.fresh[0])
    copy(group.x[lane.world], state.x1[: run.dynamics.a])
    if enter(group.driver, run, RESTART) != FINISHED or state.handover or run.work.fault:
        return ALONE
    state.next_h = math.inf if state.fixed_step else first_step(run)
    if run.model.contacts:
        scene = _contact_run_at(lane.run).scene
        if _overlaps(group, world, scene):
            return ALONE
        if scene.state.stepping:
            state.next_h = scene.state.coarse_h
            if not state.at_event:
                enter(run.model.contacts, run, TRY)
    world.looked_time = state.reached
    world.audit_above = max(group.least_audit, top_rate(run)) if group.least_audit else math.inf
    run.work.audit_above = world.audit_above
    return (
        ALONE if run.work.fault else FASTER if group.least_audit else DUE
    )  # An audit needs the first ledger.


@compiled
def _fill(group: Group, number: int) -> None:
    """Find the lane a world that has a step to take."""
    lane = group.lanes[number]
    while lane.world == FREE and group.next_world < group.world_count and group.force_count < LOG_ROOM:
        status = group.worlds[group.next_world].status
        if status in (DUE, NEW):
            _bind(group, number)
            status = _start(group, lane) if status == NEW else DUE
            if status != DUE:
                _release(group, lane, status)
            elif group.stages.kernel:  # The driver passes any event that the next step must wait for.
                _drive(group, lane, 0)
        group.next_world += 1


@compiled
def _is_on_lanes(group: Group, lane: Lane) -> bool:
    return group.stages.kernel != 0 and lane.run == lane.shared_run


@compiled
def _advance(group: Group, steps: int) -> int:
    while steps > 0 and group.force_count < LOG_ROOM:
        busy = loaded = False
        for number in range(group.lane_count):
            lane = group.lanes[number]
            _fill(group, number)
            if lane.waits:
                return PAUSED
            busy |= lane.world != FREE
            if lane.world != FREE and _is_on_lanes(group, lane):
                load(group.stages, number, _run_at(lane.run))
                loaded = True
        if not busy:
            return FINISHED if group.next_world == group.world_count else PAUSED
        if loaded:
            compute(group.stages)
        for number in range(group.lane_count):
            lane = group.lanes[number]
            if lane.world != FREE and _is_on_lanes(group, lane):
                group.worlds[lane.world].on_lanes += unload(group.stages, number, _run_at(lane.run))
                steps -= _drive(group, lane, 1)
            elif lane.world != FREE:
                steps -= _drive(group, lane, min(max(steps, 1), _STEPS_AT_ONCE))
    return PAUSED


@Entry
def advance(group: Group, steps: int) -> int:
    """Go through the worlds from `next_world` on. It pauses after so many steps, for a full log, or as a lane waits."""
    before = flush_subnormals(True)
    status = _advance(group, steps)
    flush_subnormals(before)
    return status
