"""Plays a batch of an env's differentiable episodes, one step at a time."""

from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces

from sb3_ext.apg.policies import GradientPolicy, Memory


class Step(NamedTuple):
    """One step of a batch. Each tensor has a row an episode."""

    observations: th.Tensor
    actions: th.Tensor
    rewards: th.Tensor
    metrics: dict[str, th.Tensor]
    memory: Memory


class Rollout:
    """Episodes in progress, which end after ``limit`` steps at the latest."""

    def __init__(self, env: Any, space: spaces.Box, seeds: np.ndarray, device: th.device, limit: float) -> None:
        self.episodes = env.differentiable_episodes(seeds, device)
        self.limit = limit
        self.length = 0
        self.returns = np.zeros(len(seeds))
        self._memory: Memory = ()
        self._info_keys = getattr(env, "info_keys", ())
        low, high = (th.as_tensor(bound, device=device).double() for bound in (space.low, space.high))
        self._middle, self._radius = (high + low) / 2, (high - low) / 2

    @property
    def ended(self) -> bool:
        """Whether the episodes are done, or cut at the limit."""
        return bool(self.episodes.done) or self.length >= self.limit

    def step(self, policy: GradientPolicy) -> Step:
        """Observe, scale the policy's output from [-1, 1] to the action space, and play it."""
        observations = self.episodes.observe()
        scaled, self._memory = policy.act(observations, self._memory)
        actions = th.addcmul(self._middle, scaled.view(-1, *self._middle.shape), self._radius)
        rewards, values = self.episodes.play(actions)
        rewards = th.as_tensor(rewards)
        self.length += 1
        self.returns += rewards.numpy(force=True).reshape(-1)
        return Step(observations, actions, rewards, dict(zip(self._info_keys, values, strict=False)), self._memory)

    def detach(self) -> None:
        """Cut the episodes and the policy's memory from their graph."""
        self.episodes.detach()
        self._memory = tuple(part.detach() for part in self._memory)

    def for_callbacks(self, step: Step) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """The last step's actions, rewards, dones and infos, as a ``VecEnv`` would show them."""
        count = len(self.returns)
        infos: list[dict[str, Any]] = [{} for _ in range(count)]
        for name, values in step.metrics.items():
            for info, value in zip(infos, values.expand(count).tolist(), strict=True):
                info[name] = value
        if self.episodes.done:
            for info, episode in zip(infos, self.statistics(), strict=True):
                info["episode"] = episode
        return step.actions.numpy(force=True), step.rewards.numpy(force=True), np.full(count, self.ended), infos

    def statistics(self) -> list[dict[str, float]]:
        """Each episode's return and length, under ``Monitor``'s names."""
        return [{"r": total, "l": self.length} for total in self.returns.tolist()]
