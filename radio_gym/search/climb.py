"""Climbs the smooth entries of plans: L-BFGS on an augmented Lagrangian, with a race among each draw's starts."""

import numpy as np

from radio_gym.search import lbfgs, slopes
from radio_gym.search.landscape import Found, Landscape
from radio_gym.search.probe import Traits

FINALISTS = 2
_CALLS_A_ROUND = 25
_MOST_ROUNDS = 60
_FIRST_STIFFNESS, _MOST_STIFFNESS = 3.0, 1e3
_FLAT = 1e-4
"""A round that adds less than this share of the gain is the last."""
_SETTLED = 3e-4
"""How far a constraint that has a price may be from binding."""
_HOPELESS = 100.0
"""A price at which 1% of a constraint is worth the whole gain. It is then taken to be out of reach."""
_RACE_PENALTY = 3.0
"""What the race charges for a unit of shortfall, in units of the gain."""


def climb(landscape: Landscape, traits: Traits, draws: np.ndarray, plans: np.ndarray, starts: int = 1) -> Found:
    """The best point that each climb meets. Each draw has ``starts`` consecutive rows.

    After each round the worse half of a draw's starts stop, down to ``FINALISTS``. So does any that has converged.
    """
    found = landscape.judge(draws, plans)
    coordinates = Coordinates(traits, landscape.slots)
    lagrangian = _Lagrangian(found, starts, landscape.slots)
    rows, x = np.arange(len(draws)), coordinates.of(plans)
    curvature, racing = lbfgs.Curvature(*x.shape), starts
    slopes_at = None

    def merit(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert slopes_at is not None
        tried, stretch = coordinates.plans(x, plans[rows] if coordinates.any_held else None)
        gain, margins, pull_back = slopes_at(tried)
        found.improve(rows, Found.of(tried, gain, margins))
        value, by_gain, by_margin = lagrangian.at(gain, margins)
        gradient = pull_back(by_gain, by_margin) * stretch
        if not (valid := np.isfinite(value + gradient.sum(1))).all():
            value[~valid], gradient[~valid] = np.inf, 0
        return value, gradient

    for _ in range(_MOST_ROUNDS):
        if slopes_at is None:
            slopes_at = coordinates.slopes(landscape, draws[rows])
        x, fall = lbfgs.minimize(merit, x, curvature, _CALLS_A_ROUND)
        gain, margins, _ = slopes_at(coordinates.plans(x, plans[rows])[0])
        settled, hopeless = lagrangian.update_prices(margins)
        rescaled = lagrangian.update_unit(gain, margins)
        curvature.forget(rescaled)
        going = ((fall > _FLAT) | ~settled | rescaled) & ~hopeless & np.isfinite(gain)
        if racing > FINALISTS:
            racing = max(racing // 2, FINALISTS)
            going &= lagrangian.places(gain, margins, rows // starts) < racing
        if not going.any():
            break
        if not going.all():
            rows, x, slopes_at = rows[going], x[going], None
            curvature.keep(going)
            lagrangian.keep(going)
    return found


class Coordinates:
    """Angles x without bounds that stand for plans: x/π wrapped for an entry that wraps, and sin x for any other."""

    def __init__(self, traits: Traits, slots: int) -> None:
        self._wraps, self._held = np.tile(traits.wraps, slots), np.tile(traits.stepped, slots)
        self._autograd = traits.autograd
        self.any_held = traits.stepped.any()

    def of(self, plans: np.ndarray) -> np.ndarray:
        """The x that stands for these plans."""
        # On the very edge the sine is flat, and the entry could never leave.
        return np.where(self._wraps, np.pi * plans, np.arcsin(plans.clip(-1 + 1e-6, 1 - 1e-6)))

    def plans(self, x: np.ndarray, held: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The plans, with their stepped entries from ``held``, and each entry's derivative in x."""
        plans, stretch = np.sin(x), np.cos(x)
        if self._wraps.any():
            plans, stretch = (
                np.where(self._wraps, (x / np.pi + 1) % 2 - 1, plans),
                np.where(self._wraps, 1 / np.pi, stretch),
            )
        if self.any_held and held is not None:
            plans, stretch = np.where(self._held, held, plans), stretch * ~self._held
        return plans, stretch

    def slopes(self, landscape: Landscape, draws: np.ndarray) -> slopes.Slopes:
        """The best way to the gradient that the task allows."""
        if self._autograd:
            return slopes.by_autograd(landscape, draws)
        return slopes.by_differences(landscape, draws, np.flatnonzero(~self._held))


class _Lagrangian:
    """−gain/unit + Σ (max(0, price − stiffness·margin)² − price²)/(2·stiffness·slots), a row for each climb.

    The unit follows the size of the gain, so that the same constants serve an objective of any scale or offset.
    """

    def __init__(self, first: Found, starts: int, slots: int) -> None:
        gains = np.ma.masked_invalid(first.gain.reshape(-1, starts))
        size, spread = abs(gains).max(1).filled(0), (gains.max(1) - gains.min(1)).filled(0)
        self.origin = gains.mean(1).filled(0).repeat(starts)
        self.spread = np.where(spread > 0, spread, size).repeat(starts)
        self.unit = np.minimum(size.repeat(starts), self.spread)
        self.unit[self.unit == 0] = 1
        self.least_unit = 1e-12 * self.unit
        self.stiffness = np.full((len(self.unit), 1), _FIRST_STIFFNESS)
        self.prices = np.zeros_like(self.stiffness)
        self.unrest = np.full(len(self.unit), np.inf)
        self.slots = np.full(len(self.unit), slots)

    def keep(self, rows: np.ndarray) -> None:
        vars(self).update({name: array[rows] for name, array in vars(self).items()})

    def _pulls(self, margins: np.ndarray) -> np.ndarray:
        return np.maximum(self.prices - self.stiffness * margins, 0)

    def at(self, gain: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its value, and its derivatives in the gain and in the margins."""
        pulls = self._pulls(margins)
        penalty = ((pulls**2 - self.prices**2) / (2 * self.stiffness)).sum(1) / self.slots
        return penalty - gain / self.unit, -1 / self.unit, -pulls / self.slots[:, None]

    def update_prices(self, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns where the prices have settled, and where they have run away."""
        pulls = self._pulls(margins)
        unrest = (abs(pulls - self.prices) / self.stiffness).max(1, initial=0)
        slow = (unrest > _SETTLED) & (unrest > self.unrest / 3)
        self.stiffness[slow] = np.minimum(2 * self.stiffness[slow], _MOST_STIFFNESS)
        self.prices, self.unrest = pulls, unrest
        return unrest <= _SETTLED, pulls.max(1, initial=0) > _HOPELESS

    def update_unit(self, gain: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Returns where the gain has outgrown its unit, or shrunk well below it, and the unit has followed."""
        size = np.minimum(abs(gain), self.spread + abs(gain - self.origin))
        # A gain that is small only because it breaks a constraint, or passes through zero, must not set the unit.
        least = self.unit * np.where(margins.min(1, initial=0) > -0.1, self.prices.max(1, initial=0).clip(0.01, 1), 1)
        size = np.maximum(size, np.maximum(least, self.least_unit))
        changed = (size > 4 * self.unit) | (size < self.unit / 4)
        self.prices[changed] *= (self.unit / size)[changed, None]
        self.unit[changed] = size[changed]
        return changed

    def places(self, gain: np.ndarray, margins: np.ndarray, races: np.ndarray) -> np.ndarray:
        """Each row's place in its race, from 0. ``races`` numbers them, in rising order."""
        first = np.searchsorted(races, races)
        unit = np.maximum.reduceat(self.unit, np.unique(first))[np.unique(first, return_inverse=True)[1]]
        standing = gain / unit + _RACE_PENALTY * np.minimum(margins, 0).sum(1) / self.slots
        return np.argsort(np.lexsort((-standing, races))) - first
