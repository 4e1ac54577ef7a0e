"""Choosing the few pixels that tell the classes apart best.

A cover says which pixels are redundant, but not which are useful. This search asks the
classifier. Normalisation ties every pixel to the others, so each set is judged whole.
"""

from collections.abc import Sequence

import numpy as np

from codifference.support.arrays import Indices
from codifference.support.progress import track
from codifference.vision.patches.stacks import Patches
from codifference.vision.theta_bayes import bin_pixels, histograms

MAX_CHOSEN = 64


def choose_pixels(
    classes: Sequence[Patches], candidates: Indices, limit: int, bins: int
) -> Indices:
    """At most `limit` of the candidates, in raster order, with a low `held_out_loss`.

    The set grows by its best addition, and is cut back to the length that did best. Then each
    member in turn may be swapped for a better one.
    """
    # Only the candidates' columns, which then stay in the processor's cache.
    columns = [stack.reshape(len(stack), -1).take(candidates, axis=1) for stack in classes]

    def best_addition(chosen: list[int]) -> tuple[float, list[int]]:
        sets = ([*chosen, index] for index in range(len(candidates)) if index not in chosen)
        return min((held_out_loss(columns, np.array(pixels), bins), pixels) for pixels in sets)

    # One pixel alone normalises to nothing, so the first is arbitrary. The swaps revisit it.
    grown = [(np.inf, [len(candidates) // 2])]
    for _ in track(range(min(limit, len(candidates)) - 1), "choosing pixels"):
        grown.append(best_addition(grown[-1][1]))
    _, chosen = min(grown)
    for _ in track(range(len(chosen)), "swapping pixels"):
        _, chosen = best_addition(chosen[1:])
    return np.sort(candidates[chosen])


def held_out_loss(classes: Sequence[Patches], centres: Indices, bins: int) -> float:
    """The mean of −ln P(true class), with each patch judged by a model of all the others.

    Leaving a patch out only takes one from its own counts, so this costs no more than one fit.
    """
    binned = [bin_pixels(stack, centres, bins) for stack in classes]
    counts = np.array([histograms(rows, bins).ravel() for rows in binned])
    sizes = np.array([len(rows) for rows in binned])
    total = 0.0
    for label, rows in enumerate(binned):
        own = np.arange(len(classes)) == label
        # A count of 0 in the patch's own class is never looked up.
        tables = np.log(np.maximum(counts + 1 - own[:, None], 1))
        bases = np.log(np.maximum(sizes - own, 1)) - len(centres) * np.log(sizes - own + bins)
        cells = rows.T + np.arange(0, len(centres) * bins, bins)[:, None]
        odds = (tables - tables[label])[~own].take(cells, axis=1).sum(axis=1)
        odds += (bases - bases[label])[~own, None]
        peak = odds.max(axis=0, initial=0)
        total += (peak + np.log(np.exp(-peak) + np.exp(odds - peak).sum(axis=0))).sum()
    return total / int(sizes.sum())
