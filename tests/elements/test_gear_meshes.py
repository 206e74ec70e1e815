"""Gears with teeth, against the formulas of machine design."""

import numpy as np
import pytest
from rigs import close, turn

import polhode as ph

MODULE, ALPHA = 0.01, np.radians(20)


def pair(teeth=(20, 60), helix=0.0, flipped=False, spin=0.0, **law):
    """Of 0.01 and 0.18 kg m², with the second's centre on +x."""
    model, distance = ph.Model(), abs(sum(teeth)) * MODULE / (2 * np.cos(helix))
    for name, inertia, x, w in (("a", 0.01, 0, spin), ("b", 0.18, distance, 0)):
        body = ph.RigidBody(
            name, mass=1, inertia=[inertia] * 3, position=(x, 0, 0), angular_velocity=(0, 0, w)
        )
        model.add(ph.Revolute(model.ground, model.add(body), at=(x, 0, 0), name=f"shaft {name}"))
    b = model["b"].at((0, 0, 0.05), turn(np.pi, 0, 0)) if flipped else model["b"]
    model.add(ph.GearMesh(model["a"], b, teeth=teeth, module=MODULE, helix_angle=helix, name="mesh", **law))
    return model


@pytest.mark.parametrize("torque", [6.0, -6.0])
@pytest.mark.parametrize(
    "options",
    [{}, {"helix": 0.4}, {"helix": -0.4, "flipped": True}, {"helix": 0.4, "teeth": (20, -60)}],
    ids=["spur", "helical", "left-handed and flipped", "internal"],
)
def test_bearing_loads(options, torque):
    """Two thirds of the torque pass through the teeth. A right-handed pinion is thrust along its own torque."""
    model, helix = pair(**options), options.get("helix", 0.0)
    model.add(ph.Actuator(model["shaft a"], torque))
    result, r = ph.simulate(model, 0.5), 0.1 / np.cos(helix)
    side = -1 if "teeth" in options else 1  # Of the pitch point, from the pinion.
    tangential = 2 * torque / (3 * r)
    on_b = side * np.array([abs(tangential) * np.tan(ALPHA) / np.cos(helix), tangential, 0])
    on_b[2] = -tangential * np.tan(helix)
    close(result["shaft a"].coordinate, torque / 0.06 * result.t**2, 1e-7)
    close(result["shaft b"].coordinate, -side * torque / 0.18 * result.t**2, 1e-7)
    close(result["mesh"].contact_point[-1], (side * r, 0, 0), 1e-9)
    close((result["shaft a"].force - on_b) / tangential, 0, 1e-7)
    close((result["shaft b"].force + on_b) / tangential, 0, 1e-7)
    close((result["mesh"].force - on_b) / tangential, 0, 1e-7)
    close(result["shaft a"].torque[-1], (0, -side * r * on_b[2], 0), 1e-7)
    close(result["shaft b"].torque[-1], (0, -3 * r * on_b[2], 0), 1e-7)
    close(result["mesh"].tooth_force / tangential, 1 / (np.cos(ALPHA) * np.cos(helix)), 1e-7)


def test_the_bearing_changes_flank_as_the_torque_reverses():
    model = pair()
    model.add(ph.Motion(model["shaft a"], lambda t: 1 - np.cos(10 * t)))
    result = ph.simulate(model, 2.0)
    tangential = 20 * np.cos(10 * result.t)
    close(result["shaft b"].coordinate, (np.cos(10 * result.t) - 1) / 3, 1e-8)
    close(result["mesh"].force[:, :2], np.c_[abs(tangential) * np.tan(ALPHA), tangential], 1e-6)


@pytest.mark.parametrize("stiffness", [None, 1e6])
def test_the_modes_of_a_pair_that_bears_no_load(stiffness):
    model = pair(stiffness=stiffness)
    model.add(ph.JointSpringDamper(model["shaft a"], stiffness=30))
    if stiffness is None:
        expected = [30 / 0.03]
    else:
        levers = np.array([0.1, 0.3]) * np.cos(ALPHA)
        expected = np.sort(
            np.linalg.eigvals((np.diag([30, 0]) + stiffness * np.outer(levers, levers)) / [0.01, 0.18])
        )
    close((2 * np.pi * ph.modes(model).frequencies) ** 2 / expected, 1, 1e-7)


def test_the_response_of_rigid_teeth_that_bear_no_load():
    model = pair()
    model.add(ph.JointSpringDamper(model["shaft b"], stiffness=30))
    linear = ph.linearize(model, inputs=[model["shaft a"]], outputs=[(model["mesh"], "tooth_force")])
    close(linear.frequency_response(0.0), 1 / (0.1 * np.cos(ALPHA)), 1e-7)


def soft_pair():
    model = ph.Model()
    pinion, wheel = (
        model.add(ph.PlanarBody(f"at {x}", mass=1, inertia=0.01, position=(x, 0))) for x in (0, 0.4)
    )
    model.add(ph.Revolute(model.ground, pinion, name="shaft"))
    model.add(ph.CartesianSpringDamper(model.ground, wheel, at=(0.4, 0, 0), stiffness=1e5))
    model.add(ph.GearMesh(pinion, wheel, teeth=(20, 60), module=MODULE, name="mesh"))
    return model, wheel


def test_unloaded_teeth_that_can_part_have_no_modes():
    with pytest.raises(ph.ModelError, match="'mesh' bears no load"):
        ph.modes(soft_pair()[0])


def test_posing_turns_a_gear_on_soft_bearings_in_its_place():
    model, wheel = soft_pair()
    state = model.state(coordinates={"shaft": 3.0}, rates={"shaft": 30.0})[wheel]
    close([state.angle, state.spin, *state.position, *state.velocity], [-1, -10, 0.4, 0, 0, 0, 0, 0], 1e-9)


def test_posing_a_slow_gear_turns_a_fast_one_all_the_way():
    close(pair(teeth=(10, 3000)).state(coordinates={"shaft b": 0.25})["shaft a"].coordinate, -75, 1e-8)


def test_two_gears_may_be_posed_against_their_teeth():
    angles = {"shaft a": 3.003, "shaft b": -1.0}
    state = pair(stiffness=1e6).state(coordinates=angles, rates={"shaft a": 1.0, "shaft b": 1.0})
    close(state["mesh"].deflection, 0.003 * 0.1 * np.cos(ALPHA), 1e-10)
    close(state["shaft b"].rate, 1, 1e-10)


@pytest.mark.parametrize("stiffness", [None, 1e6])
def test_a_pair_at_rest_takes_up_its_backlash(stiffness):
    model = pair(stiffness=stiffness, backlash=1e-3)
    model.add(ph.Actuator(model["shaft a"], -6.0))
    brake = model.add(ph.Motion(model["shaft b"], 0.0))
    rest, base = ph.solve_static(model), 0.1 * np.cos(ALPHA)
    close(rest["shaft a"].coordinate, -0.5e-3 / 0.1 - 6 / (base**2 * (stiffness or np.inf)), 1e-9)
    close([rest[brake].effort, rest["mesh"].tooth_force], [-18, -6 / base], 1e-7)


def test_rigid_teeth_rattle_by_newtons_law():
    play = ph.Parameter("play", 2e-3)
    result = ph.simulate(pair(spin=1.0, backlash=play, restitution=0.5), 0.1, sensitivities=[play])
    close(result.impacts["time"], (0.01, 0.05), 1e-7)
    close(result["shaft a"].rate[-1], 1 / 3 + 2 / 3 / 4, 1e-9)
    # The pinion makes two thirds of the relative turn, which ends at (-0.5 + (0.1 - 25 play) / 40 / play) play / r.
    close(result.derivative(play)["shaft a"].coordinate[-1], 2 / 3 * (-0.5 - 25 / 40) / 0.1, 1e-7)


def test_soft_bearings_give_along_the_line_of_action():
    model = ph.Model()
    pinion = model.add(ph.PlanarBody(mass=1, inertia=0.01))
    bearing = model.add(ph.CartesianSpringDamper(model.ground, pinion, stiffness=1e5))
    model.add(ph.GearMesh(pinion, model.ground.at((0.4, 0, 0)), teeth=(20, 60), module=MODULE))
    model.add(ph.Torque(pinion, 6.0))
    x, y, _ = ph.solve_static(model)[bearing].deflection
    working = np.arccos(0.4 * np.cos(ALPHA) / np.hypot(0.4 - x, y)) - np.arctan2(-y, 0.4 - x)
    close(np.array([x, y]) * 1e5, -60 / np.cos(ALPHA) * np.array([np.sin(working), np.cos(working)]), 1e-7)


@pytest.mark.parametrize("side", [1, -1])
def test_a_pinion_drives_a_rack(side):
    model = ph.Model()
    pinion, rack = (
        model.add(ph.RigidBody(mass=2, inertia=[0.01] * 3, position=(0, y, 0))) for y in (0, 0.1 * side)
    )
    shaft, guide = (
        model.add(ph.Revolute(model.ground, pinion)),
        model.add(ph.Prismatic(model.ground, rack, at=(0, 0, 0))),
    )
    model.add(ph.GearMesh(pinion, rack, teeth=(20, None), module=MODULE))
    model.add(ph.Actuator(shaft, 3.0))
    result = ph.simulate(model, 1.0)
    close(result[guide].coordinate, -side * 5 * result.t**2, 1e-7)
    close(result[shaft].force[-1], (-side * 20, side * 20 * np.tan(ALPHA), 0), 1e-7)


def planetary(**law):
    """A sun of 20 teeth, three planets of 30, and a ring of 80 that stands."""
    model = ph.Model()
    sun, carrier = (model.add(ph.PlanarBody(mass=1, inertia=inertia)) for inertia in (0.01, 0.2))
    shafts = [model.add(ph.Revolute(model.ground, body)) for body in (sun, carrier)]
    for k in range(3):
        centre = 0.25 * np.array([np.cos(2 * np.pi * k / 3), np.sin(2 * np.pi * k / 3)])
        planet = model.add(ph.PlanarBody(mass=2, inertia=0.03, position=centre))
        model.add(ph.Revolute(carrier, planet, at=centre))
        model.add(ph.GearMesh(sun, planet, teeth=(20, 30), module=MODULE, name=f"sun {k}", **law))
        model.add(ph.GearMesh(model.ground, planet, teeth=(-80, 30), module=MODULE, **law))
    return model, *shafts


def test_posing_the_carrier_turns_the_whole_set():
    model, sun, carrier = planetary()
    state = model.state(coordinates={carrier: 2.0}, rates={carrier: 20.0})
    close([state[sun].coordinate, state[sun].rate], [10, 100], 1e-9)

    coasting = ph.simulate(model, 1.0, start=state)  # No force sets a scale for the teeth.
    close(coasting[sun].rate, 100, 1e-7)
    assert not len(coasting.impacts)


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_a_planetary_sets_ratio_and_reflected_inertia(formulation):
    """The carrier turns at a fifth of the sun's speed, and a planet at minus a third."""
    model, sun, carrier = planetary()
    model.add(ph.Actuator(sun, torque := ph.Parameter("torque", 2.0)))
    result = ph.simulate(model, 1.0, formulation=formulation, sensitivities=[torque])
    inertia = 0.01 + (0.2 + 3 * 2 * 0.25**2) / 25 + 3 * 0.03 / 9
    close(result[sun].coordinate * inertia, result.t**2, 1e-7)
    close(result[carrier].coordinate[1:] / result[sun].coordinate[1:], 1 / 5, 1e-7)
    close(result.derivative(torque)[sun].coordinate * inertia, result.t**2 / 2, 1e-7)
    shares = [result[f"sun {k}"].tooth_force[-1] * 0.1 * np.cos(ALPHA) for k in range(3)]
    close(shares, 2 * (1 - 0.01 / inertia) / 3, 1e-7)
    close(result.energy.residual, 0, 1e-7)


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"teeth": 20}, "Give two whole numbers"),
        ({"teeth": (20.5, 60)}, "Give two whole numbers"),
        ({"teeth": (None, 60)}, "None as the second"),
        ({"teeth": (60, -20)}, "needs a smaller, external one"),
        ({"module": 10}, "0.4 m apart.*mesh at 400 m"),
        ({"pressure_angle": 20}, "in rad"),
        ({"helix_angle": 15}, "in rad"),
        ({"damping": 1}, "without a stiffness"),
        ({"restitution": 0.5}, "rigid teeth with backlash"),
        ({"teeth": (20, None)}, "passes through the pinion"),
    ],
)
def test_a_faulty_mesh_is_refused(changes, fault):
    model = pair()
    with pytest.raises(ph.ModelError, match=fault):
        model.replace(model["mesh"], **changes)


def test_axes_that_are_not_parallel_are_refused():
    model = pair()
    with pytest.raises(ph.ModelError, match="z axes are parallel"):
        model.replace(model["mesh"], b=model["b"].at((0, 0, 0), turn(0.1, 0, 0)))
