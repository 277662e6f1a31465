"""95% intervals across training seeds."""

import math

import numpy as np
from scipy import stats

_NONE = (math.nan, math.nan)


def mean_interval(values: np.ndarray) -> tuple[float, float]:
    """Student's t interval. A bootstrap is too narrow for the handful of seeds that studies have."""
    if len(values) < 2:
        return _NONE
    half = stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / math.sqrt(len(values))
    return values.mean() - half, values.mean() + half


def iqm(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The interquartile mean: the mean of the middle half."""
    return stats.trim_mean(values, 0.25, axis=axis)


def iqm_interval(values: np.ndarray) -> tuple[float, float]:
    """The percentile bootstrap."""
    if len(values) < 2 or not np.isfinite(values).all():
        return _NONE
    rng = np.random.default_rng(0)
    return tuple(
        stats.bootstrap((np.sort(values),), iqm, n_resamples=2000, method="percentile", rng=rng).confidence_interval
    )


def paired_difference(first: np.ndarray, second: np.ndarray, reference: np.ndarray) -> tuple[float, float, float]:
    """The difference of two scores and its interval, from sums of shape (seeds, episodes).

    Episodes are paired, since both agents met the same ones; seeds are not. The three variances add up,
    with Welch's degrees of freedom.
    """
    scale = reference.mean()
    if not scale > 0:
        return math.nan, *_NONE
    gaps = (first.mean(0) - second.mean(0)) / scale
    difference = gaps.mean()
    samples = [first.mean(1) / scale, second.mean(1) / scale, gaps - difference * reference / scale]
    parts = [(np.var(each, ddof=1) / len(each), len(each) - 1) for each in samples if len(each) > 1]
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return (difference, difference, difference) if parts else (difference, *_NONE)
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    half = stats.t.ppf(0.975, freedom) * math.sqrt(variance)
    return difference, difference - half, difference + half
