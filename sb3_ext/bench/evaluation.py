"""Scoring any agent against the reference solver, on the same channels as every other agent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from radio_gym.task import Task
from sb3_ext.bench.agents import as_player
from sb3_ext.bench.results import Result
from sb3_ext.bench.rollout import Record, Stage, wrap
from sb3_ext.bench.suites import Suite, make_task, plain_id, suite_of

MAX_EPISODES = 1_000_000
_NUMBERS_AT_ONCE = 2_000_000


def score_agent(
    agent: Any,
    env_id: str,
    env_kwargs: Mapping[str, Any],
    wrappers: Sequence[Any] = (),
    episodes: int = 100,
    split: str = "test",
    batched: bool = False,
) -> Result:
    """``sb3_ext.evaluate`` for every kind of agent but a run folder."""
    import pandas as pd

    if not isinstance(episodes, int | np.integer) or not 1 <= episodes <= MAX_EPISODES:
        raise ValueError(f"episodes={episodes!r}: expected a whole number from 1 to {MAX_EPISODES:,}")
    env_id, suite = plain_id(env_id), suite_of(env_id)
    env_kwargs = dict(env_kwargs)
    if env_kwargs.pop("split", split) != split:
        raise ValueError(f"env_kwargs names another split than {split!r}: pass it as evaluate(split=...)")
    played_kwargs: dict[str, Any] = env_kwargs | {"split": split}
    task = make_task(env_id, played_kwargs)
    if isinstance(agent, str) and agent in suite.bounds:
        stage, play = None, partial(suite.bound_record, agent, task)
    else:
        player = as_player(agent, suite, task, batched, lambda: wrap(gym.make(env_id, **played_kwargs), wrappers))
        stage = Stage(player, env_id, played_kwargs, wrappers)
        play = partial(stage.play)
    rows = [pd.DataFrame(_rows(suite, task, seeds, play(seeds))) for seeds in _batches(task, episodes)]
    return Result(
        agent=player.name if stage else agent,
        env_id=env_id,
        env_kwargs=task.config.described(env_kwargs),
        split=split,
        reference=suite.reference,
        uses=player.uses if stage else "a bound, not a policy",
        seen_channels=task.config.seen_channels,
        episodes=pd.concat(rows, ignore_index=True),
        decision_s=stage.agent_seconds / stage.decisions if stage else 0.0,
    )


def first_actions(agent: Any, result: Result) -> np.ndarray:
    """The first entry of every action that a model or a baseline takes in the episodes of a result."""
    kwargs: dict[str, Any] = result.env_kwargs | {"split": result.split}
    taken = []
    task = make_task(result.env_id, kwargs)
    player = as_player(agent, suite_of(result.env_id), task, True, partial(gym.make, result.env_id, **kwargs))

    def act(*seen: Any) -> tuple[Any, Any]:
        actions, state = player.act(*seen)
        taken.append(actions[:, 0].copy())
        return actions, state

    for seeds in _batches(task, len(result.episodes)):
        Stage(replace(player, act=act), result.env_id, kwargs, ()).play(seeds)
    return np.concatenate(taken)


def _batches(task: Task[Any], episodes: int) -> list[range]:
    size = max(_NUMBERS_AT_ONCE // (task.numbers_per_episode + 15 * task.config.horizon), 1)
    return [range(start, min(start + size, episodes)) for start in range(0, episodes, size)]


def _rows(suite: Suite, task: Task[Any], seeds: range, record: Record) -> dict[str, Any]:
    references = suite.references(task, seeds)
    solved = ~np.isnan(references[..., 0])
    reference_rate, reference_feasible = np.moveaxis(np.nan_to_num(references), -1, 0)
    rate, feasible = suite.rate_and_feasible(record)
    by_slot = {
        "mean_rate": rate,
        "feasible": feasible,
        "feasible_rate": rate * feasible,
        "reference_rate": reference_rate,
        "reference_feasible_rate": reference_rate * reference_feasible,
        **{key: record[key] for key in ("reward", *suite.figures) if key in record},
    }
    counted = solved | ~solved.any(axis=0)
    means = {name: np.mean(values, axis=0, where=counted) for name, values in by_slot.items()}
    return {"episode": list(seeds), "solved": solved.mean(axis=0), **means}
