"""Which picture a file of labels belongs to, by their names and their folders."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

from codifference.support.errors import InputError
from codifference.support.folders import folded
from codifference.vision.data.names import (
    absolute_parts,
    beginnings,
    numberless,
    place,
    shared_ending,
    split_word,
    subject,
    without_label_word,
)

Place = tuple[str, ...]
Index = dict[str, list[Path]]


class Pairing:
    """Finds pictures for labels. A label's folders must all be on the way to its picture.

    So `masks/cut/0.png` can belong to `test/cut/0.png`, and never to `test/hole/0.png`.
    """

    def __init__(
        self, pictures: Mapping[Path, Path], unlikely: Callable[[Path], bool] = lambda _: False
    ) -> None:
        """`pictures` has the path that gave each. An `unlikely` one loses a tie."""
        self.pictures, self.unlikely = pictures, unlikely
        self.place_of = cache(lambda folder: place(*absolute_parts(folder)))
        self._by_folder: dict[tuple[int, str], Index] = {}

    @cached_property
    def by_name(self) -> Index:
        return self._index(lambda picture: {folded(picture.stem), folded(picture.name), ""})

    @cached_property
    def _by_subject(self) -> Index:
        return self._index(lambda picture: [subject(picture.stem)])

    @cached_property
    def _by_short_stem(self) -> Index:
        """Without the ending that a folder's pictures share, which their masks may not have."""
        stems: dict[Path, list[str]] = {}
        for picture in self.pictures:
            stems.setdefault(picture.parent, []).append(folded(picture.stem))
        endings = {folder: shared_ending(own) for folder, own in stems.items()}
        return self._index(lambda p: [folded(p.stem).removesuffix(endings[p.parent])])

    @cached_property
    def _name_patterns(self) -> set[str]:
        return {numberless(folded(picture.stem)) for picture in self.pictures}

    def by_stem(self, label: Path, where: Place, *, strict: bool = False) -> Path | None:
        """The picture that has the stem of `label`, which lies at the place `where`."""
        return self._only(label, self.fitting(folded(label.stem), where, strict=strict))

    def by_any_name(self, label: Path, where: Place, *, strict: bool = False) -> Path | None:
        """The picture that `label` or its folder is named for, perhaps with a suffix or prefix."""
        for index, key, at in self._names(label, where):
            if found := self.fitting(key, at, index, strict=strict or not key):
                return self._only(label, found)
        return None

    def fitting(
        self, key: str, where: Place, index: Index | None = None, *, strict: bool = False
    ) -> list[Path]:
        """The pictures of a name that lie at `where` or, failing that, along it.

        `where` is absolute, or else counted from the folder that was given. If `strict`, a
        picture's way may have no further folder but a split.
        """
        exact, along = [], []
        for picture in self._candidates(self.by_name if index is None else index, key, where):
            way = self.place_of(picture.parent)
            if where in (way, way[len(self.place_of(self.pictures[picture])) :]):
                exact.append(picture)
            elif (further := _further(way, where)) is not None:
                along += [] if strict and not all(map(split_word, further)) else [picture]
        found = exact or along
        return [picture for picture in found if not self.unlikely(picture)] or found

    def along(self, key: str, where: Place) -> list[Path]:
        """All the pictures of a name whose way has the folders of `where`."""
        named = self._candidates(self.by_name, key, where)
        return [p for p in named if _further(self.place_of(p.parent), where) is not None]

    def _names(self, label: Path, where: Place) -> Iterator[tuple[Index, str, Place]]:
        """What the picture may be called, the surest first."""
        stem, bare = folded(label.stem), without_label_word(label.stem)
        for key in filter(None, (stem, bare)):
            yield self.by_name, key, where
        for folder in absolute_parts(label.parent)[:-3:-1]:
            if where and place(folder) == where[-1:]:
                yield self.by_name, folded(folder), where[:-1]
        # Among pictures such as `1_3`, the mask `1_2` has lost its own, and is not that of `1`.
        if numberless(bare) not in self._name_patterns:
            for index in (self.by_name, self._by_short_stem):
                yield from ((index, key, where) for key in (stem, *beginnings(stem)))
        about = subject(label.stem)
        yield self._by_subject, about, where
        if not about and where:  # Called just `mask`, in a folder with one picture.
            yield self.by_name, "", where

    def _candidates(self, index: Index, key: str, where: Place) -> list[Path]:
        """Thousands of folders may each have a `0.png`, so many are looked up by folder too."""
        named = index.get(key, [])
        if len(named) < 16 or not where:
            return named
        if (id(index), key) not in self._by_folder:
            self._by_folder[id(index), key] = self._index(
                lambda picture: set(self.place_of(picture.parent)), named
            )
        return self._by_folder[id(index), key].get(where[-1], [])

    def _index(self, keys: Callable[[Path], Iterable[str]], among: Iterable[Path] = ()) -> Index:
        index: Index = {}
        for picture in among or self.pictures:
            for key in keys(picture):
                index.setdefault(key, []).append(picture)
        return index

    def _only(self, label: Path, found: list[Path]) -> Path | None:
        if len(found) > 1:
            raise InputError(
                f"{label} could belong to {found[0]} or to {found[1]}; give the labels the "
                "folders of their pictures, or the pictures names of their own"
            )
        return found[0] if found else None


def _further(way: Place, where: Place) -> list[str] | None:
    """The folders of `way` besides those of `where`, if it has all of those in their order."""
    waiting, further = list(where), []
    for folder in reversed(way):
        if waiting and folder == waiting[-1]:
            waiting.pop()
        else:
            further.append(folder)
    return None if waiting else further
