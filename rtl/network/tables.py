"""Weights and biases: built in, or in RAM that starts with them."""

from amaranth.hdl import Cat, Const, Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from codifference.golden.config import Config
from codifference.golden.network.weights import WORD_BITS, Table
from codifference.golden.schedule import next_power_of_two
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.memory import SHALLOW_DEPTH, read, rom, write
from codifference.rtl.blocks.pipeline import Pipeline
from codifference.rtl.network.stepping import look_up

# A word of the weight image, and its place there.
LOAD = data.StructLayout({"index": 24, "word": WORD_BITS})
# The depth of an iCE40's block RAM at its widest.
_ICE40_DEPTH = 256


def in_logic(table: Table, config: Config) -> bool:
    """Whether a table is built from look-up tables. Except on iCE40 they join up to six inputs."""
    return not config.registers and len(table.rows) <= SHALLOW_DEPTH << (config.tuning != "ice40")


class Store(wiring.Component):
    """Gives the row of `table` at `address`, in the next clock.

    With registers, it takes those words of `load` that fall in its part of the image.
    """

    def __init__(self, table: Table, config: Config) -> None:
        self._table, self._config = table, config
        super().__init__(
            {"address": In(range(len(table.rows))), "row": Out(table.bits), "load": In(flow(LOAD))}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        table = self._table
        if self._config.registers:
            row: Value = Cat(self._part(m, k) for k in range(-(-table.bits // WORD_BITS)))
        elif len(set(table.rows)) == 1:
            row = Const(table.rows[0], table.bits)
        elif len(table.rows) > SHALLOW_DEPTH and in_logic(table, self._config):
            row = Pipeline(m).delay(look_up(self.address, table.rows), 1, "row")
        else:
            row = self._rom(m)
        m.d.comb += self.row.eq(row)
        return m

    def _rom(self, m: Module) -> Value:
        """Yosys would cut an uneven depth into equal banks. Two need a smaller multiplexer."""
        bits, rows, address = self._table.bits, self._table.rows, self.address
        head = next_power_of_two(len(rows)) // 2
        uneven = head > _ICE40_DEPTH and len(rows) <= head + head // 2
        if not (uneven and self._config.tuning == "ice40"):
            return rom(m, "rows", bits, rows, address)
        tail = rom(m, "tail", bits, rows[head:], address[:-2], block=True)
        beyond = Pipeline(m).delay(address[-1], 1, "beyond")
        return Mux(beyond, tail, rom(m, "head", bits, rows[:head], address[:-1]))

    def _part(self, m: Module, part: int) -> Value:
        table, (index, word) = self._table, (self.load.payload.index, self.load.payload.word)
        bits = min(WORD_BITS, table.bits - part * WORD_BITS)
        rows = [(row >> part * WORD_BITS) % (1 << bits) for row in table.rows]
        # A frame that reads weights as they are written is flagged.
        attributes: dict[str, int | str] = {"no_rw_check": 1}
        if len(rows) > SHALLOW_DEPTH:
            attributes["ram_style"] = "block"
        depth = max(2, table.span // table.stride)
        m.submodules[f"part_{part}"] = memory = Memory(
            shape=bits, depth=depth, init=rows, attrs=attributes
        )
        low, high = ((size - 1).bit_length() for size in (table.stride, table.span))
        mine = (index[high:] == table.base >> high) & (index[:low] == part)
        write(m, memory, index[low:high], word, self.load.valid & mine)
        stored: Value = read(m, memory, self.address, 1)
        return stored
