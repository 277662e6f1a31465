"""Random search over a learner's settings on the validation channels. The first trial is the shipped preset.

Usage: python benchmarks/tune.py ALGORITHM-OR-PRESET ENV [TRIALS]
"""

import timing  # isort: skip

import json
import random
import sys

import sb3_ext
from radio_bench.training.presets import run_config

FALLING = [[rate, 0.0] for rate in (3e-4, 1e-3, 2e-3, 4e-3)]
OFF_POLICY = {"learning_rate": FALLING, "tau": [0.01, 0.05, 0.1]}
SPACES = {
    "ddpg": OFF_POLICY | {"action_noise": [0.03, 0.1, 0.2, 0.3]},
    "td3": OFF_POLICY | {"action_noise": [0.03, 0.1, 0.2, 0.3], "target_policy_noise": [0.0, 0.01, 0.05]},
    "sac": OFF_POLICY | {"target_entropy": [-1, -2, -4], "ent_coef": ["auto_0.01", "auto_0.1"]},
    "ppo": {"learning_rate": FALLING, "gae_lambda": [0.8, 0.95, 1.0], "batch_size": [400, 800, 1600]},
    "lamddpg": {"learning_rate": [3e-4, 1e-3, 3e-3], "critic_learning_rate": [2e-3, 4e-3], "noise_std": [0.6, 1.0]},
}
DISCOUNTS = {
    "EHSR-v0": [0.97, 0.98, 0.99],
    "EHSRDeadline-v0": [0.99, 0.995, 1.0],
    "EHSRBlind-v0": [0.8, 0.9, 0.95],
}


def trial(agent, env_id, number):
    space = SPACES[run_config(agent, env_id).algorithm] | {"gamma": DISCOUNTS.get(env_id, [0.0])}
    draw = random.Random(f"{agent} {env_id} {number}")
    changes = {name: draw.choice(values) for name, values in space.items()} if number else {}
    config = run_config(agent, env_id, seed=100 + number, arguments=changes)
    model = config.build()
    seconds = timing.seconds(lambda: model.learn(config.timesteps))
    summary = sb3_ext.evaluate(model, env_id, split="validation").summary
    return f"score {summary['score']:.4f}, reward {summary['reward']:.2f}, {seconds:.0f} s: {json.dumps(changes)}"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for number in range(int(sys.argv[3]) if sys.argv[3:] else 8):
        print(number, trial(*sys.argv[1:3], number), flush=True)
