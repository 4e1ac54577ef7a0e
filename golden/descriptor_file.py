"""Descriptors on disk: .npz with everything, or .csv with a row for each region."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from codifference.golden.config_file import config_from_toml, config_to_toml
from codifference.golden.descriptors import ARRAYS, Descriptors
from codifference.golden.packet import extreme_words
from codifference.support.archives import read_archive, write_archive
from codifference.support.arrays import Integers
from codifference.support.errors import InputError
from codifference.support.regions import REGION_COLUMNS
from codifference.support.tables import write_table

KIND = "descriptors"
# Version 2 added files and pages. In version 3, entries with running means are 2(n-1)·S.
FORMAT_VERSION = 3


def check_output(path: Path | str) -> None:
    """Refuse a name that cannot be written, before the work is done."""
    if Path(path).suffix.lower() not in (".npz", ".csv"):
        raise InputError(f"{path} must end in .npz or .csv")


def save_descriptors(path: Path | str, descriptors: Descriptors) -> None:
    check_output(path)
    if Path(path).suffix.lower() == ".csv":
        _save_csv(path, descriptors)
        return
    arrays = {
        # Decimal digits, because NumPy would pickle Python's integers.
        name: array.astype(np.bytes_) if array.dtype == object else array
        for name, array in descriptors.arrays().items()
    }
    arrays["matrices"] = descriptors.matrices
    arrays["features"] = np.array([word.name for word in descriptors.config.words])
    if descriptors.extremes is not None:
        arrays["extreme_names"] = np.array(_extreme_names(descriptors))
    if descriptors.sources:
        arrays["files"], arrays["pages"] = map(np.array, zip(*descriptors.sources, strict=True))
    write_archive(
        path, KIND, FORMAT_VERSION, {"config": config_to_toml(descriptors.config)}, arrays
    )


def load_descriptors(path: Path | str) -> Descriptors:
    """Read an .npz file that `save_descriptors` wrote."""
    archive = read_archive(path, KIND, FORMAT_VERSION)
    config = config_from_toml(archive.metadata["config"])
    try:
        stored: dict[str, Any] = {
            name: _integers(archive.arrays[name]) for name in ARRAYS if name in archive.arrays
        }
        files, pages = (archive.arrays.get(name, ()) for name in ("files", "pages"))
        return Descriptors(config, **stored).named(zip(files, pages, strict=True))
    except (TypeError, ValueError):
        raise InputError(f"{path} is damaged: its arrays do not fit its configuration") from None


def _extreme_names(descriptors: Descriptors) -> list[str]:
    return [word.name for word in extreme_words(descriptors.config)]


def _integers(stored: Integers) -> Integers:
    return np.vectorize(int, [object])(stored) if stored.dtype.kind == "S" else stored


def _save_csv(path: Path | str, descriptors: Descriptors) -> None:
    config = descriptors.config
    names = [word.name for word in config.words]
    columns: dict[str, Integers] = {}
    if descriptors.frames is not None:
        columns["frame"] = descriptors.frames
    if descriptors.regions is not None:
        columns |= zip(REGION_COLUMNS, descriptors.regions.T, strict=True)
    columns["n"] = descriptors.counts
    for row, column in config.pairs:
        columns[f"{names[row]}:{names[column]}"] = descriptors.matrices[:, row, column]
    if descriptors.extremes is not None:
        columns |= zip(_extreme_names(descriptors), descriptors.extremes.T / 2, strict=True)
    if config.fixed_point:
        columns["saturated"] = descriptors.saturated.astype(int)
    if descriptors.frames is not None and len({file for file, _ in descriptors.sources}) > 1:
        columns["file"], columns["page"] = np.array(descriptors.sources, object)[
            descriptors.frames
        ].T
    write_table(path, list(columns), _rows(list(columns.values())))


def _rows(columns: list[Integers], chunk: int = 4096) -> Iterator[tuple[object, ...]]:
    """Python's numbers print faster than NumPy's, and chunks bound the memory that they take."""
    for start in range(0, len(columns[0]), chunk):
        yield from zip(*(column[start : start + chunk].tolist() for column in columns), strict=True)
