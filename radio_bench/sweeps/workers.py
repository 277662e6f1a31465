"""Runs cells in processes of this machine."""

import contextlib
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import cloudpickle
import gymnasium as gym

from radio_bench.sweeps.cells import Outcome, run_cell
from radio_bench.sweeps.study import Cell
from radio_gym.registry import installed_suites

_SLOW_IMPORTS = ["pandas", "radio_bench.training.sb3_training", "torch._dynamo", "torch.utils.tensorboard"]
"""Loaded once, before the workers fork."""
_LONG_CELL_S = 10.0
"""A cell that trains, or takes longer than this, may leave much behind. The next one gets a new process."""


def packed_spec(cell: Cell) -> bytes:
    """The id's registration, for a worker that has not run the user's ``register``."""
    return cloudpickle.dumps(gym.spec(cell.problem.env_id))


def unpack_spec(cell: Cell, spec: bytes) -> None:
    """Register the id here too, unless importing its module does."""
    installed_suites()
    if ":" not in cell.env and cell.env not in gym.registry:
        found = cloudpickle.loads(spec)  # this may import the module that registers it
        gym.registry.setdefault(cell.env, found)


def _context(for_training: bool) -> Any:
    """Workers that train are forked from one process that has torch loaded. Others start sooner on their own."""
    if os.name == "nt" or not for_training:
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_SLOW_IMPORTS])
    return context


def prepare_for_training() -> None:
    """Begin the workers' imports in the background, while this process checks a study."""
    if _context(for_training=True).get_start_method() == "forkserver":
        from multiprocessing import forkserver  # Windows has none

        forkserver.ensure_running()


def _serve(parent: Connection) -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    os.environ["OMP_NUM_THREADS"] = "1"  # for a library that a cell loads after run_cell has limited the others
    while job := parent.recv():
        cell, spec, folder = job
        unpack_spec(cell, spec)
        run_cell(cell, folder)
        parent.send("done")


class _Worker:
    """A process that runs one cell at a time."""

    def __init__(self, context: Any) -> None:
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,))
        self.process.start()
        theirs.close()

    def begin(self, cell: Cell, folder: Path) -> None:
        self.cell, self._folder, self._began = cell, folder, time.monotonic()
        with contextlib.suppress(ConnectionError):  # conclude() reports that it died
            self.connection.send((cell, packed_spec(cell), folder))

    def conclude(self) -> bool:
        """Take note of how its cell ended, and say whether it can take another."""
        with contextlib.suppress(EOFError, ConnectionError):
            if self.connection.poll() and self.connection.recv():
                return self.cell.run is None and time.monotonic() - self._began < _LONG_CELL_S
        self.process.join()
        Outcome("failed", f"Its process ended with exit code {self.process.exitcode}").save(self._folder)
        return False

    def dismiss(self) -> None:
        with contextlib.suppress(ConnectionError):
            self.connection.send(None)
        self.process.join()
        self.connection.close()


def run_locally(cells: Sequence[Cell], root: Path, workers: int) -> Iterator[Cell]:
    """Yields each cell as it ends. A cell that crashes takes only its own process with it."""
    context, waiting = _context(any(cell.run for cell in cells)), list(reversed(cells))
    busy: list[_Worker] = []
    idle: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                cell = waiting.pop()
                busy.append(idle.pop() if idle else _Worker(context))
                busy[-1].begin(cell, root / cell.id)
            ready = wait([each for worker in busy for each in (worker.connection, worker.process.sentinel)])
            for worker in [each for each in busy if each.connection in ready or each.process.sentinel in ready]:
                if worker.conclude() and len(waiting) > len(idle):
                    idle.append(worker)
                else:
                    worker.dismiss()
                busy.remove(worker)
                yield worker.cell
    finally:
        for worker in busy + idle:
            worker.process.kill()
