"""The class of each picture, from its folders."""

from collections.abc import Collection
from pathlib import Path

from codifference.support.errors import InputError
from codifference.support.folders import folded
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.data.inventory import Inventory
from codifference.vision.data.layout import Layout
from codifference.vision.data.names import (
    absolute_parts,
    says_labels,
    says_pictures,
)


def class_samples(layout: Layout, known: Collection[str]) -> list[Sample]:
    """Where no class folder is `known`, a picture's own folder or stem may name its class."""
    classes, wanted = layout.classes(), set(map(folded, known))
    if wanted and not wanted & {folded(name) for name in classes.values() if name}:
        for picture, trail in layout.trails.items():
            own = (absolute_parts(picture.parent)[-1], picture.stem) if len(trail) == 1 else ()
            classes[picture] = next((n for n in own if folded(n) in wanted), classes[picture])
    return [Sample(picture, name) for picture, name in classes.items()]


def refuse_doubtful_classes(dataset: Dataset, layout: Layout, inventory: Inventory) -> None:
    """Two of one name, `images` beside `masks`, and one without pictures."""
    entries = dict.fromkeys(layout.class_entries[s.picture] for s in dataset.samples if s.labelled)
    seen: dict[tuple[Path | None, str], Path] = {}
    for entry in entries:
        # Splits that are given together have the same classes.
        within, name = None if entry in inventory.given else entry.parent, layout.class_name(entry)
        if seen.setdefault((within, name), entry) != entry:
            raise InputError(f"two classes are named {name!r}; rename {entry}")
    names = list(dataset.classes)
    if any(map(says_pictures, names)) and (labels := next(filter(says_labels, names), None)):
        raise InputError(f"{labels} is no class, but holds no masks that can be used here")
    for folder in inventory.empty_folders:
        if folder.parent in {within for within, _ in seen}:
            raise InputError(f"{folder} holds no pictures")
