"""The viewer's server and its loop, with no browser."""

import gc
import http.client
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest
import viser
from rigs import ARM
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import polhode as ph
from polhode.posing import ControlViewer, PosingViewer
from polhode.view.server import LocalServer


def oscillator():
    model = ph.Model()
    box = model.add(ph.RigidBody("box", shape=ph.Box(1, 1, 1), mass=2, velocity=(1, 0, 0)))
    stiffness = ph.Parameter("stiffness", 8)
    model.add(ph.CartesianSpringDamper(model.ground, box, stiffness=stiffness, damping=0.3))
    return model, stiffness


@contextmanager
def window_of(viewer):
    window = viewer._open(0)
    try:
        yield window
    finally:
        window.server.stop()


def play(window, seconds):
    for _ in range(round(50 * seconds)):
        window.frame(0.02)


@pytest.fixture(scope="module")
def served():
    with ph.Simulation(oscillator()[0]).show(port=0, open_browser=False, block=False) as viewer:
        yield viewer


def handshake(viewer, origin):
    address = viewer.url.replace("http", "ws")
    with connect(address, origin=origin, proxy=None, subprotocols=[f"viser-v{viser.__version__}"]) as client:
        return client.recv(timeout=60)


def test_it_listens_on_loopback_and_its_own_page_connects(served):
    assert served._window.server.get_host() == "127.0.0.1"
    assert handshake(served, served.url)


@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "null", "http://other.invalid", "{}.other.invalid"])
def test_another_origin_is_refused(served, origin):
    with pytest.raises(InvalidStatus, match="403"):
        handshake(served, origin.format(served.url))


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("other.invalid", 403)])
def test_the_page_is_served_only_under_its_own_name(served, host, status):
    port = served._window.server.get_port()
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/", headers={"Host": f"{host}:{port}"})
        response = connection.getresponse()
        assert response.status == status
        assert status == 403 or "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_sharing_is_disarmed():
    assert "request_share_url" in vars(viser.ViserServer) and "request_share_url" in vars(LocalServer)


def test_a_busy_port_moves_to_the_next_free_one():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        taken = busy.getsockname()[1]
        with ph.Simulation(oscillator()[0]).show(port=taken, open_browser=False, block=False) as viewer:
            port = int(viewer.url.rpartition(":")[2])
            assert taken < port < taken + 20
    assert viewer.url is None
    socket.create_server(("127.0.0.1", port)).close()


def test_play_opens_its_page_connects_to_nothing_and_ends_on_ctrl_c(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)
    watched = """
import atexit, json, signal, sys, webbrowser
from polhode.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
webbrowser.open = lambda url: print("opened", url, flush=True)
seen = []
events = ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname")
sys.addaudithook(lambda event, args: seen.append(str(args)) if event in events else None)
atexit.register(lambda: print(json.dumps(seen)))
main()
"""
    command = [sys.executable, "-c", watched, "play", tmp_path / "arm.urdf", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"BROWSER": "any"}, **pipes) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            assert process.stdout.readline() == f"opened {url}\n"
            process.send_signal(signal.SIGINT)
            out, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 0 and "Traceback" not in errors
    assert json.loads(out) == []


def test_live_play_keeps_pace_and_changes_no_step():
    model, _ = oscillator()
    simulation = ph.Simulation(model)
    with window_of(ph.Viewer(simulation, speed=0.5)) as window:
        for _ in range(100):
            window.frame(0.01)
    assert 0.4 < simulation.t < 0.5 + 1e-12  # A slow first frame may hold it back.
    same = ph.Simulation(model)
    same.advance(simulation.t)
    assert simulation.state["box"].position == pytest.approx(same.state["box"].position, abs=1e-14)


def test_a_click_pushes_the_body_that_it_hits_where_it_hits():
    model = ph.Model()
    for name, y in (("near", 0), ("far", 3)):
        model.add(ph.RigidBody(name, shape=ph.Box(1, 1, 1), mass=6, position=(0, y, 0)))
    simulation = ph.Simulation(model)
    with window_of(ph.Viewer(simulation)) as window:
        window._player.click(np.array([2.0, -5, 0]), np.array([0.0, 1, 0]))
        assert simulation.state.energy.kinetic == 0
        window._player.click(np.array([0.25, -5, 0]), np.array([0.0, 1, 0]))
    near, far = simulation.state["near"], simulation.state["far"]
    assert near.momentum[1] > 0 and not near.momentum[[0, 2]].any() and not far.momentum.any()
    assert near.angular_momentum == pytest.approx(np.cross((0.25, -0.5, 0), near.momentum))


def test_the_live_ledger_closes_through_pushes_and_sliders():
    model, stiffness = oscillator()
    viewer = ph.Viewer(ph.Simulation(model))
    viewer.slider(stiffness)
    with window_of(viewer) as window:
        play(window, 0.5)
        viewer._controls[0].write(16)
        play(window, 0.5)
        window._player.click(np.array([0.2, -5, 0.1]), np.array([0.0, 1, 0]))
        play(window, 0.5)
        *_, work, dissipated, total, residual = window._player._rows[-1]
    assert work > 0.5 and dissipated > 0.05
    assert total == pytest.approx(1 + work - dissipated, abs=1e-7) and abs(residual) < 1e-7
    assert stiffness.value == 8


def test_a_refused_value_is_a_message_and_play_goes_on():
    model, stiffness = oscillator()
    viewer = ph.Viewer(simulation := ph.Simulation(model))
    viewer.slider(stiffness, -10, 10)
    with window_of(viewer) as window:
        window._actions.put(lambda: viewer._controls[0].write(-5))
        play(window, 0.2)
        assert "stiffness" in window._message
    assert simulation.t > 0.05 and simulation.state.parameters["stiffness"] == 8


def test_live_play_does_not_grow():
    # Python's cache of attributes holds on to a few hundred names more or less, by chance.
    forget_names = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
    with window_of(ph.Viewer(ph.Simulation(oscillator()[0]))) as window:
        blocks = []
        for _ in range(2):
            play(window, 10)
            gc.collect()
            forget_names()
            blocks.append(sys.getallocatedblocks())
    assert blocks[1] - blocks[0] < 150  # One object kept from each frame would make 500.


def test_a_robot_has_a_slider_for_each_joint(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)
    viewer = PosingViewer(ph.read_urdf(tmp_path / "arm.urdf"))
    shoulder, reach, _ = viewer._controls
    assert (shoulder.label, shoulder.low, reach.label, reach.high) == (
        "shoulder (rad)",
        -np.pi,
        "reach (m)",
        0.5,
    )
    with window_of(viewer) as window:
        for angle, travel in ((2.5, 0.5), (-1.0, 0.0), (0.3, 0.2)):
            shoulder.write(angle)
            reach.write(travel)
            play(window, 0.1)
            expected = (1 + travel) * np.array([np.cos(angle), 0, -np.sin(angle)])
            assert viewer._live.state["hand"].position == pytest.approx(expected, abs=1e-8)
        assert not window._message


def test_an_mjcf_model_has_a_slider_for_each_control():
    viewer = ControlViewer(ph.read_mjcf(Path(__file__).parents[2] / "examples" / "linkage.xml"), None)
    (speed,) = viewer._controls
    assert (speed.label, speed.low, speed.high) == ("speed", -20, 20)
    with window_of(viewer) as window:
        speed.write(-15.0)
        play(window, 0.3)
        assert viewer._live.state["axle"].rate == pytest.approx(-15, rel=0.2) and not window._message


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda model, k: ph.Viewer(model), r"Give a Result, or Simulation\(model\)"),
        (lambda model, k: ph.Viewer(ph.simulate(model, 1)).slider(k), "is for a live run"),
        (lambda model, k: ph.Viewer(ph.Simulation(model)).slider(k, 0, 1), "stiffness is 8"),
        (lambda model, k: ph.Viewer(ph.Simulation(model)).buttons({"up": print}, keys="w"), "are taken"),
        (lambda model, k: ph.Simulation(model).show(port=70000), "port is 70000"),
        (lambda model, k: ph.Simulation(model).show(speed=0), "speed is 0"),
        (lambda model, k: ph.Camera((0, 0, 0)), "Move the camera"),
        (lambda model, k: ph.Camera((1, 0, 0), field_of_view=45), "in radians"),
    ],
)
def test_misuse_is_named(act, message):
    with pytest.raises(ph.ModelError, match=message):
        act(*oscillator())
