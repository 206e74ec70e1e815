"""Frequency responses, a motion as an input, and Campbell diagrams."""

import numpy as np
import pytest
from mesh_rigs import bar
from rigs import G, close
from scipy import signal

import polhode as ph

BODY, WHEEL, SPRING, DAMPER, TYRE, TYRE_DAMPER = 300.0, 40.0, 2e4, 1500.0, 2e5, 100.0
HERTZ = np.geomspace(0.05, 100, 40)
S = 2j * np.pi * HERTZ


def quarter_car(stacked=False, road=0.0):
    """The road has no mass. If `stacked`, each part slides on the one below."""
    model = ph.Model(gravity=(0, 0, -G))
    below = model.ground
    for name, mass, k, c in (
        ("road", 0, 0, 0),
        ("wheel", WHEEL, TYRE, TYRE_DAMPER),
        ("body", BODY, SPRING, DAMPER),
    ):
        part = model.add(ph.RigidBody(name, mass=mass, inertia=(mass, mass, mass)))
        model.add(
            ph.Prismatic(below if stacked else model.ground, part, axis=(0, 0, 1), name=f"{name} guide")
        )
        model.add(ph.LinearSpringDamper(below, part, axis=(0, 0, 1), stiffness=k, damping=c))
        below = part
    model.add(ph.Motion(model["road guide"], road, name="bump"))
    return model


def transmitted():
    """The wheel's motion and the body's, for a unit of the road's."""
    upper, lower = SPRING + DAMPER * S, TYRE + TYRE_DAMPER * S
    share = upper / (BODY * S**2 + upper)
    wheel = lower / (WHEEL * S**2 + lower + BODY * S**2 * share)
    return wheel, wheel * share


@pytest.mark.parametrize("stacked", [False, True])
def test_a_quarter_car_has_its_transmissibility(stacked):
    model = quarter_car(stacked)
    outputs = [("body", "position"), ("wheel", "acceleration"), ("bump", "effort")]
    linear = ph.linearize(model, inputs=[model["bump"], ("body", "force")], outputs=outputs)
    H, (wheel, body) = linear.frequency_response(HERTZ), transmitted()
    assert H.shape == (40, 7, 4) and linear.input_names[0] == "bump" and len(linear.A) == 4
    close(H[:, 2, 0] / body, 1, 1e-7)
    close(H[:, 5, 0] / (S**2 * wheel), 1, 1e-7)
    close(H[:, 6, 0] / (S**2 * (WHEEL * wheel + BODY * body)), 1, 1e-7)
    close(H[:, 6, 3] / -body, 1, 1e-7)  # By reciprocity.
    close(linear.frequency_response(0)[2], (1, 0, 0, 1 / SPRING + 1 / TYRE), 1e-9)
    with pytest.raises(ph.ModelError, match=r"wheel.acceleration.* follows the rate .* of the input bump"):
        linear.to_scipy()
    states = ph.linearize(model, inputs=["bump"]).frequency_response(HERTZ)[..., 0]
    travel = np.column_stack([wheel - stacked, body - stacked * wheel])
    close(states / np.hstack([travel, S[:, None] * travel]), 1, 1e-7)


def road(t):
    return 0.01 * (1 - np.cos(9 * t))


def test_scipy_and_python_control_get_the_same_system(tmp_path):
    pytest.importorskip("control", reason="the extra control is not installed")
    model = quarter_car(True)
    linear = ph.linearize(model, inputs=["bump"], outputs=[("body", "position")])
    theirs = linear.to_control()
    assert theirs.input_labels == ["bump"] and len(theirs.output_labels) == 3
    close(theirs(S)[2, 0] / transmitted()[1], 1, 1e-7)
    run = ph.simulate(quarter_car(True, road), 1.0, start=ph.solve_static(model), times=5001)
    height = run["body"].position[:, 2]
    close(signal.lsim(linear.to_scipy(), road(run.t), run.t)[1][:, 2], height - height[0], 2e-8)
    size, phase = linear.bode(tmp_path / "bode.png", HERTZ).axes
    assert len(size.lines) == 1 and (tmp_path / "bode.png").exists()
    close(
        size.lines[0].get_ydata() * np.exp(1j * np.radians(phase.lines[0].get_ydata())),
        transmitted()[1],
        1e-7,
    )


def test_a_shaken_pivot_swings_a_pendulum_and_carries_what_rests_on_it():
    model = ph.Model(gravity=(0, 0, -G))
    cart = model.add(ph.RigidBody("cart", mass=2, inertia=(1, 1, 1)))
    bob = model.add(ph.RigidBody("bob", mass=3, inertia=(0, 0, 0), position=(0, 0, -0.5)))
    rail = model.add(ph.Prismatic(model.ground, cart))
    pin = model.add(ph.Revolute(cart, bob, at=(0, 0, 0), axis=(0, 1, 0)))
    load = model.add(ph.RigidBody("load", mass=5, inertia=(1, 1, 1)))
    model.add(ph.Prismatic(cart, load, friction=1.0))
    shaker = model.add(ph.Motion(rail, 0.0))
    H = ph.linearize(
        model, inputs=[shaker], outputs=[(pin, "coordinate"), (shaker, "effort")]
    ).frequency_response(HERTZ)
    angle = S**2 / (0.5 * S**2 + G)
    close(H[:, :, 0] / np.column_stack([angle, S**2 * (10 - 1.5 * angle)]), 1, 1e-7)
    with pytest.raises(ph.ModelError, match="would make its joint jump"):
        ph.Simulation(model, inputs=[shaker])
    model.add(ph.Motion(rail, 0.0))
    with pytest.raises(ph.ModelError, match="cannot move"):
        ph.linearize(model, inputs=[shaker])


def test_a_response_with_no_bound_is_refused():
    model = ph.Model()
    puck = model.add(ph.PointMass(mass=2))
    linear = ph.linearize(model, inputs=[(puck, "force")])
    close(linear.frequency_response(HERTZ)[:, 0, 0] * 2 * S**2, 1, 1e-9)
    with pytest.raises(ph.ModelError, match="0 Hz is a natural frequency"):
        linear.frequency_response([1, 0])
    with pytest.raises(ph.ModelError, match="no inputs"):
        ph.linearize(model).frequency_response(1)


MASS, POLAR, ACROSS, LATERAL, TILTING = 10.0, 0.06, 0.1, 1e5, 2250.0


def jeffcott(damping=0.0, gravity=0.0, factor=1.0, polar=POLAR):
    """A disc at the middle of a light shaft along z, whose ends are two springs."""
    speed, model = ph.Parameter("speed", 0.0), ph.Model(gravity=(0, gravity, 0))
    spin = (0, 0, factor * speed)
    disc = model.add(ph.RigidBody("disc", mass=MASS, inertia=(ACROSS, ACROSS, polar), angular_velocity=spin))
    for z in (-0.15, 0.15):
        springs = {"stiffness": (LATERAL / 2, LATERAL / 2, 1e8), "damping": (damping / 2, damping / 2, 0)}
        model.add(ph.CartesianSpringDamper(model.ground, disc, at=(0, 0, z), **springs))
    return model, speed


def whirls(spin, damping=0.0, polar=POLAR):
    """The eigenvalues of x + i y, and then of the tilt: the backward one first."""

    def pair(inertia, resistance, stiffness):
        root = np.sqrt(4 * inertia * stiffness - resistance**2 + 0j * spin)
        return [(-resistance + sign * 1j * root) / (2 * inertia) for sign in (-1, 1)]

    tilt = pair(ACROSS, damping * 0.15**2 - 1j * polar * spin, TILTING)
    return np.column_stack(pair(MASS, damping, LATERAL) + tilt)


def upper(eigenvalues):
    return eigenvalues.real + 1j * abs(eigenvalues.imag)


@pytest.mark.parametrize(("damping", "gravity", "factor"), [(0, 0, 1), (60, -G, -np.pi / 30)])
def test_a_jeffcott_rotor_whirls_both_ways_through_crossings(damping, gravity, factor, tmp_path):
    """The backward tilt falls through the two lateral modes, just at the sample of 208.3 rad/s."""
    model, speed = jeffcott(damping, gravity, factor)
    spin = np.linspace(0, 5 * 625 / 6, 6)
    found = ph.campbell(model, speed, spin / abs(factor), count=4, orders=(1, 2))
    close(found.eigenvalues / upper(whirls(spin, damping)), 1, 1e-7)
    close(found.whirl, np.tile((-1, 1, -1, 1), (6, 1)), 1e-7)
    assert speed.value == 0 and len(found.crossings) == 8
    for row in found.crossings:
        own = row["value"] * abs(factor)
        close(upper(whirls(np.array([own]), damping))[0, row["mode"]].imag / (row["order"] * own), 1, 1e-7)
        assert row["sense"] == ("backward", "forward")[row["mode"] % 2]
    if not damping:
        critical = np.sqrt([LATERAL / MASS] * 2 + [TILTING / (ACROSS + POLAR), TILTING / (ACROSS - POLAR)])
        close(found.crossings[found.crossings["order"] == 1]["value"] / critical, 1, 1e-7)
        assert len(found.plot(tmp_path / "campbell.png").axes[0].lines) == 4 + 2 + 1


def test_a_mode_that_rises_past_the_others_is_followed_on_few_speeds():
    model, speed = jeffcott(polar=0.19)
    found = ph.campbell(model, speed, [0, 2000, 4000], count=4)
    close(found.eigenvalues / upper(whirls(found.values, polar=0.19)), 1, 1e-7)
    assert found.frequencies[-1, 3] > np.sqrt(2e8 / MASS) / (2 * np.pi)


def test_seen_from_the_disc_a_forward_mode_passes_through_zero():
    model, speed = jeffcott()
    spin = np.linspace(10, 190, 7) + 1
    found = ph.campbell(model, speed, spin, count=4, frame="disc", orders=())
    seen = whirls(spin)[:, [1, 0, 3, 2]] - 1j * spin[:, None]
    close(found.eigenvalues / upper(seen), 1, 1e-7)
    close(found.whirl, np.sign(seen.imag), 1e-7)


def test_a_meshed_shaft_whirls_forward_in_the_mode_that_falls_as_seen_from_it():
    speed, model = ph.Parameter("speed", 0.0), ph.Model()
    root, spin = {"root": lambda x, y, z: x < 1e-3}, (speed, 0, 0)
    shaft = bar(
        (6, 1, 1),
        (1, 0.05, 0.05),
        order=1,
        young=1e9,
        density=1000,
        modes=4,
        interfaces=root,
        angular_velocity=spin,
    )
    hinge = model.add(ph.Revolute(model.ground, model.add(shaft), at=(0, 0, 0), axis=(1, 0, 0)))
    model.add(ph.Motion(hinge, lambda t: speed * t))
    found = ph.campbell(model, speed, [20, 30], 2, frame=shaft, orders=())
    close(np.diff(found.eigenvalues.imag, axis=0), [(-10, 10)], 0.5)
    close(found.whirl, [(1, -1)] * 2, 0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameter": ph.Parameter("other", 1.0)}, "not a parameter of this model"),
        ({"values": [0, 2, 1]}, "rise or fall"),
        ({"count": 0}, "count is 0"),
        ({"orders": [0]}, "an order is 0"),
    ],
)
def test_a_bad_campbell_is_refused(arguments, message):
    model, speed = jeffcott()
    with pytest.raises(ph.ModelError, match=message):
        ph.campbell(model, **{"parameter": speed, "values": [0, 1]} | arguments)
