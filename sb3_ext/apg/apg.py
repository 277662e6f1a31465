"""APG: gradient ascent on the reward, through the env's own physics."""

import time
from typing import Any, ClassVar, Self

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, ProgressBarCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, Schedule
from stable_baselines3.common.utils import update_learning_rate

from sb3_ext.apg.policies import APGMlpPolicy, GradientPolicy
from sb3_ext.apg.protocol import differentiable_env
from sb3_ext.common.device import device_for
from sb3_ext.common.saving import MODEL_FORMAT, check_format

_NEAR_MISS = 0.03
"""The further penalty flattens beyond this cost, so that hopeless cases do not give up their reward in vain."""


class _ProgressBar(ProgressBarCallback):
    """SB3's own bar counts the envs, where APG steps a whole batch."""

    def _on_step(self) -> bool:
        self.pbar.update(self.model.batch_size)  # type: ignore[attr-defined]
        return True


class APG(BaseAlgorithm):
    """Analytic policy gradient. Each update plays a batch of new episodes and backpropagates their reward.

    The env must follow :class:`sb3_ext.DifferentiableEnv`. A callback is called once for each step of the
    batch, as with ``batch_size`` envs. Arguments left at None take the policy's ``training_defaults``.

    :param policy: ``"MlpPolicy"``, or ``"BeamPolicy"`` for beamforming.
    :param learning_rate: a number is eased in, and falls linearly to zero over ``learn``; a schedule is used as it is.
    :param batch_size: episodes an update.
    :param n_steps: steps of each episode that are played. The default is all that the env says matter.
    :param cost_weight: a further penalty on the env's ``"cost"``, which buys feasibility with reward.
    :param max_grad_norm: gradients are scaled down to at most this many times their usual norm.
    """

    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {"MlpPolicy": APGMlpPolicy}
    policy: GradientPolicy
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
        _init_setup_model: bool = True,
    ) -> None:
        super().__init__(
            policy,
            env,
            learning_rate=0.0,
            policy_kwargs=dict(policy_kwargs or {}),
            tensorboard_log=tensorboard_log,
            verbose=verbose,
            device=device_for(device, policy_kwargs),
            seed=seed,
            support_multi_env=True,
            supported_action_spaces=(spaces.Box,),
        )
        if not issubclass(self.policy_class, GradientPolicy):
            raise ValueError(f"policy must be one of {', '.join(self.policy_aliases)}, or a GradientPolicy")
        defaults = self.policy_class.training_defaults
        self.learning_rate = defaults["learning_rate"] if learning_rate is None else learning_rate
        self.batch_size = defaults["batch_size"] if batch_size is None else batch_size
        self.cost_weight = defaults["cost_weight"] if cost_weight is None else cost_weight
        self.n_steps = defaults.get("n_steps") if n_steps is None else n_steps
        if self.batch_size < 1 or (self.n_steps is not None and self.n_steps < 1):
            raise ValueError(f"batch_size={batch_size} and n_steps={n_steps} must be at least 1")
        self.max_grad_norm = max_grad_norm
        self.format_version = MODEL_FORMAT
        self._usual_grad_norm: float | None = None
        self._episode_seeds = np.random.default_rng(seed)
        if _init_setup_model:
            self.policy_kwargs |= self.policy_class.kwargs_for(differentiable_env(self.env))
            self._setup_model()

    def _setup_model(self) -> None:
        check_format("model", self.format_version, MODEL_FORMAT)
        self._setup_lr_schedule()
        self.set_random_seed(self.seed)
        policy: Any = self.policy_class(self.observation_space, self.action_space, **self.policy_kwargs)
        self.policy = policy.to(self.device)
        self.policy.optimizer = th.optim.Adam(self.policy.parameters(), betas=(0.8, 0.95), fused=True)

    def set_env(self, env: GymEnv, force_reset: bool = True) -> None:
        self._check_made_for(differentiable_env(self._wrap_env(env)))
        super().set_env(env, force_reset)

    def _check_made_for(self, env: Any) -> None:
        if any(self.policy_kwargs[name] != value for name, value in self.policy.kwargs_for(env).items()):
            raise ValueError("This policy was built for an env with other arguments: use model.for_env(env)")

    def for_env(self, env: GymEnv | str) -> Self:
        """A new model with these weights, for an env with other arguments or sizes."""
        with th.random.fork_rng(devices=[]):
            model = type(self)(
                type(self.policy),
                env,
                self.learning_rate,
                self.batch_size,
                self.n_steps,
                self.cost_weight,
                self.max_grad_norm,
                policy_kwargs=self.policy_kwargs,
                device=self.device,
            )
        try:
            model.policy.load_state_dict(self.policy.state_dict())
        except RuntimeError:
            raise ValueError(f"This {type(self.policy).__name__}'s weights do not fit that env's spaces") from None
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
        env = differentiable_env(self.env)
        self._check_made_for(env)
        total_timesteps, callback = self._setup_learn(total_timesteps, callback, reset_num_timesteps, tb_log_name)
        if progress_bar:
            callback = self._init_callback([callback, _ProgressBar()])
        callback.on_training_start(locals(), globals())
        while self.num_timesteps < total_timesteps:
            self._update_current_progress_remaining(self.num_timesteps, total_timesteps)
            callback.on_rollout_start()
            played = self._play(env, callback)
            if played is None:
                break
            callback.on_rollout_end()
            self._ascend(*played)
            if log_interval and (self._n_updates % log_interval == 0 or self.num_timesteps >= total_timesteps):
                self.dump_logs()
        callback.on_training_end()
        return self

    def _play(self, env: Any, callback: BaseCallback) -> tuple[th.Tensor, th.Tensor] | None:
        """The objective and the observations of a batch of episodes, or None if a callback stops training."""
        assert isinstance(self.action_space, spaces.Box)
        low, high = (
            th.as_tensor(bound, device=self.device).double()
            for bound in (self.action_space.low, self.action_space.high)
        )
        middle, radius = (high + low) / 2, (high - low) / 2
        episodes = env.differentiable_episodes(self._episode_seeds.integers(2**63, size=self.batch_size), self.device)
        # Twice the telling slots, because an observation may show the action before it.
        limit = self.n_steps or 2 * getattr(env, "telling_slots", np.inf)
        rewards: list[th.Tensor] = []
        observations, figures = [], []
        while not episodes.done and len(rewards) < limit:
            observations.append(episodes.observe())
            actions = th.addcmul(middle, self.policy(observations[-1]).view(-1, *low.shape), radius)
            reward, values = episodes.play(actions)
            rewards.append(reward)
            figures.append(values)
            self.num_timesteps += self.batch_size
            callback.update_locals(locals())
            if not callback.on_step():
                return None
        objective = th.stack(rewards).mean()
        self.logger.record_mean("rollout/reward_mean", objective.item())
        if episodes.done:
            self.logger.record_mean("rollout/ep_rew_mean", objective.item() * len(rewards))
        for key, values in zip(getattr(env, "info_keys", ()), zip(*figures, strict=True), strict=False):
            figure = th.stack(values)
            self.logger.record_mean(f"rollout/{key}", figure.mean().item())
            if key == "cost":
                objective = objective - self.cost_weight * _NEAR_MISS * (figure / _NEAR_MISS).log1p().mean()
        return objective, th.stack(observations).detach()

    def _ascend(self, objective: th.Tensor, observations: th.Tensor) -> None:
        if not objective.requires_grad:
            raise ValueError("The env's reward does not depend on the action through torch operations")
        remaining = self._current_progress_remaining
        rate = self.lr_schedule(remaining)
        if not callable(self.learning_rate):
            rate *= remaining * min((self._n_updates + 1) / self.policy.warmup_updates, 1)
        update_learning_rate(self.policy.optimizer, rate)
        self.policy.optimizer.zero_grad()
        (-objective).backward()
        limit = self.max_grad_norm * (self._usual_grad_norm or np.inf)
        norm = th.nn.utils.clip_grad_norm_(self.policy.parameters(), limit).item()
        if not np.isfinite(norm):
            raise FloatingPointError(f"The env's gradient is not finite at step {self.num_timesteps}")
        self._usual_grad_norm = 0.9 * (self._usual_grad_norm or norm) + 0.1 * min(norm, limit)
        self.policy.optimizer.step()
        self.policy.adapt(observations)
        self._n_updates += 1
        self.logger.record("train/learning_rate", rate)
        self.logger.record("train/gradient_norm", norm)

    def dump_logs(self) -> None:
        elapsed_s = max((time.time_ns() - self.start_time) / 1e9, 1e-9)
        self.logger.record("time/fps", int((self.num_timesteps - self._num_timesteps_at_start) / elapsed_s))
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(step=self.num_timesteps)

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        return ["policy", "policy.optimizer"], []
