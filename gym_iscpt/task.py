"""The ISCPT decision process: what is drawn, what is observed, what an action means, and what it earns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gym_iscpt import physics
from gym_iscpt.actions import ActionLayout, ActionMap, SplitBeams, stock_map
from gym_iscpt.channel import RicianChannel
from gym_iscpt.config import ISCPTConfig, scaled_thresholds
from gym_iscpt.measured import LAYOUT, MeasuredChannel
from gym_iscpt.objectives import other_objectives
from gym_iscpt.observation import CompactObservation, FullObservation
from gym_iscpt.pattern import total_pattern
from radio_gym import Actions, BeamPattern, Episodes, Metric, Random, Scene, Task, streams
from radio_gym.arrays import Array, least, to_numpy
from radio_gym.config import chosen_part
from radio_gym.metrics import Outcome
from radio_gym.phy.precoding import TINY, energy
from radio_gym.phy.units import to_db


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

    def measure(self, beams: np.ndarray, power_split: np.ndarray | None = None) -> physics.Performance:
        """What beams achieve on the known channel. ``power_split`` (K,) is for a system whose action sets it."""
        system = physics.System.of(self.config)
        system = system if power_split is None else system.with_split(power_split)
        target = physics.target_vectors(self.target_angle, self.channels.shape[1], self.config.array)
        return physics.measure(system, self.channels, target, energy(target[1]), beams)

    def with_split(self, power_split: Array) -> Problem:
        """The same slot with a fixed ρ: a number, or (K,)."""
        fixed = tuple(power_split.tolist()) if np.ndim(power_split) else float(power_split)
        return self.changed(power_split=fixed)

    def changed(self, **arguments: Any) -> Problem:
        """The same slot with some other arguments, which are not checked."""
        return replace(self, config=self.config.model_copy(update=arguments))


class ISCPTTask(Task[ISCPTConfig]):
    """A base station's beams carry data and power to K devices, and their echo locates a target.

    The scene has what ``RicianChannel.draw`` returns, the ``target``'s vectors, and the previous ``beams``. The
    decision is the beams (..., K, Nt), or ``SplitBeams`` if the action sets ρ. Beside its metrics, the outcome has
    ``beams``, ``fisher``, and each device's ``sinr``, ``rates`` and ``harvested_w``.
    """

    Config = ISCPTConfig
    objective = Metric("mean_rate", "Rate", "bit/s/Hz a device", "higher", earned=True)
    reports = (
        objective,
        Metric("sum_rate", "Sum rate", "bit/s/Hz", "higher", earned=True),
        Metric("min_sinr_db", "Lowest SINR", "dB", "higher"),
        Metric("min_harvest_w", "Lowest harvest", "W", "higher"),
        Metric("angle_rmse_deg", "√CRB of the angle", "degrees", "lower"),
        Metric("tx_power_w", "Transmit power", "W"),
    )
    agent_arguments = (
        "action_mode",
        "power_control",
        "observe_beams",
        "sinr_penalty",
        "harvest_penalty",
        "sensing_penalty",
    )
    reference_arguments: Mapping[str, Any] = {"action_mode": "digital"}
    part_arguments = ("channel_model", "antenna_array", "action_map")
    channel_layout = LAYOUT
    env_class, vector_env_class = "gym_iscpt.env:ISCPTEnv", "gym_iscpt.env:ISCPTVectorEnv"

    def setup(self) -> None:
        """Choose the channel, the action map and the observation, and read any data file."""
        model: Any = RicianChannel()
        if self.config.channels is not None:
            model = MeasuredChannel(self.config)
            self.config = self.config.model_copy(update=model.sizes)
            self.config.check_devices()
            self.readings["channels"] = model.data.channels.reading
            self.reach_advice = "gym_iscpt.thresholds_from_data scales the thresholds to the data"
        config = self.config
        self.system = physics.System.of(config)
        self.channel_model: RicianChannel = chosen_part(config, "channel_model", RicianChannel, model)
        self.action_map: ActionMap = chosen_part(config, "action_map", ActionMap, stock_map(config))
        self.layout = ActionLayout(config, self.action_map)
        self.actions = Actions(self.layout.size)
        self.other_objectives = [*other_objectives(config), *self.other_objectives]
        self.view = CompactObservation(config) if config.action_mode == "structured" else FullObservation(config)
        self.observation_bounds = self.view.bounds
        self.constraints = [*physics.constraints(self.system, config), *self.constraints]
        self.shape = (config.num_devices, config.num_antennas)
        self.numbers_per_episode = 20 * math.prod(self.shape)
        self.terminates = False
        if type(self).advance is ISCPTTask.advance:
            # The previous beams are shown, but they change nothing.
            self.has_state, self.scene_is_fixed = False, config.correlation == 1 and not config.fresh_scenes
        if type(self).draw_errors is ISCPTTask.draw_errors:
            self.has_errors = bool(config.csi_error_variance or config.target_angle_std_deg)

    @cached_property
    def reward_scale(self) -> float:  # type: ignore[override]
        """The paper rewards the sum rate, which is K times its objective. The lowest rate counts as much."""
        return self.config.num_devices if self.objective.name in ("mean_rate", "min_rate") else 1.0

    def draw(self, rng: Random) -> dict[str, np.ndarray]:
        """The places, and the channels that the base station knows."""
        return self.channel_model.draw(self.config, rng)

    def prepare(self, scene: Scene) -> None:
        """The target's vectors, and the part of the observation that beams do not change."""
        scene.target = physics.target_vectors(scene.target_angle, self.shape[1], self.config.array)
        scene.slope_energy = energy(scene.target[..., 1, :])
        scene.error_deviations = (self.config.csi_error_variance * scene.path_gains[..., None]) ** 0.5
        scene.shown = self.view.of_scene(scene.channels, scene.path_gains, scene.target)
        if scene.slot == 0:
            scene.beams = None

    def observe(self, scene: Scene) -> Array:
        """See :class:`FullObservation` and :class:`CompactObservation`."""
        return self.view.with_beams(scene.shown, scene.beams)

    def decode(self, scene: Scene, action: Array) -> Array:
        """See :class:`gym_iscpt.actions.ActionLayout`."""
        return self.layout.decode(scene, action)

    def draw_errors(self, scene: Scene, rng: Random) -> dict[str, Array]:
        """``channels``: Δ_k ~ CN(0, σ_e²·b_k·I). ``angle``: how far the target is from its known angle, in radians."""
        errors, config = {}, self.config
        if config.csi_error_variance:
            errors["channels"] = scene.error_deviations * rng.complex_normal(*self.shape, precise=False)
        if config.target_angle_std_deg:
            noise = streams.complex_normal(streams.branch(rng.episode_keys, "angle"), block=scene.slot).real
            errors["angle"] = rng.backend.load(math.sqrt(2) * math.radians(config.target_angle_std_deg) * noise)
        return errors

    def measure(self, scene: Scene, decision: Array) -> Outcome:
        """What the beams achieve on the true channels."""
        errors, target, slope_energy = scene.errors or {}, scene.target, scene.slope_energy
        if "angle" in errors:
            target = physics.target_vectors(scene.target_angle + errors["angle"], self.shape[1], self.config.array)
            slope_energy = energy(target[..., 1, :])
        if isinstance(decision, SplitBeams):
            beams, system = decision.beams, self.system.with_split(decision.power_split)
        else:
            beams, system = decision, self.system.suited_to(scene.path_gains)
        achieved = physics.measure(system, scene.channels, target, slope_energy, beams, errors.get("channels"))
        rates = achieved.rates
        sum_rate = rates.sum(-1)
        return {
            "mean_rate": sum_rate / self.shape[0],
            "sum_rate": sum_rate,
            "min_sinr_db": to_db(least(achieved.sinr) + TINY),
            "min_harvest_w": least(achieved.harvested_w),
            "angle_rmse_deg": achieved.angle_rmse_deg,
            "tx_power_w": energy(beams.reshape(*beams.shape[:-2], -1)),
            "beams": beams,
            "sinr": achieved.sinr,
            "rates": rates,
            "harvested_w": achieved.harvested_w,
            "fisher": achieved.fisher,
        }

    def advance(self, scene: Scene, outcome: Outcome, rng: Random) -> None:
        """Remember the beams, and let the channels fade."""
        scene.beams = outcome["beams"]
        if self.config.correlation < 1:
            scene.channels = self.channel_model.next_channels(self.config, scene, rng)
            scene.shown = self.view.of_scene(scene.channels, scene.path_gains, scene.target)

    def render(self, episode: Episodes, info: dict[str, Any]) -> np.ndarray:
        """The beam pattern, and the margin of each constraint."""
        from gym_iscpt.rendering import draw  # matplotlib loads only when it is needed

        return draw(episode, info)

    def beam_pattern(self, episode: Episodes) -> BeamPattern | None:
        """The power of all beams together, with the devices and the target."""
        return None if episode.scene.beams is None else total_pattern(self.config, episode.scene)

    @classmethod
    def scaled_thresholds(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """``gym_iscpt.scaled_thresholds`` at the power and the sizes among ``arguments``."""
        sizes = ("max_power_dbm", "num_antennas", "num_devices")
        return scaled_thresholds(**{name: arguments[name] for name in sizes if name in arguments})

    def problem(self, episodes: Episodes, row: int = 0) -> Problem:
        """What is known of the coming slot of one episode, for the solvers."""
        scene, index = episodes.scene, () if episodes.backend.single else row
        channels, gains, angle = (to_numpy(x)[index] for x in (scene.channels, scene.path_gains, scene.target_angle))
        return Problem(self.config, channels.copy(), gains.copy(), float(angle))

    def encode(self, beams: np.ndarray, power_split: Array = None, analog: np.ndarray | None = None) -> np.ndarray:
        """The action that gives ``beams`` (..., K, Nt). Raises ``ValueError`` if the action map has none.

        :param power_split: ρ (..., K), if the action sets it. The default is an even split.
        :param analog: the phase shifters (..., chains, Nt) of hybrid beams.
        """
        beams = np.asarray(beams)
        if beams.shape[-2:] != self.shape or not np.isfinite(beams).all():
            raise ValueError(f"Expected finite beams of shape {self.shape}, got shape {beams.shape}")
        return self.layout.encode(beams.astype(complex), power_split, analog).astype(np.float32)
