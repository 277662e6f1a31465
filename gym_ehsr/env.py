"""The EHSR envs for ``gym.make`` and ``gym.make_vec``."""

from typing import Any

import numpy as np

from gym_ehsr.task import EHSRTask
from radio_gym.env import ZERO, RadioEnv, TaskHolder
from radio_gym.vector import RadioVectorEnv


class _EHSR(TaskHolder):
    task_class = EHSRTask

    def _draw(self, episodes: Any, row: int | None, info: dict[str, Any]) -> np.ndarray:
        from gym_ehsr.rendering import draw  # matplotlib loads only when it is needed

        return draw(self.config, episodes.slot, info)


class EHSREnv(_EHSR, RadioEnv):
    """A battery-powered device shares the uplink slots of primary devices, and harvests from them.

    In each slot it transmits for a share β of the time at power p, and harvests for the rest.

    ## Observation

    | Index | Meaning | Scale |
    |---|---|---|
    | 0, 1, 2 | Gains: secondary to base, primary to base, primary to secondary | (dB + 80) / 40 |
    | 3 | Battery | Logarithmic: −1 empty, 0 a thousandth, 1 full |
    | 4 | Share of the episode left, with `observe_time` | 1 to 0 |
    | last | Whether a report came, with `report_delay` or `report_loss` | 1, or 0 and all gains read 0 |

    ## Action

    | `action_mode` | Meaning of -1 … 1 |
    |---|---|
    | `"surplus"` | Spend all … harvest all. The best β and p for that surplus follow in closed form |
    | `"direct"` | β from 0 to 1, then p from 0 to `max_power_w`. β is cut to what the battery affords |

    ## Reward

    The rate β·ln(1 + SINR), in nats per channel use. An episode lasts `horizon` slots.

    ## Arguments

    The fields of `gym_ehsr.config.EHSRConfig`; `docs/ehsr.md` explains each.
    """

    def _checked(self, action: Any) -> Any:
        # NumPy's reductions would take longer than the slot itself.
        if type(action) is np.ndarray and action.shape == self._action_shape and action.dtype.kind == "f":
            values = action.tolist()
            if -1 <= values[0] <= 1 and -1 <= values[-1] <= 1:
                return values
        return super()._checked(action).tolist()

    def _info(self) -> dict[str, Any]:
        # A literal takes half the time of the general loop, which would be a quarter of a step.
        rate, share, power_w, surplus_j, harvested_j, consumed_j, battery_j, sb, pb, ps, primary = self._figures
        return {
            "rate": ZERO + rate,
            "time_share": ZERO + share,
            "tx_power_w": ZERO + power_w,
            "surplus_j": ZERO + surplus_j,
            "harvested_j": ZERO + harvested_j,
            "consumed_j": ZERO + consumed_j,
            "battery_j": ZERO + battery_j,
            "gain_sb": sb,
            "gain_pb": pb,
            "gain_ps": ps,
            "primary_rate": primary,
        }


class EHSRVectorEnv(_EHSR, RadioVectorEnv):
    """A batch of :class:`EHSREnv`."""
