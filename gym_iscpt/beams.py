"""Building beams, and turning them into actions and back. Shapes are as in ``physics``.

Everything here but the encoders runs on NumPy arrays and torch tensors alike.
"""

import math

import numpy as np

from radio_gym.arrays import Array, as_complex, flat, from_parts, least, namespace
from radio_gym.phy.precoding import EXACT, TINY, Nulling, energy, phases_of, unit, with_powers

LOGIT_SCALE = 4.0
"""Power logits span ±4, so that one of two devices can be given as little as 0.03%."""
_OVERSHOOT = 1.7
"""Half of a correction towards the nulls is lost to the constant modulus, so it is applied nearly twice over."""
_SOFT_NULLS = 1e-4
"""The regularisation of those nulls, which keeps corrections small when two channels are alike."""


def softmax(logits: Array) -> Array:
    """For logits of bounded size."""
    weights = namespace(logits).exp(logits)
    return weights / weights.sum(-1)[..., None]


class Geometry:
    """Directions that serve one device, or the target, and disturb no other device."""

    def __init__(self, channels: Array, steering: Array, regularization: Array = EXACT) -> None:
        nulling = Nulling(channels, regularization)
        target = unit(steering)[..., None, :]
        self.serving = unit(nulling.duals)
        self.sensing = unit(nulling(target))
        self.serving_gain = abs((self.serving * nulling.channels.conj()).sum(-1))
        """(..., K): the share of a device's best amplitude that its serving direction keeps."""
        self.sensing_gain = abs(self.sensing @ target.conj().mT)[..., 0]
        """(..., 1): the same for the target."""
        self.overlap = (self.serving @ target.conj().mT)[..., 0]
        """(..., K): the serving directions' response at the target."""

    def beams(self, serving: Array, sensing: Array) -> Array:
        """Mix the two by amplitudes (..., K), in phase at the target."""
        aligned = sensing * phases_of(self.overlap)
        return serving[..., None] * self.serving + aligned[..., None] * self.sensing


def constant_modulus(beams: Array, probes: Array, rounds: int) -> Array:
    """Entries of modulus 1 that keep each beam's response at the ``probes``, apart from its own device.

    The probes (..., J, Nt) are the K channels, and then any other vectors. Each beam's scale is free: its responses
    are kept relative to its norm. This alternates between the two conditions.
    """
    count, antennas = beams.shape[-2:]
    nulling = Nulling(probes, _SOFT_NULLS)
    wanted = math.sqrt(antennas) * unit(beams) @ nulling.adjoint
    # A beam's own device takes whatever response the least correction leaves it.
    own = (nulling.duals @ nulling.duals.conj().mT)[..., :count, :]
    own = own / own.diagonal(0, -2, -1).real[..., None]
    entries = phases_of(beams)
    for _ in range(rounds):
        misses = wanted - entries @ nulling.adjoint
        misses = misses - (misses * own.conj()).sum(-1)[..., None] * nulling.identity[:count]
        entries = phases_of(entries + (_OVERSHOOT * misses) @ nulling.duals)
    return entries


def decode_euler(action: Array, num_devices: int, power_w: float) -> Array:
    """K·Nt phases in units of π, then K power logits [31]."""
    xp = namespace(action)
    powers = softmax(LOGIT_SCALE * action[..., -num_devices:])
    # exp(jφ) from tan(φ/2): NumPy's vectorised tangent is several times faster than its complex exponential.
    tangents = xp.tan(math.pi / 2 * action[..., :-num_devices]).reshape(*action.shape[:-1], num_devices, -1)
    amplitudes = xp.sqrt(power_w / tangents.shape[-1] * powers)[..., None]
    shifted = (amplitudes + amplitudes) / (tangents * tangents + 1)
    return from_parts(shifted - amplitudes, shifted * tangents)


def euler_action(entries: Array, logits: Array) -> Array:
    """The action for unit-modulus entries and power logits within ±``LOGIT_SCALE``."""
    xp = namespace(logits)
    phases = xp.atan2(entries.imag, entries.real).reshape(*logits.shape[:-1], -1)
    return xp.concat([phases / math.pi, logits / LOGIT_SCALE], axis=-1)


def euler_logits(powers: Array) -> Array:
    """Logits within ±``LOGIT_SCALE`` for powers (..., K). A power too small for that range is raised."""
    logits = namespace(powers).log(powers + TINY)
    return (logits + least(-logits)[..., None] + LOGIT_SCALE).clip(-LOGIT_SCALE, LOGIT_SCALE)


def encode_euler(beams: np.ndarray, power_w: float) -> np.ndarray:
    """The inverse of :func:`decode_euler`."""
    action = euler_action(beams, euler_logits(energy(beams)))
    if not np.allclose(decode_euler(action, beams.shape[-2], power_w), beams, rtol=1e-4, atol=0):
        raise ValueError(
            "The Euler action reaches only beams of constant modulus that use the whole power budget, "
            f"in shares at most {math.exp(2 * LOGIT_SCALE):.0f} to 1. Use phase_only(), or ISCPTDigital-v0"
        )
    return action


def decode_digital(action: Array, num_devices: int, power_w: float) -> Array:
    """Real and imaginary parts interleaved, device by device, scaled down if over the budget."""
    scaled = action * ((power_w / namespace(action).maximum(energy(action), 1.0)) ** 0.5)[..., None]
    return as_complex(scaled, num_devices, -1)


def digital_action(beams: Array) -> Array:
    """The action for beams in units of √P_max."""
    return flat(beams, 2)


def encode_digital(beams: np.ndarray, power_w: float) -> np.ndarray:
    """The inverse of :func:`decode_digital`."""
    if (used_w := energy(beams).sum(-1).max()) > power_w * (1 + 1e-4):
        raise ValueError(f"These beams use {used_w:.4g} W, and the budget is {power_w:.4g} W")
    return digital_action(beams / math.sqrt(power_w)).clip(-1, 1)


def decode_structured(action: Array, channels: Array, steering: Array, power_w: float) -> Array:
    """K power logits, K sensing shares, K regularisations."""
    xp = namespace(action)
    count = channels.shape[-2]
    logits, mixes, softness = (action[..., i * count : (i + 1) * count] for i in range(3))
    geometry = Geometry(channels, steering, 10 ** (3 * softness - 4))
    turn = math.pi / 4 * (mixes + 1)
    return with_powers(geometry.beams(xp.cos(turn), xp.sin(turn)), power_w * softmax(logits))
