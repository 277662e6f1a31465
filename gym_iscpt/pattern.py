"""The power that beams send in each direction."""

import numpy as np

from gym_iscpt.config import ISCPTConfig
from radio_gym import BeamPattern, Scene
from radio_gym.phy.antennas import AntennaArray
from radio_gym.phy.precoding import TINY, responses
from radio_gym.phy.units import to_db

_STEPS_AN_ANTENNA, _FEWEST_STEPS, _MOST_STEPS = 11.25, 360, 2880
"""From -90 to 90 degrees. That is seven points on each side lobe, and round angles for the usual arrays."""
_ENTRIES_AT_ONCE = 1_000_000


def by_direction(beams: np.ndarray, array: AntennaArray) -> tuple[np.ndarray, np.ndarray]:
    """The angles θ in degrees, and |a(θ)ᴴ·w_k|² in watts, (angles, K), for beams (K, Nt)."""
    antennas = beams.shape[-1]
    degrees = np.linspace(-90, 90, int(np.clip(_STEPS_AN_ANTENNA * antennas, _FEWEST_STEPS, _MOST_STEPS)) + 1)
    parts = np.array_split(np.radians(degrees), 1 + len(degrees) * antennas // _ENTRIES_AT_ONCE)
    return degrees, np.concatenate([abs(responses(array.steering(each, antennas), beams)) ** 2 for each in parts])


def total_pattern(config: ISCPTConfig, scene: Scene) -> BeamPattern:
    """Σ_k |a(θ)ᴴ·w_k|² / P_max in dB, for the beams last applied in one episode."""
    degrees, radiated = by_direction(scene.beams, config.array)
    marks = {"Devices": getattr(scene, "device_angles", ()), "Target": [scene.target_angle]}
    gains_db = to_db(radiated.sum(-1) / config.max_power_w + TINY)
    return BeamPattern(
        degrees.tolist(), gains_db.tolist(), {name: np.degrees(each).tolist() for name, each in marks.items()}
    )
