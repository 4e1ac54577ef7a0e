"""How well a model of defects tells the defective pictures from the good ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from codifference.support.arrays import Flags, Floats
from codifference.support.text import counted, table
from codifference.vision.metrics import (
    Mistake,
    Scores,
    Source,
    TradeOff,
    confusion,
    roc_area,
    share,
)


@dataclass(frozen=True, eq=False)
class DefectScores(Scores):
    """Scores, higher for worse, against which pictures and cells are defective.

    A score of `threshold` or more raises the alarm. A defect is caught only where it is, so
    `picture_scores` look there alone, and `alarm_scores` anywhere. A good picture that is `unfit`
    is a false alarm.
    """

    picture_scores: Floats
    alarm_scores: Floats
    picture_truth: Flags
    unfit: Flags
    cell_scores: Floats
    cell_truth: Flags
    threshold: float
    sources: Sequence[Source] = ()

    def as_dict(self) -> dict[str, Any]:
        called, cells = self._called(self.threshold), self.cell_scores >= self.threshold
        rejected = self.unfit | (self.alarm_scores >= self.threshold)
        pictures = _figures(self.picture_scores, self.picture_truth, called)
        pictures |= {"unfit": int(self.unfit.sum()), "elsewhere": int((rejected & ~called).sum())}
        return {
            "threshold": self.threshold,
            "pictures": pictures,
            "cells": _figures(self.cell_scores, self.cell_truth, cells),
        }

    def summary(self) -> str:
        found, rows = self.as_dict(), []
        for unit in (unit for unit in ("pictures", "cells") if found[unit]["count"]):
            (passed, false_alarms), (missed, caught) = found[unit]["confusion"]
            area = "–" if found[unit]["roc_area"] is None else f"{found[unit]['roc_area']:.4f}"
            shares = f"{caught} of {caught + missed}", f"{false_alarms} of {false_alarms + passed}"
            rows.append([unit, area, *shares])
        lines = [table(["", "ROC area", f"caught at score {self.threshold}", "false alarms"], rows)]
        if unfit := found["pictures"]["unfit"]:
            lines.append(f"unfit to judge, and so rejected: {counted(unfit, 'picture')}")
        if elsewhere := found["pictures"]["elsewhere"]:
            lines.append(
                f"rejected, but not for the marked defect, and so missed: "
                f"{counted(elsewhere, 'picture')}"
            )
        return "\n".join(lines)

    def trade_off(self) -> TradeOff:
        thresholds = np.unique(
            [*self.picture_scores, self.picture_scores.max() + 1, self.threshold]
        )
        good = ~self.picture_truth
        caught, alarms = (
            _share_over(scores, thresholds)
            for scores in (
                self.picture_scores[~good],
                np.where(self.unfit, np.inf, self.picture_scores)[good],
            )
        )
        return TradeOff(thresholds, self.threshold, {"false alarms": alarms, "caught": caught})

    def mistakes(self) -> dict[str, list[Mistake]]:
        wrong, scores = self._called(self.threshold) != self.picture_truth, self.picture_scores
        listed: dict[str, list[Mistake]] = {"Misses": [], "False alarms": []}
        for k in sorted(
            np.flatnonzero(wrong).tolist(), key=lambda k: -abs(scores[k] - self.threshold)
        ):
            note = "unfit" if self.unfit[k] else f"score {scores[k]:.0f}"
            kind = "Misses" if self.picture_truth[k] else "False alarms"
            listed[kind].append(Mistake(self.sources[k], note))
        return listed

    def _called(self, threshold: float) -> Flags:
        return np.asarray((self.picture_scores >= threshold) | (self.unfit & ~self.picture_truth))


def _figures(scores: Floats, truth: Flags, called: Flags) -> dict[str, Any]:
    counts = confusion(truth, called, 2)
    return {
        "count": int(counts.sum()),
        "roc_area": roc_area(scores, truth),
        "precision": share(counts[1, 1], counts[:, 1].sum()),
        "recall": share(counts[1, 1], counts[1].sum()),
        "confusion": counts.tolist(),
    }


def _share_over(scores: Floats, thresholds: Floats) -> Floats:
    over = len(scores) - np.searchsorted(np.sort(scores), thresholds)
    return np.asarray(over / (len(scores) or np.nan))
