import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from rigs import close

import polhode as ph
from polhode.gym import Env, VectorEnv

DT = 0.1


def task(**changes):
    """A mass that is pushed along z, and seen through noise."""
    model, mass = ph.Model(), ph.Parameter("mass", 1.0)
    body = model.add(ph.RigidBody("body", shape=ph.Box(0.2, 0.2, 0.2), mass=mass))
    slide = model.add(ph.Prismatic(model.ground, body, name="slide"))
    noise = model.add(ph.Noise(1.0, period=DT))
    options = {
        "dt": DT,
        "inputs": [slide],
        "outputs": [(slide, "coordinate"), (slide, "rate"), (noise, "value")],
        "bounds": (-1, 1),
        "reward": lambda y, u: y[..., 1] - u[..., 0] ** 2,
        "terminated": lambda y: y[..., 1] > 0.25,
        "reset": lambda random: (
            model.state(coordinates={slide: random.normal()}),
            {mass: random.uniform(1, 2)},
        ),
        "duration": 0.7,
        "size": (64, 48),
    }
    return {"model": model} | options | changes


def test_gymnasiums_own_check_passes():
    def make(render_mode=None):
        return Env(**task(render_mode=render_mode))

    check_env(gymnasium.make(EnvSpec("Push-v0", make), render_mode="rgb_array").unwrapped)


def test_an_episode_follows_newtons_law_until_it_ends():
    env = Env(**task(reset=lambda random: {"mass": 2.0}))
    for action, force, steps, ends in ((5.0, 1.0, 6, [True, False]), (-0.5, -0.5, 7, [False, True])):
        env.reset()
        found = [env.step(np.array([action], np.float32)) for _ in range(steps)]
        t = DT * np.arange(1, steps + 1)
        close([y[0] for y, *_ in found], force * t**2 / 4, 1e-12)
        close([reward for _, reward, *_ in found], force * t / 2 - force**2, 1e-12)
        assert [*found[-1][2:4]] == ends and not any(any(step[2:4]) for step in found[: steps - 2])


def test_a_vector_env_steps_as_gymnasiums_own_does_with_single_ones():
    own = task(reset=None)
    own["outputs"].pop()
    fast, slow = VectorEnv(num_envs=3, **own), gymnasium.vector.SyncVectorEnv([lambda: Env(**own)] * 3)
    assert (fast.action_space, fast.observation_space) == (slow.action_space, slow.observation_space)
    close(fast.reset()[0], slow.reset()[0], 0)
    ends = np.zeros(2)
    for k, actions in enumerate(np.random.default_rng(0).uniform(-0.5, 1.5, (40, 3, 1))):
        ours, theirs = fast.step(actions), slow.step(actions)
        for found, wanted in zip(ours[:4], theirs, strict=False):
            close(found, wanted, 1e-14)
        ends += np.sum(ours[2:4], axis=1)
        if k == 20:
            close(*(x.reset(options={"reset_mask": np.arange(3) == 1})[0] for x in (fast, slow)), 1e-14)
    assert ends.all()


def test_a_seed_repeats_the_episodes_and_the_worlds_differ():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(VectorEnv(num_envs=4, **task()))

    def run(seed):
        return np.array([envs.reset(seed=seed)[0], *(envs.step(np.ones((4, 1)))[0] for _ in range(12))])

    first, other, again = map(run, (1, 2, 1))
    assert (first == again).all() and (first[..., 2] != other[..., 2]).all() and envs.episode_count >= 8
    assert len(np.unique(first[..., 2])) == first[..., 2].size


def test_an_episode_whose_run_fails_is_truncated():
    own, end = task(reset=None, terminated=None), ph.Parameter("end", 9.0)
    own["model"].add(ph.Actuator(own["model"]["slide"], lambda t, j: np.sqrt(end - t)))
    envs = VectorEnv(num_envs=2, values={end: [9, 0.15]}, **own)
    envs.reset()
    before, (y, rewards, terminated, truncated, info), after = (envs.step(np.zeros((2, 1))) for _ in range(3))
    assert (
        truncated.tolist() == info["_failure"].tolist() == [False, True] and "t = 0.15" in info["failure"][1]
    )
    assert (y[1] == before[0][1]).all() and rewards[1] == 0 < rewards[0] and not terminated.any()
    assert not after[0][1, :2].any() and not after[4]


def test_pictures_show_each_world():
    camera = ph.Camera((0, -6, 0), (0, 0, 0))
    envs = VectorEnv(num_envs=2, render_mode="rgb_array", camera=lambda state: camera, **task(reset=None))
    envs.reset()
    assert (np.array_equal(*envs.render()), envs.render()[0].shape) == (True, (48, 64, 3))
    for _ in range(7):
        envs.step(np.array([[0.0], [-1.0]]))
    assert not np.array_equal(*envs.render())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dt": 0}, "dt is 0"),
        ({"bounds": (1, -1)}, "low below its high"),
        ({"bounds": 1}, r"\(low, high\)"),
        ({"reward": 3}, "Give a function"),
        ({"render_mode": "human"}, "rgb_array"),
        ({"reward": lambda y, u: y[0]}, "one number for each of the 2 worlds"),
        ({"reset": lambda random: 3}, "Return a State"),
        ({"reset": lambda random: {"mass": -1}}, "could not start.*mass is -1"),
        ({"inputs": [("body", "force")]}, r"action has the shape \(2, 1\)"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ph.ModelError, match=message):
        envs = VectorEnv(num_envs=2, **task(**changes))
        envs.reset()
        envs.step(np.zeros((2, 1)))


def test_the_package_does_without_gymnasium():
    code = "import sys; sys.modules['gymnasium'] = None; import polhode; print('fine'); import polhode.gym"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "fine\n" and "polhode[gym]" in run.stderr


def test_one_reward_for_all_worlds_is_refused():
    envs = VectorEnv(num_envs=3, **task(reward=lambda y, u: -np.sum(y**2)))
    envs.reset(seed=0)
    with pytest.raises(ph.ModelError, match="one number for each of the 3 worlds"):
        envs.step(np.zeros((3, 1)))


def test_an_episode_that_a_step_cannot_begin_is_truncated():
    masses = iter([1, 1, -1, 1, 1, 1, 1])
    envs = VectorEnv(num_envs=2, **task(duration=DT, reset=lambda random: {"mass": next(masses)}))
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((2, 1))) for _ in range(5)]
    assert steps[2][4]["_failure"].tolist() == [True, False] and "mass is -1" in steps[2][4]["failure"][0]
    assert not steps[4][4] and np.isfinite([y for y, *_ in steps]).all()
