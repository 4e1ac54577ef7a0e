import json
from pathlib import Path

import click

from codifference.cli.commands.classify import depth_option
from codifference.cli.options import EXISTING_FILE, EXISTING_FOLDER, EXISTING_PATH, json_option


@click.command("evaluate")
@click.argument("model", type=EXISTING_FILE)
@click.argument("data", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("--masks", type=EXISTING_FOLDER, help="A mask for each defective picture.")
@depth_option
@json_option
def command(
    model: Path, data: tuple[Path, ...], masks: Path | None, pixel_bits: int | None, as_json: bool
) -> None:
    """Score a model of any kind on labelled pictures.

    DATA is laid out as for `train`, and of a folder of splits, `test` is taken. Classes give a
    confusion matrix, defects ROC areas, and boxes precision and recall.

    \b
    Examples:
      codifference evaluate fabrics.npz held-out
      codifference evaluate cracks.npz pictures --masks masks
      codifference evaluate plates.npz street/boxes.csv --json
    """
    from codifference.vision.evaluation import evaluate

    found = evaluate(model, data, masks, pixel_bits=pixel_bits, batch=True)
    if as_json:
        click.echo(found.preface(), err=True)
    click.echo(json.dumps(found.as_dict()) if as_json else found.summary())
    found.pictures.check()
