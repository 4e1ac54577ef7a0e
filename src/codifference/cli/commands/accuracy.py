import json
from pathlib import Path

import click

from codifference.cli.model_options import CoreSettings, model_options
from codifference.cli.options import (
    EXISTING_FOLDER,
    EXISTING_PATH,
    OUTPUT_FOLDER,
    core_options,
    json_option,
    print_written,
)


@click.command("accuracy")
@click.argument("pictures", metavar="IMAGE...", type=EXISTING_PATH, nargs=-1, required=True)
@click.option("-o", "--output", type=OUTPUT_FOLDER, help="A folder for the page and the JSON.")
@click.option("--simulate", is_flag=True, help="Take the fixed-point side from the Verilog.")
@click.option("--masks", type=EXISTING_FOLDER, help="With a defect network: the pictures' masks.")
@json_option
@core_options
@model_options
def command(
    pictures: tuple[Path, ...],
    output: Path | None,
    simulate: bool,
    masks: Path | None,
    as_json: bool,
    settings: CoreSettings,
) -> None:
    """Measure what word lengths cost: fixed point against float, on your pictures.

    Each picture is cut into cells. Several folders, or one folder of folders, are also taken as
    classes, and classified. With --model, it measures what each rounding of a network costs, or
    of a θ model, whose pictures are patches.

    \b
    Examples:
      codifference accuracy photo.png --feature-bits 6 -o report
      codifference accuracy textures/ --word-lengths compact --cell 32x32 --json
      codifference accuracy photo.png --integer-bits 8 --fraction-bits 4 --simulate
      codifference accuracy parts --model cracks.npz --masks masks
    """
    from codifference.analysis.accuracy.report import PageReport
    from codifference.vision.evaluation import data_for

    model, bits = settings.model, settings.given.get("pixel_bits")
    if model and simulate:
        raise click.UsageError("for a model, run the Verilog with `simulate --model`")
    if masks and not model:
        raise click.UsageError("--masks goes with the --model of a defect network")
    report: PageReport
    if not model:
        from codifference.analysis.accuracy.descriptors import all_pictures, measure_accuracy

        data = all_pictures(pictures)
        report = measure_accuracy(data, settings.config, pixel_bits=bits, simulate=simulate)
    elif model.stacks:
        from codifference.analysis.accuracy.theta import measure_theta, read_samples

        theta, data = settings.config(), data_for(model, pictures, masks)
        patches, truth = read_samples(data, theta)
        report = measure_theta(patches, theta, truth)
    else:
        from codifference.analysis.accuracy.network import measure_network
        from codifference.hardware import core_config

        # The core refuses whatever contradicts the model. The depth is the pictures' own.
        core_config(model, **settings.given | {"pixel_bits": None})
        data = data_for(model, pictures, masks)
        report = measure_network(data, model, bits)
    written = report.save(output) if output else []
    click.echo(data.summary(), err=as_json)
    click.echo(json.dumps(report.as_dict()) if as_json else f"\n{report.summary()}")
    print_written([] if as_json else written)
