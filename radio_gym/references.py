"""What agents are measured against: each task's reference, baselines and bounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from radio_gym.task import Baseline, Task


@dataclass(frozen=True)
class Reference:
    """What can be achieved in each episode.

    :param name: with a version, as in ``"sdr-1"``. Raise the version whenever the answers change.
    :param play: from a task and episode seeds to an array (slots or 1, episodes, 2): the objective, and whether the
        slot is feasible. Both are NaN where there is no solution. An episode's answer is the same in any batch.
    """

    name: str
    play: Callable[[Any, Sequence[int]], np.ndarray]


def _solvers(task: Task[Any]) -> Any:
    return import_module(f"{type(task).__module__.partition('.')[0]}.baselines")


def reference_for(task: Task[Any]) -> Reference | None:
    """The solver that scores are shares of. Asking for it loads neither torch nor cvxpy."""
    return _solvers(task).REFERENCE


def baselines_for(task: Task[Any]) -> Mapping[str, Callable[[], Baseline]]:
    """The policies that ``evaluate`` takes by name."""
    return _solvers(task).BASELINES


def bounds_for(task: Task[Any]) -> Mapping[str, Reference]:
    """Figures that no policy attains, but that tables show beside the agents."""
    return _solvers(task).BOUNDS
