"""Scores the final weights of the leaderboard's runs, where the leaderboard itself shows their best ones.

Usage: python benchmarks/final_weights.py [FOLDER], after `radio-gym reproduce leaderboard --budget paper`
"""

import timing  # isort: skip

import sys
from pathlib import Path

import numpy as np

import sb3_ext
from radio_bench.sweeps.reproduction import paper_figures

LEARNERS = ["LAMDDPG", "APG"]
RIVALS = {
    "ISCPT-v0": ["PPO, BeamPlan", "SAC, BeamPlan"],
    "ISCPTDigital-v0": ["PPO, BeamPlan", "SAC, BeamPlan"],
    "ISCPTSmall-v0": ["PPO"],
}


def rows(folder="output/leaderboard"):
    """For each learner whose runs are all in the folder."""
    for figure in paper_figures("leaderboard", "paper"):
        for name in LEARNERS + RIVALS.get(figure.name, []):
            runs = [Path(folder, "cells", cell.id, "run") for cell in figure.cells if cell.name == name]
            if all((run / "final.safetensors").exists() for run in runs):
                scores = [100 * sb3_ext.Run.open(run).evaluate(weights="final").summary["score"] for run in runs]
                yield f"`{figure.name}`", name, f"{np.median(scores):.1f}", f"{min(scores):.1f}"


header = ["Env", "Learner", "Median score (%)", "Worst seed"]
timing.publish("final weights", header, rows(*sys.argv[1:]), "results.md")
