"""DevicePolicy for APG: one small network, shared across devices, for the structured action."""

from typing import Any, ClassVar

import torch as th
from gymnasium import spaces

from gym_iscpt.actions import StructuredAction
from gym_iscpt.observation import CompactObservation
from gym_iscpt.task import ISCPTTask
from sb3_ext.apg.policies import GradientPolicy
from sb3_ext.beamforming.shared import new_weights, shared_network

_DEVICE_FIGURES, _TARGET_FIGURES, _DEVICE_ACTIONS = 4, 3, 3


class DevicePolicy(GradientPolicy):
    """For ``ISCPTStructured-v0``. Each device's three actions come from its own figures, the target's, and a mean over
    the devices. What it learns of one device so holds for all, and its weights fit any number of them.

    :param width: units a layer.
    :param has_level: whether the action also has a power level. APG fills this in.
    :param has_splits: the same for the power splits.
    """

    training_defaults: ClassVar[dict[str, Any]] = {"learning_rate": 6e-3, "batch_size": 128, "cost_weight": 1000.0}
    steps_without_state = 1  # this observation does not show the previous beams

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        width: int = 48,
        has_level: bool = False,
        has_splits: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(observation_space, action_space, **kwargs)
        self._devices = (spaces.flatdim(action_space) - has_level) // (_DEVICE_ACTIONS + has_splits)
        if observation_space.shape != (_DEVICE_FIGURES * self._devices + _TARGET_FIGURES,):
            raise ValueError("DevicePolicy needs the env's own observation and action: take off what changes them")
        self.width, self.has_level, self.has_splits = width, has_level, has_splits
        self.weights = new_weights(_DEVICE_FIGURES + _TARGET_FIGURES, width, _DEVICE_ACTIONS + 2)

    @classmethod
    def kwargs_for(cls, env: Any) -> dict[str, Any]:
        """The parts of the action. Raises ``ValueError`` unless the env has the stock structured one."""
        task = getattr(env, "task", env)
        stock = isinstance(task, ISCPTTask) and type(task).observe is ISCPTTask.observe
        if not (stock and type(task.action_map) is StructuredAction and type(task.view) is CompactObservation):
            raise ValueError("DevicePolicy is for the observation and the action of ISCPTStructured-v0. Use MlpPolicy")
        return {"has_level": task.layout.has_level, "has_splits": task.layout.has_splits}

    def forward(self, observations: th.Tensor) -> th.Tensor:
        """Actions of shape (batch, size), in [-1, 1]."""
        own, target = observations.float().split([_DEVICE_FIGURES * self._devices, _TARGET_FIGURES], dim=-1)
        by_device = own.unflatten(-1, (_DEVICE_FIGURES, -1)).mT
        features = th.cat([by_device, target[:, None].expand(-1, self._devices, -1)], dim=-1)
        outputs = shared_network(list(self.weights.parameters()), features).mT
        beams, level, splits = outputs[:, :_DEVICE_ACTIONS].flatten(1), outputs[:, -2], outputs[:, -1]
        extras = [level.mean(-1, keepdim=True)] * self.has_level + [splits] * self.has_splits
        return th.cat([beams, *extras], dim=-1).tanh()

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = ("observation_space", "action_space", "width", "has_level", "has_splits")
        return {name: getattr(self, name) for name in names}
