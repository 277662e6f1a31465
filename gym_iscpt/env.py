"""The ISCPT envs for ``gym.make`` and ``gym.make_vec``."""

import numpy as np

from gym_iscpt.physics import Performance
from gym_iscpt.task import ISCPTTask, Problem
from radio_gym.env import RadioEnv, TaskHolder
from radio_gym.vector import RadioVectorEnv


class _ISCPT(TaskHolder):
    def encode(self, beams: np.ndarray) -> np.ndarray:
        """The action for beams of shape (..., K, Nt). Raises ``ValueError`` if the action mode has none."""
        return self.task.encode(beams)


class ISCPTEnv(_ISCPT, RadioEnv):
    """A base station's beams carry data and power to K devices, and their echo locates a target.

    ## Observation

    Complex values are interleaved real and imaginary parts, device by device.

    | Size | Meaning |
    |---|---|
    | 2·K·Nt | The known channels, each over the root of its path gain |
    | 2·Nt | The target's steering vector |
    | K | Path gains: (dB + 65) / 20 |
    | 2·K·Nt | The previous beams, times √(K·Nt/P_max) |

    The structured action comes with a compact observation of 4·K + 3 figures instead.

    ## Action

    | `action_mode` | Size | Meaning |
    |---|---|---|
    | `"euler"` | K·Nt + K | Phases in units of π, then power logits |
    | `"digital"` | 2·K·Nt | The beams over √P_max, scaled down if over the budget |
    | `"structured"` | 3·K | Power logits, sensing shares and regularisations of zero forcing |

    ## Reward

    The sum rate in bit/s/Hz, less a penalty for each shortfall in SINR, harvested power and sensing.
    Actions do not move the channels, so this is a contextual bandit, and γ = 0 suits a learner best.
    """

    task_class = ISCPTTask

    @property
    def problem(self) -> Problem:
        """What is known of the coming slot, for the solvers."""
        return self.task.problem(self.episode)

    @property
    def beams(self) -> np.ndarray:
        """The beams last applied, (K, Nt), in √W. Zero before the first step."""
        beams = self.episode.scene.beams
        return np.zeros(self.task.shape, complex) if beams is None else beams.copy()

    def device_figures(self) -> Performance:
        """Each device's ``sinr``, ``rates`` and ``harvested_w`` in the slot last played."""
        outcome = self.episode.outcome
        return Performance(*map(outcome.get, Performance._fields)) if outcome else self.problem.measure(self.beams)


class ISCPTVectorEnv(_ISCPT, RadioVectorEnv):
    """A batch of :class:`ISCPTEnv`."""

    task_class = ISCPTTask
