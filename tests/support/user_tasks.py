"""Small tasks, written as a user would write them."""

import numpy as np

import radio_gym
from radio_gym import Actions, AtMost, Metric, namespace

RATE = Metric("rate", "Rate", "nats", "higher")


class Powers(radio_gym.Task):
    """Up to 1 W for each of three parallel channels, and 1 W in all. Water-filling is optimal."""

    actions = Actions(reals=3)
    objective = RATE
    constraints = (AtMost("power_w", 1.0, penalty=2.0),)

    def draw(self, rng):
        return {"gains": abs(rng.complex_normal(3)) ** 2}

    def observe(self, scene):
        return namespace(scene.gains).log1p(scene.gains)

    def decode(self, scene, action):
        return (action + 1) / 2

    def measure(self, scene, powers):
        return {"rate": namespace(powers).log1p(scene.gains * powers).sum(-1), "power_w": powers.sum(-1)}


class Pick(Powers):
    """All power goes to one channel. The strongest is best."""

    actions = Actions(choices=(3,))

    def decode(self, scene, choice):
        return 1.0 * (radio_gym.like(np.arange(3), scene.gains) == choice)


class PickAndPower(Pick):
    """One channel, and its power at a price of 0.5 nats a watt. The best power is 2 − 1/gain."""

    actions = Actions(reals=1, choices=(3,))

    def decode(self, scene, action):
        power, choice = action
        return (power + 1) / 2 * super().decode(scene, choice)

    def measure(self, scene, powers):
        outcome = super().measure(scene, powers)
        return outcome | {"rate": outcome["rate"] - 0.5 * outcome["power_w"]}


class Rounded(Powers):
    """Each channel is on or off, so there is no gradient."""

    differentiable = False

    def decode(self, scene, action):
        return np.where(action > 0, 1.0, 0.0)


class Queue(radio_gym.Task):
    """Packets arrive at random. Serving them costs energy, and so does keeping them waiting."""

    class Config(radio_gym.Config):
        horizon: int = 10

    actions = Actions(reals=1)
    objective = Metric("expense", "Expense", better="lower")
    observation_bounds = (0, 20)

    def draw(self, rng):
        return {"queue": rng.uniform()}

    def observe(self, scene):
        return scene.queue[..., None]

    def measure(self, scene, action):
        served = (action[..., 0] + 1) / 2 * scene.queue
        return {"expense": served**2 + scene.queue - served, "left": scene.queue - served}

    def advance(self, scene, outcome, rng):
        scene.queue = outcome["left"] + rng.uniform()
