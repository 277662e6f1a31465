"""Stored scenes, such as those behind a paper's figure."""

import numpy as np

from radio_gym.data import read_array


def read_scenes(config):
    """The arrays of ``config.channels``, with a row a scene. Elements beyond ``num_elements`` are left out."""
    users, antennas, elements = config.num_users, config.num_antennas, config.num_elements
    shapes = {"direct": (users, antennas), "to_surface": (elements, antennas), "from_surface": (users, elements)}
    scenes = {name: read_array(config.channels, name).astype(complex) for name in shapes}
    scenes["weights"] = read_array(config.channels, "weights").real.astype(float)
    if scenes["to_surface"].ndim == scenes["from_surface"].ndim == 3:
        scenes["to_surface"] = scenes["to_surface"][:, :elements]
        scenes["from_surface"] = scenes["from_surface"][:, :, :elements]
    count = max(len(np.atleast_1d(scenes["direct"])), 1)
    if scenes["weights"].size == users:
        scenes["weights"] = np.tile(scenes["weights"].ravel(), (count, 1))
    for name, shape in (shapes | {"weights": (users,)}).items():
        if scenes[name].shape != (count, *shape) or not np.isfinite(scenes[name]).all():
            raise ValueError(f"channels: {name!r} must be finite and of shape {(count, *shape)}: {scenes[name].shape}")
    return scenes
