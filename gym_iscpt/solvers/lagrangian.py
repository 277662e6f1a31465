"""A problem's augmented Lagrangian: its gradient, its minimisation, and what its multipliers prove."""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize

from gym_iscpt.physics import echo_information
from gym_iscpt.solvers.scaled import ScaledProblem, inverse_roots, weighted_outer
from radio_gym.phy.precoding import TINY, energy, received_powers

_PRECISION = 1e-4
"""How far a constraint that has a price may be from binding, as a share of its floor."""
_HOPELESS_PRICE = 1e5
_LBFGS = {"maxiter": 150, "maxcor": 20, "maxls": 60, "ftol": 1e-10, "gtol": 1e-6}


class Shape(Protocol):
    """A family of beams with a total power of 1, indexed by real vectors."""

    bounds: Any

    def beams(self, x: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The beams, and a function that pulls a gradient (∂/∂Re + j·∂/∂Im) back to ``x``."""


class Lagrangian:
    """Minus the sum rate in nats, plus the augmented terms of the constraints log(achieved/required) ≥ 0."""

    def __init__(self, scaled: ScaledProblem) -> None:
        self._scaled = scaled
        self._probes = np.concatenate([scaled.channels, *scaled.targets])
        floors = [np.full(len(scaled.channels), scaled.min_sinr), scaled.min_received, scaled.min_sensing]
        self._log_floors = np.log(np.concatenate(floors) + 1e-300)
        self._multipliers = np.zeros(len(self._log_floors))
        self._stiffness = 10.0
        self._shortfall = math.inf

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
        x = minimize(self.evaluate, x, (shape,), "L-BFGS-B", jac=True, bounds=shape.bounds, options=_LBFGS).x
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
        signal, total = signal + TINY, signal + interference + 2 * TINY
        unwanted = interference + self._scaled.worst_noise
        sensing = echo_information(responses[:, count:].T.reshape(-1, 2, count)) + TINY
        # What is left of the ȧ responses beside the a responses is what gives the information its slope.
        fit = np.vecdot(direct.T, slope.T) / (energy(direct.T) + TINY)
        residual = slope - fit * direct

        margins = np.log(np.concatenate([signal / unwanted, total, sensing])) - self._log_floors
        self._pulls = pulls = np.maximum(self._multipliers - self._stiffness * margins, 0)
        augmented = (pulls - self._multipliers) @ (pulls + self._multipliers) / (2 * self._stiffness)
        value = np.log((1 + interference) / (1 + total)).sum() + augmented

        by_sinr, by_harvest, by_sensing = pulls[:count], pulls[count : 2 * count], pulls[2 * count :] / sensing
        by_total = 1 / (1 + total) + by_harvest / total
        weights = np.tile(by_total - 1 / (1 + interference) - by_sinr / unwanted, (count, 1))
        np.fill_diagonal(weights, by_total + by_sinr / signal)
        ascent = np.empty_like(responses)
        ascent[:, :count] = weights * heard
        ascent[:, count::2] = by_sensing * (direct - fit.conj() * residual)
        ascent[:, count + 1 :: 2] = by_sensing * residual
        self._last = beams, margins, weights, by_sensing, fit
        return value, pull_back(-2 * ascent @ self._probes)

    def _tangent_plane(self) -> tuple[np.ndarray, np.ndarray, float]:
        """At the last beams: vectors v, the slope in each |vᴴw_k|², and their total, which is the price of power."""
        beams, _, weights, by_sensing, fit = self._last
        direct, slope = self._scaled.targets[:, 0], self._scaled.targets[:, 1]
        vectors = np.concatenate([self._scaled.channels, direct, slope - fit.conj()[:, None] * direct])
        slopes = np.hstack([weights, np.tile(by_sensing, (len(beams), 2))])
        return vectors, slopes, (slopes * abs(beams @ vectors.conj().T) ** 2).sum()

    def whiteners(self) -> np.ndarray:
        """Frames in which the curvature at the last beams is of order 1.

        A weak device may have to harvest from the others' beams. The problem's own frames, which expect
        little interference, are then off by many decades.
        """
        vectors, slopes, price = self._tangent_plane()
        return inverse_roots(weighted_outer(vectors, abs(slopes)), 1 + max(price, 0))

    def duality_gap(self) -> float:
        """The most mean rate that a round of the relaxation could add to the last beams.

        With the interference term linearised, the Lagrangian is concave in the covariances w_k·w_kᴴ. So it lies
        under its tangent plane, which is highest with all power along the top eigenvector of a gradient.
        """
        vectors, slopes, price = self._tangent_plane()
        highest = np.linalg.eigvalsh(weighted_outer(vectors, slopes))[:, -1].max()
        return float(highest - price + self._pulls @ self._last[1].clip(0)) / (len(slopes) * math.log(2))
