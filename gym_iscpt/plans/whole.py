"""The whole action from a plan: the beams, and any power level and power splits.

Neither needs an entry of its own in the plan. The level follows the mean of its powers, which the shares ignore.
Each split is the highest that leaves the device its harvest.
"""

from gym_iscpt.actions import SPLIT_RANGE, ActionLayout, stock_map
from gym_iscpt.config import ISCPTConfig
from gym_iscpt.physics import EVEN_SPLIT, echo_information
from gym_iscpt.plans import composer, hybrid
from gym_iscpt.plans.plan import HARVEST_MARGIN, MARGIN_STEP, POWER, bounded
from gym_iscpt.plans.scene import PLANNED_SPLIT, Scene
from radio_gym.arrays import Array, least, namespace
from radio_gym.phy.precoding import energy, received_powers

_LEVEL_STEP = 0.5
"""A mean of 1 in the plan's powers raises the level by e^0.5."""
_THRIFTY_SHARE = 0.15
"""With no thresholds, energy efficiency is best where the amplifier draws about this share of the circuit power."""
_SPLIT_DEVIATIONS = 3.5
"""A split leaves room for the received amplitude to fall by so many deviations of the channel's error."""
_SMALL = 1e-9


class WholeComposer:
    """Composes for the action of one system."""

    def __init__(self, config: ISCPTConfig) -> None:
        self._config, self._map = config, stock_map(config)
        self._layout = ActionLayout(config, self._map)
        self._thrifty = _THRIFTY_SHARE * config.circuit_power_w * config.amplifier_efficiency / config.max_power_w
        self.size = self._layout.size

    def action(
        self, scene: Scene, plan: Array, revise: composer.Revision | None = None, version: int = composer.VERSION
    ) -> Array:
        """The env's action (batch, size), for a plan (batch, K, PLAN_SIZE)."""
        config = self._config
        share = self._planned_share(scene, plan) if config.chooses_power else None
        seen = scene if share is None else scene.at_power(share)
        if config.num_rf_chains:
            action = hybrid.action(seen, plan, config.num_rf_chains, config.phase_bits, revise, version)
        else:
            action = composer.action(seen, plan, config.action_mode, revise, version)
        if share is None and not config.chooses_split:
            return action
        beams = self._map.decode(config, None, action) * config.max_power_w**-0.5  # type: ignore[arg-type]
        if share is not None:
            share = _at_most_one(namespace(plan).maximum(share, _needed_share(scene, plan, beams)))
            seen = scene.at_power(share)
        return self._layout.join(action, share, _splits(seen, beams) if config.chooses_split else None)

    def _planned_share(self, scene: Scene, plan: Array) -> Array:
        """(batch, 1): of the budget. At a plan of zeros, a little more than the needs add up to."""
        needs = scene.harvest_need.sum(-1)[..., None] + scene.sensing_need + self._thrifty
        level = namespace(plan).exp(_LEVEL_STEP * bounded(plan[..., POWER].mean(-1)))
        return _at_most_one(_at_most_one(needs) * level[..., None])


def _at_most_one(share: Array) -> Array:
    return namespace(share).minimum(share, 1.0)


def _needed_share(scene: Scene, plan: Array, beams: Array) -> Array:
    """(batch, 1): the least share of the budget at which ``beams`` of total power 1 meet the thresholds."""
    xp = namespace(plan)
    signal, interference = received_powers(scene.channels @ beams.conj().mT)
    margins = xp.exp(MARGIN_STEP * bounded(plan[..., HARVEST_MARGIN]))
    spare = xp.maximum(signal - scene.min_sinr * (interference + scene.error), _SMALL)
    needs = [
        scene.harvest_need * margins / (signal + interference + _SMALL),
        scene.min_sinr * (scene.noise - scene.error) / spare,
        scene.sensing_need / (echo_information(scene.echoes(beams).mT)[..., None] + _SMALL),
    ]
    return -least(-xp.concat(needs, axis=-1))[..., None]


def _splits(scene: Scene, beams: Array) -> Array:
    """(batch, K): the highest ρ at which each device still harvests enough of ``beams``, of total power 1."""
    xp = namespace(scene.noise)
    amplitude = (energy(scene.channels @ beams.conj().mT) + _SMALL) ** 0.5
    received = xp.maximum(amplitude - _SPLIT_DEVIATIONS * (scene.error / 2) ** 0.5, _SMALL) ** 2
    antenna_noise = (scene.noise - scene.error) / (1 + 1 / EVEN_SPLIT)
    harvested = (1 - PLANNED_SPLIT) * (scene.harvest_need + antenna_noise) / (received + antenna_noise)
    return (1 - harvested * (scene.harvest_need > 0)).clip(*SPLIT_RANGE)
