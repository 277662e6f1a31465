"""From episodes to actions: explore, then give up the slots that cannot be met, and keep reserves against errors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from radio_gym.arrays import BATCH
from radio_gym.episodes import Episodes
from radio_gym.search.drift import drift
from radio_gym.search.evolve import CHILDREN
from radio_gym.search.explore import STARTS, explore, refine
from radio_gym.search.landscape import Found, Landscape, is_met
from radio_gym.search.probe import Traits, traits_of

_PLANNING_SAMPLES, _CHECKING_SAMPLES = 32, 256
_FEWER_WITH_STATE = 4
"""Each of its samples is a whole episode of errors, so a task with a state takes this many times fewer."""
_OUTAGES = (0.004, 0.02, 0.08)
"""The share of slots in which a plan's reserves let one margin fail. The next is tried where one is out of reach."""
_NEAR = 0.05
"""Smaller reserves cannot help a plan whose typical margin is short by more."""
_RELIABLE = 0.9
"""Plans that meet the constraints this often are compared by what they earn, and others by how often they do."""
_MOST_PASSES = 4
_WORTHWHILE = 1e-3
"""A pass that adds a smaller share of the earnings is the last."""

type _Replan = Callable[[Landscape, Traits, np.ndarray, np.ndarray], np.ndarray]


class Answer(NamedTuple):
    """The best that ``search`` found for each episode. It is no proof that nothing better exists."""

    actions: np.ndarray
    """(slots, episodes, ...): for the coming slot, or for a task with a state, for all that are left."""
    solved: np.ndarray
    """(episodes,): whether they meet the constraints, in most samples of the errors. With a state: in some slot."""


def best_actions(episodes: Episodes) -> Answer:
    """Search for the best actions of a batch, or of ``env.unwrapped.episode``. The episodes do not advance."""
    task = episodes.task
    episodes = episodes.fork(backend=BATCH)
    with np.errstate(all="ignore"):  # a trial may overflow, and then simply loses
        traits = traits_of(task)
        at_once = _draws_at_once(episodes, traits)
        groups = np.split(np.arange(len(episodes.keys)), range(at_once, len(episodes.keys), at_once))
        with _one_torch_thread(traits.autograd):
            answers = [_search(episodes.fork(rows=group), traits) for group in groups]
    plans, solved = map(np.concatenate, zip(*answers, strict=True))
    return Answer(task.actions.from_box(plans.reshape(len(plans), -1, task.action_size).swapaxes(0, 1)), solved)


def _draws_at_once(episodes: Episodes, traits: Traits) -> int:
    """As many as memory allows: a call of the task costs nearly as much for one draw as for dozens."""
    plain = Landscape(episodes)
    sampled = replace(plain, samples=range(_PLANNING_SAMPLES if episodes.task.has_errors else 1))
    rows = min(plain.rows_at_once // STARTS, sampled.rows_at_once)
    return max(rows // (CHILDREN if traits.stepped.any() else 1), 1)


@contextmanager
def _one_torch_thread(needed: bool) -> Iterator[None]:
    """More threads would split a batch at rows that depend on its size, and round those rows differently."""
    if not needed:
        yield
        return
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _search(episodes: Episodes, traits: Traits) -> tuple[np.ndarray, np.ndarray]:
    draws = np.arange(len(episodes.keys))
    landscapes, check = _landscapes(Landscape(episodes, traits.ratios))
    best = check.earnings(draws, explore(landscapes[0], traits, draws).plans)
    if check.has_errors:
        _allow_for_errors(landscapes[0], traits, check, best, _climbed)
    if len(landscapes) > 1 and best.plans.shape[1] > _PLANNING_SAMPLES and not traits.stepped.any():
        _allow_for_errors(landscapes[0], traits, check, best, drift)
    elif len(landscapes) > 1:
        _allow_for_errors(landscapes[1], traits, check, best, _climbed)
    if landscapes[0].slots > 1:
        _waive_slots(landscapes[0], traits, check, best)
    met = is_met(check.by_slot(draws, best.plans)[1]).mean(0)
    return best.plans, (met > 0.5).any(1) & np.isfinite(best.gain)


class _Check:
    """Judges plans as the score will, on samples of the errors that they were not planned on."""

    def __init__(self, parts: list[Landscape]) -> None:
        self._parts = parts
        self.has_errors = len(parts) > 1

    def by_slot(self, draws: np.ndarray, plans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As ``Landscape.by_slot``, over all samples."""
        gains, margins = zip(*(part.by_slot(draws)(plans) for part in self._parts), strict=True)
        return np.concatenate(gains), np.concatenate(margins)

    def earnings(self, draws: np.ndarray, plans: np.ndarray) -> Found:
        """A slot that misses a constraint earns nothing. Where the gain is a cost, meeting them comes first."""
        gains, margins = (np.ascontiguousarray(each.swapaxes(0, 1)) for each in self.by_slot(draws, plans))
        met = is_met(margins)
        earned = np.where(met, gains, np.minimum(gains, 0)).mean((1, 2))
        needed = np.where(gains.min((1, 2)) < 0, _RELIABLE if self.has_errors else 1, 0)
        return Found.of(plans, earned, (met.mean((1, 2)) - needed)[:, None])


def _landscapes(plain: Landscape) -> tuple[list[Landscape], _Check]:
    """The landscapes to plan on, in turn, and the check.

    A long action can fit a few samples of the errors and fail on the next, so the first has only their mean.
    The second has samples, and serves only actions that are short or stepped.
    """
    episodes = plain.episodes
    if not episodes.task.has_errors:
        return [plain], _Check([plain])
    fewer = _FEWER_WITH_STATE if episodes.task.has_state else 1
    step, count = _PLANNING_SAMPLES // fewer, (_PLANNING_SAMPLES + _CHECKING_SAMPLES) // fewer
    parts = [replace(plain, samples=range(first, first + step)) for first in range(0, count, step)]
    if episodes.task.has_state:
        return parts[:1], _Check(parts[1:])
    if (errors := episodes.sample_errors(count)) is None:
        return [plain], _Check([plain])
    parts = [
        replace(part, errors={k: v[part.samples.start : part.samples.stop] for k, v in errors.items()})
        for part in parts
    ]
    if not all(np.issubdtype(each.dtype, np.inexact) for each in errors.values()):
        return parts[:1], _Check(parts[1:])
    typical = replace(plain, errors={name: each.cumsum(0)[-1:] / count for name, each in errors.items()})
    return [typical, parts[0]], _Check(parts[1:])


def _climbed(landscape: Landscape, traits: Traits, draws: np.ndarray, plans: np.ndarray) -> np.ndarray:
    return refine(landscape, traits, draws, plans).plans


def _allow_for_errors(landscape: Landscape, traits: Traits, check: _Check, best: Found, replan: _Replan) -> None:
    """Improve ``best`` with large reserves, then with smaller ones for the draws that often miss a constraint."""
    draws = np.arange(len(best.plans))
    for outage in _OUTAGES:
        _keep_reserves(landscape, traits, check, best, replan, draws, outage)
        margins = check.by_slot(draws, best.plans[draws])[1]
        near = (np.median(margins, axis=0) > -_NEAR).all(-1).any(-1)
        if not len(draws := draws[near & (is_met(margins).mean((0, 2)) < _RELIABLE)]):
            return


def _keep_reserves(
    landscape: Landscape, traits: Traits, check: _Check, best: Found, replan: _Replan, draws: np.ndarray, outage: float
) -> None:
    """Improve ``best``: see how far the errors can lower each margin, plan with that in reserve, and repeat."""
    plans = best.plans[draws]
    for _ in range(_MOST_PASSES):
        unlucky = np.quantile(check.by_slot(draws, plans)[1], outage, axis=0)
        reserves = np.zeros((len(best.plans), *unlucky.shape[1:]))
        reserves[draws] = landscape.over(draws)(plans)[1].reshape(unlucky.shape) - unlucky
        found = check.earnings(draws, replan(replace(landscape, reserves=reserves), traits, draws, plans))
        going = found.beats(best.take(draws), _WORTHWHILE)
        best.improve(draws, found)
        draws, plans = draws[going], found.plans[going]
        if not len(draws):
            return


def _waive_slots(landscape: Landscape, traits: Traits, check: _Check, best: Found) -> None:
    """Improve ``best``: give up the worse half of the slots that miss a constraint, plan again, and repeat."""
    draws, plans = np.arange(len(best.plans)), best.plans.copy()
    waived = np.zeros((len(draws), landscape.slots), bool)
    for turn in range(_MOST_PASSES):
        margins = landscape.by_slot(draws)(plans)[1].mean(0)
        worst = np.where(is_met(margins) | waived[draws], np.nan, margins.min(-1, initial=0))
        missing = ~np.isnan(worst).all(1)
        draws, plans, worst = draws[missing], plans[missing], worst[missing]
        if not len(draws):
            return
        waived[draws] |= worst <= np.nanquantile(worst, 0.5 if turn < _MOST_PASSES - 1 else 1, axis=1, keepdims=True)
        plans = _climbed(replace(landscape, waived=waived), traits, draws, plans)
        best.improve(draws, check.earnings(draws, plans))
