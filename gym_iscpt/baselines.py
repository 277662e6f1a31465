"""The solvers and simple rules as policies, each a ``radio_gym.Baseline``, and the models that each one serves."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gym_iscpt.actions import stock_map
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.objectives import other_objectives
from gym_iscpt.physics import EVEN_SPLIT, System
from gym_iscpt.plans.compact import CompactView
from gym_iscpt.plans.system import STRUCTURE, describe
from gym_iscpt.task import ISCPTTask, Problem
from radio_gym import Episodes, Reference, register_baseline, register_bound, register_reference, streams
from radio_gym.arrays import flat
from radio_gym.references import Objection, task_for_reference

if TYPE_CHECKING:
    from gym_iscpt.solvers import Solution

_ANY_CHANNEL = ("channel_model",)
"""A solver reads the known channel, whichever law it follows."""
_ANY_STOCK_OBJECTIVE = (*_ANY_CHANNEL, "objective")
_ANY_AIM = (
    *_ANY_CHANNEL,
    "antenna_array",
    "objective",
    "constraints",
    "ignored_constraints",
    "setup",
    "draw",
    "measure",
)
"""Textbook beams follow from the channel alone, so they are the same beams whatever is asked of them."""


class SolverPolicy:
    """Applies a solver's beams, and solves again only when the known channel changes.

    :param solver: from a ``Problem`` to a ``Solution``.
    :param action_mode: one that can express its beams.
    """

    uses = "problem"

    def __init__(self, solver: Callable[[Problem], Solution], action_mode: str = "digital") -> None:
        self.solver = solver
        self._action_mode = action_mode
        self._channels: Any = None

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        """The action mode, with a power level wherever the objective calls for one."""
        return {"action_mode": self._action_mode} | ({} if config.power_control is None else {"power_control": None})

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot. ``solutions`` and ``solved`` then have an entry an episode."""
        if episodes.scene.channels is not self._channels:
            task: Any = episodes.task
            self.solutions = self._solve([task.problem(episodes, row) for row in range(len(episodes.keys))])
            self.solved = np.array([each.status == "solved" for each in self.solutions])
            actions = [task.encode(each.beams, each.power_split, each.analog) for each in self.solutions]
            self._actions = episodes.backend.load(np.array(actions))
            self._channels = episodes.scene.channels
        return self._actions

    def _solve(self, problems: list[Problem]) -> list[Solution]:
        return list(map(self.solver, problems))


class SdrPolicy(SolverPolicy):
    """``sdr``, on all episodes together.

    :param as_reference: give a lone episode the very answer that it has in a batch. That is slower, and differs from
        ``sdr``'s own in the fourth digit.
    """

    def __init__(self, robust: bool = True, as_reference: bool = False) -> None:
        from gym_iscpt import solvers

        super().__init__(partial(solvers.sdr, robust=robust))
        self._solve_each, self._as_reference = partial(solvers.sdr_each, robust=robust), as_reference

    def _solve(self, problems: list[Problem]) -> list[Solution]:
        return self._solve_each(problems) if self._as_reference or len(problems) > 1 else super()._solve(problems)


class Random:
    """Random phases at equal powers, new in every slot."""

    uses = ""

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        """It sets the phases themselves."""
        return {} if config.num_rf_chains else {"action_mode": "euler"}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot, at full power and an even split. Hybrid beams get one chain each."""
        task, keys = episodes.task, streams.branch(episodes.keys, "random policy")
        (devices, antennas), chains = task.shape, task.config.num_rf_chains
        if task.config.action_mode != "euler" and not chains:
            raise ValueError("Random needs an env with action_mode='euler'")
        actions = 2 * streams.uniform(keys, task.action_map.size(task.config), block=episodes.slot) - 1
        if chains:
            actions[:, chains * antennas :] = flat(np.eye(devices, chains, dtype=complex), 2)
        else:
            actions[:, -devices:] = 0
        whole = task.layout.join(actions, np.ones((len(keys), 1)), np.full((len(keys), devices), EVEN_SPLIT))
        return episodes.backend.load(whole)


class ZeroPlan:
    """The beams of a plan of zeros: what ``BeamPolicy`` does before any training."""

    uses = STRUCTURE
    _task: Any = None

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        """It acts in the env's own action mode."""
        return {}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot, from the observations alone."""
        if episodes.task is not self._task:
            self._task, self._view = episodes.task, CompactView(**describe(episodes.task, "zero_plan"))
        observations = np.atleast_2d(episodes.observe())
        plans = np.zeros((len(observations), self._view.plan_size))
        return episodes.backend.load(self._view.act(observations, plans))


def _no_plan(task: ISCPTTask) -> str | None:
    try:
        describe(task, "a plan")
    except ValueError as error:
        return str(error)
    return None


def _policy(name: str, action_mode: str = "digital", **options: Any) -> SolverPolicy:
    from gym_iscpt import solvers  # making an env need not wait for SciPy

    return SolverPolicy(partial(getattr(solvers, name), **options), action_mode)


def _bound(name: str, task: Any, seeds: Sequence[int]) -> np.ndarray:
    """A bound's own figure, since its beams do not attain it."""
    from gym_iscpt import solvers

    task = task_for_reference(task)
    episodes, slots = task.start(streams.as_keys(seeds)), []
    for _ in range(1 if task.scene_is_fixed else task.config.horizon):
        found = [getattr(solvers, name)(task.problem(episodes, row)) for row in range(len(seeds))]
        slots.append([(each.mean_rate, 1.0 if each.status == "solved" else np.nan) for each in found])
        episodes.step(np.zeros((len(seeds), task.action_size)))  # no action moves the channels
    return np.array(slots)


def _other_action(task: ISCPTTask) -> str | None:
    return None if task.action_map == stock_map(task.config) else "it needs one of the built-in action modes"


def _no_inverse(task: ISCPTTask) -> str | None:
    try:
        System.of(task.config).least_received_w()
    except ValueError as error:
        return str(error)
    return None


def _no_relaxation(task: ISCPTTask) -> str | None:
    from gym_iscpt.solvers.sdp import size_objection

    return _no_inverse(task) or size_objection(task.config)


def _slow_relaxation(task: ISCPTTask) -> str | None:
    from gym_iscpt.solvers.sdp import is_quick

    return _no_inverse(task) if is_quick(task.config) else "the relaxation is too large"


def _varied(task: ISCPTTask) -> str | None:
    if task.config.num_rf_chains:
        return "it makes digital beams. joint_search and factored make hybrid ones"
    return "it takes the power split as fixed. joint_search chooses it" if task.config.chooses_split else None


def _unknown_objective(task: ISCPTTask) -> str | None:
    stock = all(getattr(type(task), name) is getattr(ISCPTTask, name) for name in ("objective", "other_objectives"))
    if stock and task.config.objective in (None, "mean_rate", *(each.name for each in other_objectives(task.config))):
        return None
    return f"it was not written for the objective {task.objective.name!r}"


def _hybrid(task: ISCPTTask) -> str | None:
    return _varied(task) if task.config.num_rf_chains else None


def _not_hybrid(task: ISCPTTask) -> str | None:
    return None if task.config.num_rf_chains else "it is for hybrid beams: give num_rf_chains"


def _any_of(*objections: Objection) -> Objection:
    return partial(_first_objection, objections)


def _first_objection(objections: Sequence[Objection], task: ISCPTTask) -> str | None:
    return next(filter(None, (objection(task) for objection in objections)), None)


def register_solvers() -> None:
    """Offer the solvers to ``evaluate``.

    The reference is ``sdr``, or for a large system its local search alone. With hybrid beams, a chosen power split
    or another built-in objective, it is ``joint_search``.
    """
    baseline = partial(register_baseline, ISCPTTask, tolerates=_ANY_CHANNEL)
    baseline("sdr", SdrPolicy, declines=_any_of(_varied, _no_relaxation))
    baseline("nominal_sdr", partial(SdrPolicy, robust=False), declines=_any_of(_varied, _no_relaxation))
    baseline("local_search", partial(_policy, "local_search"), declines=_any_of(_varied, _no_inverse))
    joint, not_joint = partial(baseline, tolerates=_ANY_STOCK_OBJECTIVE), _any_of(_unknown_objective, _no_inverse)
    joint("joint_search", partial(_policy, "joint_search"), declines=not_joint)
    joint("phase_only", partial(_policy, "phase_only", "euler"), declines=_any_of(_hybrid, not_joint))
    joint("zero_forcing", partial(_policy, "zero_forcing"), declines=not_joint)
    for name, refit in (("factored", False), ("factored_refit", True)):
        joint(name, partial(_policy, "factored", refit=refit), declines=_any_of(_not_hybrid, not_joint))
    for name in ("equal_power_zf", "regularized_zf", "maximum_ratio", "wmmse"):
        baseline(name, partial(_policy, name), tolerates=_ANY_AIM, declines=_other_action)
    baseline("zero_plan", ZeroPlan, tolerates=_ANY_AIM, declines=_no_plan)
    baseline("random", Random, tolerates=_ANY_AIM, declines=_other_action)

    for name, tolerates, declines in (
        ("joint_search", _ANY_STOCK_OBJECTIVE, not_joint),
        ("local_search", _ANY_CHANNEL, _any_of(_varied, _no_inverse)),
        ("sdr", _ANY_CHANNEL, _any_of(_varied, _slow_relaxation)),
    ):
        policy = partial(SdrPolicy, as_reference=True) if name == "sdr" else partial(_policy, name)
        reference = Reference.from_baseline(f"{name}-1", policy)
        register_reference(ISCPTTask, reference, tolerates=tolerates, declines=declines)
    for name in ("upper_bound", "ergodic_bound"):
        bound = Reference(f"{name}-1", partial(_bound, name))
        register_bound(ISCPTTask, name, bound, tolerates=_ANY_CHANNEL, declines=_no_relaxation)
