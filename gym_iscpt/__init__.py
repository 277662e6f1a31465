"""Integrated sensing, communication and power transfer. Importing this package registers its envs."""

from gym_iscpt.config import scaled_thresholds
from radio_gym.env import register_variants

__all__ = ["scaled_thresholds"]

register_variants(
    "gym_iscpt.env",
    "ISCPTEnv",
    "ISCPTVectorEnv",
    {
        "ISCPT-v0": {},
        "ISCPTDigital-v0": {"action_mode": "digital"},
        "ISCPTStructured-v0": {"action_mode": "structured"},
    },
)
