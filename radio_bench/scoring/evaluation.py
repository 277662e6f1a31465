"""Scoring any agent against the reference, on the same episodes as every other agent."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from radio_bench import names
from radio_bench.installation import versions
from radio_bench.problem import Problem
from radio_bench.record import described, text
from radio_bench.results import Result, Timeline
from radio_bench.scoring import achievable, columns
from radio_bench.scoring.agents import Player
from radio_bench.scoring.rollout import Rollout
from radio_bench.scoring.timeline import MAX_SLOTS, timeline_of

MAX_EPISODES = 1_000_000
_NUMBERS_AT_ONCE = 2_000_000
"""Episodes of a task are played in batches of about this many numbers, which bounds the memory."""
_PLAIN_ENVS_AT_ONCE = 50


def check_episodes(episodes: Any) -> None:
    """Refuse a count that cannot be scored."""
    if not isinstance(episodes, int | np.integer) or not 1 <= episodes <= MAX_EPISODES:
        raise ValueError(f"episodes={episodes!r}: expected a whole number from 1 to {MAX_EPISODES:,}")


def score(player: Player, problem: Problem, episodes: int, wrappers: Sequence[Any] = (), timed: bool = True) -> Result:
    """Play the split's first episodes. ``timed`` also measures ``decision_s``, and keeps the first episode."""
    import pandas as pd

    record, task = problem.record, problem.task  # the record comes first, as playing may change a passed object
    rollout = Rollout(player, problem, wrappers)
    batches, first_slots = zip(
        *(_rows(player, rollout, problem, seeds) for seeds in _batches(problem, episodes)), strict=True
    )
    rows = pd.DataFrame({"episode": range(episodes), **columns.joined(batches)})
    metrics = columns.column_metrics(task) if task else columns.return_metrics(rows)
    unsolved = problem.reference and not rows["attainable"].any()
    in_full = timed and not player.bound
    return Result(
        agent=player.name,
        problem=record,
        identity=player.identity,
        env_kwargs={name: _stored(value) for name, value in problem.given.items()},
        episodes=rows,
        metrics={column: metric for column, metric in metrics.items() if column in rows},
        uses=player.uses,
        seen_channels=bool(task and task.config.seen_channels) or problem.split == "train",
        out_of_reach=achievable.obstacle(problem, episodes) if unsolved else "",
        decision_s=rollout.time_one_decision(problem.seeds(episodes)) if in_full else None,
        batched_decision_s=None if player.bound else rollout.seconds_a_slot,
        seed=None if player.seed is None else int(player.seed),
        timesteps=None if player.timesteps is None else int(player.timesteps),
        versions=versions(),
        timeline=timeline_of(player, problem, 0, first_slots[0], rollout.opening_actions) if in_full else None,
    )


def play_one(player: Player, problem: Problem, episode: int, wrappers: Sequence[Any] = ()) -> Timeline:
    """Any one episode of the split, slot by slot."""
    rollout = Rollout(player, problem, wrappers)
    slots = _rows(player, rollout, problem, problem.seeds(episode + 1)[episode:])[1]
    return timeline_of(player, problem, episode, slots, rollout.opening_actions)


def first_actions(player: Player, problem: Problem, episodes: int, wrappers: Sequence[Any] = ()) -> np.ndarray:
    """The first entry of every action that an agent takes in the first episodes."""
    taken = []

    def act(seen: Any, state: Any, starts: np.ndarray) -> tuple[Any, Any]:
        actions, state = player.act(seen, state, starts)
        taken.append(np.array(actions).reshape(len(starts), -1)[:, 0])
        return actions, state

    for seeds in _batches(problem, episodes):
        rollout = Rollout(replace(player, act=act), problem, wrappers)
        (rollout.slots if problem.task else rollout.episodes)(seeds)
    return np.concatenate(taken)


def _stored(value: Any) -> Any:
    with contextlib.suppress(ValueError):
        return names.as_data(value)
    return text(described(value))  # the record has its fingerprint


def _batches(problem: Problem, episodes: int) -> list[range]:
    size, seeds = _PLAIN_ENVS_AT_ONCE, problem.seeds(episodes)
    if task := problem.task:
        size = max(_NUMBERS_AT_ONCE // (task.numbers_per_episode + (len(task.metrics) + 4) * task.config.horizon), 1)
    return [seeds[start : start + size] for start in range(0, episodes, size)]


def _rows(player: Player, rollout: Rollout, problem: Problem, seeds: range) -> tuple[columns.Slots, columns.Slots]:
    """Each column's value in each episode, and in each slot of the first episode."""
    if (task := problem.task) is None:
        played = [columns.step_columns(episode) for episode in rollout.episodes(seeds)]
        return columns.return_rows(played), played[0]
    if player.bound:
        key = [problem.record.key, player.identity.recipe]
        objective, feasible = np.moveaxis(np.nan_to_num(achievable.answers(player.bound, task, seeds, key)), -1, 0)
        rows = columns.task_rows(
            task, {task.objective.name: objective, "feasible": feasible}, achievable.reference_answers(problem, seeds)
        )
        # It bounds only what meets the constraints, so it has no figure that ignores them.
        return {column: values for column, values in rows.items() if not column.startswith("raw_")}, {}
    slots = rollout.slots(seeds)
    first = columns.slot_columns(task, {key: values[:MAX_SLOTS, 0].copy() for key, values in slots.items()})
    return columns.task_rows(task, slots, achievable.reference_answers(problem, seeds)), first
