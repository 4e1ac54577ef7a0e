"""The one reader of labelled data. `train`, `evaluate` and `accuracy` all go through it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from codifference.support.errors import InputError
from codifference.support.folders import RESULT_TABLES, folded
from codifference.support.guard import note_input
from codifference.vision.data.box_files import FoundBoxes, take_boxes
from codifference.vision.data.box_formats import TABLE_SUFFIXES
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.data.inventory import Inventory, may_hold_boxes
from codifference.vision.data.layout import Layout
from codifference.vision.data.mask_files import masks_beside, refuse_unnamed_masks, take_masks
from codifference.vision.data.masks import BLACK, MaskFile, common_ground
from codifference.vision.data.names import (
    DEFECT,
    GOOD,
    TEST,
    TRAIN,
    VALIDATION,
    absolute_parts,
    says_labels,
)

Paths = Path | str | Sequence[Path | str]

# The split that serves for each purpose: the first of these that has labels.
_SPLITS = {TRAIN: (TRAIN, VALIDATION, TEST), TEST: (TEST, VALIDATION, TRAIN)}
_SPEAKS_OF_LABELS = re.compile(r"label|class|categor|defect|anomal|annotation|region", re.I)


def read_dataset(
    data: Paths,
    masks: Path | str | None = None,
    *,
    task: str | None = None,
    split: str | None = TRAIN,
    classes: Collection[str] = (),
    stacks: str = "",
    good_is_a_class: bool = False,
) -> Dataset:
    """The samples in some files and folders. Every other file is a label, or is named as left out.

    `task` is `classes`, `defects` or `boxes`, and by default what the labels suggest; plain
    `good/` and `bad/` then suggest defects, unless `good_is_a_class`. `split` is `train`, `test`,
    or None for all. `classes` are those of a model, and `stacks` the suffix of files of patches.
    Samples may lack a label, until `Dataset.labelled` leaves those out.
    """
    if not (given := as_paths(data)):
        raise InputError("no pictures were given")
    if masks and task not in (None, "defects"):
        raise InputError(f"masks are for a model of defects, and this is one of {task}")
    inventory, task = Inventory.of(given, stacks), "defects" if masks else task
    everything = dict(inventory.pictures)
    owners = take_masks(inventory, Path(masks) if masks else None)
    boxed = FoundBoxes()
    if task in (None, "boxes") or (task == "defects" and not owners):
        boxed = take_boxes(inventory)
    if task in (None, "defects") and not boxed.samples and not owners:
        owners = masks_beside(inventory)
        if not owners:
            refuse_unnamed_masks(inventory)
    task = task or ("boxes" if boxed.samples else "defects" if owners else None)
    if task == "classes":  # A class may be called `masks`, and look like them.
        owners = {mask: picture for mask, picture in owners.items() if picture}
        inventory.pictures = {p: given for p, given in everything.items() if p not in owners}

    layout, notes = Layout(inventory.pictures), list(boxed.notes)
    task = task or _task_of_folders(layout, good_is_a_class)
    if task == "defects":
        masked = _masked_samples(owners, inventory, notes)
        samples = _defect_samples(layout, masked, boxed.samples, inventory)
    elif task == "boxes":
        unmarked = (Sample(picture) for picture in layout.pictures if picture not in boxed.samples)
        samples = [*boxed.samples.values(), *unmarked]
    else:
        samples = _class_samples(layout, classes)
    inventory.leave_out(() if task == "defects" else owners, f"as masks, where {task} are read")
    inventory.leave_out(inventory.others, "as neither pictures nor labels")
    source = ", ".join(map(str, given[:3])) + " …" * (len(given) > 3)
    dataset = Dataset(task, samples, source, inventory.left_out, notes, boxed.name_files)
    if split:
        dataset = _one_split(dataset, layout.splits, boxed.splits, split)
    if task == "classes" and split == TRAIN:
        _refuse_doubtful_classes(dataset, layout, inventory)
    if task == "defects" and (masks or split == TRAIN):
        _refuse_empty_masks(dataset, inventory, masks)
    for file in (*dataset.by_picture, *dataset.label_files):
        note_input(file)
    return dataset


def as_paths(data: Paths) -> list[Path]:
    return [Path(path) for path in ([data] if isinstance(data, Path | str) else data)]


def _task_of_folders(layout: Layout, good_is_a_class: bool) -> str:
    """The task of pictures that have nothing but their folders for labels."""
    classes, verdicts = layout.classes(), layout.verdicts
    # To a network, files that are named one by one are good pictures, and not a class each.
    classed = (p for p, entry in layout.class_entries.items() if good_is_a_class or entry != p)
    said = {(classes[picture], verdicts[picture]) for picture in classed}
    count, kinds = len({name for name, _ in said}), set(verdicts.values())
    # One class that is called `damaged` among many is a class.
    if GOOD not in kinds and (DEFECT not in kinds or count > 2):
        return "classes" if count > 1 or good_is_a_class else "defects"
    return "classes" if good_is_a_class and len(said) == count > 1 else "defects"


def _class_samples(layout: Layout, known: Collection[str]) -> list[Sample]:
    """Where no class folder is `known`, a picture's own folder or stem may name its class."""
    classes, wanted = layout.classes(), set(map(folded, known))
    if wanted and not wanted & {folded(name) for name in classes.values() if name}:
        for picture, trail in layout.trails.items():
            own = (absolute_parts(picture.parent)[-1], picture.stem) if len(trail) == 1 else ()
            classes[picture] = next((n for n in own if folded(n) in wanted), classes[picture])
    return [Sample(picture, name) for picture, name in classes.items()]


def _masked_samples(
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


def _defect_samples(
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


def _one_split(
    dataset: Dataset,
    by_folder: Mapping[Path, str | None],
    by_file: Mapping[Path, str],
    purpose: str,
) -> Dataset:
    splits = by_folder if any(by_folder.values()) or len(set(by_file.values())) < 2 else by_file
    present = {splits.get(sample.picture) for sample in dataset.samples}
    labelled = {splits.get(sample.picture) for sample in dataset.samples if sample.labelled}
    chosen = next(
        (s for among in (labelled, present) for s in _SPLITS[purpose] if s in among), None
    )
    if chosen is None:
        return dataset
    return dataset.only(lambda s: splits.get(s.picture) == chosen, f"outside the {chosen} split")


def _refuse_doubtful_classes(dataset: Dataset, layout: Layout, inventory: Inventory) -> None:
    """Two of one name, and one without pictures."""
    entries = dict.fromkeys(layout.class_entries[s.picture] for s in dataset.samples if s.labelled)
    seen: dict[tuple[Path | None, str], Path] = {}
    for entry in entries:
        # Splits that are given together have the same classes.
        within, name = None if entry in inventory.given else entry.parent, layout.class_name(entry)
        if seen.setdefault((within, name), entry) != entry:
            raise InputError(f"two classes are named {name!r}; rename {entry}")
    for folder in inventory.empty_folders:
        if folder.parent in {within for within, _ in seen}:
            raise InputError(f"{folder} holds no pictures")


def _refuse_empty_masks(dataset: Dataset, inventory: Inventory, asked: Path | str | None) -> None:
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
    names = {folded(picture.name) for picture in inventory.pictures}
    stems = {folded(picture.stem) for picture in inventory.pictures}
    for file in filter(may_hold_boxes, inventory.others):
        is_table = file.suffix.lower() in TABLE_SUFFIXES
        if file.name in RESULT_TABLES or (
            file.suffix.lower() == ".txt" and "label" not in folded(file.stem)
        ):
            continue
        text = folded(file.read_bytes().decode(errors="replace").replace("\0", ""))
        cells = set(re.split(r"[\n\r\t,;|\"'/\\<>]", text)) | set(text.split())
        about = names & cells or folded(file.stem) in stems | names or (is_table and stems <= cells)
        if about and (is_table or _SPEAKS_OF_LABELS.search(text)) and "confidence" not in cells:
            raise InputError(
                f"{file} may label these pictures, in a form that is not read; put them in folders "
                "named good and bad, or give masks or boxes"
            )
