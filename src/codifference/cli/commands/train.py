from pathlib import Path
from typing import Any

import click

from codifference.cli.options import (
    EXISTING_FOLDER,
    EXISTING_PATH,
    OUTPUT_FILE,
    Settings,
    arithmetic_options,
    deciding_options,
    print_written,
)
from codifference.golden.config import CHOICES

_METHODS = ("discriminant", "knn", "theta", "detector", "network")


@click.command("train")
@click.argument("data", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("-o", "--output", required=True, type=OUTPUT_FILE, help="The model file to write.")
@click.option(
    "--method",
    type=click.Choice(_METHODS, case_sensitive=False),
    help="[default: discriminant for classes, detector for boxes, network for defects]",
)
@click.option("--seed", default=0, type=click.IntRange(0, 2**32 - 1), show_default=True)
@click.option(
    "--masks", type=EXISTING_FOLDER, help="network: masks of defects, named as their pictures."
)
@click.option("--cell", metavar="WxH", help="network: in pixels.  [default: 16x16; 8x8 for boxes]")
@click.option(
    "--window", metavar="WxH", help="network: the cells that a score sees.  [default: by the depth]"
)
@click.option("--depth", type=int, help="network: layers.  [default: 4 or 2, by a trial]")
@click.option("--hidden", type=int, help="network: units a layer.  [default: 16; 32 for classes]")
@click.option("--scale", type=float, help="network, of defects: 0.5 or 1.  [default: by a trial]")
@click.option(
    "--region", metavar="X,Y,W,H", help="network: inspect only this part of each picture."
)
@click.option(
    "--false-alarms",
    type=float,
    metavar="SHARE",
    help="network, of defects: of good pictures, for the threshold to aim at.  [default: 0.02]",
)
@deciding_options
@click.option(
    "--pixel-format",
    type=click.Choice(CHOICES["pixel_format"], case_sensitive=False),
    help="network: learn the pictures as a core sees them through this format.",
)
@click.option("--steps", type=int, help="network: batches to learn from.  [default: 4000]")
@click.option(
    "--squares",
    type=int,
    help="Random squares from each picture; 0 describes it whole.  [default: chosen by a trial]",
)
@click.option("--neighbours", type=int, help="knn: how many vote.  [default: 5]")
@click.option("--metric", help="knn: eigenvalue, log-euclidean or l1.  [default: eigenvalue]")
@click.option(
    "--theta",
    type=float,
    help="theta: least R² at which one pixel stands for another.  [default: 0.8]",
)
@click.option("--max-pixels", type=int, help="theta: keep only the best so many pixels.")
@click.option("--bins", type=int, help="theta: histogram bins, a power of two.  [default: 16]")
@click.option("--object-class", help="theta: learn the regions from this class alone.")
@click.option("--reach", type=int, help="theta: how far a region extends.  [default: 6]")
@click.option("--overlap", type=int, help="theta: pixels that regions may share.  [default: 3]")
@click.option("--trials", type=int, help="theta: random covers to try.  [default: 1000]")
@arithmetic_options
def command(
    data: tuple[Path, ...],
    output: Path,
    method: str | None,
    masks: Path | None,
    settings: Settings,
    **options: Any,
) -> None:
    """Learn a classifier from class folders, a detector from boxes, or a network for the chip.

    DATA has a folder for each class; or boxes, in a boxes.csv or as VOC, COCO, YOLO, CVAT or
    labelme files; or defects: pictures with masks, folders named good and bad, or good pictures
    alone. Of a folder of splits, `train` is taken. For theta, a class may be a .npy stack.

    \b
    Examples:
      codifference train fabrics -o fabrics.npz
      codifference train fabrics --method knn --feature-bits 6 -o fabrics.npz
      codifference train cars/boxes.csv -o plates.npz
      codifference train corners.npy background.npy --method theta -o eyes.npz
      codifference train parts --method network --masks masks -o cracks.npz
    """
    from codifference.vision.methods import USUAL_METHODS, train, training_data

    dataset = training_data(data, masks, method)
    click.echo(dataset.summary())
    method = method or USUAL_METHODS[dataset.task]
    for name in ("cell", "pixel_format"):  # Those of a --config file do no harm.
        if options[name] and method != "network":
            raise click.UsageError(
                f"--{name.replace('_', '-')} does not apply to --method {method}"
            )
    given = {name: value for name, value in options.items() if value is not None}
    trained = train(dataset, method=method, **settings.given | given)
    trained.model.save(output)
    click.echo(trained.report)
    print_written([output])
