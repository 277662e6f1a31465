"""The arguments that every env takes."""

import hashlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import Field, field_validator

from radio_gym.data.curve_file import read_curve
from radio_gym.data.files import file_hash
from radio_gym.phy.harvesters import Harvester, Linear, Logistic, Saturating
from radio_gym.settings import Settings

MAX_HORIZON = 1_000_000
HARVESTER_NAMES = ("linear", "saturating", "logistic")

Split: TypeAlias = Literal["train", "validation", "test"]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
Positive: TypeAlias = Annotated[float, Field(ge=1e-30, le=1e30)]
Decibels: TypeAlias = Annotated[float, Field(ge=-300, le=300)]


def _as_text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return (
            f"{value.dtype} array {value.shape}, SHA-256 {hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()}"
        )
    return getattr(value, "__name__", type(value).__name__)


class EnvConfig(Settings):
    horizon: int = Field(100, ge=1, le=MAX_HORIZON)
    split: Split = "train"
    channel_pool: int | None = Field(None, ge=1, le=2**62)
    channel_seed: int = Field(0, ge=0, lt=2**63)
    channels: Any = None
    channel_variable: str | None = None
    channel_axes: str | None = None
    channel_scale: Positive | Literal["path_loss", "db"] | None = None
    drop_bad_rows: bool = False
    path_loss_exponent: float = Field(3.0, ge=0, le=10)

    harvester: Any = "linear"
    efficiency: float = Field(0.7, gt=0, le=1)
    saturation_w: Positive = 2e-4
    logistic_steepness_per_w: Positive | None = None
    logistic_midpoint_w: Positive | None = None
    carrier_hz: Positive = 914e6

    @field_validator("harvester")
    @classmethod
    def _check_harvester(cls, value: Any) -> Any:
        if callable(value) or (isinstance(value, str) and value in HARVESTER_NAMES):
            return value
        if isinstance(value, str | Path) and Path(value).suffix:
            return Path(value).expanduser().resolve()
        raise ValueError(f"{value!r} is not a CSV file, a function or one of {', '.join(HARVESTER_NAMES)}")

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

    @cached_property
    def harvest(self) -> Harvester:
        """The harvester as a function from received watts to harvested watts."""
        knee_w = self.saturation_w / self.efficiency
        match self.harvester:
            case "linear":
                return Linear(self.efficiency)
            case "saturating":
                return Saturating(self.efficiency, self.saturation_w)
            case "logistic":
                # These defaults keep the curve just under the saturating line.
                steepness = self.logistic_steepness_per_w or 4 / knee_w
                return Logistic(self.saturation_w, steepness, self.logistic_midpoint_w or 0.45 * knee_w)
            case Path():
                return read_curve(self.harvester, self.carrier_hz)
        return self.harvester

    def described(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """The arguments, or some of them, as JSON data."""
        return self.model_dump(mode="json", include=None if names is None else set(names), fallback=_as_text)

    def file_hashes(self) -> dict[str, str]:
        """The SHA-256 of each file that an argument names."""
        return {name: file_hash(value) for name, value in self if isinstance(value, Path)}

    def fingerprint(self) -> dict[str, Any] | None:
        """All that determines the env, or None if an argument is a function, which no text pins down."""
        return None if callable(self.harvester) else self.described() | self.file_hashes()

    @property
    def seen_channels(self) -> bool:
        """Whether the splits share their channels, so that a test score says nothing about new ones."""
        return False
