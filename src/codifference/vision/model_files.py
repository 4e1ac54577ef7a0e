"""Opening a model of any kind."""

import dataclasses
import os
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from codifference.support.archives import archive_kind
from codifference.support.errors import InputError
from codifference.vision.model import Model

# By the kind of archive. Each is imported only when a file of its kind is opened.
_MODELS = {
    "classifier": "codifference.vision.classifier:Classifier",
    "detector": "codifference.vision.detector:Detector",
    "network": "codifference.vision.network.model:Network",
    "theta model": "codifference.vision.theta_classifier:PatchClassifier",
}


def load_model(path: Path | str) -> Model:
    """The classifier, detector, network or θ model that `train` or `save` wrote."""
    kind = archive_kind(path)
    if kind not in _MODELS:
        raise InputError(f"{path} holds {kind}, and no trained model")
    model: Model = resolve_name(_MODELS[kind]).load(path)
    return model


def deciding_model(source: Any, threshold: int | None, least_cells: int | None) -> Model:
    """`as_model`. A network may be given another threshold, or least count of cells."""
    model = as_model(source)
    if threshold is None and least_cells is None:
        return model
    return model.deciding_with(threshold, least_cells)


def as_model(source: Any) -> Model:
    """A model, from itself, from its file, or from the part of it that a core is built from."""
    if isinstance(source, Model):
        return source
    if isinstance(source, str | os.PathLike):
        return load_model(Path(source))
    if getattr(source, "kind", None) not in _MODELS:
        raise InputError(f"a {type(source).__name__} is no model, nor the file of one")
    fields = {field.name: getattr(source, field.name) for field in dataclasses.fields(source)}
    model: Model = resolve_name(_MODELS[source.kind])(**fields)
    return model
