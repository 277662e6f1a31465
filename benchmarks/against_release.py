"""Steps a second of every id, single and batched, beside another checkout: ``against_release.py FOLDER``.

Each checkout runs in a process of its own. They take turns, and the median CPU time of each counts.
"""

import timing  # isort: skip

import multiprocessing
import statistics
import sys
import time
from functools import cache
from pathlib import Path

ENV_IDS = ("EHSR-v0", "EHSRDeadline-v0", "EHSRBlind-v0", "ISCPT-v0", "ISCPTDigital-v0", "ISCPTStructured-v0")
SINGLE_EPISODES = 64
SECONDS_A_ROW = 6
LEAST_ROUNDS = 5


@cache
def prepared(env_id, count):
    import gymnasium as gym

    name = f"{'gym_ehsr' if 'EHSR' in env_id else 'gym_iscpt'}:{env_id}"
    env = gym.make(name) if count == 1 else gym.make_vec(name, count)
    env.reset(seed=0), env.action_space.seed(0)
    return env, [env.action_space.sample() for _ in range(4)] * 25


def episode_seconds(env_id, count):
    """For a reset and 100 steps. A single env draws its episodes in batches, so it plays many."""
    env, actions = prepared(env_id, count)
    episodes, start = SINGLE_EPISODES if count == 1 else 1, time.process_time()
    for _ in range(episodes):
        env.reset()
        for action in actions:
            env.step(action)
    return (time.process_time() - start) / episodes


def use_checkout(folder):
    sys.path.insert(0, str(folder))


def row(pools, env_id, count):
    times, end = [], time.monotonic() + SECONDS_A_ROW
    while len(times) < LEAST_ROUNDS or time.monotonic() < end:
        times.append([pool.apply(episode_seconds, (env_id, count)) for pool in pools])
    ours, theirs = (100 * count / statistics.median(column) for column in zip(*times, strict=True))
    ratio = statistics.median(other / own for own, other in times)  # by turn, so that a busy moment cancels
    return env_id, f"{count:,}", f"{ours:,.0f}", f"{theirs:,.0f}", f"{ratio:.2f}"


if __name__ == "__main__":
    folders = (Path(__file__).parent.parent, Path(sys.argv[1]))
    pools = [multiprocessing.get_context("spawn").Pool(1, use_checkout, [folder.resolve()]) for folder in folders]
    rows = (row(pools, env_id, count) for env_id in ENV_IDS for count in (1, 64, 1024))
    timing.print_table(["Id", "Envs", "Steps a second", "In the other checkout", "Ratio"], rows)
