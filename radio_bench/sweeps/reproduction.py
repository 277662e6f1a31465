"""The studies that ship with each suite: its paper's figures, and its part of the leaderboard."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radio_bench.installation import suite_files
from radio_bench.sweeps.running import SweepOutcome, run_cells
from radio_bench.sweeps.study import Cell, Study, cells_of
from radio_bench.training.presets import merged, read_toml
from radio_gym.settings import unknown_name


@dataclass(frozen=True)
class PaperFigure:
    """One figure of a shipped study."""

    name: str
    title: str
    study: Study
    cells: list[Cell]
    show: list[str] | None
    suite_folder: Path


def paper_figures(name: str, budget: str, only: Sequence[str] = (), seeds: int | None = None) -> list[PaperFigure]:
    """The figures in every suite's ``studies/NAME.toml``."""
    paths = suite_files("studies/*.toml")
    if not (files := {path: read_toml(path) for path in paths if path.stem == name}):
        raise ValueError(unknown_name("study", name, {path.stem for path in paths}))
    known = [figure for contents in files.values() for figure in contents["figures"]]
    for figure in set(only) - set(known):
        raise ValueError(unknown_name("figure", figure, known))
    return [
        figure
        for path, contents in files.items()
        for figure in _figures(contents, path.parent, budget, only or known, seeds)
    ]


def tuned_file(studies: Path, figure: str, agent: str) -> Path:
    """Where a suite keeps the ``best.json`` of a search. If it is there, it takes the place of the agent's preset."""
    return studies / "tuned" / figure / f"{re.sub(r'\W+', '-', agent.lower())}.json"


def _figures(
    contents: dict[str, Any], home: Path, budget: str, chosen: Sequence[str], seeds: int | None
) -> Iterator[PaperFigure]:
    """A file's ``figures`` are studies. They share its ``common`` keys, its ``agents`` and one of its ``budgets``."""
    if budget not in contents["budgets"]:
        raise ValueError(unknown_name("budget", budget, contents["budgets"]))
    sizes = contents["budgets"][budget] | ({} if seeds is None else {"seeds": list(range(seeds))})
    steps = sizes.pop("timesteps", {})

    def entry(agent: str, figure: str) -> dict[str, Any]:
        table = {"agent": agent, "name": agent} | contents["agents"].get(agent, {})
        budget = {"timesteps": steps[table["agent"]]} if table["agent"] in steps else {}
        tuned = tuned_file(home, figure, agent)
        return table | budget | ({"agent": str(tuned)} if tuned.exists() else {})

    for key in filter(chosen.__contains__, contents["figures"]):
        table = merged(contents["common"] | sizes, contents["figures"][key])
        title, show = table.pop("title"), table.pop("show", None)
        study = Study.parse(table | {"agents": [entry(agent, key) for agent in table["agents"]]})
        yield PaperFigure(key, title, study, cells_of(study, home), show, home.parent)


def reproduce(
    study: str,
    out: str | Path,
    budget: str = "quick",
    figures: Sequence[str] = (),
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress_bar: bool = False,
) -> SweepOutcome:
    """Run a shipped study, and write a report for each figure into ``out / budget``.

    Figures share their cells, and a second call runs only what is missing.
    """
    from radio_bench.reporting.page import write_report
    from radio_bench.reporting.sources import sweep_entries

    chosen, out = paper_figures(study, budget, [str(each) for each in figures], seeds), Path(out)
    cells = [cell for figure in chosen for cell in figure.cells]
    outcome = run_cells(cells, out, None, workers, scheduler, progress_bar)
    for figure in chosen:
        entries, remarks = sweep_entries(out, figure.study.index(figure.cells))
        if entries:
            remarks = [f"{figure.title}.", f"From: radio-gym reproduce {study} --budget {budget}", *remarks]
            write_report(entries, out / budget / f"figure-{figure.name}", figure.show, remarks)
    return outcome
