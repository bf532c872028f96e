"""A share of outcomes, with its interval."""

import math

Z_90 = 1.645


def wilson(mean: float, count: float) -> tuple[float, float]:
    """The 90% interval of the mean of `count` outcomes between 0 and 1."""
    prior = Z_90**2 / count
    centre = (mean + prior / 2) / (1 + prior)
    half = math.sqrt(prior * mean * (1 - mean) + prior**2 / 4) / (1 + prior)
    return centre - half, centre + half
