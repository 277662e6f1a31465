"""Hybrid beams W = F_BB·F_RF, on NumPy arrays or torch tensors with any leading axes.

The ``analog`` stage F_RF is (..., chains, Nt), a row of phase shifters for each RF chain, with entries of modulus 1.
The ``digital`` stage F_BB is (..., K, chains). Papers write the transpose, with a column for each beam.
"""

import math

import numpy as np

from radio_gym.arrays import Array, as_complex, flat, from_parts, namespace
from radio_gym.phy.precoding import TINY, energy, phases_of, with_total_power

_LOADING = 1e-11
"""Keeps a least-squares fit defined where two chains have the same phases."""


def shifters(half_turns: Array, bits: int | None) -> Array:
    """exp(j·π·x), with each phase first rounded to the nearest of 2^``bits`` levels if ``bits`` is given."""
    xp = namespace(half_turns)
    if bits:
        half_turns = xp.round(half_turns * 2 ** (bits - 1)) / 2 ** (bits - 1)
    return from_parts(xp.cos(math.pi * half_turns), xp.sin(math.pi * half_turns))


def nearest_shifters(values: np.ndarray, bits: int | None) -> np.ndarray:
    """The setting of a phase shifter that is nearest to each complex value."""
    return shifters(np.angle(values) / math.pi, bits) if bits else phases_of(values)


def decode_hybrid(action: Array, devices: int, chains: int, bits: int | None, power_w: float) -> Array:
    """chains·Nt phases in units of π, then F_BB's real and imaginary parts. The beams are scaled to ``power_w``."""
    entries = 2 * devices * chains
    analog = shifters(action[..., :-entries], bits).reshape(*action.shape[:-1], chains, -1)
    return with_total_power(as_complex(action[..., -entries:], devices, chains) @ analog, power_w)


def hybrid_action(analog: Array, digital: Array) -> Array:
    """The action for these two stages. The scale of ``digital`` does not matter."""
    xp, entries = namespace(analog), flat(digital, 2)
    phases = flat(xp.atan2(analog.imag, analog.real), 2) / math.pi
    return xp.concat([phases, entries * ((energy(entries) + TINY) ** -0.5)[..., None]], axis=-1)


def digital_stage(analog: np.ndarray, beams: np.ndarray) -> np.ndarray:
    """The F_BB that brings F_BB·F_RF nearest to ``beams`` (..., K, Nt)."""
    chains, antennas = analog.shape[-2:]
    adjoint = analog.conj().mT.astype(complex)
    gram = analog @ adjoint + _LOADING * antennas * np.eye(chains)
    return (beams @ adjoint @ np.linalg.inv(gram)).astype(analog.dtype)


def first_analog(beams: np.ndarray, chains: int) -> np.ndarray:
    """A start for :func:`factor`: a chain for each beam, and a second one for as many as there are chains to spare.

    Two chains make any one beam exactly, since r·exp(jφ) = ½·(exp(j(φ + δ)) + exp(j(φ − δ))) where cos δ = r ≤ 1.
    The beams that lose most by constant modulus are served first.
    """
    devices, antennas = beams.shape[-2:]
    losses = energy(beams) - abs(beams).sum(-1) ** 2 / antennas
    beams = np.take_along_axis(beams, np.argsort(-losses)[..., None], axis=-2)
    paired, plain = min(chains - devices, devices), phases_of(beams)
    moduli = abs(beams[..., :paired, :])
    turns = np.exp(1j * np.arccos(moduli / (moduli.max(-1, keepdims=True) + TINY))).astype(beams.dtype)
    rows = [plain[..., :paired, :] * turns, plain[..., :paired, :] * turns.conj(), plain[..., paired:, :]]
    # Any further chains start as rows of the Fourier matrix, so that no two are alike.
    spare = np.exp(2j * np.pi / antennas * np.outer(range(chains - devices - paired), range(antennas)))
    return np.concatenate([*rows, np.broadcast_to(spare, (*beams.shape[:-2], *spare.shape))], -2, dtype=beams.dtype)


def factor(beams: np.ndarray, chains: int, bits: int | None, rounds: int) -> np.ndarray:
    """The F_RF of a factorisation of ``beams`` (..., K, Nt), by alternating minimisation of ‖W − F_BB·F_RF‖.

    A round fits F_BB by least squares, and then sets each chain's phases to the best ones, given all the others.
    With ``bits``, a quarter as many further rounds do the same with rounded phases.
    """
    analog = first_analog(beams, chains)
    for round_bits in [None] * rounds + [bits] * (math.ceil(rounds / 4) if bits else 0):
        digital = digital_stage(analog, beams)
        overlaps, wanted = digital.conj().mT @ digital, digital.conj().mT @ beams
        for chain in range(chains):
            others = (overlaps[..., chain, None, :] @ analog)[..., 0, :]
            others = others - overlaps[..., chain, chain, None] * analog[..., chain, :]
            analog[..., chain, :] = nearest_shifters(wanted[..., chain, :] - others, round_bits)
    return analog
