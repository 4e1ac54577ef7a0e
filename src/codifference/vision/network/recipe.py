"""The choices of how to train a network, and what training hands back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from codifference.golden.config import Config
from codifference.golden.network.layers import LayerShape, check_shapes
from codifference.golden.network.model import NetworkModel
from codifference.support.numbers import whole_number
from codifference.support.sizes import Size, SizeLike, parse_size
from codifference.vision.network.descent import ROUNDS, Objective, fit

STEPS = 8000
MAX_STEPS = 1_000_000


@dataclass(frozen=True)
class NetworkRecipe:
    """`window` is in cells, and `hidden` counts units. Left as None, they suit the job."""

    window: SizeLike | None = None
    hidden: int | None = None
    steps: int = STEPS
    seed: int = 0

    def __post_init__(self) -> None:
        check_shapes(
            [
                LayerShape(1 if self.hidden is None else self.hidden),
                LayerShape(1, self.window_or(Size(1, 1))),
            ]
        )
        whole_number("steps", self.steps, ROUNDS, MAX_STEPS)

    def window_or(self, default: Size) -> Size:
        return default if self.window is None else parse_size(self.window, "window")

    def budget(self, usual: int) -> float:
        """How many examples to make. A shorter training has use for fewer."""
        return usual * min(1, self.steps / STEPS)

    def learn(
        self, objective: Objective, hidden: int, config: Config, **fields: Any
    ) -> NetworkModel:
        """The model with these further `fields`, and its threshold still at even odds."""
        random = np.random.default_rng([self.seed, 1])
        fitted = fit(objective, self.hidden or hidden, self.steps, random)
        return NetworkModel(config, **fitted._asdict(), **fields)
