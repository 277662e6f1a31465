"""Writes a report's files, and the page that gathers them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd

from radio_bench.reporting import figures, shown, tables, text
from radio_bench.reporting.choosing import choose_on_validation
from radio_bench.reporting.folder import HEADING, PAGE, replacing_report, report_files
from radio_bench.reporting.grouping import Group, by_place, groups_of
from radio_bench.reporting.sources import read_sources
from radio_gym.settings import unknown_name

_SCORE = (
    "The score is what an agent earns as a share of what the reference earns, on the draws that the reference solves. "
    "A slot that misses a constraint earns nothing. The other figures are means over all draws. "
)
_RETURN = "Where there is no reference, an agent is scored by its return. "
_INTERVALS = "Brackets hold 95% intervals across training seeds. IQM is the interquartile mean."
_COMPARISONS = "Differences in score on the same episodes. The 95% intervals count both seeds and episodes."
_TIMINGS = "The time from one observation to one action, and the time for each slot when episodes are played together."


def write_report(
    sources: Iterable[Any],
    out: Path,
    show: Sequence[str] | None,
    notes: Sequence[str] = (),
    with_leaderboard: bool = False,
) -> Path:
    """Replace the report in ``out``, and return its page. ``notes`` stand at the top."""
    report_files(out)  # a wrong folder is refused before any run is scored
    entries, of_sources = read_sources(sources, with_leaderboard)
    groups, of_groups = groups_of(entries)
    groups, of_choices = choose_on_validation(groups)
    known = {"score", "actions", *(name for group in groups for name in group.first.shown_names)}
    for name in set(show or ()) - known:
        raise ValueError(unknown_name("figure to show", name, sorted(known)))
    with replacing_report(out) as scratch:
        body, of_figures = _write_body(groups, show, scratch)
        remarks = dict.fromkeys([*notes, *of_sources, *of_groups, *of_choices, *of_figures])
        parts = [HEADING, f"Problems: {text.markdown_text('; '.join(place.title() for place in by_place(groups)))}.\n"]
        parts += ["".join(f"- {text.markdown_text(remark)}\n" for remark in remarks)] * bool(remarks)
        (scratch / PAGE).write_text("\n".join(parts + body), encoding="utf-8")
    return out / PAGE


def _write_body(groups: Sequence[Group], show: Sequence[str] | None, out: Path) -> tuple[list[str], list[str]]:
    scores, comparisons, timings = tables.scores(groups), tables.comparisons(groups), tables.timings(groups)
    caption = _SCORE * any(scores["reference"]) + _RETURN * (not all(scores["reference"])) + _INTERVALS
    parts = _write_table(out, "scores", caption, scores, shown.scores(scores, groups))
    text.write_csv(tables.episodes(groups), out / "episodes.csv")
    parts += ["Every figure above follows from [episodes.csv](episodes.csv).\n", "## Figures\n"]
    counts: Counter[str] = Counter()
    remarks = []
    with mpl.rc_context(figures.STYLE):
        for plot in figures.plots(groups, scores, show):
            kind = re.sub(r"\W", "-", plot.kind)  # it may hold the name of an argument from a stored file
            counts[kind] += 1
            name = f"{kind}-{counts[kind]}"
            plot.save(out / name)
            text.write_csv(plot.rows, out / f"{name}.csv")
            parts.append(f"![{text.markdown_text(plot.title)}]({name}.png)\n\n[PDF]({name}.pdf), [CSV]({name}.csv)\n")
            remarks += plot.remarks
    if len(comparisons):
        parts += _write_table(out, "comparisons", _COMPARISONS, comparisons, shown.comparisons(comparisons))
    return parts + _write_table(out, "timings", _TIMINGS, timings, shown.timings(timings)), remarks


def _write_table(out: Path, name: str, caption: str, data: pd.DataFrame, columns: pd.DataFrame) -> list[str]:
    text.write_csv(data, out / f"{name}.csv")
    (out / f"{name}.md").write_text(text.markdown(columns), encoding="utf-8")
    (out / f"{name}.tex").write_text(text.latex(columns), encoding="utf-8")
    links = f"[LaTeX]({name}.tex), [CSV]({name}.csv)\n"
    return [f"## {name.capitalize()}\n", f"{caption}\n", text.markdown(columns), links]
