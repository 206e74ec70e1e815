"""The load through a robot's fixed joint."""

import numpy as np
import pytest
from rigs import G, close
from scipy.spatial.transform import Rotation
from trees import inertial, joint, link, written

import polhode as ph

BALL = '<collision><geometry><sphere radius="0.1"/></geometry></collision>'
TILT = Rotation.from_euler("x", 0.4).as_matrix()


@pytest.fixture
def leg(tmp_path):
    """A shin on a hinge, a massless sensor at 1 m, and a foot of 3 kg with a ball at 1.5 m."""
    return written(
        tmp_path,
        link("base"),
        link("shin", inertial(2, origin='xyz="0.5 0 0"')),
        link("sensor"),
        link("foot", inertial(3, (0.2, 0.2, 0.2)) + BALL),
        joint("knee", "continuous", "base", "shin", '<axis xyz="0 1 0"/>'),
        joint("ankle", "fixed", "shin", "sensor", '<origin xyz="1 0 0" rpy="0.4 0 0"/>'),
        joint("sole", "fixed", "sensor", "foot", '<origin xyz="0.5 0 0"/>'),
    )


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
@pytest.mark.parametrize("keep", ["ankle", ("ankle", "sole")])
def test_a_kept_joint_carries_what_newton_and_euler_ask_of_the_merged_motion(leg, keep, formulation):
    merged = ph.simulate(ph.read_urdf(leg), 0.6, tolerance=1e-11)["foot"]
    ankle = ph.simulate(ph.read_urdf(leg, keep=keep), 0.6, formulation=formulation, tolerance=1e-11)["ankle"]
    force = 3 * merged.proper_acceleration
    spin_up = np.einsum("nij,ni->nj", merged.rotation, merged.angular_acceleration)
    close(ankle.local_force, force, 1e-6)
    close(ankle.local_torque, 0.2 * spin_up + np.cross((0.5, 0, 0), force), 1e-6)


def test_it_feels_the_floor_under_the_links_beyond_it(leg):
    model = ph.read_urdf(leg, keep=["ankle"], position=(0, 0, 0.1))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact())
    ankle = ph.simulate(model, 0.2).final["ankle"]
    floor = (2 * 0.5 + 3 * 1.5) * G / 1.5
    close(ankle.local_force, (3 * G - floor) * TILT[2], 1e-6)
    close(ankle.torque, (0, -0.5 * (3 * G - floor), 0), 1e-6)


def test_a_merged_joint_is_refused_with_the_option_that_keeps_it(leg, tmp_path):
    model = ph.read_urdf(leg, keep="sole")
    result = ph.simulate(model, 0.1, times=2)
    result.save(tmp_path / "run.h5")
    remedy = r"merged into RigidBody 'shin'.*read_urdf keep=\['ankle'\]"
    for run in (result, result.final, ph.load(tmp_path / "run.h5")):
        for finder in (run, run.model, run.model.joints, model):
            with pytest.raises(ph.ModelError, match=remedy):
                finder["ankle"]
        with pytest.raises(AttributeError, match=remedy):
            _ = run["sensor"].local_force
    assert "ankle" not in model and "sole" in model


@pytest.mark.parametrize(
    ("keep", "message"),
    [("ankel", "Did you mean 'ankle'"), ("foot", "That link's joint is 'sole'"), (True, "keep is True")],
)
def test_a_wrong_name_to_keep_is_refused(leg, keep, message):
    with pytest.raises(ph.ModelError, match=message):
        ph.read_urdf(leg, keep=keep)
