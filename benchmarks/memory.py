"""Memory in use as long jobs go on."""

import timing  # isort: skip

import gymnasium as gym
import psutil

import gym_ehsr
import sb3_ext
from gym_iscpt import solvers


def megabytes(fifth):
    """After each fifth of a job."""
    return [f"{psutil.Process().memory_info().rss / 1e6:.0f}" for _ in map(fifth, range(5))]


model = sb3_ext.LAMDDPG("MlpPolicy", sb3_ext.make_batched_env("EHSR-v0", 64), gradient_steps=1, seed=0)
beams, slots = gym.make("ISCPTDigital-v0"), gym.make("EHSR-v0")


def solve(fifth):
    for seed in range(2000 * fifth, 2000 * (fifth + 1)):
        beams.reset(seed=seed)
        slots.reset(seed=seed)
        if seed % 3:
            (solvers.sdr if seed % 3 == 1 else solvers.upper_bound)(beams.problem)
        else:
            gym_ehsr.optimum(slots)


rows = [
    ("LAMDDPG, 1,000,000 steps", *megabytes(lambda _: model.learn(200_000, reset_num_timesteps=False))),
    ("10,000 solves: `sdr`, `upper_bound` and `optimum` in turn", *megabytes(solve)),
]
timing.publish("memory", ["MB after", "20%", "40%", "60%", "80%", "100%"], rows)
