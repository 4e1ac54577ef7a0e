"""The harness of a video core that puts out coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from codifference.golden.config import Config
from codifference.golden.extract import frame_size
from codifference.golden.model import model_image
from codifference.golden.network.captures import coordinate_words, coordinates_of
from codifference.golden.network.coordinate_format import coordinate_packet
from codifference.golden.packet import AFTER_GAP, FIRST, LAST
from codifference.golden.pixel_formats import Samples
from codifference.sim.chance import Chance
from codifference.sim.harnesses.harness import Output
from codifference.sim.harnesses.video.harness import VideoHarness
from codifference.sim.scoreboard import FrameScoreboard, region_label
from codifference.support.regions import grid_regions


class CoordinateScoreboard(FrameScoreboard):
    def __init__(self, config: Config) -> None:
        super().__init__(coordinate_packet(config))
        self._config = config

    def expect_frame(self, picture: Samples, *, after_gap: bool = False, label: str = "") -> None:
        regions = grid_regions(frame_size(picture), self._config.cell)
        frame = label or f"frame {len(self._damaged)}"
        status = np.full(len(regions), AFTER_GAP.mask * after_gap)
        status[0] |= FIRST.mask
        status[-1] |= LAST.mask
        words = coordinate_words(model_image(picture, regions, self._config), status)
        self.expect_whole_frame(words, lambda row: f"{frame}, {region_label(row, regions[row])}")


class CoordinateHarness(VideoHarness):
    def scoreboard(self, float_cells: int | None) -> CoordinateScoreboard:
        return CoordinateScoreboard(self.config)

    def collect(self, words: NDArray[Any], places: Sequence[Any]) -> tuple[Output, dict[str, Any]]:
        cells = coordinates_of(self.config, words)
        return cells, {"regions": len(cells)}

    def verdict(self, figures: dict[str, Any], source: str) -> str:
        frames, cells = figures["frames"], "cells" if self.config.edge_cells else "whole cells"
        return (
            f"coordinates of {figures['regions']:,} {cells} of {frames:,} "
            f"frame{'s' * (frames > 1)} ({source}): bit-equal to the golden model"
        )

    @staticmethod
    def random_config(chance: Chance) -> Config:
        return VideoHarness.random_config(chance).replace(
            output="coordinates", edge_cells=chance.random() < 0.5
        )
