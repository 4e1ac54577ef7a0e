"""Weights and biases: built in, or in RAM that starts with them."""

from amaranth.hdl import Cat, Const, Module, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from codifference.golden.network.weights import WORD_BITS, Table
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.memory import SHALLOW_DEPTH, read, rom, write

# A word of the weight image, and its place there.
LOAD = data.StructLayout({"index": 24, "word": WORD_BITS})


class Store(wiring.Component):
    """Gives the row of `table` at `address`, from the clock after `enable`.

    If it is `loadable`, it takes those words of `load` that fall in its part of the image.
    """

    def __init__(self, table: Table, loadable: bool) -> None:
        self._table, self._loadable = table, loadable
        super().__init__(
            {
                "address": In(range(len(table.rows))),
                "enable": In(1, init=1),
                "row": Out(table.bits),
                "load": In(flow(LOAD)),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        table = self._table
        if self._loadable:
            row: Value = Cat(self._part(m, k) for k in range(-(-table.bits // WORD_BITS)))
        elif len(set(table.rows)) == 1:
            row = Const(table.rows[0], table.bits)
        else:
            row = rom(m, "rows", table.bits, table.rows, self.address, self.enable)
        m.d.comb += self.row.eq(row)
        return m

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
        stored: Value = read(m, memory, self.address, self.enable)
        return stored
