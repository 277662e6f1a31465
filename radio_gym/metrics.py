"""The named figures of a slot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from radio_gym.arrays import Array

type Outcome = dict[str, Array]
"""All that a slot achieved, by name: what ``Task.measure`` returns."""


@dataclass(frozen=True)
class Metric:
    """One figure that a task computes in every slot. ``info``, tables and figures all follow from it.

    :param name: its key in ``info`` and in a result's ``summary``.
    :param label: what tables and axes call it.
    :param unit: empty if it has none.
    :param better: which way is good, if either is.
    :param earned: a slot that misses a constraint earns none of it, as for a rate. Results then also hold its
        plain mean, as ``raw_NAME``. An objective to maximise is always treated so.
    :param formula: computes it from the slot's outcome, if the task's ``measure`` does not return it.
    """

    name: str
    label: str
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    earned: bool = False
    formula: Callable[[Outcome], Array] | None = None

    def __post_init__(self) -> None:
        if self.better not in ("higher", "lower", None):
            raise ValueError(f"Metric {self.name!r}: better={self.better!r} must be 'higher', 'lower' or None")
