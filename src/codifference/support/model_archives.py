"""What the files of all trained models share: a record of their pictures, and how they open."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from codifference.support.archives import Archive, read_archive, write_archive
from codifference.support.arrays import Flags, Integers
from codifference.support.depth import FileDepth
from codifference.support.errors import InputError
from codifference.support.numbers import whole_number

Record = TypeVar("Record")

_FINGERPRINTS = "fingerprints"


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What a model remembers of its pictures. An older file has the defaults."""

    fingerprints: Integers = dataclasses.field(default_factory=lambda: np.zeros(0, np.uint64))
    depth: FileDepth = dataclasses.field(default_factory=FileDepth)

    @classmethod
    def of(cls, fingerprints: Iterable[int], depth: FileDepth | None = None) -> Self:
        return cls(np.unique(np.fromiter(fingerprints, np.uint64)), depth or FileDepth())

    def holds(self, fingerprints: Iterable[int]) -> Flags:
        return np.isin(np.fromiter(fingerprints, np.uint64), self.fingerprints)


def write_model(
    path: Path | str,
    kind: str,
    version: int,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, ArrayLike],
    training_set: TrainingSet,
) -> None:
    arrays = {**arrays, _FINGERPRINTS: training_set.fingerprints}
    write_archive(path, kind, version, {**metadata, **training_set.depth._asdict()}, arrays)


@contextmanager
def opened_model(
    path: Path | str, kind: str, version: int
) -> Iterator[tuple[Archive, TrainingSet]]:
    """Read a model's archive. Contents that do not fit together are bad input, and not a bug."""
    archive = read_archive(path, kind, version)
    try:
        yield archive, _training_set(archive)
        floats = (array for array in archive.arrays.values() if array.dtype.kind == "f")
        if not all(np.isfinite(array).all() for array in floats):
            raise InputError("it has numbers that are not finite")
    except InputError as error:
        raise (
            error if str(path) in str(error) else InputError(f"{path} is damaged: {error}")
        ) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise InputError(f"{path} is damaged: its parts do not fit together") from None


def record_arrays(name: str, record: Any) -> dict[str, Any]:
    """The fields of a dataclass, each under `name.field`."""
    fields = dataclasses.fields(record)
    return {f"{name}.{field.name}": getattr(record, field.name) for field in fields}


def stored_record(archive: Archive, name: str, kind: type[Record]) -> Record:
    """The dataclass that `record_arrays` gave."""
    fields = dataclasses.fields(kind)  # type: ignore[arg-type]
    arrays = (archive.arrays[f"{name}.{field.name}"] for field in fields)
    return kind(*(array if array.ndim else array.item() for array in arrays))


def _training_set(archive: Archive) -> TrainingSet:
    stored = FileDepth()._asdict() | archive.metadata
    depth = FileDepth(
        stored["file_bits"] and whole_number("file_bits", stored["file_bits"], 8, 16),
        bool(stored["in_high_bits"]),
    )
    return TrainingSet.of(archive.arrays.get(_FINGERPRINTS, ()), depth)
