import pickle

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.utils import set_random_seed
from stable_baselines3.common.vec_env import DummyVecEnv

from sb3_ext import BatchedVecEnv, make_batched_env


class Chatty(gym.Env):
    """Dict observations, discrete actions, episodes of any length, and infos that nest and come and go."""

    observation_space = gym.spaces.Dict({"x": gym.spaces.Box(0, 1, (2,)), "time": gym.spaces.Discrete(9)})
    action_space = gym.spaces.Discrete(2)
    gain = 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self._observe(), {"level": (options or {}).get("level", 0)}

    def _observe(self):
        return {"x": self.np_random.random(2, np.float32), "time": self.time}

    def step(self, action):
        self.time += 1
        info = {"link": {"time": self.time} | ({"lost": True} if action else {}), "x": np.full(2, 0.5), "tag": "a"}
        if self.np_random.random() < 0.5:
            info["is_success"] = True
        return self._observe(), self.gain * float(action), self.np_random.random() < 0.2, self.time == 4, info

    def scaled(self, by):
        return self.gain * by


class Rebuilt(Chatty, gym.utils.EzPickle):
    def __init__(self):
        gym.utils.EzPickle.__init__(self)


class OneSeed(gym.vector.VectorEnv):
    """Natively batched. It takes one seed, as Gymnasium's base class does, and writes into one array."""

    single_observation_space = single_action_space = gym.spaces.Box(0, 1, (1,))

    def __init__(self, num_envs, autoreset_mode):
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": autoreset_mode}
        self.state = np.zeros((num_envs, 1), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(dtype=np.float32, out=self.state), {"shared": 3}

    def step(self, actions):
        self.state[:] = actions
        return self.state, np.zeros(self.num_envs), *np.zeros((2, self.num_envs), bool), {}


@pytest.fixture
def registered(monkeypatch):
    for spec in (
        gym.envs.registration.EnvSpec("Chatty-v0", Chatty, disable_env_checker=True),
        gym.envs.registration.EnvSpec("Rebuilt-v0", Rebuilt, disable_env_checker=True),
        gym.envs.registration.EnvSpec("OneSeed-v0", vector_entry_point=OneSeed),
    ):
        monkeypatch.setitem(gym.registry, spec.id, spec)


def adapted(make=Chatty, kind=gym.vector.SyncVectorEnv, **options):
    return BatchedVecEnv(kind([make] * 3, autoreset_mode="SameStep", **options))


def played(envs, steps=12):
    """All that SB3 is told, but for the clock."""
    told = []
    for step in range(steps):
        observations, rewards, dones, infos = envs.step(np.arange(step, step + envs.num_envs) % 2)
        for info in infos:
            info.get("episode", {}).pop("t", None)
        told.append((dict(observations), rewards, dones, infos, list(envs.reset_infos)))
    return told


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize("scaled", [True, False])
def test_a_foreign_vector_env_tells_sb3_what_its_own_would(copy, scaled):
    def make():
        return gym.wrappers.TransformReward(Monitor(Chatty()), lambda reward: 9 * reward)

    ours = adapted(make if scaled else Chatty, copy=copy)
    theirs = DummyVecEnv([make if scaled else lambda: Monitor(Chatty())] * 3)
    theirs.seed(ours.seed(0)[0])
    for envs in (ours, theirs):
        envs.set_options({"level": 2})
    np.testing.assert_equal(dict(ours.reset()), dict(theirs.reset()))
    assert ours.reset_infos == [{"level": 2}] * 3
    told = played(ours)
    np.testing.assert_equal(told, played(theirs))
    assert isinstance(told[0][3][0]["x"], np.ndarray)


@pytest.mark.parametrize("kind", [gym.vector.SyncVectorEnv, gym.vector.AsyncVectorEnv])
def test_attributes_and_methods_are_those_of_each_env(kind):
    envs = adapted(lambda: gym.wrappers.TimeLimit(Chatty(), 9), kind)
    assert envs.get_attr("action_space") == [Chatty.action_space] * 3
    assert envs.has_attr("scaled") and not envs.has_attr("action_masks")
    envs.set_attr("gain", 5.0)
    envs.reset()
    assert envs.step(np.ones(3, int))[1].tolist() == [5, 5, 5] and envs.env_method("scaled", by=2) == [10, 10, 10]
    if kind is gym.vector.SyncVectorEnv:
        envs.set_attr("gain", [1, 2, 3], indices=1)
        assert envs.get_attr("gain", [1, 2]) == [[1, 2, 3], 5] and envs.env_method("scaled", 2, indices=0) == [10]
        assert all(envs.env_is_wrapped(gym.wrappers.TimeLimit))
    else:
        with pytest.raises(ValueError, match="all its envs or to none"):
            envs.set_attr("gain", 0.0, indices=1)
    envs.close()


def test_our_own_batched_env_shows_the_spaces_of_one_env():
    envs = make_batched_env("EHSR-v0", 4)
    assert isinstance(envs, BatchedVecEnv) and envs.get_attr("action_space", 0) == [gym.make("EHSR-v0").action_space]


def test_options_that_differ_are_refused():
    envs = adapted()
    envs.set_options([{"level": level} for level in range(3)])
    with pytest.raises(ValueError, match="one set of options"):
        envs.reset()


@pytest.mark.parametrize("env_id", ["EHSR-v0", "Pendulum-v1", "CartPole-v1", "OneSeed-v0"])
def test_seeds_repeat_and_neighbours_share_no_env(env_id, registered):
    def first_observations(seed, global_seed=0):
        envs = make_batched_env(env_id, 4)
        set_random_seed(global_seed)
        envs.seed(seed)
        return {row.tobytes() for row in envs.reset()}

    assert first_observations(None) == first_observations(None) != first_observations(None, global_seed=1)
    assert first_observations(1) == first_observations(1, global_seed=1)
    assert len(first_observations(1) | first_observations(2)) == 8


def test_a_foreign_native_env_is_used_and_its_array_is_not_shared(registered):
    envs = make_batched_env("OneSeed-v0", 2)
    first = envs.reset()
    assert envs.reset_infos == [{"shared": 3}] * 2 and not np.array_equal(envs.step(np.ones((2, 1)))[0], first)


@pytest.mark.parametrize(
    ("env_id", "policy"),
    [("Pendulum-v1", "MlpPolicy"), ("CartPole-v1", "MlpPolicy"), ("Chatty-v0", "MultiInputPolicy")],
)
def test_any_id_trains_and_goes_on_from_a_pickle(env_id, policy, registered):
    envs = make_batched_env(env_id, 2, max_episode_steps=3)
    model = PPO(policy, envs, n_steps=8, batch_size=16, n_epochs=1, seed=0).learn(16)
    assert max(episode["l"] for episode in model.ep_info_buffer) == 3
    unpickled, actions = pickle.loads(pickle.dumps(envs)), np.array([envs.action_space.sample()] * 2)
    for _ in range(5):
        np.testing.assert_equal(unpickled.step(actions)[:3], envs.step(actions)[:3])


def test_an_env_that_pickles_without_its_state_begins_a_new_episode(registered):
    envs = make_batched_env("Rebuilt-v0", 2)
    envs.reset()
    assert [info["link"]["time"] for info in pickle.loads(pickle.dumps(envs)).step([0, 0])[3]] == [1, 1]


@pytest.mark.parametrize(
    ("env_id", "count", "arguments", "error", "message"),
    [
        ("Nowhere-v0", 1, {}, gym.error.NameNotFound, "Nowhere"),
        ("CartPole-v1", 1, {"gravity": 1}, TypeError, "gravity"),
        ("CartPole-v1", 0, {}, ValueError, "num_envs=0"),
    ],
)
def test_bad_input_names_its_cause(env_id, count, arguments, error, message):
    with pytest.raises(error, match=message):
        make_batched_env(env_id, count, **arguments)
