"""Action maps: from an agent's action to the time share β and the transmit power p."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from gym_ehsr import physics
from radio_gym import Scene
from radio_gym.arrays import Array, columns, namespace

_POWER_DECADES = 6


class ActionMap(ABC):
    """What the env argument ``action_map`` takes. A subclass sets ``size`` and writes :meth:`decode`."""

    size: ClassVar[int]
    """How many numbers in [-1, 1] an action has."""

    @abstractmethod
    def decode(self, device: physics.Device, scene: Scene, action: Array) -> tuple[Array, Array]:
        """β in [0, 1] and p in W, for an action (..., size). ``scene`` has ``battery_j`` and ``links``."""


@dataclass(frozen=True)
class SurplusAction(ActionMap):
    """−1 spends all that the battery allows, and 1 harvests all. The best β and p for that surplus follow."""

    log_scale: bool = False
    size = 1

    def decode(self, device: physics.Device, scene: Scene, action: Array) -> tuple[Array, Array]:
        """S = ε·(the most that can be gained) − (1 − ε)·(the most that can be lost), then ``physics.allocate``."""
        battery_j, links = scene.battery_j, scene.links
        loss_j, gain_j = physics.surplus_range(device, links, battery_j)
        surplus_j = gain_j - physics.spend_share(columns(action)[0], self.log_scale) * (gain_j + loss_j)
        return physics.allocate(device, links, battery_j, surplus_j, links.best_power_w)


@dataclass(frozen=True)
class DirectAction(ActionMap):
    """β and p themselves. Nothing keeps p to what the primary's floor allows."""

    size = 2

    def decode(self, device: physics.Device, scene: Scene, action: Array) -> tuple[Array, Array]:
        """β = (a₀ + 1)/2, cut to what the battery affords, and p = P_max·(a₁ + 1)/2."""
        share, power = columns(action)
        power_w = device.max_power_w * (power + 1) / 2
        return physics.affordable_share(device, scene.battery_j, (share + 1) / 2, power_w), power_w


@dataclass(frozen=True)
class FreeAction(ActionMap):
    """The surplus and the power, both on log scales.

    :class:`SurplusAction` picks the power that is best for the rate, which another objective or a constraint may not
    want. This reaches the other powers too, and unlike :class:`DirectAction` it is easy to optimise.
    """

    size = 2

    def decode(self, device: physics.Device, scene: Scene, action: Array) -> tuple[Array, Array]:
        """a₀ sets S as the log-scale surplus does, but may let harvest go to waste. p = P_max·10^(3·(a₁ − 1))."""
        (surplus, power), battery_j, links = columns(action), scene.battery_j, scene.links
        loss_j, gain_j = physics.surplus_range(device, links, battery_j)[0], device.slot_s * links.harvest_w
        surplus_j = gain_j - physics.spend_share(surplus, log_scale=True) * (gain_j + loss_j)
        power_w = device.max_power_w * 10 ** (_POWER_DECADES * (power - 1) / 2)
        return physics.allocate(
            device, links, battery_j, surplus_j, namespace(power).minimum(power_w, links.power_cap_w)
        )
