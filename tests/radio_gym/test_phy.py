"""The ready parts against closed forms, distributions and brute force."""

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st

from radio_gym import Random, as_complex, flat, phy, streams
from radio_gym.phy.harvesters import least_input


def rng(count=20_000):
    return Random(streams.branch(streams.as_keys(range(count)), "test"))


CHANNELS = rng(5).complex_normal(3, 4)


def test_units_and_losses():
    assert (phy.from_dbm(30), phy.to_dbm(1e-3), phy.from_db(-10), phy.to_db(100.0)) == pytest.approx((1, 0, 0.1, 20))
    assert phy.free_space_loss_db(2.4e9) == pytest.approx(40.05, abs=0.01)
    assert phy.to_db(phy.path_gain(100.0, 35.6, 2.2)) == pytest.approx(-79.6)


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda: abs(phy.nakagami(rng(), 2.5)), scipy.stats.nakagami(2.5)),
        (lambda: np.angle(phy.nakagami(rng(), 0.5)), scipy.stats.uniform(-np.pi, 2 * np.pi)),
        (lambda: abs(phy.rician(1j, rng().complex_normal(), 3)), scipy.stats.rice(6**0.5, scale=8**-0.5)),
        (lambda: phy.to_db(phy.shadowing(rng(), 8)), scipy.stats.norm(0, 8)),
    ],
)
def test_fading_has_its_distribution(draw, law):
    assert scipy.stats.kstest(draw(), law.cdf).pvalue > 0.01


def test_antennas_have_the_exponential_correlation():
    fading = phy.correlated(rng().complex_normal(4), 0.7)
    distances = abs(np.arange(4) - np.arange(4)[:, None])
    np.testing.assert_allclose(fading.T @ fading.conj() / len(fading), 0.7**distances, atol=0.03)


@pytest.mark.parametrize("array", [phy.LinearArray(0.3), phy.CircularArray(0.3), phy.PlanarArray(0.3, rows=2)])
def test_steering_follows_the_path_lengths_to_a_far_source(array):
    places, angle = array.positions(6), 0.4
    assert np.sort(np.linalg.norm(places - places[0], axis=1))[1] == pytest.approx(0.3)
    lengths = np.linalg.norm(places - 1e6 * np.array([np.sin(angle), np.cos(angle)]), axis=1)
    vector = array.steering(angle, 6)
    np.testing.assert_allclose(vector, np.exp(-2j * np.pi * (lengths - lengths.mean())), atol=1e-4)
    slope = (array.steering(angle + 1e-6, 6) - array.steering(angle - 1e-6, 6)) / 2e-6
    np.testing.assert_allclose(1j * array.phase_slopes(angle, 6) * vector, slope, atol=1e-6)


@given(st.floats(0.01, 0.99))
def test_least_input_inverts_each_harvester(share):
    curve = phy.Measured(np.array([0, 1, 4.0]), np.array([0, 0.2, 1]))
    for harvester in (phy.Linear(0.5), phy.Saturating(0.5, 1), phy.Logistic(1, 2, 1), curve):
        assert harvester(np.array([harvester.least_input(share)])) == pytest.approx(share)
    assert least_input(np.tanh, share) == pytest.approx(np.arctanh(share), rel=1e-12)
    assert least_input(np.tanh, 1 + share) == np.inf
    with pytest.raises(ValueError, match="falls below"):
        least_input(lambda x: 3 * x * np.exp(-x), share)


def test_linear_precoders_are_their_matrix_formulas():
    matrix = CHANNELS[0].T
    columns = {
        phy.maximum_ratio: matrix,
        phy.zero_forcing: np.linalg.pinv(matrix.conj().T),
        lambda h, power_w: phy.regularized_zf(h, 0.5, power_w): np.linalg.solve(
            3 / 2 * np.eye(4) + matrix @ matrix.conj().T / 0.5, matrix
        ),
    }
    for precoder, expected in columns.items():
        expected = expected / np.linalg.norm(expected, axis=0) * np.sqrt(2 / 3)
        np.testing.assert_allclose(precoder(CHANNELS, 2.0)[0], expected.T, atol=1e-9)


def test_wmmse_ends_where_a_general_optimiser_gains_nothing():
    weights, noise = np.array([0.5, 0.3, 0.2]), np.array([0.5, 1, 2])

    def loss(x):
        heard = abs(CHANNELS[0].conj() @ as_complex(x * np.sqrt(2) / np.linalg.norm(x), 3, 4).T) ** 2
        return -weights @ np.log((heard.sum(1) + noise) / (heard.sum(1) - heard.diagonal() + noise))

    beams = flat(phy.wmmse(CHANNELS, noise, 2.0, weights)[0], 2)
    assert beams @ beams == pytest.approx(2)
    assert scipy.optimize.minimize(loss, beams).fun == pytest.approx(loss(beams), rel=1e-4)


@pytest.mark.parametrize(
    "part",
    [
        lambda h: phy.sinr(phy.responses(h, phy.wmmse(h, 0.1, rounds=3)), 0.1),
        lambda h: phy.within_power(phy.zero_forcing(h, 5.0), 2.0),
        lambda h: phy.correlated(phy.phases_of(h), 0.5),
        lambda h: phy.CircularArray().steering(h.real, 3),
        lambda h: phy.Logistic(1, 2, 1)(phy.energy(h)),
        lambda h: as_complex(flat(h, 2), 4, 3),
    ],
)
def test_torch_gives_the_same(part):
    np.testing.assert_allclose(part(torch.tensor(CHANNELS)).resolve_conj(), part(CHANNELS), atol=1e-9)
