"""Time for a beamforming decision: the solvers by size, their slowest draws, and BeamPolicy beside them.

Usage: python benchmarks/solver_speed.py [slow-peers]
"""

import timing  # isort: skip

import sys
from collections import Counter
from functools import cache, partial
from itertools import starmap

import gymnasium as gym
import numpy as np

import gym_iscpt
import sb3_ext
from gym_iscpt import solvers

DRAWS = 40
VARIANTS = {"guess=False": partial(solvers.sdr, guess=False), "reduce=False": partial(solvers.sdr, reduce=False)}


@cache
def problems(count, devices, antennas):
    sizes = {"num_devices": devices, "num_antennas": antennas}
    return drawn(count, csi_error_variance=0, **sizes, **gym_iscpt.scaled_thresholds(**sizes))


@cache
def solve(name, count, devices, antennas):
    """Milliseconds and rates, a draw each."""
    solver, cases, solutions = VARIANTS.get(name) or getattr(solvers, name), problems(count, devices, antennas), []
    if count > 3:
        solver(cases[0])  # cvxpy compiles each size once
    seconds = [timing.seconds(lambda problem=problem: solutions.append(solver(problem))) for problem in cases]
    return 1e3 * np.array(seconds), np.array([solution.mean_rate for solution in solutions])


def row(name, devices, antennas, peer=None, peer_draws=DRAWS):
    """The peer may meet only the first draws. The comparison is over those that both met."""
    ours_ms, rates = solve(name, DRAWS, devices, antennas)
    figures = [f"`{name}`", f"{devices} × {antennas}", *(f"{f(ours_ms):,.1f}" for f in (np.median, np.mean, np.max))]
    if peer is None:
        return [*figures, "", "", "", ""]
    peer_ms, peer_rates = solve(peer, peer_draws, devices, antennas)
    speed, share = peer_ms.mean() / ours_ms[:peer_draws].mean(), np.nanmin(rates[:peer_draws] / peer_rates)
    return [*figures, f"`{peer}`, {peer_draws}", f"{peer_ms.mean():,.0f}", f"{speed:,.1f}", f"{share:.2%}"]


HEADER = ["Solver", "Devices × antennas", "Median ms", "Mean", "Most", "Peer, draws", "Peer's mean ms"]
HEADER += ["Times as fast", "Least share of its rate"]
CASES = [
    ("sdr", 4, 64, "guess=False"),
    ("sdr", 8, 64),
    ("sdr", 16, 64),
    ("sdr", 4, 640),
    ("local_search", 40, 640),
    *((name, 4, 64) for name in ("upper_bound", "zero_forcing", "phase_only", "wmmse")),
]
SLOW_PEERS = [("sdr", 8, 64, "guess=False", 20), ("sdr", 16, 64, "guess=False", 3), ("sdr", 4, 20, "reduce=False", 3)]


def crowded(devices, harvest_factor):
    thresholds = gym_iscpt.scaled_thresholds(num_devices=devices)
    return thresholds | {"num_devices": devices, "min_harvest_w": harvest_factor * thresholds["min_harvest_w"]}


HARD = {
    "The defaults": {},
    "An angle error of 1°": {"target_angle_std_deg": 1},
    "An angle error of 2°": {"target_angle_std_deg": 2},
    "14 devices, 1.4 times the scaled harvest floor": crowded(14, 1.4),
    "16 devices, 1.5 times that floor, perfect CSI": crowded(16, 1.5) | {"csi_error_variance": 0},
}


def drawn(count, **arguments):
    env = gym.make("ISCPTDigital-v0", split="test", **arguments)
    return [env.reset(seed=seed) and env.problem for seed in range(count)]


def slowest_rows(count=200):
    usual_ms = None
    for label, arguments in HARD.items():
        found = []
        ms = 1e3 * np.array([timing.seconds(partial(keep_sdr, found, each)) for each in drawn(count, **arguments)])
        usual_ms = usual_ms or np.median(ms)
        statuses = ", ".join(f"{number} {status}" for status, number in Counter(found).most_common())
        yield label, statuses, f"{np.median(ms):.0f}", f"{ms.max():,.0f}", f"{ms.max() / usual_ms:.0f}"


def keep_sdr(statuses, problem):
    statuses.append(solvers.sdr(problem).status)


def decision_rows(count=256):
    """Each side is used in the same way: for one draw, and for a batch."""
    cases = drawn(count)
    alone_ms = 1e3 * np.median([timing.seconds(partial(solvers.sdr, each)) for each in cases[:100]])
    together_ms = 1e3 * timing.seconds(partial(solvers.sdr_each, cases)) / count
    yield "`sdr`, `sdr_each`", f"{alone_ms:.2f}", "", f"{together_ms:.3f}", ""
    for env_id in ("ISCPTDigital-v0", "ISCPT-v0"):
        model = sb3_ext.APG("BeamPolicy", env_id, seed=0).learn(2048)
        observations = gym.make_vec(env_id, count, split="test").reset(seed=0)[0]
        one_ms = 1e3 * np.median([timing.seconds(partial(model.predict, each)) for each in observations])
        each_ms = 1e3 * timing.side_by_side([partial(model.predict, observations)])[0] / count
        alone = f"{one_ms:.2f}", f"{alone_ms / one_ms:.1f}"
        yield f"`BeamPolicy` on `{env_id}`", *alone, f"{each_ms:.3f}", f"{together_ms / each_ms:.0f}"


if sys.argv[1:] == ["slow-peers"]:
    timing.publish("slow peers", HEADER, starmap(row, SLOW_PEERS))
else:
    timing.publish("solvers", HEADER, starmap(row, CASES))
    header = ["Setting", "Status", "Median ms", "Slowest", "Times the default median"]
    timing.publish("slowest", header, slowest_rows())
    header = ["Method", "Median ms for one", "Times as fast", "ms each in a batch of 256", "Times as fast"]
    timing.publish("decisions", header, decision_rows())
