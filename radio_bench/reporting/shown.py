"""The columns of each table that readers see, rounded."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from radio_bench.reporting import labels
from radio_bench.reporting.grouping import Group

_SEEDS_FOR_IQM = 4
"""With fewer, no seed is cut off, and it is the mean."""


def number(value: float, form: str, scale: float = 1) -> str:
    """Rounded, or a word for NaN."""
    return "n/a" if math.isnan(value) else format(scale * value, form)


def _with_interval(row: Any, name: str) -> str:
    """A share of the reference in percent, or else a return."""
    form, scale = (".1f", 100) if row["reference"] else (".5g", 1)
    value, low, high = (number(row.get(name + end, math.nan), form, scale) for end in ("", "_low", "_high"))
    return value if low == "n/a" else f"{value} ({low} to {high})"


def labelled(source: pd.DataFrame, rows: Any) -> pd.DataFrame:
    """The rows under their env, setting and agent, without the columns that say nothing."""
    leading = [name for name in ("env", "setting") if source[name].nunique() > 1] + ["agent"]
    table = pd.concat([source[leading].rename(columns=str.capitalize), pd.DataFrame(rows).fillna("")], axis=1)
    return table.loc[:, (table != "").any()]


def without_lone_env(table: pd.DataFrame) -> pd.DataFrame:
    """A table of ``parameters``, which names the id only if there are several."""
    return table if table["Env"].nunique() > 1 else table.drop(columns="Env")


def scores(table: pd.DataFrame, groups: Sequence[Group]) -> pd.DataFrame:
    """From ``tables.scores`` of the same groups."""
    several = table.groupby("env")["reference"].transform("nunique") > 1
    figures, rest = [], []
    for row, group, names_reference in zip(table.to_dict("records"), groups, several, strict=True):
        first, unit = group.first, " (%)" if row["reference"] else ""
        shown = {"Score (%)" if row["reference"] else "Return": _with_interval(row, "score")}
        shown[f"IQM{unit}"] = _with_interval(row, "iqm") if row["seeds"] >= _SEEDS_FOR_IQM else ""
        shown[f"Validation{unit}"] = _with_interval(row, "validation_score").replace("n/a", "")
        if "feasible" in first.metrics:
            shown[labels.metric(first, None).heading()] = number(row[first.objective], "#.4g")
        figures.append(shown)
        rest.append(
            {
                "Feasible (%)": number(row["feasible"], ".1f", 100) if "feasible" in first.metrics else "",
                "Unsolved": f"{row['unsolved']:g} of {row['episodes']}" if row["unsolved"] else "",
                "Reference": row["reference"] * names_reference,
                "Seeds": row["seeds"] if row["seeds"] > 1 or pd.notna(row["timesteps"]) else "",
                "Notes": row["notes"],
            }
        )
    columns = pd.concat([pd.DataFrame(figures), pd.DataFrame(rest)], axis=1)
    return labelled(table, columns.to_dict("records"))


def comparisons(table: pd.DataFrame) -> pd.DataFrame:
    """From ``tables.comparisons``."""
    rows = [
        {
            "Against": row["against"],
            "Clear of zero": _verdict(row),
            f"Difference ({'points' if row['reference'] else 'return'})": _with_interval(row, "difference"),
        }
        for row in table.to_dict("records")
    ]
    shown = labelled(table, rows)
    return shown[[*shown.columns.drop("Clear of zero"), "Clear of zero"]]


def _verdict(row: Any) -> str:
    if not (row["difference_low"] > 0 or row["difference_high"] < 0):
        return "no"
    return "for this one seed" if row["one_seed"] else "yes"


def timings(table: pd.DataFrame) -> pd.DataFrame:
    """From ``tables.timings``."""
    rows = [
        {
            "One decision (µs)": number(row["decision_us"], ".1f"),
            "A slot, in batches (µs)": number(row["batched_decision_us"], ".1f"),
            "Training (s)": number(row["training_s"], ".0f").replace("n/a", ""),
        }
        for row in table.to_dict("records")
    ]
    return labelled(table, rows)
