"""Inputs for the tests of gym_ehsr."""

import numpy as np

from gym_ehsr import physics


def links_of(device, harvest_w, sinr_per_w, allowed_w=np.inf):
    """Links for the solvers, which read neither the gains nor the primary's rate."""
    unread = [np.full_like(harvest_w, np.nan)] * 4
    return physics.Links(*unread, sinr_per_w, harvest_w, *physics.powers(device, harvest_w, sinr_per_w, allowed_w))


def hardware(seed):
    """A lopsided setting with circuit power, a residual and a floor, each of which binds in some slots."""
    rng = np.random.default_rng(seed)
    power_w, secondary = 10 ** rng.uniform(-5, -1), rng.uniform(1, 20, 2)
    return {
        "secondary_position_m": secondary.tolist(),
        "primary_positions_m": [(secondary + rng.uniform(-2, 2, 2)).tolist(), *rng.uniform(-900, 900, (3, 2)).tolist()],
        "fading": ["slot", "episode"][seed % 2],
        "horizon": 12,
        "slot_s": rng.uniform(0.2, 2),
        "max_power_w": power_w,
        "battery_capacity_j": power_w * 10 ** rng.uniform(-2, 1),
        "initial_charge": float(rng.choice([0, 0.4, 1])),
        "circuit_power_w": power_w * 10 ** rng.uniform(-4, 1),
        "sic_residual": 10 ** rng.uniform(-4, 0),
        "min_primary_sinr_db": rng.uniform(0, 25),
    }
