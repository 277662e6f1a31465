"""A study crosses agents, env arguments and seeds into cells."""

import importlib.util
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from gym_iscpt import scaled_thresholds
from radio_gym.data.files import file_hash
from radio_gym.settings import Settings, unknown_name
from sb3_ext.bench.agents import baseline_names, is_factory
from sb3_ext.bench.presets import ALGORITHMS, RunConfig, is_learner, merged, preset_names, run_config
from sb3_ext.bench.storage import digest
from sb3_ext.bench.suites import make_task, plain_id, suite_of

MAX_CELLS = 100_000
SWEEP_FORMAT = 1


class AgentEntry(Settings):
    agent: str
    name: str | None = None
    batched: bool = False
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    """What the agent needs of the env, such as its action mode."""
    train_env_kwargs: dict[str, Any] | None = None
    arguments: dict[str, Any] | None = None
    timesteps: int | None = None
    num_envs: int | None = None
    normalize_rewards: bool | None = None

    @property
    def training(self) -> dict[str, Any]:
        return self.model_dump(exclude={"agent", "name", "batched", "env_kwargs"}, exclude_none=True)


class Study(Settings):
    env: list[str] = Field(min_length=1)
    agents: list[AgentEntry] = Field(min_length=1)
    seeds: list[int] = Field([0], min_length=1)
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)
    scale_thresholds: bool = False
    draw_per_seed: bool = False
    """Each seed is also the ``channel_seed``, and so baselines too run once for each."""
    episodes: int = Field(100, ge=1, le=1_000_000)
    timesteps: int | None = None
    checkpoints: int | None = None
    validation_episodes: int | None = None

    @field_validator("env", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("agents", mode="before")
    @classmethod
    def _names_or_tables(cls, entries: Any) -> Any:
        if not isinstance(entries, list):
            return entries
        return [{"agent": entry} if isinstance(entry, str) else entry for entry in entries]

    def index(self, cells: "list[Cell]") -> dict[str, Any]:
        """What a report needs to know of the study."""
        rows = [
            {"id": cell.id, "name": cell.name, "label": str(cell), "point": cell.point, "swept": list(cell.swept)}
            for cell in cells
        ]
        return {"format": SWEEP_FORMAT, "scale_thresholds": self.scale_thresholds, "cells": rows}


@dataclass(frozen=True)
class Cell:
    """One agent on one env, with one seed if it trains."""

    name: str
    agent: str
    env: str
    point: dict[str, Any]
    """The env arguments that the study sets for every agent here."""
    swept: dict[str, Any]
    env_kwargs: dict[str, Any]
    episodes: int
    batched: bool
    seed: int | None
    run: RunConfig | None
    id: str
    """A hash of all that determines the result, so a changed cell is a new one."""

    def __str__(self) -> str:
        details = [f"{key}={value}" for key, value in self.swept.items()]
        details += [] if self.seed is None else [f"seed {self.seed}"]
        return ", ".join([f"{self.name} on {self.env}", *details])


def cells_of(study: Study, home: Path) -> list[Cell]:
    """Every cell, each checked. Data files are found relative to ``home``."""
    names = [entry.name or entry.agent for entry in study.agents]
    axes: dict[str, list[Any]] = {"agent names": names, "seeds": study.seeds, "envs": study.env, **study.grid}
    for what, values in axes.items():
        if not values or len(set(map(repr, values))) < len(values):
            raise ValueError(f"The study's {what} must be at least one, and all different: got {values}")
    if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise ValueError(f"The study has {count:,} cells, and the limit is {MAX_CELLS:,}")
    return [
        cell
        for env in study.env
        for values in itertools.product(*study.grid.values())
        for entry in study.agents
        for cell in _cells(study, plain_id(env), dict(zip(study.grid, values, strict=True)), entry, home)
    ]


def _cells(study: Study, env: str, swept: dict[str, Any], entry: AgentEntry, home: Path) -> Iterator[Cell]:
    point = _located(study.env_kwargs | swept, home)
    if study.scale_thresholds:
        sizes = {key: point[key] for key in ("max_power_dbm", "num_antennas", "num_devices") if key in point}
        point = scaled_thresholds(**sizes) | point
    if clashes := entry.env_kwargs.keys() & swept.keys():
        raise ValueError(f"The agent {entry.agent!r} sets {', '.join(clashes)}, which the grid sweeps")
    shared_kwargs = point | _located(entry.env_kwargs, home)
    if study.draw_per_seed and "channel_seed" in shared_kwargs:
        raise ValueError("draw_per_seed sets channel_seed itself")
    learns, name = is_learner(entry.agent), entry.name or entry.agent
    if entry.training and not learns:
        raise ValueError(f"The agent {entry.agent!r} does not train, so it takes no {', '.join(entry.training)}")
    shared = study.model_dump(include={"timesteps", "checkpoints", "validation_episodes"}, exclude_none=True)
    changes, identity = merged(shared, entry.training), _identity(entry.agent, env)
    label = re.sub(r"[^A-Za-z0-9]+", "-", entry.agent).strip("-")[:40]
    seeds: Sequence[int | None] = study.seeds if learns or study.draw_per_seed else [None]
    for seed in seeds:
        env_kwargs = shared_kwargs | ({"channel_seed": seed} if study.draw_per_seed else {})
        arguments = make_task(env, env_kwargs).config.fingerprint()
        run = run_config(entry.agent, env, seed=seed, env_kwargs=env_kwargs, **changes) if learns else None
        if run and seed == seeds[0]:
            run.build(for_training=False)  # the algorithm checks the values
        settings = run and run.model_dump(mode="json", exclude={"env_kwargs"})
        what = [env, suite_of(env).reference, arguments, study.episodes, entry.batched, identity, seed, settings]
        cell_id = f"{label}-{digest(what)}"
        yield Cell(name, entry.agent, env, point, swept, env_kwargs, study.episodes, entry.batched, seed, run, cell_id)


def _located(env_kwargs: Mapping[str, Any], home: Path) -> dict[str, Any]:
    files = {key: home / value for key, value in env_kwargs.items() if isinstance(value, str) and Path(value).suffix}
    return {
        **env_kwargs,
        **{key: str(path.resolve()) for key, path in files.items() if key in ("harvester", "channels")},
    }


def _identity(agent: str, env: str) -> str:
    """What an agent's name stands for. For a factory that includes its module's source."""
    if is_learner(agent) or agent in baseline_names(suite_of(env)):
        return agent
    if not is_factory(agent):
        known = [*ALGORITHMS, *preset_names(), *baseline_names(suite_of(env))]
        raise ValueError(f"{unknown_name('agent', agent, known)}; or give module:factory")
    spec = importlib.util.find_spec(agent.partition(":")[0])
    if spec is None or spec.origin is None:
        raise ValueError(f"The module of the agent {agent!r} cannot be imported from here")
    return agent + file_hash(Path(spec.origin))
