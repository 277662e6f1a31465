"""A learner's weights as NumPy arrays, and the agent that stored weights give."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from radio_bench import process
from radio_bench.training.config import RunConfig, plain_arguments
from radio_bench.training.learners import is_plain, load_learner

Weights = dict[str, np.ndarray]


def copied(live: Mapping[str, Any]) -> Weights:
    """A copy of tensors or arrays, which further training leaves alone."""
    arrays = {name: each.numpy(force=True) if hasattr(each, "numpy") else each for name, each in live.items()}
    return {name: np.array(each, order="C") for name, each in arrays.items()}


def plain_loop(config: RunConfig) -> Iterator[tuple[int, Any, Mapping[str, Any]]]:
    """Start a learner that runs its own loop."""
    process.seed_generators(config.seed)
    env = config.training_env()
    env.reset(seed=config.seed)  # so that a loop which never seeds its env still repeats
    env.action_space.seed(config.seed)
    for step in load_learner(config.algorithm)(env, config.seed, config.timesteps, **plain_arguments(config.arguments)):
        if not (isinstance(step, tuple) and len(step) == 3 and isinstance(step[2], Mapping)):
            raise ValueError(f"{config.algorithm} must yield steps, agent, and a dict of weights; got {step!r:.80}")
        yield step


def weights_fit(trained: RunConfig, scored: RunConfig) -> bool:
    """Whether the weights of one run would load into the agent of the other."""

    def shapes(config: RunConfig) -> dict[str, tuple[int, ...]]:
        plain = is_plain(load_learner(config.algorithm))
        with process.generators_kept():
            return _shapes(
                next(plain_loop(config))[2] if plain else config.build(for_training=False).policy.state_dict()
            )

    return shapes(trained) == shapes(scored)


def _shapes(weights: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(each.shape) for name, each in weights.items()}


def agent_with(config: RunConfig, weights: Weights) -> Any:
    """A new agent that holds the weights. Raises ``RuntimeError`` if they do not fit."""
    learner = load_learner(config.algorithm)  # before the generators are noted, as it may load torch
    with process.generators_kept():
        if not is_plain(learner):
            import torch

            model = config.build(for_training=False)
            model.policy.load_state_dict({name: torch.from_numpy(each) for name, each in weights.items()})
            return model
        _, agent, live = next(plain_loop(config))
    if _shapes(live) != _shapes(weights):
        raise RuntimeError("The learner's first yield has other weights than those stored")
    for name, each in live.items():
        if hasattr(each, "copy_"):
            each.detach().copy_(each.new_tensor(weights[name]))
        else:
            each[...] = weights[name]
    return agent
