"""How many products the network core makes at once, derived from the rate of its cells."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from codifference.golden.config import Config
from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.layers import HIDDEN_BITS
from codifference.golden.packet import packet_layout
from codifference.golden.schedule import ceil_div
from codifference.support.sizes import Size

_SINGLE_PORT_BITS = 16
# Rough logic cells, only to choose between plans.
_PRODUCT_COST, _TOTAL_COST, _INPUT_COST, _PORT_COST = 30, 55, 20, 400


@dataclass(frozen=True)
class Fold:
    """A layer makes `totals` of its outputs at once, in each of its `passes`.

    A pass takes `steps` clocks, with `width` inputs in each. Zero weights fill what is left over.
    """

    width: int
    steps: int
    totals: int
    passes: int

    @property
    def clocks(self) -> int:
        return self.steps * self.passes

    @property
    def products(self) -> int:
        return self.width * self.totals

    @property
    def cost(self) -> int:
        return self.products * _PRODUCT_COST + self.totals * _TOTAL_COST + self.width * _INPUT_COST


@dataclass(frozen=True)
class Plan:
    """Hidden values are stored `word` to a word, in `words` words a cell.

    The output layer reads a block of `ports` cells at once, each from its own copy of the store.
    A `single_port` store takes clocks from the reader for its writes.
    """

    hidden: Fold
    word: int
    output: Fold
    ports: Size
    single_port: bool

    @property
    def words(self) -> int:
        return self.hidden.totals * self.hidden.passes // self.word

    @property
    def window_clocks(self) -> int:
        """That the output layer takes for a cell."""
        return 1 + self.output.clocks + self.single_port * self.words

    @property
    def cost(self) -> int:
        return self.hidden.cost + self.output.cost + self.ports.pixels * _PORT_COST


def cell_budget(config: Config) -> int:
    """Clocks from one whole cell to the next, at the full rate."""
    return config.cell.pixels // config.lanes


def window_budget(config: Config) -> int:
    """The output layer works row by row, and keeps some clocks for the change of rows."""
    return cell_budget(config) - min(cell_budget(config) // 4, 16)


def coordinate_beats(config: Config) -> range:
    """The beats of a descriptor's packet that become coordinates."""
    packet = packet_layout(config)
    words = packet.indices("sum") + packet.indices("entry")
    return range(min(words) // packet.words_per_beat, max(words) // packet.words_per_beat + 1)


@lru_cache(maxsize=32)
def network_plan(config: NetworkConfig) -> Plan:
    """The smallest layers that keep up."""
    video, layers = config.described, config.model.layers
    hidden = {word: _hidden_fold(video, layers[0].units, word) for word in _shares(layers[0].units)}
    plans = []
    for word, across, down in product(*map(_shares, (layers[0].units, *layers.window))):
        words, ports = ceil_div(layers[0].units, word), Size(across, down)
        narrow = ports.pixels == 1 and word * HIDDEN_BITS <= _SINGLE_PORT_BITS
        single_port = narrow and video.tuning == "ice40"
        steps = words * Size(*map(ceil_div, layers.window, ports)).pixels
        passes = (window_budget(video) - 1 - single_port * words) // steps
        if passes > 0 and (fold := hidden[word]):
            totals = ceil_div(layers.outputs, passes)
            output = Fold(ports.pixels * word, steps, totals, ceil_div(layers.outputs, totals))
            plans.append(Plan(fold, word, output, ports, single_port))
    return min(plans, key=lambda plan: plan.cost)


def _hidden_fold(config: Config, units: int, word: int) -> Fold | None:
    """The smallest that keeps up, takes whole beats of coordinates, and fills whole words."""
    beats, lanes = len(coordinate_beats(config)), packet_layout(config).words_per_beat
    folds = []
    for totals in (count for count in range(1, word + 1) if word % count == 0):
        passes = ceil_div(units, word) * word // totals
        if steps := (cell_budget(config) - 2) // passes:
            joined = ceil_div(beats, steps)
            folds.append(Fold(joined * lanes, ceil_div(beats, joined), totals, passes))
    return min(folds, key=lambda fold: fold.cost, default=None)


def _shares(count: int) -> list[int]:
    """The least that must be done at once, for each number of turns."""
    return sorted({ceil_div(count, turns) for turns in range(1, count + 1)})
