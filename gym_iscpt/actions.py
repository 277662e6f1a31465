"""Action maps: from an agent's action to beams (..., K, Nt), and back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gym_iscpt import beams as beam_math
from gym_iscpt.config import ISCPTConfig
from radio_gym import Scene
from radio_gym.arrays import Array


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


ACTION_MODES = {"euler": EulerAction(), "digital": DigitalAction(), "structured": StructuredAction()}
