import json
from pathlib import Path

import click

from codifference.cli.commands.classify import depth_option
from codifference.cli.options import (
    EXISTING_FILE,
    EXISTING_FOLDER,
    EXISTING_PATH,
    OUTPUT_FOLDER,
    deciding_options,
    json_option,
    print_written,
)


@click.command("evaluate")
@click.argument("model", type=EXISTING_FILE)
@click.argument("data", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("--masks", type=EXISTING_FOLDER, help="A mask for each defective picture.")
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FOLDER,
    help="Write a page here: the trade-off, and pictures of the misses and the false alarms.",
)
@deciding_options
@depth_option
@json_option
def command(
    model: Path,
    data: tuple[Path, ...],
    masks: Path | None,
    pixel_bits: int | None,
    as_json: bool,
    output: Path | None,
    **deciding: int | None,
) -> None:
    """Score a model of any kind on labelled pictures.

    DATA is laid out as for `train`, and of a folder of splits, `test` is taken. Classes give a
    confusion matrix, defects ROC areas, and boxes precision and recall. A defect counts as caught
    only where its mask is.

    \b
    Examples:
      codifference evaluate fabrics.npz held-out
      codifference evaluate cracks.npz pictures --masks masks -o report
      codifference evaluate plates.npz street/boxes.csv --json
    """
    from codifference.vision.evaluation import evaluate
    from codifference.vision.model_files import deciding_model

    found = evaluate(
        deciding_model(model, **deciding), data, masks, pixel_bits=pixel_bits, batch=True
    )
    if as_json:
        click.echo(found.preface(), err=True)
    click.echo(json.dumps(found.as_dict()) if as_json else found.summary())
    if output:
        from codifference.analysis.evaluation_page import write_evaluation

        written = write_evaluation(found, output)
        print_written([] if as_json else written)
    found.pictures.check()
