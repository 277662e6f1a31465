"""The ISCPT envs for ``gym.make`` and ``gym.make_vec``."""

from typing import Any

import numpy as np

from gym_iscpt.physics import Figures
from gym_iscpt.task import ISCPTTask, Problem
from radio_gym.env import RadioEnv, TaskHolder
from radio_gym.vector import RadioVectorEnv


class _ISCPT(TaskHolder):
    task_class = ISCPTTask

    def encode(self, beams: np.ndarray) -> np.ndarray:
        """The action for beams of shape (..., K, Nt). Raises ``ValueError`` if the action mode has none."""
        return self.task.encode(beams)

    def _draw(self, episodes: Any, row: int | None, info: dict[str, Any]) -> np.ndarray:
        from gym_iscpt.rendering import draw  # matplotlib loads only when it is needed

        return draw(episodes, row, info)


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

    ## Arguments

    The fields of `gym_iscpt.config.ISCPTConfig`; `docs/iscpt.md` explains each.
    """

    @property
    def problem(self) -> Problem:
        """What is known of the coming slot, for the solvers."""
        return self.episode.problem()

    @property
    def beams(self) -> np.ndarray:
        """The beams last applied, (K, Nt), in √W. Zero before the first step."""
        beams = self.episode.beams
        return np.zeros(self.task.channel.shape, complex) if beams is None else beams.copy()

    def device_figures(self) -> Figures:
        """Each device's ``sinr``, ``rates`` and ``harvested_w`` in the slot last played."""
        return self.episode.figures or self.problem.measure(self.beams)


class ISCPTVectorEnv(_ISCPT, RadioVectorEnv):
    """A batch of :class:`ISCPTEnv`."""
