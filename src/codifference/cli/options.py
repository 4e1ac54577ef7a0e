"""Options that several commands share."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from codifference.cli.groups import FORM_FLAG
from codifference.golden.config import CHOICES, SWITCHES, VIDEO_FIELDS, Config, implied_fields
from codifference.golden.config_file import fields_from_toml
from codifference.golden.features import BUILT_IN, PRESETS
from codifference.support.files import read_text

Command = Callable[..., None]

EXISTING_PATH = click.Path(exists=True, path_type=Path)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)
OUTPUT_FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object and nothing else."
)

# Field of Config: (placeholder, help). Choices show themselves.
_ARITHMETIC = {
    "features": (
        "NAME,...",
        f"A preset ({', '.join(PRESETS)}), names from {', '.join(BUILT_IN)}, "
        "or NAME:BITS for your own.  [default: texture]",
    ),
    "pixel_bits": ("N", "Bits a pixel, 8 to 16.  [default: the picture's, or 8]"),
    "operator": (None, "[default: codifference]"),
    "means": (
        None,
        "Take signs against each cell's own mean, or against a running mean of the lines above, "
        "which makes a smaller video core.  [default: exact]",
    ),
    "extremes": (
        None,
        "Give each cell its features' furthest values from their running means as well.",
    ),
    "edge_cells": (
        None,
        "Give coordinates, and so scores, to the cells that the frame's edge cuts as well.",
    ),
    "zero_sign": (None, "The sign of a value equal to its mean.  [default: positive]"),
    "word_lengths": (None, "A preset for --feature-bits and --clip-bits."),
    "feature_bits": ("N[,...]", "Bits to keep, of all features or of each.  [default: all]"),
    "clip_bits": ("N[,...]", "High bits to saturate away before low bits are dropped."),
    "integer_bits": ("N", "Give S in fixed point, with N bits above the point, sign included."),
    "fraction_bits": ("N", "Give S in fixed point, with N bits below the point."),
    "rounding": (None, "Rounding of fixed-point S.  [default: nearest]"),
}
_STRUCTURE = {
    "core": (None, "Feature vectors in (region) or pixels in (video).  [default: region]"),
    "cell": ("WxH", "The grid's cell, or a region core's largest region.  [default: 16x16]"),
    "max_frame": ("WxH", "Largest frame of a video core.  [default: 1920x1080]"),
    "lanes": ("1|2|4|8|16", "Pixels a clock of a video core.  [default: 1]"),
    "clocks_per_pixel": (
        "N",
        "Build a video core of one lane for a camera that is slower than its clock.  [default: 1]",
    ),
    "input": (None, "AXI4-Stream video, or a sensor's pclk, vsync and href.  [default: axi]"),
    "vsync": (None, "Its level between frames, with --input parallel.  [default: high]"),
    "href": (None, "Its level during a line, with --input parallel.  [default: high]"),
    "pclk_edge": (None, "The edge that samples --input parallel.  [default: rising]"),
    "pixel_format": (None, "Input of a video core.  [default: the picture's, or grey]"),
    "output": (
        None,
        "A video core's cells in full, or in 8 bits a value. `--output coordinates` does the same."
        "  [default: exact]",
    ),
    "multiplier": (None, "How a covariance core multiplies.  [default: inferred]"),
    "order": (
        None,
        "A covariance video core by lines, in less RAM, or by cells, in less logic."
        "  [default: line]",
    ),
    "tuning": (None, "The logic cells that the adders are arranged for.  [default: general]"),
    "registers": (None, "Give a video core AXI4-Lite registers and an interrupt."),
    "crop": (None, "Add registers for a crop window."),
}


@dataclass(frozen=True)
class Settings:
    """The fields of `Config` that the user set, by file or by flag."""

    given: dict[str, Any]

    def config(self, **defaults: Any) -> Config:
        """The configuration, with `defaults` (a picture's depth, say) where the user was silent."""
        defaults |= implied_fields(self.given)
        if (defaults | self.given).get("core", "region") == "region":
            defaults = {name: defaults[name] for name in defaults.keys() - VIDEO_FIELDS}
        return Config.of(**defaults | self.given)


def arithmetic_options(command: Command) -> Command:
    """Add --config and the flags that change the numbers. The command receives `settings`."""
    return _config_options(command, _ARITHMETIC)


def core_options(command: Command) -> Command:
    """Add --config and a flag for every field of `Config`. The command receives `settings`."""
    return _config_options(command, _STRUCTURE | _ARITHMETIC)


def _config_options(command: Command, fields: dict[str, Any]) -> Command:
    @functools.wraps(command)
    def collect(config_file: Path | None, **options: Any) -> None:
        given = fields_from_toml(read_text(config_file), config_file) if config_file else {}
        flags = {name: options.pop(f"field_{name}") for name in fields}
        flags = {name: value for name, value in flags.items() if value is not None}
        if "word_lengths" in flags:
            given |= {"feature_bits": (), "clip_bits": ()}
        command(settings=Settings(given | flags), **options)

    decorated: Command = collect
    for name, (placeholder, text) in reversed(fields.items()):
        flag = FORM_FLAG[2:] if name == "output" else name.replace("_", "-")
        decorated = click.option(
            f"--{flag}/--no-{flag}" if name in SWITCHES else f"--{flag}",
            f"field_{name}",
            type=click.Choice(CHOICES[name], case_sensitive=False) if name in CHOICES else None,
            default=None,
            metavar=placeholder,
            help=text,
        )(decorated)
    return click.option(
        "--config", "config_file", type=EXISTING_FILE, help="A TOML file; flags override it."
    )(decorated)


def deciding_options(command: Command) -> Command:
    """Add --threshold and --least-cells."""
    return threshold_option(least_cells_option(command))


threshold_option = click.option(
    "--threshold",
    type=int,
    metavar="N",
    help="Of a network: the score at which a cell fires.  [default: as training set it]",
)
least_cells_option = click.option(
    "--least-cells",
    type=int,
    metavar="N",
    help="Of a network: so many cells must fire to raise the alarm.  [default: the model's, or 1]",
)


def print_written(paths: Iterable[Path]) -> None:
    for path in paths:
        click.echo(f"wrote {path}")
