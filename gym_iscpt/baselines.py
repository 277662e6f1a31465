"""The solvers and baselines as policies. Each follows ``radio_gym.task.Baseline``."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gym_iscpt import solvers
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.task import ISCPTTask
from radio_gym import Episodes, Reference, streams
from radio_gym.arrays import SINGLE


class SolverPolicy:
    """Applies a solver's beams, and solves again only when the known channel changes."""

    uses = "problem"

    def __init__(self, solver: Callable[[solvers.Problem], solvers.Solution], action_mode: str = "digital") -> None:
        self.solver = solver
        self._action_mode = action_mode
        self._scene: Any = None

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        return {"action_mode": self._action_mode}

    def act(self, episodes: Episodes) -> np.ndarray:
        if episodes.scene.channels is not self._scene:
            beams = np.array(
                [self.solver(episodes.task.problem(episodes, row)).beams for row in range(len(episodes.keys))]
            )
            self._actions = episodes.backend.load(episodes.task.encode(beams))
            self._scene = episodes.scene.channels
        return self._actions


class Random:
    """Random phases at equal powers, new in every slot."""

    uses = ""

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        return {"action_mode": "euler"}

    def act(self, episodes: Episodes) -> np.ndarray:
        if episodes.task.config.action_mode != "euler":
            raise ValueError("Random needs an env with action_mode='euler'")
        keys = streams.branch(episodes.keys, "random policy")
        actions = 2 * streams.uniform(keys, episodes.task.action_size, block=episodes.slot) - 1
        actions[:, -episodes.task.config.num_devices :] = 0
        return episodes.backend.load(actions)


def _solver_slots(task: ISCPTTask, seed: int, name: str, replay: bool) -> np.ndarray:
    episode = task.start(streams.as_keys([seed]), backend=SINGLE)
    scene, slots = None, []
    while not episode.done:
        if episode.scene.channels is not scene:
            scene, solution = episode.scene.channels, getattr(solvers, name)(task.problem(episode))
            action = task.encode(solution.beams).astype(float)
        info = dict(zip(task.info_keys, episode.play(action)[1], strict=True))
        earned = (info["mean_rate"], info["feasible"]) if replay else (solution.mean_rate, 1.0)
        slots.append(earned if solution.status == "solved" else (np.nan, np.nan))
    return np.array(slots)


def _solved(task: ISCPTTask, seeds: Sequence[int], name: str, replay: bool) -> np.ndarray:
    digital = task.changed(action_mode="digital")
    return np.stack([_solver_slots(digital, seed, name, replay) for seed in seeds], axis=1)


REFERENCE = Reference("sdr-1", partial(_solved, name="sdr", replay=True))
BOUNDS = {"upper_bound": Reference("upper_bound-1", partial(_solved, name="upper_bound", replay=False))}
BASELINES: dict[str, Callable[[], Any]] = {
    "sdr": partial(SolverPolicy, solvers.sdr),
    "nominal_sdr": partial(SolverPolicy, partial(solvers.sdr, robust=False)),
    "local_search": partial(SolverPolicy, solvers.local_search),
    "phase_only": partial(SolverPolicy, solvers.phase_only, "euler"),
    "zero_forcing": partial(SolverPolicy, solvers.zero_forcing),
    "equal_power_zf": partial(SolverPolicy, solvers.equal_power_zf),
    "regularized_zf": partial(SolverPolicy, solvers.regularized_zf),
    "maximum_ratio": partial(SolverPolicy, solvers.maximum_ratio),
    "wmmse": partial(SolverPolicy, solvers.wmmse),
    "random": Random,
}
