"""A figure shows what a reader takes it to show, and a changed model is never ignored."""

import time

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from reports import reported

import sb3_ext
from gym_iscpt.solvers import sdr
from sb3_ext import evaluate

SHORT = {"horizon": 6}
HOPELESS = {"horizon": 1, "num_antennas": 4, "num_devices": 2, "min_harvest_w": 1.0, "max_angle_rmse_deg": 90}


@pytest.mark.parametrize(
    ("argument", "tightening"),
    [
        ("min_harvest_w", [1e-7, 4e-7, 1e-6, 2e-6]),
        ("max_angle_rmse_deg", [2.0, 0.7, 0.3, 0.1]),
        ("min_sinr_db", [10, 25, 30, 40]),
    ],
)
def test_a_tighter_threshold_never_raises_the_rate(argument, tightening):
    results = [evaluate("sdr", "ISCPTDigital-v0", {argument: each, "horizon": 1}, episodes=12) for each in tightening]
    rates = (
        reported(results, f"sweep-{argument}-1", ["mean_rate"]).set_index(argument)["mean_rate"][tightening].to_numpy()
    )
    assert (np.diff(rates) < 2e-3 * rates[0]).all() and rates[-1] < rates[0] / 2


def test_a_slot_that_misses_a_constraint_earns_nothing():
    env, rates, met = gym.make("ISCPTDigital-v0", split="test", horizon=1), [], []
    actions = {}
    for seed in range(10):
        observation = env.reset(seed=seed)[0]
        actions[observation.tobytes()] = action = env.unwrapped.encode(sdr(env.problem, robust=False).beams)
        info = env.step(action)[4]
        rates.append(info["mean_rate"])
        met.append(info["feasible"])
    summary = evaluate(lambda seen: actions[seen.tobytes()], "ISCPTDigital-v0", {"horizon": 1}, episodes=10).summary
    assert 0 < np.mean(met) < 1
    assert (summary["mean_rate"], summary["raw_rate"]) == pytest.approx((np.dot(rates, met) / 10, np.mean(rates)))


def test_zero_forcing_ranks_first_only_by_the_raw_rate():
    table = reported([evaluate(name, "ISCPTDigital-v0", SHORT, episodes=10) for name in ("zero_forcing", "sdr")])
    assert table["mean_rate"].idxmax() == 1 and table["raw_rate"].idxmax() == 0


def test_neighbouring_points_cover_the_same_draws():
    results = [evaluate("greedy", "EHSR-v0", {"horizon": count}, episodes=count) for count in (3, 5)]
    table = reported(results)
    assert table["episodes"].tolist() == [3, 3]
    assert table["mean_rate"][1] == pytest.approx(results[1].episodes["mean_rate"][:3].mean())


def test_a_problem_out_of_reach_is_named_before_any_training(tmp_path):
    assert "min_harvest_w=1 is out of reach" in str(evaluate("random", "ISCPTDigital-v0", HOPELESS, episodes=3))
    with pytest.raises(ValueError, match="min_harvest_w=1 is out of reach"):
        sb3_ext.train("apg", "ISCPTDigital-v0", out=tmp_path / "run", env_kwargs=HOPELESS, timesteps=1)
    assert not (tmp_path / "run").exists()


def test_decision_s_is_the_time_of_one_decision(monkeypatch):
    """The clock moves only while the agent works, by one second a call, however many episodes the call serves."""
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    class PlansOnce:
        uses = "problem"

        def env_kwargs(self, config):
            return {}

        def act(self, episodes):
            now[0] += episodes.slot == 0
            return np.zeros((len(episodes.keys), 1))

    def batched(observations):
        now[0] += 1
        return np.zeros((len(observations), 1))

    for horizon in (1, 10):
        assert evaluate(PlansOnce(), "EHSR-v0", {"horizon": horizon}, episodes=4).summary["decision_s"] == 1
        summary = evaluate(batched, "EHSR-v0", {"horizon": horizon}, episodes=4, batched=True).summary
        assert (summary["decision_s"], summary["batched_decision_s"]) == (1, 0.25)


def test_learning_curves_and_level_lines_share_their_episodes(tmp_path):
    def agent(_):
        return [0.8]

    run = sb3_ext.train("apg", "EHSR-v0", out=tmp_path / "run", timesteps=1, validation_episodes=2, env_kwargs=SHORT)
    sources = [run, *(evaluate(each, "EHSR-v0", SHORT) for each in ("greedy", agent))]
    assert "leave out agent" in sb3_ext.report(sources, tmp_path / "report", ["score"]).read_text()
    assert set(pd.read_csv(tmp_path / "report/curves-1.csv")["agent"]) == {"APG", "greedy"}
    sources.append(evaluate(agent, "EHSR-v0", SHORT, episodes=5, split="validation"))
    levels = reported(sources, "curves-1", ["mean_rate", "score"]).set_index("agent")
    for name, each in {"greedy": "greedy", "agent": agent}.items():
        expected = evaluate(each, "EHSR-v0", SHORT, episodes=2, split="validation").summary
        assert levels.loc[name, ["mean_rate", "score"]].tolist() == pytest.approx(
            [expected["mean_rate"], expected["score"]]
        )


class Stricter(gym.Wrapper):
    def step(self, action):
        observation, reward, *ends, info = self.env.step(action)
        return observation, reward, *ends, info | {"rate": info["rate"] / 2}


class Reseeded(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=7)


@pytest.mark.parametrize(("wrapper", "what"), [(Stricter, "rewrites rate"), (Reseeded, "its seeds")])
def test_a_wrapper_that_changes_the_model_is_refused(wrapper, what):
    with pytest.raises(ValueError, match=f"{what}.*subclass the task"):
        evaluate(lambda _: [0.9], "EHSR-v0", SHORT, [wrapper], episodes=2)


def test_a_beam_model_scores_as_its_run_folder_does_at_another_power(tmp_path):
    brief = {"timesteps": 600, "checkpoints": 1, "validation_episodes": 1, "env_kwargs": {"horizon": 1}}
    run = sb3_ext.train("apg", "ISCPTDigital-v0", out=tmp_path, **brief)
    weaker = {"horizon": 1, "max_power_dbm": 28}
    scores = [evaluate(agent, "ISCPTDigital-v0", weaker, episodes=8).summary["score"] for agent in (run, run.load())]
    assert scores[0] == pytest.approx(scores[1]) and scores[0] > 0.3
