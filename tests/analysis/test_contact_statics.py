"""Equilibria on limits, dry friction and shapes, against closed forms and against runs."""

from itertools import pairwise

import numpy as np
import pytest
from contact_rigs import Y, arm, box, on_a_floor
from rigs import G, close, turn

import polhode as ph


def assert_stays(model, rest, within=1e-8):
    final = ph.simulate(model, 0.3, start=rest).final
    for body in model.bodies:
        close(final[body].position, rest[body].position, within)
        close(final[body].rotation, rest[body].rotation, 10 * within)
    return final


def test_an_arm_stops_at_its_limit_and_reports_what_a_run_does(tmp_path):
    model, hinge = arm(limits=(-0.5, 0.5))
    rest = ph.solve_static(model)
    close([rest[hinge].coordinate, rest[hinge].limit_effort], (0.5, -G * np.cos(0.5)), 1e-12)
    close([rest[hinge].force, rest["rod"].acceleration], [(0, 0, 2 * G), (0, 0, 0)], 1e-11)
    final = assert_stays(model, rest)
    close(rest[hinge].torque, final[hinge].torque, 1e-8)
    rest.save(tmp_path / "rest.h5")
    loaded = ph.load(tmp_path / "rest.h5")
    assert loaded["hinge"].limit_effort == rest[hinge].limit_effort
    close(ph.simulate(model, 0.3, start=loaded)[hinge].coordinate, 0.5, 1e-9)


@pytest.mark.parametrize("friction", [0.1, 3.0, 9.8, 9.82, 1e12])
@pytest.mark.parametrize("load_steps", [1, 4])
def test_dry_friction_slips_only_as_far_as_it_must(friction, load_steps):
    model, hinge = arm(friction=friction)
    rest = ph.solve_static(model, load_steps=load_steps)
    close(rest[hinge].coordinate, np.arccos(min(friction / G, 1.0)), 1e-9)
    close(rest[hinge].friction_effort, -min(friction, G), 1e-10)


@pytest.mark.parametrize("height", [0.025, 1.0, 1000.0])
def test_a_ball_rests_on_a_thin_shelf(height):
    model, floor = on_a_floor(friction=0.5)
    shelf = model.add(ph.Obstacle(ph.Box(1, 1, 1e-4), position=(0, 0, 1)))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.02), mass=1, position=(0.3, 0.1, 1 + height)))
    beside = model.add(ph.RigidBody(shape=ph.Sphere(0.02), mass=1, position=(0.521, 0, 1 + height)))
    rest = ph.solve_static(model)
    close([rest[ball].position, rest[beside].position], [(0.3, 0.1, 1.02005), (0.521, 0, 0.02)], 1e-9)
    close([rest[shelf, ball].force, rest[floor, beside].force], [(0, 0, G)] * 2, 1e-11)


def test_a_box_tips_flat_about_the_edge_that_it_lands_on():
    model, floor = on_a_floor(friction=1.0)
    body = box(model, (0, 0, 1), rotation=turn(0, 0.4, 0))
    rest, edge = ph.solve_static(model), (turn(0, 0.4, 0) @ (0.2, 0, -0.1))[0]
    close(rest[body].position, (edge - 0.2, 0, 0.1), 1e-5)
    close(rest[body].rotation, np.eye(3), 1e-9)
    close(rest.contact_points["force"], [(0, 0, G / 2)] * 4, 1e-10)
    close(assert_stays(model, rest)[floor, body].force, rest[floor, body].force, 1e-6)


@pytest.mark.parametrize(("stand", "friction"), [("plane", 0.2), ("table", 0.0), ("table", 0.2)])
@pytest.mark.parametrize(
    "shape",
    [ph.Box(0.4, 0.3, 0.2), ph.Cylinder(0.2, 0.1), ph.Cylinder(0.05, 0.5), ph.Capsule(0.1, 0.4)],
    ids=["box", "coin", "roller", "capsule"],
)
def test_shapes_that_are_dropped_askew_come_to_lie(shape, friction, stand):
    model, floor = on_a_floor(friction=friction)
    if stand == "table":
        floor = model.add(ph.Obstacle(ph.Box(4, 4, 0.02), position=(0, 0, 0.29)))
    body = model.add(ph.RigidBody(shape=shape, mass=2, position=(0, 0, 1), rotation=turn(0.5, 0.3, 0.2)))
    rest = ph.solve_static(model)
    close([rest[floor, body].force, rest[floor, body].torque], [(0, 0, 2 * G), (0, 0, 0)], 1e-9)
    assert np.isclose(rest[body].position[2] - 0.3 * (stand == "table"), (0.05, 0.1), atol=1e-9).any()


def test_a_block_sticks_below_its_friction_angle_where_it_lands():
    model, floor = on_a_floor(slope := np.arctan(0.5) - 1e-6, friction=0.5)
    body = box(model, (0, 0, 0.4))
    rest = ph.solve_static(model)
    close(rest[body].position, (0.3 * np.tan(slope), 0, 0.1), 1e-6)
    close(rest[floor, body].force, -2 * np.array(model.gravity), 1e-10)
    points = rest.contact_points["force"]
    assert (np.hypot(points[:, 0], points[:, 1]) <= (0.5 + 1e-7) * points[:, 2]).all()


def test_above_its_friction_angle_a_block_slides_to_what_stops_it():
    model, _ = on_a_floor(np.arctan(0.5) + 1e-4, friction=0.5)
    body = box(model, (0, 0, 0.1))
    with pytest.raises(ph.SolverError, match=r"'box' slides on Obstacle 'floor', with friction at its limit"):
        ph.solve_static(model)
    model.add(ph.Obstacle(ph.Plane((-1, 0, 0), (5, 0, 0))))
    rest = ph.solve_static(model)
    close(rest[body].position, (4.8, 0, 0.1), 1e-9)
    close(rest[..., body].force, -2 * np.array(model.gravity), 1e-10)
    assert_stays(model, rest)


@pytest.mark.parametrize("rolling", [0.0, 0.0099, 0.0101])
def test_a_ball_rolls_down_to_a_wall_unless_rolling_friction_holds_it(rolling):
    model, _ = on_a_floor(np.arctan(0.1), friction=0.5, rolling_friction=rolling)
    model.add(ph.Obstacle(ph.Plane((-1, 0, 0), (3.1, 0, 0))))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.1)))
    rest, way = ph.solve_static(model), 3.0 * (rolling < 0.01)
    close(rest[ball].position, (way, 0, 0.1), 1e-9)
    close(rest[ball].rotation, turn(0, way / 0.1, 0), 1e-5)


@pytest.mark.parametrize("torque", [0.09, 0.2])
def test_spinning_friction_takes_a_torque_up_to_its_limit(torque):
    model, _ = on_a_floor(friction=0.5, spinning_friction=0.01)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.1)))
    model.add(ph.Torque(ball, (0, 0, torque)))
    model.add(ph.TorsionalSpringDamper(model.ground.at((0, 0, 0.1)), ball, stiffness=1.0))
    rest, held = ph.solve_static(model), min(torque, 0.01 * G)
    close(rest[ball].rotation, turn(0, 0, torque - held), 1e-9)
    close(rest.contact_points["torque"], [(0, 0, -held)], 1e-9)


@pytest.mark.parametrize("margin", [1e-4, -1e-4])
@pytest.mark.parametrize("at_the_wall", [0.0, 0.4])
def test_a_ladder_stands_down_to_its_least_angle(margin, at_the_wall):
    angle = np.arctan((1 - 0.3 * at_the_wall) / (2 * 0.3)) + margin
    model = ph.Model(gravity=(0, -G))
    floor, wall = (model.add(ph.Obstacle(ph.Plane(normal))) for normal in (Y, (1, 0, 0)))
    place = (np.cos(angle), np.sin(angle))
    ladder = model.add(ph.PlanarBody(shape=ph.Rod(2.0), mass=10, position=place, angle=-angle))
    model.add(ph.Contact(between=(floor, ladder), friction=0.3))
    model.add(ph.Contact(between=(wall, ladder), friction=at_the_wall))
    rest = ph.solve_static(model)
    close(rest[ladder].position[1], place[1] * (margin > 0), 1e-9)
    if margin > 0 and not at_the_wall:
        close(rest[wall, ladder].force, (5 * G / np.tan(angle), 0, 0), 1e-9)


@pytest.mark.parametrize("overlap", [0.0, 1e-8])
def test_walls_that_only_touch_a_box_do_not_hold_it(overlap):
    model, floor = on_a_floor(friction=2.0)
    for side in (-1, 1):
        model.add(ph.Obstacle(ph.Plane((-side, 0, 0), (side * (0.2 - overlap), 0, 0))))
    body = box(model, (0, 0, 1))
    rest = ph.solve_static(model)
    close([rest[body].position, rest[floor, body].force], [(0, 0, 0.1), (0, 0, 2 * G)], 1e-9 + overlap)


@pytest.mark.parametrize("squeeze", [20.0, 1.97, 1.95])
def test_pads_hold_a_box_by_the_squeeze_that_they_are_given(squeeze):
    model, floor = on_a_floor(friction=0.5)
    body = box(model, (0, 0, 0.06), 0.2, (0.1, 0.1, 0.1))
    pads = [box(model, (0, side * 0.06, 0.06), 0.1, (0.04, 0.02, 0.04), None) for side in (-1, 1)]
    model.add(ph.Fixed(model.ground, pads[0], at=pads[0].position))
    model.add(
        ph.Actuator(model.add(ph.Prismatic(model.ground, pads[1], at=pads[1].position, axis=Y)), -squeeze)
    )
    model.add(ph.Contact(between=(floor, body)))
    rest, is_held = ph.solve_static(model), squeeze > 0.2 * G
    close(rest[body].position, (0, 0, 0.06 if is_held else 0.05), 1e-9)
    close(rest[pads[1], body].force[1], -squeeze, 1e-9)
    assert rest[floor, body].force.any() != is_held


@pytest.mark.parametrize(("count", "top", "gap"), [(5, 1.0, 0.01), (100, 1e6, 0.0), (40, 1.0, 0.003)])
def test_the_floor_carries_a_tower(count, top, gap):
    model, floor = on_a_floor(friction=0.5)
    masses = [1.0] * (count - 1) + [top]
    slabs = [box(model, (0, 0, 0.05 + k * (0.1 + gap)), m, (1, 1, 0.1), None) for k, m in enumerate(masses)]
    rest = ph.solve_static(model)
    close([rest[slab].position for slab in slabs], [(0, 0, 0.05 + 0.1 * k) for k in range(count)], 1e-10)
    close(rest[floor, slabs[0]].force / (G * sum(masses)), (0, 0, 1), 1e-11)
    points = rest.contact_points
    close(points["force"][points["a"] == "floor"] / (G * sum(masses)), [(0, 0, 0.25)] * 4, 1e-9)


@pytest.mark.parametrize("reach", [0.99, 1.01])
def test_a_stack_overhangs_by_half_the_harmonic_series(reach):
    model, floor = on_a_floor(friction=0.5)
    shifts = reach * np.cumsum([0, 1 / 6, 1 / 4, 1 / 2])
    slabs = [box(model, (x, 0, 0.05 + 0.1 * k), 1, (1, 0.5, 0.1), None) for k, x in enumerate(shifts)]
    rest = ph.solve_static(model)
    assert np.isclose(rest[slabs[-1]].position[2], 0.35, atol=1e-9) == (reach < 1)
    close(rest[..., floor].force, (0, 0, -4 * G), 1e-9)
    assert_stays(model, rest, 1e-6)


@pytest.mark.parametrize("exponent", [1, 1.5])
@pytest.mark.parametrize("shape", [ph.Sphere(0.1), ph.Box(0.4, 0.3, 0.2)], ids=["ball", "box"])
def test_a_compliant_contact_sinks_in_and_stores_its_energy(shape, exponent):
    model, floor = on_a_floor(friction=0.5, stiffness=1e4, damping=100, exponent=exponent)
    body = model.add(ph.RigidBody(shape=shape, mass=2, position=(0, 0, 0.5)))
    rest, depth = ph.solve_static(model), (2 * G / 1e4) ** (1 / exponent)
    close(rest[body].position, (0, 0, 0.1 - depth), 1e-12)
    close(rest.energy.elastic, 2 * G * depth / (1 + exponent), 1e-12)
    close(assert_stays(model, rest)[floor, body].force, rest[floor, body].force, 1e-6)


def test_a_contact_that_is_too_soft_for_its_load_lets_nothing_through():
    model, _ = on_a_floor(stiffness=100.0)
    model.add(ph.Obstacle(ph.Box(1, 1, 0.002), position=(0, 0, 1), name="shelf"))
    model.add(ph.RigidBody("ball", shape=ph.Sphere(0.02), mass=1, position=(0, 0, 2)))
    with pytest.raises(ph.SolverError, match=r"'ball' and Obstacle 'shelf' overlap.*higher stiffness"):
        ph.solve_static(model)
    model.replace("rule", stiffness=1000.0)
    close(ph.solve_static(model)["ball"].position[2], 1.021 - G / 1000, 1e-12)


def test_a_loop_rests_on_a_limit_and_a_driver_takes_what_friction_could():
    model = ph.Model(gravity=(0, -G))
    coupler = model.add(ph.PlanarBody(mass=3, inertia=1, position=(1, 0.5)))
    hinges = []
    for y in (0, 1):
        crank = model.add(ph.PlanarBody(mass=1, inertia=0.1, position=(0.5, y)))
        hinges.append(model.add(ph.Revolute(model.ground, crank, at=(0, y), limits=(-0.4, 1), friction=2.0)))
        model.add(ph.Revolute(crank, coupler, at=(1, y)))
    rest = ph.solve_static(model)
    efforts = [rest[hinge].limit_effort + rest[hinge].friction_effort for hinge in hinges]
    close(efforts, 2 * G * np.cos(0.4), 1e-9)
    driver = model.add(ph.Motion(hinges[0], 0.0))
    rest = ph.solve_static(model)
    close([rest[driver].effort, rest[hinges[1]].friction_effort], (4 * G, 0), 1e-9)


def test_a_cantilever_leans_on_the_floor_by_a_ball_at_its_tip():
    model, floor = on_a_floor()
    section = ph.Section.rectangle(0.02, 0.02, young=2e11, density=1e-3, poisson=0.3)
    beam = model.add(ph.Beam(start=(0, 0, 0.0501), end=(1, 0, 0.0501), section=section, elements=8))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.05), mass=1, position=(1, 0, 0.0501)))
    model.add(ph.Fixed(model.ground, beam, at=(0, 0, 0.0501)))
    model.add(ph.Fixed(ball, beam, at=(1, 0, 0.0501)))
    rest = ph.solve_static(model)
    model.replace(floor, position=(0, 0, -1))
    sag = 0.0501 - ph.solve_static(model)[ball].position[2]
    close(rest[floor, ball].force[2], G * (1 - 1e-4 / sag), 1e-4)


@pytest.mark.parametrize("level", [0.05, 0.15])
def test_a_box_lies_on_the_bottom_until_the_water_lifts_it(level):
    model, floor = on_a_floor(friction=0.5)
    body = box(model, (0, 0, 0.5), mass=12.0)
    model.add(ph.Buoyancy(body, model.add(ph.Water(level=level, density=1000))))
    rest = ph.solve_static(model)
    close(rest[body].position[2], max(0.1, level), 1e-9)
    close(rest[floor, body].force[2], G * max(12 - 120 * level, 0), 1e-8)


def test_an_inactive_contact_holds_nothing():
    model, _ = on_a_floor()
    body, shelf = box(model, (0, 0, 1)), model.add(ph.Obstacle(ph.Box(1, 1, 0.1), position=(0, 0, 0.5)))
    model.replace("rule", exclude=[(shelf, body)])
    later = model.add(ph.Contact(between=(shelf, body)), active=False)
    model.add(ph.Event(lambda t: t > 1, engage=[later]))
    close(ph.solve_static(model)[body].position[2], 0.1, 1e-12)


def test_an_overlap_at_the_start_is_refused_as_by_a_run():
    model, _ = on_a_floor()
    box(model, (0, 0, 0.09))
    with pytest.raises(ph.ModelError, match=r"overlap by 0.01 m.*assemble"):
        ph.solve_static(model)


def test_a_running_belt_drags_a_block_against_its_spring():
    model = ph.Model(gravity=(0, 0, -G))
    belt, block = box(model, (0, 0, -0.1), sides=(9, 9, 0.2), name="belt"), box(model, (0, 0, 0.1))
    model.add(ph.Motion(model.add(ph.Prismatic(model.ground, belt, at=belt.position)), lambda t: 2 * t))
    model.add(ph.Contact(friction=0.3))
    model.add(ph.Bushing(model.ground.at((0, 0, 0.1)), block, stiffness=[50, 50, 0, 0, 0, 5]))
    close(ph.solve_static(model, frame=model.ground)[block].position, (0.3 * 2 * G / 50, 0, 0.1), 1e-9)


def sprung_block():
    model, _ = on_a_floor(friction=0.5)
    body, push = box(model, (0, 0, 0.1)), ph.Parameter("push", 0.0)
    model.add(ph.Force(body, (push, 0, 0)))
    return model, body, push


def test_a_path_shows_the_hysteresis_of_friction():
    model, body, push = sprung_block()
    model.add(ph.LinearSpringDamper(model.ground.at((0, 0, 0.1)), body, stiffness=100))
    out = ph.static_path(model, push, 25.0, spacing=0.25)
    close(out[body].position[:, 0], np.maximum(out.values - G, 0) / 100, 1e-9)
    assert abs(out.values - G).min() < 1e-4 and not len(out.limit_points)
    push.value = 25.0
    back = ph.static_path(model, push, 0.0, start=out.states[-1], spacing=0.25)
    close(back[body].position[:, 0], np.minimum(25 - G, back.values + G) / 100, 1e-9)
    close(back["floor", body].force[:, 0], 100 * back[body].position[:, 0] - back.values, 1e-8)


def test_a_path_ends_where_friction_gives_way():
    model, _, push = sprung_block()
    with pytest.raises(ph.SolverError, match=r"ends where 'push' is 9\.8(1|099).*'box' slides"):
        ph.static_path(model, push, 12.0, spacing=0.5)


def test_a_path_passes_a_limit_point_and_then_meets_a_stop():
    truss, load = ph.Model(), ph.Parameter("load", 0.0)
    apex = truss.add(ph.RigidBody(mass=1, position=(0, 0, 0.3)))
    guide = truss.add(ph.Prismatic(truss.ground, apex, axis=(0, 0, 1), limits=(0.05, None)))
    for x in (-1, 1):
        truss.add(ph.SpringDamper(truss.ground.at((x, 0, 0)), apex, stiffness=1000))
    truss.add(ph.Force(apex, (0, 0, -load)))
    path = ph.static_path(truss, load, 30.0)
    z = path[apex].position[:, 2]
    close(2000 * z * (np.hypot(1, 0.3) / np.hypot(1, z) - 1) + path[guide].limit_effort, path.values, 1e-7)
    close(z[-1], 0.05, 1e-12)
    assert len(path.limit_points) == 1 and (np.diff(path.values) < 0).any()


def test_a_path_jumps_where_a_box_tips_over():
    model, _ = on_a_floor(friction=2.0)
    body, push = box(model, (0, 0, 0.2), sides=(0.1, 0.3, 0.4)), ph.Parameter("push", 0.0)
    model.add(ph.Force(body, (push, 0, 0)))
    path = ph.static_path(model, push, 6.0, spacing=0.5)
    close(path.values[path.limit_points], [2 * G / 4], 1e-4)
    close(path[body].position[-1], (0.25, 0, 0.05), 1e-5)


def test_a_driver_that_a_path_takes_past_a_limit_is_named():
    model, hinge = arm(limits=(-0.5, 0.5))
    model.add(ph.Motion(hinge, angle := ph.Parameter("angle", 0.0)))
    with pytest.raises(ph.SolverError, match=r"'angle' is 0\.(5|499).*'hinge' is .* past its upper limit"):
        ph.static_path(model, angle, 1.0, spacing=0.3)


def test_a_table_that_a_driver_tilts_lets_its_block_go_at_the_friction_angle():
    model, angle = ph.Model(gravity=(0, 0, -G)), ph.Parameter("angle", 0.0)
    parts = ph.Box(2, 1, 0.1), ph.Part(ph.Box(0.1, 1, 0.3), (0.75, 0, 0.2))
    table = model.add(ph.RigidBody(shape=ph.Compound(*parts), mass=5))
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, table, axis=Y)), angle))
    body = box(model, (0, 0, 0.15))
    model.add(ph.Contact(friction=0.3))
    path = ph.static_path(model, angle, 0.4, spacing=0.25)
    close(path.values[path.limit_points], [np.arctan(0.3)], 1e-5)
    along = np.vecdot(path[body].position, path[table].rotation[:, :, 0])
    close(along, 0.5 * (path.values > path.values[path.limit_points]), 1e-6)


def test_a_ball_finds_the_bottom_of_a_mesh():
    model = ph.Model(gravity=(0, 0, -G))
    corners = [(0, 0, 0), (1, 1, 0.5), (-1, 1, 0.5), (-1, -1, 0.5), (1, -1, 0.5)]
    funnel = model.add(ph.Obstacle(ph.Mesh(vertices=corners, faces=[(0, k, k % 4 + 1) for k in range(1, 5)])))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0.6, 0.2, 2)))
    model.add(ph.Contact(friction=0.2))
    rest = ph.solve_static(model)
    close([rest[ball].position, rest[funnel, ball].force], [(0, 0, 0.1 * np.hypot(1, 0.5)), (0, 0, G)], 1e-8)


@pytest.mark.parametrize(("kg", "m"), [(1e-9, 1e-4), (1e6, 1e3)])
def test_the_units_do_not_matter(kg, m):
    model, floor = on_a_floor(friction=1.0)
    model.gravity = (0, 0, -G * m)
    body = box(model, (0, 0, m), 2 * kg, m * np.array([0.4, 0.3, 0.2]), rotation=turn(0, 0.4, 0))
    rest = ph.solve_static(model)
    close(rest[body].position / m, ((turn(0, 0.4, 0) @ (0.2, 0, -0.1))[0] - 0.2, 0, 0.1), 1e-5)
    close(rest[floor, body].force / (kg * m), (0, 0, 2 * G), 1e-9)


def test_a_motors_current_settles_as_it_stalls_on_a_limit():
    model, hinge = arm(limits=(-0.3, 1), friction=0.5)
    current = model.add(ph.ODE(lambda t, i, j: (12 - 2 * i - 3 * j.rate) / 0.1, initial=[0.0], reads=[hinge]))
    model.add(ph.Actuator(hinge, lambda t, j, i: -3 * i.value, reads=[current]))
    rest = ph.solve_static(model)
    close([rest[hinge].coordinate, *np.ravel(rest[current].value)], (-0.3, 6), 1e-9)
    close(rest[hinge].limit_effort + rest[hinge].friction_effort, 18 - G * np.cos(0.3), 1e-8)
    close(ph.modes(model).eigenvalues, [-20], 1e-8)


def test_each_world_of_a_sweep_starts_on_its_own_stop():
    model, hinge = arm(limits=(-1, stop := ph.Parameter("stop", 0.5)))
    runs = ph.sweep(model, 0.1, values={stop: [0.2, 0.7]}, start="static", times=2)
    close(runs[hinge].coordinate, [[0.2, 0.2], [0.7, 0.7]], 1e-9)


def test_a_masonry_arch_just_above_heymans_least_thickness_stands():
    (model, floor), angles = on_a_floor(friction=1.0), np.linspace(0, np.pi, 19)
    for ends in pairwise(angles):
        corners = [
            (r * np.cos(a), y, r * np.sin(a)) for r in (0.945, 1.055) for a in ends for y in (-0.2, 0.2)
        ]
        model.add(ph.RigidBody(shape=ph.ConvexHull(corners), density=2000))
    rest, weight = ph.solve_static(model), G * sum(body.mass for body in model.bodies)
    close([rest[body].position for body in model.bodies], 0, 1e-10)
    close(rest[..., floor].force / weight, (0, 0, -1), 1e-10)


def test_a_heap_settles_where_its_forces_balance_within_their_cones():
    (model, _), rng = on_a_floor(friction=0.5), np.random.default_rng(1)
    shapes = ph.Box(0.5, 0.4, 0.1), ph.Box(0.2, 0.15, 0.1), ph.Box(0.6, 0.1, 0.05)
    for k, shape in enumerate(shapes):
        pose = {
            "position": (*rng.uniform(-0.05, 0.05, 2), 0.3 + 0.4 * k),
            "rotation": turn(*rng.normal(size=3) / 4),
        }
        model.add(ph.RigidBody(shape=shape, mass=1, **pose))
    rest = ph.solve_static(model)
    close([rest[..., body].force for body in model.bodies], [(0, 0, G)] * 3, 1e-7)
    force, normal = rest.contact_points["force"], rest.contact_points["normal"]
    assert (np.linalg.norm(np.cross(force, normal), axis=1) < 0.5 * np.vecdot(force, normal) + 1e-5).all()
    assert_stays(model, rest, 1e-6)
