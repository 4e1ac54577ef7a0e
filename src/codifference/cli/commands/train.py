from pathlib import Path
from typing import Any

import click

from codifference.cli.options import (
    EXISTING_FOLDER,
    EXISTING_PATH,
    OUTPUT_FILE,
    Settings,
    arithmetic_options,
    print_written,
)

# The options that each method takes.
_METHODS = {
    "discriminant": {"squares"},
    "knn": {"squares", "neighbours", "metric"},
    "theta": {"theta", "max_pixels", "bins", "object_class", "reach", "overlap", "trials"},
    "detector": set(),
    "network": {"masks", "cell", "window", "hidden", "steps"},
}


@click.command("train")
@click.argument("data", nargs=-1, required=True, type=EXISTING_PATH)
@click.option("-o", "--output", required=True, type=OUTPUT_FILE, help="The model file to write.")
@click.option(
    "--method",
    type=click.Choice(list(_METHODS), case_sensitive=False),
    help="[default: network with --masks, detector if DATA has a boxes.csv, else discriminant]",
)
@click.option("--seed", default=0, type=click.IntRange(0, 2**32 - 1), show_default=True)
@click.option(
    "--masks", type=EXISTING_FOLDER, help="network: masks of defects, named as their pictures."
)
@click.option("--cell", metavar="WxH", help="network: in pixels.  [default: 16x16; 8x8 for boxes]")
@click.option(
    "--window", metavar="WxH", help="network: in cells.  [default: 3x3, or to suit the boxes]"
)
@click.option("--hidden", type=int, help="network: hidden units.  [default: 16; 48 for classes]")
@click.option("--steps", type=int, help="network: batches to learn from.  [default: 8000]")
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
    seed: int,
    settings: Settings,
    **options: Any,
) -> None:
    """Learn a classifier from class folders, a detector from boxes, or a network for the chip.

    DATA is one folder of class folders, or the class folders themselves; for theta, a class may
    also be a .npy stack of patches. A detector's DATA is a CSV file with the columns image, x, y,
    width and height, or a folder with a boxes.csv in it. A network takes class folders or boxes
    too, or learns defects: from pictures with --masks, or from one folder of good pictures.

    \b
    Examples:
      codifference train fabrics -o fabrics.npz
      codifference train fabrics --method knn --feature-bits 6 -o fabrics.npz
      codifference train cars/boxes.csv -o plates.npz
      codifference train corners.npy background.npy --method theta -o eyes.npz
      codifference train parts --method network --masks masks -o cracks.npz
    """
    from codifference.vision.boxes import has_boxes

    method = method or ("network" if options["masks"] else None)
    method = method or ("detector" if all(map(has_boxes, data)) else "discriminant")
    given = {name: value for name, value in options.items() if value is not None}
    for name in [*given, *(settings.given if method == "theta" else ())]:
        if name not in _METHODS[method]:
            raise click.UsageError(
                f"--{name.replace('_', '-')} does not apply to --method {method}"
            )

    model: Any
    if method == "theta":
        from codifference.vision.patches.stacks import read_classes
        from codifference.vision.theta_training import ThetaSettings, summarise, train_theta

        checked = ThetaSettings(seed=seed, **given)
        model = train_theta(read_classes(data), checked)
        summary = summarise(model)
    elif method == "network":
        from codifference.vision.network.recipe import NetworkRecipe
        from codifference.vision.network.training import train_network

        masks = given.pop("masks", None)
        fields = settings.given | ({"cell": given.pop("cell")} if "cell" in given else {})
        network = train_network(data, masks, NetworkRecipe(seed=seed, **given), **fields)
        model, summary = network.model, network.summary()
    elif method == "detector":
        from codifference.vision.boxes import read_boxes
        from codifference.vision.detector_training import train_detector

        marked = read_boxes(data)
        model = train_detector(marked, seed, **settings.given)
        summary = (
            f"a detector, from {sum(map(len, marked.values()))} boxes in {len(marked)} pictures"
            f"\n{model.trial_summary()}"
        )
    else:
        from codifference.vision.training import Recipe, find_classes, train_classifier

        recipe = Recipe(method, seed=seed, **given)
        trained = train_classifier(find_classes(data), recipe, **settings.given)
        model, summary = trained.model, trained.summary()
    model.save(output)
    click.echo(summary)
    print_written([output])
