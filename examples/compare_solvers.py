"""Solves one ISCPT draw with each solver, prints them side by side, and plots their beam patterns."""

from pathlib import Path

import gymnasium as gym
from matplotlib.figure import Figure

from gym_iscpt import solvers
from gym_iscpt.rendering import draw_pattern

env = gym.make("ISCPTDigital-v0", csi_error_variance=0).unwrapped
env.reset(seed=1)
problem = env.problem
methods = [
    solvers.sdr,
    solvers.phase_only,
    solvers.zero_forcing,
    solvers.wmmse,
    solvers.regularized_zf,
    solvers.maximum_ratio,
]

figure = Figure(figsize=(12, 8), layout="constrained")
print(f"{'solver':<16}{'status':<10}{'rate':>6}{'min SINR dB':>13}{'min harvest µW':>16}{'RMSE °':>8}")
for method, axes in zip(methods, figure.subplots(3, 2).flat, strict=True):
    solution = method(problem)
    info = env.step(env.encode(solution.beams))[4]
    print(
        f"{method.__name__:<16}{solution.status:<10}{info['mean_rate']:>6.2f}{info['min_sinr_db']:>13.1f}"
        f"{1e6 * info['min_harvest_w']:>16.2f}{info['angle_rmse_deg']:>8.3f}"
    )
    draw_pattern(axes, solution.beams, env.episode.scene.device_angles, problem.target_angle)
    axes.set_title(f"{method.__name__}: {info['mean_rate']:.2f} bit/s/Hz, {solution.status}")
print(f"{'upper_bound':<26}{solvers.upper_bound(problem).mean_rate:>6.2f}")

Path("output").mkdir(exist_ok=True)
figure.savefig("output/beam-patterns.png")
print("The plot is output/beam-patterns.png")
