"""Makes the pictures in docs/pictures. The screenshot needs Playwright, and Chromium on the PATH."""

import contextlib
import os
import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import polhode as ph
from polhode.demos import pile, poinsot, rod, submarine

HERE = Path(__file__).parent
FOLDER, SIZE = HERE / "pictures", (400, 400)


def demos():
    result = ph.simulate(rod.build(), 5.0)
    result.render(FOLDER / "rod.gif", size=SIZE, speed=0.7, **rod.picture(result))
    result = poinsot.run(20.0, None)
    result.render(FOLDER / "polhode.gif", size=SIZE, time=(12, 18), speed=2, **poinsot.picture(result))
    result = ph.simulate(pile.build(), pile.T_END)
    result.render(FOLDER / "pile.png", size=SIZE, hide="contacts", **pile.picture(result))


def mode():
    model = ph.Model()
    section = ph.Section.rectangle(0.16, 0.04, young=7e10, poisson=0.33, density=2700)
    blade = model.add(ph.Beam(end=(1, 0, 0), section=section, elements=24))
    model.add(ph.Fixed(model.ground, blade, at=(0, 0, 0)))
    camera = ph.Camera((1.5, -1.35, 0.9), (0.56, 0, 0.03))
    ph.modes(model, 4).render(FOLDER / "mode.gif", 2, size=SIZE, camera=camera, color_by="stress")


def events():
    model = ph.Model(gravity=(0, 0, -9.81))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Obstacle(ph.Box(0.3, 1.0, 0.7), position=(1.6, 0, 0.35)))
    model.add(ph.Contact(friction=0.6))
    cart = model.add(ph.RigidBody(shape=ph.Box(0.3, 0.2, 0.12), mass=5, position=(0, 0, 1.5)))
    rail = model.add(ph.Prismatic(model.ground, cart, at=(0, 0, 1.5), axis=(1, 0, 0)))
    model.add(ph.Motion(rail, lambda t: 0.1 * t * t))
    hook = model.add(ph.RigidBody(shape=ph.Box(0.08, 0.08, 0.8), mass=2, position=(0, 0, 1)))
    model.add(ph.Revolute(cart, hook, at=(0, 0, 1.5), axis=(0, 1, 0)))
    load = model.add(ph.RigidBody(shape=ph.Box(0.3, 0.25, 0.2), mass=3, position=(0, 0, 0.48)))
    latch = model.add(ph.Fixed(hook, load, at=(0, 0, 0.58)))
    tether = ph.SpringDamper(model.ground.at((-0.6, 0, 0.1)), load, stiffness=60, damping=3)
    model.add(ph.Event(lambda t: t > 1.3, release=latch, engage=model.add(tether, active=False)))
    angles = np.radians(np.arange(-80, 1, 5))
    fan = np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
    model.add(ph.RangeFinder(cart.at((0.16, 0, 0)), fan, max_distance=2))
    result, path = ph.simulate(model, 2.0, step=0.002), FOLDER / "events.png"
    both = Image.new("RGB", (2 * SIZE[0], SIZE[1]))
    for k, time in enumerate((1.2, 2.0)):
        result.render(path, time=time, size=SIZE, hide=("markers", "trails", "forces"))
        with Image.open(path) as half:
            both.paste(half, (k * SIZE[0], 0))
    both.save(path)


def examples():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for script, picture in (
            ("tune_an_arm.py", "gains.png"),
            ("bouncing_book.py", "book.png"),
            ("rotor_campbell.py", "campbell.png"),
            ("fit_friction.py", "fit.png"),
            ("learn_to_walk.py", "walk.png"),
        ):
            runpy.run_path(str(HERE.parent / "examples" / script), run_name="__main__")
            shutil.copy(picture, FOLDER)


def control():
    code = re.search(r"```python\n(.*?)```", (HERE / "control.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("page.py").write_text(code, encoding="utf-8")
        runpy.run_path("page.py")
        shutil.copy("pid.png", FOLDER)


def screenshot():
    sys.path.insert(0, str(HERE.parent / "tests"))
    from browser import chromium, opened

    viewer = submarine.viewer(2)
    window = viewer._open(0)
    window.end_waiting()
    for _ in range(11 * 50):
        window.frame(0.02)
    with chromium() as browser, opened(browser, window.url, (1200, 680)) as page:
        page.wait_for_timeout(30_000)  # Software rendering is slow.
        page.screenshot(path=FOLDER / "viewer.png")
    window.server.stop()


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as os.environ["XDG_STATE_HOME"]:  # Not the player's best score.
        for make in (demos, mode, events, examples, control, screenshot):
            if make.__name__ in sys.argv or len(sys.argv) == 1:
                make()
