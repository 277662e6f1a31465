"""Gains from a user's traces, in place of the channel model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gym_ehsr.config import EHSRConfig
from radio_gym import Random
from radio_gym.data import Channels, Dataset, Layout
from radio_gym.data.dataset import HELD_OUT
from radio_gym.data.headings import in_decibels, names_a_power, names_an_amplitude, received_unit_w, words
from radio_gym.data.text_file import read_table
from radio_gym.data.variables import Variable
from radio_gym.phy.units import from_db, from_dbm, to_db

_LINKS = ("sb", "pb", "ps")
_LOSSES = {"loss", "pathloss", "pl", "attenuation"}
_LARGEST_USUAL_GAIN = 0.5


def _columns(headings: list[str]) -> list[list[int]]:
    return [[index for index, heading in enumerate(headings) if link in words(heading)] for link in _LINKS]


def _is_header(headings: list[str]) -> bool:
    columns = _columns(headings)
    return all(columns) and len({found[0] for found in columns}) == len(_LINKS)


def _read_text(path: Path) -> Variable:
    """A column whose heading says decibels is made linear here."""
    table = read_table(path, _is_header, "gain_sb, gain_pb and gain_ps (with _db if in decibels)")
    links, headings = [], []
    for link, (column, *others) in zip(_LINKS, _columns(table.headings), strict=True):
        if others:
            raise ValueError(f"{path} has several columns for gain_{link}. Keep one")
        heading, values = table.headings[column], table.numbers(column, range(len(table.rows)), allow_missing=True)
        if in_decibels(heading):
            # People write a loss with either sign, and no link amplifies.
            with np.errstate(over="ignore"):
                values = from_db(-abs(values) if _LOSSES.intersection(words(heading)) else values)
        links.append(values)
        headings.append(heading)
    return Variable.of("", np.stack(links, axis=1), headings=tuple(headings), left_out=tuple(table.left_out))


def _three_links(shape: tuple[int, ...]) -> bool:
    return shape[-1] == len(_LINKS)


def _fault(sizes: Mapping[str, int]) -> str | None:
    if sizes["links"] == len(_LINKS):
        return None
    links = sizes["links"] if len(_LINKS) in sizes.values() else min(sizes.values())
    return f"{links} links, and {len(_LINKS)} are needed: gain_sb, gain_pb and gain_ps"


def _advise(channels: Channels) -> dict[str, Any]:
    sizes, advice = channels.order.sizes, dict[str, Any]()
    low, high = channels.survey.value_range
    if low < 0 and high <= 0:
        advice["channel_scale"] = "db"
    if any(map(names_a_power, channels.labels)):
        advice["sent_power_dbm"] = ...
    longest = sizes["slots"] if "samples" in sizes else max(sizes["slots"] // HELD_OUT, 1)
    return advice | ({"horizon": longest} if longest < EHSRConfig.model_fields["horizon"].default else {})


LAYOUT = Layout(
    (("slots", "links"), ("samples", "slots", "links")),
    fault=_fault,
    plausible=_three_links,
    read_text=_read_text,
    advise=_advise,
)


class Traces:
    """Episodes are windows of one long trace (slots, 3), or the starts of many (samples, slots, 3)."""

    def __init__(self, config: EHSRConfig) -> None:
        self.data = Dataset(config, LAYOUT)
        channels, slots = self.data.channels, self.data.sizes["slots"]
        made_linear = any(map(in_decibels, channels.reading.get("columns", [])))
        self._decibels = config.channel_scale == "db" and not made_linear
        scale = config.channel_scale
        self._scale = 1.0 if scale is None or isinstance(scale, str) else scale
        self._per_sent = _per_sent_power(channels, config)
        self._check_scale(config)
        if "samples" not in self.data.sizes:
            self.data.require(config.horizon, f"horizon={config.horizon}")
        elif slots < config.horizon:
            raise ValueError(f"horizon={config.horizon} is longer than the {slots} slots of each trace")
        else:
            self.data.require(1, "an episode")
        self.reading = channels.reading | {
            "values": "gains" if config.sent_power_dbm is None else "received powers",
            "decibels": self._decibels or made_linear,
        }

    def _check_scale(self, config: EHSRConfig) -> None:
        channels, scale = self.data.channels, config.channel_scale
        is_complex = channels.array.dtype.kind == "c"
        low, high = (0, channels.survey.typical_power) if is_complex else channels.survey.value_range
        if scale is None and not is_complex and (label := next(filter(names_an_amplitude, channels.labels), None)):
            raise ValueError(
                f"{label!r} names an amplitude, and real values are taken as power gains. Square them, and rename it; "
                "or pass channel_scale=1 if they are power gains already"
            )
        if self._decibels:
            fits = not is_complex and high + to_db(self._per_sent.min()) <= 0
        else:
            fits = low >= 0 and scale != "path_loss"
            fits &= isinstance(scale, float) or high * self._per_sent.min() <= _LARGEST_USUAL_GAIN
        if not fits:
            raise ValueError(
                f"channel_scale={scale!r}: values from {low:.3g} to {high:.3g} do not look like power gains. "
                "Choose 'db' if they are decibels, or a number to multiply them by (1 keeps them). "
                "If they are received powers, such as dBm, give sent_power_dbm too"
            )

    def period(self, config: EHSRConfig) -> int:
        """The last slot is shown again in the final observation."""
        return config.horizon + 1

    def draw(self, config: EHSRConfig, rng: Random) -> np.ndarray:
        """Power gains (episodes, period, 3)."""
        keys, count = rng.keys, len(self.data.samples)
        slots = np.minimum(np.arange(self.period(config)), config.horizon - 1)
        if "samples" in self.data.sizes:
            values = self.data.take((keys % np.uint64(count))[:, None], keys, slots)
        else:
            starts = (keys % np.uint64(count - config.horizon + 1)).astype(int)
            values = self.data.take(starts[:, None] + slots, keys)
        values = np.asarray(values, np.result_type(values, float))
        values = from_db(values) if self._decibels else values * self._scale
        return self._per_sent * (abs(values) ** 2 if np.iscomplexobj(values) else values)


def _per_sent_power(channels: Channels, config: EHSRConfig) -> np.ndarray:
    """For each link, what turns its linear values into gains: 1, unless they are received powers."""
    labels = channels.labels
    powers = np.array([names_a_power(label) for label in labels])
    if config.sent_power_dbm is None:
        if powers.any():
            raise ValueError(
                f"{labels[powers.argmax()]!r} holds received power, not gain: dBm, like watts, is a power. "
                "Give the power that was sent as sent_power_dbm, and the gain is the received power over it"
            )
        return np.ones(len(_LINKS))
    if not powers.any() and any(map(in_decibels, labels)):
        raise ValueError(f"sent_power_dbm is for received powers, and {labels[0]!r} is in dB. If it is dBm, name it so")
    units_w = np.array([received_unit_w(label, config.channel_scale == "db") for label in labels])
    # Where some columns are named as powers, the others are gains.
    return np.where(powers | ~powers.any(), units_w / from_dbm(np.array(config.sent_power_dbm)), 1.0)
