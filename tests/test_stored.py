"""What each release produced. Later ones must agree with it, so add to tests/stored, and never rewrite it."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import ENV_IDS, named_trajectory, trajectory

import sb3_ext

STORED = Path(__file__).parent / "stored"
LATER_IDS = ["EHSRFar-v0", "ISCPTHybrid-v0", "ISCPTSmall-v0"]


@pytest.mark.parametrize("env_id", LATER_IDS)
def test_a_later_ids_numbers_never_change(env_id):
    stored = np.load(STORED / f"trajectory-{env_id}.npz")
    played = {split: named_trajectory(gym.make(env_id, split=split), seed=7, steps=6) for split in ("train", "test")}
    assert {"train observation", "test reward"} < set(stored)
    for key, numbers in stored.items():
        split, name = key.split()
        np.testing.assert_allclose(played[split][name], numbers, rtol=1e-5, atol=1e-20, err_msg=key)


@pytest.mark.parametrize("env_id", [each for each in ENV_IDS if each not in LATER_IDS])
def test_an_ids_numbers_never_change(env_id):
    for split in ("train", "test"):
        stored = np.load(STORED / "trajectories.npz")[f"{env_id} {split}"]
        played = trajectory(gym.make(env_id, split=split), seed=7, steps=12 if "EHSR" in env_id else 2)
        np.testing.assert_allclose(played, stored, rtol=1e-5, atol=1e-20)


@pytest.mark.parametrize(
    ("algorithm", "name", "env_id", "arguments"),
    [
        (sb3_ext.LAMDDPG, "lamddpg", "EHSR-v0", {}),
        (sb3_ext.APG, "apg", "EHSRDeadline-v0", {}),
        (sb3_ext.APG, "beams", "ISCPTDigital-v0", {"num_antennas": 16}),
    ],
)
def test_a_saved_model_acts_as_it_did_and_trains_on(algorithm, name, env_id, arguments):
    stored = np.load(STORED / "actions.npz")
    model, state = algorithm.load(STORED / f"{name}-1.zip", env=gym.make(env_id, **arguments)), None
    for observation, expected in zip(stored[f"{name} observations"], stored[f"{name} actions"], strict=True):
        action, state = model.predict(observation, state)
        np.testing.assert_allclose(action, expected, atol=1e-4)
    steps = model.num_timesteps
    assert model.learn(16, reset_num_timesteps=False).num_timesteps > steps


@pytest.mark.parametrize("version", [1, 2])
def test_a_sweep_with_its_run_folder_and_result_opens_whole(version, tmp_path):
    [cell] = STORED.glob(f"sweep-{version}/cells/lamddpg-*")
    stored, run = sb3_ext.Result.load(cell / "result.json"), sb3_ext.Run.open(cell / "run")
    fresh = sb3_ext.evaluate(run, episodes=len(stored.episodes))
    pd.testing.assert_frame_equal(fresh.episodes[stored.episodes.columns], stored.episodes, rtol=1e-3)
    assert fresh.problem.key == stored.problem.key
    assert run.curve["timesteps"].tolist() == [320, 640] and run.load("final").policy.window == 8
    assert "curves-1.png" in sb3_ext.report(STORED / f"sweep-{version}", tmp_path).read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "scores.csv")["score"][0] == pytest.approx(fresh.summary["score"], rel=1e-3)


def test_a_result_of_format_1_keeps_its_score_and_pairs_with_todays():
    """It has unsolved draws and infeasible slots. The score is the one that 0.1.0 printed."""
    stored = sb3_ext.Result.load(STORED / "result-1.json")
    assert (stored.summary["score"], stored.summary["unsolved"]) == (pytest.approx(0.50624767), 3)
    fresh = sb3_ext.evaluate("nominal_sdr", stored.env_id, stored.env_kwargs, episodes=8)
    assert fresh.problem.key == stored.problem.key
    for figure in ("score", "mean_rate", "raw_rate", "feasible", "reference_rate"):
        assert stored.summary[figure] == pytest.approx(fresh.summary[figure], rel=0.01)
