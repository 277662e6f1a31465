"""Training time until the validation score on EHSRDeadline-v0 first reaches 98%. The clock stops for scoring.

Usage: python benchmarks/time_to_score.py [tune LEARNER [TRIALS]]
"""

import timing  # isort: skip

import math
import random
import sys
import time

import numpy as np
import sbx
import stable_baselines3 as sb3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

import sb3_ext

ENV, TARGET, PATIENCE_S = "EHSRDeadline-v0", 0.98, 8


def apg(seed, learning_rate, **settings):
    return sb3_ext.APG("MlpPolicy", ENV, lambda _: learning_rate, seed=seed, **settings), 500_000


def lamddpg(seed, envs, **settings):
    arguments = sb3_ext.preset(f"lamddpg-{ENV}") | settings
    return sb3_ext.LAMDDPG(env=sb3_ext.make_batched_env(ENV, envs), seed=seed, **arguments), 500_000


def ddpg_of(library):
    def build(seed, envs, noise, gamma, width, **settings):
        env = VecNormalize(sb3_ext.make_batched_env(ENV, envs), norm_obs=False, gamma=gamma)
        settings |= {"action_noise": NormalActionNoise(np.zeros(1), np.full(1, noise)), "gamma": gamma}
        settings |= {"policy_kwargs": {"net_arch": [width, width]}, "learning_starts": 100 * envs}
        return library.DDPG("MlpPolicy", env, seed=seed, **settings), 500_000

    return build


DDPG_SPACE = {
    "envs": [16, 64],
    "noise": [0.1, 0.2, 0.4],
    "gamma": [0.99, 0.995, 1.0],
    "width": [32, 64],
    "learning_rate": [1e-3, 3e-3],
    "tau": [0.05, 0.1, 0.3],
    "batch_size": [128, 256],
    "gradient_steps": [1, 2, 4],
}
DDPG_BEST = {"gamma": 1.0, "learning_rate": 3e-3, "tau": 0.05, "batch_size": 128, "gradient_steps": 4}
# For each learner: how it is built, the settings that were searched, and the best of them.
LEARNERS = {
    "APG": (
        apg,
        {"learning_rate": [0.002, 0.003, 0.005, 0.01], "batch_size": [16, 64]},
        {"learning_rate": 0.003, "batch_size": 16},
    ),
    "LAMDDPG": (
        lamddpg,
        {
            "envs": [16, 64],
            "learning_rate": [3e-4, 1e-3, 3e-3],
            "critic_learning_rate": [3e-3, 1e-2],
            "tau": [0.1, 0.3],
            "batch_size": [128, 256],
            "train_freq": [1],
            "gradient_steps": [1, 2, 4],
            "noise_std": [0.3, 0.5],
        },
        {"envs": 64, "learning_rate": 3e-3, "critic_learning_rate": 3e-3, "tau": 0.3, "batch_size": 128}
        | {"train_freq": 1, "gradient_steps": 1, "noise_std": 0.3},
    ),
    "SB3": (ddpg_of(sb3), DDPG_SPACE, DDPG_BEST | {"envs": 16, "noise": 0.1, "width": 64}),
    "SBX": (ddpg_of(sbx), DDPG_SPACE, DDPG_BEST | {"envs": 64, "noise": 0.4, "width": 32}),
}


class Stopwatch(BaseCallback):
    """Scores after each twentieth more of training time, and stops at the target or when patience ends."""

    def __init__(self):
        super().__init__()
        self.spent, self.due, self.reached = 0.0, 0.03, False
        self.resumed = time.perf_counter()

    def _on_rollout_start(self):
        spent = self.spent + time.perf_counter() - self.resumed
        if spent >= self.due and not self.reached:
            self.reached = sb3_ext.evaluate(self.model, ENV, split="validation").summary["score"] >= TARGET
            self.spent, self.due, self.resumed = spent, max(1.05 * spent, spent + 0.03), time.perf_counter()

    def _on_step(self):
        return not self.reached and self.spent < PATIENCE_S


def seconds_to_target(learner, seed, settings):
    model, timesteps = LEARNERS[learner][0](seed, **settings)
    watch = Stopwatch()
    model.learn(timesteps, watch)
    return watch.spent if watch.reached else math.inf


def tune(learner, trials=12):
    draw = random.Random(0)
    for _ in range(int(trials)):
        settings = {name: draw.choice(values) for name, values in LEARNERS[learner][1].items()}
        times = [seconds_to_target(learner, 100, settings)]
        times += [seconds_to_target(learner, seed, settings) for seed in (101, 102) if times[0] < math.inf]
        print(np.round(times, 2), settings, flush=True)


if sys.argv[1:2] == ["tune"]:
    tune(*sys.argv[2:])
else:
    times = [[seconds_to_target(name, seed, best) for name, (*_, best) in LEARNERS.items()] for seed in range(5)]
    rows = zip(LEARNERS, np.median(times, 0), np.min(times, 0), np.max(times, 0), strict=True)
    timing.publish(
        "time to score",
        ["Learner", "Median seconds to 98%", "Least", "Most"],
        [(name, *(f"{each:.2f}" for each in figures)) for name, *figures in rows],
    )
