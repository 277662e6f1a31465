"""Looks for the highest point of a landscape: waves of starts, each climbed or evolved, until they bring nothing."""

import numpy as np

from radio_gym.search.climb import FINALISTS, climb
from radio_gym.search.evolve import evolve, mutated
from radio_gym.search.landscape import Found, Landscape
from radio_gym.search.probe import Traits

STARTS = 16
_STARTS_WITH_STATE = 4
"""A plan for many slots averages over their luck, so its starts differ less."""
_EVOLVED = 4
"""How many of a wave's starts go on without a gradient."""
_MOST_WAVES = 20
_PATIENCE_SMOOTH, _PATIENCE_STEPPED = 1, 4
"""How many waves in a row must bring nothing."""
_NOTHING = 1e-3
"""As a share of the gain."""
_CLOSER = 0.2
"""Where no plan meets the constraints yet, a wave must take this share off the shortfall."""
_SMALL_START = 0.02
"""Beams that grow from near zero hold nothing that the gradient did not put there, and converge far sooner."""


def explore(landscape: Landscape, traits: Traits, draws: np.ndarray) -> Found:
    """The best plan found for each of the ``draws``."""
    stepped = traits.stepped.any()
    starts = _STARTS_WITH_STATE if landscape.slots > 1 else STARTS
    size = landscape.slots * len(traits.stepped)
    best = landscape.judge(draws, np.zeros((len(draws), size)))
    rows, idle = np.arange(len(draws)), np.zeros(len(draws), int)
    for wave in range(_MOST_WAVES):
        plans = _starts(landscape, traits, best.plans[rows], starts, wave)
        found, count = _refined(landscape, traits, draws[rows], plans, wave)
        winners = found.best_of_each(count)
        idle[rows] = np.where(winners.beats(best.take(rows), _NOTHING, _CLOSER) | (wave == 0), 0, idle[rows] + 1)
        best.improve(rows, winners)
        going = idle[rows] < (_PATIENCE_STEPPED if stepped else _PATIENCE_SMOOTH)
        if not stepped:
            # Climbs from different starts that end at the same height confirm each other.
            level = ~best.take(rows.repeat(count)).beats(found, _NOTHING)
            going &= level.reshape(-1, count).sum(1) < FINALISTS
        if not len(rows := rows[going | np.isinf(best.gain[rows])]):  # all NaN so far is no reason to stop
            break
    return best


def refine(landscape: Landscape, traits: Traits, draws: np.ndarray, plans: np.ndarray) -> Found:
    """The best plan found near each of the ``plans``, one for each of the ``draws``."""
    return _refined(landscape, traits, draws, plans[:, None], 0)[0]


def _starts(landscape: Landscape, traits: Traits, best: np.ndarray, count: int, wave: int) -> np.ndarray:
    """(draws, count, size): random plans, the same for every draw. Later waves also vary the steps of its best."""
    rng = np.random.default_rng(wave)
    wraps, stepped = np.tile(traits.wraps, landscape.slots), np.tile(traits.stepped, landscape.slots)
    plans = rng.uniform(-1, 1, (count, best.shape[1]))
    plans[::2, ~wraps & ~stepped] *= _SMALL_START
    plans = np.repeat(plans[None], len(best), axis=0)
    if wave and stepped.any():
        near = best[:, None].repeat(count // 2, axis=1)
        # An entry that the old steps left idle may lie where its gradient vanishes, so every other one is new.
        near[:, ::2] = np.where(stepped, near[:, ::2], plans[:, : count // 2 : 2])
        plans[:, : count // 2] = mutated(near, np.flatnonzero(stepped), rng, np.zeros_like(stepped))
    return plans


def _refined(
    landscape: Landscape, traits: Traits, draws: np.ndarray, plans: np.ndarray, seed: int
) -> tuple[Found, int]:
    """What comes of ``plans`` (draws, starts, size), and how many consecutive rows each draw has in that."""
    count, smooth = plans.shape[1], not traits.stepped.all()
    plans = plans.reshape(-1, plans.shape[-1])
    found = (
        climb(landscape, traits, draws.repeat(count), plans, count)
        if smooth
        else landscape.judge(draws.repeat(count), plans)
    )
    if not traits.stepped.any():
        return found, count
    if smooth and count > _EVOLVED:
        found, count = found.best_of_each(count // _EVOLVED), _EVOLVED
    draws, rows = draws.repeat(count), np.arange(len(found.plans))
    entries = np.flatnonzero(np.tile(traits.stepped, landscape.slots))
    for turn in range(_MOST_WAVES):
        before, now = found.take(rows), found.take(rows)
        evolve(landscape, draws[rows], now, entries, seed * _MOST_WAVES + turn)
        found.improve(rows, now)
        if not smooth or not len(rows := rows[now.beats(before, _NOTHING)]):
            break
        found.improve(rows, climb(landscape, traits, draws[rows], found.plans[rows]))
    return found, count
