"""One curve of a text file: its rows, turned into watts by the units in the headings."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from radio_gym.data.headings import DECIBEL_WATTS, SHARES, WATTS, words
from radio_gym.data.table import Table
from radio_gym.phy.harvesters import Measured
from radio_gym.phy.units import from_db

_NOISE_IN_EFFICIENCY = 0.05
_ROUNDING = 0.02
_LARGEST_FRACTION = 1.5
"""A higher efficiency can only be in percent."""
_REPEATS_WITHIN = 0.02, 0.1
"""Repeated measurements differ by at most this much efficiency, or this share of their mean."""


def unit_of(table: Table, column: int, units: Collection[str]) -> str:
    """The one of ``units`` that a column's heading names."""
    found = {"%" if word in ("percent", "pct") else word for word in words(table.headings[column]) if word in units}
    if len(found) != 1:
        raise ValueError(f"{table.path}: the heading {table.headings[column]!r} must name one unit: {', '.join(units)}")
    return found.pop()


@dataclass(frozen=True)
class Curve:
    """Some rows of a table, in its columns ``input`` and ``output``."""

    table: Table
    rows: list[int]
    input: int
    output: int
    is_efficiency: bool
    frequency_hz: float | None = None
    tags: tuple[str, ...] = ()
    """What tells it from the others at its frequency."""
    pooled: bool = False
    """The user asked for the mean at each level, however far apart the values are."""

    @property
    def label(self) -> str:
        """The ``harvester_curve`` that picks it."""
        return ",".join(self.tags)

    @property
    def shows_percent(self) -> bool:
        """Whether the efficiencies are too high for fractions. One alone in another curve may be a glitch."""
        high = self.table.rough_values(self.output, range(len(self.table.rows))) > _LARGEST_FRACTION
        return bool(high[self.rows].any() or high.sum() > 1)

    @cached_property
    def units(self) -> tuple[str, str]:
        """Of the input and the output."""
        powers, named = WATTS | DECIBEL_WATTS, SHARES.keys() & words(self.table.headings[self.output])
        of_input = unit_of(self.table, self.input, powers)
        if self.is_efficiency and not named and self.shows_percent:
            return of_input, "%"
        return of_input, unit_of(self.table, self.output, SHARES if self.is_efficiency else powers)

    @property
    def reading(self) -> dict[str, Any]:
        """How the file was read, as JSON data."""
        return {
            "columns": [self.table.headings[self.input], self.table.headings[self.output]],
            "units": list(self.units),
            "frequency_hz": self.frequency_hz,
            "curve": self.label,
            "rows": len(self.rows),
            "levels": len(self.harvester.input_w),
            "lines_left_out": self.table.left_out,
        }

    @cached_property
    def harvester(self) -> Measured:
        """The curve in watts, with the mean output of a level that is repeated."""
        table, rows = self.table, np.array(self.rows)
        input_w = _watts(table.numbers(self.input, rows), self.units[0])
        values = table.numbers(self.output, rows)
        output_w = input_w * values * SHARES[self.units[1]] if self.is_efficiency else _watts(values, self.units[1])
        for at in np.flatnonzero((input_w < 0) | (output_w > input_w) | (output_w < -_NOISE_IN_EFFICIENCY * input_w)):
            raise table.error(
                rows[at], f"{output_w[at]:.3g} W out for {input_w[at]:.3g} W in cannot be: check the units"
            )
        levels, level_of, counts = np.unique(input_w, return_inverse=True, return_counts=True)
        means = np.bincount(level_of, output_w) / counts
        allowed = np.maximum(_REPEATS_WITHIN[0] * levels, _REPEATS_WITHIN[1] * means)
        for at in np.flatnonzero(abs(output_w - means[level_of]) > allowed[level_of] / 2) if not self.pooled else ():
            other = np.argmax(abs(output_w - output_w[at]) * (level_of == level_of[at]))
            raise table.error(
                rows[max(at, other)],
                f"this input level has another output on line {table.lines[rows[min(at, other)]]}, too far off for a "
                "repeat, and no column tells two curves apart. Delete one, or pass harvester_curve='mean'",
            )
        if len(levels) < 2:
            raise table.error(rows[0], "a curve needs at least two input levels at its frequency")
        return Measured(levels, means.clip(0))

    def restates(self, other: Curve) -> bool:
        """Whether the two are the same rows in other units, as under the headings ``pin_dbm`` and ``pin_mw``."""
        try:
            if self.rows != other.rows or self.units == other.units:
                return False
            ours, theirs = (np.array([each.harvester.input_w, each.harvester.output_w]) for each in (self, other))
            return np.allclose(ours, theirs, rtol=_ROUNDING, atol=0)
        except ValueError:
            return False

    def is_one_curve_repeated(self) -> bool:
        """Whether most of its levels are repeated, and with about the same output."""
        try:
            return 2 * len(self.harvester.input_w) <= len(self.rows) + 1
        except ValueError:
            return False


def _watts(values: np.ndarray, unit: str) -> np.ndarray:
    return WATTS[unit] * values if unit in WATTS else DECIBEL_WATTS[unit] * from_db(values.clip(-1000, 1000))
