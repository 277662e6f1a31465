"""Integrated sensing, communication and power transfer. Importing this package registers its envs."""

from gym_iscpt.baselines import register_solvers
from gym_iscpt.config import SMALL_SYSTEM, scaled_thresholds
from gym_iscpt.task import ISCPTTask
from gym_iscpt.thresholds import thresholds_from_data
from radio_gym import register

__all__ = ["ISCPTTask", "scaled_thresholds", "thresholds_from_data"]

register("ISCPT-v0", ISCPTTask)
register("ISCPTDigital-v0", ISCPTTask, action_mode="digital")
register("ISCPTStructured-v0", ISCPTTask, action_mode="structured")
register("ISCPTHybrid-v0", ISCPTTask, action_mode="digital", num_rf_chains=5)
register("ISCPTSmall-v0", ISCPTTask, **SMALL_SYSTEM)
register_solvers()
