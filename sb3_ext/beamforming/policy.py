"""BeamPolicy: the composer's two networks, as a policy for APG."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from torch import nn

from gym_iscpt.config import ISCPTConfig
from gym_iscpt.task import ISCPTTask
from radio_gym.arrays import Array, namespace
from sb3_ext.apg.policies import GradientPolicy
from sb3_ext.beamforming import composer
from sb3_ext.beamforming.scene import SceneReader
from sb3_ext.beamforming.system import describe

_ROWS_AT_ONCE = 128
"""Larger batches are split so that they stay in the processor's cache."""


def _shared_network(weights: list[Array], features: Array) -> Array:
    """The same layers for every device, each also hearing the mean over devices, so any number will do."""
    xp = namespace(features)
    hidden = xp.tanh(features @ weights[0] + weights[1])
    for own, shared, bias in (weights[2:5], weights[5:8]):
        hidden = hidden + xp.tanh(hidden @ own + (hidden.sum(-2) @ shared / hidden.shape[-2] + bias)[..., None, :])
    return hidden @ weights[8] + weights[9]


def _new_weights(inputs: int, width: int, outputs: int) -> nn.ParameterList:
    def matrix(rows: int) -> th.Tensor:
        return th.randn(rows, width) * (0.5 / rows) ** 0.5  # two such products add up to a variance of 1

    middle = [weight for _ in range(2) for weight in (matrix(width), matrix(width), th.zeros(width))]
    # A zero last layer starts training from plain zero forcing that just meets the thresholds.
    return nn.ParameterList([matrix(inputs), th.zeros(width), *middle, th.zeros(width, outputs), th.zeros(outputs)])


class BeamPolicy(GradientPolicy):
    """Beams for the digital and the Euler action. Its weights fit any number of devices and antennas.

    :param system: the env's constants, such as its sizes and thresholds. APG fills this in.
    :param width: units a layer.
    :param antenna_positions: in wavelengths, unless the array is the stock line. APG fills this in.
    """

    training_defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 3e-3,
        "batch_size": 256,
        "cost_weight": 200.0,
    }
    steps_without_state = 1  # it never reads the previous beams

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        system: dict[str, Any],
        width: int = 48,
        antenna_positions: list[list[float]] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(observation_space, action_space, **kwargs)
        self.system, self.width, self.antenna_positions = system, width, antenna_positions
        self.reader = SceneReader(ISCPTConfig.parse(system), antenna_positions)
        stock_action = spaces.Box(-1, 1, action_space.shape)
        if observation_space.shape != self.reader.view.bounds[0].shape or action_space != stock_action:
            raise ValueError("BeamPolicy needs the env's own observation and action: take off what changes them")
        self.first = _new_weights(composer.FIRST_FEATURES, width, composer.PLAN_SIZE)
        self.second = _new_weights(composer.SECOND_FEATURES, width, composer.PLAN_SIZE)

    @classmethod
    def kwargs_for(cls, env: Any) -> dict[str, Any]:
        """The env's constants and its array. Raises ``ValueError`` for a model that these beams would not suit."""
        if not isinstance(getattr(env, "task", None), ISCPTTask):
            raise ValueError(f"BeamPolicy is for the ISCPT envs, not {type(getattr(env, 'task', env)).__name__}")
        return describe(env.task)

    def _act(self, observations: Array, first: list[Array], second: list[Array]) -> Array:
        networks = partial(_shared_network, first), partial(_shared_network, second)
        return composer.act(self.reader.read(observations), *networks, self.system["action_mode"])

    def forward(self, observations: th.Tensor) -> th.Tensor:
        """Actions of shape (batch, size), in [-1, 1]."""
        return self._act(observations.float(), list(self.first.parameters()), list(self.second.parameters()))

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """On the CPU this runs in NumPy, whose calls cost a fraction of torch's."""
        if self.device.type != "cpu" or not isinstance(observation, np.ndarray):
            return super().predict(observation, state, episode_start, deterministic)
        vectorized = self.is_vectorized_observation(observation)
        rows = np.atleast_2d(observation).astype(np.float32, copy=False)
        weights = [[each.detach().numpy() for each in net.parameters()] for net in (self.first, self.second)]
        parts = [self._act(rows[i : i + _ROWS_AT_ONCE], *weights) for i in range(0, len(rows), _ROWS_AT_ONCE)]
        actions = np.concatenate(parts, dtype=np.float32).clip(-1, 1)
        return actions if vectorized else actions[0], state

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = ("observation_space", "action_space", "system", "width", "antenna_positions")
        return {name: getattr(self, name) for name in names}
