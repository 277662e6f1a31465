"""Ready parts for the physics of a model. Each works on NumPy arrays and on torch tensors."""

from radio_gym.phy.antennas import AntennaArray, CircularArray, LinearArray, PlanarArray
from radio_gym.phy.fading import correlated, gauss_markov, gauss_markov_step, nakagami, rician
from radio_gym.phy.harvesters import Linear, Logistic, Measured, Rectifier, Saturating
from radio_gym.phy.precoding import (
    Nulling,
    energy,
    maximum_ratio,
    phases_of,
    received_powers,
    regularized_zf,
    responses,
    sinr,
    unit,
    with_powers,
    with_total_power,
    within_power,
    wmmse,
    zero_forcing,
)
from radio_gym.phy.propagation import free_space_loss_db, path_gain, shadowing
from radio_gym.phy.units import from_db, from_dbm, to_db, to_dbm

__all__ = [
    "AntennaArray",
    "CircularArray",
    "Linear",
    "LinearArray",
    "Logistic",
    "Measured",
    "Nulling",
    "PlanarArray",
    "Rectifier",
    "Saturating",
    "correlated",
    "energy",
    "free_space_loss_db",
    "from_db",
    "from_dbm",
    "gauss_markov",
    "gauss_markov_step",
    "maximum_ratio",
    "nakagami",
    "path_gain",
    "phases_of",
    "received_powers",
    "regularized_zf",
    "responses",
    "rician",
    "shadowing",
    "sinr",
    "to_db",
    "to_dbm",
    "unit",
    "with_powers",
    "with_total_power",
    "within_power",
    "wmmse",
    "zero_forcing",
]
