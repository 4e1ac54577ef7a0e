"""Which pictures are good and which defective, from masks, boxes and folders."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from codifference.support.errors import InputError
from codifference.support.folders import RESULT_TABLES, folded
from codifference.vision.data.box_files import NO_PICTURE, pictures_with_boxes
from codifference.vision.data.box_formats import TABLE_SUFFIXES
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.data.inventory import Inventory, may_hold_boxes
from codifference.vision.data.layout import Layout
from codifference.vision.data.masks import BLACK, MaskFile, common_ground
from codifference.vision.data.names import (
    DEFECT,
    GOOD,
    TRAIN,
    named_defective,
    says_labels,
    without_label_word,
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
    located, verdicts = {**boxed, **masked}, layout.verdicts
    # A folder called `defects` that has all the pictures and their masks is the name of the job.
    if masked and set(verdicts.values()) == {DEFECT} and not layout.has_good_beside:
        verdicts = dict.fromkeys(verdicts)
    if located or any(verdicts.values()):
        good = _good_among_labelled(layout, verdicts, masked, boxed)
        good -= pictures_with_boxes(inventory) if masked else set()
    else:
        _refuse_unread_labels(inventory)
        good = _good_without_labels(layout)

    samples = []
    for picture, verdict in verdicts.items():
        sample = located.get(picture) or Sample(picture)
        is_good = not sample.located and (picture in good or picture in boxed)
        samples.append(replace(sample, label=verdict or (GOOD if is_good else None)))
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


def _good_among_labelled(
    layout: Layout,
    verdicts: Mapping[Path, str | None],
    masked: Collection[Path],
    boxed: Collection[Path],
) -> set[Path]:
    """The pictures for which the lack of a label means good. Tests often have theirs kept back."""
    splits = layout.splits
    with_masks, folders_with_masks = {splits[p] for p in masked}, {p.parent for p in masked}
    with_labels = with_masks | {splits[p] for p in layout.pictures if verdicts[p] or p in boxed}
    with_good_folders = {splits[p] for p in layout.pictures if verdicts[p] == GOOD}
    presumed = (with_masks - with_good_folders) | ({TRAIN} - with_labels)
    return {p for p in layout.pictures if splits[p] in presumed or p.parent in folders_with_masks}


def _good_without_labels(layout: Layout) -> set[Path]:
    """All the pictures, unless they are sorted into folders, or named, in a way that is unknown."""
    folders: dict[str | None, set[str]] = {}
    for picture, entry in layout.class_entries.items():
        if entry != picture:
            folders.setdefault(layout.splits[picture], set()).add(layout.class_name(entry))
    defective = named_defective({picture.stem for picture in layout.pictures})
    return {
        picture
        for picture, split in layout.splits.items()
        if len(folders.get(split, ())) < 2 and picture.stem not in defective
    }


def _refuse_unread_labels(inventory: Inventory) -> None:
    """Pictures are not all taken as good while a file that was not understood may say otherwise."""
    for file in inventory.left_out.get(NO_PICTURE, ()):
        raise InputError(f"{file} has boxes, but for none of the pictures here")
    names = {folded(picture.name) for picture in inventory.pictures}
    stems = {folded(picture.stem) for picture in inventory.pictures}
    beside = [file for listing in inventory.labels_beside() for file in listing.others]
    for files, given in ((inventory.others, True), (beside, False)):
        for file in files:
            if file.name not in RESULT_TABLES and _may_label(file, names, stems, given):
                raise InputError(
                    f"{file} may label these pictures, but is empty or in a form that is not read; "
                    "put them in folders named good and bad, or give masks or boxes"
                )


def _may_label(file: Path, names: set[str], stems: set[str], given: bool) -> bool:
    """Whether a file is about these pictures and has labels. Of a `given` table, either will do."""
    own = bool({folded(file.stem), without_label_word(file.stem)} & (stems | names))
    if not may_hold_boxes(file):  # Such as masks in .npy or .mat files.
        return own and (says_labels(file.stem) or says_labels(file.parent.name))
    is_text = file.suffix.lower() == ".txt"
    is_table = file.suffix.lower() in TABLE_SUFFIXES or (is_text and says_labels(file.stem))
    if is_text and not is_table and not own:
        return False
    text = folded(file.read_bytes().decode(errors="replace").replace("\0", ""))
    if not text.strip():  # A failed export.
        return given
    cells = {*re.split(r"[\n\r\t,;|\"'/\\<>]", text), *text.split()}
    if "confidence" in cells:  # What `classify` wrote.
        return False
    speaks, about = bool(_SPEAKS_OF_LABELS.search(text)), own or not names.isdisjoint(cells)
    return (about or speaks or stems <= cells) if is_table and given else (about and speaks)
