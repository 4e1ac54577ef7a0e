"""What flows between the blocks of the video core.

Geometry travels with the pixels. No block behind the framer knows the frame size, so a change of
size, or a broken frame, cannot put two of them out of step.
"""

from amaranth.lib import data

from codifference.golden.config import Config
from codifference.golden.features import CHANNELS

_WIDE_LANES = 4


def travel_time(config: Config) -> int:
    """Clocks allowed for the wire to or from a RAM: a wide core's lie all over an ECP5."""
    return int(config.tuning == "ecp5" and config.lanes >= _WIDE_LANES)


def content_layout(config: Config) -> data.StructLayout:
    """One beat of pixels, with only the parts that some feature needs.

    `x` is how many pixels of the line follow the beat's first, and `y` how many lines follow this
    one. Both stop at the cell's side less one, which makes them the last index of a cell that
    starts here. Only covariance by lines needs them: cell order sees a whole strip first, and with
    running means a cut cell has the positions of a whole one.
    """
    lanes = data.ArrayLayout(config.pixel_bits, config.lanes)
    optional = dict.fromkeys(CHANNELS, lanes)
    if config.needs_size:
        optional |= {"x": range(config.cell.width), "y": range(config.cell.height)}
    needed = {name: shape for name, shape in optional.items() if name in config.features}
    return data.StructLayout({"grey": lanes, **needed})


# What a packet reports of its place in the stream.
MARKS = data.StructLayout({"line_end": 1, "frame_end": 1, "damaged": 1, "after_gap": 1})


def pixels_layout(config: Config) -> data.StructLayout:
    """A beat of a frame. The lane after `last_lane` repeats it, as the picture's edge does."""
    return data.StructLayout(
        {"content": content_layout(config), "last_lane": range(config.lanes), "marks": MARKS}
    )


def place_layout(config: Config) -> data.StructLayout:
    """Where a beat lies in the grid. `top` and `bottom` are the first and last row of a cell.

    For running means, `whole` marks the end of a row that the right edge does not cut.
    """
    names = ["line_start", "cell_start", "cell_end", "top", "bottom", *["whole"] * config.running]
    flags = dict.fromkeys(names, 1)
    return data.StructLayout({**flags, "keep": config.lanes, "marks": MARKS})


def window_layout(config: Config) -> data.StructLayout:
    """A beat with its neighbours: one column for each lane, and one more on either side.

    A column is the grey levels above, at and below a pixel. `last_x` and `last_y` are the last
    indices of a cell that starts here.
    """
    return data.StructLayout(
        {
            "columns": data.ArrayLayout(data.ArrayLayout(config.pixel_bits, 3), config.lanes + 2),
            "content": content_layout(config),
            "place": place_layout(config),
            "last_x": range(config.cell.width),
            "last_y": range(config.cell.height),
        }
    )
