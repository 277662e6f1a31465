"""The ISCPT decision process: what is observed, what an action means, and what it earns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gym_iscpt import beams as beam_math
from gym_iscpt import physics
from gym_iscpt.channel import Channel
from gym_iscpt.config import ISCPTConfig, scaled_thresholds
from gym_iscpt.measured import MeasuredChannel
from gym_iscpt.observation import CompactObservation, FullObservation
from radio_gym import streams
from radio_gym.arrays import Array, Backend, namespace
from radio_gym.metrics import Metric
from radio_gym.task import Episodes, Task

_ERRORS_AT_ONCE = 6400
"""Small batches draw the errors of many slots in one call, up to this many numbers."""


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mean_rate", "Rate", "bit/s/Hz a device", "higher"),
        Metric("sum_rate", "Sum rate", "bit/s/Hz", "higher", earned=True),
        Metric("min_sinr_db", "Lowest SINR", "dB", "higher"),
        Metric("min_harvest_w", "Lowest harvest", "W", "higher"),
        Metric("angle_rmse_deg", "√CRB of the angle", "degrees", "lower"),
        Metric("tx_power_w", "Transmit power", "W"),
        Metric("sinr_violation", "SINR violation", better="lower"),
        Metric("harvest_violation", "Harvest violation", better="lower"),
        Metric("sensing_violation", "Sensing violation", better="lower"),
        Metric("cost", "Sum of violations", better="lower"),
        Metric("feasible", "Feasible slots", better="higher"),
    )
}


@dataclass(frozen=True)
class Problem:
    """All that the base station knows in one slot, and all that a solver sees."""

    config: ISCPTConfig
    channels: np.ndarray
    """(K, Nt), complex amplitudes."""
    path_gains: np.ndarray
    """(K,): they scale the channel errors."""
    target_angle: float
    """Radians from broadside."""

    def measure(self, beams: np.ndarray) -> physics.Figures:
        """What beams achieve on the known channel."""
        target = physics.target_vectors(self.target_angle, self.channels.shape[1])
        system = physics.System.of(self.config)
        return physics.measure(system, self.channels, target, physics.energy(target[1]), beams)


class ISCPTTask(Task[ISCPTConfig]):
    config_class = ISCPTConfig
    telling_slots = 1
    metrics = METRICS
    info_keys = tuple(METRICS)
    objective = METRICS["mean_rate"]
    agent_arguments = ("action_mode", "sinr_penalty", "harvest_penalty", "sensing_penalty")

    def __init__(self, config: ISCPTConfig) -> None:
        self.channel: Any = Channel(config) if config.channels is None else MeasuredChannel(config)
        config = self.channel.config  # data brings its own sizes
        super().__init__(config)
        self.system = physics.System.of(config)
        devices, entries = config.num_devices, config.num_devices * config.num_antennas
        self.mode = config.action_mode
        self.action_size = {"euler": entries + devices, "digital": 2 * entries, "structured": 3 * devices}[self.mode]
        self.view = CompactObservation(config) if self.mode == "structured" else FullObservation(config)
        self.observation_bounds = self.view.bounds
        self.numbers_per_episode = 20 * entries

    def _start(self, keys: np.ndarray, channel_keys: np.ndarray, backend: Backend) -> "ISCPTEpisodes":
        return ISCPTEpisodes(self, keys, channel_keys, backend)

    def each_constraint_alone(self) -> dict[str, Self]:
        none = dict.fromkeys(("min_sinr_db", "min_harvest_w", "max_angle_rmse_deg"))
        limits = {name: getattr(self.config, name) for name in none}
        return {f"{k}={v:g}": self.changed(**none | {k: v}) for k, v in limits.items() if v is not None}

    @classmethod
    def scaled_thresholds(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        sizes = ("max_power_dbm", "num_antennas", "num_devices")
        return scaled_thresholds(**{name: arguments[name] for name in sizes if name in arguments})

    def encode(self, beams: np.ndarray) -> np.ndarray:
        """The action that gives these beams."""
        if self.mode == "structured":
            raise ValueError("The structured action cannot express given beams. Use ISCPTDigital-v0")
        beams = np.asarray(beams)
        if beams.shape[-2:] != self.channel.shape or not np.isfinite(beams).all():
            raise ValueError(f"Expected finite beams of shape {self.channel.shape}, got shape {beams.shape}")
        encode = beam_math.encode_euler if self.mode == "euler" else beam_math.encode_digital
        return encode(beams.astype(complex), self.system.max_power_w).astype(np.float32)


class ISCPTEpisodes(Episodes):
    def __init__(self, task: ISCPTTask, keys: np.ndarray, channel_keys: np.ndarray, backend: Backend) -> None:
        super().__init__(keys, task.config.horizon, backend)
        self.task = task
        self.config = task.config
        self.scene = task.channel.draw(channel_keys)
        self.beams: Array = None
        self.errors: Array = None
        """Δ of the slot last played; None with perfect CSI."""
        self.figures: physics.Figures | None = None
        self._channel_keys = channel_keys
        self._error_keys = streams.branch(keys, "errors")
        self._error_slots = max(_ERRORS_AT_ONCE // self.scene.fixed.size, 1)
        self._known_target = physics.target_vectors(self.scene.target_angle, self.config.num_antennas)
        self._steering = backend.load(self._known_target[:, 0])
        self._aim(self._known_target)
        self._load_scene()

    def problem(self, row: int = 0) -> Problem:
        scene = self.scene
        gains = scene.path_gains[row].copy()
        channels = np.sqrt(gains)[:, None] * (scene.fixed[row] + scene.scattered[row])
        return Problem(self.config, channels, gains, float(scene.target_angle[row]))

    def _aim(self, target: np.ndarray) -> None:
        self._target = self.backend.load(target)
        self._slope_energy = self.backend.load(physics.energy(target[:, 1]))

    def _load_scene(self) -> None:
        unit_channels, gains = self.scene.unit_channels, self.scene.path_gains
        self._channels = self.backend.load(np.sqrt(gains)[..., None] * unit_channels)
        self._observation = self.backend.load(self.task.view.of_scene(unit_channels, gains, self._known_target))

    def observe(self) -> Array:
        observation = self.backend.copy(self._observation)
        view = self.task.view
        if self.beams is not None and isinstance(view, FullObservation):
            observation[..., view.scene_size :] = view.beam_scale * self._flat_beams
        return observation

    def play(self, action: Array) -> tuple[Array, Sequence[Array]]:
        config, system = self.config, self.task.system
        self.beams = self._decode(action)
        self._flat_beams = beam_math.digital_action(self.beams)
        self._draw_errors()
        self.figures = physics.measure(
            system, self._channels, self._target, self._slope_energy, self.beams, self.errors
        )
        self.slot += 1
        if config.correlation < 1:
            self.scene = self.task.channel.advance(self.scene, self._channel_keys, self.slot)
            self._load_scene()

        min_sinr, min_harvest_w, sinr, harvest, sensing, feasible = physics.judge(system, self.figures)
        sum_rate = self.figures.rates.sum(-1)
        xp = namespace(sum_rate)
        penalty = config.sinr_penalty * sinr + config.harvest_penalty * harvest + config.sensing_penalty * sensing
        return sum_rate - penalty, (
            sum_rate / config.num_devices,
            sum_rate,
            10 * xp.log10(min_sinr + physics.TINY),
            min_harvest_w,
            xp.minimum(math.degrees(1) * (self.figures.fisher + physics.TINY) ** -0.5, 180.0),
            physics.energy(self._flat_beams),
            sinr,
            harvest,
            sensing,
            sinr + harvest + sensing,
            xp.where(feasible, 1.0, 0.0),
        )

    def _decode(self, action: Array) -> Array:
        mode, power_w = self.task.mode, self.task.system.max_power_w
        if mode == "structured":
            return beam_math.decode_structured(action, self._channels, self._steering, power_w)
        decode = beam_math.decode_euler if mode == "euler" else beam_math.decode_digital
        return decode(action, self.config.num_devices, power_w)

    def _draw_errors(self) -> None:
        config = self.config
        if config.target_angle_std_deg:
            noise = streams.complex_normal(streams.branch(self.keys, "angle"), block=self.slot).real
            angle = self.scene.target_angle + math.sqrt(2) * math.radians(config.target_angle_std_deg) * noise
            self._aim(physics.target_vectors(angle, config.num_antennas))
        if config.csi_error_variance:
            block, index = divmod(self.slot, self._error_slots)
            if index == 0:
                shape = (self._error_slots, *self.task.channel.shape)
                noise = streams.complex_normal(self._error_keys, *shape, block=block, precise=False)
                deviations = np.sqrt(config.csi_error_variance * self.scene.path_gains)
                self._error_block = self.backend.load(deviations[:, None, :, None] * noise)
            self.errors = self._error_block[..., index, :, :]
