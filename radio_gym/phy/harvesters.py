"""Harvesters: received RF power in, DC power out, both in watts and of any shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from radio_gym.arrays import Array, like, namespace

type Harvester = Callable[[Array], Array]
_LARGEST_EXPONENT = 700.0
"""exp() of much more overflows."""
_BISECTIONS = 45
"""They narrow a step of 2% to the precision of a float."""


@dataclass(frozen=True)
class Linear:
    """η·x, with the ``efficiency`` η."""

    efficiency: float

    def __call__(self, input_w: Array) -> Array:
        return self.efficiency * input_w

    def least_input(self, output_w: float) -> float:
        """The input from which on the output is at least ``output_w``; infinite if there is none."""
        return output_w / self.efficiency


@dataclass(frozen=True)
class Saturating:
    """min(η·x, P_th), with the ``efficiency`` η and P_th = ``saturation_w``."""

    efficiency: float
    saturation_w: float

    def __call__(self, input_w: Array) -> Array:
        return namespace(input_w).minimum(self.efficiency * input_w, self.saturation_w)

    def least_input(self, output_w: float) -> float:
        """See :meth:`Linear.least_input`."""
        return output_w / self.efficiency if output_w <= self.saturation_w else math.inf


@dataclass(frozen=True)
class Rectifier:
    """η·(x − P_0) between 0 and P_th: nothing below P_0 = ``sensitivity_w``, and at most P_th = ``saturation_w``."""

    efficiency: float
    sensitivity_w: float
    saturation_w: float

    def __call__(self, input_w: Array) -> Array:
        xp = namespace(input_w)
        return xp.minimum(self.efficiency * xp.maximum(input_w - self.sensitivity_w, 0.0), self.saturation_w)

    def least_input(self, output_w: float) -> float:
        """See :meth:`Linear.least_input`."""
        return self.sensitivity_w + output_w / self.efficiency if output_w <= self.saturation_w else math.inf


@dataclass(frozen=True)
class Logistic:
    """P_th·(1 − exp(−a·x)) / (1 + exp(−a·(x − b))): a sigmoid shifted through zero, capped at its input.

    P_th is ``saturation_w``, a is ``steepness_per_w`` and b is ``midpoint_w``.
    """

    saturation_w: float
    steepness_per_w: float
    midpoint_w: float

    def __call__(self, input_w: Array) -> Array:
        xp = namespace(input_w)
        exponent = xp.minimum(self.steepness_per_w * (self.midpoint_w - input_w), _LARGEST_EXPONENT)
        share = -xp.expm1(-self.steepness_per_w * input_w) / (1 + xp.exp(exponent))
        return xp.minimum(self.saturation_w * share, input_w)

    def least_input(self, output_w: float) -> float:
        """See :meth:`Linear.least_input`."""
        share = output_w / self.saturation_w
        if share >= 1:
            return math.inf
        offset = math.exp(-self.steepness_per_w * self.midpoint_w)
        shift = math.log((offset + share) / (1 - share)) / self.steepness_per_w
        return max(output_w, self.midpoint_w + shift)


@dataclass(frozen=True, eq=False)
class Measured:
    """Straight lines between points. Nothing below the first, and the last output above the last."""

    input_w: np.ndarray
    output_w: np.ndarray

    def __call__(self, input_w: Array) -> Array:
        xp = namespace(input_w)
        inputs, outputs = like(self.input_w, input_w), like(self.output_w, input_w)
        held = xp.minimum(input_w, inputs[-1])
        upper = xp.maximum(xp.searchsorted(inputs, held), 1)
        slope = (outputs[upper] - outputs[upper - 1]) / (inputs[upper] - inputs[upper - 1])
        return (input_w >= inputs[0]) * (outputs[upper - 1] + slope * (held - inputs[upper - 1]))

    def least_input(self, output_w: float) -> float:
        """See :meth:`Linear.least_input`. Raises ``ValueError`` if the curve falls below ``output_w`` again."""
        if (first := _first_enough(self.output_w, output_w)) is None:
            return math.inf
        rising = slice(max(first - 1, 0), first + 1)
        return float(np.interp(output_w, self.output_w[rising], self.input_w[rising]))


def least_input(harvester: Harvester, output_w: float) -> float:
    """The input from which on a harvester gives at least ``output_w``; infinite if there is none.

    A plain function is sampled from 1 fW to 1 kW, and the crossing is then found by bisection.
    """
    if hasattr(harvester, "least_input"):
        return harvester.least_input(output_w)
    inputs_w = np.append(0.0, np.logspace(-15, 3, 1801))
    with np.errstate(all="ignore"):
        first = _first_enough(np.asarray(harvester(inputs_w)), output_w)
    if not first:
        return math.inf if first is None else 0.0
    low, high = inputs_w[first - 1 : first + 1]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if harvester(np.array([middle]))[0] >= output_w else (middle, high)
    return float(high)


def _first_enough(outputs_w: np.ndarray, output_w: float) -> int | None:
    enough = outputs_w >= output_w
    if not enough.any():
        return None
    first = int(enough.argmax())
    if not enough[first:].all():
        raise ValueError(
            f"The harvester's curve reaches {output_w:.4g} W and then falls below it again, so no least "
            "input meets that threshold. Cut the curve at its peak, or change min_harvest_w"
        )
    return first
