"""Setting a smooth method up for lasting contact: its workspace, and the plans that have its kernels."""

import numpy as np

from polhode.formulations.contact.blueprint import Blueprint
from polhode.formulations.problem import NO_PLAN, Problem
from polhode.runtime.collision.places import Feature, Place
from polhode.runtime.collision.point import Point
from polhode.runtime.collision.recognition import MOST_CANDIDATES, Candidates
from polhode.runtime.constraints import watch as contacts
from polhode.runtime.constraints.scene import Reading
from polhode.runtime.constraints.touches import GRIPS, Grip, Touch
from polhode.runtime.core import events
from polhode.runtime.core.dynamics import Dynamics
from polhode.runtime.core.jit import Native
from polhode.runtime.core.quad import quad_rows
from polhode.runtime.core.record import lazy_zeros
from polhode.runtime.lasting import consult, forces, glimpses, kernels, walk, watch
from polhode.runtime.lasting import workspace as w
from polhode.symbolic.scalar import Array

_LINES_A_TOUCH = 7  # Six directions, and its friction.


def workspace_for(problem: Problem, blueprint: Blueprint, run: w.LastingRun, room: int) -> w.Lasting:
    """For so many touches."""
    rows, ports, lines = problem.layout.rows, run.scene.ports, _LINES_A_TOUCH * room
    most = min(lines, w.MOST_LINES)
    slopes, width = 2 * int(ports["columns"].max()) * lines, 2 * most + w.BLOCK
    vectors, block_plan, scene = (
        ("net", "shift", "kick", "column"),
        problem.contact_block(blueprint),
        run.scene,
    )
    sizes = [
        len(scene.port_values),
        len(scene.jacobians),
        6 * len(ports),
        rows,
        len(problem.dynamics.mass.factors),
    ]
    block = np.zeros(sum(sizes))
    scene.port_values, scene.jacobians, biases, free, _ = np.split(block, np.cumsum(sizes[:-1]))
    scene.readings = scene.port_values.view(Reading.dtype)
    return w.Lasting(
        respond=forces.respond.address,
        consult=consult.consult.address,
        walk=walk.walk.address,
        watch=contacts.watch.address,
        own_plan=problem.plan("acceleration"),
        bias_plan=NO_PLAN if len(block_plan) else problem.port_accelerations(blueprint),
        block_plan=block_plan,
        block=block,
        free=free,
        scan=events.scan.address if run.model.limit_guards else 0,
        switches=np.zeros((len(glimpses.SHARES), run.work.switches.shape[1])),
        speeds=np.zeros(len(ports)),
        x=np.zeros(problem.layout.size),
        **dict(zip(vectors, np.zeros((len(vectors), rows)), strict=True)),
        biases=biases,
        places=Place.table(room),
        bearings=w.Bearing.table(room),
        tractions=w.Traction.table(GRIPS * room),
        lines=w.Line.table(lines),
        clusters=w.Cluster.table(room + 1),
        slopes=lazy_zeros(slopes, np.dtype(float)),
        slope_rows=lazy_zeros(slopes, np.dtype(np.uint32)),
        answers=quad_rows(1, rows * width)[0],
        responses=quad_rows(most, width),
        **{name: quad_rows(most, most) for name in ("factor", "mixes", "matrix")},
        inverse=np.zeros(most),
        right=np.zeros(most),
        forces=np.zeros(most),
        points=Point.table(room),
        former_touches=Touch.table(room),
        former_grips=Grip.table(GRIPS * room),
        candidates=Candidates(features=Feature.table(2 * MOST_CANDIDATES)),
        margins=np.zeros((walk.ROWS, w.MARGINS * room + 1)),
        glimpses=np.zeros((len(glimpses.SHARES), w.MARGINS * room + 1)),
        noted=np.zeros(w.MARGINS * room + 1),
        is_soft=np.zeros(w.MARGINS * room + 1, np.uint32),
    )


def _with_kernel(plan: Array, function: Native, stands: int, run: w.LastingRun) -> Array:
    return np.vstack([plan, [function.address, stands, run.address, 0]])


def residual_plan(problem: Problem, run: w.LastingRun) -> Array:
    return _with_kernel(problem.plan("residual"), kernels.add_forces, kernels.RESIDUAL, run)


def dynamics_for(problem: Problem, run: w.LastingRun, *, implicit: bool) -> Dynamics:
    """An implicit method takes its powers long after the accelerations."""
    own, block, is_direct = problem.dynamics, run.lasting.block, len(run.lasting.block_plan) > 0
    run.model.contacts = watch.watch.address
    return own.but_for(
        mass=own.mass.but_for(factors=block[len(block) - len(own.mass.factors) :]),
        forward_plan=_with_kernel(NO_PLAN, kernels.add_forces, kernels.FORWARD, run)
        if is_direct
        else NO_PLAN,
        acceleration_plan=_with_kernel(own.acceleration_plan, kernels.add_forces, kernels.ACCELERATION, run),
        power_plan=_with_kernel(
            own.power_plan, kernels.add_losses, kernels.RESIDUAL if implicit else kernels.ACCELERATION, run
        ),
    )
