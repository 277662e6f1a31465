"""Stored data of format 1, as format 2 holds it."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from radio_bench.problem import class_defaults
from radio_bench.record import AgentRecord, ProblemRecord
from radio_bench.scoring.columns import column_metrics
from radio_gym.references import baselines_for
from radio_gym.registry import installed_suites, make_config, make_task

_DATA_ARGUMENTS = ("channels", "harvester")
"""Format 1 kept only the name of a file, an array or a function that was given for these."""


def problem_2(env_id: str, env_kwargs: Mapping[str, Any], split: str, reference: str) -> ProblemRecord:
    """The record of a problem whose data was not recorded. Reports tell such data apart by the reference's values."""
    installed_suites()
    unknown = {name: env_kwargs[name] for name in _DATA_ARGUMENTS if _is_data(env_id, name, env_kwargs.get(name))}
    config = make_config(env_id, **{name: value for name, value in env_kwargs.items() if name not in unknown})
    values = {name: getattr(config, name) for name in type(config).model_fields}
    record = ProblemRecord.of(env_id, split, values, class_defaults(config), reference=reference)
    texts = {
        name: {"text": value.rpartition("/")[2][:40], "content": f"unrecorded {value}"}
        for name, value in unknown.items()
    }
    return replace(
        record,
        arguments=record.arguments | texts,
        changed=list(dict.fromkeys([*record.changed, *unknown])),
        agent_arguments=list(make_task(env_id).agent_arguments),
    )


def _is_data(env_id: str, name: str, value: Any) -> bool:
    """True unless the value is one of the choices that the argument has by name."""
    try:
        return value is not None and not isinstance(getattr(make_config(env_id, **{name: value}), name), str)
    except ValueError:
        return True


def result_2(old: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 held means over the solved slots, or over all where none is, and its ``mean_rate`` was the raw one."""
    problem = problem_2(old["env_id"], old["env_kwargs"], old["split"], old["reference"])
    task = make_task(old["env_id"])
    rows = {name: np.array(values) for name, values in old["episodes"].items()}
    solved, rate = rows["solved"], rows.pop("feasible_rate")
    attainable = rows.pop("reference_feasible_rate") * solved
    rows |= {
        "raw_rate": rows["mean_rate"],
        "mean_rate": rate * np.where(solved > 0, solved, 1),
        "reference_raw_rate": rows["reference_rate"] * solved,
        "reference_rate": attainable,
        "earned": rate * solved,
        "attainable": attainable,
    }
    origin = (
        "learner" if old["timesteps"] else "baseline" if old["agent"] in ("constant", *baselines_for(task)) else "other"
    )
    # Format 1 told repeats by their name alone. A run's own name was its algorithm's, whatever the settings.
    settings = {"timesteps": old["timesteps"]} if old["timesteps"] else {}
    kind = old["agent"].lower() if origin == "learner" else old["agent"]
    return {
        **{
            key: old[key] for key in ("agent", "env_kwargs", "uses", "seen_channels", "seed", "timesteps", "training_s")
        },
        "problem": asdict(problem),
        "identity": asdict(AgentRecord(kind, origin, settings, named=old["seed"] is not None)),
        "metrics": {column: asdict(metric) for column, metric in column_metrics(task).items() if column in rows},
        "episodes": rows,
        "batched_decision_s": old["decision_s"],
        "finished": not old["timesteps"] or old["training_s"] is not None,
        "versions": {"radio-gym": "0.1.0"},
    }


def sweep_2(old: Mapping[str, Any], results: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Format 1 gave each cell's point as plain arguments. Its id is in the cell's stored result, if there is one."""
    points = {
        cell["id"]: asdict(problem_2(result["env_id"], cell["point"], "test", result["reference"]))
        for cell in old["cells"]
        if (result := results.get(cell["id"]))
    }
    return {
        "scale_thresholds": old["scale_thresholds"],
        "episodes": None,
        "swept": old["cells"][0]["swept"],
        "points": points,
        "cells": [cell | {"point": cell["id"]} for cell in old["cells"]],
    }
