"""Plays an agent through the env, under its wrappers, and records what physically happened."""

import copy
import functools
import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecNormalize

from sb3_ext.bench.agents import Player

Record = dict[str, np.ndarray]
"""The reward and each info key, of shape (slots, episodes)."""


class AgentError(RuntimeError):
    """The agent raised, or returned something that is not an action."""

    def __init__(self, seeds: range, step: int, what: str) -> None:
        where = f"episode {seeds[0]}" if len(seeds) == 1 else f"episodes {seeds[0]} to {seeds[-1]}"
        super().__init__(f"In {where}, step {step}, the agent {what}")
        self.seeds = seeds

    def __reduce__(self) -> Any:
        return RuntimeError, self.args


class _Recorder(gym.Wrapper):
    """Lies under the user's wrappers, so that they cannot change the figures."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.slots: list[dict[str, Any]] = []

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        self.slots.append({"reward": outcome[1], **outcome[4]})
        return outcome


def _is_vec_wrapper(wrapper: Any) -> bool:
    kind = wrapper.func if isinstance(wrapper, functools.partial) else wrapper
    return isinstance(kind, VecEnvWrapper) or (isinstance(kind, type) and issubclass(kind, VecEnvWrapper))


def wrap(env: gym.Env, wrappers: Sequence[Any]) -> gym.Env:
    for wrapper in wrappers:
        if not _is_vec_wrapper(wrapper):
            env = wrapper(env)
    return env


def _wrap_vec(envs: VecEnv, wrapper: Any) -> VecEnv:
    if isinstance(wrapper, VecNormalize):
        frozen = copy.deepcopy(wrapper)  # a copy leaves its env behind
        frozen.training = False
        frozen.set_venv(envs)
        return frozen
    if isinstance(wrapper, VecEnvWrapper):
        raise TypeError(f"Give {type(wrapper).__name__} as a class or a functools.partial, not as an instance")
    return wrapper(envs)


class Stage:
    """One agent on one env."""

    def __init__(self, player: Player, env_id: str, env_kwargs: dict[str, Any], wrappers: Sequence[Any]) -> None:
        if wrappers and player.reads_episodes:
            raise ValueError(f"The baseline {player.name!r} reads the env directly, so it takes no wrappers")
        self._player, self._env_id, self._env_kwargs = player, env_id, env_kwargs | player.env_kwargs
        self._wrappers = list(wrappers)
        self._statistics = player.vec_normalize
        if not getattr(self._statistics, "norm_obs", False) or any(isinstance(w, VecNormalize) for w in wrappers):
            self._statistics = None
        self.agent_seconds = 0.0
        self.decisions = 0

    def play(self, seeds: range) -> Record:
        if not self._player.batched and len(seeds) > 1:
            # One episode after another, in case the function remembers what it has seen.
            records = [self.play(range(seed, seed + 1)) for seed in seeds]
            return {key: np.hstack([record[key] for record in records]) for key in records[0]}
        try:
            if self._wrappers or self._statistics:
                return self._play_wrapped(seeds)
            return self._play_batch(seeds) if self._player.batched else self._play_alone(seeds)
        except AgentError as error:
            for seed in seeds if len(error.seeds) > 1 else ():
                self.play(range(seed, seed + 1))  # to find the episode at fault
            raise

    def _decide(self, seen: Any, state: Any, seeds: range, step: int, shape: tuple[int, ...]) -> tuple[np.ndarray, Any]:
        started = time.perf_counter()
        try:
            actions, state = self._player.act(seen, state, np.full(len(seeds), step == 0))
            actions = np.asarray(actions)
        except Exception as error:
            raise AgentError(seeds, step, f"raised {error!r}") from error
        self.agent_seconds += time.perf_counter() - started
        self.decisions += len(seeds)
        if actions.shape != (len(seeds), *shape) or actions.dtype.kind not in "fiu":
            skip = 0 if self._player.batched else 1
            found, wanted = actions.shape[skip:], (len(seeds), *shape)[skip:]
            raise AgentError(seeds, step, f"returned {actions.dtype} of shape {found}, not numbers of shape {wanted}")
        if not np.isfinite(actions).all():
            row = int(np.argwhere(~np.isfinite(actions))[0, 0])
            raise AgentError(seeds[row : row + 1], step, "returned NaN or infinity")
        return actions, state

    def _play_batch(self, seeds: range) -> Record:
        envs: Any = gym.make_vec(self._env_id, len(seeds), autoreset_mode="Disabled", **self._env_kwargs)
        observations, _ = envs.reset(seed=seeds[0])
        state, slots = None, []
        for step in range(envs.config.horizon):
            seen = envs.episodes if self._player.reads_episodes else observations
            actions, state = self._decide(seen, state, seeds, step, envs.single_action_space.shape)
            observations, rewards, _, _, info = envs.step(actions)
            slots.append({"reward": rewards, **{key: info[key] for key in envs.task.info_keys}})
        return _stacked(slots)

    @functools.cached_property
    def _single_env(self) -> Any:
        return _Recorder(gym.make(self._env_id, **self._env_kwargs))

    def _play_alone(self, seeds: range) -> Record:
        env = self._single_env
        env.slots = []
        observation, _ = env.reset(seed=seeds[0])
        for step in range(env.unwrapped.config.horizon):
            actions, _ = self._decide(observation[None], None, seeds, step, env.action_space.shape)
            observation = env.step(actions[0])[0]
        return {key: values[:, None] for key, values in _stacked(env.slots).items()}

    def _play_wrapped(self, seeds: range) -> Record:
        recorders: list[Any] = [_Recorder(gym.make(self._env_id, **self._env_kwargs)) for _ in seeds]
        envs = self._vectorize(recorders)
        envs.seed(seeds[0])
        observations: Any = envs.reset()
        horizon = recorders[0].unwrapped.config.horizon
        state, step = None, 0
        while any(len(recorder.slots) < horizon for recorder in recorders):
            actions, state = self._decide(observations, state, seeds, step, envs.action_space.shape or ())
            observations, _, dones, _ = envs.step(actions)
            if any(done and len(each.slots) < horizon for done, each in zip(dones, recorders, strict=True)):
                raise ValueError(f"A wrapper ended an episode before slot {horizon}. Set its length by horizon")
            step += 1
        records = [_stacked(recorder.slots[:horizon]) for recorder in recorders]
        return {key: np.stack([record[key] for record in records], axis=1) for key in records[0]}

    def _vectorize(self, envs: list[gym.Env]) -> VecEnv:
        batch: VecEnv = DummyVecEnv([functools.partial(wrap, env, self._wrappers) for env in envs])
        layers = [wrapper for wrapper in self._wrappers if _is_vec_wrapper(wrapper)]
        if self._statistics:
            # The model's own statistics go where their shape fits: under a frame stack, or over it.
            fits = self._statistics.observation_space.shape == batch.observation_space.shape
            layers.insert(0 if fits else len(layers), self._statistics)
        return functools.reduce(_wrap_vec, layers, batch)


def _stacked(slots: list[dict[str, Any]]) -> Record:
    return {key: np.array([slot[key] for slot in slots]) for key in slots[0]}
