"""Setting a smooth method up for lasting contact: its workspace, and the plans that have its kernels."""

import numpy as np

from polhode.formulations.contact.blueprint import Blueprint
from polhode.formulations.problem import NO_PLAN, Problem
from polhode.runtime.collision.geometry import Point
from polhode.runtime.collision.places import Place
from polhode.runtime.collision.recognition import MOST_CANDIDATES, Candidates, Feature
from polhode.runtime.constraints import watch as contacts
from polhode.runtime.constraints.touches import GRIPS, Grip, Touch
from polhode.runtime.core.dynamics import Dynamics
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
    vectors = ("free", "net", "shift", "kick", "column")
    return w.Lasting(
        respond=forces.respond.address,
        consult=consult.consult.address,
        walk=walk.walk.address,
        watch=contacts.watch.address,
        own_plan=problem.plan("acceleration"),
        bias_plan=problem.port_accelerations(blueprint),
        x=np.zeros(problem.layout.size),
        **dict(zip(vectors, np.zeros((len(vectors), rows)), strict=True)),
        biases=np.zeros(6 * len(ports)),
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


def with_forces(plan: Array, run: w.LastingRun, *, afresh: bool) -> Array:
    return _with_kernel(plan, kernels.kernel_of(kernels.add_forces).address, run, afresh)


def _with_kernel(plan: Array, address: int, run: w.LastingRun, afresh: bool) -> Array:
    return np.vstack([plan, [address, kernels.AFRESH if afresh else kernels.IN_STEP, run.address, 0]])


def dynamics_for(problem: Problem, run: w.LastingRun, *, implicit: bool) -> Dynamics:
    """An implicit method takes its powers long after the accelerations."""
    own, losses = problem.dynamics, kernels.kernel_of(kernels.add_losses).address
    run.model.contacts = watch.watch.address
    return own.changed(
        forward_plan=NO_PLAN,
        acceleration_plan=with_forces(own.acceleration_plan, run, afresh=False),
        power_plan=_with_kernel(own.power_plan, losses, run, implicit),
    )
