"""The ⊕ array for running means: the paper's formula as it is written, in one pass.

A mean lies halfway between two whole numbers, so every deviation is ±(m + ½), where m is the ones'
complement magnitude of f - ⌊t⌋ - 1. For two features, that makes

    z_i ⊕ z_j  =  m_i + m_j + 1  if their signs agree,  and otherwise  ~(m_i + m_j)

One adder, with a carry in and inverters after it, so a pair costs half of what exact means do.
"""

from dataclasses import replace
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Mux, Value

from codifference.rtl.blocks.pipeline import Term
from codifference.rtl.descriptor.arrays import Accumulators, Addend


class _Deviation(NamedTuple):
    """One feature of one pixel, against its mean. If the pixel is not `counted`, all are zero."""

    magnitude: Term
    above: Value
    counted: Value


class RunningArray(Accumulators):
    """`moment_i_j` totals 2·(z_i ⊕ z_j) over the beats that come with `has_means`.

    `means` comes with each beat, as the `encoded_mean` of ⌊t⌋ + ½. The input must be `padded`.
    """

    def _own_addends(self) -> dict[str, Addend]:
        pipeline, features = self._pipeline, range(len(self._features))
        lanes = [
            [self._deviation(k, lane, kept & self.has_means) for k in features]
            for lane, kept in enumerate(self.keep)
        ]
        addends = {}
        for i, j in self._config.pairs:
            name = f"oplus_{i}_{j}"
            if i == j:
                total = pipeline.total([_doubled(lane[i]).shifted(1) for lane in lanes], name)
            else:
                total = self._signed_total([self._oplus(k[i], k[j], name) for k in lanes], name)
            addends[f"moment_{i}_{j}"] = Addend(total)
        return addends

    def _deviation(self, k: int, lane: int, counted: Value) -> _Deviation:
        pipeline, feature = self._pipeline, self._features[k][lane]
        # The inverted mean makes this f - ⌊t⌋ - 1, whose carry says that it is not negative.
        difference = feature.value + self.means[f"f{k}"][1:]
        above = difference[-1]
        magnitude = difference[:-1] ^ (~above).replicate(len(feature.value))
        return _Deviation(
            pipeline.gated(replace(feature, value=magnitude), counted, f"magnitude_{k}"),
            pipeline.delay(Mux(counted, above, 0), 1, f"above_{k}"),
            pipeline.delay(counted, 1, "counted"),
        )

    def _oplus(self, first: _Deviation, second: _Deviation, name: str) -> Term:
        """Twice their ⊕, as a signed term."""
        low, high = sorted((first, second), key=lambda deviation: deviation.magnitude.shift)
        shift, gap = low.magnitude.shift, high.magnitude.shift - low.magnitude.shift
        differ = low.above ^ high.above
        if gap:
            # The sum of the doubled magnitudes is odd, so negating it inverts all its other bits.
            larger = _doubled(high)
            largest = low.magnitude.maximum + (larger.maximum << gap - 1)
            half = low.magnitude.value + larger.value.shift_left(gap - 1)
            size = Cat(low.counted, half[: largest.bit_length()])
            value = Cat(size[0], size[1:] ^ differ.replicate(len(size) - 1), differ)
            term = Term(value, 2 * largest + 1, shift, time=1, signed=True)
        else:
            largest = low.magnitude.maximum + high.magnitude.maximum + 1
            size = self._pipeline.add(
                Cat(low.counted, low.magnitude.value),
                Cat(~differ, high.magnitude.value),
                largest.bit_length() + 1,
                "pair",
            )[1:]
            value = Cat(size ^ differ.replicate(len(size)), differ)
            term = Term(value, largest, shift + 1, time=1, signed=True)
        return self._pipeline.register(term, name)

    def _signed_total(self, terms: list[Term], name: str) -> Term:
        """The lanes are a power of two, so their offsets add up to just the total's top bit."""
        if len(terms) == 1:
            return terms[0]
        span = (1 << len(terms[0].value)) - 1
        offset = [
            replace(t, value=_top_flipped(t.value), maximum=span, signed=False) for t in terms
        ]
        total = self._pipeline.total(offset, name)
        largest = len(terms) * terms[0].maximum
        return replace(
            total, value=_top_flipped(total.value).as_signed(), maximum=largest, signed=True
        )


def _doubled(deviation: _Deviation) -> Term:
    """2·|z|, which is 2m + 1."""
    term = deviation.magnitude
    return replace(term, value=Cat(deviation.counted, term.value), maximum=2 * term.maximum + 1)


def _top_flipped(value: Value) -> Value:
    """Between two's complement and offset binary."""
    return value.as_unsigned() ^ Const(1 << len(value) - 1, len(value))
