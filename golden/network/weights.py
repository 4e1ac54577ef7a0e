"""A model's numbers as the core's tables hold them, and as the words that load those tables."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.coordinate_format import coordinate_order
from codifference.golden.network.layers import BIAS_BITS, HIDDEN_MAXIMUM, MAX_HIDDEN_SHIFT
from codifference.golden.network.model import THRESHOLD_BITS
from codifference.golden.network.plan import Fold, coordinate_beats, network_plan
from codifference.golden.packet import packet_layout
from codifference.golden.schedule import ceil_div, next_power_of_two
from codifference.support.arrays import Integers

WORD_BITS = 32
# Of the signature that checks a load. It is CRC-32's, stepped once for each word.
POLYNOMIAL = 0x04C11DB7
# A weight's bits, lowest first: take the input once, take it twice, then times four, then invert.
CODE_BITS = 4
_CODES = np.array([0, 0b0001, 0b0010, 0, 0b0101, 0, 0, 0, 0b0110])
_INVERT = 0b1000
# An inverted product is one too small, which the stored bias makes up for.
STORED_BIAS_BITS = BIAS_BITS + 1
_LARGEST_COORDINATE = 128


@dataclass(frozen=True)
class Table:
    """In the image it starts at `base`, and each row takes `stride` words, low bits first."""

    bits: int
    rows: tuple[int, ...]
    base: int = 0

    @property
    def stride(self) -> int:
        return next_power_of_two(ceil_div(self.bits, WORD_BITS))

    @property
    def span(self) -> int:
        """A power of two, so that the low bits of a word's index are its place in the table."""
        return self.stride * next_power_of_two(len(self.rows))


@dataclass(frozen=True)
class WeightLayout:
    """`checksum` is equal for two models if the core of one can run the other."""

    tables: dict[str, Table]
    checksum: int

    @property
    def table_words(self) -> int:
        return sum(table.span for table in self.tables.values())

    @property
    def words(self) -> int:
        """Of a load: the checksum, the tables, and the check word."""
        return self.table_words + 2

    @property
    def seal(self) -> int:
        """Where a whole and right load leaves the signature, which starts as `checksum`."""
        return ~self.checksum % (1 << WORD_BITS)


@lru_cache(maxsize=32)
def weight_layout(config: NetworkConfig) -> WeightLayout:
    model, plan = config.model, network_plan(config)
    layers = model.layers
    # A filling output repeats the last one, and so never beats it.
    outputs = np.arange(plan.output.totals * plan.output.passes).clip(max=layers.outputs - 1)
    units = plan.hidden.totals * plan.hidden.passes
    hidden = _hidden_rows(config, units), _padded(layers[0].biases, (units,))
    output = _output_rows(config, units)[outputs], layers[1].biases[outputs]
    named = [int(label in config.alarm_labels) for label in range(len(model.classes))]
    tables = {
        **_layer_tables("hidden", plan.hidden, *hidden),
        **_layer_tables("output", plan.output, *output),
        "shift": _table([[layers[0].shift]], MAX_HIDDEN_SHIFT.bit_length()),
        **({"alarm_classes": _table([named], 1)} if config.classifies else {}),
        "threshold": _table([[model.threshold]], THRESHOLD_BITS),
    }
    # The largest first keeps each aligned, and leaves the threshold last.
    base = 0
    for name, table in sorted(tables.items(), key=lambda item: -item[1].span):
        tables[name] = replace(table, base=base)
        base += table.span
    return WeightLayout(
        tables, zlib.crc32(f"{config.shape} {plan} {[*tables]} {POLYNOMIAL}".encode())
    )


def weight_image(config: NetworkConfig) -> list[int]:
    """The words to write to `weight_data`, in order: the checksum, the tables, a check word."""
    layout = weight_layout(config)
    image = [0] * layout.table_words
    for table in layout.tables.values():
        for index in range(len(table.rows) * table.stride):
            row, part = divmod(index, table.stride)
            image[table.base + index] = (table.rows[row] >> part * WORD_BITS) % (1 << WORD_BITS)
    image, signature = [layout.checksum, *image], layout.checksum
    for word in (*image, 0):
        signature = (signature << 1 ^ POLYNOMIAL * (signature >> 31) ^ word) % (1 << WORD_BITS)
    return [*image, signature ^ layout.seal]


def total_bits(config: NetworkConfig) -> tuple[int, int]:
    """Signed widths of the hidden and output totals: for these weights, or for any if they load."""
    layers = config.model.layers
    widths = []
    for weights, biases, largest in (
        (layers[0].weights[:, 0, 0], layers[0].biases, _LARGEST_COORDINATE),
        (layers[1].weights.reshape(layers.outputs, -1), layers[1].biases, HIDDEN_MAXIMUM),
    ):
        reach = np.abs(weights).sum(axis=1) * largest + np.abs(biases)
        any_reach = weights.shape[1] * (len(_CODES) - 1) * largest + (1 << BIAS_BITS - 1)
        widths.append(int(any_reach if config.video.registers else reach.max()).bit_length() + 1)
    return widths[0], widths[1]


def _hidden_rows(config: NetworkConfig, units: int) -> Integers:
    """Each unit's weights, in the order of the descriptor's packet."""
    video, fold = config.described, network_plan(config).hidden
    packet = packet_layout(video)
    start = coordinate_beats(video).start * packet.words_per_beat
    places = {word.features: index - start for index, word in enumerate(packet.words)}
    rows = np.zeros((units, fold.steps * fold.width), int)
    weights = config.model.layers[0].weights[:, 0, 0]
    rows[: len(weights), [places[features] for features in coordinate_order(video)]] = weights
    return rows


def _output_rows(config: NetworkConfig, units: int) -> Integers:
    """Each output's weights by block row, block column and word, then by port and value."""
    layers, plan = config.model.layers, network_plan(config)
    across, down = map(ceil_div, layers.window, plan.ports)
    shape = (layers.outputs, down * plan.ports.height, across * plan.ports.width, units)
    blocks = _padded(layers[1].weights, shape).reshape(
        layers.outputs, down, plan.ports.height, across, plan.ports.width, plan.words, -1
    )
    return blocks.transpose(0, 1, 3, 5, 2, 4, 6).reshape(layers.outputs, -1)


def _layer_tables(name: str, fold: Fold, weights: Integers, biases: Integers) -> dict[str, Table]:
    codes = _CODES[np.abs(weights)] | _INVERT * (weights < 0)
    by_clock = codes.reshape(fold.passes, fold.totals, fold.steps, fold.width).swapaxes(1, 2)
    stored = (biases + (weights < 0).sum(axis=1)).reshape(fold.passes, fold.totals)
    return {
        f"{name}_weights": _table(by_clock.reshape(fold.clocks, -1).tolist(), CODE_BITS),
        f"{name}_biases": _table(stored.tolist(), STORED_BIAS_BITS),
    }


def _table(rows: list[list[int]], bits: int) -> Table:
    def packed(fields: Iterable[int]) -> int:
        return sum(int(field) % (1 << bits) << index * bits for index, field in enumerate(fields))

    return Table(bits * len(rows[0]), tuple(map(packed, rows)))


def _padded(array: Integers, shape: tuple[int, ...]) -> Integers:
    return np.pad(array, [(0, side - own) for side, own in zip(shape, array.shape, strict=True)])
