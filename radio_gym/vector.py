"""The natively batched Gymnasium face of a task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from radio_gym import streams
from radio_gym.arrays import SINGLE
from radio_gym.env import RENDER_METADATA, TaskHolder
from radio_gym.episodes import Episodes
from radio_gym.task import Task

if TYPE_CHECKING:
    import torch

MAX_ENVS = 1_000_000


@dataclass
class _Cohort:
    """Envs that began together. There is only one until some envs are reset on their own."""

    episodes: Episodes
    rows: np.ndarray
    live: np.ndarray
    """False where the env has since been reset, and belongs to a later cohort."""


def _parse_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(mode)
    except ValueError:
        allowed = [known.value for known in AutoresetMode]
        raise ValueError(f"autoreset_mode={mode!r}: expected one of {allowed}") from None


class RadioVectorEnv(TaskHolder, gym.vector.VectorEnv):
    """Plays what Gymnasium's ``SyncVectorEnv`` of single envs would, in one call for the whole batch."""

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        *,
        task_class: type[Task[Any]] | None = None,
        **arguments: Any,
    ) -> None:
        if not isinstance(num_envs, int | np.integer) or not 1 <= num_envs <= MAX_ENVS:
            raise ValueError(f"num_envs={num_envs!r}: expected a whole number from 1 to {MAX_ENVS:,}")
        if max_episode_steps is not None and max_episode_steps < 1 and max_episode_steps != -1:
            raise ValueError(f"max_episode_steps={max_episode_steps!r}: expected at least 1")
        self.single_observation_space, self.single_action_space = self._hold(task_class, render_mode, arguments)
        self.task.check_batch(num_envs)
        self.num_envs = num_envs = int(num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.autoreset_mode = _parse_autoreset_mode(autoreset_mode)
        self.metadata = {**RENDER_METADATA, "autoreset_mode": self.autoreset_mode}
        self._time_limit = max_episode_steps if max_episode_steps not in (None, -1) else np.inf
        self._seeds = self.np_random.integers(2**63, size=num_envs, dtype=np.uint64)
        self._started = np.zeros(num_envs, np.uint64)
        self._ended = np.zeros(num_envs, bool)
        self._cohorts: list[_Cohort] = []
        self._last_figures = np.zeros((len(self.task.info_keys), num_envs))
        self._keys_and_mask_keys = [*self.task.info_keys, *(f"_{key}" for key in self.task.info_keys)]

    @property
    def episodes(self) -> Episodes:
        """The episodes in progress, for baselines and solvers."""
        if len(self._cohorts) != 1:
            raise gym.error.ResetNeeded("The envs are not in step: reset() them all")
        return self._cohorts[0].episodes

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Env ``i`` gets ``seed + i``. ``options={"reset_mask": mask}`` resets only some envs."""
        mask = self._reset_mask(options or {})
        if seed is not None:
            self._reseed(seed, mask)
        figures = np.zeros_like(self._last_figures)
        self._restart(mask, figures)
        return self._observe(), self._info(figures, mask)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play a slot in every env. Those that have ended are reset as ``autoreset_mode`` says."""
        if not self._cohorts or (self.autoreset_mode is AutoresetMode.DISABLED and self._ended.any()):
            raise gym.error.ResetNeeded("Some envs have no episode in progress: call reset()")
        actions = self.task.actions.checked(actions, (self.num_envs,))
        waiting = self._ended
        rewards, terminated, truncated, figures = self._play(actions)
        self._ended = ended = terminated | truncated
        final: dict[str, Any] = {}
        if self.autoreset_mode is AutoresetMode.NEXT_STEP and np.count_nonzero(waiting):
            self._restart(waiting, figures)
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and np.count_nonzero(ended):
            final = self._final_info(ended, figures)
            self._restart(ended, figures)
        return self._observe(), rewards, terminated, truncated, self._info(figures, True) | final

    def differentiable_episodes(self, seeds: np.ndarray, device: torch.device) -> Episodes:
        """One new episode for each seed, on torch tensors. The envs' own episodes are left alone."""
        return self._torch_episodes(seeds, device)

    def render(self) -> Any:
        """A picture of each env's last slot, with ``render_mode="rgb_array"``."""
        if self.render_mode is None:
            return None
        frames = {}
        for cohort in self._cohorts:
            for index in np.flatnonzero(cohort.live):
                row = cohort.rows[index]
                info = dict(zip(self.task.info_keys, self._last_figures[:, row], strict=True))
                frames[row] = self.task.render(cohort.episodes.fork(rows=np.array([index]), backend=SINGLE), info)
        return tuple(frames[row] for row in sorted(frames))

    def _reset_mask(self, options: dict[str, Any]) -> np.ndarray:
        if set(options) - {"reset_mask"}:
            raise ValueError(f"reset() takes only the option 'reset_mask', got {list(options)}")
        mask = np.array(options.get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, at least one of them true")
        if not self._cohorts and not mask.all():
            raise gym.error.ResetNeeded("The first reset() must cover every env")
        return mask

    def _reseed(self, seed: int | Sequence[int | None], mask: np.ndarray) -> None:
        seeds: Sequence[int | None]
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = range(seed, seed + self.num_envs)
        else:
            seeds = seed
        if len(seeds) != self.num_envs:
            raise ValueError(f"Expected one seed or {self.num_envs}, got {len(seeds)}")
        given = mask & [each is not None for each in seeds]
        self._seeds[given] = streams.as_keys(each or 0 for each in seeds)[given]
        self._started[given] = 0

    def _restart(self, mask: np.ndarray, figures: np.ndarray) -> None:
        rows = np.flatnonzero(mask)
        for cohort in self._cohorts:
            cohort.live &= ~mask[cohort.rows]
        self._cohorts = [cohort for cohort in self._cohorts if cohort.live.any()]
        episodes = self.task.start(self._seeds[rows], self._started[rows])
        self._cohorts.append(_Cohort(episodes, rows, np.ones(len(rows), bool)))
        self._started[rows] += 1
        self._ended = self._ended & ~mask
        figures[:, rows] = np.array(list(self.task.start_info().values()))[:, None]

    def _selection(self, cohort: _Cohort) -> Any:
        return slice(None) if len(cohort.rows) == self.num_envs else cohort.rows

    def _play(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros((2, self.num_envs), bool)
        figures = np.empty_like(self._last_figures)
        # Later cohorts overwrite the rows that they took over from earlier ones.
        for cohort in self._cohorts:
            episodes, rows = cohort.episodes, self._selection(cohort)
            if episodes.done or episodes.slot >= self._time_limit:
                rewards[rows], terminated[rows], truncated[rows] = 0, False, False
                continue
            rewards[rows], outcome = episodes.step(actions[rows])
            for index, key in enumerate(self.info_keys):
                figures[index, rows] = outcome[key]
            done = episodes.done
            terminated[rows] = done and self.task.terminates
            truncated[rows] = (done and not self.task.terminates) or episodes.slot >= self._time_limit
        return rewards, terminated, truncated, figures

    def _observe(self) -> np.ndarray:
        if len(self._cohorts) == 1:
            return self._cohorts[0].episodes.observe()
        observations = np.empty(self.observation_space.shape or (), np.float32)
        for cohort in self._cohorts:
            observations[cohort.rows] = cohort.episodes.observe()
        return observations

    def _info(self, figures: np.ndarray, present: np.ndarray | bool) -> dict[str, Any]:
        if self.render_mode:
            np.copyto(self._last_figures, figures, where=present)
        masks = np.full(figures.shape, present)
        return dict(zip(self._keys_and_mask_keys, [*figures, *masks], strict=True))

    def _final_info(self, ended: np.ndarray, figures: np.ndarray) -> dict[str, Any]:
        observations = np.fromiter(self._observe(), object, self.num_envs)
        observations[~ended] = None
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(np.where(ended, figures, 0), ended),
            "_final_info": ended.copy(),
        }
