"""From the scores of good pictures to a threshold, and how far to trust it."""

from collections.abc import Iterable, Mapping
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.network.fitness import Limits
from codifference.support.arrays import Floats, Integers
from codifference.support.errors import InputError
from codifference.support.text import counted

FALSE_ALARMS = 0.02
CONFIDENCE = 0.95
# The usual spread of a tail counts for as much as so many scores.
_PRIOR = 6
# Limits lie this far outside the frames that were seen, in steps of 1/16 octave.
_MARGINS = {"brightness": 8, "sharpness": 8}
# Up to this share of frames are strays, if a gap of so many steps parts them from the rest.
_STRAYS, _GAP = 0.1, 24
# The coordinates of a white frame's brightness, and of a flat one's sharpness.
_WHITE, _FLAT = 63, -64


class FalseAlarms(NamedTuple):
    """Of so many good `pictures`, so many were `rejected`."""

    rejected: int
    pictures: int

    @property
    def share(self) -> float:
        return self.rejected / self.pictures

    @property
    def bound(self) -> float:
        """Clopper and Pearson's upper limit on the share, for independent pictures like these."""
        from scipy.special import betaincinv

        passed = self.pictures - self.rejected
        return float(betaincinv(self.rejected + 1, passed, CONFIDENCE)) if passed else 1.0

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"bound": self.bound}

    def summary(self, noun: str = "good picture") -> str:
        return (
            f"it rejects {self.rejected} of {counted(self.pictures, noun)} ({self.share:.1%}); "
            f"of others like them, at most {self.bound:.1%}, with {CONFIDENCE:.0%} confidence"
        )


def check_false_alarms(share: float) -> float:
    if not 0 < share <= 0.5:
        raise InputError(f"false_alarms must be a share over 0 and at most 0.5, not {share}")
    return share


def picture_score(scores: Integers, least_cells: int) -> float:
    """The highest threshold at which these cells raise the alarm."""
    cells = np.ravel(scores)
    if len(cells) < least_cells:
        return -np.inf
    return float(np.partition(cells, -least_cells)[-least_cells])


def rare_score(scores: ArrayLike, share: float, usual_spread: float) -> float:
    """What the score of another good picture passes with a chance of `share`.

    That is the score of rank (n + 1)(1 - share). Where there are too few for that, the highest is
    extended along an exponential tail. Its spread is that of the top third, and the fewer those are
    the nearer it is to `usual_spread`.
    """
    ranked = np.sort(np.ravel(scores))
    count = len(ranked)
    rank = ceil(round((count + 1) * (1 - share), 9))
    if rank <= count:
        return float(ranked[rank - 1])
    tail = ranked[-max(3, count // 3) :]
    spread = ((tail - tail[0]).sum() + _PRIOR * usual_spread) / (len(tail) - 1 + _PRIOR)
    return float(ranked[-1] + spread * log(1 / (share * (count + 1))))


def limits_around(seen: Iterable[Mapping[str, float]]) -> Limits:
    """A margin around the measures of some frames, which stops short of white and of flat.

    A few frames far from all the others, such as a film's black first one, are left outside.
    """
    frames = list(seen)
    limits = {}
    for measure in frames[0]:
        values = _without_strays(np.sort([frame[measure] for frame in frames]))
        least, greatest, margin = int(np.floor(min(values))), ceil(max(values)), _MARGINS[measure]
        low, high = max(least - margin, min(least, _FLAT + 1)), greatest + margin
        if measure == "brightness":
            high = min(high, max(greatest, _WHITE - 1))
        limits[measure] = (low, min(high, 127))
    return limits


def _without_strays(ranked: Floats) -> Floats:
    starts = np.flatnonzero(np.diff(ranked) > _GAP) + 1
    first = starts[starts <= _STRAYS * len(ranked)].max(initial=0)
    return ranked[first : starts[starts >= (1 - _STRAYS) * len(ranked)].min(initial=len(ranked))]
