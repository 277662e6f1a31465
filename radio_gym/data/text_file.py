"""Finds the table in a text file, among the titles, units, notes and totals that people save with it."""

import codecs
import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from radio_gym.data.headings import HERTZ, UNITS, words
from radio_gym.data.table import MISSING, Table, number_and_unit

MAX_TABLE_BYTES = 500_000_000
_HEADER_WITHIN_LINES, _HEADER_WITHIN_CHARACTERS = 100, 100_000
_DELIMITERS, _SPACES = ";\t,|", " "
_PLAIN_CHARACTERS = str.maketrans("−–－＋．０１２３４５６７８９", "---+.0123456789")
_COMMENT = re.compile(r"#(?![A-Z]+[/!?])|[%!]|//|```")  # but not #N/A or #DIV/0!
_SUMMARIES = {"total", "totals", "subtotal", "sum", "mean", "average", "avg", "median", "min", "minimum", "max"}
_SUMMARIES |= {"maximum", "std", "stdev", "count"}
_SETTINGS = {*HERTZ, "ohm", "ohms", "kohm"}
_ROUNDING = 1e-3
"""How far a total may be from the sum of the rounded numbers above it."""

type Line = tuple[int, list[str]]
"""A line's number and its cells."""


class NoHeaderError(ValueError):
    """The file is not a table of the kind that was asked for."""


def read_table(path: Path, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """The rows under the line that ``is_header`` accepts. ``expected`` describes such a line."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_TABLE_BYTES:,} bytes for a text table")
    with path.open("rb") as file:
        encoding = "utf-16" if file.read(2) == codecs.BOM_UTF16_LE else "utf-8-sig"  # Excel's "Unicode text"
    try:
        text = path.read_text(encoding).translate(_PLAIN_CHARACTERS)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    try:
        for delimiter in (*_DELIMITERS, _SPACES):
            if table := _table(path, text, delimiter, is_header):
                return table
        starts = (itertools.islice(_lines(text, each), _HEADER_WITHIN_LINES) for each in _DELIMITERS)
        for number, cells in itertools.chain(*starts):
            if is_header(cells):
                raise ValueError(f"{path} has no rows of two or more numbers under its header, on line {number}")
    except csv.Error as error:
        raise ValueError(f"{path} is not a CSV file: {error}") from None
    raise NoHeaderError(f"{path} has no header that names {expected}. It begins {text[:80]!r}")


def _lines(text: str, delimiter: str) -> Iterator[Line]:
    """Those that hold anything but a rule of dashes."""
    if delimiter == _SPACES:
        lines: Iterator[Line] = enumerate(map(_spaced_cells, io.StringIO(text)), 1)
    else:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        lines = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return (line for line in lines if any(cell.strip("-=:") for cell in line[1]))


def _spaced_cells(line: str) -> list[str]:
    """A unit stays with the word or the number before it, unless the line has only units."""
    tokens = [token.strip('"') for token in re.findall(r'"[^"]*"|\S+', line)]
    if _only_units(tokens):
        return tokens
    cells: list[str] = []
    for token in tokens:
        if cells and (token.lower() in UNITS or re.match(r"[(\[][^\d.]", token)):
            token = f"{cells.pop()} {token}"
        cells.append(token)
    return cells


def _numbers_in(cells: list[str]) -> int:
    return sum(bool(number_and_unit(cell)[0]) for cell in cells)


def _only_units(cells: list[str]) -> bool:
    parts = [word for cell in cells for word in words(cell)]
    return not _numbers_in(cells) and 2 * sum(word in UNITS for word in parts) > len(parts)


def _spaced_headings(line: str, count: int) -> list[str]:
    """Headings may have spaces of their own, so the data says how many there are."""
    line = line.strip().lstrip("#%!/ ")
    ways = _spaced_cells(line), re.split(r"\s{2,}", line), re.split(r"(?<=[)\]])\s+", line)
    return next((headings for headings in ways if len(headings) == count), ways[0])


def _table(path: Path, text: str, delimiter: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    lines, above, start = _lines(text, delimiter), [], text[:_HEADER_WITHIN_CHARACTERS].split("\n")
    for line in itertools.islice(lines, _HEADER_WITHIN_LINES):
        above.append(line)
        if _numbers_in(line[1]) < 2 or _COMMENT.match(line[1][0]):
            continue
        # A title may use the very words of the header, so the last line that fits is the header.
        for index, (number, cells) in reversed(list(enumerate(above[:-1]))):
            headings = cells
            if delimiter == _SPACES and number <= len(start):
                headings = _spaced_headings(start[number - 1], len(line[1]))
            if is_header(headings):
                titles = [cells for _, cells in above[:index]]
                table = Table(path, _with_groups(headings, titles), delimiter)
                _fill(table, cells, titles, itertools.chain(above[index + 1 :], lines))
                return table
    return None


def _with_groups(headings: list[str], titles: list[list[str]]) -> list[str]:
    """Where headings repeat, the row above may tell them apart, as merged cells of a spreadsheet do."""
    named = list(filter(None, headings))
    if len(set(named)) == len(named) or not titles or sum(map(bool, titles[-1])) < 2:
        return list(headings)
    groups = titles.pop() + [""] * len(headings)
    for column in range(1, len(headings)):
        groups[column] = groups[column] or groups[column - 1]
    return [heading and f"{heading} {group}".strip() for heading, group in zip(headings, groups, strict=False)]


def _fill(table: Table, header: list[str], titles: list[list[str]], lines: Iterator[Line]) -> None:
    """Sort the lines under the header into units, notes and rows. A note or a new header begins a part."""
    named = max(index for index, heading in enumerate(table.headings) if heading) + 1
    title, units, new_part = (0, ""), None, True
    for number, cells in lines:
        if not table.rows and units is None and _only_units(cells):
            units = cells
            pairs = zip(table.headings, cells + [""] * len(table.headings), strict=False)
            table.headings = [f"{heading} {unit.strip('-')}".strip() for heading, unit in pairs]
        elif cells in (header, units):
            new_part = True
        elif _is_note(cells, table.delimiter):
            titles, new_part = [*titles, cells], True
        else:
            if new_part:
                title, titles, new_part = (title[0] + 1, " ".join(filter(None, itertools.chain(*titles)))), [], False
            if any(cells[named:]) or (len(cells) < named and table.delimiter == _SPACES):
                table.faults[number] = f"{len(cells)} cells under {named} headings"
            table.rows.append(cells + [""] * (named - len(cells)))
            table.lines.append(number)
            table.titles.append(title)
    if not table.rows:
        raise ValueError(f"{table.path} has no rows of numbers under its header")
    del table.headings[named:]
    _leave_out_summaries(table)
    _move_units_to_headings(table)


def _is_text(cell: str) -> bool:
    """Such as a title, which may be no more than "915 MHz"."""
    return (cell[:1].isalpha() or not _SETTINGS.isdisjoint(words(cell))) and cell.lower() not in MISSING


def _is_note(cells: list[str], delimiter: str) -> bool:
    if _COMMENT.match(cells[0]):
        return True
    if not _is_text(cells[0]):
        return False
    return _numbers_in(cells) < 2 if delimiter == _SPACES else not any(cells[1:])


def _leave_out_summaries(table: Table) -> None:
    """Rows that say "Total" or the like where the others have digits, and a last row that is the others' sum."""
    rows, typical = table.rows, table.rows[len(table.rows) // 3]
    columns = [column for column in range(len(table.headings)) if re.search(r"\d", typical[column])]
    firsts = Counter(row[0] for row in rows)

    def is_summary(row: list[str], title: tuple[int, str]) -> bool:
        labels = [row[column] for column in columns] + [row[0]] * (firsts[row[0]] == 1)
        under_label = title[0] > 1 and title[1].lower().strip(":") in _SUMMARIES
        return under_label or any(label[:1].isalpha() and _SUMMARIES.intersection(words(label)) for label in labels)

    kept = [index for index, row in enumerate(rows) if not is_summary(row, table.titles[index])]
    while len(kept) > 1 and _is_text(rows[kept[-1]][0]) and not _numbers_in(rows[kept[-1]]):
        kept.pop()  # a footer
    # With fewer than three rows above it, or in one column alone, a sum may be chance.
    if len(kept) > 3 and sum(_ends_in_sum(table.rough_values(column, kept)) for column in columns) >= 2:
        kept.pop()
    elif len(kept) > 1 and np.isnan(table.rough_values(0, kept)).nonzero()[0].tolist() == [len(kept) - 1]:
        label = rows[kept[-1]][0]
        fault = f"{label!r} under {table.headings[0]!r} is not a plain number. If the row is a summary, delete it"
        if label.lower() not in MISSING[1:] and _numbers_in(rows[kept[-1]]) == _numbers_in(rows[kept[-2]]) - 1:
            table.faults[table.lines[kept[-1]]] = fault
    table.left_out = sorted(set(table.lines) - {table.lines[row] for row in kept})
    table.rows = [rows[row] for row in kept]
    table.lines = [table.lines[row] for row in kept]
    table.titles = [table.titles[row] for row in kept]


def _ends_in_sum(values: np.ndarray) -> bool:
    return bool(values[-1]) and math.isclose(np.nansum(values[:-1]), values[-1], rel_tol=_ROUNDING)


def _move_units_to_headings(table: Table) -> None:
    """A unit that stands beside every number of a column is the column's."""
    for column, heading in enumerate(table.headings):
        units = (unit for number, unit in (number_and_unit(row[column]) for row in table.rows) if number)
        first = next(units, "")
        if first and all(unit == first for unit in units) and not set(words(first)) <= set(words(heading)):
            table.headings[column] = f"{heading} ({first})"
