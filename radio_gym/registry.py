"""The task behind each env id, and the installed packages that add ids."""

from functools import cache
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from radio_gym.task import Task


@cache
def installed_suites() -> list[ModuleType]:
    """Import each package that names itself under the entry point ``radio_gym.suites``, which registers its ids."""
    return [point.load() for point in sorted(entry_points(group="radio_gym.suites"), key=lambda point: point.name)]


def task_class_of(env_id: str) -> type[Task[Any]] | None:
    """The task behind a registered id, or None if it is some other Gymnasium env."""
    entry_point = gym.spec(env_id).vector_entry_point
    creator = load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point
    return getattr(creator, "task_class", None)


def make_config(env_id: str, **env_kwargs: Any) -> Any:
    """The checked arguments of an id's task. No data file is read."""
    return _task_class(env_id).config_class.parse(gym.spec(env_id).kwargs | env_kwargs)


def make_task(env_id: str, **env_kwargs: Any) -> Task[Any]:
    """The task that ``gym.make(env_id, **env_kwargs)`` plays."""
    return _task_class(env_id)(make_config(env_id, **env_kwargs))


def _task_class(env_id: str) -> type[Task[Any]]:
    if (task_class := task_class_of(env_id)) is None:
        raise ValueError(f"{env_id} is not a radio_gym task")
    return task_class
