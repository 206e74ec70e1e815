"""Episodes in many live worlds: what `Env` and `VectorEnv` share."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Required, TypeAlias, TypedDict, Unpack

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike
from PIL import Image

from polhode.api.live_worlds import LiveWorlds
from polhode.api.model import Model
from polhode.api.signals import Input, Output
from polhode.api.state import State
from polhode.api.world_values import Start, Values
from polhode.arguments import LARGEST, Arguments, shown
from polhode.errors import ModelError
from polhode.symbolic.parameter import value_of
from polhode.symbolic.scalar import Array
from polhode.view.camera import Camera

Drawn: TypeAlias = State | Values | tuple[State, Values]
RENDER_MODES = ["rgb_array"]
_SEEDS = 2**63


class RunOptions(TypedDict, total=False):
    record: bool
    values: Values | None
    threads: int | None
    tolerance: float | None
    step: float | None
    method: str | None
    start: Start
    max_step: float | None
    spectral_radius: float
    formulation: str | None


class TaskOptions(RunOptions, total=False):
    dt: Required[float]
    inputs: Required[Sequence[Input]]
    outputs: Required[Sequence[Output]]
    bounds: Required[tuple[ArrayLike, ArrayLike]]
    reward: Required[Callable[[Array, Array], ArrayLike]]
    terminated: Callable[[Array], ArrayLike] | None
    duration: float | None
    reset: Callable[[np.random.Generator], Drawn] | None
    render_mode: str | None
    camera: Camera | Callable[[State], Camera] | None
    size: tuple[int, int]


class Step(NamedTuple):
    """Each array has a row for each world."""

    observations: Array
    rewards: Array
    terminated: Array
    truncated: Array
    failures: dict[int, str]


class Task:
    def __init__(
        self,
        label: str,
        model: Model,
        count: int | None,
        *,
        dt: float,
        inputs: Sequence[Input],
        outputs: Sequence[Output],
        bounds: tuple[ArrayLike, ArrayLike],
        reward: Callable[[Array, Array], ArrayLike],
        terminated: Callable[[Array], ArrayLike] | None = None,
        duration: float | None = None,
        reset: Callable[[np.random.Generator], Drawn] | None = None,
        render_mode: str | None = None,
        camera: Camera | Callable[[State], Camera] | None = None,
        size: tuple[int, int] = (640, 480),
        **options: Unpack[RunOptions],
    ) -> None:
        """With no `count` there is one world, and the user's functions and actions have no axis for it."""
        self._given = given = Arguments(label)
        self.dt = value_of(given.positive("dt", dt))
        length = math.inf if duration is None else value_of(given.positive("duration", duration))
        self._most_steps = length / self.dt - 1e-9
        for name, function in (("reward", reward), ("terminated", terminated), ("reset", reset)):
            if not callable(function) and (function is not None or name == "reward"):
                given.refuse(f"{name} is {shown(function)}. Give a function.")
        if render_mode not in (None, *RENDER_MODES):
            given.refuse(f"render_mode is {shown(render_mode)}. Give 'rgb_array', or leave it out.")
        self._reward, self._terminated, self._draw = reward, terminated, reset
        self.render_mode, self._camera, self._size = render_mode, camera, size
        self._shape = () if count is None else (count,)
        options.setdefault("record", False)
        self.simulation = live = LiveWorlds(
            model, worlds=1 if count is None else count, inputs=inputs, outputs=outputs, **options
        )
        if not (live.inputs.size and live.outputs.size):
            given.refuse("inputs or outputs is empty. Give at least one of each.")
        self._observations, self._steps = live.outputs, np.zeros(len(live), int)
        self.actions = self._checked_bounds(bounds, live.inputs.shape[1])
        self.observations = Box(-LARGEST, LARGEST, live.outputs.shape[1:], np.float64)

    def _checked_bounds(self, bounds: tuple[ArrayLike, ArrayLike], count: int) -> Box:
        given, wanted = self._given, f"a number, or {count} of them"
        if not isinstance(bounds, (tuple, list, np.ndarray)) or len(bounds) != 2:
            given.refuse(
                f"bounds is {shown(bounds)}. Give the least and the greatest inputs, as (low, high)."
            )
        low, high = (np.full(count, value_of(given.array("bounds", x, wanted, (), (count,)))) for x in bounds)
        if (low >= high).any():
            given.refuse(f"bounds is {shown(low)} to {shown(high)}. Give each low below its high.")
        return Box(low, high, dtype=np.float64)

    def reset(self, mask: Array, random: np.random.Generator, *, may_fail: bool = False) -> Array:
        """Begin new episodes in these worlds, and give the observations of all. One that fails keeps its last."""
        drawn = [self._drawn(random) for _ in range(mask.sum())] if self._draw else []
        states, values = [x for x, _ in drawn if x is not None], drawn[0][1] if drawn else {}
        if len(states) not in (0, len(drawn)) or any(own.keys() != values.keys() for _, own in drawn):
            self._given.refuse(
                "reset gave other parts than before. Give a State, and each parameter, always or never."
            )
        outputs = self.simulation.reset(
            mask,
            start=states or None,
            values={key: [own[key] for _, own in drawn] for key in values},  # type: ignore[index, arg-type]
            seed=int(random.integers(_SEEDS)),
        )
        for world, reason in self.simulation.failures.items():
            if mask[world] and not may_fail:
                raise ModelError(f"{self._given.label}: world {world} could not start. {reason}")
        begun = mask & ~self.simulation.failed
        self._observations[begun], self._steps[mask] = outputs[begun], 0
        return self._observations.copy()

    def _drawn(self, random: np.random.Generator) -> tuple[State | None, Values]:
        assert self._draw
        found = self._draw(random)
        pair = (
            (found, {})
            if isinstance(found, State)
            else (None, found)
            if isinstance(found, Mapping)
            else found
        )
        if not (isinstance(pair, tuple) and len(pair) == 2 and isinstance(pair[1], Mapping)):
            self._given.refuse(f"reset gave {shown(found)}. Return a State, {{parameter: value}}, or both.")
        return pair

    def step(self, action: ArrayLike) -> Step:
        """A world that fails is truncated, with no reward and its last observation."""
        live, shape = self.simulation, (*self._shape, *self.actions.shape)
        try:
            actions = np.asarray(action, dtype=float)
        except (TypeError, ValueError):
            actions = np.zeros(0)
        if actions.shape != shape:
            found = f"has the shape {actions.shape}" if actions.size else f"is {shown(action)}"
            self._given.refuse(f"the action {found}. Give numbers in the shape {shape}.")
        actions = np.clip(actions, self.actions.low, self.actions.high)
        outputs, failed = live.advance(self.dt, actions.reshape(len(live), -1)), live.failed
        np.copyto(self._observations, outputs, where=~failed[:, None])
        self._steps += 1
        seen = self._observations.reshape(*self._shape, -1)
        rewards = self._for_each("reward", self._reward(seen.copy(), actions))
        ended = self._for_each("terminated", self._terminated(seen.copy())) if self._terminated else 0.0
        return Step(
            self._observations.copy(),
            np.where(failed, 0.0, rewards),
            (ended != 0) & ~failed,
            failed | (self._steps >= self._most_steps),
            live.failures,
        )

    def _for_each(self, name: str, found: ArrayLike) -> Array:
        values = np.asarray(found)
        if values.dtype.kind not in "biuf" or values.shape != self._shape or np.isnan(values).any():
            remedy = f"one number for each of the {self._shape[0]} worlds" if self._shape else "one number"
            self._given.refuse(f"{name} gave {shown(values)}. Return {remedy}; y[..., k] is output k.")
        return values.astype(float)

    def pictures(self) -> list[Array]:
        """Of each world, by row, column and colour."""
        found = []
        with tempfile.TemporaryDirectory() as folder:
            for state in self.simulation.state:
                camera = self._camera(state) if callable(self._camera) else self._camera
                state.render(path := Path(folder, "world.png"), size=self._size, camera=camera)
                with Image.open(path) as image:
                    found.append(np.array(image.convert("RGB")))
        return found
