"""A rule with two numbers: harvest unless the slot's SINR per watt passes a level, and otherwise take one action."""

from typing import NamedTuple

import numpy as np

from gym_ehsr import physics
from gym_ehsr.config import EHSRConfig
from gym_ehsr.observation import seen_sinr_per_watt
from gym_ehsr.task import EHSRTask
from radio_gym import Episodes, streams
from radio_gym.arrays import Array

_EPISODES, _FEWEST_EPISODES, _MOST_SLOTS = 200, 8, 50_000
"""The validation episodes to tune on. Long ones are fewer."""
_GRIDS = (11, 5, 5, 5, 5)
"""The points on each axis. Each grid reaches as far as the neighbours of the last one's best point."""


class Rule(NamedTuple):
    """The two numbers."""

    min_sinr_per_w: Array
    spend: Array
    """1 − ε of the surplus action that it takes above that level."""

    def spend_share(self, config: EHSRConfig, observation: np.ndarray) -> np.ndarray:
        """1 − ε for observations (..., size). 0 harvests all that the battery can take."""
        return np.where(seen_sinr_per_watt(config, observation) >= self.min_sinr_per_w, self.spend, 0.0)


def tuned_rule(task: EHSRTask) -> Rule:
    """The rule with the highest reward on validation channels, found on ever finer grids."""
    validation = task.changed(split="validation", action_mode="surplus")
    count = np.clip(_MOST_SLOTS // task.config.horizon, _FEWEST_EPISODES, _EPISODES)
    episodes = validation.start(streams.as_keys(range(count)))
    sinrs = validation.schedule(episodes).sinr_per_w

    def rules(points: np.ndarray) -> Rule:
        """Both axes run from 0 to 1: the share of slots below the level, and the action on its log scale."""
        levels = np.where(points[:, 0] > 0, np.quantile(sinrs, points[:, 0]), 0)
        return Rule(levels, physics.spend_share(2 * points[:, 1] - 1, log_scale=True))

    best, reach = np.array([0.5, 0.5]), 0.5
    for size in _GRIDS:
        steps = np.linspace(-reach, reach, size)
        rows = (best + np.stack(np.meshgrid(steps, steps), axis=-1)).clip(0, 1)
        rewards = np.concatenate([_rewards(episodes, rules(row)) for row in rows])
        best, reach = rows.reshape(-1, 2)[rewards.argmax()], steps[1] - steps[0]
    return Rule(*(each.item() for each in rules(best[None])))


def _rewards(episodes: Episodes, rules: Rule) -> np.ndarray:
    """The total reward of each of several rules on the same episodes."""
    config, count, rivals = episodes.task.config, len(episodes.keys), len(rules.spend)
    trial = episodes.fork(rows=np.tile(np.arange(count), rivals))
    rule, total = Rule(*np.repeat(rules, count, axis=1)), np.zeros(rivals * count)
    while not trial.done:
        action = physics.spend_action(rule.spend_share(config, trial.observe()), config.action_scale == "log")
        total += trial.step(action[:, None].clip(-1, 1))[0]
    return total.reshape(rivals, count).sum(1)


def objection(task: EHSRTask) -> str | None:
    """Why the rule cannot read the slot's channel from this task's observation, or None if it can."""
    if task.config.blind:
        return "it needs the slot's channel, which report_delay and report_loss hide"
    if type(task).observe is not EHSRTask.observe:
        scene = task.start(streams.as_keys([0])).scene
        if not np.array_equal(task.observe(scene)[..., :2], EHSRTask.observe(task, scene)[..., :2]):
            return "it reads the slot's gains from the observation's first two entries, and observe() changes those"
    return None
