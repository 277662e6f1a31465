"""Solving a cvxpy problem so that the answer depends on the problem alone."""

import warnings
from collections.abc import Iterator
from typing import Any

_STEP_FRACTIONS = (0.99, 0.8, 0.6)
"""Clarabel now and then stalls on exponential cones; shorter steps get it through."""


def attempts(problem: Any) -> Iterator[float]:
    """Solve a ``cvxpy.Problem`` with Clarabel, and again with shorter steps for as long as the caller asks.

    Each item is the optimal value, and the problem's variables then hold that attempt's solution. It may be
    inaccurate, so check it. There are no items if the problem is infeasible, or if every attempt fails.
    """
    import cvxpy as cp  # it takes a second to load

    for fraction in _STEP_FRACTIONS:
        try:
            with warnings.catch_warnings(action="ignore"):
                problem.solve(cp.CLARABEL, warm_start=False, max_step_fraction=fraction, max_threads=1)
        except cp.SolverError:
            continue
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            yield float(problem.solution.opt_val)
        elif problem.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
            return
