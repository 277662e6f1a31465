"""What ``device="auto"`` means for our algorithms."""

from typing import Any

import torch as th
from stable_baselines3.common.torch_layers import get_actor_critic_arch

_WIDE_LAYER = 256


def device_for(device: th.device | str, policy_kwargs: dict[str, Any] | None) -> th.device | str:
    """The CPU unless a layer is wide: a small network's operations take less time than launching them on a GPU."""
    if device != "auto":
        return device
    actor, critic = get_actor_critic_arch((policy_kwargs or {}).get("net_arch") or [])
    return "auto" if max([*actor, *critic], default=0) >= _WIDE_LAYER else "cpu"
