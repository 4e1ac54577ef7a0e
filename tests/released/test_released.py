"""What earlier releases documented and stored still works.

Each folder here was written by the release that it is named for, from pictures that scikit-image
ships (CC0, and patches of Labeled Faces in the Wild). Never write its files again.
"""

import csv
import json
from fractions import Fraction
from inspect import ismodule
from pathlib import Path
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import pytest

import codifference as cd
from codifference.boards.link import Link
from codifference.golden.config_file import read_config
from codifference.golden.descriptor_file import load_descriptors
from codifference.golden.packet_codec import decode_packets
from codifference.rtl.cores import generate_core
from codifference.sim.trial import Trial

FOLDER, SECOND = (Path(__file__).parent / release for release in ("0.1.0", "0.2.0"))
NAMES = [name for folder in (FOLDER, SECOND) for name in (folder / "names.txt").read_text().split()]


@pytest.fixture(autouse=True)
def in_the_folder(monkeypatch):
    monkeypatch.chdir(FOLDER)


def assert_recorded(path, recorded):
    """Later releases may add columns."""
    found, wanted = (
        list(csv.DictReader(Path(p).read_text().splitlines())) for p in (path, recorded)
    )
    assert wanted and [{name: row[name] for name in wanted[0]} for row in found] == wanted


@pytest.mark.parametrize("name", NAMES)
def test_a_documented_name_is_at_its_real_home(name):
    if ismodule(found := resolve_name(name)) or isinstance(found, dict):
        return  # Neither records its home.
    home = found.__module__
    assert name.count(".") == 1 or name.removesuffix(".load").rpartition(".")[0] == home


@pytest.mark.parametrize("method", ["discriminant", "knn", "theta"])
def test_a_classifier_gives_its_answers(cli, tmp_path, method):
    pictures = ["patches.npy"] if method == "theta" else ["brick.png", "grass.png", "gravel.png"]
    assert cli("classify", f"{method}.npz", *pictures, "-o", tmp_path / "a.csv").status == 0
    assert_recorded(tmp_path / "a.csv", f"{method}.csv")


def test_a_detector_gives_its_boxes(cli, tmp_path):

    assert cli("detect", "scene.png", "--model", "detector.npz", "-o", tmp_path).status == 0
    assert_recorded(tmp_path / "detections.csv", "detector.csv")


def test_a_theta_core_gives_its_decisions(tmp_path):
    cd.simulate("theta.npz", "patches.npy").output.save(tmp_path / "a.csv")
    assert_recorded(tmp_path / "a.csv", "theta-core.csv")


def test_configurations_open_whole():
    assert read_config("region.toml") == cd.Config(
        features="depth:12,speed:10", cell="8x8", tuning="ice40"
    )
    assert read_config("video.toml") == cd.Config(
        core="video", features="x,i,ix", cell="32x16", max_frame="128x96", lanes=2,
        feature_bits=6, fraction_bits=4, registers=True,
    )  # fmt: skip


def test_results_and_packets_open_and_the_core_still_sends_them():
    config, picture = read_config("video.toml"), cd.read_image("brick.png")
    stored, captured = load_descriptors("results.npz"), Path("packets.bin").read_bytes()
    assert stored.config == config and decode_packets(config, captured).descriptors == stored
    np.testing.assert_array_equal(
        stored.matrices, cd.describe(picture, stored.regions, config=config)
    )
    assert Trial(config).add_frame(picture).run().data == captured


def test_registers_keep_their_places():
    registers = generate_core(read_config("video.toml")).core.registers
    for name, (address, fields) in json.loads(Path("registers.json").read_text()).items():
        places = {field.name: [field.offset, field.bits] for field in registers[name].fields}
        assert (registers[name].address, {key: places[key] for key in fields}) == (address, fields)


@pytest.mark.parametrize("task", ["classes", "defects", "boxes"])
def test_a_network_gives_its_scores_and_so_does_its_file_when_saved_again(tmp_path, task):
    model, recorded = cd.load_model(SECOND / f"{task}.npz"), np.load(SECOND / "scores.npz")
    model.save(tmp_path / "again.npz")
    scales = [Fraction(key.split()[1]) for key in recorded if key.startswith(task)]
    for network in (model, cd.load_model(tmp_path / "again.npz")):
        assert list(network.scales) == scales
        for scale in scales:
            scores = network.scores(cd.read_image(SECOND / "scene.png"), scale)
            np.testing.assert_array_equal(scores, recorded[f"{task} {scale}"])


def test_the_models_of_the_second_release_give_their_answers(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(SECOND)
    pictures = ["scene.png", "../0.1.0/brick.png", "../0.1.0/grass.png"]
    for name in ("classifier", "classes", "defects"):
        assert cli("classify", f"{name}.npz", *pictures, "-o", tmp_path / "a.csv").status == 0
        assert_recorded(tmp_path / "a.csv", f"{name}.csv")
    search = ("--min-score", 0, "--limit", 3)
    assert cli("detect", "scene.png", "--model", "boxes.npz", *search, "-o", tmp_path).status == 0
    assert_recorded(tmp_path / "detections.csv", "boxes.csv")
    assert cd.evaluate("defects.npz", "scene.png").as_dict()["trained_on"] is None


def test_the_configuration_and_results_of_the_second_release_open_whole():
    assert read_config(SECOND / "camera.toml") == cd.Config(
        core="video", input="parallel", pixel_format="yuyv", vsync="low", max_frame="640x480",
        registers=True, crop=True, output="coordinates",
    )  # fmt: skip
    stored, picture = load_descriptors(SECOND / "results.npz"), cd.read_image(SECOND / "scene.png")
    np.testing.assert_array_equal(stored.matrices, cd.describe(picture, cell="64x64"))


def test_a_board_that_was_built_from_a_network_still_knows_it():
    board = SimpleNamespace(identify=(SECOND / "board-identity.toml").read_text)
    config = Link.read_config(board, cd.load_model(SECOND / "defects.npz"))
    assert (config.max_frame, config.tuning) == ((640, 480), "ice40")
