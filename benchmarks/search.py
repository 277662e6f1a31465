"""`search` beside the exact solvers and published figures, on test channels.

Usage: python benchmarks/search.py [--ris FILE.npz]

The file holds the 100 channels behind Fig. 4 of Guo, Liang, Chen and Larsson, as examples/ris reads them. With it, the
table replaces the one in docs/search.md.
"""

import timing  # isort: skip

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch  # noqa: F401  (search loads it, and that second is no draw's)

EXAMPLES = Path(__file__).parent.parent / "examples"
sys.path += [str(EXAMPLES), str(EXAMPLES / "ris")]

import band_assignment  # noqa: E402, F401
import gym_ris  # noqa: E402, F401

import gym_ehsr  # noqa: E402, F401
import gym_iscpt  # noqa: E402
from radio_gym.references import SEARCH, reference_for  # noqa: E402
from radio_gym.registry import make_task  # noqa: E402

SEEDS = range(100)
PERFECT = {"csi_error_variance": 0, "horizon": 1}


def earned(reference, task):
    """The mean of objective × feasible in each episode, NaN where there is no solution, and the CPU ms for one."""
    start = time.process_time()
    played = reference.play(task, SEEDS)
    return played.prod(-1).mean(0), 1e3 * (time.process_time() - start) / len(SEEDS)


def beside_the_reference(label, env_id, **arguments):
    task = make_task(env_id, split="test", **arguments)
    reference = reference_for(task)
    (ours, ms), (theirs, _) = earned(SEARCH, task), earned(reference, task)
    ours, theirs = np.nan_to_num(ours[~np.isnan(theirs)]), theirs[~np.isnan(theirs)]
    peer = f"`{reference.name.rpartition('-')[0]}`, which solves {len(theirs)}"
    return label, peer, f"{ours.sum() / theirs.sum():.2%}", f"{(ours / theirs).min():.2%}", f"{ms:,.0f}"


def beside_the_paper(label, nats, **arguments):
    ours, ms = earned(SEARCH, make_task("RIS-v0", split="test", horizon=1, **arguments))
    return label, f"The authors' {nats} nats", f"{ours.mean() / nats:.2%} ({ours.mean():.4f} nats)", "", f"{ms:,.0f}"


def sized(antennas, devices):
    sizes = {"num_antennas": antennas, "num_devices": devices}
    label = f"The same with {antennas} antennas and {devices} devices"
    return partial(
        beside_the_reference, label, "ISCPTDigital-v0", **PERFECT, **sizes, **gym_iscpt.scaled_thresholds(**sizes)
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--ris", type=Path)
channels = parser.parse_args().ris
cases = [
    partial(beside_the_reference, "`ISCPTDigital-v0`, perfect CSI", "ISCPTDigital-v0", **PERFECT),
    sized(8, 3),
    sized(32, 8),
    partial(beside_the_reference, "`ISCPTDigital-v0`, with its CSI error", "ISCPTDigital-v0"),
    partial(beside_the_reference, "`EHSR-v0`", "EHSR-v0"),
    partial(beside_the_reference, "`EHSRDeadline-v0`", "EHSRDeadline-v0"),
    partial(beside_the_reference, "7 links pick among 3 bands", "BandAssignment-v0"),
]
if channels:
    cases += [
        partial(beside_the_paper, "`RIS-v0` on the paper's channels", 0.9351, channels=channels),
        partial(beside_the_paper, "The same with no surface", 0.5813, channels=channels, num_elements=0),
    ]
show = partial(timing.publish, "search", page="search.md") if channels else timing.print_table
show(["Problem", "Peer", "Share of the peer", "In the worst draw", "ms a draw"], (case() for case in cases))
