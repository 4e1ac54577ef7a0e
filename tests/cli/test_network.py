"""Each kind of data, from a folder to decisions on pictures that training never saw."""

import json
from importlib.resources import files

import cv2
import numpy as np
import pytest

import codifference as cd
from codifference.support.images import read_image, write_image
from codifference.vision.boxes import overlaps
from codifference.vision.decisions import Decisions
from codifference.vision.network.learning.box_geometry import Geometry
from codifference.vision.network.objects import CELL
from codifference.vision.network.recipe import NetworkRecipe
from codifference.vision.network.training import train_network
from codifference.vision.search import Search

TEXTURES = ("brick", "grass", "gravel")
STRIPES = ("across", "down")
QUICK = ("--method", "network", "--steps", 600)


def picture(name):
    return read_image(files("skimage.data") / f"{name}.png")


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, np.ascontiguousarray(image))


def tile(number):
    row, column = divmod(number, 5)
    return picture("gravel")[100 * row :, 100 * column :][:100, :100] // 2 + 90


def scratched(number):
    mask = np.zeros((100, 100), np.uint8)
    start, end = np.random.default_rng(number).integers(20, 80, 2).tolist()
    cv2.line(mask, (15, start), (85, end), 255, 3)
    return np.where(mask, 20, tile(number)), mask


def scene(number):
    """A label on gravel, from 24 to 60 pixels wide, striped down or across."""
    random = np.random.default_rng(number)
    image, height = cv2.resize(tile(number % 25), (160, 160)), int(random.integers(12, 31))
    x, y = random.integers(8, 90, 2).tolist()
    stripes = np.indices((height, 2 * height))[number % 2] * 6 // height % 2
    image[y : y + height, x : x + 2 * height] = np.where(stripes, 30, 230)
    return image, [x, y, 2 * height, height]


@pytest.fixture
def textures(tmp_path):
    for name in TEXTURES:
        save(tmp_path / "top" / name / "a.png", picture(name)[:256])
        save(tmp_path / "bottom" / name / "a.png", picture(name)[256:])
    return tmp_path / "top"


@pytest.fixture
def good(tmp_path):
    for number in range(15):
        save(tmp_path / "parts" / f"{number}.png", tile(number))
    return tmp_path / "parts"


def train(cli, data, *options):
    outcome = cli("train", data, *QUICK, *options, "-o", data.parent / "model.npz")
    assert outcome.status == 0, outcome.err
    return cd.load_model(data.parent / "model.npz"), outcome.out


def assert_finds_scratches(model):
    clean = [model.scores(tile(number)).max() for number in range(20, 25)]
    marred = [model.scores(scratched(number)[0]).max() for number in range(20, 25)]
    assert min(marred) > max(clean)
    assert np.median(clean) < model.threshold <= min(marred)


@pytest.mark.parametrize("options", [(), ("--operator", "covariance", "--feature-bits", 6)])
def test_class_folders_label_every_cell(cli, textures, options):
    model, text = train(cli, textures, *options)
    assert model.classes == TEXTURES and "3 strips" in text
    assert model.config.operator == ("covariance" if options else "codifference")
    for label, name in enumerate(TEXTURES):
        assert np.mean(model.scores(picture(name)[256:]).argmax(axis=2) == label) > 0.9
        assert Decisions.of(model, picture(name)[256:]).answer.name == name
    noise = np.random.default_rng(0).integers(256, size=(96, 96), dtype=np.uint8)
    for stranger in (noise, np.full_like(noise, 128), picture("moon")):
        assert Decisions.of(model, stranger).answer.name == "unknown"

    root = textures.parent
    outcome = cli(
        "accuracy", root / "bottom", "--model", root / "model.npz", "--json", "-o", root / "page"
    )
    floats, weights, words, coordinates, hidden = json.loads(outcome.out)["stages"]
    assert floats["rms_error"] == 0 and (words["rms_error"] > 0) == bool(options)
    assert 0 < hidden["rms_error"] < 0.3 and 0 < coordinates["rms_error"] < 0.5
    assert weights["rms_error"] > 0 and floats["quality"] > 0.9 and hidden["agreement"] > 97
    scores = [model.scores(picture(name)[256:]) for name in TEXTURES]
    right = np.mean([grid.argmax(axis=2) == label for label, grid in enumerate(scores)])
    assert hidden["quality"] == pytest.approx(right)
    assert "8-bit coordinates" in (root / "page" / "accuracy.html").read_text()


def test_classes_that_differ_only_in_colour_and_have_16_bits(tmp_path):
    def tinted(number, gains):
        return (tile(number)[..., None] * np.array(gains)).astype(np.uint16)

    tints = {"green": (130, 230, 190), "red": (290, 150, 190)}
    for name, gains in tints.items():
        for number in range(4):
            save(tmp_path / name / f"{number}.png", tinted(number, gains))
    trained = train_network(tmp_path, recipe=NetworkRecipe(window=1, hidden=8, steps=400))
    assert trained.model.config.pixel_bits == 12 and trained.as_dict()["held_out"]["accuracy"] == 1
    for name, gains in tints.items():
        assert Decisions.of(trained.model, tinted(9, gains), 16).answer.name == name


def test_masks_teach_defects(cli, good):
    for number in range(15, 20):
        for folder, image in zip((good, good.parent / "truth"), scratched(number), strict=True):
            save(folder / f"{number}.png", image)
    model, text = train(cli, good, "--masks", good.parent / "truth", "--cell", "8x8")
    assert "20 pictures, 5 with defects" in text and "of 15 good pictures" in text
    assert model.scores(tile(0)).shape == (13, 13, 1)
    assert_finds_scratches(model)
    options = ("--model", good.parent / "model.npz", "--masks", good.parent / "truth", "--json")
    assert json.loads(cli("accuracy", good, *options).out)["stages"][-1]["quality"] == 1


def test_good_pictures_alone_teach_defects(cli, good):
    model, text = train(cli, good)
    assert "15 good pictures" in text and "it takes 50 good pictures to test that share" in text
    assert_finds_scratches(model)

    for lines in (np.s_[-3:-1, 20:80], np.s_[20:80, -3:-1]):
        edge = tile(20).copy()
        edge[lines] = 20
        cut_cells = model.scores(edge)[-1] if lines[0].start < 0 else model.scores(edge)[:, -1]
        assert cut_cells.max() > model.scores(tile(20)).max() + 2 * model.logit_unit
    blurred, dim = cv2.GaussianBlur(tile(20), (0, 0), 6), tile(20) // 4
    for image, cause in ((0 * dim + 255, "too bright"), (dim, "too dark"), (blurred, "blurred")):
        answer = model.classify(image)
        assert (answer, answer.details["cause"]) == (("unfit", 0), cause)
    noise = np.random.default_rng(0).normal(0, 3, dim.shape)
    for image in (cv2.GaussianBlur(tile(20), (0, 0), 1), (tile(20) + noise).astype(np.uint8)):
        assert model.classify(image).name == "good"


def test_only_the_region_is_learnt_and_inspected_through_the_pixel_format(cli, tmp_path):
    def framed(number, part):
        return np.hstack([scratched(24 - number)[0][:, :40], part, 0 * part[:, :20]])

    for number in range(15):
        save(tmp_path / "parts" / f"{number}.png", framed(number, tile(number)))
    options = ("--region", "40,0,100,100", "--pixel-format", "bayer-rggb", "--false-alarms", 0.05)
    options += ("--depth", 3, "--scale", 0.5)
    model, text = train(cli, tmp_path / "parts", *options)
    assert "within 40,0,100,100" in text and "aims at 5.0%" in text
    assert model.config.pixel_format == "bayer-rggb"
    assert model.classify(framed(20, tile(20))).name == "good"
    flawed, mask = scratched(20)
    answer = model.classify(framed(20, flawed))
    assert answer.name == "defect"
    assert cv2.dilate(mask, np.ones((33, 33)))[answer.details["y"], answer.details["x"] - 40]
    assert model.detect(framed(20, flawed)).boxes[0, 0] >= 40
    assert model.drawn(framed(20, flawed)).shape == (100, 160, 3)
    with pytest.raises(cd.InputError, match="reaches outside the 100x100 picture"):
        model.classify(flawed)


def test_trials_take_the_whole_scale_where_halving_hides_the_defect(tmp_path, monkeypatch):
    """The defect is a chequer of single pixels, which the mean of four cancels."""
    # As for a large set, where half scale is the first choice.
    monkeypatch.setattr("codifference.vision.network.learning.defects._FEW_CELLS", 0)
    for number in range(12):
        image, mask = tile(number)[:48, :48].astype(int), np.zeros((48, 48), np.uint8)
        mask[8 + number :, 24 - number :][:12, :12] = 255 * (number % 2)
        image += (mask > 0) * (np.indices(mask.shape).sum(axis=0) % 2 * 24 - 12)
        save(tmp_path / "pictures" / f"{number}.png", image.astype(np.uint8))
        save(tmp_path / "masks" / f"{number}.png", mask)
    assert cd.train(tmp_path, steps=2000, depth=2, hidden=8).model.scales == (1,)


@pytest.mark.parametrize(
    ("options", "windows"),
    [
        ({}, ["1x1 3x3 3x3 3x3", "1x1 3x3"]),
        ({"window": 3}, ["1x1 3x3"]),
        ({"window": "9x5"}, ["1x1 3x1 3x3 5x3", "1x1 9x5"]),
        ({"window": "11x1", "depth": 3}, ["1x1 5x1 7x1"]),
        ({"depth": 3}, ["1x1 3x3 3x3"]),
    ],
)
def test_the_layers_share_out_the_window(options, windows):
    choices = NetworkRecipe(**options).shapes(hidden=4, outputs=2)
    assert [" ".join(str(shape.window) for shape in shapes) for shapes in choices] == windows


def test_a_label_for_each_picture_teaches_where_its_defect_is(cli, tmp_path):
    """The defect is a smooth patch; as dark strokes are on good parts too, they must not fire."""

    def part(number, bad):
        image = scratched(number)[0].copy()
        y, x = 16 * np.random.default_rng(number).integers(0, 5, 2)
        image[y : y + 32, x : x + 32] = 150 if bad else image[y : y + 32, x : x + 32]
        return image, (y // 16, x // 16)

    for number in range(25):
        split, kind = "train" if number < 19 else "test", ("OK", "NG")[number % 2]
        save(tmp_path / "line" / split / kind / f"{number}.png", part(number, number % 2)[0])
    model, text = train(cli, tmp_path / "line", "--false-alarms", 0.1)
    assert model.task == "defects" and "19 pictures, 9 defective by their folder, 10 good" in text
    found = cd.evaluate(model, tmp_path / "line").as_dict()
    assert (found["pictures"]["confusion"], found["trained_on"]) == ([[3, 0], [0, 3]], 0)
    for image, corner in (part(number, True) for number in range(19, 25)):
        worst = np.unravel_index(model.scores(image).argmax(), (7, 7))
        assert set(np.subtract(worst, corner)) <= {-1, 0, 1, 2}  # at the patch, or beside it
    outcome = cli("train", tmp_path / "line/train/NG", *QUICK, "-o", tmp_path / "m.npz")
    assert "every picture is defective" in outcome.err


def test_a_seed_fixes_the_model(good):
    def weights(seed=0):
        trained = train_network(good, recipe=NetworkRecipe(steps=40, seed=seed))
        return trained.model.layers[0].weights.tolist()

    assert weights() == weights() != weights(seed=1)


def test_boxes_teach_class_place_and_shape_over_scales(cli, tmp_path):
    rows = ["image,x,y,width,height,class"]
    for number in range(20):
        image, box = scene(number)
        save(tmp_path / "scenes" / f"{number}.png", image)
        rows.append(",".join(map(str, [f"{number}.png", *box, STRIPES[number % 2]])))
    (tmp_path / "scenes" / "boxes.csv").write_text("\n".join(rows))
    model, text = train(cli, tmp_path / "scenes")
    assert len(model.scales) > 2 and "the best box is on an object in 6 of 6" in text
    fits = []
    for number, (image, box) in enumerate(map(scene, range(20, 30))):
        best = model.detect(image, Search(limit=1, min_score=0))
        fits.append(overlaps(best.boxes, np.array([box])).item())
        assert best.classes == (STRIPES[number % 2],)
    outcome = cli("detect", tmp_path / "scenes/3.png", "--model", tmp_path / "model.npz", "--json")
    assert json.loads(outcome.out)["detections"][0]["class"] == "down"
    assert not len(model.detect(scene(3)[0], name="across").boxes)
    assert min(fits) > 0.5 and np.median(fits) > 0.65
    assert not len(Decisions.of(model, cv2.resize(tile(24), (160, 160))).boxes().boxes)


@pytest.mark.parametrize("sides", [[(9, 9)], [(300, 40)], [(20, 60), (250, 700)], [(4000, 4000)]])
def test_any_boxes_get_a_window_and_scales_that_a_chip_has(sides):
    boxes = np.array([[0, 0, *pair] for pair in sides * 50])
    found = Geometry.of(boxes, CELL)
    assert 1 <= len(found.scales) <= 8 and all(5 <= 128 * scale <= 128 for scale in found.scales)
    assert all(side % 2 and side <= 11 for side in found.window)
    for width, height in sides if sides[0][0] < 1000 else ():
        misfits = [abs(np.log2((width * height) ** 0.5 * s / found.size)) for s in found.scales]
        assert min(misfits) < 0.35


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--window", "2x2"), "odd sides"),
        (("--hidden", 0), "hidden must be"),
        (("--cell", "4x4"), "8 to 128 a side"),
        (("--cell", "128x128"), "smaller than the cell"),
        (("--masks", "elsewhere"), "no mask has the stem"),
        (("--depth", 1), "depth must be"),
        (("--scale", 0.3), "1 or 0.5"),
        (("--scale", 0.5, "--cell", "8x8"), "even sides of 16"),
        (("--false-alarms", 2), "a share over 0"),
        (("--least-cells", 0), "least_cells must be"),
        (("--threshold", 1 << 30), "threshold must be"),
        (("--region", "90,0,32,32"), "reaches outside"),
        (("--region", "0,0,8"), "X,Y,W,H"),
        (("--squares", 3), "does not apply"),
    ],
)
def test_what_cannot_be_trained_is_refused(cli, good, monkeypatch, options, cause):
    monkeypatch.chdir(good.parent)
    save(good.parent / "elsewhere" / "other.png", tile(0))
    outcome = cli("train", good, *QUICK, *options, "-o", "model.npz")
    assert outcome.status == 2 and cause in outcome.err
    assert not (good.parent / "model.npz").exists()
