"""Ropes, pulleys and drums against closed forms."""

import numpy as np
import pytest
from rigs import G, close, turn
from scipy.optimize import fsolve

import polhode as ph
from polhode.spatial.wrapping import Groove, span_between

R, J = 0.2, 0.05  # Of a sheave.


def atwood(heavy=3.0, inertia=J, axis=(0, 0, 1), **rope):
    """With 1 kg on the left."""
    model = ph.Model(gravity=(0, -G, 0))
    sheave = model.add(ph.Rotor("sheave", inertia=inertia))
    left = model.add(ph.PointMass("left", mass=1, position=(-R, -4, 0)))
    right = model.add(ph.PointMass("right", mass=heavy, position=(R, -2, 0)))
    model.add(ph.Rope([left, ph.Pulley(sheave, radius=R, axis=axis), right], name="rope", **rope))
    return model


@pytest.mark.parametrize("axis", [(0, 0, 1), (0, 0, -1)])
def test_atwoods_machine_with_a_heavy_sheave(axis):
    result, a = ph.simulate(atwood(axis=axis), 1.3), 2 * G / (4 + J / R**2)
    close(result["right"].position[:, 1], -2 - a * result.t**2 / 2, 1e-7)
    close(result["sheave"].angle, -a * result.t**2 / (2 * R), 1e-7)
    close(result["rope"].tension / (G + a, 3 * (G - a)), 1, 1e-7)
    close(result["rope"].force[-1], (0, 3 * (G - a), 0), 1e-7)
    close(result["rope"].length, 6 + np.pi * R, 1e-7)
    close(result.energy.residual, 0, 1e-7)


def test_atwoods_machine_has_its_derivatives():
    heavy, inertia = ph.Parameter("heavy", 3.0), ph.Parameter("inertia", J)
    result, total = ph.simulate(atwood(heavy, inertia), 1.0, sensitivities=[heavy, inertia]), 4 + J / R**2
    for parameter, slope in ((heavy, G * (total - 2) / total**2), (inertia, -2 * G / (total * R) ** 2)):
        close(result.derivative(parameter)["left"].position[:, 1], slope * result.t**2 / 2, 1e-7)
        close(result.derivative(parameter)["rope"].tension[1:, 0], slope, 1e-7)


def test_slack_is_taken_up_by_two_impacts():
    """Both masses fall through their parts' slack. The shorter part jerks the sheave, which hastens the other."""
    whole = 6 + np.pi * R
    result, slack = ph.simulate(atwood(length=whole + 0.3), 1.0), 0.3 * (2 + np.pi * R / 2) / whole
    close(result.impacts["time"][0], np.sqrt(2 * slack / G), 1e-8)
    close(
        result["right"].velocity[-1, 1], -2 * G / (4 + J / R**2), 1e-7
    )  # No impact changes the momentum along it.
    close(result["rope"].stretch[-1], 0, 1e-8)
    close(result.energy.residual, 0, 1e-7)


def tackle(load=8.0, counterweight=3.0, heavy=True):
    """Four falls hold a block on a guide. The rope's end hangs down, with a weight on it."""
    model = ph.Model(gravity=(0, -G))
    block = model.add(ph.PlanarBody("block", mass=load, inertia=1, position=(0, -3)))
    model.add(ph.Prismatic(model.ground, block, at=(0, -3), axis=(0, 1, 0)))
    path = [model.ground.at((0, 0, 0))]
    for k in range(4):
        carrier, centre = (
            (model.ground, ((2 * k + 1) * R, 0, 0)) if k % 2 else (block, ((2 * k + 1) * R, -3, 0))
        )
        if heavy:
            sheave = model.add(ph.PlanarBody(mass=0.5, inertia=J, position=centre[:2]))
            model.add(ph.Revolute(carrier, sheave, at=centre))
        path.append(ph.Pulley(sheave if heavy else carrier.at_world(centre), radius=R, massless=not heavy))
    weight = model.add(ph.PlanarBody("weight", mass=counterweight, inertia=1, position=(8 * R, -1)))
    model.add(ph.Rope([*path, weight], name="rope"))
    return model


@pytest.mark.parametrize("heavy", [True, False])
def test_a_block_and_tackle_of_four_falls(heavy):
    """The sheaves' rims run at 1, 2, 3 and 4 times the block's speed."""
    result, load, rims = ph.simulate(tackle(heavy=heavy), 1.0), 8 + heavy, heavy * J / R**2
    a = G * (4 * 3 - load) / (load + 16 * 3 + 30 * rims)
    close(result["block"].position[:, 1], -3 + a * result.t**2 / 2, 1e-7)
    close(result["weight"].position[:, 1], -1 - 2 * a * result.t**2, 1e-7)
    tensions = 3 * (G - 4 * a) - rims * a * np.array([10, 9, 7, 4, 0])
    close(result["rope"].tension[-1] / tensions, 1, 1e-7)


def dropped(**rope):
    """2 kg fall 0.5 m before the rope comes taut."""
    model = ph.Model(gravity=(0, 0, -G))
    bob = model.add(ph.PointMass("bob", mass=2, position=(0, 0, -1)))
    model.add(ph.Rope([model.ground, bob], length=1.5, name="rope", **rope))
    return model


def test_the_peak_of_a_snatch():
    """It is W (1 + √(1 + 2 h k / W)), at the time at which the bob turns."""
    k, W = ph.Parameter("k", 5e3), 2 * G
    w, speed = np.sqrt(k.value / 2), np.sqrt(G)
    turning = speed / G + (np.pi - np.arctan(speed * w / G)) / w
    result = ph.simulate(dropped(stiffness=k), 1.0, times=[0.1, turning, 0.6], sensitivities=[k])
    root = np.sqrt(1 + k.value / W)
    close(result["rope"].tension / (W * (1 + root)), (0, 1, 0), 1e-7)
    close(result.derivative(k)["rope"].tension[1] * 2 * root, 1, 1e-7)


def test_a_damped_rope_never_pushes_and_comes_to_its_static_stretch():
    model = dropped(stiffness=5e3, damping=80)
    result, sag = ph.simulate(model, 4.0, times=4001), 2 * G / 5e3
    assert result["rope"].tension.min() == 0
    close(result["rope"].dissipated[-1], 2 * G * (0.5 + sag / 2), 1e-7)
    close(ph.solve_static(model)["rope"].stretch, sag, 1e-10)


def test_an_inextensible_snatch_rebounds_by_its_restitution():
    result = ph.simulate(dropped(restitution=0.5), 0.5)
    close(result.impacts["impulse"], [2 * 1.5 * np.sqrt(G)], 1e-7)


def hoist():
    """A drum about z, a sheave about x that turns the rope downwards, and 5 kg."""
    model = ph.Model(gravity=(0, 0, -G))
    drum = model.add(ph.RigidBody("drum", mass=1, inertia=(0.1, 0.1, 0.1), position=(-0.1, 0, 0)))
    sheave = model.add(ph.RigidBody(mass=1, inertia=(J, J, J), position=(0, 2, -R)))
    load = model.add(ph.PointMass("load", mass=5, position=(0, 2 + R, -6)))
    model.add(ph.Revolute(model.ground, drum, at=(-0.1, 0, 0), name="winch"))
    model.add(ph.Revolute(model.ground, sheave, at=(0, 2, -R), axis=(1, 0, 0), name="pin"))
    path = [ph.Drum(drum, radius=0.1, axis=(0, 0, -1)), ph.Pulley(sheave, radius=R, axis=(1, 0, 0)), load]
    model.add(ph.Rope(path, name="rope"))
    return model


def test_a_winch_hoists_round_a_corner_in_space():
    model = hoist()
    motor = model.add(ph.Motion(model["winch"], lambda t: -10 * t**2))
    for own in (model, moved := ph.Model(gravity=turn(1, 2, 3) @ (0, 0, -G))):
        if own is moved:
            moved.include(model, position=(1, 2, 3), rotation=turn(1, 2, 3))
        result, pull = ph.simulate(own, 2.0), 5 * (G + 2)
        close(result["rope"].length - result["rope"].length[0], -(result.t**2), 1e-7)
        close(result["rope"].tension[-1], (pull + 2 * J / R**2, pull), 1e-7)
        close(ph.norm(result["pin"].force[-1]), np.hypot(pull + 2 * J / R**2, pull + G), 1e-7)
    close(ph.simulate(model, 1.0)[motor].effort[-1], -0.1 * (pull + 2 * J / R**2) - 2, 1e-7)


def test_a_hoist_at_rest_and_its_modes():
    model = hoist()
    brake = model.add(ph.Motion(model["winch"], 0.0))
    rest = ph.solve_static(model)
    close(
        [rest["load"].position[2], rest[brake].effort, *rest["rope"].tension],
        [-6, -0.5 * G, 5 * G, 5 * G],
        1e-7,
    )
    # In the sheave's plane the load swings as a pendulum from the point where the rope leaves.
    swing = np.sqrt(G / (6 - R)) / (2 * np.pi)
    assert np.abs(ph.modes(model).frequencies / swing - 1).min() < 1e-7


def test_an_elastic_rope_stiffens_as_it_is_wound_in():
    """Of 6 m, with E A = 3e4 N. The energy of the rope that is wound up is taken out by the winch."""
    model = ph.Model(gravity=(0, -G))
    drum = model.add(ph.PlanarBody(mass=1, inertia=J))
    load = model.add(ph.Slider(mass=5, axis=(0, 1, 0), position=(R, -6, 0)))
    winch, wound = model.add(ph.Revolute(model.ground, drum)), ph.Parameter("wound", 0.0)
    model.add(ph.Rope([ph.Drum(drum, radius=R), load], stiffness=5e3))
    brake, strain = model.add(ph.Motion(winch, wound / R)), 5 * G / 3e4
    for wound.value in (0.0, 5.0, -6.0):
        rest, free = ph.solve_static(model, start=model.state(rates={})), 6 - wound.value
        close(rest[load].position[1], -free * (1 + strain), 1e-9)
        close(rest[brake].effort, 5 * G * R * (1 + strain / 2), 1e-7)
        close(2 * np.pi * ph.modes(model, state=rest).frequencies[-1] / np.sqrt(3e4 / free / 5), 1, 1e-7)


def test_an_elastic_rope_that_runs_over_a_sheave_keeps_its_energy():
    result = ph.simulate(atwood(stiffness=2e3), 1.0)
    assert result["sheave"].angle[-1] < -5
    close(result.energy.total - result.energy.total[0], 0, 1e-7)


@pytest.mark.parametrize(
    ("options", "within"), [({}, 1e-7), ({"method": "moreau"}, 1e-4), ({"step": 1e-3}, 1e-5)]
)
def test_a_mass_with_no_weight_winds_its_rope_round_a_sheave(options, within):
    """Only its whirl keeps the rope taut. On the involute its speed stays, so the free span's square falls evenly."""
    model = ph.Model()
    bob = model.add(ph.PointMass(mass=1, position=(R, -3, 0), velocity=(-3, 0, 0)))
    model.add(ph.Rope([model.ground.at((-2, R, 0)), ph.Pulley(model.ground, radius=R, massless=True), bob]))
    result = ph.simulate(model, 4.0, **options)
    close(((result[bob].position ** 2).sum(axis=1) - R**2) / (9 - 6 * R * result.t), 1, within)


@pytest.mark.parametrize("slack", [0.0, 0.5])
def test_posing_a_winch_hoists_the_load(slack):
    model = hoist()
    model.replace(model["rope"], length=model["rope"].length + slack)
    state = model.state(coordinates={"winch": -20.0}, rates={"winch": -10.0})
    close([state["load"].position, state["load"].velocity], [(0, 2 + R, -4 - slack), (0, 0, 1)], 1e-9)


def test_a_span_between_skew_sheaves_is_square_to_both_radii():
    a, b = Groove(np.zeros(3), np.eye(3), 0.2), Groove(np.array([2, 0.1, 0.3]), turn(1.2, 0, 0.05), 0.3)

    def ends(angles):
        return [
            g.in_world(g.radius * np.array([np.cos(x), np.sin(x)]))
            for g, x in zip((a, b), angles, strict=True)
        ]

    def obliquity(angles):
        p, q = ends(angles)
        return [(q - p) @ (p - a.centre), (q - p) @ (q - b.centre)]

    leaves, meets = span_between(a, b)
    close([a.in_world(leaves), b.in_world(meets)], ends(fsolve(obliquity, [-1.5, -1.5], xtol=1e-13)), 1e-5)


def test_sheaves_in_line_turn_as_their_neighbour_does():
    model = ph.Model()
    block = model.add(ph.PointMass(mass=1, position=(0, -3, 0)))
    low, high = (ph.Pulley(body, radius=R, massless=True) for body in (block, model.ground))
    rope = ph.Rope([model.ground.at((R, 0, 0)), low, high, low, high, model.ground.at((R, -5, 0))])
    close(rope.length, 4 * 3 + 5 + 4 * np.pi * R, 1e-12)


@pytest.mark.parametrize(
    ("build", "fault"),
    [
        (lambda g, b: ph.Rope([b]), "Give a list of two ends"),
        (lambda g, b: ph.Rope([ph.Pulley(b, radius=1), g]), r"path\[0\] is a Pulley, which cannot end"),
        (lambda g, b: ph.Rope([g, ph.Drum(b, radius=1), g]), "can only end a rope"),
        (lambda g, b: ph.Rope([b, ph.Pulley(g, radius=1), b]), "cannot turn.*massless=True"),
        (lambda g, b: ph.Rope([ph.Drum(b, radius=3), g]), r"no straight span fits between path\[0\]"),
        (lambda g, b: ph.Rope([ph.Drum(b, radius=-1), g]), r"radius of path\[0\] is -1"),
        (lambda g, b: ph.Rope([g, b], damping=1), "without a stiffness"),
        (lambda g, b: ph.Rope([g, b], stiffness=1, restitution=1), "with a stiffness"),
    ],
)
def test_a_faulty_rope_is_refused(build, fault):
    model = ph.Model()
    with pytest.raises(ph.ModelError, match=fault):
        build(model.ground, ph.RigidBody(mass=1, inertia=(1, 1, 1), position=(2, 0, 0)))
