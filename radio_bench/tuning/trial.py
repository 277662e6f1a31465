"""One training run of a search, and the cell that a worker makes it in."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from radio_bench.results import Result
from radio_bench.sweeps.cells import RESULT, RUN, Outcome
from radio_bench.sweeps.study import Cell
from radio_bench.training.config import RunConfig
from radio_bench.training.runs import Run
from radio_bench.tuning.space import Point


@dataclass
class Trial:
    """What a search stores of one run."""

    name: str
    """Its folder under ``cells``."""
    point: Point
    """Empty for the settings that the search starts from."""
    seed: int
    floors: list[float | None] = field(default_factory=list)
    """It is pruned once its best score so far is below the floor for that part of the run. See ``Validator``."""
    status: Literal["waiting", "finished", "pruned", "failed"] = "waiting"
    score: float | None = None
    """Of its best weights, on validation."""
    progress: list[float | None] = field(default_factory=list)
    """Its best score after none, one, two … of the run's ``checkpoints`` equal parts."""
    seconds: float = 0.0
    error: str = ""

    def cell(self, config: RunConfig) -> Cell:
        """A cell that knows of no test episode."""
        record = config.problem("validation").record
        return Cell(
            id=self.name,
            name=config.label,
            label=self.name,
            point=record,
            problem=record,
            agent=config.algorithm,
            env=config.env,
            env_kwargs=config.env_kwargs,
            batched=True,
            seed=self.seed,
            run=config,
            episodes=config.validation_episodes,
            validation_episodes=0,
            floors=tuple(self.floors),
        )

    def read_outcome(self, folder: Path) -> None:
        """Take over what its cell left there."""
        outcome = Outcome.of(folder) or Outcome("failed", "It left no outcome")
        if outcome.status != "ran":
            self.status, self.error = "failed", outcome.message
            return
        result, run = Result.load(folder / RESULT), Run.open(folder / RUN)
        if not np.isfinite(score := result.summary["score"]):
            self.status, self.error = "failed", "It has no score on validation"
            return
        self.status, self.score = "finished" if result.finished else "pruned", score
        self.seconds, curve = result.training_s or 0.0, run.curve.dropna(subset="score")
        parts = curve["timesteps"] * run.config.checkpoints // run.config.timesteps
        reached = [curve["score"][parts <= part] for part in range(min(parts.max(), run.config.checkpoints) + 1)]
        self.progress = [float(scores.max()) if len(scores) else None for scores in reached]
