"""Each 95% interval covers the truth in about 95 of 100 simulated studies."""

import numpy as np
import pytest

from radio_bench.reporting import stats

STUDIES = 2000
ENOUGH = 0.93
"""95%, less the simulation's own error."""


@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
@pytest.mark.parametrize("interval", [stats.mean_interval, stats.iqm_interval])
def test_an_interval_across_seeds(interval, seeds):
    low, high = np.array([interval(each) for each in np.random.default_rng(0).normal(0.9, 0.03, (STUDIES, seeds))]).T
    assert ENOUGH < np.mean((low < 0.9) & (high > 0.9)) < 0.97


@pytest.mark.parametrize("seeds", [2, 3, 5, 10])
def test_the_interval_of_a_paired_difference(seeds):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(STUDIES):
        attainable, fit = rng.uniform(5, 15, 30), rng.normal(0, 0.05, 30)
        earned = attainable * (rng.normal(0.9, 0.05, (seeds, 1)) + fit), attainable * rng.normal(0.8, 0.01, (seeds, 1))
        _, low, high = stats.paired_difference(*(stats.episode_shares(each, attainable) for each in earned))
        covered += low < 0.1 < high
    assert ENOUGH < covered / STUDIES < 0.995
