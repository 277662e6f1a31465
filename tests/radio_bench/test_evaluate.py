import functools

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import run_python
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import gym_ehsr
import sb3_ext
from gym_ehsr import planner
from gym_iscpt.solvers import sdr
from sb3_ext import AgentError, evaluate

SHORT = {"horizon": 12}


def by_gain(observation):
    return np.tanh(2 + observation[..., 2:3])


def make_agent(env):
    assert env.action_space.shape == (1,)
    return by_gain


def rates(*arguments, **options):
    return evaluate(*arguments, **options).episodes["mean_rate"].tolist()


def test_equals_a_loop_written_by_hand():
    model = sb3_ext.LAMDDPG("MlpPolicy", "EHSR-v0", seed=0)
    env, found, best = gym.make("EHSR-v0", split="test", **SHORT), [], []
    for seed in range(5):
        observation, state, rewards = env.reset(seed=seed)[0], None, []
        for _ in range(12):
            action, state = model.predict(observation, state)
            observation, reward, *_ = env.step(action)
            rewards.append(reward)
        found.append(np.mean(rewards))
        best.append(gym_ehsr.optimum(env).mean_rate)
    result = evaluate(model, "gym_ehsr:EHSR-v0", SHORT, episodes=5)
    assert result.episodes["mean_rate"].tolist() == pytest.approx(found, rel=1e-5)
    assert result.summary["score"] == pytest.approx(np.mean(found) / np.mean(best), rel=1e-5)
    assert (result.env_id, result.reference, result.seen_channels) == ("EHSR-v0", "optimum-1", False)


def test_every_form_of_an_agent_meets_the_same_channels(monkeypatch, repository):
    monkeypatch.syspath_prepend(repository / "tests/radio_bench")
    plain = rates(by_gain, "EHSR-v0", SHORT, episodes=4)
    assert rates(by_gain, "EHSR-v0", SHORT, episodes=4, batched=True) == pytest.approx(plain)
    assert rates("test_evaluate:make_agent", "EHSR-v0", SHORT, episodes=4) == plain
    assert rates(by_gain, "EHSR-v0", SHORT, episodes=2) == plain[:2]
    clipped = [lambda env: gym.wrappers.ClipReward(env, 0, 1)]
    assert rates(by_gain, "EHSR-v0", SHORT, clipped, episodes=4) == plain


@pytest.mark.parametrize("env_id", ["EHSR-v0", "EHSRDeadline-v0", "EHSRBlind-v0"])
def test_ehsr_baselines_rank_as_they_should(env_id):
    results = [evaluate(name, env_id, episodes=5) for name in ("optimum", "constant", "random", "greedy")]
    scores = [result.summary["score"] for result in results]
    assert scores[0] == pytest.approx(1, abs=1e-4) and scores[0] > scores[1] > max(scores[2:])
    assert [result.uses for result in results] == ["future channels", "", "direct action", "direct action"]


def test_the_best_constant_equals_a_grid_search():
    def score(agent):
        return evaluate(agent, "EHSR-v0", {"fading": "none"}, episodes=1, batched=True).summary["score"]

    grid = [score(lambda _, a=a: [[a]]) for a in np.linspace(0.9, 1, 21)]
    assert score("constant") >= max(grid) - 1e-4
    assert evaluate("constant", "EHSR-v0", {"fading": "none"}, episodes=1).seen_channels


@pytest.mark.parametrize("changes", [{}, {"correlation": 0.5}])
def test_unsolved_draws_are_counted_and_left_out_for_all(changes):
    arguments = {"horizon": 2, "min_harvest_w": 1.2e-6} | changes
    env, solvable = gym.make("ISCPT-v0", split="test", **arguments), []
    for seed in range(8):
        env.reset(seed=seed)
        solvable.append(
            [(sdr(env.problem).status == "solved", env.step(env.action_space.sample()))[0] for _ in range(2)]
        )
    best, blind, bound = (
        evaluate(name, "ISCPT-v0", arguments, episodes=8) for name in ("sdr", "equal_power_zf", "upper_bound")
    )
    assert best.episodes["solved"].tolist() == blind.episodes["solved"].tolist() == np.mean(solvable, 1).tolist()
    assert 0 < best.summary["unsolved"] == 8 - np.any(solvable, 1).sum() < 8
    assert best.summary["score"] == pytest.approx(1) and bound.summary["score"] > 1 and "raw_rate" not in bound.summary
    assert blind.summary["raw_rate"] > best.summary["raw_rate"] and blind.summary["score"] < 0.5


def test_references_are_cached_by_what_determines_them(monkeypatch, tmp_path):
    monkeypatch.setenv("RADIO_GYM_CACHE", str(tmp_path))
    solves, plan = [], planner.plan
    monkeypatch.setattr(planner, "plan", lambda *arguments: solves.append(1) or plan(*arguments))

    def solves_for(**arguments):
        solves.clear()
        evaluate("greedy", "EHSR-v0", SHORT | arguments, episodes=2)
        return len(solves)

    assert [solves_for(), solves_for(), solves_for(action_scale="log"), solves_for(efficiency=0.5)] == [
        2,
        0,
        0,
        2,
    ]
    assert [solves_for(harvester=lambda x, k=k: k * x) for k in (0.1, 0.2)] == [2, 2]
    for path in tmp_path.rglob("0.npy"):
        path.write_bytes(b"damaged")
    assert solves_for() == 1


def test_scores_the_same_in_a_new_process():
    call = "sb3_ext.evaluate(lambda o: [0.96], 'EHSR-v0', episodes=5).summary['score']"
    printed = run_python("-c", f"import os, sb3_ext; os.environ['RADIO_GYM_CACHE'] += '/new'; print({call})")
    assert float(printed) == evaluate(lambda _: [0.96], "EHSR-v0", episodes=5).summary["score"]


def test_normalisation_and_stacking_come_along():
    envs = VecNormalize(make_vec_env("EHSR-v0", 2))
    model = PPO("MlpPolicy", VecFrameStack(envs, 2), n_steps=32, learning_rate=0.05, seed=0).learn(64)
    mean = envs.obs_rms.mean.copy()
    env, rewards = gym.make("EHSR-v0", split="test", **SHORT), []
    frames = [np.zeros(4), envs.normalize_obs(env.reset(seed=0)[0])]
    for _ in range(12):
        observation, reward, *_ = env.step(model.predict(np.concatenate(frames[-2:]), deterministic=True)[0])
        frames.append(envs.normalize_obs(observation))
        rewards.append(reward)
    stack = functools.partial(VecFrameStack, n_stack=2)
    for wrappers in ([envs, stack], [stack]):
        assert rates(model, "EHSR-v0", SHORT, wrappers, episodes=3)[0] == pytest.approx(np.mean(rewards), rel=1e-4)
    np.testing.assert_array_equal(envs.obs_rms.mean, mean)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda a: a * np.nan, "returned NaN"),
        (lambda a: 1 / 0, "raised ZeroDivisionError"),
        (lambda a: a[..., :0], "returned.*shape"),
    ],
)
def test_a_fault_is_reported_with_its_episode_and_step(fault, message, batched):
    env = gym.make("EHSR-v0", split="test", fading="slot")
    env.reset(seed=2)
    trigger = [env.step([0])[0] for _ in range(7)][-1][1]

    def agent(observation):
        action = by_gain(observation)
        if (observation[..., 1] != trigger).all():
            return action
        return np.where(observation[..., 1:2] == trigger, fault(action), action) if "NaN" in message else fault(action)

    with pytest.raises(AgentError, match=f"episode 2, step 7, the agent {message}"):
        evaluate(agent, "EHSR-v0", {"fading": "slot"}, episodes=4, batched=batched)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("gredy", "EHSR-v0"), "Did you mean 'greedy'"),
        (("greedy", "EHSR-v1"), "Did you mean 'EHSR-v0'"),
        (("greedy",), "env id is required"),
        (("greedy", "EHSR-v0", {"split": "train"}), "split"),
        ((by_gain, "EHSR-v0", {}, [lambda env: gym.wrappers.TimeLimit(env, 5)]), "horizon"),
        (("greedy", "EHSR-v0", {}, [], 0), "episodes=0"),
    ],
)
def test_bad_calls_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(*arguments)


def test_a_result_survives_its_file(tmp_path):
    result = evaluate("greedy", "EHSR-v0", {"secondary_position_m": (2, 3)}, episodes=3, name="Mine", seed=4)
    result.save(tmp_path / "result.json")
    loaded = sb3_ext.Result.load(tmp_path / "result.json")
    pd.testing.assert_frame_equal(loaded.episodes, result.episodes)
    assert repr(loaded) == repr(result) and "Mine on EHSR-v0" in str(loaded)
    (tmp_path / "result.json").write_text('{"format": 99}')
    with pytest.raises(ValueError, match="format 99"):
        sb3_ext.Result.load(tmp_path / "result.json")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine:indexing", "raised TypeError.*def make"),
        ("mine:constant", r"returned \[0.9\].*def make"),
        ("mine:constnat", "Did you mean 'constant'"),
        ("mine.py:constant", "Name its module: mine"),
    ],
)
def test_a_mistaken_factory_is_explained(name, message, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("indexing = lambda observation: observation[:1]\nconstant = lambda _: [0.9]")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises((ValueError, RuntimeError), match=message):
        sb3_ext.evaluate(name, "EHSR-v0", episodes=1)


def test_a_factorys_annotations_may_name_types_that_are_not_imported(tmp_path, monkeypatch):
    (tmp_path / "annotated.py").write_text("def make(env: Unimported) -> Policy:\n    return lambda _: [0.9]")
    monkeypatch.syspath_prepend(tmp_path)
    made, plain = (sb3_ext.evaluate(agent, "EHSR-v0", episodes=1) for agent in ("annotated:make", lambda _: [0.9]))
    assert made.summary["score"] == plain.summary["score"]
