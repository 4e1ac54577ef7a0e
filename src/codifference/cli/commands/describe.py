from pathlib import Path

import click

from codifference.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    OUTPUT_FILE,
    Settings,
    arithmetic_options,
)
from codifference.support.errors import InputError
from codifference.support.sizes import parse_size


@click.command()
@click.argument("image", type=EXISTING_PATH)
@click.option("--cell", metavar="WxH", help="Cut the picture into a grid of these cells.")
@click.option("--regions", type=EXISTING_FILE, help="A CSV file with x, y, width and height.")
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="An .npz or a .csv file.")
@arithmetic_options
def command(
    image: Path, cell: str | None, regions: Path | None, output: Path, settings: Settings
) -> None:
    """Compute the descriptors of a picture's regions, in software.

    IMAGE is a picture, a stack, a video or a folder of them. Without --cell, --regions or
    a cell in the --config file, the whole picture is one region. With --means running it is
    cut into cells of 16x16.

    \b
    Examples:
      codifference describe photo.png --cell 16x16 -o cells.npz
      codifference describe car.jpg --regions boxes.csv --features plate -o plates.csv
      codifference describe frames/ --config core.toml -o expected.csv
    """
    from codifference.golden.describe_files import describe_pictures, picture_config
    from codifference.golden.descriptor_file import check_output
    from codifference.support.frames import Pictures
    from codifference.support.region_files import RegionFile

    if cell and regions:
        raise InputError("give --cell or --regions, not both")
    check_output(output)
    given = settings.given.get("cell") if cell is None else cell
    size = None if given is None else parse_size(given, "cell")
    pictures = Pictures([image], settings.given.get("pixel_bits"), batch=True)
    table = RegionFile(regions, pictures) if regions else None
    descriptors = describe_pictures(
        pictures, picture_config(pictures, settings.config), table or size
    )
    descriptors.save(output)
    features = ", ".join(descriptors.config.features)
    click.echo(f"wrote {output}: {len(descriptors)} × {descriptors.config.operator} of {features}")
    if saturated := descriptors.saturated.sum():
        click.echo(f"regions with a saturated entry: {saturated}")
    (table or pictures).check()
