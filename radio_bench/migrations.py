"""Stored data of format 1, as format 2 holds it."""

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from radio_bench.fingerprint import names_a_file
from radio_bench.problem import class_defaults
from radio_bench.record import AgentRecord, ProblemRecord
from radio_bench.scoring.columns import column_metrics
from radio_gym.data import Layout
from radio_gym.data.array_file import ARRAY_SUFFIXES, open_arrays
from radio_gym.data.curve_file import ALL_AS_ONE, curves_in, nearest_band
from radio_gym.data.headings import names_a_power, received_unit_w
from radio_gym.phy.units import to_dbm
from radio_gym.references import baselines_for
from radio_gym.registry import installed_suites, make_config, make_task, task_class_of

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


def reading_arguments_2(env_id: str, env_kwargs: Mapping[str, Any], files: Collection[str]) -> dict[str, Any]:
    """The arguments that say what format 1 guessed about the ``files``, where today's readers need to be told."""
    found = [name for name in _DATA_ARGUMENTS if name in files and names_a_file(env_kwargs[name])]
    if not found:
        return {}
    config, guesses = make_config(env_id, **env_kwargs), dict[str, Any]()
    if "harvester" in found:
        curves = nearest_band(curves_in(config.harvester), config.carrier_hz)
        guesses |= {"carrier_hz": curves[0].frequency_hz or config.carrier_hz, "harvester_curve": ALL_AS_ONE}
    if "channels" in found and (task_class := task_class_of(env_id)) and task_class.channel_layout:
        guesses |= _channel_guesses(config, task_class.channel_layout)

    def readings(arguments: Mapping[str, Any]) -> Any:
        with contextlib.suppress(ValueError, OSError):
            return make_task(env_id, **{**env_kwargs, **arguments}).readings
        return None

    # With no needless argument, the run still pairs with today's results on the same file.
    for name in list(guesses):
        others = {key: value for key, value in guesses.items() if key != name}
        if (without := readings(others)) and (name == "harvester_curve" or without == readings(guesses)):
            guesses = others
    return guesses


def _channel_guesses(config: Any, layout: Layout) -> dict[str, Any]:
    """Format 1 saw only top-level arrays, reversed any HDF5 file, kept the usual order, and took powers for gains."""
    path, guesses = config.channels, dict[str, Any]()
    if layout.read_text and path.suffix.lower() not in ARRAY_SUFFIXES:
        labels = list(layout.read_text(path).headings)
    else:
        with open_arrays(path) as contents:
            tables = [each for each in contents.arrays.values() if each.long_axes >= 2]
            tables.sort(key=lambda each: ("." in each.name or "{" in each.name, each.dtype == np.uint8))  # logicals
            variable = contents.choose(config.channel_variable or (tables[0].name if tables else None) or None)
        usual = next((axes for axes in layout.axes if len(axes) == len(variable.shape)), ())
        axes = config.channel_axes.split(",") if config.channel_axes else usual
        guesses = {
            "channel_variable": variable.name or None,
            "channel_axes": ",".join(axes[:: -1 if variable.plain_hdf5 else 1]),
        }
        labels = [variable.name]
    if layout.is_complex:
        return guesses
    if any(map(names_a_power, labels)):
        sent = [round(to_dbm(received_unit_w(label, config.channel_scale == "db")), 6) for label in labels]
        guesses["sent_power_dbm"] = sent if len(set(sent)) > 1 else sent[0]
    return guesses | ({"channel_scale": 1} if config.channel_scale is None else {})
