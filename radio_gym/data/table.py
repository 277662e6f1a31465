"""Columns of numbers in a text file, whose cells are judged only when they are used."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from radio_gym.data.headings import words

MISSING = ("", "nan", "na", "n/a", "#n/a", "null")
_LONGEST_NUMBER = 100
_DIGITS = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[ed][+-]?\d+)?"
_NUMBER = re.compile(rf"[+-]?{_DIGITS}", re.IGNORECASE)
_ACCOUNTANTS_NEGATIVE = re.compile(rf"\(({_DIGITS})\)|({_DIGITS})-", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(.*[\d)-])\s*(%|[^\W\d_]+)")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:(\s)\d{3})+(?:[.,]\d+)?|[+-]?[1-9]\d{0,2}(?:([.,])\d{3})+(?!\2)[.,]\d+")
"""Thousands that are set apart by spaces, or by one mark where the other is the decimal mark."""


def number_and_unit(cell: str) -> tuple[str, str]:
    """``"(20) dBm"`` gives ``("-20", "dBm")``. Both are empty if the cell holds no number."""
    if _NUMBER.fullmatch(cell):
        return cell, ""
    if len(cell) > _LONGEST_NUMBER:
        return "", ""
    number, unit = found.groups() if (found := _WITH_UNIT.fullmatch(cell)) else (cell, "")
    if negative := _ACCOUNTANTS_NEGATIVE.fullmatch(number):
        number = f"-{negative[1] or negative[2]}"
    if grouped := _GROUPED.fullmatch(number):
        number = number.replace(grouped[1] or grouped[2], "")
    return (number, unit) if _NUMBER.fullmatch(number) else ("", "")


def rough_value(cell: str) -> float:
    """The cell's number with either decimal mark, whatever its unit; NaN if it has none."""
    return float(number_and_unit(cell)[0].lower().replace(",", ".").replace("d", "e") or "nan")


def plain(text: str) -> str:
    """The shortest spelling of a number. Any other text stays."""
    return f"{rough_value(text):.12g}" if number_and_unit(text)[0] and text[-1].isdigit() else text


@dataclass
class Table:
    """The cells of a file as text."""

    path: Path
    headings: list[str]
    delimiter: str
    rows: list[list[str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """Each row's line number."""
    titles: list[tuple[int, str]] = field(default_factory=list)
    """For each row, the number of its part of the file, and the text above that part."""
    faults: dict[int, str] = field(default_factory=dict)
    """By line number, what is wrong with a whole row."""
    left_out: list[int] = field(default_factory=list)
    """The line numbers of totals and the like."""

    def error(self, row: int, message: str) -> ValueError:
        """An error that names the file and the row's line."""
        return ValueError(f"{self.path}, line {self.lines[row]}: {message}")

    def rough_values(self, column: int, rows: Iterable[int]) -> np.ndarray:
        """For looking at cells that may not be used: NaN where there is no number, and never an error."""
        return np.array([rough_value(self.rows[row][column]) for row in rows])

    def numbers(
        self, column: int, rows: Iterable[int], allow_missing: bool = False, whole_rows: bool = True
    ) -> np.ndarray:
        """The column's values in these rows, with NaN for missing ones if they are allowed.

        :param whole_rows: False overlooks a row's own fault, for the column that says whether the row is used.
        """
        values, named = [], set(words(self.headings[column]))
        named |= {"%"} if named & {"percent", "pct"} else set()
        for row in rows:
            cell = self.rows[row][column]
            if whole_rows and self.lines[row] in self.faults:
                raise self.error(row, self.faults[self.lines[row]])
            if not (allow_missing and cell.lower() in MISSING) and (fault := self._fault(cell, named)):
                raise self.error(row, f"{cell!r} under {self.headings[column]!r} {fault}")
            values.append(rough_value(cell))
        return np.array(values)

    def setting(self, column: int, row: int) -> str:
        """A cell that only labels its row, spelled so that 1000, 1000.0 and 1,000 are the same."""
        cell = self.rows[row][column]
        if _THOUSANDS.fullmatch(cell) and cell[-4] not in self._decimal_marks:
            cell = cell.replace(cell[-4], "")
        return plain(cell)

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """A mark is a decimal mark if some number shows that it cannot be separating thousands."""
        numbers = (number_and_unit(cell)[0] for row in self.rows for cell in row)
        marks = {mark for number in numbers for mark in ".," if mark in number and not _THOUSANDS.fullmatch(number)}
        # Where spreadsheets write semicolons, they also write 1.200 for twelve hundred.
        return marks if self.delimiter == ";" else marks | {"."}

    def _fault(self, cell: str, named: set[str]) -> str | None:
        number, unit = number_and_unit(cell)
        if not math.isfinite(rough_value(cell)):
            return "is not a plain number"
        if unit and named.isdisjoint(words(unit)):
            return "has a unit that neither its heading nor all of its column has"
        if "," in number and "," not in self._decimal_marks:
            return "could have a decimal comma or a thousands separator: use a decimal point"
        if "." in number and "," in self._decimal_marks:
            return "has a point, where other numbers have a decimal comma: use one of the two"
        if "." in number and "." not in self._decimal_marks:
            return "could have a decimal point or a thousands separator: use a decimal comma, or no separator"
        return None
