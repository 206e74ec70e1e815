"""A run's own scene, from a system's blueprint and a problem's ports."""

import numpy as np

from polhode.formulations.contact.blueprint import (
    FOLLOWED,
    POINTS_A_PAIR,
    POINTS_A_PAIR_IN_A_CROWD,
    Blueprint,
)
from polhode.formulations.contact.forces import has_forces, is_damped
from polhode.formulations.problem import Ports, Problem
from polhode.runtime.collision import collide
from polhode.runtime.collision.point import COMPLIANT, DRY, Point
from polhode.runtime.constraints import impact, newton, scan, shares, solver, springs
from polhode.runtime.constraints import scene as s
from polhode.runtime.constraints.cones import empty_cones
from polhode.symbolic.scalar import Array

_ROBOT = (
    64  # A mechanism of up to so many bodies counts as one. A longer chain falls in a heap, as a pile does.
)
_IN_A_HOLLOW, _LEAST = 0.25, 0.05  # Of its radius, as a look does not foresee its bend; and of the size.
_FAR = 1e3  # In the scene's sizes: with few parts, a look for impacts may as well take them all.


def _movers(blueprint: Blueprint, ports: Ports) -> int:
    if ports.minimal:
        return 1
    mechanism = ports.table["mechanism"][1 : 1 + len(blueprint.bodies)]
    bodies = np.bincount(mechanism[mechanism >= 0])
    return int(np.count_nonzero(mechanism < 0) + np.where(bodies > _ROBOT, bodies, bodies > 0).sum())


def _lookahead(blueprint: Blueprint) -> float:
    """How far a body may go between two looks for impacts."""
    parts = blueprint.parts
    is_intricate = parts.bounded > FOLLOWED or len(parts.mesh_nodes) or len(parts.splines)
    in_hollows = max(_IN_A_HOLLOW * parts.splines.hollow, _LEAST * blueprint.size)
    return min(blueprint.size * (1.0 if is_intricate else _FAR), in_hollows)


def _stops(blueprint: Blueprint, ports: Ports, *, brakes: bool) -> Array:
    stops = blueprint.stops.copy()
    if ports.holds is not None and ports.slacks is not None:
        row, bounds = stops["port"] - 1 - len(blueprint.bodies), blueprint.rules["kind"][stops["rule"]] != DRY
        stops["hold"], stops["slack"] = (
            ports.holds[row],
            ports.slacks[row, 1 * (stops["normal"][:, 0] < 0)] * bounds,
        )
        stops["is_brake"] = brakes & ~bounds & (stops["hold"] >= 0)
    return stops


def _loads(blueprint: Blueprint, problem: Problem, ports: Ports) -> s.Loads:
    if (readings := blueprint.loads) is None:
        return s.Loads()
    layout, stops = problem.layout, blueprint.stops[blueprint.rules["limit"][blueprint.stops["rule"]] > 0]
    limits = s.Limit.table(
        len(stops),
        rule=stops["rule"],
        place=readings.places,
        unloaded=blueprint.rules["stiffness"][stops["rule"]],
        least_response=ports.table["least_response"][stops["port"]] / solver.HELD_FAST,
    )
    return s.Loads(
        count=len(limits),
        limits=limits,
        plan=readings.plan,
        x=np.zeros(layout.size),
        values=np.zeros(readings.width),
        to_forces=problem.scaling.unit * (np.arange(layout.rows) >= layout.state_rows) / blueprint.size,
    )


def scene_of(blueprint: Blueprint, problem: Problem, *, fixed_step: bool, stays: bool, room: int) -> s.Scene:
    """It has no state yet. At a fixed step, springs are implicit. One that `stays` never leaves time stepping."""
    layout, laws = problem.layout, problem.system.laws
    has_springs = any(map(has_forces, laws))
    ports, scene = (
        problem.ports(blueprint, springs=fixed_step and has_springs),
        blueprint.geometry(s.Scene, room),
    )
    stiff, crowded = fixed_step and has_springs and ports.has_springs, _movers(blueprint, ports) > FOLLOWED
    sizes, count, room = ports.sizes, scene.port_count, scene.room
    if len(blueprint.parts.splines):
        scene.curved.looks_ahead = fixed_step or crowded
    if scene.meshes:
        scene.surfaces.looks_ahead = fixed_step or crowded
    stops = _stops(blueprint, ports, brakes=fixed_step and stays)
    scene.model = s.ContactModel(
        stays=stays,
        brakes=np.flatnonzero(stops["is_brake"]).astype(np.uint32),
        collide=collide.collide.address,
        solver=solver.solver.address,
        newton=newton.newton.address,
        springs=springs.springs.address,
        shares=shares.shares.address,
        impact=impact.impact.address,
        scan=scan.scan.address,
        port_plan=ports.plan,
        jacobian_plan=ports.jacobian_plan,
        column_rows=ports.column_rows,
        mechanism_count=len(sizes),
        minimal=ports.minimal,
        guarded=ports.slacks is not None,
        crowded=crowded,
        has_compliant=(blueprint.rules["kind"] == COMPLIANT).any(),
        has_bounces=blueprint.rules["restitution"].any(),
        has_springs=has_springs,
        damped=stiff or any(map(is_damped, laws)),
        stiff=stiff,
        lookahead=_lookahead(blueprint),
        log_room=room // 8,
    )
    readings, touching = s.Reading.table(count), np.minimum(sizes, s.MOST_TOUCHING)
    cones = (
        empty_cones(room, tree=layout.rows, ports=0, mechanisms=())
        if ports.minimal
        else empty_cones(room, tree=0, ports=count, mechanisms=touching.tolist())
    )
    fields = {
        "ports": ports.table.copy(),
        "stops": stops,
        "loads": _loads(blueprint, problem, ports),
        "most_points": POINTS_A_PAIR_IN_A_CROWD if crowded else POINTS_A_PAIR,
        "readings": readings,
        "port_values": readings.view(float),
        "jacobians": np.zeros(6 * len(ports.column_rows)),
        "efforts": np.zeros(layout.moving_rows + layout.holds - layout.hold_guards),
        "mechanisms": s.Mechanism.table(len(sizes), first=np.cumsum(sizes) - sizes, freedoms=ports.freedoms),
        "members": np.zeros(count, np.uint32),
        "responses": s.Response.table(int(np.square(touching).sum())),
        "work": np.zeros(layout.rows),
        "spare_points": Point.table(room),
        "rows": s.ContactRow.table(room),
        "details": s.Detail.table(room),
        "islands": s.Island.table(count),
        "cones": cones,
        "slip_power": np.zeros(layout.a - layout.ledger),
        "culprit": Point.table(1),
        "impacts": s.Note.table(room // 8 + 2 * room),
        "forces": s.Note.table(room // 8 + 3 * room),
    }
    for name, value in fields.items():
        setattr(scene, name, value)
    return scene
