"""APG: gradient ascent on the reward, through the env's own physics."""

import copy
import time
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, Schedule
from stable_baselines3.common.utils import safe_mean, update_learning_rate

from sb3_ext.apg.callbacks import StepReporter
from sb3_ext.apg.policies import APGMlpPolicy, GradientPolicy
from sb3_ext.apg.protocol import ADVICE, differentiable_env, inner_envs
from sb3_ext.apg.recurrent import APGLstmPolicy
from sb3_ext.apg.rollout import Rollout, Step
from sb3_ext.common.algorithm import AnnealedAlgorithm
from sb3_ext.common.cost import cost_penalty
from sb3_ext.common.device import device_for
from sb3_ext.common.saving import MODEL_FORMAT

_NEAR_MISS = 0.03
"""The further penalty flattens beyond this cost, so that hopeless cases do not give up their reward in vain."""
_USUAL_LENGTH = 100
"""Longer episodes come in smaller batches, so that a budget of steps buys as many updates at any horizon."""
_LEAST_RATE_SHARE = 0.5
"""A smaller batch has a noisier gradient, so the rate falls with the root of its size, down to this share."""
_LONGEST_GRADIENT = 1000
"""Steps that one update plays at most. They run one after another, so time and memory grow with them."""
_FLAT_UPDATES = 5
"""If the gradient is exactly zero in so many first updates, the task has none."""
_USUAL_NORM_RATE = 0.1
"""The usual norm of the gradient is a mean over about the last 10 updates."""


class APG(AnnealedAlgorithm):
    """Analytic policy gradient. Each update plays a batch of episodes and backpropagates their reward.

    The env must follow :class:`sb3_ext.DifferentiableEnv`. Callbacks see the steps of a batch one by one, as those of
    an ordinary env. Arguments left at None take the policy's ``training_defaults``.

    :param policy: ``"MlpPolicy"``, ``"LstmPolicy"`` for memory, or ``"BeamPolicy"`` for beamforming.
    :param learning_rate: a number is eased in, and falls linearly to zero over each call of ``learn``. A schedule is
        used as it is.
    :param batch_size: episodes an update, for episodes of up to 100 steps. Longer ones come in proportionally smaller
        batches, at a lower learning rate, and beyond 1,000 steps an update follows each 1,000.
    :param n_steps: steps of each episode that are played. The default is all, or the first one or two where
        the task has no state and the policy no memory.
    :param cost_weight: a further penalty on the env's ``"cost"``, which buys feasibility with reward.
    :param max_grad_norm: gradients are scaled down to at most this many times their usual norm.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MlpPolicy": APGMlpPolicy, "LstmPolicy": APGLstmPolicy}
    policy: GradientPolicy
    policy_class: type[GradientPolicy]
    uses = "physics gradient"

    def __init__(
        self,
        policy: str | type[GradientPolicy] = "MlpPolicy",
        env: GymEnv | str | None = None,
        learning_rate: float | Schedule | None = None,
        batch_size: int | None = None,
        n_steps: int | None = None,
        cost_weight: float | None = None,
        max_grad_norm: float = 2.0,
        tensorboard_log: str | None = None,
        policy_kwargs: dict[str, Any] | None = None,
        verbose: int = 0,
        seed: int | None = None,
        device: th.device | str = "auto",
        stats_window_size: int = 100,
        _init_setup_model: bool = True,
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate=0.0,
            policy_kwargs=dict(policy_kwargs or {}),
            stats_window_size=stats_window_size,
            tensorboard_log=tensorboard_log,
            verbose=verbose,
            device=device_for(device, policy_kwargs),
            seed=seed,
            support_multi_env=True,
        )
        if not issubclass(self.policy_class, GradientPolicy):
            raise ValueError(f"policy must be one of {', '.join(self.policy_aliases)}, or a GradientPolicy")
        defaults = self.policy_class.training_defaults
        self.learning_rate = defaults["learning_rate"] if learning_rate is None else learning_rate
        self.batch_size = defaults["batch_size"] if batch_size is None else batch_size
        self.cost_weight = defaults["cost_weight"] if cost_weight is None else cost_weight
        self.n_steps = n_steps
        self.max_grad_norm = max_grad_norm
        self.format_version = MODEL_FORMAT
        self._usual_grad_norm: float | None = None
        self._episode_seeds: np.random.Generator | None = None
        self._built_with_seed: int | None = None
        self._rollout: Rollout | None = None
        self._last_length = 0
        if _init_setup_model:
            self._check_gradient(self.env)
            self._setup_model()

    def _setup_model(self) -> None:
        self._accept_arguments()
        if self.batch_size < 1 or (self.n_steps is not None and self.n_steps < 1):
            raise ValueError(f"batch_size={self.batch_size} and n_steps={self.n_steps} must be at least 1")
        if not isinstance(self.action_space, spaces.Box):
            raise ValueError(f"APG needs a gradient, and the action {self.action_space} has none. {ADVICE}")
        if not isinstance(self.observation_space, spaces.Box):
            raise ValueError(f"APG needs a Box observation space, got {self.observation_space}")
        self._setup_lr_schedule()
        saved_episode_seeds = self._episode_seeds
        self.set_random_seed(self.seed)
        if saved_episode_seeds and self.seed == self._built_with_seed:  # load goes on, unless it is given a new seed
            self._episode_seeds = saved_episode_seeds
        self._built_with_seed = self.seed
        if self.env is not None:
            self.policy_kwargs |= self._kwargs_for(self.env)
        policy: Any = self.policy_class(self.observation_space, self.action_space, **self.policy_kwargs)
        self.policy = policy.to(self.device)
        self.policy.optimizer = policy.optimizer_class(policy.parameters(), **policy.optimizer_kwargs)

    def set_random_seed(self, seed: int | None = None) -> None:
        """Seed all that SB3 does, and the episodes that training plays next. None changes nothing."""
        super().set_random_seed(seed)
        if seed is not None:
            self._episode_seeds, self._rollout = np.random.default_rng(seed), None

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        """Train on ``env`` from now on. It must suit the policy as it was built."""
        self._check_trainable(self._wrap_env(env))
        super().set_env(env, force_reset)
        self._rollout = None

    def _kwargs_for(self, env: Any) -> dict[str, Any]:
        return self.policy_class.kwargs_for(inner_envs(env)[0])

    def _is_built_for(self, env: Any) -> bool:
        return all(self.policy_kwargs.get(name) == value for name, value in self._kwargs_for(env).items())

    def _check_gradient(self, env: Any) -> None:
        """An env that knows it has no gradient says so when episodes begin: better now than in training."""
        differentiable_env(env).differentiable_episodes(np.zeros(1, np.int64), self.device)

    def _check_trainable(self, env: Any) -> None:
        differentiable_env(env)
        if not self._is_built_for(env):
            raise ValueError("This policy was built for an env with other arguments: use model.for_env(env)")

    def adapted_to(self, env: gym.Env) -> Self:
        """This model if it fits ``env``, and otherwise ``for_env(env)``, which raises if no copy can."""
        same_spaces = (env.observation_space.shape, env.action_space) == (
            self.observation_space.shape,
            self.action_space,
        )
        return self if same_spaces and self._is_built_for(env) else self.for_env(env)

    def for_env(self, env: GymEnv | str) -> Self:
        """A new model with these weights, for an env with other arguments or sizes."""
        settings = (self.learning_rate, self.batch_size, self.n_steps, self.cost_weight, self.max_grad_norm)
        model = type(self)(
            type(self.policy),
            env,
            *settings,
            policy_kwargs=self.policy_kwargs,
            device=self.device,
            _init_setup_model=False,  # a model that only acts needs no gradient
        )
        with th.random.fork_rng(devices=[]):
            model._setup_model()
        self._with_my_weights(model)
        model._episode_seeds = copy.deepcopy(self._episode_seeds)
        return model

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int | None = 10,
        tb_log_name: str = "APG",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        """Train for at least ``total_timesteps`` env steps, and return the model. ``log_interval`` counts updates."""
        self._check_trainable(self.env)
        watched = callback is not None or progress_bar
        total_timesteps, callback = self._setup_learn(
            total_timesteps, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        reporter = StepReporter(self, callback) if watched else None
        if reset_num_timesteps:
            self._rollout = None
        callback.on_training_start(locals(), globals())
        while self.num_timesteps < total_timesteps:
            self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
            callback.on_rollout_start()
            share_left = self._share_left
            if not (steps := self._play(reporter)):
                break
            callback.on_rollout_end()
            self._ascend(steps, share_left)
            if log_interval and (self._n_updates % log_interval == 0 or self.num_timesteps >= total_timesteps):
                self.dump_logs()
        callback.on_training_end()
        return self

    def _learning_rate_at(self, share_left: float, episodes: int) -> float:
        rate = self.lr_schedule(self._current_progress_remaining)
        if callable(self.learning_rate):
            return rate
        rate *= max((episodes / self.batch_size) ** 0.5, _LEAST_RATE_SHARE)
        return rate * (share_left * min((self._n_updates + 1) / self.policy.warmup_updates, 1))

    def _new_rollout(self) -> Rollout:
        env = inner_envs(self.env)[0]
        limit = self.n_steps or (np.inf if getattr(env, "has_state", True) else self.policy.steps_without_state)
        length = min(getattr(env, "horizon", self._last_length), limit, _LONGEST_GRADIENT)
        count = max(round(self.batch_size * _USUAL_LENGTH / max(length, _USUAL_LENGTH)), 1)
        if self._episode_seeds is None:  # with no seed of its own, the model follows NumPy's global one
            self._episode_seeds = np.random.default_rng(np.random.randint(2**32, dtype=np.uint32))
        assert isinstance(self.action_space, spaces.Box)
        return Rollout(env, self.action_space, self._episode_seeds.integers(2**63, size=count), self.device, limit)

    def _play(self, reporter: StepReporter | None) -> list[Step]:
        """The steps for one update, or none if a callback stops training."""
        rollout, self._rollout = self._rollout or self._new_rollout(), None
        most = _LONGEST_GRADIENT if hasattr(rollout.episodes, "detach") else np.inf
        steps: list[Step] = []
        while not rollout.ended and len(steps) < most:
            self.policy.set_training_mode(True)  # a callback may have predicted
            steps.append(rollout.step(self.policy))
            self.num_timesteps += len(rollout.returns)
            if reporter and not reporter.report(*rollout.for_callbacks(steps[-1])):
                return []
        self._last_length = rollout.length
        if not rollout.ended:
            rollout.detach()
            self._rollout = rollout
        elif rollout.episodes.done:
            assert self.ep_info_buffer is not None
            self.ep_info_buffer.extend(rollout.statistics())
            self._episode_num += len(rollout.returns)
        return steps

    def _objective(self, steps: list[Step]) -> th.Tensor:
        """The mean reward a step, less the further penalty on cost. It logs the mean of each metric."""
        objective = th.stack([step.rewards for step in steps]).mean()
        self.logger.record_mean("rollout/reward_mean", objective.item())
        for name in steps[0].metrics:
            values = th.stack([step.metrics[name] for step in steps])
            self.logger.record_mean(f"rollout/{name}", values.detach().double().mean().item())
            if name == "cost":
                objective = objective - self.cost_weight * cost_penalty(values, _NEAR_MISS).mean()
        return objective

    def _ascend(self, steps: list[Step], share_left: float) -> None:
        objective = self._objective(steps)
        if not objective.requires_grad:
            raise ValueError(f"The env's reward does not depend on the action through torch operations. {ADVICE}")
        observations = th.stack([step.observations.detach() for step in steps])
        guiding_loss = self.policy.guiding_loss(observations, [step.memory for step in steps])
        if guiding_loss is not None and self._usual_grad_norm:  # it must not hide that the reward has no gradient
            spread = th.stack([step.rewards.detach() for step in steps]).std(correction=0)
            objective = objective - share_left * spread * guiding_loss
        rate = self._learning_rate_at(share_left, len(steps[0].observations))
        update_learning_rate(self.policy.optimizer, rate)
        self.policy.optimizer.zero_grad()
        (-objective).backward()
        limit = self.max_grad_norm * (self._usual_grad_norm or np.inf)
        norm = th.nn.utils.clip_grad_norm_(self.policy.parameters(), limit).item()
        if not np.isfinite(norm):
            raise FloatingPointError(f"The env's gradient is not finite at step {self.num_timesteps}")
        usual = self._usual_grad_norm or norm
        self._usual_grad_norm = (1 - _USUAL_NORM_RATE) * usual + _USUAL_NORM_RATE * min(norm, limit)
        self._n_updates += 1
        if not self._usual_grad_norm and self._n_updates >= _FLAT_UPDATES:
            raise ValueError(f"The reward's gradient is zero, as it is after rounding or a comparison. {ADVICE}")
        self.policy.optimizer.step()
        self.policy.adapt(observations)
        self.logger.record("train/learning_rate", rate)
        self.logger.record("train/gradient_norm", norm)

    def dump_logs(self) -> None:
        """Write what was logged since the last call."""
        if self.ep_info_buffer:
            self.logger.record("rollout/ep_rew_mean", safe_mean([episode["r"] for episode in self.ep_info_buffer]))
            self.logger.record("rollout/ep_len_mean", safe_mean([episode["l"] for episode in self.ep_info_buffer]))
        elapsed_s = max((time.time_ns() - self.start_time) / 1e9, 1e-9)
        self.logger.record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / elapsed_s))
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(step=self.num_timesteps)

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_rollout"]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer"], []
