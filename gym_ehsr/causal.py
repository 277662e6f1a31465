"""The best policy that does not see the future, by dynamic programming over the slot and the battery.

Where slots are independent, the past says nothing about later channels, so the rate still to be earned is

    V_t(E) = mean over channels of max over S of [rate + V_{t+1}(next E)],    V_horizon = 0.

V is concave, and so is the bracket as a function of the surplus S. The maximum therefore needs no grid of actions.
"""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np

from gym_ehsr import physics
from gym_ehsr.task import EHSRTask
from radio_gym import streams
from radio_gym.arrays import Array

LEVELS, CHANNELS = 64, 128
"""The grid: battery levels, and sampled channels a slot."""
MAX_HORIZON = 5000
_CROWDING = 3
"""Levels go as this power of an even grid, since V bends most near an empty battery."""
_NARROWINGS = 18
"""Of the golden-section search. They leave a part in 6,000 of the action's range."""
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Values:
    """V in nats, (horizon + 1, levels), at the battery levels ``levels_j``. Between them it is a straight line."""

    device: physics.Device
    levels_j: np.ndarray
    table: np.ndarray

    def best_spend(self, slot: int, links: physics.Links, battery_j: Array) -> np.ndarray:
        """The share of the slot's range of surpluses to spend, as in ``physics.spend_share``."""
        return self.best(slot, links, np.asarray(battery_j))[0]

    def best(self, slot: int, links: physics.Links, battery_j: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That share, and the rate that it earns from this slot on. The links and the battery broadcast."""
        device = self.device
        loss_j, gain_j = physics.surplus_range(device, links, battery_j)

        def worth(action: np.ndarray) -> np.ndarray:
            surplus_j = gain_j - physics.spend_share(action, log_scale=True) * (gain_j + loss_j)
            decision = physics.allocate(device, links, battery_j, surplus_j, links.best_power_w)
            rate, _, _, next_j = physics.settle(device, links, battery_j, *decision)
            return rate + np.interp(next_j, self.levels_j, self.table[slot + 1])

        action, value = _peak(worth, np.shape(gain_j))
        return physics.spend_share(action, log_scale=True), value


def _peak(function: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Where on [−1, 1] each of many functions with one peak is highest, and its value there. Ties go to the right."""
    low, width = np.full(shape, -1.0), 2.0
    best = low + _GOLDEN * width
    value = function(best)
    for _ in range(_NARROWINGS):
        trial = 2 * low + width - best  # the mirror image keeps the golden ratio
        trial_value = function(trial)
        wins = np.where(trial > best, trial_value >= value, trial_value > value)
        best, loser, value = np.where(wins, trial, best), np.where(wins, best, trial), np.maximum(trial_value, value)
        low, width = np.where(loser < best, loser, low), width * _GOLDEN
    for end in (-1.0, 1.0):  # the search only nears them, and they are often best
        end_value = function(np.array(end))
        best, value = np.where(end_value >= value, end, best), np.maximum(end_value, value)
    return best, value


def solve(device: physics.Device, first_j: float, samples: list[physics.Links], levels: int = LEVELS) -> Values:
    """V for an episode that starts with ``first_j``, given equally likely links (channels,) for each slot."""
    gathered_j = first_j + device.slot_s * sum(links.harvest_w.max() for links in samples)
    useful_j = device.slot_s * sum(links.power_cap_w.max() + device.circuit_power_w for links in samples)
    levels_j = min(device.capacity_j, gathered_j, useful_j) * np.linspace(0, 1, levels) ** _CROWDING
    values = Values(device, levels_j, np.zeros((len(samples) + 1, levels)))
    for slot in reversed(range(len(samples))):
        values.table[slot] = values.best(slot, samples[slot], levels_j[:, None])[1].mean(-1)
    return values


def values_for(task: EHSRTask, levels: int = LEVELS, channels: int = CHANNELS) -> Values:
    """V for a task, with its channels sampled from validation episodes."""
    if reason := objection(task):
        raise ValueError(f"causal_optimum does not apply here: {reason}")
    validation = task.changed(split="validation", channel_pool=None)
    table = np.array(astuple(validation.schedule(validation.start(streams.as_keys(range(channels))))))
    samples = [physics.Links(*table[:, slot % table.shape[1]]) for slot in range(task.config.horizon)]
    return solve(task.device, task.initial_battery_j, samples, levels)


def objection(task: EHSRTask) -> str | None:
    """Why the slot and the battery are not all that a policy needs to know of this task, or None if they are."""
    config = task.config
    if config.blind:
        return "it needs the slot's channel, which report_delay and report_loss hide"
    if config.horizon > MAX_HORIZON:
        return f"horizon={config.horizon} is beyond its limit of {MAX_HORIZON:,} slots"
    need = "it needs channels that are independent from slot to slot"
    if config.channels is not None:
        return f"{need}, and recorded ones may not be"
    if config.channel_model is not None:
        declared = config.channel_model.independent_slots
        return None if declared else f"{need}. If those of channel_model are, set its independent_slots = True"
    if config.fading == "episode" or (config.fading == "slot" and config.correlation > 0):
        return f"{need}, as with fading='slot' and correlation=0. Here earlier channels foretell later ones"
    return None
