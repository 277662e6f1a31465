"""Action maps: from an agent's action to beams (..., K, Nt), and back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gym_iscpt import beams as beam_math
from gym_iscpt import hybrid
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.physics import EVEN_SPLIT
from radio_gym import Scene
from radio_gym.arrays import Array, namespace
from radio_gym.phy.precoding import TINY, energy, within_power

_SAME_BEAMS = 1e-6
"""The share of the power by which encoded beams may differ."""
SPLIT_RANGE = 0.01, 0.99
"""The ρ for actions of −1 and 1. At 0 a decoder's noise would be infinite."""


class ActionMap(ABC):
    """What the env argument ``action_map`` takes. A subclass writes :meth:`size` and :meth:`decode`."""

    @abstractmethod
    def size(self, config: ISCPTConfig) -> int:
        """How many numbers in [-1, 1] an action has."""

    @abstractmethod
    def decode(self, config: ISCPTConfig, scene: Scene, action: Array) -> Array:
        """Beams (..., K, Nt) in √W, for an action (..., size). ``scene`` has ``channels`` and ``target``."""

    def encode(self, config: ISCPTConfig, beams: np.ndarray) -> np.ndarray:
        """The action that gives these beams, if there is one."""
        raise ValueError(f"The {self} action cannot express given beams. Use ISCPTDigital-v0")

    def __str__(self) -> str:
        return type(self).__name__.removesuffix("Action").lower()


@dataclass(frozen=True)
class EulerAction(ActionMap):
    """Beams of constant modulus that use the whole budget."""

    def size(self, config: ISCPTConfig) -> int:
        """K·Nt phases, then K power logits."""
        return config.num_devices * (config.num_antennas + 1)

    def decode(self, config: ISCPTConfig, scene: Scene, action: Array) -> Array:
        """w_k = √(p_k/Nt)·exp(j·π·a_k), with the powers p_k from a softmax."""
        return beam_math.decode_euler(action, config.num_devices, config.max_power_w)

    def encode(self, config: ISCPTConfig, beams: np.ndarray) -> np.ndarray:
        """Raises ``ValueError`` for beams of another kind."""
        return beam_math.encode_euler(beams, config.max_power_w)


@dataclass(frozen=True)
class DigitalAction(ActionMap):
    """Any beams within the budget."""

    def size(self, config: ISCPTConfig) -> int:
        """A real and an imaginary part for each of the K·Nt entries."""
        return 2 * config.num_devices * config.num_antennas

    def decode(self, config: ISCPTConfig, scene: Scene, action: Array) -> Array:
        """W = √P_max·a / max(‖a‖, 1)."""
        return beam_math.decode_digital(action, config.num_devices, config.max_power_w)

    def encode(self, config: ISCPTConfig, beams: np.ndarray) -> np.ndarray:
        """Raises ``ValueError`` for beams over the budget."""
        return beam_math.encode_digital(beams, config.max_power_w)


@dataclass(frozen=True)
class StructuredAction(ActionMap):
    """Zero forcing on the known channels, steered by three numbers a device."""

    def size(self, config: ISCPTConfig) -> int:
        """K power logits, K sensing shares and K regularisations."""
        return 3 * config.num_devices

    def decode(self, config: ISCPTConfig, scene: Scene, action: Array) -> Array:
        """w_k mixes its zero-forcing direction with the target's, nulled at every device."""
        return beam_math.decode_structured(action, scene.channels, scene.target[..., 0, :], config.max_power_w)


@dataclass(frozen=True)
class HybridAction(ActionMap):
    """Phase shifters, and a digital stage for ``num_rf_chains`` chains."""

    def size(self, config: ISCPTConfig) -> int:
        """Nt phases for each chain, then a real and an imaginary part for each of the K·chains digital weights."""
        assert config.num_rf_chains
        return config.num_rf_chains * (config.num_antennas + 2 * config.num_devices)

    def decode(self, config: ISCPTConfig, scene: Scene, action: Array) -> Array:
        """W ∝ F_BB·F_RF, with F_RF = exp(j·π·a) rounded to ``phase_bits``."""
        assert config.num_rf_chains
        chains, bits = config.num_rf_chains, config.phase_bits
        return hybrid.decode_hybrid(action, config.num_devices, chains, bits, config.max_power_w)

    def encode(self, config: ISCPTConfig, beams: np.ndarray, analog: np.ndarray | None = None) -> np.ndarray:
        """Raises ``ValueError`` unless the phase shifters ``analog`` (..., chains, Nt) can make these beams."""
        assert config.num_rf_chains
        analog = hybrid.first_analog(beams, config.num_rf_chains) if analog is None else np.asarray(analog, complex)
        if analog.shape[-2:] != (config.num_rf_chains, config.num_antennas):
            raise ValueError(f"analog must have a row of Nt phase shifters for each chain, not shape {analog.shape}")
        action = hybrid.hybrid_action(analog, hybrid.digital_stage(analog, beams))
        misses = self.decode(config, Scene(), action) - beams
        if not (energy(misses).sum(-1) <= _SAME_BEAMS * config.max_power_w).all():
            raise ValueError(
                f"These are not beams of {config.num_rf_chains} RF chains that use the whole power budget. "
                "Give their phase shifters too: encode(solution.beams, analog=solution.analog)"
            )
        return action


ACTION_MODES = {"euler": EulerAction(), "digital": DigitalAction(), "structured": StructuredAction()}


def stock_map(config: ISCPTConfig) -> ActionMap:
    """The action map that ``action_mode`` and ``num_rf_chains`` choose."""
    return HybridAction() if config.num_rf_chains else ACTION_MODES[config.action_mode]


class SplitBeams(NamedTuple):
    """The decision where ``power_split="action"``."""

    beams: Array
    """(..., K, Nt), in √W."""
    power_split: Array
    """(..., K)."""


class ActionLayout:
    """The whole action: the map's entries, then any power level, then any power split for each device.

    A level a scales the beams by (a + 1)/2. The splits are linear over ``SPLIT_RANGE``, so 0 is an even one.
    Digital beams get a level too: they could spend less without it, but beyond the budget no gradient says so.
    """

    def __init__(self, config: ISCPTConfig, action_map: ActionMap) -> None:
        self._config, self._map, self._map_size = config, action_map, action_map.size(config)
        self.has_level, self.has_splits = config.chooses_power, config.chooses_split
        self.size = self._map_size + self.has_level + config.num_devices * self.has_splits

    def decode(self, scene: Scene, action: Array) -> Array | SplitBeams:
        """The decision. The beams of a user's action map are scaled down if they are over the budget."""
        config, size = self._config, self._map_size
        beams = self._map.decode(config, scene, action if size == self.size else action[..., :size])
        if config.action_map is not None:
            beams = within_power(beams, config.max_power_w)
        if self.has_level:
            beams = beams * ((action[..., size, None, None] + 1) / 2)
        if not self.has_splits:
            return beams
        low, high = SPLIT_RANGE
        return SplitBeams(beams, (low + high + (high - low) * action[..., -config.num_devices :]) / 2)

    def join(self, map_action: Array, power_share: Array, power_split: Array) -> Array:
        """The action, from the map's part, the share (..., 1) of the budget and ρ (..., K). It omits an idle one."""
        parts, (low, high) = [map_action], SPLIT_RANGE
        if self.has_level:
            parts.append(2 * power_share**0.5 - 1)
        if self.has_splits:
            parts.append((2 * power_split - low - high) / (high - low))
        return namespace(map_action).concat(parts, axis=-1) if len(parts) > 1 else map_action

    def encode(self, beams: np.ndarray, power_split: Array, analog: np.ndarray | None) -> np.ndarray:
        """The action for these beams. See ``ISCPTTask.encode``."""
        config, (low, high) = self._config, SPLIT_RANGE
        if power_split is not None and not self.has_splits:
            raise ValueError(f"This env's power_split is {config.power_split}, and only 'action' lets an action set it")
        if analog is not None and not config.num_rf_chains:
            raise ValueError("analog is for hybrid beams, and this env has no num_rf_chains")
        splits = np.broadcast_to(EVEN_SPLIT if power_split is None else power_split, beams.shape[:-1])
        if not ((splits >= low) & (splits <= high)).all():
            raise ValueError(f"An action's power_split lies between {low} and {high}, got {power_split}")
        share = energy(beams).sum(-1)[..., None] / config.max_power_w
        if self.has_level:
            beams = beams / np.sqrt(share.clip(TINY, 1))[..., None]
        stages = {} if analog is None else {"analog": analog}
        return self.join(self._map.encode(config, beams, **stages), share.clip(0, 1), splits)
