"""The part of the array API that the physics needs, for plain floats."""

from math import exp, expm1, log, log1p, log10, sqrt

__all__ = ["exp", "expm1", "log", "log1p", "log10", "maximum", "minimum", "sqrt", "where"]


# These take half the time of the built-in min and max, which a step would call a dozen times.
def minimum(a: float, b: float) -> float:
    return a if a < b else b


def maximum(a: float, b: float) -> float:
    return a if a > b else b


def where(condition: bool, a: float, b: float) -> float:
    return a if condition else b
