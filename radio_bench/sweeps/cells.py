"""A cell's folder: whether it is up to date, and the work that brings it there."""

import contextlib
import os
import shutil
import sys
import time
import traceback
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from radio_bench import process
from radio_bench.fingerprint import names_a_file
from radio_bench.installation import MODEL_SOURCE, versions
from radio_bench.problem import Problem
from radio_bench.record import ProblemRecord
from radio_bench.results import RESULT_FORMAT, Result
from radio_bench.scoring.achievable import OutOfReach
from radio_bench.scoring.agents import as_player
from radio_bench.scoring.evaluation import score
from radio_bench.storage import read_json, write_json
from radio_bench.sweeps.study import Cell
from radio_bench.training.running import train_run
from radio_bench.training.runs import CHECKPOINT, Run, is_run_folder
from radio_bench.training.validation import Pruned
from radio_gym.data.files import file_hash

RESULT, VALIDATION, OUTCOME, RUN = "result.json", "validation.json", "outcome.json", "run"
_SLOW_FACTORY_S = 10.0
"""A factory that takes longer is taken to train, and is called again only if a file that it read has changed."""


@dataclass(frozen=True)
class Outcome:
    """How the last attempt at a cell ended."""

    status: Literal["ran", "unchanged", "out of reach", "failed"]
    message: str = ""
    """The error, or the constraint that is out of reach."""
    slow_factory_files: dict[str, str] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, folder: Path) -> Outcome | None:
        """What a cell's folder says, if anything."""
        return cls(**read_json(folder / OUTCOME)) if (folder / OUTCOME).exists() else None

    def save(self, folder: Path) -> None:
        """Write it into a cell's folder."""
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / OUTCOME, asdict(self))


def _current(path: Path, problem: ProblemRecord, episodes: int) -> dict[str, Any] | None:
    """A stored result, if scoring again would add nothing to it."""
    stored = read_json(path) if path.exists() else {}
    if stored.get("format") != RESULT_FORMAT or stored["versions"].get(MODEL_SOURCE) != versions()[MODEL_SOURCE]:
        return None
    same = ProblemRecord(**stored["problem"]).key == problem.key
    return stored if same and len(stored["episodes"]["episode"]) >= episodes else None


def current_result(cell: Cell, folder: Path) -> dict[str, Any] | None:
    """The cell's stored result, if it is all that the study asks for."""
    validation = replace(cell.problem, split="validation")
    if cell.validation_episodes and not _current(folder / VALIDATION, validation, cell.validation_episodes):
        return None
    return _current(folder / RESULT, cell.problem, cell.episodes)


def run_cell(cell: Cell, folder: Path) -> None:
    """Leave a result in the folder, or the reason why there is none. ``Outcome.of`` says which."""
    before = Outcome.of(folder)
    Outcome("failed", "It was interrupted", before.slow_factory_files if before else None).save(folder)
    try:
        problem = Problem(cell.env, cell.env_kwargs, cell.problem.split)
        if problem.record.key != cell.problem.key:
            raise ValueError(
                f"This worker's {problem.env_id} is not the study's: its code, data or reference differs. "
                "If you edited a module that was already imported, start Python again"
            )
        with process.one_thread():
            if cell.trained_in:
                outcome = _score_borrowed_run(cell, folder)
            else:
                outcome = _train(cell, folder) if cell.run else _score(cell, problem, folder, before)
    except OutOfReach as error:
        outcome = Outcome("out of reach", str(error))
    except Exception:
        outcome = Outcome("failed", traceback.format_exc())
    outcome.save(folder)


def _train(cell: Cell, folder: Path) -> Outcome:
    assert cell.run
    home = folder / RUN
    run = replace(Run.open(home), config=cell.run) if is_run_folder(home) else None
    if run and not _can_go_on(run):
        home.rename(home.with_name(f"outdated-run-{uuid.uuid4().hex[:8]}"))
        run = None
    if run is None or not run.finished:
        try:
            run = train_run(cell.run, home, floors=cell.floors)
        except Pruned:
            run = replace(Run.open(home), config=cell.run)
    run.evaluate(episodes=cell.episodes, split=cell.problem.split).save(folder / RESULT)
    (home / CHECKPOINT).unlink(missing_ok=True)  # that of a pruned run
    return Outcome("ran")


def borrow_run(cell: Cell, root: Path) -> None:
    """Copy the run of the cell's ``trained_in`` into its own folder, which is all that a worker may get to see."""
    assert cell.trained_in
    source, home = root / cell.trained_in.id / RUN, root / cell.id / RUN
    shutil.rmtree(home, ignore_errors=True)
    if is_run_folder(source) and Run.open(source).finished:
        shutil.copytree(source, home, ignore=shutil.ignore_patterns("tensorboard", ".*"))


def _score_borrowed_run(cell: Cell, folder: Path) -> Outcome:
    assert cell.run and cell.trained_in
    if not is_run_folder(folder / RUN):
        return Outcome("failed", f"It needs the run of {cell.trained_in.label}, which was not trained")
    run = replace(Run.open(folder / RUN), config=cell.run)
    level = run.evaluate(env_kwargs=cell.env_kwargs, episodes=cell.validation_episodes, split="validation")
    level.save(folder / VALIDATION)
    result = run.evaluate(env_kwargs=cell.env_kwargs, episodes=cell.episodes)
    result.save(folder / RESULT)
    return Outcome("ran", result.out_of_reach)


def _can_go_on(run: Run) -> bool:
    """A run from another release, or from before an edit to a shipped model, is kept only if nothing changed for it."""
    if not run.finished:
        return run.versions == versions()
    return run.versions.get(MODEL_SOURCE) == versions()[MODEL_SOURCE] or run.still_holds()


def _score(cell: Cell, problem: Problem, folder: Path, before: Outcome | None) -> Outcome:
    stored, files = current_result(cell, folder), before and before.slow_factory_files
    if stored and files is not None and files == _hashes(files):
        return Outcome("unchanged", stored["out_of_reach"], files)
    process.seed_generators(0)  # an agent that draws from them scores the same on any worker
    started = time.perf_counter()
    with _files_read() as paths:
        player = as_player(cell.agent, problem, batched=cell.batched)
    files = _hashes(paths) if cell.is_factory and time.perf_counter() - started > _SLOW_FACTORY_S else None
    if stored and stored["identity"]["weights"] == player.identity.weights:
        return Outcome("unchanged", stored["out_of_reach"], files)
    result: Result = replace(score(player, problem, cell.episodes), seed=cell.seed)
    if cell.validation_episodes:
        level = score(player, problem.on("validation"), cell.validation_episodes, timed=False)
        replace(level, seed=cell.seed).save(folder / VALIDATION)
    result.save(folder / RESULT)
    return Outcome("ran", result.out_of_reach, files)


def _hashes(paths: Any) -> dict[str, str]:
    return {path: file_hash(Path(path)) for path in paths if names_a_file(path)}


_listening: list[set[str]] = []


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if (
        _listening
        and event == "open"
        and isinstance(arguments[0], str)
        and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
    ):
        _listening[-1].add(os.path.abspath(arguments[0]))  # noqa: PTH100


@contextlib.contextmanager
def _files_read() -> Iterator[set[str]]:
    """The files outside the Python installation that the block opens for reading."""
    if not hasattr(_note_open, "added"):  # Python offers no way to take a hook out again
        sys.addaudithook(_note_open)
        _note_open.added = True  # type: ignore[attr-defined]
    paths: set[str] = set()
    _listening.append(paths)
    try:
        yield paths
    finally:
        _listening.pop()
        paths -= {path for path in paths if path.startswith((sys.prefix, sys.base_prefix)) or path.endswith(".pyc")}
