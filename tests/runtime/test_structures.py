"""Large islands at rest: nothing sinks or walks, at any size and ratio of masses."""

import numpy as np
import pytest
import structures
from rigs import G
from scenes import block, on_floor
from structures import HEYMAN, arch, carried, moved, pyramid, tower

import polhode as ph

OPTIONS = {"default": {}, "moreau": {"method": "moreau"}, "fixed": {"step": 0.002}}
STRUCTURES = {
    **{
        f"{count} slabs, {ratio:g}": (tower, count, ratio)
        for count, ratio in [(32, 1), (33, 1), (33, 1e6), (100, 1), (300, 1), (300, 1e6)]
    },
    "pyramid": (pyramid, 5),
    "arch": (arch, 0.13),
}
each_option = pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
each_structure = pytest.mark.parametrize("recipe", STRUCTURES.values(), ids=STRUCTURES)


def weight(model):
    return G * sum(body.mass for body in model.bodies)


@each_option
@each_structure
def test_it_stands_still_and_weighs_what_it_does(recipe, options):
    model = recipe[0](*recipe[1:])
    result = ph.simulate(model, 10, times=5, **options)
    assert moved(result, model.bodies) < 1e-6
    assert carried(result, model) == pytest.approx(weight(model), rel=1e-6)


@each_option
@each_structure
def test_it_stands_still_under_a_load_that_varies(recipe, options):
    model = recipe[0](*recipe[1:])
    more = structures.shake(model)
    short = {} if "step" in options else {"max_step": 0.001}  # A force between two steps is of second order.
    result = ph.simulate(model, 0.5, times=[0.201, 0.401], **options, **short)
    assert moved(result, model.bodies) < 1e-6
    assert carried(result, model) == pytest.approx(weight(model) + more(result.t), rel=1e-6)


@each_option
@each_structure
def test_it_stands_still_when_a_body_lands_on_it(recipe, options):
    model = recipe[0](*recipe[1:])
    standing, cube = list(model.bodies), structures.drop(model)
    result = ph.simulate(model, 0.5, times=3, **options)
    assert moved(result, standing) < 1e-6
    assert result.final[cube].position == pytest.approx(cube.position - (0, 0, 0.05), abs=1e-5)
    assert carried(result, model)[-1] == pytest.approx(weight(model), rel=1e-6)


@each_option
def test_an_arch_falls_below_heymans_thickness_and_stands_above_it(options):
    thin, thick = arch(0.97 * HEYMAN), arch(1.02 * HEYMAN)
    assert moved(ph.simulate(thick, 10, times=2, **options), thick.bodies) < 1e-6
    fall = ph.simulate(thin, 3, times=2, **options)
    assert moved(fall, thin.bodies) > 0.5


def test_a_long_row_slides_as_one():
    """All 160 of its points on the floor slide, with friction that follows their loads."""
    model, count, push = on_floor(friction=0.3), 40, 200.0
    row = [block(model, (0.2, 0.2, 0.1), (0.2 * k, 0, 0.05)) for k in range(count)]
    model.add(ph.Force(row[0], (push, 0, 0)))
    result = ph.simulate(model, 0.5, step=0.002, times=2)
    travel = 0.5 * (push / count - 0.3 * G) * 0.5**2
    for body in row:
        assert result.final[body].position - body.position == pytest.approx([travel, 0, 0], abs=1e-8)


def test_a_tall_tower_tips_as_one_body_would():
    """A push at its top opens its lowest joint alone, as its weight holds no other against the push's moment."""
    model, solid = tower(40, 1e3), structures.on_floor()
    parts = [ph.Part(slab.shape, slab.position) for slab in model.bodies]
    masses, heights = np.array([(slab.mass, slab.position[2]) for slab in model.bodies]).T
    mass, middle = masses.sum(), masses @ heights / masses.sum()
    about_y = masses @ (1.01 / 12 + (heights - middle) ** 2)
    whole = ph.RigidBody(
        shape=ph.Compound(parts[:1]),
        mass=mass,
        center_of_mass=(0, 0, middle),
        inertia=(about_y, about_y, mass / 6),
    )
    push = 1.01 * mass * G * 0.5 / heights[-1]
    model.add(ph.Force(model.bodies[-1], (push, 0, 0)))
    solid.add(ph.Force(solid.add(whole).at((0, 0, heights[-1])), (push, 0, 0)))
    top, expected = (
        ph.simulate(own, 0.5, step=0.002, times=2).final[own.bodies[-1]] for own in (model, solid)
    )
    assert top.angular_velocity[1] > 1e-3
    assert top.angular_velocity == pytest.approx([0, expected.angular_velocity[1], 0], abs=1e-7)


@pytest.mark.parametrize("seed", range(2))
def test_boxes_that_wedge_each_other_keep_their_ledger(seed):
    model, rng = on_floor(friction=1.5), np.random.default_rng(seed)
    for normal in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)):
        model.add(ph.Obstacle(ph.Plane(normal, -0.3 * np.array(normal))))
    for k in range(12):
        turned = rng.normal(size=4)
        sides, mass = rng.uniform(0.1, 0.3, 3), 1e3 ** rng.uniform()
        block(
            model, sides, (0, 0, 0.3 + 0.55 * k), mass=mass, quaternion_wxyz=turned / np.linalg.norm(turned)
        )
    result = ph.simulate(model, 2, step=0.002, times=21)
    assert np.abs(result.energy.residual).max() < 0.01 * result.energy.dissipated[-1]
