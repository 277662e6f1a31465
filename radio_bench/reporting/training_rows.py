"""The rows that need a run folder: learning curves, the level lines beside them, and actions that are played again."""

import contextlib
import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from radio_bench import names
from radio_bench.problem import Problem
from radio_bench.reporting.grouping import Group
from radio_bench.reporting.sources import Entry
from radio_bench.reporting.tables import labels, spread
from radio_bench.results import Result
from radio_bench.scoring.agents import as_player, baseline_names
from radio_bench.scoring.evaluation import first_actions, score

_ACTION_BINS = 40


def curves(groups: Sequence[Group], figures: Sequence[str]) -> pd.DataFrame:
    """Validation figures against training steps, over seeds."""
    rows = []
    for group in filter(lambda group: group.runs, groups):
        by_seed = [run.comparable_curve for run in group.runs]
        # A learner that runs its own loop may stop at other steps with each seed.
        steps = min((each["timesteps"] for each in by_seed), key=max).to_numpy()
        values = {
            name: np.array([np.interp(steps, each["timesteps"], each[name]) for each in by_seed])
            for name in figures
            if all(name in each for each in by_seed)
        }
        for index, step in enumerate(steps):
            spreads = {key: value for name in values for key, value in spread(name, values[name][:, index]).items()}
            rows.append(labels(group) | {"timesteps": step, "seeds": len(by_seed)} | spreads)
    return pd.DataFrame(rows)


def levels(rivals: Sequence[Group], figures: Sequence[str]) -> tuple[pd.DataFrame, list[str]]:
    """The agents without a curve, on the curves' own validation episodes, and what a reader must know of that."""
    counts = sorted({run.config.validation_episodes for group in rivals for run in group.runs})
    title, rows, missing = rivals[0].place.title(), [], []
    for group in filter(lambda group: not group.runs, rivals):
        found = [_on_validation(entry, counts[-1]) for entry in group.entries]
        if all(found):
            summaries = pd.DataFrame([each.summary for each in found if each])
            rows.append(labels(group) | summaries.filter(figures).mean().to_dict())
        else:
            missing.append(group.agent)
    remarks = []
    if missing:
        remarks.append(
            f"The learning curves on {title} leave out {', '.join(missing)}. To draw an agent there, add its result "
            f'with split="validation" and episodes={counts[-1]}.'
        )
    if len(counts) > 1:
        remarks.append(f"The learning curves on {title} are on {' or '.join(map(str, counts))} validation episodes.")
    return pd.DataFrame(rows), remarks


def _on_validation(entry: Entry, episodes: int) -> Result | None:
    if entry.validation and len(entry.validation.episodes) >= episodes:
        return entry.validation.first(episodes)
    if not (problem := _baseline_problem(entry.result)):
        return None
    problem = problem.on("validation")
    return score(as_player(entry.result.identity.kind, problem), problem, episodes, timed=False)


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


def actions(groups: Sequence[Group]) -> pd.DataFrame:
    """How often the action's first entry falls in each bin, for the runs and the baselines."""
    played = {group: [_first_actions(entry) for entry in group.entries] for group in groups}
    taken = {group: np.concatenate(each) for group, each in played.items() if all(map(len, each))}
    reach = np.concatenate([[-1, 1], *taken.values()])
    edges, rows = np.linspace(reach.min(), reach.max(), _ACTION_BINS + 1), []
    for group, values in taken.items():
        shares = np.histogram(values, edges)[0] / len(values)
        rows += [
            labels(group) | {"from": low, "to": high, "share": share}
            for (low, high), share in zip(itertools.pairwise(edges), shares, strict=True)
        ]
    return pd.DataFrame(rows)


def _first_actions(entry: Entry) -> np.ndarray:
    result, run = entry.result, entry.run
    problem = run.trusted_config().problem(result.split) if run else _baseline_problem(result)
    if problem is None:
        return np.array([])
    player = as_player(run.load() if run else result.identity.kind, problem, batched=True)
    return np.array([]) if player.bound else first_actions(player, problem, len(result.episodes))
