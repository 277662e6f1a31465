"""What readers call an argument or a metric, and the unit in which they see it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import gymnasium as gym

from radio_bench.installation import model_packages
from radio_bench.problem import titles_of
from radio_bench.record import ProblemRecord
from radio_bench.reporting.places import Place
from radio_bench.reporting.units import SHARE, with_prefix
from radio_bench.results import Result
from radio_gym.registry import installed_suites, make_config, task_class_of
from radio_gym.settings import unknown_name

_UNIT_OF_ENDING = {
    "dbm_per_hz": "dBm/Hz",
    "per_w": "1/W",
    "dbm": "dBm",
    "db": "dB",
    "w": "W",
    "j": "J",
    "m": "m",
    "s": "s",
    "hz": "Hz",
    "deg": "degrees",
}
_WORDS = {"num": "number of", "min": "minimum", "max": "maximum", "std": "deviation", "tx": "transmit"} | {
    each.lower(): each for each in ("CRB", "CSI", "RF", "RIS", "RMSE", "SIC", "SINR", "SNR")
}


@dataclass(frozen=True)
class Quantity:
    """What an axis or a column shows."""

    name: str
    """The argument, or the column of a result."""
    label: str
    unit: str = ""
    better: str | None = None
    is_gain: bool = False
    """A score, a share or a rate. Its values near zero are all as bad, so it never gets a log axis."""

    def heading(self, unit: str | None = None) -> str:
        """The label with its own unit, or with the one that its values were converted to."""
        unit = self.unit if unit is None else unit
        return f"{self.label} ({unit})" if unit else self.label


def argument(name: str, titles: Mapping[str, str]) -> Quantity:
    """The words are the title of its field, or else its name. The unit ends the title in brackets, or else the name."""
    ending = next((each for each in _UNIT_OF_ENDING if name.endswith(f"_{each}")), "")
    if name.endswith(f"_per_{ending}"):  # as in bits_per_s, which is no time
        ending = ""
    words = " ".join(_WORDS.get(word, word) for word in name.removesuffix(f"_{ending}").split("_"))
    label = titles.get(name) or words[:1].upper() + words[1:]
    if stated := re.fullmatch(r"(.+) \((.+)\)", label):
        return Quantity(name, stated[1], stated[2])
    return Quantity(name, label, _UNIT_OF_ENDING.get(ending, ""))


def assignment(name: str, titles: Mapping[str, str], place: Place) -> str:
    """An argument with its value on a problem, as in ``Transmit power = 20 dBm``."""
    quantity, value = argument(name, titles), place.values[name]
    if type(value) not in (int, float):
        return f"{quantity.label}: {place.texts[name]}"
    unit = with_prefix(quantity.unit, abs(value))
    return f"{quantity.label} = {unit.convert(value):g} {unit.symbol}".strip()


def titles(problem: ProblemRecord) -> dict[str, str]:
    """Those that it recorded. An older record takes those of its id, if that is installed."""
    return problem.titles or _installed_titles(problem.env_id)


@cache
def _installed_titles(env_id: str) -> dict[str, str]:
    installed_suites()
    # Only an id of a suite is asked: looking into any other could import a module that a stored file chose.
    entry = gym.registry[env_id].vector_entry_point if env_id in gym.registry else None
    if not (isinstance(entry, str) and entry.partition(".")[0] in model_packages() and task_class_of(env_id)):
        return {}
    return titles_of(make_config(env_id))


def metric_names(result: Result) -> list[str]:
    """All that a figure can show of a result."""
    return ["score", *result.shown_names]


def metric(result: Result, name: str | None) -> Quantity:
    """The score, or a key of ``info`` or of ``summary``. None stands for the objective."""
    if name == "score":
        label, unit = ("Score", SHARE) if result.reference else ("Return", "")
        return Quantity(name, label, unit, "higher", is_gain=True)
    column = result.column(name or result.objective)
    if column not in result.metrics:
        raise ValueError(unknown_name(f"metric of {result.env_id}", column, set(metric_names(result))))
    stated = result.metrics[column]
    if column == "feasible":
        return Quantity(column, "Feasible slots", SHARE, "higher", is_gain=True)
    if stated.label == stated.name:  # a key in the info of an env that is not a task
        return argument(column, {})
    is_maximised = column == result.objective and stated.better == "higher"
    is_gain = is_maximised or stated.earned or column == "reward" or column.startswith("raw_")
    return Quantity(column, stated.label, stated.unit, stated.better, is_gain)
