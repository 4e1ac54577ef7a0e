"""The choice between the simulators."""

from pathlib import Path

from codifference.rtl.export import Design
from codifference.sim.engines.bulk import run_bulk
from codifference.sim.engines.icarus import run_cocotb
from codifference.sim.stimulus import Recording, Stimulus
from codifference.support.errors import InputError

# Icarus gets through about this many pixels in the time that Verilator takes to build a core.
_BUILD_IN_PIXELS = 16384


def choose_engine(engine: str | None, pixels: int, waves: Path | None = None) -> str:
    """`engine` if it is given, and otherwise the one that will finish first."""
    return engine or ("cocotb" if waves or pixels <= _BUILD_IN_PIXELS else "bulk")


def run_engine(
    engine: str, design: Design, stimulus: Stimulus, waves: Path | None = None
) -> Recording:
    if engine == "cocotb":
        return run_cocotb(design, stimulus, waves)
    if engine != "bulk":
        raise InputError(f"engine must be cocotb or bulk, not {engine!r}")
    if waves:
        raise InputError("waveforms come from the cocotb engine only")
    return run_bulk(design, stimulus)
