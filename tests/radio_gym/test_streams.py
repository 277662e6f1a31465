import numpy as np
import pytest
from scipy import stats

from radio_gym import streams

KEYS = streams.branch(streams.as_keys(range(4000)), "test")


def test_is_splitmix64():
    def splitmix(state):
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    assert streams.at(KEYS[:5], np.zeros(1)).tolist() == [splitmix(key) for key in KEYS[:5].tolist()]


@pytest.mark.parametrize("precise", [True, False])
def test_normals_are_circular_and_independent(precise):
    values = np.hstack([streams.complex_normal(KEYS, 3, block=block, precise=precise) for block in (0, 1)])
    parts = np.hstack([values.real, values.imag]) * np.sqrt(2)
    assert stats.kstest(parts.ravel(), "norm").pvalue > 0.01
    np.testing.assert_allclose(np.cov(np.hstack([parts[1:], parts[:-1]]).T), np.eye(24), atol=0.08)


def test_uniforms_are_uniform():
    assert stats.kstest(streams.uniform(KEYS, 10).ravel(), "uniform").pvalue > 0.01
