"""Gives each learner of an id's leaderboard the same search, and keeps the winning settings with the suite's studies.

Usage: python benchmarks/fair_leaderboard.py FOLDER ID [LEARNER ...]

It passes over a learner that has such settings already, and one that scores zero. `radio-gym reproduce leaderboard`
then trains with them, and benchmarks/leaderboard.py ships the results.
"""

import timing  # noqa: F401  # isort: skip

import shutil
import sys
from pathlib import Path

import numpy as np

import sb3_ext
from radio_bench.sweeps.reproduction import paper_figures, tuned_file
from radio_bench.training.presets import trains

BUDGET = {"trials": 10, "finalists": 2, "seeds": 2}
"""For all ids, that takes about 8 hours of one core."""
ZERO_SCORE = 0.005


def scores_zero(env_id, name):
    shipped = [each.summary["score"] for each in sb3_ext.leaderboard(env_id) if each.agent == f"{name} (shipped)"]
    return bool(shipped) and np.mean(shipped) < ZERO_SCORE


def main(folder, env_id, *only):
    [figure] = paper_figures("leaderboard", "paper", [env_id])
    for entry in figure.study.agents:
        kept = tuned_file(figure.suite_folder / "studies", env_id, entry.label)
        is_wanted = trains(entry.agent) and (not only or entry.label in only)
        if is_wanted and not kept.exists() and not scores_zero(env_id, entry.label):
            out = Path(folder, env_id, kept.stem)
            tuned = sb3_ext.tune(entry.agent, env_id, out=out, env_kwargs=entry.env_kwargs, **BUDGET, **entry.training)
            print(entry.label, tuned.trials.to_string(), sep="\n", flush=True)
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(tuned.file, kept)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
