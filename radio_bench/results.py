"""A scored agent: its record, a row an episode, and the summary that follows from the rows."""

import math
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from radio_bench.migrations import result_2
from radio_bench.record import AgentRecord, ProblemRecord
from radio_bench.storage import read_json, stored_format, write_json
from radio_gym import BeamPattern, Metric

if TYPE_CHECKING:
    import pandas as pd

RESULT_FORMAT = 2
BOUND = "a bound, not a policy"
"""What ``uses`` says of a figure that is computed, and not played."""


@dataclass(frozen=True)
class Timeline:
    """One episode, slot by slot."""

    episode: int
    slots: dict[str, list[float]]
    """A value a slot for each column of the result, and the first entry of the ``action``."""
    shows: list[str]
    """Those that a figure shows by default."""
    beams: BeamPattern | None = None
    """Of the first slot."""

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """From JSON data, in which a named tuple is a list."""
        return cls(data["episode"], data["slots"], data["shows"], data["beams"] and BeamPattern(*data["beams"]))


@dataclass
class Result:
    """What ``evaluate`` returns. ``summary`` has the figures, and ``episodes`` the rows behind them."""

    agent: str
    """What tables call it."""
    problem: ProblemRecord = field(repr=False)
    identity: AgentRecord = field(repr=False)
    env_kwargs: dict[str, Any]
    """As the user gave them."""
    episodes: pd.DataFrame = field(repr=False)
    """Means over each episode's slots. The score is the sum of ``earned`` over the sum of ``attainable``."""
    metrics: dict[str, Metric] = field(repr=False)
    """What each column holds. The first is the objective."""
    uses: str = ""
    """What the agent had beyond observations and rewards; empty if nothing."""
    seen_channels: bool = False
    """True if training meets the same channels, so that the score says nothing about new ones."""
    out_of_reach: str = ""
    """If the reference solves none of the draws, the constraint that stands in the way."""
    decision_s: float | None = None
    """Seconds from one observation to one action."""
    batched_decision_s: float | None = None
    """Seconds in the agent for each slot that it played, in batches where it takes them."""
    seed: int | None = None
    """The training seed. Reports take results that differ only in it as repeats of one experiment."""
    timesteps: int | None = None
    """The steps of training that were really made."""
    finished: bool = True
    """False for a run that stopped before its last step."""
    training_s: float | None = None
    validation_score: float | None = None
    """The score of the same weights on this problem's validation split, if a run chose them there."""
    versions: dict[str, str] = field(default_factory=dict, repr=False)
    timeline: Timeline | None = field(default=None, repr=False)
    """The first episode. Bounds, shipped results and those of 0.1.0 have none."""

    @property
    def env_id(self) -> str:
        """The id, without any ``module:`` prefix."""
        return self.problem.env_id

    @property
    def split(self) -> str:
        """The split that was scored."""
        return self.problem.split

    @property
    def reference(self) -> str:
        """The solver behind the score, with its version. Empty where the score is the return."""
        return self.problem.reference

    @property
    def readings(self) -> dict[str, Any]:
        """How each data file was read, by argument: its variable, axes, band and units."""
        return self.problem.readings

    @property
    def trials(self) -> int | None:
        """How many settings were tried to find the agent's, if it was tuned."""
        return self.identity.settings.get("trials")

    @property
    def objective(self) -> str:
        """The column that holds the objective, such as ``mean_rate``."""
        return next(iter(self.metrics))

    def column(self, name: str) -> str:
        """The column for a key of ``info``. Only the objective's has another name."""
        return self.objective if name == self.metrics[self.objective].name else name

    @property
    def shown_names(self) -> list[str]:
        """What a figure can plot of it, beside the score."""
        return [*self.metrics, self.metrics[self.objective].name]

    @property
    def reference_values(self) -> np.ndarray:
        """The reference's objective in each episode; 0 where there is none."""
        column = f"reference_{self.objective.removeprefix('mean_')}"
        return self.episodes[column].to_numpy() if self.reference else np.zeros(len(self.episodes))

    @property
    def summary(self) -> dict[str, Any]:
        """The score, and each column's mean over all episodes. ``unsolved`` counts those that the score leaves out."""
        columns = dict(
            zip(self.episodes.columns.tolist(), np.ascontiguousarray(self.episodes.to_numpy(float).T), strict=True)
        )
        means = {name: float(values.sum()) / len(values) for name, values in columns.items() if name != "episode"}
        earned, attainable = means.pop("earned"), means.pop("attainable")
        return {
            "score": earned / attainable if attainable > 0 else math.nan,
            **means,
            self.metrics[self.objective].name: means[self.objective],
            "episodes": len(self.episodes),
            "unsolved": int((columns["solved"] == 0).sum()) if self.reference else 0,
            "decision_s": math.nan if self.decision_s is None else self.decision_s,
            "batched_decision_s": math.nan if self.batched_decision_s is None else self.batched_decision_s,
        }

    @property
    def notes(self) -> list[str]:
        """What must stand beside its score in every table."""
        notes = {
            f"uses {self.uses}": self.uses,
            f"tuned in {self.trials} trial{'s' * (self.trials != 1)}": self.trials,
            "seen channels": self.seen_channels,
            f"unfinished, at {self.timesteps or 0:,} steps": not self.finished,
        }
        return [note for note, applies in notes.items() if applies]

    def first(self, episodes: int | None) -> Self:
        """The same result on its first episodes only."""
        return self if episodes == len(self.episodes) else replace(self, episodes=self.episodes.iloc[:episodes])

    def __str__(self) -> str:
        summary, objective = self.summary, self.metrics[self.objective]
        if not self.reference:
            parts = [f"return {summary['score']:.5g}, with no reference to compare it with"]
        elif math.isnan(summary["score"]):
            parts = [f"no score, as {self.out_of_reach or 'the reference earns nothing'}"]
        else:
            parts = [f"{summary['score']:.1%} of {self.reference.rpartition('-')[0] or self.reference}"]
        if "feasible" in summary:
            parts += [f"{objective.label[:1].lower()}{objective.label[1:]} {summary[self.objective]:.4g}"]
        if {"cost", "feasible"} <= summary.keys():  # only a task with constraints has one
            parts += [f"constraints met in {summary['feasible']:.1%} of slots"]
        notes = [f"{summary['episodes']} {self.split} episodes"]
        notes += [f"{summary['unsolved']} unsolved, which the score leaves out"] * bool(summary["unsolved"])
        return f"{self.agent} on {self.env_id}: {', '.join(parts)} ({'; '.join(notes + self.notes)})"

    def as_data(self) -> dict[str, Any]:
        """The result as JSON data."""
        return {
            "format": RESULT_FORMAT,
            **{each.name: getattr(self, each.name) for each in fields(self)},
            "problem": asdict(self.problem),
            "identity": asdict(self.identity),
            "metrics": {column: asdict(metric) for column, metric in self.metrics.items()},
            "episodes": self.episodes.to_dict("list"),
            "timeline": self.timeline and vars(self.timeline),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], source: Any = "This") -> Self:
        """The inverse of :meth:`as_data`, for data of any release."""
        import pandas as pd

        version = stored_format(data, RESULT_FORMAT, f"result ({source})")
        try:
            data = result_2(data) if version == 1 else {key: data[key] for key in data.keys() - {"format"}}
            parts = {
                "problem": ProblemRecord(**data["problem"]),
                "identity": AgentRecord(**data["identity"]),
                "metrics": {column: Metric(**metric) for column, metric in data["metrics"].items()},
                "episodes": pd.DataFrame({column: np.array(values) for column, values in data["episodes"].items()}),
                "timeline": data.get("timeline") and Timeline.from_data(data["timeline"]),
            }
            return cls(**data | parts)
        except (KeyError, TypeError) as error:
            raise ValueError(f"{source} is not a radio-gym result: {error}") from None

    def save(self, path: str | Path) -> None:
        """Write a JSON file that ``load`` and ``report`` read."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_json(Path(path), self.as_data())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a file that ``save`` wrote. It runs no code, and needs neither the env nor its data."""
        return cls.from_data(read_json(Path(path)), path)
