"""The ISCPT envs for ``gym.make`` and ``gym.make_vec``."""

from typing import Any

import numpy as np

from gym_iscpt.physics import Performance
from gym_iscpt.task import ISCPTTask, Problem
from radio_gym.env import RadioEnv, TaskHolder
from radio_gym.vector import RadioVectorEnv


class _ISCPT(TaskHolder):
    def encode(self, beams: np.ndarray, power_split: Any = None, analog: np.ndarray | None = None) -> np.ndarray:
        """The action for beams of shape (..., K, Nt). See :meth:`gym_iscpt.ISCPTTask.encode`."""
        return self.task.encode(beams, power_split, analog)


class ISCPTEnv(_ISCPT, RadioEnv):
    """A base station's beams carry data and power to K devices, and their echo locates a target.

    ## Observation

    Complex values are interleaved real and imaginary parts, device by device.

    | Size | Meaning |
    |---|---|
    | 2·K·Nt | The known channels, each over the root of its path gain |
    | 2·Nt | The target's steering vector |
    | K | Path gains: (dB + 65) / 20 |
    | 2·K·Nt | The previous beams, times √(K·Nt/P_max), unless `observe_beams` is False |

    The structured action comes with a compact observation of 4·K + 3 figures instead.

    ## Action

    | `action_mode` | Size | Meaning |
    |---|---|---|
    | `"euler"` | K·Nt + K | Phases in units of π, then power logits |
    | `"digital"` | 2·K·Nt | The beams over √P_max, scaled down if over the budget |
    | `"structured"` | 3·K | Power logits, sensing shares and regularisations of zero forcing |
    | `"digital"` with C = `num_rf_chains` | C·Nt + 2·K·C | Phases in units of π, then the digital stage |

    With `power_control`, the action has one more entry, which scales the beams' amplitude.
    With `power_split="action"`, K last entries set each device's ρ.

    ## Reward

    The sum rate in bit/s/Hz, less a penalty for each shortfall in SINR, harvested power and sensing. Another
    `objective` takes the sum rate's place: K times `"min_rate"`, or `"energy_efficiency"` in bit/J/Hz.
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
