"""Ships the results of `radio-gym reproduce leaderboard --budget paper` with the package, and writes their tables.

Usage: python benchmarks/leaderboard.py [FOLDER]
"""

import timing  # isort: skip

import sys
from pathlib import Path

from sb3_ext.bench.leaderboard import ship
from sb3_ext.bench.reporting import shown, tables
from sb3_ext.bench.reporting.gather import gather, sweep_entries
from sb3_ext.bench.reproduction import paper_figures

folder = Path(sys.argv[1] if sys.argv[1:] else "output/leaderboard")
for figure in paper_figures("leaderboard", "paper"):
    entries, missing = sweep_entries(folder, figure.study.index(figure.cells))
    if missing:
        sys.exit("\n".join(missing))
    ship(figure.name, [entry.result for entry in entries])
    groups = sorted(gather(entries)[0], key=lambda group: -tables.scores([group])["score"][0])
    scores = tables.scores(groups)
    table = shown.scores(scores).drop(columns=["IQM (%)", "Seeds", "Unsolved"], errors="ignore")
    budgets = zip(scores["timesteps"], tables.timings(groups)["training_s"], strict=True)
    table.insert(
        len(table.columns) - 1, "Training", [f"{n:,.0f} steps, {s:.0f} s" if n > 0 else "" for n, s in budgets]
    )
    timing.publish(figure.name, table.columns, table.to_numpy(), "leaderboard.md")
