"""From what happened in each slot to a result's row for each episode."""

from collections.abc import Iterable, Mapping, Sequence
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


def slot_columns(task: Task[Any], slots: Slots) -> dict[str, np.ndarray]:
    """The value of each column in each slot."""
    feasible = slots.get("feasible", np.ones_like(slots[task.objective.name]))
    by_slot = {}
    for column, metric in column_metrics(task).items():
        if (values := feasible if column == "feasible" else slots.get(metric.name)) is not None:
            gated = _is_earned(metric, task) and not column.startswith("raw_")
            by_slot[column] = _earned(values, feasible) if gated else values
    return by_slot


def task_rows(task: Task[Any], slots: Slots, reference: np.ndarray | None) -> dict[str, np.ndarray]:
    """Each episode's means over all its slots. ``reference`` is what ``Reference.play`` gives."""
    by_slot = slot_columns(task, slots)
    objective, feasible = slots[task.objective.name], by_slot["feasible"]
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
    rows = {column: np.concatenate([batch[column] for batch in batches]) for column in _shared(batches)}
    as_cost = {column: rows.pop(f"{column} as a cost", None) for column in ("earned", "attainable")}
    return rows | {
        column: each for column, each in as_cost.items() if each is not None and rows["attainable"].sum() < 0
    }


def _shared(tables: Sequence[Mapping[str, Any]]) -> list[str]:
    return [key for key in tables[0] if all(key in each for each in tables)]


def step_columns(steps: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """The reward in each step of an env that is not a task, and each number that its info has in all of them."""
    infos, taken = [step["numbers"] for step in steps], {*_RESERVED, *RETURN_METRICS, "return"}
    numbers = {key: np.array([info[key] for info in infos]) for key in _shared(infos) if key not in taken}
    return {"reward": np.array([float(step["reward"]) for step in steps]), **numbers}


def return_rows(episodes: Sequence[Slots]) -> dict[str, np.ndarray]:
    """The rows for an env that is not a task, from each episode's :func:`step_columns`."""
    returns = np.array([sum(each["reward"].tolist()) for each in episodes])
    lengths = np.array([len(each["reward"]) for each in episodes])
    means = {key: np.array([each[key].mean() for each in episodes]) for key in _shared(episodes) if key != "reward"}
    return {"mean_return": returns, "length": lengths} | means | _by_return(returns)


def return_metrics(rows: Iterable[str]) -> dict[str, Metric]:
    """What each of those columns holds. Of a key of ``info``, only the name is known."""
    return {name: RETURN_METRICS.get(name, Metric(name, name)) for name in rows if name not in _RESERVED}


def _by_return(returns: np.ndarray) -> dict[str, np.ndarray]:
    return {"earned": returns, "attainable": np.ones(len(returns))}


def _means(by_slot: Slots) -> dict[str, np.ndarray]:
    return {column: values.mean(axis=0) for column, values in by_slot.items()}
