"""The columns of each table that readers see, rounded."""

import math
from typing import Any

import pandas as pd


def _number(value: float, digits: int, scale: float = 1) -> str:
    return "n/a" if math.isnan(value) else f"{scale * value:.{digits}f}"


def _with_interval(row: Any, name: str, digits: int = 1, scale: float = 100) -> str:
    value, low, high = (_number(row[name + end], digits, scale) for end in ("", "_low", "_high"))
    return value if math.isnan(row[f"{name}_low"]) else f"{value} ({low} to {high})"


def _labelled(source: pd.DataFrame, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """The rows under their env, setting and agent, without the columns that say nothing."""
    leading = [name for name in ("env", "setting") if source[name].nunique() > 1] + ["agent"]
    table = pd.concat([source[leading].rename(columns=str.capitalize), pd.DataFrame(rows)], axis=1)
    return table.loc[:, (table != "").any()]


def scores(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "Score (%)": _with_interval(row, "score"),
            "IQM (%)": _with_interval(row, "iqm") if row["seeds"] > 1 else "",
            "Rate": _number(row["mean_rate"], 3),
            "Feasible (%)": _number(row["feasible"], 1, 100),
            "Unsolved": f"{row['unsolved']} of {row['episodes']}" if row["unsolved"] else "",
            "Seeds": row["seeds"] if row["seeds"] > 1 or pd.notna(row["timesteps"]) else "",
            "Notes": "; ".join([f"uses {row['uses']}"] * bool(row["uses"]) + ["seen channels"] * row["seen_channels"]),
        }
        for row in table.to_dict("records")
    ]
    return _labelled(table, rows)


def comparisons(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "Against": row["against"],
            "Difference (points)": _with_interval(row, "difference"),
            "Clear of zero": "yes" if row["difference_low"] > 0 or row["difference_high"] < 0 else "no",
        }
        for row in table.to_dict("records")
    ]
    return _labelled(table, rows)


def timings(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "Decision (µs)": _number(row["decision_us"], 1),
            "Training (s)": _number(row["training_s"], 0).replace("n/a", ""),
        }
        for row in table.to_dict("records")
    ]
    return _labelled(table, rows)
