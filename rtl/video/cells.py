"""The video core behind its framer: whole frames in, one packet for each cell out."""

from functools import lru_cache

from amaranth.hdl import Fragment

from codifference.golden.config import Config
from codifference.rtl.video.cell_order.passes import OnePass, TwoPasses
from codifference.rtl.video.datapath import Datapath
from codifference.rtl.video.line_order.datapath import LineOrder
from codifference.rtl.video.serial.datapath import SerialOrder
from codifference.rtl.video.serial.window import STEP_CLOCKS


@lru_cache(maxsize=32)
def is_serial(config: Config) -> bool:
    """Whether the camera is slow enough for the serial datapath."""
    if not (config.line_order and config.clocks_per_pixel > STEP_CLOCKS):
        return False
    serial = SerialOrder(config, slack=1, whole_strip=True)
    Fragment.get(serial, None)  # Amaranth warns of each block that is never elaborated.
    return serial.keeps_up


def CellDescriber(config: Config, slack: int, *, whole_strip: bool = True) -> Datapath:
    """The datapath that describes every cell, at `config.lanes` pixels a clock.

    What takes its packets may spread a strip's over the strip's time. If it does not need to, there
    need not be room for a `whole_strip` of them.
    """
    if is_serial(config):
        return SerialOrder(config, slack, whole_strip=whole_strip)
    if config.line_order:
        return LineOrder(config, slack)
    return (OnePass if config.operator == "covariance" else TwoPasses)(config, slack)
