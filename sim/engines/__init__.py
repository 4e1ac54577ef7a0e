"""The two simulators: Verilator for bulk, and Icarus under cocotb."""

from codifference.sim.engines.choice import choose_engine, run_engine

__all__ = ["choose_engine", "run_engine"]
