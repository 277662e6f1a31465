"""What every run does at a checkpoint: score on validation, and keep the curve and the best weights."""

import csv
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tqdm.auto import tqdm

from radio_bench import process
from radio_bench.storage import replacing
from radio_bench.training.learners import installed_learners
from radio_bench.training.runs import Run, validated
from radio_bench.training.weights import Weights, agent_with, copied

type Floors = Sequence[float | None]
_NOT_IN_CURVES = ("episodes", "unsolved", "solved", "decision_s", "batched_decision_s")


class Pruned(Exception):
    """A run fell below its floor, and is not worth its remaining steps."""


@dataclass
class History:
    """What the checkpoints so far have found."""

    curve: list[dict[str, float]] = field(default_factory=list)
    best_merit: tuple[float, float] = (-math.inf, -math.inf)
    best_weights: Weights = field(default_factory=dict)
    seconds: float = 0.0


class Validator:
    """Keeps a run's folder up to date. Its own time does not count as training.

    :param floors: ``floors[k]`` is the least that the best score must be after k of the run's ``checkpoints`` equal
        parts, if there is such a number. A run below it raises :class:`Pruned`.
    """

    def __init__(self, run: Run, history: History, bar: tqdm, floors: Floors = ()) -> None:
        self.run, self.history, self._bar, self._floors = run, history, bar, dict(enumerate(floors))
        self.restart_clock()

    def restart_clock(self) -> None:
        """Leave the time since the last validation out of the training time."""
        self._clock = time.perf_counter()

    def is_due(self, steps: int, since: int, times: int) -> bool:
        """Whether one of ``times`` even parts of the run has ended between two counts of steps."""
        total = self.run.config.timesteps
        return steps * times // total > since * times // total

    def show(self, steps: int) -> None:
        """Move the progress bar."""
        self._bar.update(min(steps, self.run.config.timesteps) - self._bar.n)

    def validate(self, steps: int, agent: Any, live_weights: Mapping[str, Any]) -> dict[str, float]:
        """Add a point to the curve, and return its figures."""
        history, weights = self.history, copied(live_weights)
        history.seconds += time.perf_counter() - self._clock
        with process.generators_kept():
            summary = validated(self.run.config, agent).summary
            figures = {key: value for key, value in summary.items() if key not in _NOT_IN_CURVES}
            if self.run.config.algorithm not in installed_learners() and (
                not history.curve or steps >= self.run.config.timesteps
            ):
                self._check_weights(weights, figures)
        history.curve.append({"timesteps": steps, "seconds": history.seconds, **figures})
        self._bar.set_postfix_str(f"validation score {figures['score']:.3f}")
        # The reward decides among weights that are never feasible.
        merit = -math.inf if math.isnan(figures["score"]) else figures["score"], figures.get("reward", 0.0)
        if merit > history.best_merit or not history.best_weights:
            history.best_merit, history.best_weights = merit, weights
        self.run.save_weights("best", history.best_weights)
        with replacing(self.run.folder / "curve.csv") as scratch, scratch.open("w", encoding="utf-8") as file:
            table = csv.DictWriter(file, list(history.curve[0]), extrasaction="ignore", lineterminator="\n")
            table.writeheader()
            table.writerows(history.curve)
        floor = self._floors.get(steps * self.run.config.checkpoints // self.run.config.timesteps)
        if floor is not None and history.best_merit[0] < floor:
            raise Pruned
        self.restart_clock()
        return figures

    def _check_weights(self, weights: Weights, figures: dict[str, float]) -> None:
        """A learner may act by something that is not among its weights. Its run would then load as another agent."""
        config, figure = self.run.config, "reward" if "reward" in figures else "score"
        again = validated(config, agent_with(config, weights)).summary[figure]
        if not math.isclose(again, figures[figure], rel_tol=1e-3):
            raise ValueError(
                f"{config.algorithm} earns {figures[figure]:.6g}, but {again:.6g} when it is built again from its "
                "weights. All that it acts by must be among them (for an SB3 algorithm, in policy.state_dict()), "
                "and it must act without exploration"
            )
