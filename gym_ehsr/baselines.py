"""Policies to compare agents with. Each follows ``radio_gym.Baseline``."""

from typing import Any

import numpy as np

from gym_ehsr import physics
from gym_ehsr.actions import DirectAction, FreeAction, SurplusAction
from gym_ehsr.config import EHSRConfig
from gym_ehsr.task import EHSRTask
from radio_gym import Episodes, Reference, register_baseline, register_reference, streams

_ANY_CHANNEL = ("channel_model",)
"""The planner reads the episode's links, whichever law they follow."""
_ANY_AIM = (*_ANY_CHANNEL, "objective", "constraints", "ignored_constraints", "reports", "setup", "draw", "measure")
"""A simple rule claims nothing, so it is the same rule whatever is asked of the device."""


def _direct_action(share: Any, power_share: Any) -> np.ndarray:
    return 2 * np.stack(np.broadcast_arrays(share, power_share), axis=-1) - 1.0


class Greedy:
    """Transmits at full power for as long as the battery lasts."""

    uses = "direct action"

    def env_kwargs(self, config: EHSRConfig) -> dict[str, Any]:
        """It sets β and p themselves."""
        return {"action_mode": "direct"}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The direct actions for the coming slot."""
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
    """Replays the planner's optimum through the env, with the surplus or the direct action."""

    uses = "future channels"

    def __init__(self) -> None:
        self._planned: Episodes | None = None

    def env_kwargs(self, config: EHSRConfig) -> dict[str, Any]:
        """The direct action cannot resolve a power far below the peak, so ``evaluate`` plays the other."""
        return {"action_mode": "surplus"} if config.action_mode != "surplus" else {}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot. The first call for some episodes plans them."""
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


def register_solvers() -> None:
    """Offer these policies to ``evaluate``, and make the optimum the reference."""
    register_reference(EHSRTask, Reference.from_baseline("optimum-1", Optimum), tolerates=_ANY_CHANNEL)
    register_baseline(EHSRTask, "optimum", Optimum, tolerates=_ANY_CHANNEL)
    register_baseline(EHSRTask, "greedy", Greedy, tolerates=_ANY_AIM, declines=_other_action)
    register_baseline(EHSRTask, "random", Random, tolerates=_ANY_AIM, declines=_other_action)


def _other_action(task: EHSRTask) -> str | None:
    return None if type(task.action_map) in (DirectAction, FreeAction, SurplusAction) else "it needs the direct action"
