"""A string round a cylinder or a sphere, against closed forms and MuJoCo's tendons."""

import numpy as np
import pytest

from polhode.spatial.wrapping import round_cylinder, round_sphere
from polhode.symbolic.graph import substitute
from polhode.symbolic.scalar import symbols

WRAPS = {"cylinder": round_cylinder, "sphere": round_sphere}


def test_ends_in_line_with_the_centre():
    """From twice the radius each leg is √3 r, and the arc is a sixth of a turn."""
    start, end, flat = np.array([2.0, 0, 0]), np.array([-2.0, 0, 0]), 2 * np.sqrt(3) + np.pi / 3
    assert round_sphere(start, end, 1.0).length == pytest.approx(flat, abs=1e-14)
    helix = round_cylinder(start, end + np.array([0, 0, 3.0]), 1.0, np.array([0, -2.0, 0]))
    assert helix.length == pytest.approx(np.hypot(flat, 3), abs=1e-14)
    assert helix.arrival == pytest.approx([0.5, -np.sqrt(0.75), 3 * np.sqrt(3) / flat])


@pytest.mark.parametrize("ring", [False, True])
@pytest.mark.parametrize("shape", WRAPS)
def test_symbols_give_what_numbers_give(shape, ring):
    points = symbols(3, 3)
    length = WRAPS[shape](points[0], points[1], 0.7, points[2], ring=ring).length
    for values in np.random.default_rng(0).normal(size=(10, 3, 3)):
        expected = WRAPS[shape](values[0], values[1], 0.7, values[2], ring=ring).length
        assert substitute([length], points.flat, values.flat)[0] == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("side", ["none", "outside", "inside"])
@pytest.mark.parametrize("shape", WRAPS)
def test_lengths_are_those_of_mujoco(shape, side):
    mujoco = pytest.importorskip("mujoco")
    sites = "".join(f'<body mocap="true"><site name="{name}"/></body>' for name in "abs")
    model = mujoco.MjModel.from_xml_string(
        f"""<mujoco><worldbody><geom name="g" type="{shape}" size="0.7 1"/>{sites}</worldbody>
        <tendon><spatial><site site="a"/><geom geom="g" {'sidesite="s"' * (side != "none")}/><site site="b"/>
        </spatial></tendon></mujoco>"""
    )
    data, errors = mujoco.MjData(model), []
    for start, end, toward in np.random.default_rng(1).normal(size=(500, 3, 3)):
        site = toward / np.linalg.norm(toward) * (0.3 if side == "inside" else 1.1)
        data.mocap_pos[:] = start, end, site
        mujoco.mj_forward(model, data)
        path = WRAPS[shape](start, end, 0.7, None if side == "none" else site, ring=side == "inside")
        errors.append(path.length - data.ten_length[0])
    assert np.abs(errors).max() < 1e-9
