"""Fits long plans to the errors: a stochastic gradient meets new samples in each step, and so learns none by heart."""

from dataclasses import replace

import numpy as np

from radio_gym.search.climb import Coordinates
from radio_gym.search.landscape import Landscape
from radio_gym.search.probe import Traits

_STEPS, _SAMPLES = 100, 6
_FIRST_SAMPLE = 1000
"""Those below it are kept for checking."""
_FIRST_STEP = 0.02
"""As a share of the plan's root mean square. Later steps shrink to 0."""
_MOMENTUM, _STEPS_REMEMBERED = 0.9, 20
"""As in Adam, but with one scale for all entries of a plan."""
_STIFFNESS, _PRICE_RATE = 3.0, 0.1
"""Of the augmented Lagrangian, whose prices move by this share of a full update in each step."""
_MENDING_STEPS = 12


def drift(typical: Landscape, traits: Traits, draws: np.ndarray, plans: np.ndarray) -> np.ndarray:
    """Plans near these that gain more on average over the errors, and keep the margins of ``typical``."""
    coordinates = Coordinates(traits, typical.slots)
    limits = coordinates.slopes(typical, draws)
    x, (first_gain, margins, _) = coordinates.of(plans), limits(plans)
    prices, mean, square = np.zeros_like(margins), np.zeros_like(x), np.zeros((len(x), 1))
    reach = _FIRST_STEP * np.sqrt(_square(x) / x.shape[1])
    for step in range(_STEPS):
        plans, stretch = coordinates.plans(x, None)
        first = _FIRST_SAMPLE + step * _SAMPLES
        sampled = replace(typical, samples=range(first, first + _SAMPLES), errors=None)
        gradient = coordinates.slopes(sampled, draws)(plans)[2](1 / abs(first_gain), np.zeros_like(prices))
        if prices.size:
            _, margins, pull_back = limits(plans)
            pulls = np.maximum(prices - _STIFFNESS * margins, 0)
            gradient = gradient + pull_back(np.zeros(len(x)), pulls)
            prices += _PRICE_RATE * (pulls - prices)
        gradient = _finite(gradient * stretch)
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (_square(gradient) / x.shape[1] - square) / min(step + 1, _STEPS_REMEMBERED)
        x = x + _finite(reach * (1 - step / _STEPS) * mean / np.sqrt(square))

    # The noise leaves margins slightly short. Each of these steps would make that up, if they were linear.
    for _ in range(_MENDING_STEPS if prices.size else 0):
        plans, stretch = coordinates.plans(x, None)
        _, margins, pull_back = limits(plans)
        shortfalls = np.maximum(-margins, 0)
        gradient = pull_back(np.zeros(len(x)), shortfalls) * stretch
        x = x + _finite(gradient * _square(shortfalls) / _square(gradient))
    return coordinates.plans(x, None)[0]


def _square(rows: np.ndarray) -> np.ndarray:
    return (rows**2).sum(1, keepdims=True)


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0)
