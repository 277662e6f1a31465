"""A problem's augmented Lagrangian: its gradient, its minimisation, and what its multipliers prove.

It takes one problem, or a stack of them. Every array and every answer then has a leading axis.
"""

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize

from gym_iscpt.physics import echo_information
from gym_iscpt.solvers.infeasibility import by_constraint, highest, plane
from gym_iscpt.solvers.scaled import ScaledProblem, inverse_roots, weighted_outer
from gym_iscpt.solvers.shapes import Shape
from radio_gym.phy.precoding import TINY, energy, received_powers

MOST_ROUNDS = 20
NO_FLOOR = 1e-300
"""Stands for a floor of zero under the logarithm."""
_PRECISION = 1e-4
"""How far a constraint that has a price may be from binding, as a share of its floor."""
_HOPELESS_PRICE = 1e5
_FIRST_STIFFNESS, _STIFFNESS_A_PRICE = 10.0, 1000.0
_LBFGS = {"maxiter": 150, "maxcor": 20, "maxls": 60, "ftol": 1e-10, "gtol": 1e-6}


class Lagrangian:
    """Minus the sum rate in nats, plus the augmented terms of the constraints log(achieved/required) ≥ 0.

    :param prices: the multiplier of each constraint to begin with: each SINR, each harvest, and sensing at each angle.
    :param stiffness: the weight of the squared shortfalls, (..., 1).
    """

    def __init__(self, scaled: ScaledProblem, prices: Any = 0.0, stiffness: Any = _FIRST_STIFFNESS) -> None:
        self._scaled, (*stack, count, size) = scaled, scaled.channels.shape
        self._probes = np.concatenate([scaled.channels, scaled.targets.reshape(*stack, -1, size)], axis=-2)
        self._adjoint, self._is_own = self._probes.conj().mT, np.eye(count, dtype=bool)
        floors = [0 * scaled.worst_noise + scaled.min_sinr, scaled.min_received, scaled.min_sensing]
        self._log_floors = np.log(np.concatenate(floors, axis=-1) + NO_FLOOR)
        self.prices, self.stiffness = prices + 0 * self._log_floors, stiffness + 0 * self._log_floors[..., :1]
        self._shortfall: Any = math.inf

    def __getitem__(self, rows: np.ndarray) -> Lagrangian:
        """That of some problems of a stack, with their multipliers."""
        return Lagrangian(self._scaled[rows], self.prices[rows], self.stiffness[rows])

    @property
    def settled(self) -> Any:
        """The constraints are met, and only those that bind have a price."""
        return self._shortfall < _PRECISION

    @property
    def hopeless(self) -> Any:
        """The prices have run away, as they do where the constraints cannot be met."""
        return self.prices.max(-1) > _HOPELESS_PRICE

    def descend(self, shape: Shape, x: np.ndarray) -> np.ndarray:
        """One round for one problem: minimise by L-BFGS, then update the multipliers."""
        bounds = self._bounds(shape, len(x))
        x = minimize(self.evaluate, x, (shape,), "L-BFGS-B", jac=True, bounds=bounds, options=_LBFGS).x
        self.reprice(shape, x)
        return x

    def reprice(self, shape: Shape, x: np.ndarray) -> None:
        """Update the multipliers at a minimum ``x``."""
        self.evaluate(x, shape)
        self._shortfall = (abs(self._pulls - self.prices) / self.stiffness).max(-1)
        self.prices = self._pulls
        # Stiffness in step with the prices: more than that only makes the valley narrower.
        wanted = _STIFFNESS_A_PRICE * (1 + self.prices.max(-1, keepdims=True))
        self.stiffness = wanted.clip(self.stiffness, 5 * self.stiffness)

    def evaluate(self, x: np.ndarray, shape: Shape) -> tuple[Any, np.ndarray]:
        """The value and the gradient at ``x``. The tests hold the gradient to numerical differences."""
        beams, pull_back = shape.beams(x)
        *stack, count, _ = beams.shape
        responses = beams @ self._adjoint
        heard, direct, slope = responses[..., :count], responses[..., count::2], responses[..., count + 1 :: 2]
        signal, interference = received_powers(heard.mT)
        sensing = echo_information(responses[..., count:].mT.reshape(*stack, -1, 2, count)) + TINY
        # What is left of the ȧ responses beside the a responses is what gives the information its slope.
        fits = np.vecdot(direct.mT, slope.mT) / (energy(direct.mT) + TINY)
        residual = slope - fits[..., None, :] * direct

        value, *slopes = self._merit(signal, interference, sensing)
        by_signal, by_interference, by_sensing = (each[..., None, :] for each in slopes)
        ascent = np.empty_like(responses)
        ascent[..., :count] = np.where(self._is_own, by_signal, by_interference) * heard
        ascent[..., count::2] = by_sensing * (direct - fits.conj()[..., None, :] * residual)
        ascent[..., count + 1 :: 2] = by_sensing * residual
        self._beams, self._slopes, self._fits, self._delivered = beams, slopes, fits, (signal, interference, sensing)
        return value, pull_back(-2 * ascent @ self._probes)

    def _bounds(self, shape: Shape, size: int) -> Any:
        return shape.bounds

    def _merit(self, signal: np.ndarray, interference: np.ndarray, sensing: np.ndarray) -> tuple[Any, ...]:
        """The value, and how fast it falls with each of the three arguments."""
        unwanted, signal = interference + self._scaled.worst_noise, signal + TINY
        total = signal + interference
        achieved = np.concatenate([signal / unwanted, total, sensing], axis=-1)
        augmented = self._augmented(np.log(achieved) - self._log_floors)
        by_sinr, by_harvest, by_sensing = by_constraint(self._pulls, len(self._is_own))
        by_total = 1 / (1 + total) + by_harvest / total
        return (
            np.log((1 + interference) / (1 + total)).sum(-1) + augmented,
            by_total + by_sinr / signal,
            by_total - 1 / (1 + interference) - by_sinr / unwanted,
            by_sensing / sensing,
        )

    def _augmented(self, margins: np.ndarray) -> Any:
        """The constraints' terms. Their slopes in the ``margins`` are then minus ``_pulls``."""
        self._margins, self._pulls = margins, np.maximum(self.prices - self.stiffness * margins, 0)
        return np.vecdot(self._pulls - self.prices, self._pulls + self.prices) / (2 * self.stiffness[..., 0])

    def _tangent_plane(self) -> tuple[np.ndarray, np.ndarray, Any]:
        """The plane at the last beams, and its value there, which is the price of power."""
        by_signal, by_interference, by_sensing = self._slopes
        vectors, slopes = plane(self._scaled, by_signal, by_interference, by_sensing, self._fits)
        return vectors, slopes, (slopes * abs(self._beams @ vectors.conj().mT) ** 2).sum((-2, -1))

    def whiteners(self, basis: np.ndarray | None = None) -> np.ndarray:
        """Frames in which the curvature at the last beams is of order 1, within any orthonormal ``basis`` (rows).

        A weak device may have to harvest from the others' beams. The problem's own frames, which expect
        little interference, are then off by many decades.
        """
        vectors, slopes, price = self._tangent_plane()
        vectors = vectors if basis is None else vectors @ basis.conj().T
        return inverse_roots(weighted_outer(vectors, abs(slopes)), 1 + price.clip(0)[..., None, None])

    def duality_gap(self) -> Any:
        """The most mean rate that a round of the relaxation could add to the last beams.

        With the interference term linearised, the Lagrangian is concave in the covariances w_k·w_kᴴ. So it lies
        under its tangent plane.
        """
        vectors, slopes, price = self._tangent_plane()
        slack = np.vecdot(self._pulls, self._margins.clip(0))
        return (highest(vectors, slopes) - price + slack) / (len(self._is_own) * math.log(2))

    def evidence(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights and fits that the multipliers suggest for a proof of infeasibility."""
        signal, interference, sensing = self._delivered
        return self._pulls / (np.concatenate([signal, signal + interference, sensing], axis=-1) + TINY), self._fits
