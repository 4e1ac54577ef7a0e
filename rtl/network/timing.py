"""When a network core has scored a frame, worked out row by row."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from codifference.golden.network.cells import grid_size, keeps_odd_pixels
from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.rates import cell_budget, strip_lines
from codifference.golden.network.scaler import scaled_size
from codifference.golden.schedule import ceil_div, line_clocks
from codifference.rtl.network.rounds import row_delays
from codifference.support.sizes import Size

# For the time that a strip's first cell takes to reach the first layer.
_SPARE_CELLS = 2


class Ending(NamedTuple):
    """Clocks after a frame's end, apart from the delay of the blocks before the first layer."""

    last_strip: int  # the first layer begins on it
    done: int


@dataclass(frozen=True)
class Timing:
    """From the clocks that each part takes for a cell, and those that it loses to each row."""

    config: NetworkConfig
    describing: int
    first_layer: int
    first_layer_lag: int
    stages: tuple[int, ...]
    stage_change: int
    round_change: int
    summary: int

    @property
    def full_rate_width(self) -> int:
        """Of the narrowest frame whose rows of cells take no longer than their lines."""
        video, budget = self.config.video, cell_budget(self.config)
        changes = len(self.stages) * self.stage_change + self.round_change + self.first_layer_lag
        columns = max(
            ceil_div(lost + clocks * video.edge_cells, max(1, budget - clocks))
            for clocks, lost in ((sum(self.stages), changes), (self.first_layer, 0))
        )
        return ceil(columns * video.cell.width / max(self.config.model.scales))

    def head_start(self, size: Size, between_lines: int) -> int:
        """The fewest clocks from a frame's first pixel until the first layer must begin on it."""
        video, scale = self.config.video, max(self.config.model.scales)
        lines, line = min(size.height, strip_lines(video, scale)), line_clocks(video, size.width)
        strip = lines * line + min(lines, size.height - 1) * between_lines
        if not video.line_order or size.height <= 2 * lines + 2:
            return strip
        # Its first strip can wait, as long as it is gone when the second is complete.
        columns = ceil(size.width * scale / video.cell.width) + _SPARE_CELLS
        return strip + max(0, strip - columns * max(self.first_layer, self.describing))

    def ending(self, size: Size, between_lines: int = 0, porch: int = 0) -> Ending:
        """The latest, at any scale. The arguments are those of `Datapath.credit`."""
        endings = [self._ending(size, s, between_lines, porch) for s in self.config.model.scales]
        return Ending(*map(max, zip(*endings, strict=True)))

    def longest_ending(self, size: Size) -> int:
        """When a frame is done. With registers it may be an endless one, of any height."""
        video, model = self.config.video, self.config.model
        lines = ceil((model.layers.window.height + 1) * video.cell.height / max(model.scales))
        endless = Size(size.width, max(size.height, lines * video.registers))
        return max(self.ending(each).done for each in {size, endless})

    def _ending(self, size: Size, scale: Fraction, between_lines: int, porch: int) -> Ending:
        video, delays = self.config.video, row_delays(self.config.model.layers)[1:]
        (columns, rows), cell = grid_size(size, video, scale), video.cell
        odd = keeps_odd_pixels(video, scale)
        width, height = scaled_size(Size(size.width + odd, size.height + odd), scale)
        period = line_clocks(video, size.width) + between_lines

        def finish_round(index: int, start: int) -> tuple[int, int]:
            """When its first stage ends, and when its last does."""
            works = [
                columns * clocks * (0 <= index - delay < rows) + self.stage_change
                for clocks, delay in zip(self.stages, delays, strict=True)
            ]
            start += self.round_change
            return start + works[0], start + sum(works)

        begun = taken = done = -size.height * period - porch
        released = [done, done]  # the places of the last two rows, in the line buffer
        for strip, top in enumerate(range(0, max(height, 1), cell.height)):
            # A strip is complete with the line after it.
            left = height - top - cell.height - 1
            arrival = -porch - left // scale * period if left >= 0 else 0
            clocks = ceil_div(width, cell.width) * self.describing
            if not video.line_order:
                lines = min(cell.height, height - top)
                clocks = max(clocks, lines * line_clocks(self.config.described, width))
            begun = max(arrival, taken)
            if strip >= rows:
                taken = begun + clocks
                continue
            begun = max(begun, released[-2])
            taken = begun + max(clocks, columns * self.first_layer)
            # Only the next row, or the frame's end, shows how long the first one is.
            stored = taken if strip else max(taken, min(0, arrival + cell.height // scale * period))
            first, done = finish_round(strip, max(stored + self.first_layer_lag, done))
            released.append(first)
        done = max(done, taken + self.first_layer + self.first_layer_lag)
        for index in range(rows, rows + delays[-1]):
            _, done = finish_round(index, done)
        return Ending(begun, done + self.summary)
