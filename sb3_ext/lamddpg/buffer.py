"""A replay buffer that also returns runs of consecutive transitions."""

from typing import Any, NamedTuple

import numpy as np
import torch as th
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize


class Sequences(NamedTuple):
    """Each of shape (batch, time, ...). There is one more frame than there are transitions."""

    frames: th.Tensor
    actions: th.Tensor
    intended: th.Tensor
    """The actions without their exploration noise, on the scale where it was added."""
    rewards: th.Tensor
    terminated: th.Tensor
    truncated: th.Tensor
    clock: th.Tensor
    """Each frame's time in its episode: −1 at the start, 1 at the end of the longest so far."""
    valid: th.Tensor
    """1 for a real transition, 0 for the padding after a sequence that was cut short."""


class SequenceBuffer(ReplayBuffer):
    """SB3's buffer, which also knows each transition's step within its episode."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.episode_steps = np.zeros((self.buffer_size, self.n_envs), np.int64)
        self.intended = np.zeros(self.actions.shape, np.float32)
        self._next_step = np.zeros(self.n_envs, np.int64)
        self.longest_episode = 1

    def begin_episodes(self) -> None:
        """The envs were reset, so what comes next does not follow what is stored."""
        self._next_step[:] = 0

    def note_intended(self, actions: np.ndarray) -> None:
        """For the transitions that are added next: SB3's ``add`` has no place for them."""
        self.intended[self.pos] = actions.reshape(self.n_envs, -1)

    def add(self, obs: Any, next_obs: Any, action: Any, reward: Any, done: np.ndarray, infos: Any) -> None:
        """Store one transition of each env."""
        self.episode_steps[self.pos] = self._next_step
        self.longest_episode = max(self.longest_episode, int(self._next_step.max()) + 1)
        self._next_step = np.where(done, 0, self._next_step + 1)
        super().add(obs, next_obs, action, reward, done, infos)

    def sample_sequences(self, count: int, length: int, env: VecNormalize | None = None) -> Sequences:
        """Sequences that cross no episode, env or write position."""
        size, oldest = self.size(), self.pos * self.full
        envs = np.random.randint(self.n_envs, size=(count, 1))
        anchors = np.random.randint(size, size=(count, 1))
        # Stepping back from the anchor, but not past the episode's start, replays its first steps as
        # often as its others.
        room = np.minimum(self.episode_steps[(oldest + anchors) % size, envs], anchors)
        offsets = np.arange(length)
        times = anchors - np.minimum(np.random.randint(length, size=(count, 1)), room) + offsets
        rows = (oldest + times) % size
        steps = self.episode_steps[rows, envs]
        valid = (times < size) & (steps == steps[:, :1] + offsets)
        rows = np.where(valid, rows, rows[:, :1])
        frames = np.concatenate([self.observations[rows[:, :1], envs], self.next_observations[rows, envs]], 1)
        arrays = (
            self._normalize_obs(frames, env),
            self.actions[rows, envs].astype(np.float32, copy=False),
            self.intended[rows, envs],
            self._normalize_reward(self.rewards[rows, envs, None], env),
            self.dones[rows, envs, None] * (1 - self.timeouts[rows, envs, None]),
            self.timeouts[rows, envs, None],
            (2 * (steps[:, :1] + np.arange(length + 1)) / self.longest_episode - 1)[..., None].astype(np.float32),
            valid[..., None].astype(np.float32),
        )
        return Sequences(*(th.as_tensor(array, device=self.device) for array in arrays))
