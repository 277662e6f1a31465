"""Decibels, for numbers, NumPy arrays or torch tensors. All are ratios of powers."""

from radio_gym.arrays import Array, namespace


def from_db(db: Array) -> Array:
    """10^(dB/10)."""
    return 10.0 ** (db / 10)


def to_db(ratio: Array) -> Array:
    """10·log₁₀ of a positive ratio."""
    return 10 * namespace(ratio).log10(ratio)


def from_dbm(dbm: Array) -> Array:
    """Watts: 10^((dBm − 30)/10)."""
    return from_db(dbm - 30)


def to_dbm(power_w: Array) -> Array:
    """10·log₁₀ of a positive power in milliwatts."""
    return to_db(power_w) + 30
