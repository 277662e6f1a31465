"""Keeps a learner's preset, and changes the env's arguments: it trains on 20 drawn settings of EHSR-v0.

Usage: python benchmarks/ehsr_settings.py LEARNER [tuning | fresh] [NUMBER ...]

The `tuning` settings are scored on validation channels, and may guide a change to a learner. The `fresh` ones are
scored on test channels, and are only for reporting. Setting k trains with seed k, and its final weights are scored.
"""

import timing  # noqa: F401  # isort: skip

import sys
import time

import numpy as np

import sb3_ext
from radio_bench.training.presets import run_config

ENV_ID = "EHSR-v0"
SETTINGS, EPISODES = 20, 50
SPLITS = {"tuning": "validation", "fresh": "test"}
# Once fresh settings have guided a change, they are fresh no more: take the next stream.
STREAMS = {"tuning": 0, "fresh": 2}


def log_uniform(rng, low, high):
    """To two digits, as a user would write it."""
    return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")


def one_of(rng, *options):
    return options[rng.integers(len(options))]


def setting(group, number):
    """One primary is near enough to the secondary to harvest from, and the others are anywhere in the cell."""
    rng = np.random.default_rng([STREAMS[group], number])

    def point(least_m, most_m, around=(0, 0)):
        angle = rng.uniform(0, 2 * np.pi)
        offset = log_uniform(rng, least_m, most_m) * np.array([np.cos(angle), np.sin(angle)])
        return (around + offset).round(1).tolist()

    secondary, power_w = point(1, 30), log_uniform(rng, 1e-3, 0.2)
    fading = one_of(rng, "episode", "slot")
    return {
        "secondary_position_m": secondary,
        "primary_positions_m": [point(1, 3, secondary), *(point(20, 1000) for _ in range(rng.integers(1, 10)))],
        "path_loss_exponent": round(rng.uniform(2.5, 3.5), 1),
        "primary_power_dbm": one_of(rng, 20, 25, 30, 35, 40),
        "max_power_w": power_w,
        "battery_capacity_j": log_uniform(rng, 0.2 * power_w, 10 * power_w),
        "initial_charge": one_of(rng, 0.0, 0.5, 1.0),
        "horizon": one_of(rng, 20, 50, 100, 200),
        "fading": fading,
    } | ({"correlation": one_of(rng, 0.0, 0.5, 0.9)} if fading == "slot" else {})


def measure(learner, group, number):
    env_kwargs = setting(group, number)
    config, start = run_config(learner, ENV_ID, env_kwargs=env_kwargs, seed=number), time.process_time()
    model = config.build().learn(config.timesteps)
    seconds = time.process_time() - start
    score, constant = (
        100 * sb3_ext.evaluate(agent, ENV_ID, env_kwargs, episodes=EPISODES, split=SPLITS[group]).summary["score"]
        for agent in (model, "constant")
    )
    print(f"{number}: {score:.2f}% in {seconds:.0f} s, constant {constant:.2f}%.", env_kwargs, flush=True)
    return score, constant


def main(learner, group="fresh", *numbers):
    scores, constants = np.transpose([measure(learner, group, int(number)) for number in numbers or range(SETTINGS)])
    for name, each in ((learner, scores), ("constant", constants)):
        print(
            f"{name}: median {np.median(each):.1f}%, least {each.min():.1f}%. Of {len(each)} settings, "
            f"{(each > constants).sum()} are above the constant, {(each >= 94).sum()} at 94% or more, "
            f"and {np.isnan(each).sum()} NaN"
        )


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:3]) <= set(SPLITS):
        sys.exit(__doc__)
    main(*sys.argv[1:])
