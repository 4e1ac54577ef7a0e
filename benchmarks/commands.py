"""Whole commands, from the shell. Those of recognition have a section of their own."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import best_seconds
from benchmarks.video import tiled_photograph
from codifference.support.images import write_image
from codifference.support.sizes import Size
from codifference.support.text import table

UHD = "--core video --max-frame 3840x2160 --lanes 8"
COMMANDS = (
    "--help",
    "describe small.png --cell 16x16 -o out.npz",
    "describe uhd.png --cell 16x16 -o out.npz",
    "describe uhd.png --cell 16x16 -o out.csv",
    "generate -o ip",
    f"generate {UHD} -o uhd",
    "simulate small.png",
    f"simulate uhd.png {UHD} -o out.npz",
    "accuracy small.png --feature-bits 6 -o report",
    "accuracy uhd.png --feature-bits 6 -o report",
    "train defects/pictures --method network --masks defects/masks -o cracks.npz",
    "evaluate cracks.npz defects/pictures --masks defects/masks",
    "classify cracks.npz small.png",
    "classify cracks.npz uhd.png",
    "generate --model cracks.npz --max-frame 640x480 --target ice40-up5k "
    "--pixel-rate 12 --clock 48 -o network",
    "simulate uhd.png --model cracks.npz --lanes 8 --draw heat.png",
    "verify --no-proofs",
    "synth --cell 32x32 --target ice40-hx8k",
    "demo",
)


def run(data: Path) -> str:
    program, rows = Path(sys.executable).with_name("codifference"), []
    with TemporaryDirectory() as scratch:
        write_image(Path(scratch, "small.png"), tiled_photograph(Size(96, 64)))
        write_image(Path(scratch, "uhd.png"), tiled_photograph(Size(3840, 2160)))
        Path(scratch, "defects").symlink_to(data.absolute() / "defects")
        for number, command in enumerate(COMMANDS):
            environment = os.environ | {"CODIFFERENCE_CACHE": f"{scratch}/cache-{number}"}

            def work(command: str = command, env: dict[str, str] = environment) -> None:
                words = [program, *command.split()]
                subprocess.run(words, cwd=scratch, env=env, check=True, capture_output=True)

            times = (best_seconds(work, repeats, warm_up=False) for repeats in (1, 2))
            rows.append((f"`{command}`", *(f"{seconds:.2f}" for seconds in times)))
    return f"""## Commands

Seconds, with an empty cache of designs and builds, and again. `small.png` is 96×64 and `uhd.png`
3840×2160. `defects/` has 256 pictures.

{table(["codifference …", "first", "again"], rows)}
"""
