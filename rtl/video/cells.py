"""The video core behind its framer: whole frames in, one packet for each cell out."""

from codifference.golden.config import Config
from codifference.rtl.video.cell_order.datapath import CellOrder
from codifference.rtl.video.datapath import Datapath
from codifference.rtl.video.line_order.datapath import LineOrder


def CellDescriber(config: Config, slack: int) -> Datapath:
    """The datapath that describes every cell, at `config.lanes` pixels a clock."""
    return (LineOrder if config.one_pass else CellOrder)(config, slack)
