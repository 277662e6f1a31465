"""How LAMDDPG learns from replayed sequences. Numbers in brackets are the paper's equations."""

import math
from typing import Any

import torch as th
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import Schedule, TrainFrequencyUnit
from stable_baselines3.common.utils import FloatSchedule, update_learning_rate

from sb3_ext.common.algorithm import AnnealedAlgorithm
from sb3_ext.lamddpg.buffer import SequenceBuffer, Sequences
from sb3_ext.lamddpg.policies import PlainPolicy

RAW_LIMIT = 4.0
"""Actions before the tanh are explored and valued up to here, where the tanh is 0.9993."""
_PLAIN_SHARE = 0.2
"""The share of the plain gradient in an advantage: see ``_advantage``."""
_LEAST_REWARD_RATE = 0.002
"""The rewards' mean and deviation follow the last 500 updates or so, since they drift as the actor improves."""
_LEAST_ANNEALED_ROLLOUTS = 10
"""An update follows its rollout, so a shorter call of ``learn`` would make much of its training at a rate of zero."""
_LEAST_REWARD_SPREAD = 0.01
"""Of the rewards' mean. Rewards that hardly vary are magnified no further, or rounding would pass for a signal."""
_LONGEST_VIEW = 100
"""The steps of reward that a value is scaled for at most, since ``gamma=1`` would give no scale at all."""
_LEAST_DISCOUNT = 1e-6
"""Stands in for 1 − gamma where that is zero, and would be divided by."""


def _set_gradients(loss: th.Tensor, weights: list[th.Tensor]) -> None:
    """Unlike ``zero_grad``, this never frees all gradients at once, which would hand their pages back to the system."""
    trained = [weight for weight in weights if weight.requires_grad]
    for weight, gradient in zip(
        trained, th.autograd.grad(loss, trained, retain_graph=True, allow_unused=True), strict=True
    ):
        weight.grad = gradient


def _advantage(taken: th.Tensor, untaken: th.Tensor, own: th.Tensor) -> th.Tensor:
    """``taken − own``, mostly with the gradient of ``taken − untaken``, where exploration was as likely to try either.

    An error in a state's value cancels in that gradient. In the plain one it grows a false peak at the actor's own
    action, and traps the actor there. A little of the plain one stays, since only it compares distant actions.
    """
    baseline = untaken.lerp(own, _PLAIN_SHARE)
    return taken - baseline + (baseline - own).detach()


class Updating(AnnealedAlgorithm, OffPolicyAlgorithm):
    """The half of :class:`sb3_ext.LAMDDPG` that learns. That class explains the attributes."""

    policy: PlainPolicy
    replay_buffer: SequenceBuffer
    actor: Any
    critic: Any
    critic_learning_rate: float | Schedule
    anneal: bool
    history_decay: float
    raw_actions: bool
    normalize: bool
    fixed_length: bool
    level_weight: float
    pull_weight: float
    _reward_moments: tuple[float, float]
    _actor_weights: list[th.Tensor]
    _critic_weights: list[th.Tensor]
    _target_weights: list[th.Tensor]
    _batch_norm_stats: list[tuple[th.Tensor, th.Tensor]]

    def train(self, gradient_steps: int, batch_size: int) -> None:
        """Make ``gradient_steps`` updates of the critic, the actor and their targets."""
        self.policy.set_training_mode(True)
        self._set_learning_rates()
        length = self.policy.remembered
        for _ in range(gradient_steps):
            self._n_updates += 1
            batch = self._sample(batch_size // length, length)
            frames, weights = batch.frames[:, :-1], batch.valid / batch.valid.sum()
            states, raw = self.critic.states(frames, batch.clock[:, :-1]), self.actor.unroll(frames)
            own_values, values = self.critic.values(states, self._for_critic(raw), self._explored(batch))

            # The critic moves towards the Bellman target [29, 30].
            if self.policy.dueling:
                state_value = self._state_value(self.critic, states)
                values = [state_value + _advantage(q[0], q[1], own) for q, own in zip(values, own_values, strict=True)]
            errors = self._without_level(th.stack(values) - self._targets(batch), batch.valid)
            critic_loss = (errors.square() * weights).sum()

            # The actor climbs the critic [31].
            restraint = self._restraint(states, raw, own_values[0]) if self.raw_actions else 0
            actor_loss = ((restraint - own_values[0]) * weights).sum()

            _set_gradients(critic_loss, self._critic_weights)
            _set_gradients(actor_loss, self._actor_weights)
            self.critic.optimizer.step()
            self.actor.optimizer.step()
            with th.no_grad():
                if on_history := self.critic.history_weights():
                    th._foreach_mul_(on_history, 1 - self.history_decay * self._annealing)
                # The targets follow slowly [32, 33].
                th._foreach_lerp_(self._target_weights, self._actor_weights + self._critic_weights, self.tau)
                for statistic, target_statistic in self._batch_norm_stats:
                    target_statistic.copy_(statistic)

        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        self.logger.record("train/actor_loss", actor_loss.item())
        self.logger.record("train/critic_loss", critic_loss.item())

    def _restraint(self, states: th.Tensor, raw: th.Tensor, own_value: th.Tensor) -> th.Tensor:
        """A loss on the actions before the tanh, (batch, time, 1), which brings the actor back from its flat ends.

        Beyond ``RAW_LIMIT`` the critic has seen no data. Short of it, the critic may know that the middle action is
        better, and still have no slope that leads there. The actor is then pulled by as much as it would gain.
        """
        loss = (raw.abs() - RAW_LIMIT).relu().square()
        if self.pull_weight:
            with th.no_grad():
                gain = (self.critic.values(states, th.zeros_like(raw))[0][0] - own_value).relu()
            loss = loss + self.pull_weight * gain * raw.square()
        return loss.sum(-1, keepdim=True)

    def _sample(self, count: int, length: int) -> Sequences:
        """Sequences to replay. The policy first takes note of what is in them."""
        batch = self.replay_buffer.sample_sequences(count, length, self._vec_normalize_env)
        acted_on = batch.frames[:, :-1][batch.valid[..., 0] > 0]
        self.policy.seen.update(acted_on, min(length, self.replay_buffer.longest_episode))
        batch = batch._replace(frames=self.policy.seen(batch.frames))
        if self.normalize:
            self.policy.standardize_by(batch.frames[:, :1])
        return batch

    def _without_level(self, errors: th.Tensor, valid: th.Tensor) -> th.Tensor:
        """Errors (critics, batch, time, 1), with each sequence's mean scaled down to count by ``level_weight``."""
        if self.level_weight == 1:
            return errors
        level = (errors * valid).sum(-2, keepdim=True) / valid.sum(-2, keepdim=True)
        return errors - (1 - math.sqrt(self.level_weight)) * level

    def _explored(self, batch: Sequences) -> th.Tensor:
        """The replayed actions. A dueling critic also gets each as it would be under another sample's noise."""
        actions, limit = (batch.actions.atanh(), RAW_LIMIT) if self.raw_actions else (batch.actions, 1.0)
        if self.policy.dueling:
            noise = actions.clamp(-2 * limit, 2 * limit) - batch.intended
            actions = th.stack([actions, batch.intended - noise.roll(1, 0)])
        return actions.clamp(-limit, limit)

    def _for_critic(self, raw: th.Tensor) -> th.Tensor:
        return raw.clamp(-RAW_LIMIT, RAW_LIMIT) if self.raw_actions else raw.tanh()

    def _state_value(self, critic: Any, states: th.Tensor) -> th.Tensor:
        """A value grows with the steps that are left. With that factored out, the network's output stays near 1."""
        scale = max(1 - self.gamma, 1 / _LONGEST_VIEW) ** -0.5
        if not self.policy.timed:
            return scale * critic.state_value(states)
        left = (1 - states[..., -1:]) / 2
        decay = max(1 - self.gamma, _LEAST_DISCOUNT) * self.replay_buffer.longest_episode
        return scale / math.expm1(-decay) * th.expm1(-decay * left) * critic.state_value(states)

    @th.no_grad()
    def _targets(self, batch: Sequences) -> th.Tensor:
        rewards, end_value = self._standardize(batch.rewards) if self.normalize else (batch.rewards, 0.0)
        if self.gamma == 0:
            return rewards
        critic, length = self.policy.critic_target, rewards.shape[1]
        first = 0 if length > 1 else 1  # the first frame is needed only as history
        frames = batch.frames[:, first:]
        states = critic.states(frames, batch.clock[:, first:])[:, -length:]
        if self.policy.dueling:
            values = self._state_value(critic, states)
        else:
            actions = self._for_critic(self.policy.actor_target.unroll(frames)[:, -length:])
            values = th.stack(critic.values(states, actions)[0]).amin(0)
        if self.policy.timed:
            values = values * (1 - batch.truncated)
        return rewards + self.gamma * th.where(batch.terminated > 0, end_value, values)

    def _standardize(self, rewards: th.Tensor) -> tuple[th.Tensor, float]:
        """The rewards, and the value of a terminal state, where the true reward stays 0 for ever."""
        rate = max(1 / self._n_updates, _LEAST_REWARD_RATE)
        mean, square = self._reward_moments
        mean += rate * (rewards.mean().item() - mean)
        square += rate * (rewards.double().square().mean().item() - square)
        self._reward_moments = mean, square
        scale = max(math.sqrt(max(square - mean**2, 0)), abs(mean) * _LEAST_REWARD_SPREAD) or 1.0
        if self.fixed_length:
            return (rewards - mean) / scale, 0.0
        if self.gamma == 1:
            return rewards / scale, 0.0
        return (rewards - mean) / scale, -mean / scale / (1 - self.gamma)

    @property
    def _annealing(self) -> float:
        frequency, unit = self.train_freq  # type: ignore[misc]
        rollout = frequency * (self.n_envs if unit is TrainFrequencyUnit.STEP else self.replay_buffer.longest_episode)
        long_enough = self._total_timesteps - self._annealing_start >= _LEAST_ANNEALED_ROLLOUTS * rollout
        return self._share_left if self.anneal and long_enough else 1

    def _set_learning_rates(self) -> None:
        remaining = max(self._current_progress_remaining, 0)
        for name, rate, power in (("actor", self.learning_rate, 2), ("critic", self.critic_learning_rate, 1)):
            value = FloatSchedule(rate)(remaining) * self._annealing**power
            update_learning_rate(getattr(self, name).optimizer, value)
            self.logger.record(f"train/{name}_learning_rate", value)
