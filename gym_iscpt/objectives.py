"""What the argument ``objective`` may name beside the mean rate. Each is a formula on a slot's outcome."""

from dataclasses import dataclass

from gym_iscpt.config import ISCPTConfig
from radio_gym import Metric
from radio_gym.arrays import Array, least
from radio_gym.metrics import Outcome


def min_rate(outcome: Outcome) -> Array:
    """min_k log₂(1 + SINR_k), in bit/s/Hz."""
    return least(outcome["rates"])


@dataclass(frozen=True)
class EnergyEfficiency:
    """The sum rate over the power that the base station draws, P/``amplifier_efficiency`` + ``circuit_power_w``."""

    amplifier_efficiency: float
    circuit_power_w: float

    def __call__(self, outcome: Outcome) -> Array:
        """In bit/J/Hz."""
        return outcome["rates"].sum(-1) / (outcome["tx_power_w"] / self.amplifier_efficiency + self.circuit_power_w)


def other_objectives(config: ISCPTConfig) -> list[Metric]:
    """``"min_rate"`` and ``"energy_efficiency"``."""
    efficiency = EnergyEfficiency(config.amplifier_efficiency, config.circuit_power_w)
    return [
        Metric("min_rate", "Lowest rate", "bit/s/Hz", "higher", formula=min_rate),
        Metric("energy_efficiency", "Energy efficiency", "bit/J/Hz", "higher", formula=efficiency),
    ]
