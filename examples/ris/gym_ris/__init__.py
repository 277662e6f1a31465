"""A downlink with a reconfigurable intelligent surface. Importing this package registers ``RIS-v0``."""

import radio_gym
from gym_ris.baselines import RandomPhases
from gym_ris.task import RIS

radio_gym.register("RIS-v0", RIS)
radio_gym.register_baseline(RIS, "random_phases", RandomPhases, tolerates=["draw"])
