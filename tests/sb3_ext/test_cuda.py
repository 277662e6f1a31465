"""Each learner on a GPU. These tests are skipped where there is none."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import sb3_ext
from sb3_ext import APG, LAMDDPG

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")

CASES = [
    (LAMDDPG, "MlpPolicy", "EHSR-v0", {}),
    (LAMDDPG, "BeamPolicy", "ISCPT-v0", {}),
    (APG, "MlpPolicy", "EHSRDeadline-v0", {"horizon": 10}),
    (APG, "LstmPolicy", "EHSRFar-v0", {"horizon": 10, "sic_residual": 1e-3, "min_primary_sinr_db": 5}),
    (APG, "BeamPolicy", "ISCPT-v0", {}),
    (APG, "BeamPolicy", "ISCPTDigital-v0", {"objective": "energy_efficiency", "power_split": "action"}),
    (APG, "BeamPolicy", "ISCPTHybrid-v0", {"phase_bits": 4}),
    (APG, "BeamPolicy", "ISCPTSmall-v0", {"power_split": [0.3, 0.6], "min_sinr_db": [3, 6]}),
    (APG, "DevicePolicy", "ISCPTStructured-v0", {}),
]


@pytest.mark.parametrize(("algorithm", "policy", "env_id", "arguments"), CASES)
def test_a_model_trains_on_the_gpu_and_acts_alike_on_the_cpu(algorithm, policy, env_id, arguments, tmp_path):
    model = algorithm(policy, sb3_ext.make_batched_env(env_id, 8, **arguments), seed=0, device="cuda")
    before = torch.nn.utils.parameters_to_vector(model.policy.parameters())
    model.learn(1024).save(tmp_path / "model")
    after = torch.nn.utils.parameters_to_vector(model.policy.parameters())
    assert after.is_cuda and after.isfinite().all() and not torch.equal(before, after)

    def rewards(agent):
        envs = gym.make_vec(env_id, 16, **arguments)
        return envs.step(agent.predict(envs.reset(seed=0)[0])[0])[1]

    on_cpu = algorithm.load(tmp_path / "model", device="cpu")
    assert np.isclose(rewards(model), rewards(on_cpu), rtol=0.01, atol=1e-3).mean() > 0.8  # a composer may break a tie


def test_a_run_from_the_gpu_is_scored_on_the_cpu(tmp_path):
    options = {"timesteps": 20_000, "validation_episodes": 5, "env_kwargs": {"horizon": 10}}
    run = sb3_ext.train("apg", "EHSR-v0", out=tmp_path, device="cuda", **options)
    scored = sb3_ext.evaluate(run, episodes=5, split="validation").summary["score"]
    assert scored == pytest.approx(run.curve["score"].max(), rel=1e-3)
