"""The arguments of the EHSR envs."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from radio_gym.config import MAX_HORIZON, DataConfig, Decibels, HarvesterConfig, Positive, Share
from radio_gym.phy.units import from_db, from_dbm

MAX_PRIMARIES = 10_000
PRIMARY_FLOOR = "primary_sinr"
"""The name of the constraint that ``min_primary_sinr_db`` adds."""

Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Position = tuple[Coordinate, Coordinate]


class EHSRConfig(DataConfig, HarvesterConfig):
    """The arguments of :class:`gym_ehsr.task.EHSRTask`."""

    horizon: int = Field(100, title="Slots per episode", description="The number of slots in an episode")
    harvester: Any = Field("saturating", description=HarvesterConfig.model_fields["harvester"].description)
    num_primaries: int = Field(
        2,
        ge=1,
        le=MAX_PRIMARIES,
        description="M, the number of primaries. They are evenly spaced from (0, 1) to (0, 1000) m",
    )
    primary_positions_m: tuple[Position, ...] | None = Field(
        None,
        min_length=1,
        max_length=MAX_PRIMARIES,
        description="An (x, y) pair for each primary, in place of the even spacing",
    )
    secondary_position_m: Position = Field(
        (1.0, 1.0), description="The secondary's (x, y). The base station is at the origin"
    )
    primary_power_dbm: Decibels = Field(
        30.0, title="Primaries' transmit power", description="P, the transmit power of each primary"
    )
    max_power_w: Positive = Field(0.1, description="P_max, the secondary's highest transmit power")
    circuit_power_w: float = Field(
        0.0, ge=0, le=1e30, description="P_c, the power that the secondary's circuit draws while it sends"
    )
    sic_residual: float = Field(
        0.0,
        title="SIC residual",
        description="ξ, the share of the secondary's power that cancellation leaves. 30 dB of it is 1e-3",
    )
    min_primary_sinr_db: float | None = Field(
        None,
        ge=-300,
        le=300,
        title="Primary's SINR floor",
        description="The SINR that the primary must keep while the secondary sends",
    )
    battery_capacity_j: Positive = Field(0.1, description="E_max, the most energy that the secondary can store")
    initial_charge: Share = Field(1.0, description="The share of E_max that an episode begins with")
    slot_s: Positive = Field(1.0, title="Slot length", description="T, the length of a slot")
    noise_dbm_per_hz: Decibels = Field(
        -170.0, title="Noise density", description="The noise density at the base station"
    )
    bandwidth_hz: Positive = Field(1e6, description="The bandwidth over which the noise is taken")
    reference_loss_db: Decibels = Field(
        31.7, title="Path loss at 1 m", description="The path loss at 1 m. The default is that of free space at 914 MHz"
    )
    path_loss_exponent: float = Field(3.0, ge=0, le=10, description="The path loss exponent of every link")
    fading: Literal["episode", "fixed", "slot", "none"] = Field(
        "episode",
        description="Rayleigh fading that is drawn for each 'episode', changes in each 'slot', is 'fixed', or 'none'",
    )
    correlation: Share = Field(
        0.9,
        title="Fading correlation",
        description="The correlation of the fading from slot to slot, with fading='slot'",
    )
    channel_model: Any = Field(None, description="An object of a subclass of gym_ehsr.channel.RayleighChannel")
    sent_power_dbm: Decibels | tuple[Decibels, Decibels, Decibels] | None = Field(
        None, description="If channels holds received powers, the power that was sent: one, or one for each link"
    )
    action_mode: Literal["surplus", "direct", "free"] = Field(
        "surplus", description="What an action sets: 'surplus', 'direct' or 'free'"
    )
    action_scale: Literal["linear", "log"] = Field(
        "linear", description="The scale of the surplus action: 'linear', or 'log', which resolves ε near 1"
    )
    action_map: Any = Field(
        None, description="An object of a subclass of gym_ehsr.actions.ActionMap, in place of action_mode"
    )
    observe_time: bool = Field(
        False, description="Show the share of the episode that is left. The last slot then terminates the episode"
    )
    report_delay: int = Field(
        0,
        ge=0,
        le=MAX_HORIZON,
        title="Report delay (slots)",
        description="The observed gains are those of this many slots ago",
    )
    report_loss: Share = Field(
        0.0, title="Probability of a lost report", description="The chance that a report of the gains is lost"
    )

    @field_validator("sic_residual")
    @classmethod
    def _check_residual(cls, value: float) -> float:
        if not 0 <= value <= 1:
            raise ValueError(f"{value:g} is not a share from 0 to 1. For 30 dB of cancellation, write 1e-3")
        return value

    @model_validator(mode="after")
    def _check_fading(self) -> Self:
        if self.channels is not None and self.fading != "episode":
            raise ValueError(f"fading={self.fading!r} is for the channel model, and channels replaces that")
        if self.channels is not None and self.channel_model is not None:
            raise ValueError("Give channels or channel_model, not both")
        if self.channels is None and self.sent_power_dbm is not None:
            raise ValueError("sent_power_dbm describes channels, and there are none. Did you mean primary_power_dbm?")
        return self

    @property
    def blind(self) -> bool:
        """Whether reports of the gains are late or lost."""
        return bool(self.report_delay or self.report_loss)

    @property
    def primaries_m(self) -> tuple[Position, ...]:
        """Where the primaries are, in the order of their slots."""
        spacing = 999 / max(self.num_primaries - 1, 1)
        return self.primary_positions_m or tuple((0.0, 1 + m * spacing) for m in range(self.num_primaries))

    @property
    def primary_power_w(self) -> float:
        """P, in watts."""
        return from_dbm(self.primary_power_dbm)

    @property
    def noise_w(self) -> float:
        """The noise power over the whole band."""
        return from_dbm(self.noise_dbm_per_hz) * self.bandwidth_hz

    @property
    def min_primary_sinr(self) -> float | None:
        """The primary's floor as a ratio, or None if there is none or it is ignored."""
        if self.min_primary_sinr_db is None or PRIMARY_FLOOR in self.ignored_constraints:
            return None
        return from_db(self.min_primary_sinr_db)

    @property
    def idle_arguments(self) -> set[str]:
        """The arguments that have no effect, given the others."""
        is_idle = {
            "num_primaries": self.primary_positions_m is not None,
            "correlation": self.fading != "slot",
            "fading": self.channels is not None,
            "action_scale": self.action_mode != "surplus",
            "report_delay": not self.blind,
            "report_loss": not self.blind,
        }
        return super().idle_arguments | {name for name, idle in is_idle.items() if idle}

    @property
    def seen_channels(self) -> bool:
        """Whether every split has the same channels."""
        return self.fading in ("fixed", "none")
