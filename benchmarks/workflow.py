"""Time for the things around training: scoring, sweeping, opening data, starting up."""

import timing  # isort: skip

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
from stable_baselines3.common.evaluation import evaluate_policy

import gym_ehsr
import sb3_ext

STUDY = 'env = "EHSR-v0"\nseeds = [0, 1, 2, 3]\nagents = ["lamddpg"]\ntimesteps = 8000\ncheckpoints = 1\nvalidation_episodes = 5'
FIRST_STEP = "import gymnasium as g; e = g.make('{}'); e.reset(); e.step(e.action_space.sample())"


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def optimum(horizon):
    env = gym.make("EHSR-v0", horizon=horizon)
    env.reset(seed=0)
    return partial(gym_ehsr.optimum, env)


def write_gigabyte(path):
    block = 1e-4 * np.random.default_rng(0).normal(size=(1024, 4, 64, 2)) @ [1, 1j]
    array = np.lib.format.open_memmap(path, "w+", complex, (256 * 1024, 4, 64))
    array.reshape(256, *block.shape)[:] = block
    array.flush()


def measure(scratch):
    os.environ["RADIO_GYM_CACHE"] = str(scratch / "cache")
    yield (
        "`evaluate`, a plain function, 100 episodes, cold cache",
        partial(sb3_ext.evaluate, lambda _: [0.96], "EHSR-v0"),
    )
    model = sb3_ext.APG("MlpPolicy", "EHSR-v0")
    yield "`evaluate`, a model, 100 episodes, cached", partial(sb3_ext.evaluate, model, "EHSR-v0")
    yield "SB3's `evaluate_policy`, the same", partial(evaluate_policy, model, model.get_env(), 100)
    for horizon in (100, 10_000):
        yield f"`optimum`, {horizon:,} slots", optimum(horizon)
    write_gigabyte(scratch / "h.npy")
    yield (
        "`make_vec`, 1,024 envs on a 1 GB `.npy` file",
        partial(gym.make_vec, "ISCPT-v0", 1024, channels=scratch / "h.npy"),
    )
    (scratch / "study.toml").write_text(STUDY)
    for workers, name in enumerate(("1 worker", "2 workers"), 1):
        options = ("--out", scratch / name, "--workers", str(workers))
        yield f"`radio-gym sweep`, 4 runs, {name}", python("-m", "radio_cli", "sweep", scratch / "study.toml", *options)
    yield "A new process, to the first step of CartPole-v1", python("-c", FIRST_STEP.format("CartPole-v1"))
    yield "The same for EHSR-v0", python("-c", FIRST_STEP.format("gym_ehsr:EHSR-v0"))
    yield "`radio-gym --help`", python("-m", "radio_cli", "--help")


with tempfile.TemporaryDirectory() as folder:
    timing.print_table(
        ["Work", "Seconds"], [(name, f"{timing.seconds(work):.3g}") for name, work in measure(Path(folder))]
    )
