"""The ⊕ array for running means: the paper's formula as it is written, in one pass.

A mean lies halfway between two whole numbers, so every deviation z is ±(m + ½), where m is the
ones' complement magnitude of f - ⌊t⌋ - 1. A pair of features then needs one adder, for

    z_i ⊕ z_j = ±(m_i + m_j + 1)

With one lane, that is negated where the signs differ. With more, it is cheaper to add up only
those lanes, into D, and to take Σ|z_i| + Σ|z_j| - 2D: the first two are the diagonal's anyway.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from amaranth.hdl import Cat, Mux, Value

from codifference.golden.config import Config
from codifference.rtl.blocks.pipeline import Pipeline, Term
from codifference.rtl.descriptor.arrays import Accumulators, Addend
from codifference.rtl.descriptor.extremes import extreme_name, greatest, smoothed_feature


class Deviation(NamedTuple):
    """One feature of one pixel, against its mean. Both are zero if the pixel does not count."""

    size: Term  # 2·|z|, which is 2m + 1
    above: Value


def deviation(pipeline: Pipeline, k: int, feature: Term, mean: Value, counted: Value) -> Deviation:
    """Of feature `k` from its `encoded_mean`, a clock later."""
    bits = len(feature.value)
    # The inverted mean makes this f - ⌊t⌋ - 1, whose carry says that it is not negative.
    difference = feature.value + mean[1:]
    above = difference[-1]
    size = Cat(1, difference[:bits] ^ (~above).replicate(bits))
    term = replace(feature, value=size, maximum=2 * feature.maximum + 1)
    return Deviation(
        pipeline.gated(term, counted, f"size_{k}"),
        pipeline.delay(Mux(counted, above, 0), 1, f"above_{k}"),
    )


def reaches(
    pipeline: Pipeline,
    config: Config,
    deviations: list[Deviation],
    vector: Any,
    means: Any,
    counted: Value,
) -> dict[str, Term]:
    """What a pixel offers to each extreme: the size of a deviation that goes its way, or 0."""
    deviations = list(deviations)
    if (k := smoothed_feature(config)) is not None:
        smoothed = Term(vector["smoothed"], config.words[k].kept_maximum, config.words[k].shift)
        deviations[k] = deviation(pipeline, k, smoothed, means[f"f{k}"], counted)
    terms = {}
    for k, direction in config.peaks:
        size, above = deviations[k]
        value = Mux(above if direction > 0 else ~above, size.value, 0)
        terms[extreme_name(k, direction)] = replace(size, value=value)
    return terms


def both_sizes(pipeline: Pipeline, first: Term, second: Term) -> Term:
    """The sum of two sizes, or of two sums of sizes over the same lanes."""
    both = pipeline.sum(first, second)
    if first.shift != second.shift:
        return both
    # They are both odd or both even.
    return Term(both.value[1:], both.maximum >> 1, both.shift + 1, both.time)


class RunningArray(Accumulators):
    """`moment_i_j` totals 2·(z_i ⊕ z_j) over the beats that come with `has_means`.

    The extremes are the greatest of 2·|z| on one side of the mean.

    `means` comes with each beat, as the `encoded_mean` of ⌊t⌋ + ½. The input must be `padded`.
    """

    def _own_addends(self) -> dict[str, Addend]:
        pipeline = self._pipeline
        deviations = [
            [
                deviation(pipeline, k, feature, self.means[f"f{k}"], kept & self.has_means)
                for feature, kept in zip(lanes, self.keep, strict=True)
            ]
            for k, lanes in enumerate(self._features)
        ]
        sizes = [
            pipeline.total([lane.size for lane in lanes], f"sizes_{k}")
            for k, lanes in enumerate(deviations)
        ]
        addends = {}
        for i, j in self._config.pairs:
            name, lanes = f"oplus_{i}_{j}", list(zip(deviations[i], deviations[j], strict=True))
            if i == j:
                addend = Addend(sizes[i].shifted(1))
            elif len(lanes) == 1:
                addend = self._negated(*lanes[0], name)
            else:
                addend = self._less_differing(lanes, sizes[i], sizes[j], name)
            addends[f"moment_{i}_{j}"] = addend
        return addends | self._extreme_addends(deviations)

    def _extreme_addends(self, deviations: list[list[Deviation]]) -> dict[str, Addend]:
        pipeline, pixels = self._pipeline, zip(self.vectors, self.keep, *deviations, strict=True)
        lanes = [
            reaches(pipeline, self._config, own, vector, self.means, kept & self.has_means)
            for vector, kept, *own in pixels
        ]
        addends = {}
        for name in lanes[0]:
            terms = [pipeline.register(lane[name], name, subtracted=True) for lane in lanes]
            addends[name] = Addend(greatest(pipeline, terms, name))
        return addends

    def _negated(self, first: Deviation, second: Deviation, name: str) -> Addend:
        """Where the signs differ the sum is inverted, which is one less than its negative.

        The sign bit makes it up, as the accumulator's carry. An iCE40's accumulators restart from
        the term alone, so there the sum is made one less before it is inverted.
        """
        differ = first.above ^ second.above
        low, high = sorted((first.size, second.size), key=lambda size: size.shift)
        if not self.unregistered:
            low = replace(low, value=Cat(low.value[0] & ~differ, low.value[1:]))
        both = both_sizes(self._pipeline, low, high)
        value = Cat(both.value ^ differ.replicate(len(both.value)), differ)
        term = self._pipeline.register(replace(both, value=value, signed=True), name)
        return Addend(term, carry=term.value[-1] if self.unregistered else 0)

    def _less_differing(
        self, lanes: list[tuple[Deviation, Deviation]], first: Term, second: Term, name: str
    ) -> Addend:
        pipeline = self._pipeline
        differing = pipeline.total(
            (
                pipeline.gated(both_sizes(pipeline, a.size, b.size), a.above ^ b.above, name)
                for a, b in lanes
            ),
            name,
        )
        every = pipeline.register(both_sizes(pipeline, first, second), name)
        value = every.value - differing.value.shift_left(1)
        return Addend(pipeline.register(replace(every, value=value, signed=True), name))
