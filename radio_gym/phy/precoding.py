"""Linear precoding on a multi-user downlink, for NumPy arrays or torch tensors with any leading axes.

A base station with N antennas sends K symbols s_j of unit power on beams w_j. Device k receives

    y_k = Σ_j h_kᴴ·w_j·s_j + n_k,    n_k ~ CN(0, σ_k²).

``channels`` (h_k, amplitudes) and ``beams`` (w_k, in √W) both have a row a device: (..., K, N). If your model
writes y = H·x, pass ``H.conj()``. A ``noise`` is σ², in W: a number, or (..., K).
"""

import numpy as np

from radio_gym.arrays import Array, namespace

TINY = 1e-30
"""Added to denominators, so that formulas and their gradients take their limits at zero."""
EXACT = 1e-12
"""A regularisation that leaves nulls perfect, yet survives two equal channels."""


def energy(x: Array) -> Array:
    """Σ|x|² over the last axis."""
    return (np.vecdot if type(x) is np.ndarray else namespace(x).linalg.vecdot)(x, x).real


def unit(vectors: Array) -> Array:
    """Each vector on the last axis, scaled to norm 1. Zero stays zero."""
    return vectors * ((energy(vectors) + TINY) ** -0.5)[..., None]


def phases_of(values: Array) -> Array:
    """z/|z| for each complex entry: the nearest of modulus 1, as a phase shifter gives. A zero becomes 1."""
    values = values + TINY**0.5
    return values * (1 / abs(values))


def with_powers(directions: Array, powers: Array) -> Array:
    """Beams along ``directions`` (..., K, N), with ‖w_k‖² = ``powers`` (..., K)."""
    return unit(directions) * (powers**0.5)[..., None]


def with_total_power(beams: Array, power_w: float) -> Array:
    """``beams`` (..., K, N) times the one factor that makes Σ_k ‖w_k‖² = ``power_w``. Zero stays zero."""
    return beams * ((power_w / (energy(beams).sum(-1) + TINY)) ** 0.5)[..., None, None]


def within_power(beams: Array, power_w: float) -> Array:
    """``beams`` (..., K, N), scaled down by one factor if Σ_k ‖w_k‖² is above ``power_w``."""
    used_w = energy(beams).sum(-1)
    return beams * ((power_w / namespace(used_w).maximum(used_w, power_w)) ** 0.5)[..., None, None]


def responses(channels: Array, beams: Array) -> Array:
    """What each device hears of each beam.

    :param channels: (..., K, N).
    :param beams: (..., J, N).
    :return: (..., K, J), complex, with h_kᴴ·w_j at [k, j].
    """
    return channels.conj() @ beams.mT


def received_powers(heard: Array) -> tuple[Array, Array]:
    """The signal |h_kᴴw_k|² and the interference Σ_{j≠k} |h_kᴴw_j|² at each device.

    :param heard: :func:`responses`, (..., K, J) with J ≥ K.
    :return: two arrays (..., K), in W.
    """
    signal = abs(heard.diagonal(0, -2, -1)) ** 2
    return signal, abs(energy(heard) - signal)  # rounding may leave the difference just below zero


def sinr(heard: Array, noise: Array) -> Array:
    """SINR_k = |h_kᴴw_k|² / (Σ_{j≠k} |h_kᴴw_j|² + σ_k²).

    :param heard: :func:`responses`, (..., K, J) with J ≥ K.
    :param noise: σ², a number or (..., K).
    :return: (..., K), as a ratio.
    """
    signal, interference = received_powers(heard)
    return signal / (interference + noise)


class Nulling:
    """Removes from vectors what some channels would hear of them.

    :param channels: (..., K, N).
    :param regularization: a number, or one a channel. It softens a null: 0 is exact, 1 halves the amplitude.
    """

    def __init__(self, channels: Array, regularization: Array = EXACT) -> None:
        xp = namespace(channels)
        self.channels = unit(channels)
        self.adjoint = self.channels.conj().mT
        gram = self.channels @ self.adjoint
        self.identity = xp.eye(gram.shape[-1], dtype=gram.real.dtype, device=gram.device)
        loading = regularization if isinstance(regularization, int | float) else regularization[..., None]
        self.duals = xp.linalg.inv(gram + self.identity * loading) @ self.channels
        """Row k is heard by channel k alone, with gain 1: the (regularised) zero-forcing directions."""

    def __call__(self, vectors: Array) -> Array:
        """``vectors`` (..., J, N), less their parts along the channels."""
        return vectors - (vectors @ self.adjoint) @ self.duals


def maximum_ratio(channels: Array, power_w: float = 1.0) -> Array:
    """w_k ∝ h_k, at equal powers. It gives each device the most signal, and ignores interference.

    :param channels: (..., K, N).
    :param power_w: P, the power of all beams together.
    :return: beams (..., K, N).
    """
    return unit(channels) * (power_w / channels.shape[-2]) ** 0.5


def zero_forcing(channels: Array, power_w: float = 1.0) -> Array:
    """w_k ∝ column k of H·(Hᴴ·H)⁻¹, with H = [h_1 … h_K], at equal powers. With K ≤ N, no device hears another's beam.

    :param channels: (..., K, N).
    :param power_w: P, the power of all beams together.
    :return: beams (..., K, N).
    """
    return maximum_ratio(Nulling(channels).duals, power_w)


def regularized_zf(channels: Array, noise: Array, power_w: float = 1.0) -> Array:
    """w_k ∝ (K/P·I + Σ_j h_j·h_jᴴ/σ_j²)⁻¹·h_k, at equal powers: zero forcing at high SNR, maximum ratio at low SNR.

    :param channels: (..., K, N).
    :param noise: σ², a number or (..., K).
    :param power_w: P, the power of all beams together.
    :return: beams (..., K, N).
    """
    regularization = channels.shape[-2] * noise / (power_w * energy(channels) + TINY) + EXACT
    return maximum_ratio(Nulling(channels, regularization).duals, power_w)


def wmmse(channels: Array, noise: Array, power_w: float = 1.0, weights: Array = 1.0, rounds: int = 100) -> Array:
    """Beams that climb to a local maximum of Σ_k α_k·log(1 + SINR_k) under Σ_k ‖w_k‖² ≤ P.

    The weighted MMSE method, from :func:`regularized_zf`. Each round sets the receivers u_k = h_kᴴw_k / (all that
    device k receives), the weights m_k = α_k·(1 + SINR_k), and then

        w_k ∝ m_k·u_k·(Σ_j m_j·|u_j|²·(h_j·h_jᴴ + σ_j²/P·I))⁻¹·h_k,

    with one factor for all beams that spends the whole budget. No round lowers the objective.

    :param channels: (..., K, N).
    :param noise: σ², a number or (..., K).
    :param power_w: P, the power of all beams together.
    :param weights: α, a number or (..., K).
    :param rounds: fixed, so that a draw's answer does not depend on its batch.
    :return: beams (..., K, N).
    """
    xp = namespace(channels)
    # In these units the noise and the budget are 1.
    channels = channels * ((power_w / noise + 0 * energy(channels)) ** 0.5)[..., None]
    gram = responses(channels, channels).mT
    identity = xp.eye(gram.shape[-1], dtype=gram.real.dtype, device=gram.device)
    beams = regularized_zf(channels, 1.0)
    for _ in range(rounds):
        heard = responses(channels, beams)
        receivers = heard.diagonal(0, -2, -1) / (energy(heard) + 1)
        importance = weights * (1 + sinr(heard, 1.0))
        loads = importance * abs(receivers) ** 2
        # The beams lie in the span of the channels, so a K × K system does for the N × N one.
        system = gram * loads[..., None, :] + (loads.sum(-1) + TINY)[..., None, None] * identity
        beams = with_total_power((importance * receivers)[..., None] * xp.linalg.solve(system, channels), 1.0)
    return beams * power_w**0.5
