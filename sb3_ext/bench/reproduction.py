"""The shipped studies: each paper's figures, and the leaderboard."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from radio_gym.settings import unknown_name
from sb3_ext.bench.presets import merged
from sb3_ext.bench.study import Cell, Study, cells_of
from sb3_ext.bench.sweeps import SweepOutcome, run_cells

_STUDIES = files("sb3_ext.bench") / "studies"


@dataclass(frozen=True)
class PaperFigure:
    name: str
    title: str
    study: Study
    cells: list[Cell]
    show: list[str]


def paper_figures(name: str, budget: str, only: Sequence[str] = (), seeds: int | None = None) -> list[PaperFigure]:
    """A file's ``figures`` are studies. They share its ``common`` keys, its ``agents`` and one of its ``budgets``."""
    known = [path.name.removesuffix(".toml") for path in _STUDIES.iterdir()]
    if name not in known:
        raise ValueError(unknown_name("study", name, known))
    contents = tomllib.loads((_STUDIES / f"{name}.toml").read_text("utf-8"))
    if budget not in contents["budgets"]:
        raise ValueError(unknown_name("budget", budget, contents["budgets"]))
    for figure in set(only) - contents["figures"].keys():
        raise ValueError(unknown_name("figure", figure, contents["figures"]))
    sizes = contents["budgets"][budget] | ({} if seeds is None else {"seeds": list(range(seeds))})
    steps = sizes.pop("timesteps", {})

    def entry(agent: str) -> dict[str, Any]:
        table = {"agent": agent, "name": agent} | contents["agents"].get(agent, {})
        return table | ({"timesteps": steps[table["agent"]]} if table["agent"] in steps else {})

    def figure_of(key: str) -> PaperFigure:
        table = merged(contents["common"] | sizes, contents["figures"][key])
        title, show = table.pop("title"), table.pop("show")
        study = Study.parse(table | {"agents": [entry(agent) for agent in table["agents"]]})
        return PaperFigure(key, title, study, cells_of(study, Path()), show)

    return [figure_of(key) for key in contents["figures"] if key in only or not only]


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
    """Run ``"ehsr"``, ``"iscpt"`` or ``"leaderboard"``, and write a report for each figure into ``out / budget``.

    Figures share their cells, and a second call runs only what is missing.
    """
    from sb3_ext.bench.reporting.gather import sweep_entries
    from sb3_ext.bench.reporting.page import write_report

    chosen, out = paper_figures(study, budget, [str(each) for each in figures], seeds), Path(out)
    cells = [cell for figure in chosen for cell in figure.cells]
    outcome = run_cells(cells, out, None, workers, scheduler, progress_bar)
    for figure in chosen:
        entries, remarks = sweep_entries(out, figure.study.index(figure.cells))
        if entries:
            remarks = [f"{figure.title}.", f"From: radio-gym reproduce {study} --budget {budget}", *remarks]
            write_report(entries, out / budget / f"figure-{figure.name}", figure.show, remarks)
    return outcome
