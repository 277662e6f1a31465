"""What a suite provides so that the single env, the vector env and gradient training can play it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np

from radio_gym import streams
from radio_gym.arrays import BATCH, Array, Backend
from radio_gym.config import MAX_HORIZON, EnvConfig
from radio_gym.metrics import Metric

MAX_BATCH_NUMBERS = 500_000_000

ConfigT = TypeVar("ConfigT", bound=EnvConfig)


class Episodes(ABC):
    """Episodes that advance in step. Arrays have one episode a row, or no such axis for a single one."""

    def __init__(self, keys: np.ndarray, horizon: int, backend: Backend) -> None:
        self.keys = keys
        self.horizon = horizon
        self.backend = backend
        self.slot = 0

    @property
    def done(self) -> bool:
        return self.slot >= self.horizon

    @abstractmethod
    def observe(self) -> Array:
        """A new float32 observation."""

    @abstractmethod
    def play(self, action: Array) -> tuple[Array, Sequence[Array]]:
        """Play a slot with an action in [-1, 1]. Returns the reward, and values for the task's info keys."""


class Task(ABC, Generic[ConfigT]):
    """A decision process with its arguments fixed."""

    config_class: ClassVar[type[Any]]
    info_keys: ClassVar[tuple[str, ...]]
    metrics: Mapping[str, Metric]
    """Every key of ``info``."""
    objective: Metric
    agent_arguments: ClassVar[tuple[str, ...]] = ()
    """The arguments that change neither the draws nor the reference: what an agent sees, and how it acts."""

    observation_bounds: tuple[np.ndarray, np.ndarray]
    action_size: int
    numbers_per_episode: int
    terminates: bool = False
    telling_slots: int = MAX_HORIZON
    """How many slots show all that an episode has to show. A bandit needs very few."""

    def __init__(self, config: ConfigT) -> None:
        self.config = config
        self.harvest = config.harvest  # a curve's file is read now, so that its errors come at once

    def changed(self, **arguments: Any) -> Self:
        """The same task with some other arguments."""
        kept = {name: getattr(self.config, name) for name in self.config.model_fields_set}
        return type(self)(self.config_class.parse(kept | arguments))

    def each_constraint_alone(self) -> dict[str, Self]:
        """For each constraint, described with its threshold, the same task with no other constraint."""
        return {}

    @classmethod
    def scaled_thresholds(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Thresholds that are as hard at these arguments as the defaults are at theirs, for a study that asks."""
        raise ValueError(f"{cls.__name__} does not say how its thresholds scale: give each of them in the study")

    @abstractmethod
    def _start(self, keys: np.ndarray, channel_keys: np.ndarray, backend: Backend) -> Episodes: ...

    def start(self, seeds: np.ndarray, numbers: np.ndarray | int = 0, backend: Backend = BATCH) -> Any:
        """Begin the episodes that follow ``reset(seed=seed)`` and ``number`` more resets."""
        self.check_batch(len(seeds))
        config = self.config
        keys = streams.at(streams.branch(seeds, config.split), np.atleast_1d(numbers))
        if config.channel_pool is None:
            return self._start(keys, keys, backend)
        pool = streams.branch(streams.as_keys([config.channel_seed]), f"{config.split} pool")
        return self._start(keys, streams.at(pool, keys % np.uint64(config.channel_pool)), backend)

    def start_info(self) -> dict[str, float]:
        """The info of a reset. No slot has been played, so its figures are zero."""
        return dict.fromkeys(self.info_keys, 0.0)

    def check_batch(self, episodes: int) -> None:
        if episodes * self.numbers_per_episode > MAX_BATCH_NUMBERS:
            raise ValueError(
                f"num_envs={episodes:,} with {self.numbers_per_episode:,} numbers an env is beyond "
                f"the limit of {MAX_BATCH_NUMBERS:,} numbers"
            )


class Baseline(Protocol):
    """A policy that reads the episodes themselves, where an agent sees only observations."""

    uses: str
    """What it reads beyond the observation. Tables show this."""

    def env_kwargs(self, config: Any) -> dict[str, Any]:
        """The arguments to change so that the env can express its actions. Channels stay the same."""

    def act(self, episodes: Any) -> np.ndarray:
        """Actions for the coming slot of a NumPy batch, or of ``env.unwrapped.episode``."""
