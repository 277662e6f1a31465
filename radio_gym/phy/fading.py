"""Small-scale fading of mean power 1. Rayleigh fading is ``rng.complex_normal(*shape)`` itself."""

import math

from radio_gym.arrays import Array, copied, like, namespace, to_numpy
from radio_gym.streams import Random


def rician(line_of_sight: Array, scattered: Array, factor: float) -> Array:
    """f = √(κ/(1 + κ))·l + √(1/(1 + κ))·s.

    :param line_of_sight: l, with entries of modulus 1, such as a steering vector.
    :param scattered: s ~ CN(0, 1), from ``rng.complex_normal``. The two shapes broadcast.
    :param factor: κ, the power of the direct path over that of the scattered ones, as a ratio. 0 is Rayleigh.
    """
    return math.sqrt(factor / (1 + factor)) * line_of_sight + math.sqrt(1 / (1 + factor)) * scattered


def nakagami(rng: Random, m: float, *shape: int) -> Array:
    """Nakagami-m fading: |f|² ~ Gamma(m, 1/m) with a uniform phase, complex and of shape (episodes, *shape).

    :param m: at least 0.5. 1 is Rayleigh, and a larger m fades less.
    """
    from scipy.special import gammaincinv  # SciPy is slow to load

    if not 0.5 <= m < math.inf:
        raise ValueError(f"m={m}: Nakagami fading needs m of at least 0.5")
    quantiles, turns = rng.uniform(*shape), rng.uniform(*shape)
    power = like(gammaincinv(m, to_numpy(quantiles)) / m, quantiles)
    return power**0.5 * namespace(turns).exp(2j * math.pi * turns)


def correlated(scattered: Array, correlation: float) -> Array:
    """Fading whose antennas m and n have the correlation r^|m − n|: the exponential model.

    :param scattered: independent CN(0, 1) entries, (..., antennas).
    :param correlation: r, from 0 to 1.
    :return: CN(0, 1) entries of the same shape.
    """
    return gauss_markov(scattered.swapaxes(0, -1), correlation).swapaxes(0, -1)


def gauss_markov_step(previous: Array, innovation: Array, correlation: float) -> Array:
    """f′ = c·f + √(1 − c²)·n, which keeps f ~ CN(0, 1) when n ~ CN(0, 1). c is the ``correlation``."""
    return correlation * previous + math.sqrt(1 - correlation**2) * innovation


def gauss_markov(innovations: Array, correlation: float) -> Array:
    """The stationary process that ``innovations`` (time, ...) drive through :func:`gauss_markov_step`."""
    process = copied(innovations)
    for t in range(1, len(process)):
        process[t] = gauss_markov_step(process[t - 1], innovations[t], correlation)
    return process
