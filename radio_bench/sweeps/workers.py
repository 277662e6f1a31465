"""Runs cells in processes of this machine."""

import multiprocessing
import os
import threading
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium as gym

from radio_bench.sweeps.cells import Outcome, run_cell
from radio_bench.sweeps.study import Cell
from radio_gym.registry import installed_suites

_SLOW_IMPORTS = ["pandas", "cvxpy", "radio_bench.training.sb3_training", "torch._dynamo", "torch.utils.tensorboard"]
"""Loaded once, before the workers fork."""


def packed_spec(cell: Cell) -> bytes:
    """The id's registration, for a worker that has not run the user's ``register``."""
    return cloudpickle.dumps(gym.spec(cell.problem.env_id))


def unpack_spec(cell: Cell, spec: bytes) -> None:
    """Register the id here too, unless importing its module does."""
    installed_suites()
    if ":" not in cell.env and cell.env not in gym.registry:
        found = cloudpickle.loads(spec)  # this may import the module that registers it
        gym.registry.setdefault(cell.env, found)


def _run_in_child(cell: Cell, spec: bytes, folder: Path) -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    unpack_spec(cell, spec)
    run_cell(cell, folder)


def run_locally(cells: Sequence[Cell], root: Path, workers: int) -> Iterator[Cell]:
    """Yields each cell as it ends. Each has a process, so that one that crashes takes no other with it."""
    context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload([__name__, *_SLOW_IMPORTS])
    waiting = list(reversed(cells))
    running: dict[Any, tuple[Cell, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                cell = waiting.pop()
                process = context.Process(target=_run_in_child, args=(cell, packed_spec(cell), root / cell.id))
                process.start()
                running[process.sentinel] = cell, process
            for sentinel in wait(list(running)):
                cell, process = running.pop(sentinel)
                process.join()
                if process.exitcode:
                    Outcome("failed", f"Its process ended with exit code {process.exitcode}").save(root / cell.id)
                yield cell
    finally:
        for _, process in running.values():
            process.kill()
