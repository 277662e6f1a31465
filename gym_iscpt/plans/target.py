"""What an observed steering vector tells of the target: its derivative, and how much sensing can learn there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gym_iscpt import physics
from radio_gym.arrays import Array, like, namespace, to_numpy
from radio_gym.phy.antennas import AntennaArray
from radio_gym.phy.precoding import TINY, energy

_ABOVE_ONE = 1.000001
"""Stands for 1 in cos² = 1 − sin², so that a target at the end of the line divides by no zero."""
_HOPELESS = 10.0
"""A need beyond this many budgets is as hopeless as any, and might overflow float32."""
_GRID_PHASE_STEP = 0.5
"""The most that any antenna's phase turns between two angles of the grid, in radians: well within the main lobe."""
_MAX_GRID_NUMBERS = 50_000_000
"""The grid's steering vectors then take 400 MB. A circle of 5,000 antennas needs as many."""


class LineTarget:
    """For the stock half-wavelength line, where neighbouring antennas differ in phase by π·sin θ."""

    def __init__(self, system: physics.System, num_antennas: int) -> None:
        self._offsets = physics.antenna_offsets(num_antennas)
        best = physics.best_fisher(system, physics.target_vectors(0.0, num_antennas))
        self._broadside_need = min(float(system.min_fisher / best), _HOPELESS)

    def read(self, steering: Array) -> tuple[Array, Array]:
        """From a, (..., Nt): the direction of ȧ, (..., Nt), and the share of the power that sensing needs, (..., 1)."""
        turn = steering[..., 1:2] * steering[..., :1].conj()
        cos_squared = _ABOVE_ONE - (namespace(steering).atan2(turn.imag, turn.real) / math.pi) ** 2
        return steering * like(self._offsets, cos_squared), self._broadside_need / cos_squared


@dataclass(frozen=True, eq=False)
class _Placed(AntennaArray):
    places: np.ndarray

    def positions(self, num_antennas: int) -> np.ndarray:
        return self.places


class ArrayTarget:
    """For antennas at any ``positions``. It finds the angle, within ±90°, by matching a grid of steering vectors."""

    def __init__(self, system: physics.System, positions: Sequence[Sequence[float]]) -> None:
        places = np.array(positions)
        self._system, self._array, self._count = system, _Placed(places), len(places)
        steepest = 2 * math.pi * np.hypot(*(places - places.mean(0)).T).max()
        points = 2 + math.ceil(math.pi * steepest / _GRID_PHASE_STEP)
        if points * self._count > _MAX_GRID_NUMBERS:
            raise ValueError(f"This array is too wide to plan for: the target might be at {points:,} angles")
        self._angles = np.linspace(-math.pi / 2, math.pi / 2, points)
        self._grid = self._array.steering(self._angles, self._count).conj().T.astype(np.complex64)

    def read(self, steering: Array) -> tuple[Array, Array]:
        """As :meth:`LineTarget.read`. No action moves the target, so this needs no gradient."""
        observed = to_numpy(steering)
        angle = self._angles[(observed @ self._grid).real.argmax(-1)]
        # The phases that are left over are the slopes times the error of that angle.
        slopes = self._array.phase_slopes(angle, self._count)
        left_over = np.angle(observed * self._array.steering(angle, self._count).conj())
        angle = angle + (slopes * left_over).sum(-1) / (energy(slopes) + TINY)
        best = physics.best_fisher(self._system, physics.target_vectors(angle, self._count, self._array))
        need = np.minimum(self._system.min_fisher / (best + TINY), _HOPELESS)[..., None]
        return steering * like(self._array.phase_slopes(angle, self._count), steering.real), like(need, steering.real)
