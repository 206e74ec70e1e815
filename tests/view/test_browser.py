"""The pages, in a real browser."""

import queue
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import viser
from browser import PATIENCE, Watched, opened, pixels, readout, shown, until

import polhode as ph
from polhode.demos import rod, submarine

SCRIPT = "<script>document.title='run'</script><img src=x>"
SCENE = np.s_[:520, :380]  # Beside the panel, and above a page's time bar.
MIDDLE = 195, 300
FRONT = ph.Camera((0, -5, 0), height=6)


def rising_ball():
    model = ph.Model()
    model.add(ph.RigidBody(SCRIPT, shape=ph.Sphere(0.5), mass=1, velocity=(0, 0, 1), color="red"))
    return ph.simulate(model, 4.0)


def ball_row(page):
    """The row of the red pixels' centre, if there are enough for a ball."""
    image = pixels(page)[SCENE]
    rows, _ = np.nonzero(image[..., 0] - image[..., 1:].max(axis=2) > 90)
    return rows.mean() if len(rows) > 500 else None


def press_space(page):
    page.get_by_role("button", name="Play / pause").wait_for()
    page.keyboard.press("Space")


def state_of(viewer):
    """Read between two frames, since the simulation belongs to the viewer's thread."""
    answer = queue.SimpleQueue()
    viewer._window._actions.put(lambda: answer.put(viewer._live.state))
    return answer.get(timeout=PATIENCE)


def stayed_at_home(page, url):
    own = (url, url.replace("http", "ws"), "data:", "blob:")
    return not page.errors and all(address.startswith(own) for address in page.asked)


def test_the_slider_moves_a_replay_and_closing_the_tab_ends_it(browser, tmp_path):
    rising_ball().save(tmp_path / "*a*.h5")
    command = [sys.executable, "-m", "polhode", "view", tmp_path / "*a*.h5", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http\S+", process.stdout.readline())[0]
            with opened(browser, url) as page:
                slider = page.get_by_role("slider")
                until(lambda: float(slider.get_attribute("aria-valuenow")) > 0)  # It starts by itself.
                slider.press("Home")
                until(lambda: (ball_row(page) or 0) > 380)
                slider.press("End")
                until(lambda: (ball_row(page) or 600) < 220)
                assert page.get_by_text("*a*.h5", exact=True).count() == 1
                assert page.get_by_role("img", name="energy over time").is_visible()
                assert stayed_at_home(page, url)
            assert process.wait(60) == 0 and "Traceback" not in process.stderr.read()
        finally:
            process.kill()


def test_an_exported_page_plays_with_no_server(browser, tmp_path):
    path = tmp_path / "<img src=x>.html"
    rising_ball().render(path, reveal=("names", "reactions"))
    with opened(browser, path.as_uri()) as page:
        first = until(lambda: ball_row(page))
        until(lambda: abs((ball_row(page) or first) - first) > 30)
        until(lambda: float(page.locator("#time").text_content()) > 0)
        assert page.locator("h1").text_content() == "<img src=x>" == page.title()
        assert stayed_at_home(page, path.as_uri()[:5])


def test_a_click_pushes_a_slider_sets_and_names_stay_text(browser):
    model = ph.Model()
    mass = ph.Parameter("*a*", 2)
    model.add(ph.RigidBody(SCRIPT, shape=ph.Sphere(ph.Parameter(SCRIPT, 1)), mass=mass, color="red"))
    live = Watched(model, title=SCRIPT, camera=FRONT, reveal="names")
    with live.viewer as viewer, opened(browser, viewer.url) as page:
        press_space(page)
        until(lambda: ball_row(page))
        for slider in page.get_by_role("slider").all()[:2]:
            slider.press("End")
        until(lambda: live.state.parameters == {"*a*": 4, SCRIPT: 2})
        page.mouse.click(*MIDDLE)
        page.get_by_text(f"Pushed {SCRIPT} with").wait_for()
        x, y, z = live.state.momentum
        assert y > 100 * np.hypot(x, z)
        assert page.get_by_text(SCRIPT, exact=True).count() == 2 and page.get_by_text("*a*").count() == 1
        assert page.title() == SCRIPT and not page.locator("img[src=x], em").count()
        assert stayed_at_home(page, viewer.url)


def test_a_page_from_another_origin_cannot_connect(browser):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<title>other</title>")

    attempt = """([url, protocol]) => new Promise(done => {
        const socket = new WebSocket(url, protocol);
        socket.onopen = () => done("open");
        socket.onerror = () => done("refused");
    })"""

    with HTTPServer(("127.0.0.1", 0), Blank) as other, shown(ph.Viewer(rising_ball())) as viewer:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        address = [viewer.url.replace("http", "ws"), f"viser-v{viser.__version__}"]
        try:
            with opened(browser, f"http://127.0.0.1:{other.server_port}") as page:
                assert page.evaluate(attempt, address) == "refused"
            with opened(browser, viewer.url) as page:
                assert page.evaluate(attempt, address) == "open"
        finally:
            other.shutdown()


def test_a_click_throws_a_rod_and_its_spin_jumps_at_a_hit(browser):
    viewer = shown(rod.viewer(3))
    viewer._window._speed = 1e-9  # So that the rod waits for this slow browser.
    with viewer, opened(browser, viewer.url) as page:
        until(lambda: readout(page, "spin") == "3.00 rad/s")
        until(lambda: (np.ptp(pixels(page)[SCENE], axis=2) > 90).sum() > 300)  # The rod is drawn.
        width = page.locator("canvas").first.bounding_box()["width"]
        page.mouse.click(width / 2 + 60, MIDDLE[1] - 60)
        until(lambda: readout(page, "spin") != "3.00 rad/s")
        thrown, reach = readout(page, "spin"), 60 / width * 1.1 * rod.CAMERA.height
        assert state_of(viewer)["rod"].position == pytest.approx((reach, rod.HEIGHT / 2 + reach, 0), abs=0.02)
        assert readout(page, "last impulse J") == "none"

        viewer._window._speed = 0.5
        until(lambda: readout(page, "spin") != thrown and readout(page, "last impulse J").endswith("N s"))
        viewer._window._speed = 1e-9
        page.get_by_role("button", name="Drop it").click()
        until(lambda: (readout(page, "spin"), readout(page, "last impulse J")) == ("0.00 rad/s", "none"))
        assert 0.05 < state_of(viewer)["rod"].angle < 0.2
        assert stayed_at_home(page, viewer.url)


def test_a_key_lifts_the_submarine_and_a_lost_game_restarts(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with shown(submarine.viewer(7)) as viewer, opened(browser, viewer.url) as page:
        window = viewer._window
        window._speed = 10.0
        press_space(page)
        until(lambda: readout(page, "game") == "lost: press R")
        score = readout(page, "score")
        assert readout(page, "best") == score
        assert (tmp_path / "polhode" / "submarine-best.txt").read_text() + " s" == score

        window._speed = 1e-9  # So that the game waits for this slow browser.
        page.keyboard.press("r")
        until(lambda: (readout(page, "game"), readout(page, "score")) == ("afloat", "0.0 s"))
        assert readout(page, "best") == score

        page.keyboard.press("4")
        until(lambda: state_of(viewer)["boat"].momentum[2] == pytest.approx(submarine.KICK, rel=1e-4))
        kick = np.cross(submarine.POINTS[3], (0, 0, submarine.KICK))
        assert state_of(viewer)["boat"].angular_momentum == pytest.approx(kick, rel=1e-4, abs=10)
        page.get_by_role("button", name="1", exact=True).click()  # The opposite corner.
        until(lambda: np.abs(state_of(viewer)["boat"].angular_momentum).max() < 10)
        assert stayed_at_home(page, viewer.url)
