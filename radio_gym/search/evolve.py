"""Improves plans without a gradient: many small random changes at once, of which the good ones are kept."""

import numpy as np

from radio_gym.search.landscape import Found, Landscape

CHILDREN = 24
_TRIES_AN_ENTRY = 6
"""A row stops once each entry has been changed about this often in vain."""
_LEAST_PATIENCE = 3
_WORTHWHILE = 1e-5
"""A smaller share of the gain is no reason to go on."""
_MOST_GENERATIONS = 2000


def mutated(plans: np.ndarray, entries: np.ndarray, rng: np.random.Generator, reals: np.ndarray) -> np.ndarray:
    """``plans`` (rows, children, size), each with a few of its ``entries`` changed. All rows get the same changes.

    A change draws an entry afresh, or swaps two, as an assignment needs. One of the ``reals`` may instead move
    by a step of any size from 0.001 to 1.
    """
    plans, children = plans.copy(), np.arange(plans.shape[1])
    changes = rng.geometric(0.55, len(children))
    for turn in range(changes.max()):
        child = children[changes > turn]
        entry, other = rng.choice(entries, (2, len(child)))
        way, fresh = rng.random(len(child)), rng.uniform(-1, 1, len(child))
        stepped = (plans[:, child, entry] + fresh * 10 ** rng.uniform(-3, 0, len(child))).clip(-1, 1)
        swaps, before = way < 0.2, plans[:, child, entry]
        plans[:, child, entry] = np.where(
            swaps, plans[:, child, other], np.where(reals[entry] & (way > 0.6), stepped, fresh)
        )
        plans[:, child[swaps], other[swaps]] = before[:, swaps]
    return plans


def evolve(landscape: Landscape, draws: np.ndarray, found: Found, entries: np.ndarray, seed: int) -> None:
    """Improve ``found`` in place, a row for each of the ``draws``, by changing these ``entries`` of its plans."""
    actions = landscape.episodes.task.actions
    reals = np.tile(np.arange(actions.size) < actions.reals, landscape.slots)
    options = min(max(actions.choices, default=2), 32) / 2
    patience = max(round(_TRIES_AN_ENTRY * options * len(entries) / CHILDREN), _LEAST_PATIENCE)
    rng = np.random.default_rng(seed)
    rows, idle, merged = np.arange(len(draws)), np.zeros(len(draws), int), found.plans.copy()
    survey = landscape.over(draws.repeat(CHILDREN))
    for _ in range(_MOST_GENERATIONS):
        parents = found.take(rows)
        plans = mutated(parents.plans[:, None].repeat(CHILDREN, axis=1), entries, rng, reals)
        plans[:, 0] = merged[rows]
        flat = plans.reshape(-1, plans.shape[-1])
        children = Found.of(flat, *survey(flat))
        better = children.beats(Found(flat, parents.shortfall.repeat(CHILDREN), parents.gain.repeat(CHILDREN)))
        best = children.best_of_each(CHILDREN)
        found.improve(rows, best)
        merged[rows] = _all_changes(parents.plans, plans, better.reshape(-1, CHILDREN))

        idle[rows] = np.where(best.beats(parents, _WORTHWHILE), 0, idle[rows] + 1)
        if (done := idle[rows] >= patience).all():
            return
        if done.any():
            rows = rows[~done]
            survey = landscape.over(draws[rows].repeat(CHILDREN))


def _all_changes(parents: np.ndarray, children: np.ndarray, better: np.ndarray) -> np.ndarray:
    """Each parent with the changes of all its better children. Where entries act apart, that is many steps in one."""
    changed = (children != parents[:, None]) & better[..., None]
    first = np.take_along_axis(children, changed.argmax(1)[:, None], axis=1)[:, 0]
    return np.where(changed.any(1), first, parents)
