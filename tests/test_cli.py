import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from rigs import ARM

import polhode as ph
from polhode.demos import DEMOS

BALL = """import polhode as ph
model = ph.Model(gravity=(0, 0, -10))
ball = model.add(ph.PointMass("ball", mass=1))
"""


def polhode(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "polhode", *map(str, arguments)], capture_output=True, text=True, **options
    )


def script(folder, text):
    (folder / "model.py").write_text(text)
    return folder / "model.py"


@pytest.mark.parametrize("name", [name for name in DEMOS if name != "pile"])  # That one is in test_demos.
def test_every_demo_closes_its_ledger(name):
    ledger = ph.simulate(DEMOS[name].build(), DEMOS[name].T_END).energy
    assert abs(ledger.residual).max() < 1e-8 * ledger.kinetic.max()


@pytest.mark.parametrize(("command", "word"), [((), "demo"), (("run",), "resume")])
def test_help_lists_the_commands_and_options(command, word):
    done = polhode(*command, "--help")
    assert (done.returncode, done.stderr) == (0, "") and word in done.stdout


def test_demo_prints_the_ledger():
    done = polhode("demo")
    assert done.returncode == 0 and "dissipated" in done.stdout and "residual" in done.stdout
    assert all(name in polhode("demo", "--list").stdout for name in DEMOS)


def test_run_saves_the_result_and_check_reports(tmp_path):
    assert polhode("run", script(tmp_path, BALL), "--time", 5, "-o", tmp_path / "out.h5").returncode == 0
    assert ph.load(tmp_path / "out.h5")["ball"].position[-1, 2] == pytest.approx(-125)
    assert "3 degree(s) of freedom" in polhode("check", tmp_path / "model.py").stdout


def test_run_and_check_take_a_robot_and_view_draws_its_result(tmp_path):
    robot, saved = tmp_path / "arm.urdf", tmp_path / "arm.h5"
    robot.write_text(ARM)
    assert "2 degree(s) of freedom" in polhode("check", robot).stdout
    assert polhode("run", robot, "--time", 0.01, "-o", saved).returncode == 0
    inertia = 0.1 + 0.5**2 + 0.1 + 1
    assert ph.load(saved)["shoulder"].rate[-1] == pytest.approx(9.81 * 1.5 / inertia * 0.01, rel=1e-4)
    assert polhode("view", saved, "--render", tmp_path / "arm.png").returncode == 0
    assert (tmp_path / "arm.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("play", "boat"), "There is no demo 'boat'"),
        (("view", "none.h5"), "none.h5"),
        (("play", "none.urdf"), "none"),
        (("view", "arm.urdf"), "polhode play arm.urdf"),
    ],
)
def test_what_cannot_be_shown_is_a_message(arguments, message):
    done = polhode(*arguments)
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BALL + "ph.RigidBody('part', mass=-1)", "'part': mass is -1"),
        (BALL + "model.add(ph.RigidBody('part'))", "'part' can move freely"),
        (
            BALL + "model.add(ph.Force(ball, lambda t, m: (0, 0, (0.5 - t) ** 0.5), name='f'))",
            "Force 'f' gives NaN",
        ),
        (BALL + "ph.RigidBody(mas=1)", "line 4"),
        ("model = (", "SyntaxError"),
        ("x = 1", "defines no model"),
    ],
)
def test_faults_are_messages(tmp_path, text, message):
    done = polhode("run", script(tmp_path, text), "--time", 1)
    assert done.returncode == 1 and message in done.stderr
    assert "Traceback" not in done.stderr and str(Path(ph.__file__).parent) not in done.stderr


@pytest.mark.parametrize("force", ["(0, 0, -m.position[2])", "(0, 0, -float(m.position[2]))"])
def test_ctrl_c_keeps_the_run_so_far(tmp_path, force):
    interrupt = """
import os, signal
simulate = ph.simulate
press = lambda t: os.kill(os.getpid(), signal.SIGINT)
ph.simulate = lambda *args, **options: simulate(*args, **options, progress=press)
"""
    path = script(tmp_path, f"{BALL}model.add(ph.Force(ball, lambda t, m: {force})){interrupt}")
    default_handler = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    done = polhode("run", path, "--time", 1e6, "-o", tmp_path / "out.h5", **default_handler)
    assert done.returncode == 130 and "Interrupted at t" in done.stderr and "Traceback" not in done.stderr
    assert "--resume" in done.stderr and "Saved" not in done.stdout
    kept = ph.load(tmp_path / "out.partial.h5")
    assert 0 < kept.t[-1] < 1e6 and abs(kept.energy.residual).max() < 1e-4


def test_the_cache_is_filled_once_and_survives_damage(tmp_path):
    def demo():
        done = polhode("demo", "flip", env=os.environ | {"POLHODE_CACHE": str(tmp_path)})
        assert done.returncode == 0 and "5.00025" in done.stdout
        return "compiling" in done.stderr

    assert demo()
    assert not demo()
    for entry in filter(Path.is_file, tmp_path.rglob("*")):
        entry.write_bytes(entry.read_bytes()[:-20])
    assert demo()
    assert not demo()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("-o", "out.png"), "out.png would hold HDF5"),
        (("--plot", "out"), "out has no known ending"),
        (("--render", "out.mp4"), "out.mp4 has no known ending"),
        (("--plot", "out.png", "--render", "out.png"), "are one file"),
    ],
)
def test_a_bad_name_of_a_file_is_refused_before_the_run(tmp_path, options, message):
    done = polhode("run", script(tmp_path, BALL), "--time", 1, *options, cwd=tmp_path)
    assert done.returncode == 1 and message in done.stderr and "Result" not in done.stdout
    assert not list(tmp_path.glob("out*"))


def test_it_tells_its_version():
    assert polhode("--version").stdout == f"polhode {ph.__version__}\n"


@pytest.mark.parametrize(("start", "first"), [("ph.simulate(model, 1.0).final", 1.0), ("(0, 0, 5)", 0.0)])
def test_run_begins_at_the_scripts_start_if_that_is_a_state(tmp_path, start, first):
    done = polhode("run", script(tmp_path, f"{BALL}start = {start}"), "--time", 2, "-o", tmp_path / "out.h5")
    result = ph.load(tmp_path / "out.h5")
    assert done.returncode == 0 and result.t[0] == first
    assert result["ball"].position[-1, 2] == pytest.approx(-20)


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--time", "1"), "Give --render too"), (("--render", "a.png", "--size", "big"), "Write it as 640x480")],
)
def test_view_names_a_misused_option(options, message):
    assert message in polhode("view", "run.h5", *options).stderr


def test_run_takes_mjcf_and_assembles_its_keyframe(tmp_path):
    (path := tmp_path / "ball.xml").write_text(
        """<mujoco><option density="1"/><worldbody><geom type="plane" size="1 1 1"/>
        <body name="ball" pos="0 0 5"><freejoint/><geom size=".1"/></body></worldbody>
        <keyframe><key name="sunk" qpos="2 0 .09"/></keyframe></mujoco>"""
    )
    assert "give --ignore fluid." in polhode("check", path).stderr
    options = "--ignore", "fluid", "--keyframe", "sunk", "--time", 0.1, "-o", tmp_path / "out.h5"
    assert "starts from ph.assemble" in polhode("run", path, *options).stderr
    assert ph.load(tmp_path / "out.h5")["ball"].position[-1] == pytest.approx((2, 0, 0.1), abs=1e-8)
