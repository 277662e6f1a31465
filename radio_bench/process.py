"""The state that a whole process shares: threads and random generators."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits


@contextmanager
def one_thread() -> Iterator[None]:
    """One thread is the fastest for networks this small, and makes the sums the same on every run."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):  # threadpoolctl does not reach the MKL that is built into torch
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(threadpool_limits(1))
        yield


def seed_generators(seed: int) -> None:
    """Seed Python's, NumPy's and torch's global generators."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def generator_states() -> tuple[Any, Any, Any]:
    """The states of those three."""
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.get_rng_state()


def restore_generators(states: tuple[Any, Any, Any]) -> None:
    """Return to :func:`generator_states`."""
    random.setstate(states[0])
    np.random.set_state(states[1])
    if states[2] is not None:
        sys.modules["torch"].set_rng_state(states[2])


@contextmanager
def generators_kept() -> Iterator[None]:
    """What the block draws leaves no trace on what is drawn after it."""
    states = generator_states()
    try:
        yield
    finally:
        restore_generators(states)
