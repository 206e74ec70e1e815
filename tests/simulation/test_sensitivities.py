"""Forward sensitivities, against closed forms and against differences of tight runs."""

import numpy as np
import pytest
from beam_rigs import cantilever
from contact_rigs import arm, box, on_a_floor
from mesh_rigs import bar
from rigs import G, close, oscillator, turn
from slopes import alike, assert_follows, assert_like_differences, parameters

import polhode as ph


def damped(t):
    def deflection(k, c, m, v):
        rate = np.sqrt(k / m - (c / 2 / m) ** 2)
        return v / rate * np.exp(-c / 2 / m * t) * np.sin(rate * t)

    return deflection


@pytest.mark.parametrize("options", [{}, {"method": "radau"}, {"formulation": "absolute"}], ids=str)
def test_an_oscillator(options):
    listed = parameters(k=200.0, c=1.5, m=2.0, v=0.7)
    model, slider, _ = oscillator(*listed)
    result = ph.simulate(model, 2.0, sensitivities=listed, **options)
    assert_follows(result, lambda r: r[slider].position[:, 0], lambda *x: 1 + damped(result.t)(*x), listed)
    assert result.derivative("k").final[slider].position.shape == (3,)


def test_a_model_at_rest_has_steps_short_enough_for_its_slopes():
    *known, v = parameters(k=200.0, c=1.5, m=2.0, v=0.0)
    model, slider, _ = oscillator(*known, v)
    result = ph.simulate(model, 2.0, sensitivities=[v])
    alike(result.derivative(v)[slider].position[:, 0], damped(result.t)(200.0, 1.5, 2.0, 1.0))


def test_the_ledger_has_derivatives():
    listed = parameters(k=200.0, c=1.5, m=2.0, v=0.7)
    energy = ph.simulate(oscillator(*listed)[0], 1.0, sensitivities=listed).derivative("v").energy
    close(energy.total + energy.dissipated, 2.0 * 0.7, 1e-7)


def test_the_reaction_of_a_four_bar():
    """In a parallelogram that a crank turns steadily, the coupler's centre goes round a circle."""
    r, mass, speed, share = listed = parameters(r=0.2, mass=3.0, speed=2.0, share=0.3)
    model, tip = ph.Model(gravity=(0, -G, 0)), r * np.array([np.cos(0.5), np.sin(0.5), 0])
    crank, rocker = (model.add(ph.PlanarBody(mass=0.0, inertia=0.1, position=(x, 0))) for x in (0, 1))
    coupler = model.add(ph.PlanarBody(mass=mass, inertia=0.2, position=(tip[0] + share, tip[1])))
    drive = model.add(ph.Revolute(model.ground, crank, at=(0, 0, 0)))
    model.add(ph.Revolute(crank, coupler, at=tip))
    model.add(ph.Revolute(coupler, rocker, at=tip + np.array([1, 0, 0])))
    pivot = model.add(ph.Revolute(model.ground, rocker, at=(1, 0, 0)))
    model.add(ph.Motion(drive, lambda t: speed * t))
    result = ph.simulate(model, 1.0, start=ph.assemble(model), sensitivities=listed, times=21)
    angle = 0.5 + 2.0 * result.t

    def reaction(r, mass, speed, share):
        angle = 0.5 + speed * result.t
        upward = share * mass * (G - r * speed**2 * np.sin(angle))
        return np.column_stack([upward / np.tan(angle), upward, 0 * upward])

    assert angle[-1] < 3
    assert_follows(result, lambda own: own[pivot].force, reaction, listed)


def test_a_ball_through_three_bounces():
    e, height, radius, g = listed = parameters(e=0.8, height=1.1, radius=0.1, g=G)
    model = ph.Model(gravity=(0, 0, -g))
    model.add(ph.Obstacle(ph.Plane()))
    ball = model.add(ph.RigidBody(shape=ph.Sphere(radius), mass=1.0, position=(0, 0, height)))
    model.add(ph.Contact(restitution=e))
    result = ph.simulate(model, 2.0, sensitivities=listed, times=41)
    assert len(result.impacts) == 3

    def heights(e, height, radius, g):
        fall = np.sqrt(2 * (height - radius) / g)
        found, left = height - g * result.t**2 / 2, fall
        for k in (1, 2, 3):
            flown = result.t - left
            found = np.where(flown.real > 0, radius + g * flown * (e**k * fall - flown / 2), found)
            left += 2 * e**k * fall
        return found

    assert_follows(result, lambda r: r[ball].position[:, 2], heights, listed)
    cost = ph.gradient(model, 2.0, wrt=listed, final=lambda t, s: s[ball].position[2])
    alike(cost.flat, [result.derivative(own).final[ball].position[2] for own in listed], 1e-9)


@pytest.mark.parametrize("on_a_guide", [False, True])
def test_a_block_that_sticks(on_a_guide):
    mu, speed, mass = listed = parameters(mu=0.3, speed=2.0, mass=2.0)
    model, floor = (ph.Model(), None) if on_a_guide else on_a_floor(friction=mu)
    block = box(model, (0, 0, 0.1), mass, velocity=(speed, 0, 0))
    if on_a_guide:
        model.add(ph.Prismatic(model.ground, block, at=(0, 0, 0), axis=(1, 0, 0), friction=mu * mass * G))
    result = ph.simulate(model, 1.0, sensitivities=listed, times=11)

    def travel(mu, speed, mass):
        t = np.where(result.t < (speed / mu / G).real, result.t, speed / mu / G)
        return speed * t - mu * G * t**2 / 2

    assert_follows(result, lambda r: r[block].position[:, 0], travel, listed)
    if floor:
        slides = result.t < 2.0 / 0.3 / G
        assert_follows(
            result, lambda r: r[floor, block].force[:, 0], lambda mu, _, m: -mu * m * G * slides, listed
        )


def test_a_ball_that_comes_to_roll():
    mu, speed = listed = parameters(mu=0.3, speed=2.0)
    model, _ = on_a_floor(friction=mu)
    ball = model.add(
        ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 0.1), velocity=(speed, 0, 0))
    )
    result = ph.simulate(model, 1.0, sensitivities=listed, times=[1.0])

    def travel(mu, speed):
        return 5 / 7 * speed + (2 / 7 * speed) ** 2 / (2 * mu * G)

    assert_follows(result, lambda r: r.final[ball].position[0], travel, listed)


def test_the_time_at_which_a_run_stops():
    height, g = listed = parameters(height=2.0, g=G)
    model = ph.Model(gravity=(0, 0, -g))
    stone = model.add(ph.PointMass(mass=1.0, position=(0, 0, height)))
    result = ph.simulate(model, 5.0, stop_when=lambda t, s: s[stone].position[2] < 0, sensitivities=listed)
    assert_follows(result, lambda r: r.final.t, lambda height, g: np.sqrt(2 * height / g), listed)


@pytest.mark.parametrize("options", [{}, {"step": 2e-3}], ids=str)
def test_a_pendulum_with_dry_friction_and_a_stop(options):
    """A fixed step's derivative is that of those very steps, unless it locates a bounce."""
    friction, limit, angle, e = listed = parameters(
        friction=0.8, limit=2.0, angle=0.3, e=0.0 if options else 0.5
    )
    model, hinge = arm(friction=friction, limits=(None, limit), restitution=e)
    assert_like_differences(
        model,
        2.0,
        listed[: 3 if options else 4],
        lambda r: r[hinge].coordinate,
        within=1e-5 if options else 1e-6,
        share=1e-5 if options else 1e-3,
        times=6,
        make_start=lambda: model.state(coordinates={hinge: angle}),
        **options,
    )


def test_a_box_that_tumbles():
    mu, e, spin = listed = parameters(mu=0.5, e=0.4, spin=2.0)
    model, _ = on_a_floor(friction=mu, restitution=e)
    body = box(
        model, (0, 0, 0.5), rotation=turn(0.3, 0.4, 0.1), velocity=(1, 0, 0), angular_velocity=(0, spin, 1)
    )
    assert_like_differences(model, 0.4, listed, lambda r: r[body].position, share=1e-4)


def test_a_compliant_contact():
    k, c, mu = listed = parameters(k=2e4, c=30.0, mu=0.2)
    model, _ = on_a_floor(stiffness=k, damping=c, friction=mu)
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1.0, position=(0, 0, 0.2), velocity=(3, 0, 0)))
    assert_like_differences(model, 0.3, listed, lambda r: r[ball].position)


def test_a_sampled_controller_and_its_period():
    gain, period = listed = parameters(gain=12.0, period=0.0713)
    model, hinge = arm()
    effort = model.add(
        ph.Sampled(lambda t, _, j: -gain * j.coordinate - j.rate, period=period, reads=[hinge])
    )
    model.add(ph.Actuator(hinge, lambda t, j, s: s.value, reads=[effort]))
    assert_like_differences(model, 0.8, listed, lambda r: r[hinge].coordinate, share=1e-4)


def test_an_event_and_a_table():
    values, level = ph.Parameter("values", [0.0, 3.0, -2.0, 1.0]), ph.Parameter("level", 0.6)
    model, hinge = arm()
    model.add(ph.Actuator(hinge, ph.Table([0, 0.3, 0.5, 0.9], values, interpolation="cubic")))
    spring = model.add(ph.JointSpringDamper(hinge, stiffness=20.0), active=False)
    model.add(ph.Event(lambda t, j: j.coordinate > level, reads=[hinge], engage=spring))
    assert_like_differences(model, 0.8, [*values, level], lambda r: r[hinge].coordinate)
    assert ph.simulate(model, 0.8, sensitivities=values).derivative(values)[hinge].force.shape == (1001, 3, 4)


@pytest.mark.parametrize("elements", [6, 17])
def test_a_beam(elements):
    young, load = listed = parameters(young=1e7, load=2.0)
    section = ph.Section.rectangle(0.05, 0.04, young=young, poisson=0.3, density=1000)
    model, _, tip = cantilever("cable", elements, section, force=(0, -load, 0))
    assert_like_differences(
        model, 0.03 / elements**2, listed, lambda r: r[tip].position[..., 1], within=1e-5, method="radau"
    )


@pytest.mark.parametrize("method", ["rk", "radau"])
def test_a_meshed_body_bends_in_proportion(method):
    (load,) = listed = parameters(load=2e3)
    model = ph.Model()
    body = model.add(bar(stiffened_modes=0))
    model.add(ph.Fixed(model.ground, body, at=(0, 0, 0)))
    model.add(ph.Force(tip := body.at((1, 0, 0)), (0, 0, load)))
    result = ph.simulate(model, 1e-4, sensitivities=listed, times=3, method=method)
    alike(result.derivative(load)[tip].position[:, 2], result[tip].position[:, 2] / 2e3, 1e-5)


def test_a_graze_is_refused_with_its_time():
    (speed,) = parameters(speed=np.sqrt(2 * G) * (1 + 1e-10))
    model = ph.Model(gravity=(0, 0, -G))
    stone = model.add(ph.RigidBody(mass=1.0, inertia=(1, 1, 1), velocity=(0, 0, speed)))
    model.add(ph.Prismatic(model.ground, stone, at=(0, 0, 0), axis=(0, 0, 1), name="guide"))
    kick = model.add(ph.Force(stone, (0, 0, 5.0)), active=False)
    model.add(ph.Event(lambda t, m: m.position[2] > 1, reads=[stone], engage=kick, name="top"))
    with pytest.raises(ph.DerivativeError, match=r"At t = 0\.4515.*'top' only just grazes"):
        ph.simulate(model, 1.0, sensitivities=[speed])


@pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
def test_what_has_no_derivative_is_refused_by_name():
    k, other = parameters(k=2.0, other=1.0)
    model, hinge = arm(friction=k - 2.0)
    with pytest.raises(ph.DerivativeError, match=r"'k'.* friction of .*'hinge'.*small positive"):
        ph.simulate(model, 1.0, sensitivities=[k])
    with pytest.raises(ph.ModelError, match=r"'other'.* no parameter of this model. It has: 'k'"):
        ph.simulate(model, 1.0, sensitivities=[other])
    with pytest.raises(ph.ModelError, match=r"no derivative by .*'k'.*sensitivities="):
        ph.simulate(model, 0.1).derivative(k)
    model, hinge = arm()
    model.add(ph.Actuator(hinge, lambda t, j: k.value * j.coordinate))
    with pytest.raises(ph.DerivativeError, match="reads the `value` of"):
        ph.simulate(model, 1.0, sensitivities=[k])
    model.add(ph.Actuator(hinge, lambda t, j: float(t), name="motor"))
    with pytest.raises(ph.DerivativeError, match=r"From t = 0 s.*'motor'.* as Python"):
        ph.simulate(model, 1.0, sensitivities=[k])
