"""Writes a report's files, and the page that gathers them."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from radio_bench.reporting import figures, latex, parameters, shown, tables, text
from radio_bench.reporting.choosing import choose_on_validation
from radio_bench.reporting.compact import compact_tables
from radio_bench.reporting.folder import HEADING, PAGE, replacing_report, report_files
from radio_bench.reporting.grouping import Group, by_place, groups_of
from radio_bench.reporting.plots.canvas import Options, check_options, save_figure
from radio_bench.reporting.replays import NothingToDraw
from radio_bench.reporting.sources import read_sources

_SCORE = (
    "The score is what an agent earns as a share of what the reference earns, on the draws that the reference solves. "
    "A slot that misses a constraint earns nothing. The other figures are means over all draws. "
)
_RETURN = "Where there is no reference, an agent is scored by its return. "
_INTERVALS = "Brackets hold 95% intervals across training seeds. IQM is the interquartile mean."
_COMPARISONS = "Differences in score on the same episodes. The 95% intervals count both seeds and episodes."
_TIMINGS = "The time from one observation to one action, and the time for each slot when episodes are played together."
_PARAMETERS = "What was simulated. An argument that was swept has all its values."


def write_report(
    sources: Iterable[Any],
    out: Path,
    show: Sequence[str] | None,
    notes: Sequence[str] = (),
    with_leaderboard: bool = False,
    **options: Unpack[Options],
) -> Path:
    """Replace the report in ``out``, and return its page. ``notes`` stand at the top."""
    report_files(out)  # a wrong folder or option is refused before any run is scored
    check_options(options)
    entries, of_sources = read_sources(sources, with_leaderboard)
    groups, of_groups = groups_of(entries)
    groups, of_choices = choose_on_validation(groups)
    asked = None if show is None else figures.requests(show, groups)
    with replacing_report(out) as scratch:
        pictures, of_figures = _write_figures(groups, asked, scratch, options)
        body = _write_body(groups, pictures, scratch)
        remarks = dict.fromkeys([*notes, *of_sources, *of_groups, *of_choices, *of_figures])
        parts = [HEADING, f"Problems: {text.markdown_text('; '.join(place.title() for place in by_place(groups)))}.\n"]
        parts += ["".join(f"- {text.markdown_text(remark)}\n" for remark in remarks)] * bool(remarks)
        (scratch / PAGE).write_text("\n".join(parts + body), encoding="utf-8")
    return out / PAGE


def _write_figures(
    groups: Sequence[Group], asked: Sequence[figures.Request] | None, out: Path, options: Options
) -> tuple[list[str], list[str]]:
    """The page's lines for them, and what their reader must know."""
    parts: list[str] = []
    remarks: list[str] = []
    plans = list(figures.plans(groups, asked))
    for plan in plans:
        try:
            save_figure(plan.draw(**options | {"off_screen": True, "remarks": remarks}), out / plan.name)
        except NothingToDraw as error:
            remarks.append(f"{plan.title}: no figure. {error}.")
        else:
            title, name = text.markdown_text(plan.title), plan.name
            parts.append(f"![{title}]({name}.png)\n\n{title}: [PDF]({name}.pdf), [CSV]({name}.csv)\n")
    if any(each.kind == "tradeoff" for each in set(asked or ()) - {plan.request for plan in plans}):
        remarks.append("A trade-off has a point for each value of a swept argument, and these results have none.")
    return parts, remarks


def _write_body(groups: Sequence[Group], pictures: list[str], out: Path) -> list[str]:
    scores, comparisons, timings = tables.scores(groups), tables.comparisons(groups), tables.timings(groups)
    caption = _SCORE * any(scores["reference"]) + _RETURN * (not all(scores["reference"])) + _INTERVALS
    parts = _section(out, "scores", caption, scores, shown.scores(scores, groups))
    links = []
    for number, (table, remark) in enumerate(compact_tables(groups, comparisons), 1):
        _write_table(out, f"compact-{number}", table, latex.narrow(table, remark))
        links.append(f"[compact-{number}.tex](compact-{number}.tex)")
    text.write_labelled_numbers(tables.episodes(groups), out / "episodes.csv")
    parts += [f"For one column of a paper: {', '.join(links)}.\n"]
    parts += ["Every figure above follows from [episodes.csv](episodes.csv).\n", "## Figures\n", *pictures]
    if len(comparisons):
        parts += _section(out, "comparisons", _COMPARISONS, comparisons, shown.comparisons(comparisons))
    parts += _section(out, "timings", _TIMINGS, timings, shown.timings(timings))
    simulation, learners = parameters.simulation(groups), parameters.learners(groups)
    parts += _section(out, "parameters", _PARAMETERS, simulation, shown.without_lone_env(simulation), latex.narrow)
    if len(learners):
        table = shown.without_lone_env(learners)
        _write_table(out, "learners", table, latex.narrow(table))
        parts.append("Each learner's settings are in [learners.tex](learners.tex), and in `learners.md`.\n")
    return parts


def _section(
    out: Path,
    name: str,
    caption: str,
    data: pd.DataFrame,
    columns: pd.DataFrame,
    as_latex: Callable[[pd.DataFrame], str] = latex.wide,
) -> list[str]:
    text.write_csv(data, out / f"{name}.csv")
    markdown = _write_table(out, name, columns, as_latex(columns))
    return [f"## {name.capitalize()}\n", f"{caption}\n", markdown, f"[LaTeX]({name}.tex), [CSV]({name}.csv)\n"]


def _write_table(out: Path, name: str, columns: pd.DataFrame, tex: str) -> str:
    markdown = text.markdown(columns)
    (out / f"{name}.md").write_text(markdown, encoding="utf-8")
    (out / f"{name}.tex").write_text(tex, encoding="utf-8")
    return markdown
