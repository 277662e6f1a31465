"""A search's folder: what it is asked to do, its trials so far, and the files that it leaves."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field

from radio_bench.reporting.text import write_csv
from radio_bench.storage import digest, read_json, replacing, stored_format, write_json
from radio_bench.training.config import RunConfig
from radio_bench.training.presets import merged
from radio_bench.tuning.space import Point, Space
from radio_bench.tuning.trial import Trial
from radio_gym.settings import Settings

SEARCH_FORMAT = 1
INDEX, BEST, TABLE = "tune.json", "best.json", "trials.csv"
MAX_TRIALS = 1000


class Plan(Settings):
    """The keywords of ``tune`` that shape the search."""

    trials: int = Field(ge=1, le=MAX_TRIALS)
    finalists: int = Field(ge=0, le=20)
    seeds: int = Field(ge=1, le=100)
    at_once: int = Field(ge=1, le=MAX_TRIALS)
    sampler: Literal["tpe", "random"]
    prune: bool
    try_preset: bool


@dataclass
class Search:
    """All that ``tune.json`` holds, with the settings that trials change."""

    folder: Path
    base: RunConfig
    space: Space
    key: str
    """The same only where the trials so far still count."""
    trials: list[Trial] = field(default_factory=list)
    confirmations: list[Trial] = field(default_factory=list)
    """The best trials again, on fresh seeds."""

    @classmethod
    def open(cls, folder: Path, base: RunConfig, space: Space) -> Self:
        """The search that was begun in a folder, or a new one."""
        search = cls(folder, base, space, digest([base.key(), space.table]))
        if not (folder / INDEX).exists():
            if any(folder.glob("[!.]*")):
                raise FileExistsError(f"{folder} is not empty. Choose another folder")
            return search
        stored = read_json(folder / INDEX)
        stored_format(stored, SEARCH_FORMAT, f"search ({folder})")
        if stored.get("key") != search.key:
            raise FileExistsError(f"{folder} holds a search with other settings, data or code. Choose another folder")
        search.trials, search.confirmations = (read_trials(stored, name) for name in ("trials", "confirmations"))
        return search

    def save(self) -> None:
        """Write ``tune.json``, and the table for readers."""
        trials = {"trials": list(map(asdict, self.trials)), "confirmations": list(map(asdict, self.confirmations))}
        about = {"config": self.base.model_dump(mode="json"), "space": self.space.table}
        write_json(self.folder / INDEX, {"format": SEARCH_FORMAT, "key": self.key, **about, **trials})
        with replacing(self.folder / TABLE) as scratch:
            write_csv(self.table(), scratch)

    def config(self, point: Point, **changes: Any) -> RunConfig:
        """The run at a point of the space, checked."""
        return RunConfig.parse(merged(self.base.model_dump(), self.space.changes(point)) | changes).checked()

    def confirmed_score(self, trial: Trial) -> float:
        """Its settings' mean on the fresh seeds. NaN if they had none, or failed on one."""
        scores = [each.score for each in self.confirmations if each.point == trial.point]
        return float(np.mean(np.array(scores, float))) if scores else np.nan

    def table(self) -> pd.DataFrame:
        """A row for each trial."""
        return pd.DataFrame(
            {"trial": number, "status": trial.status, "score": trial.score, "confirmed": self.confirmed_score(trial)}
            | {"seconds": trial.seconds, **self.space.values(trial.point)}
            | {"error": trial.error.strip().rpartition("\n")[2]}
            for number, trial in enumerate(self.trials)
        ).reindex(columns=["trial", "status", "score", "confirmed", "seconds", *self.space.dimensions, "error"])


def read_trials(stored: dict[str, Any], name: str) -> list[Trial]:
    """One of the two lists in ``tune.json``."""
    try:
        trials = [Trial(**each) for each in stored[name]]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{INDEX} is damaged: {error}") from None
    if strange := [each.name for each in trials if Path(each.name).name != each.name]:
        raise ValueError(f"{INDEX} is damaged: {strange[0]!r} is no trial's name")
    return trials
