"""Tables as Markdown, LaTeX and CSV. Whatever users named their agents stays text in each."""

import itertools
import re
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

_NAME_COLUMNS = ("Agent", "Against")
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
    """An underscore inside a word means nothing in Markdown, so it stays readable."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))


def latex_text(text: Any) -> str:
    return "".join(_LATEX.get(character, character) for character in _one_line(text))


def markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(map(markdown_text, row))} |\n" for row in rows)


def latex(table: pd.DataFrame) -> str:
    """A ``tabular`` that needs booktabs. To fit a page, problems become headings, and notes become footnotes."""
    problems = table.filter(["Env", "Setting"])
    notes = table["Notes"] if "Notes" in table else [""] * len(table)
    marks = {note: number for number, note in enumerate(dict.fromkeys(filter(None, notes)), 1)}
    table = table.drop(columns=[*problems, "Notes"], errors="ignore")

    def spanning(text: str) -> str:
        return rf"\multicolumn{{{table.shape[1]}}}{{l}}{{{text}}} \\"

    lines = [_latex_row(list(map(latex_text, table.columns)))]
    headings = [", ".join(filter(None, row)) for row in problems.to_numpy()]
    for heading, rows in itertools.groupby(zip(headings, table.to_numpy(), notes, strict=True), itemgetter(0)):
        lines += [r"\midrule"] + [spanning(rf"\emph{{{latex_text(heading)}}}")] * bool(heading)
        for _, row, note in rows:
            agent, *rest = map(_latex_cell, table.columns, row)
            lines.append(_latex_row([agent + (rf"\textsuperscript{{{marks[note]}}}" if note else ""), *rest]))
    footnotes = [spanning(rf"\footnotesize\textsuperscript{{{n}}} {latex_text(note)}") for note, n in marks.items()]
    alignment = "".join("l" if name in _NAME_COLUMNS else "c" for name in table)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *lines, r"\bottomrule", *footnotes]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _latex_cell(column: str, value: Any) -> str:
    return latex_text(value) if column in _NAME_COLUMNS else latex_text(value).replace("-", "$-$")


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    def inert(value: Any) -> Any:
        """A spreadsheet would run text that begins like a formula."""
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    table.map(inert).to_csv(path, index=False)
