"""The θ-region paper's experiment: inner eye corners against background."""

import dataclasses
import itertools
import timeit
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from codifference.golden.config_file import fields_from_toml
from codifference.golden.theta_model import LEVELS, ThetaModel
from codifference.support.arrays import Indices
from codifference.support.errors import InputError
from codifference.support.files import read_text
from codifference.support.numbers import whole_number
from codifference.support.progress import track
from codifference.support.text import table
from codifference.vision.patches.stacks import Patches, read_patch_file
from codifference.vision.theta_bayes import predict
from codifference.vision.theta_training import ThetaSettings, check_classes, train_theta

FACES = {"raw": "corners.npy", "normalised": "corners_normalised.npy"}
# The paper has 1500 patches a class, and tests on a third.
PATCHES = 1500
# Its corners and backgrounds right, of 500 each, with all pixels.
PAPER = {"raw": (466, 393), "normalised": (448, 405)}
PAPER_TESTS = 500
THETAS = tuple(step / 20 for step in range(8, 21))
SETTINGS = ThetaSettings(max_pixels=14, object_class="corner")
_CONFIGURABLE = ("theta", "reach", "overlap", "trials", "max_pixels", "bins")


@dataclass(frozen=True)
class EyeData:
    """Stacks in which patch i of each comes from picture i."""

    corners: dict[str, Patches]
    background: Patches
    people: NDArray[Any] | None

    def classes(self, faces: str, picks: Indices) -> dict[str, Patches]:
        return {"background": self.background[picks], "corner": self.corners[faces][picks]}

    def split(self, seed: int, *, by_person: bool = False) -> tuple[Indices, Indices]:
        """The pictures to train on, and those to test on.

        By person, people fill the test set in random order, and none of them is trained on.
        """
        random = np.random.default_rng(seed)
        order = random.permutation(len(self.background))[:PATCHES]
        tests = len(order) // 3
        if not by_person or self.people is None:
            return order[:-tests], order[-tests:]
        _, people = np.unique(self.people, return_inverse=True)
        order = order[random.permutation(people.max() + 1)[people[order]].argsort(kind="stable")]
        train = order[~np.isin(people[order], people[order[-tests:]])]
        if not len(train):
            raise InputError("person.npy: the test set leaves no other person to train on")
        return train, order[-tests:]


class Run(NamedTuple):
    """One way of choosing pixels. Figures are means over the seeds."""

    name: str
    faces: str
    split: str
    theta: float
    bins: int
    pixels: float
    objects_right: float
    backgrounds_right: float
    # Percentages: the mean, and the worst seed's.
    accuracy: float
    least_accuracy: float
    nanoseconds: float


@dataclass(frozen=True)
class EyeStudy:
    seeds: int
    # Test patches of each class.
    tests: int
    runs: list[Run]
    # The paper's method at each of THETAS.
    sweep: list[Run]

    def as_dict(self) -> dict[str, object]:
        lists = {"runs": self.runs, "sweep": self.sweep}
        rows = {name: [run._asdict() for run in runs] for name, runs in lists.items()}
        return {"seeds": self.seeds, "tests": self.tests, **rows, "paper": PAPER}

    def summary(self) -> str:
        """The confusion matrices beside the paper's, then every run."""
        header = ["method", "faces", "split", "pixels", "bins"]
        header += ["corners right", "backgrounds right", "right", "worst seed", "ns a patch"]
        answers = ["faces", "truth", "called corner", "called background", "right"]
        rows = [
            (
                *(run.name.partition(",")[0], run.faces, run.split, f"{run.pixels:.1f}", run.bins),
                *(f"{run.objects_right:.1f}", f"{run.backgrounds_right:.1f}"),
                *(f"{run.accuracy:.1f}%", f"{run.least_accuracy:.1f}%", f"{run.nanoseconds:.0f}"),
            )
            for run in self.runs
        ]
        parts = [
            f"All pixels, as the mean of {self.seeds} random splits. The paper's are in brackets.",
            table(answers, self._matrices()),
            f"Each method on {self.tests} + {self.tests} test patches. In the paper, θ = 0.8 is "
            "14 times faster than all pixels, and loses 4% of the corners.",
            table(header, rows),
        ]
        if all(run.split == "random" for run in self.runs):
            parts.append("There is no split by person, as the data has no person.npy.")
        return "\n\n".join(parts)

    def _matrices(self) -> Iterator[list[str]]:
        for run in self.runs:
            if run.name.startswith("all pixels") and run.split == "random":
                corners, backgrounds = PAPER[run.faces]
                right = f"{run.accuracy:.1f}% ({50 * (corners + backgrounds) / PAPER_TESTS:.1f}%)"
                mistaken = self.tests - run.backgrounds_right
                for truth, ours, theirs, last in (
                    ("corner", run.objects_right, corners, right),
                    ("background", mistaken, PAPER_TESTS - backgrounds, ""),
                ):
                    rest = f"{self.tests - ours:.1f} ({PAPER_TESTS - theirs})"
                    yield [run.faces, truth, f"{ours:.1f} ({theirs})", rest, last]


def read_eyes(folder: Path | str) -> EyeData:
    """The stacks of a folder. Normalised corners and person.npy are optional."""
    folder = Path(folder)
    for name in (FACES["raw"], "background.npy"):
        if not (folder / name).is_file():
            raise InputError(f"{folder} has no {name}; `codifference patches` cuts it from BioID")
    names = [name for name in (*FACES.values(), "background.npy") if (folder / name).exists()]
    stacks = check_classes({name: read_patch_file(folder / name) for name in names})
    counts = {name: len(stack) for name, stack in stacks.items()}
    people = None
    if (folder / "person.npy").exists():
        try:
            people = np.lib.format.open_memmap(folder / "person.npy", mode="r").ravel()
        except (ValueError, SyntaxError):
            raise InputError(f"{folder / 'person.npy'} is not a whole .npy file") from None
        counts["person.npy"] = len(people)
    if len(set(counts.values())) > 1 or min(counts.values()) < 3:
        found = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise InputError(f"the files need one entry for each of 3 or more pictures, but {found}")
    corners = {faces: stacks[name] for faces, name in FACES.items() if name in stacks}
    return EyeData(corners, stacks["background.npy"], people)


def read_settings(path: Path) -> ThetaSettings:
    """The study's settings, with those that a TOML file changes."""
    fields = fields_from_toml(read_text(path), path, known=_CONFIGURABLE)
    return dataclasses.replace(SETTINGS, **fields)


def study_eyes(data: EyeData, seeds: int = 5, settings: ThetaSettings = SETTINGS) -> EyeStudy:
    seeds = whole_number("seeds", seeds, 1, 1000)
    # The paper counts each of the 256 values, and keeps every centre.
    paper = dataclasses.replace(settings, bins=LEVELS, max_pixels=None)
    methods = {
        "all pixels": dataclasses.replace(paper, theta=1, reach=0, trials=1),
        f"θ = {settings.theta:g}": paper,
        f"θ = {settings.theta:g} in {settings.bins} bins": dataclasses.replace(
            settings, max_pixels=None
        ),
        f"at most {settings.max_pixels} pixels": settings,
    }
    splits = ("random",) if data.people is None else ("random", "by person")
    plan = [(faces, split, name) for split in splits for faces in data.corners for name in methods]
    runs = [
        _run(data, name, faces, split, methods[name], seeds)
        for faces, split, name in track(plan, "runs")
    ]
    sweep = []
    for faces, theta in track(list(itertools.product(data.corners, THETAS)), "sweep"):
        # A low θ can leave a small patch a single centre, and so no classifier.
        with suppress(InputError):
            swept = dataclasses.replace(paper, theta=theta)
            sweep.append(_run(data, f"θ = {theta:g}", faces, "random", swept, seeds))
    return EyeStudy(seeds, len(data.split(0)[1]), runs, sweep)


def trained(
    data: EyeData, faces: str, settings: ThetaSettings, seed: int, *, by_person: bool = False
) -> tuple[ThetaModel, dict[str, Patches]]:
    """One seed's model, and the test patches of each class, which it has not seen."""
    train, test = data.split(seed, by_person=by_person)
    model = train_theta(data.classes(faces, train), dataclasses.replace(settings, seed=seed))
    return model, data.classes(faces, test)


def _run(
    data: EyeData, method: str, faces: str, split: str, settings: ThetaSettings, seeds: int
) -> Run:
    outcomes = []
    for seed in range(seeds):
        model, tests = trained(data, faces, settings, seed, by_person=split == "by person")
        right = [(predict(model, tests[name]) == at).sum() for at, name in enumerate(model.classes)]
        accuracy = 50 * sum(right) / len(tests["corner"])
        nanoseconds = _nanoseconds(model, np.concatenate(list(tests.values())))
        outcomes.append((len(model.centres), right[1], right[0], accuracy, nanoseconds))
    pixels, objects, backgrounds, mean, time = np.mean(outcomes, axis=0).round(3).tolist()
    least = float(min(outcome[3] for outcome in outcomes))
    name = f"{method}, {faces} faces, {'random split' if split == 'random' else split}"
    return Run(
        *(name, faces, split, settings.theta, settings.bins),
        *(pixels, objects, backgrounds, mean, least, time),
    )


def _nanoseconds(model: ThetaModel, patches: Patches) -> float:
    """The time for each patch of a batch. The paper's 1000 are too few to go to a second thread."""
    seconds = timeit.repeat(lambda: predict(model, patches), number=1, repeat=20)
    return min(seconds) / len(patches) * 1e9
