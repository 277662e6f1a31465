"""Runs the examples for other RL libraries. `make test-integrations` installs those."""

import re
from pathlib import Path

import gymnasium as gym
import pytest
from helpers import ENV_IDS, run_python
from torchrl.envs import GymWrapper, default_info_dict_reader

import sb3_ext

EXAMPLES = Path(__file__).parent.parent / "examples" / "libraries"


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RADIO_GYM_CACHE", str(tmp_path))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.mark.parametrize(
    ("script", "least_score"), [("recurrent_ppo", 60), ("sbx_ddpg", 85), ("torchrl_ppo", 90), ("single_file", 90)]
)
def test_trains_and_is_scored(script, least_score):
    printed = run_python(EXAMPLES / f"{script}.py")
    print(printed)
    assert float(re.search(r"([\d.]+)% of optimum", printed)[1]) > least_score


def test_zoo_trains_and_enjoys_lamddpg(tmp_path):
    common = ("--algo", "lamddpg", "--env", "EHSR-v0", "-f", tmp_path, "--seed", 0)
    run_python(
        EXAMPLES / "zoo.py", "train", *common, "--conf-file", EXAMPLES / "lamddpg.yml", "-n", 4000, "--eval-freq", 2000
    )
    assert "Mean reward" in run_python(EXAMPLES / "zoo.py", "enjoy", *common, "--no-render", "-n", 200)
    model = sb3_ext.LAMDDPG.load(next(tmp_path.glob("lamddpg/*/EHSR-v0.zip")))
    assert sb3_ext.evaluate(model, "EHSR-v0", episodes=10).summary["score"] > 0.8


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_torchrl_reads_the_info(env_id):
    keys = list(gym.make(env_id).info_keys)
    env = GymWrapper(gym.make(env_id)).set_info_dict_reader(default_info_dict_reader(keys))
    assert set(keys) <= set(env.rollout(3)["next"].keys())
