"""Multiplier-less image region descriptors, in software and in hardware.

Describing and searching:

    import codifference as cd

    image = cd.read_image("photo.png")
    cells = cd.describe_cells(image, "16x16")  # .matrices, .regions and .coordinates
    windows = cd.scan(image, window=(16, 16), stride=4)  # (rows, columns, 5, 5)
    likeness = cd.distance(windows, cells.matrices[0, 0])

Training, for any folder of pictures:

    model = cd.train("parts", masks="masks").model
    scores = model.scores(image)  # the chip's own integers
    model.save("cracks.npz")

Hardware, from a `Config`, a model, or the file of either:

    config = cd.Config(core="video", max_frame="1280x720", lanes=2)
    cd.generate(config, "ip", name="cells")
    print(cd.simulate("cracks.npz", image).summary())
    print(cd.synthesise(config, "ecp5-25k").summary())
    assert cd.verify(config).passed

Colour arrays are RGB. OpenCV's are BGR, and nothing in an array says so: pass `frame[..., ::-1]`.
Cells that the right or bottom edge cuts are kept, smaller, except by networks, which score whole
cells only. Bad input raises `InputError`. Names load on first use.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from codifference.golden.config import Config as Config
    from codifference.golden.describe import describe as describe
    from codifference.golden.describe import describe_features as describe_features
    from codifference.hardware import build_core as build_core
    from codifference.hardware import generate as generate
    from codifference.hardware import simulate as simulate
    from codifference.hardware import synthesise as synthesise
    from codifference.hardware import verify as verify
    from codifference.support.errors import CheckError as CheckError
    from codifference.support.errors import InputError as InputError
    from codifference.support.errors import ToolError as ToolError
    from codifference.support.images import read_image as read_image
    from codifference.vision.boxes import read_boxes as read_boxes
    from codifference.vision.cells import describe_cells as describe_cells
    from codifference.vision.data.reader import read_dataset as read_dataset
    from codifference.vision.detector_training import train_detector as train_detector
    from codifference.vision.distances import distance as distance
    from codifference.vision.estimators import DescriptorTransformer as DescriptorTransformer
    from codifference.vision.estimators import DiscriminantClassifier as DiscriminantClassifier
    from codifference.vision.estimators import NeighboursClassifier as NeighboursClassifier
    from codifference.vision.evaluation import evaluate as evaluate
    from codifference.vision.matching import find_template as find_template
    from codifference.vision.methods import train as train
    from codifference.vision.model_files import load_model as load_model
    from codifference.vision.network.recipe import NetworkRecipe as NetworkRecipe
    from codifference.vision.network.training import train_network as train_network
    from codifference.vision.scan import scan as scan
    from codifference.vision.scan import scan_strips as scan_strips
    from codifference.vision.theta_estimators import ThetaClassifier as ThetaClassifier
    from codifference.vision.theta_estimators import ThetaSelector as ThetaSelector
    from codifference.vision.theta_training import train_theta as train_theta
    from codifference.vision.training import find_classes as find_classes
    from codifference.vision.training import train_classifier as train_classifier

__version__ = "0.2.0"

_MODULES = {
    "golden.config": "Config",
    "golden.describe": "describe describe_features",
    "hardware": "build_core generate simulate synthesise verify",
    "support.errors": "CheckError InputError ToolError",
    "support.images": "read_image",
    "vision.boxes": "read_boxes",
    "vision.cells": "describe_cells",
    "vision.data.reader": "read_dataset",
    "vision.detector_training": "train_detector",
    "vision.distances": "distance",
    "vision.estimators": "DescriptorTransformer DiscriminantClassifier NeighboursClassifier",
    "vision.evaluation": "evaluate",
    "vision.matching": "find_template",
    "vision.methods": "train",
    "vision.model_files": "load_model",
    "vision.network.recipe": "NetworkRecipe",
    "vision.network.training": "train_network",
    "vision.scan": "scan scan_strips",
    "vision.theta_estimators": "ThetaClassifier ThetaSelector",
    "vision.theta_training": "train_theta",
    "vision.training": "find_classes train_classifier",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_HOMES)

if find_spec(f"{__name__}.golden") is None:
    raise ImportError("this clone has no symbolic links; clone it again, in WSL on Windows")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
