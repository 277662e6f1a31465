"""The EHSR decision process: what is drawn, what is observed, what an action means, and what it earns."""

from collections.abc import Mapping
from itertools import starmap
from typing import Any

import numpy as np

from gym_ehsr import observation, physics
from gym_ehsr.actions import ActionMap, DirectAction, FreeAction, SurplusAction
from gym_ehsr.channel import RayleighChannel
from gym_ehsr.config import PRIMARY_FLOOR, EHSRConfig
from gym_ehsr.physics import Links
from gym_ehsr.traces import LAYOUT, Traces
from radio_gym import Actions, AtLeast, Episodes, Metric, Random, Scene, Task
from radio_gym.arrays import Array, copied, namespace, to_numpy
from radio_gym.config import chosen_part
from radio_gym.metrics import Outcome
from radio_gym.phy.units import to_db

_LUCKIEST_FADE = 20
"""Rayleigh fading passes this many times its mean power in two slots of a billion."""


class EHSRTask(Task[EHSRConfig]):
    """A battery-powered device shares the uplink slots of primary devices, and harvests from them.

    The scene has ``battery_j``, and the coming slot's :class:`Links` in ``links``. The decision is the pair (β, p).
    """

    Config = EHSRConfig
    objective = Metric("rate", "Rate", "nats per channel use", "higher", earned=True)
    reports = (
        objective,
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
    agent_arguments = ("action_mode", "action_scale", "observe_time", "report_delay", "report_loss")
    reference_arguments: Mapping[str, Any] = {"action_mode": "surplus", "action_scale": "log"}
    part_arguments = ("channel_model", "action_map")
    channel_layout = LAYOUT
    episode_shows = ("battery_j", "time_share", "rate")
    env_class, vector_env_class = "gym_ehsr.env:EHSREnv", "gym_ehsr.env:EHSRVectorEnv"

    def setup(self) -> None:
        """Choose the channel and the action map, and read any data file."""
        config = self.config
        self.harvest = config.harvest
        self.device = physics.Device(
            config.slot_s, config.max_power_w, config.battery_capacity_j, config.circuit_power_w
        )
        self.initial_battery_j = config.initial_charge * config.battery_capacity_j
        model: Any = RayleighChannel()
        if config.channels is not None:
            model = Traces(config)
            self.readings["channels"] = model.reading
        self.channel_model = chosen_part(config, "channel_model", RayleighChannel, model)
        modes = {"surplus": SurplusAction(config.action_scale == "log"), "direct": DirectAction(), "free": FreeAction()}
        self.action_map: ActionMap = chosen_part(config, "action_map", ActionMap, modes[config.action_mode])
        if self.changes_from(EHSRTask) - {"channel_model"}:
            # The surplus action's power is the best only for the stock objective, with no constraint.
            self.reference_arguments = {**self.reference_arguments, "action_mode": "free"}
        if config.min_primary_sinr_db is not None:
            self._add_primary_floor()
        self.actions = Actions(self.action_map.size)
        self.observation_bounds = observation.bounds(config)
        self.terminates = self._timed = config.observe_time
        self.numbers_per_episode = 26 * self.channel_model.period(config) + 10 * config.horizon * config.blind
        self._own_map = config.action_map is not None
        self._disturbs_primary = bool(config.sic_residual) or config.min_primary_sinr_db is not None

    def draw(self, rng: Random) -> dict[str, np.ndarray]:
        """The whole episode's links and reports, which no action changes, and the first battery level."""
        gains = self.channel_model.draw(self.config, rng)
        if gains.shape[::2] != (len(rng.keys), 3) or not 0 <= gains.min() <= gains.max() < np.inf:
            raise ValueError(f"channel_model must draw finite power gains (episodes, period, 3), got {gains.shape}")
        return {
            "all_links": np.array(self._links(*np.ascontiguousarray(gains.T))).T,
            "all_reports": observation.reports(self.config, gains, rng.episode_keys).swapaxes(0, 1),
            "battery_j": np.full(len(gains), self.initial_battery_j),
        }

    def prepare(self, scene: Scene) -> None:
        """Cut the tables into slots."""
        if scene.all_links.ndim == 2:
            # One episode runs several times faster on plain floats.
            scene.battery_j = float(scene.battery_j)
            scene.slot_links = list(starmap(Links, scene.all_links.tolist()))
            scene.slot_reports = list(scene.all_reports)
        else:
            scene.slot_links = [Links(*links.T) for links in scene.all_links.swapaxes(0, 1)]
            scene.slot_reports = list(scene.all_reports.swapaxes(0, 1))
        scene.links = scene.slot_links[scene.slot % len(scene.slot_links)]

    def observe(self, scene: Scene) -> Array:
        """The slot's report, with the battery and the time filled in."""
        reports = scene.slot_reports
        shown = copied(reports[scene.slot % len(reports)])
        entries = shown if shown.ndim == 1 else shown.T
        entries[observation.BATTERY] = observation.scale_charge(scene.battery_j / self.device.capacity_j)
        if self._timed:
            entries[observation.TIME_LEFT] = 1 - scene.slot / self.config.horizon
        return shown

    def decode(self, scene: Scene, action: Array) -> tuple[Array, Array]:
        """β and p. Those of a user's action map are cut to what the device and its battery allow."""
        decision = self.action_map.decode(self.device, scene, action)
        return physics.within_limits(self.device, scene.battery_j, *decision) if self._own_map else decision

    def measure(self, scene: Scene, decision: tuple[Array, Array]) -> Outcome:
        """The rate and the energies of the slot. ``battery_j`` is the level at its end."""
        share, power_w = decision
        links = scene.links
        rate, harvested_j, consumed_j, battery_j = physics.settle(self.device, links, scene.battery_j, share, power_w)
        outcome = {
            "rate": rate,
            "time_share": share,
            "tx_power_w": power_w,
            "surplus_j": harvested_j - consumed_j,
            "harvested_j": harvested_j,
            "consumed_j": consumed_j,
            "battery_j": battery_j,
            "gain_sb": links.gain_sb,
            "gain_pb": links.gain_pb,
            "gain_ps": links.gain_ps,
            "primary_rate": links.primary_rate,
        }
        return outcome | self._primary_outcome(links, share, power_w) if self._disturbs_primary else outcome

    def advance(self, scene: Scene, outcome: Outcome, rng: Random) -> None:
        """Keep the battery's level, and turn to the next primary."""
        scene.battery_j = outcome["battery_j"]
        scene.links = scene.slot_links[scene.slot % len(scene.slot_links)]

    def start_info(self) -> dict[str, float]:
        """Zeros, but for the battery."""
        return super().start_info() | {"battery_j": self.initial_battery_j}

    def render(self, episode: Episodes, info: dict[str, Any]) -> np.ndarray:
        """The layout, with gauges for the battery, the time share and the rate."""
        from gym_ehsr.rendering import draw  # matplotlib loads only when it is needed

        return draw(self.config, episode.slot, info)

    def schedule(self, episodes: Episodes) -> Links:
        """The links of every slot, each (period, episodes), in NumPy. Slot t has those of t mod period."""
        table = to_numpy(episodes.scene.all_links)
        return Links(*table.reshape(-1, *table.shape[-2:]).T)

    def _add_primary_floor(self) -> None:
        config, floor = self.config, self.config.min_primary_sinr
        if floor and config.channels is None and config.channel_model is None:
            gain_pb = self.channel_model.mean_gains(config)[:, 1].max()
            snr = physics.primary_sinr(gain_pb, 0.0, config.primary_power_w, config.noise_w)
            if floor > snr * (1 if config.fading == "none" else _LUCKIEST_FADE):
                raise ValueError(
                    f"min_primary_sinr_db={config.min_primary_sinr_db:g} is out of reach, so the secondary could never "
                    f"send: the nearest primary's mean SNR is {to_db(snr):.1f} dB without it"
                )
        limit = AtLeast(
            "shared_sinr", floor, name=PRIMARY_FLOOR, label="Primary's SINR", argument="min_primary_sinr_db"
        )
        self.constraints = [*self.constraints, limit]

    def _primary_outcome(self, links: Links, share: Array, power_w: Array) -> Outcome:
        """The primary's rate over both parts of the slot, and its SINR in the part that the secondary shares."""
        config, xp = self.config, namespace(share)
        leak_w = config.sic_residual * power_w * links.gain_sb
        sinr = physics.primary_sinr(links.gain_pb, leak_w, config.primary_power_w, config.noise_w)
        outcome = {"primary_rate": (1 - share) * links.primary_rate + share * xp.log1p(sinr)}
        # A silent secondary is not to blame for a primary that misses its floor.
        return outcome | {"shared_sinr": xp.where(share * power_w > 0, sinr, config.min_primary_sinr or sinr)}

    def _links(self, gain_sb: np.ndarray, gain_pb: np.ndarray, gain_ps: np.ndarray) -> list[np.ndarray]:
        """The fields of :class:`Links`, in order."""
        power_w, noise_w = self.config.primary_power_w, self.config.noise_w
        sinr_per_w = physics.sinr_per_watt(gain_sb, gain_pb, power_w, noise_w)
        harvest_w = np.asarray(self.harvest(power_w * gain_ps), float)
        if harvest_w.shape != gain_ps.shape or not 0 <= harvest_w.min() <= harvest_w.max() < np.inf:
            raise ValueError("harvester must return a finite power of at least 0 for each input power")
        snr = physics.primary_sinr(gain_pb, 0.0, power_w, noise_w)
        allowed_w: Array = np.inf
        if floor := self.config.min_primary_sinr:
            allowed_w = physics.protecting_power(snr, self.config.sic_residual * gain_sb, floor, noise_w)
        powers = physics.powers(self.device, harvest_w, sinr_per_w, allowed_w)
        return [gain_sb, gain_pb, gain_ps, np.log1p(snr), sinr_per_w, harvest_w, *powers]
