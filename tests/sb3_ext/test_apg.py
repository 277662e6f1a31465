import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import ENV_IDS
from stable_baselines3.common.callbacks import CheckpointCallback, ConvertCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import gym_iscpt
import sb3_ext
from sb3_ext import APG


class Regulator(gym.Env):
    """x′ = x + u, reward −x′² − u², for two steps. The best first action is −0.6·x."""

    observation_space = gym.spaces.Box(-9, 9, (2,))
    action_space = gym.spaces.Box(-2, 3, (1,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def differentiable_episodes(self, seeds, device):
        return RegulatorEpisodes(torch.tensor(np.random.default_rng(seeds).uniform(-1, 1, len(seeds))))


class RegulatorEpisodes:
    def __init__(self, x):
        self.x, self.time, self.done = x, 0, False

    def observe(self):
        return torch.stack([self.x, torch.full_like(self.x, self.time)], dim=1)

    def play(self, action):
        self.x, self.time = self.x + action[:, 0], self.time + 1
        self.done = self.time == 2
        return -(self.x**2) - action[:, 0] ** 2, ()


class Rounded(Regulator):
    def differentiable_episodes(self, seeds, device):
        episodes = super().differentiable_episodes(seeds, device)
        episodes.play = lambda action, play=episodes.play: play(action.round())
        return episodes


class Switched(Regulator):
    action_space = gym.spaces.Discrete(3)


class Negating:
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, -reward, *rest


class Restarted(Regulator):
    def reset(self, *, seed=None, options=None):
        return np.ones(2, np.float32), {}


def negated(env):
    env.unwrapped.__class__ = type("Negated", (Negating, type(env.unwrapped)), {})
    return env


def batch_of_two():
    return gym.make_vec("EHSR-v0", 2, autoreset_mode="SameStep")


def patched(env, name):
    setattr(env, name, lambda *arguments: None)
    return env


@pytest.fixture(scope="module")
def beamformer():
    return APG("BeamPolicy", gym.make("ISCPTDigital-v0"), seed=0).learn(20_000)


@pytest.mark.parametrize("feedback", [False, True])
def test_finds_the_closed_form_in_a_users_env(feedback):
    model = APG("MlpPolicy", Regulator(), policy_kwargs={"feedback": feedback}, seed=0).learn(60_000)
    actions = model.predict(np.float32([[-0.8, 0], [0.5, 0], [0.3, 1]]))[0]
    assert actions[:, 0] == pytest.approx([0.48, -0.3, -0.15], abs=0.02)


def test_comes_close_to_the_optimum():
    model = APG("MlpPolicy", gym.make("EHSRDeadline-v0"), seed=0).learn(200_000)
    assert 0.985 < sb3_ext.evaluate(model, "EHSRDeadline-v0", episodes=20).summary["score"] <= 1


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_the_mlp_improves_on_every_id(env_id):
    model = APG("MlpPolicy", gym.make(env_id, horizon=10), seed=0)

    def reward():
        envs = gym.make_vec(env_id, 200, horizon=10, split="test")
        observations, total = envs.reset(seed=0)[0], 0
        for _ in range(10):
            observations, rewards, *_ = envs.step(model.predict(observations)[0])
            total += rewards.mean()
        return total

    before = reward()
    model.learn(8000)
    assert reward() > before


def test_beam_policy_matches_sdr(beamformer):
    summary = sb3_ext.evaluate(beamformer, "ISCPTDigital-v0", {"horizon": 10}, episodes=30).summary
    assert summary["score"] > 0.9


@pytest.mark.parametrize(("devices", "antennas"), [(1, 8), (2, 32), (6, 128)])
def test_one_policy_serves_other_sizes(beamformer, devices, antennas):
    sizes = {"num_devices": devices, "num_antennas": antennas}
    arguments = sizes | gym_iscpt.scaled_thresholds(**sizes) | {"horizon": 5}
    model = beamformer.for_env(gym.make("ISCPTDigital-v0", **arguments))
    assert sb3_ext.evaluate(model, "ISCPTDigital-v0", arguments, episodes=8).summary["score"] > 0.75


@pytest.mark.parametrize("env_id", ["ISCPT-v0", "ISCPTDigital-v0"])
def test_numpy_and_torch_give_the_same_beams(beamformer, env_id):
    envs = gym.make_vec(env_id, 150)
    model, observations = beamformer.for_env(gym.make(env_id)), envs.reset(seed=0)[0]
    actions = model.predict(observations)[0]
    assert actions in envs.action_space and model.predict(observations[0])[0] in envs.single_action_space
    gaps = abs(actions - model.policy(torch.tensor(observations)).detach().numpy())
    assert np.quantile(gaps, 0.999) < 1e-3  # a phase near ±π may land on either side


@pytest.mark.parametrize(
    "arguments",
    [
        {"min_sinr_db": None, "min_harvest_w": None, "max_angle_rmse_deg": None},
        {"max_power_dbm": -30, "sector_deg": 180},
        {"num_devices": 1, "num_antennas": 2, "csi_error_variance": 0},
        {"rician_factor": 1e9, "sector_deg": 0},
        {"harvester": "saturating", "saturation_w": 1e-8},
    ],
)
@pytest.mark.parametrize("env_id", ["ISCPT-v0", "ISCPTDigital-v0"])
def test_beam_policy_stays_finite_in_hard_cases(env_id, arguments):
    env = gym.make(env_id, **arguments)
    model = APG("BeamPolicy", env, batch_size=32, seed=0).learn(96)
    assert model.predict(env.reset(seed=0)[0])[0] in env.action_space


@pytest.mark.parametrize(
    ("policy", "env_id"), [("MlpPolicy", "EHSR-v0"), ("LstmPolicy", "EHSRBlind-v0"), ("BeamPolicy", "ISCPT-v0")]
)
def test_saves_loads_and_goes_on_alike(policy, env_id, tmp_path):
    env = gym.make(env_id, horizon=4)
    model = APG(policy, env, batch_size=8, seed=1).learn(64)
    model.save(tmp_path / "model")
    observation = env.reset(seed=0)[0]
    np.testing.assert_array_equal(APG.load(tmp_path / "model").predict(observation)[0], model.predict(observation)[0])
    pair = [each.learn(64, reset_num_timesteps=False) for each in (model, APG.load(tmp_path / "model", env))]
    torch.testing.assert_close(*(each.policy.state_dict() for each in pair), rtol=0, atol=0)
    model.policy.save(tmp_path / "policy")
    torch.testing.assert_close(type(model.policy).load(tmp_path / "policy").state_dict(), model.policy.state_dict())


def test_callbacks_and_tensorboard(tmp_path):
    model = APG("MlpPolicy", gym.make("EHSR-v0", horizon=5), batch_size=4, tensorboard_log=str(tmp_path))
    callbacks = [
        EvalCallback(make_vec_env("EHSR-v0"), eval_freq=40, n_eval_episodes=1, verbose=0),
        CheckpointCallback(80, str(tmp_path)),
        ConvertCallback(lambda local, _: local["self"].num_timesteps < 100),
    ]
    assert model.learn(999, callbacks, log_interval=1, progress_bar=True).num_timesteps == 100
    assert (tmp_path / "rl_model_80_steps.zip").exists()
    tags = EventAccumulator(str(tmp_path / "APG_1")).Reload().Tags()["scalars"]
    assert {"rollout/ep_rew_mean", "rollout/rate", "eval/mean_reward"} <= set(tags)


@pytest.mark.parametrize(
    ("policy", "make_env", "message"),
    [
        ("MlpPolicy", lambda: gym.make("Pendulum-v1"), "no differentiable_episodes"),
        (
            "MlpPolicy",
            lambda: gym.wrappers.ClipReward(gym.make("EHSR-v0"), 0, 1),
            "bypass the wrapper ClipReward",
        ),
        ("MlpPolicy", lambda: VecNormalize(make_vec_env("EHSR-v0")), "bypass the wrapper VecNormalize"),
        ("MlpPolicy", lambda: gym.make("EHSR-v0", max_episode_steps=5), "bypass the wrapper TimeLimit"),
        (
            "MlpPolicy",
            lambda: sb3_ext.make_batched_env("EHSR-v0", 2, max_episode_steps=5),
            "max_episode_steps",
        ),
        ("MlpPolicy", lambda: negated(gym.make("EHSR-v0")), r"bypass Negated.step\(\)"),
        ("MlpPolicy", lambda: sb3_ext.BatchedVecEnv(negated(batch_of_two())), r"bypass Negated.step\(\)"),
        ("MlpPolicy", Restarted, r"bypass Restarted.reset\(\)"),
        ("MlpPolicy", lambda: patched(gym.make("EHSR-v0").unwrapped, "step"), r"step\(\) that was set"),
        ("MlpPolicy", lambda: patched(make_vec_env("EHSR-v0"), "step_wait"), r"step_wait\(\) that was set"),
        (
            "MlpPolicy",
            lambda: DummyVecEnv([Regulator, lambda: gym.wrappers.ClipReward(Regulator(), 0, 1)]),
            "bypass the wrapper ClipReward",
        ),
        (
            "MlpPolicy",
            lambda: DummyVecEnv([lambda: gym.make("EHSR-v0"), lambda: gym.make("EHSR-v0", max_power_w=1)]),
            "the others differ",
        ),
        ("MlpPolicy", Switched, r"Discrete\(3\) has none"),
        ("BeamPolicy", lambda: gym.make("EHSR-v0"), "for the ISCPT envs"),
        ("BeamPolicy", lambda: gym.make("ISCPTStructured-v0"), "makes beams itself"),
    ],
)
def test_what_the_gradient_cannot_reach_is_refused(policy, make_env, message):
    with pytest.raises(ValueError, match=message):
        APG(policy, make_env())


def test_a_subclass_that_restates_its_gradient_and_envs_that_are_alike_are_accepted():
    class Restated(Restarted):
        def differentiable_episodes(self, seeds, device):
            return RegulatorEpisodes(torch.ones(len(seeds)))

    model = APG("MlpPolicy", Restated(), seed=0).learn(8000)
    assert model.predict(np.float32([1, 0]))[0] == pytest.approx(-0.6, abs=0.02)
    assert APG("MlpPolicy", make_vec_env("EHSR-v0", 3, env_kwargs={"harvester": lambda watts: watts / 2})).n_envs == 3


def test_a_reward_whose_gradient_is_zero_is_refused():
    with pytest.raises(ValueError, match="gradient is zero"):
        APG("MlpPolicy", Rounded()).learn(1000)


def test_observations_in_tiny_units_are_learnt_from():
    class Faint(Regulator):
        def differentiable_episodes(self, seeds, device):
            episodes = super().differentiable_episodes(seeds, device)
            episodes.observe = lambda observe=episodes.observe: 1e-9 * observe()
            return episodes

    model = APG("MlpPolicy", Faint(), seed=0).learn(60_000)
    actions = model.predict(1e-9 * np.float32([[-0.8, 0], [0.5, 0], [0.3, 1]]))[0]
    assert actions[:, 0] == pytest.approx([0.48, -0.3, -0.15], abs=0.04)


def test_a_beam_model_adapts_to_another_system_or_says_why_not(beamformer, tmp_path):
    weaker = gym.make("ISCPTDigital-v0", max_power_dbm=28)
    built = APG("BeamPolicy", weaker)
    built.policy.load_state_dict(beamformer.policy.state_dict())
    observation = weaker.reset(seed=0)[0]
    beamformer.save(tmp_path / "model")
    wrapped = gym.wrappers.ClipReward(weaker, 0, 1)
    for model in (beamformer.adapted_to(weaker), beamformer.adapted_to(wrapped), APG.load(tmp_path / "model", weaker)):
        np.testing.assert_array_equal(model.predict(observation)[0], built.predict(observation)[0])
    assert not np.allclose(beamformer.predict(observation)[0], built.predict(observation)[0], atol=1e-3)
    assert beamformer.adapted_to(gym.make("ISCPTDigital-v0", split="test", horizon=3)) is beamformer
    for env, message in [
        (gym.make("EHSR-v0"), "for the ISCPT envs"),
        (gym.wrappers.FrameStackObservation(weaker, 2), "own observation and action"),
        (gym.wrappers.RescaleAction(weaker, np.float32(0), np.float32(1)), "own observation and action"),
    ]:
        with pytest.raises(ValueError, match=message):
            beamformer.adapted_to(env)


def test_another_system_needs_for_env(beamformer):
    with pytest.raises(ValueError, match="for_env"):
        beamformer.set_env(gym.make("ISCPTDigital-v0", max_power_dbm=20))
    with pytest.raises(ValueError, match="do not fit"):
        APG("MlpPolicy", "EHSR-v0").for_env("EHSRDeadline-v0")
