"""The layout of what the network core puts out, and its registers."""

from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.model import BOX_EDGES, THRESHOLD_BITS
from codifference.golden.network.plan import window_budget
from codifference.golden.network.verdict import CAUSES
from codifference.golden.network.weights import weight_layout
from codifference.golden.packet import AFTER_GAP, DAMAGED, FIRST, LAST, Flag, Packet, Word
from codifference.golden.registers import DATAPATH_BASE, SIZE_BITS, Register, Row, lay_out
from codifference.golden.schedule import ceil_div, next_power_of_two

FIRED = Flag("fired", 6, "The cell's deciding score is at or over the threshold.")
SUMMARY = Flag("summary", 7, "The frame's last packet. It repeats the first of its best cells.")
EMPTY = Flag("empty", 8, "The frame had no whole cell, and the summary describes none.")
CUT_SHORT = Flag("cut_short", 9, "In a summary: the frame is smaller than the last one inspected.")
FLAGS = (
    FIRST,
    LAST,
    DAMAGED._replace(meaning="In a summary: the frame is broken, or met a load of weights."),
    *(AFTER_GAP, FIRED, SUMMARY, EMPTY, CUT_SHORT),
)
# Clocks that a cell takes to be judged, before its packet's first beat.
JUDGING_CLOCKS = 3


def network_packet(config: NetworkConfig) -> Packet:
    model = config.model
    meanings = [f"The score of class {index}" for index in range(len(model.classes))]
    meanings += [
        f"2^{model.box_shift}·the box's {edge}, in scaled pixels from the cell's top left corner"
        for edge in BOX_EDGES * (model.task == "boxes")
    ]
    words = (
        Word("column", "The cell's column in the grid of the scaled frame, from 0"),
        Word("row", "The cell's row, from 0"),
        Word("scale", "Which of the model's scales this frame has, from 0"),
        Word("label", "The first class with the best score"),
        Word("count", "Cells of this frame that have fired so far"),
        *(Word(f"score_{index}", text, "score") for index, text in enumerate(meanings)),
        Word("status", "Flags"),
    )
    beats = max(1, window_budget(config.described) - JUDGING_CLOCKS)
    return Packet(words, FLAGS, 32, next_power_of_two(ceil_div(len(words), beats)))


def network_registers(config: NetworkConfig) -> tuple[Register, ...]:
    layout, word = weight_layout(config), {"value": (32, 0)}
    flags = dict.fromkeys(["fired", "damaged", "cut_short"], (1, 0))
    place = {"column": (SIZE_BITS, 0), "row": (SIZE_BITS, 0)}
    threshold = {"value": (THRESHOLD_BITS, layout.tables["threshold"].rows[0])}
    verdict = {"alarm": (1, config.fails_safe), "fault": (1, 1), "loaded": (1, 1)}
    table: list[Row] = [
        ("network", "constant", "CRC-32 of what no load changes", {"value": (32, layout.checksum)}),
        ("weight_count", "constant", "Words in a load", {"value": (32, layout.words)}),
        ("weight_index", "write-only", "Write 0 to start a load", {"value": (1, 0)}),
        ("weight_data", "write-only", "The next word of a load", word),
        ("threshold", "read-write", "Two's complement; it holds from the next frame", threshold),
        (
            "decision",
            "read-only",
            "Of the last summary",
            {"label": (8, 0), "scale": (8, 0)} | flags,
        ),
        ("decision_place", "read-only", "The best cell of the last summary", place),
        ("decision_score", "read-only", "Its deciding score, signed", word),
        (
            "verdict",
            "read-only",
            "The two pins, whether the weights are whole and right, and why `fault` is high",
            verdict | dict.fromkeys(CAUSES, (1, 0)),
        ),
    ]
    return tuple(r._replace(kept=r.name == "threshold") for r in lay_out(DATAPATH_BASE, table))
