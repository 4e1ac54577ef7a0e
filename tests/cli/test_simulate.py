import dataclasses
import json

import numpy as np
import pytest
from PIL import Image
from skimage import data

import codifference as cd
from codifference.rtl.cores import generate_core
from codifference.sim import trial
from codifference.support.sizes import Size

SMALL = ["--features", "i,ix", "--cell", "8x8"]
VIDEO = [*SMALL, "--core", "video", "--max-frame", "40x30", "--lanes", 2]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "été 2").mkdir()
    return tmp_path / "été 2"


@pytest.fixture
def picture(folder):
    Image.fromarray(data.astronaut()[100:119, 200:221]).save(folder / "a photo.png")
    return folder / "a photo.png"


def described(path, **arguments):
    return cd.describe(cd.read_image(path), features="i,ix", **arguments)


@pytest.mark.parametrize(
    "core", [SMALL, VIDEO, [*VIDEO, "--pixel-format", "grey"]], ids=["region", "rgb", "grey"]
)
def test_a_picture_gives_what_describe_does(cli, picture, folder, core):
    out, waves = folder / "out.npz", folder / "run.fst"
    result = cli("simulate", picture, *core, "--stalls", 0.3, "--waves", waves, "-o", out)
    assert result.status == 0 and "9 regions of 1 frame (cocotb engine)" in result.out
    np.testing.assert_array_equal(np.load(out)["matrices"], described(picture, cell=(8, 8)))
    assert np.load(out)["regions"][-1].tolist() == [16, 16, 5, 3]
    assert waves.stat().st_size > 1000


def test_a_video_core_is_built_large_enough_for_the_picture(cli, folder):
    Image.fromarray(np.tile(data.camera()[:1], 4)).save(folder / "wide.png")
    result = cli("simulate", folder / "wide.png", *SMALL, "--core", "video", "--json")
    assert json.loads(result.out)["pixels"] == 2048


def test_regions_from_a_file(cli, picture, folder):
    (folder / "r.csv").write_text("x,y,width,height\n3,4,2,15\n0,0,1,1\n")
    cli("simulate", picture, *SMALL, "--regions", folder / "r.csv", "-o", folder / "out.npz")
    wanted = described(picture, regions=[(3, 4, 2, 15), (0, 0, 1, 1)])
    np.testing.assert_array_equal(np.load(folder / "out.npz")["matrices"], wanted)


@pytest.mark.parametrize("source", ["frames", "frames.tif"])
def test_many_frames_go_to_the_bulk_engine(cli, folder, source, monkeypatch):
    monkeypatch.setattr("codifference.sim.simulate._RUN_PIXELS", 17000)
    frames = [Image.fromarray(data.camera()[k : k + 24, 200:240]) for k in range(100, 120)]
    (folder / "frames").mkdir()
    frames[0].save(folder / "frames.tif", save_all=True, append_images=frames[1:])
    for number, frame in enumerate(frames):
        frame.save(folder / "frames" / f"{number}.png")
    result = cli("simulate", folder / source, *VIDEO, "--json", "-o", folder / "out.npz")
    report, saved = json.loads(result.out), np.load(folder / "out.npz")
    assert (report["engine"], report["frames"], report["regions"]) == ("bulk", 20, 300)
    config = cd.Config(core="video", features="i,ix", cell="8x8", max_frame="40x30", lanes=2)
    pauses = 18 * generate_core(config).core.pause(Size(40, 24))  # within the two runs
    assert (report["clocks"], report["stalls"]) == (20 * 24 * 20 + pauses, 0)
    last = cd.describe(np.asarray(frames[-1]), cell=(8, 8), features="i,ix")
    np.testing.assert_array_equal(saved["matrices"][saved["frames"] == 19], last)


def test_a_mismatch_exits_1_and_keeps_earlier_output(cli, picture, folder, monkeypatch):
    good = trial.run_engine

    def flip_a_bit(*arguments):
        recording = good(*arguments)
        beats = recording.beats.copy()
        beats[7 + 4, 1] ^= 1
        return dataclasses.replace(recording, beats=beats)

    monkeypatch.setattr(trial, "run_engine", flip_a_bit)
    (folder / "out.npz").write_text("earlier")
    result = cli("simulate", picture, *SMALL, "-o", folder / "out.npz")
    entry = round(described(picture, cell=(8, 8))[1, 0, 1] * 64 * 63)
    assert result.status == 1
    assert f"region 1 (8x8 at 8,0), entry_i_ix: expected {entry}, got {entry ^ 1}" in result.err
    assert (folder / "out.npz").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--cell", "300x300"], "256x256"),
        (["--lanes", "many"], "lanes"),
        (["--core", "video", "--max-frame", "20x20"], "larger than the core's max_frame"),
        (["--max-frame", "64x64"], "add --core video"),
        (["--features", "own:4"], "own"),
        (["--regions", "outside.csv"], "outside"),
        (["--regions", "large.csv"], "more pixels than the cell"),
        (["--regions", "large.csv", "--core", "video"], "region core"),
        (["--waves", "run.fst", "--engine", "bulk"], "cocotb"),
        (["--waves", "run.txt"], ".fst"),
    ],
)
def test_bad_input_gets_one_line(cli, picture, folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder)
    (folder / "outside.csv").write_text("x,y,width,height\n20,0,2,2\n")
    (folder / "large.csv").write_text("x,y,width,height\n0,0,18,18\n")
    (folder / "out.npz").write_text("earlier")
    result = cli("simulate", picture, *arguments, "-o", "out.npz")
    assert result.status == 2 and result.err.count("\n") == 1 and cause in result.err
    assert (folder / "out.npz").read_text() == "earlier"


def test_pixels_too_large_for_the_core(cli, folder):
    Image.fromarray(np.full((4, 4), 1030, np.uint16)).save(folder / "deep.png")
    result = cli("simulate", folder / "deep.png", "--pixel-bits", 10)
    assert result.status == 2 and "1030" in result.err


@pytest.mark.parametrize(("engine", "tool"), [("cocotb", "iverilog"), ("bulk", "verilator")])
def test_a_missing_simulator_is_named(cli, picture, monkeypatch, engine, tool):
    monkeypatch.setenv("PATH", "")
    result = cli("simulate", picture, *SMALL, "--engine", engine)
    assert result.status == 2 and f"{tool} is not installed" in result.err


def test_demo(cli, picture, folder):
    result = cli("demo", picture, "--no-synth", "-o", folder / "demo")
    assert result.status == 0 and result.out.count("4 regions of 1 frame") == 2
    assert "s_axis_video_tdata" in (folder / "demo" / "codifference.v").read_text()
    wanted = cd.describe(cd.read_image(picture), cell=(16, 16))
    np.testing.assert_array_equal(np.load(folder / "demo" / "descriptors.npz")["matrices"], wanted)
    assert result.out.endswith("decisions.png\n")
    heat = np.asarray(Image.open(folder / "demo" / "decisions.png"))[:256].astype(int)
    red = heat[..., 0] - heat[..., 1] > 60
    assert (
        red[48:112, 48:208].sum() > 3 * 256
        and red[144:176, 368:400].any()
        and red[144:, :320].mean() < 0.02
    )


@pytest.mark.parametrize("core", [SMALL, VIDEO], ids=["region", "video"])
def test_saturation_counts_as_error(cli, picture, core):
    report = json.loads(cli("simulate", picture, *core, "--integer-bits", 1, "--json").out)
    exact = described(picture, cell=(8, 8))
    assert report["float_error"] == pytest.approx(np.abs(exact - exact.clip(-1, 0)).max())
    assert "9 regions saturated" in cli("simulate", picture, *core, "--integer-bits", 1).out


def test_a_bad_picture_costs_only_its_rows_and_the_others_are_named(cli, picture, folder, tmp_path):
    (folder / "broken.png").write_bytes(picture.read_bytes()[:60])
    Image.fromarray(data.astronaut()[:31, :41]).save(folder / "large.png")
    (folder / "same.png").write_bytes(picture.read_bytes())
    result = cli("simulate", folder, *VIDEO, "-o", tmp_path / "out.csv")
    assert result.status == 2 and "broken.png" in result.err and "large.png" in result.err
    text = (tmp_path / "out.csv").read_text(encoding="utf-8")
    assert (text.count("a photo.png"), text.count("same.png"), text.count("\n")) == (9, 9, 19)


def test_the_regions_are_not_replaced(cli, picture, folder):
    (table := folder / "r.csv").write_text(rows := "x,y,width,height\n3,4,2,15\n")
    assert cli("simulate", picture, *SMALL, "--regions", table, "-o", table).status == 2
    assert table.read_text() == rows
