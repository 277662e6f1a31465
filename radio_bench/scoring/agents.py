"""Turns whatever a user calls an agent into one thing that can be played, and says what it is."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from radio_bench import names
from radio_bench.fingerprint import fingerprint, users_code
from radio_bench.problem import Problem
from radio_bench.record import AgentRecord, described
from radio_bench.results import BOUND
from radio_bench.scoring.achievable import constant_action, require_reach
from radio_bench.scoring.wrappers import layers_of, uses_of, wrap
from radio_bench.training.learners import is_learner, settings_of_model
from radio_gym import Reference
from radio_gym.references import baselines_for, bounds_for
from radio_gym.settings import parameters_of, unknown_name

Act = Callable[[Any, Any, np.ndarray], tuple[Any, Any]]
"""From (observations, state, episode starts) to (actions, state)."""


@dataclass
class Player:
    """An agent, ready to be played."""

    name: str
    identity: AgentRecord
    act: Act = lambda *_: (None, None)
    batched: bool = True
    """Otherwise it takes one observation, and meets one episode after another."""
    uses: str = ""
    reads_episodes: bool = False
    """A baseline gets the episodes in place of observations."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    vec_normalize: Any = None
    bound: Reference | None = None
    """A figure that is computed, not played."""
    seed: int | None = None
    timesteps: int | None = None


def baseline_names(problem: Problem) -> list[str]:
    """What ``evaluate`` takes by name on a problem."""
    task = problem.task
    return list(dict.fromkeys(["constant", *baselines_for(task), *bounds_for(task), "random"])) if task else ["random"]


def as_player(agent: Any, problem: Problem, wrappers: Sequence[Any] = (), batched: bool = False) -> Player:
    """Any kind of agent that ``evaluate`` takes, apart from a run folder."""
    if isinstance(agent, str | os.PathLike):
        name = str(agent)
        if name in baseline_names(problem):
            return _baseline(name, problem)
        if not names.is_name(name):
            known = unknown_name("agent", name, baseline_names(problem))
            raise ValueError(f"{known}; or give a run folder, or module:factory")
        return replace(as_player(_from_factory(name, problem, wrappers), problem, wrappers, batched), name=name)
    player = _of_object(agent, problem, wrappers, batched)
    if wrappers:
        # An instance holds the statistics of one training run, which are no setting.
        kinds = [each if callable(each) else type(each) for each in wrappers]
        player.identity = replace(player.identity, settings=player.identity.settings | {"wrappers": described(kinds)})
        # A function may hide which wrappers it applies, so the wrapped env is asked.
        player.uses = uses_of(player, *layers_of(wrap(problem.make_env(), wrappers)))
    return player


def _of_object(agent: Any, problem: Problem, wrappers: Sequence[Any], batched: bool) -> Player:
    name = getattr(agent, "__name__", type(agent).__name__)
    code = fingerprint(getattr(agent, "__code__", type(agent)))
    player = Player(name, AgentRecord("function", "other", code=code, weights=fingerprint(agent)))
    if hasattr(agent, "predict"):
        return _of_model(player, agent, problem, wrappers)
    if hasattr(agent, "act") and hasattr(agent, "env_kwargs"):
        return _of_baseline(player, agent, problem)
    if not callable(agent):
        raise TypeError(f"An agent is a function, a name or an object with predict(); got {agent!r:.80}")
    return replace(player, act=lambda seen, *_: (agent(seen), None), batched=batched, uses=getattr(agent, "uses", ""))


def _of_model(player: Player, model: Any, problem: Problem, wrappers: Sequence[Any]) -> Player:
    if is_learner(type(model)):
        identity = AgentRecord(
            player.name.lower(), "learner", settings_of_model(model), weights=player.identity.weights
        )
        player = replace(player, identity=identity, seed=model.seed, timesteps=model.num_timesteps)
        player.vec_normalize = model.get_vec_normalize_env()
    if hasattr(model, "adapted_to"):  # it has the system that it was trained for built in
        model = model.adapted_to(wrap(problem.training_env(), wrappers))

    def predict(observations: Any, state: Any, starts: np.ndarray) -> tuple[Any, Any]:
        return model.predict(observations, state=state, episode_start=starts, deterministic=True)

    return replace(player, act=predict, uses=uses_of(model, getattr(model, "policy", None)))


def _of_baseline(player: Player, baseline: Any, problem: Problem) -> Player:
    if problem.task is None:
        raise ValueError(f"The baseline {player.name} reads a task's episodes, and {problem.env_id} is not a task")
    changes = baseline.env_kwargs(problem.task.config)
    if others := changes.keys() - set(problem.task.agent_arguments):
        raise ValueError(f"The baseline {player.name} would change {', '.join(others)}, and so the problem itself")

    def act(episodes: Any, *_: Any) -> tuple[Any, Any]:
        return baseline.act(episodes), None

    return replace(player, act=act, uses=baseline.uses, reads_episodes=True, env_kwargs=changes)


def baseline_record(name: str, problem: Problem) -> AgentRecord:
    """What a baseline's name stands for. One that the user registered counts with its code."""
    task = problem.task
    code = users_code({**baselines_for(task), **bounds_for(task)}.get(name)) if task else ""
    return AgentRecord(name, "baseline", {"code": code} if code else {})


def _baseline(name: str, problem: Problem) -> Player:
    task, player = problem.task, Player(name, baseline_record(name, problem))
    if task and name in bounds_for(task):
        return replace(player, bound=bounds_for(task)[name], uses=BOUND)
    if task and name in baselines_for(task):
        return _of_baseline(player, baselines_for(task)[name](), problem)
    if name == "constant":
        action = constant_action(problem)
        return replace(player, act=lambda _, __, starts: (np.repeat(action[None], len(starts), axis=0), None))
    space = problem.make_env().action_space
    space.seed(0)
    return replace(player, act=lambda *_: (space.sample(), None), batched=False)


def _from_factory(name: str, problem: Problem, wrappers: Sequence[Any]) -> Any:
    factory, attribute = names.load(name), name.partition(":")[2]
    if is_learner(factory):
        raise ValueError(f"{name} is a learner: train it, and score the run folder")
    if hasattr(factory, "predict") and not inspect.isclass(factory):
        return factory
    advice = f"A factory returns the agent. If {attribute} is itself the agent, add: def make(): return {attribute}"
    require_reach(problem)  # it may be about to train
    arguments = [wrap(problem.training_env(), wrappers)] if parameters_of(factory) else []
    try:
        agent = factory(*arguments)
    except Exception as error:
        raise RuntimeError(f"The factory {name} raised {error!r}. {advice}") from error
    if not (callable(agent) or hasattr(agent, "predict") or hasattr(agent, "act")):
        raise ValueError(f"The factory {name} returned {agent!r:.80}. {advice}")
    return agent
