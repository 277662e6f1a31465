"""Tunes every learner of the leaderboard with the same number of trials, and reports the winners on test episodes.

Usage: python benchmarks/fair_leaderboard.py FOLDER [--hours H] [--only TEXT] [--timesteps N] [--plan]

The number of trials is the most that fits into the core-hours, going by the shipped training times and as if nothing
were pruned. A learner whose shipped score is zero gets none, and stays as it is. Run it again to resume. It leaves
a FOLDER/ID/report for each id, and ships nothing.
"""

import timing  # noqa: F401  # isort: skip

import argparse
import sys
from pathlib import Path

import numpy as np
from gymnasium.wrappers import FlattenObservation, FrameStackObservation

import sb3_ext
from radio_bench.sweeps.reproduction import paper_figures
from radio_bench.sweeps.running import run_cells
from radio_bench.sweeps.study import AgentEntry, cells_of
from radio_bench.training.presets import trains

FINALISTS, FRESH_SEEDS = 2, 2
ZERO_SCORE = 0.005
FRAMES = 8
"""As long as LAMDDPG's window."""
WITH_MEMORY = {
    "EHSRBlind-v0": [
        AgentEntry(agent="ppo", name="RecurrentPPO", algorithm="sb3_contrib:RecurrentPPO"),
        AgentEntry(agent="sac", name="SAC, stacked frames", wrappers=["fair_leaderboard:stacked"]),
    ]
}
UNTIMED_FACTOR = 3
"""A learner with no shipped time is taken to need this many times the id's slowest."""


def stacked(env):
    return FlattenObservation(FrameStackObservation(env, FRAMES))


def worth_tuning(figure):
    """The id's learners, each with the seconds of one run."""
    shipped = {}
    for result in sb3_ext.leaderboard(figure.name):
        shipped.setdefault(result.agent.removesuffix(" (shipped)"), []).append(result)
    slowest = max(result.training_s or 0 for results in shipped.values() for result in results)
    for entry in [*figure.study.agents, *WITH_MEMORY.get(figure.name, ())]:
        if entry.label not in shipped and trains(entry.agent):
            yield entry, UNTIMED_FACTOR * slowest
        elif trains(entry.agent) and np.mean([each.summary["score"] for each in shipped[entry.label]]) > ZERO_SCORE:
            yield entry, np.mean([each.training_s for each in shipped[entry.label]])


def tune_and_report(figure, entries, trials, options):
    home, agents = options.folder.resolve() / figure.name, {entry.label: entry for entry in figure.study.agents}
    steps = {"timesteps": options.timesteps} if options.timesteps else {}
    for entry in entries:
        shared = entry.training | {"env_kwargs": entry.env_kwargs} | steps
        budget = {"trials": trials, "finalists": FINALISTS, "seeds": FRESH_SEEDS, "progress_bar": True}
        tuned = sb3_ext.tune(entry.agent, figure.name, out=home / entry.label, **budget, **shared)
        agents[entry.label] = AgentEntry(agent=str(tuned.file), name=entry.label)
    if options.only:
        agents = {entry.label: agents[entry.label] for entry in entries}
    study = figure.study.model_copy(update={"agents": list(agents.values())})
    cells = cells_of(study, home)
    run_cells(cells, home / "runs", study.index(cells), workers=None, scheduler=None, progress_bar=True)
    print(sb3_ext.report(home / "runs", home / "report"))


def main(options):
    learners = {
        figure.name: (
            figure,
            [each for each in worth_tuning(figure) if options.only in f"{figure.name} {each[0].label}"],
        )
        for figure in paper_figures("leaderboard", "paper", seeds=options.seeds)
    }
    timed = [each for _, found in learners.values() for each in found]
    if not timed:
        sys.exit(f"No id and learner has {options.only!r} in its name")
    trials = (
        options.trials or int(3600 * options.hours / sum(seconds for _, seconds in timed)) - FINALISTS * FRESH_SEEDS
    )
    if trials < 1:
        sys.exit(f"{options.hours} core-hours are too few for {len(timed)} learners")
    print(f"{trials} trials for each of {len(timed)} learners")
    for figure, found in learners.values():
        print(f"{figure.name}: {'; '.join(entry.label for entry, _ in found)}")
        if found and not options.plan:
            tune_and_report(figure, [entry for entry, _ in found], trials, options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hours", type=float, default=8, help="core-hours for all the searches")
    parser.add_argument("--trials", type=int, help="in place of what the hours allow")
    parser.add_argument("--only", default="", help='a part of "ID LEARNER", such as "Blind-v0 SAC"')
    parser.add_argument("--seeds", type=int, default=5, help="for each winner's test score")
    parser.add_argument("--timesteps", type=int, help="in place of the presets'")
    parser.add_argument("--plan", action="store_true", help="only say what would be tuned")
    main(parser.parse_args())
