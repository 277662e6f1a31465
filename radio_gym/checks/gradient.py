"""The check that torch plays the same episodes, and differentiates them truly."""

from typing import Any

import numpy as np

from radio_gym import streams
from radio_gym.arrays import BATCH, Array, Backend
from radio_gym.checks.mistakes import TaskError, explained
from radio_gym.checks.trials import SEEDS, extreme_plans, first_difference, notes, random_plans
from radio_gym.task import Task

_TORCH = Backend(device="cpu")
_STEP = 1e-6
_TOLERANCE = 1e-2
_OR_GIVE_UP = "If the model has no useful gradient, set differentiable = False"
_USE_NAMESPACE = (
    "Take functions from xp = radio_gym.namespace(x), as in xp.log(x), not from np or math. Convert a constant "
    f"array with radio_gym.like(constant, x), and avoid float() and detach(). {_OR_GIVE_UP}"
)


def check_gradient(task: Task[Any]) -> None:
    """torch plays the same episode, with a finite gradient that matches finite differences."""
    if not task.differentiable or not task.actions.reals:
        return
    plans = random_plans(task)
    with explained("torch cannot run the task", _USE_NAMESPACE):
        note = first_difference(list(notes(task, SEEDS, plans)), notes(task, SEEDS, plans, _TORCH))
        inside, at_the_edge = _gradients(task, plans), _gradients(task, extreme_plans(task))
    if note:
        raise TaskError(f"{note} differs between NumPy and torch", _USE_NAMESPACE)
    for kind, gradients in (("random actions", inside), ("actions of -1, 0 or 1", at_the_edge)):
        for name, gradient in gradients.items():
            if not np.isfinite(gradient).all():
                raise TaskError(
                    f"The gradient of {name} is NaN or infinite under {kind}",
                    "A root, a logarithm or a division has no slope at zero, even in the branch that where() does "
                    "not take. Add a small number first, as in (x + 1e-30) ** 0.5",
                )
    _check_slopes(task, plans, inside)
    if not inside["the reward"].any():
        raise TaskError(
            "The gradient of the reward is zero, as it is after rounding or a comparison",
            f"State a discrete decision as Actions(choices=...). {_OR_GIVE_UP}",
        )


def _totals(task: Task[Any], plans: Array, backend: Backend) -> dict[str, Array]:
    """All that APG and ``search`` climb, summed over each episode."""
    episodes = task.start(streams.as_keys(SEEDS), backend=backend)
    totals: dict[str, Array] = {}
    for plan in plans:
        reward, outcome = episodes.step(plan)
        figures = {f"the constraint {name!r}": margins.sum(-1) for name, margins in task.margins(outcome).items()}
        figures = {repr(task.objective.name): outcome[task.objective.name], **figures, "the reward": reward}
        totals = {name: totals.get(name, 0) + value for name, value in figures.items()}
    return totals


def _gradients(task: Task[Any], plans: np.ndarray) -> dict[str, np.ndarray]:
    import torch

    actions = torch.tensor(plans, requires_grad=True)
    connected = 0 * actions.sum()  # so that a figure with no graph has a gradient of zero
    return {
        name: torch.autograd.grad(connected + total.sum(), actions, retain_graph=True)[0].numpy()
        for name, total in _totals(task, actions, _TORCH).items()
    }


def _check_slopes(task: Task[Any], plans: np.ndarray, gradients: dict[str, np.ndarray]) -> None:
    step = _STEP * np.random.default_rng(1).uniform(-1, 1, plans.shape)
    ahead, behind = (_totals(task, plans + each, BATCH) for each in (step, -step))
    for name, gradient in gradients.items():
        measured, predicted = (ahead[name] - behind[name]) / 2, (gradient * step).sum((0, 2))
        rounding = 1e3 * np.finfo(float).eps * abs(ahead[name])
        wrong = abs(measured - predicted) > _TOLERANCE * abs(measured) + rounding
        if wrong.sum() > 1:  # one episode may step over a kink
            row = wrong.argmax()
            raise TaskError(
                f"The gradient of {name} is wrong: torch gives a slope of {predicted[row] / _STEP:.3g}, and finite "
                f"differences give {measured[row] / _STEP:.3g}",
                f"Part of the computation leaves torch's graph, or is done in float32. {_USE_NAMESPACE}",
            )
