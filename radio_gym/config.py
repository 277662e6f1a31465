"""The arguments that every task takes, and two groups that a task may add: a harvester and a data file."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, field_validator, model_validator

from radio_gym.constraints import Constraint
from radio_gym.data.curve import Curve
from radio_gym.data.curve_file import choose_curve
from radio_gym.metrics import Metric
from radio_gym.phy.harvesters import Harvester, Linear, Logistic, Rectifier, Saturating
from radio_gym.settings import Settings

MAX_HORIZON = 1_000_000
HARVESTER_NAMES = ("linear", "saturating", "rectifier", "logistic")

Split = Literal["train", "validation", "test"]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=1e-30, le=1e30)]
Decibels = Annotated[float, Field(ge=-300, le=300)]


def _checked_part(value: Any, kind: type) -> Any:
    if value is None or isinstance(value, kind):
        return value
    hint = f". Pass {value.__name__}(), not the class" if isinstance(value, type) and issubclass(value, kind) else ""
    raise ValueError(f"expected an object of {kind.__module__}.{kind.__name__}, got {value!r}{hint}")


class Config(Settings):
    """The arguments of a task, which ``gym.make`` takes by keyword. A subclass adds its own as annotated fields."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    horizon: int = Field(1, description="The number of slots in an episode")
    split: Split = Field(
        "train", description="'train', 'validation' or 'test'. Splits share no random stream and no row of data"
    )
    channel_pool: int | None = Field(
        None, ge=1, le=2**62, description="Draw episodes from this many fixed scenes, which differ between the splits"
    )
    channel_seed: int = Field(
        0, ge=0, lt=2**63, description="Picks that pool of scenes, and the draw of fading='fixed'"
    )
    fresh_scenes: bool = Field(
        False, description="Draw a whole new scene in every slot. This is for training on a task without state"
    )
    objective: Any = Field(None, description="A Metric, or the name of one, in place of the task's objective")
    constraints: Any = Field(
        (), description="AtLeast and AtMost objects. Each is added, or replaces the constraint of the same name"
    )
    ignored_constraints: tuple[str, ...] = Field((), description="The names of constraints to switch off")
    box_actions: bool = Field(False, description="Offer discrete choices as entries of a Box, for SAC or TD3")

    @model_validator(mode="after")
    def _check_horizon(self) -> Self:
        # Not on the field, since a subclass that gives horizon another default would lose the bounds.
        if not 1 <= self.horizon <= MAX_HORIZON:
            raise ValueError(f"horizon={self.horizon}: must be greater than or equal to 1, and at most {MAX_HORIZON}")
        return self

    @field_validator("objective")
    @classmethod
    def _check_objective(cls, value: Any) -> Any:
        return value if isinstance(value, str) else _checked_part(value, Metric)

    @field_validator("constraints")
    @classmethod
    def _check_constraints(cls, value: Any) -> Any:
        given = value if isinstance(value, list | tuple) else [value]
        return tuple(_checked_part(each, Constraint) for each in given if each is not None)

    def described(self, names: Iterable[str]) -> dict[str, Any]:
        """Some of the arguments, as JSON data."""
        return self.model_dump(mode="json", include=set(names))

    @property
    def idle_arguments(self) -> set[str]:
        """The arguments that have no effect, given the others. A table of parameters leaves them out."""
        return {"channel_seed"}

    @property
    def seen_channels(self) -> bool:
        """Whether the splits share their channels, so that a test score says nothing about new ones."""
        return False

    @property
    def readings(self) -> dict[str, Any]:
        """How each file that the config itself reads was read, by argument. See ``Task.readings``."""
        return {}


def chosen_part(config: Config, name: str, kind: type, default: Any) -> Any:
    """The object that the argument ``name`` passes in, which must be of this ``kind``, or else ``default``."""
    try:
        part = _checked_part(getattr(config, name), kind)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    return default if part is None else part


class HarvesterConfig(Config):
    """The arguments of an energy harvester. ``harvest`` is the function that they describe."""

    harvester: Any = Field(
        "linear",
        description="'linear', 'saturating', 'rectifier', 'logistic', a CSV file, or a function from watts to watts",
    )
    efficiency: float = Field(
        0.7, gt=0, le=1, title="Harvesting efficiency", description="η, the harvested power over the received power"
    )
    saturation_w: Positive = Field(
        2e-4, title="Harvester's saturation", description="P_th, the most power that a nonlinear harvester gives"
    )
    sensitivity_w: Positive = Field(
        1e-5, title="Harvester's sensitivity", description="P_0, the input below which the rectifier gives nothing"
    )
    logistic_steepness_per_w: Positive | None = Field(
        None, description="The steepness a of the logistic harvester. None stands for 4η/P_th"
    )
    logistic_midpoint_w: Positive | None = Field(
        None, description="The midpoint b of the logistic harvester. None stands for 0.45·P_th/η"
    )
    carrier_hz: Positive = Field(
        914e6,
        title="Carrier frequency",
        description="Picks the curve from a harvester's file that has several frequencies",
    )
    harvester_curve: str | None = Field(None, description="Picks one of that frequency's curves, as in 'load_ohm=1000'")

    @field_validator("harvester")
    @classmethod
    def _check_harvester(cls, value: Any) -> Any:
        if callable(value) or (isinstance(value, str) and value in HARVESTER_NAMES):
            return value
        if isinstance(value, str | Path) and Path(value).suffix:
            return Path(value).expanduser().resolve()
        raise ValueError(f"{value!r} is not a CSV file, a function or one of {', '.join(HARVESTER_NAMES)}")

    @cached_property
    def harvest(self) -> Harvester:
        """The harvester as a function from received watts to harvested watts."""
        knee_w = self.saturation_w / self.efficiency
        match self.harvester:
            case "linear":
                return Linear(self.efficiency)
            case "saturating":
                return Saturating(self.efficiency, self.saturation_w)
            case "rectifier":
                return Rectifier(self.efficiency, self.sensitivity_w, self.saturation_w)
            case "logistic":
                # These defaults keep the curve just under the saturating line.
                steepness = self.logistic_steepness_per_w or 4 / knee_w
                return Logistic(self.saturation_w, steepness, self.logistic_midpoint_w or 0.45 * knee_w)
            case Path():
                return self._curve.harvester
        return self.harvester

    @property
    def idle_arguments(self) -> set[str]:
        """The arguments of the other harvesters."""
        kind = self.harvester if isinstance(self.harvester, str) else ""
        is_idle = {
            "efficiency": not kind,
            "saturation_w": kind in ("", "linear"),
            "sensitivity_w": kind != "rectifier",
            "carrier_hz": not isinstance(self.harvester, Path),
        }
        return super().idle_arguments | {name for name, idle in is_idle.items() if idle}

    @property
    def readings(self) -> dict[str, Any]:
        """Which curve of the file is used, and in which units."""
        return super().readings | ({"harvester": self._curve.reading} if isinstance(self.harvester, Path) else {})

    @cached_property
    def _curve(self) -> Curve:
        return choose_curve(self.harvester, self.carrier_hz, self.harvester_curve)


class DataConfig(Config):
    """The arguments that name channel data, for ``radio_gym.data.Dataset``."""

    channels: Any = Field(None, description="A file or an array of channels, in place of the channel model")
    channel_variable: str | None = Field(None, description="Picks an array of that file, as in 'campaign.H'")
    channel_axes: str | None = Field(None, description="The order of that array's axes, as in 'antennas,users'")
    channel_scale: Positive | Literal["path_loss", "db"] | None = Field(
        None, description="How to scale that array's values: a factor, 'path_loss' or 'db'"
    )
    drop_bad_rows: bool = Field(False, description="Skip that array's rows of zeros, NaN or infinity")

    @field_validator("channels")
    @classmethod
    def _check_channels(cls, value: Any) -> Any:
        if isinstance(value, str | Path):
            return Path(value).expanduser().resolve()
        return None if value is None else np.asarray(value)

    @field_validator("channel_axes", mode="before")
    @classmethod
    def _join_axes(cls, value: Any) -> Any:
        return ",".join(map(str, value)) if isinstance(value, list | tuple) else value
