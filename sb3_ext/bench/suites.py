"""What the benchmark needs to know of each suite: its reference, its baselines and its figures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from gym_ehsr.task import EHSRTask
from gym_iscpt.task import ISCPTTask
from radio_gym import streams
from radio_gym.arrays import SINGLE
from radio_gym.constant import best_constant
from radio_gym.references import baselines_for
from radio_gym.settings import unknown_name
from radio_gym.task import Baseline, Task
from sb3_ext.bench.cache import Cache


def _optimum(task: EHSRTask, seed: int) -> np.ndarray:
    from gym_ehsr.planner import plan_episodes  # cvxpy loads only when the cache has no answer

    return np.array([[plan_episodes(task.start(streams.as_keys([seed])))[0].mean_rate, 1.0]])


def _solver_slots(task: ISCPTTask, seed: int, name: str, replay: bool) -> np.ndarray:
    from gym_iscpt import solvers

    task = task.changed(action_mode="digital")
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


@dataclass(frozen=True)
class Suite:
    package: str
    task_class: type[Task[Any]]
    reference: str
    """Its name and version. Raise the version whenever its answers change: the cache is keyed by it."""
    play_reference: Callable[[Any, int], np.ndarray]
    """(slots or 1, 2): its rate and feasibility in an episode, NaN where it has no solution."""
    bounds: Mapping[str, Callable[[Any, int], np.ndarray]]
    """The same for figures that no policy attains, but that tables show beside the agents."""
    agent_only: tuple[str, ...]
    """Arguments that the reference does not depend on."""
    rate_key: str
    rate_unit: str
    figures: tuple[str, ...]
    """The info keys that results report, besides rate and feasibility."""

    def of_the_problem(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments that set the channels and the reference."""
        return {name: value for name, value in arguments.items() if name not in self.agent_only}

    def references(self, task: Task[Any], seeds: range) -> np.ndarray:
        """(slots, episodes, 2)."""
        arguments = task.config.fingerprint()
        cache = self._cache(self.reference, arguments and self.of_the_problem(arguments))
        played = [cache.get(str(seed), partial(self.play_reference, task, seed)) for seed in seeds]
        return np.broadcast_to(np.stack(played, axis=1), (task.config.horizon, len(seeds), 2))

    def bound_record(self, name: str, task: Task[Any], seeds: range) -> dict[str, np.ndarray]:
        """A bound, in the form of what an agent would have played."""
        rate, feasible = np.nan_to_num([self.bounds[name](task, seed) for seed in seeds]).T
        return {self.rate_key: rate, "feasible": feasible}

    def rate_and_feasible(self, info: Mapping[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        rate = info[self.rate_key]
        return rate, info.get("feasible", np.ones_like(rate))

    def best_constant(self, task: Task[Any]) -> np.ndarray:
        task = task.changed(split="validation")

        return self._cache("constant-1", task.config.fingerprint()).get("action", lambda: best_constant(task))

    @property
    def baselines(self) -> Mapping[str, Callable[[], Baseline]]:
        return baselines_for(self.task_class())

    def _cache(self, what: str, arguments: dict[str, Any] | None) -> Cache:
        return Cache(arguments and [what, self.package, arguments])


SUITES = {
    "gym_ehsr": Suite(
        package="gym_ehsr",
        task_class=EHSRTask,
        reference="optimum-1",
        play_reference=_optimum,
        bounds={},
        agent_only=("action_mode", "action_scale", "observe_time", "report_delay", "report_loss"),
        rate_key="rate",
        rate_unit="nats per channel use",
        figures=("time_share", "tx_power_w", "harvested_j", "consumed_j"),
    ),
    "gym_iscpt": Suite(
        package="gym_iscpt",
        task_class=ISCPTTask,
        reference="sdr-1",
        play_reference=partial(_solver_slots, name="sdr", replay=True),
        bounds={"upper_bound": partial(_solver_slots, name="upper_bound", replay=False)},
        agent_only=("action_mode", "sinr_penalty", "harvest_penalty", "sensing_penalty"),
        rate_key="mean_rate",
        rate_unit="bit/s/Hz a device",
        figures=("sinr_violation", "harvest_violation", "sensing_violation", "angle_rmse_deg"),
    ),
}


def env_ids() -> dict[str, Suite]:
    packages = {env_id: str(spec.entry_point).partition(".")[0] for env_id, spec in gym.registry.items()}
    return {env_id: SUITES[package] for env_id, package in packages.items() if package in SUITES}


def plain_id(env_id: str) -> str:
    """One of our ids, without a ``package:`` prefix. No other id passes, since making it could import code."""
    if not isinstance(env_id, str):
        raise TypeError(f"Expected an env id such as 'EHSR-v0', got {env_id!r}. Arguments go in env_kwargs")
    package, _, name = env_id.rpartition(":")
    if name not in env_ids() or package not in ("", *SUITES):
        raise ValueError(unknown_name("env", env_id, env_ids()))
    return name


def suite_of(env_id: str) -> Suite:
    return env_ids()[plain_id(env_id)]


def make_config(env_id: str, env_kwargs: Mapping[str, Any]) -> Any:
    """The env's checked arguments, without reading any data file."""
    return suite_of(env_id).task_class.Config.parse({**gym.spec(plain_id(env_id)).kwargs, **env_kwargs})


def make_task(env_id: str, env_kwargs: Mapping[str, Any]) -> Task[Any]:
    return suite_of(env_id).task_class(make_config(env_id, env_kwargs))
