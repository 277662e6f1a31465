"""Time for the things around training: scoring, sweeping, reporting, opening data, starting up."""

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

STUDY = 'env = "EHSR-v0"\nseeds = [0, 1, 2, 3]\nagents = ["lamddpg"]\ncheckpoints = 1\ntimesteps = 20_000'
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


def alone(name, work, rounds=1):
    return name, f"{timing.side_by_side([work], rounds)[0]:.3g}", "", "", ""


def beside(name, work, peer_name, peer, rounds=1):
    ours, theirs = timing.side_by_side([work, peer], rounds)
    return name, f"{ours:.3g}", peer_name, f"{theirs:.3g}", f"{theirs / ours:.2f}"


def measure(scratch):
    os.environ["RADIO_GYM_CACHE"] = str(scratch / "cache")
    evaluate = partial(sb3_ext.evaluate, env_id="EHSR-v0")
    yield alone("`evaluate`, a plain function, 100 episodes, cold cache", partial(evaluate, lambda _: [0.96]))
    yield alone("`evaluate` on ISCPT-v0, 100 episodes, cold cache", partial(sb3_ext.evaluate, "random", "ISCPT-v0"))
    model = sb3_ext.APG("MlpPolicy", "EHSR-v0")
    evaluate(model, episodes=1000)
    for count in (100, 1000):
        ours, peer = partial(evaluate, model, episodes=count), partial(evaluate_policy, model, model.env, count)
        yield beside(f"`evaluate`, a model, {count:,} episodes, cached", ours, "`evaluate_policy`", peer)
    for horizon in (100, 1000, 10_000):
        yield alone(f"`optimum`, {horizon:,} slots", optimum(horizon), 3)
    write_gigabyte(scratch / "h.npy")
    opened = partial(gym.make_vec, "ISCPT-v0", 1024, channels=scratch / "h.npy")
    yield alone("`make_vec`, 1,024 envs on a 1 GB `.npy` file", opened)
    (scratch / "study.toml").write_text(STUDY)
    command = partial(python, "-m", "radio_cli")
    two, one = (command("sweep", scratch / "study.toml", "--out", scratch / n, "--workers", n) for n in "21")
    yield beside("`radio-gym sweep`, 4 runs, 2 workers", two, "1 worker", one)
    yield alone("`radio-gym report` of that", command("report", scratch / "2", "--out", scratch / "report"))
    cartpole = python("-c", FIRST_STEP.format("CartPole-v1"))
    for env_id in ("gym_ehsr:EHSR-v0", "gym_iscpt:ISCPT-v0"):
        ours = python("-c", FIRST_STEP.format(env_id))
        yield beside(f"A new process, to the first step of {env_id}", ours, "CartPole-v1", cartpole, 9)
    yield beside("`radio-gym --help`", command("--help"), "CartPole-v1", cartpole, 9)


with tempfile.TemporaryDirectory() as folder:
    timing.publish("workflow", ["Work", "Seconds", "Peer", "Peer's seconds", "Times as fast"], measure(Path(folder)))
