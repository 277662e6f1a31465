"""Names the constraint that keeps a problem from being solved."""

from collections.abc import Callable
from typing import Any

from radio_gym.task import Task

DRAWS_TO_GIVE_UP = 32
"""If this many draws in a row have no solution, fewer than one in ten has one, with 95% confidence."""


def out_of_reach(task: Task[Any], solves_any: Callable[[Task[Any], str], bool]) -> str:
    """What is in the way, for a task with no solved draw.

    :param solves_any: whether some draw can be solved. It gets the task with one constraint alone, and its name.
    """
    alone = task.each_constraint_alone()
    hopeless = [name for name, easier in alone.items() if len(alone) == 1 or not solves_any(easier, name)]
    advice = f" ({task.reach_advice})" * bool(task.reach_advice)
    if hopeless:
        return f"{' and '.join(hopeless)} {'is' if len(hopeless) == 1 else 'are'} out of reach{advice}"
    return f"{' and '.join(alone) or 'the constraints'} are out of reach together{advice}"
