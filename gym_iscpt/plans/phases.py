"""Beams of constant modulus from a plan.

Keeping only the phases halves the amplitude of a beam's weaker part, so sensing that is spread over all beams costs
twice its power. Here one beam, the carrier, turns towards the target, and the others only lean to it. Each device is
tried as the carrier, at several turns. The leans are then balanced against that turn. The powers are set last, from
what the finished beams really deliver.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_iscpt.beams import constant_modulus
from gym_iscpt.plans import plan as plans
from gym_iscpt.plans.leans import balanced_leans, first_leans
from gym_iscpt.plans.powers import SMALL, Wishes, information, shared_out
from gym_iscpt.plans.scene import Directions, Scene
from radio_gym.arrays import Array, like, namespace, to_numpy

_NULLING_ROUNDS = 5
_BALANCING_ROUNDS = {2: 0, 3: 3}
"""For each version of the composer. These three add about 1% to the score, and two more would add 0.1%."""
_REACHED, _HOPELESS = 0.995, 0.7
"""Softer nulls are tried between these shares of a threshold. They spare about a tenth of the power, but cost rate."""
_LEAKS, _MOST_LEAK = {2: (0.25, 0.5, 0.85), 3: (0.12, 0.25, 0.4, 0.6, 0.85)}, 0.95
"""They let through these shares of the amplitude that a device can bear, for each version of the composer."""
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


class _Appraisal(NamedTuple):
    """How phases stand to the plan's wishes, in NumPy."""

    powers: np.ndarray
    """(batch, K)."""
    merit: np.ndarray
    """(batch,)."""
    reached: np.ndarray
    """(batch,): the least share that is reached of a threshold."""
    bearable: np.ndarray
    """(batch, K): the share of the other beams' amplitude that a null could let through, before the SINR fails."""


def phases_for(scene: Scene, plan: Array, version: int) -> Phases:
    """The phases of a plan (batch, K, PLAN_SIZE). Where the thresholds are just out of reach, the nulls give way."""
    softness, rounds, shares = plans.softness(plan), _BALANCING_ROUNDS[version], _LEAKS[version]
    phases, appraisal = _phases(scene, plan, softness, rounds)
    hard = np.flatnonzero((appraisal.reached < _REACHED) & (appraisal.reached > _HOPELESS))
    if not len(hard):
        return phases
    rows = np.tile(hard, len(shares))
    # A regularisation of λ lets λ/(1 + λ) of the amplitude through.
    leaks = np.minimum(np.repeat(shares, len(hard))[:, None] * appraisal.bearable[rows], _MOST_LEAK)
    some = scene.with_each(lambda array: array[rows])
    softer, theirs = _phases(some, plan[rows], softness[rows] + like(leaks / (1 - leaks), plan), rounds)
    softer_merits = theirs.merit.reshape(len(shares), -1)
    chosen, better = np.arange(len(plan)), softer_merits.max(0) > appraisal.merit[hard]
    chosen[hard[better]] = (len(plan) + softer_merits.argmax(0) * len(hard) + np.arange(len(hard)))[better]
    return _picked([phases, softer], chosen)


def powers_for(scene: Scene, plan: Array, phases: Phases) -> Array:
    """Shares (batch, K) that meet the thresholds with the plan's margins, and otherwise follow its powers."""
    wishes, gains = Wishes(scene, plan), phases.heard.diagonal(0, -2, -1)
    powers = wishes.shares + phases.carrier
    for count in range(_POWER_ROUNDS):
        floors = wishes.floors(gains, _interference(phases, powers) if count else 0.0)
        sensing = information(phases.echoes[..., 0], phases.echoes[..., 1], powers)
        powers = shared_out(wishes.shares, floors, sensing, wishes.sensing)
    return powers


def _phases(scene: Scene, plan: Array, softness: Array, rounds: int) -> tuple[Phases, _Appraisal]:
    """The best of the first beams and those of each round of balancing."""
    directions = Directions(scene, softness)
    carrier, leans = first_leans(scene, plan, directions)
    tried: list[Phases] = []
    appraisals: list[_Appraisal] = []
    for _ in range(1 + rounds):
        if tried:
            gains = tried[-1].heard.diagonal(0, -2, -1) / directions.kept
            present = (leans, carrier, appraisals[-1].powers, gains, tried[-1].echoes, directions.echoes)
            leans = like(balanced_leans(*map(to_numpy, present)), leans)
        tried.append(_projected(scene, directions.serving + leans @ directions.sensing, carrier))
        appraisals.append(_appraisal(scene, plan, tried[-1]))
    best = np.argmax([each.merit for each in appraisals], axis=0) * len(plan) + np.arange(len(plan))
    return _picked(tried, best), _picked(appraisals, best)


def _projected(scene: Scene, beams: Array, carrier: Array) -> Phases:
    entries = constant_modulus(beams, scene.channels, _NULLING_ROUNDS)
    heard, antennas = scene.channels @ entries.conj().mT, entries.shape[-1]
    return Phases(entries, carrier, (heard * heard.conj()).real / antennas, scene.echoes(entries) / math.sqrt(antennas))


def _picked[Batch: (Phases, _Appraisal)](batches: list[Batch], rows: np.ndarray) -> Batch:
    """Some rows of the batches, which are counted through."""
    return type(batches[0])(*(namespace(parts[0]).concat(parts, axis=0)[rows] for parts in zip(*batches, strict=True)))


def _interference(phases: Phases, powers: Array) -> Array:
    return (phases.heard @ powers[..., None])[..., 0] - phases.heard.diagonal(0, -2, -1) * powers


def _appraisal(scene: Scene, plan: Array, phases: Phases) -> _Appraisal:
    scene, plan, phases = scene.with_each(to_numpy), to_numpy(plan), Phases._make(map(to_numpy, phases))
    powers = powers_for(scene, plan, phases)
    wishes, gains, interference = Wishes(scene, plan), phases.heard.diagonal(0, -2, -1), _interference(phases, powers)
    sensing = information(phases.echoes[..., 0], phases.echoes[..., 1], powers)
    reached = ((powers + SMALL) / (wishes.floors(gains, interference) + SMALL)).min(-1)
    signals = powers * gains
    unnulled = _interference(phases._replace(heard=abs(scene.channels @ scene.channels.conj().mT) ** 2), powers)
    bearable = np.sqrt(signals / np.maximum(scene.min_sinr * unnulled, signals + SMALL))
    return _Appraisal(powers, wishes.merit(powers, gains, sensing, interference), reached, bearable)
