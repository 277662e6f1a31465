import contextlib
import subprocess
import sys

import gymnasium as gym
import numpy as np

import gym_ehsr  # noqa: F401
import gym_iscpt  # noqa: F401

ENV_IDS = [env_id for env_id in gym.registry if env_id.startswith(("EHSR", "ISCPT"))]


def random_actions(env, count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, *env.action_space.shape)).astype(np.float32)


def trajectory(env, seed=0, steps=6):
    """Every number that an env shows under fixed random actions."""
    numbers = [env.reset(seed=seed)[0]]
    for action in random_actions(env, steps):
        observation, reward, terminated, truncated, info = env.step(action)
        numbers += [observation, [reward, terminated, truncated, *info.values()]]
        if terminated or truncated:
            break
    return np.concatenate(numbers)


def named_trajectory(env, seed, steps):
    """The same by name, so that ``info`` may gain keys."""
    first = env.reset(seed=seed)[0]
    observations, rewards, terminated, truncated, infos = zip(*map(env.step, random_actions(env, steps)), strict=True)
    shown = {"observation": [first, *observations], "reward": rewards, "ended": [terminated, truncated]}
    return {name: np.array(each) for name, each in shown.items()} | {
        key: np.array([info[key] for info in infos]) for key in infos[0]
    }


def differ(first, second):
    return first.shape != second.shape or not np.array_equal(first, second)


def play(env, act, seed=0):
    """The infos of an episode in which ``act(env.unwrapped.episode)`` chooses the actions."""
    env.reset(seed=seed)
    infos = [env.step(act(env.unwrapped.episode))[4] for _ in range(env.unwrapped.config.horizon)]
    return {key: np.array([info[key] for info in infos]) for key in infos[0]}


def run_python(*arguments, cwd=None):
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def running(*arguments, **options):
    """A module in a process of its own, which is killed when the block ends."""
    process = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stderr=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
