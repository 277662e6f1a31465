"""``BeamPlan``: BeamPolicy's compact observation and action, for any agent."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from gym_iscpt.plans.compact import FEATURE_BOUND, CompactView
from gym_iscpt.plans.system import STRUCTURE, describe
from radio_gym import Actions

__all__ = ["BeamPlan"]


class _Translator:
    """Keeps the env's last observations, from which the next plans are turned into beams."""

    def __init__(self, env: Any, observations: gym.Space[Any], actions: gym.Space[Any]) -> None:
        self.view = CompactView(**describe(getattr(env.unwrapped, "task", env.unwrapped), "BeamPlan"))
        self.view.check_spaces(observations, actions, "BeamPlan")
        self.observation_space = gym.spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, (self.view.observation_size,))
        self.action_space = gym.spaces.Box(-1, 1, (self.view.plan_size,))
        self._plans = Actions(self.view.plan_size)
        self._last: np.ndarray | None = None

    def observe(self, observations: np.ndarray) -> np.ndarray:
        self._last = observations
        return self.view.observe(np.atleast_2d(observations)).reshape(*observations.shape[:-1], -1)

    def act(self, plans: Any) -> np.ndarray:
        if self._last is None:
            raise gym.error.ResetNeeded("Call reset() on BeamPlan before step()")
        batch = self._last.shape[:-1]
        return self.view.act(np.atleast_2d(self._last), self._plans.checked(plans, batch)).reshape(*batch, -1)


class BeamPlan(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """An agent sees 11 figures a device and sets 6, from which the beams are made. Rewards and infos are unchanged.

    It wraps ``ISCPT-v0`` or ``ISCPTDigital-v0``. Given a batch from ``gym.make_vec``, it returns a vector wrapper.
    The action is, device by device: the power, the margins on harvest and on sensing, how far the beam leans to the
    target's steering vector and to its derivative, and the softness of the null. Zeros give zero forcing at equal
    powers that just meets the thresholds.
    """

    uses = STRUCTURE
    """What tables say of an agent under this wrapper."""
    takes_batches = True
    """So training and scoring wrap a whole batch of envs at once."""

    def __new__(cls, env: Any = None) -> Any:
        """A vector env needs a wrapper of another base class."""
        return _BatchedBeamPlan(env) if isinstance(env, gym.vector.VectorEnv) else super().__new__(cls)

    def __init__(self, env: gym.Env) -> None:
        if not isinstance(env, gym.Env):
            raise TypeError(
                f"BeamPlan wraps an env from gym.make or gym.make_vec, not {type(env).__name__}. "
                "For SB3, use sb3_ext.make_batched_env(env_id, num_envs, wrappers=[BeamPlan])"
            )
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._translator = _Translator(env, env.observation_space, env.action_space)
        self.observation_space = self._translator.observation_space
        self.action_space = self._translator.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, and show its compact observation."""
        observation, info = self.env.reset(seed=seed, options=options)
        return self._translator.observe(observation), info

    def step(self, action: Any) -> Any:
        """Play the beams that a plan gives."""
        observation, *rest = self.env.step(self._translator.act(action))
        return self._translator.observe(observation), *rest


class _BatchedBeamPlan(gym.vector.VectorWrapper):
    """:class:`BeamPlan` for a vector env, in any autoreset mode."""

    def __init__(self, env: gym.vector.VectorEnv) -> None:
        if isinstance(env.unwrapped, gym.vector.SyncVectorEnv | gym.vector.AsyncVectorEnv):
            raise ValueError("These are separate envs, so wrap each: gym.make_vec(..., wrappers=[BeamPlan])")
        super().__init__(env)
        self._translator = _Translator(env, env.single_observation_space, env.single_action_space)
        self.single_observation_space = self._translator.observation_space
        self.single_action_space = self._translator.action_space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, info = self.env.reset(seed=seed, options=options)
        return self._translator.observe(observations), info

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(self._translator.act(actions))
        if "final_obs" in info:
            ended, finals = np.flatnonzero(info["_final_obs"]), info["final_obs"].copy()
            for row, final in zip(ended, self._translator.view.observe(np.stack(finals[ended])), strict=True):
                finals[row] = final
            info = info | {"final_obs": finals}
        return self._translator.observe(observations), rewards, terminated, truncated, info
