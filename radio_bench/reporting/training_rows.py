"""The rows of learning curves, and of the level lines beside them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from radio_bench.reporting.grouping import Group
from radio_bench.reporting.replays import on_validation
from radio_bench.reporting.tables import labels, spread


def curve(group: Group) -> pd.DataFrame:
    """The validation figures of a group's runs against training steps, over seeds."""
    curves = [run.comparable_curve for run in group.runs]
    by_seed = [dict(zip(each.columns, each.to_numpy(float).T, strict=True)) for each in curves]
    # A learner that runs its own loop may stop at other steps with each seed.
    steps = min((each["timesteps"] for each in by_seed), key=max)
    values = {
        name: [np.interp(steps, each["timesteps"], each[name]) for each in by_seed]
        for name in ("score", *group.first.metrics)
        if all(name in each for each in by_seed)
    }
    return pd.DataFrame(labels(group) | {"timesteps": steps.astype(int), "seeds": len(by_seed)} | spread(values))


def levels(rivals: Sequence[Group]) -> tuple[dict[Group, dict[str, Any]], list[str]]:
    """The agents without a curve, on the curves' own validation episodes, and what a reader must know of that."""
    counts = sorted({run.config.validation_episodes for group in rivals for run in group.runs})
    title, rows, missing = rivals[0].place.title(), {}, []
    for group in filter(lambda group: not group.runs, rivals):
        summaries = [each.summary for entry in group.entries if (each := on_validation(entry, counts[-1]))]
        if len(summaries) == len(group.entries):
            figures = [name for name in ("score", *group.first.metrics) if name in summaries[0]]
            rows[group] = labels(group) | {name: np.mean([each[name] for each in summaries]) for name in figures}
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
    return rows, remarks
