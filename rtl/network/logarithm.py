"""Logarithms and the way back, by shifts and small tables."""

from amaranth.hdl import Cat, Const, Mux, Value

from codifference.golden.network.coordinate_format import (
    LOG_FRACTIONS,
    MANTISSA_BITS,
    MEAN_DROPS,
    MEAN_SHIFT,
    OCTAVE,
    RATIO_ONE,
    RATIOS,
)
from codifference.rtl.blocks.pipeline import Pipeline
from codifference.rtl.network.stepping import look_up

MEAN_CLOCKS = 3
RATIO_CLOCKS = 2


def logarithm(pipeline: Pipeline, value: Value) -> Value:
    """32·log₂ of `value`, plus `log_bias` of its width, after `log_clocks`. Zero gives less.

    A binary search moves the leading one to the top, and keeps only the bits that can follow it.
    """
    exponent = Cat()
    for distance in (1 << stage for stage in reversed(range(len(value).bit_length()))):
        kept = min(len(value), distance + MANTISSA_BITS)
        found = value[-distance:].any()
        moved = Cat(Const(0, distance), value)[: len(value)]
        value = pipeline.delay(Mux(found, value, moved)[-kept:], 1, "mantissa")
        exponent = pipeline.delay(Cat(found, exponent), 1, "exponent")
    word: Value = pipeline.delay(Cat(look_up(value[:-1], LOG_FRACTIONS), exponent), 1, "logarithm")
    return word


def log_clocks(bits: int) -> int:
    return bits.bit_length() + 1


def log_bits(bits: int) -> int:
    return MANTISSA_BITS + bits.bit_length()


def log_bias(bits: int) -> int:
    return OCTAVE * ((1 << bits.bit_length()) - bits)


def zero_safe_bits(bits: int) -> int:
    """A width at which the `ratio` of zero to as little as one is zero, by their logarithms."""
    return bits if log_bias(bits) >= OCTAVE * RATIO_ONE.bit_length() else 1 << bits.bit_length()


def log_of_mean(pipeline: Pipeline, first: Value, second: Value, *, geometric: bool) -> Value:
    """From the logarithms of two numbers, that of their mean, one clock short of `MEAN_CLOCKS`."""
    if geometric:
        mean: Value = pipeline.delay((first + second)[1:], MEAN_CLOCKS - 1, "mean")
        return mean
    difference = pipeline.delay(first - second, 1, "difference")
    less = difference[-1]
    drop = mean_drop(mean_distance(difference))
    larger = Mux(less, pipeline.delay(second, 1, "second"), pipeline.delay(first, 1, "first"))
    mean = pipeline.delay(larger, 1, "larger") - pipeline.delay(drop, 1, "drop")
    return mean[: len(first)]


def mean_distance(difference: Value) -> Value:
    """How far apart two logarithms are, for `mean_drop`."""
    return (difference[:-1] ^ difference[-1].replicate(len(difference) - 1))[MEAN_SHIFT:]


def mean_drop(distance: Value) -> Value:
    """How far the logarithm of two numbers' mean lies under the larger one's."""
    bits = (len(MEAN_DROPS) - 1).bit_length()
    return Mux(distance[bits:].any(), MEAN_DROPS[-1], look_up(distance, MEAN_DROPS))


def ratio(pipeline: Pipeline, steps: Value) -> Value:
    """64·2^(-steps/32), after `RATIO_CLOCKS`. Negative `steps` count as none."""
    over, octaves = steps[-1], steps[MANTISSA_BITS:-1]
    within = Mux(over, RATIOS[0], look_up(steps, RATIOS))
    shift = Mux(over, 0, octaves[:3] | octaves[3:].any().replicate(3))
    moved = pipeline.delay(within, 1, "within") >> pipeline.delay(shift, 1, "octaves")
    result: Value = pipeline.delay(moved, 1, "ratio")
    return result
