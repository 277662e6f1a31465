"""Readers for measured channels, traces and harvester curves."""

from radio_gym.data.array_file import read_array
from radio_gym.data.axes import Layout
from radio_gym.data.curve_file import read_curve
from radio_gym.data.dataset import Channels, Dataset, read_channels

__all__ = ["Channels", "Dataset", "Layout", "read_array", "read_channels", "read_curve"]
