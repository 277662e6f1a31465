"""APG's policy with memory."""

import math
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from torch import nn

from sb3_ext.apg.policies import APGMlpPolicy, Memory
from sb3_ext.common.lstm import attentive

_FORECAST_WEIGHT = 0.3
_SATURATION_WEIGHT = 0.015
"""Both are in standard deviations of the reward: see ``APGLstmPolicy.guiding_loss``."""


class APGLstmPolicy(APGMlpPolicy):
    """Standardised observations, an LSTM, any hidden layers (none by default) and a tanh.

    :param lstm_size: the LSTM's units.
    """

    training_defaults: ClassVar[dict[str, Any]] = APGMlpPolicy.training_defaults | {"batch_size": 32}
    steps_without_state = math.inf  # what was observed earlier may still help

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        net_arch: list[int] | None = None,
        lstm_size: int = 32,
        **kwargs: Any,
    ) -> None:
        if lstm_size < 1:
            raise ValueError(f'lstm_size={lstm_size} must be at least 1. "MlpPolicy" has no LSTM')
        self.lstm_size = lstm_size
        super().__init__(observation_space, action_space, [] if net_arch is None else net_arch, **kwargs)

    def _build(self, inputs: int) -> None:
        self.lstm = attentive(nn.LSTMCell(inputs, self.lstm_size))
        self.forecast = nn.Linear(self.lstm_size, inputs)
        super()._build(self.lstm_size)

    def act(self, observations: th.Tensor, memory: Memory) -> tuple[th.Tensor, Memory]:
        """The memory is the LSTM's output and its cell, each of shape (batch, lstm_size)."""
        memory = self.lstm(self._inputs(observations), memory or None)
        return self.net(memory[0]), memory

    def forward(self, observations: th.Tensor) -> th.Tensor:
        """The actions at the start of an episode."""
        return self.act(observations, ())[0]

    def guiding_loss(self, observations: th.Tensor, memories: list[Memory]) -> th.Tensor:
        """The error of a forecast of each next observation, and the size of the actions before the tanh.

        The reward alone leads to the best policy without memory, with a saturated tanh, and no gradient leads on from
        there. The forecast fills the memory before it pays, and the second term keeps the actions free to use it.
        """
        outputs = th.stack([output for output, _ in memories])
        loss = _SATURATION_WEIGHT * self.net[:-1](outputs).square().mean()
        if len(outputs) > 1:
            errors = self.forecast(outputs[:-1].flatten(0, 1)) - self._inputs(observations[1:].flatten(0, 1))
            loss = loss + _FORECAST_WEIGHT * errors.square().mean()
        return loss

    @th.inference_mode()
    def predict(
        self,
        observation: Any,
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """``state`` is each env's memory, and ``episode_start`` clears a row. No ``state`` means a first step."""
        if isinstance(observation, tuple):  # SB3 explains what is wrong with it
            return super().predict(observation)
        self.set_training_mode(False)
        observations, vectorized = self.obs_to_tensor(observation)
        assert isinstance(observations, th.Tensor)
        memory: Memory = ()
        if state is not None and len(state[0]) != len(observations):
            raise ValueError(f"state belongs to {len(state[0])} envs, but there are {len(observations)} observations")
        if state is not None and self.seen.history != 1:  # after episodes of one step, the LSTM knows no history
            starts = False if episode_start is None else np.reshape(episode_start, (-1, 1))
            memory = tuple(th.as_tensor(np.where(starts, 0, part), device=self.device) for part in state)
        scaled, memory = self.act(observations, memory)
        actions = self.unscale_action(scaled.numpy(force=True).reshape(-1, *self.action_space.shape or ()))
        return actions if vectorized else actions[0], tuple(part.numpy(force=True) for part in memory)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"lstm_size": self.lstm_size}
