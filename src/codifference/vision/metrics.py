"""How well a model's answers match the truth. `train` and `evaluate` both report these."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from codifference.support.arrays import Flags, Floats, Indices
from codifference.support.regions import Regions
from codifference.support.text import table
from codifference.vision.boxes import Detections, overlaps

UNKNOWN = "unknown"
# The intersection over union from which a box is on an object.
MIN_OVERLAP = 0.5
_WIDEST_MATRIX = 16


class Answer(NamedTuple):
    """A picture's class. `UNKNOWN` has the confidence 0."""

    name: str
    confidence: float


def roc_area(scores: ArrayLike, truth: ArrayLike) -> float | None:
    """The chance that a true item outscores a false one. None unless there are both."""
    from sklearn.metrics import roc_auc_score

    flags = np.ravel(truth)
    return float(roc_auc_score(flags, np.ravel(scores))) if 0 < flags.sum() < len(flags) else None


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int) -> Indices:
    """[t, p]: how many items of class number t were called p."""
    pairs = np.ravel(truth).astype(np.intp) * classes + np.ravel(predicted)
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def best_threshold(scores: ArrayLike, truth: ArrayLike, missed: int = 0) -> float:
    """The cut of the best F1, midway between the least score that it passes and the next.

    `missed` counts true items that have no score.
    """
    levels, places = np.unique(-np.ravel(scores).astype(float), return_inverse=True)
    hits, passed = np.bincount(places, np.ravel(truth)).cumsum(), np.bincount(places).cumsum()
    last = int(np.argmax(hits / (passed + hits[-1] + missed)))
    return float(-levels[last : last + 2].mean())


def match_boxes(found: Detections, objects: Regions, overlap: float = MIN_OVERLAP) -> Flags:
    """Which boxes are right. From the best down, each claims the free object that it fits best."""
    shared = overlaps(found.boxes, objects)
    right = np.zeros(len(shared), bool)
    for rank, row in enumerate(shared):
        if row.max(initial=0) >= overlap:
            right[rank], shared[:, row.argmax()] = True, 0
    return right


class Scores(ABC):
    """A model's answers against the truth."""

    @abstractmethod
    def as_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def summary(self) -> str: ...

    def headline(self) -> str:
        """What `train` says of held-out data."""
        return self.summary()

    def section(self) -> dict[str, Any]:
        """Its part of the figures of `evaluate`."""
        return self.as_dict()


@dataclass(frozen=True, eq=False)
class ClassScores(Scores):
    """Class numbers against the true ones. The number after the last class stands for `unknown`."""

    classes: Sequence[str]
    truth: ArrayLike
    predicted: ArrayLike
    unit: str = "pictures"
    unsure: int | None = None  # Of a network's cells: how many stay under the threshold.

    def as_dict(self) -> dict[str, Any]:
        counts = confusion(self.truth, self.predicted, len(self.classes) + 1)
        size = len(self.classes) + bool(counts[-1].any() or counts[:, -1].any())
        return {
            "count": int(counts.sum()),
            "right": int(counts.trace()),
            "accuracy": _share(counts.trace(), counts.sum()),
            **({} if self.unsure is None else {"under_threshold": self.unsure}),
            "classes": [*self.classes, UNKNOWN][:size],
            "confusion": counts[:size, :size].tolist(),
        }

    def section(self) -> dict[str, Any]:
        return {self.unit: self.as_dict()}

    def headline(self) -> str:
        found = self.as_dict()
        right = f"{found['right']} of {found['count']} right ({_percent(found['accuracy'])})"
        unsure = "" if self.unsure is None else f"; {self.unsure} under the threshold"
        return f"{self.unit}: {right}{unsure}"

    def summary(self) -> str:
        """The confusion matrix or, where that is too wide to read, its commonest mistakes."""
        found = self.as_dict()
        names, counts = found["classes"], np.array(found["confusion"])
        if len(names) <= _WIDEST_MATRIX + 1:
            rows = ([name, *row] for name, row in zip(names, counts, strict=True))
            return f"{self.headline()}\n\n{table(['truth / answer', *names], rows)}"
        np.fill_diagonal(counts, 0)
        pairs = sorted(np.argwhere(counts), key=lambda pair: -counts[*pair])[:_WIDEST_MATRIX]
        rows = ([names[true], names[called], counts[true, called]] for true, called in pairs)
        return f"{self.headline()}\n\n{table(['truth', 'commonest mistake', self.unit], rows)}"


@dataclass(frozen=True, eq=False)
class DefectScores(Scores):
    """Scores, higher for worse, against which pictures and cells are defective.

    A score of `threshold` or more raises the alarm.
    """

    picture_scores: ArrayLike
    picture_truth: ArrayLike
    cell_scores: ArrayLike
    cell_truth: ArrayLike
    threshold: float

    def as_dict(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "pictures": self._of(self.picture_scores, self.picture_truth),
            "cells": self._of(self.cell_scores, self.cell_truth),
        }

    def headline(self) -> str:
        if np.any(self.picture_truth):
            return self.summary()
        alarms = np.greater_equal(self.picture_scores, self.threshold)
        return (
            f"false alarms at score {self.threshold}: {alarms.sum()} of {alarms.size}; "
            "`evaluate` on pictures with real defects shows what it catches"
        )

    def summary(self) -> str:
        found, rows = self.as_dict(), []
        for unit in ("pictures", "cells"):
            (passed, false_alarms), (missed, caught) = found[unit]["confusion"]
            area = "–" if found[unit]["roc_area"] is None else f"{found[unit]['roc_area']:.4f}"
            shares = f"{caught} of {caught + missed}", f"{false_alarms} of {false_alarms + passed}"
            rows.append([unit, area, *shares])
        return table(["", "ROC area", f"caught at score {self.threshold}", "false alarms"], rows)

    def _of(self, scores: ArrayLike, truth: ArrayLike) -> dict[str, Any]:
        counts = confusion(truth, np.greater_equal(scores, self.threshold), 2)
        return {
            "count": int(counts.sum()),
            "roc_area": roc_area(scores, truth),
            "precision": _share(counts[1, 1], counts[:, 1].sum()),
            "recall": _share(counts[1, 1], counts[1].sum()),
            "confusion": counts.tolist(),
        }


@dataclass(frozen=True, eq=False)
class BoxScores(Scores):
    """All boxes found, whatever their score, against the objects. `threshold` or more passes."""

    scores: Floats
    right: Flags
    objects: int
    best_right: Flags  # For each picture with an object: whether its best box is on one.
    threshold: float

    @classmethod
    def of(cls, pictures: Iterable[tuple[Detections, Regions]], threshold: float) -> Self:
        matched = [
            (found.scores, match_boxes(found, truth), len(truth)) for found, truth in pictures
        ]
        scores, right, objects = zip(*matched, strict=True)
        best = np.array([flags[:1].any() for _, flags, count in matched if count], bool)
        return cls(np.concatenate(scores), np.concatenate(right), sum(objects), best, threshold)

    def as_dict(self) -> dict[str, Any]:
        passed = self.right[self.scores >= self.threshold]
        # Of equal scores the wrong come first, so that the order of pictures has no say.
        ranked = self.right[np.lexsort([self.right, -self.scores])]
        precisions = ranked.cumsum() / np.arange(1, len(ranked) + 1)
        return {
            "threshold": self.threshold,
            "objects": self.objects,
            "boxes": len(passed),
            "right": int(passed.sum()),
            "precision": _share(passed.sum(), len(passed)),
            "recall": _share(passed.sum(), self.objects),
            "average_precision": _share(precisions[ranked].sum(), self.objects),
            "best_box": _share(self.best_right.sum(), len(self.best_right)),
        }

    def summary(self) -> str:
        found = self.as_dict()
        shares = ("recall", "precision", "average_precision")
        recall, precision, average = (_percent(found[name]) for name in shares)
        return (
            f"at score {self.threshold:.3g}: {found['right']} of {self.objects} objects found "
            f"(recall {recall}), in {found['boxes']} boxes (precision {precision})"
            f"\nthe best box is on an object in {self.best_right.sum()} of {len(self.best_right)} "
            f"pictures; average precision {average}, at IoU {MIN_OVERLAP}"
        )


def _share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _percent(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.1%}"
