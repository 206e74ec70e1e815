"""Statics, linearisation and `model.ode()` on each kind of element: the answer is right, or refused by name."""

import numpy as np
import pytest
from rigs import G, close, oscillator, pendulum
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import polhode as ph


def pulled(rate, initial=(0.0,), pull=lambda z: 5 * z):
    """A mass on a spring of 100 N/m, pulled by a state whose rate is rate(z, x)."""
    model, mass, _ = oscillator(stiffness=100)
    state = ph.ODE(lambda t, z, m: rate(z, m.position[0] - 1), initial=initial, reads=[mass], name="state")
    model.add(state)
    model.add(ph.Force(mass, lambda t, m, z: (pull(z.value), 0, 0), reads=[state]))
    return model, mass, state


SETTLING = {
    "a coil's current": (lambda z, x: (12 - 2 * z) / 0.01, 0.0, 6),
    "nothing drives it": (lambda z, x: 0.0, 4.0, 4),
    "integral control": (lambda z, x: 3 * (0.2 - x), 0.0, 4),
    "feedback": (lambda z, x: 7 - z - 50 * x, 0.0, 2),
    "it leaves an unstable rest": (lambda z, x: z * (3 - z), 0.01, 3),
    "the nearer of many rests": (lambda z, x: np.sin(z), 1.5, np.pi),
    "a rate that saturates": (lambda z, x: np.tanh(40 - z), 0.0, 40),
    "slow": (lambda z, x: 1e-7 * (2 - z), 0.0, 2),
}


@pytest.mark.parametrize("name", SETTLING)
def test_a_first_order_state_settles(name):
    rate, first, last = SETTLING[name]
    model, mass, state = pulled(rate, [first])
    rest = ph.solve_static(model)
    close([rest[state].value, rest[mass].coordinate], [last, 0.05 * last], 1e-10)


@pytest.mark.parametrize("gain", [5, 5e3])
def test_integral_control_settles_through_a_saturating_drive(gain):
    model, mass, _ = pulled(lambda z, x: 0.28 - x, pull=lambda z: np.clip(gain * z, -30, 30))
    close(ph.solve_static(model, load_steps=2)[mass].coordinate, 0.28, 1e-10)


def test_two_tanks_keep_their_volume_and_a_meter_gathers_nothing():
    model, mass, _ = oscillator(stiffness=100)
    tanks = model.add(ph.ODE(lambda t, h: np.array([-1, 1 / 3]) * (h[0] - h[1]), initial=[[8.0, 0.0]]))
    model.add(ph.Force(mass, lambda t, m, h: (h.value[1], 0, 0), reads=[tanks]))
    meter = model.add(ph.ODE(lambda t, z, m: m.position[0] - 1.02, initial=[0.0], reads=[mass]))
    rest = ph.solve_static(model)
    close(rest[tanks].value, (2, 2), 1e-9)
    close([rest[mass].coordinate, rest[meter].value], (0.02, 0), 1e-8)


@pytest.mark.parametrize("rate", [lambda z, x: 1.0, lambda z, x: z])
def test_a_state_that_never_settles_is_named(rate):
    with pytest.raises(ph.SolverError, match=r"No static equilibrium.*ODE 'state'"):
        ph.solve_static(pulled(rate, [1.0], pull=np.tanh)[0])


def test_modes_and_paths_are_about_settled_states():
    volts = ph.Parameter("volts", 12.0)
    model, mass, _ = pulled(lambda z, x: (volts - 2 * z) / 0.01, pull=lambda z: z * z)
    close(ph.linearize(model).A[1], (-50, 0, 6), 1e-9)
    path = ph.static_path(model, volts, 20.0)
    close(path[mass].coordinate, path.values**2 / 400, 1e-9)


def cylinder(valves):
    model, load = ph.Model(), ph.Parameter("load", 4e4)
    piston = model.add(ph.Slider(mass=10, position=(1, 0, 0)))
    oil = ph.HydraulicActuator(
        model.ground,
        piston,
        areas=(1e-3, 1e-3),
        hose_volumes=(1e-4, 1e-4),
        bulk_modulus=1e9,
        nominal_flow=1e-7,
        supply_pressure=5e7,
        pressures=(2e7, 2e7),
        retracted_length=0.8,
        stroke=0.5,
        valves=valves,
    )
    model.add(ph.Force(piston, (-load, 0, 0)))
    return model, piston, model.add(oil), load


def test_trapped_oil_carries_a_load():
    def carried(x):  # dP = -K dV / V in each chamber.
        return 1e6 * (np.log(0.3 / (0.3 + x)) - np.log(0.4 / (0.4 - x)))

    model, piston, _, load = cylinder((0, 0))
    close(carried(ph.solve_static(model)[piston].coordinate), 4e4, 1e-3)
    path = ph.static_path(model, load, -2e4)
    close(carried(path[piston].coordinate), path.values, 1e-3)


def test_open_valves_bring_the_supply_pressure():
    model, piston, oil, _ = cylinder((1, -1))
    model.add(ph.SpringDamper(model.ground, piston, stiffness=1e5))
    rest = ph.solve_static(model)
    close(rest[oil].pressures, (5e7, 0), 1e-3)
    close(rest[piston].coordinate, 0.1, 1e-9)


def on_feet(height, exponent=1.0):
    model = ph.Model(gravity=(0, 0, -G))
    box = model.add(ph.RigidBody(shape=ph.Box(0.4, 0.3, 0.2), mass=10, position=(0, 0, 0.12 + height)))
    for foot in ((0.2, 0.15, -0.1), (-0.2, 0.15, -0.1), (0.2, -0.15, -0.1), (-0.2, -0.15, -0.1)):
        floor = {"corners": [(-3, -3, 0), (6, -3, 0), (-3, 6, 0)], "stiffness": 2.5e4, "exponent": exponent}
        model.add(ph.SphereTriangleContact(box.at(foot), model.ground, radius=0.02, **floor))
    return model, box


@pytest.mark.parametrize("exponent", [1.0, 1.5])
@pytest.mark.parametrize("height", [0.0, 1e-3, 2.0, -1e-9])
def test_a_box_sinks_onto_compliant_feet(height, exponent):
    model, box = on_feet(height, exponent)
    close(ph.solve_static(model)[box].position, (0, 0, 0.12 - (10 * G / 1e5) ** (1 / exponent)), 1e-10)


def test_a_pendulum_comes_to_rest_on_a_thin_pin():
    model, rod, hinge = pendulum()
    pin = model.ground.at((np.cos(1), 0, -np.sin(1)))
    model.add(ph.SphereSphereContact(rod.at((0.5, 0, 0)), pin, radii=(2e-3, 2e-3), stiffness=1e6))
    left = brentq(lambda x: 1e6 * (4e-3 - 2 * np.sin(x / 2)) * np.cos(x / 2) - G * np.cos(1 - x), 0, 0.01)
    close(ph.solve_static(model)[hinge].coordinate, 1 - left, 1e-10)


@pytest.mark.parametrize("density", [100, 500, 950])
@pytest.mark.parametrize("height", [5.0, 0.1, -5.0])
def test_a_raft_floats_from_any_height(height, density):
    model = ph.Model(gravity=(0, 0, -G))
    raft = model.add(ph.RigidBody(shape=ph.Box(1, 1, 0.2), density=density, position=(0, 0, height)))
    model.add(ph.Buoyancy(raft, model.add(ph.Water())))
    close(ph.solve_static(model)[raft].position[2], 0.1 - 0.2 * density / 1000, 1e-10)


def test_a_path_starts_from_feet_that_just_touch():
    (model, box), g = on_feet(0.0), ph.Parameter("g", 0.0)
    model.gravity = (0, 0, -g)
    path = ph.static_path(model, g, G)
    close(path[box].position[:, 2], 0.12 - 1e-4 * path.values, 1e-10)


def test_modes_on_compliant_feet_are_refused_where_they_just_touch():
    model, _ = on_feet(0.0)
    assert np.isclose(np.abs(ph.modes(model).eigenvalues), 100).any()
    with pytest.raises(ph.ModelError, match=r"SphereTriangleContact.*kink"):
        ph.modes(model, state=model.state())


def test_a_path_turns_the_corner_where_a_thin_contact_closes():
    model, mass, _ = oscillator(stiffness=100)
    push = ph.Parameter("push", 0.0)
    model.add(ph.Force(mass, (push, 0, 0)))
    model.add(ph.SphereSphereContact(mass, model.ground.at((1.33, 0, 0)), radii=(1e-3, 1e-3), stiffness=1e6))
    path = ph.static_path(model, push, 100.0)
    x = path[mass].coordinate
    close(100 * x + 1e6 * np.maximum(x - 0.328, 0), path.values, 1e-6)
    assert path.values[-1] == pytest.approx(100)


def test_a_path_gives_a_callback_the_parameters_value():
    model, mass, _ = oscillator(stiffness=100)
    push = ph.Parameter("push", 0.0)
    model.add(ph.Force(mass, (push, 0, 0)))
    model.add(ph.Force(mass, lambda t, m: (float(push), 0, 0)))
    with pytest.warns(ph.SlowFunctionWarning):
        path = ph.static_path(model, push, 10.0)
    close(path[mass].coordinate, path.values / 50, 1e-10)
    close(ph.linearize(model, inputs=[push]).B[1], 1, 1e-8)


def test_a_path_scales_gravity_and_a_length():
    g, length = ph.Parameter("g", 1.0), ph.Parameter("length", 1.0)
    model = ph.Model(gravity=(0, 0, -g))
    rod = model.add(ph.RigidBody(shape=ph.Rod(length), mass=2, position=(length / 2, 0, 0)))
    hinge = model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0)))
    model.add(ph.TorsionalSpringDamper(hinge.a, hinge.b, axis=(0, 1, 0), stiffness=4))
    for parameter in (g, length):
        angle = ph.static_path(model, parameter, 3.0)[hinge].coordinate[-1]
        close(angle, brentq(lambda x: 4 * x - 3 * np.cos(x), 0, 2), 1e-9)


def swinging(**options):
    model = ph.Model(gravity=(0, 0, -G))
    rod = model.add(ph.RigidBody("rod", shape=ph.Rod(1.0), mass=2, position=(0.5, 0, 0)))
    model.add(ph.Revolute(model.ground, rod, at=(0, 0, 0), axis=(0, 1, 0), name="hinge", **options))
    return model


def above_a_shelf(stiffness, height=1.0):
    model = ph.Model(gravity=(0, 0, -G))
    ball = model.add(ph.RigidBody("ball", shape=ph.Sphere(0.02), mass=1, position=(0, 0, height)))
    model.add(ph.Obstacle(ph.Box(1, 1, 0.01), name="shelf"))
    model.add(ph.Contact())
    if stiffness:
        model.add(ph.Bushing(model.ground.at((0, 0, height)), ball, stiffness=[stiffness] * 6))
    return model


def integrated(model):
    f, y0 = model.ode()
    return f.state(1.0, solve_ivp(f, (0, 1), y0, rtol=1e-8, atol=1e-8).y[:, -1])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: swinging(limits=(-0.5, 0.5)), r"'hinge' is .* past its upper limit"),
        (lambda: swinging(friction=0.5), r"'hinge' has dry friction"),
        (lambda: above_a_shelf(0), r"'ball' and Obstacle 'shelf' touch"),
        (lambda: above_a_shelf(3.0), r"'ball' and Obstacle 'shelf' touch"),
    ],
    ids=["limit", "friction", "falling", "sinking through"],
)
def test_a_right_hand_side_refuses_limits_friction_and_shapes_where_they_would_act(build, message):
    with pytest.raises(ph.ModelError, match=message):
        integrated(build())


def test_limits_and_shapes_that_are_not_reached_change_nothing():
    free = ph.simulate(pendulum()[0], 1.0).final["hinge"].coordinate
    close(integrated(swinging(limits=(0, 4)))["hinge"].coordinate, free, 1e-6)
    close(ph.solve_static(swinging(limits=(0, 1.58)))["hinge"].coordinate, np.pi / 2, 1e-10)
    close(ph.solve_static(above_a_shelf(G / 0.974))["ball"].position[2], 0.026, 1e-10)
    close(integrated(above_a_shelf(25))["ball"].position[2], 1 + G / 25 * (np.cos(5) - 1), 1e-6)


def test_a_path_does_not_pass_through_a_shape():
    model, push = above_a_shelf(100), ph.Parameter("push", 0.0)
    model.add(ph.Force(model["ball"], (0, 0, -push)))
    path = ph.static_path(model, push, 300.0, spacing=0.5)
    close(path["ball"].position[:, 2], np.maximum(1 - (G + path.values) / 100, 0.025), 1e-8)
    close(path["shelf", "ball"].force[-1], (0, 0, 300 + G - 97.5), 1e-6)


def test_a_contact_with_a_memory_has_no_right_hand_side():
    model, mass, _ = oscillator()
    model.add(ph.SphereSphereContact(model.ground, mass, radii=(0.1, 0.1), stiffness=1e4, restitution=0.5))
    with pytest.raises(ph.ModelError, match=r"SphereSphereContact.*remembers.*simulate"):
        model.ode()


def with_law(law):
    model, mass, _ = oscillator()
    model.add(ph.Force(mass, lambda t, m: -m.velocity * ph.norm(m.velocity), name="drag"))
    model.add(ph.Force(mass, lambda t, m: law(m.position - (1, 0, 0), m.velocity), name="law"))
    return model


X = np.array([1.0, 0.0, 0.0])
KINKS = {
    "table": lambda x, v: -X * np.interp(v[0], [-1, 0, 1], [-4, 0, 8]),
    "abs": lambda x, v: X * abs(x[0]),
    "if": lambda x, v: -X * (3 * v[0] if v[0] > 0 else 0.0),
    "two conditions": lambda x, v: -X * (v[0] if v[0] > 0 and x[0] > 0 else 0.0),
    "norm": lambda x, v: X * ph.norm(v),
    "sign": lambda x, v: -X * np.sign(v[0]),
    "unit": lambda x, v: -ph.unit(v),
    "callback": lambda x, v: -X * max(float(v[0]), 0),
}


@pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
@pytest.mark.parametrize("name", KINKS)
def test_a_kink_at_the_state_is_refused_by_name(name):
    with pytest.raises(ph.ModelError, match=r"law of Force 'law' has a (kink|jump)"):
        ph.modes(with_law(KINKS[name]))


SMOOTH = {
    "a knot with one slope": (lambda x, v: -X * np.interp(v[0], [-1, 0, 1], [-8, 0, 8]), 8),
    "two halves": (lambda x, v: -8 * X * (max(v[0], 0) + min(v[0], 0)), 8),
    "size times direction": (lambda x, v: -8 * ph.norm(v) * ph.unit(v), 8),
    "Hertz": (lambda x, v: -X * max(x[0], 0) ** 1.5, 0),
    "near a knot": (lambda x, v: -X * np.interp(v[0], [-1, 1e-8, 1], [-8, 8e-8, 99]), 8),
    "a fine scale": (lambda x, v: -8e-6 * X * np.tanh(v[0] / 1e-6), 8),
    "of a held coordinate": (lambda x, v: X * abs(x[1]), 0),
    "into the guide": (lambda x, v: (0, abs(x[0]), 0), 0),
    "callback": (lambda x, v: -8 * X * float(v[0]), 8),
}


@pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
@pytest.mark.parametrize("name", SMOOTH)
def test_a_law_whose_sides_agree_is_linearised(name):
    law, damping = SMOOTH[name]
    close(ph.linearize(with_law(law)).A, [[0, 1], [-100, -damping / 2]], 1e-7)


def test_a_kink_in_an_input_or_an_output_is_refused_by_name():
    model, _, hinge = pendulum()
    throttle = ph.Parameter("throttle", 0.0)
    model.add(ph.Actuator(hinge, lambda t, j: np.clip(throttle, 0, 1)))
    with pytest.raises(ph.ModelError, match=r"input Parameter\('throttle'.*kink"):
        ph.linearize(model, inputs=[throttle])
    throttle.value = 0.5
    close(ph.linearize(model, inputs=[throttle]).B[1], 1.5, 1e-8)
    model.add(ph.Actuator(hinge, lambda t, j: 1e-3 * np.sign(throttle - 0.5)))
    with pytest.raises(ph.ModelError, match=r"input Parameter\('throttle'.*jump"):
        ph.linearize(model, inputs=[throttle])
    model = with_law(SMOOTH["into the guide"][0])
    with pytest.raises(ph.ModelError, match=r"output law.force.y.*kink"):
        ph.linearize(model, outputs=[("law", "force")])
