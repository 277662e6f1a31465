"""LAMDDPG with BeamPolicy learns from rewards alone, and is then a model like any other."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import gym_iscpt
import sb3_ext
from radio_gym.arrays import Backend
from sb3_ext import LAMDDPG

SMALL = {"num_antennas": 16, "num_devices": 2} | gym_iscpt.scaled_thresholds(num_antennas=16, num_devices=2)
SMALL["min_harvest_w"] *= 2  # so that it binds, and the untrained plan often misses it


def feasible_share(model, env_id="ISCPTDigital-v0", **arguments):
    envs = gym.make_vec(env_id, 300, split="test", **arguments)
    return envs.step(model.predict(envs.reset(seed=0)[0])[0])[4]["feasible"].mean()


@pytest.fixture(scope="module")
def trained():
    """Episodes on torch tensors are the only way to the reward's gradient, and here they fail."""

    def without_torch(backend, batch, load=Backend.load):
        assert backend.device is None
        return load(backend, batch)

    def in_numpy(*arguments, measure=gym_iscpt.physics.measure):
        assert not any(map(torch.is_tensor, arguments))
        return measure(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Backend, "load", without_torch)
        patch.setattr(gym_iscpt.physics, "measure", in_numpy)
        with pytest.raises(AssertionError):
            sb3_ext.APG("BeamPolicy", "ISCPTDigital-v0").learn(1)
        envs = sb3_ext.make_batched_env("ISCPTDigital-v0", 64, horizon=4, **SMALL)
        return LAMDDPG("BeamPolicy", envs, train_freq=1, gradient_steps=2, batch_size=128, seed=0).learn(6400)


def test_it_learns_with_no_gradient_of_the_reward(trained):
    untrained = LAMDDPG("BeamPolicy", gym.make("ISCPTDigital-v0", **SMALL))
    assert feasible_share(trained, **SMALL) > feasible_share(untrained, **SMALL) + 0.1


def test_it_acts_alike_after_save_and_load_and_trains_on(trained, tmp_path):
    env = gym.make("ISCPTDigital-v0", **SMALL)
    trained.save(tmp_path / "model")
    loaded, observation, states = LAMDDPG.load(tmp_path / "model", env), env.reset(seed=0)[0], [None, None]
    for _ in range(6):
        actions, states = zip(
            *map(LAMDDPG.predict, (trained, loaded), [observation] * 2, states, strict=True), strict=True
        )
        assert actions[0] in env.action_space and np.array_equal(*actions)
        observation = env.step(actions[0])[0]
    assert (loaded.gamma, loaded.cost_weight) == (0, trained.cost_weight)
    assert not np.array_equal(loaded.learn(8).predict(observation)[0], trained.predict(observation)[0])


def test_its_weights_serve_other_sizes(trained):
    env = gym.make("ISCPTDigital-v0")
    assert feasible_share(trained.for_env(env)) > feasible_share(LAMDDPG("BeamPolicy", env)) + 0.1
    assert trained.for_env(env).learn(4).train_freq == trained.train_freq
    with pytest.raises(ValueError, match="for_env"):
        trained.set_env(gym.make("ISCPTDigital-v0", **SMALL, max_power_dbm=20))
    weaker = SMALL | {"max_power_dbm": 29, "horizon": 2}
    adapted, original = (
        sb3_ext.evaluate(model, "ISCPTDigital-v0", weaker, episodes=2)
        for model in (trained.for_env(gym.make("ISCPTDigital-v0", **weaker)), trained)
    )
    assert original.summary["reward"] == adapted.summary["reward"] and original.uses == "beam structure"


def test_the_policys_defaults_yield_to_given_arguments():
    model = LAMDDPG("BeamPolicy", "ISCPT-v0", 0.5, gamma=0.9, window=1, train_freq=4, batch_size=4).learn(8)
    assert (model.learning_rate, model.gamma, model.policy.dueling) == (0.5, 0.9, False)
    assert LAMDDPG("MlpPolicy", "EHSR-v0").gamma == 0.98


def test_the_buffer_holds_the_reward_less_the_penalty_on_cost():
    seen = []
    model = LAMDDPG("BeamPolicy", "ISCPTDigital-v0", cost_weight=1000, train_freq=16, gradient_steps=1, seed=0)
    model.learn(16, lambda local, _: seen.append((local["rewards"][0], local["infos"][0]["cost"])) or True)
    rewards, costs = np.transpose(seen)
    assert costs.any() and model.replay_buffer.rewards[:16, 0] == pytest.approx(rewards - 3 * np.log1p(costs / 0.003))


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (lambda: gym.make("Pendulum-v1"), {}, "for the ISCPT envs"),
        (lambda: gym.make("ISCPTStructured-v0"), {}, "makes beams itself"),
        (lambda: gym.wrappers.FrameStackObservation(gym.make("ISCPT-v0"), 2), {}, "own observation"),
        (lambda: VecNormalize(sb3_ext.make_batched_env("ISCPT-v0", 2)), {}, "norm_obs=False"),
        (lambda: DummyVecEnv([lambda p=p: gym.make("ISCPT-v0", max_power_dbm=p) for p in (20, 30)]), {}, "differ"),
        (lambda: gym.make("ISCPT-v0"), {"dueling": True}, "neither dueling"),
        (lambda: gym.make("ISCPT-v0"), {"level_weight": 0}, "level_weight"),
    ],
)
def test_it_refuses_what_it_would_misread(make, arguments, message):
    with pytest.raises(ValueError, match=message):
        LAMDDPG("BeamPolicy", make(), **arguments)
