"""The wrappers that an agent was trained under. Only SB3's own bring SB3, and so torch, into scoring."""

import copy
import functools
import sys
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
from gymnasium.vector.utils import concatenate, create_empty_array


def _kind(wrapper: Any) -> Any:
    return wrapper.func if isinstance(wrapper, functools.partial) else wrapper


def _is_vec_wrapper(wrapper: Any) -> bool:
    if "stable_baselines3" not in sys.modules:
        return False
    from stable_baselines3.common.vec_env import VecEnvWrapper

    kind = _kind(wrapper)
    return issubclass(kind if isinstance(kind, type) else type(kind), VecEnvWrapper)


def wrap(env: Any, wrappers: Sequence[Any]) -> Any:
    """A Gymnasium env under those of the wrappers that are not SB3's."""
    for wrapper in wrappers:
        if not _is_vec_wrapper(wrapper):
            env = wrapper(env)
    return env


def take_batches(wrappers: Sequence[Any]) -> bool:
    """Whether each says, by ``takes_batches = True``, that it can also wrap a Gymnasium vector env."""
    return all(getattr(_kind(wrapper), "takes_batches", False) for wrapper in wrappers)


def layers_of(env: gym.Env) -> list[gym.Env]:
    """The wrappers around an env, outermost first."""
    return [env, *layers_of(env.env)] if isinstance(env, gym.Wrapper) else []


def uses_of(*parts: Any) -> str:
    """What the parts of an agent, such as its policy and its wrappers, say in ``uses`` that they use."""
    return " and ".join(filter(None, dict.fromkeys(getattr(part, "uses", "") for part in parts)))


class _InStep:
    """Envs side by side, with the part of SB3's ``VecEnv`` that scoring uses. An env that has ended stands still."""

    def __init__(self, envs: list[gym.Env]) -> None:
        self._envs = envs
        self.observation_space, self.action_space = envs[0].observation_space, envs[0].action_space

    def seed(self, first: int) -> None:
        self._first_seed = first

    def reset(self) -> Any:
        self._seen = [env.reset(seed=self._first_seed + row)[0] for row, env in enumerate(self._envs)]
        self._ended = [False] * len(self._envs)
        return self._batch()

    def step(self, actions: Any) -> tuple[Any, None, list[bool], list[dict[str, Any]]]:
        infos: list[dict[str, Any]] = [{}] * len(self._envs)
        for row, env in enumerate(self._envs):
            if not self._ended[row]:
                self._seen[row], _, terminated, truncated, infos[row] = env.step(actions[row])
                self._ended[row] = terminated or truncated
        return self._batch(), None, self._ended, infos

    def _batch(self) -> Any:
        space = self.observation_space
        room: Any = create_empty_array(space, len(self._envs))
        return concatenate(space, self._seen, room)


class _Alone(_InStep):
    """One env, whose observation is not made a batch."""

    def _batch(self) -> Any:
        return self._seen[0]


def side_by_side(envs: list[gym.Env], wrappers: Sequence[Any], statistics: Any, batched: bool) -> Any:
    """The envs under all the wrappers. ``statistics`` is the model's own ``VecNormalize``, or None."""
    layers = [wrapper for wrapper in wrappers if _is_vec_wrapper(wrapper)]
    if not layers and statistics is None:
        return (_InStep if batched else _Alone)([wrap(env, wrappers) for env in envs])
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    batch = DummyVecEnv([functools.partial(wrap, env, wrappers) for env in envs])
    if statistics is not None and not any(isinstance(layer, VecNormalize) for layer in layers):
        # The model's own statistics go where their shape fits: under a frame stack, or over it.
        fits = statistics.observation_space.shape == batch.observation_space.shape
        layers.insert(0 if fits else len(layers), statistics)
    return functools.reduce(_wrap_vec, layers, batch)


def is_batch(envs: Any) -> bool:
    """Whether what :func:`side_by_side` gave shows observations as a batch."""
    return not isinstance(envs, _Alone)


def _wrap_vec(envs: Any, wrapper: Any) -> Any:
    from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

    if isinstance(wrapper, VecNormalize):
        frozen = copy.deepcopy(wrapper)  # a copy leaves its env behind
        frozen.training = False
        frozen.set_venv(envs)
        return frozen
    if isinstance(wrapper, VecEnvWrapper):
        raise TypeError(f"Give {type(wrapper).__name__} as a class or a functools.partial, not as an instance")
    return wrapper(envs)
