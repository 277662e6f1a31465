"""Running a study into a folder, and only what is not there yet."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from sb3_ext.bench.presets import read_toml
from sb3_ext.bench.storage import write_json
from sb3_ext.bench.study import Cell, Study, cells_of
from sb3_ext.bench.workers import RESULT, run_locally, run_on_dask


@dataclass(frozen=True)
class SweepOutcome:
    ran: int
    skipped: int
    failures: dict[str, str]
    """The error of each cell that failed. A rerun tries these again."""


def sweep(
    study: str | Path,
    out: str | Path,
    workers: int | None = None,
    scheduler: str | None = None,
    progress_bar: bool = False,
) -> SweepOutcome:
    """Run a TOML study on ``workers`` local cores (default: all), or on the Dask cluster at ``scheduler``."""
    settings = Study.parse(read_toml(study))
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
    if workers is not None and (workers < 1 or scheduler):
        raise ValueError(f"workers={workers}: expected at least 1, and no scheduler")
    root, distinct = out.resolve() / "cells", {cell.id: cell for cell in cells}.values()
    root.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=5):
            if index:
                write_json(out / "sweep.json", index)
            missing = [cell for cell in distinct if not (root / cell.id / RESULT).exists()]
            missing.sort(key=lambda cell: cell.run is None)  # long cells first, so that the cores end together
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            outcomes = (
                run_on_dask(missing, root, scheduler) if scheduler else run_locally(missing, root, workers or cores)
            )
            shown = tqdm(outcomes, total=len(missing), disable=not progress_bar, unit="cell")
            failures = {str(cell): error for cell, error in shown if error}
    except Timeout:
        raise FileExistsError(f"Another sweep is running in {out}") from None
    return SweepOutcome(len(missing) - len(failures), len(distinct) - len(missing), failures)
