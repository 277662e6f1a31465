"""A learner whose best setting is known, and which costs nothing to train."""

import numpy as np

from radio_bench.training.learners import learner

BEST = 0.3


@learner
def approach(env, seed, timesteps, goal=-0.9, luck=0.0):
    """Its constant action moves from -1 to the goal. It has ``luck`` only with the seeds of trials."""
    if goal > 0.95:
        raise FloatingPointError("It diverged")
    action = np.array([-1.0])
    for step in range(timesteps + 1):
        aim = goal + luck * (BEST - goal) * (seed >= 10**7)
        action[:] = -1 + (aim + 1) * min(4 * step / timesteps, 1)
        yield step, lambda observations: np.tile(action, (len(observations), 1)), {"action": action}
