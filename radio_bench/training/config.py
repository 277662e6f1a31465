"""Everything that determines a training run, and the model that it builds."""

from collections.abc import Mapping
from pathlib import Path
from types import FunctionType
from typing import Any, Self

import gymnasium as gym
import numpy as np
from pydantic import Field, field_validator

from radio_bench import names
from radio_bench.fingerprint import names_a_file
from radio_bench.problem import Problem, registered_id
from radio_bench.record import content
from radio_bench.scoring.wrappers import wrap
from radio_bench.storage import digest
from radio_bench.training import learners
from radio_bench.training.arguments import checked_keywords
from radio_gym.data.files import file_hash
from radio_gym.registry import task_class_of
from radio_gym.settings import Settings, unknown_name

_SB3_ONLY = {"num_envs": 1, "normalize_rewards": False}


class RunConfig(Settings):
    """A training run, as JSON data."""

    algorithm: str
    """An installed learner's short name, or ``module:name``."""
    env: str
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    train_env_kwargs: dict[str, Any] = Field(default_factory=dict)
    """Changes for the training env alone, such as a pool of channels."""
    wrappers: list[str] = Field(default_factory=list)
    """Gymnasium wrappers as ``module:name``, innermost first. The agent trains and is scored under them."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    seed: int = Field(0, ge=0, lt=2**32)
    timesteps: int = Field(30_000, ge=1, le=10**11)
    num_envs: int = Field(1, ge=1)
    normalize_rewards: bool = False
    checkpoints: int = Field(10, ge=1, le=10_000)
    validation_episodes: int = Field(100, ge=1, le=1_000_000)
    name: str | None = None
    """What tables call it, if not by its algorithm."""
    trials: int | None = Field(None, ge=1)
    """How many settings were tried to find these. Tables state it."""

    @field_validator("wrappers", mode="before")
    @classmethod
    def _by_name(cls, wrappers: Any) -> Any:
        if not isinstance(wrappers, list | tuple):
            raise ValueError("expected a list")
        given = [names.name_of(each) if isinstance(each, type | FunctionType) else each for each in wrappers]
        if not all(map(names.is_name, given)):
            raise ValueError("expected each wrapper as module:name, or as a class or a function of the env alone")
        return given

    @property
    def label(self) -> str:
        """What tables call it."""
        return self.name or self.algorithm.partition(":")[2] or self.algorithm.upper()

    def problem(self, split: str) -> Problem:
        """What it is trained, validated or tested on."""
        return Problem(self.env, self.env_kwargs | (self.train_env_kwargs if split == "train" else {}), split)

    def loaded_wrappers(self) -> list[Any]:
        """The classes or functions that ``wrappers`` names."""
        return [names.load(name) for name in self.wrappers]

    def training_env(self) -> gym.Env:
        """One env of the training split, under the wrappers."""
        return wrap(self.problem("train").training_env(), self.loaded_wrappers())

    def data_hashes(self) -> dict[str, str]:
        """The SHA-256 of each data file, by argument."""
        return {place: file_hash(Path(path)) for place, path in self.data_files().items() if names_a_file(path)}

    def data_files(self) -> dict[str, str]:
        """The path of each data file, by argument."""
        places = names.leaves(self.env_kwargs | {"train_env_kwargs": self.train_env_kwargs})
        return {place: value for place, value in places if isinstance(value, str) and Path(value).is_absolute()}

    def with_files_at(self, paths: Mapping[str, str]) -> Self:
        """The same run, with the data files that ``paths`` has as keys found at its values."""
        tables = {"env_kwargs": self.env_kwargs, "train_env_kwargs": self.train_env_kwargs}
        return self.model_copy(update=names.with_texts_changed(tables, lambda text: paths.get(text, text)))

    def settings(self) -> dict[str, Any]:
        """All that shapes the agent, apart from the problem and the seed."""
        values = self.model_dump(
            exclude={"algorithm", "env", "env_kwargs", "arguments", "seed", "name", "wrappers"}, exclude_none=True
        )
        if self.wrappers:  # a run without any keeps the key that it has always had
            values["wrappers"] = self.loaded_wrappers()
        found = learners.flat_settings(self.arguments | values, learners.load_learner(self.algorithm))
        passed = [names.load(value) for _, value in names.leaves(self.arguments) if names.is_name(value)]
        return found | {f"argument {key}": each for key, each in learners.flat_settings({}, passed).items()}

    def key(self) -> str:
        """The same only where training would give the same run. Where its files lie does not count."""
        models = [self.problem(split).record.model for split in ("train", "validation")]
        settings = {name: content(value) for name, value in self.settings().items()}
        return digest([self.algorithm, models, settings, self.seed])

    def checked(self) -> Self:
        """As JSON data, with any mistake refused now rather than in the middle of a sweep."""
        data = {name: names.as_data(getattr(self, name)) for name in ("env_kwargs", "train_env_kwargs", "arguments")}
        if task_class_of(registered_id(self.env)) and "split" in self.env_kwargs | self.train_env_kwargs:
            raise ValueError("A run sets split itself: it trains, validates and is tested on different channels")
        config = self.model_copy(update=data)
        config.problem("validation")
        config.training_env()
        return config.with_defaults(check_types=True)

    def with_defaults(self, check_types: bool = False) -> Self:
        """With the learner's defaults written down, so that a run means the same after a default has changed."""
        learner, arguments = learners.load_learner(self.algorithm), dict(self.arguments)
        defaults = checked_keywords(learner, arguments, f"argument of {self.algorithm}", check_types)
        if learners.is_plain(learner):
            if given := [name for name, default in _SB3_ONLY.items() if getattr(self, name) != default]:
                raise ValueError(f"{self.algorithm} runs its own loop, so it takes no {', '.join(given)}")
        else:
            if "policy" not in arguments:
                arguments["policy"] = _default_policy(learner, self.training_env().observation_space)
            policy = _policy_class(learner, arguments["policy"])
            checked_keywords(policy, arguments.get("policy_kwargs") or {}, "policy argument", check_types)
            defaults |= getattr(policy, "training_defaults", {})
        plain = {name: value for name, value in defaults.items() if isinstance(value, int | float | str)}
        return self.model_copy(update={"arguments": plain | arguments})

    def build(self, device: str = "cpu", for_training: bool = True) -> Any:
        """A new SB3 model. One that is not for training needs no room to replay, and seeds nothing."""
        from stable_baselines3.common.vec_env import VecNormalize

        from radio_bench.vec_env import make_batched_env

        problem = self.problem("train" if for_training else "validation")
        kwargs = problem.env_kwargs | ({"split": "train"} if problem.task else {})
        env = make_batched_env(problem.env_id, self.num_envs, self.loaded_wrappers(), **kwargs)
        if self.normalize_rewards and for_training:
            env = VecNormalize(env, norm_obs=False, gamma=self.arguments.get("gamma", 0.99))
        learner, arguments = learners.load_learner(self.algorithm), sb3_arguments(self.arguments, env.action_space)
        if "buffer_size" in arguments:
            needed = self.timesteps + self.num_envs if for_training else 1
            arguments["buffer_size"] = min(arguments["buffer_size"], needed)
        try:
            model = learner(env=env, seed=self.seed if for_training else None, device=device, **arguments)
        except AssertionError as error:  # how SB3 refuses a space or a value
            raise ValueError(f"{self.algorithm} cannot train on {self.env}: {error}") from None
        if for_training and problem.task is None:
            env.seed(problem.seeds(1)[0] + self.seed * self.num_envs)  # SB3's own choice would meet test episodes
        return model


def _default_policy(algorithm: Any, observations: gym.Space[Any]) -> str:
    start = "MultiInput" if isinstance(observations, gym.spaces.Dict) else "Mlp"
    return next((name for name in algorithm.policy_aliases if name.startswith(start)), "MlpPolicy")


def _policy_class(algorithm: Any, name: Any) -> Any:
    if names.is_name(name):
        return names.load(name)
    if not isinstance(name, str) or name not in algorithm.policy_aliases:
        raise ValueError(f"{unknown_name('policy', str(name), algorithm.policy_aliases)}; or give module:Class")
    return algorithm.policy_aliases[name]


def plain_arguments(value: Any) -> Any:
    """Stored arguments as a learner takes them: ``module:name`` is the class or function itself."""
    if isinstance(value, dict) and "object" not in value:
        return {key: plain_arguments(each) for key, each in value.items()}
    return names.load(value) if names.is_name(value) else names.as_objects(value)


def sb3_arguments(arguments: Mapping[str, Any], actions: gym.Space[Any]) -> dict[str, Any]:
    """TOML holds no objects: noise is a deviation, a falling rate is a pair, an activation is a name."""
    from stable_baselines3.common.noise import NormalActionNoise
    from stable_baselines3.common.utils import LinearSchedule
    from torch.nn.modules import activation

    objects = plain_arguments(dict(arguments))
    if isinstance(std := objects.get("action_noise"), int | float):
        shape = actions.shape or ()
        objects["action_noise"] = NormalActionNoise(np.zeros(shape), np.full(shape, std)) if std else None
    if isinstance(rates := objects.get("learning_rate"), list):
        objects["learning_rate"] = LinearSchedule(rates[0], rates[-1], end_fraction=1)
    if isinstance(frequency := objects.get("train_freq"), list):
        objects["train_freq"] = tuple(frequency)
    if isinstance(name := (objects.get("policy_kwargs") or {}).get("activation_fn"), str):
        if name not in activation.__all__:
            raise ValueError(unknown_name("activation_fn", name, activation.__all__))
        objects["policy_kwargs"]["activation_fn"] = getattr(activation, name)
    return objects
