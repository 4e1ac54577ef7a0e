"""Which pictures are good and which defective, from masks, boxes and folders."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from codifference.support.errors import InputError
from codifference.support.folders import RESULT_TABLES, folded
from codifference.vision.data.box_files import NO_PICTURE
from codifference.vision.data.box_formats import TABLE_SUFFIXES
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.data.inventory import Inventory, may_hold_boxes
from codifference.vision.data.layout import Layout
from codifference.vision.data.masks import BLACK, MaskFile, common_ground
from codifference.vision.data.names import (
    DEFECT,
    GOOD,
    TRAIN,
    says_labels,
)

_SPEAKS_OF_LABELS = re.compile(r"label|class|categor|defect|anomal|annotation|region|x_?min", re.I)


def masked_samples(
    owners: Mapping[Path, Path | None], inventory: Inventory, notes: list[str]
) -> dict[Path, Sample]:
    """`owners` has the picture of each mask, if it has one."""
    orphans = [mask for mask, picture in owners.items() if not picture]
    if not inventory.pictures:
        raise InputError(f"{inventory.given[0]} holds {'masks, and ' * bool(owners)}no pictures")
    if orphans and len(orphans) == len(owners):
        raise InputError(
            "no mask has the stem of a picture, and lies in a matching folder: the first of each "
            f"are {orphans[0]} and {next(iter(inventory.pictures))}"
        )
    inventory.leave_out(orphans, "as masks of no picture here")
    ground = common_ground([mask for mask, picture in owners.items() if picture])
    if ground != BLACK:
        notes.append(f"the masks mark whatever differs from their background, the colour {ground}")
    masks: dict[Path, list[MaskFile]] = {}
    for mask, picture in owners.items():
        if picture:
            masks.setdefault(picture, []).append(MaskFile(mask, ground))
    return {picture: Sample(picture, masks=tuple(files)) for picture, files in masks.items()}


def defect_samples(
    layout: Layout,
    masked: Mapping[Path, Sample],
    boxed: Mapping[Path, Sample],
    inventory: Inventory,
) -> list[Sample]:
    """A picture that has no mask is good, unless its folder says otherwise, or nothing does."""
    located, verdicts, splits = {**boxed, **masked}, layout.verdicts, layout.splits
    # A folder called `defects` that has all the pictures and their masks is the name of the job.
    if masked and set(verdicts.values()) == {DEFECT} and not layout.has_good_beside:
        verdicts = dict.fromkeys(verdicts)
    by_masks = {splits[picture] for picture in masked}
    by_others = {splits[p] for p in layout.pictures if verdicts[p] or p in boxed}
    if not by_masks and not by_others:
        _refuse_unread_labels(inventory)

    def presumed(split: str | None) -> str | None:
        # Sets often keep back the labels of their tests, and train on good pictures alone.
        silent = split not in by_others and (split == TRAIN or not by_masks | by_others)
        return GOOD if split in by_masks or silent else None

    samples = []
    for picture, verdict in verdicts.items():
        sample = located.get(picture) or Sample(picture)
        unmarked = GOOD if picture in boxed else presumed(splits[picture])
        samples.append(replace(sample, label=verdict or (None if sample.located else unmarked)))
    return samples


def refuse_empty_masks(dataset: Dataset, inventory: Inventory, asked: Path | str | None) -> None:
    """Without this, parts with defects would be learnt as good ones."""
    masks = [mask for s in dataset.samples if s.label != GOOD for mask in s.masks]
    if not masks and asked:
        raise InputError(
            f"no mask in {asked} is for a picture that is used and may be defective; for good "
            "pictures alone, leave out --masks"
        )
    if masks and not any(mask.read().any() for mask in masks):
        raise InputError(
            f"no mask marks a defect: {masks[0].path} is all of one colour, as are any others"
        )
    for folder in () if masks or dataset.boxes else inventory.empty_folders:
        if says_labels(folder.name):
            raise InputError(f"{folder} holds no masks; for good pictures alone, remove it")


def _refuse_unread_labels(inventory: Inventory) -> None:
    """Pictures are not all taken as good while a file that was not understood may say otherwise."""
    for file in inventory.left_out.get(NO_PICTURE, ()):
        raise InputError(f"{file} has boxes, but for none of the pictures here")
    names = {folded(picture.name) for picture in inventory.pictures}
    stems = {folded(picture.stem) for picture in inventory.pictures}
    for file in filter(may_hold_boxes, inventory.others):
        if file.name not in RESULT_TABLES and _may_label(file, names, stems):
            raise InputError(
                f"{file} may label these pictures, but is empty or in a form that is not read; "
                "put them in folders named good and bad, or give masks or boxes"
            )


def _may_label(file: Path, names: set[str], stems: set[str]) -> bool:
    is_text, own = file.suffix.lower() == ".txt", folded(file.stem) in stems | names
    is_table = file.suffix.lower() in TABLE_SUFFIXES or (is_text and says_labels(file.stem))
    if is_text and not is_table and not own:
        return False
    text = folded(file.read_bytes().decode(errors="replace").replace("\0", ""))
    cells = {*re.split(r"[\n\r\t,;|\"'/\\<>]", text), *text.split()}
    if not text.strip() or "confidence" in cells:  # A failed export, or what `classify` wrote.
        return not text.strip()
    speaks, about = bool(_SPEAKS_OF_LABELS.search(text)), own or bool(names & cells)
    return (about or speaks or stems <= cells) if is_table else (about and speaks)
