"""What an event switches comes and goes in pictures, and a range finder's rays end where they hit."""

import numpy as np
import pytest
from browser import opened, scene, until
from test_render import picture

import polhode as ph
from polhode.view.layers.listing import LAYERS

CAMERA = ph.Camera((0, -5, 0), height=4)  # 100 pixels to the metre.


def only(*layers):
    return {"camera": CAMERA, "hide": set(LAYERS) - set(layers)}


def halves(pixels):
    """Whether anything is drawn on the left and on the right, below the caption."""
    return [bool((half < 230).any()) for half in np.array_split(pixels[60:], 2, axis=1)]


KINDS = {
    "weld": ("joints", lambda a, b: ph.Fixed(a, b)),
    "hinge": ("joints", lambda a, b: ph.Revolute(a, b, axis=(0, 1, 0))),
    "rod": ("joints", lambda a, b: ph.Distance(a, b.body.at((0, 0, -0.5)))),
    "coil": ("springs", lambda a, b: ph.SpringDamper(a, b.body.at((0, 0, -1)), stiffness=1, damping=1)),
    "spiral": ("springs", lambda a, b: ph.TorsionalSpringDamper(a, b, axis=(0, 1, 0), stiffness=1)),
    "rope": (
        "ropes",
        lambda a, b: ph.Rope([ph.Drum(a, radius=0.2, axis=(0, 1, 0)), b.body.at((0, 0, -1))], stiffness=1),
    ),
    "tendon": ("tendons", lambda a, b: ph.Tendon([a, b.body.at((0, 0, -1))], stiffness=1)),
    "touch": (
        "contacts",
        lambda a, b: ph.SphereSphereContact(a, b.body.at((0, 0, -0.5)), radii=(0.3, 0.3), stiffness=1e-3),
    ),
}


def handover(kind):
    """At 0.5 s the element on the left is released, and its like on the right is engaged."""
    model, made = ph.Model(), []
    for x in (-1, 1):
        box = model.add(ph.RigidBody(shape=ph.Box(0.3, 0.3, 0.6), mass=1, position=(x, 0, 0)))
        made.append(model.add(KINDS[kind][1](model.ground.at((x, 0, 0)), box.at((0, 0, 0))), active=x < 0))
    model.add(ph.Event(lambda t: t > 0.5, release=made[0], engage=made[1]))
    return model


@pytest.mark.parametrize("kind", KINDS)
def test_only_what_is_active_is_drawn_in_memory_and_from_a_file(tmp_path, kind):
    result = ph.simulate(handover(kind), 1.0, times=11)
    result.save(tmp_path / "run.h5")
    for run in (result, ph.load(tmp_path / "run.h5")):
        seen = [halves(picture(run, tmp_path, time=t, **only(KINDS[kind][0]))) for t in (0.4, 0.6)]
        assert seen == [[True, False], [False, True]]


def test_a_live_scene_follows_an_event_and_a_restart():
    window = ph.Viewer(ph.Simulation(handover("weld")), **only("joints"))._open(0)
    player = window._player

    def collars():
        return [x for item in player.scene.draw(player.sample).values() for x in item.positions[:, 0]]

    try:
        assert collars() == pytest.approx([-1])
        while player.sample.t < 0.6:
            window.frame(0.02)
        assert collars() == pytest.approx([1])
        player.restart()
        player.advance(0)
        assert collars() == pytest.approx([-1])
    finally:
        window.server.stop()


@pytest.mark.parametrize("lift", [1, 3])
def test_a_restart_undoes_what_an_event_has_set_and_a_body_that_is_freed_can_be_pushed(lift):
    model, thrust, slider = ph.Model(), ph.Parameter("thrust", 0), ph.Parameter("lift", 1)
    box = model.add(ph.RigidBody("box", shape=ph.Box(1, 1, 1), mass=1))
    model.add(ph.Force(box, (thrust, 0, slider)))
    clamp = model.add(ph.Fixed(model.ground, box))
    model.add(ph.Event(lambda t: t > 0.1, release=clamp, set={thrust: 2}))
    simulation = ph.Simulation(model)
    window = ph.Viewer(simulation)._open(0)
    window.server.stop()
    simulation.set(slider, lift)
    simulation.advance(0.2)
    window._player.advance(0)
    before = simulation.state[box].velocity
    window._player.click(np.array([0, -5, 0]), np.array([0, 1, 0]))
    assert np.linalg.norm(simulation.state[box].velocity - before) > 0.1
    window._player.restart()
    assert simulation.state.parameters == {"thrust": 0, "lift": lift} and simulation.state[clamp].active


def test_a_page_shows_what_is_active_whichever_way_it_is_wound(browser, tmp_path):
    ph.simulate(handover("coil"), 1.0, times=11).render(tmp_path / "run.html", **only("springs"))
    with opened(browser, (tmp_path / "run.html").as_uri(), (1000, 500)) as page:
        for key, expected in (("End", [False, True]), ("Home", [True, False])):
            page.get_by_role("slider").press(key)
            until(lambda expected=expected: halves(scene(page)) == expected)
        assert not page.errors


def test_a_ray_ends_where_it_hits_and_a_miss_is_a_stub(tmp_path):
    model = ph.Model()
    turned = [(0, 0, 1), (0, 1, 0), (-1, 0, 0)]  # Its x points down.
    probe = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 1), velocity=(1, 0, 0)))
    model.add(ph.Obstacle(ph.Box(3, 1, 0.2), position=(0, 0, -1.1)))
    model.add(ph.RangeFinder(probe.at((0, 0, 0), turned), [(1, 0, 0), (-1, 0, 0)]))
    result = ph.simulate(model, 1.0, times=11)
    result.save(tmp_path / "run.h5")
    for run in (result, ph.load(tmp_path / "run.h5")):
        pixels = picture(run, tmp_path, time=0.5, **only("rays"))
        rows, columns = np.nonzero(pixels[..., 1] - pixels[..., 0] > 60)
        assert (rows.min(), rows.max(), columns.mean()) == pytest.approx((100, 300, 250), abs=4)
        assert (pixels[60:95, 248:252, 0] < 240).any(axis=1).all()
