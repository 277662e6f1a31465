"""A search space: a TOML file like a run's, with a list of choices or a range in place of each value."""

import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import StrictFloat, StrictInt, model_validator

from radio_bench import names
from radio_bench.installation import package_files, suite_files
from radio_bench.training.config import RunConfig
from radio_bench.training.learners import installed_learners, load_learner
from radio_bench.training.presets import merged, read_toml
from radio_gym.settings import Settings, unknown_name

_TUNABLE = ("arguments", "num_envs", "normalize_rewards", "train_env_kwargs", "wrappers")
"""The keys of a run that change neither its problem nor its budget."""
_WITH_STATE = "with_state"
"""A table that counts only where an action changes later slots. Elsewhere a discount, for one, has nothing to do."""


class Range(Settings):
    """Any number from ``low`` to ``high``. It is whole if both of them are written so."""

    low: StrictInt | StrictFloat
    high: StrictInt | StrictFloat
    log: bool = False
    falls_to: float | None = None
    """For a learning rate: the drawn value starts a linear schedule, which ends here."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError(f"low={self.low} must be below high={self.high}, and above 0 with log")
        return self

    @property
    def is_whole(self) -> bool:
        """Whether it holds only whole numbers."""
        return isinstance(self.low, int) and isinstance(self.high, int)


type Point = dict[str, float]
"""For each dotted name of a space, the number that was drawn, or the position of the choice."""


class Space:
    """What may vary, by dotted names such as ``arguments.policy_kwargs.net_arch``."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        for key in table.keys() - set(_TUNABLE):
            raise ValueError(unknown_name("key of a search space", key, _TUNABLE))
        self.table: dict[str, Any] = names.as_data(table)
        self.dimensions: dict[str, Range | list[Any]] = dict(_dimensions(self.table))
        if not self.dimensions:
            raise ValueError("The search space has nothing to vary")

    def values(self, point: Point) -> dict[str, Any]:
        """The setting that each entry of a point stands for."""
        found = {}
        for name, drawn in point.items():
            if isinstance(dimension := self.dimensions[name], list):
                found[name] = dimension[int(drawn)]
            else:
                found[name] = drawn if dimension.falls_to is None else [drawn, dimension.falls_to]
        return found

    def changes(self, point: Point) -> dict[str, Any]:
        """Those settings as nested tables, which is how a run takes them."""
        tables = [
            functools.reduce(lambda inner, key: {key: inner}, reversed(name.split(".")), value)
            for name, value in self.values(point).items()
        ]
        return functools.reduce(merged, tables, {})

    def extremes(self) -> Iterator[Point]:
        """Each choice, and each end of a range, on its own."""
        for name, each in self.dimensions.items():
            for drawn in range(len(each)) if isinstance(each, list) else (each.low, each.high):
                yield {name: drawn}


def _dimensions(table: Mapping[str, Any], start: str = "") -> Iterator[tuple[str, Range | list[Any]]]:
    for key, value in table.items():
        name = start + key
        if isinstance(value, dict) and value.keys() & Range.model_fields.keys():
            try:
                yield name, Range.parse(value)
            except ValueError as error:
                raise ValueError(f"The range of {name}: {error}") from None
        elif isinstance(value, dict):
            yield from _dimensions(value, f"{name}.")
        elif isinstance(value, list) and value:
            yield name, value
        else:
            raise ValueError(f"{name} = {value!r:.80}: expected a list of choices, or {{ low = …, high = … }}")


def space_for(config: RunConfig, given: str | os.PathLike[str] | Mapping[str, Any] | None) -> Space:
    """The user's file or table, or else the one that ships for the learner."""
    table = dict(given) if isinstance(given, Mapping) else read_toml(Path(given or _shipped(config.algorithm)))
    task, with_state = config.problem("validation").task, table.pop(_WITH_STATE, {})
    if not isinstance(with_state, Mapping):
        raise ValueError(f"{_WITH_STATE} must be a table, as in [{_WITH_STATE}.arguments]")
    return Space(merged(table, with_state) if task is None or task.has_state else table)


def _shipped(algorithm: str) -> Path:
    """``spaces/NAME.toml`` in a suite or in a learner's package. A subclass takes that of its nearest base."""
    packages = dict.fromkeys(point.module.partition(".")[0] for point in installed_learners().values())
    files = {path.stem: path for path in [*package_files(packages, "spaces/*.toml"), *suite_files("spaces/*.toml")]}
    bases = [base.__name__.lower() for base in getattr(load_learner(algorithm), "__mro__", ())]
    for name in (algorithm, *bases):
        if name in files:
            return files[name]
    raise ValueError(f"No search space ships for {algorithm}: give one with space= or --space")
