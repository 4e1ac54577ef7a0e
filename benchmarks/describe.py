"""`cd.describe` beside the fastest covariance that NumPy and OpenCV give."""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from skimage import data as pictures
from threadpoolctl import threadpool_limits

import codifference as cd
from benchmarks import describe_peers as peers
from benchmarks.timing import best_seconds
from codifference.golden.fast.simd import VECTOR_BITS
from codifference.support.images import write_image
from codifference.support.sizes import Size
from codifference.support.text import table
from codifference.vision.classifier import random_squares

GRID_PEERS = {"batched matmul": peers.grid_matmul, "einsum": peers.grid_einsum}
REGION_PEERS = {
    "matmul": peers.regions_matmul,
    "OpenCV": peers.regions_opencv,
    "integral images": peers.regions_integral,
}
# The peers cannot cut a cell, so the grids' pictures are whole cells.
GRIDS = [
    (Size(640, 480), 16),
    (Size(1920, 1088), 16),
    (Size(1920, 1088), 32),
    (Size(3840, 2160), 16),
]
SQUARES = [
    (Size(320, 320), 100),
    (Size(640, 640), 400),
    (Size(1920, 1080), 2000),
    (Size(640, 640), 4000),
]


def tiled(picture, size: Size):
    growth = [
        (0, max(want - have, 0)) for want, have in zip(size[::-1], picture.shape, strict=False)
    ]
    grown = np.pad(picture, growth + [(0, 0)] * (picture.ndim - 2), "wrap")
    return grown[: size.height, : size.width].copy()


def cores(count: int):
    return mock.patch.dict("os.environ", NUMBA_NUM_THREADS=str(count))


def race(name, pixels, image, argument, rivals, **arguments):
    """One row. The contestants take turns, so that a busy moment hits them all."""
    exact = cd.describe(image, operator="covariance", **arguments)
    for rival in rivals.values():
        np.testing.assert_allclose(rival(image, argument), exact, rtol=1e-3, atol=1)
    ours = partial(cd.describe, image, **arguments)
    entrants = {label: (partial(rival, image, argument), 1, 1) for label, rival in rivals.items()}
    entrants |= {1: (ours, 1, 10), 2: (ours, 2, 10)}
    rates = dict.fromkeys(entrants, 0.0)
    for _ in range(5):
        for label, (work, threads, repeats) in entrants.items():
            with cores(threads):
                rates[label] = max(rates[label], pixels / best_seconds(work, repeats) / 1e6)
    fastest = max(rates[label] for label in rivals)
    return [
        name,
        ", ".join(f"{label} {rates[label]:.0f}" for label in rivals),
        f"{rates[1]:.0f}",
        f"{rates[1] / fastest:.1f}",
        f"{rates[2] / rates[1]:.2f}",
    ]


def against_peers() -> str:
    rows = []
    for size, side in GRIDS:
        image, name = tiled(pictures.camera(), size), f"{side}x{side} cells of {size}"
        rows.append(race(name, size.pixels, image, side, GRID_PEERS, cell=side))
    for size, count in SQUARES:
        image, squares = (
            tiled(pictures.camera(), size),
            random_squares(size, count, np.random.default_rng(0)),
        )
        pixels = (squares[:, 2] * squares[:, 3]).sum()
        name = f"{count} squares in {size}, {pixels / size.pixels:.0f} deep"
        rows.append(race(name, pixels, image, squares, REGION_PEERS, regions=squares))
    header = ["regions", "covariance peers", "`describe`", "× the fastest peer", "× on two cores"]
    return table(header, rows)


def other_inputs() -> str:
    frame = Size(1920, 1080)
    grey, colour = tiled(pictures.camera(), frame), tiled(pictures.astronaut(), frame)
    cases = {
        "covariance": (grey, {"operator": "covariance"}),
        "running means": (grey, {"means": "running"}),
        "sign(0) = 0": (grey, {"zero_sign": "zero"}),
        "`plate` features": (grey, {"features": "plate"}),
        "`texture` of a colour picture": (colour, {}),
        "`colour` features": (colour, {"features": "colour"}),
        "16-bit pixels": (grey * np.uint16(257), {}),
        "fixed point out": (grey, {"config": cd.Config(fraction_bits=4)}),
    }
    work = {
        name: partial(cd.describe, image, cell=16, **how) for name, (image, how) in cases.items()
    }
    vectors = np.random.default_rng(0).integers(0, 256, (frame.pixels // 256, 256, 5), np.uint8)
    work["`describe_features`, 5 of uint8"] = partial(cd.describe_features, vectors)
    rows = ([name, f"{frame.pixels / best_seconds(call) / 1e6:.0f}"] for name, call in work.items())
    return table([f"16x16 cells of {frame}", "Mpixel/s"], rows)


def growth() -> str:
    rows = []
    few = [(0, 0, 32, 32), (500, 900, 32, 32), (968, 968, 32, 32)]
    for side in (1000, 3162, 10_000):
        image = tiled(pictures.camera(), Size(side, side))
        seconds = best_seconds(partial(cd.describe, image, cell=16))
        tracemalloc.start()
        result = cd.describe(image, cell=16).nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        spread = np.multiply(few, (side // 1000, side // 1000, 1, 1))
        sparse = best_seconds(partial(cd.describe, image, spread))
        figures = (seconds * 1e3, result / 1e6, (peak - result) / 1e6)
        rows.append([round(side**2 / 1e6), *(f"{v:.1f}" for v in figures), f"{sparse * 1e3:.2f}"])
    header = ["megapixels", "16x16 grid, ms", "result, MB", "other memory, MB", "3 regions, ms"]
    return table(header, rows)


def command_seconds() -> str:
    with tempfile.TemporaryDirectory() as folder:
        write_image(Path(folder) / "camera.png", pictures.camera())
        command = [
            sys.executable,
            "-m",
            "codifference",
            "describe",
            "camera.png",
            "--cell",
            "16x16",
        ]

        def describe():
            subprocess.run([*command, "-o", "out.npz"], cwd=folder, check=True, capture_output=True)

        with mock.patch.dict("os.environ", NUMBA_CACHE_DIR=folder):
            cold, warm = (best_seconds(describe, count, warm_up=False) for count in (1, 3))
    return f"{warm:.2f} s, and {cold:.1f} s the first time, when it compiles"


def run(data: Path) -> str:
    # Freeing a large block makes glibc keep memory from then on. Otherwise the peers' temporaries
    # come fresh from the kernel each time, which halves their speed on small pictures.
    np.empty(30 << 20, np.uint8)
    cv2.setNumThreads(1)
    with threadpool_limits(1), cores(1):
        return f"""\
## Describing in software

Mpixel/s of region area on one core, best of many runs, from an 8-bit picture to float matrices of
the `texture` features, with {VECTOR_BITS}-bit vectors. The peers (`describe_peers.py`)
compute covariance, mostly in float32, and are checked against ours. Squares have random sides from
16 to 128, and "deep" is how often they cover the picture. Integral images cost the same however
many regions there are, so they catch up where regions pile very deep. Jobs under a megapixel stay
on one core.

{against_peers()}

{other_inputs()}

{growth()}

`codifference describe` on a 512x512 picture takes {command_seconds()}.
"""
