"""The Gymnasium face of a task."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium as gym
import numpy as np

from radio_gym import streams
from radio_gym.arrays import SINGLE, Backend
from radio_gym.task import Episodes, Task

if TYPE_CHECKING:
    import torch

RENDER_METADATA = {"render_modes": ["rgb_array"], "render_fps": 4}
ZERO = np.float64(0)
"""TorchRL reads only NumPy scalars from an info, and adding this is the fastest way to make one."""


def checked_action(action: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A float64 copy of the action, clipped to the box."""
    values = np.asarray(action)
    if values.shape != shape or values.dtype.kind not in "fiu":
        raise ValueError(f"Expected a real action of shape {shape}, got {values.dtype} of {values.shape}")
    values = values.astype(np.float64)
    largest = np.abs(values).max()
    if not math.isfinite(largest):
        raise ValueError("The action holds NaN or infinity")
    return values if largest <= 1 else values.clip(-1, 1)


class TaskHolder:
    """What the single and the vector env share."""

    task_class: ClassVar[type[Task[Any]]]

    def _hold(self, render_mode: str | None, kwargs: dict[str, Any]) -> tuple[gym.spaces.Box, gym.spaces.Box]:
        """Build the task, and return the spaces of one env."""
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode={render_mode!r}: expected None or 'rgb_array'")
        self.render_mode = render_mode
        self.task: Any = self.task_class(self.task_class.config_class.parse(kwargs))
        self.config = self.task.config
        self.info_keys, self.telling_slots = self.task.info_keys, self.task.telling_slots
        low, high = (bound.astype(np.float32) for bound in self.task.observation_bounds)
        return gym.spaces.Box(low, high), gym.spaces.Box(-1, 1, (self.task.action_size,), np.float32)

    def differentiable_episodes(self, seeds: np.ndarray, device: "torch.device") -> Episodes:
        """One new episode for each seed, on torch tensors. The env's own episode is left alone."""
        return self.task.start(seeds.astype(np.uint64), backend=Backend(device=str(device)))

    def _draw(self, episodes: Any, row: int | None, info: dict[str, Any]) -> np.ndarray:
        """A picture of one episode, given the info of its last slot."""
        raise NotImplementedError


class RadioEnv(TaskHolder, gym.Env[np.ndarray, np.ndarray]):
    metadata = RENDER_METADATA

    def __init__(self, render_mode: str | None = None, **kwargs: Any) -> None:
        self.observation_space, self.action_space = self._hold(render_mode, kwargs)
        self._action_shape = (self.task.action_size,)
        self._episode: Any = None
        self._seed: np.ndarray | None = None
        self._episode_number = 0
        self._figures: Any = ()

    @property
    def episode(self) -> Any:
        """The episode in progress, for baselines and solvers."""
        if self._episode is None:
            raise gym.error.ResetNeeded("Call reset() first")
        return self._episode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        if options:
            raise ValueError(f"reset() takes no options, got {list(options)}")
        super().reset(seed=seed)
        self._episode_number += 1
        if seed is not None or self._seed is None:
            self._seed = streams.as_keys([int(self.np_random.integers(2**63)) if seed is None else seed])
            self._episode_number = 0
        self._episode = self.task.start(self._seed, self._episode_number, SINGLE)
        self._figures = [ZERO + value for value in self.task.start_info().values()]
        return self._episode.observe(), self._info()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None or episode.slot >= episode.horizon:
            raise gym.error.ResetNeeded("No episode is in progress: call reset()")
        reward, self._figures = episode.play(self._checked(action))
        last = episode.slot >= episode.horizon
        terminated = last and self.task.terminates
        return episode.observe(), float(reward), terminated, last and not terminated, self._info()

    def _checked(self, action: Any) -> Any:
        return checked_action(action, self._action_shape)

    def _info(self) -> dict[str, Any]:
        return {key: ZERO + value for key, value in zip(self.task.info_keys, self._figures)}  # noqa: B905

    def render(self) -> Any:
        return self._draw(self.episode, None, self._info()) if self.render_mode else None


def register_variants(module: str, single: str, vector: str, variants: dict[str, dict[str, Any]]) -> None:
    for env_id, kwargs in variants.items():
        gym.register(
            env_id,
            entry_point=f"{module}:{single}",
            vector_entry_point=f"{module}:{vector}",
            kwargs=kwargs,
            # The envs check their own input and call order, faster than the wrappers would.
            order_enforce=False,
            disable_env_checker=True,
        )
