"""Meshed bodies stiffen and buckle: against tables, closed forms, the `Beam`, and the whole mesh."""

import pickle
import re

import numpy as np
import pytest
from mesh_rigs import STEEL, bar, box_mesh, ends
from rigs import close
from scipy.linalg import eigh

import polhode as ph
from polhode.elements.flexible import flexible_body

SIZES = (1, 0.02, 0.005)
BENDING, LINE_MASS = 2.1e11 * 0.02 * 0.005**3 / 12, 7850 * 0.02 * 0.005
UNIT = np.sqrt(BENDING / LINE_MASS)  # Of angular frequency.
EULER = np.pi**2 * BENDING  # With both ends pinned.
ROOT = {"root": ends()["root"]}


def strip(counts=(30, 1, 1), **options):
    return bar(counts, SIZES, **{"interfaces": ROOT} | options)


def beam(**options):
    section = ph.Section.rectangle(*SIZES[1:], **STEEL)
    return ph.Beam(end=(1, 0, 0), section=section, elements=80, **options)


def cantilever(body, **options):
    model = ph.Model(**options)
    model.add(ph.Fixed(model.ground, model.add(body), at=(0, 0, 0)))
    return model


def on_a_hub(body, angle):
    model = ph.Model()
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, model.add(body), at=(0, 0, 0))), angle))
    return model


def loaded_modes(model, count, **options):
    state = ph.solve_static(model, **options)
    return 2 * np.pi * ph.modes(model, count, state=state, **options).frequencies / UNIT


def critical(model, load, expected=1.0):
    """Where the square of the lowest frequency would reach zero, from just below the expected load."""
    squares = []
    for load.value in (0.9 * expected, 0.95 * expected):
        squares.append(loaded_modes(model, 1)[0] ** 2)
    return expected * (0.95 + 0.05 * squares[1] / (squares[0] - squares[1]))


def test_a_blade_flaps_as_wright_found_and_lags_and_twists_as_a_beam():
    """Wright et al. (1982), in units of √(EI/ρAL⁴). The second and the fifth mode are in the plane."""
    speed = ph.Parameter("speed", 0.0)
    bodies = [build(angular_velocity=(0, 0, speed)) for build in (strip, beam)]
    models = [on_a_hub(body, lambda t: speed * t) for body in bodies]
    wright = {3: (4.7973, 23.3203, 62.9850), 6: (7.3604, 26.8091, 66.6840), 12: (13.1702, 37.6031, 79.6145)}
    for ratio, flaps in wright.items():
        speed.value = ratio * UNIT
        meshed, slender = (loaded_modes(m, 5, frame=body) for m, body in zip(models, bodies, strict=True))
        assert meshed[[0, 2, 3]] == pytest.approx(flaps, rel=1e-2)
        assert meshed == pytest.approx(slender, rel=1e-2)


def rotor(cells=30, **options):
    """Four strips that meet in a square."""
    half, count = np.linspace(0.01, 1.01, cells + 1), 2 * cells + 1
    points, tetrahedra = box_mesh((count, count, SIZES[2]), (count, count, 1))
    points[:, :2] = np.r_[-half[::-1], half][np.rint(points[:, :2] + (0, count / 2)).astype(int)]
    in_cross = np.abs(points[tetrahedra, :2].mean(axis=1)).min(axis=1) < 0.01
    used, tetrahedra = np.unique(tetrahedra[in_cross], return_inverse=True)
    hub = {"hub": lambda x, y, z: np.maximum(abs(x), abs(y)) < 0.011}
    return ph.FlexibleBody(mesh=(points[used], tetrahedra.reshape(-1, 4)), interfaces=hub, **STEEL | options)


def spinning_flaps(body, speed):
    """Of the free body, from the work of its centrifugal loads on its foreshortening. That needs no kernels."""
    drawn, mass = body._foreshortening, body.mass_matrix
    loads = speed**2 * (mass @ ((body.nodes - body.nodes.mean(axis=0)) * (1, 1, 0)).ravel())
    work = np.zeros((len(drawn.amplitudes),) * 2)
    work[np.triu_indices(len(work))] = loads @ drawn.shapes
    geometric = -drawn.amplitudes.T @ (work + np.triu(work, 1).T) @ drawn.amplitudes
    K, M = (body.basis.T @ (matrix @ body.basis) for matrix in (body.stiffness_matrix, mass))
    squares, modes = eigh(K + geometric, M)
    shapes = body.basis @ modes
    is_flap = (shapes[2::3] ** 2).sum(axis=0) > 0.9 * (shapes**2).sum(axis=0)
    return np.sqrt(squares[is_flap]) / UNIT


def test_four_blades_in_one_mesh_flap_as_wright_found():
    """In one mode of each four the blades take turns, so that the hub is still. One blade costs no more for it."""
    default, whole = (spinning_flaps(rotor(stiffened_modes=count), 6 * UNIT) for count in (None, 20))
    assert default == pytest.approx(whole, rel=2e-3)
    assert default[[0, 4, 8]] == pytest.approx((7.3604, 26.8091, 66.6840), rel=1e-2)
    assert len(strip()._foreshortening.amplitudes) == 12


def plate(**options):
    return bar((7, 7, 1), (1, 1, 0.02), **options)


def test_a_body_is_refused_just_when_it_has_more_slender_shapes_than_can_stiffen():
    assert len(plate(modes=33)._foreshortening.amplitudes) == 30
    with pytest.raises(ph.ModelError, match=r"'bar'.* 31 of its shapes are slender.* Give modes=30, or"):
        plate(modes=36)
    with pytest.raises(ph.ModelError, match="Give a basis of 30 columns"):
        plate(basis=plate(modes=36, stiffened_modes=0).basis)
    assert len(strip((15, 1, 1), modes=40)._foreshortening.amplitudes) < 30


def test_under_the_stress_that_the_refusal_names_thirty_stiffened_shapes_are_enough(monkeypatch):
    """A free square that spins has its most stress in the middle: under 0.2 ρ Ω² L²."""
    with pytest.raises(ph.ModelError, match="Give modes=30") as refusal:
        plate(modes=36)
    stress = float(re.search(r"over (\S+) Pa", str(refusal.value))[1])
    some = plate(modes=36, stiffened_modes=30)
    monkeypatch.setattr(flexible_body, "MOST_STIFFENED", 36)
    whole = plate(modes=36, stiffened_modes=36)
    errors = [
        np.abs(spinning_flaps(some, speed) / spinning_flaps(whole, speed) - 1).max()
        for speed in np.sqrt(stress / (0.2 * 7850)) * np.array([1, 4])
    ]
    assert errors[0] < 0.01 < errors[1]


@pytest.mark.parametrize(
    ("options", "tip"),
    [
        ({"interfaces": ends()}, lambda body: body.interfaces["tip"]),
        ({}, lambda body: body.over(ends()["tip"])),
        ({}, lambda body: body.at((1, 0, 0))),
        (
            {"formulation": "full", "counts": (12, 1, 1), "poisson": 0.0},
            lambda body: body.over(ends()["tip"]),
        ),
    ],
    ids=["interface", "surface", "node", "full"],
)
def test_a_clamped_column_buckles_at_eulers_load(options, tip):
    load, model = ph.Parameter("load", 0.0), cantilever(body := strip(**options))
    model.add(ph.Force(tip(body), (-load * EULER / 4, 0, 0)))
    assert critical(model, load) == pytest.approx(1, rel=5e-3)


def test_a_column_that_is_guided_at_its_top_bears_sixteen_times_that_and_no_more():
    load, model = ph.Parameter("load", 0.0), cantilever(body := strip(interfaces=ends()))
    model.add(ph.Prismatic(model.ground, body.interfaces["tip"], axis=(1, 0, 0)))
    model.add(ph.Force(body.interfaces["tip"], (-load * 4 * EULER, 0, 0)))
    assert critical(model, load) == pytest.approx(1, rel=1e-2)
    for load.value, grows in ((0.99, False), (1.01, True)):
        rates = np.linalg.eigvals(ph.linearize(model, state=ph.solve_static(model)).A).real
        assert (rates.max() > 0.1 * UNIT) == grows


def test_a_column_buckles_under_greenhills_weight_and_in_a_lift_that_makes_it_so_heavy():
    load, weight = ph.Parameter("load", 0.0), 7.8373 * BENDING / LINE_MASS
    model = cantilever(strip(), gravity=(-load * weight, 0, 0))
    assert critical(model, load) == pytest.approx(1, rel=5e-3)

    def sway(lift, gravity):
        model = ph.Model(gravity=(-gravity, 0, -0.1))
        body = model.add(strip(damping=1e-4))
        rail = model.add(ph.Prismatic(model.ground, body.interfaces["root"], axis=(1, 0, 0)))
        model.add(ph.Motion(rail, lambda t: lift * t**2 / 2))
        return ph.simulate(model, 0.2, times=5, step=5e-4)[body.at((1, 0, 0))].position[:, 2]

    lifted, heavy, light = sway(0.8 * weight, 0.0), sway(0.0, 0.8 * weight), sway(1e-9, 0.0)
    close(lifted, heavy, 1e-7)
    assert lifted[-1] < 2 * light[-1] < 0


def test_tension_stiffens_it_as_it_does_a_beam():
    found = []
    for body, tip in ((strip(), (1, 0, 0)), (beam(), 1)):
        model = cantilever(body)
        model.add(ph.Force(body.at(tip), (5 * EULER, 0, 0)))
        found.append(loaded_modes(model, 4))
    assert found[0] == pytest.approx(found[1], rel=1e-2)
    assert found[0][0] > 3 * 3.516


def test_a_strip_on_edge_tips_over_as_a_beam_does():
    """Prandtl's load is 4.013 √(EI GJ)/L². They bear some more, as they sag first."""
    load = ph.Parameter("load", 0.0)
    prandtl = 4.013 * np.sqrt(BENDING * 2.1e11 / 2.6 * 0.281 * 0.02 * 0.005**3)

    def pushed(body):
        model = cantilever(body)
        tip = body.at(1) if isinstance(body, ph.Beam) else body.over(ends()["tip"])
        model.add(ph.Force(tip, (0, load * prandtl, 0)))
        return model

    meshed, slender = (critical(pushed(body), load, 1.1) for body in (strip((40, 4, 2)), beam()))
    assert meshed == pytest.approx(slender, rel=0.01)
    load.value = 0.5
    full, slender = (
        loaded_modes(pushed(body), 1) for body in (strip((20, 1, 1), formulation="full"), beam())
    )
    assert full == pytest.approx(slender, rel=0.02)  # So coarse a mesh is too stiff in torsion.


def test_between_walls_it_is_stretched_as_it_sags():
    found = []
    for body in (strip(interfaces=ends()), beam()):
        model = cantilever(body, gravity=(0, 0, -400))
        model.add(ph.Fixed(model.ground, body, at=(1, 0, 0), name="wall"))
        state = ph.solve_static(model)
        found.append((state[body.at_world((0.5, 0, 0))].position[2], state["wall"].force[0]))
    assert found[0] == pytest.approx(found[1], rel=1e-2)
    assert -found[0][0] < 0.5 * 400 * LINE_MASS / (384 * BENDING)


@pytest.mark.parametrize(
    "options", [{}, {"formulation": "full", "counts": (24, 1, 1), "poisson": 0.0}], ids=["reduced", "full"]
)
def test_its_tip_draws_in_as_it_bends_and_that_is_no_strain(options, tmp_path):
    model = cantilever(body := strip(**options | {"interfaces": ends()}))
    model.add(ph.Torque(tip := body.interfaces["tip"], (0, -0.1 * BENDING, 0)))
    state = ph.solve_static(model)
    assert state[tip].position[[0, 2]] - (1, 0) == pytest.approx(
        np.array([np.sin(0.1) - 0.1, 1 - np.cos(0.1)]) / 0.1, rel=1e-2
    )
    close(state[body].strain[:, 0], -0.1 * body.nodes[:, 2], 0.05 * 0.1 * 0.0025)
    close(state[body].shape[17], state[body.at(body.nodes[17])].position, 1e-14)
    state.save(tmp_path / "bent.h5")
    loaded = ph.load(tmp_path / "bent.h5")
    close(loaded["bar"].shape, state[body].shape, 1e-14)
    close(loaded["bar"].strain, state[body].strain, 1e-14)
    close(loaded[loaded.model["bar"].at((0.7, 0, 0))].rotation, state[body.at((0.7, 0, 0))].rotation, 1e-14)
    copy = pickle.loads(pickle.dumps(model))
    close(ph.solve_static(copy)["bar"].shape, state[body].shape, 1e-12)


def test_spun_up_past_its_first_frequency_it_follows_a_beam_and_its_ledger_closes():
    """A linear blade would fly apart: it ends at one and a half times its lowest frequency in the plane."""
    speed, rise = 21 * UNIT, 0.5

    def angle(t):
        return speed / rise * (t**2 / 2 + (rise / (2 * np.pi)) ** 2 * (np.cos(2 * np.pi * t / rise) - 1))

    lags = []
    for body, tolerance in ((beam(damping=1e-5), 1e-6), (strip(damping=1e-5), 1e-9)):
        result = ph.simulate(on_a_hub(body, angle), rise, times=21, tolerance=tolerance)
        x, y, _ = result[body.at_world((1, 0, 0))].position.T
        lags.append(y * np.cos(angle(result.t)) - x * np.sin(angle(result.t)))
    close(lags[1], lags[0], 0.01 * np.abs(lags[0]).max())
    close(result.energy.residual, 0, 1e-4 * result.energy.elastic.max())


def test_with_no_load_its_modes_are_those_of_the_linear_body():
    stiffening, linear = (strip(stiffened_modes=count) for count in (None, 0))
    close(stiffening.basis, linear.basis, 0)
    found = [loaded_modes(cantilever(body), 8) for body in (stiffening, linear)]
    assert found[0] == pytest.approx(found[1], rel=1e-7)


def test_a_basis_that_was_kept_stiffens_too():
    found = []
    for options in ({}, {"basis": strip().basis}):
        found.append(loaded_modes(cantilever(strip(**options), gravity=(2000, 0, 0)), 3))
    assert found[0] == pytest.approx(found[1], rel=1e-7)


def test_curved_edges_stiffen_as_straight_ones_do():
    points, cells = box_mesh(SIZES, (30, 1, 1))
    pairs = np.sort(cells[:, [(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (2, 3)]], axis=2).reshape(-1, 2)
    edges, middles = np.unique(pairs, axis=0, return_inverse=True)
    nodes = np.vstack([points, points[edges].mean(axis=1)])
    nodes[:, 0] += 0.1 * nodes[:, 0] * (1 - nodes[:, 0])
    mesh = nodes, np.hstack([cells, len(points) + middles.reshape(-1, 6)])
    curved, straight = (
        loaded_modes(cantilever(body, gravity=(2000, 0, 0)), 3)
        for body in (ph.FlexibleBody(mesh=mesh, interfaces=ROOT, **STEEL), strip())
    )
    assert curved == pytest.approx(straight, rel=3e-3)


def test_matrices_say_that_they_cannot_stiffen():
    meshed = bar((2, 1, 1), order=1, modes=2)
    matrices = {name: getattr(meshed, name) for name in ("nodes", "mass_matrix", "stiffness_matrix")}
    with pytest.warns(ph.ModelWarning, match="'own'.* will not stiffen.* stiffened_modes=0"):
        ph.FlexibleBody("own", **matrices)
    ph.FlexibleBody(**matrices, stiffened_modes=0)
    with pytest.raises(ph.ModelError, match="stiffened_modes is 4, but matrices hold no stresses"):
        ph.FlexibleBody(**matrices, stiffened_modes=4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"stiffened_modes": count}, "Give a whole number from 0 to") for count in (-1, 2.5, True, 1000)),
        ({"stiffened_modes": 3, "formulation": "full"}, "a full body stiffens in all its motions"),
    ],
)
def test_a_bad_count_is_named(options, message):
    with pytest.raises(ph.ModelError, match=message):
        bar((1, 1, 1), order=1, **options)
