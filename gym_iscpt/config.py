"""The arguments of the ISCPT envs."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, field_validator, model_validator

from radio_gym.config import DataConfig, Decibels, HarvesterConfig, Positive, Share, chosen_part
from radio_gym.phy.antennas import AntennaArray, LinearArray
from radio_gym.phy.units import from_db, from_dbm

MAX_ANTENNAS = 8192
MAX_DEVICES = 256
MAX_PHASE_BITS = 16
HALF_WAVELENGTH_LINE = LinearArray(spacing=0.5)
_ROOMY_ANTENNAS = 24
"""From here on, fading and the nulls of a few devices cost so little that harvest grows as the array does."""

_BY_DEVICE = ("power_split", "min_sinr_db", "min_harvest_w")
_InnerShare = Annotated[float, Field(gt=0, lt=1)]

SMALL_SYSTEM: dict[str, Any] = {
    "action_mode": "digital",
    "observe_beams": False,
    "num_antennas": 4,
    "num_devices": 2,
    "max_power_dbm": 36.0,
    "noise_dbm": -50.0,
    # A room, at 915 MHz: the loss at 1 m is that of free space.
    "reference_loss_db": 31.7,
    "path_loss_exponent": 2.2,
    "rician_factor": 3.0,
    "csi_error_variance": 0.02,
    "min_distance_m": 2.0,
    "max_distance_m": 5.0,
    "sector_deg": 90.0,
    # A Schottky rectifier: nothing below −20 dBm, 36% at −10 dBm, and saturated from 4 dBm.
    "harvester": "rectifier",
    "efficiency": 0.4,
    "sensitivity_w": 1e-5,
    "saturation_w": 1e-3,
    "target_distance_m": 5.0,
    "reflection": 0.5,
    "snapshots": 65_536,
    "min_sinr_db": 3.0,
    "min_harvest_w": 1.5e-5,
    "max_angle_rmse_deg": 0.1,
}
"""The arguments of ``ISCPTSmall-v0``."""


class ISCPTConfig(DataConfig, HarvesterConfig):
    """The arguments of :class:`gym_iscpt.task.ISCPTTask`."""

    horizon: int = Field(100, title="Slots per episode", description="The number of slots in an episode")
    num_antennas: int = Field(64, ge=2, le=MAX_ANTENNAS, description="Nt, the number of the base station's antennas")
    num_devices: int = Field(4, ge=1, le=MAX_DEVICES, description="K, the number of devices. It must be below Nt")
    antenna_array: Any = Field(None, description="A radio_gym.phy.AntennaArray. None stands for a half-wavelength line")
    rician_factor: float = Field(
        2.2, ge=0, description="κ, the power of the direct path over that of the scattered ones"
    )
    reference_loss_db: Decibels = Field(20.0, title="Path loss at 1 m", description="The path loss at 1 m")
    path_loss_exponent: float = Field(
        3.0, ge=0, le=10, description="The path loss exponent of the links to the devices and the target"
    )
    correlation: Share = Field(
        1.0,
        title="Fading correlation",
        description="The correlation of the scattered part from slot to slot. 1 keeps an episode's channel",
    )
    channel_model: Any = Field(None, description="An object of a subclass of gym_iscpt.channel.RicianChannel")
    noise_dbm: Decibels = Field(
        -70.0, title="Noise power", description="σ², the noise power of each antenna, each decoder and the radar"
    )
    max_power_dbm: Decibels = Field(30.0, title="Transmit power", description="P_max, the power of all beams together")
    reflection: Positive = Field(
        0.01, title="Reflection coefficient", description="α, the target's reflection coefficient"
    )
    csi_error_variance: float = Field(
        0.01,
        ge=0,
        le=1000,
        description="σ_e², the variance of the channel's error over its path gain. 0 is perfect CSI",
    )
    power_split: _InnerShare | tuple[_InnerShare, ...] | Literal["action"] = Field(
        0.5, description="ρ, the share of its signal that a device decodes: a number, one for each device, or 'action'"
    )
    num_rf_chains: int | None = Field(
        None, ge=1, description="The RF chains of hybrid beams, from K to Nt. None is fully digital"
    )
    phase_bits: int | None = Field(
        None,
        ge=1,
        le=MAX_PHASE_BITS,
        description="The resolution of hybrid beams' phase shifters. None allows any phase",
    )
    amplifier_efficiency: float = Field(
        0.35, gt=0, le=1, description="The transmit power over what the amplifier draws, for energy efficiency"
    )
    circuit_power_w: Positive = Field(
        0.5, description="What the base station draws beside its amplifier, for energy efficiency"
    )
    min_distance_m: float = Field(
        10.0,
        ge=0.01,
        le=1e7,
        title="Least distance of a device",
        description="Devices are spread evenly over the area from this distance on",
    )
    max_distance_m: float = Field(
        50.0, ge=0.01, le=1e7, title="Greatest distance of a device", description="That area ends at this distance"
    )
    sector_deg: float = Field(
        120.0, ge=0, le=180, description="The width of the sector that holds the devices and the target"
    )
    target_distance_m: float = Field(10.0, ge=0.01, le=1e7, description="The target's distance from the base station")
    snapshots: int = Field(100, ge=1, le=10**12, description="N, the number of echoes for one estimate of the angle")
    target_angle_std_deg: float = Field(
        0.0,
        ge=0,
        le=90,
        title="Error of the target's angle",
        description="The standard deviation of the known angle's error, which is new in every slot",
    )
    min_sinr_db: Decibels | tuple[Decibels | None, ...] | None = Field(
        10.0,
        title="SINR floor",
        description="The least SINR: a number, or one for each device. None drops the constraint",
    )
    min_harvest_w: Positive | tuple[Positive | None, ...] | None = Field(
        4e-7,
        title="Harvest floor",
        description="The least harvested power: a number, or one for each device. None drops the constraint",
    )
    max_angle_rmse_deg: Positive | None = Field(
        0.25,
        title="Limit on the angle's √CRB",
        description="The highest √CRB of the target's angle. None drops the constraint",
    )
    sinr_penalty: float = Field(20.0, ge=0, description="The reward that an SINR violation of 1 costs")
    harvest_penalty: float = Field(20.0, ge=0, description="The reward that a harvest violation of 1 costs")
    sensing_penalty: float = Field(20.0, ge=0, description="The reward that a sensing violation of 1 costs")
    action_mode: Literal["euler", "digital", "structured"] = Field(
        "euler", description="What an action sets: 'euler', 'digital' or 'structured'"
    )
    action_map: Any = Field(
        None, description="An object of a subclass of gym_iscpt.actions.ActionMap, in place of action_mode"
    )
    observe_beams: bool = Field(True, description="Show the previous beams, as the paper does. They change nothing")
    power_control: bool | None = Field(
        None, description="Give the action an entry for the power level. None does so only for energy efficiency"
    )

    @field_validator(*_BY_DEVICE, mode="wrap")
    @classmethod
    def _check_by_device(cls, value: Any, validate: Any) -> Any:
        """One message, where pydantic would give one for each type that the value is not."""
        value = value.tolist() if isinstance(value, np.ndarray) else value
        several = isinstance(value, list | tuple)
        if any(isinstance(each, bool) for each in (value if several else [value])):
            raise ValueError(f"expected a number, or one for each device, got {value!r:.80}")
        try:
            return validate(value)
        except ValidationError as error:
            raise ValueError(f"{value!r:.80}: {error.errors()[several]['msg']}") from None

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.channels is not None and self.correlation < 1:
            raise ValueError(f"correlation={self.correlation} is for the channel model, and channels replaces that")
        if self.channels is not None and self.channel_model is not None:
            raise ValueError("Give channels or channel_model, not both")
        if self.channels is None and self.num_devices >= self.num_antennas:
            raise ValueError(f"num_devices={self.num_devices} must be below num_antennas={self.num_antennas}")
        if self.min_distance_m > self.max_distance_m:
            raise ValueError(f"min_distance_m={self.min_distance_m} exceeds max_distance_m={self.max_distance_m}")
        if self.phase_bits and not self.num_rf_chains:
            raise ValueError(f"phase_bits={self.phase_bits} is for hybrid beams: give num_rf_chains too")
        if self.num_rf_chains and (self.action_mode != "digital" or self.action_map is not None):
            other = "action_map" if self.action_map is not None else f"action_mode={self.action_mode!r}"
            raise ValueError(
                f"num_rf_chains={self.num_rf_chains} brings an action of its own, so it does not go with {other}. "
                "Use ISCPTHybrid-v0"
            )
        if self.channels is None:
            self.check_devices()
        return self

    def check_devices(self) -> None:
        """Raise ``ValueError`` unless the arguments suit K and Nt. A data file may set those after the other checks."""
        for name in _BY_DEVICE:
            if isinstance(values := getattr(self, name), tuple) and len(values) != self.num_devices:
                raise ValueError(f"{name} has {len(values)} values, and there are {self.num_devices} devices")
        if self.num_rf_chains and not self.num_devices <= self.num_rf_chains <= self.num_antennas:
            raise ValueError(
                f"num_rf_chains={self.num_rf_chains} must be at least one for each of the {self.num_devices} devices, "
                f"and at most one for each of the {self.num_antennas} antennas"
            )

    @property
    def chooses_split(self) -> bool:
        """Whether the action sets each device's ρ."""
        return self.power_split == "action"

    @property
    def chooses_power(self) -> bool:
        """Whether the action has a power level, since less than the whole budget may be best."""
        return self.objective == "energy_efficiency" if self.power_control is None else self.power_control

    @property
    def array(self) -> AntennaArray:
        """The base station's antenna array."""
        return chosen_part(self, "antenna_array", AntennaArray, HALF_WAVELENGTH_LINE)

    @property
    def max_power_w(self) -> float:
        """P_max, in watts."""
        return from_dbm(self.max_power_dbm)

    @property
    def idle_arguments(self) -> set[str]:
        """The arguments that have no effect, given the others."""
        is_idle = {
            "amplifier_efficiency": self.objective != "energy_efficiency",
            "circuit_power_w": self.objective != "energy_efficiency",
            "rician_factor": self.channels is not None,
            "correlation": self.channels is not None,
        }
        return super().idle_arguments | {name for name, idle in is_idle.items() if idle}


def scaled_thresholds(max_power_dbm: float = 30, num_antennas: int = 64, num_devices: int = 4) -> dict[str, float]:
    """Thresholds that are about as hard for this system as the defaults are for the default one.

    With the other arguments at their defaults, robust ``sdr`` then solves nine draws in ten or more.
    """
    default = ISCPTConfig.parse({})
    assert isinstance(default.min_sinr_db, float) and isinstance(default.min_harvest_w, float)
    assert default.max_angle_rmse_deg
    ISCPTConfig.parse({"max_power_dbm": max_power_dbm, "num_antennas": num_antennas, "num_devices": num_devices})
    power = from_db(max_power_dbm - default.max_power_dbm)
    gains, usual = _array_gains(num_antennas, num_devices), _array_gains(default.num_antennas, default.num_devices)
    harvest, sinr, fisher = (gain / each for gain, each in zip(gains, usual, strict=True))
    if num_antennas >= _ROOMY_ANTENNAS and num_devices <= default.num_devices:
        harvest = _array_gains(default.num_antennas, num_devices)[0] / usual[0] * num_antennas / default.num_antennas
    # The default system bears a floor of 25 dB against noise, and 16 dB against CSI errors, which grow with power.
    bearable_db = 10 * math.log10(sinr) + min(25 + 10 * math.log10(power), 16)
    return {
        "min_sinr_db": min(default.min_sinr_db, bearable_db),
        "min_harvest_w": default.min_harvest_w * power * harvest,
        "max_angle_rmse_deg": default.max_angle_rmse_deg / math.sqrt(power * fisher),
    }


def _array_gains(antennas: int, devices: int) -> tuple[float, float, float]:
    """How harvest, SINR and Fisher information grow with the system, in an unlucky draw and up to a factor each."""
    # The devices share the power by their path losses, whose sum is here 1.6 deviations above its mean. With more
    # than four, that sum varies so little that an unlucky target decides, and each must leave it as much as four do.
    load = max(0.42 * devices + 0.48 * math.sqrt(devices), 0.66 * devices)
    faded = antennas * (1 - 1 / math.sqrt(antennas + 1))
    # Nulls at the other devices leave this share of the array. Interference is harvested too, so harvest needs
    # them less than SINR does. The two exponents are fitted to the share of draws that sdr solves.
    left = (antennas - devices + 1) / antennas
    return faded / load * left**0.25, faded / load * left**0.8, antennas**2 * (antennas**2 - 1)
