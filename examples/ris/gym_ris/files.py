"""Stored scenes, such as those behind a paper's figure."""

import numpy as np

from radio_gym.data import Layout, read_array, read_channels

AXES = {
    "direct": ("samples", "users", "antennas"),
    "to_surface": ("samples", "elements", "antennas"),
    "from_surface": ("samples", "users", "elements"),
}


def read_scenes(config):
    """The arrays of ``config.channels`` with a row a scene, and how each was read. Further elements are left out."""
    users, elements = config.num_users, config.num_elements
    sizes, scenes, readings = {"users": users, "antennas": config.num_antennas}, {}, {}
    for name, axes in AXES.items():
        read = read_channels(config.channels, Layout((axes,)), name, config.channel_axes.get(name), sizes)
        if not np.isfinite(read.array).all():
            raise ValueError(f"channels: {name!r} must be finite")
        scenes[name], readings[name] = read.array.astype(complex), read.reading
        sizes |= read.order.sizes  # the later arrays must agree with this one
    weights = read_array(config.channels, "weights").real.astype(float)
    if (weights.size != users and weights.shape != (sizes["samples"], users)) or not np.isfinite(weights).all():
        raise ValueError(f"channels: 'weights' must be finite, with one a user or a row a scene: {weights.shape}")
    if sizes["elements"] < elements:
        raise ValueError(f"num_elements={elements}, but channels has only {sizes['elements']}")
    scenes["weights"] = np.broadcast_to(weights.reshape(-1, users), (sizes["samples"], users))
    scenes["to_surface"] = scenes["to_surface"][:, :elements]
    scenes["from_surface"] = scenes["from_surface"][:, :, :elements]
    return scenes, readings
