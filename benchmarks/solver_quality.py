"""How often the ISCPT solvers succeed, and how good their answers are when replayed through the env.

Usage: python benchmarks/solver_quality.py [perfect | robust | range | local]
"""

import timing  # isort: skip

import itertools
import sys
from collections import Counter
from functools import partial

import gymnasium as gym
import pandas as pd

import gym_iscpt
from gym_iscpt import solvers


def replay(solver, seeds, **arguments):
    env, rows = gym.make("ISCPTDigital-v0", split="test", **arguments), []
    for seed in seeds:
        env.reset(seed=seed)
        solution = solver(env.problem)
        action = env.encode(solution.beams)
        slots = pd.DataFrame([env.step(action)[4] for _ in range(env.config.horizon)])
        rows.append({"status": solution.status, "claimed": solution.mean_rate, **slots.mean()})
    return pd.DataFrame(rows)


def statuses(table):
    return ", ".join(f"{count} {status}" for status, count in Counter(table["status"]).most_common())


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
            f"{table['mean_rate'][solved].mean():.2f}",
            f"{feasible[solved].mean():.1%}",
            f"{share:.1%}" if share > 0 else "",
        )
        rows.append((name, statuses(table), *figures, wrong.sum()))
    header = ["Solver", "Status", "Rate", "Feasible", "Share of SDR's rate where feasible", "Contradictions"]
    timing.print_table(header, rows)
    print(f"SDR's mean rate is {sdr['mean_rate'][solved].mean() / bound[solved].mean():.2%} of the mean bound.")


def robust():
    rows = []
    for name, is_robust in (("robust", True), ("nominal", False)):
        table = replay(partial(solvers.sdr, robust=is_robust), range(1000))
        solved = table[table["status"] == "solved"]
        rows.append((name, statuses(table), f"{solved['mean_rate'].mean():.2f}", f"{solved['feasible'].mean():.1%}"))
    timing.print_table(["SDR", "Status", "Rate", "Feasible slots"], rows)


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
    timing.print_table(["Devices", "Status", "Contradictions"], rows)


def local():
    """Beside the iteration in cvxpy, which starts elsewhere and shares no step with the local search."""
    arguments = {"num_devices": 16, "csi_error_variance": 0, "horizon": 1} | gym_iscpt.scaled_thresholds(num_devices=16)
    found = replay(solvers.local_search, range(20), **arguments)
    iterated = replay(partial(solvers.sdr, guess=False), range(20), **arguments)
    shares = found["claimed"] / iterated["claimed"]
    row = statuses(found), statuses(iterated), f"{shares.median():.2%}", f"{shares.min():.2%}"
    timing.print_table(["`local_search`", "`sdr(guess=False)`", "Median share of its rate", "Least"], [row])


PARTS = {"perfect": perfect, "robust": robust, "range": over_the_range, "local": local}
for part in sys.argv[1:] or PARTS:
    PARTS[part]()
