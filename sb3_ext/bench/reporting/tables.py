"""The numbers of a report, as data frames."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sb3_ext.bench.evaluation import first_actions
from sb3_ext.bench.reporting import stats
from sb3_ext.bench.reporting.gather import Group
from sb3_ext.bench.runs import CURVE_FIGURES
from sb3_ext.bench.suites import suite_of


def _identity(group: Group) -> dict[str, Any]:
    return {"env": group.env_id, "setting": group.setting, "agent": group.agent}


def _spread(name: str, values: np.ndarray) -> dict[str, float]:
    low, high = stats.mean_interval(values)
    return {name: values.mean(), f"{name}_low": low, f"{name}_high": high}


def _spreads(by_seed: pd.DataFrame, names: Sequence[str]) -> dict[str, float]:
    return {k: v for name in names if name in by_seed for k, v in _spread(name, by_seed[name].to_numpy()).items()}


def scores(groups: Sequence[Group]) -> pd.DataFrame:
    rows = []
    for group in groups:
        first = group.results[0]
        summaries = pd.DataFrame([result.summary for result in group.results])
        by_seed = summaries["score"].to_numpy()
        low, high = stats.iqm_interval(by_seed)
        rows.append(
            _identity(group)
            | {"seeds": len(by_seed), "timesteps": first.timesteps}
            | _spread("score", by_seed)
            | {
                "median": np.median(by_seed),
                "iqm": float(stats.iqm(by_seed)),
                "iqm_low": low,
                "iqm_high": high,
            }
            | _spreads(summaries, ["mean_rate", "feasible", "reward", *suite_of(group.env_id).figures])
            | {"reference_rate": summaries["reference_rate"].mean()}
            | {key: first.summary[key] for key in ("episodes", "unsolved")}
            | {"uses": first.uses, "seen_channels": first.seen_channels, "reference": first.reference}
        )
    return pd.DataFrame(rows)


def timings(groups: Sequence[Group]) -> pd.DataFrame:
    """Kept apart from the scores, which are the same on every run."""
    return pd.DataFrame(
        _identity(group)
        | {
            "decision_us": 1e6 * np.mean([result.decision_s for result in group.results]),
            "training_s": np.mean([result.training_s or np.nan for result in group.results]),
        }
        for group in groups
    )


def _sums(group: Group, column: str, episodes: int) -> np.ndarray:
    return np.array([(each.episodes[column] * each.episodes["solved"])[:episodes] for each in group.results])


def _difference(first: Group, second: Group) -> tuple[float, float, float] | None:
    """None if the two did not meet the same channels and reference."""
    episodes = min(len(group.results[0].episodes) for group in (first, second))
    reference = _sums(first, "reference_feasible_rate", episodes)
    earned = [_sums(group, "feasible_rate", episodes) for group in (first, second)]
    if len({*first.terms, *second.terms}) == 1:
        return stats.paired_difference(earned[0], earned[1], reference[0])
    if first.terms == second.terms:  # each seed has its own channels, which pairs the seeds
        gaps = (earned[0] - earned[1]).sum(1) / reference.sum(1)
        return gaps.mean(), *stats.mean_interval(gaps)
    return None


def comparisons(groups: Sequence[Group]) -> pd.DataFrame:
    """Each pair of agents on the same problem, over the episodes that both played."""
    names = ("difference", "difference_low", "difference_high")
    return pd.DataFrame(
        _identity(first) | {"against": second.agent} | dict(zip(names, found, strict=True))
        for rivals in by_problem(groups).values()
        for first, second in itertools.combinations(rivals, 2)
        if (found := _difference(first, second))
    )


def curves(groups: Sequence[Group]) -> pd.DataFrame:
    return pd.DataFrame(
        _identity(group) | {"timesteps": timesteps, "seeds": len(points)} | _spreads(points, CURVE_FIGURES)
        for group in groups
        if group.runs
        for timesteps, points in pd.concat([run.curve for run in group.runs]).groupby("timesteps")
    )


def levels(groups: Sequence[Group], their_scores: pd.DataFrame) -> pd.DataFrame:
    """The agents that do not train, as they would fare on the curves' channels, which may be weaker or stronger."""
    trained = next(group for group in groups if group.runs)
    on_validation = np.mean([run.curve["reference_rate"].iloc[0] for run in trained.runs])

    def strength(group: Group) -> float:
        # An agent with an env of its own, such as another harvester, has another reference.
        tested = group if set(group.terms) == set(trained.terms) else trained
        on_test = np.mean([result.summary["reference_rate"] for result in tested.results])
        return on_validation / on_test if on_validation and on_test else 1.0

    rows, strengths = their_scores.copy(), [strength(group) for group in groups]
    for name in rows.columns.intersection(["mean_rate", "reward"]):
        rows[name] *= strengths
    return rows[rows["timesteps"].isna()].filter(["env", "setting", "agent", *CURVE_FIGURES])


def actions(groups: Sequence[Group]) -> pd.DataFrame:
    """How often the action's first entry falls in each bin, on the test episodes. Runs and baselines are replayed."""
    edges, rows = np.linspace(-1, 1, 41), []
    for group in groups:
        models: list[Any] = [run.load() for run in group.runs]
        agents = models or [group.agent] * len(group.results)
        if group.runs or group.agent in suite_of(group.env_id).baselines:
            played = [first_actions(agent, result) for agent, result in zip(agents, group.results, strict=True)]
            counts = np.histogram(np.concatenate(played).clip(-1, 1), edges)[0]
            rows += [
                _identity(group) | {"from": low, "to": high, "share": count / counts.sum()}
                for (low, high), count in zip(itertools.pairwise(edges), counts, strict=True)
            ]
    return pd.DataFrame(rows)


def episodes(groups: Sequence[Group]) -> pd.DataFrame:
    frames = [
        result.episodes.assign(**_identity(group), seed=result.seed) for group in groups for result in group.results
    ]
    table = pd.concat(frames, ignore_index=True)
    leading = ["env", "setting", "agent", "seed"]
    return table[leading + [name for name in table if name not in leading]]


def by_problem(groups: Sequence[Group]) -> dict[str, list[Group]]:
    problems: dict[str, list[Group]] = {}
    for group in groups:
        problems.setdefault(group.title, []).append(group)
    return problems
