"""The batched envs against Gymnasium's and SB3's own loops over single envs."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from helpers import ENV_IDS, random_actions
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import sb3_ext

VARIANTS = [(env_id, {}) for env_id in ENV_IDS] + [
    ("EHSR-v0", {"fading": "slot", "num_primaries": 3, "harvester": "logistic"}),
    ("EHSR-v0", {"max_episode_steps": 3}),
    ("ISCPT-v0", {"correlation": 0.8, "target_angle_std_deg": 1, "num_antennas": 8}),
]


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif theirs is None:
        assert ours is None
    elif isinstance(theirs, tuple | list) or np.asarray(theirs).dtype == object:
        for each, other in zip(ours, theirs, strict=True):
            assert_same(each, other)
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(("env_id", "arguments"), VARIANTS)
def test_equals_single_envs_through_resets_of_some(env_id, arguments, mode):
    ours = gym.make_vec(env_id, 4, autoreset_mode=mode, horizon=5, **arguments)
    theirs = gym.make_vec(env_id, 4, "sync", {"autoreset_mode": mode}, horizon=5, **arguments)
    assert ours.metadata["autoreset_mode"] is ours.autoreset_mode is mode
    assert_same(ours.reset(seed=11), theirs.reset(seed=11))
    rng = np.random.default_rng(0)
    for step, actions in enumerate(random_actions(ours, 40)):
        outcome = ours.step(actions)
        assert_same(outcome, theirs.step(actions))
        mask = (rng.random(4) < 0.1 * (step > 12)) | ((outcome[2] | outcome[3]) & (mode is AutoresetMode.DISABLED))
        if mask.any():
            assert_same(ours.reset(options={"reset_mask": mask}), theirs.reset(options={"reset_mask": mask}))


def test_misuse_is_refused():
    envs = gym.make_vec("EHSR-v0", 2, autoreset_mode="Disabled", horizon=1)
    envs.reset(seed=[1, None])
    with pytest.raises(ValueError, match="NaN"):
        envs.step([[0], [np.nan]])
    envs.step([[0], [0]])
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([[0], [0]])
    with pytest.raises(ValueError, match="SameStep"):
        sb3_ext.BatchedVecEnv(envs)
    with pytest.raises(ValueError, match="limit"):
        gym.make_vec("EHSR-v0", 100_000, horizon=100_000, fading="slot")


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_adapter_equals_dummy_vec_env(env_id):
    ours = sb3_ext.make_batched_env(env_id, 3, horizon=4)
    theirs = DummyVecEnv([lambda: Monitor(gym.make(env_id, horizon=4))] * 3)
    theirs._seeds = list(ours.seed(0))
    assert_same(ours.reset(), theirs.reset())
    for actions in random_actions(ours.vector_env, 9):
        outcomes = ours.step(actions), theirs.step(actions)
        for info in outcomes[0][3] + outcomes[1][3]:
            if "episode" in info:
                info["episode"] = round(info["episode"]["r"], 4), info["episode"]["l"]
        assert_same(*outcomes)


def test_neighbouring_seeds_share_no_env():
    envs = sb3_ext.make_batched_env("EHSR-v0", 8)
    assert not set(envs.seed(0)) & set(envs.seed(1))


@pytest.mark.parametrize("context", ["spawn", "forkserver"])
def test_works_in_a_fresh_process(context):
    envs = gym.make_vec("gym_ehsr:EHSR-v0", 1, "async", {"context": context})
    assert_same(envs.reset(seed=0)[0][0], gym.make("EHSR-v0").reset(seed=0)[0])
    envs.close()
