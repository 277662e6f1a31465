"""How often each 95% interval of a report covers the truth, in simulated studies.

Usage: python benchmarks/intervals.py
"""

import timing  # isort: skip

import numpy as np

from radio_bench.reporting import stats

SEEDS, STUDIES, EPISODES = (2, 3, 5, 10), 20_000, 30
SCORES = {
    "Normal": lambda rng, size: rng.normal(0.9, 0.03, size),
    "Skewed": lambda rng, size: 1 - rng.gamma(4, 0.025, size),
    "One seed in ten fails": lambda rng, size: rng.normal(0.95, 0.01, size) - 0.5 * (rng.random(size) < 0.1),
}
"""How the score varies from one training seed to the next."""


def coverage(interval, statistic, draw, seeds):
    rng = np.random.default_rng(0)
    truth = statistic(draw(rng, 1_000_000))
    bounds = np.array([interval(draw(rng, seeds)) for _ in range(STUDIES)])
    return np.mean((bounds[:, 0] < truth) & (truth < bounds[:, 1]))


def difference_coverage(draw, seeds):
    """Two learners on shared episodes. The first varies with its seed as ``draw`` says, and the second hardly does."""
    rng, covered = np.random.default_rng(0), 0
    truth = draw(rng, 1_000_000).mean() - 0.8
    for _ in range(STUDIES):
        attainable, fit = rng.uniform(5, 15, EPISODES), rng.normal(0, 0.05, EPISODES)
        earned = attainable * (draw(rng, (seeds, 1)) + fit), attainable * rng.normal(0.8, 0.01, (seeds, 1))
        _, low, high = stats.paired_difference(*(stats.episode_shares(each, attainable) for each in earned))
        covered += low < truth < high
    return covered / STUDIES


def rows():
    for name, draw in SCORES.items():
        measures = {
            "Mean": lambda seeds, draw=draw: coverage(stats.mean_interval, np.mean, draw, seeds),
            "IQM": lambda seeds, draw=draw: coverage(stats.iqm_interval, stats.iqm, draw, seeds),
            "Difference": lambda seeds, draw=draw: difference_coverage(draw, seeds),
        }
        for what, measure in measures.items():
            yield name, what, *(f"{100 * measure(seeds):.1f}" for seeds in SEEDS)


if __name__ == "__main__":
    timing.publish("coverage", ["Scores", "Interval", *(f"{count} seeds" for count in SEEDS)], rows(), "reports.md")
