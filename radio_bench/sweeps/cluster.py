"""Runs cells on a Dask cluster, with no shared disk: data files and the cell's folder travel as bytes."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from radio_bench import names
from radio_bench.fingerprint import names_a_file
from radio_bench.installation import own_packages, source_hash, versions
from radio_bench.storage import read_json, replacing, write_json
from radio_bench.sweeps.cells import OUTCOME, RESULT, RUN, VALIDATION, Outcome, run_cell
from radio_bench.sweeps.study import Cell
from radio_bench.sweeps.workers import packed_spec, unpack_spec
from radio_bench.training.runs import CHECKPOINT, Run, is_run_folder

Files = dict[str, bytes]

_ONE_CELL_A_PROCESS = threading.Lock()
"""Training uses the process's global random generators, which two threads would share."""


def _release() -> str:
    return f"{versions()['radio-gym']} (source {source_hash(own_packages())[:8]})"


def _packed(folder: Path) -> Files:
    """A checkpoint stays where it was made, since loading one runs code."""
    paths = [path for path in folder.rglob("[!.]*") if path.is_file() and path.name != CHECKPOINT]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: Files, folder: Path) -> None:
    # The files that say that something is finished come last.
    for name in sorted(files, key=lambda name: (name == OUTCOME, name == RESULT, name.endswith("final.safetensors"))):
        if not (path := folder / name).resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{name} lies outside the cell's folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(files[name])


def _data_files(cell: Cell) -> set[str]:
    tables = [cell.env_kwargs, cell.run.train_env_kwargs if cell.run else {}]
    return {value for _, value in names.leaves(tables) if names_a_file(value)}


def _run_remotely(cell: Cell, release: str, spec: bytes, data: Files, before: Files) -> Files:
    if release != _release():
        raise ValueError(f"This worker has radio-gym {_release()}, and the study {release}. Install the same on both")
    with _ONE_CELL_A_PROCESS, tempfile.TemporaryDirectory() as scratch:
        here = {path: os.path.join(scratch, str(number), Path(path).name) for number, path in enumerate(data)}  # noqa: PTH118
        _unpack({here[path]: contents for path, contents in data.items()}, Path(scratch))
        folder = Path(scratch, "cell")
        _unpack(before, folder)
        unpack_spec(cell, spec)
        env_kwargs = names.with_texts_changed(cell.env_kwargs, lambda text: here.get(text, text))
        run_cell(replace(cell, env_kwargs=env_kwargs, run=cell.run and cell.run.with_files_at(here)), folder)
        _name_files_as(folder, {there: path for path, there in here.items()})
        return _packed(folder)


def _name_files_as(folder: Path, paths: Mapping[str, str]) -> None:
    for stored in filter(Path.exists, (folder / RESULT, folder / VALIDATION)):
        write_json(stored, names.with_texts_changed(read_json(stored), lambda text: paths.get(text, text)))


def run_on_dask(cells: Sequence[Cell], root: Path, scheduler: str) -> Iterator[Cell]:
    """Yields each cell as it ends."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ValueError('A scheduler needs Dask: pip install ".[dask]" in the radio-gym checkout') from None

    with Client(scheduler, set_as_default=False) as client:
        paths = {path for cell in cells for path in _data_files(cell)}
        sent = {path: client.submit(bytes, Path(path).read_bytes(), pure=False) for path in paths}
        pending, release = {}, _release()
        for cell in cells:
            data, before = {path: sent[path] for path in _data_files(cell)}, _packed(root / cell.id)
            pending[client.submit(_run_remotely, cell, release, packed_spec(cell), data, before, pure=False)] = cell
        for future in as_completed(list(pending), loop=client.loop):
            cell = pending.pop(future)
            try:
                _unpack(future.result(), root / cell.id)
                if cell.run and is_run_folder(home := root / cell.id / RUN) and (run := Run.open(home)).key:
                    replace(run, config=cell.run).written()  # with the data where it lies here
            except Exception as error:  # such as a worker that died
                Outcome("failed", repr(error)).save(root / cell.id)
            future.release()
            yield cell
