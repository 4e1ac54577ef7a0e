"""A faster clock from a board's own, by an iCE40's PLL."""

from typing import Any

from amaranth.hdl import ClockDomain, Instance, Module, Signal, Value

# From the iCE40 UltraPlus data sheet: the oscillator runs at 533 to 1066 MHz.
_LEAST_OSCILLATOR_HZ = 533e6
# The loop filter for a reference of 10 to 17 MHz.
_FILTER_RANGE = 1


def multiplied_clock(m: Module, platform: Any, multiple: int) -> tuple[Value, Value]:
    """Make `sync` run at `multiple` times the board's clock. Gives that clock, and the PLL's lock.

    The PLL takes over the clock's pad, and hands the board's clock on through its port A.
    """
    wanted = multiple * platform.default_clk_frequency
    halvings = next(k for k in range(1, 7) if wanted * 2**k >= _LEAST_OSCILLATOR_HZ)
    m.domains.sync = domain = ClockDomain(reset_less=True)
    reference, locked = Signal(), Signal()
    m.submodules.pll = Instance(
        "SB_PLL40_2_PAD",
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=0,
        p_DIVF=(multiple << halvings) - 1,
        p_DIVQ=halvings,
        p_FILTER_RANGE=_FILTER_RANGE,
        i_PACKAGEPIN=platform.request(platform.default_clk, dir="-").io,
        i_RESETB=1,
        i_BYPASS=0,
        o_PLLOUTCOREA=reference,
        o_PLLOUTGLOBALB=domain.clk,
        o_LOCK=locked,
    )
    return reference, locked
