"""APG's DevicePolicy treats all devices alike, and learns the structured action."""

import gymnasium as gym
import numpy as np
import pytest

import gym_iscpt
from sb3_ext import APG

ENV_ID = "ISCPTStructured-v0"
SMALL = {"num_antennas": 16, "num_devices": 3} | gym_iscpt.scaled_thresholds(num_antennas=16, num_devices=3)


@pytest.fixture(scope="module")
def trained():
    return APG("DevicePolicy", gym.make(ENV_ID, **SMALL), batch_size=64, seed=0).learn(6400)


def feasible_share(model, **arguments):
    envs = gym.make_vec(ENV_ID, 200, split="test", **arguments)
    return envs.step(model.predict(envs.reset(seed=0)[0])[0])[4]["feasible"].mean()


@pytest.mark.parametrize("arguments", [SMALL, {}], ids=["its own sizes", "other sizes"])
def test_it_learns(trained, arguments):
    env = gym.make(ENV_ID, **arguments)
    before = feasible_share(APG("DevicePolicy", env), **arguments)
    assert feasible_share(trained.for_env(env), **arguments) > before + 0.25


def test_devices_that_trade_places_trade_actions(trained):
    observation, order = gym.make(ENV_ID, **SMALL).reset(seed=0)[0], [2, 0, 1]
    traded = np.concatenate([observation[:12].reshape(4, 3)[:, order].ravel(), observation[12:]])
    first, second = (trained.predict(each)[0].reshape(3, 3) for each in (observation, traded))
    np.testing.assert_allclose(second, first[:, order], atol=1e-5)
    assert np.ptp(first, axis=1).min() > 1e-3


@pytest.mark.parametrize("arguments", [{"power_split": "action"}, {"objective": "energy_efficiency"}])
def test_it_also_sets_the_splits_or_the_power_level(arguments):
    env = gym.make(ENV_ID, **SMALL, **arguments)
    action = APG("DevicePolicy", env, batch_size=8, seed=0).learn(16).predict(env.reset(seed=0)[0])[0]
    assert action in env.action_space and len(action) > 9 and action.all()


@pytest.mark.parametrize("env_id", ["ISCPT-v0", "EHSR-v0"])
def test_it_refuses_another_action(env_id):
    with pytest.raises(ValueError, match="Use MlpPolicy"):
        APG("DevicePolicy", env_id)
