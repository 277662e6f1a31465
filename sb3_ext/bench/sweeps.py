"""Running a study into a folder, and only what is not there yet."""

import os
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm.auto import tqdm

from sb3_ext.bench.presets import read_toml
from sb3_ext.bench.storage import write_json
from sb3_ext.bench.study import Study, cells_of
from sb3_ext.bench.workers import RESULT, run_locally, run_on_dask

SWEEP_FORMAT = 1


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
    if workers is not None and (workers < 1 or scheduler):
        raise ValueError(f"workers={workers}: expected at least 1, and no scheduler")
    settings = Study.parse(read_toml(study))
    cells, out = cells_of(settings, Path(study).parent), Path(out).resolve()
    root = out / "cells"
    root.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=5):
            index = [
                {
                    "id": cell.id,
                    "name": cell.name,
                    "label": str(cell),
                    "point": cell.point,
                    "swept": list(cell.swept),
                }
                for cell in cells
            ]
            write_json(
                out / "sweep.json",
                {"format": SWEEP_FORMAT, "scale_thresholds": settings.scale_thresholds, "cells": index},
            )
            missing = list({cell.id: cell for cell in cells if not (root / cell.id / RESULT).exists()}.values())
            missing.sort(key=lambda cell: cell.run is None)  # long cells first, so that the cores end together
            cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            outcomes = (
                run_on_dask(missing, root, scheduler) if scheduler else run_locally(missing, root, workers or cores)
            )
            shown = tqdm(outcomes, total=len(missing), disable=not progress_bar, unit="cell")
            failures = {str(cell): error for cell, error in shown if error}
    except Timeout:
        raise FileExistsError(f"Another sweep is running in {out}") from None
    return SweepOutcome(len(missing) - len(failures), len(cells) - len(missing), failures)
