"""The paper's simplest rival."""

import numpy as np

from radio_gym import flat, phy


class RandomPhases:
    """Random phases on the surface, and WMMSE beams for the channels that they give."""

    uses = "problem"

    def env_kwargs(self, config):
        return {}

    def act(self, episodes):
        task, config = episodes.task, episodes.task.config
        shifts = phy.phases_of(episodes.policy_rng().complex_normal(config.num_elements))
        channels = task.channels(episodes.scene, shifts)
        beams = phy.wmmse(channels, 1.0, phy.from_db(config.power_dbm), episodes.scene.weights)
        mixtures = phy.unit(flat(beams @ np.linalg.pinv(channels), 2))
        return np.concatenate([flat(shifts, 1), mixtures], axis=-1)
