"""A task with discrete actions, and a solver of its own as the reference: exhaustive search."""

import itertools

import numpy as np

import radio_gym
from radio_gym import Actions, AtLeast, Metric, namespace

LINKS, BANDS = 7, 3
DIRECT_GAIN, CROSS_GAIN = 100.0, 10.0  # means, over the noise


class BandAssignment(radio_gym.Task):
    """Each link picks one band. Links in the same band interfere, and each needs an SINR of 1."""

    actions = Actions(choices=(BANDS,) * LINKS)
    objective = Metric("rate", "Sum rate", "nats", "higher")
    constraints = (AtLeast("sinr", 1.0),)

    def draw(self, rng):
        return {
            "direct": DIRECT_GAIN * abs(rng.complex_normal(LINKS)) ** 2,
            "cross": CROSS_GAIN * abs(rng.complex_normal(LINKS, LINKS)) ** 2 * (1 - np.eye(LINKS)),
        }

    def observe(self, scene):
        xp = namespace(scene.direct)
        return xp.log1p(xp.concat([scene.direct, scene.cross.reshape(*scene.direct.shape[:-1], -1)], axis=-1))

    def measure(self, scene, bands):
        shared = bands[..., :, None] == bands[..., None, :]
        sinr = scene.direct / (1 + (scene.cross * shared).sum(-1))
        return {"rate": namespace(sinr).log1p(sinr).sum(-1), "sinr": sinr}


class Exhaustive:
    """Tries every assignment, and keeps the best that is feasible."""

    uses = "problem"

    def env_kwargs(self, config):
        return {}

    def act(self, episodes):
        count = len(episodes.keys)
        best, best_rate = np.zeros((count, LINKS), int), np.zeros(count)
        for bands in itertools.product(range(BANDS), repeat=LINKS):
            outcome = episodes.fork().step(np.tile(bands, (count, 1)))[1]
            better = outcome["rate"] * outcome["feasible"] > best_rate
            best[better], best_rate[better] = bands, outcome["rate"][better]
        self.solved = best_rate > 0
        return best


radio_gym.register("BandAssignment-v0", BandAssignment, horizon=1)
radio_gym.register_reference(BandAssignment, radio_gym.Reference.from_baseline("exhaustive-1", Exhaustive))

if __name__ == "__main__":
    import sb3_ext

    for agent in ("search", "constant"):
        print(sb3_ext.evaluate(agent, "BandAssignment-v0"))
