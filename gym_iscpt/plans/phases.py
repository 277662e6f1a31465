"""Beams of constant modulus from a plan.

Keeping only the phases halves the amplitude of a beam's weaker part, so sensing that is spread over all beams costs
twice its power. Here one beam, the carrier, turns towards the target, and the others only lean to it. Each device is
tried as the carrier, at several turns. The powers are set last, from what the finished beams really deliver.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_iscpt.beams import constant_modulus
from gym_iscpt.plans import plan as plans
from gym_iscpt.plans.carrier import choose_carrier
from gym_iscpt.plans.powers import SMALL, Wishes, information, shared_out
from gym_iscpt.plans.scene import Directions, Scene
from radio_gym.arrays import Array, like, namespace, to_numpy
from radio_gym.phy.precoding import phases_of, unit

_LEAN, _LEAN_STEP = 1.2, 0.25
"""A beam's response at the target is cheap to raise by so many times itself. A plan of 1 makes that e^0.25 more."""
_NULLING_ROUNDS = 5
_REACHED, _HOPELESS = 0.995, 0.7
"""Softer nulls are tried between these shares of a threshold. They spare about a tenth of the power, but cost rate."""
_LEAKS, _MOST_LEAK = (0.25, 0.5, 0.85), 0.95
"""They let through these shares of the amplitude that a device can bear."""
_POWER_ROUNDS = 3
"""Interference and the echo's information each depend a little on the powers that they determine."""


class Phases(NamedTuple):
    """Beams of constant modulus, and what a unit of each one's power delivers. All have a leading batch axis."""

    entries: Array
    """(batch, K, Nt), of modulus 1."""
    carrier: Array
    """(batch, K): 1 for the carrier, and 0 for the others."""
    heard: Array
    """(batch, K, K): the power that device k gets of beam j."""
    echoes: Array
    """(batch, K, 2): the responses at a and ȧ."""


def phases_for(scene: Scene, plan: Array) -> Phases:
    """The phases of a plan (batch, K, PLAN_SIZE). Where the thresholds are just out of reach, the nulls give way."""
    softness = plans.softness(plan)
    phases = _phases(scene, plan, softness)
    merits, reached, bearable = _appraisal(scene, plan, phases)
    hard = np.flatnonzero((reached < _REACHED) & (reached > _HOPELESS))
    if not len(hard):
        return phases
    rows = np.tile(hard, len(_LEAKS))
    # A regularisation of λ lets λ/(1 + λ) of the amplitude through.
    leaks = np.minimum(np.repeat(_LEAKS, len(hard))[:, None] * bearable[rows], _MOST_LEAK)
    some, their_plans = scene.with_each(lambda array: array[rows]), plan[rows]
    softer = _phases(some, their_plans, softness[rows] + like(leaks / (1 - leaks), plan))
    softer_merits = _appraisal(some, their_plans, softer)[0].reshape(len(_LEAKS), -1)
    chosen, better = np.arange(len(plan)), softer_merits.max(0) > merits[hard]
    chosen[hard[better]] = (len(plan) + softer_merits.argmax(0) * len(hard) + np.arange(len(hard)))[better]
    return Phases._make(namespace(plan).concat(pair, axis=0)[chosen] for pair in zip(phases, softer, strict=True))


def powers_for(scene: Scene, plan: Array, phases: Phases) -> Array:
    """Shares (batch, K) that meet the thresholds with the plan's margins, and otherwise follow its powers."""
    wishes, gains = Wishes(scene, plan), phases.heard.diagonal(0, -2, -1)
    powers = wishes.shares + phases.carrier
    for count in range(_POWER_ROUNDS):
        floors = wishes.floors(gains, _interference(phases, powers) if count else 0.0)
        sensing = information(phases.echoes[..., 0], phases.echoes[..., 1], powers)
        powers = shared_out(wishes.shares, floors, sensing, wishes.sensing)
    return powers


def _phases(scene: Scene, plan: Array, softness: Array) -> Phases:
    xp, directions = namespace(plan), Directions(scene, softness)
    lean = _LEAN * xp.exp(_LEAN_STEP * plans.bounded(plan[..., plans.DIRECT : plans.SLOPE + 1]))
    own = directions.serving + (lean * directions.echoes) @ directions.sensing
    aimed = unit(directions.sensing[..., :1, :]) * phases_of(directions.echoes[..., :1])
    # The choice is the best one, so a gradient through it would add little.
    choice = choose_carrier(scene.with_each(to_numpy), *map(to_numpy, (own, directions.serving, aimed, plan)))
    carrier, turn = (like(each, plan)[..., None] for each in choice)
    beams = xp.where(carrier > 0, xp.cos(turn) * directions.serving + xp.sin(turn) * aimed, own)
    entries = constant_modulus(beams, scene.channels, _NULLING_ROUNDS)
    heard, antennas = scene.channels @ entries.conj().mT, entries.shape[-1]
    echoes = scene.echoes(entries) / math.sqrt(antennas)
    return Phases(entries, carrier[..., 0], (heard * heard.conj()).real / antennas, echoes)


def _interference(phases: Phases, powers: Array) -> Array:
    return (phases.heard @ powers[..., None])[..., 0] - phases.heard.diagonal(0, -2, -1) * powers


def _appraisal(scene: Scene, plan: Array, phases: Phases) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The merit (batch,), the least share reached of a threshold (batch,), and what each device bears (batch, K).

    That is the share of the other beams' amplitude that its null could let through, before its SINR fails.
    """
    scene, plan, phases = scene.with_each(to_numpy), to_numpy(plan), Phases._make(map(to_numpy, phases))
    powers = powers_for(scene, plan, phases)
    wishes, gains, interference = Wishes(scene, plan), phases.heard.diagonal(0, -2, -1), _interference(phases, powers)
    sensing = information(phases.echoes[..., 0], phases.echoes[..., 1], powers)
    reached = ((powers + SMALL) / (wishes.floors(gains, interference) + SMALL)).min(-1)
    signals = powers * gains
    unnulled = _interference(phases._replace(heard=abs(scene.channels @ scene.channels.conj().mT) ** 2), powers)
    bearable = np.sqrt(signals / np.maximum(scene.min_sinr * unnulled, signals + SMALL))
    return wishes.merit(powers, gains, sensing, interference), reached, bearable
