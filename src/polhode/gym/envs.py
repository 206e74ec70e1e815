"""Gymnasium's two interfaces."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias, Unpack

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from polhode.api.model import Model
from polhode.arguments import Arguments, shown
from polhode.gym.task import RENDER_MODES, Task, TaskOptions
from polhode.symbolic.scalar import Array

Info: TypeAlias = dict[str, object]


def _refuse_options(options: Mapping[str, object]) -> None:
    if options:
        Arguments("reset").refuse(f"options has {shown([*options])}, which it does not know. Leave that out.")


class Env(gymnasium.Env[Array, Array]):
    """A step holds the action as the model's `inputs` for `dt` seconds, and observes its `outputs`.

    bounds: `(low, high)`, each a number or one for each input. Actions are clipped to them.
    reward: `f(y, u)`, of the outputs after a step and the inputs during it.
    terminated: `f(y)`, which is true when an episode is over.
    duration: in s, after which an episode is truncated.
    reset: `f(random)` draws an episode's start with a NumPy generator: a `State`, `{parameter: value}`, or both.
    render_mode, camera, size: "rgb_array" for pictures. The camera may be a function of the `State`. By default
        each picture is framed anew.

    The other options are those of `Simulation`, and `simulation` is the run, with one world. An episode whose run
    fails, or that a step could not begin, is truncated with no reward, and `info["failure"]` says why.
    """

    def __init__(self, model: Model, **options: Unpack[TaskOptions]) -> None:
        self._task = task = Task("Env", model, None, **options)
        self.simulation, self.render_mode = task.simulation, task.render_mode
        self.action_space, self.observation_space = task.actions, task.observations
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": 1 / task.dt}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Begin an episode, and return its first observation and an empty info."""
        _refuse_options(options or {})
        super().reset(seed=seed)
        return self._task.reset(np.ones(1, bool), self.np_random)[0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, Info]:
        """Return the observation, the reward, whether the episode is terminated or truncated, and the info."""
        y, reward, terminated, truncated, failures = self._task.step(action)
        info: Info = {"failure": failures[0]} if failures else {}
        return y[0], reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Array | None:
        """With `render_mode="rgb_array"`, a picture of the present state."""
        return self._task.pictures()[0] if self.render_mode else None


class VectorEnv(gymnasium.vector.VectorEnv):
    """`num_envs` of `Env`, with its options, as the worlds of one `simulation`.

    `reward` and `terminated` get arrays with a row for each world, and `reset` is called for each new episode.
    A world whose episode has ended begins the next in the following step, which ignores its action.
    """

    def __init__(self, model: Model, num_envs: int, **options: Unpack[TaskOptions]) -> None:
        self._task = task = Task("VectorEnv", model, 0 if num_envs is None else num_envs, **options)
        self.simulation, self.render_mode, self.num_envs = task.simulation, task.render_mode, num_envs
        self.single_action_space, self.single_observation_space = task.actions, task.observations
        self.action_space = batch_space(task.actions, num_envs)
        self.observation_space = batch_space(task.observations, num_envs)
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": 1 / task.dt,
            "autoreset_mode": AutoresetMode.NEXT_STEP,
        }
        self._ended = np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        """Begin an episode in each world, or in those of `options["reset_mask"]`."""
        rest = dict(options or {})
        mask = np.asarray(rest.pop("reset_mask", np.ones(self.num_envs, bool)))
        _refuse_options(rest)
        if mask.dtype != bool or mask.shape != (self.num_envs,):
            Arguments("reset").refuse(f"reset_mask is {shown(mask)}. Give True or False for each world.")
        if isinstance(seed, Sequence):
            Arguments("reset").refuse(
                f"seed is {shown(seed)}. Give one whole number, which seeds all worlds."
            )
        super().reset(seed=seed)
        observations = self._task.reset(mask, self.np_random)
        self._ended &= ~mask
        return observations, {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        """As `Env.step`, with a row for each world. `info["_failure"]` marks those that have an `info["failure"]`."""
        y, rewards, terminated, truncated, failures = self._task.step(actions)
        if (begun := self._ended).any():
            y = self._task.reset(begun, self.np_random, may_fail=True)
            rewards[begun], terminated[begun], truncated[begun] = 0.0, False, False
        self._ended = terminated | truncated
        info: Info = {}
        if failures := {world: reason for world, reason in failures.items() if not begun[world]}:
            info["failure"] = np.array([failures.get(world) for world in range(self.num_envs)], object)
            info["_failure"] = np.isin(np.arange(self.num_envs), list(failures))
        return y, rewards, terminated, truncated, info

    def render(self) -> tuple[Array, ...] | None:
        """With `render_mode="rgb_array"`, a picture of each world."""
        return tuple(self._task.pictures()) if self.render_mode else None
