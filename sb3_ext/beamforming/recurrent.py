"""BeamPolicy for LAMDDPG: an LSTM actor and a gated critic on the compact plan, shared across devices."""

import itertools
from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import get_actor_critic_arch
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize
from torch import nn

from gym_iscpt.plans.compact import FEATURE_BOUND, PLAN_SCALE, CompactView
from gym_iscpt.plans.features import GEOMETRY_SIZE
from gym_iscpt.plans.plan import PLAN_SIZE
from gym_iscpt.plans.system import describe
from sb3_ext.beamforming.composing import Composing
from sb3_ext.common.lstm import attentive
from sb3_ext.common.seen import SeenInputs
from sb3_ext.lamddpg.networks import SqueezeExcitation
from sb3_ext.lamddpg.policies import History, LSTMSEPolicy


class _SharedLayer(nn.Module):
    """The same layer for every device, which also hears the mean over devices. Inputs are (..., K, features)."""

    def __init__(self, inputs: int, outputs: int, activation_fn: type[nn.Module]) -> None:
        super().__init__()
        self.own, self.shared = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)
        nn.init.normal_(self.own.weight, std=inputs**-0.5)  # torch's own start would shrink the signal in each layer
        self.activation = activation_fn()

    def forward(self, inputs: th.Tensor) -> th.Tensor:
        return self.activation(self.own(inputs) + self.shared(inputs.mean(-2, keepdim=True)))


def _shared_layers(sizes: list[int], activation_fn: type[nn.Module]) -> list[nn.Module]:
    return [_SharedLayer(*pair, activation_fn) for pair in itertools.pairwise(sizes)]


class _Network(nn.Module):
    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


class _Actor(_Network):
    """From frames (batch, time, K, GEOMETRY_SIZE) to plans before the tanh. Each device has its own LSTM state."""

    def __init__(self, lstm_size: int, net_arch: list[int], activation_fn: type[nn.Module]) -> None:
        super().__init__()
        self.lstm = attentive(nn.LSTM(GEOMETRY_SIZE, lstm_size, batch_first=True))
        sizes = [lstm_size + GEOMETRY_SIZE, *net_arch]
        last = nn.Linear(sizes[-1], PLAN_SIZE)
        for weight in last.parameters():  # training starts from zero forcing that just meets the thresholds
            nn.init.zeros_(weight)
        self.head = nn.Sequential(*_shared_layers(sizes, activation_fn), last, nn.Flatten(-2))

    def _memory(self, frames: th.Tensor) -> th.Tensor:
        by_device = frames.transpose(1, 2)
        memory = self.lstm(by_device.flatten(0, 1))[0].unflatten(0, by_device.shape[:2])
        return th.cat([memory.transpose(1, 2), frames], dim=-1)

    def unroll(self, frames: th.Tensor) -> th.Tensor:
        return self.head(self._memory(frames)) / PLAN_SCALE

    def at(self, frames: th.Tensor, index: Any) -> th.Tensor:
        return self.head(self._memory(frames)[index]) / PLAN_SCALE


class _Critic(_Network):
    """A value for each device, from its features and its plan and those of the others, and then their mean."""

    def __init__(self, net_arch: list[int], activation_fn: type[nn.Module], pooled_gate: bool) -> None:
        super().__init__()
        sizes = [GEOMETRY_SIZE + PLAN_SIZE, *net_arch]
        gate = SqueezeExcitation(sizes[-1], pooled_gate)
        self.net = nn.Sequential(*_shared_layers(sizes, activation_fn), gate, nn.Linear(sizes[-1], 1))

    def states(self, frames: th.Tensor, clock: th.Tensor | None = None) -> th.Tensor:
        return frames

    def history_weights(self) -> list[th.Tensor]:
        return []

    def values(self, states: th.Tensor, *actions: th.Tensor) -> list[tuple[th.Tensor, ...]]:
        plans = [PLAN_SCALE * each.unflatten(-1, (-1, PLAN_SIZE)) for each in actions]
        return [(self.net(th.cat([states, plan], dim=-1)).mean(-2),) for plan in plans]


class LSTMSEBeamPolicy(Composing, LSTMSEPolicy):
    """``"BeamPolicy"`` under LAMDDPG. It reads the env's observation and returns the env's action, but it explores and
    learns on what :class:`gym_iscpt.wrappers.BeamPlan` shows. Its weights fit any number of devices and antennas.

    :param system: the env's constants, such as its sizes and thresholds. LAMDDPG fills this in.
    :param antenna_positions: in wavelengths, unless the array is the stock line. LAMDDPG fills this in.
    """

    training_defaults: ClassVar[dict[str, Any]] = {
        "learning_rate": 2e-3,
        "critic_learning_rate": 5e-3,
        "learning_starts": 0,
        "window": 4,
        "gamma": 0.0,
        "dueling": False,
        "level_weight": 0.01,
        "pull_weight": 0.0,
        "cost_weight": 2000.0,
        "train_freq": 64,
        "noise_std": 0.12,
        "final_noise_std": 0.12,  # with less, the critic loses sight of the plans nearby, and the actor drifts
    }

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Box,
        lr_schedule: Schedule,
        system: dict[str, Any],
        antenna_positions: list[list[float]] | None = None,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        lstm_size: int = 16,
        **kwargs: Any,
    ) -> None:
        if kwargs.get("dueling") or kwargs.get("timed") or kwargs.get("n_critics", 1) != 1:
            raise ValueError("BeamPolicy has one critic, which is neither dueling nor episodic")
        self.system, self.antenna_positions = system, antenna_positions
        net_arch = {"pi": [32, 32], "qf": [48, 48]} if net_arch is None else net_arch
        super().__init__(observation_space, action_space, lr_schedule, net_arch, lstm_size, **kwargs)

    @classmethod
    def kwargs_for(cls, env: VecEnv) -> dict[str, Any]:
        """The env's constants and its array. Raises ``ValueError`` for a model that these beams would not suit."""
        if getattr(unwrap_vec_normalize(env), "norm_obs", False):
            raise ValueError("BeamPolicy reads channels from the observation: give VecNormalize norm_obs=False")
        tasks = env.get_attr("task") if env.has_attr("task") else env.get_attr("unwrapped")
        first, *others = (describe(task, "BeamPolicy") for task in {id(task): task for task in tasks}.values())
        if any(other != first for other in others):
            raise ValueError("BeamPolicy plans for one system, and these envs differ in their constants")
        return first

    def _build(self, lr_schedule: Schedule) -> None:
        self._compose_with(CompactView(self.system, self.antenna_positions))
        self.frame_space = spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, (self.system["num_devices"], GEOMETRY_SIZE))
        self.decision_space = spaces.Box(-1, 1, (self.view.plan_size,))
        super()._build(lr_schedule)

    def _build_inputs(self) -> None:
        self.seen = SeenInputs((GEOMETRY_SIZE,))

    def standardize_by(self, frames: th.Tensor) -> None:
        """The features are near ±1 already, and mean the same in any system."""

    def make_actor(self, features_extractor: Any = None) -> Any:
        """A new actor."""
        return _Actor(self.lstm_size, get_actor_critic_arch(self.net_arch)[0], self.activation_fn).to(self.device)

    def make_critic(self, features_extractor: Any = None) -> Any:
        """A new critic."""
        return _Critic(get_actor_critic_arch(self.net_arch)[1], self.activation_fn, self.pooled_gate).to(self.device)

    def frames_of(self, observations: np.ndarray) -> np.ndarray:
        """(batch, K, GEOMETRY_SIZE)."""
        return self.view.observe(observations).reshape(len(observations), -1, GEOMETRY_SIZE)

    def actions_for(self, observations: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """The beams of the plans."""
        return self.view.act(observations, decisions, int(self.composer_version))

    def predict(
        self, observation: Any, state: History | None = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, History | None]:
        """The env's action for the env's observation. ``state`` holds the recent frames."""
        return self._predict_from_history(observation, state, episode_start)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"system": self.system, "antenna_positions": self.antenna_positions}
        return super()._get_constructor_parameters() | own
