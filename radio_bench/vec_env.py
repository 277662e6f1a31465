"""Any Gymnasium id, or any Gymnasium vector env in same-step mode, as an SB3 ``VecEnv``."""

import copy
import time
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from radio_bench.scoring.wrappers import take_batches, wrap
from radio_gym.vector import RadioVectorEnv

_LAST_STEP_KEYS = ("final_obs", "final_info")


def _rows(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """A dict for each env from a vector env's info, in which the mask ``_key`` says which envs have ``key``."""
    masks = {f"_{key}" for key in info}
    keys = [key for key in info if key not in masks and key not in _LAST_STEP_KEYS]
    # These dicts, which SB3 requires, cost more than the physics. Filling copies spares their growing key by key.
    rows = list(map(dict.copy, repeat(dict.fromkeys(keys), count)))
    for key in keys:
        for row, value in zip(rows, _column(info[key], count), strict=True):
            row[key] = value
        mask = info.get(f"_{key}")
        if mask is not None and np.count_nonzero(mask) < count:
            for index in np.flatnonzero(np.logical_not(mask)):
                del rows[index][key]
    return rows


def _column(values: Any, count: int) -> Sequence[Any]:
    """Each env's share of one entry of a vector env's info."""
    if isinstance(values, np.ndarray) and values.shape[:1] == (count,):
        return values.tolist() if values.ndim == 1 else list(values)
    if isinstance(values, dict):
        return _rows(values, count)
    return values if isinstance(values, list | tuple) and len(values) == count else [values] * count


def _scattered_seeds(seed: int | None, count: int, dtype: Any) -> list[int]:
    """SB3's ``seed + i`` would make runs with neighbouring seeds share all their envs but one."""
    if seed is None:  # as in SB3, so that set_random_seed rules
        seed = int(np.random.randint(2**32, dtype=np.uint32))
    return np.random.SeedSequence(seed).generate_state(count, dtype).tolist()


def _resets_in_the_same_step(envs: gym.vector.VectorEnv) -> bool:
    return envs.metadata.get("autoreset_mode") in (AutoresetMode.SAME_STEP, AutoresetMode.SAME_STEP.value)


class BatchedVecEnv(VecEnv):
    """Adapts a Gymnasium ``VectorEnv`` in same-step autoreset mode, and keeps ``Monitor``'s statistics.

    ``get_attr``, ``set_attr`` and ``env_method`` reach each env inside a ``SyncVectorEnv`` or an ``AsyncVectorEnv``.
    A natively batched env is one object, which answers for all its envs.
    """

    def __init__(self, envs: gym.vector.VectorEnv) -> None:
        if not _resets_in_the_same_step(envs):
            raise ValueError("SB3 resets within the last step: pass autoreset_mode='SameStep' to make_vec")
        self.vector_env = envs
        self._is_ours = isinstance(envs.unwrapped, RadioVectorEnv)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        self._start_time = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Choose the seeds of the next ``reset``, and return them."""
        if self._is_ours:
            self._seeds = [*_scattered_seeds(seed, self.num_envs, np.uint64)]
        else:  # any vector env takes one seed, and counts on from it. Halving keeps them all within 32 bits.
            first = _scattered_seeds(seed, 1, np.uint32)[0] // 2
            self._seeds = [*range(first, first + self.num_envs)]
        return self._seeds

    def reset(self) -> Any:
        """Begin an episode in every env, and return the observations."""
        seed: Any = self._seeds if self._is_ours and self._seeds[0] is not None else self._seeds[0]
        try:
            np.testing.assert_equal(self._options[1:], self._options[:-1])
        except AssertionError:
            raise ValueError("A vector env takes one set of options for all its envs") from None
        observations, info = self.vector_env.reset(seed=seed, options=self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = _rows(info, self.num_envs)
        self._returns[:] = self._lengths[:] = 0
        return self._kept(observations)

    def step_async(self, actions: np.ndarray) -> None:
        """Note the actions for ``step_wait``."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Step every env. One whose episode ends shows that episode's last info, and the next one's observation."""
        observations, rewards, terminated, truncated, info = self.vector_env.step(self._actions)
        dones = terminated | truncated
        timeouts = {"TimeLimit.truncated": truncated & ~terminated}
        infos = _rows(info | timeouts, self.num_envs)
        self._returns += rewards
        self._lengths += 1
        if np.count_nonzero(dones):
            finals = _rows(info.get("final_info", {}) | timeouts, self.num_envs)
            elapsed = round(time.time() - self._start_time, 6)
            for i in np.flatnonzero(dones):
                del infos[i]["TimeLimit.truncated"]
                self.reset_infos[i], infos[i] = infos[i], finals[i]
                infos[i]["terminal_observation"] = info["final_obs"][i]
                # A Monitor inside has seen the rewards before any wrapper changed them.
                infos[i].setdefault("episode", {"r": float(self._returns[i]), "l": int(self._lengths[i]), "t": elapsed})
            self._returns[dones] = self._lengths[dones] = 0
        return self._kept(observations), rewards.astype(np.float32), dones, infos

    def _kept(self, observations: Any) -> Any:
        """SB3 keeps observations across a step, and other envs may write the next ones into the same array."""
        return observations if self._is_ours else copy.deepcopy(observations)

    def close(self) -> None:
        """Close the vector env."""
        self.vector_env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        """A frame of each env, or None for each if it does not render."""
        frames: Any = self.vector_env.render()
        return [None] * self.num_envs if frames is None else frames

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute of each chosen env. A space is that of one env."""
        inner = self.vector_env.unwrapped
        if attr_name in ("observation_space", "action_space"):
            values = [getattr(self.vector_env, f"single_{attr_name}")] * self.num_envs
        elif isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
            # Gymnasium's own get_attr calls a method, and a missing name would end an AsyncVectorEnv's workers.
            if not all(inner.call("has_wrapper_attr", attr_name)):
                raise AttributeError(f"The envs have no attribute {attr_name!r}")
            values = list(inner.call("get_wrapper_attr", attr_name))
        else:
            values = [getattr(inner, attr_name)] * self.num_envs
        return [values[i] for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set the attribute of each chosen env, under whichever of its wrappers has it."""
        inner = self.vector_env.unwrapped
        if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
            self.env_method("set_wrapper_attr", attr_name, value, indices=indices)
        else:
            self._require_all(indices)
            setattr(inner, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Call a method of each chosen env, and return the results. Only a ``SyncVectorEnv`` lets some be chosen."""
        inner, chosen = self.vector_env.unwrapped, self._get_indices(indices)
        if isinstance(inner, SyncVectorEnv):
            return [inner.envs[i].get_wrapper_attr(method_name)(*args, **kwargs) for i in chosen]
        self._require_all(indices)
        if isinstance(inner, AsyncVectorEnv):
            self.get_attr(method_name)  # raises if there is no such method
            results = inner.call(method_name, *args, **kwargs)
            return [results[i] for i in chosen]
        return [getattr(inner, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        """Whether each chosen env is in such a wrapper. This class stands in for ``Monitor``."""
        inner = self.vector_env.unwrapped
        return [
            wrapper_class is Monitor or (isinstance(inner, SyncVectorEnv) and is_wrapped(inner.envs[i], wrapper_class))
            for i in self._get_indices(indices)
        ]

    def _require_all(self, indices: VecEnvIndices) -> None:
        if len(set(self._get_indices(indices))) != self.num_envs:
            name = type(self.vector_env.unwrapped).__name__
            raise ValueError(f"{name} is one object: this applies to all its envs or to none")


class _SeparateEnvs(DummyVecEnv):
    """SB3's own loop over single envs, with seeds that other runs do not share."""

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._seeds = [*_scattered_seeds(seed, self.num_envs, np.uint32)]
        return self._seeds

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for env in self.envs:
            if isinstance(env.unwrapped, gym.utils.EzPickle):  # it comes back as new, without its episode
                env.reset()


def make_batched_env(env_id: str, num_envs: int, wrappers: Sequence[Any] = (), **env_kwargs: Any) -> VecEnv:
    """``num_envs`` envs of any registered id, ready for any SB3 algorithm.

    They are natively batched if the id offers that in same-step mode, as every ``radio_gym.Task`` does. Otherwise
    they are single envs in SB3's ``Monitor``, stepped in turn.

    :param wrappers: functions from env to env, innermost first. The envs stay natively batched if each has
        ``takes_batches = True``, which says that it can also wrap a Gymnasium vector env.
    """
    try:
        native = gym.make_vec(
            env_id, num_envs, "vector_entry_point", autoreset_mode=AutoresetMode.SAME_STEP, **env_kwargs
        )
    except gym.error.Error, TypeError:
        pass  # It has no batched env with that argument. A wrong id or argument fails again below.
    else:
        if _resets_in_the_same_step(native) and take_batches(wrappers):
            return BatchedVecEnv(wrap(native, wrappers))
        native.close()
    if not isinstance(num_envs, int | np.integer) or num_envs < 1:
        raise ValueError(f"num_envs={num_envs!r}: expected a whole number, at least 1")
    return _SeparateEnvs([lambda: wrap(Monitor(gym.make(env_id, **env_kwargs)), wrappers)] * num_envs)
