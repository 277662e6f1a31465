"""Time for one env step, resets included, beside CartPole and beside SB3's own vector env."""

import timing  # isort: skip

import itertools

import gymnasium as gym
import numpy as np
from stable_baselines3.common.env_util import make_vec_env

import sb3_ext


def single(env_id, steps=3000):
    env = gym.make(env_id)
    env.reset(seed=0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return work, steps


def batch(envs, sample):
    """101 steps: a whole episode and its reset."""
    envs.reset()
    actions = [sample() for _ in range(4)] * 26
    return lambda: [envs.step(action) is None for action in actions[:101]], 101 * envs.num_envs


def native(env_id, count):
    envs = gym.make_vec(env_id, count)
    return batch(envs, envs.action_space.sample)


def for_sb3(envs):
    return batch(envs, lambda: np.array([envs.action_space.sample() for _ in range(envs.num_envs)]))


def compare(name, ours, peer_name, peer, rounds=7):
    times = timing.side_by_side([ours[0], peer[0]], rounds)
    ours_us, peer_us = 1e6 * times[0] / ours[1], 1e6 * times[1] / peer[1]
    return name, f"{ours_us:.3g}", peer_name, f"{peer_us:.3g}", f"{peer_us / ours_us:.2f}"


rows = [compare("`make`, EHSR-v0", single("EHSR-v0"), "CartPole-v1", single("CartPole-v1"), 30)]
for count in (4096, 40_960):
    ours, peer = native("EHSR-v0", count), native("CartPole-v1", count)
    rows.append(compare(f"`make_vec`, {count:,} EHSR-v0", ours, "CartPole-v1", peer))
for env_id, count in (
    ("ISCPT-v0", 1024),
    ("ISCPT-v0", 10_240),
    ("ISCPTDigital-v0", 1024),
    ("ISCPTStructured-v0", 1024),
):
    rows.append(compare(f"`make_vec`, {count:,} {env_id}", native(env_id, count), "`make`", single(env_id), 2))
for env_id, count in itertools.product(("EHSR-v0", "ISCPT-v0"), (64, 640)):
    ours, peer = for_sb3(sb3_ext.make_batched_env(env_id, count)), for_sb3(make_vec_env(env_id, count))
    rows.append(compare(f"`make_batched_env`, {count} {env_id}", ours, "`make_vec_env`", peer, 1 + 400 // count))
timing.publish("envs", ["Interface", "µs an env step", "Peer", "Peer's µs", "Times as fast"], rows)
