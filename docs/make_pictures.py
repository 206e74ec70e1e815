"""Makes the pictures in docs/pictures. The screenshot needs Playwright, and Chromium on the PATH."""

import contextlib
import os
import re
import runpy
import shutil
import sys
import tempfile
from pathlib import Path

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


def examples():
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for script, picture in (("tune_an_arm.py", "gains.png"), ("bouncing_book.py", "book.png")):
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
        for make in (demos, mode, examples, control, screenshot):
            if make.__name__ in sys.argv or len(sys.argv) == 1:
                make()
