"""Plays a run or a baseline again, for what its result does not hold."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from radio_bench import names
from radio_bench.problem import Problem
from radio_bench.reporting.grouping import Group
from radio_bench.reporting.sources import Entry
from radio_bench.results import Result, Timeline
from radio_bench.scoring.agents import Player, as_player, baseline_names
from radio_bench.scoring.evaluation import MAX_EPISODES, first_actions, play_one, score

WHO_HAS_EPISODES = "A result of evaluate holds episode 0, and only runs and baselines can play another"


class NothingToDraw(ValueError):
    """None of the results has what a figure needs."""


def _baseline_problem(result: Result) -> Problem | None:
    """The problem of a baseline's result, if it can be built again as it was, and with no code but the user's own."""
    if result.identity.origin != "baseline":
        return None
    with contextlib.suppress(ValueError, OSError):
        names.require_trust([value for _, value in names.leaves(result.env_kwargs) if names.is_name(value)], "It")
        problem = Problem(result.env_id, result.env_kwargs, result.split)
        if problem.record.key == result.problem.key and result.identity.kind in baseline_names(problem):
            return problem
    return None


def _ready(entry: Entry) -> tuple[Player, Problem, list[Any]] | None:
    """The agent, its problem and its wrappers."""
    result, run = entry.result, entry.run
    if run:
        config = run.trusted_config()
        problem, wrappers = config.problem(result.split), config.loaded_wrappers()
        return as_player(run.load(), problem, wrappers, batched=True), problem, wrappers
    if (own := _baseline_problem(result)) is None or (player := as_player(result.identity.kind, own)).bound:
        return None
    return player, own, []


def on_validation(entry: Entry, episodes: int) -> Result | None:
    """An agent's result on the first validation episodes. A baseline's is kept in the entry for the next figure."""
    if not (entry.validation and len(entry.validation.episodes) >= episodes):
        if not (problem := _baseline_problem(entry.result)):
            return None
        problem = problem.on("validation")
        entry.validation = score(as_player(entry.result.identity.kind, problem), problem, episodes, timed=False)
    return entry.validation.first(episodes)


def first_entries(group: Group) -> np.ndarray | None:
    """The first entry of each action that the group's agents took, if they can all be played again."""
    taken = []
    for entry in group.entries:
        if (ready := _ready(entry)) is None:
            return None
        player, problem, wrappers = ready
        taken.append(first_actions(player, problem, len(entry.result.episodes), wrappers))
    return np.concatenate(taken)


def timelines(groups: Sequence[Group], episode: int) -> dict[Group, Timeline]:
    """One episode of each group's first seed, for the groups that hold it or can play it."""
    if not isinstance(episode, int | np.integer) or not 0 <= episode < MAX_EPISODES:
        raise ValueError(f"episode={episode!r}: expected a whole number from 0 to {MAX_EPISODES - 1:,}")
    found = {}
    for group in groups:
        if (kept := group.first.timeline) and kept.episode == episode:
            found[group] = kept
        elif ready := _ready(group.entries[0]):
            player, problem, wrappers = ready
            found[group] = play_one(player, problem, int(episode), wrappers)
    if not found:
        raise NothingToDraw(f"None of these results has episode {episode}. {WHO_HAS_EPISODES}")
    return found
