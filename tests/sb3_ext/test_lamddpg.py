import copy
import json
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from delayed_cue import LEARNT, return_after_training
from stable_baselines3 import DDPG, TD3
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sb3_ext
from sb3_ext import LAMDDPG
from sb3_ext.lamddpg.buffer import SequenceBuffer
from sb3_ext.lamddpg.updating import _advantage

POLICIES = [sb3_ext.PlainPolicy, sb3_ext.LSTMPolicy, sb3_ext.SEPolicy, sb3_ext.LSTMSEPolicy]
BRIEF = {"learning_starts": 50, "batch_size": 32, "seed": 0}


class OddSpaces(gym.Env):
    def __init__(self, observation_space):
        self.observation_space = observation_space
        self.action_space = gym.spaces.Box(np.float32([[0, -3], [2, 1]]), np.float32([[1, 9], [3, 7]]))

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.sample(), 0.0, False, False, {}


def weights(model):
    return copy.deepcopy(model.policy.state_dict())


def untrained(before, model):
    names = [name for name, _ in model.policy.named_parameters() if "_target" not in name]
    return [name for name in names if torch.equal(before[name], model.policy.state_dict()[name])]


@pytest.mark.parametrize(("policy", "low", "high"), [("MlpPolicy", LEARNT, 1), ("PlainPolicy", -0.3, 0.3)])
def test_only_memory_solves_the_delayed_cue(policy, low, high):
    assert low < return_after_training(policy, seed=0) <= high


@pytest.mark.parametrize(("pull_weight", "low", "high"), [(1.0, 0, 1.5), (0.0, 2.5, 3.5)])
def test_the_pull_frees_an_actor_where_the_critic_is_flat(pull_weight, low, high, monkeypatch):
    model = LAMDDPG("SEPolicy", "Pendulum-v1", 1e-2, dueling=False, pull_weight=pull_weight, anneal=False, **BRIEF)
    model.actor.head[-1].bias.data.fill_(3.0)
    anchor = next(model.critic.parameters())

    def values(states, *actions):  # the middle is better, and no slope says so
        return [((action.abs() < 1) + 0 * (action + anchor.norm()),) for action in actions]

    monkeypatch.setattr(model.critic, "values", values)
    model.learn(400)
    raw = model.actor.unroll(model.replay_buffer.sample_sequences(50, 1).frames[:, :1])
    assert low < raw.abs().mean() < high


def test_learns_pendulum():
    model = LAMDDPG("MlpPolicy", make_vec_env("Pendulum-v1", 8), seed=0).learn(24_000)
    assert evaluate_policy(model, model.get_env(), 16)[0] > -300  # doing nothing gets about -1200


def test_beats_the_best_constant_on_unseen_channels():
    model = LAMDDPG("MlpPolicy", sb3_ext.make_batched_env("EHSR-v0", 8), seed=0).learn(20_000)
    agents = (model, lambda observation: model.predict(observation)[0], "constant")
    remembering, forgetting, constant = (sb3_ext.evaluate(a, "EHSR-v0", episodes=20).summary["score"] for a in agents)
    assert remembering > constant and forgetting > 0.9


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("policy", POLICIES)
def test_every_weight_trains_and_is_saved(policy, paper, tmp_path):
    arguments = (sb3_ext.preset("lamddpg-paper") if paper else {}) | BRIEF | {"policy": policy}
    model = LAMDDPG(env="Pendulum-v1", **arguments)
    before = weights(model)
    model.learn(120).save(tmp_path / "model")
    # A constant added to every advantage cancels, so that one bias has no gradient.
    assert [
        name for name in untrained(before, model) if paper or not name.endswith(("rest.3.bias", "rest.4.bias"))
    ] == []
    assert any("lstm" in name for name in before) == policy.has_lstm
    assert any("excite" in name for name in before) == policy.has_gate
    loaded = LAMDDPG.load(tmp_path / "model", env=make_vec_env("Pendulum-v1", 3))
    torch.testing.assert_close(weights(loaded), weights(model), rtol=0, atol=0)
    assert loaded.learn(90, reset_num_timesteps=False).num_timesteps > 200

    model.policy.save(tmp_path / "policy")
    torch.testing.assert_close(policy.load(tmp_path / "policy").state_dict(), weights(model))
    with zipfile.ZipFile(tmp_path / "model.zip") as archive:
        stored = json.loads(archive.read("data"))
    assert stored["policy_class"]["__module__"] == "sb3_ext" and "replay_buffer_class" not in stored


def test_collection_and_predict_see_the_same_history():
    envs = sb3_ext.make_batched_env("EHSR-v0", 4, horizon=11)
    model = LAMDDPG("MlpPolicy", envs, learning_starts=0, gradient_steps=0, noise_std=0, final_noise_std=0).learn(160)
    buffer, state, starts = model.replay_buffer, None, None
    for step in range(40):
        actions, state = model.predict(buffer.observations[step], state, starts)
        np.testing.assert_allclose(actions, buffer.actions[step], atol=1e-6)
        starts = buffer.dones[step]
    replayed = model.actor.unroll(torch.tensor(buffer.observations[2:10]).transpose(0, 1))[:, -1].tanh()
    np.testing.assert_allclose(replayed.detach(), buffer.actions[9], atol=1e-6)


@pytest.mark.parametrize("count", [1, 7])
def test_episode_start_clears_only_its_own_row(count):
    model = LAMDDPG("MlpPolicy", sb3_ext.make_batched_env("EHSR-v0", 4), seed=0)
    earlier, now = np.random.default_rng(0).uniform(-1, 1, (2, count, 4)).astype(np.float32)
    state = model.predict(earlier)[1]
    kept, fresh = model.predict(now, state)[0], model.predict(now)[0]
    starts = np.arange(count) == 0
    assert (abs(kept - fresh) > 1e-5).all()
    np.testing.assert_allclose(model.predict(now, state, starts)[0], np.where(starts[:, None], fresh, kept), atol=1e-6)
    with pytest.raises(ValueError, match="state belongs"):
        model.predict(np.zeros((3, 4), np.float32), state)


@pytest.mark.parametrize("steps", [3, 20, 37, 100])
def test_sequences_cross_no_episode_env_or_write_position(steps):
    buffer = SequenceBuffer(60, gym.spaces.Box(0, 999, (3,)), gym.spaces.Box(-1, 1), "cpu", n_envs=3)
    rng, episodes = np.random.default_rng(steps), np.zeros(3)
    np.random.seed(0)
    for time in range(steps):
        if time == 30:
            buffer.begin_episodes()
            episodes += 1
        now, dones = np.column_stack([np.arange(3), episodes, np.full(3, time)]), rng.random(3) < 0.1
        buffer.add(now, now + np.array([0, 0, 1]), np.zeros(3), np.full(3, time), dones, [{}] * 3)
        episodes += dones
    batch = buffer.sample_sequences(2000, 8)
    valid = batch.valid[..., 0] > 0
    assert (batch.frames.diff(dim=1)[valid] == torch.tensor([0, 0, 1])).all()
    assert (batch.rewards[..., 0] == batch.frames[:, :-1, 2])[valid].all()
    assert batch.rewards[valid].unique().tolist() == list(range(max(steps - 20, 0), steps))


def test_each_network_keeps_its_own_rate_and_the_callers_dict_is_untouched():
    policy_kwargs = {"net_arch": [8]}
    model = LAMDDPG("MlpPolicy", "EHSR-v0", 1e-4, lambda _: 5e-3, anneal=False, policy_kwargs=policy_kwargs, **BRIEF)
    model.learn(100)
    assert [net.optimizer.param_groups[0]["lr"] for net in (model.actor, model.critic)] == [1e-4, 5e-3]
    assert policy_kwargs == {"net_arch": [8]}


def test_callbacks_logging_noise_and_normalisation_work_as_in_sb3(tmp_path):
    envs = VecNormalize(make_vec_env("EHSR-v0", 2))
    callback = EvalCallback(VecNormalize(make_vec_env("EHSR-v0")), eval_freq=100, n_eval_episodes=1, verbose=0)
    noise = OrnsteinUhlenbeckActionNoise(np.zeros(1), np.ones(1))
    model = LAMDDPG("MlpPolicy", envs, action_noise=noise, tensorboard_log=str(tmp_path), device="cpu", **BRIEF)
    model.learn(400, callback, log_interval=1, progress_bar=True)
    tags = EventAccumulator(str(tmp_path / "LAMDDPG_1")).Reload().Tags()["scalars"]
    assert {"train/critic_loss", "rollout/ep_rew_mean", "eval/mean_reward"} <= set(tags)


def test_a_seed_repeats_a_run():
    first, second = (weights(LAMDDPG("MlpPolicy", "EHSR-v0", **BRIEF).learn(120)) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize(
    "space",
    [
        gym.spaces.Box(-1, 1, (2, 3), np.float64),
        gym.spaces.Box(0, 255, (6, 6, 3), np.uint8),
        gym.spaces.Box(0, 1, ()),
    ],
)
def test_any_box_spaces_will_do(space):
    env = OddSpaces(space)
    model = LAMDDPG("MlpPolicy", Monitor(env), buffer_size=100, **BRIEF).learn(80)
    assert model.predict(space.sample())[0] in env.action_space


@pytest.mark.parametrize("algorithm", [DDPG, TD3])
@pytest.mark.parametrize("policy", POLICIES[1:])
@pytest.mark.parametrize("stacking", ["gymnasium", "sb3", None])
def test_the_policies_work_under_sb3(algorithm, policy, stacking, tmp_path):
    env, policy_kwargs = gym.make("EHSR-v0"), {"net_arch": [16, 16]}
    if stacking == "gymnasium":
        env = gym.wrappers.FrameStackObservation(env, 3)
    elif stacking == "sb3":
        env, policy_kwargs = VecFrameStack(make_vec_env("EHSR-v0"), 3), policy_kwargs | {"n_stack": 3}
    model = algorithm(policy, env, policy_kwargs=policy_kwargs, buffer_size=100, **BRIEF)
    before = weights(model)
    model.learn(60).save(tmp_path / "model")
    assert untrained(before, model) == ([] if stacking or not policy.has_lstm else ["actor.lstm.weight_hh_l0"])
    observation = model.observation_space.sample()
    assert algorithm.load(tmp_path / "model").predict(observation)[0] == model.predict(observation)[0]


def test_an_error_in_the_states_value_hardly_bends_the_advantage():
    curve = torch.zeros(2, requires_grad=True)  # slope and curvature around the actor's action
    noises = torch.tensor([-1.0, 0.2, 2.0])
    taken, untaken = (curve[0] * noise + curve[1] * noise**2 for noise in (noises, noises.roll(1)))
    (_advantage(taken, untaken, torch.zeros(3)) - 3).square().sum().backward()  # every target is off by 3
    plain = torch.stack([noises.sum(), noises.square().sum()]) * 2 * -3
    assert (curve.grad.abs() < 0.25 * plain.abs()).all()


def test_the_buffer_holds_what_the_actor_intended():
    model = LAMDDPG("SEPolicy", make_vec_env("Pendulum-v1", 2), learning_rate=0.0, normalize=False, **BRIEF).learn(200)
    batch = model.replay_buffer.sample_sequences(300, 1)
    acting = batch.intended != 0  # the rest are from the uniform start
    assert acting.float().mean() > 0.5
    torch.testing.assert_close(batch.intended[acting], model.actor.unroll(batch.frames[:, :1])[acting])


def test_auto_keeps_small_networks_off_the_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert LAMDDPG(env="EHSR-v0").device.type == sb3_ext.APG(env="EHSR-v0").device.type == "cpu"
    wide = sb3_ext.preset("iscpt-ddpg-paper")
    assert LAMDDPG(env="ISCPT-v0", _init_setup_model=False, **wide).device.type == "cuda"
