"""Rolling, sticking and sliding under the smooth methods, against closed forms and equations of their own."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

import polhode as ph

G = 9.81
DOWN = (0, 0, -G)
EXACT = {"method": "DOP853", "rtol": 1e-13, "atol": 1e-14, "dense_output": True}


def run(model, t_end, **options):
    result = ph.simulate(model, t_end, **{"times": 101, "progress": False} | options)
    assert "moreau" not in result.stats.method + result.stats.reason
    return result


def assert_near(found, wanted, bound=1e-8):
    assert np.abs(found - wanted).max() < bound


def assert_ledger_closes(result, bound=1e-8):
    assert np.abs(result.energy.residual).max() < bound * np.abs(result.energy.kinetic).max()


def on_a_floor(shape, friction, **placed):
    model = ph.Model(gravity=DOWN)
    floor = model.add(ph.Obstacle(ph.Plane()))
    body = model.add(ph.RigidBody(shape=shape, mass=2, **placed))
    model.add(ph.Contact(friction=friction))
    return model, floor, body


def test_a_ball_slides_on_a_parabola_and_then_rolls():
    radius, friction, v, w = 0.1, 0.2, np.array([3.0, 0, 0]), np.array([12.0, -5.0, 4.0])
    model, floor, ball = on_a_floor(
        ph.Sphere(radius), friction, position=(0, 0, radius), velocity=v, angular_velocity=w
    )
    result = run(model, 2.0)

    slip = v + np.cross(w, (0, 0, -radius))
    braking = -friction * G * slip / np.linalg.norm(slip)
    t = result.t[:, None]
    sliding = np.minimum(t, np.linalg.norm(slip) / (3.5 * friction * G))
    assert_near(result[ball].velocity, v + braking * sliding)
    assert_near(result[ball].position, (0, 0, radius) + v * t + braking * sliding * (t - sliding / 2))
    assert_near(result[floor, ball].force, 2 * (braking * (sliding == t) + (0, 0, G)))
    assert_ledger_closes(result)

    free = ph.Model()
    free.add(
        ph.RigidBody(shape=ph.Sphere(radius), mass=2, angular_velocity=result[ball].angular_velocity[-1])
    )
    assert result.stats.steps <= 3 * run(free, 2.0).stats.steps


def rolling_on_its_rim(radius, thickness, inertia, mass, rotation, spin, t_end):
    """Newton's and Euler's equations, with the force that keeps the lowest point still taken out."""

    def lever(axis):
        down = axis * axis[2] - (0, 0, 1)
        return radius * down / np.sqrt(down @ down) - axis * thickness / 2

    def rates(_, y):
        axis, w = y[3:6], y[6:]
        r, r_rate = lever(axis), lever(axis + 1e-30j * np.cross(w, axis)).imag / 1e-30
        own = inertia[0] * np.eye(3) + (inertia[2] - inertia[0]) * np.outer(axis, axis)
        torque = -np.cross(w, own @ w) - mass * np.cross(r, np.cross(w, r_rate) + DOWN)
        about_the_point = own + mass * (r @ r * np.eye(3) - np.outer(r, r))
        return np.r_[np.cross(r, w), np.cross(w, axis), np.linalg.solve(about_the_point, torque)]

    r = lever(rotation[:, 2])
    return solve_ivp(rates, (0, t_end), np.r_[0, 0, -r[2], rotation[:, 2], spin], **EXACT).sol, np.cross(
        r, spin
    )


def test_a_disc_rolls_on_its_rim():
    radius, thickness, rotation = 0.3, 0.02, Rotation.from_rotvec((1.25, 0, 0)).as_matrix()
    inertia = 2 * np.array([*[radius**2 / 4 + thickness**2 / 12] * 2, radius**2 / 2])
    spin = rotation @ (0.3, 0.5, -8.0)
    exact, velocity = rolling_on_its_rim(radius, thickness, inertia, 2, rotation, spin, 3.0)
    placed = {"position": exact(0)[:3], "rotation": rotation, "velocity": velocity, "angular_velocity": spin}
    model, _, disc = on_a_floor(ph.Cylinder(radius, thickness), 1.0, **placed)
    result = run(model, 3.0)

    wanted = exact(result.t).T
    assert_near(result[disc].position, wanted[:, :3])
    assert_near(result[disc].rotation[:, :, 2], wanted[:, 3:6])
    assert_near(result[disc].angular_velocity / 8, wanted[:, 6:] / 8)
    assert_ledger_closes(result)

    free = ph.Model()
    free.add(ph.RigidBody(shape=ph.Cylinder(radius, thickness), mass=2, **placed))
    assert result.stats.steps <= 3 * run(free, 3.0).stats.steps


@pytest.mark.parametrize("planar", [False, True])
def test_a_ladder_leaves_its_wall(planar):
    half, start = 1.0, 1.2  # Its angle from the floor.

    def leaning(_, y):
        return y[1], -0.75 * G / half * np.cos(y[0])

    def free(_, y):
        c, s = np.cos(y[0]), np.sin(y[0])
        return y[1], (c * s * y[1] ** 2 - G / half * c) / (1 / 3 + c * c)

    first = solve_ivp(
        leaning, (0, 2), (start, 0), events=lambda _, y: np.sin(y[0]) - np.sin(start) * 2 / 3, **EXACT
    )
    left, (angle, rate) = first.t_events[0][0], first.y_events[0][0]
    second = solve_ivp(free, (left, left + 0.2), (angle, rate), **EXACT)

    model, middle = ph.Model(gravity=(0, -G, 0)), half * np.array([np.cos(start), np.sin(start), 0])
    wall, _ = (model.add(ph.Obstacle(ph.Plane(normal))) for normal in np.eye(3)[:2])
    rod, turn = {"shape": ph.Rod(2 * half), "mass": 3}, Rotation.from_rotvec((0, 0, -start)).as_matrix()
    ladder = model.add(
        ph.PlanarBody(**rod, position=middle[:2], angle=-start)
        if planar
        else ph.RigidBody(**rod, inertia=(1e-3, 1, 1), position=middle, rotation=turn)
    )
    model.add(ph.Contact())
    result = run(model, left + 0.2)

    t = result.t
    angles = np.where(t < left, first.sol(t)[0], second.sol(np.maximum(t, left))[0])
    along = np.where(t < left, np.cos(angles), np.cos(angle) - np.sin(angle) * rate * (t - left))
    assert_near(result[ladder].position[:, :2], half * np.c_[along, np.sin(angles)])
    assert_near(result[ladder].velocity[-1, 0], -half * np.sin(angle) * rate)
    assert ((result[wall, ladder].force[:, 0] > 0) == (t < left)).all()
    assert_ledger_closes(result)

    hinged = ph.Model(gravity=(0, -G))
    hinged.add(
        ph.Revolute(
            hinged.ground, hinged.add(ph.PlanarBody(**rod, position=middle[:2], angle=start)), at=(0, 0)
        )
    )
    assert result.stats.steps <= 3 * run(hinged, left + 0.2).stats.steps


def on_a_belt(speed, acceleration, rate, limit, t):
    """A unit mass on a spring, with friction against a belt: each stretch of sticking or slipping in turn."""
    found, now, y, sense = np.empty((len(t), 2)), 0.0, (0.0, speed(0.0)), 0

    def rates(t, y):
        return y[1], -(rate**2) * y[0] - sense * limit if sense else acceleration(t)

    def ends(t, y):
        return (
            sense * (y[1] - speed(t)) + (t < now + 1e-4)
            if sense
            else limit - abs(acceleration(t) + rate**2 * y[0])
        )

    ends.terminal, ends.direction, changes = True, -1, 0
    while now < t[-1]:
        part = solve_ivp(rates, (now, t[-1]), y, events=ends, max_step=0.01, **EXACT)
        found[t >= now] = part.sol(t[t >= now]).T
        now, y, changes = part.t[-1], part.y[:, -1], changes + 1
        needed = acceleration(now) + rate**2 * y[0]
        sense = 0 if sense and abs(needed) < limit else -np.sign(needed)
    return found, changes


@pytest.mark.parametrize("heading", [0.0, 0.7])
def test_a_block_on_a_belt_sticks_and_slips(heading):
    rate, friction, way = 5.0, 0.4, np.array([np.cos(heading), np.sin(heading), 0])

    def travel(t):
        return 0.3 * t + 0.2 * np.sin(3 * t)

    def build(touching):
        model = ph.Model(gravity=DOWN if touching else (0, 0, 0))
        belt = model.add(
            ph.RigidBody(shape=ph.Box(9, 9, 0.2), mass=5, position=(0, 0, -0.1), velocity=0.9 * way)
        )
        model.add(ph.Motion(model.add(ph.Prismatic(model.ground, belt, at=belt.position, axis=way)), travel))
        block = model.add(
            ph.RigidBody(shape=ph.Box(0.3, 0.2, 0.1), mass=2, position=(0, 0, 0.05), velocity=0.9 * way)
        )
        model.add(ph.Force(block, lambda t, b: -2 * rate**2 * (b.position @ way) * way))
        if touching:
            model.add(ph.Contact(friction=friction))
        return model, block

    model, block = build(True)
    result = run(model, 6.0)
    exact, changes = on_a_belt(
        lambda t: 0.3 + 0.6 * np.cos(3 * t),
        lambda t: -1.8 * np.sin(3 * t),
        rate,
        friction * G,
        result.t,
    )
    assert changes > 6
    assert_near(result[block].position, exact[:, :1] * way + (0, 0, 0.05))
    assert_near(result[block].velocity, exact[:, 1:] * way)
    assert_ledger_closes(result)
    assert result.stats.steps <= 3 * run(build(False)[0], 6.0).stats.steps


@pytest.mark.parametrize("face", ["flat", "round"])
def test_a_follower_lifts_off_its_cam(face):
    radius, offset, roller, stiffness, mass = 0.05, 0.02, 0.02, 200.0, 0.5

    def angle(t):
        return 10 * t * t

    def lift(t):
        side, up = offset * np.sin(angle(t)), -offset * np.cos(angle(t))
        return up + (radius + roller if face == "flat" else np.sqrt((radius + roller) ** 2 - side * side))

    def slope(f, t):
        circle = np.exp(2j * np.pi * np.arange(32) / 32)  # Cauchy's formula.
        return np.mean(f(np.add.outer(t, 2e-3 * circle)) / circle, axis=-1) / 2e-3

    def force(t):
        return mass * (slope(lambda t: slope(lift, t), t).real + G) + stiffness * (lift(t) - lift(0))

    def build(touching):
        model = ph.Model(gravity=(0, -G, 0))
        cam = model.add(ph.RigidBody(shape=ph.Cylinder(radius, 0.03), mass=1, position=(0, -offset, 0)))
        model.add(ph.Motion(model.add(ph.Revolute(model.ground, cam, at=(0, 0, 0), axis=(0, 0, 1))), angle))
        shape = ph.Box(0.2, 2 * roller, 0.05) if face == "flat" else ph.Cylinder(roller, 0.02)
        follower = model.add(ph.RigidBody(shape=shape, mass=mass, position=(0, lift(0), 0)))
        guide = model.add(ph.Prismatic(model.ground, follower, at=follower.position, axis=(0, 1, 0)))
        model.add(ph.JointSpringDamper(guide, stiffness=stiffness))
        if touching:
            model.add(ph.Contact())
        return model, cam, follower

    fine = np.linspace(0, 3, 3001)
    first = fine[np.argmax(force(fine) < 0)]
    left = brentq(force, first - 1e-3, first, xtol=1e-14)
    model, cam, follower = build(True)
    result = run(model, left + 0.03, times=1001)

    t, rate, rest = result.t, np.sqrt(stiffness / mass), lift(0) - mass * G / stiffness
    flight = (
        rest
        + (lift(left) - rest) * np.cos(rate * (t - left))
        + slope(lift, left).real / rate * np.sin(rate * (t - left))
    )
    assert flight[-1] > lift(t[-1]) + 1e-6
    assert_near(result[follower].position[:, 1], np.where(t < left, lift(t), flight), 1e-8 * radius)
    assert_near(result[cam, follower].force[:, 1], np.where(t < left, force(t), 0), 1e-7)
    assert_ledger_closes(result)
    assert result.stats.steps <= 3 * run(build(False)[0], t[-1]).stats.steps


@pytest.mark.parametrize("height", [0.02, 0.66])
def test_a_box_that_spins_as_it_slides_shares_its_load_as_equal_springs_would(height):
    """The tall one leans on three corners for a while."""
    sides, friction, start = np.array([0.4, 0.3, height]), 0.4, (0, 0, 0, 2.0, 0.5, 6.0)
    corners = np.array([(x, y) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]) * sides[:2]
    least = []

    def rates(_, y):
        r = corners @ Rotation.from_rotvec((0, 0, y[2])).as_matrix()[:2, :2].T
        slips = y[3:5] + y[5] * r[:, ::-1] * (-1, 1)
        drag, plane = -friction * slips / np.linalg.norm(slips, axis=1)[:, None], np.c_[np.ones(4), r]
        balance = np.c_[np.ones(4), r + drag * height / 2].T
        loads = plane @ np.linalg.solve(balance @ plane, (G, 0, 0))
        if loads.min() < 0:
            plane[np.argmin(loads)] = 0
            loads = plane @ np.linalg.solve(balance @ plane, (G, 0, 0))
        least.append(loads.min())
        torque = loads @ (r[:, 0] * drag[:, 1] - r[:, 1] * drag[:, 0])
        return *y[3:], *loads @ drag, torque / (sides[:2] @ sides[:2] / 12)

    exact = solve_ivp(rates, (0, 0.4), start, **EXACT).sol
    placed = {
        "position": (0, 0, height / 2),
        "velocity": (*start[3:5], 0),
        "angular_velocity": (0, 0, start[5]),
    }
    model, _, box = on_a_floor(ph.Box(*sides), friction, **placed)
    result = run(model, 0.4)
    assert (min(least) == 0) == (height > 0.1)
    assert_near(result[box].position[:, :2], exact(result.t)[:2].T)
    assert_near(result[box].angular_velocity[:, 2], exact(result.t)[5], 6e-8)
    assert_ledger_closes(result)


def test_a_ball_rolls_over_an_edge_and_on_to_the_next_face():
    """Without weight, it is held to a box by a pull towards the nearest point."""
    radius, speed = 0.1, 0.5
    model = ph.Model()
    model.add(ph.Obstacle(ph.Box(1, 1, 1), position=(-0.5, 0, -0.5)))
    ball = model.add(
        ph.RigidBody(
            shape=ph.Sphere(radius),
            mass=1,
            position=(-0.2, 0, radius),
            velocity=(speed, 0, 0),
            angular_velocity=(0, speed / radius, 0),
        )
    )
    model.add(ph.Force(ball, lambda t, b: -100 * np.maximum(b.position, 0) * (1, 0, 1)))
    model.add(ph.Contact(friction=0.5))
    result = run(model, 1.2)

    way = speed * result.t - 0.2
    angle = np.clip(way / radius, 0, np.pi / 2)
    wanted = (
        radius * np.c_[np.sin(angle), np.cos(angle)]
        + np.c_[np.minimum(way, 0), -np.maximum(way - radius * np.pi / 2, 0)]
    )
    assert_near(result[ball].position[:, ::2], wanted)
    assert not len(result.impacts["time"])


def test_a_ball_stops_rolling_and_spinning_at_its_own_times():
    radius, rolling, spinning = 0.1, 0.004, 0.003
    model = ph.Model(gravity=DOWN)
    model.add(ph.Obstacle(ph.Plane()))
    placed = {"position": (0, 0, radius), "velocity": (0.6, 0, 0), "angular_velocity": (0, 6, 9)}
    ball = model.add(ph.RigidBody(shape=ph.Sphere(radius), mass=2, **placed))
    model.add(ph.Contact(friction=0.5, rolling_friction=rolling, spinning_friction=spinning))
    result = run(model, 3.0)
    braking = np.array([0, rolling / 1.4, spinning / 0.4]) * G / radius**2
    assert_near(result[ball].angular_velocity, np.maximum((0, 6, 9) - braking * result.t[:, None], 0))
    assert_ledger_closes(result)


def stiff_roller():
    """A cylinder rolls on a spring, beside which a damper is in series with a far stiffer one."""
    model, _, roller = on_a_floor(
        ph.Cylinder(0.1, 0.3),
        1.0,
        position=(0, 0, 0.1),
        rotation=Rotation.from_rotvec((np.pi / 2, 0, 0)).as_matrix(),
    )
    lag = model.add(ph.ODE(lambda t, z, b: 1e6 * (b.position[0] - z), initial=0.0, reads=[roller]))
    model.add(
        ph.Force(
            roller,
            lambda t, b, z: (3 - 48 * b.position[0] - 2e5 * (b.position[0] - z.value), 0, 0),
            reads=[lag],
        )
    )
    return model, roller


def test_a_stiff_model_rolls_under_radau():
    model, roller = stiff_roller()
    result = run(model, 2.0)
    slopes = np.array([(0, 1, 0, 0), (-(48 + 2e5) / 3, 0, 2e5 / 3, 1), (1e6, 0, -1e6, 0), (0, 0, 0, 0)])
    rates, shapes = np.linalg.eig(slopes)
    wanted = (shapes[0] * np.linalg.solve(shapes, (0, 0, 0, 1))) @ np.exp(np.outer(rates, result.t))
    assert result.stats.method == "radau" and result.stats.steps < 2000
    assert_near(result[roller].position[:, 0], wanted.real)


def test_a_compliant_ball_bobs_as_it_slides():
    stiffness, damping, friction, sink = 2e4, 20.0, 0.1, 2 * G / 2e4
    model = ph.Model(gravity=DOWN)
    floor = model.add(ph.Obstacle(ph.Plane()))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=2, position=(0, 0, 0.1), velocity=(3, 0, 0)))
    model.add(ph.Contact(friction=friction, stiffness=stiffness, damping=damping))
    result = run(model, 0.5)
    root = np.roots((2, damping, stiffness))[0]
    swing = sink * (1 + 1j * root.real / root.imag) * np.exp(root * result.t)
    assert_near(result[ball].position[:, 2], 0.1 - sink + swing.real, 1e-9)
    assert_near(result[ball].velocity[:, 0], 3 - friction * (G * result.t + (root * swing).real))
    assert_near(result[floor, ball].force[:, 2], 2 * (G + (root**2 * swing).real), 1e-5)
    assert_ledger_closes(result)


def test_a_compliant_box_that_bounces_and_tilts_keeps_its_ledger():
    model = ph.Model(gravity=DOWN)
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.RigidBody(shape=ph.Box(0.4, 0.3, 0.2), mass=1, position=(0, 0, 0.12), velocity=(2, 0, 0)))
    model.add(ph.Contact(friction=0.4, stiffness=1e5, damping=100))
    assert_ledger_closes(run(model, 0.4), 1e-9)


@pytest.mark.parametrize(
    ("angle", "friction", "speed", "spin"), [(1.05, 2.0, -3.0, 0.0), (0.5, 1.6, -6.0, -3.0)]
)
def test_time_stepping_takes_painleves_rod_through_and_hands_back(angle, friction, speed, spin):
    """The first jams at once, and the second slides into the paradox."""
    placed = {
        "position": (0, 0, 0.5 * np.sin(angle) + 0.01),
        "rotation": Rotation.from_rotvec((0, np.pi / 2 - angle, 0)).as_matrix(),
        "velocity": (speed, 0, -0.5 * np.cos(angle) * spin),
        "angular_velocity": (0, spin, 0),
    }
    model, _, rod = on_a_floor(ph.Capsule(0.01, 1), friction, **placed)
    result = ph.simulate(model, 1.0)
    assert result.stats.method == "rk" and "moreau" in result.stats.reason
    assert (result[rod].position[:, 2] - 0.5 * np.abs(result[rod].rotation[:, 2, 2])).min() > 0.01 - 1e-8
    assert np.diff(result.energy.dissipated).min() > -1e-9
    assert_ledger_closes(result, 1e-6)


def test_a_light_slab_under_a_heavy_one_does_not_hold_the_steps_short():
    model, floor, light = on_a_floor(ph.Box(1, 1, 0.1), 0.5, position=(0, 0, 0.05))
    heavy = model.add(ph.RigidBody(shape=ph.Box(0.8, 0.8, 0.1), mass=2e6, position=(0, 0, 0.15)))
    model.add(ph.Force(heavy, lambda t, _: (2e6 * np.sin(t), 0, 0)))
    result = run(model, 10.0)
    assert result.stats.steps < 300
    assert_near(result[heavy].position, heavy.position, 1e-12)
    assert_near(
        result[floor, light].force / 2e6,
        np.c_[-np.sin(result.t), 0 * result.t, 0 * result.t + G * (1 + 1e-6)],
    )


def test_each_of_many_balls_is_as_exact_as_one_beside_a_tower_that_sleeps():
    model, floor, slab = on_a_floor(ph.Box(1, 1, 0.1), 0.3, position=(-2, 0, 0.05))
    for k in range(1, 40):
        top = model.add(ph.RigidBody(shape=slab.shape, mass=2, position=(-2, 0, 0.05 + 0.1 * k)))
    speeds = np.linspace(1, 3, 40)
    balls = [
        model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, k, 0.1), velocity=(v, 0, 0)))
        for k, v in enumerate(speeds)
    ]
    result = run(model, 1.0, times=11)
    sliding = speeds / (3.5 * 0.3 * G)
    assert_near(np.array([result.final[ball].position[0] for ball in balls]), speeds * (5 + sliding) / 7)
    assert (result[top].position == top.position).all()
    assert_near(result[floor, slab].force, (0, 0, 80 * G), 1e-7)


def test_dry_friction_in_a_loop_keeps_the_order():
    """A parallelogram swings as one pendulum does, which a tree runs with a hold."""

    def swing(cranks):
        model = ph.Model(gravity=(0, -G))
        end = np.array([np.sin(1.0), -np.cos(1.0)])
        bar = model.add(ph.PlanarBody(mass=2, inertia=1e-30 if cranks == 1 else 1.0, position=end))
        for x in np.linspace(-0.5, 0.5, cranks) * (cranks - 1):
            crank = model.add(ph.PlanarBody(mass=1 / cranks, inertia=0.1 / cranks, position=(x, 0) + end / 2))
            hinge = model.add(
                ph.Revolute(model.ground, crank, at=(x, 0), friction=1.5 / cranks, limits=(-1.5, 1))
            )
            model.add((ph.Revolute if cranks > 1 else ph.Fixed)(crank, bar, at=end + np.array([x, 0])))
        result = run(model, 8.0)
        assert_ledger_closes(result)
        return result[hinge].coordinate, result[hinge].friction_effort * cranks

    (angle, friction), (wanted, wanted_friction) = swing(2), swing(1)
    assert np.ptp(angle[-5:]) < 1e-13
    assert_near(angle, wanted)
    assert_near(friction, wanted_friction, 1e-7)


@pytest.mark.parametrize("scene", ["sliding", "stiff"])
def test_a_saved_run_goes_on_with_the_same_bits(scene, tmp_path):
    placed = {"position": (0, 0, 0.1), "velocity": (3, 0, 0), "angular_velocity": (0, 0, 5)}
    model, *_, body = stiff_roller() if scene == "stiff" else on_a_floor(ph.Box(0.4, 0.3, 0.2), 0.4, **placed)
    run(model, 0.3).final.save(tmp_path / "state.h5")
    whole, rest = run(model, 1.0).final, run(model, 1.0, start=ph.load(tmp_path / "state.h5")).final
    assert (whole[body].position == rest[body].position).all()
