"""Time for the things around training: scoring, opening data, starting up."""

import timing  # isort: skip

import os
import sys
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path

import gymnasium as gym
import numpy as np
from stable_baselines3.common.evaluation import evaluate_policy
from waits import HEADER, alone, beside, command, python

import gym_ehsr
import sb3_ext
from gym_iscpt import solvers
from gym_iscpt.baselines import SolverPolicy

ENV = "EHSR-v0"
FIRST_STEP = "import gymnasium as g; e = g.make('{}'); e.reset(); e.step(e.action_space.sample())"


def optimum(horizon):
    env = gym.make(ENV, horizon=horizon)
    env.reset(seed=0)
    return partial(gym_ehsr.optimum, env)


def write_channels(path, megabytes):
    block = 1e-4 * np.random.default_rng(0).normal(size=(250, 4, 64, 2)) @ [1, 1j]
    array = np.lib.format.open_memmap(path, "w+", complex, (megabytes * 250, 4, 64))
    array.reshape(megabytes, *block.shape)[:] = block
    array.flush()
    return path


def scoring(scratch):
    for count in (100, 1000):
        os.environ["RADIO_GYM_CACHE"] = str(scratch / f"cache-{count}")
        evaluate = partial(sb3_ext.evaluate, episodes=count)
        yield alone(f"`evaluate`, a plain function, {count:,} episodes, cold", partial(evaluate, lambda _: [0.96], ENV))
        yield alone(f"`evaluate` on ISCPT-v0, {count:,} episodes, cold", partial(evaluate, "random", "ISCPT-v0"))
        model = sb3_ext.APG("MlpPolicy", ENV)
        envs = sb3_ext.make_batched_env(ENV, count)
        ours, peer = partial(evaluate, model, ENV), partial(evaluate_policy, model, envs, count)
        yield beside(f"`evaluate`, a model, {count:,} episodes, cached", ours, "`evaluate_policy`, batched", peer, 3)
    fading = {"correlation": 0.9, "horizon": 5}
    ours, peer = (
        partial(sb3_ext.evaluate, agent, "ISCPT-v0", fading) for agent in ("random", SolverPolicy(solvers.sdr))
    )
    yield beside("`evaluate` with `correlation=0.9`, 100 episodes of 5 slots, cold", ours, "An `sdr` call a slot", peer)
    for horizon in (100, 1000, 10_000):
        yield alone(f"`optimum`, {horizon:,} slots", optimum(horizon), 3)
    for megabytes in (100, 1000):
        path = write_channels(scratch / f"{megabytes}.npy", megabytes)
        opened = partial(gym.make_vec, "ISCPT-v0", 1024, channels=path)
        yield alone(f"`make_vec`, 1,024 envs on a `.npy` file of {megabytes:,} MB", opened)


def commands(scratch):
    trained = command("train", "apg", "--env", ENV, "--timesteps", "500000", "--out", scratch / "run")
    bare = python("-c", f"import sb3_ext; sb3_ext.APG('MlpPolicy', '{ENV}').learn(500_000)")
    yield beside("`radio-gym train apg`, with its validations and saves", trained, "A bare `learn`", bare)
    yield alone("`radio-gym evaluate` of that run", command("evaluate", scratch / "run"))
    (scratch / "mine.py").write_text("def make():\n    return lambda observation: [0.96]\n")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(scratch), *sys.path])
    of_function = ("evaluate", "mine:make", "--env", ENV)
    command(*of_function, "--out", scratch / "mine.json")()
    yield alone("`radio-gym evaluate` of a function, cached", command(*of_function), 3)
    yield alone(
        "`radio-gym report` of that result", command("report", scratch / "mine.json", "--out", scratch / "r"), 3
    )
    powers = np.linspace(0.01, 0.2, 200).tolist()
    study = f'env = "{ENV}"\nagents = ["greedy"]\nepisodes = 2\ngrid.max_power_w = {powers}'
    (scratch / "short.toml").write_text(study)
    swept = command("sweep", scratch / "short.toml", "--out", scratch / "short", "--workers", "2")
    yield alone("`radio-gym sweep` of 200 short cells, 2 workers", swept)


def starting_up():
    cartpole = python("-c", FIRST_STEP.format("CartPole-v1"))
    for env_id in ("gym_ehsr:EHSR-v0", "gym_iscpt:ISCPT-v0"):
        ours = python("-c", FIRST_STEP.format(env_id))
        yield beside(f"A new process, to the first step of {env_id}", ours, "CartPole-v1", cartpole, 5)
    yield beside("`radio-gym --help`", command("--help"), "CartPole-v1", cartpole, 5)
    yield beside("`import sb3_ext`", python("-c", "import sb3_ext"), "SB3", python("-c", "import stable_baselines3"), 3)


with tempfile.TemporaryDirectory() as folder:
    rows = chain(scoring(Path(folder)), commands(Path(folder)), starting_up())
    timing.publish("workflow", HEADER, rows)
