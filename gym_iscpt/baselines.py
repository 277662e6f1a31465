"""The solvers and baselines as policies. Each follows ``radio_common.task.Baseline``."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gym_iscpt import solvers
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.task import ISCPTEpisodes
from radio_common import streams


class SolverPolicy:
    """Applies a solver's beams, and solves again only when the known channel changes."""

    uses = "problem"

    def __init__(self, solver: Callable[[solvers.Problem], solvers.Solution], action_mode: str = "digital") -> None:
        self.solver = solver
        self._action_mode = action_mode
        self._scene: Any = None

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        return {"action_mode": self._action_mode}

    def act(self, episodes: ISCPTEpisodes) -> np.ndarray:
        if episodes.scene is not self._scene:
            beams = np.array([self.solver(episodes.problem(row)).beams for row in range(len(episodes.keys))])
            self._actions = episodes.backend.load(episodes.task.encode(beams))
            self._scene = episodes.scene
        return self._actions


class Random:
    """Random phases at equal powers, new in every slot."""

    uses = ""

    def env_kwargs(self, config: ISCPTConfig) -> dict[str, Any]:
        return {"action_mode": "euler"}

    def act(self, episodes: ISCPTEpisodes) -> np.ndarray:
        if episodes.task.mode != "euler":
            raise ValueError("Random needs an env with action_mode='euler'")
        keys = streams.branch(episodes.keys, "random policy")
        actions = 2 * streams.uniform(keys, episodes.task.action_size, block=episodes.slot) - 1
        actions[:, -episodes.config.num_devices :] = 0
        return episodes.backend.load(actions)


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
