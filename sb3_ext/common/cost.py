"""The further penalty on an env's ``"cost"``, which buys feasibility with reward."""

from radio_gym.arrays import Array, namespace


def cost_penalty(costs: Array, near_miss: float) -> Array:
    """Equal to a small cost. It flattens beyond ``near_miss``, so that hopeless cases do not give up reward in vain."""
    return near_miss * namespace(costs).log1p(costs / near_miss)
