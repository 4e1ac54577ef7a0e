"""How well the network does its four jobs, in the chip's integers, behind both operators.

The splits are fixed. Every default was chosen on other Brodatz classes, and on folds within
the training items and the training photographs.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from codifference.golden.config import CHOICES
from codifference.golden.network.model import NetworkModel
from codifference.studies.plates import split_photographs
from codifference.support.folders import find_images
from codifference.support.images import read_image, write_image
from codifference.support.text import table
from codifference.vision.boxes import read_boxes
from codifference.vision.data.dataset import Dataset
from codifference.vision.data.reader import read_dataset
from codifference.vision.decisions import Decisions
from codifference.vision.evaluation import evaluate
from codifference.vision.metrics import BoxScores
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.network.training import train_network
from codifference.vision.search import Search

SEEDS = 3
CLASSES = 16
Figures = dict[str, float]


def split_items(data: Path) -> tuple[Dataset, Dataset]:
    """The pictures that train, and those of every third commutator."""
    items = read_dataset(data / "defects" / "pictures", data / "defects" / "masks")
    tested = sorted({path.stem[:2] for path in items.by_picture})[2::3]
    training = items.only(lambda sample: sample.picture.stem[:2] not in tested)
    return training, items.only(lambda sample: sample.picture.stem[:2] in tested)


def defect_model(data: Path, seed: int = 0, *, masks: bool = True, **fields: Any) -> NetworkModel:
    training = split_items(data)[0].only(lambda sample: masks or not sample.masks)
    return train_network(training, recipe=NetworkRecipe(seed=seed), **fields).model


def plate_model(data: Path, seed: int = 0, **fields: Any) -> NetworkModel:
    training, _ = split_photographs(read_boxes([data / "plates"]))
    return train_network(Dataset.of_boxes(training), None, NetworkRecipe(seed=seed), **fields).model


def texture_figures(
    paths: list[Path], seed: int = 0, **fields: Any
) -> tuple[NetworkModel, Figures]:
    """Train on the top halves of these pictures, and test on the bottom halves."""
    tops, bottoms = zip(*(np.split(read_image(path), 2) for path in paths), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        classes = {path.stem: [Path(folder, f"{path.stem}.png")] for path in paths}
        for (file,), top in zip(classes.values(), tops, strict=True):
            write_image(file, top)
        model = train_network(
            Dataset.of_classes(classes), None, NetworkRecipe(seed=seed), **fields
        ).model
    right = [model.scores(image).argmax(axis=2) == k for k, image in enumerate(bottoms)]
    return model, {"cells right, %": 100 * float(np.mean(right))}


def defect_figures(model: NetworkModel, tested: Dataset) -> Figures:
    found = evaluate(model, tested).as_dict()
    (passed, false_alarms), _ = found["pictures"]["confusion"]
    return {
        "picture ROC area": found["pictures"]["roc_area"],
        "cell ROC area": found["cells"]["roc_area"],
        "defective pictures caught, %": 100 * found["pictures"]["recall"],
        "false alarms, % of good pictures": 100 * false_alarms / (passed + false_alarms),
    }


def plate_figures(model: NetworkModel, data: Path) -> Figures:
    _, tested = split_photographs(read_boxes([data / "plates"]))
    found = (Decisions.of(model, read_image(path)).boxes(Search(min_score=0)) for path in tested)
    scores = BoxScores.of(zip(found, tested.values(), strict=True), 0.5).as_dict()
    names = {"best box at IoU 0.5": "best_box", "recall": "recall", "precision": "precision"}
    return {f"{name}, %": 100 * scores[key] for name, key in names.items()}


def run(data: Path) -> str:
    textures = find_images([data / "brodatz"])
    draws = np.random.default_rng(0).permutation(len(textures))[: SEEDS * CLASSES]
    drawn = [[textures[index] for index in draw] for draw in draws.reshape(SEEDS, -1)]
    training, tested = split_items(data)
    jobs: dict[str, Callable[..., Figures]] = {
        f"{CLASSES} Brodatz classes": lambda seed, **f: texture_figures(drawn[seed], seed, **f)[1],
        "cracks, with masks": lambda seed, **f: defect_figures(
            defect_model(data, seed, **f), tested
        ),
        "cracks, from good pictures": lambda seed, **f: defect_figures(
            defect_model(data, seed, masks=False, **f), tested
        ),
        "plates": lambda seed, **f: plate_figures(plate_model(data, seed, **f), data),
    }
    rows = []
    for job, measure in jobs.items():
        runs = [[measure(seed, operator=o) for seed in range(SEEDS)] for o in CHOICES["operator"]]
        for name in runs[0][0]:
            cells = [_spread([figures[name] for figures in seeds], name) for seeds in runs]
            rows.append([job, name, *cells])
    return (
        "## The network's decisions\n\n"
        "`train --method network` with its defaults, scored in the chip's integers on data that "
        f"took no part in training or in choosing the defaults. Each figure is the mean of {SEEDS} "
        "seeds, with the least and the greatest. Each Brodatz seed has classes of its own, drawn "
        "at random: top halves train, and every cell of the bottom halves takes its best "
        "class. Of the "
        f"commutators, every third is tested: {len(tested.samples)} pictures, "
        f"{tested.as_dict()['with_masks']} with cracks, against {len(training.samples)} to "
        "train on. "
        "With so few, one faint crack moves an area by several hundredths. "
        "Of the plates, every third photograph is; a plate in the background is unmarked, and "
        "counts against precision. Shares caught, false alarms, recall and precision are at the "
        "threshold that training set.\n\n" + table(["job", "measure", *CHOICES["operator"]], rows)
    )


def _spread(values: list[float], name: str) -> str:
    digits = 1 if "%" in name else 3
    return "{:.{n}f} ({:.{n}f} to {:.{n}f})".format(
        np.mean(values), min(values), max(values), n=digits
    )
