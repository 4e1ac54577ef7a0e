"""Our Verilog against that of Amaranth's own back end, on all that the language can say."""

import operator
import random

import pytest
from amaranth.back import rtlil
from amaranth.hdl import (
    Array,
    Cat,
    ClockDomain,
    Const,
    DriverConflict,
    Instance,
    Module,
    Mux,
    Shape,
    Signal,
)
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from codifference.golden.config import Config
from codifference.rtl.axi import AxiTop
from codifference.rtl.cores import build_core, generate_design
from codifference.rtl.export import Design, export
from codifference.sim.formal.checker import Conclusion, Monitor
from codifference.sim.harnesses.theta import random_model
from codifference.sim.lint import LINTERS, lint
from codifference.support.sizes import Size
from codifference.support.yosys import run_yosys

BINARY = "add sub and_ or_ xor eq ne lt le gt ge"


class Random(wiring.Component):
    """Three blocks that assign random expressions, under random conditions, to random places."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        super().__init__({"clock": In(1), "reset": In(1), "given": In(16), "results": Out(80)})

    def expression(self, depth):
        dice = self.dice
        if depth == 0:
            constant = Const(dice.randrange(-8, 8), Shape(dice.randint(1, 4), dice.random() < 0.5))
            return dice.choice([*self.known, constant])
        a, b, c = (self.expression(dice.randrange(depth)) for _ in range(3))
        small, start = c.as_unsigned()[:2], dice.randrange(len(a))
        value = dice.choice(
            [
                *[lambda: getattr(operator, dice.choice(BINARY.split()))(a, b)] * 10,
                lambda: getattr(a, dice.choice(["any", "all", "xor", "bool", "as_signed"]))(),
                lambda: dice.choice([~a, -a, abs(a), a << small, a >> small]),
                lambda: a[:3].as_signed() * dice.choice([b[:3], b[:3].as_signed()]),
                lambda: a[:3] * b[:3],
                lambda: a[start : dice.randint(start + 1, len(a))],
                lambda: Cat(a, b[0].replicate(3)),
                lambda: Mux(dice.choice([c, c[0]]), a, b),
                lambda: dice.choice([Cat(a).bit_select, Cat(a).word_select])(small, start % 3 + 1),
                lambda: Array([a, b, c])[small] | 0,
                lambda: a.matches("1".rjust(len(a), "-"), "0" * len(a)),
            ]
        )()
        if depth == 1 and all(len(x) < 4 for x in (a, b, c)) and dice.random() < 0.2:
            self.known.append(value[:9])  # to be used again
        return value if len(value) < 10 else value[:9]

    def assign(self, m, domain, view, depth):
        dice, whole = self.dice, view.as_value()
        index = self.expression(1).as_unsigned()[:2]
        if depth == 0:
            places = [view, view.reg, whole[2:6], Cat(view.pair[1], view.reg), view.pair[index[0]]]
            places += [whole.bit_select(index, 3), Array([view.reg, view.pair[0]])[index]]
            m.d[domain] += dice.choice(places).eq(self.expression(3))
            return
        with m.If(self.expression(2).as_unsigned()):
            self.assign(m, domain, view, depth - 1)
        with m.Elif(self.expression(1).bool()), m.Switch(index):
            with m.Case(0):
                self.assign(m, domain, view, 0)
            with m.Default() if dice.random() < 0.5 else m.Case("1".ljust(len(index), "-")):
                self.assign(m, domain, view, depth - 1)

    def elaborate(self, platform):
        top, left, right, inner = Module(), Module(), Module(), Module()
        top.domains.sync = domain = ClockDomain(local=True)
        top.d.comb += [domain.clk.eq(self.clock), domain.rst.eq(self.reset)]
        top.submodules.left, top.submodules.right, right.submodules.wire = left, right, inner
        given = self.given
        self.known = [given[:5], given[5:9].as_signed(), given[9], given[10:].as_signed()]
        layout = data.StructLayout({"reg": Shape(4, True), "pair": data.ArrayLayout(3, 2)})
        outputs = []
        for m in [left, right, inner] * 2:
            view = Signal(layout, init={"reg": -3, "pair": [1, 6]})
            clocking = self.dice.choice(["comb", "sync"])
            for depth in (0, 2, 0)[: self.dice.randint(1, 3)]:
                self.assign(m, clocking, view, depth)
            self.known += [view.reg, view.pair[1]]
            outputs.append(view)

        shared = Signal(9, init=0x155)
        left.d.comb += shared[:3].eq(self.expression(2))
        inner.d.sync += shared[5:8].eq(self.expression(2))
        left.submodules.table = table = Memory(shape=Shape(4, True), depth=4, init=[3, -1, 0, -8])
        write, read = table.write_port(), table.read_port(domain="comb")
        left.submodules.lanes = lanes = Memory(shape=6, depth=2, init=[])
        lane, later = lanes.write_port(granularity=3), lanes.read_port()
        pins = [write.addr, write.data, read.addr, lane.addr, lane.data, later.addr, later.en]
        right.d.comb += [pin.eq(self.expression(2)) for pin in pins]
        right.d.comb += Cat(write.en, lane.en).eq(Mux(self.reset, 0, given[3:6]))
        seen = Signal()
        top.d.sync += seen.eq(seen | later.en)
        top.d.comb += self.results.eq(Cat(*outputs, shared, read.data, Mux(seen, later.data, 0)))
        return top


@pytest.mark.parametrize("seed", range(4))
def test_random_designs_are_proved_equal_to_amaranths_own_netlists(seed, tmp_path):
    design = export(Random(seed), "ours")
    (tmp_path / "ours.v").write_text(design.verilog)
    (tmp_path / "theirs.il").write_text(rtlil.convert(Random(seed), name="theirs"))
    script = """read_verilog ours.v; read_rtlil theirs.il
        setattr -mod -unset top; proc -norom; flatten; memory -nordff; opt_clean
        miter -equiv -flatten ours theirs pair
        sat -verify -seq 4 -set-at 1 in_reset 1 -prove-skip 1 -prove trigger 0 pair"""
    assert "SUCCESS" in run_yosys(script, cwd=tmp_path)
    for linter in LINTERS:
        lint(design, linter)


def differences(config, verilog, folder, bound=None):
    """Whether any input ever tells `verilog` from Amaranth's netlist, with both powered up as 0."""
    (folder / "ours.v").write_text(verilog)
    core = build_core(config)
    (folder / "theirs.il").write_text(rtlil.convert(AxiTop(core), name="theirs"))
    script = """read_verilog ours.v; read_rtlil theirs.il
        setattr -mod -unset top; proc -norom; setattr -unset init; flatten -noscopeinfo
        memory -nordff; setundef -zero -undriven -init
        miter -equiv -flatten ours theirs pair; hierarchy -top pair; write_verilog -noattr pair.v"""
    run_yosys(script, cwd=folder)
    pair = Design("pair", (folder / "pair.v").read_text(), ())
    monitor, differs = Monitor(pair, bound=bound), Signal()
    clocks = {f"i_in_{clock}": monitor.clock for clock in core.clocks}
    monitor.m.submodules.pair = Instance("pair", **clocks, o_trigger=differs)
    monitor.never("a difference", differs)
    return monitor.check()[0].verdict


REGION = Config(features="a:3,b:2", cell="3x1")
CAMERA = Config(core="video", features="i", cell="8x8", max_frame="16x16", input="parallel")


@pytest.mark.parametrize(
    "config",
    [
        REGION,
        random_model(Size(4, 3), 5, 3, 8).core_config(),
        # Covariance has the smaller RAMs, and these are most of the proof's work.
        CAMERA.replace(operator="covariance", registers=True),
    ],
    ids=["region", "theta", "camera"],
)
def test_real_cores_are_proved_equal_to_amaranths_own_netlists(config, tmp_path):
    verilog = generate_design(config, "ours").verilog
    assert differences(config, verilog, tmp_path) is Conclusion.PROVED


def test_that_proof_sees_another_operator(tmp_path):
    config = REGION.replace(operator="covariance")
    verilog = generate_design(config, "ours").verilog.replace(" * ", " + ")
    assert differences(config, verilog, tmp_path, bound=60) is Conclusion.REFUTED


def test_two_drivers_of_one_bit_are_refused():
    class Twice(wiring.Component):
        result: Out(2)

        def elaborate(self, platform):
            m, inner = Module(), Module()
            m.submodules.inner = inner
            m.d.comb += self.result.eq(1)
            inner.d.comb += self.result[1].eq(1)
            return m

    with pytest.raises(DriverConflict, match="bit 1"):
        export(Twice())
