"""Every kind of element, in every way to drive or analyse a model. Each cell is right, or is refused by name."""

import re

import numpy as np
import pytest
from crossings import (
    END,
    MASS,
    ROWS,
    TIMES,
    Rig,
    expected_effort,
    expected_motion,
    expected_rest,
    expected_sinking,
    inertia,
    path,
)
from rigs import G, close
from scipy.integrate import solve_ivp

import polhode as ph

pytestmark = pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")

SIZE, FORCE, ENERGY = 0.4, 20.0, 8.0  # Typical of the rig, in m, N and J.
COLUMNS = {}


def column(check):
    COLUMNS[check.__name__] = check
    return check


def run(rig, **options):
    return ph.simulate(rig.model, END, times=TIMES, **options)


def assert_moves_rightly(name, rig, result, within=0.0, **given):
    within = max(within, ROWS[name].within)
    close(result[rig.guide].coordinate / rig.m, expected_motion(name, **given), within * SIZE)
    close(result.energy.residual / (rig.N * rig.m), 0, within * ENERGY)


def variant(title, within=0.0, options=(), **built):
    def check(name):
        rig = Rig(ROWS[name], **built)
        assert_moves_rightly(name, rig, run(rig, **dict(options)), within)

    COLUMNS[title] = check


# A fixed step does not locate the jump in a damper's force as a contact closes, so it is of first order there.
FIXED = 1e-3
variant("free")
variant("loop", loop=True)
variant("absolute", options={"formulation": "absolute"})
variant("tree", options={"formulation": "tree"})
variant("rk", options={"method": "rk"})
variant("radau", options={"method": "radau"})
variant("alpha", 1e-4, options={"method": "alpha"})
variant("moreau", 1e-4, options={"method": "moreau"})
variant("rk4", FIXED, options={"method": "rk4", "step": 5e-5})
variant("symplectic", FIXED, options={"method": "symplectic"})
variant("step", FIXED, options={"step": 1e-4})
variant("tiny max_step", options={"max_step": 1e-3})
variant("small units", kg=1e-9, m=1e-4)
variant("large units", kg=1e6, m=1e3)
variant("backwards", backwards=True)


@column
def turned(name):
    axes = np.random.default_rng(len(name)).uniform(-2, 2, 3) * ((0, 0, 1) if ROWS[name].planar else 1)
    rig = Rig(ROWS[name], axes=axes)
    assert_moves_rightly(name, rig, run(rig))


def push(t):
    return 5 * np.sin(9 * t)


@column
def actuator(name):
    rig = Rig(ROWS[name], drive=lambda guide: ph.Actuator(guide, lambda t, j: push(t)))
    assert_moves_rightly(name, rig, run(rig), push=push)


def assert_takes_its_effort(name, **built):
    rig = Rig(ROWS[name], drive=lambda guide: ph.Motion(guide, path), **built)
    result, within = run(rig), ROWS[name].within
    # A bar's own modes ring at first, and at rest friction has no one value.
    first = 5 if ROWS[name].is_bar else 1
    close(result[rig.driver].effort[first:], expected_effort(name)[first:], within * FORCE)
    close(result.energy.residual, 0, within * ENERGY)


COLUMNS["motion"] = assert_takes_its_effort
COLUMNS["motion in a loop"] = lambda name: assert_takes_its_effort(name, loop=True)


@column
def replayed(name):
    """The effort of a `Motion`, fed to an `Actuator`, gives that motion. Its samples do not locate a jump in it."""
    driven = Rig(ROWS[name], drive=lambda guide: ph.Motion(guide, path))
    measured = ph.simulate(driven.model, END, times=4001)
    t, effort = measured.t, measured[driven.driver].effort
    rig = Rig(ROWS[name], drive=lambda guide: ph.Actuator(guide, lambda now, j: np.interp(now, t, effort)))
    close(run(rig, step=1e-4)[rig.guide].coordinate, path(TIMES), FIXED * SIZE)


@column
def longer(name):
    """A callback's steps are bounded by the run's length; all else gives the same bits."""
    rig = Rig(ROWS[name])
    short, long = run(rig), ph.simulate(rig.model, 3 * END, times=TIMES)
    close(long[rig.guide].coordinate, short[rig.guide].coordinate, 1e-6 * (name == "callback"))
    assert_moves_rightly(name, rig, long)


@column
def sweep(name):
    """Every mass, stiffness and force is a parameter's multiple."""
    kg, g = ph.Parameter("kg", 1.0), ph.Parameter("g", G)
    rig = Rig(ROWS[name], kg=kg, g=g)
    lighter = G if name.startswith("water") else 8.0  # The lift here is written for G.
    runs = ph.sweep(rig.model, END, values={kg: [1.0, 7.0, 0.1], g: [G, G, lighter]}, times=TIMES)
    assert not runs.failures
    expected = [expected_motion(name), expected_motion(name), expected_motion(name, g=lighter)]
    close(runs[rig.guide].coordinate, expected, ROWS[name].within * SIZE)


@column
def derivatives(name):
    """By a force on the carriage, as a lesser gravity; and by the unit of mass, which moves nothing."""
    kg, lift = ph.Parameter("kg", 1.0), ph.Parameter("lift", 0.0)
    rig, own = Rig(ROWS[name], kg=kg, drive=lambda guide: ph.Actuator(guide, lift * kg)), ROWS[name]
    end, times = (
        (TIMES[1], TIMES[:2]) if own.is_bar else (END, TIMES)
    )  # A bar's own modes make its slopes slow.
    result = ph.simulate(rig.model, end, times=times, sensitivities=[lift, kg])
    lighter, heavier = (expected_motion(name, g=G + change)[: len(times)] for change in (-1e-4, 1e-4))
    expected = (lighter - heavier) / (2e-4 * (MASS + own.weight))
    close(
        result.derivative(lift)[rig.guide].coordinate,
        expected,
        max(10 * own.within, 1e-5) * abs(expected).max(),
    )
    close(result.derivative(kg)[rig.guide].coordinate, 0, 1e-7 * SIZE)


@column
def live(name):
    rig = Rig(ROWS[name])
    simulation = ph.Simulation(rig.model)
    simulation.advance(TIMES[15])
    saved = simulation.state
    simulation.advance(END - TIMES[15])
    first = simulation.state[rig.guide].coordinate
    simulation.state = saved
    simulation.advance(END - TIMES[15])
    close(simulation.state[rig.guide].coordinate, first, 1e-6 * (name == "callback"))
    close(first, expected_motion(name)[-1], ROWS[name].within * SIZE)


@column
def worlds(name):
    """Two live worlds with other units of mass, whose input lightens the carriage as a lesser gravity would."""
    own, kg = ROWS[name], ph.Parameter("kg", 1.0)
    rig, lighter = Rig(own, kg=kg), G if name.startswith("water") else 8.0
    signals = {"inputs": [rig.guide], "outputs": [(rig.guide, "coordinate")]}
    many = ph.Simulation(rig.model, worlds=2, values={kg: [1.0, 7.0]}, **signals)
    lift = 7.0 * (MASS + own.weight) * (G - lighter)
    expected = [expected_motion(name)[15], expected_motion(name, g=lighter)[15]]
    close(many.advance(TIMES[15], [0.0, lift]).ravel(), expected, own.within * SIZE)


@column
def saved(name, tmp_path):
    rig = Rig(ROWS[name])
    first = ph.simulate(rig.model, TIMES[15], times=TIMES[:16])
    first.save(tmp_path / "result.h5")
    first.final.save(tmp_path / "state.h5")
    loaded = ph.load(tmp_path / "result.h5")
    assert (loaded[rig.guide.name].force == first[rig.guide].force).all()
    assert (loaded.energy.residual == first.energy.residual).all()
    rest = ph.simulate(rig.model, END, times=TIMES[15:], start=ph.load(tmp_path / "state.h5"))
    joined = np.r_[loaded[rig.guide.name].coordinate[:-1], rest[rig.guide].coordinate]
    close(joined, expected_motion(name), ROWS[name].within * SIZE)


@column
def static(name):
    rig = Rig(ROWS[name])
    rest = ph.solve_static(rig.model)
    close(rest[rig.guide].coordinate, expected_sinking(name), 1e-7 * SIZE)
    if name in SHAPES + DRY + ("limit",):
        close(run(rig, start=rest)[rig.guide].coordinate, expected_sinking(name), 1e-7 * SIZE)


def assert_among(found, name):
    """A bar has more modes than the spring that stands for it."""
    own = ROWS[name]
    slopes = expected_rest(name)[1]
    if own.friction or own.restitution:  # The carriage is held, and what else can move goes on.
        slopes = slopes[2:, 2:]
        assert np.count_nonzero(found.imag >= 0) == np.count_nonzero(np.linalg.eigvals(slopes).imag >= 0)
    for value in np.linalg.eigvals(slopes):
        error = np.minimum(abs(found - value), abs(found.conj() - value)).min()
        assert error < max(own.within, 1e-6) * max(abs(value), 1)


@column
def modes(name):
    assert_among(ph.modes(Rig(ROWS[name]).model, 4).eigenvalues, name)


@column
def linearize(name):
    """Its eigenvalues, and its response to a force of 20 rad/s."""
    rig = Rig(ROWS[name])
    signals = {"inputs": [rig.guide], "outputs": [(rig.guide, "coordinate")]}
    if ROWS[name].friction:  # With its friction named free, the carriage swings as if it had none.
        assert_among(ph.linearize(rig.model).eigenvalues, name)
        linear = ph.linearize(rig.model, free="subject", **signals)
    else:
        linear = ph.linearize(rig.model, **signals)
        assert_among(linear.eigenvalues, name)
    if ROWS[name].restitution:
        assert linear.A.size == 0 and abs(linear.D).max() < 1e-12
        return
    high = linear.C @ np.linalg.solve(20j * np.eye(len(linear.A)) - linear.A, linear.B)
    y, A = expected_rest(name)
    expected = np.linalg.inv(20j * np.eye(len(A)) - A)[0, 1] / inertia(ROWS[name], y[0])
    close(high.item() / expected, 1, max(ROWS[name].within, 1e-6))


@column
def ode(name):
    rig, end = Rig(ROWS[name]), TIMES[12]
    f, y0 = rig.model.ode()
    stiff = ROWS[name].is_bar
    options = (
        {"method": "LSODA", "rtol": 1e-6, "atol": 1e-6}
        if stiff
        else {"method": "DOP853", "rtol": 1e-10, "atol": 1e-10}
    )
    y = solve_ivp(f, (0, end), y0, max_step=0.02, **options).y[:, -1]
    close(f.state(end, y)[rig.guide].coordinate, expected_motion(name)[12], ROWS[name].within * SIZE)


STOPS = ("rigid_contact", "terrain_contact", "mesh_contact")
RUBS = ("rigid_friction", "compliant_friction", "friction_on_tiles", "rolling_contact", "rolling_profile")
SHAPES = (*STOPS, *RUBS, "compliant_contact")
DRY = ("geared_friction", "joint_friction", "loaded_friction", "screw")
BARS = tuple(name for name, own in ROWS.items() if own.is_bar)
ANALYSES, DRIVEN = ("static", "modes", "linearize", "ode"), ("motion", "motion in a loop", "replayed")
# The rows and the columns that are refused, and what the message must say.
REFUSED = {
    (SHAPES, ("ode",)): "Obstacle '(floor|wall)'( and .*)? touch",
    (DRY, ("ode",)): "'subject' has dry friction",
    (("limit",), ("ode", *DRIVEN)): "'subject' is .* past its lower limit",
    (("rope", "gear_mesh"), ("ode",)): "'subject' is .* past its (upper|lower) limit",
    (("loaded_friction",), ("tree",)): "cannot take this model: .*'subject' follows its load",
    (STOPS, DRIVEN): "('carriage' and .*'floor'|'floor' and .*'carriage') overlap .* cannot give way",
    (("callback",), ("derivatives",)): "'subject' calls its function as Python",
    (("sampled",), ANALYSES): "'subject'",
    (("released_spring",), ("ode",)): "'subject'",
    (("water_that_resists", "water_that_resists_at_points"), ("tree",)): "'subject' has inertia",
    (BARS, ("tree",)): "cannot take this model: .*'subject'",
    (("ode", "hydraulic", "drive"), ("symplectic",)): "(ODE|'subject') has first-order states",
    (("rolling_constraint",), ("symplectic",)): "'subject' has constraints on velocities",
}


@pytest.mark.parametrize("title", COLUMNS)
@pytest.mark.parametrize("name", ROWS)
def test_crossing(name, title, tmp_path):
    arguments = (name, tmp_path) if title == "saved" else (name,)
    refusals = [cause for (names, titles), cause in REFUSED.items() if name in names and title in titles]
    if not refusals:
        COLUMNS[title](*arguments)
        return
    with pytest.raises((ph.ModelError, ph.SolverError)) as caught:
        COLUMNS[title](*arguments)
    assert re.search(refusals[0], str(caught.value))


@pytest.mark.parametrize("name", ROWS)
def test_a_row_would_show_if_its_element_were_ignored(name):
    assert abs(expected_motion(name) - expected_motion("none")).max() > 50 * FIXED * SIZE
