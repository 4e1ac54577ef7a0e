"""The video core behind its framer: whole frames in, one packet for each cell out."""

from codifference.golden.config import Config
from codifference.rtl.video.cell_order.passes import OnePass, TwoPasses
from codifference.rtl.video.datapath import Datapath
from codifference.rtl.video.line_order.datapath import LineOrder


def CellDescriber(config: Config, slack: int) -> Datapath:
    """The datapath that describes every cell, at `config.lanes` pixels a clock."""
    if config.line_order:
        return LineOrder(config, slack)
    return (OnePass if config.operator == "covariance" else TwoPasses)(config, slack)
