"""Fading that changes from slot to slot."""

import math

import numpy as np


def gauss_markov_step(previous: np.ndarray, innovation: np.ndarray, correlation: float) -> np.ndarray:
    """f′ = c·f + √(1 − c²)·n, which keeps f ~ CN(0, 1) when n ~ CN(0, 1)."""
    return correlation * previous + math.sqrt(1 - correlation**2) * innovation


def gauss_markov(innovations: np.ndarray, correlation: float) -> np.ndarray:
    """The stationary process that ``innovations`` drive, with time on the first axis."""
    process = innovations.copy()
    for t in range(1, len(process)):
        process[t] = gauss_markov_step(process[t - 1], innovations[t], correlation)
    return process
