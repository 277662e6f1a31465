"""Writes the tables of docs/leaderboard.md, docs/choose-an-id.md and the README from the shipped results.

Usage: python benchmarks/leaderboard.py [FOLDER]

With the folder of a `radio-gym reproduce leaderboard --budget paper`, it first ships each agent that is finished
there, in place of its old results.
"""

import timing  # isort: skip

import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from radio_bench.leaderboard import read_shipped, ship
from radio_bench.reporting import shown, tables
from radio_bench.reporting.grouping import groups_of
from radio_bench.reporting.sources import read_sources, sweep_entries
from radio_bench.sweeps.reproduction import paper_figures

PURPOSES = {
    "EHSR-v0": "The paper's energy management",
    "EHSRDeadline-v0": "Spending a battery by a known time",
    "EHSRBlind-v0": "Memory, since reports are late or lost",
    "EHSRFar-v0": "Choosing the slots to send in, on harvest alone",
    "ISCPT-v0": "The paper's beams of constant modulus",
    "ISCPTDigital-v0": "Any beams, on the paper's system",
    "ISCPTStructured-v0": "Steering zero forcing, with 12 numbers",
    "ISCPTHybrid-v0": "Beams from few RF chains",
    "ISCPTSmall-v0": "Raw beams that a plain network can learn",
}
SIMPLE_RULES = ["constant", "threshold", "zero_plan", "regularized_zf", "maximum_ratio", "greedy", "random"]
OURS = ["LAMDDPG", "APG"]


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


def headlines(results):
    """The best simple rule, the best of SB3's learners, ours, and the best learner, each as (agent, percent)."""
    rows = pd.DataFrame([(each.agent, 100 * each.summary["score"], bool(each.timesteps)) for each in results])
    scores, learners = rows.groupby(0)[1].mean(), rows[0][rows[2]].unique()
    theirs = [name for name in learners if not name.startswith(tuple(OURS))]
    choices = [[name for name in SIMPLE_RULES if name in scores], theirs, *([name] for name in OURS), learners]
    return [(scores[names].idxmax(), scores[names].max()) for names in choices]


def named(agent, percent):
    return f"{percent:.1f} ({f'`{agent}`' if agent in SIMPLE_RULES else agent})"


ids, readme = [], []
for figure in paper_figures("leaderboard", "paper"):
    path = figure.suite_folder / "shipped" / f"{figure.name}.json.gz"
    if sys.argv[1:]:
        ship_finished(figure, Path(sys.argv[1]), path)
    publish(figure.name, read_shipped(path))
    rule, theirs, *ours, best = headlines(read_shipped(path))
    ids.append((f"`{figure.name}`", PURPOSES[figure.name], named(*rule), named(*best)))
    readme.append((f"`{figure.name}`", named(*rule), named(*theirs), *(f"{percent:.1f}" for _, percent in ours)))
timing.publish("ids", ["Id", "What it tests", "The best simple rule", "The best learner"], ids, "choose-an-id.md")
timing.publish("headlines", ["Id", "The best simple rule", "The best of SB3", *OURS], readme, "../README.md")
