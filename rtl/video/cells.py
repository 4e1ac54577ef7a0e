"""The video core behind its framer: whole frames in, one packet for each cell out."""

from amaranth.hdl import Fragment

from codifference.golden.config import Config
from codifference.rtl.video.cell_order.passes import OnePass, TwoPasses
from codifference.rtl.video.datapath import Datapath
from codifference.rtl.video.line_order.datapath import LineOrder
from codifference.rtl.video.serial.datapath import SerialOrder
from codifference.rtl.video.serial.window import STEP_CLOCKS


def CellDescriber(config: Config, slack: int, *, whole_strip: bool = True) -> Datapath:
    """The datapath that describes every cell, at `config.lanes` pixels a clock.

    What takes its packets may spread a strip's over the strip's time. If it does not need to, there
    need not be room for a `whole_strip` of them.
    """
    if config.line_order and config.clocks_per_pixel > STEP_CLOCKS:
        serial = SerialOrder(config, slack, whole_strip=whole_strip)
        if serial.keeps_up:
            return serial
        Fragment.get(serial, None)  # Amaranth warns of each block that is never elaborated.
    if config.line_order:
        return LineOrder(config, slack)
    return (OnePass if config.operator == "covariance" else TwoPasses)(config, slack)
