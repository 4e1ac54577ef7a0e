"""Naive Bayes on chosen pixels, in floating point: the reference for the θ core."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codifference.golden.fast.compiled import compiled
from codifference.golden.theta_model import ThetaModel
from codifference.support.arrays import Floats, Indices
from codifference.support.threads import for_each
from codifference.vision.patches.stacks import Patches, as_patches

# Lifts a value that rounding left just under a bin's edge. Integers are 2^-16 or more from the
# edge above them, so their bins stay exact.
_NUDGE = 2.0**-17
# Patches binned together, and the pixels that are worth handing to a thread.
_BLOCK = 128
_SHARE = 1 << 19


def log_odds(model: ThetaModel, patches: ArrayLike) -> Floats:
    """ln P(class | patch) − ln P(first class | patch), as (n, classes)."""
    return _score(model, patches)[0]


def predict(model: ThetaModel, patches: ArrayLike) -> Indices:
    """Each patch's likeliest class, as an index into `model.classes`. Ties go to the first."""
    return _score(model, patches)[1]


def probabilities(odds: Floats) -> Floats:
    """P(class | patch) from `log_odds`. Like all naive Bayes, it errs towards 0 and 1."""
    weights = np.exp(odds - odds.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def bin_pixels(patches: Patches, centres: Indices, bins: int) -> NDArray[np.uint8]:
    """The bin of each centre, (n, centres), with each patch normalised over the centres alone."""
    binned = np.empty((len(patches), len(centres)), np.uint8)
    _bin_all(_rows(patches), centres.astype(np.uint32), bins, binned)
    return binned


def histograms(binned: NDArray[np.uint8], bins: int) -> NDArray[np.int32]:
    """How many patches put each centre in each bin: (centres, bins)."""
    counts = np.zeros((binned.shape[1], bins), np.int32)
    _count(binned, counts)
    return counts


def _score(model: ThetaModel, patches: ArrayLike) -> tuple[Floats, Indices]:
    rows = _rows(as_patches(patches, model.size))
    odds = np.zeros((len(rows), len(model.classes)))
    labels = np.zeros(len(rows), np.intp)
    centres = model.centres.astype(np.uint32)
    ratios, priors = model.log_ratios, model.prior_ratios
    step = max(_BLOCK, _SHARE // len(centres))
    shares = [slice(start, start + step) for start in range(0, len(rows), step)]
    for_each(lambda at: _score_all(rows[at], centres, ratios, priors, odds[at], labels[at]), shares)
    return odds, labels


def _rows(patches: Patches) -> NDArray[Any]:
    rows = patches.reshape(len(patches), -1)
    # As mapped files are, so that one compiled version serves both.
    rows.flags.writeable = False
    return rows


@compiled
def _bin_block(
    rows: NDArray[Any], centres: NDArray[Any], bins: int, values: Any, binned: Any, work: Floats
) -> None:
    """Fill `binned[centre, patch]`. Inner loops run over patches, so few centres vectorise too."""
    count = len(rows)
    for patch in range(count):
        for index in range(len(centres)):
            values[index, patch] = rows[patch, centres[index]]
    low, high = values[-2], values[-1]
    for patch in range(_BLOCK):
        low[patch] = high[patch] = values[0, patch]
    for index in range(1, len(centres)):
        for patch in range(count):
            low[patch] = min(low[patch], values[index, patch])
            high[patch] = max(high[patch], values[index, patch])
    scale, offset = work[0], work[1]
    for patch in range(count):
        span = np.float64(high[patch]) - low[patch]
        scale[patch] = bins / span if span else 0.0
        offset[patch] = _NUDGE if span else bins
    for index in range(len(centres)):
        for patch in range(count):
            level = (np.float64(values[index, patch]) - low[patch]) * scale[patch] + offset[patch]
            binned[index, patch] = min(np.int32(level), np.int32(bins - 1))


@compiled
def _bin_all(rows: NDArray[Any], centres: NDArray[Any], bins: int, binned: NDArray[Any]) -> None:
    values = np.zeros((len(centres) + 2, _BLOCK), rows.dtype)
    block = np.empty((len(centres), _BLOCK), np.uint8)
    work = np.empty((2, _BLOCK))
    for start in range(0, len(rows), _BLOCK):
        part = rows[start : start + _BLOCK]
        _bin_block(part, centres, bins, values, block, work)
        for patch in range(len(part)):
            for index in range(len(centres)):
                binned[start + patch, index] = block[index, patch]


@compiled
def _count(binned: NDArray[Any], counts: NDArray[Any]) -> None:
    for patch in range(binned.shape[0]):
        for index in range(binned.shape[1]):
            counts[index, binned[patch, index]] += 1


@compiled
def _score_all(
    rows: NDArray[Any],
    centres: NDArray[Any],
    ratios: Floats,
    priors: Floats,
    odds: Floats,
    labels: Indices,
) -> None:
    values = np.zeros((len(centres) + 2, _BLOCK), rows.dtype)
    binned = np.empty((len(centres), _BLOCK), np.uint8)
    work = np.empty((2, _BLOCK))
    for start in range(0, len(rows), _BLOCK):
        part = rows[start : start + _BLOCK]
        _bin_block(part, centres, ratios.shape[2], values, binned, work)
        totals, best = work[0], work[1]
        best[:] = 0
        for rival in range(len(priors)):
            totals[:] = priors[rival]
            for index in range(len(centres)):
                for patch in range(len(part)):
                    totals[patch] += ratios[rival, index, binned[index, patch]]
            for patch in range(len(part)):
                odds[start + patch, rival + 1] = totals[patch]
                wins = totals[patch] > best[patch]
                labels[start + patch] = rival + 1 if wins else labels[start + patch]
                best[patch] = max(best[patch], totals[patch])
