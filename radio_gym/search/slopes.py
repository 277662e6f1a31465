"""The gradient of a landscape: by autograd, or by differences where torch cannot run the task."""

from collections.abc import Callable

import numpy as np

from radio_gym.arrays import to_numpy
from radio_gym.search.landscape import TORCH, Landscape

_DIFFERENCE = 1e-8
"""About the root of float64's precision."""

type PullBack = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From weights on the gains and on the margins to the gradient of their weighted sum in the plans."""
type Slopes = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, PullBack]]
"""From plans to their gains, their margins, and the way to their gradient."""


def by_autograd(landscape: Landscape, draws: np.ndarray) -> Slopes:
    """One pass forwards and one backwards."""
    import torch

    survey = landscape.over(draws, TORCH)

    def slopes(plans: np.ndarray) -> tuple[np.ndarray, np.ndarray, PullBack]:
        leaf = torch.from_numpy(plans).requires_grad_()
        with torch.enable_grad():  # a learner's callback may have switched it off
            outputs = survey(leaf)

        def pull_back(*weights: np.ndarray) -> np.ndarray:
            pairs = [(each, torch.from_numpy(weight)) for each, weight in zip(outputs, weights, strict=True)]
            tracked = [(each, weight) for each, weight in pairs if each.requires_grad and each.numel()]
            return torch.autograd.grad([each for each, _ in tracked], leaf, [each for _, each in tracked])[0].numpy()

        return to_numpy(outputs[0]), to_numpy(outputs[1]), pull_back

    return slopes


def by_differences(landscape: Landscape, draws: np.ndarray, entries: np.ndarray) -> Slopes:
    """One more pass for each of the ``entries``, many of them in a call. The gradient is 0 in all others."""
    together = min(max(landscape.rows_at_once // len(draws), 1), len(entries))
    survey, wide_survey = landscape.over(draws), landscape.over(np.tile(draws, together))

    def slopes(plans: np.ndarray) -> tuple[np.ndarray, np.ndarray, PullBack]:
        gain, margins = survey(plans)

        def pull_back(by_gain: np.ndarray, by_margin: np.ndarray) -> np.ndarray:
            gradient, steps = np.zeros_like(plans), np.copysign(_DIFFERENCE, -plans)  # inwards, to stay in the box
            for first in range(0, len(entries), together):
                group = np.resize(entries[first : first + together], together)
                nudged = np.repeat(plans[None], together, axis=0)
                nudged[np.arange(together), :, group] += steps.T[group]
                new_gain, new_margins = wide_survey(nudged.reshape(-1, plans.shape[1]))
                change = by_gain * (new_gain.reshape(together, -1) - gain)
                change += (by_margin * (new_margins.reshape(together, *margins.shape) - margins)).sum(-1)
                gradient[:, group] = change.T / steps[:, group]
            return gradient

        return gain, margins, pull_back

    return slopes
