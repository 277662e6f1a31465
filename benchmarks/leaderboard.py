"""Writes the tables of docs/leaderboard.md from the shipped results.

Usage: python benchmarks/leaderboard.py [FOLDER]

With the folder of a `radio-gym reproduce leaderboard --budget paper`, it first ships each agent that is finished
there, in place of its old results.
"""

import timing  # isort: skip

import sys
from collections import Counter
from pathlib import Path

from radio_bench.leaderboard import read_shipped, ship
from radio_bench.reporting import shown, tables
from radio_bench.reporting.grouping import groups_of
from radio_bench.reporting.sources import read_sources, sweep_entries
from radio_bench.sweeps.reproduction import paper_figures


def ship_finished(figure, folder, path):
    found = [entry.result for entry in sweep_entries(folder, figure.study.index(figure.cells))[0]]
    wanted, counts = Counter(cell.name for cell in figure.cells), Counter(result.agent for result in found)
    old = read_shipped(path) if path.exists() else []
    sources = {agent: found if counts[agent] == count else old for agent, count in wanted.items()}
    ship(path, [result for agent, results in sources.items() for result in results if result.agent == agent])
    print(f"{figure.name}: shipped anew {', '.join(agent for agent in wanted if sources[agent] is found) or 'nothing'}")


def publish(env_id, results):
    groups = groups_of(read_sources(results, with_leaderboard=False)[0])[0]
    groups.sort(key=lambda group: -tables.scores([group])["score"][0])
    scores = tables.scores(groups)
    table = shown.scores(scores, groups).drop(columns=["IQM (%)", "Seeds", "Unsolved"], errors="ignore")
    if (scores["feasible"] < 1).any():
        table.insert(3, "Raw rate", scores["raw_rate"].map("{:#.4g}".format).replace("nan", ""))
    budgets = zip(scores["timesteps"], tables.timings(groups)["training_s"], strict=True)
    training = [f"{steps:,.0f} steps, {seconds:.0f} s" if steps > 0 else "" for steps, seconds in budgets]
    table.insert(len(table.columns) - 1, "Training", training)
    timing.publish(env_id, table.columns, table.to_numpy(), "leaderboard.md")


for figure in paper_figures("leaderboard", "paper"):
    path = figure.suite_folder / "shipped" / f"{figure.name}.json.gz"
    if sys.argv[1:]:
        ship_finished(figure, Path(sys.argv[1]), path)
    publish(figure.name, read_shipped(path))
