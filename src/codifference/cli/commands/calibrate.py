from pathlib import Path
from typing import Any

import click

from codifference.cli.commands.classify import depth_option
from codifference.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    OUTPUT_FILE,
    least_cells_option,
    print_written,
)


@click.command("calibrate")
@click.argument("model", type=EXISTING_FILE)
@click.argument("pictures", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("-o", "--output", required=True, type=OUTPUT_FILE, help="The model file to write.")
@click.option(
    "--false-alarms",
    default=0.02,
    metavar="SHARE",
    show_default=True,
    help="Of good pictures, for the threshold to aim at.",
)
@least_cells_option
@depth_option
def command(model: Path, pictures: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Set the threshold of a network of defects anew, from pictures of good parts.

    Use PICTURES that it was not trained on: 50 or more for the default share. The weights stay as
    they are, so a core with --registers can load the result.

    \b
    Examples:
      codifference calibrate cracks.npz this-week -o cracks-2.npz
      codifference calibrate cracks.npz this-week --false-alarms 0.005 -o strict.npz
    """
    from codifference.vision.network.calibration import calibrate

    calibrated = calibrate(model, pictures, **options)
    calibrated.model.save(output)
    click.echo(calibrated.summary())
    print_written([output])
