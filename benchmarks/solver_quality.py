"""How often the ISCPT solvers succeed, and how good their answers are when replayed through the env.

Usage: python benchmarks/solver_quality.py [perfect | robust | range | local | tightening | thresholds]

Each part replaces its table in docs/results.md.
"""

import timing  # isort: skip

import itertools
import sys
from collections import Counter
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd

import gym_iscpt
from gym_iscpt import solvers

RATES = ("Rate", "Raw rate", "Feasible slots")
publish = partial(timing.publish, page="results.md")


def replay(solver, seeds, **arguments):
    env, rows = gym.make("ISCPTDigital-v0", split="test", **arguments), []
    for seed in seeds:
        env.reset(seed=seed)
        solution = solver(env.problem)
        action = env.encode(solution.beams)
        slots = pd.DataFrame([env.step(action)[4] for _ in range(env.config.horizon)])
        earned = (slots["mean_rate"] * slots["feasible"]).mean()
        rows.append({"status": solution.status, "claimed": solution.mean_rate, "earned": earned, **slots.mean()})
    return pd.DataFrame(rows)


def statuses(table):
    return ", ".join(f"{count} {status}" for status, count in Counter(table["status"]).most_common())


def rates(table):
    return f"{table['earned'].mean():.2f}", f"{table['mean_rate'].mean():.2f}", f"{table['feasible'].mean():.1%}"


def perfect():
    play = partial(replay, seeds=range(1000), csi_error_variance=0, horizon=1)
    names = ["sdr", "local_search", "phase_only", "zero_forcing", "wmmse", "regularized_zf", "equal_power_zf"]
    tables = {name: play(getattr(solvers, name)) for name in [*names, "maximum_ratio"]}
    bound, sdr = play(solvers.upper_bound)["claimed"], tables["sdr"]
    solved, rows = sdr["status"] == "solved", []
    for name, table in tables.items():
        feasible = table["feasible"] == 1
        wrong = (feasible != (table["status"] == "solved")) | feasible & ~(table["mean_rate"] <= bound)
        wrong |= feasible & (sdr["status"] == "infeasible")
        share = table["mean_rate"][feasible & solved].mean() / sdr["mean_rate"][feasible & solved].mean()
        figures = (
            *rates(table),
            f"{share:.1%}" if share > 0 else "",
        )
        rows.append((name, statuses(table), *figures, wrong.sum()))
    header = ["Solver", "Status", *RATES, "Share of SDR's rate where feasible", "Contradictions"]
    publish("perfect", header, rows)
    print(f"SDR's mean rate is {sdr['mean_rate'][solved].mean() / bound[solved].mean():.2%} of the mean bound.")


def robust():
    rows = []
    for name, is_robust in (("robust", True), ("nominal", False)):
        table = replay(partial(solvers.sdr, robust=is_robust), range(1000))
        kept = table["feasible"][table["status"] == "solved"].mean()
        rows.append((name, statuses(table), *rates(table), f"{kept:.1%}"))
    publish("robust", ["SDR", "Status", *RATES, "Feasible slots where solved"], rows)


def over_the_range():
    """The more devices, the fewer draws: a solve takes seconds at 16."""
    draws, rows = {1: 20, 2: 20, 3: 10, 4: 10, 8: 3, 16: 1}, []
    for devices, count in draws.items():
        tables = []
        powers = (0, 10, 20, 30, 40) if devices < 16 else (0, 20, 40)
        for index, (power, antennas) in enumerate(itertools.product(powers, (4, 16, 64, 256))):
            if devices < antennas:
                sizes = {"max_power_dbm": power, "num_antennas": antennas, "num_devices": devices}
                arguments = sizes | gym_iscpt.scaled_thresholds(**sizes) | {"csi_error_variance": 0, "horizon": 1}
                tables.append(replay(solvers.sdr, range(100 * index, 100 * index + count), **arguments))
        table = pd.concat(tables)
        rows.append((devices, statuses(table), ((table["status"] == "solved") != (table["feasible"] == 1)).sum()))
    publish("range", ["Devices", "Status", "Contradictions"], rows)


def local():
    """Beside the iteration in cvxpy, which starts elsewhere and shares no step with the local search."""
    arguments = {"num_devices": 16, "csi_error_variance": 0, "horizon": 1} | gym_iscpt.scaled_thresholds(num_devices=16)
    found = replay(solvers.local_search, range(20), **arguments)
    iterated = replay(partial(solvers.sdr, guess=False), range(20), **arguments)
    shares = found["claimed"] / iterated["claimed"]
    row = statuses(found), statuses(iterated), f"{shares.median():.2%}", f"{shares.min():.2%}"
    publish("local", ["`local_search`", "`sdr(guess=False)`", "Median share of its rate", "Least"], [row])


def tightening():
    """Each threshold from loose to out of reach, on the same draws. A slot that misses a constraint earns nothing."""
    sweeps = {
        "min_sinr_db": (0, 10, 15, 20, 25, 30, 40),
        "min_harvest_w": (5e-8, 1e-7, 2e-7, 4e-7, 7e-7, 1e-6, 2e-6),
        "max_angle_rmse_deg": (1, 0.5, 0.35, 0.25, 0.2, 0.15, 0.1),
    }
    rows = []
    for (name, values), variance in itertools.product(sweeps.items(), (0, 0.01)):
        play = partial(replay, solvers.sdr, range(40), csi_error_variance=variance, horizon=100 if variance else 1)
        earned = np.array([play(**{name: value})["earned"] for value in values])
        curve = ", ".join(f"{value:g}: {rate:.2f}" for value, rate in zip(values, earned.mean(1), strict=True))
        rows.append((f"`{name}`", variance, curve, f"{np.diff(earned, axis=0).max():.4f}"))
    publish("tightening", ["Threshold", "σ_e²", "Its value: the rate", "Largest rise in one draw"], rows)


def thresholds():
    """How many of 30 draws have a solution at the scaled thresholds, with the default CSI error."""
    rows, powers = [], (0, 30)
    for antennas, devices in [(2, 1), (4, 3), (8, 2), (8, 6), (8, 7), (16, 12), (64, 4), (128, 30), (256, 8)]:
        counts = []
        for power in powers:
            sizes = {"max_power_dbm": power, "num_antennas": antennas, "num_devices": devices}
            table = replay(solvers.local_search, range(30), horizon=1, **sizes, **gym_iscpt.scaled_thresholds(**sizes))
            counts.append((table["status"] == "solved").sum())
        rows.append((antennas, devices, *counts))
    publish("thresholds", ["Antennas", "Devices", *(f"Solved at {power} dBm" for power in powers)], rows)


PARTS = {
    "perfect": perfect,
    "robust": robust,
    "range": over_the_range,
    "local": local,
    "tightening": tightening,
    "thresholds": thresholds,
}
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
