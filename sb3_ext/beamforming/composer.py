"""From an observation to beams, on NumPy arrays or torch tensors.

Each device gets a regularised zero-forcing direction. The target gets a direction that no device hears,
with just the power that meets the sensing threshold. Two small networks, shared across devices, choose the
rest: the first from the geometry, the second from how the first one's beams stand to the thresholds.
"""

import math
from collections.abc import Callable

from gym_iscpt import beams as beam_math
from gym_iscpt import physics
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.observation import FullObservation
from gym_iscpt.physics import TINY, energy
from radio_common.arrays import Array, like, namespace

Network = Callable[[Array], Array]
"""From (batch, devices, features) to (batch, devices, outputs)."""

FIRST_FEATURES, FIRST_OUTPUTS = 10, 4
SECOND_FEATURES, SECOND_OUTPUTS = 17, 4
_MODULUS_ROUNDS = 6


def _soft_log(ratio: Array) -> Array:
    return namespace(ratio).log(ratio + 0.02)


def _columns(parts: list[Array]) -> Array:
    xp = namespace(parts[0])
    return xp.stack([part if part.shape == parts[0].shape else 0 * parts[0] + part for part in parts], axis=-1)


class Composer:
    def __init__(self, config: ISCPTConfig) -> None:
        if config.action_mode == "structured":
            raise ValueError("BeamPolicy makes beams itself: use ISCPT-v0 or ISCPTDigital-v0")
        self.config = config
        self.view = FullObservation(config)
        self.system = physics.System.of(config)
        self.least_received_w = min(self.system.least_received_w(), 1e10)
        self.offsets = physics.antenna_offsets(config.num_antennas)

    def act(self, observation: Array, first: Network, second: Network) -> Array:
        scene = _Scene(self, observation)
        features = scene.features()
        plan = first(_columns(features))
        beams = scene.digital_beams(plan)
        if self.config.action_mode == "digital":
            change = second(_columns([*features, *scene.standing(beams), *_unstacked(plan)[:3]]))
            return beam_math.digital_action(scene.digital_beams(plan + change))
        xp = namespace(observation)
        entries = beam_math.constant_modulus(beams, scene.channels, scene.steering, _MODULUS_ROUNDS)
        powers = energy(beams)
        standing = scene.standing(beam_math.with_powers(entries, powers))
        change = second(_columns([*features, *standing, *_unstacked(plan)[:3]]))
        logits = xp.log(scene.count * powers + 1e-3) + change[..., 0]
        return beam_math.euler_action(entries, beam_math.LOGIT_SCALE * xp.tanh(logits / beam_math.LOGIT_SCALE))


def _unstacked(plan: Array) -> list[Array]:
    return [plan[..., i] for i in range(plan.shape[-1])]


class _Scene:
    """A batch of observations, with every need stated as a share of the whole power, ideally aimed."""

    def __init__(self, composer: Composer, observation: Array) -> None:
        xp, system, config = namespace(observation), composer.system, composer.config
        self.channels, self.steering, path_gains = composer.view.parse(observation)
        self.count, antennas = self.channels.shape[-2:]
        strength = energy(self.channels)
        best_w = system.max_power_w * path_gains * strength + TINY
        self.error = config.csi_error_variance / (strength + 1e-9)
        self.noise = system.decoding_noise_w / best_w + self.error
        self.harvest_need = xp.minimum(composer.least_received_w / best_w, 10.0)
        self.sinr_need = xp.minimum(system.min_sinr * self.noise, 10.0)

        slope = self.steering * like(composer.offsets, path_gains)
        self.target = beam_math.unit(xp.stack([self.steering, slope], axis=-2))
        turn = self.steering[..., 1:2] * self.steering[..., :1].conj()
        cos_squared = 1 - (xp.atan2(turn.imag, turn.real) / math.pi) ** 2
        broadside = system.echo_gain * system.max_power_w * antennas * math.pi**2 * float(energy(composer.offsets))
        self.sensing_need = xp.minimum(system.min_fisher / broadside / xp.maximum(cos_squared, 1e-6), 10.0)
        self.geometry = beam_math.Geometry(self.channels, self.steering, self.count * self.noise + 1e-5)

    def features(self) -> list[Array]:
        xp, geometry = namespace(self.noise), self.geometry
        kept, overlap = geometry.serving_gain**2 + 1e-4, abs(geometry.overlap)
        need = xp.minimum(xp.maximum(self.harvest_need, self.sinr_need) / kept, 2.0)
        return [
            _soft_log(self.count * self.harvest_need / kept) / 2,
            _soft_log(self.count * self.sinr_need / kept) / 2,
            xp.log(self.count * self.noise) / 5 + 1,
            10 * (self.count * self.error) ** 0.5,
            2 * kept - 1,
            3 * overlap,
            overlap / (overlap.sum(-1)[..., None] + 1e-6),
            2 * xp.minimum(self.sensing_need, 1.5) - 1,
            2 * geometry.sensing_gain**2 - 1,
            2 * xp.minimum(need.sum(-1)[..., None] + self.sensing_need, 2.0) - 2,
        ]

    def standing(self, beams: Array) -> list[Array]:
        """How beams of total power 1 stand to the thresholds."""
        xp, adjoint = namespace(self.noise), beams.conj().mT
        received = energy(self.geometry.channels @ adjoint)
        sensing = sum(physics.echo_terms(self.target @ adjoint))[..., None]
        return [
            xp.tanh(2 * _soft_log(received / (self.harvest_need + 1e-6))),
            xp.tanh(2 * _soft_log(sensing / (self.sensing_need + 1e-6))),
            _soft_log(self.count * received),
            self.count * energy(beams) - 1,
        ]

    def digital_beams(self, plan: Array) -> Array:
        """Beams of total power 1. A plan gives each device a power logit, a margin for harvesting, a
        preference for carrying the sensing beam, and its vote on the margin for sensing."""
        xp, geometry = namespace(plan), self.geometry
        logits, harvest_margin, preference, vote = _unstacked(4 * xp.tanh(plan / 4))
        wanted = self.sensing_need * xp.exp(0.1 * vote.mean(-1))[..., None]
        floors = self.harvest_need * xp.exp(0.1 * harvest_margin) / (geometry.serving_gain**2 + 1e-4)
        serving_power = xp.maximum(1 - wanted, 0.1)
        shares = beam_math.softmax(logits)
        for _ in range(2):
            shares = _lifted(shares, floors / serving_power)
            amplitudes = shares**0.5
            echoes = amplitudes * abs(geometry.overlap)
            spread = beam_math.unit((echoes + 1e-4) * xp.exp(preference))
            turn = self._least_turn(echoes, spread, wanted)
            serving_power = xp.cos(turn) ** 2
        beams = geometry.beams(xp.cos(turn) * amplitudes, xp.sin(turn) * spread)
        return beams * (energy(beams).sum(-1) ** -0.5)[..., None, None]

    def _least_turn(self, echoes: Array, spread: Array, wanted: Array) -> Array:
        """The least t at which cos t·(serving) + sin t·(sensing) gives the wanted echo: a quadratic form."""
        xp, gain = namespace(echoes), self.geometry.sensing_gain
        serving, sensing = energy(echoes)[..., None], gain**2
        cross, half = gain * (echoes * spread).sum(-1)[..., None], (sensing - serving) / 2
        radius = (cross**2 + half**2 + 1e-12) ** 0.5
        level = xp.minimum(xp.maximum((wanted - (serving + sensing) / 2) / radius, -0.9999), 0.98)
        return xp.maximum((xp.asin(level) + xp.atan2(half, cross + 1e-9)) / 2, 0.0)


def _lifted(shares: Array, floors: Array) -> Array:
    """Shares raised to their floors, at the cost of those that have some to spare."""
    xp = namespace(shares)
    floors = floors / xp.maximum(floors.sum(-1)[..., None] / 0.99, 1.0)
    spare = xp.maximum(shares - floors, 0.0)
    return floors + spare * ((1 - floors.sum(-1)) / spare.sum(-1))[..., None] + 1e-8
