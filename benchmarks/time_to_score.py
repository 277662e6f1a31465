"""Training time until the validation score on EHSRDeadline-v0 first reaches 98%. The clock stops for scoring.

Usage: python benchmarks/time_to_score.py [tune LEARNER]
"""

import timing  # isort: skip

import json
import math
import sys
import time
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import sbx
import stable_baselines3 as sb3
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import VecNormalize

import sb3_ext

ENV, TARGET, PATIENCE_S, TRIALS = "EHSRDeadline-v0", 0.98, 10, 45


def apg(seed, learning_rate, width, **settings):
    settings |= {"policy_kwargs": {"net_arch": [width, width]}}
    return sb3_ext.APG("MlpPolicy", ENV, lambda _: learning_rate, seed=seed, **settings), 500_000


def lamddpg(seed, envs, width, warm_up, noise, **settings):
    settings |= {"policy_kwargs": {"net_arch": [width, width], "lstm_size": width}, "learning_starts": warm_up * envs}
    settings |= {"noise_std": noise, "final_noise_std": noise, "train_freq": 1}
    arguments = sb3_ext.preset(f"lamddpg-{ENV}") | settings
    return sb3_ext.LAMDDPG(env=sb3_ext.make_batched_env(ENV, envs), seed=seed, **arguments), 500_000


def ddpg_of(library):
    def build(seed, envs, noise, gamma, width, warm_up, **settings):
        env = VecNormalize(sb3_ext.make_batched_env(ENV, envs), norm_obs=False, gamma=gamma)
        settings |= {"action_noise": NormalActionNoise(np.zeros(1), np.full(1, noise)), "gamma": gamma}
        settings |= {"policy_kwargs": {"net_arch": [width, width]}, "learning_starts": warm_up * envs}
        return library.DDPG("MlpPolicy", env, seed=seed, **settings), 500_000

    return build


OFF_POLICY = {
    "envs": [16, 64],
    "noise": [0.1, 0.2, 0.4],
    "width": [32, 64],
    "warm_up": [25, 100],
    "learning_rate": [1e-3, 3e-3, 6e-3],
    "tau": [0.05, 0.1, 0.3, 0.6],
    "batch_size": [128, 256],
    "gradient_steps": [1, 2, 4],
}
DDPG_SPACE = OFF_POLICY | {"gamma": [0.99, 0.995, 1.0]}
# For each learner: how it is built, and the settings that are searched.
LEARNERS = {
    "APG": (apg, {"learning_rate": [0.003, 0.005, 0.01, 0.02], "batch_size": [8, 16, 64], "width": [32, 64, 128]}),
    "LAMDDPG": (lamddpg, OFF_POLICY | {"critic_learning_rate": [3e-3, 1e-2]}),
    "SB3": (ddpg_of(sb3), DDPG_SPACE),
    "SBX": (ddpg_of(sbx), DDPG_SPACE),
}
TUNED = Path(__file__).with_name("tuned")


class Stopwatch(BaseCallback):
    """Scores after each twentieth more of training time, and stops at the target or when patience ends."""

    def __init__(self, patience_s):
        super().__init__()
        self.patience_s = patience_s
        self.spent, self.due, self.reached = 0.0, 0.01, False
        self.resumed = time.perf_counter()

    def _on_rollout_start(self):
        spent = self.spent + time.perf_counter() - self.resumed
        if spent >= self.due and not self.reached:
            self.reached = sb3_ext.evaluate(self.model, ENV, split="validation").summary["score"] >= TARGET
            self.spent, self.due, self.resumed = spent, max(1.05 * spent, spent + 0.01), time.perf_counter()

    def _on_step(self):
        return not self.reached and self.spent < self.patience_s


def seconds_to_target(learner, seed, settings, patience_s=PATIENCE_S):
    model, timesteps = LEARNERS[learner][0](seed, **settings)
    watch = Stopwatch(patience_s)
    model.learn(timesteps, watch)
    return watch.spent if watch.reached else math.inf


def tune(learner):
    """Straight on Optuna, since `radio-gym tune` seeks the best score and not the least time, and cannot store SBX."""

    def mean_log_seconds(trial):
        settings = {name: trial.suggest_categorical(name, values) for name, values in LEARNERS[learner][1].items()}
        logs = []
        for seed in range(100, 109):
            logs.append(math.log(min(seconds_to_target(learner, seed, settings, PATIENCE_S / 2), PATIENCE_S)))
            trial.report(np.mean(logs), len(logs))
            if trial.should_prune():
                raise optuna.TrialPruned
        return np.mean(logs)

    halving = optuna.pruners.SuccessiveHalvingPruner(min_resource=1, reduction_factor=3)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0), pruner=halving)
    study.optimize(mean_log_seconds, TRIALS)
    (TUNED / f"{learner}.json").write_text(json.dumps(study.best_params) + "\n")


def compare():
    tuned = {name: json.loads((TUNED / f"{name}.json").read_text()) for name in LEARNERS}
    by_seed = [{name: seconds_to_target(name, seed, tuned[name]) for name in LEARNERS} for seed in range(15)]
    times = pd.DataFrame(by_seed)
    table = pd.DataFrame({"median": times.median(), "mean": times.clip(upper=PATIENCE_S).mean(), "least": times.min()})
    speeds = (table.loc[["SB3", "SBX"]].min() / table)[["median", "mean"]].map("{:.1f}".format)
    reached = np.isfinite(times).sum().map(lambda count: f"{count} of {len(times)}")
    rows = pd.concat([table.map("{:.3f}".format), reached, speeds], axis=1).itertuples()
    header = [
        "Learner",
        "Median seconds",
        "Mean",
        "Least",
        "Seeds that got there",
        "Times as fast, by median",
        "By mean",
    ]
    timing.publish("time to score", header, rows)


if sys.argv[1:2] == ["tune"]:
    tune(sys.argv[2])
else:
    compare()
