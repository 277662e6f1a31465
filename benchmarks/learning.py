"""Trains one case for some seeds, and scores the final weights on the test channels.

Usage: python benchmarks/learning.py CASE [SEED ...]
"""

import timing  # isort: skip

import resource
import sys

import gymnasium as gym
import pandas as pd
from stable_baselines3.common.callbacks import BaseCallback

import sb3_ext
from radio_bench.training.presets import run_config


def plain(algorithm, policy, env_id, timesteps, **env_kwargs):
    """As a user would write it, with nothing else set."""
    return lambda seed: (
        algorithm(policy, gym.make(env_id, **env_kwargs), seed=seed),
        timesteps,
        env_id,
        env_kwargs,
    )


def with_preset(agent, env_id, **env_kwargs):
    def build(seed):
        config = run_config(agent, env_id, seed=seed, env_kwargs=env_kwargs)
        return config.build(), config.timesteps, env_id, env_kwargs

    return build


CASES = {
    "lamddpg": plain(sb3_ext.LAMDDPG, "MlpPolicy", "EHSR-v0", 30_000),
    "apg-min-rate": with_preset("apg", "ISCPTDigital-v0", objective="min_rate"),
    "apg-efficiency": with_preset("apg", "ISCPTDigital-v0", objective="energy_efficiency"),
}
EPISODES = 100


class Checkpoints(BaseCallback):
    """Keeps the weights at each tenth of the run, to be scored once the clock has stopped."""

    def __init__(self, timesteps):
        super().__init__()
        self.every, self.weights = timesteps / 10, []

    def _on_step(self):
        if self.num_timesteps >= self.every * (len(self.weights) + 1):
            self.weights.append({name: each.clone() for name, each in self.model.policy.state_dict().items()})
        return True


def measure(case, seed):
    model, timesteps, env_id, env_kwargs = CASES[case](seed)
    checkpoints = Checkpoints(timesteps)
    row = {"seed": seed, "seconds": timing.seconds(lambda: model.learn(timesteps, checkpoints))}
    row["peak_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    def summary(agent):
        return sb3_ext.evaluate(agent, env_id, env_kwargs, episodes=EPISODES, batched=True).summary

    row["score"] = summary(model)["score"]
    row["untrained"] = summary(CASES[case](seed)[0])["score"]
    if env_id == "EHSR-v0":
        row["without_state"] = summary(lambda observations: model.predict(observations)[0])["score"]
        loaded = (model.policy.load_state_dict(weights) for weights in checkpoints.weights)
        row["best_checkpoint"] = max(summary(model)["score"] for _ in loaded)
    return row


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in CASES:
        sys.exit(f"{__doc__}\nCases: {', '.join(CASES)}")
    table = pd.DataFrame([measure(sys.argv[1], int(seed)) for seed in sys.argv[2:] or range(5)]).set_index("seed")
    table.loc["median"] = table.median()
    print(table.round(4).to_string())
