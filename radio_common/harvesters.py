"""Harvesters: received RF power in, DC power out, both in watts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from radio_common.arrays import Array, namespace

Harvester: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True)
class Linear:
    efficiency: float

    def __call__(self, input_w: Array) -> Array:
        return self.efficiency * input_w

    def least_input(self, output_w: float) -> float:
        """The input from which on the output is at least ``output_w``; infinite if there is none."""
        return output_w / self.efficiency


@dataclass(frozen=True)
class Saturating:
    efficiency: float
    saturation_w: float

    def __call__(self, input_w: Array) -> Array:
        return namespace(input_w).minimum(self.efficiency * input_w, self.saturation_w)

    def least_input(self, output_w: float) -> float:
        return output_w / self.efficiency if output_w <= self.saturation_w else math.inf


@dataclass(frozen=True)
class Logistic:
    """P_th·(1 − exp(−a·x)) / (1 + exp(−a·(x − b))): a sigmoid shifted through zero, capped at its input."""

    saturation_w: float
    steepness_per_w: float
    midpoint_w: float

    def __call__(self, input_w: Array) -> Array:
        xp = namespace(input_w)
        exponent = xp.minimum(self.steepness_per_w * (self.midpoint_w - input_w), 700.0)
        share = -xp.expm1(-self.steepness_per_w * input_w) / (1 + xp.exp(exponent))
        return xp.minimum(self.saturation_w * share, input_w)

    def least_input(self, output_w: float) -> float:
        share = output_w / self.saturation_w
        if share >= 1:
            return math.inf
        offset = math.exp(-self.steepness_per_w * self.midpoint_w)
        shift = math.log((offset + share) / (1 - share)) / self.steepness_per_w
        return max(output_w, self.midpoint_w + shift)
