"""Solving a cvxpy problem so that the answer depends on the problem alone."""

import warnings
from collections.abc import Iterator
from typing import Any

_SETTINGS: tuple[dict[str, Any], ...] = (
    {"max_step_fraction": 0.99},
    {"max_step_fraction": 0.8},
    {"max_step_fraction": 0.6},
    {"min_switch_step_length": 1e-3},
    {"equilibrate_enable": False},
)
"""Clarabel now and then stalls on exponential cones. Shorter steps get it through, or else a later switch to its
fallback scaling, or leaving a well-scaled problem as it is."""


def attempts(problem: Any) -> Iterator[float]:
    """Solve a ``cvxpy.Problem`` with Clarabel, and again with other settings for as long as the caller asks.

    Each item is the optimal value, and the problem's variables then hold that attempt's solution. It may be
    inaccurate, so check it. There are no items if the problem is infeasible, or if every attempt fails.
    """
    import cvxpy as cp  # it takes a second to load

    for settings in _SETTINGS:
        try:
            with warnings.catch_warnings(action="ignore"):
                problem.solve(cp.CLARABEL, warm_start=False, max_threads=1, **settings)
        except cp.SolverError:
            continue
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            yield float(problem.solution.opt_val)
        elif problem.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
            return
