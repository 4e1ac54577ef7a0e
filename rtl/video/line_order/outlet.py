"""What the line-order datapath asks of the block that turns totals into packets."""

from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.config import Config
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.descriptor.packer import output_layout
from codifference.rtl.video.line_order.folding import Folding
from codifference.rtl.video.line_order.totals import folded_layout


class Outlet(wiring.Component):
    """All the cells of a strip end within one line, so they wait here for the output.

    An outlet is built for a slack: the clocks for which totals may follow a low `room`.
    """

    # `room` stays high while this many cells wait.
    capacity: int
    # How long a cell occupies the output.
    interval: int
    # From the first word of a cell that need not wait to its packet's last beat.
    latency: int

    def __init__(self, config: Config, folding: Folding) -> None:
        super().__init__(
            {
                "i": In(flow(folded_layout(folding))),
                "room": Out(1),
                "o": Out(stream.Signature(output_layout(config))),
            }
        )
