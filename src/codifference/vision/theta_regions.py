"""How a patch's pixels depend on each other, and the few that can stand for the rest.

After Smielik and Kuhnert, "Statistical Dependence of Pixel Intensities for Pattern Recognition".
Pixels are (x, y), or raster positions where there are many.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codifference.golden.fast.compiled import compiled
from codifference.support.arrays import Floats, Indices
from codifference.support.errors import InputError
from codifference.support.numbers import whole_number
from codifference.support.sizes import Size
from codifference.vision.patches.stacks import Patches, as_patches, patch_size

REACH = 6
OVERLAP = 3
TRIALS = 1000
MAX_REACH = 16
MAX_TRIALS = 100_000
# Values converted to float at a time, so that memory does not grow with the number of patches.
_CHUNK = 1 << 18


class Line(NamedTuple):
    """The least-squares line q = slope · p + intercept, and its R² = 1 − SSE/SST."""

    slope: float
    intercept: float
    r_squared: float


def pair_distribution(patches: ArrayLike, p: tuple[int, int], q: tuple[int, int]) -> Indices:
    """(256, 256): how many patches have each pair of values [at p, at q].

    16-bit patches are counted by their high bytes.
    """
    stack = as_patches(patches)
    if stack.dtype.kind != "u":
        raise InputError("a two-pixel distribution needs unsigned 8-bit or 16-bit integers")
    size = patch_size(stack)
    first, second = (
        stack[:, whole_number("y", y, 0, size.height - 1), whole_number("x", x, 0, size.width - 1)]
        >> (8 * stack.itemsize - 8)
        for x, y in (p, q)
    )
    return np.bincount(first.astype(np.intp) << 8 | second, minlength=1 << 16).reshape(256, 256)


def fit_line(distribution: ArrayLike) -> Line:
    """The line through a two-pixel distribution, by the definition.

    R² is 1 between two constant pixels, and 0 between a constant pixel and one that varies.
    """
    table = np.asarray(distribution)
    if table.ndim != 2 or not table.any() or table.min() < 0:
        raise InputError("a two-pixel distribution must be a table of counts, not all zero")
    p, q = np.nonzero(table)
    weights = table[p, q]
    mean = float(np.average(q, weights=weights))
    if not np.ptp(p) or not np.ptp(q):
        return Line(0.0, mean, float(np.ptp(p) == np.ptp(q)))
    slope, intercept = np.polyfit(p, q, 1, w=np.sqrt(weights))
    errors = weights @ (q - (slope * p + intercept)) ** 2
    return Line(float(slope), float(intercept), float(1 - errors / (weights @ (q - mean) ** 2)))


def r_squared_maps(patches: ArrayLike, reach: int = REACH) -> Floats:
    """R² between each pixel and those within `reach`: (height, width, 2·reach + 1, 2·reach + 1).

    Entry [y, x, reach + dy, reach + dx] pairs (x, y) with (x + dx, y + dy), and is NaN beyond the
    patch. It equals `fit_line` of their distribution, but is found as cov² / (var · var).
    """
    stack = as_patches(patches)
    reach = whole_number("reach", reach, 0, MAX_REACH)
    covariances = _covariances(stack, reach)
    own = covariances[:, :, reach, reach]
    others = _neighbourhoods(np.pad(own, reach, constant_values=np.nan), reach)
    own = own[:, :, None, None]
    with np.errstate(invalid="ignore"):
        ratios = (covariances / own) * (covariances / others)
    constant = ((own == 0) | (others == 0)) & ~np.isnan(others)
    # Rounded, so that an exact line has R² of exactly 1.
    return np.asarray(np.where(constant, own == others, ratios.round(12)))


@dataclass(frozen=True, eq=False)
class ThetaRegions:
    """The θ-region of every pixel: those within reach whose R² with it is θ or more."""

    size: Size
    # Region p is members[starts[p]:starts[p + 1]].
    starts: Indices
    members: Indices

    def __getitem__(self, centre: int) -> Indices:
        return self.members[self.starts[centre] : self.starts[centre + 1]]


@dataclass(frozen=True, eq=False)
class Cover:
    """Regions that barely overlap. Their centres, in raster order, stand for the patch."""

    regions: ThetaRegions
    centres: Indices

    @cached_property
    def owners(self) -> Indices:
        """(height, width): each pixel's region as an index into `centres`, or −1 for none."""
        owners = np.full(self.regions.size.pixels, -1)
        for index, centre in enumerate(self.centres):
            owners[self.regions[centre]] = index
        owners[self.centres] = range(len(self.centres))
        return owners.reshape(self.regions.size[::-1])

    @property
    def covered(self) -> int:
        return int((self.owners >= 0).sum())


def theta_regions(maps: Floats, theta: float) -> ThetaRegions:
    """The θ-regions of `r_squared_maps`."""
    height, width, span, _ = maps.shape
    inside = maps >= check_theta(theta)
    positions = np.arange(height * width).reshape(height, width)
    members = _neighbourhoods(np.pad(positions, span // 2), span // 2)[inside]
    return ThetaRegions(
        Size(width, height), np.append(0, inside.sum(axis=(2, 3)).cumsum()), members
    )


def find_cover(
    regions: ThetaRegions, *, overlap: int = OVERLAP, trials: int = TRIALS, seed: int = 0
) -> Cover:
    """The best of `trials` random covers: most pixels covered, then fewest regions.

    A trial takes regions in random order, each if it shares at most `overlap` pixels with those
    already taken, and adds at least one.
    """
    overlap = whole_number("overlap", overlap, 0, 1 << 16)
    random = np.random.default_rng(check_seed(seed))
    best, centres = (0, 0), np.empty(0, np.intp)
    for _ in range(whole_number("trials", trials, 1, MAX_TRIALS)):
        order = random.permutation(regions.size.pixels)
        covered, taken = _take_in_order(order, regions.starts, regions.members, overlap)
        if (covered, -taken) > best:
            best, centres = (covered, -taken), order[:taken]
    return Cover(regions, np.sort(centres))


def check_theta(theta: object) -> float:
    if isinstance(theta, bool) or not isinstance(theta, Real) or not 0 <= float(theta) <= 1:
        raise InputError(f"theta must be a number from 0 to 1, not {theta!r}")
    return float(theta)


def check_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, (1 << 32) - 1)


def _neighbourhoods(padded: NDArray[Any], reach: int) -> NDArray[Any]:
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2)


def _covariances(stack: Patches, reach: int) -> Floats:
    """n times the covariances, laid out as the maps are, and 0 beyond the patch."""
    count, height, width = stack.shape
    # A constant pixel must come to exactly 0, which subtracting a rounded mean would spoil.
    means = np.where(stack.min(axis=0) == stack.max(axis=0), stack[0], stack.mean(axis=0))
    sums = np.zeros((height, width, 2 * reach + 1, 2 * reach + 1))
    step = max(64, _CHUNK // (height * width))
    for start in range(0, count, step):
        deviations = np.ascontiguousarray(np.moveaxis(stack[start : start + step] - means, 0, 2))
        for dy, dx in itertools.product(range(reach + 1), range(-reach, reach + 1)):
            if (dy, dx) >= (0, 0) and dy < height and abs(dx) < width:
                here = np.s_[: height - dy, max(-dx, 0) : width - max(dx, 0)]
                there = np.s_[dy:, max(dx, 0) : width - max(-dx, 0)]
                products = np.vecdot(deviations[here], deviations[there])
                sums[*here, reach + dy, reach + dx] += products
                # The same pairs, seen from the other pixel.
                sums[*there, reach - dy, reach - dx] = sums[*here, reach + dy, reach + dx]
    return sums


@compiled
def _take_in_order(
    order: Indices, starts: Indices, members: Indices, overlap: int
) -> tuple[int, int]:
    """Pixels covered and regions taken. The centres taken are moved to the front of `order`.

    One pass is enough, since a region that does not fit now never will.
    """
    covered = np.zeros(len(order), np.uint8)
    total = taken = 0
    for centre in order:
        start, stop = starts[centre], starts[centre + 1]
        shared = 0
        for member in range(start, stop):
            shared += covered[members[member]]
            if shared > overlap:
                break
        if shared <= overlap and shared < stop - start:
            for member in range(start, stop):
                covered[members[member]] = 1
            total += stop - start - shared
            order[taken] = centre
            taken += 1
    return total, taken
