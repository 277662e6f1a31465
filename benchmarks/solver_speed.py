"""Time for a beamforming decision: the solvers by size, and BeamPolicy beside them."""

import timing  # isort: skip

from functools import partial

import gymnasium as gym
import numpy as np

import gym_iscpt
import sb3_ext
from gym_iscpt import solvers


def problems(count, **sizes):
    arguments = sizes | gym_iscpt.scaled_thresholds(**sizes)
    env = gym.make("ISCPTDigital-v0", split="test", csi_error_variance=0, **arguments)
    return [env.reset(seed=seed) and env.problem for seed in range(count)]


def times_ms(solver, cases):
    if len(cases) > 3:
        solver(cases[0])  # cvxpy compiles each size once
    return 1e3 * np.array([timing.seconds(partial(solver, problem)) for problem in cases])


def row(name, cases, solver, peer_name=None, peer=None, peer_draws=None):
    """The peer may meet only the first draws. The ratio is over those that both met."""
    ours = times_ms(solver, cases)
    figures = [name, "{} × {}".format(*cases[0].channels.shape), f"{np.median(ours):,.1f}", f"{ours.mean():,.1f}"]
    if peer is None:
        return [*figures, "", "", ""]
    theirs = np.median(times_ms(peer, cases[:peer_draws]))
    return [*figures, peer_name, f"{theirs:,.0f}", f"{theirs / np.median(ours[:peer_draws]):,.1f}"]


iterated = partial(solvers.sdr, guess=False)
usual, largest = problems(40), problems(3, num_devices=16)
rows = [
    row("`sdr`", usual, solvers.sdr, "`guess=False`", iterated),
    row("`sdr`", problems(20, num_devices=8), solvers.sdr, "`guess=False`", iterated, 3),
    row("`sdr`", largest, solvers.sdr),
    row("`sdr`", problems(40, num_antennas=20), solvers.sdr, "`reduce=False`", partial(solvers.sdr, reduce=False), 1),
    *(row("`sdr`", problems(40, num_antennas=antennas), solvers.sdr) for antennas in (256, 640)),
    row("`local_search`", largest, solvers.local_search),
    *(row(f"`{name}`", usual, getattr(solvers, name)) for name in ("local_search", "upper_bound", "zero_forcing")),
    row("`phase_only`", usual[:20], solvers.phase_only),
]
header = ["Solver", "Devices × antennas", "Median ms", "Mean ms", "Peer", "Peer's median ms", "Times as fast"]
timing.publish("solvers", header, rows)

rows, peers_ms = [], [np.median(times_ms(solver, usual)) for solver in (solvers.sdr, iterated)]
for env_id in ("ISCPTDigital-v0", "ISCPT-v0"):
    model = sb3_ext.APG("BeamPolicy", env_id, seed=0).learn(2048)
    observations = gym.make_vec(env_id, 1024).reset(seed=0)[0]
    one_ms = 1e3 * np.median([timing.seconds(partial(model.predict, each)) for each in observations[:300]])
    each_ms = 1e3 * timing.side_by_side([partial(model.predict, observations)])[0] / len(observations)
    rows.append((env_id, f"{one_ms:.2f}", f"{1e3 * each_ms:.1f}", *(f"{ms / each_ms:,.0f}" for ms in peers_ms)))
header = ["`BeamPolicy` on", "ms for one", "µs each of 1,024", "Times as fast as `sdr`", "As `sdr(guess=False)`"]
timing.publish("decisions", header, rows)
