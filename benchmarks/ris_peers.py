"""`search` on RIS-v0 beside two methods that are written for that model, at equal quality. It needs pymanopt.

Each peer adds random starts until its mean rate is within 0.1% of that of `search`, or it has had 16.
"""

import timing  # isort: skip

import sys
import time
from pathlib import Path

import numpy as np
import pymanopt
import torch  # noqa: F401  (search loads it, and that second is no draw's)
from pymanopt.manifolds import ComplexCircle, Product, Sphere
from pymanopt.optimizers import ConjugateGradient

sys.path.append(str(Path(__file__).parent.parent / "examples/ris"))

import gym_ris  # noqa: F401

from radio_gym import streams
from radio_gym.references import SEARCH
from radio_gym.registry import make_task

DRAWS, MOST_STARTS, EQUAL = 100, 16, 0.999
SETTLED = 1e-5
"""A start ends when an iteration adds less than this share of the rate."""
MOST_ITERATIONS = 500
PHASE_STEP, FLAT = 100, 2e-3
"""For pymanopt: a phase matters far less than a beam, so it takes longer steps; and the slope at which a start ends."""


def heard(direct, from_surface, to_surface, shifts, beams):
    """The channels (user, antenna), what user k hears of beam j, and each user's noise and interference."""
    channels = direct + (from_surface * shifts[..., None, :]) @ to_surface
    responses = channels @ beams.mT
    own = np.diagonal(responses, 0, -2, -1)
    return channels, responses, own, (abs(responses) ** 2).sum(-1) - abs(own) ** 2 + 1


def unit(beams):
    """The whole power of the default RIS-v0 is 1."""
    return beams / np.linalg.norm(beams, axis=(-2, -1), keepdims=True)


def alternating_wmmse(links, weights, shifts, beams):
    """All draws at once. The beams have a closed form, and the phases take a majorisation step on the same MSE."""
    rates, going = np.zeros(len(weights)), np.arange(len(weights))
    for _ in range(MOST_ITERATIONS):
        direct, from_surface, to_surface = now = [each[going] for each in links]
        channels, _, own, noise = heard(*now, shifts, beams)
        sinr, before = abs(own) ** 2 / noise, rates[going]
        rates[going] = (weights[going] * np.log1p(sinr)).sum(-1)
        root = np.sqrt(weights[going] * (1 + sinr))
        scale = (root * own.conj() / (noise + abs(own) ** 2))[..., None]
        wanted, scaled = root[..., None] * np.eye(root.shape[-1]), scale * channels
        load = (abs(scale) ** 2).sum(1, keepdims=True) * np.eye(channels.shape[-1])
        beams = np.linalg.solve(scaled.conj().mT @ scaled + load, scaled.conj().mT @ wanted).mT
        scale, beams = scale * np.linalg.norm(beams, axis=(1, 2), keepdims=True), unit(beams)
        left, right = scale * from_surface, to_surface @ beams.mT
        errors = scale * direct @ beams.mT + (left * shifts[:, None]) @ right - wanted
        slope = (left.conj() * (errors @ right.conj().mT)).sum(1)
        curvature = ((abs(left) ** 2).sum(1) * (abs(right) ** 2).sum(2)).sum(1, keepdims=True)
        shifts = np.exp(1j * np.angle(shifts - slope / curvature))
        keep = rates[going] - before > SETTLED * before
        if not keep.any():
            break
        going, shifts, beams = going[keep], shifts[keep], beams[keep]
    return rates


def conjugate_gradient(links, weights, shifts, beams):
    """A draw at a time, as pymanopt works, on the phases and the beams together, with the gradient in closed form."""
    draws = zip(zip(*links, strict=True), weights, shifts, beams, strict=True)
    return np.array([one_conjugate_gradient(*draw) for draw in draws])


def one_conjugate_gradient(links, weights, first_shifts, first_beams):
    manifold = Product([ComplexCircle(len(first_shifts)), Sphere(*first_beams.view(float).shape)])

    @pymanopt.function.numpy(manifold)
    def cost(shifts, parts):
        *_, own, noise = heard(*links, shifts, parts.view(complex))
        return -weights @ np.log1p(abs(own) ** 2 / noise)

    @pymanopt.function.numpy(manifold)
    def gradient(shifts, parts):
        beams = parts.view(complex)
        channels, responses, own, noise = heard(*links, shifts, beams)
        of_others = (1 - np.eye(len(own))) / noise[:, None]
        slope = -2 * weights[:, None] * responses * (1 / (noise + abs(own) ** 2)[:, None] - of_others)
        of_shifts = (links[1].conj() * (slope @ (links[2] @ beams.T).conj().T)).sum(0)
        return of_shifts, (slope.T @ channels.conj()).view(float)

    def precondition(point, slope):
        return type(slope)([PHASE_STEP * slope[0], slope[1]])

    optimizer = ConjugateGradient(verbosity=0, max_iterations=MOST_ITERATIONS, min_gradient_norm=FLAT)
    problem = pymanopt.Problem(manifold, cost, euclidean_gradient=gradient, preconditioner=precondition)
    return -optimizer.run(problem, initial_point=[first_shifts, first_beams.view(float)]).cost


def rows():
    task = make_task("RIS-v0", split="test", horizon=1)
    start = time.process_time()
    ours = SEARCH.play(task, range(DRAWS)).prod(-1).mean()
    our_ms = 1e3 * (time.process_time() - start) / DRAWS
    yield "`search`", "", f"{ours:.4f}", f"{our_ms:.0f}", ""
    scene = task.start(streams.as_keys(range(DRAWS))).scene
    links = scene.direct, scene.from_surface, scene.to_surface
    for name, peer in {"Alternating WMMSE": alternating_wmmse, "pymanopt": conjugate_gradient}.items():
        rng, best, start, starts = np.random.default_rng(0), np.zeros(DRAWS), time.process_time(), 0
        while best.mean() < EQUAL * ours and starts < MOST_STARTS:
            shifts = np.exp(2j * np.pi * rng.random(scene.to_surface.shape[:2]))
            beams = unit(rng.standard_normal((*scene.direct.shape, 2)).view(complex)[..., 0])
            best, starts = np.maximum(best, peer(links, scene.weights, shifts, beams)), starts + 1
        ms = 1e3 * (time.process_time() - start) / DRAWS
        yield name, starts, f"{best.mean():.4f}", f"{ms:.0f}", f"{ms / our_ms:.2f}"


if __name__ == "__main__":
    timing.publish("ris peers", ["Method", "Starts", "Mean nats", "ms a draw", "Over the time of `search`"], rows())
