"""What the live demos promise."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import polhode as ph
from polhode.demos import DEMOS, pile, poinsot, rod, submarine


@pytest.mark.parametrize("name", DEMOS)
def test_every_demo_plays_and_restarts(name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    demo = DEMOS[name]
    viewer = demo.viewer(0) if hasattr(demo, "viewer") else ph.Viewer(ph.Simulation(demo.build()))
    window = viewer._open(0)
    window.end_waiting()
    try:
        for _ in range(20):
            window.frame(0.02)
        reached = viewer._live.t
        window._restart()
        window.frame(0.0)
    finally:
        window.server.stop()
    assert reached > 0 and window._player.sample.t == 0 and not window._message


@pytest.mark.parametrize(("restitution", "t_end"), [(1.0, 30.0), (0.9, 3.0)])
def test_the_blow_on_show_explains_each_jump_of_the_rods_spin(restitution, t_end):
    result = ph.simulate(rod.build(restitution=restitution), t_end)
    impacts, spin, inertia = result.impacts, rod.THROW["spin"], rod.LENGTH**2 / 12
    simulation = ph.Simulation(rod.build(restitution=restitution))
    for between in (impacts["time"] + np.r_[impacts["time"][1:], t_end]) / 2:
        simulation.advance(between - simulation.t)
        blow = rod.last_blow(impacts, simulation.state)
        assert np.linalg.norm(blow.r) == pytest.approx(rod.LENGTH / 2, abs=1e-9)
        spin += blow.impulse * np.cross(blow.r, blow.n)[2] / inertia
        assert simulation.state["rod"].spin == pytest.approx(spin, abs=1e-7)
    assert {"floor", "right"} <= set(impacts["a"])


def test_a_rod_of_low_restitution_comes_to_lie_on_the_floor():
    viewer = rod.viewer(0)
    window = viewer._open(0)
    try:
        viewer._live.set("restitution", 0.3)
        while viewer._live.t < 4 and not window._message:
            window.frame(0.1)
    finally:
        window.server.stop()
    state, (*_, dissipated, _, residual) = viewer._live.state, window._player._rows[-1]
    assert state["rod"].position[1] == pytest.approx(0, abs=1e-6) and abs(residual) < 1e-6 * dissipated
    assert state["floor", "rod"].force == pytest.approx((0, 9.81, 0), abs=1e-6)


def test_the_pile_comes_to_rest_in_its_bin():
    """Its impacts are not located in time, so the ledger closes only as a method of first order does."""
    result = ph.simulate(model := pile.build(), pile.T_END)
    places, energy = np.array([result.final[body].position for body in model.bodies]), result.energy
    assert np.abs(places[:, :2]).max() < 0.33 and 0.03 < places[:, 2].min() < places[:, 2].max() < 0.5
    assert energy.kinetic[-1] < 1e-4 * energy.kinetic.max()
    assert abs(energy.residual).max() < 0.01 * energy.dissipated[-1]


@pytest.mark.parametrize("spin", [poinsot.SPIN, (2.0, 1.0, 0.5), (0.5, -1.0, 3.0)])
def test_the_polhode_and_the_herpolhode_lie_where_poinsot_put_them(spin):
    """With D = L²/2E, the herpolhode's radius² turns at -2E (A - D)(B - D)/(A B D), for two pairs A, B."""
    inertia, spin = np.array(poinsot.INERTIA), np.array(spin)
    twice_energy, momentum = inertia @ spin**2, np.linalg.norm(inertia * spin)
    model = poinsot.build(spin=spin)
    polhode, herpolhode = poinsot.curves(ph.simulate(model, 20.0, tolerance=poinsot.TOLERANCE, times=20001))

    assert polhode**2 @ inertia / twice_energy == pytest.approx(1, abs=1e-9)
    assert polhode**2 @ inertia**2 / momentum**2 == pytest.approx(1, abs=1e-9)
    assert herpolhode[:, 2] == pytest.approx(-twice_energy / momentum, abs=1e-9)
    D = momentum**2 / twice_energy
    squares = -twice_energy * (inertia - D) * np.roll(inertia - D, 1) / (inertia * np.roll(inertia, 1) * D)
    inner, outer = np.sqrt(np.sort(squares)[1:])
    radii = np.hypot(*herpolhode[:, :2].T)
    assert inner - 1e-9 < radii.min() < inner + 1e-6 and outer - 1e-6 < radii.max() < outer + 1e-9


@pytest.mark.parametrize(
    ("inertia", "spin", "t_end"),
    [
        ((0.098, 0.1, 0.102), (2, 0, 2), 600),
        ((0.13, 0.05, 0.1), (0.5, -2, 1), 20),
        ((0.1, 0.1, 0.15), (1, 2, -3), 20),
        ((0.1, 0.1, 0.1), (1, 2, 3), 1),
        (poinsot.INERTIA, (0, 0, 0), 1),
    ],
)
def test_the_polhode_that_is_drawn_is_the_whole_path_of_the_spin(inertia, spin, t_end):
    path = poinsot.curves(ph.simulate(poinsot.build(inertia, spin), t_end, times=5001))[0]
    gaps = cdist(path, poinsot.whole_polhode(inertia, spin))
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) <= 0.01 * np.linalg.norm(spin)


def test_the_body_flips_about_its_middle_axis():
    middle = poinsot.curves(poinsot.run(poinsot.T_END, None))[0][:, 1]
    assert middle.max() > 2.99 and middle.min() < -2.99


def rocked(damping):
    model = submarine.build(storm=0.0, damping=damping)
    simulation = ph.Simulation(model)
    simulation.apply_impulse(model["boat"].at(submarine.POINTS[0]), (0, 0, submarine.STRIKE))
    for _ in range(300):
        simulation.advance(1.0)
    return simulation.result


def test_with_damping_the_submarine_settles():
    result = rocked(1.0)
    assert result.energy.kinetic[-20:].max() < 1e-4 * result.energy.kinetic.max()
    assert result["boat"].rotation[-1, 2, 2] > np.cos(np.radians(0.1))


def test_without_damping_it_rocks_on_and_the_ledger_closes():
    energy = rocked(0.0).energy
    assert energy.kinetic[-20:].max() > 0.5 * energy.kinetic.max() and not energy.dissipated.any()
    assert abs(energy.residual).max() < 1e-6 * energy.kinetic.max()


def test_a_seed_repeats_a_game_at_any_frame_rate():
    def final(seed, frames):
        game = submarine.Game(seed)
        for _ in range(frames):
            game.advance(3 / frames)
        return game.simulation.state["boat"].rotation

    assert final(1, 7) == pytest.approx(final(1, 180), abs=1e-9)
    assert final(1, 7) != pytest.approx(final(2, 7), abs=1e-3)


def test_the_game_is_lost_when_left_alone_and_can_be_played():
    def median(player):
        games = [submarine.Game(seed) for seed in range(20)]
        for game in games:
            player(game)
        return np.median([game.score for game in games])

    idle = median(lambda game: game.advance(61))
    assert 15 < idle < 60
    assert median(lambda game: submarine.autopilot(game, 3 * idle + 5)) >= 3 * idle
