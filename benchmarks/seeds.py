"""Figures that differ from one seed of training to the next."""

from collections.abc import Sequence

import numpy as np

SEEDS = range(3)


def spread(values: Sequence[float], name: str) -> str:
    """The mean, with the least and the greatest, to as many digits as suit the figure's unit."""
    digits = 1 if name.endswith("%") else 0 if name.endswith(", s") else 3
    return "{:.{n}f} ({:.{n}f} to {:.{n}f})".format(
        np.mean(values), min(values), max(values), n=digits
    )
