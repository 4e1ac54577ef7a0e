"""Scoring any kind of model on labelled pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from codifference.support.frames import Pictures
from codifference.support.text import listed
from codifference.vision.data.dataset import Dataset
from codifference.vision.data.names import TEST
from codifference.vision.data.reader import Paths, read_dataset
from codifference.vision.metrics import Scores
from codifference.vision.model import Model
from codifference.vision.model_files import as_model


@dataclass(frozen=True)
class Evaluation:
    """`pictures.check()` raises the failures that left some pictures out."""

    model: Model
    data: Dataset
    parts: Sequence[Scores]
    pictures: Pictures
    # The file of each picture that the model was trained on. None if the model has no record.
    trained_on: list[Path] | None

    def as_dict(self) -> dict[str, Any]:
        figures: dict[str, Any] = {"task": self.data.task}
        for part in self.parts:
            figures |= part.section()
        seen = None if self.trained_on is None else len(self.trained_on)
        return figures | {"trained_on": seen}

    def summary(self) -> str:
        return "\n\n".join([self.preface(), *(part.summary() for part in self.parts)])

    def preface(self) -> str:
        """What the figures were measured on."""
        lines = [self.data.summary()]
        if self.trained_on:
            names = listed([str(file) for file in dict.fromkeys(self.trained_on)], 3)
            lines.append(
                f"the model was trained on {len(self.trained_on)} of these "
                f"{len(self.pictures.fingerprints)} pictures, so the figures flatter it: {names}"
            )
        return "\n".join(lines)


def evaluate(
    model: Any,
    data: Paths | Dataset,
    masks: Path | str | None = None,
    *,
    pixel_bits: int | None = None,
    batch: bool = False,
) -> Evaluation:
    """Compare the answers of a model, or of its file, with labels laid out as for training.

    Of a folder of splits, the test is taken. In a `batch`, bad pictures are left out, for
    `Evaluation.pictures.check()` to report.
    """
    model = as_model(model)
    dataset = (data if isinstance(data, Dataset) else data_for(model, data, masks)).labelled()
    pictures = model.pictures(dataset.by_picture, pixel_bits).keep_fingerprints()
    parts = model.score(dataset, pictures)
    if not batch or not pictures.fingerprints:
        pictures.check()
    seen = model.training_set.holds(pictures.fingerprints.values())
    trained_on = [file for file, _ in compress(pictures.fingerprints, seen)]
    return Evaluation(
        model,
        dataset,
        parts,
        pictures,
        trained_on if model.training_set.fingerprints.size else None,
    )


def data_for(model: Model, data: Paths, masks: Path | str | None = None) -> Dataset:
    """The samples to try a model on, labelled for its task."""
    return read_dataset(
        data, masks, task=model.task, split=TEST, classes=model.classes, stacks=model.stacks
    )
