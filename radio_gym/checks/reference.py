"""The checks of what can be achieved."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from radio_gym import streams
from radio_gym.checks.mistakes import TaskError
from radio_gym.checks.trials import SEEDS, alike, random_plans
from radio_gym.reach import DRAWS_TO_GIVE_UP, out_of_reach
from radio_gym.references import Reference, reference_for
from radio_gym.task import Task

_FEW_SEEDS = SEEDS[:3]
_RIVALS = 32
_SLACK = 0.01
"""The share by which a random action may beat the reference."""


def _solves_any(task: Task[Any], _name: str = "") -> bool:
    reference = reference_for(task)
    batches = (_FEW_SEEDS, range(len(_FEW_SEEDS), DRAWS_TO_GIVE_UP))
    return reference is None or any((_answers(reference, task, seeds)[..., 1] > 0).any() for seeds in batches)


def check_constraints(task: Task[Any]) -> None:
    """The reference meets the constraints on some episode."""
    if task.constraints and not _solves_any(task):
        raise TaskError(
            f"{out_of_reach(task, _solves_any)}: the reference solves none of {DRAWS_TO_GIVE_UP} episodes",
            "A threshold has the unit of its quantity, so convert decibels with radio_gym.phy.from_db or from_dbm. "
            "See also that AtLeast and AtMost are the right way round, or ease the threshold",
        )


def check_reference(task: Task[Any]) -> None:
    """Its answers do not depend on the batch, and random actions do not beat them."""
    if (reference := reference_for(task)) is None:
        return
    answers = _answers(reference, task, _FEW_SEEDS)
    if not alike(answers[:, -1:], _answers(reference, task, _FEW_SEEDS[-1:])):
        raise TaskError(
            f"The reference {reference.name} gives an episode another answer alone than in a batch",
            "Answers are cached by episode. Stop each episode's iterations by its own progress, or after a fixed "
            "number, and take any randomness from the episode's key",
        )
    if task.has_errors:
        return  # luck can then beat the best plan
    sign = 1 if task.objective.better == "higher" else -1
    best, rivals = sign * answers[..., 0].mean(0), sign * _random_objectives(task)
    if len(beaten := np.argwhere(rivals > best + _SLACK * abs(best))):
        rival, row = beaten[0]
        raise TaskError(
            f"Random actions reach a {task.objective.name} of {sign * rivals[rival, row]:.4g} on seed {row}, and the "
            f"reference {reference.name} only {sign * best[row]:.4g}",
            "Scores would pass 100%. Register a better solver with radio_gym.register_reference, and keep this one "
            "as a baseline",
        )


def _answers(reference: Reference, task: Task[Any], seeds: Sequence[int]) -> np.ndarray:
    answers = np.asarray(reference.play(task, list(seeds)), float)
    if answers.shape not in ((1, len(seeds), 2), (task.config.horizon, len(seeds), 2)):
        raise TaskError(
            f"The reference {reference.name} returns shape {answers.shape} for {len(seeds)} episodes",
            "Return (slots or 1, episodes, 2): the objective and the feasibility. Reference.from_baseline does so",
        )
    return answers


def _random_objectives(task: Task[Any]) -> np.ndarray:
    """The mean objective (rivals, episodes) of random constant actions. It is NaN if any slot is infeasible."""
    episodes = task.start(np.tile(streams.as_keys(_FEW_SEEDS), _RIVALS))
    actions = task.actions.from_box(random_plans(task, len(episodes.keys), slots=1)[0])
    total = np.zeros(len(actions))
    while not episodes.done:
        outcome = episodes.step(actions)[1]
        total += np.where(outcome.get("feasible", True), outcome[task.objective.name], np.nan)
    return np.reshape(total, (_RIVALS, -1)) / task.config.horizon
