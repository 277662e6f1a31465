"""The unit in which values read best: 4e-07 W is 0.4 µW."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from radio_gym.phy.precoding import TINY
from radio_gym.phy.units import to_dbm

SHARE = "share"
"""The unit of a value from 0 to 1, which is shown in percent."""
DECADES = 50
"""Values span decades if the largest is this many times the smallest."""
_PREFIXES = {-12: "p", -9: "n", -6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G"}
_TAKE_PREFIXES = ("W", "J", "s", "Hz")
_MICROWATTS = (1e-8, 1e-3)
"""Powers between these read well in µW."""


class Unit(NamedTuple):
    """A unit, and the function that converts values to it."""

    symbol: str
    convert: Callable[[Any], Any]


def spans_decades(values: np.ndarray) -> bool:
    """Whether the values are all positive, and too far apart for a linear axis."""
    return bool(len(values) and 0 < DECADES * values.min() <= values.max())


def with_prefix(unit: str, largest: float) -> Unit:
    """The multiple of a unit in which ``largest`` lies between 1 and 1,000. Harvested power stays in µW."""
    if unit == SHARE:
        return Unit("%", lambda values: 100 * values)
    if unit not in _TAKE_PREFIXES or not 0 < largest < math.inf:
        return Unit(unit, lambda values: values)
    exponent = min(max(3 * math.floor(math.log10(largest) / 3), min(_PREFIXES)), max(_PREFIXES))
    if unit == "W" and _MICROWATTS[0] <= largest < _MICROWATTS[1]:
        exponent = -6
    return Unit(_PREFIXES[exponent] + unit, lambda values: values / 10.0**exponent)


def for_axis(unit: str, values: np.ndarray) -> Unit:
    """For finite values. Watts go into dBm, unless µW suit them or one of them is zero."""
    largest = float(abs(values).max(initial=0))
    suits_microwatts = _MICROWATTS[0] <= largest < _MICROWATTS[1] and not spans_decades(values)
    if unit == "W" and largest and (values > 0).all() and not suits_microwatts:
        return Unit("dBm", lambda watts: to_dbm(np.maximum(watts, TINY)))  # an interval may reach below zero
    return with_prefix(unit, largest)
