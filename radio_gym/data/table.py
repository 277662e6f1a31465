"""Reads columns of numbers from delimited text, as spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

MAX_TABLE_BYTES = 500_000_000
_HEADER_WITHIN_LINES = 100
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MISSING = ("", "nan", "na", "n/a", "#n/a", "null")


def words(heading: str) -> list[str]:
    """``"Pin (dBm)"`` and ``"pin_dbm"`` both give ``["pin", "dbm"]``."""
    return re.findall(r"[a-zη]+|%", heading.lower().replace("µ", "u").replace("μ", "u"))


@dataclass
class Table:
    """The cells of a file as text. ``lines`` has each row's line number, for errors."""

    path: Path
    headings: list[str]
    lines: list[int]
    rows: list[list[str]]
    delimiter: str

    def __post_init__(self) -> None:
        # A mark is a decimal mark if some number shows that it cannot be separating thousands.
        telling = [
            cell
            for row in self.rows
            for cell in row
            if _NUMBER.fullmatch(cell.rstrip("% ")) and not _THOUSANDS.fullmatch(cell)
        ]
        self._decimal_comma = any("," in cell for cell in telling)
        # Where spreadsheets write semicolons, they also write 1.200 for twelve hundred.
        self._decimal_point = self.delimiter != ";" or any("." in cell for cell in telling)

    def error(self, row: int, message: str) -> ValueError:
        """An error that names the file and the row's line."""
        return ValueError(f"{self.path}, line {self.lines[row]}: {message}")

    def in_percent(self, column: int) -> bool:
        """Whether the column's cells end in %."""
        marked = [row[column].endswith("%") for row in self.rows]
        if any(marked) and not all(marked):
            raise self.error(marked.index(not marked[0]), f"only some cells of {self.headings[column]!r} have a %")
        return marked[0]

    def numbers(self, column: int, allow_missing: bool = False, percent: bool = False) -> np.ndarray:
        """The column's values, with NaN for missing ones if they are allowed."""
        values = np.empty(len(self.rows))
        for index, row in enumerate(self.rows):
            cell = row[column].rstrip("% ") if percent else row[column]
            if allow_missing and cell.lower() in _MISSING:
                values[index] = math.nan
            elif fault := self._fault(cell):
                raise self.error(index, f"{row[column]!r} under {self.headings[column]!r} {fault}")
            else:
                values[index] = float(cell.replace(",", "."))
        return values

    def _fault(self, cell: str) -> str | None:
        if not _NUMBER.fullmatch(cell) or math.isinf(float(cell.replace(",", "."))):
            return "is not a plain number"
        if "," in cell and not self._decimal_comma:
            return "could have a decimal comma or a thousands separator: use a decimal point"
        if "." in cell and self._decimal_comma:
            return "has a point, where other numbers have a decimal comma: use one of the two"
        if "." in cell and not self._decimal_point:
            return "could have a decimal point or a thousands separator: use a decimal comma, or no separator"
        return None


def read_table(path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """The rows under the first line that ``is_header`` accepts. ``expected`` describes such a line."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_TABLE_BYTES:,} bytes for a text table")
    try:
        text = path.read_text(encoding="utf-8-sig").replace("−", "-")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    try:
        for delimiter in ";\t,|":
            if table := _table_under_header(path, text, delimiter, is_header):
                return table
    except csv.Error as error:
        raise ValueError(f"{path} is not a CSV file: {error}") from None
    raise ValueError(f"{path} has no header that names {expected}. It begins {text[:80]!r}")


def _table_under_header(path: Path, text: str, delimiter: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for headings in reader:
        headings = [heading.strip() for heading in headings]
        if is_header(headings):
            break
        if reader.line_num > _HEADER_WITHIN_LINES:
            return None
    else:
        return None
    named = max(index for index, heading in enumerate(headings) if heading) + 1
    lines, rows = [], []
    for cells in reader:
        row = [cell.strip() for cell in cells]
        if not any(row) or row == headings or re.match(r"#(?![A-Z])", row[0]):  # a comment, but not #N/A
            continue
        if len(row) < named or any(row[named:]):
            raise ValueError(f"{path}, line {reader.line_num}: {len(row)} cells under {named} headings")
        lines.append(reader.line_num)
        rows.append(row)
    if not rows:
        raise ValueError(f"{path} has no rows under its header")
    return Table(path, headings, lines, rows, delimiter)
