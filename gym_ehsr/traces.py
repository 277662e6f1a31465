"""Gains from a user's traces, in place of the channel model."""

from pathlib import Path

import numpy as np

from gym_ehsr.config import EHSRConfig
from radio_gym import Random
from radio_gym.data.dataset import Dataset, Layout
from radio_gym.data.table import read_table, words
from radio_gym.phy.units import from_db

_LINKS = ("sb", "pb", "ps")


def _columns(headings: list[str]) -> list[list[int]]:
    return [[index for index, heading in enumerate(headings) if link in words(heading)] for link in _LINKS]


def _is_header(headings: list[str]) -> bool:
    columns = _columns(headings)
    return all(columns) and len({found[0] for found in columns}) == len(_LINKS)


def _read_csv(path: Path) -> np.ndarray:
    table = read_table(path, _is_header, "gain_sb, gain_pb and gain_ps (with _db if in decibels)")
    gains = []
    for link, (column, *others) in zip(_LINKS, _columns(table.headings), strict=True):
        if others:
            raise ValueError(f"{path} has several columns for gain_{link}. Keep one")
        values = table.numbers(column, allow_missing=True)
        gains.append(from_db(values) if "db" in words(table.headings[column]) else values)
    return np.stack(gains, axis=1)


def _three_links(shape: tuple[int, ...]) -> bool:
    return shape[-1] == len(_LINKS)


LAYOUT = Layout((("slots", "links"), ("samples", "slots", "links")), _three_links, _read_csv)


class Traces:
    """Episodes are windows of one long trace (slots, 3), or the starts of many (samples, slots, 3)."""

    def __init__(self, config: EHSRConfig) -> None:
        self.config = config
        self.data = Dataset(config, LAYOUT)
        shape = self.data.array.shape
        if not _three_links(shape):
            raise ValueError(f"channels must have 3 links (gain_sb, gain_pb, gain_ps), got {shape[-1]}")
        if len(shape) == 2:
            self.data.require(config.horizon, f"horizon={config.horizon}")
        elif shape[1] < config.horizon:
            raise ValueError(f"horizon={config.horizon} is longer than the {shape[1]} slots of each trace")
        else:
            self.data.require(1, "an episode")
        self._check_scale()

    def _check_scale(self) -> None:
        survey, scale, is_complex = (
            self.data.survey,
            self.config.channel_scale,
            self.data.array.dtype.kind == "c",
        )
        low, high = (0, survey.typical_power) if is_complex else survey.value_range
        in_decibels = scale == "db" and not is_complex and high <= 0
        if not in_decibels and (low < 0 or isinstance(scale, str) or (scale is None and high > 0.5)):
            raise ValueError(
                f"channel_scale={scale!r}: values from {low:.3g} to {high:.3g} do not look like power gains. "
                "Choose 'db' if they are decibels, or a number to multiply them by (1 keeps them)"
            )

    def period(self, config: EHSRConfig) -> int:
        """The last slot is shown again in the final observation."""
        return config.horizon + 1

    def draw(self, config: EHSRConfig, rng: Random) -> np.ndarray:
        """Power gains (episodes, period, 3)."""
        keys = rng.keys
        array, samples, horizon = self.data.array, self.data.samples, self.config.horizon
        slots = np.minimum(np.arange(self.period(config)), horizon - 1)
        if array.ndim == 2:
            starts = (keys % np.uint64(len(samples) - horizon + 1)).astype(int)
            values = array[samples[starts[:, None] + slots]]
        else:
            values = array[samples[keys % np.uint64(len(samples))][:, None], slots]
        scale = self.config.channel_scale
        values = np.asarray(values, np.result_type(values, float))
        values = from_db(values) if isinstance(scale, str) else values * (scale or 1)
        return abs(values) ** 2 if np.iscomplexobj(values) else values
