"""How many faults planted in the generated Verilog the benches notice."""

from pathlib import Path

from codifference.golden.config import Config
from codifference.rtl.cores import generate_design
from codifference.sim.harnesses.network.models import random_network
from codifference.sim.harnesses.theta import random_model
from codifference.sim.mutants import (
    PROOF_CONFLICTS,
    PROOF_FRAMES,
    draw_mutants,
    killers,
    proved_equivalent,
)
from codifference.support.sizes import Size
from codifference.support.text import table

MUTANTS = 60
# Whoever strengthens a bench against a survivor must then count this up, to keep the score fair.
SEED = 2
_VIDEO = Config.of(core="video", features="i,ix,iyy", max_frame="200x100", lanes=2)
_SMALL_VIDEO = Config.of(core="video", features="i,ix", cell="8x8", max_frame="100x60")
CORES = {
    "region: the default": Config(),
    "video: 3 features, 2 lanes, 200×100": _VIDEO,
    "video: the same with running means": _VIDEO.replace(means="running"),
    "video: running means, 4 clocks a pixel": _VIDEO.replace(
        means="running", lanes=1, clocks_per_pixel=4
    ),
    "θ: 20 of 10×10 pixels, 3 classes": random_model(Size(10, 10), 20, 3, 16).core_config(),
    "network: 2 features, 4 hidden, 3×3, 3 classes, 100×60": random_network(
        _SMALL_VIDEO, "classes", hidden=4, window=(3, 3), classes=3
    ).core_config(alarm="class 0"),
    "network: 4 layers, running means, edge cells, limits, 100×60": random_network(
        _SMALL_VIDEO.replace(means="running", edge_cells=True),
        hidden=4,
        middle=[(4, 3), (2, "3x1")],
        limits=True,
        least_cells=2,
    ).core_config(),
}


def run(data: Path) -> str:
    totals, survivors = [], []
    for core, config in CORES.items():
        design = generate_design(config)
        mutants = draw_mutants(design, MUTANTS, SEED)
        outcomes = zip(mutants, killers(config, mutants), strict=True)
        alive = [mutant for mutant, killer in outcomes if not killer]
        missed = [mutant for mutant in alive if not proved_equivalent(design, mutant)]
        kind = core.partition(":")[0]
        survivors += [f"- Survived: {kind}, at `{one.place}`, {one.change}" for one in missed]
        totals.append((core, MUTANTS, MUTANTS - len(alive), len(alive) - len(missed)))
    totals.append(("all", *map(sum, list(zip(*totals, strict=True))[1:])))
    rows = [(*row, f"{row[2] / (row[1] - row[3]):.1%}") for row in totals]
    header = ["core", "mutants", "killed", "proved equivalent", "killed, of the others"]
    listed = "\n".join(survivors)
    return f"""## Mutants

Yosys `mutate` (seed {SEED}) changes one bit at one cell of the emitted Verilog, and the benches run
under Verilator. A mutant is equivalent if model checking proves that no input ever makes it differ,
within {PROOF_FRAMES} frames of IC3 and {PROOF_CONFLICTS:,} conflicts a SAT call.

{table(header, rows)}

{listed}
"""
