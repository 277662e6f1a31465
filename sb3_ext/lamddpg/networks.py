"""The actor and the critic. Both read frames: observations in time order, (batch, time, *shape)."""

from typing import Any

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.preprocessing import get_action_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from torch import nn
from torch.nn import functional as F

from sb3_ext.common.lstm import attentive
from sb3_ext.common.standardizer import Standardizer

_HISTORY_WEIGHT = 0.3
"""The critic reads the changes between frames at this share of their size: see ``Critic._history``."""


class SqueezeExcitation(nn.Module):
    """Scales each feature by a learnt gate in (0, 1).

    With ``pooled`` the gate sees only the features' mean, which is the paper read literally.
    """

    def __init__(self, features: int, pooled: bool = False, reduction: int = 4) -> None:
        super().__init__()
        self.pooled = pooled
        self.squeeze = nn.Linear(1 if pooled else features, max(features // reduction, 1))
        self.excite = nn.Linear(self.squeeze.out_features, features)

    def forward(self, features: th.Tensor) -> th.Tensor:
        """x·σ(W₂·relu(W₁·x)), along the last axis."""
        summary = features.mean(-1, keepdim=True) if self.pooled else features
        return features * self.excite(self.squeeze(summary).relu()).sigmoid()


class QNetwork(nn.Module):
    """Hidden layers, the gate and the value. The state's part of the first layer serves several actions."""

    def __init__(self, state_dim: int, action_dim: int, layers: list[nn.Module]) -> None:
        super().__init__()
        whole, *rest = layers
        assert isinstance(whole, nn.Linear)
        self.state_weight, self.action_weight = (
            nn.Parameter(part.detach().clone()) for part in whole.weight.split([state_dim, action_dim], dim=1)
        )
        self.bias = whole.bias
        self.rest = nn.Sequential(*rest)

    def forward(self, states: th.Tensor, *actions: th.Tensor) -> list[th.Tensor]:
        """A value of shape (..., 1) for each of ``actions``."""
        shared = F.linear(states, self.state_weight, self.bias)
        return [self.rest(shared + F.linear(action, self.action_weight)) for action in actions]


class _FrameReader(BaseModel):
    features_extractor: BaseFeaturesExtractor

    def __init__(
        self,
        observation_space: spaces.Box,
        action_space: spaces.Space,
        standardizer: Standardizer,
        **kwargs: Any,
    ) -> None:
        super().__init__(observation_space, action_space, **kwargs)
        self.standardizer = standardizer
        self.frame_shape = observation_space.shape
        self.frame_dim = self.features_extractor.features_dim
        self.action_dim = get_action_dim(action_space)

    def as_frames(self, stacked: th.Tensor) -> th.Tensor:
        """(batch, time, *shape) from observations that a wrapper has stacked."""
        return stacked.reshape(len(stacked), -1, *self.frame_shape)

    def features(self, frames: th.Tensor) -> th.Tensor:
        """Each frame's standardised features: (batch, time, frame_dim)."""
        return self.standardizer(self.extracted(frames))

    def extracted(self, frames: th.Tensor) -> th.Tensor:
        """Each frame's features as the extractor gives them."""
        flat = frames.reshape(-1, *self.frame_shape or (1,))
        return self.extract_features(flat, self.features_extractor).view(*frames.shape[:2], -1)


class Actor(_FrameReader):
    """LSTM, hidden layers of which the last is tanh, and a tanh output.

    Without the LSTM it reads ``stack`` frames side by side, as SB3's own actor would.
    """

    def __init__(
        self,
        *args: Any,
        net_arch: list[int],
        activation_fn: type[nn.Module],
        lstm_size: int,
        tanh_layer: bool,
        stack: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.lstm = attentive(nn.LSTM(self.frame_dim, lstm_size, batch_first=True)) if lstm_size else None
        self.stack = stack
        layers = create_mlp(lstm_size or self.frame_dim * stack, self.action_dim, net_arch, activation_fn)
        if tanh_layer and len(net_arch) > 1:
            layers[-2] = nn.Tanh()
        self.head = nn.Sequential(*layers)

    def _memory(self, frames: th.Tensor) -> th.Tensor:
        features = self.features(frames)
        return self.lstm(features)[0] if self.lstm else recent(features, self.stack)

    def unroll(self, frames: th.Tensor) -> th.Tensor:
        """The action before the tanh at every frame, each knowing the frames up to it."""
        return self.head(self._memory(frames))

    def at(self, frames: th.Tensor, index: Any) -> th.Tensor:
        """``unroll(frames)[index]``, without the work for the other frames."""
        return self.head(self._memory(frames)[index])

    def forward(self, stacked: th.Tensor) -> th.Tensor:
        """The action in [-1, 1] at the last of the stacked frames, as SB3's algorithms call it."""
        return self.at(self.as_frames(stacked), np.s_[:, -1]).tanh()


class Critic(_FrameReader):
    """Recent frames and the action, hidden layers, the gate, the value.

    It needs the frames that the actor remembers: otherwise it could not tell whether memory was used well.
    """

    def __init__(
        self,
        *args: Any,
        net_arch: list[int],
        activation_fn: type[nn.Module],
        gate: str | None,
        stack: int,
        n_critics: int,
        dueling: bool,
        timed: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.stack = stack
        self.timed = timed
        state_dim = self.frame_dim * stack + timed
        self.q_networks = nn.ModuleList()
        for _ in range(n_critics):
            *layers, value = create_mlp(state_dim + self.action_dim, 1, net_arch, activation_fn)
            if gate and net_arch:  # it gates the last hidden layer, if there is one
                layers.append(SqueezeExcitation(net_arch[-1], pooled=gate == "pooled"))
            self.q_networks.append(QNetwork(state_dim, self.action_dim, [*layers, value]))
        self.state_value = None
        if dueling:
            self.state_value = nn.Sequential(*create_mlp(state_dim, 1, net_arch, activation_fn))

    def states(self, frames: th.Tensor, clock: th.Tensor | None = None) -> th.Tensor:
        """What the networks read at each time: the history, the frame and, if ``timed``, the clock."""
        parts = self._history(frames)
        return th.cat([*parts, clock] if self.timed and clock is not None else parts, dim=-1)

    def _history(self, frames: th.Tensor) -> list[th.Tensor]:
        """At each time, the changes that led to the frame, and the frame.

        Raw frames are so alike that the critic would spread its weights over all of them, and underrate
        what an action does to the next one. Small changes leave history unused until it pays.
        """
        features = self.features(frames)
        if self.stack == 1:
            return [features]
        changes = F.pad(_HISTORY_WEIGHT * features.diff(dim=1), (0, 0, 1, 0))
        return [recent(changes, self.stack - 1), features]

    def history_weights(self) -> list[th.Tensor]:
        """Views of the first layers' weights on earlier frames."""
        weights: list[Any] = [network.state_weight for network in self.q_networks]
        weights += [self.state_value[0].weight] if self.state_value else []
        return [weight[:, : (self.stack - 1) * self.frame_dim] for weight in weights]

    def values(self, states: th.Tensor, *actions: th.Tensor) -> list[tuple[th.Tensor, ...]]:
        """For each of ``actions``, the value that each network gives it."""
        return list(zip(*(network(states, *actions) for network in self.q_networks), strict=True))

    def forward(self, stacked: th.Tensor, actions: th.Tensor) -> tuple[th.Tensor, ...]:
        """Each network's value at the last of the stacked frames, as SB3's algorithms call it."""
        return self.values(self.states(self.as_frames(stacked))[:, -1], actions)[0]

    def q1_forward(self, stacked: th.Tensor, actions: th.Tensor) -> th.Tensor:
        """The first network's value, which the actor climbs under SB3's algorithms."""
        return self.q_networks[0](self.states(self.as_frames(stacked))[:, -1].detach(), actions)[0]


def recent(features: th.Tensor, count: int) -> th.Tensor:
    """At each time, the last ``count`` feature vectors side by side, with zeros before the first."""
    if count == 1:
        return features
    size = features.shape[-1]
    return F.pad(features.flatten(1), ((count - 1) * size, 0)).unfold(1, count * size, size)
