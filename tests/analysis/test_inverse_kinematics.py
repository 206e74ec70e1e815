import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import polhode as ph

UPPER, LOWER = 1.0, 0.7


def link(model, name, start, end):
    return model.add(ph.RigidBody(name, mass=1, inertia=(1, 1, 1), position=np.add(start, end) / 2))


def arm(shoulder=(-9, 9), elbow=(-9, 9), floating=False):
    """Straight along x as built, which is a saddle for every target on that line."""
    model = ph.Model()
    base = link(model, "base", (0, 0, 0), (0, 0, 0)) if floating else model.ground
    upper = link(model, "upper", (0, 0, 0), (UPPER, 0, 0))
    lower = link(model, "lower", (UPPER, 0, 0), (UPPER + LOWER, 0, 0))
    model.add(ph.Revolute(base, upper, at=(0, 0, 0), limits=shoulder, name="shoulder"))
    model.add(ph.Revolute(upper, lower, at=(UPPER, 0, 0), limits=elbow, name="elbow"))
    lower.at_world((UPPER + LOWER, 0, 0), name="tip")
    return model


def tip_at(shoulder, elbow):
    z = UPPER * np.exp(1j * shoulder) + LOWER * np.exp(1j * (shoulder + elbow))
    return np.stack([z.real, z.imag, 0 * z.real], axis=-1)


def angles(found):
    return np.stack([found["shoulder"].coordinate, found["elbow"].coordinate], axis=-1)


def missed(model, targets, **options):
    with pytest.raises(ph.UnreachableError) as caught:
        ph.inverse_kinematics(model, targets, **options)
    return caught.value


@pytest.mark.parametrize("side", [1, -1])
def test_the_elbow_bends_as_the_law_of_cosines_and_its_limits_say(side):
    model, reach = arm(elbow=sorted((0, 3 * side))), 1.2
    state = ph.inverse_kinematics(model, {"tip": (reach, 0, 0)})
    cosine = (reach**2 - UPPER**2 - LOWER**2) / (2 * UPPER * LOWER)
    assert state["elbow"].coordinate == pytest.approx(side * np.arccos(cosine), abs=1e-11)
    assert np.allclose(tip_at(*angles(state)), (reach, 0, 0), rtol=0, atol=1e-11)
    assert not state["tip"].velocity.any()


def test_the_start_picks_the_solution_and_its_whole_turns():
    model = arm()
    for near in ((0.3, 1.0), (1.1, -1.0), (0.3 + 2 * np.pi, 1.0)):
        start = model.state(coordinates=dict(zip(("shoulder", "elbow"), near, strict=True)))
        state = ph.inverse_kinematics(model, {"tip": tip_at(0.35, 0.9)}, start=start)
        assert np.abs(angles(state) - near).max() < 0.15


def test_a_batch_is_its_single_calls_and_goes_the_long_way_round_a_limit():
    model = arm((-3, 3), (0.1, 2.5))
    wanted = np.random.default_rng(0).uniform((-3, 0.1), (3, 2.5), (600, 2))
    wanted[:2] = (3, 2.5), (-3, 0.1)
    found = ph.inverse_kinematics(model, {"tip": tip_at(*wanted.T)}, threads=2)
    assert len(found) == 600 and np.allclose(angles(found), wanted, rtol=0, atol=1e-9)
    alone = ph.inverse_kinematics(model, {"tip": tip_at(*wanted[7])})
    assert (angles(alone) == angles(found[7])).all()
    again = ph.inverse_kinematics(model, {"tip": tip_at(*wanted[7])}, start=list(found)[:3])
    assert np.allclose(angles(again), wanted[7], rtol=0, atol=1e-9) and len(again) == 3
    assert len(ph.inverse_kinematics(model, {"tip": tip_at(*wanted.T)}, start=found)) == 600


@pytest.mark.parametrize("beyond", [3.0, 1e-3, 1e-7])
def test_a_target_out_of_reach_gives_the_distance_and_the_nearest_state(beyond):
    direction = np.array([np.cos(2), np.sin(2), 0])
    error = missed(arm(), {"tip": (UPPER + LOWER + beyond) * direction})
    assert error.distance == pytest.approx(beyond, abs=1e-11) and error.angle == 0
    assert np.allclose(angles(error.result), (2, 0), atol=1e-4)
    assert f"'lower' is {beyond:g} m from its target" in str(error)
    assert pickle.loads(pickle.dumps(ph.UnreachableError("text", None, 2.0))).distance == 2.0
    ph.inverse_kinematics(arm(), {"tip": (UPPER + LOWER + beyond) * direction}, tolerance=1.01 * beyond)


def test_the_very_edge_is_reached():
    state = ph.inverse_kinematics(arm(), {"tip": tip_at(2.0, 0.0)})
    assert np.allclose(state["tip"].position, tip_at(2.0, 0.0), rtol=0, atol=1e-9)


def test_the_nearest_states_of_a_batch_are_those_of_a_search_over_all_angles():
    model = arm((-1, 1), (0.2, 2))
    targets = np.random.default_rng(1).uniform(-2, 2, (60, 3)) * (1, 1, 0)
    error = missed(model, {"tip": targets})
    grid = tip_at(*np.meshgrid(np.linspace(-1, 1, 400), np.linspace(0.2, 2, 400))).reshape(-1, 3)
    least = np.array([np.linalg.norm(grid - target, axis=1).min() for target in targets])
    assert (error.distance <= least + 1e-10).all() and (error.distance > least - 6e-3).all()
    assert 0 < error.reached.sum() < 60 and (error.reached == (error.distance < 1e-9)).all()
    assert np.allclose(np.linalg.norm(error.result["tip"].position - targets, axis=1), error.distance)
    assert (angles(error.result) >= (-1, 0.2)).all() and (angles(error.result) <= (1, 2)).all()


def test_a_rotation_alone_and_one_that_no_joint_gives():
    half_turn = Rotation.from_rotvec((0, 0, np.pi))
    state = ph.inverse_kinematics(arm(), {"lower": (None, half_turn)})
    assert np.allclose(state["lower"].rotation, half_turn.as_matrix(), rtol=0, atol=1e-11)
    error = missed(arm(), {"lower": (None, Rotation.from_rotvec((0.4, 0, 0)))})
    assert (error.distance, error.angle) == (0, pytest.approx(0.4, abs=1e-10))


def test_a_floating_base_meets_several_targets_far_away():
    model, turn, far = arm(floating=True), Rotation.from_rotvec((1, -2, 0.5)), np.array([300, -40, 7])
    hand = far + turn.apply(tip_at(0.4, 1.1))
    state = ph.inverse_kinematics(model, {"base": (far, turn), "tip": hand})
    assert np.allclose(state["tip"].position, hand, rtol=0, atol=1e-9)
    assert np.allclose(state["base"].rotation, turn.as_matrix(), rtol=0, atol=1e-9)
    assert abs(state["elbow"].coordinate) == pytest.approx(1.1, abs=1e-8)


def four_bar(**last):
    """A crank and a rocker. Its spatial hinges are redundant."""
    model, pins = ph.Model(), [(0, 0, 0), (0, 1, 0), (4, 3, 0), (4, 0, 0)]
    bodies = [link(model, name, *pins[k : k + 2]) for k, name in enumerate(("crank", "coupler", "rocker"))]
    chain = [model.ground, *bodies, model.ground]
    for k, pin in enumerate(pins):
        model.add(ph.Revolute(chain[k], chain[k + 1], at=pin, limits=last.get(f"pin{k}"), name=f"pin{k}"))
    bodies[0].at_world(pins[1], name="elbow"), bodies[2].at_world(pins[2], name="knee")
    return model


def test_a_loop_stays_closed_and_on_its_branch():
    model, turns = four_bar(), np.linspace(-3.1, 3.1, 25) + np.pi / 2
    elbows = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    found = ph.inverse_kinematics(model, {"elbow": elbows})
    knees = found["knee"].position
    assert np.allclose(np.linalg.norm(knees - elbows, axis=1), np.hypot(4, 2), rtol=0, atol=1e-10)
    assert np.allclose(np.linalg.norm(knees - (4, 0, 0), axis=1), 3, rtol=0, atol=1e-10)
    assert (knees[:, 1] > 0).all()
    # The other branch has the knee there. This one gets nearest where the crank and the coupler are in line.
    error = missed(model, {"knee": (4, -3, 0)})
    at_pivot = np.arccos((4**2 + 3**2 - (np.hypot(4, 2) - 1) ** 2) / (2 * 4 * 3))
    nearest = np.array([4 - 3 * np.cos(at_pivot), 3 * np.sin(at_pivot), 0])
    assert error.distance == pytest.approx(np.linalg.norm(nearest - (4, -3, 0)), abs=1e-9)


@pytest.mark.parametrize("pin", ["pin0", "pin1", "pin2", "pin3"])
def test_a_limit_anywhere_in_a_loop_holds(pin):
    error = missed(four_bar(**{pin: (-0.05, 0.05)}), {"elbow": (-1, 0, 0)})
    assert abs(error.result[pin].coordinate) == pytest.approx(0.05, abs=1e-10)


def test_gears_drivers_and_springs_follow():
    model = arm()
    motor = link(model, "motor", (0, 0, 1), (0, 0, 1))
    axle = model.add(ph.Revolute(model.ground, motor, at=(0, 0, 1), name="axle"))
    model.add(ph.Gear(axle, model["shoulder"], ratio=0.01))
    model.add(ph.Motion(model["elbow"], 0.5))
    model.add(ph.TorsionalSpringDamper(model.ground, motor, at=(0, 0, 1), stiffness=1))
    stone = model.add(ph.PointMass(mass=1, position=(5, 5, 5), velocity=(1, 2, 3)))
    state = ph.inverse_kinematics(model, {"tip": tip_at(2.0, 0.5)})
    assert state[axle].coordinate == pytest.approx(200, abs=1e-8)
    assert state.energy.elastic == pytest.approx(200**2 / 2)
    assert (state[stone].velocity == (1, 2, 3)).all()
    assert missed(model, {"tip": tip_at(2.0, 0.6)}).distance > 0.01


def test_what_an_event_has_welded_on_is_carried():
    model = arm()
    load = model.add(ph.RigidBody("load", mass=1, inertia=(1, 1, 1), position=(UPPER + LOWER + 0.1, 0, 0)))
    grip = model.add(ph.Fixed(model["tip"], load), active=False)
    before = ph.inverse_kinematics(model, {"tip": (0, UPPER + LOWER, 0)})
    assert np.allclose(before[load].position, (UPPER + LOWER + 0.1, 0, 0))
    model.add(ph.Event(lambda t: t > 0.001, engage=[grip]))
    start = ph.simulate(model, 0.002, times=2).final
    after = ph.inverse_kinematics(model, {load: (0, UPPER + LOWER + 0.1, 0)}, start=start)
    assert np.allclose(after["tip"].position, (0, UPPER + LOWER, 0), atol=1e-5) and after.t == 0.002
    assert np.allclose(
        ph.simulate(model, 0.004, start=after, times=2).final[load].position, after[load].position
    )


def test_a_planar_body_takes_two_numbers_and_an_angle():
    model = ph.Model()
    puck = model.add(ph.PlanarBody("puck", mass=1, inertia=1))
    found = ph.inverse_kinematics(model, {puck.at((1, 0)): ((2, 3), [0.5, -1.0, 2.0])})
    assert np.allclose(found[puck].position[:, 0], 2 - np.cos([0.5, -1.0, 2.0]), rtol=0, atol=1e-11)
    assert len(ph.inverse_kinematics(model, {puck.at((1, 0)): ([(2, 3), (1, 1)], 0.5)})) == 2


def test_a_sample_of_the_panda_is_found_within_its_limits():
    pytest.importorskip("pinocchio", reason="Pinocchio gives the poses")
    import kinematics
    import pinocchio

    path = Path(kinematics.FILES["panda.urdf"])
    model, twin, tool = kinematics.read(path), pinocchio.buildModelFromUrdf(str(path)), "panda_hand_tcp"
    low, high = twin.lowerPositionLimit, twin.upperPositionLimit
    goals = kinematics.poses_by_pinocchio(twin, tool, np.random.default_rng(0).uniform(low, high, (100, 9)))
    found = ph.inverse_kinematics(model, {tool: (goals[:, :3, 3], Rotation.from_matrix(goals[:, :3, :3]))})
    q = np.column_stack([found[model.joints[name]].coordinate for name in list(twin.names)[1:]])
    assert np.abs(kinematics.poses_by_pinocchio(twin, tool, q) - goals).max() < 1e-9
    assert (q >= low - 1e-13).all() and (q <= high + 1e-13).all() and np.abs(q[:, 7:]).max() < 1e-11


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({}, "targets is {}"),
        ([(1, 0, 0)], "Give {marker: position}"),
        ({"tip": (1, 0)}, r"the position has the shape \(2,\)"),
        ({"tip": (1, 0, np.nan)}, "not finite"),
        ({"tip": (None, None)}, "it is empty"),
        ({"tip": ((1, 0, 0), (1, 0, 0, 0))}, r"the rotation has the shape \(4,\)"),
        ({"tip": ((1, 0, 0), [np.eye(3), 2 * np.eye(3)])}, "pose 1: the matrix .* is no rotation"),
        ({"tip": np.ones((4, 3)), "upper": np.ones((5, 3))}, "batches of 4 and 5"),
        ({"tip": np.ones((0, 3))}, "batches of 0"),
        ({"elbow": (1, 0, 0)}, "Give a body, or a marker"),
        ({"ground": (1, 0, 0)}, "fixed to the ground"),
    ],
)
def test_bad_targets_are_refused(targets, message):
    with pytest.raises(ph.ModelError, match=message):
        ph.inverse_kinematics(arm(), targets)
