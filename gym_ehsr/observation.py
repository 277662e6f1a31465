"""What an agent sees: the reported gains, the battery, and on request the time left and whether a report came."""

import numpy as np

from gym_ehsr.config import EHSRConfig
from gym_ehsr.physics import TINY, sinr_per_watt
from radio_gym import streams
from radio_gym.arrays import Array, namespace

BATTERY, TIME_LEFT = 3, 4
"""Indices in the observation."""
_GAIN_BOUND = 3.0
_EMPTY = 1e-6
"""The share of the battery's capacity that reads as empty."""


def bounds(config: EHSRConfig) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest value of each entry."""
    pairs = [(-_GAIN_BOUND, _GAIN_BOUND)] * 3 + [(-1, 1)] + [(0, 1)] * (config.observe_time + config.blind)
    low, high = np.transpose(pairs)
    return low, high


def scale_gains(gains: np.ndarray) -> np.ndarray:
    """−80 dB reads 0, and each 40 dB adds 1."""
    return np.minimum(np.maximum(np.log10(gains + TINY) / 4 + 2, -_GAIN_BOUND), _GAIN_BOUND)


def seen_sinr_per_watt(config: EHSRConfig, observation: np.ndarray) -> np.ndarray:
    """g, from the first two entries of an observation (..., size)."""
    gains = 10 ** (4 * (observation[..., :2].astype(float) - 2))
    return sinr_per_watt(gains[..., 0], gains[..., 1], config.primary_power_w, config.noise_w)


def scale_charge(charge: Array) -> Array:
    """A share of the battery's capacity on a log scale: −1 empty, 0 a thousandth, 1 full."""
    return namespace(charge).log10(charge * (1 - _EMPTY) + _EMPTY) / 3 + 1


def reports(config: EHSRConfig, gains: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The observations without battery and time, (period, episodes, size), for ``gains`` (episodes, period, 3)."""
    shown = np.zeros((gains.shape[1], len(keys), 4 + config.observe_time + config.blind), np.float32)
    shown[..., :3] = scale_gains(gains).swapaxes(0, 1)
    if not config.blind:
        return shown
    shown[..., -1] = 1
    measured = np.arange(config.horizon + 1) - config.report_delay
    arrived = streams.uniform(streams.branch(keys, "reports"), len(measured)) > config.report_loss
    return np.where((arrived & (measured >= 0)).T[..., None], shown[measured % len(shown)], 0)
