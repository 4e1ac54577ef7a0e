"""What a picture's folders say about it: its split, its class, and whether it is good."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path

from codifference.support.folders import STACKS, subfolders
from codifference.vision.data.inventory import parent_of
from codifference.vision.data.names import (
    DEFECT,
    GOOD,
    absolute_parts,
    plain_split,
    says_unsorted,
    split_word,
    splits_among,
    verdicts_among,
)

# The names of the folders from one that was given down to a picture.
Trail = tuple[str, ...]


class Layout:
    """The tree of the folders that hold pictures. The paths that were given are its top level."""

    def __init__(self, pictures: Mapping[Path, Path]) -> None:
        """`pictures` has the path that gave each."""
        self.pictures = pictures
        name_of = cache(lambda given: absolute_parts(given)[-1])
        self.trails: dict[Path, Trail] = {
            picture: (
                (picture.parent.name,)
                if picture == given
                else (name_of(given), *picture.parts[len(given.parts) : -1])
            )
            for picture, given in pictures.items()
        }
        self._children: dict[Trail, set[str]] = {}
        for trail in set(self.trails.values()):
            for depth, name in enumerate(trail):
                self._children.setdefault(trail[:depth], set()).add(name)

    @cached_property
    def splits(self) -> dict[Path, str | None]:
        """The split of each picture. One that the user named is simply the data."""

        @cache
        def split(trail: Trail) -> str | None:
            return next(
                filter(None, (self._split_at(trail, n) for n in range(1, len(trail)))), None
            )

        return {picture: split(trail) for picture, trail in self.trails.items()}

    @cached_property
    def verdicts(self) -> dict[Path, str | None]:
        """`good` or `defect`, by the deepest folder that is named so, or lies beside `good`."""
        named = {above: verdicts_among(names) for above, names in self._children.items()}
        named[()] = self._beside_given | named.get((), {})

        @cache
        def verdict(trail: Trail) -> str | None:
            levels = [(named[trail[:n]], trail[n]) for n in reversed(range(len(trail)))]
            for verdicts, name in levels:
                if name in verdicts:
                    return verdicts[name]
            # Beside `good` alone, each other folder is a kind of defect.
            kinds = (n for v, n in levels if set(v.values()) == {GOOD} and not says_unsorted(n))
            return DEFECT if any(kinds) else None

        return {picture: verdict(trail) for picture, trail in self.trails.items()}

    @cached_property
    def class_entries(self) -> dict[Path, Path]:
        """The folder or file that is each picture's class, if it has one, in the classes' order.

        Several paths that were given are classes themselves, unless they are splits.
        """
        tops = self._children.get((), ())
        parted = all(split_word(top) and (top,) in self._children for top in tops)
        if len(set(self.pictures.values())) > 1 and not parted:
            return dict(self.pictures)
        return dict(sorted(self._entries().items(), key=lambda pair: pair[1].name))

    def class_name(self, entry: Path) -> str:
        return entry.stem if entry in self.pictures else absolute_parts(entry)[-1]

    def classes(self) -> dict[Path, str | None]:
        name_of = cache(self.class_name)
        named = {picture: name_of(entry) for picture, entry in self.class_entries.items()}
        return {picture: named.get(picture) for picture in (*named, *self.pictures)}

    def _entries(self) -> dict[Path, Path]:
        """The first folder that tells a picture from others, past splits. A stack counts as one."""

        @cache
        def steps(trail: Trail, given: Path) -> tuple[Path, ...]:
            depths = (n for n in range(1, len(trail)) if not self._split_at(trail, n))
            return tuple(given.joinpath(*trail[1 : depth + 1]) for depth in depths)

        ways: dict[tuple[Path, str | None], dict[Path, tuple[Path, ...]]] = {}
        for picture, given in self.pictures.items():
            way = steps(self.trails[picture], given)
            way += (picture,) if picture.suffix.lower() == STACKS else ()
            if way:
                ways.setdefault((given, self.splits[picture]), {})[picture] = way
        entries: dict[Path, Path] = {}
        for part in ways.values():
            names = {tuple(step.name for step in way) for way in set(part.values())}
            varied = [len(set(level)) > 1 for level in zip(*names, strict=False)]
            depth = varied.index(True) if any(varied) else len(varied) - 1
            entries |= {picture: way[depth] for picture, way in part.items()}
        return entries

    def _split_at(self, trail: Trail, depth: int) -> str | None:
        return self._splits_below[trail[:depth]].get(trail[depth])

    @cached_property
    def _splits_below(self) -> dict[Trail, dict[str, str]]:
        return {above: splits_among(names) for above, names in self._children.items()}

    @property
    def has_good_beside(self) -> bool:
        return GOOD in self._beside_given.values()

    @cached_property
    def _beside_given(self) -> dict[str, str]:
        """A given `test/cut` is a kind of defect if there is a `test/good`, given or not."""
        found: dict[str, str] = {}
        for given in set(self.pictures.values()) - set(self.pictures):
            *_, split, name = "", *absolute_parts(given)
            if plain_split(split) or verdicts_among([name]):
                above = parent_of(given)
                found |= verdicts_among([folder.name for folder in subfolders(above)] or [""])
        return found
