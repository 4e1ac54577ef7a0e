"""The options that give rates: --clock, and --pixel-rate beside it."""

from collections.abc import Callable

import click

from codifference.cli.options import Command

_SLOWEST, _FASTEST = 0.001, 10_000


def clock_option(text: str, name: str = "--clock") -> Callable[[Command], Command]:
    """A rate in MHz, with or without the unit."""
    return click.option(name, type=_megahertz, metavar="MHZ", help=text)


pixel_rate_option = click.option(
    "--pixel-rate",
    type=click.FloatRange(_SLOWEST, 16 * _FASTEST),
    metavar="MPIXEL/S",
    help="The camera's rate within a line. With --clock, it sets --clocks-per-pixel.",
)


def _megahertz(text: str) -> float:
    rate = float(str(text).lower().removesuffix("mhz"))
    if not _SLOWEST <= rate <= _FASTEST:
        raise ValueError(f"{text} is not a rate from {_SLOWEST} to {_FASTEST} MHz")
    return rate
