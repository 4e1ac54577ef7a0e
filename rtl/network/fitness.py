"""Whether a frame is fit to judge, by the rule in golden/network/fitness.py."""

from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.fitness import measured_coordinates
from codifference.golden.network.plan import network_plan
from codifference.golden.network.rates import largest_grid
from codifference.golden.network.weights import input_places, weight_layout
from codifference.golden.schedule import next_power_of_two
from codifference.rtl.blocks.fifo import flow
from codifference.rtl.blocks.pipeline import Pipeline, choose, data_register, select
from codifference.rtl.network.dot_products import LEAD, adder_tree
from codifference.rtl.network.first_layer import inputs_signature
from codifference.rtl.network.stepping import look_up, loops
from codifference.rtl.network.tables import LOAD, Store


class Fitness(wiring.Component):
    """Adds up how far the measured coordinates lie from each limit. The sums' signs say `unfit`.

    That is of the frame that is `open`. If it goes `by_rows`, each row has sums of its own, and the
    frame is unfit if any row is. `unfit_row` is then of the oldest row that has not had its
    `row_done`, of which there are at most `rows_under_way`.
    """

    def __init__(self, config: NetworkConfig, rows_under_way: int) -> None:
        self._config, self._fold = config, network_plan(config).first
        self._limits = Store(weight_layout(config).tables["limits"], config.video.registers)
        self._rows = next_power_of_two(rows_under_way)
        super().__init__(
            {
                "i": In(inputs_signature(config)),
                **dict.fromkeys(["open", "by_rows", "row_done"], In(1)),
                "load": In(flow(LOAD)),
                "unfit": Out(1),
                "unfit_row": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, video = Pipeline(m), self._config.described
        m.submodules.limits = limits = self._limits
        wiring.connect(m, wiring.flipped(self.load), limits.load)
        places = input_places(video)
        measures = [[places[k] for k in found] for found in measured_coordinates(video).values()]
        widest = max(len({place % self._fold.width for place in each}) for each in measures)
        self._lag = LEAD + 1 + (widest - 1).bit_length()

        next_row, outside = Signal(), Signal()
        clear = pipeline.strobe(~self.open, 1, "closed", init=1) | next_row
        pairs = data.ArrayLayout(data.ArrayLayout(signed(8), 2), len(measures))(limits.row)
        breaches = []
        for measured, (least, greatest) in zip(measures, pairs, strict=True):
            # From -1, a sum stays negative until it is over its limit.
            breaches.append(self._sum(m, measured, least, clear, start=0)[-1])
            breaches.append(~self._sum(m, measured, greatest, clear, start=-1)[-1])
        m.d.comb += outside.eq(Cat(breaches).any())
        earlier = self._follow_rows(m, next_row, outside) if video.registers else 0
        m.d.sync += self.unfit.eq(outside | earlier)
        return m

    def _sum(self, m: Module, places: list[int], limit: Value, clear: Value, start: int) -> Value:
        """Σ (coordinate - limit) over these `places` of every cell."""
        pipeline, fold, i = Pipeline(m), self._fold, self.i

        def holds(wanted: list[int]) -> Value:
            steps = {place // fold.width for place in wanted}
            return look_up(i.step, [int(step in steps) for step in range(fold.steps)]).any()

        lanes = sorted({place % fold.width for place in places})
        terms = []
        for lane in lanes:
            term = i.values[lane] - limit
            if len(lanes) > 1:
                own = holds([place for place in places if place % fold.width == lane])
                term = Mux(pipeline.delay(own, LEAD, "measured"), term, 0)
            terms.append(pipeline.delay(term, 1, "excess"))
        wait = self._lag - LEAD - 1 - (len(terms) - 1).bit_length()
        excess = pipeline.delay(adder_tree(pipeline, terms), wait, "excess")
        most = 255 * len(places) * largest_grid(self._config).pixels
        total = data_register(signed(most.bit_length() + 1), "excess_total")
        with m.If(pipeline.strobe(i.valid & holds(places), self._lag, "adding") | clear):
            bits = len(total)
            m.d.sync += total.eq(
                choose(clear, Value.cast(start % (1 << bits)), (total + excess)[:bits])
            )
        return total

    def _follow_rows(self, m: Module, next_row: Signal, outside: Value) -> Value:
        """Keep each row's outcome until its cells are scored. Gives whether any was `outside`."""
        pipeline = Pipeline(m)
        by_rows, earlier = Signal(name="by_rows"), Signal(name="unfit_earlier")
        new_row = pipeline.strobe(self.i.new_row, self._lag, "new_row")
        m.d.comb += next_row.eq(new_row & by_rows)
        m.d.sync += [
            by_rows.eq(self.open & (by_rows | self.by_rows)),
            earlier.eq(self.open & (earlier | (next_row & outside))),
        ]
        (tail,) = loops(m, new_row, tail=range(self._rows))
        (head,) = loops(m, self.row_done, head=range(self._rows))
        # The tail has moved on by one when a row begins.
        kept = [
            pipeline.keep(outside, tail.index == (row + 1) % self._rows, "unfit_row")
            for row in range(self._rows)
        ]
        m.d.comb += self.unfit_row.eq(select(head.index, kept))
        return earlier
