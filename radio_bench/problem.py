"""An env id with its arguments and a split: a ``radio_gym`` task, or any other Gymnasium env."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from radio_bench import names
from radio_bench.fingerprint import users_code
from radio_bench.record import ProblemRecord
from radio_gym import Reference, Task
from radio_gym.references import reference_for
from radio_gym.registry import installed_suites, make_task, task_class_of
from radio_gym.settings import parameters_of, unknown_name

_FIRST_SEED = {"test": 0, "validation": 10**9, "train": 2 * 10**9}
"""An env that is not a task has no splits, so each gets seeds of its own."""


def registered_id(env_id: str) -> str:
    """The id without its ``module:`` prefix, which is imported."""
    if not isinstance(env_id, str):
        raise TypeError(f"Expected an env id such as 'Pendulum-v1', got {env_id!r}. Arguments go in env_kwargs")
    installed_suites()
    module, _, name = env_id.rpartition(":")
    if module:
        names.trust(module)
    if name not in gym.registry:
        known = unknown_name("env", name, gym.registry).partition(" Known:")[0]
        raise ValueError(f"{known} For an id that your own module registers, write module:{name}")
    return name


def class_defaults(config: Any) -> dict[str, Any]:
    """The defaults of a task's arguments, before any id changes them."""
    fields = type(config).model_fields.items()
    return {name: field.get_default(call_default_factory=True) for name, field in fields if not field.is_required()}


def titles_of(config: Any) -> dict[str, str]:
    """The title of each argument that has an effect."""
    fields, idle = type(config).model_fields, config.idle_arguments
    return {name: field.title or "" for name, field in fields.items() if name not in idle}


class _TrainingSeeds(gym.Wrapper):
    """Keeps a learner that counts its seeds up from 0 off the episodes that are scored."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self.env.reset(seed=None if seed is None else _FIRST_SEED["train"] + seed, options=options)


class Problem:
    """What agents are trained or scored on. Building one checks the arguments and reads the data files."""

    def __init__(self, env_id: str, env_kwargs: Mapping[str, Any], split: str) -> None:
        if split not in _FIRST_SEED:
            raise ValueError(unknown_name("split", str(split), _FIRST_SEED))
        self.env_id, self.split = registered_id(env_id), split
        self.given = dict(env_kwargs)
        self.env_kwargs: dict[str, Any] = names.as_objects(self.given)
        """For ``gym.make``."""
        self.task: Task[Any] | None = None
        if task_class_of(self.env_id):
            if self.env_kwargs.setdefault("split", split) != split:
                raise ValueError(f"env_kwargs names another split than {split!r}: pass it as evaluate(split=...)")
            self.given.pop("split", None)
            self.task = make_task(self.env_id, **self.env_kwargs)
        else:
            try:
                self.make_env().close()
            except (TypeError, gym.error.Error) as error:
                raise ValueError(f"{self.env_id} cannot be made: {error}") from None

    def on(self, split: str) -> Problem:
        """The same problem on another split."""
        return Problem(self.env_id, self.given, split)

    def make_env(self, **changes: Any) -> gym.Env:
        """One env. Reset it with :meth:`seeds` to get the split's episodes."""
        return gym.make(self.env_id, **self.env_kwargs | changes)

    def training_env(self) -> gym.Env:
        """For whatever builds an agent: no seed leads it to an episode that is scored."""
        return self.make_env(split="train") if self.task else _TrainingSeeds(self.make_env())

    def seeds(self, episodes: int) -> range:
        """The seeds of the split's first episodes."""
        first = 0 if self.task else _FIRST_SEED[self.split]
        return range(first, first + episodes)

    @cached_property
    def reference(self) -> Reference | None:
        """The solver that scores are shares of."""
        return reference_for(self.task) if self.task else None

    @cached_property
    def record(self) -> ProblemRecord:
        """All that makes it this problem."""
        if self.task is None:
            return self._plain_record()
        config, reference = self.task.config, self.reference
        return ProblemRecord.of(
            self.env_id,
            self.split,
            {name: getattr(config, name) for name in type(config).model_fields},
            class_defaults(config),
            agent_arguments=list(self.task.agent_arguments),
            code=users_code(type(self.task), with_files=True),
            reference=reference.name if reference else "",
            reference_code=users_code(reference.play, with_files=True) if reference else "",
            readings=self.task.readings,
            titles=titles_of(config),
        )

    def _plain_record(self) -> ProblemRecord:
        spec = gym.spec(self.env_id)
        creator: Any = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
        parameters = parameters_of(creator)
        defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        values = defaults | {"max_episode_steps": spec.max_episode_steps} | spec.kwargs | self.env_kwargs
        return ProblemRecord.of(self.env_id, self.split, values, defaults, code=users_code(creator, with_files=True))
