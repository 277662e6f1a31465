"""Policies with the LSTM and the gate on or off, for LAMDDPG and for SB3's DDPG and TD3."""

from typing import Any, ClassVar

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, get_actor_critic_arch
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.td3.policies import TD3Policy

from sb3_ext.common.seen import SeenInputs
from sb3_ext.common.standardizer import Standardizer
from sb3_ext.lamddpg.networks import Actor, Critic

History = tuple[np.ndarray, ...]
"""The frames of each env, oldest first, and how many of them are filled."""


def _no_history(observations: np.ndarray, length: int) -> History:
    """Room for ``length`` frames of each env."""
    count, *shape = observations.shape
    return np.zeros((count, length, *shape), observations.dtype), np.zeros(count, int)


def _frame_space(space: spaces.Box, n_stack: int) -> spaces.Box:
    """One frame of an observation stacked along its first axis."""
    if n_stack == 1:
        return space
    if n_stack < 1 or not space.shape or space.shape[0] % n_stack:
        raise ValueError(f"An observation of shape {space.shape} is not n_stack={n_stack} frames")
    rows = space.shape[0] // n_stack
    return spaces.Box(space.low[-rows:], space.high[-rows:], dtype=space.dtype.type)


class PlainPolicy(TD3Policy):
    """Neither LSTM nor gate: the paper's DDPG baseline. Its subclasses switch them on.

    :param lstm_size: the LSTM's units.
    :param tanh_layer: the actor's last hidden layer is tanh, as in the paper, rather than ``activation_fn``.
    :param critic_history: the critic sees the frames that the actor remembers. The paper's sees only the last.
    :param pooled_gate: let the gate see only the mean of the critic's features.
    :param n_stack: the frames in a stacked observation. Under SB3's algorithms, the default is the first
        axis of a 2-D observation (``FrameStackObservation``); give it for ``VecFrameStack``.
    :param window: the observations that ``predict`` remembers in ``state``. LAMDDPG sets this.
    :param dueling: give the critic a network for the state's value. LAMDDPG sets this.
    :param timed: give the critic the time within the episode. LAMDDPG sets this.
    """

    has_lstm: ClassVar[bool] = False
    has_gate: ClassVar[bool] = False
    training_defaults: ClassVar[dict[str, Any]] = {}
    """Values that take the place of LAMDDPG's own defaults."""

    actor: Any
    actor_target: Any
    critic: Any
    critic_target: Any

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Box,
        lr_schedule: Schedule,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        lstm_size: int = 64,
        tanh_layer: bool = True,
        pooled_gate: bool = False,
        critic_history: bool = True,
        n_stack: int | None = None,
        window: int | None = None,
        dueling: bool = False,
        timed: bool = False,
        **kwargs: Any,
    ) -> None:
        if not isinstance(observation_space, spaces.Box):
            raise ValueError(f"{type(self).__name__} needs a Box observation space, got {observation_space}")
        if kwargs.get("share_features_extractor"):
            raise ValueError(f"{type(self).__name__} does not support share_features_extractor")
        if window is not None and n_stack not in (None, 1):
            raise ValueError("n_stack is for SB3's own algorithms; LAMDDPG keeps its own window")
        stacked = window is None and len(observation_space.shape) == 2
        self.n_stack = n_stack or (observation_space.shape[0] if stacked else 1)
        self.frame_space = _frame_space(observation_space, self.n_stack)
        self.decision_space = action_space
        """The shape of the actor's output, as ``frame_space`` is that of its input."""
        self.window = window
        self.remembered = (window or 1) if self.has_lstm else 1
        self.lstm_size = lstm_size
        self.tanh_layer = tanh_layer
        self.pooled_gate = pooled_gate
        self.critic_history = critic_history
        self.dueling = dueling
        self.timed = timed
        net_arch = [64, 64] if net_arch is None else net_arch
        super().__init__(observation_space, action_space, lr_schedule, net_arch, **kwargs)

    @classmethod
    def kwargs_for(cls, env: VecEnv) -> dict[str, Any]:
        """Constructor arguments that follow from the env."""
        return {}

    def _build(self, lr_schedule: Schedule) -> None:
        self._build_inputs()
        super()._build(lr_schedule)

    def _build_inputs(self) -> None:
        self.seen = SeenInputs(self.observation_space.shape or ())
        self.standardizer = Standardizer(self.make_features_extractor().features_dim)

    def standardize_by(self, frames: th.Tensor) -> None:
        """Take frames (batch, time, *shape) into the means and deviations of the inputs."""
        self.standardizer.update(self.actor.extracted(frames))

    def frames_of(self, observations: np.ndarray) -> np.ndarray:
        """What the networks read of a batch of observations."""
        return observations

    def actions_for(self, observations: np.ndarray, decisions: np.ndarray) -> np.ndarray:
        """The env's actions for a batch of the actor's outputs, which are in [-1, 1]."""
        return self.unscale_action(decisions)

    def make_features_extractor(self) -> BaseFeaturesExtractor:
        """An extractor that reads one frame."""
        return self.features_extractor_class(self.frame_space, **self.features_extractor_kwargs)

    def _make(self, network: type[Actor | Critic], **kwargs: Any) -> Any:
        return network(
            self.frame_space,
            self.action_space,
            self.standardizer,
            features_extractor=self.make_features_extractor(),
            normalize_images=self.normalize_images,
            activation_fn=self.activation_fn,
            **kwargs,
        ).to(self.device)

    def make_actor(self, features_extractor: BaseFeaturesExtractor | None = None) -> Any:
        """A new actor, with an extractor of its own."""
        net_arch = get_actor_critic_arch(self.net_arch)[0]
        return self._make(
            Actor,
            net_arch=net_arch,
            lstm_size=self.lstm_size * self.has_lstm,
            tanh_layer=self.tanh_layer,
            stack=self.n_stack,
        )

    def make_critic(self, features_extractor: BaseFeaturesExtractor | None = None) -> Any:
        """A new critic, with an extractor of its own."""
        net_arch = get_actor_critic_arch(self.net_arch)[1]
        gate = ("pooled" if self.pooled_gate else "features") if self.has_gate else None
        stack = self.n_stack * self.remembered if self.critic_history else 1
        return self._make(
            Critic,
            net_arch=net_arch,
            stack=stack,
            gate=gate,
            n_critics=self.critic_kwargs["n_critics"],
            dueling=self.dueling,
            timed=self.timed,
        )

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = (
            "lstm_size",
            "tanh_layer",
            "pooled_gate",
            "critic_history",
            "n_stack",
            "window",
            "dueling",
            "timed",
        )
        return super()._get_constructor_parameters() | {name: getattr(self, name) for name in own}

    def set_training_mode(self, mode: bool) -> None:
        """Switch dropout and batch normalisation between training and acting."""
        if mode != self.training:  # SB3 calls this at every step, and it walks every module
            super().set_training_mode(mode)

    def _predict(self, observation: Any, deterministic: bool = False) -> th.Tensor:
        return self.actor(self.seen(observation))

    def predict(
        self,
        observation: Any,
        state: History | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
    ) -> tuple[np.ndarray, History | None]:
        """Without ``state`` the actor sees this observation alone, which it is also trained for."""
        if self.remembered == 1 or isinstance(observation, tuple):  # SB3 explains what is wrong with a tuple
            return super().predict(observation, state, episode_start, deterministic)
        return self._predict_from_history(observation, state, episode_start)

    def _predict_from_history(
        self, observation: Any, state: History | None, episode_start: Any
    ) -> tuple[np.ndarray, History]:
        self.set_training_mode(False)
        tensor, vectorized = self.obs_to_tensor(observation)
        assert isinstance(tensor, th.Tensor)
        observations = tensor.cpu().numpy()
        frames = self.frames_of(observations)
        if state is None:  # after episodes shorter than the window, the LSTM knows no history longer than they were
            state = _no_history(frames, min(int(self.seen.history) or self.remembered, self.remembered))
        history = self.remember(frames, state, episode_start)
        actions = self.actions_for(observations, np.tanh(self.raw_actions(history)))
        return actions if vectorized else actions[0], history

    def remember(self, observations: np.ndarray, history: History | None, episode_start: Any) -> History:
        """A new history that ends in ``observations``."""
        count = len(observations)
        if history is None:
            history = _no_history(observations, self.remembered)
        frames, lengths = history[0].copy(), history[1]
        if len(frames) != count:
            raise ValueError(f"state belongs to {len(frames)} envs, but there are {count} observations")
        if episode_start is not None:
            lengths = np.where(np.reshape(episode_start, -1), 0, lengths)
        full = lengths == frames.shape[1]
        rows = slice(None) if full.all() else full  # a slice is several times faster than a mask
        frames[rows, :-1] = frames[rows, 1:]
        lengths = lengths + ~full
        frames[np.arange(count), lengths - 1] = observations
        return frames, lengths

    @th.inference_mode()
    def raw_actions(self, history: History) -> np.ndarray:
        """The actions before the tanh."""
        frames, lengths = history
        longest = lengths.max()
        newest = np.s_[:, -1] if lengths.min() == longest else (np.arange(len(frames)), lengths - 1)
        raw = self.actor.at(self.seen(th.as_tensor(frames[:, :longest], device=self.device)), newest)
        return raw.cpu().numpy().reshape(-1, *self.decision_space.shape)


class LSTMPolicy(PlainPolicy):
    """An LSTM actor: the paper's LMDDPG."""

    has_lstm = True


class SEPolicy(PlainPolicy):
    """A critic with a squeeze-and-excitation gate."""

    has_gate = True


class LSTMSEPolicy(PlainPolicy):
    """An LSTM actor and a gated critic: the paper's LAMDDPG."""

    has_lstm = True
    has_gate = True
