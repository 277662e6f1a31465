"""LAMDDPG: DDPG whose actor has an LSTM and whose critic has a squeeze-and-excitation gate."""

import copy
import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, Schedule
from stable_baselines3.common.utils import get_parameters_by_name
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from sb3_ext.common.device import device_for
from sb3_ext.common.saving import MODEL_FORMAT
from sb3_ext.lamddpg.buffer import SequenceBuffer
from sb3_ext.lamddpg.collecting import Collecting
from sb3_ext.lamddpg.policies import History, LSTMPolicy, LSTMSEPolicy, PlainPolicy, SEPolicy
from sb3_ext.lamddpg.updating import Updating

_BUILT_IN = {"window": "window", "dueling": "dueling", "episodic": "timed"}
"""The arguments that shape the networks, each with the policy's name for it."""


def _with_the_policys_defaults(init: Callable[..., None]) -> Any:
    """Arguments that the caller leaves out come from the policy's ``training_defaults``, if it has them."""

    @functools.wraps(init)
    def with_defaults(model: LAMDDPG, *args: Any, **kwargs: Any) -> None:
        given = inspect.signature(init).bind(model, *args, **kwargs).arguments
        policy = given.get("policy", "MlpPolicy")
        defaults = getattr(model.policy_aliases.get(policy, policy), "training_defaults", {})
        init(**defaults | given)

    return with_defaults


class LAMDDPG(Collecting, Updating):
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
    :param pull_weight: with ``raw_actions``, how hard the actor is pulled towards the middle action wherever the
        critic values that above the actor's own. It frees an actor that is stuck where the tanh is flat.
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
        pull_weight: float = 1.0,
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
        self.pull_weight = pull_weight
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
        if not self.pull_weight >= 0:
            raise ValueError(f"pull_weight={self.pull_weight}: expected 0 or more")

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
