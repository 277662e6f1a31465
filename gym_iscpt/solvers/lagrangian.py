"""A problem's augmented Lagrangian: its gradient, its minimisation, and what its multipliers prove."""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize

from gym_iscpt.physics import echo_information
from gym_iscpt.solvers.scaled import ScaledProblem, inverse_roots, weighted_outer
from gym_iscpt.solvers.shapes import Shape
from radio_gym.phy.precoding import TINY, energy, received_powers

MOST_ROUNDS = 20
NO_FLOOR = 1e-300
"""Stands for a floor of zero under the logarithm."""
_PRECISION = 1e-4
"""How far a constraint that has a price may be from binding, as a share of its floor."""
_HOPELESS_PRICE = 1e5
_LBFGS = {"maxiter": 150, "maxcor": 20, "maxls": 60, "ftol": 1e-10, "gtol": 1e-6}


class Lagrangian:
    """Minus the sum rate in nats, plus the augmented terms of the constraints log(achieved/required) ≥ 0."""

    def __init__(self, scaled: ScaledProblem) -> None:
        self._scaled = scaled
        self._probes = np.concatenate([scaled.channels, *scaled.targets])
        floors = [np.zeros(len(scaled.channels)) + scaled.min_sinr, scaled.min_received, scaled.min_sensing]
        self._log_floors = np.log(np.concatenate(floors) + NO_FLOOR)
        self._multipliers = np.zeros(len(self._log_floors))
        self._stiffness = 10.0
        self._shortfall = math.inf

    @property
    def prices(self) -> np.ndarray:
        """The multiplier of each constraint."""
        return self._multipliers

    @property
    def settled(self) -> bool:
        """The constraints are met, and only those that bind have a price."""
        return self._shortfall < _PRECISION

    @property
    def hopeless(self) -> bool:
        """The prices have run away, as they do where the constraints cannot be met."""
        return bool(self._multipliers.max() > _HOPELESS_PRICE)

    def descend(self, shape: Shape, x: np.ndarray) -> np.ndarray:
        """One round: minimise by L-BFGS, then update the multipliers."""
        bounds = self._bounds(shape, len(x))
        x = minimize(self.evaluate, x, (shape,), "L-BFGS-B", jac=True, bounds=bounds, options=_LBFGS).x
        self.evaluate(x, shape)
        self._shortfall = abs(self._pulls - self._multipliers).max() / self._stiffness
        self._multipliers = self._pulls
        # Stiffness in step with the prices: more than that only makes the valley narrower.
        self._stiffness *= np.clip(1000 * (1 + self._multipliers.max()) / self._stiffness, 1, 5)
        return x

    def evaluate(self, x: np.ndarray, shape: Shape) -> tuple[float, np.ndarray]:
        """The value and the gradient at ``x``. The tests hold the gradient to numerical differences."""
        beams, pull_back = shape.beams(x)
        count = len(beams)
        responses = beams @ self._probes.conj().T
        heard, direct, slope = responses[:, :count], responses[:, count::2], responses[:, count + 1 :: 2]
        signal, interference = received_powers(heard.T)
        sensing = echo_information(responses[:, count:].T.reshape(-1, 2, count)) + TINY
        # What is left of the ȧ responses beside the a responses is what gives the information its slope.
        fit = np.vecdot(direct.T, slope.T) / (energy(direct.T) + TINY)
        residual = slope - fit * direct

        value, by_signal, by_interference, by_sensing = self._merit(signal, interference, sensing)
        weights = np.tile(by_interference, (count, 1))
        np.fill_diagonal(weights, by_signal)
        ascent = np.empty_like(responses)
        ascent[:, :count] = weights * heard
        ascent[:, count::2] = by_sensing * (direct - fit.conj() * residual)
        ascent[:, count + 1 :: 2] = by_sensing * residual
        self._last = beams, weights, by_sensing, fit
        return value, pull_back(-2 * ascent @ self._probes)

    def _bounds(self, shape: Shape, size: int) -> Any:
        return shape.bounds

    def _merit(self, signal: np.ndarray, interference: np.ndarray, sensing: np.ndarray) -> tuple[Any, ...]:
        """The value, and how fast it falls with each of the three arguments."""
        count, unwanted = len(signal), interference + self._scaled.worst_noise
        signal, total = signal + TINY, signal + interference + 2 * TINY
        augmented = self._augmented(np.log(np.concatenate([signal / unwanted, total, sensing])) - self._log_floors)
        by_sinr, by_harvest, by_sensing = self._pulls[:count], self._pulls[count : 2 * count], self._pulls[2 * count :]
        by_total = 1 / (1 + total) + by_harvest / total
        return (
            np.log((1 + interference) / (1 + total)).sum() + augmented,
            by_total + by_sinr / signal,
            by_total - 1 / (1 + interference) - by_sinr / unwanted,
            by_sensing / sensing,
        )

    def _augmented(self, margins: np.ndarray) -> float:
        """The constraints' terms. Their slopes in the ``margins`` are then minus ``_pulls``."""
        self._margins, self._pulls = margins, np.maximum(self._multipliers - self._stiffness * margins, 0)
        return (self._pulls - self._multipliers) @ (self._pulls + self._multipliers) / (2 * self._stiffness)

    def _tangent_plane(self) -> tuple[np.ndarray, np.ndarray, float]:
        """At the last beams: vectors v, the slope in each |vᴴw_k|², and their total, which is the price of power."""
        beams, weights, by_sensing, fit = self._last
        direct, slope = self._scaled.targets[:, 0], self._scaled.targets[:, 1]
        vectors = np.concatenate([self._scaled.channels, direct, slope - fit.conj()[:, None] * direct])
        slopes = np.hstack([weights, np.tile(by_sensing, (len(beams), 2))])
        return vectors, slopes, (slopes * abs(beams @ vectors.conj().T) ** 2).sum()

    def whiteners(self, basis: np.ndarray | None = None) -> np.ndarray:
        """Frames in which the curvature at the last beams is of order 1, within any orthonormal ``basis`` (rows).

        A weak device may have to harvest from the others' beams. The problem's own frames, which expect
        little interference, are then off by many decades.
        """
        vectors, slopes, price = self._tangent_plane()
        vectors = vectors if basis is None else vectors @ basis.conj().T
        return inverse_roots(weighted_outer(vectors, abs(slopes)), 1 + max(price, 0))

    def duality_gap(self) -> float:
        """The most mean rate that a round of the relaxation could add to the last beams.

        With the interference term linearised, the Lagrangian is concave in the covariances w_k·w_kᴴ. So it lies
        under its tangent plane, which is highest with all power along the top eigenvector of a gradient.
        """
        vectors, slopes, price = self._tangent_plane()
        highest = np.linalg.eigvalsh(weighted_outer(vectors, slopes))[:, -1].max()
        return float(highest - price + self._pulls @ self._margins.clip(0)) / (len(slopes) * math.log(2))
