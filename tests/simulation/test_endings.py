"""A run ends with an error if it must, soon and by name; and never for a fault that is not there."""

from dataclasses import dataclass

import numpy as np
import pytest
from rigs import G, close, held_body, oscillator

import polhode as ph


def run_up(t):
    return 200 * (t - 0.05 * (1 - np.exp(-t / 0.05)))


@pytest.mark.parametrize(
    ("path", "spin"),
    [
        (run_up, 200 * (1 - np.exp(-8))),
        (lambda t: 2500 * t**3 / 3 if t < 0.2 else 20 / 3 + 100 * (t - 0.2), 100),
    ],
    ids=["exponential", "branch"],
)
def test_a_smooth_motion_is_no_jump_while_a_contact_lasts(path, spin):
    model = ph.Model()
    a, b = model.add(ph.PlanarBody(mass=1, inertia=1e-3)), model.add(ph.PlanarBody(mass=3, inertia=0.01))
    model.add(ph.Motion(model.add(ph.Revolute(model.ground, a)), path))
    model.add(ph.Revolute(a, b, limits=(-2e-3, 2e-3), restitution=0.5))
    close(ph.simulate(model, 0.4).final[b].spin, spin, 5e-4)


def driven_with_friction(path):
    model = ph.Model(gravity=(0, -G))
    a = model.add(ph.PlanarBody(mass=1, inertia=1e-3))
    b = model.add(ph.PlanarBody(mass=3, inertia=0.01, position=(0.1, 0)))
    hinge = model.add(ph.Revolute(model.ground, a))
    model.add(ph.Revolute(a, b, at=(0.05, 0), friction=0.1))
    model.add(ph.Motion(hinge, path))
    return model, hinge


def test_a_smooth_motion_may_branch_while_a_contact_lasts():
    model, hinge = driven_with_friction(lambda t: 50 * t**3 if t < 0.3 else 1.35 + 13.5 * (t - 0.3))
    close(ph.simulate(model, 0.5).final[hinge].coordinate, 4.05, 1e-9)


def test_a_true_jump_is_refused_while_a_contact_lasts():
    model, _ = driven_with_friction(lambda t: 50 * t**3 if t < 0.3 else 1.35 + 10 * (t - 0.3))
    with pytest.raises(ph.SolverError, match=r"t = 0\.3 s, Motion.*jump"):
        ph.simulate(model, 0.5)


@pytest.mark.parametrize("options", [{}, {"formulation": "absolute"}, {"method": "radau"}])
def test_a_branch_that_blows_up_past_its_guard_is_no_dead_point(options):
    model = ph.Model()
    wheel, pinion = (
        model.add(ph.Revolute(model.ground, model.add(ph.PlanarBody(mass=3, inertia=0.01)))) for _ in "ab"
    )
    model.add(ph.Motion(pinion, run_up))

    def tooth(t, b, a):
        d, v, h = 0.03 * a.coordinate + 0.06 * b.coordinate, 0.03 * a.rate + 0.06 * b.rate, 1.2e-4
        c = 2e3 * min((abs(d) - h) / 1e-6, 1)
        return -0.06 * (
            max(1e8 * (d - h) + c * v, 0) if d > h else min(1e8 * (d + h) + c * v, 0) if d < -h else 0.0
        )

    model.add(ph.Actuator(wheel, tooth, reads=[pinion]))
    close(ph.simulate(model, 0.02, **options).final[wheel].rate, -32.84386, 1e-5)


def test_a_force_that_blows_up_beside_a_motion_is_no_dead_point():
    model, slider, _ = oscillator(stiffness=0.0, speed=1.0)
    model.add(ph.Force(slider, lambda t, m: (m.velocity[0] ** 3, 0, 0)))
    model.add(
        ph.Motion(model.add(ph.Revolute(model.ground, model.add(ph.PlanarBody(mass=3, inertia=1)))), run_up)
    )
    with pytest.raises(ph.SolverError, match="grows without bound"):
        ph.simulate(model, 2.0)


@pytest.mark.parametrize("options", [{}, {"method": "radau"}, {"method": "alpha"}, {"formulation": "tree"}])
@pytest.mark.parametrize("speed", [1.0, 0.0], ids=["sliding", "at rest"])
def test_friction_along_the_unit_velocity_is_named_once_it_sticks(speed, options):
    model = ph.Model()
    puck = model.add(ph.PointMass(mass=1, velocity=(0.6 * speed, 0.8 * speed, 0)))
    model.add(ph.Force(puck, (0.5 * (1 - speed), 0, 0), name="push"))
    model.add(ph.Force(puck, lambda t, m: -2 * ph.unit(m.velocity), name="rubbing"))
    with pytest.raises(ph.SolverError, match=r"'rubbing' switches back and forth.*friction=") as caught:
        ph.simulate(model, 10.0, **options)
    close(caught.value.result.final[puck].position, (0.15 * speed, 0.2 * speed, 0), 1e-6)
    assert caught.value.result.stats.steps < 200_000


def test_a_world_that_sticks_on_a_jump_fails_alone():
    model, speed = ph.Model(), ph.Parameter("speed", 1.0)
    puck = model.add(ph.PointMass(mass=1, velocity=(0.6 * speed, 0.8 * speed, 0)))
    model.add(ph.Force(puck, lambda t, m: -2 * ph.unit(m.velocity), name="rubbing"))
    runs = ph.sweep(model, 1.0, values={speed: [1.0, 5.0]})
    assert runs.failed.tolist() == [True, False] and "'rubbing' switches" in runs.failures[0]
    close(runs.final[puck].velocity[1], (1.8, 2.4, 0), 1e-9)


def test_steps_that_a_stiff_spring_holds_down_for_ever_are_named():
    model, slider, _ = oscillator(speed=1.0)
    tiny = model.add(ph.Slider(mass=1e-9, position=(2, 0, 0), velocity=1.0))
    model.add(ph.SpringDamper(slider, tiny, stiffness=1e12, name="wire"))
    model.add(ph.Force(tiny, (1e3, 0, 0)))
    with pytest.raises(ph.SolverError, match=r"steps are down to.*'wire'") as caught:
        ph.simulate(model, 10.0)
    assert caught.value.result.stats.steps < 500_000


def test_fast_small_ringing_is_not_taken_for_a_collapse():
    """Its steps move nothing by more than a millionth of the model."""
    model, slider, _ = oscillator(stiffness=2e12, speed=1e-2)
    result = ph.simulate(model, 0.3, method="rk")
    assert result.stats.steps > 250_000
    close(result.final[slider].velocity[0], 1e-2 * np.cos(3e5), 1e-5)


def hanging_cable(pins, **shape):
    model = ph.Model(gravity=(0, -G))
    cable = model.add(ph.Cable2D(end=(2, 0), **shape))
    for x in pins:
        model.add(ph.Revolute(model.ground, cable, at=(x, 0)))
    return model, cable


def test_a_cable_between_two_pins_is_in_no_singular_position():
    section = ph.Section(mass_per_length=0.055, axial_stiffness=1e5, bending_stiffness=1e-4)
    model, cable = hanging_cable((0, 2), through=(1, -0.5), elements=24, damping=1e-3, section=section)
    result = ph.simulate(model, 1.0, progress=_within(5000))
    assert result.stats.steps < 1200
    close(result.final[cable.at(cable.length / 2)].position[0], 1, 1e-6)
    close(result.energy.residual, 0, 1e-5)


def _within(calls):
    """A run reports about twenty times a second: this ends one that crawls."""
    left = iter(range(calls))
    return lambda t: next(left)


def test_a_fine_cable_takes_no_more_steps_than_a_coarse_one_by_much():
    """Until the waves from its sudden release have died down, which is where it would stall."""
    section = ph.Section.circle(0.005, young=1e8, density=1000)
    coarse, fine = (
        ph.simulate(
            hanging_cable((0,), elements=count, section=section)[0], 0.01, times=2, progress=_within(5000)
        )
        for count in (700, 2000)
    )
    assert fine.stats.steps < 1.3 * coarse.stats.steps
    close(fine.energy.kinetic[-1] / coarse.energy.kinetic[-1], 1, 1e-6)


@pytest.mark.parametrize("options", [{}, {"method": "radau"}, {"step": 1e-2}])
@pytest.mark.parametrize("axis", [(0, 0, 1), (0.6, 0, 0.8)])
def test_a_bushing_refuses_half_a_turn(axis, options):
    """The angle is 4 sin t."""
    model, body = held_body(angular_velocity=4 * np.array(axis))
    model.add(ph.Bushing(model.ground, body, stiffness=1.0, name="mount"))
    with pytest.raises(ph.SolverError, match=r"'mount' is turned by half a turn.*Revolute") as caught:
        ph.simulate(model, 2.0, **options)
    result = caught.value.result
    close(result.t[-1], np.arcsin(np.pi / 4), options.get("step", 1e-4))
    close(result[body].angular_velocity @ axis, 4 * np.cos(result.t), 1e-4)


@pytest.mark.parametrize("tilt", [0, 100])
def test_a_bushing_may_spin_about_an_axis_with_no_stiffness(tilt):
    model, body = held_body(angular_velocity=(0, 0, 4))
    model.add(ph.Bushing(model.ground, body, stiffness=(1, 1, 1, tilt, tilt, 0)))
    close(ph.simulate(model, 5.0).final[body].angular_velocity, (0, 0, 4), 1e-9)


def stiff_floor():
    model = ph.Model(gravity=(0, 0, -G))
    ball = model.add(ph.PointMass(mass=1, position=(0, 0, 0.2)))
    corners = [(-1, -1, 0), (2, -1, 0), (-1, 2, 0)]
    model.add(ph.SphereTriangleContact(ball, model.ground, radius=0.1, corners=corners, stiffness=1e10))
    return model


def stiff_law():
    model, slider, _ = oscillator(stiffness=0.0, speed=1.0)
    model.add(ph.Force(slider, lambda t, m: (-2e7 * (m.position[0] - 1), 0, 0)))
    return model


def stiff_beside_friction():
    model = ph.Model()
    block = model.add(ph.RigidBody(mass=1, inertia=(1, 1, 1), velocity=(1, 0, 0)))
    model.add(ph.JointSpringDamper(model.add(ph.Prismatic(model.ground, block, friction=0.1)), stiffness=1e7))
    return model


@pytest.mark.parametrize(
    ("build", "options"),
    [
        (stiff_floor, {"method": "symplectic"}),
        (stiff_floor, {"method": "rk4"}),
        (lambda: oscillator(stiffness=2e7, speed=1.0)[0], {"method": "symplectic"}),
        (lambda: oscillator(stiffness=2e7, speed=1.0)[0], {"method": "rk4", "formulation": "tree"}),
        (stiff_law, {"method": "rk4"}),
    ],
)
def test_a_fixed_step_that_diverges_is_an_error_with_the_run_so_far(build, options):
    with pytest.raises(ph.SolverError, match=r"diverged.*shorter step") as caught:
        ph.simulate(build(), 0.2, step=1e-3, **options)
    assert 0 < caught.value.result.t[-1] < 0.2


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_a_stiff_spring_beside_friction_is_implicit(formulation):
    """It rings at 3 radians a step, with the 0.5 J that it began with."""
    energy = ph.simulate(stiff_beside_friction(), 0.2, step=1e-3, times=201, formulation=formulation).energy
    assert np.abs(energy.residual).max() < 1e-6 and 0.49 < energy.total[-1] < 0.5


def test_an_undamped_implicit_step_that_gains_energy_in_contacts_is_an_error():
    """The ball has 1 J to bounce with."""
    with pytest.raises(ph.SolverError, match="diverged") as caught:
        ph.simulate(stiff_floor(), 60.0, step=1e-3, spectral_radius=1)
    assert caught.value.result.energy.residual.max() < 1000


@dataclass
class Catch(ph.ForceElement):
    """A spring of 100 N/m whose rest jumps by 0.1 m, and later back."""

    until: float

    def energy(self, a, b, t):
        return 50 * (b.position[0] - (1.1 if 0.1005 < t < self.until else 1.0)) ** 2


@pytest.mark.parametrize("options", [{}, {"method": "rk4"}, {"method": "rk4", "formulation": "tree"}])
@pytest.mark.parametrize("until", [0.2005, 2.0])
def test_energy_that_a_law_switches_in_is_no_divergence(until, options):
    model = ph.Model()
    slider = model.add(ph.Slider(mass=1, position=(1, 0, 0)))
    model.add(Catch(model.ground, slider, until))
    expected = 1 + 0.1 * (1 - np.cos(10 * 0.8995)) - 0.1 * (1 - np.cos(10 * (1 - until))) * (until < 1)
    close(ph.simulate(model, 1.0, step=1e-3, **options).final[slider].position[0], expected, 1e-3)


def test_a_world_that_diverges_fails_alone():
    stiffness = ph.Parameter("stiffness", 1.0)
    model, slider, _ = oscillator(stiffness=stiffness, speed=1.0)
    runs = ph.sweep(model, 0.05, values={stiffness: [200, 2e7]}, method="rk4", step=1e-3)
    assert runs.failed.tolist() == [False, True] and "diverged" in runs.failures[1]
    close(runs.final[slider].velocity[0, 0], np.cos(0.5), 1e-8)


@pytest.mark.parametrize("radius", [0.0, 0.9, 1.0])
@pytest.mark.parametrize("load", [lambda t: 1e6, lambda t: 1e6 * (t > 0.05) + t, lambda t: 1e8 * t**3])
def test_what_a_long_implicit_step_cannot_resolve_is_no_divergence(load, radius):
    model, slider, _ = oscillator(stiffness=1e10)
    model.add(ph.Force(slider, lambda t, m: (load(t), 0, 0)))
    result = ph.simulate(model, 0.5, step=1e-3, spectral_radius=radius, times=501)
    close(
        result[slider].position[-100:, 0].mean() - 1, np.mean([load(t) for t in result.t[-100:]]) / 1e10, 2e-6
    )


def test_a_motion_that_truly_grows_is_no_divergence():
    model, slider, _ = oscillator(stiffness=0.0, speed=1.0)
    model.add(ph.Force(slider, lambda t, m: (2 * 30 * m.velocity[0], 0, 0)))
    result = ph.simulate(model, 1.0, step=1e-3, method="rk4")
    close(result.final[slider].velocity[0] / np.exp(30), 1, 1e-6)


def test_a_live_run_that_sticks_on_a_jump_is_named_too():
    model = ph.Model()
    puck = model.add(ph.PointMass(mass=1, velocity=(0.6, 0.8, 0)))
    model.add(ph.Force(puck, lambda t, m: -2 * ph.unit(m.velocity), name="rubbing"))
    live = ph.Simulation(model)
    live.advance(0.4999)
    with pytest.raises(ph.SolverError, match="'rubbing' switches"):
        for _ in range(100):
            live.advance(1e-4)


def test_a_run_that_sticks_on_a_jump_is_named_while_a_contact_lasts():
    model = ph.Model(gravity=(0, 0, -G))
    model.add(ph.Obstacle(ph.Plane()))
    model.add(ph.Contact())
    ball = model.add(ph.RigidBody(shape=ph.Sphere(0.1), mass=1, position=(0, 0, 0.1), velocity=(0.6, 0.8, 0)))
    model.add(ph.Force(ball, lambda t, m: -2 * ph.unit(m.velocity), name="rubbing"))
    with pytest.raises(ph.SolverError, match="'rubbing' switches"):
        ph.simulate(model, 10.0)


def test_a_cylinder_that_is_driven_out_of_its_oil_is_named():
    """The rod's chamber and its hose hold oil for a travel of 0.4 m."""
    model = ph.Model()
    oil = {"bulk_modulus": 1e9, "nominal_flow": 1e-6, "supply_pressure": 1e7, "pressures": (1e6, 1e6)}
    sizes = {"areas": (1e-3, 1e-3), "hose_volumes": (1e-4, 1e-4), "retracted_length": 1, "stroke": 0.3}
    load = model.add(ph.Slider(mass=10, position=(1.1, 0, 0)))
    ram = model.add(ph.HydraulicActuator(model.ground, load, valves=(1, -1), name="ram", **oil, **sizes))
    with pytest.raises(ph.SolverError, match=r"'ram' is so far past its stroke.*limits=") as caught:
        ph.simulate(model, 1.0)
    close(caught.value.result.final[ram].travel, 0.4, 1e-6)


@pytest.mark.filterwarnings("ignore::polhode.SlowFunctionWarning")
def test_a_callback_that_sticks_on_its_jump_is_named_within_a_few_thousand_steps():
    model, slider, _ = oscillator(speed=1.0)
    model.add(ph.Force(slider, lambda t, m: (-10 * np.sign(float(m.velocity[0])), 0, 0), name="rubbing"))
    with pytest.raises(ph.SolverError, match="'rubbing' switches") as caught:
        ph.simulate(model, 5.0)
    assert caught.value.result.stats.steps < 5000
