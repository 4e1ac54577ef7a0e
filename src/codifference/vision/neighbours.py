"""Exact nearest neighbours among descriptors.

The log-Euclidean distance never exceeds the eigenvalue distance D, and whitening all matrices alike
leaves D as it is. Whitened by the references' mean, the two are close. So one matrix product bounds
D from below for every pair, and D itself is computed only where the bound cannot rule a pair out.
"""

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.fast.compiled import compiled
from codifference.golden.fast.spectra import BATCH, root_distances, root_logarithms
from codifference.support.arrays import Floats, Indices
from codifference.support.errors import InputError
from codifference.support.threads import for_each
from codifference.vision.blas import one_blas_thread
from codifference.vision.distances import (
    DEFAULT_FLOOR,
    as_matrices,
    check_metric,
    embed,
    half_vectors,
    roots,
)

# Pairs bounded by one matrix product: few enough to stay in the processor's cache.
_PAIRS_AT_ONCE = 1 << 20
# Added to a squared radius, so that rounding in the bounds never rules out a neighbour.
_SLACK = 1e-6


def nearest_neighbours(
    references: ArrayLike,
    queries: ArrayLike,
    count: int = 1,
    *,
    metric: str = "eigenvalue",
    floor: float = DEFAULT_FLOOR,
) -> tuple[Floats, Indices]:
    """Distances and indices, each (queries, count), of the nearest references, nearest first.

    Both inputs have the shape (m, d, d). The result is that of sorting `distance` to every
    reference; under the eigenvalue metric, ties go to the lower index.
    """
    check_metric(metric)
    references, queries = as_matrices(references), as_matrices(queries)
    if references.ndim != 3 or references.shape[1:] != queries.shape[1:]:
        raise InputError(
            "references and queries must both have the shape (m, d, d), with one d, "
            f"not {references.shape} and {queries.shape}"
        )
    if not isinstance(count, int | np.integer) or not 1 <= count <= len(references):
        raise InputError(f"cannot find {count} neighbours among {len(references)} descriptors")
    if metric == "eigenvalue":
        return _search_roots(roots(references, floor), roots(queries, floor), count)

    from scipy.spatial import KDTree

    tree = KDTree(embed(references, metric, floor))
    distances, indices = tree.query(
        embed(queries, metric, floor), range(1, count + 1), p=1 if metric == "l1" else 2
    )
    return distances, indices


def vote_shares(labels: Indices, classes: int) -> Floats:
    """(rows, classes): each class number's share of a row.

    Earlier voters count a trace more, so that a tie goes to the class that comes first in the row.
    """
    weights = 1 + 1e-6 * 0.5 ** np.arange(labels.shape[1])
    shares = np.zeros((len(labels), classes))
    np.add.at(shares, (np.arange(len(labels))[:, None], labels), weights / weights.sum())
    return shares


def majority(labels: Indices) -> Indices:
    """The class number that wins the vote of each row."""
    winners: Indices = vote_shares(labels, labels.max(initial=0) + 1).argmax(axis=1)
    return winners


def _search_roots(references: Floats, queries: Floats, count: int) -> tuple[Floats, Indices]:
    centre = root_logarithms(references, np.eye(references.shape[-1])).mean(axis=0)
    values, vectors = np.linalg.eigh(centre)
    whitener = np.ascontiguousarray((vectors * np.exp(-values / 2)).T)
    known, asked = (half_vectors(root_logarithms(side, whitener)) for side in (references, queries))
    # |a − k|² as one product, of (a, |a|², 1) and (−2k, 1, |k|²).
    left = np.column_stack([asked, (asked**2).sum(axis=1), np.ones(len(asked))])
    right = np.vstack([-2 * known.T, np.ones(len(known)), (known**2).sum(axis=1)])

    distances = np.full((len(queries), count), np.inf)
    indices = np.zeros((len(queries), count), np.intp)
    step = max(16, _PAIRS_AT_ONCE // len(references))

    def settle(start: int) -> None:
        block = slice(start, start + step)
        _settle(references, queries[block], left[block] @ right, distances[block], indices[block])

    with one_blas_thread():
        for_each(settle, range(0, len(queries), step))
    return distances, indices


@compiled
def _settle(
    references: Floats, queries: Floats, bounds: Floats, distances: Floats, indices: Indices
) -> None:
    """Fill in each query's neighbours, given lower bounds on its squared distances."""
    listed = min(len(references), -(-distances.shape[1] // BATCH) * BATCH)
    others = np.empty(len(references), np.intp)
    for query in range(len(queries)):
        bound, best, chosen = bounds[query], distances[query], indices[query]
        lowest, shortlist = np.full(listed, np.inf), np.zeros(listed, np.intp)
        limit = np.inf
        for reference in range(len(bound)):
            if bound[reference] < limit:
                _insert(lowest, shortlist, bound[reference], reference)
                limit = lowest[-1]
        _try(references, shortlist, queries, query, best, chosen)
        if limit > best[-1] ** 2 + _SLACK:
            continue

        bound[shortlist] = np.inf
        found, limit = 0, best[-1] ** 2 + _SLACK
        for reference in range(len(bound)):
            if bound[reference] <= limit:
                others[found] = reference
                found += 1
        rivals = others[:found][np.argsort(bound[others[:found]])]
        for start in range(0, found, BATCH):
            if bound[rivals[start]] > best[-1] ** 2 + _SLACK:
                break
            _try(references, rivals[start : start + BATCH], queries, query, best, chosen)


@compiled
def _try(
    references: Floats, picks: Indices, queries: Floats, query: int, best: Floats, chosen: Indices
) -> None:
    exact = root_distances(references, picks, queries, np.full(len(picks), query))
    for place in range(len(picks)):
        _insert(best, chosen, exact[place], picks[place])


@compiled
def _insert(values: Floats, indices: Indices, value: float, index: int) -> None:
    """Put a pair into a sorted list of fixed length, if it belongs there."""
    place = len(values)
    while place and (value, index) < (values[place - 1], indices[place - 1]):
        place -= 1
        if place + 1 < len(values):
            values[place + 1], indices[place + 1] = values[place], indices[place]
    if place < len(values):
        values[place], indices[place] = value, index
