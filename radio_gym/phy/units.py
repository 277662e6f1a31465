"""Decibels and path loss."""

from radio_gym.arrays import Array


def from_db(db: Array) -> Array:
    return 10.0 ** (db / 10)


def from_dbm(dbm: Array) -> Array:
    """Watts."""
    return from_db(dbm - 30)


def path_gain(distance_m: Array, reference_loss_db: float, exponent: float) -> Array:
    """Mean power gain at a distance, given the loss at 1 m."""
    return from_db(-reference_loss_db) * distance_m**-exponent
