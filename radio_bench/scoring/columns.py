"""From what happened in each slot to a result's row for each episode."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from radio_gym import Metric, Task

Slots = Mapping[str, np.ndarray]
"""The reward and each key of ``info``, of shape (slots, episodes)."""

RETURN_METRICS = {
    "mean_return": Metric("return", "Return", better="higher"),
    "length": Metric("length", "Episode length", "steps"),
}
"""The columns for an env that is not a task."""
_FEASIBLE = Metric("feasible", "Feasible slots", better="higher")
_RESERVED = {"episode", "episodes", "solved", "unsolved", "earned", "attainable", "score", "reward", "reference"} | {
    *("env", "setting", "agent", "seed", "seeds", "timesteps", "seconds", "median", "iqm", "finished", "uses", "notes")
}
"""The columns that results, curves and reports have of their own."""


def _stem(task: Task[Any]) -> str:
    return task.objective.name.removeprefix("mean_")


def _is_earned(metric: Metric, task: Task[Any]) -> bool:
    return metric.earned or (metric.name == task.objective.name and metric.better != "lower")


def column_metrics(task: Task[Any]) -> dict[str, Metric]:
    """What each column holds, the objective first. Where a miss earns nothing, ``raw_…`` has the plain mean."""
    if taken := _RESERVED & task.metrics.keys():
        raise ValueError(f"Results have a figure of their own called {', '.join(taken)}: rename the task's metric")
    columns = {}
    for metric in sorted(task.metrics.values(), key=lambda metric: metric.name != task.objective.name):
        stem = metric.name.removeprefix("mean_")
        columns[f"mean_{stem}" if metric.name == task.objective.name else metric.name] = metric
        if _is_earned(metric, task):
            columns[f"raw_{stem}"] = replace(metric, label=f"{metric.label}, feasible or not", earned=False)
    return columns | {"feasible": _FEASIBLE, "reward": Metric("reward", "Reward a slot", better="higher")}


def _earned(values: np.ndarray, feasible: np.ndarray) -> np.ndarray:
    """A slot that misses a constraint gains nothing, and keeps any loss."""
    return np.where(values > 0, values * feasible, values)


def task_rows(task: Task[Any], slots: Slots, reference: np.ndarray | None) -> dict[str, np.ndarray]:
    """Each episode's means over all its slots. ``reference`` is what ``Reference.play`` gives."""
    objective = slots[task.objective.name]
    feasible = slots.get("feasible", np.ones_like(objective))
    by_slot = {}
    for column, metric in column_metrics(task).items():
        if (values := feasible if column == "feasible" else slots.get(metric.name)) is not None:
            gated = _is_earned(metric, task) and not column.startswith("raw_")
            by_slot[column] = _earned(values, feasible) if gated else values
    if reference is None:
        return _means(by_slot) | _by_return(slots["reward"].sum(0))
    solved = ~np.isnan(reference[..., 0])
    best, best_feasible = np.moveaxis(np.nan_to_num(reference), -1, 0)
    if _is_earned(task.objective, task):
        by_slot |= {f"reference_{_stem(task)}": _earned(best, best_feasible), f"reference_raw_{_stem(task)}": best}
    else:
        by_slot[f"reference_{_stem(task)}"] = best
    sign = -1 if task.objective.better == "lower" else 1
    cost, least = -sign * objective, -sign * best
    shares = {
        "earned": _earned(-cost, feasible),
        "attainable": _earned(-least, best_feasible),
        # The same for a cost, where the score is the reference's over the agent's. A miss must not save anything.
        "earned as a cost": least * feasible,
        "attainable as a cost": np.where(feasible, cost, np.maximum(cost, least)) * best_feasible,
    }
    return _means({"solved": solved, **by_slot, **{column: values * solved for column, values in shares.items()}})


def joined(batches: Sequence[Slots]) -> dict[str, np.ndarray]:
    """The rows of all batches. An objective is a cost if it is minimised above zero, or maximised below it."""
    rows = {column: np.concatenate([batch[column] for batch in batches]) for column in batches[0]}
    as_cost = {column: rows.pop(f"{column} as a cost", None) for column in ("earned", "attainable")}
    return rows | {
        column: each for column, each in as_cost.items() if each is not None and rows["attainable"].sum() < 0
    }


def return_rows(returns: np.ndarray, lengths: np.ndarray) -> dict[str, np.ndarray]:
    """The rows for an env that is not a task."""
    return {"mean_return": returns, "length": lengths} | _by_return(returns)


def _by_return(returns: np.ndarray) -> dict[str, np.ndarray]:
    return {"earned": returns, "attainable": np.ones(len(returns))}


def _means(by_slot: Slots) -> dict[str, np.ndarray]:
    return {column: values.mean(axis=0) for column, values in by_slot.items()}
