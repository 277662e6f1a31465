"""Scores the final weights of some of the leaderboard's runs, on more test episodes than it does.

Usage: python benchmarks/final_weights.py [FOLDER], after `radio-gym reproduce leaderboard --budget paper`
"""

import timing  # isort: skip

import sys
from pathlib import Path

import pandas as pd

import sb3_ext
from radio_bench.sweeps.reproduction import paper_figures

CASES = {"ISCPTDigital-v0": ["APG"], "ISCPTStructured-v0": ["LAMDDPG", "SAC"]}

folder, rows = Path(sys.argv[1] if sys.argv[1:] else "output/leaderboard"), []
for figure in paper_figures("leaderboard", "paper", list(CASES)):
    for name in CASES[figure.name]:
        runs = [sb3_ext.Run.open(folder / "cells" / cell.id / "run") for cell in figure.cells if cell.name == name]
        results = [run.evaluate(weights="final", episodes=500) for run in runs]
        solved = pd.DataFrame([result.episodes.query("solved > 0").mean() for result in results])
        seconds, scores = [result.training_s for result in results], solved["earned"] / solved["attainable"]
        median = solved.assign(seconds=seconds, score=scores).median()
        shares = median["score"], median["raw_rate"] / median["reference_raw_rate"], median["feasible"]
        rows.append((figure.name, name, f"{median['seconds']:.0f}", *(f"{100 * share:.1f}" for share in shares)))
timing.print_table(["Env", "Learner", "Seconds", "Score (%)", "Share of SDR's rate (%)", "Feasible (%)"], rows)
