"""Turns whatever a user calls an agent into one thing that the evaluator can play."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from radio_gym.settings import unknown_name
from radio_gym.task import Task
from sb3_ext.bench.suites import Suite

Act = Callable[[np.ndarray, Any, np.ndarray], tuple[Any, Any]]
"""From (a batch of observations, state, episode starts) to (actions, state)."""


@dataclass
class Player:
    name: str
    act: Act
    batched: bool = True
    uses: str = ""
    reads_episodes: bool = False
    """A baseline gets the episodes in place of observations."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    vec_normalize: Any = None


def baseline_names(suite: Suite) -> list[str]:
    return ["constant", *suite.baselines, *suite.bounds]


def is_factory(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return attribute.isidentifier() and all(part.isidentifier() for part in module.split("."))


def is_run_folder(agent: Any) -> bool:
    return isinstance(agent, str | os.PathLike) and (Path(agent) / "run.json").is_file()


def as_player(agent: Any, suite: Suite, task: Task[Any], batched: bool, make_env: Callable[[], gym.Env]) -> Player:
    if isinstance(agent, str | os.PathLike):
        return _by_name(str(agent), suite, task, batched, make_env)
    name = getattr(agent, "__name__", type(agent).__name__)
    if hasattr(agent, "predict"):

        def predict(observations: np.ndarray, state: Any, starts: np.ndarray) -> tuple[Any, Any]:
            return agent.predict(observations, state=state, episode_start=starts, deterministic=True)

        statistics = agent.get_vec_normalize_env() if hasattr(agent, "get_vec_normalize_env") else None
        return Player(name, predict, uses=getattr(agent, "uses", ""), vec_normalize=statistics)
    if hasattr(agent, "act") and hasattr(agent, "env_kwargs"):
        changes = agent.env_kwargs(task.config)
        return Player(name, lambda episodes, *_: (agent.act(episodes), None), True, agent.uses, True, changes)
    if not callable(agent):
        raise TypeError(f"An agent is a function, a name or an object with predict(); got {agent!r:.80}")
    if batched:
        return Player(name, lambda observations, *_: (agent(observations), None))
    return Player(name, lambda observations, *_: (np.asarray(agent(observations[0]))[None], None), batched=False)


def _by_name(name: str, suite: Suite, task: Task[Any], batched: bool, make_env: Callable[[], gym.Env]) -> Player:
    if name == "constant":
        action = suite.best_constant(task)
        return Player(name, lambda observations, *_: (np.tile(action, (len(observations), 1)), None))
    if name in suite.baselines:
        agent = suite.baselines[name]()
    elif is_factory(name):
        agent = _from_factory(name, make_env)
    else:
        raise ValueError(
            f"{unknown_name('agent', name, baseline_names(suite))}; or give a run folder, or module:factory"
        )
    player = as_player(agent, suite, task, batched, make_env)
    player.name = name
    return player


def _from_factory(name: str, make_env: Callable[[], gym.Env]) -> Any:
    module_name, _, attribute = name.partition(":")
    if module_name.endswith(".py"):
        raise ValueError(f"{name!r} names a file. Name its module: {module_name.removesuffix('.py')}:{attribute}")
    module = import_module(module_name)
    if not hasattr(module, attribute):
        raise ValueError(unknown_name(f"name in {module_name}", attribute, [n for n in dir(module) if n[0] != "_"]))
    factory = getattr(module, attribute)
    if hasattr(factory, "predict") and not inspect.isclass(factory):
        return factory
    advice = f"A factory returns the agent. If {attribute} is itself the agent, add: def make(): return {attribute}"
    arguments = [make_env()] if inspect.signature(factory).parameters else []
    try:
        agent = factory(*arguments)
    except Exception as error:
        raise RuntimeError(f"The factory {name} raised {error!r}. {advice}") from error
    if not (callable(agent) or hasattr(agent, "predict") or hasattr(agent, "act")):
        raise ValueError(f"The factory {name} returned {agent!r:.80}. {advice}")
    return agent
