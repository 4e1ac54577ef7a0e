"""A defect model's threshold and limits, from networks that did not see the pictures they score."""

from collections.abc import Mapping
from math import floor

import numpy as np

from codifference.golden.network.fitness import measures
from codifference.golden.network.model import NetworkModel
from codifference.support.arrays import Flags, Integers
from codifference.support.text import counted, listed
from codifference.vision.data.masks import cell_counts
from codifference.vision.network.defects import Compared, beside, defect_scores
from codifference.vision.network.learning.defect_views import DefectData
from codifference.vision.network.learning.fitting import Learnt
from codifference.vision.network.learning.views import Camera, Variation
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.network.task import footprint
from codifference.vision.network.thresholds import (
    FALSE_ALARMS,
    FalseAlarms,
    limits_around,
    picture_score,
    rare_score,
)

# Blur and noise that a station must put up with, the first being none.
_CONDITIONS = ((0.0, 0.0), (1.0, 0.0), (0.0, 3.0))
# Under those, false alarms may be so many times the stated share.
_LENIENCY = 2.5
# With fewer held-out defects caught than this share, training warns.
_FEW_CAUGHT = 0.5


def with_threshold(
    learnt: Learnt, trials: Mapping[int, NetworkModel], data: DefectData, recipe: NetworkRecipe
) -> Learnt:
    """`trials` has a network for each fold, which learnt from the others.

    Each has its own unit, so scores are compared as log odds. The model's own scores for the
    pictures that it learnt from are too kind, and serve only as a floor.
    """
    model = learnt.model
    camera = Camera(model.config, Variation(), np.random.default_rng([recipe.seed, 2]))
    seen, own, held, compared, looks = [], [], [], [], []
    for number, fold, image, mask in data.pieces("threshold"):
        levels, trial = camera.levels(image), trials.get(fold)
        grids = [model.coordinates(camera.degraded(levels, *each)) for each in _CONDITIONS]
        seen += [measures(grid, model.config) for grid in grids]
        if mask is not None and number in data.clean:
            looks.append((number, grids[0].mean(axis=(0, 1), keepdims=True)))
            own.append([_clean_odds(model, grid, mask) for grid in grids])
            held += [[_clean_odds(trial, grid, mask) for grid in grids]] if trial else []
        if trial:
            cells = trial.scores_from(grids[0]) * (model.logit_unit / trial.logit_unit)
            compared.append(Compared.of(cells, mask, model))

    strips = max(len(data.parts[number]) for number in data.clean)
    aim = recipe.false_alarms or FALSE_ALARMS
    tables = [np.array(rows) for rows in (held, own) if rows]
    odds = max(_rare_odds(table, aim) for table in tables)
    threshold = floor(odds * model.logit_unit) + 1 if recipe.threshold is None else recipe.threshold
    model = model.replace(threshold=threshold, limits=limits_around(seen))

    rejected = int((tables[0][:, 0] * model.logit_unit >= threshold).sum())
    alarms = FalseAlarms(rejected, len(tables[0]))
    noun = ("strip" if strips > 1 else "good picture") if data.good else "picture's clear part"
    scores = defect_scores(compared, threshold) if compared else None
    lines = [_how_sure(alarms, noun, aim, threshold, recipe, tested=bool(held))]
    if unfit := [str(data.frames.samples[n].picture) for n, means in looks if model.unfit(means)]:
        lines.append(
            f"warning: far unlike the other good pictures, and so unfit: {listed(unfit, 3)}"
        )
    if scores and scores.picture_truth.any():
        lines.append(f"held out, in {counted(len(trials), 'fold')}:\n{scores.summary()}")
        if (caught := scores.as_dict()["pictures"]["recall"]) < _FEW_CAUGHT:
            lines.append(
                f"warning: at this threshold only {caught:.0%} of the defects are caught; add "
                "pictures, or allow more --false-alarms"
            )
    else:
        lines.append("`evaluate` on pictures with real defects shows what it catches")
    figures = {"false_alarms": alarms.as_dict() | {"aim": aim, "held_out": bool(held)}}
    return learnt._replace(model=model, report="\n".join(lines), scores=scores, figures=figures)


def _clean_odds(model: NetworkModel, grid: Integers, mask: Flags) -> float:
    """The picture's score in log odds, from the cells that are well clear of any defect."""
    clear = ~beside(beside(cell_counts(mask, footprint(model)) > 0))
    return picture_score(model.scores_from(grid)[clear], model.least_cells) / model.logit_unit


def _rare_odds(table: Integers, aim: float) -> float:
    """`table` has a row for each picture, and a column for each of `_CONDITIONS`."""
    known = table[np.isfinite(table[:, 0])]
    if not len(known):
        return 0.0
    plain, *degraded = known.T
    # Those are not the stated aim, and so no reason to go beyond the highest score.
    lenient = np.clip(_LENIENCY * aim, 1 / (len(known) + 1), 0.5)
    return max(rare_score(plain, aim, 1), *(rare_score(each, lenient, 1) for each in degraded))


def _how_sure(
    alarms: FalseAlarms,
    noun: str,
    aim: float,
    threshold: int,
    recipe: NetworkRecipe,
    *,
    tested: bool,
) -> str:
    reason = f"aims at {aim:.1%} false alarms" if recipe.threshold is None else "was given"
    if not tested:
        return (
            f"warning: the threshold {threshold} is untested, as there are too few good pictures "
            "to hold any out; `calibrate` sets it from more"
        )
    lines = [f"the threshold {threshold} {reason}: held out, {alarms.summary(noun)}"]
    if alarms.share > 2 * aim:
        lines.append(f"warning: this model rejects {alarms.share:.0%} of good parts")
    elif alarms.pictures < 1 / aim - 1:
        lines.append(
            f"warning: it takes {round(1 / aim)} good pictures to test that share, so the "
            "threshold is an estimate; `calibrate` sets it from more"
        )
    return "\n".join(lines)
