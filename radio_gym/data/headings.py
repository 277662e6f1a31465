"""The words and units in a column's heading or a variable's name."""

import re

WATTS = {"w": 1.0, "mw": 1e-3, "uw": 1e-6, "nw": 1e-9, "pw": 1e-12}
DECIBEL_WATTS = {"dbw": 1.0, "dbm": 1e-3}
HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
SHARES = {"%": 0.01, "percent": 0.01, "pct": 0.01, "fraction": 1.0, "ratio": 1.0}
UNITS = {*WATTS, *DECIBEL_WATTS, *HERTZ, *SHARES, "db", "v", "mv", "a", "ma", "ua", "ohm", "kohm", "ohms", "s", "ms"}
_RECEIVED = {"rssi", "rss", "rsrp", "received", "prx"}
_AMPLITUDES = {"amplitude", "amp", "magnitude", "mag", "abs"}


def words(heading: str) -> list[str]:
    """``"Pin (dBm)"``, ``"pin_dbm"`` and ``"PinDbm"`` all give ``["pin", "dbm"]``."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)
    lower = re.sub(r"\bd (?=b[mw]?\b)", "d", spaced.lower())  # tools that split names into words make "d Bm"
    return re.findall(r"[a-zη]+|%", lower.replace("µ", "u").replace("μ", "u"))


def in_decibels(heading: str) -> bool:
    """Whether it names dB, dBm or dBW."""
    return not {"db", *DECIBEL_WATTS}.isdisjoint(words(heading))


def _named_unit_w(heading: str) -> float | None:
    parts, units = words(heading), WATTS | DECIBEL_WATTS
    return next((units[word] for word in parts if word in units and parts != ["w"]), None)  # W is a matrix's name


def received_unit_w(heading: str, decibels: bool) -> float:
    """The watts that 1, or 0 dB, of a received power stands for. With no unit named, it is in watts or in dBm."""
    return _named_unit_w(heading) or (DECIBEL_WATTS["dbm"] if decibels or in_decibels(heading) else 1.0)


def names_a_power(heading: str) -> bool:
    """Whether it names a received power, and so not a gain."""
    return bool(_named_unit_w(heading) or _RECEIVED.intersection(words(heading)))


def names_an_amplitude(heading: str) -> bool:
    """Whether it names |h|, whose square is the gain. In decibels the two are the same."""
    return bool(_AMPLITUDES.intersection(words(heading))) and not in_decibels(heading)
