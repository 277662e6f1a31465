"""Named settings for each algorithm, and the whole configuration of a training run."""

import inspect
import json
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import numpy as np
import stable_baselines3 as sb3
from pydantic import Field
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn

from radio_bench.vec_env import make_batched_env
from radio_gym.registry import installed_suites
from radio_gym.settings import Settings, unknown_name
from sb3_ext.apg.apg import APG
from sb3_ext.bench.suites import make_task, plain_id
from sb3_ext.lamddpg.lamddpg import LAMDDPG

ALGORITHMS: dict[str, type[BaseAlgorithm]] = {
    each.__name__.lower(): each for each in (LAMDDPG, APG, sb3.DDPG, sb3.TD3, sb3.SAC, sb3.PPO)
}
_ACTIVATIONS = {each.__name__: each for each in (nn.ReLU, nn.Tanh, nn.SiLU, nn.ELU, nn.GELU, nn.LeakyReLU)}
_SET_BY_THE_RUN = ("self", "env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model")


class RunConfig(Settings):
    """Everything that determines a training run."""

    algorithm: Literal["lamddpg", "apg", "ddpg", "td3", "sac", "ppo"]
    env: str
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    train_env_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Changes for the training env alone, such as a pool of channels."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    seed: int = Field(0, ge=0, lt=2**32)
    timesteps: int = Field(30_000, ge=1, le=10**11)
    num_envs: int = Field(1, ge=1)
    normalize_rewards: bool = False
    checkpoints: int = Field(10, ge=1, le=10_000)
    validation_episodes: int = Field(100, ge=1)

    def build(self, device: str = "cpu", for_training: bool = True) -> BaseAlgorithm:
        """A new model. One that is not for training needs no room to replay, and seeds nothing."""
        kwargs = self.env_kwargs | (self.train_env_kwargs if for_training else {})
        env: VecEnv = make_batched_env(self.env, self.num_envs, **kwargs)
        if self.normalize_rewards and for_training:
            env = VecNormalize(env, norm_obs=False, gamma=self.arguments.get("gamma", 0.99))
        arguments = _as_objects(self.arguments, env.action_space.shape or ())
        if "buffer_size" in arguments:
            needed = self.timesteps + self.num_envs if for_training else 1
            arguments["buffer_size"] = min(arguments["buffer_size"], needed)
        seed = self.seed if for_training else None
        return ALGORITHMS[self.algorithm](env=env, seed=seed, device=device, **arguments)


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not TOML in UTF-8: {error}") from None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Tables are merged key by key; anything else is replaced."""
    both = [key for key in changes if isinstance(base.get(key), dict) and isinstance(changes[key], dict)]
    return {**base, **changes, **{key: merged(base[key], changes[key]) for key in both}}


@cache
def _presets() -> dict[str, dict[str, Any]]:
    presets: dict[str, dict[str, Any]] = {}
    for suite in installed_suites():
        for name, table in tomllib.loads(files(suite).joinpath("presets.toml").read_text("utf-8")).items():
            presets[name] = merged(presets.get(table.pop("base", ""), {}), table)
    return presets


def preset_names() -> list[str]:
    return sorted(_presets())


def is_learner(name: str) -> bool:
    return name in _presets() or name.lower() in ALGORITHMS


def preset(name: str, env: Any = None) -> dict[str, Any]:
    """The constructor arguments of a preset. Give ``env`` if its action size is not the preset's own."""
    if name not in _presets():
        raise ValueError(unknown_name("preset", name, _presets()))
    table = _presets()[name]
    shape = (make_task(table["env"], {}).action_size,) if env is None else env.action_space.shape
    return _as_objects({"policy": "MlpPolicy", **table.get("arguments", {})}, shape)


def run_config(agent: str, env: str | None = None, **changes: Any) -> RunConfig:
    """A preset with changes, checked. An algorithm's name stands for its preset for ``env``, if it has one."""
    if not is_learner(agent):
        raise ValueError(unknown_name("agent", agent, [*ALGORITHMS, *_presets()]))
    if env is None and agent not in _presets():
        raise ValueError(f"env is required: {agent!r} is an algorithm, not a preset")
    env = plain_id(env or _presets()[agent]["env"])
    base = _presets().get(agent) or _presets().get(f"{agent.lower()}-{env}") or {"algorithm": agent.lower()}
    config = RunConfig.parse(merged(base, changes) | {"env": env})
    defaults = _defaults(config.algorithm, config.arguments.get("policy", "MlpPolicy"))
    return checked(config.model_copy(update={"arguments": defaults | config.arguments}))


def checked(config: RunConfig) -> RunConfig:
    """Refuse unknown names now, rather than in the middle of a sweep. Env arguments become plain data."""
    known = _parameters(config.algorithm)
    for name in config.arguments.keys() - known.keys():
        raise ValueError(unknown_name(f"argument of {config.algorithm}", name, known))
    _check_policy_kwargs(config)
    try:
        json.dumps([config.arguments, config.train_env_kwargs])
    except TypeError as error:
        raise ValueError(f"A run folder stores its arguments as JSON, so give names and numbers. {error}") from None
    if "split" in config.env_kwargs | config.train_env_kwargs:
        raise ValueError("A run sets split itself: it trains, validates and is tested on different channels")
    make_task(config.env, config.env_kwargs | config.train_env_kwargs)
    env_config = make_task(config.env, config.env_kwargs).config
    if callable(env_config.harvester) or isinstance(env_config.channels, np.ndarray):
        raise ValueError("A run folder stores its arguments as JSON: give arrays and curves as files")
    return config.model_copy(update={"env_kwargs": env_config.described(config.env_kwargs)})


def _check_policy_kwargs(config: RunConfig) -> None:
    aliases, name = ALGORITHMS[config.algorithm].policy_aliases, config.arguments.get("policy")
    if name not in aliases:
        raise ValueError(unknown_name("policy", str(name), aliases))
    known: set[str] = set()
    for each in aliases[name].__mro__:
        parameters = inspect.signature(each).parameters
        known |= parameters.keys()
        if "kwargs" not in parameters:
            break
    for key in config.arguments.get("policy_kwargs", {}).keys() - known:
        raise ValueError(unknown_name("policy argument", key, known - {"kwargs"}))


def _parameters(algorithm: str) -> dict[str, inspect.Parameter]:
    parameters = inspect.signature(ALGORITHMS[algorithm]).parameters
    return {name: each for name, each in parameters.items() if name not in _SET_BY_THE_RUN}


def _defaults(algorithm: str, policy: Any) -> dict[str, Any]:
    """Written into every run, so that it means the same after a default has changed."""
    defaults = {name: each.default for name, each in _parameters(algorithm).items()}
    defaults |= getattr(ALGORITHMS[algorithm].policy_aliases.get(str(policy)), "training_defaults", {})
    return {"policy": "MlpPolicy"} | {k: v for k, v in defaults.items() if isinstance(v, int | float | str)}


def _as_objects(arguments: Mapping[str, Any], action_shape: tuple[int, ...]) -> dict[str, Any]:
    """TOML holds no objects: noise is a deviation, a falling rate is a pair, an activation is a name."""
    objects = {k: _as_objects(v, action_shape) if isinstance(v, dict) else v for k, v in arguments.items()}
    objects = {k: list(v) if isinstance(v, list) else v for k, v in objects.items()}
    if std := objects.get("action_noise"):
        objects["action_noise"] = NormalActionNoise(np.zeros(action_shape), np.full(action_shape, std))
    if isinstance(rates := objects.get("learning_rate"), list):
        objects["learning_rate"] = LinearSchedule(rates[0], rates[-1], end_fraction=1)
    if isinstance(frequency := objects.get("train_freq"), list):
        objects["train_freq"] = tuple(frequency)
    if isinstance(name := objects.get("activation_fn"), str):
        if name not in _ACTIVATIONS:
            raise ValueError(unknown_name("activation_fn", name, _ACTIVATIONS))
        objects["activation_fn"] = _ACTIVATIONS[name]
    return objects
