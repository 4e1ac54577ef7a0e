import json
from pathlib import Path
from typing import Any

import click

from codifference.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    OUTPUT_FOLDER,
    Settings,
    arithmetic_options,
    deciding_options,
    json_option,
    print_written,
)


@click.command("detect")
@click.argument("pictures", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("--template", type=EXISTING_FILE, help="A picture of the thing to find.")
@click.option("--model", type=EXISTING_FILE, help="A detector, classifier or network from `train`.")
@click.option("--class", "name", metavar="NAME", help="Which of the model's classes to find.")
@click.option(
    "-o", "--output", type=OUTPUT_FOLDER, help="Write detections.csv and annotated pictures here."
)
@click.option("--limit", default=10, show_default=True, help="Most boxes in one picture.")
@click.option(
    "--min-score",
    type=float,
    help="Least score, from 0 to 1.  [default: 0.5; for a template, 0.4 to 0.5]",
)
@click.option("--overlap", default=0.2, show_default=True, help="Most that two boxes share (IoU).")
@click.option(
    "--scales",
    type=(float, float),
    metavar="LEAST GREATEST",
    help="Sizes to try, as multiples of the template, or of a detector's smallest box.  "
    "[default: 0.5 2; for a detector, 1 and up]",
)
@deciding_options
@arithmetic_options
@json_option
def command(
    pictures: tuple[Path, ...],
    template: Path | None,
    model: Path | None,
    name: str | None,
    output: Path | None,
    settings: Settings,
    as_json: bool,
    threshold: int | None,
    least_cells: int | None,
    **limits: Any,
) -> None:
    """Find a template, or a trained object, at any place and over scales.

    PICTURES are files, videos or folders. A network of defects gives a box around each defect,
    drawn on its heat map.

    \b
    Examples:
      codifference detect shelf.jpg --template logo.png -o found
      codifference detect street --model plates.npz --limit 1 -o found
    """
    if (template is None) == (model is None):
        raise click.UsageError("give either --template or --model")
    if model and settings.given.keys() - {"pixel_bits"}:
        raise click.UsageError("a model keeps the configuration that it was trained with")
    if template and (name, threshold, least_cells) != (None, None, None):
        raise click.UsageError("--class, --threshold and --least-cells go with --model")

    from codifference.support.frames import Pictures
    from codifference.vision.batches import detect_pictures, template_finder
    from codifference.vision.model_files import deciding_model
    from codifference.vision.search import Search

    search, bits = Search(**limits), settings.given.get("pixel_bits")
    if template:
        find = template_finder(template, search, settings.given)
        frames = Pictures(pictures, bits, batch=True)
    elif model:
        trained = deciding_model(model, threshold, least_cells)
        find, frames = trained.finder(search, name), trained.pictures(pictures, bits)
    results = detect_pictures(find, frames, output)
    click.echo(json.dumps(results.as_dict()) if as_json else results.summary())
    print_written([output] if output and not as_json else [])
    frames.check()
