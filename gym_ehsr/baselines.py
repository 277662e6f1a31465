"""Policies to compare agents with. Each follows ``radio_gym.task.Baseline``."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gym_ehsr import physics
from gym_ehsr.config import EHSRConfig
from gym_ehsr.task import EHSRTask
from radio_gym import Episodes, Reference, streams


def _direct_action(share: Any, power_share: Any) -> np.ndarray:
    return 2 * np.stack(np.broadcast_arrays(share, power_share), axis=-1) - 1.0


class Greedy:
    """Transmits at full power for as long as the battery lasts."""

    uses = "direct action"

    def env_kwargs(self, config: EHSRConfig) -> dict[str, Any]:
        return {"action_mode": "direct"}

    def act(self, episodes: Episodes) -> np.ndarray:
        if episodes.task.config.action_mode != "direct":
            raise ValueError(f"{type(self).__name__} needs an env with action_mode='direct'")
        device = episodes.task.device
        longest = physics.affordable_share(device, episodes.scene.battery_j, 1.0, device.max_power_w)
        return _direct_action(longest * self._fraction(episodes), 1)

    def _fraction(self, episodes: Episodes) -> Any:
        return 1.0


class Random(Greedy):
    """Transmits at full power for a uniformly random part of what the battery affords."""

    def _fraction(self, episodes: Episodes) -> Any:
        keys = streams.branch(episodes.keys, "random policy")
        return episodes.backend.load(streams.uniform(keys, block=episodes.slot))


class Optimum:
    """Replays the planner's optimum through the env, in either action mode."""

    uses = "future channels"

    def __init__(self) -> None:
        self._planned: Episodes | None = None

    def env_kwargs(self, config: EHSRConfig) -> dict[str, Any]:
        return {}

    def act(self, episodes: Episodes) -> np.ndarray:
        if episodes is not self._planned:
            self._plan(episodes)
        share, power_w, target_j = self._schedule[..., episodes.slot].T
        config, device = episodes.task.config, episodes.task.device
        if config.action_mode == "direct":
            return _direct_action(share, power_w / device.max_power_w)
        loss_j, gain_j = physics.surplus_range(device, episodes.scene.battery_j, episodes.scene.links.harvest_w)
        spend = (gain_j - (target_j - episodes.scene.battery_j)) / (gain_j + loss_j + physics.TINY)
        return physics.spend_action(np.clip(spend, 0, 1), config.action_scale == "log")[..., None]

    def _plan(self, episodes: Episodes) -> None:
        from gym_ehsr.planner import plan_episodes  # cvxpy loads only when it is needed

        schedules = [(plan.time_share, plan.tx_power_w, plan.battery_j) for plan in plan_episodes(episodes)]
        self._schedule = episodes.backend.load(np.array(schedules))
        self._planned = episodes


def _optimum(task: EHSRTask, seeds: Sequence[int]) -> np.ndarray:
    from gym_ehsr.planner import plan_episodes  # cvxpy loads only when the cache has no answer

    return np.array([[[plan.mean_rate, 1.0] for plan in plan_episodes(task.start(streams.as_keys(seeds)))]])


REFERENCE = Reference("optimum-1", _optimum)
BOUNDS: dict[str, Reference] = {}
BASELINES = {"optimum": Optimum, "greedy": Greedy, "random": Random}
