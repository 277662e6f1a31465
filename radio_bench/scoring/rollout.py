"""Plays an agent through the env, under its wrappers, and records what really happened."""

import copy
import functools
import time
from collections.abc import Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space, iterate

from radio_bench.problem import Problem
from radio_bench.scoring.agents import Player
from radio_bench.scoring.wrappers import is_batch, side_by_side, take_batches, wrap

MAX_EPISODE_STEPS = 1_000_000
_TIMED_DECISIONS, _TIMING_S = 21, 0.2
"""A decision is timed this often, or for this long."""
_NUMBER = (int, float, np.integer, np.floating, np.bool_)
_CHANGE_THE_MODEL = (
    "To change the model, pass the change as an argument or subclass the task: it then gets a reference of its own"
)

Episode = list[dict[str, Any]]
"""The reward and the info of each step."""


class AgentError(RuntimeError):
    """The agent raised, or returned something that is not an action."""

    def __init__(self, seeds: range, step: int, what: str) -> None:
        where = f"episode {seeds[0]}" if len(seeds) == 1 else f"episodes {seeds[0]} to {seeds[-1]}"
        super().__init__(f"In {where}, step {step}, the agent {what}")
        self.seeds = seeds

    def __reduce__(self) -> Any:
        return RuntimeError, self.args


def _numbers_in(info: dict[str, Any]) -> dict[str, float]:
    return {key: float(value) for key, value in info.items() if isinstance(value, _NUMBER) and isinstance(key, str)}


class _Recorder(gym.Wrapper):
    """Lies under the user's wrappers, and keeps one episode."""

    def __init__(self, env: gym.Env, keeps_info: bool) -> None:
        super().__init__(env)
        self._keeps_info = keeps_info
        self.clear()

    def clear(self) -> None:
        self.steps: Episode = []
        self.actions: list[Any] = []
        self.ended = False

    def step(self, action: Any) -> Any:
        outcome = self.env.step(action)
        if not self.ended:
            # Any other env's info may hold anything, and its wrappers are free to rewrite it.
            info = outcome[4] if self._keeps_info else {"numbers": _numbers_in(outcome[4])}
            self.steps.append({**info, "reward": outcome[1]})
            self.actions.append(copy.copy(action))
            self.ended = outcome[2] or outcome[3]
        return outcome


class _BatchRecorder(gym.vector.VectorWrapper):
    """The same for a task's batch of envs. ``twin`` is a bare batch that must earn the same by the same actions."""

    def __init__(self, env: gym.vector.VectorEnv, twin: gym.vector.VectorEnv | None) -> None:
        super().__init__(env)
        self.twin = twin
        self.steps: Episode = []
        self.actions: list[Any] = []
        """Of the first env."""

    def step(self, actions: Any) -> Any:
        outcome, bare = self.env.step(actions), cast(Any, self.env)
        self.actions.append(np.array(actions[0]))
        if self.twin is not None:
            _require_same(self.twin.step(actions)[1], outcome[1])
        self.steps.append({"reward": outcome[1].copy(), **{key: outcome[4][key].copy() for key in bare.task.info_keys}})
        return outcome


class Rollout:
    """One agent on one problem."""

    def __init__(self, player: Player, problem: Problem, wrappers: Sequence[Any] = ()) -> None:
        if wrappers and player.reads_episodes:
            raise ValueError(f"The baseline {player.name!r} reads the env directly, so it takes no wrappers")
        self._player, self._problem, self._wrappers = player, problem, list(wrappers)
        self._statistics = player.vec_normalize if getattr(player.vec_normalize, "norm_obs", False) else None
        self._recorders: list[_Recorder] = []
        self._natively = bool(problem.task and player.batched and take_batches(wrappers) and self._statistics is None)
        self._seconds: list[float] = []
        self._decisions = 0
        self.opening_actions: list[Any] = []
        """What the bare env received in the first episode that was played."""

    def slots(self, seeds: range) -> dict[str, np.ndarray]:
        """A task's reward and each key of its info, of shape (slots, episodes)."""
        try:
            if self._natively:
                return _stacked(self._play_natively(seeds))
            episodes = [_stacked(episode) for episode in self.episodes(seeds)]
        except AgentError as error:
            for seed in seeds if len(error.seeds) > 1 else ():
                self.slots(range(seed, seed + 1))  # to find the episode at fault
            raise
        return {key: np.stack([episode[key] for episode in episodes], axis=1) for key in episodes[0]}

    def episodes(self, seeds: range) -> list[Episode]:
        """Each episode of any env."""
        if not self._player.batched and len(seeds) > 1:
            # One episode after another, in case the function remembers what it has seen.
            return [episode for seed in seeds for episode in self.episodes(range(seed, seed + 1))]
        recorders = self._play_single_envs(seeds, MAX_EPISODE_STEPS)
        if not all(recorder.ended for recorder in recorders):
            raise ValueError(f"An episode has not ended after {MAX_EPISODE_STEPS:,} steps. Give max_episode_steps")
        for seed, recorder in zip(seeds, recorders, strict=True) if self._wrappers else ():
            self._check_replay(seed, recorder)
        self.opening_actions = self.opening_actions or recorders[0].actions
        return [recorder.steps for recorder in recorders]

    @property
    def seconds_a_slot(self) -> float:
        """The time in the agent so far, over the slots that it has played."""
        return sum(self._seconds) / self._decisions

    def time_one_decision(self, seeds: range) -> float | None:
        """The median time from one observation to one action. None for an agent that takes whole batches only."""
        if not self._player.batched:
            return float(np.median(self._seconds))
        alone = Rollout(self._player, self._problem, self._wrappers)
        # A solver does its work in an episode's first slot, and repeats its answer in the others.
        steps = 1 if self._player.reads_episodes else _TIMED_DECISIONS
        play = alone._play_natively if alone._natively else alone._play_single_envs
        for seed in seeds:
            try:
                play(range(seed, seed + 1), steps)
            except AgentError:
                return None
            if len(alone._seconds) >= _TIMED_DECISIONS or sum(alone._seconds) > _TIMING_S:
                break
        return float(np.median(alone._seconds))

    def _decide(self, seen: Any, state: Any, seeds: range, step: int, space: gym.Space[Any]) -> tuple[Any, Any]:
        """An action for each episode."""
        batched, starts = self._player.batched, np.full(len(seeds), step == 0)
        started = time.perf_counter()
        try:
            actions, state = self._player.act(seen, state, starts)
            if space.shape is not None:
                actions = np.asarray(actions)
        except Exception as error:
            raise AgentError(seeds, step, f"raised {error!r}") from error
        self._seconds.append(time.perf_counter() - started)
        self._decisions += len(seeds)
        if space.shape is None:  # a dict or a tuple, which the env checks
            return list(iterate(batch_space(space, len(seeds)), actions)) if batched else [actions], state
        wanted = (len(seeds), *space.shape) if batched else space.shape
        kinds, what = ("fiu", "numbers") if isinstance(space, gym.spaces.Box) else ("biu", "whole numbers")
        if actions.shape != wanted or actions.dtype.kind not in kinds:
            raise AgentError(
                seeds, step, f"returned {actions.dtype} of shape {actions.shape}, not {what} of shape {wanted}"
            )
        actions = actions if batched else actions[None]
        if not np.isfinite(actions).all():
            row = int(np.argwhere(~np.isfinite(actions))[0, 0])
            raise AgentError(seeds[row : row + 1], step, "returned NaN or infinity")
        return actions, state

    def _play_natively(self, seeds: range, limit: int = MAX_EPISODE_STEPS) -> Episode:
        problem, player = self._problem, self._player
        kwargs = problem.env_kwargs | player.env_kwargs
        make: Any = functools.partial(gym.make_vec, problem.env_id, len(seeds), autoreset_mode="Disabled", **kwargs)
        envs, twin = make(), None
        if self._wrappers:
            twin = make()
            twin.reset(seed=seeds[0])
        recorder = _BatchRecorder(envs, twin)
        wrapped = wrap(recorder, self._wrappers)
        observations, _ = wrapped.reset(seed=seeds[0])
        state = None
        for step in range(min(envs.config.horizon, limit)):
            seen = envs.episodes if player.reads_episodes else observations
            actions, state = self._decide(seen, state, seeds, step, wrapped.single_action_space)
            observations = wrapped.step(actions)[0]
        self.opening_actions = self.opening_actions or recorder.actions
        return recorder.steps

    def _play_single_envs(self, seeds: range, limit: int) -> list[_Recorder]:
        if self._wrappers or len(self._recorders) != len(seeds):  # a wrapper may leave traces in its env
            self._recorders = [self._new_recorder() for _ in seeds]
        recorders = self._recorders
        for recorder in recorders:
            recorder.clear()
        envs = side_by_side(list(recorders), self._wrappers, self._statistics, self._player.batched)
        envs.seed(seeds[0])
        seen, state = envs.reset(), None
        takes_first = is_batch(envs) and not self._player.batched
        for step in range(limit):
            playing = [row for row, recorder in enumerate(recorders) if not recorder.ended]
            if not playing:
                break
            actions, state = self._decide(seen[0] if takes_first else seen, state, seeds, step, envs.action_space)
            seen, _, dones, infos = envs.step(actions)
            for row in playing if self._wrappers else ():
                _check_step(recorders[row], dones[row], infos[row])
        return recorders

    def _new_recorder(self) -> _Recorder:
        return _Recorder(self._problem.make_env(), keeps_info=self._problem.task is not None)

    def _check_replay(self, seed: int, played: _Recorder) -> None:
        """The bare env must answer the same actions in the same way, or the reference met another problem."""
        if self._problem.task is None:
            return
        bare = self._new_recorder()
        bare.reset(seed=seed)
        for action in played.actions:
            if not bare.ended:
                bare.step(action)
        replayed, recorded = _stacked(bare.steps), _stacked(played.steps)
        for key, values in replayed.items():
            _require_same(values, recorded[key])


def _require_same(bare: np.ndarray, wrapped: np.ndarray) -> None:
    if not np.array_equal(bare, wrapped, equal_nan=True):
        raise ValueError(f"A wrapper changes the env's state or its seeds. {_CHANGE_THE_MODEL}")


def _check_step(recorder: _Recorder, done: bool, info: dict[str, Any]) -> None:
    """A wrapper may change what the agent sees, how it acts and its reward, but not what is scored."""
    if done and not recorder.ended:
        raise ValueError("A wrapper ended an episode early. Set its length by horizon, or by max_episode_steps")
    true = recorder.steps[-1] if recorder.steps else {}
    if rewritten := [
        key
        for key in true.keys() & info.keys() - {"reward", "numbers"}
        if not np.array_equal(true[key], info[key], equal_nan=True)
    ]:
        raise ValueError(f"A wrapper rewrites {', '.join(sorted(rewritten))} in info. {_CHANGE_THE_MODEL}")


def _stacked(steps: Episode) -> dict[str, np.ndarray]:
    return {key: np.array([step[key] for step in steps]) for key in steps[0]}
