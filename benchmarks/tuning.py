"""`tune` against the best of as many random settings: SAC from a wide space, scored on test episodes.

Usage: python benchmarks/tuning.py FOLDER [--env ID] [--trials N] [--seeds N] [--timesteps N]

Neither search sees the preset's values for what it varies. tune's time includes confirming its finalists.
"""

import timing  # isort: skip

import argparse
import json
from pathlib import Path

import numpy as np

import sb3_ext
from radio_bench.reporting.stats import mean_interval

WIDE = {
    "arguments": {
        "learning_rate": {"low": 1e-5, "high": 3e-2, "log": True, "falls_to": 0},
        "tau": {"low": 1e-3, "high": 0.5, "log": True},
        "gamma": [0.5, 0.8, 0.9, 0.95, 0.99, 0.999],
        "batch_size": [32, 64, 128, 256, 512],
        "ent_coef": ["auto_0.001", "auto_0.01", "auto_0.1", "auto"],
        "target_entropy": [0.0, -1.0, -2.0, -4.0, -8.0],
        "policy_kwargs": {"net_arch": [[16, 16], [64, 64], [128, 128]]},
    }
}
SEARCHES = {"tune": {}, "random": {"sampler": "random", "prune": False, "finalists": 0}}


def row(name, options):
    home, steps = options.folder / name, {"timesteps": options.timesteps} if options.timesteps else {}
    search = {"space": WIDE, "trials": options.trials, "try_preset": False, "seeds": min(options.seeds, 3)}
    tuned = sb3_ext.tune("sac", options.env, out=home / "search", **search | SEARCHES[name] | steps)
    # The training times are stored, so a search that was resumed counts in full.
    stored = json.loads((home / "search/tune.json").read_text())
    seconds = sum(each["seconds"] for each in stored["trials"] + stored["confirmations"])
    study = home / "study.toml"
    study.write_text(f'env = "{options.env}"\nagents = ["search/best.json"]\nseeds = {list(range(options.seeds))}\n')
    sb3_ext.sweep(study, home / "runs")
    scores = np.array(
        [100 * sb3_ext.Result.load(each).summary["score"] for each in home.glob("runs/cells/*/result.json")]
    )
    interval = "{:.1f} ({:.1f} to {:.1f})".format(scores.mean(), *mean_interval(scores))
    return name, interval, f"{seconds:.0f}", (tuned.trials["status"] == "pruned").sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--env", default="EHSRFar-v0")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=5, help="for each winner's test score")
    parser.add_argument("--timesteps", type=int, help="in place of the preset's")
    given = parser.parse_args()
    header = ["Search", "Test score (%)", "Seconds of training", "Trials pruned"]
    timing.print_table(header, (row(name, given) for name in SEARCHES))
