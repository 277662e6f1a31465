"""The arguments of the ISCPT envs."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from radio_gym.config import Decibels, EnvConfig, Positive, Share
from radio_gym.phy.units import from_db, from_dbm

MAX_ANTENNAS = 8192
MAX_DEVICES = 256


class ISCPTConfig(EnvConfig):
    num_antennas: int = Field(64, ge=2, le=MAX_ANTENNAS)
    num_devices: int = Field(4, ge=1, le=MAX_DEVICES)
    rician_factor: float = Field(2.2, ge=0)
    reference_loss_db: Decibels = 20.0
    noise_dbm: Decibels = -70.0
    max_power_dbm: Decibels = 30.0
    reflection: Positive = 0.01
    csi_error_variance: float = Field(0.01, ge=0, le=1000)
    power_split: float = Field(0.5, gt=0, lt=1)
    min_distance_m: float = Field(10.0, ge=0.01, le=1e7)
    max_distance_m: float = Field(50.0, ge=0.01, le=1e7)
    sector_deg: float = Field(120.0, ge=0, le=180)
    target_distance_m: float = Field(10.0, ge=0.01, le=1e7)
    snapshots: int = Field(100, ge=1, le=10**12)
    target_angle_std_deg: float = Field(0.0, ge=0, le=90)
    min_sinr_db: Decibels | None = 10.0
    min_harvest_w: Positive | None = 4e-7
    max_angle_rmse_deg: Positive | None = 0.25
    sinr_penalty: float = Field(20.0, ge=0)
    harvest_penalty: float = Field(20.0, ge=0)
    sensing_penalty: float = Field(20.0, ge=0)
    correlation: Share = 1.0
    action_mode: Literal["euler", "digital", "structured"] = "euler"

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.channels is not None and self.correlation < 1:
            raise ValueError(f"correlation={self.correlation} is for the channel model, and channels replaces that")
        if self.channels is None and self.num_devices >= self.num_antennas:
            raise ValueError(f"num_devices={self.num_devices} must be below num_antennas={self.num_antennas}")
        if self.min_distance_m > self.max_distance_m:
            raise ValueError(f"min_distance_m={self.min_distance_m} exceeds max_distance_m={self.max_distance_m}")
        return self

    @property
    def max_power_w(self) -> float:
        return from_dbm(self.max_power_dbm)


def scaled_thresholds(max_power_dbm: float = 30, num_antennas: int = 64, num_devices: int = 4) -> dict[str, float]:
    """Thresholds that are about as hard for this system as the defaults are for the default one."""
    default = ISCPTConfig.parse({})
    assert default.min_sinr_db and default.min_harvest_w and default.max_angle_rmse_deg
    power = from_db(max_power_dbm - default.max_power_dbm)
    strength = power * num_antennas / default.num_antennas / max(num_devices / default.num_devices, 1)
    aperture = num_antennas**2 * (num_antennas**2 - 1) / (default.num_antennas**2 * (default.num_antennas**2 - 1))
    return {
        "min_sinr_db": min(default.min_sinr_db, 25 + 10 * math.log10(strength)),
        "min_harvest_w": default.min_harvest_w * strength,
        "max_angle_rmse_deg": default.max_angle_rmse_deg / math.sqrt(power * aperture),
    }
