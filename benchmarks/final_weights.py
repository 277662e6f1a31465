"""Scores the final weights of the leaderboard's runs, where the leaderboard itself shows their best ones.

Usage: python benchmarks/final_weights.py [FOLDER], after `radio-gym reproduce leaderboard --budget paper`
"""

import timing  # isort: skip

import sys
from pathlib import Path

import numpy as np

import sb3_ext
from radio_bench.sweeps.reproduction import paper_figures

LEARNERS = {
    "EHSRBlind-v0": ["APG"],
    "ISCPT-v0": ["LAMDDPG", "APG", "PPO, BeamPlan"],
    "ISCPTDigital-v0": ["LAMDDPG", "PPO, BeamPlan"],
    "ISCPTStructured-v0": ["APG"],
    "ISCPTSmall-v0": ["PPO"],
}


def rows(folder="output/leaderboard"):
    for figure in paper_figures("leaderboard", "paper", list(LEARNERS)):
        for name in LEARNERS[figure.name]:
            runs = [Path(folder, "cells", cell.id, "run") for cell in figure.cells if cell.name == name]
            scores = [100 * sb3_ext.Run.open(run).evaluate(weights="final").summary["score"] for run in runs]
            yield f"`{figure.name}`", name, f"{np.median(scores):.1f}", f"{min(scores):.1f}"


header = ["Env", "Learner", "Median score (%)", "Worst seed"]
timing.publish("final weights", header, rows(*sys.argv[1:]), "results.md")
