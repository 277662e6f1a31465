"""Running a study into a folder, and only what is not there yet."""

import contextlib
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from radio_bench.storage import write_json
from radio_bench.sweeps.cells import RUN, Outcome, borrow_run, current_result
from radio_bench.sweeps.cluster import run_on_dask
from radio_bench.sweeps.study import Cell, Study, cells_of
from radio_bench.sweeps.workers import prepare_for_training, run_locally
from radio_bench.training.presets import is_settings_file, learner_names, read_toml
from radio_bench.training.runs import Run


@dataclass(frozen=True)
class SweepOutcome:
    """What became of a study's cells."""

    ran: int
    skipped: int
    failures: dict[str, str]
    """The error of each cell that failed. A rerun tries these again."""
    out_of_reach: dict[str, str] = field(default_factory=dict)
    """The constraint in the way of each cell whose problem no method can solve. Nothing was trained there."""


def sweep(
    study: str | Path,
    out: str | Path,
    workers: int | None = None,
    scheduler: str | None = None,
    progress_bar: bool = False,
) -> SweepOutcome:
    """Run a TOML study on ``workers`` local cores (default: all), or on the Dask cluster at ``scheduler``."""
    settings = Study.parse(read_toml(study))
    if (home := str(Path(study).resolve().parent)) not in sys.path:
        sys.path.append(home)  # modules are found beside the study, as its data files are
    if not scheduler and any(each.agent in learner_names() or is_settings_file(each.agent) for each in settings.agents):
        prepare_for_training()
    cells = cells_of(settings, Path(study).parent)
    return run_cells(cells, Path(out), settings.index(cells), workers, scheduler, progress_bar)


def run_cells(
    cells: Sequence[Cell],
    out: Path,
    index: dict[str, Any] | None,
    workers: int | None,
    scheduler: str | None,
    progress_bar: bool,
) -> SweepOutcome:
    """Bring each cell's folder under ``out`` up to date."""
    if workers is not None and (workers < 1 or scheduler):
        raise ValueError(f"workers={workers}: expected at least 1, and no scheduler")
    cells = [*(cell.trained_in for cell in cells if cell.trained_in), *cells]
    # Of cells that are the same but for how much they ask, the one that asks most runs.
    asking = sorted(cells, key=lambda cell: (cell.episodes, cell.validation_episodes))
    root, distinct = out.resolve() / "cells", {cell.id: cell for cell in [*cells, *asking]}.values()
    root.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=5):
            _adopt_runs(distinct, root)
            if index:
                write_json(out / "sweep.json", index)
            due = [cell for cell in distinct if _is_due(cell, root / cell.id)]
            due.sort(key=lambda cell: cell.run is None)  # long cells first, so that the cores end together
            ending = _ending(due, root, workers, scheduler)
            attempted = {cell.id for cell in tqdm(ending, total=len(due), disable=not progress_bar, unit="cell")}
    except Timeout:
        raise FileExistsError(f"Another sweep is running in {out}") from None
    outcomes = [(cell, Outcome.of(root / cell.id) or Outcome("unchanged")) for cell in distinct]
    statuses = [outcome.status if cell.id in attempted else "unchanged" for cell, outcome in outcomes]
    return SweepOutcome(
        ran=statuses.count("ran"),
        skipped=statuses.count("unchanged"),
        failures={cell.label: each.message for cell, each in outcomes if each.status == "failed"},
        out_of_reach={cell.label: each.message for cell, each in outcomes if each.status != "failed" and each.message},
    )


def _ending(cells: Sequence[Cell], root: Path, workers: int | None, scheduler: str | None) -> Iterator[Cell]:
    """Yields each cell as it ends. Those that borrow a run wait for all the others."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def run(some: list[Cell]) -> Iterator[Cell]:
        return run_on_dask(some, root, scheduler) if scheduler else run_locally(some, root, workers or cores)

    yield from run([cell for cell in cells if not cell.trained_in])
    if borrowers := [cell for cell in cells if cell.trained_in]:
        for cell in borrowers:
            borrow_run(cell, root)
        yield from run(borrowers)


def _is_due(cell: Cell, folder: Path) -> bool:
    """What a factory returns may have changed with any file, so a worker looks at it again."""
    outcome = Outcome.of(folder)
    return cell.is_factory or outcome is None or outcome.status == "failed" or not current_result(cell, folder)


def _adopt_runs(cells: Collection[Cell], root: Path) -> None:
    """Another release may have given a finished run another id. It moves to today's, and is not trained again."""
    wanted = {cell.id.rpartition("-")[2]: cell for cell in cells if cell.run and not (root / cell.id).exists()}
    ours, kinds = (
        {cell.id for cell in cells},
        {(c.run.algorithm, c.seed, c.run.timesteps) for c in wanted.values() if c.run},
    )
    for path in root.glob(f"*/{RUN}/final.safetensors") if wanted else ():
        if path.parents[1].name in ours:
            continue
        with contextlib.suppress(ValueError, OSError):  # such as a run whose data is gone
            run = Run.open(path.parent)
            if (run.config.algorithm, run.config.seed, run.config.timesteps) not in kinds or not run.is_unchanged():
                continue
            if cell := wanted.pop(run.trusted_config().with_defaults().key(), None):
                path.parents[1].rename(root / cell.id)
