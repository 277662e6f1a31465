"""Tables as Markdown, LaTeX and CSV. Whatever users named their agents stays text in each."""

import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau "
    "upsilon phi chi psi omega"
)
_LATEX |= {chr(ord("α") + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split()) if name != "-"}


def _one_line(text: Any) -> str:
    return " ".join(str(text).split())


def markdown_text(text: Any) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", _one_line(text))


def latex_text(text: Any) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(text))


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(map(markdown_text, row))} |\n" for row in rows)


def latex(table: pd.DataFrame) -> str:
    """A ``tabular`` that needs the booktabs package."""
    header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in [table.columns, *table.to_numpy()])
    lines = [
        rf"\begin{{tabular}}{{{'l' * table.shape[1]}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
    ]
    return "\n".join([*lines, r"\end{tabular}", ""])


def write_csv(table: pd.DataFrame, path: Path) -> None:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that begins like a formula."""
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    table.map(inert).to_csv(path, index=False)


def _number(value: float, digits: int, scale: float = 1) -> str:
    return "n/a" if math.isnan(value) else f"{scale * value:.{digits}f}"


def _with_interval(row: Any, name: str, digits: int = 1, scale: float = 100) -> str:
    value, low, high = (_number(row[name + end], digits, scale) for end in ("", "_low", "_high"))
    return value if math.isnan(row[f"{name}_low"]) else f"{value} ({low} to {high})"


def _shown(source: pd.DataFrame, rows: list[dict[str, Any]]) -> pd.DataFrame:
    """The rows under their env, setting and agent, without the columns that say nothing."""
    leading = [name for name in ("env", "setting") if source[name].nunique() > 1] + ["agent"]
    table = pd.concat([source[leading].rename(columns=str.capitalize), pd.DataFrame(rows)], axis=1)
    return table.loc[:, (table != "").any()]


def shown_scores(scores: pd.DataFrame) -> pd.DataFrame:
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
        for row in scores.to_dict("records")
    ]
    return _shown(scores, rows)


def shown_comparisons(comparisons: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "Against": row["against"],
            "Difference (points)": _with_interval(row, "difference"),
            "Clear of zero": "yes" if row["difference_low"] > 0 or row["difference_high"] < 0 else "no",
        }
        for row in comparisons.to_dict("records")
    ]
    return _shown(comparisons, rows)


def shown_timings(timings: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "Decision (µs)": _number(row["decision_us"], 1),
            "Training (s)": _number(row["training_s"], 0).replace("n/a", ""),
        }
        for row in timings.to_dict("records")
    ]
    return _shown(timings, rows)
