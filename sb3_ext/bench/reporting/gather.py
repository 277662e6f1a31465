"""Collects results from sweeps, run folders and files, and groups the repeats of each experiment."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sb3_ext.bench.agents import is_run_folder
from sb3_ext.bench.leaderboard import leaderboard
from sb3_ext.bench.results import Result
from sb3_ext.bench.runs import Run
from sb3_ext.bench.storage import read_json
from sb3_ext.bench.study import SWEEP_FORMAT
from sb3_ext.bench.suites import make_config, suite_of
from sb3_ext.bench.workers import RESULT
from sb3_ext.common.saving import check_format


@dataclass
class Entry:
    result: Result
    point: dict[str, Any]
    """The env arguments that set the problem."""
    swept: list[str] = field(default_factory=list)
    run: Run | None = None


@dataclass
class Group:
    """One agent on one problem, once for each training seed."""

    env_id: str
    point: dict[str, Any]
    swept: list[str]
    agent: str
    results: list[Result] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    setting: str = ""
    """The arguments in which its problem differs from others in the report."""

    @property
    def title(self) -> str:
        return f"{self.env_id}, {self.setting}" if self.setting else self.env_id

    @cached_property
    def terms(self) -> list[str]:
        """For each result, all that determines its channels and its reference."""
        suite = suite_of(self.env_id)
        return [
            json.dumps([each.reference, suite.of_the_problem(_in_full(each, each.env_kwargs))]) for each in self.results
        ]


def _in_full(result: Result, arguments: dict[str, Any]) -> dict[str, Any]:
    """With the defaults filled in, an argument that is spelt out equals one that is left out."""
    return make_config(result.env_id, arguments | {"split": result.split}).described()


def _own_entry(result: Result, run: Run | None = None) -> Entry:
    return Entry(result, suite_of(result.env_id).of_the_problem(result.env_kwargs), run=run)


def sweep_entries(folder: Path, index: dict[str, Any]) -> tuple[list[Entry], list[str]]:
    """The finished cells of a sweep, and what a reader must know of it."""
    check_format(f"sweep ({folder})", index.get("format"), SWEEP_FORMAT)
    entries, remarks = [], []
    if index["scale_thresholds"]:
        remarks.append("The thresholds are scaled to each power, number of antennas and number of devices.")
    for cell in index["cells"]:
        home = folder / "cells" / Path(cell["id"]).name
        if (home / RESULT).exists():
            result = replace(Result.load(home / RESULT), agent=cell["name"])
            run = Run.open(home / "run") if is_run_folder(home / "run") else None
            entries.append(Entry(result, cell["point"], cell["swept"], run))
        else:
            remarks.append(f"{cell['label']} failed or has not run.")
    return entries, remarks


def _entries(source: Any, remarks: list[str]) -> Iterator[Entry]:
    if isinstance(source, Entry):
        yield source
    elif isinstance(source, Result):
        yield _own_entry(source)
    elif isinstance(source, Run) or is_run_folder(source):
        run = source if isinstance(source, Run) else Run.open(source)
        yield _own_entry(run.evaluate(), run)
    elif (Path(source) / "sweep.json").is_file():
        entries, found = sweep_entries(Path(source), read_json(Path(source) / "sweep.json"))
        remarks += found
        yield from entries
    elif Path(source).is_file():
        yield _own_entry(Result.load(source))
    else:
        raise FileNotFoundError(f"{source} is not a sweep folder, a run folder or a result file")


def _text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def gather(sources: Iterable[Any], with_leaderboard: bool = False) -> tuple[list[Group], list[str]]:
    """The groups, problem by problem, and what a reader must know of them."""
    remarks: list[str] = []
    entries = [entry for source in sources for entry in _entries(source, remarks)]
    if with_leaderboard:
        env_ids = dict.fromkeys(entry.result.env_id for entry in entries) or [None]
        entries += [_own_entry(result) for env_id in env_ids for result in leaderboard(env_id)]
    if not entries:
        raise ValueError("There are no results to report")
    groups: dict[str, Group] = {}
    for entry in entries:
        result = entry.result
        point = _in_full(result, entry.point)
        key = json.dumps([result.env_id, point, result.agent], sort_keys=True)
        group = groups.setdefault(key, Group(result.env_id, point, entry.swept, result.agent))
        _check_repeat(group, result)
        group.results.append(result)
        group.runs += [entry.run] if entry.run else []
    for env_id in {group.env_id for group in groups.values()}:
        _name_settings([group for group in groups.values() if group.env_id == env_id])
    order = {title: place for place, title in enumerate(dict.fromkeys(group.title for group in groups.values()))}
    return sorted(groups.values(), key=lambda group: order[group.title]), remarks


def _check_repeat(group: Group, result: Result) -> None:
    for other in group.results:
        same_terms = (len(other.episodes), other.reference, other.timesteps) == (
            len(result.episodes),
            result.reference,
            result.timesteps,
        )
        if not same_terms or (result.seed is not None and other.seed == result.seed):
            raise ValueError(
                f"Two results for {result.agent!r} on {result.env_id} are not repeats of one experiment: they "
                "share a seed, or differ in episodes, reference or training steps. Give them different names"
            )


def _name_settings(groups: list[Group]) -> None:
    """Name each problem by the swept arguments, and by more only where those leave two alike."""
    names = list(dict.fromkeys(name for group in groups for name in group.swept))

    def count(keys: Iterable[str]) -> int:
        return len({json.dumps([group.point[key] for key in keys]) for group in groups})

    for name in groups[0].point:
        if count([*names, name]) > count(names):
            names.append(name)
    for group in groups:
        group.swept = names
        group.setting = ", ".join(f"{name}={_text(group.point[name])}" for name in names)
