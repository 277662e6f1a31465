"""What a model is written with. Ready physics is in ``radio_gym.phy``, and file readers in ``radio_gym.data``."""

from radio_gym.actions import Actions
from radio_gym.arrays import as_complex, flat, like, namespace
from radio_gym.beam_pattern import BeamPattern
from radio_gym.checks import TaskError, check_task
from radio_gym.config import Config
from radio_gym.constraints import AtLeast, AtMost, Constraint
from radio_gym.episodes import Episodes, Scene
from radio_gym.metrics import Metric
from radio_gym.references import Reference, register_baseline, register_bound, register_reference
from radio_gym.registry import register
from radio_gym.streams import Random
from radio_gym.task import Baseline, Task

__all__ = [
    "Actions",
    "AtLeast",
    "AtMost",
    "Baseline",
    "BeamPattern",
    "Config",
    "Constraint",
    "Episodes",
    "Metric",
    "Random",
    "Reference",
    "Scene",
    "Task",
    "TaskError",
    "as_complex",
    "check_task",
    "flat",
    "like",
    "namespace",
    "register",
    "register_baseline",
    "register_bound",
    "register_reference",
]
