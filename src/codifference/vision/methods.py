"""Training by the name of a method. Each is imported only when it runs."""

from collections.abc import Set
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from codifference.support.errors import InputError
from codifference.support.folders import STACKS
from codifference.vision.data.dataset import Dataset
from codifference.vision.data.reader import Paths, read_dataset
from codifference.vision.model import Model, Trained


class Method(NamedTuple):
    fit: str  # a function of the data set, the options, and the fields of `Config`
    task: str | None  # None for whatever the labels suggest
    options: Set[str]
    takes_fields: bool = True
    stacks: str = ""


METHODS = {
    "discriminant": Method("training:fit_discriminant", "classes", {"squares"}),
    "knn": Method("training:fit_neighbours", "classes", {"squares", "neighbours", "metric"}),
    "theta": Method(
        "theta_training:fit_theta",
        "classes",
        {"theta", "max_pixels", "bins", "object_class", "reach", "overlap", "trials"},
        takes_fields=False,
        stacks=STACKS,
    ),
    "detector": Method("detector_training:fit_detector", "boxes", set()),
    "network": Method(
        "network.training:fit_network",
        None,
        {"window", "hidden", "steps", "depth", "scale", "region"}
        | {"false_alarms", "least_cells", "threshold"},
    ),
}
USUAL_METHODS = {"classes": "discriminant", "boxes": "detector", "defects": "network"}


def train(
    data: Paths | Dataset,
    masks: Path | str | None = None,
    *,
    method: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Trained[Model]:
    """Learn a model as the command `train` does, with its options and the fields of `Config`.

    `method` is `discriminant`, `knn`, `theta`, `detector` or `network`. By default, classes give
    the first, boxes a detector and defects a network.
    """
    dataset = data if isinstance(data, Dataset) else training_data(data, masks, method)
    chosen = _method(method := method or USUAL_METHODS[dataset.task])
    own = {name: options.pop(name) for name in chosen.options & options.keys()}
    others = {name for other in METHODS.values() for name in other.options}
    for name in options:
        if name in others or not chosen.takes_fields:
            raise InputError(f"--{name.replace('_', '-')} does not apply to --method {method}")
    fit = resolve_name(f"codifference.vision.{chosen.fit}")
    trained: Trained[Model] = fit(dataset.labelled(), own | {"seed": seed}, options)
    return trained


def training_data(
    data: Paths, masks: Path | str | None = None, method: str | None = None
) -> Dataset:
    """The labelled samples that a method learns from."""
    if method is None:
        return read_dataset(data, masks, good_is_a_class=True).labelled()
    chosen = _method(method)
    if masks and chosen.task:
        raise InputError(f"--masks does not apply to --method {method}")
    return read_dataset(data, masks, task=chosen.task, stacks=chosen.stacks).labelled()


def _method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {name!r}")
    return METHODS[name]
