"""Compiled sums over every window of a picture.

A co-difference needs each feature summed over the pixels where another feature reaches its mean.
Every window has its own mean, so integral images do not apply. Instead each picture column keeps a
histogram, over the gating feature, of the feature vectors in the window's rows, and the sum of its
bins from some threshold up. A step sideways adds one column and drops one. If the threshold moves
too, each of the window's w columns gains or loses a bin; but a step moves the mean by at most 1/w
of full scale, so the work of a step has a bound that does not depend on the window's size.
crossings.py is quicker, but cannot weigh `x` and `y` or take deep features.

A pixel's vector is 1, then its d features, padded to `lane_count(d)`. Each `key` is d as text.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from codifference.golden.fast.compiled import compiled
from codifference.golden.fast.simd import Lanes, Memory, Variable, loop, machine_code, when
from codifference.support.arrays import Integers


def lane_count(size: int) -> int:
    return max(8, 1 << size.bit_length())


def add_row(table: Memory, row: Lanes, vector: Lanes) -> None:
    table.store(row * len(vector), table.load(row * len(vector), len(vector)) + vector)


def _bin(level: Lanes, x: Lanes, span: Lanes) -> Lanes:
    """Rows of bins have an odd length, or a column's bins could crowd one set of the cache."""
    return level * ((span & -2) + 1) + x


@machine_code
def _count_row(
    key: str,
    vectors: Memory,
    gate: Memory,
    sign: Lanes,
    span: Lanes,
    lowest: Lanes,
    highest: Lanes,
    histograms: Memory,
    above: Memory,
    levels: Memory,
) -> None:
    """Add a row of pixels to the columns, or take it away. Bin 0 holds the value `lowest`."""
    lanes = lane_count(int(key))
    with loop(span) as x:
        level = gate.load(x).resized(64).at_most(highest).at_least(lowest) - lowest
        vector = vectors.load(x * lanes, lanes) * sign
        add_row(histograms, _bin(level, x, span), vector)
        add_row(above, x, vector * (level >= levels.load(x)))


@machine_code
def _sweep_row(
    key: str,
    thresholds: Memory,
    columns: Lanes,
    backwards: Lanes,
    width: Lanes,
    stride: Lanes,
    span: Lanes,
    lowest: Lanes,
    histograms: Memory,
    above: Memory,
    levels: Memory,
    sums: Memory,
    ramp: Memory,
    ramp_length: Lanes,
    ramp_sums: Memory,
) -> None:
    """Sum each window of a row. `levels` is kept up only for the columns outside the window."""
    lanes = lane_count(int(key))
    total, level = Variable(above.load(0, lanes)), Variable(columns)
    shared = width - stride
    shared_at, entering_at = backwards * stride, (backwards * -1 + 1) * shared

    def column_of(step: Lanes) -> Lanes:
        return step + backwards * (columns - 1 - step * 2)

    def crossings(old: Lanes, new: Lanes) -> tuple[Lanes, Lanes, Lanes]:
        """The first bin between two thresholds, how many there are, and whether they are gained."""
        return old.at_most(new), abs(old - new), (new < old).choose(new.like(1), -1)

    def enter(first: Lanes, count: Lanes) -> None:
        with loop(count) as offset:
            x = first + offset
            column = Variable(total.value)
            column.set(above.load(x * lanes, lanes))
            start, bins, sign = crossings(levels.load(x), level.value)
            with loop(bins) as crossed:
                column.add(histograms.load(_bin(start + crossed, x, span) * lanes, lanes) * sign)
            above.store(x * lanes, column.value)
            total.add(column.value)

    def leave(first: Lanes, count: Lanes) -> None:
        with loop(count) as offset:
            levels.store(first + offset, level.value)
            total.add(above.load((first + offset) * lanes, lanes) * -1)

    def move(first: Lanes, new: Lanes) -> None:
        start, bins, sign = crossings(level.value, new)
        with loop(bins) as crossed, loop(shared) as offset:
            x = first + offset
            change = histograms.load(_bin(start + crossed, x, span) * lanes, lanes) * sign
            add_row(above, x, change)
            total.add(change)
        level.set(new)

    first = column_of(columns.like(0))
    level.set(thresholds.load(first) - lowest)
    enter(first * stride + shared_at, shared)
    with loop(columns) as step:
        column = column_of(step)
        left = column * stride
        move(left + shared_at, thresholds.load(column) - lowest)
        enter(left + entering_at, stride)
        sums.store(column * lanes, total.value)
        with when(ramp_length >= 1):
            weighted = Variable(column)
            weighted.set(column.like(0))
            with loop(width) as offset:
                count = above.load((left + offset) * lanes).resized(64)
                weighted.add(ramp.load(offset) * count)
            ramp_sums.store(column, weighted.value)
        leave(left + backwards * shared, stride)
    leave(column_of(columns - 1) * stride + stride - shared_at, shared)


@cache
def gated_summer(size: int, dense: bool) -> Callable[..., None]:
    """The function that fills `sums` (rows, columns, lanes) with gated sums of `vectors`.

    A pixel counts where `gate` reaches the window's threshold. Given a `ramp`, one weight for each
    column of a window, `ramp_sums` gets the weights of those pixels. Windows must at least touch.
    `dense` promises a stride of 1 across, which saves a tenth of the time.
    """
    key = str(size)

    def gated_sums(vectors, gate, thresholds, window, stride, sums, ramp, ramp_sums):  # type: ignore[no-untyped-def]
        (width, height), (across, down) = window, stride
        across = 1 if dense else across
        rows, columns = thresholds.shape
        _, span, lanes = vectors.shape
        # Values beyond the thresholds' range can share a bin.
        lowest, highest = thresholds.min() - 1, thresholds.max()
        histograms = np.zeros((highest - lowest + 1, span | 1, lanes), vectors.dtype)
        above = np.zeros((span, lanes), vectors.dtype)
        levels = np.full(span, thresholds[0, 0] - lowest)
        for row in range(rows):
            bottom = row * down + height
            for y in range(bottom - down if row else 0, bottom):
                _count_row(
                    key, vectors[y], gate[y], 1, span, lowest, highest, histograms, above, levels
                )
                if row:
                    _count_row(
                        key, vectors[y - height], gate[y - height], -1, span, lowest, highest,
                        histograms, above, levels,
                    )  # fmt: skip
            # Rows alternate in direction, so a column returns to a threshold like the one it left.
            _sweep_row(
                key, thresholds[row], columns, row % 2, width, across, span, lowest,
                histograms, above, levels, sums[row], ramp, len(ramp), ramp_sums[row],
            )  # fmt: skip

    return compiled(gated_sums, variant=f"{key}_{dense}")


@compiled
def run_sums(values: Integers, length: int, step: int, weights: Integers) -> Integers:
    """Sums of `length` rows, every `step` rows, with `weights` unless that is empty."""
    sums = np.zeros(((len(values) - length) // step + 1, values.shape[1]), np.int64)
    for run in range(len(sums)):
        top = run * step
        if len(weights) or run == 0:
            for offset in range(length):
                weight = weights[offset] if len(weights) else 1
                for x in range(values.shape[1]):
                    sums[run, x] += weight * values[top + offset, x]
        else:
            for x in range(values.shape[1]):
                sums[run, x] = sums[run - 1, x]
            for y in range(top - step, top):
                for x in range(values.shape[1]):
                    sums[run, x] += values[y + length, x] - values[y, x]
    return sums
