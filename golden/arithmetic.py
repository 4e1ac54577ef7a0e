"""The integer operations of a core, on arrays. Object arrays of Python integers never wrap."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codifference.golden.config import Config
from codifference.golden.widths import denominator, entry_bits
from codifference.support.arrays import Integers


def oplus(a: ArrayLike, b: ArrayLike, zero_sign: str = "positive") -> Integers:
    """a ⊕ b without a product: each operand is added or subtracted by the sign of the other."""

    def signed_by(value: Integers, other: Integers) -> Integers:
        at_zero = value if zero_sign == "positive" else 0
        return np.where(other > 0, value, np.where(other < 0, -value, at_zero))

    first, second = (np.asarray(value).astype(np.int64, casting="safe") for value in (a, b))
    result: Integers = signed_by(first, second) + signed_by(second, first)
    return result


def quantise(vectors: Integers, config: Config) -> Integers:
    """Features (..., d) as a core keeps them: saturated, and with their dropped bits zero."""
    ceilings = np.array([word.ceiling for word in config.words])
    shifts = np.array([word.shift for word in config.words])
    kept: Integers = np.minimum(vectors, ceilings) >> shifts << shifts
    return kept


def divide(numerator: Integers, denominator: Integers, rounding: str) -> Integers:
    """The quotient by a positive denominator, rounded once."""
    floor = numerator // denominator
    twice_remainder = 2 * (numerator - floor * denominator)
    above, half = twice_remainder > denominator, twice_remainder == denominator
    up = {
        "floor": False,
        "truncate": (twice_remainder > 0) & (numerator < 0),
        "nearest": above | (half & (numerator > 0)),
        "even": above | (half & (floor % 2 == 1)),
    }[rounding]
    quotient: Integers = floor + up
    return quotient


def to_fixed_point(
    numerators: Integers, counts: Integers, config: Config
) -> tuple[Integers, NDArray[np.bool_]]:
    """S·2^fraction_bits from numerators, rounded then saturated, and which entries saturated."""
    fraction_bits, limit = config.fraction_bits or 0, 1 << (entry_bits(config) - 1)
    largest = int(np.abs(numerators).max(initial=0)) << fraction_bits
    kind = integer_type(max(largest, limit, 2 * int(counts.max(initial=0)) ** 2))
    n = counts.astype(kind)[:, None]
    scaled = numerators.astype(kind) * (1 << fraction_bits)
    rounded = divide(scaled, denominator(config, n), config.rounding)
    return narrowed(rounded.clip(-limit, limit - 1)), (rounded < -limit) | (rounded >= limit)


def integer_type(bound: int) -> type[Any]:
    """int64 if it holds every magnitude up to `bound`, else Python's own integers."""
    return np.int64 if bound < 1 << 63 else object


def narrowed(values: Any) -> Integers:
    """Integers as an int64 array if all of them fit, else as an object array."""
    array = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    if np.can_cast(array.dtype, np.int64):
        return array.astype(np.int64, copy=False)
    array = array.astype(object)
    return array.astype(integer_type(max(map(abs, array.flat), default=0)))
