"""Power gains of the three links: secondary to base, primary to base, primary to secondary."""

import numpy as np

from gym_ehsr.config import EHSRConfig
from radio_gym import streams
from radio_gym.phy.fading import gauss_markov
from radio_gym.phy.units import path_gain


class Channel:
    def __init__(self, config: EHSRConfig) -> None:
        self.config = config
        primaries, secondary = np.array(config.primaries_m), np.array(config.secondary_position_m)
        offsets = np.stack(np.broadcast_arrays(secondary, primaries, primaries - secondary), axis=1)
        distances = np.maximum(np.linalg.norm(offsets, axis=-1), 1)
        self.mean_gains = path_gain(distances, config.reference_loss_db, config.path_loss_exponent)
        self.num_primaries = len(primaries)
        # The slot after the last is drawn too, because the final observation shows it.
        self.period = config.horizon + 1 if config.fading == "slot" else self.num_primaries

    def draw(self, keys: np.ndarray) -> np.ndarray:
        """Gains of shape (period, 3, episodes). Slot ``t`` has those of ``t % period``."""
        mean_gains = self.mean_gains[np.arange(self.period) % self.num_primaries]
        return mean_gains[..., None] * self._fading_power(keys)

    def _fading_power(self, keys: np.ndarray) -> np.ndarray:
        if self.config.fading == "none":
            return np.ones(len(keys))
        if self.config.fading == "slot":
            return self._changing_power(keys)
        if self.config.fading == "fixed":
            keys = streams.branch(np.full_like(keys, self.config.channel_seed), "fixed")
        power = -np.log(streams.uniform(keys, self.period, 3)).transpose(1, 2, 0)
        power[:, 0] = power[0, 0]  # there is one secondary link, whoever owns the slot
        return power

    def _changing_power(self, keys: np.ndarray) -> np.ndarray:
        correlation, turn = self.config.correlation, self.num_primaries
        rounds = -(-self.period // turn)
        noise = streams.complex_normal(keys, rounds * turn, 3).transpose(1, 2, 0)
        noise[:, 0] = gauss_markov(noise[:, 0], correlation)
        # A primary's links matter once a round, so they advance a whole round at a time.
        by_round = noise[:, 1:].reshape(rounds, turn, 2, -1)
        noise[:, 1:] = gauss_markov(by_round, correlation**turn).reshape(rounds * turn, 2, -1)
        return np.abs(noise[: self.period]) ** 2
