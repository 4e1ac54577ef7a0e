import csv
import json

import numpy as np
import PIL.Image
import pytest
from skimage import data

from codifference.golden.config import Config
from codifference.support.archives import read_archive, write_archive
from codifference.support.images import write_image
from codifference.vision.classifier import Classifier
from codifference.vision.training import find_classes, train_classifier

NAMES = {"brick": "brique rouge", "grass": "=pré", "gravel": "gravel"}


@pytest.fixture
def folders(tmp_path):
    for texture, name in NAMES.items():
        image = getattr(data, texture)()
        write_image(tmp_path / "à apprendre" / name / "left.png", image[:200, :200])
        write_image(tmp_path / "à apprendre" / name / "right.png", image[:200, 300:])
        write_image(tmp_path / "new" / f"{texture}.png", image[350:, 100:300])
    return tmp_path / "à apprendre", tmp_path / "new", tmp_path / "model.npz"


def classes(cli, model, *pictures):
    return [
        r["class"] for r in json.loads(cli("classify", model, *pictures, "--json").out)["results"]
    ]


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--method", "knn"],
        ["--method", "knn", "--metric", "l1", "--operator", "covariance"],
        ["--feature-bits", 6, "--fraction-bits", 2],
    ],
    ids=str,
)
def test_new_parts_of_textures_are_named(cli, folders, options):
    known, new, model = folders
    assert "3 of 3 right" in cli("train", known, "-o", model, *options).out
    assert classes(cli, model, new) == list(NAMES.values())
    assert Classifier.load(model).config.exact == ("--feature-bits" not in options)


def test_training_repeats_and_the_csv_keeps_names_as_text(cli, folders):
    known, new, model = folders
    cli("train", known, "-o", model)
    first = model.read_bytes()
    cli("train", *sorted(known.iterdir()), "-o", model)
    assert model.read_bytes() == first
    assert cli("classify", model, new, "-o", new / "out.csv").status == 0
    with (new / "out.csv").open(encoding="utf-8") as file:
        assert [row["class"] for row in csv.DictReader(file)] == ["brique rouge", "'=pré", "gravel"]


def test_colour_counts_when_the_pictures_have_it(cli, tmp_path):
    grey = data.gravel()[:64, :64] // 4
    # Two tints of one brightness.
    for name, tint in {"red": (150, 0, 60), "green": (0, 77, 60)}.items():
        write_image(tmp_path / "known" / name / "one.png", grey[..., None] + np.uint8(tint))
    cli("train", tmp_path / "known", "-o", model := tmp_path / "model.npz")
    assert classes(cli, model, tmp_path / "known") == ["green", "red"]


def test_layout_counts_when_the_classes_differ_in_nothing_else(cli, tmp_path):
    random = np.random.default_rng(0)
    for index in range(12):
        ramp = (np.arange(24) * 8 + random.integers(0, 40, (24, 24))).astype(np.uint8)
        write_image(tmp_path / "known" / "rising" / f"{index}.png", ramp)
        write_image(tmp_path / "known" / "falling" / f"{index}.png", ramp[:, ::-1])
    trained = cli("train", tmp_path / "known", "-o", model := tmp_path / "model.npz")
    assert "described whole" in trained.out
    assert classes(cli, model, tmp_path / "known") == ["falling"] * 12 + ["rising"] * 12


def test_a_failed_training_names_the_cause_and_keeps_the_old_model(cli, folders):
    known, new, model = folders
    model.write_text("earlier")

    def refusal(*arguments):
        outcome = cli("train", *arguments, "-o", model)
        assert (outcome.status, outcome.err.count("\n"), model.read_text()) == (2, 1, "earlier")
        return outcome.err

    assert "two classes" in refusal(new)
    assert "--neighbours does not apply" in refusal(known, "--neighbours", 3)
    assert "--operator does not apply" in refusal(known, "--method=theta", "--operator=covariance")
    assert "metric" in refusal(known, "--method", "knn", "--metric", "cosine")
    (known / "void").mkdir()
    assert "void holds no pictures" in refusal(known)
    write_image(known / "void" / "deep.png", data.brick().astype(np.uint16) * 257)
    assert "deep.png" in refusal(known)


def test_damaged_models_are_refused(cli, folders):
    known, new, model = folders
    cli("train", known, "-o", model)
    good = read_archive(model, "classifier", 3)
    for metadata, arrays in [
        ({"classes": ["one"]}, {}),
        ({"method": "oracle"}, {}),
        ({"limit": "high"}, {}),
        ({}, {"rule.projection": np.eye(3)}),
        ({}, {"rule.centres": good.arrays["rule.centres"] * np.nan}),
    ]:
        write_archive(model, "classifier", 3, good.metadata | metadata, good.arrays | arrays)
        outcome = cli("classify", model, new / "brick.png")
        assert (outcome.status, "damaged" in outcome.err) == (2, True)


@pytest.mark.parametrize("options", [[], ["--method", "knn"], ["--squares", 0]], ids=str)
def test_noise_and_other_pictures_are_unknown(cli, folders, options):
    known, new, model = folders
    cli("train", known, "-o", model, *options)
    noise = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    for index, image in enumerate([noise, noise * 0, data.text(), data.moon()]):
        write_image(new / "other" / f"{index}.png", image)
    assert classes(cli, model, new / "other") == ["unknown"] * 4


def test_noise_is_unknown_beside_a_class_of_anything(cli, tmp_path):
    for index, patch in enumerate((255 * data.lfw_subset()[70:130]).astype(np.uint8)):
        write_image(tmp_path / "known" / ("face", "other")[index // 30] / f"{index}.png", patch)
    cli("train", tmp_path / "known", "--squares", 0, "-o", model := tmp_path / "m.npz")
    write_image(tmp_path / "a.png", np.random.default_rng(0).integers(0, 256, (25, 25), np.uint8))
    write_image(tmp_path / "b.png", (255 * data.lfw_subset()[0]).astype(np.uint8))
    assert classes(cli, model, tmp_path / "a.png", tmp_path / "b.png") == ["unknown", "face"]


def test_every_page_is_classified_and_a_bad_file_costs_only_its_rows(cli, folders):
    known, new, model = folders
    cli("train", known, "-o", model)
    first, *rest = (PIL.Image.open(new / f"{name}.png") for name in NAMES)
    first.save(new / "pages.tif", save_all=True, append_images=rest)
    (new / "cut.png").write_bytes((new / "brick.png").read_bytes()[:99])
    outcome = cli("classify", model, new, "-o", new / "sorted")
    assert (outcome.status, "cut.png" in outcome.err) == (2, True)
    with (new / "sorted" / "classes.csv").open(encoding="utf-8") as file:
        rows = [(row["file"][-9:], row["index"], row["class"][-3:]) for row in csv.DictReader(file)]
    assert rows[3:] == [
        ("pages.tif", "0", "uge"),
        ("pages.tif", "1", "pré"),
        ("pages.tif", "2", "vel"),
    ]


def test_pages_train_as_separate_files_do(cli, folders):
    known, new, model = folders
    cli("train", known, "-o", model)
    for folder in known.iterdir():
        first, second = map(PIL.Image.open, sorted(folder.iterdir()))
        (stacked := new.with_name("stacked") / folder.name).mkdir(parents=True)
        first.save(stacked / "both.tif", save_all=True, append_images=[second])
    assert "6 pictures" in cli("train", stacked.parent, "-o", new / "other.npz").out
    assert (new / "other.npz").read_bytes() == model.read_bytes()


def test_a_picture_of_another_depth_gets_the_right_class_or_none(cli, tmp_path):
    for name in NAMES:
        write_image(
            tmp_path / "known" / name / "a.png", getattr(data, name)()[:200] * np.uint16(257)
        )
    cli("train", tmp_path / "known", "-o", model := tmp_path / "m.npz")
    write_image(low := tmp_path / "low.png", data.gravel()[300:] * np.uint16(16))
    assert classes(cli, model, low) == ["unknown"]
    assert classes(cli, model, low, "--pixel-bits", 12) == ["gravel"]
    write_image(low, data.gravel()[300:])
    assert classes(cli, model, low) == ["gravel"]


def test_training_takes_a_core(cli, folders):
    known, _, model = folders
    core = Config.of(features="plate", feature_bits=6)
    (file := model.with_suffix(".toml")).write_text('features = "plate"\nfeature_bits = 6\n')
    for config in (core, file):
        assert train_classifier(find_classes([known]), config=config).model.config == core
    file.write_text('cell = "32x32"\nfeature_bits = 6\n')
    assert cli("train", known, "--config", file, "-o", model).status == 0
    assert "--cell does not apply" in cli("train", known, "--cell", 32, "-o", model).err
