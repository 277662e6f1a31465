"""Runs cells in processes of this machine or on a Dask cluster. Both yield (cell, error or None)."""

import io
import multiprocessing
import os
import shutil
import tempfile
import threading
import traceback
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sb3_ext.bench.evaluation import score_agent
from sb3_ext.bench.runs import Run
from sb3_ext.bench.storage import read_json, replacing, write_json
from sb3_ext.bench.study import Cell
from sb3_ext.bench.suites import make_task
from sb3_ext.bench.training import train_run

RESULT, ERROR = "result.json", "error.txt"
Outcomes = Iterator[tuple[Cell, str | None]]

_ONE_CELL_A_PROCESS = threading.Lock()
"""Training uses the process's global random generators, which two threads would share."""


def run_cell(cell: Cell, folder: Path) -> None:
    """Leave a result in the folder, or the reason why there is none."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ERROR).unlink(missing_ok=True)
    try:
        with threadpool_limits(1):
            if cell.run is None:
                np.random.seed(0)  # an agent that draws from it scores the same on any worker
                result = score_agent(
                    cell.agent, cell.env, cell.env_kwargs, episodes=cell.episodes, batched=cell.batched
                )
            else:
                home = folder / "run"
                finished = (home / "run.json").exists() and Run.open(home).finished
                run = Run.open(home) if finished else train_run(cell.run, home)
                result = run.evaluate(episodes=cell.episodes)
        replace(result, seed=cell.seed).save(folder / RESULT)
    except Exception:
        (folder / ERROR).write_text(traceback.format_exc(), encoding="utf-8")


def _outcome(cell: Cell, folder: Path, otherwise: str) -> tuple[Cell, str | None]:
    if (folder / RESULT).exists():
        return cell, None
    return cell, (folder / ERROR).read_text(encoding="utf-8") if (folder / ERROR).exists() else otherwise


def _run_in_child(cell: Cell, folder: Path) -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    run_cell(cell, folder)


def run_locally(cells: Sequence[Cell], root: Path, workers: int) -> Outcomes:
    """A process for each cell, so that one that crashes takes no other with it."""
    context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload([__name__, "pandas", "cvxpy", "torch._dynamo", "torch.utils.tensorboard"])
    waiting = list(reversed(cells))
    running: dict[Any, tuple[Cell, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                cell = waiting.pop()
                process = context.Process(target=_run_in_child, args=(cell, root / cell.id))
                process.start()
                running[process.sentinel] = cell, process
            for sentinel in wait(list(running)):
                cell, process = running.pop(sentinel)
                process.join()
                yield _outcome(cell, root / cell.id, f"Its process ended with exit code {process.exitcode}")
    finally:
        for _, process in running.values():
            process.kill()


def _run_remotely(cell: Cell, data: dict[str, bytes]) -> bytes:
    """Run a cell with no shared disk: data files arrive as bytes, and its folder returns as a zip."""
    with _ONE_CELL_A_PROCESS, tempfile.TemporaryDirectory() as scratch:
        paths = {name: str(Path(scratch, name + Path(cell.env_kwargs[name]).suffix)) for name in data}
        for name, path in paths.items():
            Path(path).write_bytes(data[name])
        run = cell.run and cell.run.model_copy(update={"env_kwargs": cell.run.env_kwargs | paths})
        folder = Path(scratch, "cell")
        run_cell(replace(cell, env_kwargs=cell.env_kwargs | paths, run=run), folder)
        for stored in folder.rglob("*.json"):
            _rename_paths(stored, {name: cell.env_kwargs[name] for name in data})
        return Path(shutil.make_archive(str(folder), "zip", folder)).read_bytes()


def _rename_paths(stored: Path, paths: dict[str, str]) -> None:
    contents = read_json(stored)
    contents.get("config", contents)["env_kwargs"].update(paths)
    write_json(stored, contents)


def _unpack(archive: bytes, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # only an unfinished attempt at this same cell
    folder.mkdir()
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        files.extractall(folder, [name for name in files.namelist() if name != RESULT])
        if RESULT in files.namelist():  # last, since it marks the cell as finished
            with replacing(folder / RESULT) as scratch:
                scratch.write_bytes(files.read(RESULT))


def run_on_dask(cells: Sequence[Cell], root: Path, scheduler: str) -> Outcomes:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ValueError('A scheduler needs Dask: pip install ".[dask]" in the radio-gym checkout') from None

    with Client(scheduler, set_as_default=False) as client:
        sent: dict[str, Any] = {}
        pending = {}
        for cell in cells:
            names = make_task(cell.env, cell.env_kwargs).config.file_hashes()
            for path in {cell.env_kwargs[name] for name in names} - sent.keys():
                sent[path] = client.submit(bytes, Path(path).read_bytes(), pure=False)
            data = {name: sent[cell.env_kwargs[name]] for name in names}
            pending[client.submit(_run_remotely, cell, data, pure=False)] = cell
        for future in as_completed(list(pending), loop=client.loop):
            cell = pending.pop(future)
            try:
                _unpack(future.result(), root / cell.id)
            except Exception as error:  # such as a worker that died
                yield cell, repr(error)
            else:
                yield _outcome(cell, root / cell.id, "The worker returned nothing")
            future.release()
