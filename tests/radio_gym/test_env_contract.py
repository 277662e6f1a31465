"""What every registered env promises."""

import copy
import json
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from helpers import ENV_IDS, differ, random_actions, run_python, trajectory
from stable_baselines3.common.env_checker import check_env as sb3_check_env

pytestmark = pytest.mark.parametrize("env_id", ENV_IDS)


def test_both_checkers_pass_without_a_warning(env_id):
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", module="matplotlib|pyparsing")  # from an old matplotlib beside a new parser
        check_env(gym.make(env_id, render_mode="rgb_array"))
        sb3_check_env(gym.make(env_id))


def test_types_and_bounds_hold_at_the_corners(env_id):
    env = gym.make(env_id)
    previous, first_info = env.reset(seed=0)
    corners = np.sign(random_actions(env, 60))
    corners[:3] = np.array([-1, 0, 1])[:, None]
    for action in corners:
        observation, reward, terminated, truncated, info = env.step(action)
        assert observation in env.observation_space and not np.shares_memory(observation, previous)
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        assert list(info) == list(first_info)
        assert all(type(value) is np.float64 and np.isfinite(value) for value in info.values())
        previous = observation


def test_actions_are_clipped_and_bad_ones_change_nothing(env_id):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=3), twin.reset(seed=3)
    action = 5 * random_actions(env, 1)[0].astype(float)
    ends_badly = [np.append(action[:-1] / 9, value) for value in (np.nan, np.inf)]
    for bad in (*ends_badly, action[None], np.append(action, 0), "x", None, action * 1j):
        with pytest.raises(ValueError, match="action"):
            env.step(bad)
    assert env.step(action)[1:] == twin.step(action.clip(-1, 1).tolist())[1:]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"horizn": 5}, "Did you mean 'horizon'"),
        ({"horizon": 0}, "horizon=0.*greater than or equal to 1"),
        ({"horizon": True}, "horizon"),
        ({"horizon": 10**12}, "1000000"),
        ({"efficiency": float("nan")}, "efficiency"),
        ({"split": "dev"}, "'train', 'validation' or 'test'"),
        ({"harvester": "cubic"}, "logistic"),
    ],
)
def test_bad_arguments_are_named(env_id, arguments, message):
    for make in (gym.make, gym.make_vec):
        with pytest.raises(ValueError, match=message):
            make(env_id, **arguments)


def test_horizon_sets_the_length_and_nothing_runs_past_it(env_id):
    env = gym.make(env_id, horizon=200)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset(seed=0)
    flags = [env.step(action)[2:4] for action in random_actions(env, 200)]
    terminates = env_id == "EHSRDeadline-v0"
    assert flags == [(False, False)] * 199 + [(terminates, not terminates)]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())


@pytest.mark.parametrize(("arguments", "length"), [({}, 100), ({"horizon": 130}, 130), ({"max_episode_steps": 7}, 7)])
def test_time_aware_observation_counts_to_the_episodes_end(env_id, arguments, length):
    env = gym.wrappers.TimeAwareObservation(gym.make(env_id, **arguments), normalize_time=True)
    env.reset(seed=0)
    steps = [env.step(action) for action in random_actions(env, length)]
    assert [any(step[2:4]) for step in steps] == [False] * (length - 1) + [True]
    assert steps[-1][0][-1] == 1


def test_seeds_repeat_and_splits_never_meet(env_id):
    def episode(seed, **arguments):
        return trajectory(gym.make(env_id, **arguments), seed).tobytes()

    assert episode(0) == episode(0)
    assert len({episode(seed, split=s) for seed in range(8) for s in ("train", "validation", "test")}) == 24
    env = gym.make(env_id)
    assert differ(trajectory(env, 0), trajectory(env, None))


def test_a_pool_holds_that_many_channels_in_each_split(env_id):
    def channels(split):
        arguments = {"report_delay": 0, "report_loss": 0} if "EHSR" in env_id else {}
        envs = gym.make_vec(env_id, 200, channel_pool=5, split=split, **arguments)
        return {row.tobytes() for seed in (0, 999) for row in envs.reset(seed=seed)[0]}

    train, test = channels("train"), channels("test")
    assert len(train) == len(test) == 5 and not train & test


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_carry_the_state(env_id, duplicate):
    env = gym.make(env_id)
    trajectory(env, steps=3)
    twin = duplicate(env)
    action = env.action_space.sample()
    assert env.step(action)[1:] == twin.step(action)[1:]
    assert not differ(trajectory(env, None), trajectory(twin, None))


def test_the_spec_survives_json(env_id):
    env = gym.make(env_id, horizon=8)
    spec = EnvSpec.from_json(json.dumps(json.loads(env.spec.to_json())))
    assert not differ(trajectory(env), trajectory(gym.make(spec)))


def test_stepping_loads_no_heavy_library(env_id):
    package = "gym_ehsr" if "EHSR" in env_id else "gym_iscpt"
    loaded = run_python(
        "-c",
        f"import sys, gymnasium as gym; env = gym.make('{package}:{env_id}'); env.reset();"
        "env.step(env.action_space.sample());"
        "print({'torch', 'cvxpy', 'matplotlib', 'pandas'} & set(sys.modules))",
    )
    assert loaded.strip() == "set()"


def test_the_picture_follows_the_episode(env_id):
    env, envs = gym.make(env_id, render_mode="rgb_array"), gym.make_vec(env_id, 2, render_mode="rgb_array")
    env.reset(seed=1), envs.reset(seed=0)
    before = env.render()
    action = random_actions(env, 1)[0]
    env.step(action), envs.step([action, action])
    assert before.shape == (480, 960, 3) and differ(before, env.render())
    assert np.mean(envs.render()[1] != env.render()) < 1e-3


def test_torch_plays_the_same_episode_with_true_gradients(env_id):
    env = gym.make(env_id, horizon=3, **({"initial_charge": 0.5} if "EHSR" in env_id else {}))
    actions = torch.tensor(0.9 * random_actions(env, 3), dtype=torch.float64, requires_grad=True)
    episodes = env.unwrapped.differentiable_episodes(np.array([7]), torch.device("cpu"))
    total = sum(episodes.play(action[None])[0] for action in actions).sum()
    total.backward()

    def replay(values):
        env.reset(seed=7)
        outcomes = [env.step(action) for action in values]
        return sum(outcome[1] for outcome in outcomes), outcomes[-1][0]

    values = actions.detach().numpy()
    assert replay(values)[0] == pytest.approx(total.item(), rel=1e-9)
    np.testing.assert_allclose(episodes.observe()[0].detach(), replay(values)[1], atol=1e-6)
    step = 1e-6 * random_actions(env, 3, seed=1).astype(float)
    slope = (replay(values + step)[0] - replay(values - step)[0]) / 2
    assert slope == pytest.approx((actions.grad.numpy() * step).sum(), rel=1e-4)
