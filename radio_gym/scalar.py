"""The array functions for plain floats: NumPy's, with quicker ones in place of those that a step calls most."""

import math

import numpy as np

globals().update({name: value for name, value in vars(np).items() if not name.startswith("_")})

exp, expm1, log, log1p, log10, sqrt = math.exp, math.expm1, math.log, math.log1p, math.log10, math.sqrt


def minimum(a: float, b: float) -> float:
    """The lesser of two, in half the time of the built-in ``min``."""
    return a if a < b else b


def maximum(a: float, b: float) -> float:
    """The greater of two."""
    return a if a > b else b


def where(condition: bool, a: float, b: float) -> float:
    """``a`` if the condition holds, and otherwise ``b``."""
    return a if condition else b
