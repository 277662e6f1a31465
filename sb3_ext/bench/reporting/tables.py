"""The numbers of a report, as data frames."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from sb3_ext.bench.reporting import stats
from sb3_ext.bench.reporting.gather import Group


def _identity(group: Group) -> dict[str, Any]:
    return {"env": group.env_id, "setting": group.setting, "agent": group.agent}


def _spread(name: str, values: np.ndarray) -> dict[str, float]:
    low, high = stats.mean_interval(values)
    return {name: values.mean(), f"{name}_low": low, f"{name}_high": high}


def scores(groups: Sequence[Group]) -> pd.DataFrame:
    rows = []
    for group in groups:
        first = group.results[0]
        summaries = pd.DataFrame([result.summary for result in group.results])
        by_seed = summaries["score"].to_numpy()
        low, high = stats.iqm_interval(by_seed)
        violations = [name for name in summaries if name.endswith("_violation")]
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
            | _spread("mean_rate", summaries["mean_rate"].to_numpy())
            | summaries[["feasible", "reference_rate", *violations]].mean().to_dict()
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
            "training_s": np.mean([curve["seconds"].iloc[-1] for curve in group.curves] or [np.nan]),
        }
        for group in groups
    )


def _sums(group: Group, column: str, episodes: int) -> np.ndarray:
    return np.array([(each.episodes[column] * each.episodes["solved"])[:episodes] for each in group.results])


def comparisons(groups: Sequence[Group]) -> pd.DataFrame:
    """Each pair of agents on the same problem, over the episodes that both played."""
    rows = []
    for rivals in by_problem(groups).values():
        for first, second in itertools.combinations(rivals, 2):
            if first.results[0].reference != second.results[0].reference:
                continue
            episodes = min(len(group.results[0].episodes) for group in (first, second))
            reference = _sums(first, "reference_feasible_rate", episodes)[0]
            sums = (_sums(group, "feasible_rate", episodes) for group in (first, second))
            found = stats.paired_difference(next(sums), next(sums), reference)
            names = ("difference", "difference_low", "difference_high")
            rows.append(_identity(first) | {"against": second.agent} | dict(zip(names, found, strict=True)))
    return pd.DataFrame(rows)


def curves(groups: Sequence[Group]) -> pd.DataFrame:
    return pd.DataFrame(
        _identity(group) | {"timesteps": timesteps, "seeds": len(points)} | _spread("score", points["score"].to_numpy())
        for group in groups
        if group.curves
        for timesteps, points in pd.concat(group.curves).groupby("timesteps")
    )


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
