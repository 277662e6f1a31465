"""Antenna arrays. Angles are in radians from broadside, in the plane of the devices."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from radio_gym.arrays import Array, like, namespace


class AntennaArray(ABC):
    """The layout of isotropic antennas. A subclass writes :meth:`positions`.

    Antenna n at (x_n, y_n), in wavelengths from the array's centre, answers a far source at angle θ with

        a_n(θ) = exp(j·2π·(x_n·sin θ + y_n·cos θ)).

    Referring phases to the centre makes a orthogonal to its derivative, which the Cramér-Rao bound relies on.
    """

    @abstractmethod
    def positions(self, num_antennas: int) -> np.ndarray:
        """(num_antennas, 2): x across broadside and y along it, in wavelengths from any origin."""

    def steering(self, angle: Array, num_antennas: int) -> Array:
        """a(θ), with entries of modulus 1.

        :param angle: θ, (...).
        :return: (..., num_antennas), complex.
        """
        xp, angle, across, along = self._geometry(angle, num_antennas)
        return xp.exp(1j * (xp.sin(angle) * across + xp.cos(angle) * along))

    def phase_slopes(self, angle: Array, num_antennas: int) -> Array:
        """How fast each antenna's phase turns with the angle, so that da/dθ = j·slopes·a.

        :param angle: θ, (...).
        :return: (..., num_antennas), real.
        """
        xp, angle, across, along = self._geometry(angle, num_antennas)
        return xp.cos(angle) * across - xp.sin(angle) * along

    def _geometry(self, angle: Array, num_antennas: int) -> tuple[Array, Array, Array, Array]:
        places = np.asarray(self.positions(num_antennas), float)
        if places.shape != (num_antennas, 2):
            raise ValueError(f"positions({num_antennas}) must have shape ({num_antennas}, 2), not {places.shape}")
        angle = (np.asarray(angle, float) if isinstance(angle, int | float) else angle)[..., None]
        across, along = like(2 * math.pi * (places - places.sum(0) / max(num_antennas, 1)).T, angle)
        return namespace(angle), angle, across, along


@dataclass(frozen=True)
class _EvenlySpaced(AntennaArray):
    spacing: float = 0.5

    def __post_init__(self) -> None:
        if not 0 < self.spacing < math.inf:
            raise ValueError(f"spacing={self.spacing}: expected a positive number of wavelengths")


@dataclass(frozen=True)
class LinearArray(_EvenlySpaced):
    """Antennas on a line across broadside, ``spacing`` wavelengths apart."""

    def positions(self, num_antennas: int) -> np.ndarray:
        """(n·spacing, 0)."""
        return np.arange(num_antennas)[:, None] * np.array([self.spacing, 0.0])


@dataclass(frozen=True)
class CircularArray(_EvenlySpaced):
    """Antennas on a horizontal circle, ``spacing`` wavelengths from each neighbour."""

    def positions(self, num_antennas: int) -> np.ndarray:
        """r·(sin φ_n, cos φ_n), with φ_n = 2π·n/N and r = spacing / (2·sin(π/N))."""
        turns = 2 * math.pi * np.arange(num_antennas) / num_antennas
        radius = self.spacing / (2 * math.sin(math.pi / max(num_antennas, 2)))
        return radius * np.stack([np.sin(turns), np.cos(turns)], axis=1)


@dataclass(frozen=True)
class PlanarArray(_EvenlySpaced):
    """A horizontal grid with ``rows`` lines across broadside, ``spacing`` wavelengths apart both ways."""

    rows: int = 2

    def positions(self, num_antennas: int) -> np.ndarray:
        """Row by row."""
        if self.rows < 1 or num_antennas % self.rows:
            raise ValueError(f"{num_antennas} antennas do not fill rows={self.rows} evenly")
        row, column = np.divmod(np.arange(num_antennas), num_antennas // self.rows)
        return self.spacing * np.stack([column, row], axis=1)
