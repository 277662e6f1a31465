"""From a scene and a plan (batch, K, PLAN_SIZE) to the env's action, on NumPy arrays or torch tensors."""

from collections.abc import Callable

from gym_iscpt import beams as beam_math
from gym_iscpt.plans import digital
from gym_iscpt.plans.phases import phases_for, powers_for
from gym_iscpt.plans.plan import POWER, bounded, softness
from gym_iscpt.plans.scene import Directions, Scene
from radio_gym.arrays import Array, namespace
from radio_gym.phy.precoding import energy, with_powers

Revision = Callable[[Array], Array]
"""From the beams (..., K, Nt) that a plan gives at first, to a change in that plan."""

VERSION = 3
"""Weights suit the composer that they were trained with, and are saved with its version. Version 1 made digital beams
for the Euler action too, and projected them. Version 2 did not balance the leans of constant-modulus beams,
and its digital beams could fall short of the sensing threshold."""

_PROJECTION_ROUNDS = 7
_LEAST_EULER_SHARE = 1e-3
"""Of an equal share. The Euler action's logits reach no further down."""


def searches(action_mode: str, version: int) -> bool:
    """Whether the composer fits its beams to the thresholds itself, and so takes no revision."""
    return action_mode == "euler" and version > 1


def action(
    scene: Scene, plan: Array, action_mode: str, revise: Revision | None = None, version: int = VERSION
) -> Array:
    """The ``"digital"`` or the ``"euler"`` action, (batch, size)."""

    def change(tried: Array) -> Array:
        return revise(tried) if revise else 0 * plan

    if searches(action_mode, version):
        phases = phases_for(scene, plan, version)
        return beam_math.euler_action(phases.entries, beam_math.euler_logits(powers_for(scene, plan, phases)))
    directions, exact = Directions(scene, softness(plan)), version > 2
    beams, serving_power = digital.compose(scene, directions, plan, exact=exact)
    if action_mode == "digital":
        revised = digital.compose(scene, directions, plan + change(beams), serving_power, exact)[0]
        return beam_math.digital_action(revised)
    xp, powers = namespace(plan), energy(beams)
    entries = beam_math.constant_modulus(beams, xp.concat([scene.channels, scene.target], axis=-2), _PROJECTION_ROUNDS)
    logits = xp.log(scene.num_devices * powers + _LEAST_EULER_SHARE) + change(with_powers(entries, powers))[..., POWER]
    return beam_math.euler_action(entries, bounded(logits, beam_math.LOGIT_SCALE))
