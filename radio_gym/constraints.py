"""Limits that a slot must keep."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from radio_gym.arrays import FEW, Array, flat, least, like, namespace
from radio_gym.metrics import Metric, Outcome

TOLERANCE = 1e-3
"""The relative shortfall up to which a constraint counts as met."""

COST = Metric("cost", "Sum of violations", better="lower")
FEASIBLE = Metric("feasible", "Feasible slots", better="higher")


@dataclass(frozen=True)
class Constraint:
    """A limit on one entry of a slot's outcome: use :class:`AtLeast` or :class:`AtMost`.

    Its margin is ±(value − threshold)/scale, positive where it is met. Its violation, ``info["NAME_violation"]``,
    is the sum of max(0, −margin) over the entry's values.

    :param quantity: the entry's name, or a :class:`Metric`, which ``info`` then shows too. The entry may hold one
        value a slot, or several, such as one a device. Each must keep the limit.
    :param threshold: a number, or one for each value. None switches the constraint off.
    :param penalty: the reward that a violation of 1 costs.
    :param name: the quantity's name by default.
    :param label: what tables call it.
    :param scale: the shortfall that counts as a violation of 1. By default |threshold|, or 1 if that is 0.
    :param argument: the task's argument that sets the threshold, if giving it None switches the constraint off.
    """

    quantity: str | Metric
    threshold: Any
    _: KW_ONLY
    penalty: float = 20.0
    name: str = ""
    label: str = ""
    scale: float | None = None
    argument: str | None = None

    sign: ClassVar[int]
    symbol: ClassVar[str]

    def __post_init__(self) -> None:
        if not hasattr(self, "sign"):
            raise TypeError("A constraint is AtLeast(...) or AtMost(...)")
        if not isinstance(self.quantity, str | Metric):
            raise ValueError(f"A constraint limits a name or a Metric, not {self.quantity!r}")
        object.__setattr__(self, "name", self.name or self.key)
        if self.threshold is not None:
            values = np.asarray(self.threshold)
            if values.dtype.kind not in "fiu" or values.ndim > 1 or not np.isfinite(values).all():
                raise ValueError(f"{self.name}: threshold={self.threshold!r} must be a number, a list of them, or None")
            object.__setattr__(self, "threshold", tuple(map(float, values)) if values.ndim else float(values))
        if not 0 <= self.penalty < math.inf or not (self.scale is None or 0 < self.scale < math.inf):
            raise ValueError(f"{self.name}: penalty={self.penalty} must be at least 0, and scale={self.scale} above 0")

    @cached_property
    def key(self) -> str:
        """The entry of the outcome that it limits."""
        return self.quantity if isinstance(self.quantity, str) else self.quantity.name

    @property
    def violation(self) -> Metric:
        """The metric under which ``info`` shows its violation."""
        label = self.label or (self.name if isinstance(self.quantity, str) else self.quantity.label)
        return Metric(f"{self.name}_violation", f"{label} violation", better="lower")

    def margin(self, outcome: Outcome) -> Array:
        """The signed, relative margin of each value."""
        values, (threshold, step) = outcome[self.key], self._line
        if type(threshold) is not float:
            threshold, step = like(threshold, values), like(step, values)
        return (values - threshold) / step

    def verdict(self, outcome: Outcome, axes: int) -> tuple[Array, Array]:
        """The violation, and whether the constraint counts as met. An episode's values have so many ``axes``."""
        values, (threshold, step) = outcome[self.key], self._line
        one_value = isinstance(values, float)
        few = one_value or (type(values) is np.ndarray and values.ndim == axes == 1 and len(values) <= FEW)
        if not few or type(threshold) is not float:
            margins = flat(self.margin(outcome), axes)
            return namespace(margins).maximum(-margins, 0.0).sum(-1), least(margins) >= -TOLERANCE
        violation, met = 0.0, True
        for value in [float(values)] if one_value else values.tolist():
            if not (margin := (value - threshold) / step) >= 0:
                violation, met = violation - margin, met and margin >= -TOLERANCE
        return violation, met

    @cached_property
    def _line(self) -> tuple[Any, Any]:
        """The threshold, and the step from it that is a margin of 1."""
        threshold = np.array(self.threshold)
        step = self.sign * (self.scale or np.where(threshold == 0, 1.0, abs(threshold)))
        return (threshold, np.asarray(step)) if threshold.ndim else (float(threshold), float(step))

    def __str__(self) -> str:
        return f"{self.key} {self.symbol} {self.threshold}"


class AtLeast(Constraint):
    """value ≥ threshold, as in ``AtLeast("sinr", 10.0)``. See :class:`Constraint` for the arguments."""

    sign, symbol = 1, "≥"


class AtMost(Constraint):
    """value ≤ threshold, as in ``AtMost("tx_power_w", 0.5)``. See :class:`Constraint` for the arguments."""

    sign, symbol = -1, "≤"
