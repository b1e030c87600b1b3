"""How far a measured rate may be from the true one."""

import math

_Z_95 = 1.96


def wilson(rate: float, size: float, z: float = _Z_95) -> tuple[float, float]:
    """Wilson's interval, which stays honest in small samples and at rates near 0 or 1."""
    pull = z**2 / size
    centre, reach = rate + pull / 2, math.sqrt(max(0.0, pull * rate * (1 - rate)) + pull**2 / 4)
    return max(0.0, (centre - reach) / (1 + pull)), min(1.0, (centre + reach) / (1 + pull))
