"""The table of docs/beams.md, on test channels.

Usage: python benchmarks/beams.py [FOLDER], after `radio-gym reproduce leaderboard --budget paper`
"""

import timing  # isort: skip

import sys
from pathlib import Path

import numpy as np

import sb3_ext
from radio_bench.sweeps.reproduction import paper_figures

LEARNERS = ["LAMDDPG", "APG", "PPO, BeamPlan"]


def learners(folder="output/leaderboard"):
    """The final weights of each learner whose runs are all in the folder."""
    for figure in paper_figures("leaderboard", "paper", ["ISCPT-v0", "ISCPTDigital-v0"]):
        for name in LEARNERS:
            runs = [Path(folder, "cells", cell.id, "run") for cell in figure.cells if cell.name == name]
            if runs and all((run / "final.safetensors").exists() for run in runs):
                results = [sb3_ext.Run.open(run).evaluate(weights="final") for run in runs]
                scores = [100 * result.summary["score"] for result in results]
                budget = f"{results[0].timesteps:,} steps, {np.median([each.training_s for each in results]):.0f} s"
                yield f"`{figure.name}`", name, f"{np.median(scores):.1f}", f"{min(scores):.1f}", budget
        untrained = sb3_ext.evaluate("zero_plan", figure.name).summary["score"]
        yield f"`{figure.name}`", "Untrained", f"{100 * untrained:.1f}", "", ""


header = ["Env", "Agent", "Score (%)", "Worst seed", "Training"]
timing.publish("learners", header, learners(*sys.argv[1:]), "beams.md")
