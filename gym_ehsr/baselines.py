"""Policies to compare agents with. Each follows ``radio_gym.Baseline``."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gym_ehsr import causal, physics, threshold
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


def _surplus_mode(config: EHSRConfig) -> dict[str, Any]:
    return {} if config.action_mode == "surplus" else {"action_mode": "surplus"}


def _surplus_action(config: EHSRConfig, spend: Any) -> np.ndarray:
    """The action that spends the share ``spend`` of what the slot allows."""
    return physics.spend_action(np.clip(spend, 0, 1), config.action_scale == "log")[..., None]


class Greedy:
    """Transmits for as long as the battery lasts, at the highest power that it knows to be allowed."""

    uses = "direct action"

    def env_kwargs(self, config: EHSRConfig) -> dict[str, Any]:
        """It sets β and p themselves."""
        return {"action_mode": "direct"}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The direct actions for the coming slot."""
        if episodes.task.config.action_mode != "direct":
            raise ValueError(f"{type(self).__name__} needs an env with action_mode='direct'")
        device, links = episodes.task.device, episodes.scene.links
        share, power_w = (
            (1.0, device.max_power_w) if episodes.task.config.blind else (links.share_cap, links.power_cap_w)
        )
        longest = physics.affordable_share(device, episodes.scene.battery_j, share, power_w)
        return _direct_action(longest * self._fraction(episodes), power_w / device.max_power_w)

    def _fraction(self, episodes: Episodes) -> Any:
        return 1.0


class Random(Greedy):
    """Transmits at that power for a uniformly random part of what the battery affords."""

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
        return _surplus_mode(config)

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot. The first call for some episodes plans them."""
        if episodes is not self._planned:
            self._plan(episodes)
        share, power_w, target_j = self._schedule[..., episodes.slot].T
        config, device = episodes.task.config, episodes.task.device
        if config.action_mode == "direct":
            return _direct_action(share, power_w / device.max_power_w)
        loss_j, gain_j = physics.surplus_range(device, episodes.scene.links, episodes.scene.battery_j)
        spend = (gain_j - (target_j - episodes.scene.battery_j)) / (gain_j + loss_j + physics.TINY)
        return _surplus_action(config, spend)

    def _plan(self, episodes: Episodes) -> None:
        from gym_ehsr.planner import plan_episodes  # cvxpy loads only when it is needed

        schedules = [(plan.time_share, plan.tx_power_w, plan.battery_j) for plan in plan_episodes(episodes)]
        self._schedule = episodes.backend.load(np.array(schedules))
        self._planned = episodes


class _Fitted(ABC):
    """A policy for the surplus action that is fitted once to a model, and then serves any of its episodes."""

    _task: EHSRTask | None = None

    def env_kwargs(self, config: EHSRConfig) -> dict[str, Any]:
        """It plays the surplus action."""
        return _surplus_mode(config)

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot. The first call for a model fits the policy to it."""
        task = episodes.task
        if task is not self._task:
            if task.config.action_mode != "surplus":
                raise ValueError(f"{type(self).__name__} needs an env with action_mode='surplus'")
            if self._task is None or not _same_model(task, self._task):
                self._fit(task)
            self._task = task
        return _surplus_action(task.config, self._spend(episodes))

    @abstractmethod
    def _fit(self, task: EHSRTask) -> None: ...

    @abstractmethod
    def _spend(self, episodes: Episodes) -> Any: ...


def _same_model(task: EHSRTask, other: EHSRTask) -> bool:
    pairs = zip(task.config, other.config, strict=True)
    return type(task) is type(other) and all(np.array_equal(ours, theirs) for (_, ours), (_, theirs) in pairs)


class Threshold(_Fitted):
    """Harvests unless the observed SINR per watt passes a level, and otherwise takes one fixed action."""

    uses = ""
    rule: threshold.Rule
    """The two numbers, once it has acted."""

    def env_kwargs(self, config: EHSRConfig) -> dict[str, Any]:
        """It plays the surplus action. Where agents have another one, tables say so."""
        self.uses = "" if config.action_mode == "surplus" else "surplus action"
        return super().env_kwargs(config)

    def _fit(self, task: EHSRTask) -> None:
        self.rule = threshold.tuned_rule(task)

    def _spend(self, episodes: Episodes) -> Any:
        return self.rule.spend_share(episodes.task.config, episodes.observe())


class CausalOptimum(_Fitted):
    """The best policy that does not see the future. It knows the time, and the law that the channels follow."""

    uses = "channel statistics"

    def _fit(self, task: EHSRTask) -> None:
        self._values = causal.values_for(task)

    def _spend(self, episodes: Episodes) -> Any:
        return self._values.best_spend(episodes.slot, episodes.scene.links, episodes.scene.battery_j)


def register_solvers() -> None:
    """Offer these policies to ``evaluate``, and make the optimum the reference."""
    register_reference(EHSRTask, Reference.from_baseline("optimum-1", Optimum), tolerates=_ANY_CHANNEL)
    register_baseline(EHSRTask, "optimum", Optimum, tolerates=_ANY_CHANNEL)
    register_baseline(EHSRTask, "causal_optimum", CausalOptimum, tolerates=_ANY_CHANNEL, declines=causal.objection)
    register_baseline(EHSRTask, "threshold", Threshold, tolerates=_ANY_AIM, declines=threshold.objection)
    register_baseline(EHSRTask, "greedy", Greedy, tolerates=_ANY_AIM, declines=_other_action)
    register_baseline(EHSRTask, "random", Random, tolerates=_ANY_AIM, declines=_other_action)


def _other_action(task: EHSRTask) -> str | None:
    return None if type(task.action_map) in (DirectAction, FreeAction, SurplusAction) else "it needs the direct action"
