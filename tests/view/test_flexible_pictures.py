"""Pictures of bodies that deform, and of modes."""

import numpy as np
import pytest
from mesh_rigs import bar, ends
from PIL import Image
from test_render import RED, colored, disc, levels, picture
from test_viewer import window_of

import polhode as ph
from polhode.view import palette
from polhode.view.contours import contoured
from polhode.view.drawing import face_normals
from polhode.view.mode_viewer import ModeViewer

YOUNG, DEPTH, WIDTH = 1e9, 0.1, 0.05
INERTIA = WIDTH * DEPTH**3 / 12
CAMERA = ph.Camera((0.5, 0, 5), (0.5, 0, 0), height=2)  # 200 pixels a metre.


def cantilever(force=0.0, torque=0.0):
    model = ph.Model()
    section = ph.Section.rectangle(DEPTH, WIDTH, young=YOUNG, poisson=0.3, density=1000)
    beam = model.add(ph.Cable2D("beam", end=(1, 0), section=section, elements=8, color="blue"))
    model.add(ph.Fixed(model.ground, beam, at=(0, 0)))
    tip = beam.at(1.0, show=False)
    model.add(ph.Force(tip, (0, force)))
    model.add(ph.Torque(tip, (0, 0, torque)))
    return model


def band_at(pixels, x, y, colors):
    """Of the colour there, whatever the light."""
    color = pixels[round(200 - 200 * y), round(100 + 200 * x)]
    return int((colors @ color / np.linalg.norm(colors, axis=1)).argmax())


def test_contours_keep_the_surface_and_cut_it_at_the_levels():
    """Archimedes: bands of equal height on a sphere have equal areas."""
    ball = ph.Sphere(1.0)._surfaces()[0]
    cut, bands = contoured(ball, 2.5 * (ball.vertices[:, 2] + 1), 5)
    normals, centers = face_normals(cut.vertices, cut.faces), cut.vertices[cut.faces].mean(axis=1)
    areas = np.bincount(bands, np.linalg.norm(normals, axis=1))
    assert areas.sum() == pytest.approx(np.linalg.norm(face_normals(*ball[:2]), axis=1).sum())
    assert areas / 2 == pytest.approx(4 * np.pi / 5, rel=0.02)
    assert (np.sum(normals * centers, axis=1) > 0).all()
    assert np.abs(2.5 * (cut.vertices[cut.faces, 2] + 1) - bands[:, None] - 0.5).max() < 0.5 + 1e-8


def test_a_rolled_beam_is_an_arc_stretched_outside_and_pressed_inside(tmp_path):
    state = ph.solve_static(cantilever(torque=YOUNG * INERTIA * 1.0))  # A radius of 1 m.
    pixels = picture(state, tmp_path, camera=CAMERA, hide="forces", color_by="strain")
    pixels[:60] = 255  # The scale.
    for sign, radii in ((1, (1.0, 1.055)), (-1, (0.945, 1.0))):
        rows, columns = np.nonzero(sign * (pixels[..., 0] - pixels[..., 2]) > 60)
        distances = np.hypot((columns + 0.5 - 100) / 200, (200 - rows - 0.5) / 200 - 1)
        assert len(rows) > 500 and radii[0] < distances.min() and distances.max() < radii[1]


def test_the_colours_follow_the_stress_of_beam_theory(tmp_path):
    state = ph.solve_static(cantilever(force=1.0))
    legend = ph.Viewer(state)._replay().scene.legend
    assert (legend.name, legend.low) == ("stress", 0)
    assert legend.high == pytest.approx(1.0 * DEPTH / 2 / INERTIA, rel=1e-3)
    assert legend.texts == ("stress (kPa)", ["0", "6", "12"])
    pixels = picture(state, tmp_path, camera=CAMERA, hide="forces")
    for x in (0.05, 0.35, 0.7, 0.95):
        expected = 12 * (1 - x) * 0.0425 / (DEPTH / 2)
        assert band_at(pixels, x, 0.045, palette.RISING) == pytest.approx(expected - 0.5, abs=1)


def test_a_loaded_beam_looks_as_it_did(tmp_path):
    result = ph.simulate(cantilever(force=2000.0), 0.01, times=11)
    result.save(tmp_path / "beam.h5")
    before, after = (picture(run, tmp_path) for run in (result, ph.load(tmp_path / "beam.h5")))
    assert (np.abs(before - after).max(axis=2) > 2).sum() < 5


def test_a_mesh_in_tension_has_one_colour(tmp_path):
    model = ph.Model()
    body = model.add(bar(poisson=0.0, interfaces=ends(), modes=2))
    model.add(ph.Fixed(model.ground, body.interfaces["root"], name="root"))
    model.add(ph.Force(body.interfaces["tip"], (6000, 0, 0)))
    state = ph.solve_static(model)
    assert ph.Viewer(state)._replay().scene.legend.high == pytest.approx(6000 / (0.1 * 0.06), rel=1e-4)
    pixels = picture(state, tmp_path, camera=CAMERA, hide=("forces", "markers"))
    assert {band_at(pixels, x, y, palette.RISING) for x in (0.1, 0.5, 0.9) for y in (-0.03, 0.03)} == {11}
    assert colored(pixels[60:]).sum() == pytest.approx(200 * 20, rel=0.03)


def test_a_hair_can_be_seen(tmp_path):
    model = ph.Model()
    section = ph.Section.circle(1e-5, young=1e9, poisson=0.3, density=1000)
    model.add(ph.Cable2D(end=(1, 0), section=section, elements=2, color=RED))
    assert colored(picture(model.state(), tmp_path, color_by="body")).any(axis=0).sum() > 300


def test_a_click_pushes_a_beam_where_it_hits():
    simulation = ph.Simulation(model := cantilever())
    with window_of(ph.Viewer(simulation)) as window:
        window._player.click(np.array([0.75, 0.04, 5]), np.array([0.0, 0, -1]))
    places = np.linspace(0, 1, 9)
    speeds = np.array([simulation.state[model["beam"].at(s)].velocity[1] for s in places])
    assert places[speeds.argmin()] == 0.75 and speeds.min() < 0


@pytest.fixture(scope="module")
def modes():
    return ph.modes(cantilever(), 3)


def test_a_mode_is_drawn_with_its_shape_and_amplitude(modes, tmp_path):
    x, beta = np.linspace(0.05, 0.95, 10), 4.694091  # The second mode of a cantilever.
    sigma = (np.cosh(beta) + np.cos(beta)) / (np.sinh(beta) + np.sin(beta))
    shape = np.cosh(beta * x) - np.cos(beta * x) - sigma * (np.sinh(beta * x) - np.sin(beta * x))
    modes.render(tmp_path / "m.png", 1, amplitude=0.1, size=(400, 400), camera=CAMERA, color_by="body")
    with Image.open(tmp_path / "m.png") as image:
        mask = colored(levels(image), 2)
    drawn = np.array([1 - (np.flatnonzero(mask[:, round(100 + 200 * s)]).mean() + 0.5) / 200 for s in x])
    assert drawn * np.sign(drawn @ shape) == pytest.approx(0.1 * shape / 2, abs=0.006)


def test_a_modes_strain_is_linear_in_its_amplitude(modes):
    """The first mode, with a tip of δ, bends by 1.875² δ at the root. The tip's corner moves a little more."""
    legend = ModeViewer(modes, 0, 0.3, color_by="strain")._replay().scene.legend
    assert legend.high == pytest.approx(1.875104**2 * 0.3 * DEPTH / 2, rel=0.01)


def test_a_modes_stress_is_its_own_under_a_preload():
    def peak(force):
        return ModeViewer(ph.modes(cantilever(force), 1), 0, 0.1, color_by="stress")._replay().scene.legend

    assert peak(100.0).low == 0 and peak(100.0).high == pytest.approx(peak(0.0).high, rel=0.02)


@pytest.mark.parametrize(("field", "peak"), [("bending_moment", 3.0), ("shear_force", 1.0)])
def test_a_beam_can_be_coloured_by_its_section_forces(field, peak):
    state = ph.solve_static(cantilever(force=1.0, torque=2.0))
    assert ph.Viewer(state, color_by=field)._replay().scene.legend.high == pytest.approx(peak, rel=0.01)


def test_the_menu_changes_the_mode(modes):
    with window_of(ModeViewer(modes, 0, None)) as window:
        (menu,) = window._player.controls(lambda: None)
        menu.write(menu.options[1])
        window.frame(0.1)
        assert menu.read() == f"mode 1: {modes.frequencies[1]:.5g} Hz"
        drawn = window._player.sample.alone.block("motion", modes.state.model["beam"].at(0.6))["position"][0]
        tip = window._player.sample.alone.block("motion", modes.state.model["beam"].at(1.0))["position"][0]
    assert drawn[1] * tip[1] < 0  # In the first mode all points move one way.


def test_a_pendulums_mode_swings_on_its_circle(tmp_path):
    model = ph.Model(gravity=(0, -9.81, 0))
    bob = model.add(ph.PlanarBody(shape=ph.Sphere(0.1), mass=1, position=(0, -1), color=RED))
    model.add(ph.Revolute(model.ground, bob, at=(0, 0)))
    camera = ph.Camera((0, 0, 5), height=2.5)
    ph.modes(model).render(
        tmp_path / "m.gif", amplitude=0.4, size=(250, 250), camera=camera, speed=5, hide="joints"
    )
    centers = []
    with Image.open(tmp_path / "m.gif") as gif:
        for frame in range(gif.n_frames):
            gif.seek(frame)
            mask = colored(levels(gif))
            mask[np.hypot(*np.mgrid[-125:125, -125:125]) < 90] = False  # The strut.
            centers.append(disc(mask)[0] / 100)
    assert np.hypot(*np.transpose(centers)) == pytest.approx(1, abs=0.01)
    assert np.ptp(centers, axis=0)[0] == pytest.approx(2 * np.sin(0.4 / 1.105), abs=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": 3}, "from 0 to 2"),
        ({"amplitude": -1}, "amplitude is -1"),
        ({"color_by": "heat"}, "offers strain, .*stress"),
    ],
)
def test_bad_options_are_named(modes, tmp_path, options, message):
    with pytest.raises(ph.ModelError, match=message):
        modes.render(tmp_path / "m.png", **options)
