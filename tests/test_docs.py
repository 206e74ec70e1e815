import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import polhode as ph

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text(code_of(page), encoding="utf-8")
    assert isinstance(runpy.run_path("page.py")["model"], ph.Model)


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("spinning_top", r"precession 1\.0[45]\d+ rad/s\nfast top +1\.04"),
        ("slider_crank", r"peak torque \d+\.\d N m"),
        ("falling_cable", r"reaches 8\.\d m/s at 0\.4\d s\n.*\nenergy error \de-0[6-9]"),
        ("flexible_slider_crank", r"beam: bows by 1\.6\d mm.*\nmesh: bows by 1\.6\d mm"),
        ("spinning_blade", r"(?s) 3\.52 .* 4\.80 .* 7\.36 .* 13\.1[78] "),  # Wright et al. (1982).
        # With a rigid rod the load takes 165.3 W at 500 rpm, and nine times that at 1,500.
        ("size_a_motor", r"(?s) 500 .* 165 .*1500 .* 148\d "),
        ("tune_an_arm", r"best: 3\d rad/s, ratio 0\.[789]\d\nwithin 5 mm after 0\.1\d s"),
        ("bouncing_book", r"[1-9]\d* impacts; the energy changes by \de-(0[89]|1\d) J"),
        ("crane", r"ends 2\.\d m up\npeak tension \d+ N, 2\.[45]\d times"),
        # The teeth part below 0.96 N m, which slows the carrier and the planets as fast as the ripple does.
        ("planetary_gearbox", r"(?s)1\.2 +0% .*0\.6 +9\d% "),
        ("rotor_campbell", r"critical at 14\d\d\..* backward\n.* at 23\d\d\..* forward"),
        ("fit_friction", r"friction = 0\.078\d* ± 0\.000"),
        ("straight_line_linkage", r"from 2\d\.\d+ mm to 0\.\d+ mm"),
        ("swing_up", r"ends 0\.00\d+ rad from the top"),
        ("throw_into_a_cup", r"after 1 bounce.*\n.*rests in the cup"),
        ("cart_pole", r"ends -?\d\.\de-0[4-9] rad"),
    ],
)
def test_the_examples_run(name, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert re.search(printed, capsys.readouterr().out)


def test_a_run_is_a_function_in_jax():
    pytest.importorskip("jax")
    printed = subprocess.check_output([sys.executable, ROOT / "examples" / "in_jax.py"], text=True)
    found, exact = map(float, re.findall(r"-?\d+\.\d+", printed))
    assert abs(found - exact) < 1e-7


def test_the_robot_learns_to_move_forward(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "learn_to_walk.py"))["main"](generations=6, worlds=64)
    printed = capsys.readouterr().out
    medians = [float(x) for x in re.findall(r"median (\S+) m", printed)]
    assert medians[-1] > medians[0] and float(re.findall(r"goes (\S+) m", printed)[0]) > 1


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    ]
    assert links and not [link for page, link in links if not (page.parent / link).exists()]
