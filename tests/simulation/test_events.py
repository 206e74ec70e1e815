"""Events against closed forms: the instant of a break, and the loss of a latch."""

import numpy as np
import pytest
from rigs import G, close
from scipy.integrate import quad

import polhode as ph

METHODS = [
    ({}, 1e-8),
    ({"method": "radau"}, 1e-6),
    ({"step": 1e-3}, 2e-4),
    ({"step": 1e-3, "method": "moreau"}, 2e-4),
]


def shackle(limit=2 * 3 * G):
    """A bob of 3 kg falls from level on a rod of 1 m, which pulls with 3 m g sin θ."""
    model = ph.Model(gravity=(0, 0, -G))
    bob = model.add(ph.PointMass("bob", mass=3, position=(1, 0, 0)))
    rod = model.add(ph.Distance(model.ground, bob, name="rod"))
    model.add(ph.Event(lambda t, r: ph.norm(r.force) > limit, reads=[rod], release=[rod], name="break"))
    return model


@pytest.mark.parametrize(("options", "within"), METHODS)
def test_a_shackle_breaks_at_its_load(options, within):
    result = ph.simulate(shackle(), 0.8, **options)
    angle = np.arcsin(2 / 3)
    instant = quad(lambda u: 2 * u / np.sqrt(2 * G * np.sin(u * u)), 0, np.sqrt(angle))[0]
    close(result.events["time"], [instant], within)
    speed, flight = np.sqrt(2 * G * np.sin(angle)), 0.8 - instant
    x, z = np.cos(angle) - speed * np.sin(angle) * flight, -np.sin(angle) - speed * np.cos(angle) * flight
    close(result.final["bob"].position, (x, 0, z - G * flight**2 / 2), 10 * within)
    close(result["rod"].active, result.t < instant, 0)
    assert not result["rod"].force[result.t > instant].any() and result.events["name"].tolist() == ["break"]
    close(result.energy.residual, 0, 100 * within)


def latching():
    """A puck passes a spinning disc at 0.5 m, and is welded to it there."""
    model = ph.Model()
    disc = model.add(ph.RigidBody("disc", mass=4, inertia=(1, 1, 2), angular_velocity=(0, 0, 1)))
    puck = model.add(
        ph.RigidBody("puck", mass=1, inertia=(0.1,) * 3, position=(-1, 0.5, 0), velocity=(2, 0, 0))
    )
    latch = model.add(ph.Fixed(disc, puck, name="latch"), active=False)
    model.add(ph.Event(lambda t, p: p.position[0] > 0, reads=[puck], engage=[latch], name="catch"))
    return model


@pytest.mark.parametrize(("options", "within"), METHODS)
def test_a_latch_is_a_plastic_impact(options, within):
    result = ph.simulate(latching(), 2.0, **options)
    spin, inertia = 2 * 1 - 0.8 * 0.5 * 2, 2 + 0.1 + 0.8 * 0.5**2
    loss = 1 + 2 - (2**2 / (2 * 5) + spin**2 / (2 * inertia))
    close(result.events["time"], [0.5], 1e-9)
    close(
        [result.events["loss"][0], result["catch"].dissipated[-1], result.energy.dissipated[-1]], loss, within
    )
    close(result.final["puck"].angular_velocity, (0, 0, spin / inertia), within)
    close(np.linalg.norm(result.final["puck"].position - result.final["disc"].position), 0.5, within)
    close(result.momentum - (2, 0, 0), 0, within)
    close(result.energy.residual, 0, within)


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_a_released_spring_loses_its_energy_and_an_engaged_one_takes_work(formulation):
    model = ph.Model()
    cart = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1), velocity=(1, 0, 0)))
    slide = model.add(ph.Prismatic(model.ground, cart))
    spring = model.add(ph.JointSpringDamper(slide, stiffness=4))
    model.add(ph.Event(lambda t, j: j.coordinate > 0.3, reads=[slide], release=spring))
    model.add(ph.Event(lambda t, j: j.coordinate > 1.0, reads=[slide], engage=spring))
    result = ph.simulate(model, 1.5, formulation=formulation)
    first = np.arcsin(0.6) / 2
    close(result.events["time"], [first, first + 0.7 / 0.8], 1e-9)
    close([result.events["loss"], result.events["work"]], [(2 * 0.3**2, 0), (0, 2)], 1e-9)
    close(result.energy.residual, 0, 1e-8)


def thermostat():
    """A cart is pushed back at either end. Each swing takes 4 s."""
    model, push = ph.Model(), ph.Parameter("push", 0.5)
    cart = model.add(ph.PointMass("cart", mass=1))
    model.add(ph.Force(cart, (push, 0, 0)))
    model.add(ph.Event(lambda t, c: c.velocity[0] > 1, reads=[cart], set={push: -0.5}, name="back"))
    model.add(ph.Event(lambda t, c: c.velocity[0] < -1, reads=[cart], set={push: -push}, name="forth"))
    return model, push


def test_an_event_acts_each_time_and_a_state_keeps_what_it_set(tmp_path):
    model, push = thermostat()
    result = ph.simulate(model, 15.0)
    close(result.events["time"], [2, 6, 10, 14], 1e-9)
    assert result.final["back"].count == 2 and push.value == 0.5
    ph.simulate(model, 3.0).final.save(tmp_path / "state.h5")
    saved = ph.load(tmp_path / "state.h5")
    assert saved.parameters == {"push": -0.5}
    close(ph.simulate(model, 15.0, start=saved).final["cart"].position, result.final["cart"].position, 0)
    push.value = 0.25
    close(ph.simulate(model, 5.0, start=model.state()).events["time"], [4], 1e-9)


def test_the_table_is_in_files_and_sweeps_and_live_runs(tmp_path):
    model, push = thermostat()
    ph.simulate(model, 15.0).save(tmp_path / "saved.h5")
    live = ph.Simulation(model)
    for _ in range(5):
        live.advance(3.0)
    runs = ph.load(tmp_path / "saved.h5"), ph.simulate(model, 15.0, file=tmp_path / "run.h5"), live.result
    for run in runs:
        close(run.events["time"], [2, 6, 10, 14], 1e-9)
        assert run.events["name"].tolist() == ["back", "forth"] * 2
    found = ph.sweep(model, 3.0, {push: [0.5, 1.0, 0.25]})
    close(found.final["cart"].velocity[:, 0], [0.5, 0, 0.75], 1e-9)


def test_an_event_sets_a_mass():
    model, mass = ph.Model(gravity=(0, 0, -G)), ph.Parameter("mass", 2.0)
    hook = model.add(ph.RigidBody("hook", mass=mass, inertia=(1, 1, 1)))
    slide = model.add(ph.Prismatic(model.ground, hook, axis=(0, 0, 1)))
    model.add(ph.Actuator(slide, 2 * G))
    model.add(ph.Event(lambda t: t > 1, set={mass: 1.0}))
    result = ph.simulate(model, 2.0)
    close(result.final[slide].rate, G, 1e-8)
    close(result.energy.residual, 0, 1e-7)


@pytest.mark.parametrize("options", [{}, {"step": 1e-3}])
def test_a_trapdoor(options):
    model = ph.Model(gravity=(0, 0, -G))
    box = model.add(ph.RigidBody("box", shape=ph.Box(0.2, 0.2, 0.2), mass=1, position=(0, 0, 1.1)))
    floor, door = (model.add(ph.Obstacle(ph.Plane(), position=(0, 0, z))) for z in (0, 1))
    model.add(ph.Contact(between=(box, floor), friction=0.5))
    upper = model.add(ph.Contact(between=(box, door), friction=0.5))
    model.add(ph.Event(lambda t: t > 0.2503, release=upper))
    landed = model.add(ph.Event(lambda t, pair: pair.force[2] > 1, reads=[(floor, box)]))
    result = ph.simulate(model, 1.0, times=101, **options)
    close(result.events["time"], 0.2503 + np.array([0, np.sqrt(2 / G)]), 3e-3 if options else 1e-6)
    close(result["box"].position[50, 2], 1.1 - G * (0.5 - 0.2503) ** 2 / 2, 1e-6)
    close([result.final["box"].position[2], result.final[landed].count], [0.1, 1], 1e-5)


def test_a_released_joint_loses_its_friction_and_its_limits():
    model = ph.Model(gravity=(G, 0, 0))
    cart = model.add(ph.RigidBody("cart", mass=1, inertia=(1, 1, 1)))
    slide = model.add(ph.Prismatic(model.ground, cart, friction=2 * G, limits=(-1, 0.1)))
    model.add(ph.Event(lambda t: t > 0.5, release=slide))
    close(ph.simulate(model, 1.5).final["cart"].position, (G / 2, 0, 0), 1e-7)


def test_stop_when_reads_a_force():
    model = shackle(1e9)
    result = ph.simulate(
        model, 1.0, stop_when=lambda t, s: s["bob"].proper_acceleration @ s["bob"].position < -2 * G
    )
    close(result.final["bob"].position[2], -2 / 3, 1e-8)


def test_what_cannot_be_done_is_refused_by_name():
    model = latching()
    hinge = model.add(ph.Revolute(model["disc"], model["puck"], name="hinge"), active=False)
    model.add(ph.Event(lambda t: t > 0.1, engage=hinge, name="pin"))
    with pytest.raises(ph.SolverError, match="'pin' engages Revolute 'hinge' across a gap"):
        ph.simulate(model, 1.0)
    with pytest.raises(ph.ModelError, match="Only joints, drivers, forces and contacts"):
        ph.Event(lambda t: t > 1, release=model["puck"])
    model, friction = latching(), ph.Parameter("friction", 0.5)
    model.add(ph.Contact(friction=friction))
    model.add(ph.Event(lambda t: t > 0.1, set={friction: 0}))
    with pytest.raises(ph.ModelError, match=r"cannot set Parameter.'friction'.* Contact"):
        ph.simulate(model, 1.0)
    model = latching()
    model.add(ph.Event(lambda t, j: j.forse[0] > 1, reads=model["latch"]))
    with pytest.raises(ph.ModelError, match="Did you mean force"):
        ph.simulate(model, 1.0)


def test_events_that_undo_each_other_end_the_run():
    model, push = ph.Model(), ph.Parameter("push", 1.0)
    cart = model.add(ph.PointMass(mass=1))
    model.add(ph.Force(cart, (push, 0, 0)))
    model.add(ph.Event(lambda t, c: c.velocity[0] > 1, reads=cart, set={push: -1}))
    model.add(ph.Event(lambda t, c: c.velocity[0] < 1, reads=cart, set={push: 1}))
    with pytest.raises(ph.SolverError, match=r"again and again|back and forth"):
        ph.simulate(model, 2.0)


@pytest.mark.parametrize(
    "when",
    [
        lambda t, h: h.position[2] < 0.45,
        lambda t, h: h.position[2] <= 0.45,
        lambda t, h: t < 3 and not h.position[2] >= 0.45,
        lambda t, h: t > 3 or not h.position[2] > 0.45,
    ],
)
def test_a_body_that_an_event_stops_at_its_threshold_does_not_set_it_off_again(when):
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane()))
    crate = model.add(ph.RigidBody(shape=ph.Box(0.4, 0.4, 0.4), mass=50, position=(0, 0, 0.2)))
    hook = model.add(ph.RigidBody(mass=5, inertia=(0.01,) * 3, position=(0, 0, 1)))
    model.add(ph.Contact(friction=0.6))
    model.add(ph.Force(hook, lambda t, h: (0, 0, 20 * np.sin(9 * t))))
    model.add(ph.Event(when, reads=[hook], engage=model.add(ph.Fixed(hook, crate), active=False)))
    assert len(ph.simulate(model, 2.0).events["time"]) == 1


@pytest.mark.parametrize(
    ("when", "first"),
    [(lambda t, s: s.value > 0, 0), (lambda t, s: s.value >= 1, 0), (lambda t, s: not s.value > 0, 1)],
)
def test_a_value_that_returns_exactly_to_its_threshold_sets_it_off_each_time(when, first):
    model = ph.Model()
    model.add(ph.PointMass(mass=1))
    flag = model.add(ph.Sampled(lambda t, value: 1 - value, period=1))
    model.add(ph.Event(when, reads=[flag]))
    close(ph.simulate(model, 5.5).events["time"], np.arange(first, 6, 2), 0)


def test_a_part_of_a_condition_does_not_cut_fixed_steps():
    model = ph.Model()
    ball = model.add(ph.PointMass(mass=1, velocity=(1, 0, 0)))
    model.add(ph.SpringDamper(model.ground.at((-1, 0, 0)), ball, stiffness=100))
    model.add(ph.Event(lambda t, b: b.velocity[0] > 0 and t > 5, reads=[ball]))
    model.add(ph.Event(lambda t: abs(t - 0.5003) < 1e-6))
    result = ph.simulate(model, 1.0, step=0.01)
    close(result.events["time"], [0.5003 - 1e-6], 1e-11)
    assert result.stats.events <= 2
