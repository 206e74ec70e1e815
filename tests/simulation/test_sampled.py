"""Discrete time against the matrix exponential, and noise against its distribution."""

import numpy as np
import pytest
from rigs import close
from scipy import stats
from scipy.linalg import expm

import polhode as ph

MASS, STIFFNESS, DAMPING, PERIOD, GAINS = 2.0, 8.0, 0.3, 0.05, (12.0, 3.0, 5.0)


def plant(delay=0.0, period=PERIOD, **joint):
    """Under PID control, whose value is the effort and the integral."""
    model = ph.Model()
    cart = model.add(ph.RigidBody("cart", mass=MASS, inertia=(1, 1, 1)))
    slide = model.add(ph.Prismatic(model.ground, cart, name="slide", **joint))
    model.add(ph.JointSpringDamper(slide, stiffness=STIFFNESS, damping=DAMPING))

    def pid(t, value, j):
        integral = value[1] + period * (1 - j.coordinate)
        return GAINS[0] * (1 - j.coordinate) - GAINS[1] * j.rate + GAINS[2] * integral, integral

    control = model.add(
        ph.Sampled(pid, period=period, initial=(0, 0), reads=[slide], delay=delay, name="pid")
    )
    model.add(ph.Actuator(slide, lambda t, j, c: c.value[0], reads=[control]))
    return model


def exactly(count, delay=0.0):
    """The coordinate and the effort at the first instants."""
    A = np.array([[0, 1, 0], [-STIFFNESS / MASS, -DAMPING / MASS, 1 / MASS], [0, 0, 0]])
    whole, part = divmod(round(delay / PERIOD, 9), 1)
    x, integral, efforts, rows = np.zeros(2), 0.0, [0.0] * (int(whole) + 1), []
    for _ in range(count):
        integral += PERIOD * (1 - x[0])
        efforts.append(GAINS[0] * (1 - x[0]) - GAINS[1] * x[1] + GAINS[2] * integral)
        early, late = efforts[-2 - int(whole)], efforts[-1 - int(whole)]
        rows.append((x[0], early if part else late))
        for effort, share in ((early, part), (late, 1 - part)):
            x = (expm(A * share * PERIOD) @ np.r_[x, effort])[:2]
    return np.array(rows).T


@pytest.mark.parametrize("formulation", ["tree", "absolute"])
@pytest.mark.parametrize("delay", [0.0, 0.02, 0.05, 0.13])
def test_a_sampled_plant_follows_its_matrix_exponential(delay, formulation):
    result = ph.simulate(plant(delay), 3.0, times=61, formulation=formulation)
    coordinate, effort = exactly(61, delay)
    close(result["slide"].coordinate, coordinate, 1e-9)
    close(result["pid"].value[:, 0], effort, 1e-8)
    close(result.energy.residual, 0, 1e-8)


@pytest.mark.parametrize(
    ("options", "within"),
    [
        ({"method": "radau"}, 1e-8),
        ({"method": "rk4", "step": 0.003}, 1e-9),
        ({"step": 0.0007}, 2e-5),
        ({"method": "symplectic", "step": 0.001}, 2e-5),
        ({"method": "moreau", "step": 0.001}, 2e-5),
        ({"method": "moreau", "step": 0.0007}, 2e-5),
        ({"method": "moreau"}, 2e-5),
    ],
)
def test_every_method_keeps_the_instants(options, within):
    """A sample that came one step late would be off by 1e-3."""
    result = ph.simulate(plant(0.02), 3.0, times=61, **options)
    close(result["slide"].coordinate, exactly(61, 0.02)[0], within)


def test_a_run_goes_on_to_the_same_bits_with_values_on_their_way(tmp_path):
    model = plant(0.13)
    whole = ph.simulate(model, 1.0, times=2).final
    ph.simulate(model, 0.41, times=2).final.save(tmp_path / "state.h5")
    resumed = ph.simulate(model, 1.0, start=ph.load(tmp_path / "state.h5"), times=2).final
    live = ph.Simulation(model)
    for _ in range(8):
        live.advance(0.125)
    for state in (resumed, live.state):
        close(state["slide"].rate, whole["slide"].rate, 0)
        close(state["pid"].value, whole["pid"].value, 0)


def test_a_run_to_a_file_has_the_values(tmp_path):
    result = ph.simulate(plant(0.02), 3.0, times=61, file=tmp_path / "run.h5")
    for run in (result, ph.load(tmp_path / "run.h5")):
        close(run["pid"].value[:, 0], exactly(61, 0.02)[1], 1e-8)


def test_a_sweep_over_the_delay():
    delay, delays = ph.Parameter("delay", 0.05), [0.0, 0.02, 0.05, 0.13, 0.01]
    found = ph.sweep(plant(delay), 3.0, {delay: delays}, times=61)
    close(found["slide"].coordinate, [exactly(61, own)[0] for own in delays], 1e-9)


def test_one_that_reads_another_sees_its_value_of_the_same_instant():
    model = plant()
    clock = model.add(ph.Sampled(lambda t, _: t, period=0.1))
    twice = model.add(ph.Sampled(lambda t, _, c: 2 * c.value, period=0.2, reads=[clock]))
    result = ph.simulate(model, 1.0, times=11)
    close(result[twice].value, 0.4 * (np.arange(11) // 2), 1e-15)


def test_a_function_that_gives_nan_is_named():
    model = plant()
    model.add(ph.Sampled(lambda t, _: np.sqrt(0.25 - t), period=0.1, name="root"))
    with pytest.raises(ph.SolverError, match=r"t = 0.3 s, Sampled 'root' gives NaN") as caught:
        ph.simulate(model, 1.0)
    close(caught.value.result.t[-1], 0.3, 1e-12)


def test_a_function_that_cannot_be_compiled_is_called_at_its_instants():
    model = plant()
    steps = model.add(ph.Sampled(lambda t, value: value + len(f"{float(t):.1f}"), period=0.1))
    with pytest.warns(ph.SlowFunctionWarning):
        result = ph.simulate(model, 0.5, times=6)
    close(result[steps].value, 3 * np.arange(1, 7), 0)


@pytest.mark.parametrize("analysis", [ph.solve_static, ph.linearize, ph.modes, ph.Model.ode])
def test_analyses_in_continuous_time_refuse_it(analysis):
    with pytest.raises(ph.ModelError, match="Sampled 'pid' acts"):
        analysis(plant())


def test_noise_is_normal_and_independent_and_follows_its_seed():
    model, seed = plant(), ph.Parameter("seed", 7)
    noises = [
        model.add(ph.Noise(*args, period=1e-3, seed=own))
        for *args, own in (((1, 3), seed), (1, None), (1, None))
    ]
    first = ph.simulate(model, 5.0, times=5001)
    values = np.column_stack([first[noise].value for noise in noises]) / (1, 3, 1, 1)
    assert all(stats.kstest(column, "norm").pvalue > 0.01 for column in values.T)
    close(np.corrcoef(np.hstack([values[1:], values[:-1]]).T), np.eye(8), 0.05)
    later = ph.simulate(model, 5.0, start=ph.simulate(model, 2.0005).final, step=1e-3)
    close(later.final[noises[0]].value, first.final[noises[0]].value, 0)
    seed.value = 8
    assert (ph.simulate(model, 5.0).final[noises[0]].value != first.final[noises[0]].value).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ph.Sampled(lambda t, v: 0, period=0), "period is 0"),
        (lambda: ph.Sampled(lambda t, v: 0, period=1e-6, delay=1), "which is the limit"),
        (lambda: ph.Sampled(lambda t, v: 0, period=1, reads=[3]), "reads holds 3"),
        (lambda: ph.Noise(-1, period=1), "cannot be negative"),
        (lambda: ph.Noise(1, period=1, seed=0.5), "whole number"),
    ],
)
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ph.ModelError, match=message):
        make()


def lifted(formulation, lift):
    model = ph.Model(gravity=(0, 0, -9.81))
    floor = model.add(ph.Obstacle(ph.Plane()))
    box = model.add(ph.RigidBody(shape=ph.Box(0.2, 0.2, 0.2), mass=1, position=(0, 0, 0.1)))
    if formulation == "tree":
        model.add(ph.Prismatic(model.ground, box, at=(0, 0, 0.1), axis=(0, 0, 1)))
    model.add(ph.Contact(friction=0.5, jointed=True))
    load = model.add(ph.Sampled(lambda t, value: lift - value, period=0.01))
    model.add(ph.Force(box, lambda t, _, s: (0, 0, s.value), reads=[load]))
    return model, floor, box, load


@pytest.mark.parametrize("step", [None, 0.002])
@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_at_an_instant_the_contact_forces_answer_the_new_value(formulation, step):
    model, floor, box, load = lifted(formulation, 5.0)
    model.add(ph.Event(lambda t, b: abs(b.acceleration[2]) > 2, reads=[box]))
    result = ph.simulate(model, 0.1, times=11, step=step)
    close(result[floor, box].force[:, 2], 9.81 - result[load].value, 1e-5)
    assert result.stats.formulation == formulation and not len(result.events["time"])


@pytest.mark.parametrize("step", [None, 0.002])
@pytest.mark.parametrize("formulation", ["tree", "absolute"])
def test_samples_at_the_instants_change_no_step(formulation, step):
    model, _, box, _ = lifted(formulation, 15.0)  # It hops.
    sparse, dense = (ph.simulate(model, 0.105, times=times, step=step) for times in (2, 22))
    assert (sparse.final[box].velocity == dense.final[box].velocity).all() and dense[box].velocity.any()
    assert sparse.stats.evaluations == dense.stats.evaluations


def test_a_period_that_is_too_short_is_named():
    with pytest.raises(ph.SolverError, match=r"Give Sampled.* a longer period"):
        ph.simulate(plant(period=1e-12), 1.0)
