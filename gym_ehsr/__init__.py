"""Energy-harvesting symbiotic radio. Importing this package registers its envs."""

from typing import TYPE_CHECKING, Any

from gym_ehsr.baselines import register_solvers
from gym_ehsr.task import EHSRTask
from radio_gym import register

if TYPE_CHECKING:
    from gym_ehsr.planner import Plan

__all__ = ["EHSRTask", "optimum"]

register("EHSR-v0", EHSRTask)
register("EHSRDeadline-v0", EHSRTask, num_primaries=10, observe_time=True, action_scale="log")
register(
    "EHSRBlind-v0",
    EHSRTask,
    num_primaries=4,
    report_delay=1,
    report_loss=0.5,
    initial_charge=0.0,
    # The closed-form allocation needs the slot's channel, which this device does not have.
    action_mode="direct",
    # A device that lives on its harvest alone is built to that scale.
    max_power_w=2e-4,
    battery_capacity_j=1e-3,
)
register(
    "EHSRFar-v0",
    EHSRTask,
    # One primary stands beside the secondary and powers it. The others leave it an SINR of about 1, or far less.
    secondary_position_m=(15.0, 0.0),
    primary_positions_m=((16.0, 0.0), (0.0, 100.0), (0.0, 200.0), (0.0, 300.0), (0.0, 400.0)),
    fading="slot",
    correlation=0.0,
    # A sensor with a capacitor in place of a battery.
    initial_charge=0.0,
    battery_capacity_j=1e-4,
    max_power_w=1e-3,
    circuit_power_w=1e-5,
    saturation_w=1e-3,
)
register_solvers()


def optimum(env: Any) -> Plan:
    """The best possible play of the episode that ``env`` last began, knowing all its channels."""
    from gym_ehsr.env import EHSREnv
    from gym_ehsr.planner import plan_episodes  # cvxpy loads only when it is needed

    if not isinstance(env.unwrapped, EHSREnv):
        raise TypeError(f"optimum() needs an EHSR env from gym.make, got {env}")
    return plan_episodes(env.unwrapped.episode)[0]
