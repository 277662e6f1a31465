"""Our learners behave as SB3's do: at any horizon, across calls of learn, under stock callbacks and after load."""

import copy
import pickle
import tomllib
from importlib.resources import files

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3.common import callbacks
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import set_random_seed

import sb3_ext
from sb3_ext import APG, LAMDDPG

BRIEF = {"learning_starts": 40, "batch_size": 32, "seed": 0}


def same_weights(first, second):
    return all(map(torch.equal, first.policy.parameters(), second.policy.parameters(), strict=True))


def rates_of(model, optimizer, calls, steps):
    """The learning rate of each update."""
    rates = []
    optimizer.register_step_pre_hook(lambda each, *_: rates.append(each.param_groups[0]["lr"]))
    for _ in range(calls):
        model.learn(steps, reset_num_timesteps=False)
    return rates


@pytest.mark.parametrize(
    "make",
    [
        lambda env: APG("MlpPolicy", env, seed=0).learn(1000),
        lambda env: APG("LstmPolicy", env, seed=0).learn(200),
        lambda env: LAMDDPG("MlpPolicy", env, gamma=0.0, **BRIEF).learn(120),
        lambda env: LAMDDPG("PlainPolicy", env, normalize=False, **BRIEF).learn(120),
    ],
)
def test_a_model_trained_on_single_slots_acts_alike_in_every_slot_of_a_longer_episode(make, tmp_path):
    sizes = {"num_antennas": 4, "num_devices": 2}
    model = make(gym.make("ISCPTDigital-v0", horizon=1, **sizes))
    model.save(tmp_path / "model")
    model, env = type(model).load(tmp_path / "model"), gym.make("ISCPTDigital-v0", horizon=5, **sizes)
    observation = env.reset(seed=0)[0]
    first, state = model.predict(observation)
    for _ in range(4):  # the channel stays, and only the previous beams and the history change
        observation = env.step(first)[0]
        action, state = model.predict(observation, state)
        np.testing.assert_array_equal(action, first)
    assert not np.array_equal(model.predict(env.reset(seed=1)[0])[0], first)


class Normalised(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, space.shape[0])
        self.norm = torch.nn.BatchNorm1d(space.shape[0])

    def forward(self, observations):
        return self.norm(observations)


def test_lamddpg_trains_in_training_mode_and_acts_in_the_other():
    model = LAMDDPG("MlpPolicy", "EHSR-v0", policy_kwargs={"features_extractor_class": Normalised}, **BRIEF)
    modes = set()
    model.actor.lstm.register_forward_hook(lambda lstm, *_: modes.add((torch.is_grad_enabled(), lstm.training)))
    model.learn(80)
    assert modes == {(True, True), (False, False)}
    for name in ("actor", "critic"):
        own, target = (getattr(model.policy, each).features_extractor.norm for each in (name, f"{name}_target"))
        assert own.running_mean.abs().sum() > 0 and torch.equal(target.running_mean, own.running_mean)


def test_lamddpg_learns_as_fast_over_many_calls_as_in_one():
    def mean_rate(calls, steps):
        model = LAMDDPG("PlainPolicy", "EHSR-v0", learning_starts=0, batch_size=8, policy_kwargs={"net_arch": [2]})
        return np.mean(rates_of(model, model.actor.optimizer, calls, steps)) / model.learning_rate

    assert mean_rate(4, 400) == pytest.approx(1 / 3, rel=0.05)  # the mean of x² from 0 to 1, as in one call
    assert mean_rate(4, 8) == 1  # one update a call leaves nothing to anneal


def test_apg_learns_as_fast_over_many_calls_as_in_one():
    model = APG("MlpPolicy", gym.make("EHSR-v0", horizon=2), learning_rate=0.01, batch_size=1)
    rates = rates_of(model, model.policy.optimizer, 10, 8)
    assert rates[-8:] == pytest.approx([0.01, 0.0075, 0.005, 0.0025] * 2)


def test_after_a_callback_stops_lamddpg_no_replayed_sequence_crosses_episodes():
    model = LAMDDPG("MlpPolicy", gym.make("EHSR-v0", horizon=5), **BRIEF)
    model.learn(99, callbacks.StopTrainingOnMaxEpisodes(2)).learn(16, reset_num_timesteps=False)
    assert model.replay_buffer.longest_episode == 5


def test_seeds_rule_apg_after_load_and_set_random_seed(tmp_path):
    env = gym.make("EHSR-v0", horizon=3)
    APG("MlpPolicy", env, batch_size=4, seed=0).learn(24).save(tmp_path / "model")

    def loaded(seed):
        return APG.load(tmp_path / "model", env, seed=seed).learn(24)

    def reseeded(built_with, seed):
        model = APG("MlpPolicy", env, batch_size=4, seed=built_with)
        model.policy.load_state_dict(APG.load(tmp_path / "model").policy.state_dict())
        model.set_random_seed(seed)
        return model.learn(24)

    def globally(seed):
        set_random_seed(seed)
        return APG("MlpPolicy", env, batch_size=4).learn(24)

    assert same_weights(loaded(1), loaded(np.int64(1))) and not same_weights(loaded(1), loaded(2))
    assert same_weights(reseeded(None, 5), reseeded(9, 5)) and not same_weights(reseeded(9, 5), reseeded(9, 6))
    assert same_weights(globally(3), globally(3))


def test_eval_callback_counts_apgs_env_steps(tmp_path):
    evaluation = callbacks.EvalCallback(make_vec_env("EHSR-v0"), n_eval_episodes=1, log_path=tmp_path, verbose=0)
    APG("MlpPolicy", "EHSR-v0", seed=0).learn(25_000, evaluation)
    assert evaluation.evaluations_timesteps == [10_000, 20_000]


@pytest.mark.parametrize("envs", [1, 3, 8])
def test_stock_callbacks_count_apgs_steps_and_episodes(envs):
    model = APG("MlpPolicy", sb3_ext.make_batched_env("EHSR-v0", envs, horizon=6), batch_size=4)
    bar, seen = callbacks.ProgressBarCallback(), []
    watch = callbacks.ConvertCallback(lambda local, _: seen.append(copy.copy(local)) or True)
    model.learn(48, [bar, watch])
    assert bar.pbar.n == model.num_timesteps == 48 == envs * len(seen)
    assert all(len(local[name]) == envs for local in seen for name in ("actions", "rewards", "dones", "infos"))
    infos = [info for local in seen for info in local["infos"]]
    assert [info["rate"] for info in infos] == [reward for local in seen for reward in local["rewards"]]
    episodes = [info["episode"] for info in infos if "episode" in info]
    assert episodes == list(model.ep_info_buffer) and [each["l"] for each in episodes] == [6] * 8
    assert sum(each["r"] for each in episodes) == pytest.approx(sum(info["rate"] for info in infos))

    stop = callbacks.StopTrainingOnMaxEpisodes(4)
    assert model.learn(9999, stop).num_timesteps == 4 * envs * 6 and stop.n_episodes == 4 * envs


def test_load_takes_lamddpgs_arguments_or_refuses_them(tmp_path):
    path, envs = tmp_path / "model", sb3_ext.make_batched_env("EHSR-v0", 3)
    model = LAMDDPG("MlpPolicy", "EHSR-v0", **BRIEF)
    model.save(path)
    assert LAMDDPG.load(path, envs).gradient_steps == 3
    assert LAMDDPG.load(path, envs, gradient_steps=1).gradient_steps == 1
    assert LAMDDPG.load(path, custom_objects={"gradient_steps": 2}).gradient_steps == 2
    assert LAMDDPG.load(path, gym.make("EHSR-v0"), gradient_steps=7, window=8).learn(56)._n_updates == 14
    with pytest.raises(ValueError, match="window shapes the networks"):
        LAMDDPG.load(path, window=4)
    model.gradient_steps = 5
    model.save(path)
    assert LAMDDPG.load(path, envs).gradient_steps == pickle.loads(pickle.dumps(model)).gradient_steps == 5


@pytest.mark.parametrize("net_arch", [[], {"pi": [], "qf": [4]}, {"pi": [4], "qf": []}])
def test_lamddpg_needs_no_hidden_layer(net_arch):
    model = LAMDDPG("MlpPolicy", "EHSR-v0", policy_kwargs={"net_arch": net_arch}, **BRIEF)
    before = copy.deepcopy(model)
    assert not same_weights(model.learn(56), before)


@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        (LAMDDPG, BRIEF | {"learning_rate": 2**-9, "critic_learning_rate": 2**-8, "train_freq": 4, "window": 2}),
        (APG, {"learning_rate": 2**-9, "batch_size": 4, "n_steps": 5, "seed": 1}),
    ],
)
def test_numpy_numbers_train_as_pythons_do(algorithm, arguments):
    converted = {name: (np.int64 if isinstance(each, int) else np.float32)(each) for name, each in arguments.items()}
    assert same_weights(*(algorithm("MlpPolicy", "EHSR-v0", **each).learn(60) for each in (arguments, converted)))


@pytest.mark.parametrize(("horizon", "share"), [(100, 1), (200, 0.5**0.5), (1000, 0.5), (10_000, 0.5)])
def test_a_budget_buys_apg_as_many_updates_at_any_horizon(horizon, share):
    model = APG("MlpPolicy", gym.make("EHSR-v0", horizon=horizon), batch_size=10)
    first_rate = rates_of(model, model.policy.optimizer, 1, 2000)[0]
    assert first_rate == pytest.approx(share * model.learning_rate / model.policy.warmup_updates)
    assert (model._n_updates, model.num_timesteps) == (2, 2000)


@pytest.mark.parametrize("algorithm", ["ddpg", "sac", "ppo"])
def test_the_flat_presets_train_on_observations_like_those_that_are_scored(algorithm):
    """They get a new channel in every slot, and see the previous beams, which an episode of one slot never shows."""
    presets = tomllib.loads(files("gym_iscpt").joinpath("presets.toml").read_text(encoding="utf-8"))
    env = gym.make("ISCPTDigital-v0", **presets[f"{algorithm}-ISCPTStructured-v0"]["train_env_kwargs"])
    first = env.reset(seed=0)[0]
    second, _, terminated, truncated, _ = env.step(env.action_space.sample())
    assert not (terminated or truncated) and first[0] != second[0] and first[-1] == 0 != second[-1]


@pytest.mark.parametrize(("policy", "env_id"), [("MlpPolicy", "EHSR-v0"), ("BeamPolicy", "ISCPTDigital-v0")])
def test_apg_takes_sb3s_arguments_for_the_optimizer_and_the_statistics(policy, env_id, tmp_path):
    optimizer = {"optimizer_class": torch.optim.SGD, "optimizer_kwargs": {"momentum": 0.5}}
    env = gym.make(env_id, horizon=1)
    APG(policy, env, batch_size=4, policy_kwargs=optimizer, stats_window_size=3).save(tmp_path / "model")
    model = APG.load(tmp_path / "model", env).learn(8)
    assert type(model.policy.optimizer) is torch.optim.SGD and model.policy.optimizer.defaults["momentum"] == 0.5
    assert len(model.ep_info_buffer) == 3


@pytest.mark.parametrize("algorithm", [LAMDDPG, APG])
def test_load_checks_an_argument_as_the_constructor_does(algorithm, tmp_path):
    algorithm("MlpPolicy", "EHSR-v0").save(tmp_path / "model")
    with pytest.raises(ValueError, match="batch_size=0"):
        algorithm.load(tmp_path / "model", batch_size=0)
