"""Training and acting speed beside SB3's DDPG, with the same networks and settings."""

import timing  # isort: skip

from functools import partial

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DDPG
from stable_baselines3.common.noise import OrnsteinUhlenbeckActionNoise

import sb3_ext

NETWORKS = {"activation_fn": torch.nn.SiLU, "optimizer_kwargs": {"fused": True}}


def stacked_env():
    return gym.wrappers.FrameStackObservation(gym.make("EHSR-v0"), 8)


def transitions_a_second(batch_size, updates=40):
    shared = {"batch_size": batch_size, "learning_starts": 2000, "seed": 0}
    ours = sb3_ext.LAMDDPG("MlpPolicy", gym.make("EHSR-v0"), **shared)
    peer = DDPG(sb3_ext.LSTMSEPolicy, stacked_env(), policy_kwargs=NETWORKS, **shared)
    works = [partial(model.learn(2000).train, updates, batch_size) for model in (ours, peer)]
    real_share = ours.replay_buffer.sample_sequences(5000, 8).valid.mean().item()  # the rest is padding
    return updates * batch_size * np.array([real_share, 1]) / timing.side_by_side(works)


def decisions_a_second(envs, calls=200):
    ours = sb3_ext.LAMDDPG("MlpPolicy", "EHSR-v0")
    peer = DDPG(sb3_ext.LSTMSEPolicy, stacked_env(), policy_kwargs=NETWORKS)
    frames = np.random.default_rng(0).normal(size=(calls, envs, 4)).astype(np.float32)

    def remembering(state=None):
        for frame in frames:
            _, state = ours.predict(frame, state)

    stacks = frames[:, :, None].repeat(8, axis=2)
    return calls * envs / np.array(timing.side_by_side([remembering, lambda: list(map(peer.predict, stacks))]))


def paper_steps_a_second(steps=100):
    paper = sb3_ext.preset("iscpt-ddpg-paper")
    shared = {name: paper[name] for name in ("learning_rate", "tau", "gamma", "batch_size", "learning_starts")}
    make = partial(gym.make, "ISCPT-v0", channel_pool=1000)
    size = make().action_space.shape

    def peer(**optimizer):
        networks = {"net_arch": [512] * 3, "optimizer_kwargs": {"weight_decay": 1e-5, **optimizer}}
        noise = OrnsteinUhlenbeckActionNoise(np.zeros(size), np.full(size, 0.2), dt=1)
        return DDPG("MlpPolicy", make(), buffer_size=10_000, action_noise=noise, policy_kwargs=networks, **shared)

    models = [sb3_ext.LAMDDPG(env=make(), **paper), peer(), peer(fused=True)]
    works = [partial(model.learn(50).learn, steps, reset_num_timesteps=False) for model in models]
    return steps / np.array(timing.side_by_side(works, 3))


ours, plain, fused = paper_steps_a_second()
rows = [
    *(
        (f"LAMDDPG, replayed transitions, batches of {size:,}", "with a frame stack", *transitions_a_second(size))
        for size in (256, 2560)
    ),
    *(
        (f"LAMDDPG, `predict`, batches of {size:,}", "with a frame stack", *decisions_a_second(size))
        for size in (1, 64)
    ),
    ("The paper's ISCPT DDPG, env steps", "as it comes", ours, plain),
    ("The same", "with fused Adam", ours, fused),
]
timing.publish(
    "updates",
    ["Work", "A second", "SB3's DDPG", "A second", "Times as fast"],
    [(work, f"{ours:,.0f}", name, f"{peer:,.0f}", f"{ours / peer:.2f}") for work, name, ours, peer in rows],
)
