"""The EHSR decision process: what is observed, what an action means, and what it earns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gym_ehsr import physics
from gym_ehsr.channel import Channel
from gym_ehsr.config import EHSRConfig
from gym_ehsr.traces import Traces
from radio_gym import streams
from radio_gym.arrays import Array, Backend, namespace
from radio_gym.metrics import Metric
from radio_gym.task import Episodes, Task

GAIN_BOUND = 3.0
_BATTERY, _TIME = 3, 4
_EMPTY = 1e-6
"""The share of the battery's capacity that reads as empty."""


METRICS = {
    metric.name: metric
    for metric in (
        Metric("rate", "Rate", "nats per channel use", "higher"),
        Metric("time_share", "Time share"),
        Metric("tx_power_w", "Transmit power", "W"),
        Metric("surplus_j", "Energy surplus a slot", "J"),
        Metric("harvested_j", "Harvested a slot", "J"),
        Metric("consumed_j", "Consumed a slot", "J"),
        Metric("battery_j", "Battery", "J"),
        Metric("gain_sb", "Gain from secondary to base"),
        Metric("gain_pb", "Gain from primary to base"),
        Metric("gain_ps", "Gain from primary to secondary"),
        Metric("primary_rate", "Primary's rate", "nats per channel use", "higher"),
    )
}


class Links(NamedTuple):
    """All that follows from the channel alone, each of shape (period, episodes)."""

    gain_sb: Array
    gain_pb: Array
    gain_ps: Array
    primary_rate: Array
    sinr_per_w: Array
    harvest_w: Array
    best_power_w: Array


def scale_gains(gains: np.ndarray) -> np.ndarray:
    """−80 dB reads 0, and each 40 dB adds 1."""
    return np.minimum(np.maximum(np.log10(gains + physics.TINY) / 4 + 2, -GAIN_BOUND), GAIN_BOUND)


class EHSRTask(Task[EHSRConfig]):
    config_class = EHSRConfig
    metrics = METRICS
    info_keys = tuple(METRICS)
    objective = METRICS["rate"]
    agent_arguments = ("action_mode", "action_scale", "observe_time", "report_delay", "report_loss")

    def __init__(self, config: EHSRConfig) -> None:
        super().__init__(config)
        self.channel = Channel(config) if config.channels is None else Traces(config)
        self.device = physics.Device(config.slot_s, config.max_power_w, config.battery_capacity_j)
        self.initial_battery_j = config.initial_charge * config.battery_capacity_j
        self.terminates = config.observe_time
        self.action_size = 2 if config.action_mode == "direct" else 1
        self.numbers_per_episode = 20 * self.channel.period + 10 * config.horizon * config.blind
        bounds = [(-GAIN_BOUND, GAIN_BOUND)] * 3 + [(-1, 1)] + [(0, 1)] * (config.observe_time + config.blind)
        self.observation_bounds = tuple(np.transpose(bounds))

    def start_info(self) -> dict[str, float]:
        return super().start_info() | {"battery_j": self.initial_battery_j}

    def _start(self, keys: np.ndarray, channel_keys: np.ndarray, backend: Backend) -> "EHSREpisodes":
        gains = self.channel.draw(channel_keys)
        return EHSREpisodes(self, keys, self._links(gains), self._reports(gains, keys), backend)

    def _reports(self, gains: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """The observations without battery and time: (period, episodes, size)."""
        config = self.config
        reports = np.zeros((len(gains), len(keys), len(self.observation_bounds[0])), np.float32)
        reports[..., :3] = scale_gains(gains).transpose(0, 2, 1)
        if not config.blind:
            return reports
        reports[..., -1] = 1
        measured = np.arange(config.horizon + 1) - config.report_delay
        arrived = streams.uniform(streams.branch(keys, "reports"), len(measured)) > config.report_loss
        return np.where((arrived & (measured >= 0)).T[..., None], reports[measured % len(reports)], 0)

    def _links(self, gains: np.ndarray) -> Links:
        gain_sb, gain_pb, gain_ps = np.ascontiguousarray(gains.transpose(1, 0, 2))
        power_w, noise_w = self.config.primary_power_w, self.config.noise_w
        sinr_per_w = physics.sinr_per_watt(gain_sb, gain_pb, power_w, noise_w)
        harvest_w = np.asarray(self.harvest(power_w * gain_ps), float)
        if harvest_w.shape != gain_ps.shape or not 0 <= harvest_w.min() <= harvest_w.max() < np.inf:
            raise ValueError("harvester must return a finite power of at least 0 for each input power")
        best_power_w = np.minimum(physics.best_power(harvest_w, sinr_per_w), self.device.max_power_w)
        primary_rate = np.log1p(power_w / noise_w * gain_pb)
        return Links(gain_sb, gain_pb, gain_ps, primary_rate, sinr_per_w, harvest_w, best_power_w)


class EHSREpisodes(Episodes):
    def __init__(self, task: EHSRTask, keys: np.ndarray, links: Links, reports: np.ndarray, backend: Backend) -> None:
        super().__init__(keys, task.config.horizon, backend)
        self.task = task
        self.links = links
        self._device = task.device
        self._single = backend.single
        self._direct = task.config.action_mode == "direct"
        self._log_scale = task.config.action_scale == "log"
        self._timed = task.config.observe_time
        self._period = task.channel.period
        if backend.single:
            # The first four only pass into the info, as NumPy scalars. The physics is faster on floats.
            table = np.concatenate(links, axis=1).T
            self._slots: list[Any] = list(zip(*table[:4], *table[4:].tolist(), strict=True))
            self._reports = list(reports[:, 0])
            self.battery_j: Array = task.initial_battery_j
        else:
            self._slots = list(zip(*map(backend.load, links), strict=True))
            self._reports = backend.load(reports)
            self.battery_j = backend.load(np.full(len(keys), task.initial_battery_j))

    @property
    def current(self) -> Links:
        """The links of the coming slot."""
        return Links(*self._slots[self.slot % self._period])

    def observe(self) -> Array:
        report = self._reports[self.slot % len(self._reports)]
        observation = report.copy() if self._single else self.backend.copy(report)
        charge = self.battery_j / self._device.capacity_j
        columns = observation if self._single else observation.T
        columns[_BATTERY] = namespace(charge).log10(charge * (1 - _EMPTY) + _EMPTY) / 3 + 1
        if self._timed:
            columns[_TIME] = 1 - self.slot / self.horizon
        return observation

    def play(self, action: Array) -> tuple[Array, Sequence[Array]]:
        device, battery_j = self._device, self.battery_j
        gain_sb, gain_pb, gain_ps, primary_rate, sinr_per_w, harvest_w, best_power_w = self._slots[
            self.slot % self._period
        ]
        controls = action if self._single else action.T
        if self._direct:
            power_w = device.max_power_w * (controls[1] + 1) / 2
            share = physics.affordable_share(device, battery_j, (controls[0] + 1) / 2, power_w)
        else:
            loss_j, gain_j = physics.surplus_range(device, battery_j, harvest_w)
            surplus_j = gain_j - physics.spend_share(controls[0], self._log_scale) * (gain_j + loss_j)
            share, power_w = physics.allocate(device, battery_j, harvest_w, best_power_w, surplus_j)
        rate, harvested_j, consumed_j, self.battery_j = physics.settle(
            device, battery_j, harvest_w, sinr_per_w, share, power_w
        )
        self.slot += 1
        surplus_j = harvested_j - consumed_j
        return rate, (
            rate,
            share,
            power_w,
            surplus_j,
            harvested_j,
            consumed_j,
            self.battery_j,
            gain_sb,
            gain_pb,
            gain_ps,
            primary_rate,
        )
