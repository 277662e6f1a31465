"""Time for `radio-gym report` of many results."""

import timing  # isort: skip

import dataclasses
import itertools
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from waits import command

from radio_bench.api import evaluate
from radio_bench.leaderboard import leaderboard


def sweep_of(folder, agents, seeds, points):
    """Result files. Each point is really scored once, and its agents and seeds are scaled copies of that."""
    rng, paths = np.random.default_rng(0), []
    for point in range(points):
        scored = evaluate(
            lambda seen: np.full((len(seen), 1), 0.9),
            "EHSR-v0",
            {"report_loss": point / 50},
            batched=True,
            name="Agent",
        )
        for agent, seed in itertools.product(range(agents), range(seeds)):
            rows = scored.episodes.copy()
            rows[["earned", "mean_rate"]] *= rng.normal(1 - agent / 20, 0.01)
            paths.append(folder / f"{point}-{agent}-{seed}.json")
            dataclasses.replace(scored, agent=f"Agent {agent}", seed=seed, episodes=rows).save(paths[-1])
    return paths


def row(name, out, *sources, rounds):
    times = []
    for _ in range(rounds):
        before, start = os.times(), time.perf_counter()
        command("report", *sources, "--out", out)()
        after = os.times()
        times.append((time.perf_counter() - start, sum(after[2:4]) - sum(before[2:4])))
    return name, len(list(out.glob("*.pdf"))), *(f"{min(each):.1f}" for each in zip(*times, strict=True))


def rows(scratch):
    yield row(f"The {len(leaderboard())} shipped results", scratch / "shipped", "--leaderboard", rounds=3)
    for agents, seeds, points, rounds in [(4, 5, 10, 3), (10, 10, 20, 1)]:
        name = f"{agents * seeds * points:,} results: {agents} agents, {seeds} seeds, {points} points"
        yield row(
            name, scratch / f"report-{points}", *sweep_of(scratch / str(points), agents, seeds, points), rounds=rounds
        )


with tempfile.TemporaryDirectory() as folder:
    timing.publish("reports", ["Results", "Figures", "Seconds", "Seconds of CPU"], rows(Path(folder)))
