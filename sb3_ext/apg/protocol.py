"""What an env offers so that APG can train through it."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import cloudpickle
import gymnasium as gym
import numpy as np
import torch as th
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper, VecMonitor

from radio_bench.vec_env import BatchedVecEnv
from radio_gym import Task

ADVICE = "Use a learner that needs none, such as PPO"
"""The advice that ends each refusal for want of a gradient."""
_ONLY_WATCHING = (
    Monitor,
    VecMonitor,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.vector.RecordEpisodeStatistics,
)
_STEPPING = ("reset", "step", "step_async", "step_wait")
"""The methods that ordinary training goes through, and the gradient does not."""


class DifferentiableEpisodes(Protocol):
    """A batch of episodes that advance in step, on torch tensors with one episode a row.

    With a further method ``detach()``, which cuts the state from its graph, very long episodes are learnt in pieces.
    """

    @property
    def done(self) -> bool:
        """Whether the episodes have ended."""

    def observe(self) -> th.Tensor:
        """What the ordinary env would show."""

    def play(self, action: th.Tensor) -> tuple[th.Tensor, Sequence[th.Tensor]]:
        """Take float64 actions. Returns the rewards, and a value for each of the env's ``info_keys``."""


class DifferentiableEnv(Protocol):
    """An env with this method can be trained by APG. Three attributes are optional:

    ``info_keys`` names the values that ``play`` returns; they are logged, and ``"cost"`` can be penalised.
    ``horizon`` is the length of an episode. Without it, APG goes by the last batch.
    ``has_state`` is False if no action changes a later step. APG then plays only the start of each episode.
    """

    def differentiable_episodes(self, seeds: np.ndarray, device: th.device) -> DifferentiableEpisodes:
        """Begin one episode for each seed, leaving the env's own episode alone."""


def _layers(env: Any) -> Iterator[Any]:
    """``env`` and all that it wraps, outermost first."""
    yield env
    if isinstance(env, VecEnvWrapper):
        yield from _layers(env.venv)
    elif isinstance(env, DummyVecEnv):
        for each in env.envs:
            yield from _layers(each)
    elif isinstance(env, BatchedVecEnv):
        yield from _layers(env.vector_env)
    elif isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        yield from _layers(env.env)


def _is_wrapper(layer: Any) -> bool:
    return isinstance(layer, VecEnvWrapper | gym.Wrapper | gym.vector.VectorWrapper)


def inner_envs(env: Any) -> list[Any]:
    """The envs under all wrappers and adapters."""
    return [each for each in _layers(env) if not (_is_wrapper(each) or isinstance(each, DummyVecEnv | BatchedVecEnv))]


def differentiable_env(env: VecEnv | None) -> Any:
    """The env under SB3's wrappers, if the gradient would bypass nothing that changes the task."""
    if env is None:
        raise ValueError("APG needs an env to train: give one to the constructor, to load() or to set_env()")
    inner, *others = inner_envs(env)
    if not isinstance(inner, gym.Env | gym.vector.VectorEnv):
        raise ValueError(f"APG batches episodes itself: give it one env from gym.make, not {type(inner).__name__}")
    if not hasattr(inner, "differentiable_episodes"):
        raise ValueError(
            f"APG differentiates through the env, and {type(inner).__name__} has no differentiable_episodes() "
            "method. See sb3_ext.DifferentiableEnv"
        )
    task = getattr(inner, "task", None)
    if isinstance(task, Task) and task.actions.choices:
        raise ValueError(f"{type(task).__name__} has discrete choices, which have no gradient. {ADVICE}")
    for layer in _layers(env):
        if _is_wrapper(layer) and type(layer) not in _ONLY_WATCHING:
            raise ValueError(f"APG's gradient would bypass the wrapper {type(layer).__name__}: train on the bare env")
        if changed := _changed_stepping(layer):
            raise ValueError(
                f"APG's gradient would bypass {changed}. Make the change in a radio_gym.Task, "
                "or in a subclass that also defines differentiable_episodes()"
            )
    if inner.spec is not None and inner.spec.kwargs.get("max_episode_steps") not in (None, -1):
        raise ValueError("APG's gradient would bypass max_episode_steps: set the episode's length in the env")
    if not all(_made_alike(inner, other) for other in others):
        raise ValueError("APG would train on the first of these envs alone, and the others differ: give it one env")
    return inner


def _changed_stepping(layer: Any) -> str | None:
    """Names a stepping method that was patched on the object, or overridden since the gradient was written."""
    kind = type(layer)
    for name in _STEPPING:
        if name in vars(layer):
            return f"the {name}() that was set on this {kind.__name__}"
        for base in kind.__mro__[1:]:
            same_gradient = base in (DummyVecEnv, BatchedVecEnv) or (
                hasattr(base, "differentiable_episodes")
                and _owner(base, "differentiable_episodes") is _owner(kind, "differentiable_episodes")
            )
            # Gymnasium's base classes only declare these methods.
            if same_gradient and _owner(base, name) not in (None, gym.Env, gym.vector.VectorEnv, _owner(kind, name)):
                return f"{kind.__name__}.{name}()"
    return None


def _owner(kind: type, name: str) -> type | None:
    """The class from which ``kind`` has this method."""
    return next((base for base in kind.__mro__ if name in vars(base)), None)


def _made_alike(env: Any, other: Any) -> bool:
    """Whether two envs have the same class and, as far as ``gym.make`` recorded them, the same arguments."""
    # Pickles compare arrays and passed objects by their contents.
    first, second = (cloudpickle.dumps(each.spec and each.spec.kwargs) for each in (env, other))
    return type(env) is type(other) and first == second
