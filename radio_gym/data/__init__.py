"""Readers for measured channels, traces and harvester curves."""

from radio_gym.data.array_file import read_array
from radio_gym.data.curve_file import read_curve

__all__ = ["read_array", "read_curve"]
