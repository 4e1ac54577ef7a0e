"""A θ model as a classifier of patches, in floating point."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from codifference.golden.theta_model import ThetaModel
from codifference.support.errors import InputError
from codifference.support.folders import STACKS
from codifference.support.frames import Pictures, fingerprint
from codifference.support.images import from_pillow
from codifference.support.progress import track
from codifference.vision.metrics import Answer
from codifference.vision.model import Classified, Draw, Finder, Model
from codifference.vision.patches.stacks import read_patch_file
from codifference.vision.search import Search
from codifference.vision.theta_bayes import log_odds, probabilities


class PatchClassifier(ThetaModel, Model):
    """Each patch is normalised by itself, so its depth does not matter."""

    task, stacks = "classes", STACKS

    def classify(self, image: ArrayLike, pixel_bits: int | None = None) -> Answer:
        return self._answers(np.asarray(from_pillow(image))[None])[0]

    def finder(self, search: Search, name: str | None = None) -> Finder:
        raise InputError("a θ model classifies patches, and finds nothing; use `classify`")

    def classify_all(self, pictures: Pictures, draw: Draw | None = None) -> Iterator[Classified]:
        """A whole file at a time, as one may hold a million patches."""
        for file in track(pictures.files, "files"):
            with pictures.attempt(file):
                patches = read_patch_file(file, self.size)
                if pictures.keeps_fingerprints:
                    pictures.fingerprints |= {
                        (file, n): fingerprint(p) for n, p in enumerate(patches)
                    }
                for page, answer in enumerate(self._answers(patches)):
                    yield Classified(file, page, answer)

    def _answers(self, patches: ArrayLike) -> list[Answer]:
        odds = log_odds(self, patches)
        names = [self.classes[label] for label in odds.argmax(axis=1).tolist()]
        return list(map(Answer, names, probabilities(odds).max(axis=1).tolist()))
