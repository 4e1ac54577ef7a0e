"""The video core against every covariance core: routed clock rates, cells, and simulated stalls."""

from fractions import Fraction
from math import floor
from pathlib import Path

import numpy as np
from skimage import data as pictures

from benchmarks.region import OURS, rivals, size_cells
from benchmarks.routing import SEEDS, Job, Routed, route_all, tools
from codifference.boards.flows.fpga import FpgaReport, netlist_folder
from codifference.boards.flows.limits import FitError
from codifference.boards.flows.synthesis import synthesise
from codifference.boards.flows.targets import ECP5, TARGETS, default_tuning
from codifference.boards.flows.yosys import netlist_cells
from codifference.golden.config import CHOICES, Config
from codifference.golden.schedule import line_clocks
from codifference.rtl.cores import generate_core, generate_design
from codifference.sim.simulate import simulate_frames
from codifference.support.sizes import Size
from codifference.support.text import table
from codifference.support.threads import for_each

# Frame, pixels a clock, part.
CORES = (("3840x2160", 8, "ecp5-45k"), ("1920x1080", 2, "ecp5-25k"), ("640x480", 1, "ice40-up5k"))
ROUTED = (("1920x1080", 1, "ecp5-25k"), CORES[1], CORES[0], ("7680x4320", 16, "ecp5-85k"), CORES[2])
# With clocks a pixel: an OV7670 at 30 frames/s, and a clock of 48 MHz.
SLOW = (*CORES[2], 4)
PART_DSPS = {"ice40-up5k": 8, "ecp5-25k": 28, "ecp5-45k": 72, "ecp5-85k": 156}
OTHERS = {
    "as above": {},
    "8×8 cells": {"cell": "8x8"},
    "64×64 cells": {"cell": "64x64"},
    "`colour`": {"features": "colour"},
    "`rich`": {"features": "rich"},
    "12-bit pixels": {"pixel_bits": 12},
}
RATE = "pixels a clock"
RUNNING, EXACT = "co-difference, running means", "co-difference, exact means"
# Routing takes long. Larger cores get one placer seed, and the largest are only counted.
MOST_CELLS_FOR_SEEDS, MOST_ROUTED_CELLS = 12_000, 30_000
# No core with block RAM is faster, which bounds what a rival that is not routed could do.
FASTEST_MHZ = ECP5.ceilings[ECP5.block_rams]


def video_config(frame: str, lanes: int, target: str, clocks: int = 1) -> Config:
    rate = {"lanes": lanes, "clocks_per_pixel": clocks}
    return Config.of(core="video", max_frame=frame, tuning=default_tuning(target), **rate)


def tiled_photograph(size: Size) -> np.ndarray:
    return np.pad(pictures.camera(), [(0, size.height), (0, size.width)], "symmetric")[
        : size.height, : size.width
    ]


def counted(job: Job) -> tuple[int, int, int, int]:
    """LUTs, flip-flops, block RAMs and DSPs after Yosys. Packing adds LUTs to carry chains."""
    cells = netlist_cells(netlist_folder(generate_design(job.config), job.target, dsp=job.dsp))

    def named(*parts: str) -> int:
        return sum(count for cell, count in cells.items() if any(part in cell for part in parts))

    luts = named("LUT4") + 2 * named("CCU2") + 6 * named("DPR16")
    return luts, named("FF"), named("RAM40", "DP16KD"), named("MAC16", "MULT")


def contestants(exact: Config, target: str) -> dict[str, Job]:
    """Both kinds of co-difference, and then covariance in each of its forms."""
    jobs = {RUNNING: Job(exact.replace(means="running"), target), EXACT: Job(exact, target)}
    for name, job in rivals(exact, target).items():
        for order in CHOICES["order"] if name != OURS else ():
            jobs[f"{name}, by {order}s"] = job._replace(config=job.config.replace(order=order))
    return jobs


def placed(job: Job) -> Job:
    """On ECP5, moved to the smallest part with DSP blocks enough, if there is one."""
    if not (job.dsp and job.target.startswith("ecp5")):
        return job
    needed = max(counted(job)[3], PART_DSPS[job.target])
    enough = (part for part, dsps in PART_DSPS.items() if dsps >= needed)
    return job._replace(target=next(enough, job.target))


def routed(job: Job) -> Routed | FpgaReport | str:
    """The median placement, one that has no clock rate, or why there is none."""
    luts, flip_flops, _, dsps = counted(job)
    cells = max(luts, flip_flops)
    if dsps > PART_DSPS[job.target]:
        return "does not fit"
    if cells > MOST_ROUTED_CELLS:
        return "not routed"
    try:
        if dsps and TARGETS[job.target].family.untimed:
            return synthesise(job.config, job.target, dsp=job.dsp)
        return route_all([job], SEEDS if cells <= MOST_CELLS_FOR_SEEDS else SEEDS[:1])[0]
    except FitError:
        return "does not fit"


def routed_rows(frame: str, lanes: int, target: str, clocks: int = 1) -> list[list[object]]:
    jobs = contestants(video_config(frame, lanes, target, clocks), target)
    jobs = {name: placed(job) for name, job in jobs.items()}
    results = dict(zip(jobs, for_each(routed, jobs.values()), strict=True))
    ours = [results[name].report.kilopixels_per_second_per_cell for name in (RUNNING, EXACT)]
    rows: list[list[object]] = []
    for name, result in results.items():
        row: list[object] = [frame, Fraction(lanes, clocks), jobs[name].target, name]
        if isinstance(result, str):
            luts, *others = counted(jobs[name])
            best = 1000 * lanes / clocks * FASTEST_MHZ / max(luts, others[0])
            bounds = [f"over {floor(100 * merit / best) / 100:.2f}" for merit in ours]
            ratios = bounds if result == "not routed" else ["", ""]
            rows.append([*row, max(luts, others[0]), luts, *others, result, "", "", *ratios])
            continue
        if isinstance(result, FpgaReport):
            rows.append([*row, *size_cells(result), "not timed", "", "", "", ""])
            continue
        report, merit = result.report, result.report.kilopixels_per_second_per_cell
        ratios = ["" if name in (RUNNING, EXACT) else f"{each / merit:.2f}" for each in ours]
        megahertz = (
            result.megahertz if result.slowest < result.fastest else f"{report.fmax_mhz:.1f}"
        )
        rates = (megahertz, f"{report.megapixels_per_second:,.0f}", f"{merit:.1f}")
        rows.append([*row, *size_cells(report), *rates, *ratios])
    return rows


def camera_row(means: str, frame: str, lanes: int, target: str, clocks: int = 1) -> list[object]:
    config = video_config(frame, lanes, target, clocks).replace(means=means)
    size, report = config.max_frame, routed(Job(config, target)).report
    seen = simulate_frames([tiled_photograph(size)] * 2, config, engine="bulk").figures
    line, pause = line_clocks(config, size.width), generate_core(config).core.pause(size)
    frames = report.fmax_mhz * 1e6 / (line * size.height + pause)
    measured = (f"{pause / line:.1f}", seen["stalls"], seen["latency"], f"{frames:.0f}")
    return [frame, Fraction(lanes, clocks), means, *measured]


def other_rows() -> list[list[object]]:
    """A row for each contestant, and a column for each of `OTHERS`."""
    first, target = video_config(*ROUTED[0]), ROUTED[0][2]
    columns = [contestants(first.replace(**fields), target) for fields in OTHERS.values()]

    def row(name: str) -> list[object]:
        return [name, *(" / ".join(map(str, counted(jobs[name]))) for jobs in columns)]

    return for_each(row, columns[0])


def run(data: Path) -> str:
    rows = [row for core in (*ROUTED, SLOW) for row in routed_rows(*core)]
    header = ["frame", RATE, "part", "core", "cells", "LUTs", "flip-flops", "RAMs", "DSPs"]
    header += ["MHz", "Mpixel/s", "kpixel/s a cell", "running's ratio", "exact's ratio"]
    cameras = [camera_row(means, *core) for core in (*ROUTED, SLOW) for means in CHOICES["means"]]
    camera_header = ["frame", RATE, "means", "blank lines", "stalls", "latency, clocks"]
    first = video_config(*ROUTED[0])
    return f"""## Video core

`texture` features, 8-bit grey, 16×16 cells, exact words. Each row is `codifference synth --core
video --max-frame FRAME --lanes N --target PART`, with `--means`, or for covariance `--order`
({tools(synthesise(first, ROUTED[0][2], dsp=False))}). MHz with a range is the median of
{len(SEEDS)} placer seeds, and otherwise that of seed 1. A cell is a LUT and a flip-flop, so
cells are the larger of the two counts. Rows without a clock rate have Yosys's counts. The ratio
to a rival that is not routed grants it the block RAM's own limit, {FASTEST_MHZ:.0f} MHz.
The rows of 1/{SLOW[3]} pixel a clock have `--clocks-per-pixel {SLOW[3]}`, which suits VGA at
30 frames/s if they reach 48 MHz. nextpnr does not time the UP5K's DSP blocks.

{table(header, rows)}

Co-difference behind a camera with only the datasheet's vertical blanking, at those clock rates.
Stalls and latency are counted in the same Verilog, on two frames.

{table([*camera_header, "frames/s"], cameras)}

Other configurations at 1080p and one lane on ECP5, after Yosys, as LUTs / flip-flops / RAMs / DSPs:

{table(["", *OTHERS], other_rows())}

[Standard cells](#standard-cells) has the 1080p cores' gates and memory on a chip.
"""
