"""A scored agent: a row an episode, and the summary that follows from the rows."""

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sb3_ext.bench.storage import read_json, write_json
from sb3_ext.common.saving import check_format

if TYPE_CHECKING:
    import pandas as pd

RESULT_FORMAT = 1


@dataclass
class Result:
    agent: str
    env_id: str
    env_kwargs: dict[str, Any]
    split: str
    reference: str
    """The solver behind the score, and its version."""
    uses: str
    """What the agent had beyond observations and rewards; empty if nothing."""
    seen_channels: bool
    """True if training meets the same channels, so that the score says nothing about new ones."""
    episodes: "pd.DataFrame" = field(repr=False)
    """``solved`` is the share of the episode's slots that the reference solves. The other figures are means
    over those slots, or over all slots if there are none."""
    decision_s: float = 0.0
    """Seconds in the agent for each action, in batches where the agent takes them."""
    seed: int | None = None
    """The training seed. Reports take results that differ only in it as repeats of one experiment."""
    timesteps: int | None = None
    training_s: float | None = None

    @property
    def summary(self) -> dict[str, Any]:
        """Means over the draws that the reference solves. ``unsolved`` counts the episodes it does not."""
        solved = self.episodes["solved"].to_numpy()
        figures = self.episodes.drop(columns=["episode", "solved"])
        weights = solved if solved.any() else np.ones_like(solved)
        means = {name: float(np.average(values, weights=weights)) for name, values in figures.items()}
        reference = means["reference_feasible_rate"]
        return {
            "score": means["feasible_rate"] / reference if reference > 0 else math.nan,
            **means,
            "episodes": len(solved),
            "unsolved": int((solved == 0).sum()),
            "decision_s": self.decision_s,
        }

    def __str__(self) -> str:
        summary = self.summary
        notes = [f"{summary['episodes']} {self.split} episodes"]
        notes += [f"{summary['unsolved']} left out as unsolved"] * bool(summary["unsolved"])
        notes += [f"uses {self.uses}"] * bool(self.uses) + ["seen channels"] * self.seen_channels
        return (
            f"{self.agent} on {self.env_id}: {summary['score']:.1%} of {self.reference.rpartition('-')[0]}, "
            f"rate {summary['mean_rate']:.3f}, constraints met in {summary['feasible']:.1%} of slots "
            f"({'; '.join(notes)})"
        )

    def as_data(self) -> dict[str, Any]:
        data = {each.name: getattr(self, each.name) for each in fields(self)}
        return {"format": RESULT_FORMAT, **data, "episodes": self.episodes.to_dict("list")}

    @classmethod
    def from_data(cls, data: dict[str, Any], source: Any = "This") -> Self:
        import pandas as pd

        data = dict(data)
        check_format(f"result ({source})", data.pop("format", None), RESULT_FORMAT)
        try:
            return cls(**data | {"episodes": pd.DataFrame(data["episodes"])})
        except (KeyError, TypeError) as error:
            raise ValueError(f"{source} is not a radio-gym result: {error}") from None

    def save(self, path: str | Path) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_json(Path(path), self.as_data())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        return cls.from_data(read_json(Path(path)), path)
