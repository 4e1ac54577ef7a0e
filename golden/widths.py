"""Ranges of the results, derived from the ranges of the features."""

from typing import Any

from codifference.golden.config import Config


def denominator(config: Config, count: Any) -> Any:
    """What makes S a whole number for `count` pixels: n(n-1), or 2(n-1) with running means."""
    fewer = count - 1 + (count == 1)
    return (2 if config.running else count) * fewer


def largest_numerator(config: Config, count: int) -> int:
    """A bound on |S_ij| times its `denominator`, for regions of up to `count` pixels.

    Values within [0, R] stray furthest from their mean when half are 0 and half are R. Then
    n·Σ|f - μ| = 2R·k and n·Σ(f - μ)² = R²·k, where k = ⌊n/2⌋·⌈n/2⌉. A running mean can be as
    far as R + ½ from every value.
    """
    if config.running:
        return 2 * count * max(2 * word.kept_maximum + 1 << word.shift for word in config.words)
    split = (count // 2) * ((count + 1) // 2)
    reach = max(word.kept_maximum << word.shift for word in config.words)
    return split * (reach**2 if config.operator == "covariance" else 4 * reach)


def largest_entry(config: Config) -> int:
    """An integer bound on |S_ij| for any region. Two pixels reach it."""
    return -(-largest_numerator(config, 2) // 2)


def integer_bits(config: Config) -> int:
    """Bits of a fixed-point entry above the point, sign included: as asked, or enough for any."""
    return config.integer_bits or largest_entry(config).bit_length() + 1


def entry_bits(config: Config) -> int:
    """Width of a signed entry in a core's packet."""
    if config.fraction_bits is not None:
        return integer_bits(config) + config.fraction_bits
    return largest_numerator(config, config.cell.pixels).bit_length() + 1
