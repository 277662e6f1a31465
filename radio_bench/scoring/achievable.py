"""What can be achieved on a problem: the reference's answers, and the constraint in the way where there are none."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from radio_bench.cache import cached
from radio_bench.problem import Problem
from radio_gym import Reference, Task
from radio_gym.constant import best_constant
from radio_gym.reach import DRAWS_TO_GIVE_UP, out_of_reach
from radio_gym.references import reference_for


class OutOfReach(ValueError):
    """No method can meet a problem's constraints, so there is nothing to train for."""


def answers(solver: Reference, task: Task[Any], seeds: Sequence[int], key: Any) -> np.ndarray:
    """``solver.play`` for each slot, of shape (slots, episodes, 2), through the cache."""
    played = cached([solver.name, key], seeds, lambda missing: np.moveaxis(solver.play(task, missing), 1, 0))
    return np.stack([np.broadcast_to(each, (task.config.horizon, 2)) for each in played], axis=1)


def reference_answers(problem: Problem, seeds: Sequence[int]) -> np.ndarray | None:
    """The answers of the problem's reference, if it has one."""
    if problem.task is None or problem.reference is None:
        return None
    return answers(problem.reference, problem.task, seeds, problem.record.draws)


def constant_action(problem: Problem) -> np.ndarray:
    """The best constant action, chosen on validation."""
    validation = problem.on("validation")
    task = validation.task
    assert task
    return cached(["constant", validation.record.model], [0], lambda _: [best_constant(task)])[0]


def _solves_any(task: Task[Any], seeds: Sequence[int], key: Any) -> bool:
    if (solver := reference_for(task)) is None:
        return True
    # The first few draws nearly always settle it.
    return any((answers(solver, task, some, key)[..., 1] > 0).any() for some in (seeds[:4], seeds))


def obstacle(problem: Problem, episodes: int) -> str:
    """Why the reference solves none of the first episodes. Empty if it solves one."""
    task, seeds, key = problem.task, problem.seeds(episodes), problem.record.draws
    if task is None or "feasible" not in task.metrics or _solves_any(task, seeds, key):
        return ""
    return out_of_reach(task, lambda easier, name: _solves_any(easier, seeds[:DRAWS_TO_GIVE_UP], [key, name]))


def require_reach(problem: Problem) -> None:
    """Raise :class:`OutOfReach` before any training for a problem that no method can solve."""
    if why := obstacle(problem.on("validation"), DRAWS_TO_GIVE_UP):
        raise OutOfReach(
            f"On {problem.env_id}, {why}: the reference solves none of {DRAWS_TO_GIVE_UP} validation draws"
        )
