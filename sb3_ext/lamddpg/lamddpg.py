"""LAMDDPG: DDPG whose actor has an LSTM and whose critic has a squeeze-and-excitation gate."""

import copy
import functools
import inspect
import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, RolloutReturn, Schedule, TrainFrequencyUnit
from stable_baselines3.common.utils import FloatSchedule, get_parameters_by_name, update_learning_rate
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from sb3_ext.common.algorithm import AnnealedAlgorithm
from sb3_ext.common.cost import cost_penalty
from sb3_ext.common.device import device_for
from sb3_ext.common.saving import MODEL_FORMAT
from sb3_ext.lamddpg.buffer import SequenceBuffer, Sequences
from sb3_ext.lamddpg.policies import History, LSTMPolicy, LSTMSEPolicy, PlainPolicy, SEPolicy

RAW_LIMIT = 4.0
"""Actions before the tanh are explored and valued up to here, where the tanh is 0.9993."""
_PLAIN_SHARE = 0.2
"""The share of the plain gradient in an advantage: see ``_advantage``."""
_LEAST_REWARD_RATE = 0.002
"""The rewards' mean and deviation follow the last 500 updates or so, since they drift as the actor improves."""
_LEAST_ANNEALED_ROLLOUTS = 10
"""An update follows its rollout, so a shorter call of ``learn`` would make much of its training at a rate of zero."""
_LEAST_REWARD_SPREAD = 0.01
"""Of the rewards' mean. Rewards that hardly vary are magnified no further, or rounding would pass for a signal."""
_LONGEST_VIEW = 100
"""The steps of reward that a value is scaled for at most, since ``gamma=1`` would give no scale at all."""
_LEAST_DISCOUNT = 1e-6
"""Stands in for 1 − gamma where that is zero, and would be divided by."""
_NEAR_MISS = 0.003
"""The further penalty flattens beyond this cost. The score drops at once, and a critic needs no gentle slope."""
_BUILT_IN = {"window": "window", "dueling": "dueling", "episodic": "timed"}
"""The arguments that shape the networks, each with the policy's name for it."""


def _set_gradients(loss: th.Tensor, weights: list[th.Tensor]) -> None:
    """Unlike ``zero_grad``, this never frees all gradients at once, which would hand their pages back to the system."""
    trained = [weight for weight in weights if weight.requires_grad]
    for weight, gradient in zip(
        trained, th.autograd.grad(loss, trained, retain_graph=True, allow_unused=True), strict=True
    ):
        weight.grad = gradient


def _advantage(taken: th.Tensor, untaken: th.Tensor, own: th.Tensor) -> th.Tensor:
    """``taken − own``, mostly with the gradient of ``taken − untaken``, where exploration was as likely to try either.

    An error in a state's value cancels in that gradient. In the plain one it grows a false peak at the actor's own
    action, and traps the actor there. A little of the plain one stays, since only it compares distant actions.
    """
    baseline = untaken.lerp(own, _PLAIN_SHARE)
    return taken - baseline + (baseline - own).detach()


def _with_the_policys_defaults(init: Callable[..., None]) -> Any:
    """Arguments that the caller leaves out come from the policy's ``training_defaults``, if it has them."""

    @functools.wraps(init)
    def with_defaults(model: "LAMDDPG", *args: Any, **kwargs: Any) -> None:
        given = inspect.signature(init).bind(model, *args, **kwargs).arguments
        policy = given.get("policy", "MlpPolicy")
        defaults = getattr(model.policy_aliases.get(policy, policy), "training_defaults", {})
        init(**defaults | given)

    return with_defaults


class LAMDDPG(AnnealedAlgorithm, OffPolicyAlgorithm):
    """DDPG with memory. It replays sequences, and learns from every step of each.

    Arguments that are not listed mean what they do in SB3's DDPG.

    :param policy: ``"MlpPolicy"`` or ``"LSTMSEPolicy"`` (both parts), ``"LSTMPolicy"`` (no gate),
        ``"SEPolicy"`` (no LSTM) or ``"PlainPolicy"`` (neither). ``"BeamPolicy"`` is for beamforming, and has
        defaults of its own: see ``sb3_ext.LSTMSEBeamPolicy.training_defaults``.
    :param learning_rate: the actor's.
    :param critic_learning_rate: the critic's.
    :param anneal: lower both rates to zero over each call of ``learn``, so that the last weights are good ones. The
        critic's falls linearly, and the actor's as the square.
    :param batch_size: transitions an update, replayed as ``batch_size // window`` sequences.
    :param window: the length of a sequence, and the observations that the LSTM remembers.
    :param gradient_steps: updates after each ``train_freq`` steps. The default is one for each env.
    :param dueling: learn the state's value and the action's advantage in separate networks. An action
        often changes the value by less than the error of a network that has to fit both.
    :param history_decay: the share of the critic's weights on history that each update removes. Without it,
        the critic fits noise in the history, and the actor chases that.
    :param episodic: maximise the return up to the time limit, which is what an evaluation measures. The
        critic is told the time; the actor is not. False looks past the limit, as SB3's algorithms do.
    :param noise_std: Gaussian exploration at first. ``action_noise``, if given, takes its place.
    :param final_noise_std: the least that exploration falls to.
    :param noise_decay: the factor by which it falls with each env step.
    :param noise_memory: the noise's correlation from step to step. Above 0 it is Ornstein-Uhlenbeck.
    :param raw_actions: explore and value actions before the tanh, which resolves those near the bounds.
    :param normalize: standardise observations and rewards. This leaves the best policy unchanged.
    :param fixed_length: all episodes are equally long, so rewards can be centred even with ``gamma=1``.
    :param cost_weight: a further penalty on ``info["cost"]``, which buys feasibility with reward.
    :param level_weight: the weight of the critic's error that all steps of a sequence share. A small one suits
        ``gamma=0`` in a scene that stays: the critic then learns how actions differ, and not how good each scene is.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": LSTMSEPolicy,
        **{policy.__name__: policy for policy in (LSTMSEPolicy, LSTMPolicy, SEPolicy, PlainPolicy)},
    }
    policy: PlainPolicy
    policy_class: type[PlainPolicy]
    action_space: spaces.Box
    actor: Any
    replay_buffer: SequenceBuffer

    @_with_the_policys_defaults
    def __init__(
        self,
        policy: str | type[PlainPolicy] = "MlpPolicy",
        env: GymEnv | str | None = None,
        learning_rate: float | Schedule = 5e-4,
        critic_learning_rate: float | Schedule = 4e-3,
        anneal: bool = True,
        buffer_size: int = 100_000,
        learning_starts: int = 500,
        batch_size: int = 256,
        window: int = 8,
        tau: float = 0.1,
        gamma: float = 0.98,
        dueling: bool = True,
        history_decay: float = 0.005,
        episodic: bool = False,
        train_freq: int | tuple[int, str] = 8,
        gradient_steps: int | None = None,
        action_noise: ActionNoise | None = None,
        noise_std: float = 0.6,
        final_noise_std: float = 0.55,
        noise_decay: float = 0.9999,
        noise_memory: float = 0.0,
        raw_actions: bool = True,
        normalize: bool = True,
        fixed_length: bool = False,
        stats_window_size: int = 100,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: th.device | str = "auto",
        cost_weight: float = 0.0,
        level_weight: float = 1.0,
        _init_setup_model: bool = True,
    ) -> None:
        if env is None and _init_setup_model:
            raise ValueError("LAMDDPG needs an env")
        policy_kwargs = policy_kwargs or {}
        policy_defaults: dict[str, Any] = {"n_critics": 1, "activation_fn": th.nn.SiLU}
        if "optimizer_class" not in policy_kwargs:
            policy_defaults["optimizer_kwargs"] = {"fused": True}
        super().__init__(
            policy,
            env,  # type: ignore[arg-type]
            learning_rate,
            buffer_size,
            learning_starts,
            batch_size,
            tau,
            gamma,
            train_freq,
            gradient_steps,  # type: ignore[arg-type]
            action_noise=copy.deepcopy(action_noise),
            policy_kwargs=policy_defaults | policy_kwargs | {"window": window, "dueling": dueling, "timed": episodic},
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            verbose=verbose,
            device=device_for(device, policy_kwargs),
            seed=seed,
            support_multi_env=True,
            sde_support=False,
            supported_action_spaces=(spaces.Box,),
        )
        self.critic_learning_rate = critic_learning_rate
        self.anneal = anneal
        self.history_decay = history_decay
        self.noise_std = noise_std
        self.final_noise_std = final_noise_std
        self.noise_decay = noise_decay
        self.noise_memory = noise_memory
        self.raw_actions = raw_actions
        self.normalize = normalize
        self.fixed_length = fixed_length
        self.cost_weight = cost_weight
        self.level_weight = level_weight
        self.format_version = MODEL_FORMAT
        self._reward_moments = (0.0, 0.0)
        self._history: History | None = None
        self._noise: np.ndarray | float = 0.0
        self._intended = np.zeros(0)
        if _init_setup_model:
            self._setup_model()

    @property
    def gradient_steps(self) -> int:
        """Updates after each rollout. The default is kept as None, so that it follows the envs given to ``load``."""
        given = vars(self)["gradient_steps"]
        return self.n_envs if given is None else given

    @gradient_steps.setter
    def gradient_steps(self, steps: int | None) -> None:
        vars(self)["gradient_steps"] = steps

    def _accept_arguments(self) -> None:
        super()._accept_arguments()
        # Format 1 saved the default as a flag, and as the number of envs that it had then.
        envs_then = self.n_envs if self._last_episode_starts is None else len(self._last_episode_starts)
        if vars(self).pop("_update_for_each_env", False) and self.gradient_steps == envs_then:
            self.gradient_steps = None
        for name, key in _BUILT_IN.items():
            built = self.policy_kwargs[key]
            if vars(self).pop(name, built) != built:  # only load sets these attributes
                raise ValueError(f"{name} shapes the networks, so load cannot change it from {built}")
        if not 1 <= self.policy_kwargs["window"] <= self.batch_size:
            raise ValueError(f"window={self.policy_kwargs['window']}: expected 1 to batch_size={self.batch_size}")
        if not 0 < self.level_weight <= 1:
            raise ValueError(f"level_weight={self.level_weight}: expected more than 0, and at most 1")

    def _setup_model(self) -> None:
        self._accept_arguments()
        if not issubclass(self.policy_class, PlainPolicy):
            raise ValueError(f"policy must be one of {', '.join(self.policy_aliases)}, or a subclass")
        self._setup_lr_schedule()
        self._convert_train_freq()
        self.set_random_seed(self.seed)
        if self.env is not None:
            self.policy_kwargs |= self.policy_class.kwargs_for(self.env)
        policy = self.policy_class(self.observation_space, self.action_space, self.lr_schedule, **self.policy_kwargs)
        self.policy = policy.to(self.device)
        stored = policy.frame_space, policy.decision_space
        self.replay_buffer = SequenceBuffer(self.buffer_size, *stored, device=self.device, n_envs=self.n_envs)
        self.actor, self.critic = self.policy.actor, self.policy.critic
        self._actor_weights = list(self.actor.parameters())
        self._critic_weights = list(self.critic.parameters())
        targets = (self.policy.actor_target, self.policy.critic_target)
        self._target_weights = [weight for target in targets for weight in target.parameters()]
        self._batch_norm_stats = [
            pair
            for network, target in zip((self.actor, self.critic), targets, strict=True)
            for pair in zip(*(get_parameters_by_name(each, ["running_"]) for each in (network, target)), strict=True)
        ]

    def _is_built_for(self, env: GymEnv) -> bool:
        wanted = self.policy_class.kwargs_for(env if isinstance(env, VecEnv) else DummyVecEnv([lambda: env]))
        return all(self.policy_kwargs.get(name) == value for name, value in wanted.items())

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        """Train on ``env`` from now on. It must suit the policy as it was built."""
        if not self._is_built_for(env):
            raise ValueError("This policy was built for an env with other arguments: use model.for_env(env)")
        super().set_env(env, force_reset)

    def adapted_to(self, env: GymEnv) -> Self:
        """This model, or ``for_env(env)`` if its policy has another system's constants built in."""
        return self if self._is_built_for(env) else self.for_env(env)

    def for_env(self, env: GymEnv | str) -> Self:
        """A new model with these weights and settings and an empty buffer, for an env with other arguments or sizes."""
        names = inspect.signature(LAMDDPG).parameters.keys() - {"policy", "env", "seed"}
        settings = {name: vars(self)[name] for name in names & vars(self).keys()}
        settings |= {name: self.policy_kwargs[key] for name, key in _BUILT_IN.items()}
        settings["train_freq"] = self.train_freq.frequency, self.train_freq.unit.value  # type: ignore[union-attr]
        with th.random.fork_rng(devices=[]):
            return self._with_my_weights(type(self)(self.policy_class, env, **settings))

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 4,
        tb_log_name: str = "LAMDDPG",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train for ``total_timesteps`` env steps, and return the model."""
        if reset_num_timesteps or self._last_obs is None:
            self._history, self._noise = None, 0.0
            self.replay_buffer.begin_episodes()
        return super().learn(total_timesteps, callback, log_interval, tb_log_name, reset_num_timesteps, progress_bar)

    def collect_rollouts(self, *args: Any, **kwargs: Any) -> RolloutReturn:
        """As in SB3, but the envs start anew after a callback has stopped training."""
        rollout = super().collect_rollouts(*args, **kwargs)
        if not rollout.continue_training:  # SB3 drops that last step, so the next would not follow what is stored
            self._last_obs = None
        return rollout

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(self._last_obs, np.ndarray)
        frames = self.policy.frames_of(self._last_obs)
        self._history = self.policy.remember(frames, self._history, self._last_episode_starts)
        shape = (n_envs, *self.policy.decision_space.shape)
        if self.num_timesteps < learning_starts:
            self._intended, scaled = np.zeros(shape), np.random.uniform(-1, 1, shape)
        else:
            raw = self.policy.raw_actions(self._history)
            noise = self._next_noise(shape) if action_noise is None else action_noise()
            self._intended = raw if self.raw_actions else np.tanh(raw)
            scaled = np.tanh(raw + noise) if self.raw_actions else np.clip(self._intended + noise, -1, 1)
        scaled = scaled.astype(self.action_space.dtype)
        return self.policy.actions_for(self._last_obs, scaled), scaled

    def _next_noise(self, shape: tuple[int, ...]) -> np.ndarray:
        fresh = math.sqrt(1 - self.noise_memory**2) * np.random.standard_normal(shape)
        self._noise = self.noise_memory * self._noise + fresh
        return max(self.noise_std * self.noise_decay**self.num_timesteps, self.final_noise_std) * self._noise

    def _store_transition(
        self, replay_buffer: Any, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        def add(observations: Any, next_observations: Any, decisions: Any, rewards: Any, *rest: Any) -> None:
            frames = map(self.policy.frames_of, (observations, next_observations))
            replay_buffer.add(*frames, decisions, rewards - self._penalties(infos), *rest)

        # SB3 finds the true next observations and rewards, and hands them to this stand-in for the buffer.
        stand_in: Any = SimpleNamespace(add=add)
        replay_buffer.note_intended(self._intended)
        super()._store_transition(stand_in, buffer_action, new_obs, reward, dones, infos)
        self._last_episode_starts = dones

    def _penalties(self, infos: list[dict[str, Any]]) -> np.ndarray | float:
        if not self.cost_weight:
            return 0.0
        # A task without constraints reports no cost.
        return self.cost_weight * cost_penalty(np.array([info.get("cost", 0.0) for info in infos]), _NEAR_MISS)

    def train(self, gradient_steps: int, batch_size: int) -> None:
        """Make ``gradient_steps`` updates of the critic, the actor and their targets."""
        self.policy.set_training_mode(True)
        self._set_learning_rates()
        length = self.policy.remembered
        for _ in range(gradient_steps):
            self._n_updates += 1
            batch = self._sample(batch_size // length, length)
            frames, weights = batch.frames[:, :-1], batch.valid / batch.valid.sum()
            states, raw = self.critic.states(frames, batch.clock[:, :-1]), self.actor.unroll(frames)
            own_values, values = self.critic.values(states, self._for_critic(raw), self._explored(batch))

            # The critic moves towards the Bellman target [29, 30].
            if self.policy.dueling:
                state_value = self._state_value(self.critic, states)
                values = [state_value + _advantage(q[0], q[1], own) for q, own in zip(values, own_values, strict=True)]
            errors = self._without_level(th.stack(values) - self._targets(batch), batch.valid)
            critic_loss = (errors.square() * weights).sum()

            # The actor climbs the critic [31], and is pushed back from where the critic has seen no data.
            excess = (raw.abs() - RAW_LIMIT).relu().square().sum(-1, keepdim=True) if self.raw_actions else 0
            actor_loss = ((excess - own_values[0]) * weights).sum()

            _set_gradients(critic_loss, self._critic_weights)
            _set_gradients(actor_loss, self._actor_weights)
            self.critic.optimizer.step()
            self.actor.optimizer.step()
            with th.no_grad():
                if on_history := self.critic.history_weights():
                    th._foreach_mul_(on_history, 1 - self.history_decay * self._annealing)
                # The targets follow slowly [32, 33].
                th._foreach_lerp_(self._target_weights, self._actor_weights + self._critic_weights, self.tau)
                for statistic, target_statistic in self._batch_norm_stats:
                    target_statistic.copy_(statistic)

        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/actor_loss", actor_loss.item())
        self.logger.record("train/critic_loss", critic_loss.item())

    def _sample(self, count: int, length: int) -> Sequences:
        """Sequences to replay. The policy first takes note of what is in them."""
        batch = self.replay_buffer.sample_sequences(count, length, self._vec_normalize_env)
        acted_on = batch.frames[:, :-1][batch.valid[..., 0] > 0]
        self.policy.seen.update(acted_on, min(length, self.replay_buffer.longest_episode))
        batch = batch._replace(frames=self.policy.seen(batch.frames))
        if self.normalize:
            self.policy.standardize_by(batch.frames[:, :1])
        return batch

    def _without_level(self, errors: th.Tensor, valid: th.Tensor) -> th.Tensor:
        """Errors (critics, batch, time, 1), with each sequence's mean scaled down to count by ``level_weight``."""
        if self.level_weight == 1:
            return errors
        level = (errors * valid).sum(-2, keepdim=True) / valid.sum(-2, keepdim=True)
        return errors - (1 - math.sqrt(self.level_weight)) * level

    def _explored(self, batch: Sequences) -> th.Tensor:
        """The replayed actions. A dueling critic also gets each as it would be under another sample's noise."""
        actions, limit = (batch.actions.atanh(), RAW_LIMIT) if self.raw_actions else (batch.actions, 1.0)
        if self.policy.dueling:
            noise = actions.clamp(-2 * limit, 2 * limit) - batch.intended
            actions = th.stack([actions, batch.intended - noise.roll(1, 0)])
        return actions.clamp(-limit, limit)

    def _for_critic(self, raw: th.Tensor) -> th.Tensor:
        return raw.clamp(-RAW_LIMIT, RAW_LIMIT) if self.raw_actions else raw.tanh()

    def _state_value(self, critic: Any, states: th.Tensor) -> th.Tensor:
        """A value grows with the steps that are left. With that factored out, the network's output stays near 1."""
        scale = max(1 - self.gamma, 1 / _LONGEST_VIEW) ** -0.5
        if not self.policy.timed:
            return scale * critic.state_value(states)
        left = (1 - states[..., -1:]) / 2
        decay = max(1 - self.gamma, _LEAST_DISCOUNT) * self.replay_buffer.longest_episode
        return scale / math.expm1(-decay) * th.expm1(-decay * left) * critic.state_value(states)

    @th.no_grad()
    def _targets(self, batch: Sequences) -> th.Tensor:
        rewards, end_value = self._standardize(batch.rewards) if self.normalize else (batch.rewards, 0.0)
        if self.gamma == 0:
            return rewards
        critic, length = self.policy.critic_target, rewards.shape[1]
        first = 0 if length > 1 else 1  # the first frame is needed only as history
        frames = batch.frames[:, first:]
        states = critic.states(frames, batch.clock[:, first:])[:, -length:]
        if self.policy.dueling:
            values = self._state_value(critic, states)
        else:
            actions = self._for_critic(self.policy.actor_target.unroll(frames)[:, -length:])
            values = th.stack(critic.values(states, actions)[0]).amin(0)
        if self.policy.timed:
            values = values * (1 - batch.truncated)
        return rewards + self.gamma * th.where(batch.terminated > 0, end_value, values)

    def _standardize(self, rewards: th.Tensor) -> tuple[th.Tensor, float]:
        """The rewards, and the value of a terminal state, where the true reward stays 0 for ever."""
        rate = max(1 / self._n_updates, _LEAST_REWARD_RATE)
        mean, square = self._reward_moments
        mean += rate * (rewards.mean().item() - mean)
        square += rate * (rewards.double().square().mean().item() - square)
        self._reward_moments = mean, square
        scale = max(math.sqrt(max(square - mean**2, 0)), abs(mean) * _LEAST_REWARD_SPREAD) or 1.0
        if self.fixed_length:
            return (rewards - mean) / scale, 0.0
        if self.gamma == 1:
            return rewards / scale, 0.0
        return (rewards - mean) / scale, -mean / scale / (1 - self.gamma)

    @property
    def _annealing(self) -> float:
        frequency, unit = self.train_freq  # type: ignore[misc]
        rollout = frequency * (self.n_envs if unit is TrainFrequencyUnit.STEP else self.replay_buffer.longest_episode)
        long_enough = self._total_timesteps - self._annealing_start >= _LEAST_ANNEALED_ROLLOUTS * rollout
        return self._share_left if self.anneal and long_enough else 1

    def _set_learning_rates(self) -> None:
        remaining = max(self._current_progress_remaining, 0)
        for name, rate, power in (("actor", self.learning_rate, 2), ("critic", self.critic_learning_rate, 1)):
            value = FloatSchedule(rate)(remaining) * self._annealing**power
            update_learning_rate(getattr(self, name).optimizer, value)
            self.logger.record(f"train/{name}_learning_rate", value)

    def _excluded_save_params(self) -> list[str]:
        derived = [
            "actor",
            "critic",
            "replay_buffer_class",
            "_actor_weights",
            "_critic_weights",
            "_target_weights",
            "_batch_norm_stats",
        ]
        return super()._excluded_save_params() + derived

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "actor.optimizer", "critic.optimizer"], []
