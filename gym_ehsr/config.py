"""The arguments of the EHSR envs."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from radio_gym.config import MAX_HORIZON, Decibels, EnvConfig, Positive, Share
from radio_gym.phy.units import from_dbm

MAX_PRIMARIES = 10_000

Coordinate: TypeAlias = Annotated[float, Field(ge=-1e8, le=1e8)]
Position: TypeAlias = tuple[Coordinate, Coordinate]


class EHSRConfig(EnvConfig):
    num_primaries: int = Field(2, ge=1, le=MAX_PRIMARIES)
    primary_positions_m: tuple[Position, ...] | None = Field(None, min_length=1, max_length=MAX_PRIMARIES)
    secondary_position_m: Position = (1.0, 1.0)
    primary_power_dbm: Decibels = 30.0
    max_power_w: Positive = 0.1
    battery_capacity_j: Positive = 0.1
    initial_charge: Share = 1.0
    slot_s: Positive = 1.0
    noise_dbm_per_hz: Decibels = -170.0
    bandwidth_hz: Positive = 1e6
    reference_loss_db: Decibels = 31.7
    harvester: Any = "saturating"
    fading: Literal["episode", "fixed", "slot", "none"] = "episode"
    correlation: Share = 0.9
    action_mode: Literal["surplus", "direct"] = "surplus"
    action_scale: Literal["linear", "log"] = "linear"
    observe_time: bool = False
    report_delay: int = Field(0, ge=0, le=MAX_HORIZON)
    report_loss: Share = 0.0

    @model_validator(mode="after")
    def _check_fading(self) -> Self:
        if self.channels is not None and self.fading != "episode":
            raise ValueError(f"fading={self.fading!r} is for the channel model, and channels replaces that")
        return self

    @property
    def blind(self) -> bool:
        return bool(self.report_delay or self.report_loss)

    @property
    def primaries_m(self) -> tuple[Position, ...]:
        spacing = 999 / max(self.num_primaries - 1, 1)
        return self.primary_positions_m or tuple((0.0, 1 + m * spacing) for m in range(self.num_primaries))

    @property
    def primary_power_w(self) -> float:
        return from_dbm(self.primary_power_dbm)

    @property
    def noise_w(self) -> float:
        return from_dbm(self.noise_dbm_per_hz) * self.bandwidth_hz

    @property
    def seen_channels(self) -> bool:
        return self.fading in ("fixed", "none")
