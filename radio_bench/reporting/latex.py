"""Tables as LaTeX. Whatever users named their agents stays text, and compiles."""

import itertools
import re
import textwrap
import unicodedata
from functools import cache
from typing import Any

import pandas as pd

from radio_bench.reporting.text import one_line

_TEXT_COLUMNS = ("Agent", "Against", "Parameter", "Value")
_HEADING_COLUMNS = ("Env", "Setting", "Learner")
_SYMBOLS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "−": "$-$",
    "±": r"$\pm$",
    "√": r"$\surd$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau "
    "upsilon phi chi psi omega"
)
_SYMBOLS |= {chr(ord("α") + i): f"$\\{name}$" for i, name in enumerate(_GREEK.split()) if name != "-"}
_SYMBOLS |= {
    unicodedata.lookup(f"GREEK CAPITAL LETTER {name.replace('mbda', 'mda')}"): f"$\\{name}$"
    for name in ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega")
}
_KNOWN_TO_PDFLATEX = (
    "µ°×²³·–—‘’“”…ßæÆøØœŒłŁàáâãäåçèéêëìíîïñòóôõöùúûüýÿćčěğıńňőřśşšůűźżžÀÁÂÃÄÅÇÈÉÊËÌÍÎÏÑÒÓÔÕÖÙÚÛÜÝĆČŚŞŠŻŽ"
)
_LONGEST_WORD, _HEADER_LETTERS = 12, 16
"""In one column, a longer word may break anywhere, and a longer header takes several lines."""
_LONGEST_WIDE_NAME, _WIDE_LETTERS = 32, 110
"""The same across both columns: for a name, and for a heading or a footnote."""


def _character(character: str) -> str:
    if character in _SYMBOLS or " " <= character <= "~" or character in _KNOWN_TO_PDFLATEX:
        return _SYMBOLS.get(character, character)
    # pdfLaTeX stops at a letter that it does not know. XeLaTeX and LuaLaTeX take them all.
    return rf"\ifdefined\Umathcode {character}\else?\fi{{}}" if character.isprintable() else "?"


@cache
def latex_text(text: str) -> str:
    """Text that prints as it reads."""
    return re.sub("-(?=-)", "-{}", "".join(map(_character, one_line(text))))


def _breakable(text: str) -> str:
    """TeX hyphenates neither a name like ``my_module:Agent`` nor the first word of a cell."""

    def pieces(word: str) -> list[str]:
        return re.findall(rf"[^\W_]{{1,{_LONGEST_WORD}}}[\W_]?|.", word) if len(word) > _LONGEST_WORD else [word]

    return " ".join(r"\allowbreak{}".join(map(latex_text, pieces(word))) for word in text.split())


def wide(table: pd.DataFrame) -> str:
    """A ``tabular`` for the full width of a page, which needs booktabs."""
    columns = _printed_columns(table)
    long = {name for name in columns if name in _TEXT_COLUMNS and table[name].str.len().max() > _LONGEST_WIDE_NAME}
    alignment = "".join(
        r"p{0.22\linewidth}" if name in long else "l" if name in _TEXT_COLUMNS else "c" for name in columns
    )

    def spanning(start: str, text: str) -> list[str]:
        lines = textwrap.wrap(text, _WIDE_LETTERS)
        return [rf"\multicolumn{{{len(columns)}}}{{l}}{{{start} {latex_text(line)}}} \\" for line in lines]

    lines = _lines(table, list(map(latex_text, columns)), spanning, long)
    return "\n".join([rf"\begin{{tabular}}{{{alignment}}}", *lines, r"\end{tabular}", ""])


def narrow(table: pd.DataFrame, remark: str = "") -> str:
    """A table that is exactly one column wide, which needs booktabs and tabularx. Long names take several lines."""
    columns = _printed_columns(table)
    alignment = "".join(r">{\raggedright\arraybackslash}X" if name in _TEXT_COLUMNS else "r" for name in columns)

    def spanning(start: str, text: str) -> list[str]:
        cell = r"@{}>{\raggedright\arraybackslash}p{\linewidth}@{}"
        return [rf"\multicolumn{{{len(columns)}}}{{{cell}}}{{{start} {_breakable(text)}}} \\"]

    lines = _lines(table, list(map(_stacked, columns)), spanning, set(_TEXT_COLUMNS))
    lines += spanning(r"\footnotesize", remark) * bool(remark)
    return "\n".join([rf"\begin{{tabularx}}{{\linewidth}}{{@{{}}{alignment}@{{}}}}", *lines, r"\end{tabularx}", ""])


def _printed_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name not in (*_HEADING_COLUMNS, "Notes", "Best")]


def _stacked(header: str) -> str:
    """The unit stands under the label."""
    lines = [line for part in re.split(r" (?=\()", header, maxsplit=1) for line in textwrap.wrap(part, _HEADER_LETTERS)]
    stack = r"\\".join(map(latex_text, lines))
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{stack}\end{{tabular}}" if len(lines) > 1 else stack


def _lines(table: pd.DataFrame, header: list[str], spanning: Any, wrapping: set[str]) -> list[str]:
    """To save columns, problems become headings, and notes become footnotes. ``Best`` makes the first number bold."""
    columns, rows = _printed_columns(table), table.to_dict("records")
    marks = {note: number for number, note in enumerate(dict.fromkeys(filter(None, table.get("Notes", ()))), 1)}

    def heading(row: dict[str, Any]) -> str:
        return ", ".join(filter(None, map(row.get, _HEADING_COLUMNS)))

    def cell(column: str, value: Any) -> str:
        if column not in _TEXT_COLUMNS:
            return latex_text(re.sub(r"(?<!\w)-(?=\d)", "−", str(value)))
        return _breakable(value) if column in wrapping else latex_text(value)

    lines = [r"\toprule", " & ".join(header) + r" \\"]
    for title, members in itertools.groupby(rows, heading):
        lines += [r"\midrule", *(spanning(r"\itshape", title) if title else ())]
        for row in members:
            cells = [cell(column, row[column]) for column in columns]
            cells[0] += rf"\textsuperscript{{{marks[row['Notes']]}}}" if row.get("Notes") else ""
            if row.get("Best"):
                cells[1] = rf"\textbf{{{cells[1]}}}"
            lines.append(" & ".join(cells) + r" \\")
    footnotes = [line for note, n in marks.items() for line in spanning(rf"\footnotesize\textsuperscript{{{n}}}", note)]
    return [*lines, r"\bottomrule", r"\addlinespace[2pt]", *footnotes]
