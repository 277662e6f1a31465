"""Time for a beamforming decision: the solvers by size, and BeamPolicy beside them."""

import timing  # isort: skip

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
    env = gym.make(
        "ISCPTDigital-v0", split="test", csi_error_variance=0, **sizes, **gym_iscpt.scaled_thresholds(**sizes)
    )
    return [env.reset(seed=seed) and env.problem for seed in range(count)]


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


CASES = [
    ("sdr", 4, 64, "guess=False"),
    ("sdr", 8, 64, "guess=False", 20),
    ("sdr", 16, 64, "guess=False", 3),
    ("local_search", 16, 64, "guess=False", 3),
    ("local_search", 16, 64, "sdr"),
    ("local_search", 40, 640),
    ("sdr", 4, 20, "reduce=False", 3),
    ("sdr", 4, 640),
    *((name, 4, antennas) for name in ("upper_bound", "zero_forcing", "phase_only", "wmmse") for antennas in (64, 640)),
]
header = ["Solver", "Devices × antennas", "Median ms", "Mean", "Most", "Peer, draws", "Peer's mean ms"]
timing.publish("solvers", [*header, "Times as fast", "Least share of its rate"], starmap(row, CASES))

rows, peers_ms = [], [solve(name, DRAWS, 4, 64)[0].mean() for name in ("sdr", "guess=False")]
for env_id in ("ISCPTDigital-v0", "ISCPT-v0"):
    model = sb3_ext.APG("BeamPolicy", env_id, seed=0).learn(2048)
    observations = gym.make_vec(env_id, 1024).reset(seed=0)[0]
    one_ms = 1e3 * np.median([timing.seconds(partial(model.predict, each)) for each in observations[:300]])
    each_ms = 1e3 * timing.side_by_side([partial(model.predict, observations)])[0] / len(observations)
    rows.append((env_id, f"{one_ms:.2f}", f"{1e3 * each_ms:.1f}", *(f"{ms / each_ms:,.0f}" for ms in peers_ms)))
header = ["`BeamPolicy` on", "ms for one", "µs each of 1,024", "Times as fast as `sdr`", "As `sdr(guess=False)`"]
timing.publish("decisions", header, rows)
