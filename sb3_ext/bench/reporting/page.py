"""Writes a report's files, and the page that gathers them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd

from radio_gym.settings import unknown_name
from sb3_ext.bench.reporting import figures, shown, tables, text
from sb3_ext.bench.reporting.gather import gather

_HEADING = "# radio-gym report\n"
_SCORES = (
    "The score is the mean of rate × feasible over that of the reference solver, on the draws that it solves. "
    "Brackets hold 95% intervals across training seeds: Student's t for the mean, a bootstrap for the "
    "interquartile mean (IQM)."
)
_COMPARISONS = "Differences in score on the same episodes. The 95% intervals count both seeds and episodes."
_TIMINGS = "A decision's time is its share of a batch, where the agent takes batches."


def write_report(
    sources: Iterable[Any], out: Path, show: Sequence[str], notes: Sequence[str] = (), with_leaderboard: bool = False
) -> Path:
    page = out / "report.md"
    ours = page.is_file() and page.read_text(encoding="utf-8").startswith(_HEADING)
    if out.exists() and any(out.iterdir()) and not ours:
        raise FileExistsError(f"{out} holds files that are not a report. Choose another folder")
    groups, remarks = gather(sources, with_leaderboard)
    remarks = [*notes, *remarks]
    scores, comparisons, timings = tables.scores(groups), tables.comparisons(groups), tables.timings(groups)
    known = [name for name in figures.LABELS if name in scores or name == "actions"]
    for name in set(show) - set(known):
        raise ValueError(unknown_name("figure to show", name, known))
    out.mkdir(parents=True, exist_ok=True)
    page.write_text(_HEADING, encoding="utf-8")
    parts = [_HEADING, f"Problems: {text.markdown_text('; '.join(tables.by_problem(groups)))}.\n"]
    parts += ["".join(f"- {text.markdown_text(remark)}\n" for remark in remarks)] * bool(remarks)
    parts += _table(out, "scores", _SCORES, scores, shown.scores(scores))
    text.write_csv(tables.episodes(groups), out / "episodes.csv")
    parts += ["Every figure above follows from [episodes.csv](episodes.csv).\n", "## Figures\n"]
    counts: Counter[str] = Counter()
    with mpl.rc_context(figures.STYLE):
        for plot in figures.plots(groups, scores, show):
            counts[plot.kind] += 1
            name = f"{plot.kind}-{counts[plot.kind]}"
            plot.save(out / name)
            text.write_csv(plot.rows, out / f"{name}.csv")
            parts.append(f"![{text.markdown_text(plot.title)}]({name}.png)\n\n[PDF]({name}.pdf), [CSV]({name}.csv)\n")
    if len(comparisons):
        parts += _table(out, "comparisons", _COMPARISONS, comparisons, shown.comparisons(comparisons))
    parts += _table(out, "timings", _TIMINGS, timings, shown.timings(timings))
    page.write_text("\n".join(parts), encoding="utf-8")
    return page


def _table(out: Path, name: str, caption: str, data: pd.DataFrame, columns: pd.DataFrame) -> list[str]:
    text.write_csv(data, out / f"{name}.csv")
    (out / f"{name}.md").write_text(text.markdown(columns), encoding="utf-8")
    (out / f"{name}.tex").write_text(text.latex(columns), encoding="utf-8")
    return [
        f"## {name.capitalize()}\n",
        f"{caption}\n",
        text.markdown(columns),
        f"[LaTeX]({name}.tex), [CSV]({name}.csv)\n",
    ]
