"""No input is replaced, dropped in silence or taken at the wrong depth."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import codifference as cd
from codifference.golden.descriptor_file import load_descriptors
from codifference.support.depth import FileDepth, for_model
from codifference.support.files import write_text
from codifference.support.folders import find_images
from codifference.support.frames import Pictures
from codifference.support.guard import guarded
from codifference.support.images import write_image

TWELVE = np.random.default_rng(3).integers(0, 2**12, (3, 48, 64), np.uint16)
EIGHT = (TWELVE >> 4).astype(np.uint8)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("d/a.png", EIGHT[0])
    tifffile.imwrite("d/b.tif", EIGHT[1:], photometric="minisblack")


def matrices(cli, *arguments):
    outcome = cli("describe", *arguments, "-o", "out.npz")
    assert outcome.status == 0, outcome.err
    return load_descriptors("out.npz").matrices


def refusal(cli, *arguments):
    status, _, err = cli(*arguments)
    (line,) = err.splitlines()
    assert status == 2
    return line


def test_results_name_each_frames_file_and_serve_as_regions(cli):
    whole = matrices(cli, "d", "--cell", "64x24")
    assert load_descriptors("out.npz").sources == (("d/a.png", 0), ("d/b.tif", 0), ("d/b.tif", 1))
    cli("describe", "d", "--cell", "64x24", "-o", "out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [rows[-1][column] for column in ("frame", "file", "page")] == ["2", "d/b.tif", "1"]
    assert np.array_equal(matrices(cli, "d", "--regions", "out.csv"), whole)


@pytest.mark.parametrize(
    ("source", "header", "lines", "frames"),
    [
        ("d", "frame,x,y,w,h", ["0", "2"], [[0], [2]]),
        ("d/b.tif", "Slice,BX,BY,Width,Height", ["1", "2"], [[1], [2]]),
        ("d", "image,x,y,w,h", ["A.PNG", r"C:\d\b.tif"], [[0], [1, 2]]),
        ("d", "file,frame,x,y,w,h", ["a.png,7", "b,1"], [[0], [2]]),
        ("d/a.png", "image,x,y,w,h", ["a.png", "b.tif"], [[0], []]),
    ],
)
def test_a_row_applies_to_its_own_picture(cli, source, header, lines, frames):
    rows = [f"{line},{x},2,30,9" for x, line in enumerate(lines)]
    write_text("r.csv", "\n".join([header, *rows]))
    wanted = [cd.describe(EIGHT[k], (x, 2, 30, 9))[0] for x, ks in enumerate(frames) for k in ks]
    assert np.array_equal(matrices(cli, source, "--regions", "r.csv"), wanted)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c.png,0,0,9,9", "r.csv, line 3: there is no picture for image c.png"),
        ("b.tif,60,0,9,9", "d/b.tif, frame 0: in r.csv, region 1 of 1"),
    ],
)
def test_a_row_that_meets_no_picture_is_named(cli, row, cause):
    write_text("r.csv", f"image,x,y,w,h\na.png,0,0,9,9\n{row}")
    assert cause in refusal(cli, "describe", "d", "--regions", "r.csv", "-o", "out.npz")
    assert len(load_descriptors("out.npz")) == 1


def test_a_bad_picture_costs_only_its_own_rows(cli):
    Path("d/0.png").write_bytes(Path("d/a.png").read_bytes()[:99])
    assert "d/0.png is a damaged" in refusal(cli, "describe", "d", "-o", "out.npz")
    stored = load_descriptors("out.npz")
    assert np.array_equal(stored.matrices, [cd.describe(picture)[0] for picture in EIGHT])
    assert stored.frames.tolist() == [1, 2, 3]
    refusal(cli, "describe", "d/0.png", "-o", "out.npz")
    assert load_descriptors("out.npz") == stored


def test_scan_takes_every_frame_and_counts_saturation(cli):
    for stride in (1, 16):
        flags = ("--window", 32, "--stride", stride, "--integer-bits", 1, "-o", "s.npy")
        out = cli("scan", "d/b.tif", *flags).out
        wanted = [cd.scan(p, 32, stride, config=cd.Config(integer_bits=1)) for p in EIGHT[1:]]
        assert np.array_equal(np.load("s.npy"), wanted)
        assert f"saturated entry: {np.size(wanted) // 25}\n" in out


def test_twelve_bits_give_one_result_however_they_are_saved(cli):
    frames = [TWELVE[0] >> 5, TWELVE[1]]  # The dark one would fit 12 bits even when shifted up.
    for index, frame in enumerate(frames):
        write_image(f"low/{index}.png", frame)
        write_image(f"high/{index}.png", frame << 4)
        write_image(f"stretched/{index}.png", np.rint(frame * (65535 / 4095)).astype(np.uint16))
    Path("stated.pgm").write_bytes(b"P5 64 48 4095\n" + frames[1].astype(">u2").tobytes())
    config = cd.Config(pixel_bits=12, word_lengths="compact")
    wanted = np.concatenate([cd.describe(frame, config=config) for frame in frames])
    compact = ("--word-lengths", "compact")
    for folder in ("low", "high", "stretched"):
        assert np.array_equal(matrices(cli, folder, *compact, "--pixel-bits", 12), wanted)
    assert np.array_equal(matrices(cli, "stated.pgm", *compact), wanted[1:])
    assert "--pixel-bits 12" in refusal(cli, "describe", "low", *compact, "-o", "out.npz")
    assert np.array_equal(matrices(cli, "low")[1:], cd.describe(frames[1]))
    write_image("low/2.png", TWELVE[2] << 4)
    assert matrices(cli, "low", *compact)[2].any()


def test_a_model_gets_pictures_on_its_own_scale():
    def given(pixels, model_bits, told=None):
        write_image("p.png", pixels)
        frame = Pictures(["p.png"], told).first
        return for_model(frame.pixels, frame.bits, model_bits, FileDepth())

    low, high = TWELVE[0], TWELVE[0] << 4
    for pixels in (low, high):
        assert np.array_equal(given(pixels, 12), low)
        assert np.array_equal(given(pixels, 16, told=12), high)
    assert np.array_equal(given(low, 16, told=16), low)
    assert np.array_equal(given(low, 8, told=12), EIGHT[0])
    assert np.array_equal(given(low, 16), low)
    with pytest.raises(cd.InputError, match="--pixel-bits 12"):
        given(low, 8)


@pytest.mark.parametrize(
    "line",
    [
        "describe d --regions d/marks.csv -o link/marks.csv",
        "patches d/a.png --landmarks d/marks.csv --name marks -o d",
        "scan d/a.png --window 8 -o d/a.png",
    ],
)
def test_no_command_replaces_its_input(cli, line):
    write_text("d/marks.csv", "image,x,y,w,h\na.png,12,12,9,9\n")
    Path("link").symlink_to("d")
    before = {path: path.read_bytes() for path in Path("d").iterdir()}
    assert "is an input" in refusal(cli, *line.split())
    assert {path: path.read_bytes() for path in Path("d").iterdir()} == before


def test_files_found_in_a_folder_are_guarded_and_the_output_is_not_read():
    write_image("d/found/a.png", EIGHT[0])
    with guarded([Path("d")], [Path("d/found")]):
        assert find_images(["d"]) == [Path("d/a.png"), Path("d/b.tif")]
        write_image("d/found/a.png", EIGHT[1])
        with pytest.raises(cd.InputError, match="is an input"):
            write_image("d/a.png", EIGHT[1])
    write_image("d/a.png", EIGHT[1])


def test_a_name_that_is_not_utf_8_is_spelled_out(cli):
    Path("d/a.png").rename(os.fsdecode(b"d/\xe9.png"))
    assert cli("describe", "d", "-o", os.fsdecode(b"\xe9.npz")).status == 0
    assert cli("describe", "d", "-o", "out.csv").status == 0
    assert r"d/\udce9.png" in Path("out.csv").read_text()


def test_help_on_a_terminal_without_greek():
    command = [sys.executable, "-m", "codifference", "patches", "--help"]
    shown = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"aligned patches" in shown


@pytest.mark.parametrize("field", ["cell", "pixel_bits"])
def test_a_huge_integer_is_bad_input(field):
    with pytest.raises(cd.InputError, match=field):
        cd.Config(**{field: 10**5000})
