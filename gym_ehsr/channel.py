"""Power gains of the three links: secondary to base, primary to base, primary to secondary."""

from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from gym_ehsr.config import EHSRConfig, Position
from radio_gym import Random, streams
from radio_gym.phy.fading import gauss_markov
from radio_gym.phy.propagation import path_gain

_NEAREST_M = 1.0
"""The path-loss law holds from its reference distance on."""


@lru_cache(maxsize=16)
def _distances_m(primaries_m: tuple[Position, ...], secondary_m: Position) -> np.ndarray:
    primaries, secondary = np.array(primaries_m), np.array(secondary_m)
    offsets = np.stack(np.broadcast_arrays(secondary, primaries, primaries - secondary), axis=1)
    distances = np.maximum(np.linalg.norm(offsets, axis=-1), _NEAREST_M)
    distances.flags.writeable = False
    return distances


@dataclass(frozen=True)
class RayleighChannel:
    """Path loss times Rayleigh fading. The env argument ``channel_model`` takes an object of a subclass."""

    independent_slots: ClassVar[bool] = False
    """A subclass sets this if no slot's gains say anything about another's. ``causal_optimum`` then serves it."""

    def period(self, config: EHSRConfig) -> int:
        """After how many slots the gains repeat. The final observation shows the slot after the last."""
        return config.horizon + 1 if config.fading == "slot" else len(config.primaries_m)

    def draw(self, config: EHSRConfig, rng: Random) -> np.ndarray:
        """Power gains (episodes, period, 3). Slot t has those of t mod period, and primary t mod M owns it."""
        mean_gains, period = self.mean_gains(config), self.period(config)
        return mean_gains[np.arange(period) % len(mean_gains)] * self.fading_power(config, period, rng)

    def mean_gains(self, config: EHSRConfig) -> np.ndarray:
        """The gains without fading, (primaries, 3)."""
        return self.path_gains(config, _distances_m(config.primaries_m, config.secondary_position_m))

    def path_gains(self, config: EHSRConfig, distances_m: np.ndarray) -> np.ndarray:
        """The mean gain of each link, for ``distances_m`` of shape (primaries, 3)."""
        return path_gain(distances_m, config.reference_loss_db, config.path_loss_exponent)

    def fading_power(self, config: EHSRConfig, period: int, rng: Random) -> np.ndarray:
        """|f|², of mean 1 and of shape (episodes, period, 3)."""
        if config.fading == "none":
            return np.ones((len(rng.keys), period, 3))
        if config.fading == "slot":
            return _changing_power(config, period, rng)
        if config.fading == "fixed":
            rng = Random(streams.branch(np.full_like(rng.keys, config.channel_seed), "fixed"))
        power = -np.log(rng.uniform(period, 3))
        power[..., 0] = power[:, :1, 0]  # there is one secondary link, whoever owns the slot
        return power


def _changing_power(config: EHSRConfig, period: int, rng: Random) -> np.ndarray:
    correlation, turn = config.correlation, len(config.primaries_m)
    rounds = -(-period // turn)
    noise = rng.complex_normal(rounds * turn, 3).transpose(1, 2, 0)
    noise[:, 0] = gauss_markov(noise[:, 0], correlation)
    # A primary's links matter once a round, so they advance a whole round at a time.
    by_round = noise[:, 1:].reshape(rounds, turn, 2, -1)
    noise[:, 1:] = gauss_markov(by_round, correlation**turn).reshape(rounds * turn, 2, -1)
    return np.abs(noise[:period]).transpose(2, 0, 1) ** 2
