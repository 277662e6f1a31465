"""Random numbers as pure functions of a 64-bit key (SplitMix64).

A ``numpy.random.Generator`` for each env would dominate the cost of a large batch, and one for the whole
batch would make an episode depend on its neighbours. With keys, thousands of episodes are drawn in one
call, each is the same alone as in any batch, and the numbers do not change with NumPy's version.
"""

import hashlib
import math
from collections.abc import Iterable
from functools import cache

import numpy as np

_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_ROUNDS = ((np.uint64(30), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(27), np.uint64(0x94D049BB133111EB)))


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
    return np.array([int(seed) % 2**64 for seed in seeds], dtype=np.uint64)


def branch(keys: np.ndarray, label: str) -> np.ndarray:
    """Keys of streams that are independent of those under any other label."""
    return _mix(keys ^ _label_bits(label))


def at(keys: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The 64 bits at some positions of the keys' streams. They can serve as keys in turn."""
    return _mix(keys + (positions.astype(np.uint64, copy=False) + np.uint64(1)) * _STRIDE)


def _bits(keys: np.ndarray, shape: tuple[int, ...], block: int) -> np.ndarray:
    size = math.prod(shape)
    return at(keys[:, None], np.arange(block * size, (block + 1) * size, dtype=np.uint64))


def uniform(keys: np.ndarray, *shape: int, block: int = 0) -> np.ndarray:
    """U(0, 1), open at both ends, of shape (keys, *shape). Each ``block`` is a fresh draw."""
    mantissas = (_bits(keys, shape, block) >> np.uint64(12)).view(np.int64)
    return ((mantissas + 0.5) * 2.0**-52).reshape(len(keys), *shape)


def complex_normal(keys: np.ndarray, *shape: int, block: int = 0, precise: bool = True) -> np.ndarray:
    """CN(0, 1) by Box-Muller, of shape (keys, *shape). Not ``precise`` is complex64, and much faster."""
    real, full = (np.float64, np.complex128) if precise else (np.float32, np.complex64)
    halves: np.ndarray = _bits(keys, shape, block).view(np.uint32).astype(real)
    radius = np.sqrt(-np.log((halves[:, 0::2] + 0.5) * 2.0**-32))
    angle = halves[:, 1::2] * (2 * math.pi * 2.0**-32)
    values = np.empty(radius.shape, full)
    np.multiply(radius, np.cos(angle), out=values.real)
    np.multiply(radius, np.sin(angle), out=values.imag)
    return values.reshape(len(keys), *shape)
