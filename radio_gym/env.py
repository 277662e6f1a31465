"""The Gymnasium face of a task."""

import inspect
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from radio_gym.arrays import SINGLE, Backend
from radio_gym.draws import Draws
from radio_gym.episodes import Episodes
from radio_gym.settings import parameters_of
from radio_gym.task import Task

if TYPE_CHECKING:
    import torch

RENDER_METADATA = {"render_modes": ["rgb_array"], "render_fps": 4}
_ZERO = np.float64(0)
"""TorchRL reads only NumPy scalars from an info, and adding this is the fastest way to make one."""


def signature_for(env_class: type, task_class: type[Task[Any]]) -> inspect.Signature:
    """The env's own parameters, followed by the task's arguments with their defaults."""
    _, *own, _, _ = parameters_of(vars(env_class).get("__init__") or env_class.__init__)  # type: ignore[misc]
    arguments = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.annotation)
        for name, field in task_class.Config.model_fields.items()
    ]
    return inspect.Signature([*own, *arguments])


def manual_for(text: str | None, task_class: type[Task[Any]]) -> str:
    """A docstring, followed by a table of the task's arguments."""
    rows = [
        f"| `{name}` | {'required' if field.is_required() else repr(field.default)} | {field.description or ''} |"
        for name, field in task_class.Config.model_fields.items()
    ]
    table = "\n".join(["## Arguments", "", "| Argument | Default | Meaning |", "|---|---|---|", *rows])
    return f"{inspect.cleandoc(text or '')}\n\n{table}"


class TaskHolder:
    """What the single and the vector env share. A subclass that names its ``task_class`` shows its arguments."""

    task_class: ClassVar[type[Task[Any]] | None] = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if task_class := vars(cls).get("task_class"):
            cls.__doc__ = manual_for(cls.__doc__, task_class)
            cls.__signature__ = signature_for(cls, task_class)  # type: ignore[attr-defined]
        elif "__init__" in vars(cls):
            cls.__signature__ = None  # type: ignore[attr-defined]

    def _hold(
        self, task_class: type[Task[Any]] | None, render_mode: str | None, arguments: dict[str, Any]
    ) -> tuple[gym.spaces.Box, gym.Space]:
        """Build the task, and return the spaces of one env."""
        if render_mode not in (None, "rgb_array"):
            raise ValueError(f"render_mode={render_mode!r}: expected None or 'rgb_array'")
        if not (task_class := task_class or self.task_class):
            raise TypeError("Give task_class, or use radio_gym.register() and gym.make()")
        self.task: Any = task_class(task_class.Config.parse(arguments))
        self.render_mode = render_mode if task_class.render is not Task.render else None
        self.config, self.info_keys, self.has_state = self.task.config, self.task.info_keys, self.task.has_state
        self.horizon = self.config.horizon
        return gym.spaces.Box(*self.task.observation_limits), self.task.actions.space()

    def _torch_episodes(self, seeds: np.ndarray, device: torch.device) -> Episodes:
        if not self.task.differentiable or not self.task.actions.reals:
            reason = "has only discrete actions" if self.task.differentiable else "says differentiable = False"
            raise ValueError(f"{type(self.task).__name__} {reason}, so it has no gradient. Use PPO, for example")
        return self.task.start(seeds, backend=Backend(device=str(device)))


class RadioEnv(TaskHolder, gym.Env[np.ndarray, Any]):
    """One episode of a task at a time. ``task`` is the model, and ``config`` holds its arguments."""

    metadata = RENDER_METADATA
    _spec: EnvSpec | None = None

    def __init__(
        self, render_mode: str | None = None, *, task_class: type[Task[Any]] | None = None, **arguments: Any
    ) -> None:
        self.observation_space, self.action_space = self._hold(task_class, render_mode, arguments)
        self._episode: Any = None
        self._draws: Draws | None = None
        self._checked = self.task.actions.checked
        self._blank_info = dict.fromkeys(self.info_keys, _ZERO)

    @property
    def spec(self) -> EnvSpec | None:
        """What ``gym.make`` recorded, with ``horizon`` as ``max_episode_steps``, where Gymnasium's wrappers look."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and replace(spec, max_episode_steps=self.horizon)

    @property
    def episode(self) -> Episodes:
        """The episode in progress, for baselines and solvers."""
        if self._episode is None:
            raise gym.error.ResetNeeded("Call reset() first")
        return self._episode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin the next episode, or the first one of a ``seed``."""
        if options:
            raise ValueError(f"reset() takes no options, got {list(options)}")
        super().reset(seed=seed)
        if seed is not None or self._draws is None:
            self._draws = Draws(self.task, int(self.np_random.integers(2**63)) if seed is None else seed)
        self._episode = Episodes(self.task, self._draws.next(), SINGLE)
        return self._episode.observe(), self._info(self.task.start_info())

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play a slot. A bad action raises ``ValueError``, and changes nothing."""
        episode = self._episode
        if episode is None or episode.scene.slot >= episode.horizon:
            raise gym.error.ResetNeeded("No episode is in progress: call reset()")
        reward, outcome = episode.step(self._checked(action))
        if episode.scene.slot < episode.horizon:
            return episode.observe(), float(reward), False, False, self._info(outcome)
        return episode.observe(), float(reward), self.task.terminates, not self.task.terminates, self._info(outcome)

    def differentiable_episodes(self, seeds: np.ndarray, device: torch.device) -> Episodes:
        """One new episode for each seed, on torch tensors. The env's own episode is left alone."""
        return self._torch_episodes(seeds, device)

    def render(self) -> Any:
        """A picture of the last slot, with ``render_mode="rgb_array"``."""
        if self.render_mode is None:
            return None
        return self.task.render(self.episode, self._info(self.episode.outcome or self.task.start_info()))

    def _info(self, outcome: dict[str, Any]) -> dict[str, Any]:
        info = self._blank_info.copy()  # quicker than a dict that grows
        for key in self.info_keys:
            info[key] = _ZERO + outcome[key]
        return info
