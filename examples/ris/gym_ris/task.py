"""The model of "Weighted Sum-Rate Maximization for Reconfigurable Intelligent Surface Aided Wireless Networks"."""

from pathlib import Path

import numpy as np
from pydantic import Field

import radio_gym
from gym_ris.files import read_scenes
from radio_gym import as_complex, flat, namespace, phy

SURFACE_M, USERS_CENTRE_M, USERS_RADIUS_M = 200, 200 + 30j, 10  # as x + jy, with the base station at 0
SNR_OF_1_MW = 1e-3 / (phy.from_dbm(-170) * 180e3)
PATH_SCALE = 50  # a path through one element is about this much weaker than a direct one


class RISConfig(radio_gym.Config):
    num_antennas: int = Field(4, ge=1, le=1024, description="At the base station")
    num_users: int = Field(4, ge=1, le=256, description="With one antenna each")
    num_elements: int = Field(100, ge=0, le=100_000, description="Of the surface")
    power_dbm: float = Field(0.0, ge=-100, le=100, description="For all beams together")
    channels: Path | None = Field(None, description="An .npz or .mat file of scenes, in place of the channel model")
    channel_axes: dict[str, str] = Field({}, description="By variable, its axes if they are in doubt")

    @property
    def seen_channels(self):
        return self.channels is not None  # every split plays the whole file


def random_scenes(config, rng):
    """The paper's geometry, in units where the noise is 1, and so is a power of 1 mW."""
    users, antennas, elements, line = config.num_users, config.num_antennas, config.num_elements, phy.LinearArray()
    places = USERS_CENTRE_M + USERS_RADIUS_M * np.sqrt(rng.uniform(users)) * np.exp(2j * np.pi * rng.uniform(users))
    direct_gains = phy.path_gain(abs(places), 32.6, 3.67)
    reflected_gains = phy.path_gain(SURFACE_M, 35.6, 2.2) * phy.path_gain(abs(places - SURFACE_M), 35.6, 2.2)
    # The surface's elements lie along the x axis, and the base station's antennas across it.
    arriving = line.steering(-np.pi / 2, elements)[:, None] * line.steering(0.0, antennas)
    leaving = line.steering(np.pi / 2 - np.angle(places - SURFACE_M), elements)
    from_surface = phy.rician(leaving, rng.complex_normal(users, elements), factor=10)
    return {
        "direct": np.sqrt(SNR_OF_1_MW * direct_gains)[..., None] * rng.complex_normal(users, antennas),
        "to_surface": phy.rician(arriving, rng.complex_normal(elements, antennas), factor=10),
        "from_surface": np.sqrt(SNR_OF_1_MW * reflected_gains)[..., None] * from_surface,
        "weights": 1 / direct_gains / (1 / direct_gains).sum(-1, keepdims=True),
    }


class RIS(radio_gym.Task):
    """Choose the surface's phases θ and the beams w for the highest Σ weight_k·ln(1 + SINR_k).

    User k hears (H·w_j)_k, with H = direct + from_surface·diag(exp(jθ))·to_surface.
    """

    Config = RISConfig
    objective = radio_gym.Metric("rate", "Weighted sum rate", "nats", "higher")

    def setup(self):
        config = self.config
        self.actions = radio_gym.Actions(reals=2 * config.num_elements + 2 * config.num_users**2)
        self.stored = None
        if config.channels:
            self.stored, self.readings["channels"] = read_scenes(config)

    def draw(self, rng):
        if self.stored:
            scenes = {name: values[rng.in_turn(len(values))] for name, values in self.stored.items()}
        else:
            scenes = random_scenes(self.config, rng)
        # Users are interchangeable. With the most promising one first, a network has far less to learn.
        order = np.argsort(-scenes["weights"] * np.log1p(phy.energy(scenes["direct"])))
        rows = np.arange(len(order))[:, None]
        return scenes | {name: scenes[name][rows, order] for name in ("direct", "from_surface", "weights")}

    def observe(self, scene):
        # What each user hears through each element, when the beam is aimed along its direct path.
        paths = scene.from_surface * phy.responses(phy.unit(scene.direct), scene.to_surface)
        parts = [flat(PATH_SCALE * paths, 2), flat(scene.direct, 2), phy.energy(scene.direct) ** 0.5, scene.weights]
        return namespace(scene.weights).concat(parts, axis=-1).clip(*self.observation_bounds)

    def channels(self, scene, shifts):
        """conj(H), with a row a user, as ``radio_gym.phy`` takes it."""
        return (scene.direct + (scene.from_surface * shifts[..., None, :]) @ scene.to_surface).conj()

    def decode(self, scene, action):
        users, split = self.config.num_users, 2 * self.config.num_elements
        channels = self.channels(scene, shifts=phy.phases_of(as_complex(action[..., :split])))
        # The best beams are mixtures of the users' channels, so the action gives the mixtures.
        beams = as_complex(action[..., split:], users, users) @ channels
        return channels, phy.with_total_power(beams, phy.from_db(self.config.power_dbm))

    def measure(self, scene, decision):
        channels, beams = decision
        sinr = phy.sinr(phy.responses(channels, beams), noise=1.0)
        return {"rate": (scene.weights * namespace(sinr).log1p(sinr)).sum(-1), "sinr": sinr}
