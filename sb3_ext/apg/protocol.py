"""What an env offers so that APG can train through it."""

from collections.abc import Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecMonitor

from radio_bench.vec_env import BatchedVecEnv

_ONLY_WATCHING = (
    Monitor,
    VecMonitor,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.vector.RecordEpisodeStatistics,
)


class DifferentiableEpisodes(Protocol):
    """A batch of episodes that advance in step, on torch tensors with one episode a row."""

    @property
    def done(self) -> bool: ...

    def observe(self) -> th.Tensor:
        """What the ordinary env would show."""

    def play(self, action: th.Tensor) -> tuple[th.Tensor, Sequence[th.Tensor]]:
        """Take float64 actions. Returns the rewards, and a value for each of the env's ``info_keys``."""


class DifferentiableEnv(Protocol):
    """An env with this method can be trained by APG. Two attributes are optional:

    ``info_keys`` names the figures that ``play`` returns; they are logged, and ``"cost"`` can be penalised.
    ``telling_slots`` is how many steps show all that an episode has to show, if not all of them.
    """

    def differentiable_episodes(self, seeds: np.ndarray, device: th.device) -> DifferentiableEpisodes:
        """Begin one episode for each seed, leaving the env's own episode alone."""


def differentiable_env(env: VecEnv | None) -> Any:
    """The env under SB3's wrappers, if the gradient would bypass nothing that changes the task."""
    layers: list[Any] = []
    inner: Any = env
    while isinstance(inner, VecEnvWrapper):
        layers, inner = [*layers, inner], inner.venv
    if not isinstance(inner, DummyVecEnv | BatchedVecEnv):
        raise ValueError(f"APG batches episodes itself: give it one env from gym.make, not {type(inner).__name__}")
    inner = inner.envs[0] if isinstance(inner, DummyVecEnv) else inner.vector_env
    while isinstance(inner, gym.Wrapper | gym.vector.VectorWrapper):
        layers, inner = [*layers, inner], inner.env
    if not hasattr(inner, "differentiable_episodes"):
        raise ValueError(
            f"APG differentiates through the env, and {type(inner).__name__} has no differentiable_episodes() "
            "method. See sb3_ext.DifferentiableEnv"
        )
    if bypassed := [type(layer).__name__ for layer in layers if type(layer) not in _ONLY_WATCHING]:
        raise ValueError(f"APG's gradient would bypass the wrapper {', '.join(bypassed)}: train on the bare env")
    if inner.spec is not None and inner.spec.kwargs.get("max_episode_steps") not in (None, -1):
        raise ValueError("APG's gradient would bypass max_episode_steps: set the episode's length in the env")
    return inner
