"""Compiled linear algebra for many small matrices.

A positive definite A is held as a root R, with A = R·Rᵀ, and the root's inverse. The generalised
eigenvalues of A and B are the squared singular values of R_A⁻¹·R_B. Working on roots halves the
exponent of the condition number, which keeps nearly singular matrices accurate.

LAPACK spends most of its time on a 5×5 matrix in overhead. Here Jacobi rotations run on a batch at
once, with the batch as the innermost axis, so that each vector lane takes one matrix.
"""

import numpy as np

from codifference.golden.fast.compiled import compiled
from codifference.support.arrays import Floats, Indices

BATCH = 32
_MAX_SWEEPS = 40
# Columns whose squared cosine is below this count as orthogonal.
_ORTHOGONAL = 1e-26


@compiled
def survey(matrices: Floats) -> tuple[float, float]:
    """The largest magnitude, infinite for NaN, and the worst asymmetry relative to its matrix."""
    largest = asymmetry = 0.0
    for matrix in matrices:
        scale = skew = 0.0
        for row in range(len(matrix)):
            for column in range(len(matrix)):
                value = matrix[row, column]
                scale = max(scale, np.inf if np.isnan(value) else abs(value))
                skew = max(skew, abs(value - matrix[column, row]))
        largest, asymmetry = max(largest, scale), max(asymmetry, skew / scale if skew else 0.0)
    return largest, asymmetry


@compiled
def cholesky_roots(matrices: Floats, relative: float, absolute: float) -> tuple[Floats, Indices]:
    """Each Cholesky factor and its inverse, (m, 2, d, d), and the matrices that are in doubt.

    Those may have an eigenvalue below `absolute`, or below `relative` times the largest.
    """
    count, size = matrices.shape[:2]
    roots, sound = np.zeros((count, 2, size, size)), np.empty(count, np.bool_)
    for item in range(count):
        matrix, root, inverse = matrices[item], roots[item, 0], roots[item, 1]
        for row in range(size):
            for column in range(row + 1):
                rest = matrix[row, column]
                for inner in range(column):
                    rest -= root[row, inner] * root[column, inner]
                root[row, column] = np.sqrt(rest) if row == column else rest / root[column, column]
            inverse[row, row] = 1 / root[row, row]
            for column in range(row):
                rest = 0.0
                for inner in range(column, row):
                    rest -= root[row, inner] * inverse[inner, column]
                inverse[row, column] = rest * inverse[row, row]
        # The traces of A and A⁻¹ bound the eigenvalues. Without a factor, the second is NaN.
        trace = inverse_trace = 0.0
        for row in range(size):
            trace += matrix[row, row]
            for column in range(row + 1):
                inverse_trace += inverse[row, column] ** 2
        sound[item] = max(relative * trace, absolute) * inverse_trace < 1
    return roots, np.flatnonzero(~sound)


@compiled
def _orthogonalise(columns: Floats, count: int) -> None:
    """One-sided Jacobi on `columns[column, row, :count]`: each column ends as σ·u.

    A lane that has converged is rotated by exactly 0, so no result depends on its batch.
    """
    size = len(columns)
    first, second, cross = np.empty(count), np.empty(count), np.empty(count)
    cosine, sine = np.empty(count), np.empty(count)
    for _ in range(_MAX_SWEEPS):
        rotations = 0
        for left in range(size - 1):
            for right in range(left + 1, size):
                for lane in range(count):
                    first[lane] = second[lane] = cross[lane] = 0.0
                for row in range(size):
                    for lane in range(count):
                        a, b = columns[left, row, lane], columns[right, row, lane]
                        first[lane] += a * a
                        second[lane] += b * b
                        cross[lane] += a * b
                before = rotations
                for lane in range(count):
                    skew = cross[lane] ** 2 > _ORTHOGONAL * first[lane] * second[lane]
                    gap = (second[lane] - first[lane]) / 2
                    reach = np.copysign(np.sqrt(gap * gap + cross[lane] ** 2), gap)
                    tangent = cross[lane] / (gap + reach) if skew else 0.0
                    cosine[lane] = 1 / np.sqrt(1 + tangent * tangent)
                    sine[lane] = cosine[lane] * tangent
                    rotations += skew
                if rotations == before:
                    continue
                for row in range(size):
                    for lane in range(count):
                        a, b = columns[left, row, lane], columns[right, row, lane]
                        columns[left, row, lane] = cosine[lane] * a - sine[lane] * b
                        columns[right, row, lane] = sine[lane] * a + cosine[lane] * b
        if not rotations:
            break


@compiled
def _load_product(columns: Floats, lane: int, left: Floats, right: Floats) -> None:
    size = len(left)
    for row in range(size):
        for column in range(size):
            total = 0.0
            for inner in range(size):
                total += left[row, inner] * right[inner, column]
            columns[column, row, lane] = total


@compiled
def _squared_length(columns: Floats, column: int, lane: int) -> float:
    total = 0.0
    for row in range(len(columns)):
        total += columns[column, row, lane] ** 2
    return total


@compiled
def _compare(a: Floats, b: Floats) -> float:
    for row in range(len(a)):
        for column in range(len(a)):
            if a[row, column] != b[row, column]:
                return float(a[row, column] - b[row, column])
    return 0.0


@compiled
def root_distances(roots_a: Floats, picks_a: Indices, roots_b: Floats, picks_b: Indices) -> Floats:
    """D between `roots_a[picks_a[k]]` and `roots_b[picks_b[k]]`, for each k."""
    size = roots_a.shape[-1]
    distances = np.zeros(len(picks_a))
    columns = np.empty((size, size, BATCH))
    order = np.empty(BATCH)
    for start in range(0, len(picks_a), BATCH):
        count = min(BATCH, len(picks_a) - start)
        for lane in range(count):
            a, b = picks_a[start + lane], picks_b[start + lane]
            # Taking each pair in a fixed order makes D symmetric to the last bit.
            order[lane] = _compare(roots_a[a, 0], roots_b[b, 0])
            if order[lane] < 0:
                _load_product(columns, lane, roots_a[a, 1], roots_b[b, 0])
            else:
                _load_product(columns, lane, roots_b[b, 1], roots_a[a, 0])
        _orthogonalise(columns, count)
        for lane in range(count):
            if order[lane] != 0:
                total = 0.0
                for column in range(size):
                    total += np.log(_squared_length(columns, column, lane)) ** 2
                distances[start + lane] = np.sqrt(total)
    return distances


@compiled
def root_logarithms(roots: Floats, whitener: Floats) -> Floats:
    """(m, d, d): the matrix logarithm of W·A·Wᵀ, for each A."""
    size = roots.shape[-1]
    logarithms = np.zeros((len(roots), size, size))
    columns = np.empty((size, size, BATCH))
    for start in range(0, len(roots), BATCH):
        count = min(BATCH, len(roots) - start)
        for lane in range(count):
            _load_product(columns, lane, whitener, roots[start + lane, 0])
        _orthogonalise(columns, count)
        for lane in range(count):
            for axis in range(size):
                eigenvalue = _squared_length(columns, axis, lane)
                weight = np.log(eigenvalue) / eigenvalue
                for row in range(size):
                    for column in range(size):
                        outer = columns[axis, row, lane] * columns[axis, column, lane]
                        logarithms[start + lane, row, column] += weight * outer
    return logarithms
