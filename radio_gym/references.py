"""What agents are measured against: each task's reference, baselines and bounds.

A solver is registered for a task's class. It is offered to subclasses too, and declines any whose model differs
from the one that it was written for. ``search`` serves every task, and takes over as the reference.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from radio_gym import streams
from radio_gym.search import Search
from radio_gym.task import Baseline, Task

type Objection = Callable[[Any], str | None]
"""From a task to the reason why a solver cannot serve it, or None if it can."""


@dataclass(frozen=True)
class Reference:
    """What can be achieved in each episode.

    :param name: with a version, as in ``"sdr-1"``. Raise the version whenever the answers change.
    :param play: from a task and episode seeds to an array (slots or 1, episodes, 2): the objective, and whether the
        slot is feasible. Both are NaN where there is no solution. An episode's answer must be the same in any batch,
        and whatever the task's ``agent_arguments`` are.
    """

    name: str
    play: Callable[[Any, Sequence[int]], np.ndarray]

    @classmethod
    def from_baseline(cls, name: str, factory: Callable[[], Baseline]) -> Self:
        """What the baseline that ``factory()`` makes earns through the env, on :func:`task_for_reference`.

        A baseline that may find no solution keeps an attribute ``solved``: a flag an episode, for its last actions.
        """
        return cls(name, partial(_replay, factory))


def task_for_reference(task: Task[Any]) -> Task[Any]:
    """The same problem with its freest action, and its other ``agent_arguments`` at their defaults."""
    fields = {name: task.Config.model_fields[name] for name in task.agent_arguments}
    values = {
        name: task.reference_arguments.get(name, field.get_default(call_default_factory=True))
        for name, field in fields.items()
        if name in task.reference_arguments or not field.is_required()
    }
    return _with(task, values)


def _with(task: Task[Any], arguments: dict[str, Any]) -> Task[Any]:
    changes = {name: value for name, value in arguments.items() if getattr(task.config, name) is not value}
    return task.changed(**changes) if changes else task


def _replay(factory: Callable[[], Baseline], task: Task[Any], seeds: Sequence[int]) -> np.ndarray:
    baseline, task = factory(), task_for_reference(task)
    task = _with(task, baseline.env_kwargs(task.config))
    episodes, slots = task.start(streams.as_keys(seeds)), []
    while not episodes.done:
        outcome = episodes.step(task.actions.checked(baseline.act(episodes), (len(seeds),)))[1]
        earned = np.broadcast_arrays(outcome[task.objective.name], outcome.get("feasible", 1.0))
        slots.append(np.where(getattr(baseline, "solved", True), earned, np.nan).T)
    return np.array(slots)


def _play_search(task: Task[Any], seeds: Sequence[int]) -> np.ndarray:
    return _replay(partial(Search, task.has_state), task, seeds)


SEARCH = Reference("search-1", _play_search)
"""The reference of any task that has no other."""


@dataclass(frozen=True)
class _Entry:
    task_class: type[Task[Any]]
    solver: Any
    tolerates: Collection[str]
    declines: Objection | None

    def objection(self, task: Task[Any]) -> str | None:
        if changes := sorted(task.changes_from(self.task_class) - set(self.tolerates)):
            return f"it was written for {self.task_class.__name__} as it stands, and this changes {', '.join(changes)}"
        return self.declines(task) if self.declines else None


# By kind, then by class and name, in the order of registration.
_ENTRIES: dict[str, dict[tuple[type, str], _Entry]] = {"reference": {}, "baseline": {}, "bound": {}}


def register_reference(
    task_class: type[Task[Any]],
    reference: Reference | None,
    *,
    tolerates: Collection[str] = (),
    declines: Objection | None = None,
) -> None:
    """Make scores on a task shares of this reference. Of several, the last that does not decline is used.

    :param reference: None gives the task and its subclasses no reference, so that they are scored by their return.
    :param tolerates: the changes of the model that the solver is still right for, named as by ``Task.changes_from``:
        overridden methods such as ``"draw"``, and passed parts such as ``"objective"``. It declines all others.
    :param declines: a further test, such as of the size. It gets the task, and returns the reason or None.
    """
    if not (reference is None or isinstance(reference, Reference)):
        raise TypeError(f"Expected a Reference or None, got {reference!r}. See Reference.from_baseline")
    _register("reference", reference.name if reference else "", _Entry(task_class, reference, tolerates, declines))


def register_baseline(
    task_class: type[Task[Any]],
    name: str,
    factory: Callable[[], Baseline],
    *,
    tolerates: Collection[str] = (),
    declines: Objection | None = None,
) -> None:
    """Let ``evaluate(name, ...)`` play the baseline that ``factory()`` makes. See :func:`register_reference`."""
    if not callable(factory):
        raise TypeError(f"Expected a baseline's class, or a function that makes one, got {factory!r}")
    _register("baseline", name, _Entry(task_class, factory, tolerates, declines))


def register_bound(
    task_class: type[Task[Any]],
    name: str,
    bound: Reference,
    *,
    tolerates: Collection[str] = (),
    declines: Objection | None = None,
) -> None:
    """Let ``evaluate(name, ...)`` show a figure that no policy attains. See :func:`register_reference`."""
    if not isinstance(bound, Reference):
        raise TypeError(f"Expected a Reference, got {bound!r}")
    _register("bound", name, _Entry(task_class, bound, tolerates, declines))


def _register(kind: str, name: str, entry: _Entry) -> None:
    if not (isinstance(entry.task_class, type) and issubclass(entry.task_class, Task)):
        raise TypeError(f"A solver is registered for a subclass of radio_gym.Task, not for {entry.task_class!r}")
    if isinstance(entry.tolerates, str):
        raise TypeError(f"tolerates takes several names: write [{entry.tolerates!r}]")
    if kind != "reference" and not (
        isinstance(name, str) and name.isidentifier() and name not in ("search", "constant")
    ):
        raise ValueError(f"{name!r} cannot name a {kind}: use letters, digits and _, but not 'search' or 'constant'")
    _ENTRIES[kind].pop((entry.task_class, name), None)  # a notebook's cell may run twice
    _ENTRIES[kind][entry.task_class, name] = entry


def _offered(kind: str, task: Task[Any]) -> list[tuple[str, _Entry]]:
    """The names and entries for the task's classes. One that comes later has precedence."""
    entries = _ENTRIES[kind].items()
    return [(name, entry) for each in reversed(type(task).__mro__) for (cls, name), entry in entries if cls is each]


def reference_for(task: Task[Any]) -> Reference | None:
    """The solver that scores are shares of. Asking for it loads neither torch nor cvxpy."""
    task = task_for_reference(task)
    for _, entry in reversed(_offered("reference", task)):
        if entry.solver is None or not entry.objection(task):
            return entry.solver
    return SEARCH


def baselines_for(task: Task[Any]) -> Mapping[str, Callable[[], Baseline]]:
    """The policies that ``evaluate`` takes by name. The factory of one that declines raises ``ValueError``."""
    factories: dict[str, Callable[[], Baseline]] = {}
    for name, entry in _offered("baseline", task):
        reason = entry.objection(task)
        factories[name] = partial(_refuse, name, reason) if reason else entry.solver
    return factories | {"search": partial(Search, task.has_state)}


def bounds_for(task: Task[Any]) -> Mapping[str, Reference]:
    """Figures that no policy attains. The ``play`` of one that declines raises ``ValueError``."""
    bounds = {}
    if offered := _offered("bound", task):
        task = task_for_reference(task)
    for name, entry in offered:
        reason = entry.objection(task)
        bounds[name] = Reference(entry.solver.name, partial(_refuse, name, reason)) if reason else entry.solver
    return bounds


def _refuse(name: str, reason: str, *_: Any) -> Any:
    raise ValueError(f"{name} does not apply here: {reason}. 'search' serves any task")
