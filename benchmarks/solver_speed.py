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


def median_ms(solver, cases):
    if len(cases) > 3:
        solver(cases[0])  # cvxpy compiles each size once
    return 1e3 * np.median([timing.seconds(partial(solver, problem)) for problem in cases])


sdr_ms = median_ms(solvers.sdr, problems(40))
small = problems(40, num_antennas=20)
rows = [
    ("`sdr`", 4, 64, sdr_ms),
    ("`sdr`", 4, 20, median_ms(solvers.sdr, small)),
    ("`sdr(reduce=False)`", 4, 20, median_ms(partial(solvers.sdr, reduce=False), small[:3])),
    ("`sdr`", 4, 256, median_ms(solvers.sdr, problems(40, num_antennas=256))),
    ("`sdr`", 8, 64, median_ms(solvers.sdr, problems(5, num_devices=8))),
    ("`sdr`", 16, 64, median_ms(solvers.sdr, problems(1, num_devices=16))),
    ("`local_search`", 4, 64, median_ms(solvers.local_search, problems(40))),
    ("`local_search`", 16, 64, median_ms(solvers.local_search, problems(10, num_devices=16))),
    ("`phase_only`", 4, 64, median_ms(solvers.phase_only, problems(10))),
]
timing.print_table(["Solver", "Devices", "Antennas", "Median ms"], [(*row[:3], f"{row[3]:,.0f}") for row in rows])

rows = []
for env_id in ("ISCPTDigital-v0", "ISCPT-v0"):
    model = sb3_ext.APG("BeamPolicy", env_id, seed=0).learn(2048)
    observations = gym.make_vec(env_id, 1024).reset(seed=0)[0]
    one = np.median([timing.seconds(partial(model.predict, row)) for row in observations[:300]])
    each = timing.side_by_side([partial(model.predict, observations)])[0] / len(observations)
    rows.append((env_id, f"{1e3 * one:.2f}", f"{1e6 * each:.0f}", f"{sdr_ms / 1e3 / each:.0f}"))
timing.print_table(["`BeamPolicy` on", "ms for one", "µs each of 1,024", "Times as fast as `sdr`"], rows)
