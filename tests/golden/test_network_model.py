import json
from fractions import Fraction

import numpy as np
import pytest

from codifference.golden.config import Config
from codifference.golden.network.cells import cell_coordinates, grey_levels
from codifference.golden.network.layers import WEIGHTS, Layer, Layers
from codifference.golden.network.model import NetworkModel
from codifference.support.errors import InputError

CONFIG = Config(core="video", cell="8x8")


def random_layers():
    random = np.random.default_rng(0)
    shapes = {(4, 1, 1, 20): 4, (3, 3, 1, 4): 3, (5, 3, 5, 3): 0}
    return Layers(
        Layer(random.choice(WEIGHTS, shape), random.integers(-99, 999, shape[0]), shift)
        for shape, shift in shapes.items()
    )


def box_model(**changes):
    layers = random_layers()
    floats = tuple((np.float32(each.weights / 3), np.float32(each.biases / 3)) for each in layers)
    scales = (Fraction(1), Fraction(51, 128))
    return NetworkModel(CONFIG, "boxes", ("θ",), layers, -7, scales, 2, 3.5, floats).replace(
        **changes
    )


def test_the_layers_are_the_literal_sums():
    layers = random_layers()
    values = grid = np.random.default_rng(1).integers(-128, 128, (4, 3, 20), np.int8)
    for layer in layers:
        width, height = layer.window
        sums = np.tile(layer.biases, (4, 3, 1))
        for row, column, y, x in np.ndindex(4, 3, height, width):
            down, across = row + y - height // 2, column + x - width // 2
            if 0 <= down < 4 and 0 <= across < 3:
                sums[row, column] += layer.weights[:, y, x] @ values[down, across]
        values = np.minimum(np.maximum(sums // 2**layer.shift, 0), 63)
        assert layer is not layers[0] or {0, 63} < set(values.flat)
    assert np.array_equal(layers.scores(grid), sums)
    assert np.array_equal(layers.scores(np.stack([-grid, grid]))[1], sums)
    assert layers.window == (5, 5)


def test_the_largest_network_reaches_its_bound_exactly():
    weights = np.full((1, 9, 9, 128), 8)
    weights[0, 0, 0, 0] = 1
    first = Layer(np.zeros((128, 1, 1, 1), int), np.full(128, 63))
    layers = Layers((first, Layer(weights, np.array([32767]))))
    top = layers.scores(np.zeros((9, 9, 1), int)).max()
    assert top == layers.score_range[1] == 32767 + 63 * (8 * 81 * 128 - 7)


@pytest.mark.parametrize(("shape", "grid"), [((23, 41), (2, 5)), ((7, 41), (0, 5))])
def test_only_whole_cells_are_scored(shape, grid):
    scores = box_model().scores(np.ones(shape, np.uint8))
    assert (scores.shape, scores.dtype) == ((*grid, 5), np.int64)


def test_colour_turns_grey_before_it_is_scaled():
    image = np.random.default_rng(2).integers(256, size=(60, 70, 3), dtype=np.uint8)
    for scale in box_model().scales:
        grey = cell_coordinates(grey_levels(image), CONFIG, scale)
        assert np.array_equal(cell_coordinates(image, CONFIG, scale), grey)


def test_a_box_is_its_edges_from_the_cell_in_unscaled_pixels():
    scores = np.zeros((2, 3, 5), int)
    scores[1, 2] = [-7, -9, 4, 43, 24]
    model = box_model()
    assert model.boxes(scores, Fraction(1, 2))[1, 2].tolist() == [26, 18, 26, 10]
    assert model.fired(scores)[1, 2] and model.confidence(scores)[1, 2] == 0.5
    assert model.labels(scores - 1)[1].tolist() == [0, 0, -1]


def test_a_file_gives_back_the_whole_model(tmp_path):
    limits = {"brightness": (-3, 40), "sharpness": (-50, -9)}
    model = box_model(least_cells=3, limits=limits, region="1,2,30,40")
    model.save(tmp_path / "first.npz")
    loaded = NetworkModel.load(tmp_path / "first.npz")
    for name in ("config", "task", "classes", "threshold", "scales", "box_shift", "logit_unit"):
        assert getattr(loaded, name) == getattr(model, name)
    assert (loaded.least_cells, loaded.limits, loaded.region) == (3, limits, (1, 2, 30, 40))
    np.testing.assert_equal([*map(vars, loaded.layers)], [*map(vars, model.layers)])
    np.testing.assert_equal(loaded.floats, model.floats)


@pytest.mark.parametrize(
    ("arrays", "metadata", "cause"),
    [
        ({"weights_0": np.full((4, 1, 1, 20), 3)}, {}, "weights must each be"),
        ({"weights_0": np.ones((4, 1, 1, 19), int)}, {}, "does not fit the features"),
        ({"biases_2": np.full(5, 40_000)}, {}, "16 bits"),
        ({"weights_2": np.ones((5, 2, 3, 3), int)}, {}, "odd sides"),
        ({"float_biases_0": np.full(4, np.nan)}, {}, "float weights"),
        ({}, {"task": "classes"}, "does not fit the classes"),
        ({}, {"scales": ["1/3"]}, "128ths"),
        ({}, {"threshold": None}, ""),
    ],
)
def test_a_file_that_no_chip_could_run_is_refused(tmp_path, arrays, metadata, cause):
    box_model().save(path := tmp_path / "model.npz")
    stored = dict(np.load(path))
    header = json.loads(str(stored["header"]))
    header["metadata"] |= metadata
    np.savez(path, **stored | arrays | {"header": json.dumps(header)})
    with pytest.raises(InputError, match=f"is damaged: .*{cause}"):
        NetworkModel.load(path)
