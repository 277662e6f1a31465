"""What a model is written with."""

from radio_gym.metrics import Metric
from radio_gym.references import Reference
from radio_gym.task import Baseline, Task

__all__ = ["Baseline", "Metric", "Reference", "Task"]
