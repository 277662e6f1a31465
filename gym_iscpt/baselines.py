"""The solvers and simple rules as policies, each a ``radio_gym.Baseline``, and the models that each one serves."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gym_iscpt.actions import ACTION_MODES
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.physics import System
from gym_iscpt.plans.compact import CompactView
from gym_iscpt.plans.system import STRUCTURE, describe
from gym_iscpt.task import ISCPTTask, Problem
from radio_gym import Episodes, Reference, register_baseline, register_bound, register_reference, streams
from radio_gym.references import task_for_reference

if TYPE_CHECKING:
    from gym_iscpt.solvers import Solution

_MOST_DEVICES_FOR_SDR = 16
"""As the reference. Beyond this one SDP takes minutes, and every draw that has no solution needs one."""
_ANY_CHANNEL = ("channel_model",)
"""A solver reads the known channel, whichever law it follows."""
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

    def __init__(self, solver: Callable[[Problem], "Solution"], action_mode: str = "digital") -> None:
        self.solver = solver
        self._action_mode = action_mode
        self._channels: Any = None

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        """The action mode."""
        return {"action_mode": self._action_mode}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The actions for the coming slot. ``solutions`` and ``solved`` then have an entry an episode."""
        if episodes.scene.channels is not self._channels:
            task: Any = episodes.task
            self.solutions = [self.solver(task.problem(episodes, row)) for row in range(len(episodes.keys))]
            self.solved = np.array([each.status == "solved" for each in self.solutions])
            self._actions = episodes.backend.load(task.encode(np.array([each.beams for each in self.solutions])))
            self._channels = episodes.scene.channels
        return self._actions


class Random:
    """Random phases at equal powers, new in every slot."""

    uses = ""

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        """It sets the phases themselves."""
        return {"action_mode": "euler"}

    def act(self, episodes: Episodes) -> np.ndarray:
        """The Euler actions for the coming slot."""
        if episodes.task.config.action_mode != "euler":
            raise ValueError("Random needs an env with action_mode='euler'")
        keys = streams.branch(episodes.keys, "random policy")
        actions = 2 * streams.uniform(keys, episodes.task.action_size, block=episodes.slot) - 1
        actions[:, -episodes.task.config.num_devices :] = 0
        return episodes.backend.load(actions)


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


def _upper_bound(task: ISCPTTask, seeds: Sequence[int]) -> np.ndarray:
    """The bound's own figure, since its beams do not attain it."""
    episodes, policy, slots = task_for_reference(task).start(streams.as_keys(seeds)), _policy("upper_bound"), []
    while not episodes.done:
        episodes.step(policy.act(episodes).astype(float))
        slots.append([(each.mean_rate, 1.0 if each.status == "solved" else np.nan) for each in policy.solutions])
    return np.array(slots)


def _other_action(task: ISCPTTask) -> str | None:
    return None if task.action_map in ACTION_MODES.values() else "it needs one of the built-in action modes"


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
    return "too many devices" if task.config.num_devices > _MOST_DEVICES_FOR_SDR else _no_relaxation(task)


def register_solvers() -> None:
    """Offer the solvers to ``evaluate``. The reference is ``sdr``, or for a large system its local search alone."""
    baseline = partial(register_baseline, ISCPTTask, tolerates=_ANY_CHANNEL)
    baseline("sdr", partial(_policy, "sdr"), declines=_no_relaxation)
    baseline("nominal_sdr", partial(_policy, "sdr", robust=False), declines=_no_relaxation)
    baseline("local_search", partial(_policy, "local_search"), declines=_no_inverse)
    baseline("phase_only", partial(_policy, "phase_only", "euler"), declines=_no_inverse)
    baseline("zero_forcing", partial(_policy, "zero_forcing"), declines=_no_inverse)
    for name in ("equal_power_zf", "regularized_zf", "maximum_ratio", "wmmse"):
        baseline(name, partial(_policy, name), tolerates=_ANY_AIM, declines=_other_action)
    baseline("zero_plan", ZeroPlan, tolerates=_ANY_AIM, declines=_no_plan)
    baseline("random", Random, tolerates=_ANY_AIM, declines=_other_action)

    for name, declines in (("local_search", _no_inverse), ("sdr", _slow_relaxation)):
        reference = Reference.from_baseline(f"{name}-1", partial(_policy, name))
        register_reference(ISCPTTask, reference, tolerates=_ANY_CHANNEL, declines=declines)
    bound = Reference("upper_bound-1", _upper_bound)
    register_bound(ISCPTTask, "upper_bound", bound, tolerates=_ANY_CHANNEL, declines=_no_relaxation)
