"""A study crosses agents, env arguments and seeds into cells."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from radio_bench import names
from radio_bench.fingerprint import names_a_file, users_code
from radio_bench.problem import Problem
from radio_bench.record import ProblemRecord, described, text
from radio_bench.scoring.agents import baseline_names, baseline_record
from radio_bench.scoring.evaluation import MAX_EPISODES
from radio_bench.storage import digest
from radio_bench.training.config import RunConfig
from radio_bench.training.learners import is_plain, load_learner
from radio_bench.training.presets import is_settings_file, learner_names, merged, read_settings, run_config, trains
from radio_bench.training.weights import weights_fit
from radio_gym.settings import Settings, unknown_name

MAX_CELLS = 100_000
SWEEP_FORMAT = 2


class AgentEntry(Settings):
    """One of a study's agents."""

    agent: str
    name: str | None = None
    batched: bool = False
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    """What the agent needs of the env, such as its action mode."""
    trained_at: dict[str, Any] = Field(default_factory=dict)
    """Env arguments that hold in training, in place of the study's. The agent is still scored at every point."""
    algorithm: str | None = None
    """Another learner to train with the settings of ``agent``."""
    train_env_kwargs: dict[str, Any] | None = None
    wrappers: list[str] | None = None
    arguments: dict[str, Any] | None = None
    timesteps: int | None = None
    num_envs: int | None = None
    normalize_rewards: bool | None = None

    @property
    def label(self) -> str:
        """What tables call it."""
        return self.name or ", ".join(filter(None, [self.algorithm or self.agent, self.note]))

    @property
    def note(self) -> str:
        """What must stand beside its scores."""
        settings = ", ".join(f"{name}={text(described(value))}" for name, value in self.trained_at.items())
        return settings and f"trained at {settings}"

    @property
    def training(self) -> dict[str, Any]:
        """The keys that only a learner takes."""
        return self.model_dump(exclude={"agent", "name", "batched", "env_kwargs", "trained_at"}, exclude_none=True)


class Study(Settings):
    """A study's TOML file."""

    env: list[str] = Field(min_length=1)
    agents: list[AgentEntry] = Field(min_length=1)
    seeds: list[int] = Field([0], min_length=1)
    env_kwargs: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, list[Any]] = Field(default_factory=dict)
    scale_thresholds: bool = False
    draw_per_seed: bool = False
    """Each seed is also the ``channel_seed``, and so baselines too run once for each."""
    episodes: int = Field(100, ge=1, le=MAX_EPISODES)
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

    def index(self, cells: list[Cell]) -> dict[str, Any]:
        """What a report needs to know of the study: the contents of ``sweep.json``."""
        points = {cell.point.key: cell.point for cell in cells}
        return {
            "format": SWEEP_FORMAT,
            "scale_thresholds": self.scale_thresholds,
            "episodes": self.episodes,
            "swept": list(self.grid),
            "points": {key: asdict(point) for key, point in points.items()},
            "cells": [
                {"id": cell.id, "name": cell.name, "label": cell.label, "point": cell.point.key, "note": cell.note}
                for cell in cells
            ],
        }


@dataclass(frozen=True)
class Cell:
    """One agent on one problem, with one seed if it trains."""

    id: str
    """A hash of all that determines the agent and the model, so a changed cell is a new one."""
    name: str
    label: str
    point: ProblemRecord
    """What the study sets for every agent here."""
    problem: ProblemRecord
    """That, with the agent's own env arguments."""
    agent: str
    env: str
    env_kwargs: dict[str, Any]
    batched: bool
    seed: int | None
    run: RunConfig | None
    episodes: int
    validation_episodes: int
    """For the level line of an agent that does not train. 0 if nothing in the study trains."""
    note: str = ""
    """Set for an agent with ``trained_at``."""
    trained_in: Cell | None = None
    """The cell that trains its run, if that is on another problem."""
    floors: tuple[float | None, ...] = ()
    """For a trial of a search: where its run is pruned."""

    @property
    def is_factory(self) -> bool:
        """Whether the agent is known only once the user's function has been called."""
        return self.run is None and names.is_name(self.agent)


def cells_of(study: Study, home: Path) -> list[Cell]:
    """Every cell, each checked. Data files are found relative to ``home``."""
    labels = [entry.label for entry in study.agents]
    axes: dict[str, list[Any]] = {"agent names": labels, "seeds": study.seeds, "envs": study.env, **study.grid}
    for what, values in axes.items():
        if not values or len(set(map(repr, values))) < len(values):
            raise ValueError(f"The study's {what} must be at least one, and all different: got {values}")
    if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise ValueError(f"The study has {count:,} cells, and the limit is {MAX_CELLS:,}")
    cells: list[Cell] = []
    for env, values in itertools.product(study.env, itertools.product(*study.grid.values())):
        swept = dict(zip(study.grid, values, strict=True))
        point = _point(study, env, swept, home)
        for entry in study.agents:
            own = list(_cells(study, env, point, swept, entry, home))
            cells += _trained_elsewhere(own, study, env, swept, entry, home) if entry.trained_at else own
    return cells


def _point(study: Study, env: str, swept: dict[str, Any], home: Path) -> Problem:
    return Problem(env, _point_kwargs(study, env, _located(study.env_kwargs | swept, home)), "test")


def _trained_elsewhere(
    cells: list[Cell], study: Study, env: str, swept: dict[str, Any], entry: AgentEntry, home: Path
) -> Iterator[Cell]:
    """An agent's cells at one point, each with the run that it has at ``trained_at``."""
    if not trains(entry.agent):
        raise ValueError(f"The agent {entry.agent!r} does not train, so it takes no trained_at")
    if unset := entry.trained_at.keys() - study.grid.keys() - study.env_kwargs.keys():
        raise ValueError(
            f"trained_at names {', '.join(sorted(unset))}. Give the values to score at in grid or env_kwargs"
        )
    there = swept | entry.trained_at
    for cell, source in zip(
        cells, _cells(study, env, _point(study, env, there, home), there, entry, home), strict=True
    ):
        assert cell.run and source.run
        if cell.id == source.id:
            yield replace(cell, note=entry.note)
            continue
        if cell is cells[0] and not weights_fit(source.run, cell.run):
            raise ValueError(
                f"{cell.label} cannot be scored: it has other sizes than those that the agent is trained for"
            )
        key = f"{cell.id.rpartition('-')[0]}-{digest([source.id, cell.problem.model])}"
        episodes = source.run.validation_episodes
        yield replace(cell, id=key, run=source.run, validation_episodes=episodes, note=entry.note, trained_in=source)


def _point_kwargs(study: Study, env: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    if not study.scale_thresholds:
        return kwargs
    if (task := Problem(env, kwargs, "test").task) is None:
        raise ValueError(f"{env} is not a task, so it has no thresholds to scale")
    # The task knows the sizes of its data, which the arguments may not state.
    return task.scaled_thresholds(dict(task.config)) | kwargs


def _cells(
    study: Study, env: str, point: Problem, swept: dict[str, Any], entry: AgentEntry, home: Path
) -> Iterator[Cell]:
    if clashes := entry.env_kwargs.keys() & swept.keys():
        raise ValueError(f"The agent {entry.agent!r} sets {', '.join(clashes)}, which the grid sweeps")
    agent = str(home / Path(entry.agent).expanduser()) if is_settings_file(entry.agent) else entry.agent
    shared_kwargs = _needs(agent, point) | point.given | _located(entry.env_kwargs, home)
    if study.draw_per_seed and "channel_seed" in shared_kwargs:
        raise ValueError("draw_per_seed sets channel_seed itself")
    learns = trains(entry.agent)
    shared = study.model_dump(include={"timesteps", "checkpoints", "validation_episodes"}, exclude_none=True)
    changes = merged(shared, _located(entry.training, home))
    with_levels = not learns and any(trains(each.agent) for each in study.agents)
    seeds: Sequence[int | None] = study.seeds if learns or study.draw_per_seed else [None]
    for seed in seeds:
        env_kwargs = shared_kwargs | ({"channel_seed": seed} if study.draw_per_seed else {})
        problem = point if env_kwargs == point.given else Problem(env, env_kwargs, "test")
        run = (
            run_config(agent, env, with_its_env=False, seed=seed, env_kwargs=env_kwargs, **changes) if learns else None
        )
        if run and seed == seeds[0] and not is_plain(load_learner(run.algorithm)):
            run.build(for_training=False)  # the algorithm checks the values
        key = run.key() if run else digest([problem.record.model, _untrained(entry, problem), entry.batched, seed])
        details = [f"{name}={value}" for name, value in swept.items()] + [f"seed {seed}"] * (seed is not None)
        yield Cell(
            id=f"{re.sub(r'[^A-Za-z0-9]+', '-', entry.algorithm or Path(entry.agent).name).strip('-')[:40]}-{key}",
            name=entry.label,
            label=", ".join([f"{entry.label} on {point.env_id}", *details]),
            point=point.record,
            problem=problem.record,
            agent=entry.agent,
            env=env,
            env_kwargs=env_kwargs,
            batched=entry.batched,
            seed=seed,
            run=run,
            episodes=study.episodes,
            validation_episodes=with_levels
            * (study.validation_episodes or RunConfig.model_fields["validation_episodes"].default),
        )


def _needs(agent: str, point: Problem) -> dict[str, Any]:
    """Of the env arguments in an agent's file, those for how it sees and acts. The problem is the study's to set."""
    own = read_settings(agent).get("env_kwargs", {}) if is_settings_file(agent) else {}
    return {name: value for name, value in own.items() if name in point.record.agent_arguments}


def _located(data: Any, home: Path) -> Any:
    def locate(text: str) -> str:
        path = home / Path(text).expanduser() if Path(text).suffix else None
        return str(path.resolve()) if path and (names_a_file(path) or names_a_file(text)) else text

    return names.with_texts_changed(data, locate)


def _untrained(entry: AgentEntry, problem: Problem) -> list[str]:
    """What the name of an agent that does not train stands for."""
    if entry.agent in baseline_names(problem):
        what = baseline_record(entry.agent, problem).recipe
    elif names.is_name(entry.agent):
        what = users_code(names.load(entry.agent))
    else:
        known = [*learner_names(), *baseline_names(problem)]
        raise ValueError(f"{unknown_name('agent', entry.agent, known)}; or give module:name")
    if entry.training:
        raise ValueError(f"The agent {entry.agent!r} does not train, so it takes no {', '.join(entry.training)}")
    return [entry.agent, what]
