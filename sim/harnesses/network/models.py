"""Untrained networks of any shape, for benches and for sizing a core."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from codifference.golden.config import Config
from codifference.golden.network.cells import UNSCALED, cell_coordinates
from codifference.golden.network.coordinate_format import coordinate_count
from codifference.golden.network.layers import WEIGHTS, Layer, Layers
from codifference.golden.network.model import BOX_EDGES, NetworkModel
from codifference.sim.harnesses.video.benches import random_frame
from codifference.support.sizes import Size, SizeLike, parse_size


def random_network(
    config: Config,
    task: str = "defects",
    *,
    hidden: int = 16,
    window: SizeLike = 3,
    classes: int = 1,
    scales: Sequence[Fraction] = (UNSCALED,),
    seed: int = 0,
) -> NetworkModel:
    """Random weights, centred on the benches' noise so that every limit is met now and then.

    About a quarter of that noise's cells fire.
    """
    generator, (width, height) = np.random.default_rng(seed), parse_size(window, "window")
    outputs = classes + len(BOX_EDGES) * (task == "boxes")
    size = Size(8 * config.cell.width, 6 * config.cell.height)
    sample = cell_coordinates(random_frame(config, size, generator), config)

    weights = generator.choice(WEIGHTS, (hidden, coordinate_count(config)))
    sums = sample.reshape(-1, weights.shape[1]) @ weights.T
    shift = int(np.clip(np.log2(1 + sums.std(axis=0).mean()) - 4, 0, 7))
    biases = generator.integers(0, 48 << shift, hidden) - sums.mean(axis=0).astype(int)
    first = Layer(weights[:, None, None], biases.clip(-32767, 32767), shift)
    output = Layer(
        generator.choice(WEIGHTS, (outputs, height, width, hidden)),
        generator.integers(-500, 500, outputs),
    )
    names = tuple(f"class {index}" for index in range(classes))
    model = NetworkModel(config, task, names, Layers((first, output)), scales=tuple(scales))
    return model.replace(
        threshold=int(np.quantile(model.deciding(model.scores_from(sample)), 0.75))
    )
