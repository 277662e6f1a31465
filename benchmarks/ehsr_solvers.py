"""How far the EHSR references can be trusted, on drawn settings with circuit power, a residual and a floor.

Usage: python benchmarks/ehsr_solvers.py optimum | causal [NUMBER ...]

`optimum` plays it against `search` and every baseline. `causal` doubles the grid of `causal_optimum`, and times it.
"""

import timing  # noqa: F401  # isort: skip

import sys
import time
from functools import partial

import numpy as np

import gym_ehsr  # noqa: F401
from gym_ehsr import causal
from gym_ehsr.baselines import CausalOptimum
from radio_gym import Reference, streams
from radio_gym.constant import best_constant
from radio_gym.references import SEARCH, baselines_for, reference_for
from radio_gym.registry import make_task

SETTINGS = {"optimum": 50, "causal": 20}


def drawn_task(number, **changes):
    """One primary is near enough to the secondary to harvest from, and the others are anywhere in the cell."""
    rng = np.random.default_rng(number)
    power_w, secondary = 10 ** rng.uniform(-4, -1), rng.uniform(1, 20, 2)
    arguments = {
        "secondary_position_m": secondary.tolist(),
        "primary_positions_m": [secondary + rng.uniform(-2, 2, 2), *rng.uniform(-700, 700, (rng.integers(1, 6), 2))],
        "slot_s": rng.uniform(0.2, 2),
        "max_power_w": power_w,
        "battery_capacity_j": power_w * 10 ** rng.uniform(-1.5, 1),
        "initial_charge": rng.choice([0, 0.5, 1]),
        "circuit_power_w": power_w * 10 ** rng.uniform(-4, 0),
        "sic_residual": 10 ** rng.uniform(-4, -1),
        "min_primary_sinr_db": rng.uniform(0, 20),
        "horizon": 20,
        "fading": "slot",
        "correlation": [0, 0.9][number % 2],
    }
    return make_task("EHSR-v0", split="test", **arguments | changes)


def earned(reference, task, episodes):
    """The mean of rate × feasible in each episode."""
    return np.nan_to_num(reference.play(task, range(episodes)).prod(-1)).mean(0)


def constant_rates(task, episodes):
    actions = np.tile(best_constant(task.changed(split="validation")), (episodes, 1))
    played = task.start(streams.as_keys(range(episodes)))
    return np.mean([played.step(actions)[1]["rate"] for _ in range(played.horizon)], axis=0)


def optimum(number, episodes=10):
    """How far the best rival is above the optimum in any episode, and how far `search` is below it."""
    task = drawn_task(number)
    names = ["threshold", "greedy", "random", *["causal_optimum"] * (not causal.objection(task))]
    rivals = {name: Reference.from_baseline(name, baselines_for(task)[name]) for name in names} | {"search": SEARCH}
    rates = {name: earned(each, task, episodes) for name, each in rivals.items()}
    best = earned(reference_for(task), task, episodes)
    highest = np.max([*rates.values(), constant_rates(task, episodes)], axis=0)
    return {
        "best rival's lead": (highest / best).max() - 1,
        "search's gap": 1 - rates["search"].sum() / best.sum(),
        "in its worst episode": 1 - (rates["search"] / best).min(),
    }


class Doubled(CausalOptimum):
    def _fit(self, task):
        self._values = causal.values_for(task, 2 * causal.LEVELS, 2 * causal.CHANNELS)


def grid(number, episodes=300):
    """Setting 0 is EHSRFar-v0."""
    task = drawn_task(number, horizon=100, correlation=0) if number else make_task("EHSRFar-v0", split="test")
    start = time.process_time()
    causal.values_for(task)
    seconds = time.process_time() - start
    rate = partial(earned, task=task, episodes=episodes)
    plain, doubled = (rate(Reference.from_baseline("", each)).mean() for each in (CausalOptimum, Doubled))
    return {"change": abs(doubled / plain - 1), "seconds": seconds}


def main(part, *numbers):
    rows = []
    for number in map(int, numbers or range(SETTINGS[part])):
        rows.append((optimum if part == "optimum" else grid)(number))
        print(f"{number}:", ", ".join(f"{name} {value:.2g}" for name, value in rows[-1].items()), flush=True)
    print("At most:", ", ".join(f"{name} {max(row[name] for row in rows):.2g}" for name in rows[0]))


if __name__ == "__main__":
    if not sys.argv[1:] or sys.argv[1] not in SETTINGS:
        sys.exit(__doc__)
    main(*sys.argv[1:])
