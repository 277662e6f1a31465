"""Finds the harvester curves in a text file, and picks the one that is meant."""

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from radio_gym.data.curve import Curve, unit_of
from radio_gym.data.headings import HERTZ, SHARES, words
from radio_gym.data.table import MISSING, Table, plain
from radio_gym.data.text_file import read_table
from radio_gym.phy.harvesters import Measured

SAME_BAND = 0.03
"""A curve serves a carrier within this share of its frequency: 900 MHz serves 914 MHz, and 868 MHz does not."""
ALL_AS_ONE = "mean"
_LOWEST_CARRIER_HZ = 1e8
"""A lower frequency in a title is more likely a bandwidth or a sampling rate."""
_ROLES = {  # the first that matches decides: "RF-DC efficiency" is not an input
    "efficiency": {"efficiency", "eff", "eta", "η", "pce"},
    "frequency": {"frequency", "freq", "carrier", *HERTZ},
    "output": {"output", "out", "pout", "dc", "pdc", "harvested"},
    "input": {"input", "in", "pin", "level", "rf", "prf", "incident", "received"},
    "power": {"power", "pwr"},
}
_NOT_POWER = {"voltage", "current", "v", "mv", "ma", "ua", "impedance", "resistance", "ohm"}
_REPEATS = {"trial", "run", "repeat", "repetition", "rep", "sweep", "part"}
_FREQUENCY = re.compile(r"(\d{1,12}(?:[.,p]\d{1,12})?)[ _]?([kmg]?hz)(?![a-z])", re.IGNORECASE)


def _columns(headings: list[str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for index, heading in enumerate(headings):
        parts = set(words(_FREQUENCY.sub(" ", heading)))
        role = next((role for role, names in _ROLES.items() if parts & names), None)
        if role and (role == "efficiency" or not parts & _NOT_POWER):
            found.setdefault(role, []).append(index)
    if "power" in found:  # a bare "power" is whichever side the others leave open
        found.setdefault("output" if "input" in found else "input", found.pop("power"))
    return found


def _is_header(headings: list[str]) -> bool:
    found = _columns(headings)
    return "input" in found and ("efficiency" in found or "output" in found)


def _frequency_in(text: str) -> float | None:
    """The one carrier that a heading or a title names, as in ``eff_915MHz``."""
    found = {float(re.sub("[,pP]", ".", value)) * HERTZ[unit.lower()] for value, unit in _FREQUENCY.findall(text)}
    carriers = [each for each in found if each >= _LOWEST_CARRIER_HZ]
    return carriers[0] if len(carriers) == 1 else None


def _grouped(rows: Sequence[int], keys: Sequence[Hashable]) -> dict[Hashable, list[int]]:
    groups = defaultdict(list)
    for row, key in zip(rows, keys, strict=True):
        groups[key].append(row)
    return groups


def _side_by_side(table: Table) -> list[Curve]:
    """A curve for each column of efficiencies, or else of outputs, with all its rows."""
    found, rows = _columns(table.headings), list(range(len(table.rows)))
    inputs, efficiencies = found["input"], found.get("efficiency", [])
    if "output" in found:  # these are the safer choice if an efficiency's unit is in doubt
        efficiencies = [column for column in efficiencies if _has_share_unit(table, column)]
    outputs = efficiencies or found["output"]
    paired = len(inputs) == len(outputs)
    pairs = list(zip(inputs, outputs, strict=True)) if paired else [(i, o) for i in inputs for o in outputs]
    curves = []
    for source, result in pairs:
        telling = [source] * (len(inputs) > 1 and not paired) + [result] * (len(outputs) > 1)
        filled = [row for row in rows if len(outputs) == 1 or table.rows[row][result].lower() not in ("-", *MISSING)]
        tags = tuple(_column_tag(table, column) for column in telling)
        curves.append(Curve(table, filled, source, result, bool(efficiencies), tags=tags))
    return curves


def _has_share_unit(table: Table, column: int) -> bool:
    curve = Curve(table, list(range(len(table.rows))), column, column, is_efficiency=True)
    return bool(SHARES.keys() & words(table.headings[column])) or curve.shows_percent


def _column_tag(table: Table, column: int) -> str:
    heading = table.headings[column]
    return heading.replace(",", " ") if table.headings.count(heading) == 1 else f"column={column + 1}"


def _by_frequency(curve: Curve) -> list[Curve]:
    table = curve.table
    columns = _columns(table.headings).get("frequency", [])
    if len(columns) > 1:
        names = [table.headings[column] for column in columns]
        raise ValueError(f"{table.path} has several columns that could be the frequency: {names}. Keep one")
    if columns:
        found = (
            table.numbers(columns[0], curve.rows, whole_rows=False) * HERTZ[unit_of(table, columns[0], HERTZ)]
        ).tolist()
    else:
        of_column = _frequency_in(f"{table.headings[curve.input]} {table.headings[curve.output]}")
        of_title = {title: _frequency_in(title[1]) for title in set(table.titles)}
        if None in of_title.values():  # then the other titles may speak of anything
            of_title = dict.fromkeys(of_title)
        found = [of_column or of_title[table.titles[row]] for row in curve.rows]
    return [replace(curve, rows=rows, frequency_hz=hz) for hz, rows in _grouped(curve.rows, found).items()]  # type: ignore[arg-type]


def _by_setting(curve: Curve) -> list[Curve]:
    """Split by the columns, such as a load, and the parts of the file that each hold a sweep of their own."""
    table, levels = curve.table, curve.table.rough_values(curve.input, curve.rows)
    used = {column for columns in _columns(table.headings).values() for column in columns}
    settings = {
        heading or f"column {column + 1}": [table.setting(column, row) for row in curve.rows]
        for column, heading in enumerate(table.headings)
        if column not in used
    } | {"part": [str(table.titles[row][0]) for row in curve.rows]}
    telling = {name: values for name, values in settings.items() if _tells_apart(name, values, levels)}
    if telling and curve.is_one_curve_repeated():
        telling = {name: values for name, values in telling.items() if _REPEATS.isdisjoint(words(name))}
    tags = [
        tuple(f"{name}={values[index]}".replace(",", " ") for name, values in telling.items())
        for index in range(len(curve.rows))
    ]
    return [replace(curve, rows=rows, tags=curve.tags + key) for key, rows in _grouped(curve.rows, tags).items()]  # type: ignore[operator]


def _tells_apart(name: str, values: list[str], levels: np.ndarray) -> bool:
    """Whether each value has a sweep of levels, and the sweeps overlap. A reading that drifts has no such pattern."""
    sweeps = [set(levels[rows][np.isfinite(levels[rows])]) for rows in _grouped(range(len(values)), values).values()]
    if len(sweeps) < 2 or min(map(len, sweeps)) < 2:
        return False
    sweeps.sort(key=min)
    overlap = any(min(upper) < max(lower) for lower, upper in itertools.pairwise(sweeps))
    shared_levels = sum(map(len, sweeps)) - len(set().union(*sweeps))
    in_blocks = 1 + sum(a != b for a, b in itertools.pairwise(values)) == len(sweeps)
    return overlap and (shared_levels >= 2 or in_blocks or "load" in words(name))


def curves_in(path: str | Path) -> list[Curve]:
    """Every curve of a file. The numbers of each are judged only when it is used."""
    expected = "an input level and an efficiency or output power, such as 'input_dbm,efficiency_percent'"
    table = read_table(Path(path), _is_header, expected)
    return [curve for column in _side_by_side(table) for band in _by_frequency(column) for curve in _by_setting(band)]


def nearest_band(curves: list[Curve], carrier_hz: float) -> list[Curve]:
    """The curves at the frequency nearest the carrier, and those that state none."""
    stated = sorted({curve.frequency_hz for curve in curves if curve.frequency_hz is not None})
    nearest = min(stated, key=lambda frequency_hz: abs(frequency_hz - carrier_hz), default=None)
    return [curve for curve in curves if curve.frequency_hz in (None, nearest)]


def _check_band(curves: list[Curve], carrier_hz: float) -> None:
    stated = sorted({curve.frequency_hz for curve in curves if curve.frequency_hz is not None})

    def serves(hz: float) -> bool:
        return any(abs(each - hz) <= SAME_BAND * hz for each in stated)

    if all(curve.frequency_hz is not None for curve in curves) and not serves(carrier_hz):
        meant = [f"{carrier_hz:g}e{power}" for power in (3, 6, 9) if serves(carrier_hz * 10**power)]
        fix = f"It is in hertz: did you mean {meant[0]}?" if meant else f"To use one, pass it, as in {stated[0]:.6g}"
        raise ValueError(
            f"carrier_hz={carrier_hz:g}: {curves[0].table.path} has no curve within {SAME_BAND:.0%} of that, only at "
            f"{', '.join(f'{each / 1e6:.6g}' for each in stated[:50])} MHz. {fix}"
        )


def _comparable(tag: str) -> str:
    name, equals, value = tag.partition("=")
    return re.sub(r"[\s_()\[\]]", "", f"{name}{equals}{plain(value.strip())}".lower())


def choose_curve(path: str | Path, carrier_hz: float, curve: str | None = None) -> Curve:
    """The curve that :func:`read_curve` reads."""
    curves = curves_in(path)
    if not curves:
        raise ValueError(f"{path} has no efficiency or output power under its header")
    if curve not in (None, ALL_AS_ONE):
        wanted = set(map(_comparable, str(curve).split(",")))
        if not (named := [each for each in curves if wanted <= set(map(_comparable, each.tags))]):
            raise ValueError(f"harvester_curve={curve!r}: {path} has {_listed(curves) or 'one curve a frequency'}")
        curves = named
    _check_band(curves, carrier_hz)
    first, *others = curves = nearest_band(curves, carrier_hz)
    if curve == ALL_AS_ONE and len({(each.input, each.output) for each in curves}) == 1:
        return replace(first, rows=sorted(row for each in curves for row in each.rows), tags=(curve,), pooled=True)
    if not all(first.restates(other) for other in others):
        raise ValueError(f"{path} has several curves. Choose one with harvester_curve: {_listed(curves)}")
    return first


def _listed(curves: list[Curve]) -> str:
    """A part of the file is shown with its title."""
    labels = {}
    for curve in curves:
        title = curve.table.titles[curve.rows[0]][1] if "part=" in curve.label else ""
        labels[curve.label] = repr(curve.label) + f" ({title[-60:]})" * bool(title)
    return ", ".join([text for label, text in labels.items() if label][:50])


def read_curve(path: str | Path, carrier_hz: float, curve: str | None = None) -> Measured:
    """A harvester from a text file of input levels and efficiencies or outputs.

    :param carrier_hz: picks the frequency, if the file states any. The nearest must be within 3% of it.
    :param curve: which one, if there are several: a setting such as ``"load_ohm=1000"``, or a column's heading.
        ``"mean"`` takes all rows as one curve.
    """
    return choose_curve(path, carrier_hz, curve).harvester
