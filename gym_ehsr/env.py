"""The EHSR envs for ``gym.make`` and ``gym.make_vec``."""

from gym_ehsr.task import EHSRTask
from radio_gym.env import RadioEnv
from radio_gym.vector import RadioVectorEnv


class EHSREnv(RadioEnv):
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
    | `"free"` | The surplus on a log scale, then p from a millionth of `max_power_w` to all of it |

    ## Reward

    The rate β·ln(1 + SINR), in nats per channel use. An episode lasts `horizon` slots.
    With `min_primary_sinr_db`, a direct action that breaks the primary's floor loses 20 times the relative shortfall.
    """

    task_class = EHSRTask


class EHSRVectorEnv(RadioVectorEnv):
    """A batch of :class:`EHSREnv`."""

    task_class = EHSRTask
