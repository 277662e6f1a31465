"""What to try next, and when to give up on it. Both follow from the trials so far and from nothing else."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from radio_bench.tuning.space import Point, Range, Space
from radio_bench.tuning.trial import Trial

_RANDOM_TRIALS = 7
"""So many are drawn at random, before Optuna's TPE has enough to model."""
_LEADERS = 3
"""A trial is held against so many of the best. Against all, the first round's poor ones would spare most others."""
_SAFE_SHARE = 0.3
"""No trial is pruned in this share of its steps, where a slow start and a bad setting look alike."""


def load_optuna() -> Any:
    """It is an extra, so nothing imports it before a search begins."""
    try:
        import optuna
    except ImportError:
        raise ImportError('Tuning needs Optuna: pip install ".[tune]" in the radio-gym checkout') from None
    return optuna


def propose(space: Space, earlier: Sequence[Trial], count: int, sampler: str, seed: int) -> list[Point]:
    """The points of the next round."""
    optuna = load_optuna()
    distributions = {name: _distribution(each) for name, each in space.dimensions.items()}
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(direction="maximize", sampler=_sampler(sampler, seed, len(earlier)))
        study.add_trials(_frozen(trial, distributions) for trial in earlier if trial.point)
        drawn = [study.ask(distributions).params for _ in range(count)]
    finally:
        optuna.logging.set_verbosity(verbosity)
    return [{name: _readable(value, space.dimensions[name]) for name, value in point.items()} for point in drawn]


def _sampler(name: str, seed: int, trials_so_far: int) -> Any:
    """Seeded anew for each round, so that a search which was killed draws what it would have drawn."""
    optuna = load_optuna()
    seed = int(np.random.SeedSequence([seed, trials_so_far]).generate_state(1)[0])
    if name == "random":
        return optuna.samplers.RandomSampler(seed)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        # The constant liar keeps the trials of one round apart.
        return optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=_RANDOM_TRIALS, multivariate=True, constant_liar=True
        )


def _distribution(dimension: Range | list[Any]) -> Any:
    optuna = load_optuna()
    if isinstance(dimension, list):
        return optuna.distributions.CategoricalDistribution(range(len(dimension)))
    if dimension.is_whole:
        return optuna.distributions.IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return optuna.distributions.FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def _frozen(trial: Trial, distributions: dict[str, Any]) -> Any:
    """TPE would ignore a failed trial and try its settings again. As one that was pruned at once, it ranks last."""
    optuna = load_optuna()
    state, known = optuna.trial.TrialState, {"params": trial.point, "distributions": distributions}
    if trial.status == "finished":
        return optuna.trial.create_trial(state=state.COMPLETE, value=trial.score, **known)
    reached = {} if trial.score is None else {len(trial.progress): trial.score}
    return optuna.trial.create_trial(state=state.PRUNED, intermediate_values=reached, **known)


def _readable(value: float, dimension: Range | list[Any]) -> float:
    """To a thousandth of the range or so, as a paper would state it."""
    if isinstance(dimension, list) or dimension.is_whole:
        return value
    digits = 2 - math.floor(math.log10(value if dimension.log else dimension.high - dimension.low))
    return float(np.clip(round(value, digits), dimension.low, dimension.high))


def floors(earlier: Sequence[Trial], checkpoints: int) -> list[float | None]:
    """For each part of a run, the median of what the leading finished trials had reached by then.

    Optuna's own pruner asks a shared database at each step. These numbers travel with a trial, to any worker.
    """
    finished = sorted((trial for trial in earlier if trial.status == "finished"), key=lambda each: -(each.score or 0))
    leaders = [trial.progress for trial in finished[:_LEADERS]]
    found: list[float | None] = []
    for part in range(checkpoints):
        scores = [score for each in leaders if part < len(each) and (score := each[part]) is not None]
        is_open = len(scores) >= _LEADERS and part >= _SAFE_SHARE * checkpoints
        found.append(float(np.median(scores)) if is_open else None)
    return found
