"""Tables as Markdown and CSV. Whatever users named their agents stays text in each."""

import csv
import io
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pydantic_core


def one_line(text: Any) -> str:
    """With each run of white space as one blank."""
    return " ".join(str(text).split())


@cache
def markdown_text(text: str) -> str:
    """An underscore inside a word means nothing in Markdown, so it stays readable."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def markdown(table: pd.DataFrame) -> str:
    """A table as GitHub shows it."""
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "".join(f"| {' | '.join(markdown_text(str(cell)) for cell in row)} |\n" for row in rows)


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that begins like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write it without its index."""
    table = table.copy()
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(_inert)
    table.to_csv(path, index=False, header=list(map(_inert, table.columns)))


def write_labelled_numbers(parts: Sequence[tuple[dict[str, Any], pd.DataFrame]], path: Path) -> None:
    """Write frames of numbers as one CSV table, each with its labels in front of every row.

    pandas takes ten times as long to print a float as pydantic's JSON writer, and that would be most of a large report.
    """
    columns = list(dict.fromkeys(name for _, frame in parts for name in frame.columns.tolist()))
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(_csv_line([*parts[0][0], *columns]) + "\n")
        for labels, frame in parts:
            start = _csv_line(list(labels.values())) + ","
            own = dict(zip(frame.columns.tolist(), frame.to_numpy(object).T.tolist(), strict=True))
            rows = list(zip(*(own.get(name, [None] * len(frame)) for name in columns), strict=True))
            numbers = pydantic_core.to_json(rows).decode()[2:-2]
            numbers = numbers.replace("null", "").replace("NaN", "").replace("Infinity", "inf")
            file.write(start + numbers.replace("],[", "\n" + start) + "\n")


def _csv_line(values: Sequence[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, values))
    return line.getvalue().removesuffix("\r\n")
