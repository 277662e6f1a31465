"""A user's channel data: opened once, checked row by row, and split."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from radio_gym import streams
from radio_gym.data.array_file import ARRAY_SUFFIXES, open_arrays
from radio_gym.data.axes import Layout, Order, settle_order
from radio_gym.data.files import file_version
from radio_gym.data.survey import Survey, survey
from radio_gym.data.variables import JoinedOnDemand, Variable

if TYPE_CHECKING:
    from radio_gym.config import DataConfig

HELD_OUT = 5
"""Validation and test each get one sample in this many."""


@dataclass(frozen=True)
class Channels:
    """An array in the order of its layout, and how it came to be so."""

    array: np.ndarray
    """(first axis, any folded axes, other axes). For a .npy file with a ``re_im`` axis, it is only like an array."""
    order: Order
    reading: dict[str, Any]
    """How the data was read, as JSON data for ``Task.readings``."""
    view: Callable[[], np.ndarray]
    """The same array. If its file is mapped, this is a new mapping."""

    @classmethod
    def of(cls, variable: Variable, order: Order) -> Channels:
        """Load a variable."""
        array = order.arranged(variable.load())
        reading: dict[str, Any] = {"variable": variable.name, "axes": str(order), "sizes": order.sizes}
        if variable.headings:
            reading |= {"columns": list(variable.headings), "lines_left_out": list(variable.left_out)}
        mapped = isinstance(array, np.memmap | JoinedOnDemand)
        return cls(array, order, reading, lambda: order.arranged(variable.load()) if mapped else array)

    @property
    def labels(self) -> list[str]:
        """For each entry of the last axis, the text that may name its unit: a heading, or the variable's name."""
        return self.reading.get("columns") or [self.reading["variable"]] * self.array.shape[-1]

    @cached_property
    def survey(self) -> Survey:
        """Its bad samples, and the size of its values."""
        return survey(self.view)

    @property
    def splits(self) -> dict[str, np.ndarray]:
        """The indices of each split's good samples."""
        # Neighbours in time are alike, so they stay together. A pool is often sorted by place, so it is mixed.
        order = np.arange(len(self.array))
        if self.order.axes[0] == "users":
            order = np.argsort(streams.at(streams.as_keys([0]), order))
        held = max(len(order) // HELD_OUT, 1)
        parts = {"train": order[: -2 * held], "validation": order[-2 * held : -held], "test": order[-held:]}
        return {split: rows[~self.survey.bad[rows]] for split, rows in parts.items()}


def read_channels(
    source: str | Path | np.ndarray,
    layout: Layout,
    variable: str | None = None,
    axes: str | None = None,
    sizes: Mapping[str, int] | None = None,
) -> Channels:
    """A file's or an array's numbers in the order of ``layout``. If the order is in doubt, the error lists each.

    :param variable: as for :func:`read_array`.
    :param axes: the stored axes by name, as in ``"antennas,users,subcarriers=0"``.
    :param sizes: the lengths that some axes must have, by name. They may settle the order.
    """
    if isinstance(source, str | Path):
        path = Path(source).expanduser().resolve()
        key = path, layout, variable, file_version(path)
        return _arranged(key, settle_order(_opened(*key), layout, axes, sizes or {}))
    given = Variable.of("", np.asarray(source))
    if not all(given.shape):
        raise ValueError(f"channels is empty: its shape is {given.shape}")
    return Channels.of(given, settle_order(given, layout, axes, sizes or {}))


@lru_cache(maxsize=4)
def _opened(path: Path, layout: Layout, name: str | None, version: Any) -> Variable:
    if layout.read_text and path.suffix.lower() not in ARRAY_SUFFIXES:
        return layout.read_text(path)
    with open_arrays(path) as contents:
        variable = contents.choose(name, layout.is_complex)
        array = variable.load()
    return variable if isinstance(array, np.memmap) else replace(variable, read=lambda: array)


@lru_cache(maxsize=4)
def _arranged(key: tuple[Any, ...], order: Order) -> Channels:
    return Channels.of(_opened(*key), order)


class Dataset:
    """The data that a ``DataConfig`` names, and the ``samples`` of it that belong to the config's split.

    An argument ``num_antennas`` that the user gave fixes the length of the axis ``antennas``, and so for any axis.
    """

    def __init__(self, config: DataConfig, layout: Layout) -> None:
        self._config, self._layout = config, layout
        self._open()
        bad, first = self.channels.survey.bad, next(iter(self.sizes))
        if bad.any() and not config.drop_bad_rows:
            raise ValueError(
                f"channels has rows of zeros, NaN or infinity, at index {self.channels.survey.listed_bad()} of its "
                f"{len(bad):,} {first}. Mend them, or pass drop_bad_rows=True"
            )
        splits = self.channels.splits
        self.samples, self._counts = splits[config.split], {split: len(rows) for split, rows in splits.items()}

    def _open(self) -> None:
        config, axes = self._config, sorted({axis for axes in self._layout.axes for axis in axes})
        stated = {axis: getattr(config, f"num_{axis}") for axis in axes if f"num_{axis}" in config.model_fields_set}
        self.channels = read_channels(
            config.channels, self._layout, config.channel_variable, config.channel_axes, stated
        )
        self.sizes = self.channels.order.sizes

    def take(self, rows: np.ndarray, keys: np.ndarray, *further: np.ndarray) -> np.ndarray:
        """The split's samples at ``rows`` (episodes, ...). ``further`` index the next axes.

        Each episode's key picks one entry of the folded axes, so a sample's subcarriers never cross splits.
        """
        array, folds = self.channels.array, []
        for axis in range(1, 1 + array.ndim - len(self.sizes)):
            picks = streams.branch(keys, f"fold {axis}") % np.uint64(array.shape[axis])
            folds.append(picks.reshape(-1, *[1] * (rows.ndim - 1)))
        return array[self.samples[rows], *folds, *further]

    def require(self, count: int, why: str) -> None:
        """Raise ``ValueError`` if the split has fewer than the ``count`` samples that ``why`` needs."""
        if len(self.samples) >= count:
            return
        first, total = next(iter(self.sizes.items()))
        if total == 1 == self._counts["test"] == count:
            raise ValueError(
                f'channels has one scene, which serves only split="test", not "{self._config.split}". It is read as '
                f"{self.channels.order.described()}"
            )
        enough = [f'split="{split}"' for split, size in self._counts.items() if size >= count]
        raise ValueError(
            f"The {self._config.split} split of channels has {len(self.samples)} good {first} (of {total} in all), "
            f"and {why} needs {count}. Validation and test get a fifth each"
            + f", so it serves only {' and '.join(enough)}"
            * bool(enough)
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickled env names its file rather than holding it."""
        return {name: value for name, value in vars(self).items() if name != "channels"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()
