"""Random numbers as pure functions of a 64-bit key (SplitMix64).

A ``numpy.random.Generator`` for each env would dominate the cost of a large batch, and one for the whole
batch would make an episode depend on its neighbours. With keys, thousands of episodes are drawn in one
call, each is the same alone as in any batch, and the numbers do not change with NumPy's version.
"""

import hashlib
import math
from collections.abc import Iterable
from functools import cache
from typing import Self

import numpy as np

from radio_gym.arrays import BATCH, Array, Backend

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB)))
_WHOLE_NUMBERS = (int, np.integer)
_READ_AHEAD = 6400
"""A small batch draws up to this many normals in one call, and hands them out over the next slots."""


def _mix(x: np.ndarray) -> np.ndarray:
    """Scramble ``x`` in place."""
    for shift, factor in _ROUNDS:
        x ^= x >> shift
        x *= factor
    x ^= x >> np.uint64(31)
    return x


@cache
def _label_bits(label: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(label.encode()).digest()[:8]))


def as_keys(seeds: Iterable[int]) -> np.ndarray:
    """Whole numbers as an array of 64-bit keys."""
    return np.array([int(seed) % 2**64 for seed in seeds], dtype=np.uint64)


def branch(keys: np.ndarray, label: str) -> np.ndarray:
    """Keys of streams that are independent of those under any other label."""
    return _mix(keys ^ _label_bits(label))


def at(keys: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The 64 bits at some positions of the keys' streams. They can serve as keys in turn."""
    return _mix(keys + (positions.astype(np.uint64, copy=False) + np.uint64(1)) * _STRIDE)


def _bits(keys: np.ndarray, start: int, count: int) -> np.ndarray:
    return at(keys[:, None], np.arange(start, start + count, dtype=np.uint64))


def _uniform(bits: np.ndarray) -> np.ndarray:
    return ((bits >> np.uint64(12)).view(np.int64) + 0.5) * 2.0**-52


def _box_muller(bits: np.ndarray, precise: bool) -> np.ndarray:
    real, full = (np.float64, np.complex128) if precise else (np.float32, np.complex64)
    halves: np.ndarray = bits.view(np.uint32).astype(real)
    radius = np.sqrt(-np.log((halves[:, 0::2] + 0.5) * 2.0**-32))
    angle = halves[:, 1::2] * (2 * math.pi * 2.0**-32)
    values = np.empty(radius.shape, full)
    np.multiply(radius, np.cos(angle), out=values.real)
    np.multiply(radius, np.sin(angle), out=values.imag)
    return values


def uniform(keys: np.ndarray, *shape: int, block: int = 0) -> np.ndarray:
    """U(0, 1), open at both ends, of shape (keys, *shape). Each ``block`` is a fresh draw."""
    size = math.prod(shape)
    return _uniform(_bits(keys, block * size, size)).reshape(len(keys), *shape)


def complex_normal(keys: np.ndarray, *shape: int, block: int = 0, precise: bool = True) -> np.ndarray:
    """CN(0, 1) by Box-Muller, of shape (keys, *shape). Not ``precise`` is complex64, and much faster."""
    size = math.prod(shape)
    return _box_muller(_bits(keys, block * size, size), precise).reshape(len(keys), *shape)


def _size(shape: tuple[int, ...]) -> int:
    size = math.prod(shape)
    if not isinstance(size, _WHOLE_NUMBERS):
        raise ValueError(f"rng takes a shape as whole numbers, not {shape}. Write 10 + 40 * rng.uniform(3, 4)")
    return size


class Random:
    """The ``rng`` that a task draws from: one stream for each episode, and new numbers on each call.

    ``shape`` is that of one episode. In ``Task.draw`` a result is a NumPy array (episodes, *shape). In the later
    methods it is like the scene's own arrays.

    :param keys: one for each episode. Episodes that share an entry of ``channel_pool`` share their key.
    :param episode_keys: keys that differ even then, for what a pool should not freeze.
    :param turns: where each episode stands for :meth:`in_turn`. By default that is as random as its key.
    """

    def __init__(
        self,
        keys: np.ndarray,
        episode_keys: np.ndarray | None = None,
        backend: Backend = BATCH,
        turns: np.ndarray | None = None,
    ) -> None:
        self.keys = keys
        self.episode_keys = keys if episode_keys is None else episode_keys
        self._turns = keys if turns is None else turns
        self.backend = backend
        self._used = 0
        self._ahead: tuple[int, bool, np.ndarray] | None = None
        """Normals drawn early: their first position, their precision, and their values."""

    def uniform(self, *shape: int) -> Array:
        """U(0, 1), open at both ends."""
        return self._shaped(_uniform(self._next_bits(shape)), shape)

    def integers(self, count: int, *shape: int) -> Array:
        """Whole numbers from 0 to ``count`` − 1, all equally likely."""
        return self._shaped((self._next_bits(shape) % np.uint64(count)).astype(np.int64), shape)

    def in_turn(self, count: int) -> np.ndarray:
        """In ``Task.draw``: (seed + resets since) mod ``count``, so that ``count`` episodes play each row once."""
        return (self._turns % np.uint64(count)).astype(np.int64)

    def normal(self, *shape: int) -> Array:
        """N(0, 1)."""
        return math.sqrt(2) * self.complex_normal(*shape).real

    def complex_normal(self, *shape: int, precise: bool = True) -> Array:
        """CN(0, 1): Rayleigh fading of mean power 1. Not ``precise`` is complex64, and much faster."""
        size, start = _size(shape), self._used
        self._used += size
        if start == 0 or size * len(self.keys) > _READ_AHEAD // 2:
            return self._shaped(_box_muller(_bits(self.keys, start, size), precise), shape)
        ahead = self._ahead
        if ahead is None or ahead[1] != precise or start + size > ahead[0] + ahead[2].shape[1]:
            values = _box_muller(_bits(self.keys, start, _READ_AHEAD // len(self.keys)), precise)
            ahead = self._ahead = (start, precise, values)
        return self._shaped(ahead[2][:, start - ahead[0] : start - ahead[0] + size], shape)

    def copy(self, rows: np.ndarray | slice | None = None, backend: Backend | None = None) -> Self:
        """The same streams from the same position on, for some ``rows`` or another ``backend``."""
        chosen = slice(None) if rows is None else rows
        other = type(self)(self.keys[chosen], self.episode_keys[chosen], backend or self.backend)
        other._used = self._used
        return other

    def _next_bits(self, shape: tuple[int, ...]) -> np.ndarray:
        size = _size(shape)
        self._used += size
        return _bits(self.keys, self._used - size, size)

    def _shaped(self, values: np.ndarray, shape: tuple[int, ...]) -> Array:
        return self.backend.load(values.reshape(len(values), *shape))
