"""Gives a task an env id, and finds the task behind an id."""

import inspect
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from radio_gym.env import RENDER_METADATA, manual_for, signature_for
from radio_gym.task import Task


class EnvMaker:
    """The entry point of a task that has no env class of its own. It pickles wherever the task's class does."""

    def __init__(self, env_class: Any, task_class: type[Task[Any]]) -> None:
        self.env_class, self.task_class = env_class, task_class
        self.metadata = RENDER_METADATA
        self.__doc__ = manual_for(task_class.__doc__, task_class)
        self.__signature__ = signature_for(env_class, task_class)

    def __call__(self, **arguments: Any) -> Any:
        return self.env_class(task_class=self.task_class, **arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.env_class, self.task_class)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnvMaker) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.task_class)

    def __repr__(self) -> str:
        return f"{self.env_class.__name__}({self.task_class.__name__})"


def register(env_id: str, task_class: type[Task[Any]], /, **defaults: Any) -> None:
    """Make ``gym.make(env_id)`` and ``gym.make_vec(env_id)`` play a task.

    :param env_id: such as ``"Mine-v0"``.
    :param task_class: a subclass of :class:`Task`. It may be defined anywhere, a notebook included.
    :param defaults: arguments that this id gives other defaults than the task's ``Config`` does.
    """
    if not (isinstance(task_class, type) and issubclass(task_class, Task)):
        raise TypeError(f"register() takes a subclass of radio_gym.Task, not {task_class!r}")
    if inspect.isabstract(task_class):
        raise TypeError(f"{task_class.__name__} must define {', '.join(sorted(task_class.__abstractmethods__))}")
    if not issubclass(task_class.Config, Task.Config):
        raise TypeError(f"{task_class.__name__}.Config must be a subclass of radio_gym.Config")
    gym.register(
        env_id,
        entry_point=_entry_point(task_class.env_class, task_class),
        vector_entry_point=_entry_point(task_class.vector_env_class, task_class),
        kwargs=defaults,
        # The envs check their own input and call order, faster than the wrappers would.
        order_enforce=False,
        disable_env_checker=True,
    )


def _entry_point(name: str, task_class: type[Task[Any]]) -> Any:
    """The name itself where that is enough, since only a name can go into a spec's JSON."""
    env_class: Any = load_env_creator(name)
    return name if env_class.task_class is task_class else EnvMaker(env_class, task_class)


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
    return _task_class(env_id).Config.parse(gym.spec(env_id).kwargs | env_kwargs)


def make_task(env_id: str, **env_kwargs: Any) -> Task[Any]:
    """The task that ``gym.make(env_id, **env_kwargs)`` plays."""
    return _task_class(env_id)(make_config(env_id, **env_kwargs))


def _task_class(env_id: str) -> type[Task[Any]]:
    if (task_class := task_class_of(env_id)) is None:
        raise ValueError(f"{env_id} is not a radio_gym task")
    return task_class
