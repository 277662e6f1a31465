"""The named figures of a slot."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    """One figure that a task computes in every slot. ``info``, tables and figures all follow from it.

    :param name: its key in ``info`` and in a result's ``summary``.
    :param label: what tables and axes call it.
    :param unit: empty if it has none.
    :param better: which way is good, if either is.
    :param earned: a slot that misses a constraint earns none of it, as for a rate. Results then also hold its
        plain mean, as ``raw_NAME``. An objective to maximise is always treated so.
    """

    name: str
    label: str
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    earned: bool = False
