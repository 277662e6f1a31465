"""APG's LstmPolicy."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import sb3_ext
from sb3_ext import APG

DELAY = 4


class Echo(gym.Env):
    """A number is shown at first, and must be repeated after ``DELAY`` blank steps. The reward is in any unit."""

    observation_space = action_space = gym.spaces.Box(-2, 2, (1,))

    def __init__(self, unit=1.0, heard=lambda action: action):
        self.unit, self.heard = unit, heard

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def differentiable_episodes(self, seeds, device):
        return EchoEpisodes(self, torch.tensor(np.random.default_rng(seeds).uniform(-1, 1, (len(seeds), 1))))


class EchoEpisodes:
    def __init__(self, env, number):
        self.env, self.number, self.time, self.done = env, number, 0, False

    def observe(self):
        return self.number * (self.time == 0)

    def play(self, action):
        self.time += 1
        self.done = self.time > DELAY
        return -self.env.unit * self.done * (self.env.heard(action) - self.number).square().sum(1), ()


def played(model, observations, state=None):
    """The actions at each step, and the last state."""
    actions = []
    for observation in observations:
        action, state = model.predict(observation, state)
        actions.append(action)
    return np.array(actions), state


@pytest.fixture(scope="module")
def blind():
    return APG(env=gym.make("EHSRBlind-v0"), seed=0, **sb3_ext.preset("apg-EHSRBlind-v0")).learn(200_000)


@pytest.mark.parametrize(
    ("policy", "unit", "remembers"), [("LstmPolicy", 1, True), ("LstmPolicy", 1e-3, True), ("MlpPolicy", 1, False)]
)
def test_only_memory_repeats_a_number(policy, unit, remembers):
    model = APG(policy, Echo(unit), seed=0).learn(25_000)
    numbers = np.float32([[-0.8], [0.1], [0.6]])
    last = played(model, [numbers, *[0 * numbers] * DELAY])[0][-1]
    assert np.allclose(last, numbers, atol=0.05) == remembers


def test_the_preset_needs_its_state_to_come_near_the_optimum(blind):
    agents = (blind, lambda observation: blind.predict(observation)[0])
    remembering, forgetting = (sb3_ext.evaluate(a, "EHSRBlind-v0", episodes=10).summary["score"] for a in agents)
    assert remembering > 0.95 and forgetting < 0.9


def test_each_env_has_its_own_row_of_the_state(blind):
    observations = np.random.default_rng(0).uniform(-1, 1, (6, 3, 5)).astype(np.float32)
    actions, state = played(blind, observations)
    np.testing.assert_allclose(played(blind, observations[:, 1])[0], actions[:, 1], atol=1e-5)
    cleared = blind.predict(observations[0], state, episode_start=np.array([False, True, False]))[0]
    kept = blind.predict(observations[0], state)[0]
    np.testing.assert_allclose(cleared, [kept[0], actions[0, 1], kept[2]], atol=1e-5)
    assert not np.allclose(kept[1], actions[0, 1], atol=1e-3)
    with pytest.raises(ValueError, match="state belongs to 3 envs"):
        blind.predict(observations[0, :2], state)


def test_memory_is_carried_across_the_updates_of_a_long_episode(monkeypatch):
    monkeypatch.setattr("sb3_ext.apg.apg._LONGEST_GRADIENT", 4)
    model = APG("LstmPolicy", gym.make("EHSR-v0", horizon=10), batch_size=2, seed=0)
    remembered, act = [], model.policy.act
    model.policy.act = lambda observations, memory: remembered.append(bool(memory)) or act(observations, memory)
    model.learn(40)
    assert remembered == 2 * [False, *9 * [True]] and model._n_updates == 6


def test_the_guiding_loss_does_not_hide_a_reward_without_a_gradient():
    with pytest.raises(ValueError, match="gradient is zero"):
        APG("LstmPolicy", Echo(heard=torch.round)).learn(2000)


def test_its_sizes_are_saved_and_checked(tmp_path):
    model = APG("LstmPolicy", Echo(), policy_kwargs={"lstm_size": 5, "net_arch": [7]}).learn(400)
    model.policy.save(tmp_path / "policy")
    observations = np.float32([[0.5], [0], [0]])
    actions, state = played(sb3_ext.APGLstmPolicy.load(tmp_path / "policy"), observations)
    assert np.array_equal(actions, played(model, observations)[0]) and state[0].shape == (1, 5)
    with pytest.raises(ValueError, match="lstm_size=0"):
        APG("LstmPolicy", Echo(), policy_kwargs={"lstm_size": 0})
