"""``check_task``: finds the usual mistakes in a task, and says how to mend each."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from radio_gym.checks import gradient, playing, reference
from radio_gym.checks.mistakes import TaskError, explained
from radio_gym.registry import make_task
from radio_gym.settings import unknown_name
from radio_gym.task import Task

_CHECKS: dict[str, Callable[[Any], None]] = {
    "randomness": playing.check_randomness,
    "batch": playing.check_batch,
    "state": playing.check_state,
    "seeds": playing.check_seeds,
    "values": playing.check_values,
    "gradient": gradient.check_gradient,
    "constraints": reference.check_constraints,
    "reference": reference.check_reference,
}
"""Each relies on those before it."""


def check_task(
    task: str | type[Task[Any]], env_kwargs: Mapping[str, Any] | None = None, *, skip: Collection[str] = ()
) -> None:
    """Try a task out, and raise :class:`TaskError` at its first mistake. The message says how to mend it.

    | Check | What must hold |
    |---|---|
    | ``randomness`` | The same seed and actions give the same episode |
    | ``batch`` | An episode is the same alone as in a batch |
    | ``state`` | Only ``advance`` changes the scene, and it assigns new arrays |
    | ``seeds`` | Other seeds and other splits give other episodes |
    | ``values`` | All is finite, observations keep their bounds, and the action matters |
    | ``gradient`` | torch plays the same episode, with a finite gradient that matches finite differences |
    | ``constraints`` | The reference meets the constraints on some episode |
    | ``reference`` | Its answers do not depend on the batch, and random actions do not beat them |

    :param task: a registered id, or a subclass of :class:`Task`.
    :param env_kwargs: the arguments to check it with.
    :param skip: the names of checks to leave out.
    """
    skip = [skip] if isinstance(skip, str) else skip
    for name in skip:
        if name not in _CHECKS:
            raise ValueError(unknown_name("check", name, _CHECKS))
    if not (isinstance(task, str) or (isinstance(task, type) and issubclass(task, Task))):
        raise TypeError(f"check_task() takes an env id or a subclass of radio_gym.Task, not {task!r}")
    built = make_task(task, **env_kwargs or {}) if isinstance(task, str) else task(**env_kwargs or {})
    with np.errstate(all="ignore"):  # the checks name a NaN themselves
        with explained("A batch of episodes cannot be played", playing.FROM_THE_END):
            built.observation_limits  # noqa: B018  (this tries a slot)
        for name, check in _CHECKS.items():
            if name not in skip:
                check(built)


__all__ = ["TaskError", "check_task"]
