"""Reads a measured harvester curve, with its units taken from the headings."""

from pathlib import Path

import numpy as np

from radio_gym.data.table import Table, read_table, words
from radio_gym.phy.harvesters import Measured
from radio_gym.phy.units import from_db

_WATTS = {"w": 1.0, "mw": 1e-3, "uw": 1e-6, "nw": 1e-9, "pw": 1e-12}
_DECIBEL_WATTS = {"dbw": 1.0, "dbm": 1e-3}
_HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
_SHARES = {"%": 0.01, "percent": 0.01, "pct": 0.01, "fraction": 1.0, "ratio": 1.0}
_ROLES = {  # the first that matches decides: "RF-DC efficiency" is not an input
    "efficiency": {"efficiency", "eff", "eta", "η", "pce"},
    "frequency": {"frequency", "freq", "carrier", *_HERTZ},
    "output": {"output", "out", "pout", "dc", "pdc", "harvested"},
    "input": {"input", "in", "pin", "level", "rf", "prf", "incident", "received"},
    "power": {"power", "pwr"},
}
_NOT_POWER = {"voltage", "current", "v", "mv", "ma", "ua", "impedance", "resistance", "ohm"}
_NOISE_IN_EFFICIENCY = 0.05


def _columns(headings: list[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for index, heading in enumerate(headings):
        parts = set(words(heading))
        role = next((role for role, names in _ROLES.items() if parts & names), None)
        if role and not parts & _NOT_POWER:
            found.setdefault(role, []).append(index)
    if "power" in found:  # a bare "power" is whichever side the others leave open
        found.setdefault("output" if "input" in found else "input", found.pop("power"))
    return found


def _is_header(headings: list[str]) -> bool:
    found = _columns(headings)
    return "input" in found and ("efficiency" in found or "output" in found)


def _column(table: Table, role: str) -> int:
    first, *others = _columns(table.headings)[role]
    if others:
        names = [table.headings[index] for index in (first, *others)]
        raise ValueError(f"{table.path} has several columns that could be the {role}: {names}. Keep one")
    return first


def _unit(table: Table, column: int, units: dict[str, float]) -> str:
    found = {word for word in words(table.headings[column]) if word in units}
    if len(found) != 1:
        raise ValueError(f"{table.path}: the heading {table.headings[column]!r} must name one unit: {', '.join(units)}")
    return found.pop()


def _watts(table: Table, role: str) -> np.ndarray:
    column = _column(table, role)
    unit, values = _unit(table, column, _WATTS | _DECIBEL_WATTS), table.numbers(column)
    return _WATTS[unit] * values if unit in _WATTS else _DECIBEL_WATTS[unit] * from_db(values.clip(-1000, 1000))


def _output_w(table: Table, input_w: np.ndarray) -> np.ndarray:
    found = _columns(table.headings)
    if "efficiency" in found:
        column = _column(table, "efficiency")
        values = table.numbers(column, percent=True)
        named = _SHARES.keys() & words(table.headings[column])
        if table.in_percent(column) or (not named and values.max() > 1.5):
            return input_w * values / 100
        if named or "output" not in found:
            return input_w * values * _SHARES[_unit(table, column, _SHARES)]
    return _watts(table, "output")


def read_curve(path: str | Path, carrier_hz: float) -> Measured:
    """A harvester from a CSV file of input levels and efficiencies or outputs, at its frequency nearest the carrier."""
    expected = "an input level and an efficiency or output power, such as 'input_dbm,efficiency_percent'"
    table = read_table(Path(path), _is_header, expected)
    input_w = _watts(table, "input")
    output_w = _output_w(table, input_w)
    for row in np.flatnonzero((input_w < 0) | (output_w > input_w) | (output_w < -_NOISE_IN_EFFICIENCY * input_w)):
        raise table.error(int(row), f"{output_w[row]:.3g} W out for {input_w[row]:.3g} W in cannot be: check the units")
    rows = np.argsort(input_w, kind="stable")
    if "frequency" in _columns(table.headings):
        column = _column(table, "frequency")
        frequencies_hz = table.numbers(column) * _HERTZ[_unit(table, column, _HERTZ)]
        offered = np.unique(frequencies_hz)
        rows = rows[frequencies_hz[rows] == offered[np.argmin(abs(offered - carrier_hz))]]
    repeated = np.diff(input_w[rows]) == 0
    for index in np.flatnonzero(repeated & (np.diff(output_w[rows]) != 0)):
        raise table.error(rows[index + 1], f"this input level has another output on line {table.lines[rows[index]]}")
    rows = rows[np.append(True, ~repeated)]
    if len(rows) < 2:
        raise table.error(rows[0], "a curve needs at least two input levels at its frequency")
    return Measured(input_w[rows], output_w[rows].clip(0))
