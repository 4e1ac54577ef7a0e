"""Training a network on whatever kind of data the user has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from codifference.golden.network.cells import UNSCALED
from codifference.support.text import counted
from codifference.vision.data.dataset import Dataset
from codifference.vision.data.reader import Paths, read_dataset
from codifference.vision.model import Trained
from codifference.vision.network.frames import TrainingFrames
from codifference.vision.network.model import Network
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.network.task import Learnt
from codifference.vision.network.tasks import TASKS
from codifference.vision.pictures import Fields, training_set


def train_network(
    data: Paths | Dataset,
    masks: Path | str | None = None,
    recipe: NetworkRecipe | None = None,
    **fields: Any,
) -> Trained[Network]:
    """Learn from boxes, masks, folders of good and bad pictures, good ones alone, or classes.

    `fields` of `Config` describe the video core in front of the network.
    """
    dataset = (data if isinstance(data, Dataset) else read_dataset(data, masks)).labelled()
    task = TASKS[dataset.task]
    frames = TrainingFrames(dataset, fields, **task.defaults)
    learnt = task.learn(frames, recipe or NetworkRecipe())
    model = Network(**vars(learnt.model)).replace(training_set=training_set(frames.pictures))
    return Trained(model, dataset, _report(learnt), _figures(learnt))


def fit_network(data: Dataset, options: Mapping[str, Any], fields: Fields) -> Trained[Network]:
    return train_network(data, recipe=NetworkRecipe(**options), **fields)


def _figures(learnt: Learnt) -> dict[str, Any]:
    model = learnt.model
    return {
        "task": model.task,
        "classes": list(model.classes),
        "features": list(model.config.features),
        "cell": str(model.cell),
        "hidden": model.layers[0].units,
        "window": str(model.layers.window),
        "scales": [str(scale) for scale in model.scales],
        "threshold": model.threshold,
        "held_out": learnt.scores.as_dict() if learnt.scores else None,
    }


def _report(learnt: Learnt) -> str:
    model, layers = learnt.model, learnt.model.layers
    scales = f", at {counted(len(model.scales), 'scale')}" if model.scales != (UNSCALED,) else ""
    heading = (
        f"a network from {learnt.source}\n{model.cell} cells of {','.join(model.config.features)}"
        f", {layers[0].units} hidden units, a {layers.window} window{scales}\n"
    )
    if learnt.scores is None:
        return f"{heading}too few pictures to hold any out, so the threshold is untested"
    return f"{heading}held out, to set the threshold: {learnt.part}\n{learnt.scores.headline()}"
