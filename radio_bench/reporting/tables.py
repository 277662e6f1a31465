"""The numbers of a report, as data frames."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from radio_bench.reporting import stats
from radio_bench.reporting.grouping import Group, by_place

_ENDS = ("", "_low", "_high")


def labels(group: Group) -> dict[str, Any]:
    """The columns that every table begins with."""
    return {"env": group.place.env_id, "setting": group.place.setting(), "agent": group.agent}


def spread(by_seed: Mapping[str, Any]) -> dict[str, Any]:
    """The mean over seeds of each figure, and its interval. Each figure has a value, or an array, for each seed."""
    values = np.array(list(by_seed.values()), float).swapaxes(0, 1)
    found = zip(by_seed, values.mean(axis=0), *stats.mean_interval(values), strict=True)
    return {name + end: value for name, *three in found for end, value in zip(_ENDS, three, strict=True)}


def with_interval(rows: pd.DataFrame, name: str) -> list[np.ndarray]:
    """The three columns that :func:`spread` made of a figure."""
    return [rows[name + end].to_numpy(float) for end in _ENDS]


def _mean(values: Iterable[float | None]) -> float:
    return float(np.mean([math.nan if each is None else each for each in values]))


def scores(groups: Sequence[Group]) -> pd.DataFrame:
    """A row a group."""
    return pd.DataFrame(map(_scores, groups))


def _scores(group: Group) -> dict[str, Any]:
    first, by_seed = group.first, group.by_seed
    low, high = stats.iqm_interval(by_seed["score"])
    return (
        labels(group)
        | {"seeds": len(group.entries), "timesteps": _mean(result.timesteps for result in group.results)}
        | spread({"score": by_seed["score"]})
        | {"median": np.median(by_seed["score"]), "iqm": stats.iqm(by_seed["score"]), "iqm_low": low, "iqm_high": high}
        | spread({name: by_seed[name] for name in first.metrics})
        | {name: values.mean() for name, values in by_seed.items() if name.startswith("reference_")}
        | {"episodes": len(first.episodes), "unsolved": by_seed["unsolved"].mean()}
        | {"validation_score": _mean([group.validation_score]), "finished": first.finished, "trials": first.trials}
        | {"uses": first.uses, "seen_channels": first.seen_channels, "reference": first.reference}
        | {"notes": "; ".join(group.notes)}
    )


def timings(groups: Sequence[Group]) -> pd.DataFrame:
    """Kept apart from the scores, which are the same on every run."""
    return pd.DataFrame(
        labels(group)
        | {
            "decision_us": 1e6 * _mean(result.decision_s for result in group.results),
            "batched_decision_us": 1e6 * _mean(result.batched_decision_s for result in group.results),
            "training_s": _mean(result.training_s for result in group.results),
        }
        for group in groups
    )


def _shares(group: Group) -> np.ndarray:
    rows = [result.episodes for result in group.results]
    return np.array([stats.episode_shares(each["earned"].to_numpy(), each["attainable"].to_numpy()) for each in rows])


def comparisons(groups: Sequence[Group]) -> pd.DataFrame:
    """Each pair of agents that met the same draws and the same reference."""
    shares = {group: _shares(group) for group in groups}
    draws = {group: [result.problem.draws for result in group.results] for group in groups}
    rows = []
    for rivals in by_place(groups).values():
        for first, second in itertools.combinations(rivals, 2):
            if len({*draws[first], *draws[second]}) == 1:
                found = stats.paired_difference(shares[first], shares[second])
            elif draws[first] == draws[second]:  # each seed has its own channels, which pairs the seeds
                gaps = (shares[first] - shares[second]).mean(1)
                found = gaps.mean(), *stats.mean_interval(gaps)
            else:
                continue
            rows.append(
                labels(first)
                | {"against": second.agent}
                | dict(zip(("difference", "difference_low", "difference_high"), found, strict=True))
                | {"one_seed": _has_one_seed(first) or _has_one_seed(second), "reference": first.first.reference}
            )
    return pd.DataFrame(rows)


def _has_one_seed(group: Group) -> bool:
    """The interval then says nothing of how training varies."""
    return len(group.entries) == 1 and (group.first.seed is not None or group.first.identity.origin == "learner")


def episodes(groups: Sequence[Group]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """The rows of every result, with the labels that they share."""
    return [(labels(group) | {"seed": result.seed}, result.episodes) for group in groups for result in group.results]
