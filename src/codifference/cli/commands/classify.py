import json
from pathlib import Path

import click

from codifference.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    deciding_options,
    json_option,
    print_written,
)

depth_option = click.option(
    "--pixel-bits",
    type=click.IntRange(8, 16),
    metavar="N",
    help="The depth of 16-bit files that hold fewer bits.",
)


@click.command("classify")
@click.argument("model", type=EXISTING_FILE)
@click.argument("pictures", nargs=-1, required=True, type=EXISTING_PATH)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="A CSV file; or a folder for classes.csv, and for a network's label maps or heat maps.",
)
@deciding_options
@depth_option
@json_option
def command(
    model: Path,
    pictures: tuple[Path, ...],
    output: Path | None,
    pixel_bits: int | None,
    as_json: bool,
    **deciding: int | None,
) -> None:
    """Name the class of each picture, or call it unknown, with a model from `train`.

    PICTURES are files, videos or folders, and `index` counts a file's frames. A theta model also
    takes .npy stacks of patches. A network of defects answers good, defect or unfit, and gives the
    worst cell's score and its middle, x and y.

    \b
    Examples:
      codifference classify fabrics.npz swatch.png
      codifference classify fabrics.npz unsorted -o classes.csv
      codifference classify cracks.npz line.mp4 -o maps
    """
    from codifference.vision.batches import classify_paths
    from codifference.vision.model_files import deciding_model

    folder = output if output and (output.is_dir() or not output.suffix) else None
    if output and not folder and output.suffix.lower() != ".csv":
        raise click.UsageError(f"{output}: classes are written as .csv, or to a folder")
    results = classify_paths(deciding_model(model, **deciding), pictures, pixel_bits, folder)
    if output and not folder:
        results.save(output)
    if as_json:
        click.echo(json.dumps(results.as_dict()))
    elif output:
        print_written([output])
    else:
        click.echo(results.summary())
    results.pictures.check()
