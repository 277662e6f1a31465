"""From an observation to beams, on NumPy arrays or torch tensors.

Each device gets a regularised zero-forcing direction. On top come the parts of a and ȧ that no device
hears, in phase with the echo that is there already, with just the power that meets the sensing threshold.
Two small networks, shared across devices, choose the rest: the first from the geometry, the second from how
the first one's beams stand to the thresholds.
"""

import math
from collections.abc import Callable

from gym_iscpt import beams as beam_math
from gym_iscpt import physics
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.observation import FullObservation
from gym_iscpt.physics import TINY, energy
from radio_gym.arrays import Array, like, namespace

Network = Callable[[Array], Array]
"""From (batch, devices, features) to a plan: (batch, devices, PLAN_SIZE)."""

_POWER, _HARVEST_MARGIN, _SENSING_MARGIN, _DIRECT, _SLOPE, _SOFTNESS = range(6)
PLAN_SIZE = 6
FIRST_FEATURES = 11
SECOND_FEATURES = FIRST_FEATURES + 5 + PLAN_SIZE
_MODULUS_ROUNDS = 7


class Composer:
    def __init__(self, config: ISCPTConfig) -> None:
        if config.action_mode == "structured":
            raise ValueError("BeamPolicy makes beams itself: use ISCPT-v0 or ISCPTDigital-v0")
        self.config = config
        self.view = FullObservation(config)
        self.system = system = physics.System.of(config)
        self.least_received_w = system.least_received_w()
        self.offsets = physics.antenna_offsets(config.num_antennas)
        best_fisher = system.echo_gain * system.max_power_w * config.num_antennas * math.pi**2 * energy(self.offsets)
        self.broadside_need = min(float(system.min_fisher / best_fisher), 10.0)

    def act(self, observation: Array, first: Network, second: Network) -> Array:
        xp, scene = namespace(observation), _Scene(self, observation)
        features = scene.features(_Directions(scene, scene.count * scene.noise + 1e-5))
        plan = first(features)
        # Interference costs rate, but letting some through spares power, and it can be harvested.
        directions = _Directions(scene, scene.count * scene.noise + xp.exp(7 * xp.tanh(plan[..., _SOFTNESS] / 2) - 5))
        beams, serving_power = _compose(scene, directions, plan, xp.maximum(1 - scene.sensing_need, 0.1))

        def revision(tried: Array) -> Array:
            return second(xp.concat([features, scene.standing(tried), plan], axis=-1))

        if self.config.action_mode == "digital":
            return beam_math.digital_action(_compose(scene, directions, plan + revision(beams), serving_power)[0])
        entries = beam_math.constant_modulus(beams, scene.channels, scene.target, _MODULUS_ROUNDS)
        powers = energy(beams)
        logits = xp.log(scene.count * powers + 1e-3) + revision(beam_math.with_powers(entries, powers))[..., _POWER]
        return beam_math.euler_action(entries, beam_math.LOGIT_SCALE * xp.tanh(logits / beam_math.LOGIT_SCALE))


class _Scene:
    """A batch of observations, with every need stated as a share of the whole power, ideally aimed."""

    def __init__(self, composer: Composer, observation: Array) -> None:
        xp, system = namespace(observation), composer.system
        channels, steering, path_gains = composer.view.parse(observation)
        self.count, self.min_sinr = channels.shape[-2], system.min_sinr
        strength = energy(channels) + 1e-9
        self.channels = channels * (strength**-0.5)[..., None]
        best_w = system.max_power_w * path_gains * strength + TINY
        self.error = composer.config.csi_error_variance / strength
        self.noise = xp.minimum(system.decoding_noise_w / best_w + self.error, 1e6)
        self.harvest_need = xp.minimum(composer.least_received_w / best_w, 10.0)

        self.target = beam_math.unit(xp.stack([steering, steering * like(composer.offsets, path_gains)], axis=-2))
        self.target_adjoint = self.target.conj().mT
        turn = steering[..., 1:2] * steering[..., :1].conj()
        cos_squared = 1.000001 - (xp.atan2(turn.imag, turn.real) / math.pi) ** 2
        self.sensing_need = xp.minimum(composer.broadside_need / cos_squared, 1.5)

    def features(self, directions: "_Directions") -> Array:
        xp, kept = namespace(self.noise), directions.kept
        harvest, sinr = self.harvest_need / kept, self.min_sinr * self.noise / kept
        need = xp.minimum(xp.maximum(harvest, sinr), 2.0).sum(-1)[..., None] + self.sensing_need
        own = [
            xp.log(self.count * harvest + 0.02) / 2,
            xp.tanh(self.count * sinr),
            xp.log(self.count * self.noise) / 5 + 1,
        ]
        own += [10 * (self.count * self.error) ** 0.5, 2 * kept - 1]
        shared = xp.concat(
            [self.sensing_need, xp.minimum(need, 2.0) - 0.5, directions.gram.diagonal(0, -2, -1).real],
            axis=-1,
        )
        spread = (2 * shared - 1)[..., None, :] + 0 * kept[..., None]
        return xp.concat([xp.stack(own, axis=-1), 3 * abs(directions.echoes), spread], axis=-1)

    def standing(self, beams: Array) -> Array:
        """How beams of total power 1 stand to the thresholds."""
        xp = namespace(self.noise)
        responses = self.channels @ beams.conj().mT
        received, signal = energy(responses), abs(responses.diagonal(0, -2, -1)) ** 2
        ratios = [
            received / (self.harvest_need + 1e-4),
            _fisher(beams @ self.target_adjoint)[..., None] / (self.sensing_need + 1e-4) + 0 * received,
            (signal / (abs(received - signal) + self.noise) / (self.min_sinr + 1e-4) + 1e-6) ** 0.1,
            (self.count * received + 1e-6) ** 0.25,
            (self.count * energy(beams) + 1e-6) ** 0.25,
        ]
        return xp.tanh(3 * xp.log(xp.stack(ratios, axis=-1) + 0.01))


class _Directions:
    """Unit beams that serve each device, and the parts of a and ȧ that the devices do not hear."""

    def __init__(self, scene: _Scene, regularization: Array) -> None:
        nulling = beam_math.Nulling(scene.channels, regularization)
        self.serving = beam_math.unit(nulling.duals)
        self.kept = abs((self.serving * scene.channels.conj()).sum(-1)) ** 2 + 1e-4
        self.echoes = self.serving @ scene.target_adjoint
        self.sensing = nulling(scene.target)
        self.gram = self.sensing @ scene.target_adjoint


def _fisher(echoes: Array) -> Array:
    return physics.echo_information(echoes.mT)


def _total_one(beams: Array) -> Array:
    return beams * ((energy(beams).sum(-1) + 1e-20) ** -0.5)[..., None, None]


def _compose(scene: _Scene, directions: _Directions, plan: Array, serving_power: Array) -> tuple[Array, Array]:
    """Beams of total power 1, and the share of it that serves the devices, given a guess at that share."""
    xp = namespace(plan)
    bounded = 4 * xp.tanh(plan / 4)
    floors = scene.harvest_need * xp.exp(0.2 * bounded[..., _HARVEST_MARGIN]) / (directions.kept * serving_power)
    amplitudes = _lifted(beam_math.softmax(bounded[..., _POWER]), floors)[..., None] ** 0.5
    echoes = amplitudes * directions.echoes
    # Only the part of the ȧ echo that is orthogonal to the a echo tells the angle.
    direct, slope = echoes[..., 0] + 1e-5, echoes[..., 1]
    residual = slope - direct * ((direct.conj() * slope).sum(-1) / energy(direct))[..., None]
    weights = xp.stack([direct, residual], axis=-1) * xp.exp(bounded[..., _DIRECT : _SLOPE + 1])
    sensing = _total_one(weights @ directions.sensing)
    wanted = scene.sensing_need[..., 0] * xp.exp(0.2 / scene.count * bounded[..., _SENSING_MARGIN].sum(-1))
    turn = _least_turn(echoes, sensing @ scene.target_adjoint, wanted)[..., None, None]
    cosine = xp.cos(turn)
    return _total_one(cosine * amplitudes * directions.serving + xp.sin(turn) * sensing), cosine[..., 0] ** 2 + 1e-4


def _least_turn(serving: Array, sensing: Array, wanted: Array) -> Array:
    """The least t at which the echoes cos t·serving + sin t·sensing hold the wanted information.

    The information is close to a quadratic form in (cos t, sin t), which three values determine.
    """
    xp = namespace(wanted)
    alone, aimed, both = _fisher(xp.stack([serving, sensing, serving + sensing]))
    middle, half = (aimed + alone) / 2, (aimed - alone) / 2
    cross = xp.maximum(both / 2 - middle, 1e-6)
    level = xp.minimum(xp.maximum((wanted - middle) / (cross**2 + half**2) ** 0.5, -0.9999), 0.98)
    return xp.maximum((xp.asin(level) + xp.atan2(half, cross)) / 2, 0.0)


def _lifted(shares: Array, floors: Array) -> Array:
    """Shares raised to their floors, at the cost of those that have some to spare."""
    xp = namespace(shares)
    floors = floors / xp.maximum(floors.sum(-1)[..., None] / 0.999, 1.0)
    spare = xp.maximum(shares - floors, 0.0)
    return floors + spare * ((1 - floors.sum(-1)) / spare.sum(-1))[..., None] + 1e-8
