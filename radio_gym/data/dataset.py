"""A user's channel data: opened once, checked row by row, and split."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from radio_gym import streams
from radio_gym.config import DataConfig
from radio_gym.data.array_file import ARRAY_SUFFIXES, read_array
from radio_gym.data.files import file_version

_SCAN_BYTES = 8_000_000
_HELD_OUT = 5
"""Validation and test each get one sample in this many."""


@dataclass(frozen=True)
class Layout:
    """How a suite's data is arranged."""

    axes: tuple[tuple[str, ...], ...]
    """The names of the axes in their usual order, for each number of dimensions. The first is split."""
    plausible: Callable[[tuple[int, ...]], bool]
    """Whether a shape is believable in the usual order."""
    read_text: Callable[[Path], np.ndarray] | None = None


@dataclass(frozen=True)
class Survey:
    """What one pass over the data found."""

    bad: np.ndarray
    """For each sample, whether it has a row of zeros, or NaN or infinity."""
    typical_power: float
    """The geometric mean over the good rows of an entry's mean |x|²."""
    value_range: tuple[float, float]
    """Of the good samples, if they are real."""


def _oriented(array: np.ndarray, layout: Layout, named: str | None) -> np.ndarray:
    usual = next((axes for axes in layout.axes if len(axes) == array.ndim), None)
    if usual is None or array.dtype.kind not in "fciu" or not array.size:
        shapes = " or ".join(f"({', '.join(axes)})" for axes in layout.axes)
        raise ValueError(f"channels must be numbers of shape {shapes}, got {array.dtype} of shape {array.shape}")
    if named is None and layout.plausible(array.shape):
        return array
    given = [name.strip().lower() for name in (named or "").split(",")]
    if sorted(given) != sorted(usual):
        choices = ", ".join(repr(",".join(order)) for order in itertools.permutations(usual))
        raise ValueError(f"channel_axes={named!r}: say what the axes of shape {array.shape} are. One of {choices}")
    return array.transpose([given.index(name) for name in usual])


def _read(path: Path, variable: str | None, axes: str | None, layout: Layout) -> np.ndarray:
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return _oriented(read_array(path, variable), layout, axes)
    if layout.read_text is None:
        raise ValueError(f"channels={str(path)!r}: expected a file that ends in {', '.join(ARRAY_SUFFIXES)}")
    return _oriented(layout.read_text(path), layout, axes)


def _survey(array: np.ndarray, reopen: Callable[[], np.ndarray]) -> Survey:
    """Each piece is read through a mapping of its own, which lets go of its pages when it is dropped."""
    step = max(_SCAN_BYTES // (array[:1].size * array.itemsize), 1)
    bad, log_sum, rows, low, high = [], 0.0, 0, np.inf, -np.inf
    for start in range(0, len(array), step):
        piece = np.asarray(reopen()[start : start + step])
        piece = piece if piece.dtype.kind == "c" else piece.astype(float)
        with np.errstate(all="ignore"):
            logs = np.log(np.vecdot(piece, piece).real / piece.shape[-1]).reshape(len(piece), -1)
        good = np.isfinite(logs).all(axis=1)
        bad.append(~good)
        log_sum, rows = log_sum + logs[good].sum(dtype=float), rows + logs[good].size
        if piece.dtype.kind != "c":
            low, high = piece[good].min(initial=low), piece[good].max(initial=high)
    return Survey(np.concatenate(bad), float(np.exp(log_sum / max(rows, 1))), (low, high))


@lru_cache(maxsize=4)
def _opened(
    path: Path, variable: str | None, axes: str | None, layout: Layout, version: Any
) -> tuple[np.ndarray, Survey]:
    array = _read(path, variable, axes, layout)
    mapped = isinstance(array, np.memmap)
    return array, _survey(array, lambda: _read(path, variable, axes, layout) if mapped else array)


class Dataset:
    """``array`` in the usual order of axes, and the ``samples`` of it that belong to the config's split."""

    def __init__(self, config: DataConfig, layout: Layout) -> None:
        self._config, self._layout = config, layout
        self._open()
        bad = np.flatnonzero(self.survey.bad)
        if len(bad) and not config.drop_bad_rows:
            listed = ", ".join(map(str, bad[:10])) + f" and {len(bad) - 10:,} more" * (len(bad) > 10)
            raise ValueError(
                f"channels has rows of zeros, NaN or infinity, at index {listed} of its {len(self.array):,} "
                f"{self.axes[0]}. Mend them, or pass drop_bad_rows=True"
            )
        # Neighbours in time are alike, so they stay together. A pool is often sorted by place, so it is mixed.
        order = np.arange(len(self.array))
        if self.axes[0] == "users":
            order = np.argsort(streams.at(streams.as_keys([0]), order))
        held = max(len(order) // _HELD_OUT, 1)
        parts = {"train": order[: -2 * held], "validation": order[-2 * held : -held], "test": order[-held:]}
        self.samples = parts[config.split][~self.survey.bad[parts[config.split]]]

    def _open(self) -> None:
        config, source = self._config, self._config.channels
        if isinstance(source, Path):
            key = (source, config.channel_variable, config.channel_axes, self._layout, file_version(source))
            self.array, self.survey = _opened(*key)
        else:
            self.array = _oriented(source, self._layout, config.channel_axes)
            self.survey = _survey(self.array, lambda: self.array)
        self.axes = next(axes for axes in self._layout.axes if len(axes) == self.array.ndim)

    def require(self, count: int, why: str) -> None:
        """Raise ``ValueError`` if the split has fewer than the ``count`` samples that ``why`` needs."""
        if len(self.samples) < count:
            raise ValueError(
                f"The {self._config.split} split of channels has {len(self.samples)} good {self.axes[0]} (of "
                f"{len(self.array)} in all), and {why} needs {count}. Validation and test get a fifth each"
            )

    def __getstate__(self) -> dict[str, Any]:
        """A pickled env names its file rather than holding it."""
        return {name: value for name, value in vars(self).items() if name not in ("array", "survey")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()
