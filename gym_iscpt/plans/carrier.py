"""Which beam of constant modulus carries the sensing, and how far it turns towards the target."""

import numpy as np

from gym_iscpt.plans import plan as plans
from gym_iscpt.plans.powers import Wishes, information, shared_out
from gym_iscpt.plans.scene import Scene
from radio_gym.phy.precoding import phases_of

_FIRST_TURNS = np.radians([14, 40, 62], dtype=np.float32)
_TURN_STEPS = np.radians([9, 4, 1.7], dtype=np.float32)
"""The carrier is cos t·(its own beam) + sin t·(the target's direction). The best t moves by each step in turn."""


def choose_carrier(
    scene: Scene, own: np.ndarray, serving: np.ndarray, aimed: np.ndarray, plan: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The best carrier, as 1 among zeros (batch, K), and its turn (batch, 1). The nulls' small cost is left out.

    A carrier turns from ``serving`` to ``aimed``, and any other beam is ``own``. Each is (batch, K, Nt).
    """
    wishes, antennas = Wishes(scene, plan), own.shape[-1]
    plain = phases_of(own)
    plain_gains = abs(np.vecdot(scene.channels, plain)) ** 2 / antennas
    plain_echoes = scene.echoes(plain)

    carriers = np.eye(scene.num_devices, dtype=np.float32)[:, None]

    def merits(turns: np.ndarray) -> np.ndarray:
        """For each device as the carrier, at ``turns`` (T, K, batch): the same shape."""
        turns = turns[..., None]
        turned = phases_of(np.cos(turns) * serving.swapaxes(0, 1) + np.sin(turns) * aimed.swapaxes(0, 1))
        gain = abs(np.vecdot(scene.channels.swapaxes(0, 1), turned))[..., None] ** 2 / antennas
        gains, echoes = np.where(carriers, gain, plain_gains), np.vecdot(scene.target, turned[..., None, :])
        direct, slope = (np.where(carriers, echoes[..., [i]], plain_echoes[..., i]) / antennas**0.5 for i in range(2))
        floors = wishes.floors(gains)
        guess = plans.lifted(wishes.shares, floors) * (1 - wishes.sensing).clip(0) + wishes.sensing * carriers
        powers = shared_out(wishes.shares, floors, information(direct, slope, guess), wishes.sensing)
        return wishes.merit(powers, gains, information(direct, slope, powers))

    turns = np.tile(_FIRST_TURNS[:, None, None], (1, scene.num_devices, len(plan)))
    values = merits(turns)
    for step in _TURN_STEPS:
        best = np.take_along_axis(turns, values.argmax(0)[None], axis=0)
        beside = np.concatenate([best - step, best + step])
        turns, values = np.concatenate([turns, beside]), np.concatenate([values, merits(beside)])
    tried, device = np.divmod(values.reshape(-1, len(plan)).argmax(0), scene.num_devices)
    return carriers[device, 0], turns[tried, device, np.arange(len(plan)), None]
