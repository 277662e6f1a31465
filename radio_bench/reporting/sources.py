"""Reads the results in sweep folders, run folders and files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from radio_bench.leaderboard import leaderboard
from radio_bench.migrations import sweep_2
from radio_bench.record import ProblemRecord
from radio_bench.results import Result
from radio_bench.storage import read_json, stored_format
from radio_bench.sweeps.cells import RESULT, RUN, VALIDATION, Outcome
from radio_bench.sweeps.study import SWEEP_FORMAT
from radio_bench.training.runs import Run, is_run_folder


@dataclass
class Entry:
    """A result, with what its source knows of it."""

    result: Result
    point: ProblemRecord
    """The problem that it shares with its rivals. A study may give one agent further arguments of its own."""
    swept: list[str] = field(default_factory=list)
    run: Run | None = None
    """The run whose curve is on this problem."""
    validation: Result | None = None
    """The same agent on the validation split."""
    shipped: bool = False
    note: str = ""
    """Where a study trained it, if the study says so."""

    @property
    def own_arguments(self) -> dict[str, Any]:
        """Where its problem differs from the point. A study's draw for each seed is no difference."""
        own = self.result.problem.differences(self.point)
        return {name: value for name, value in own.items() if (name, value) != ("channel_seed", self.result.seed)}


def as_sources(given: Any) -> list[Any]:
    """One source or several, as a list."""
    return [given] if isinstance(given, str | Path | Result | Run) else list(given)


def read_sources(sources: Iterable[Any], with_leaderboard: bool) -> tuple[list[Entry], list[str]]:
    """Every result in the sources, and what a reader must know of them."""
    entries: list[Entry] = []
    remarks: list[str] = []
    for source in sources:
        if isinstance(source, str | Path) and (index := Path(source, "sweep.json")).is_file():
            found, said = sweep_entries(Path(source), read_json(index))
            entries, remarks = entries + found, remarks + said
        else:
            entries.append(_entry(source))
    if with_leaderboard:
        env_ids = dict.fromkeys(entry.result.env_id for entry in entries) or [""]
        entries += [Entry(each, each.problem, shipped=True) for env_id in env_ids for each in leaderboard(env_id)]
    if not entries:
        raise ValueError(" ".join(["There are no results to report.", *remarks[:3]]))
    return entries, remarks


def _entry(source: Any) -> Entry:
    if isinstance(source, Entry):
        return source
    if isinstance(source, Run) or is_run_folder(source):
        run = source if isinstance(source, Run) else Run.open(source)
        result = run.evaluate()
        return Entry(result, result.problem, run=run if run.is_on(result.problem) else None)
    if not isinstance(source, Result):
        if not (isinstance(source, str | Path) and Path(source).is_file()):
            raise FileNotFoundError(f"{source} is not a sweep folder, a run folder or a result file")
        source = Result.load(source)
    return Entry(source, source.problem)


def sweep_entries(folder: Path, index: Mapping[str, Any]) -> tuple[list[Entry], list[str]]:
    """The finished cells of a sweep, and what a reader must know of it."""
    version = stored_format(index, SWEEP_FORMAT, f"sweep ({folder})")
    homes = {cell["id"]: folder / "cells" / Path(cell["id"]).name for cell in index["cells"]}
    if version == 1:
        index = sweep_2(
            index, {key: read_json(home / RESULT) for key, home in homes.items() if (home / RESULT).exists()}
        )
    points = {key: ProblemRecord(**point) for key, point in index["points"].items()}
    entries, remarks = [], []
    if index["scale_thresholds"]:
        remarks.append("The thresholds are scaled at each point, so that they are as hard as the defaults.")
    for cell in index["cells"]:
        home = homes[cell["id"]]
        outcome = Outcome.of(home) or Outcome("unchanged")
        if outcome.status == "out of reach":
            remarks.append(f"{cell['label']} was not trained. {outcome.message}.")
        elif outcome.status == "failed" or not (home / RESULT).exists():
            remarks.append(f"{cell['label']} failed or has not run.")
        else:
            result = Result.load(home / RESULT).first(index["episodes"])
            # The cell's note says where it was trained, and says the same for every seed and point.
            settings = dict(result.identity.settings)
            is_at_home = settings.pop("trained on", None) is None
            result = replace(
                result, agent=cell["name"], identity=replace(result.identity, settings=settings, named=True)
            )
            entry = Entry(result, points[cell["point"]], index["swept"], note=cell.get("note", ""))
            if is_run_folder(home / RUN) and is_at_home:
                entry.run = Run.open(home / RUN)
            entry.validation = Result.load(home / VALIDATION) if (home / VALIDATION).exists() else None
            entries.append(entry)
    return entries, remarks
