"""95% intervals across training seeds. ``benchmarks/intervals.py`` measures how often each covers the truth."""

import math
from typing import Any

import numpy as np
from scipy import special

_NONE = (math.nan, math.nan)


def _t_factor(count: int) -> float:
    """The 97.5% point of Student's t for the mean of so many values."""
    return float(special.stdtrit(count - 1, 0.975))


def _half_width(values: np.ndarray) -> Any:
    return _t_factor(len(values)) * np.std(values, axis=0, ddof=1) / math.sqrt(len(values))


def mean_interval(values: np.ndarray) -> tuple[Any, Any]:
    """Student's t interval along the first axis. A bootstrap is too narrow for the few seeds that studies have."""
    mean, half = values.mean(axis=0), _half_width(values) if len(values) > 1 else math.nan
    return mean - half, mean + half


def _middle_half(values: np.ndarray) -> np.ndarray:
    cut = len(values) // 4
    return np.sort(values)[cut : len(values) - cut]


def iqm(values: np.ndarray) -> float:
    """The interquartile mean: the mean without the lowest and the highest quarter, rounded down."""
    return math.nan if np.isnan(values).any() else float(_middle_half(values).mean())


def iqm_interval(values: np.ndarray) -> tuple[float, float]:
    """Tukey and McLaughlin's t interval, in Yuen's form: from the spread of the values clipped to that half."""
    middle = _middle_half(values)
    if (kept := len(middle)) < 2:
        return _NONE
    clipped = np.clip(values, middle[0], middle[-1])
    half = _t_factor(kept) * math.sqrt(len(values) * clipped.var() / (kept * (kept - 1)))
    return iqm(values) - half, iqm(values) + half


def episode_shares(earned: np.ndarray, attainable: np.ndarray) -> np.ndarray:
    """A value an episode, whose mean is the score and whose spread is the score's: the ratio, linearised."""
    if not (scale := attainable.mean()) > 0:
        return np.full(earned.shape, math.nan)
    score = earned.mean(-1, keepdims=True) / scale
    return score + (earned - score * attainable) / scale


def paired_difference(first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """The difference of two scores and its interval, from :func:`episode_shares` of shape (seeds, episodes).

    Episodes are paired, since both agents met the same ones; seeds are not. The three half-widths add in squares
    (Banerjee's interval), since Welch's degrees of freedom cover too little with two or three seeds.
    """
    gaps = first.mean(0) - second.mean(0)
    difference = float(gaps.mean())
    if len(gaps) < 2:
        return difference, *_NONE
    half = math.hypot(*(_half_width(each) for each in (first.mean(1), second.mean(1), gaps) if len(each) > 1))
    return difference, difference - half, difference + half
