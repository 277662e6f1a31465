"""The mean power gain of a link, for numbers, NumPy arrays or torch tensors."""

import math

from radio_gym.arrays import Array
from radio_gym.phy.units import from_db
from radio_gym.streams import Random

SPEED_OF_LIGHT_M_PER_S = 299_792_458.0


def path_gain(distance_m: Array, reference_loss_db: float, exponent: float) -> Array:
    """The gain for a loss of L₀ + 10·n·log₁₀ d dB. A law such as 35.6 + 22·log₁₀ d has ``exponent=2.2``.

    :param distance_m: d, of any shape.
    :param reference_loss_db: L₀, the loss at 1 m.
    :param exponent: n.
    :return: received over transmitted power, shaped like ``distance_m``.
    """
    return from_db(-reference_loss_db) * distance_m**-exponent


def free_space_loss_db(carrier_hz: float) -> float:
    """20·log₁₀(4π·f/c): the loss at 1 m between isotropic antennas."""
    return 20 * math.log10(4 * math.pi * carrier_hz / SPEED_OF_LIGHT_M_PER_S)


def shadowing(rng: Random, std_db: float, *shape: int) -> Array:
    """Log-normal power gains 10^(X/10) with X ~ N(0, ``std_db``²), of shape (episodes, *shape). The median is 1."""
    return from_db(std_db * rng.normal(*shape))
