"""From labelled patches to a θ model."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.theta_model import LEVELS, check_bins
from codifference.support.arrays import Indices
from codifference.support.errors import InputError
from codifference.support.frames import fingerprint
from codifference.support.model_archives import TrainingSet
from codifference.support.numbers import whole_number
from codifference.vision import theta_regions as regions
from codifference.vision.data.dataset import Dataset
from codifference.vision.model import Trained
from codifference.vision.patches.stacks import Patches, as_patches, patch_size, read_classes
from codifference.vision.theta_bayes import bin_pixels, histograms
from codifference.vision.theta_choice import MAX_CHOSEN, choose_pixels
from codifference.vision.theta_classifier import PatchClassifier

THETA = 0.8
BINS = 16


@dataclass(frozen=True)
class ThetaSettings:
    """How pixels are chosen and modelled. An invalid value raises `InputError`."""

    # The least R² at which one pixel stands for another. 1 keeps all but exact duplicates.
    theta: float = THETA
    # How far a region extends from its centre, in x and in y: the paper's k.
    reach: int = regions.REACH
    # Pixels that a region may share with those before it: the paper's l.
    overlap: int = regions.OVERLAP
    trials: int = regions.TRIALS
    # Keep only this many of the centres: those that separate the classes best.
    max_pixels: int | None = None
    bins: int = BINS
    # Learn regions from this class alone, as the paper does. Otherwise they hold in every class.
    object_class: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        checked = {
            "theta": regions.check_theta(self.theta),
            "reach": whole_number("reach", self.reach, 0, regions.MAX_REACH),
            "overlap": whole_number("overlap", self.overlap, 0, 1 << 16),
            "trials": whole_number("trials", self.trials, 1, regions.MAX_TRIALS),
            "bins": check_bins(self.bins),
            "seed": regions.check_seed(self.seed),
        }
        if self.max_pixels is not None:
            checked["max_pixels"] = whole_number("max_pixels", self.max_pixels, 2, MAX_CHOSEN)
        for name, value in checked.items():
            object.__setattr__(self, name, value)


DEFAULTS = ThetaSettings()


def train_theta(
    classes: Mapping[str, ArrayLike], settings: ThetaSettings = DEFAULTS
) -> PatchClassifier:
    """A classifier of the patches given by class name. Scores are relative to the first class."""
    stacks = check_classes(classes)
    _, centres = select_pixels(stacks, settings)
    model = fit_histograms(stacks, centres, settings.bins)
    seen = TrainingSet.of(fingerprint(patch) for stack in stacks.values() for patch in stack)
    return dataclasses.replace(model, training=dataclasses.asdict(settings), training_set=seen)


def fit_theta(data: Dataset, options: Mapping[str, Any], _: object) -> Trained[PatchClassifier]:
    settings = ThetaSettings(**options)
    model = train_theta(read_classes(data.several_classes()), settings)
    sizes = dict(zip(model.classes, model.class_sizes.tolist(), strict=True))
    report = (
        f"{len(model.centres)} of the {model.size.pixels} pixels in {model.size} patches, "
        f"with {model.bins} bins; classes: {', '.join(f'{c} ({n})' for c, n in sizes.items())}"
    )
    return Trained(model, data, report, {"patches": sizes, "pixels": len(model.centres)})


def select_pixels(
    classes: Mapping[str, Patches], settings: ThetaSettings
) -> tuple[regions.Cover, Indices]:
    """The cover, and those of its centres that `max_pixels` leaves."""
    if settings.object_class not in (None, *classes):
        raise InputError(
            f"object_class must be one of {', '.join(classes)}, not {settings.object_class!r}"
        )
    maps = (
        regions.r_squared_maps(stack, settings.reach)
        for name, stack in classes.items()
        if settings.object_class in (None, name)
    )
    cover = regions.find_cover(
        regions.theta_regions(functools.reduce(np.minimum, maps), settings.theta),
        overlap=settings.overlap,
        trials=settings.trials,
        seed=settings.seed,
    )
    if settings.max_pixels is None or len(cover.centres) <= settings.max_pixels:
        return cover, cover.centres
    if len(classes) < 2:
        raise InputError("max_pixels needs patches of two or more classes")
    stacks = list(classes.values())
    return cover, choose_pixels(stacks, cover.centres, settings.max_pixels, settings.bins)


def fit_histograms(classes: Mapping[str, Patches], centres: Indices, bins: int) -> PatchClassifier:
    """Naive Bayes on the given raster positions."""
    if len(classes) < 2:
        raise InputError("training needs patches of two or more classes")
    if len(centres) < 2:
        raise InputError("one region covers the patch, and normalising needs two; raise theta")
    stacks = list(classes.values())
    if not 0 <= centres.min() <= centres.max() < patch_size(stacks[0]).pixels:
        raise InputError(f"centres must lie within the {patch_size(stacks[0])} patch")
    counts = np.array([histograms(bin_pixels(stack, centres, LEVELS), LEVELS) for stack in stacks])
    deep = any(stack.dtype == np.uint16 or stack.max() > 0xFF for stack in stacks)
    return PatchClassifier(
        patch_size(stacks[0]), centres, tuple(classes), counts, bins, 16 if deep else 8
    )


def check_classes(classes: Mapping[str, ArrayLike]) -> dict[str, Patches]:
    """Each class as a stack, if none is empty and all patches are of one size."""
    stacks = {
        str(name): as_patches(patches, source=f"class {name!r}")
        for name, patches in classes.items()
    }
    sizes = {patch_size(stack): name for name, stack in stacks.items()}
    if len(sizes) > 1:
        found = " and ".join(f"class {name!r} is {size}" for size, name in sizes.items())
        raise InputError(f"patches must all be of one size, but {found}")
    if not stacks:
        raise InputError("training needs patches of two or more classes")
    return stacks
