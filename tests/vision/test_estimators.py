import numpy as np
import pytest
from pyriemann.classification import KNearestNeighbor
from skimage import data
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import codifference as cd
from codifference.golden.model import model_image
from codifference.vision.cells import describe_cells
from codifference.vision.coordinates import coordinates
from codifference.vision.estimators import (
    DescriptorTransformer,
    DiscriminantClassifier,
    NeighboursClassifier,
)


@pytest.fixture(scope="module")
def patches():
    names = ["brick", "grass", "gravel"]
    tiles = [getattr(data, n)()[:256].reshape(4, 64, 8, 64).swapaxes(1, 2) for n in names]
    return np.reshape(tiles, (-1, 64, 64)), np.repeat(names, 32)


def test_recommended_pipeline_cross_validates(patches):
    steps = DescriptorTransformer("rich", output="coordinates"), DiscriminantClassifier()
    assert cross_val_score(make_pipeline(*steps), *patches, cv=3).mean() > 0.97


def test_grid_search_reaches_both_steps(patches):
    grid = {
        "descriptortransformer__operator": ["codifference", "covariance"],
        "neighboursclassifier__metric": ["eigenvalue", "l1"],
    }
    pipeline = make_pipeline(DescriptorTransformer(), NeighboursClassifier(3))
    scores = GridSearchCV(pipeline, grid, cv=2).fit(*patches).cv_results_["mean_test_score"]
    assert scores.min() > 0.8
    assert len(set(scores)) > 1


def test_neighbours_agree_with_pyriemann(patches):
    pictures, _ = patches
    matrices = DescriptorTransformer(operator="covariance").fit_transform(pictures)
    labels = np.random.default_rng(0).integers(0, 2, 60)
    ours, theirs = (
        kind(n_neighbors=5).fit(matrices[:60], labels).predict(matrices[60:])
        for kind in (NeighboursClassifier, KNearestNeighbor)
    )
    assert ours.tolist() == theirs.tolist()


def test_discriminant_keeps_the_conventions_of_scikit_learn():
    check_estimator(DiscriminantClassifier(), on_skip=None)


def test_discriminant_tells_classes_by_shape_and_copes_with_constants():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(400, 6)) * np.repeat([1, 6], 200)[:, None]
    vectors[:, 0] = 0.1
    labels = np.repeat([0, 1], 200)
    model = DiscriminantClassifier().fit(vectors[::2], labels[::2])
    assert model.score(vectors[1::2], labels[1::2]) > 0.8


def test_transformer_takes_pictures_of_any_size_and_a_core():
    pictures = [data.camera()[:20, :30], data.camera()[100:109, 200:240]]
    config = cd.Config.of(features="plate", feature_bits=5)
    matrices = DescriptorTransformer(config=config).fit_transform(pictures)
    assert np.array_equal(matrices, [cd.describe(p, config=config)[0] for p in pictures])
    entries = DescriptorTransformer(config=config, output="entries").fit_transform(pictures)
    assert entries.shape == (2, 25)
    assert np.array_equal(entries[:, 0], matrices[:, 0, 2])


@pytest.mark.parametrize("operator", ["codifference", "covariance"])
def test_coordinates_do_not_depend_on_the_depth_or_the_output_format(operator):
    def found(image, **fields):
        config = cd.Config.of(operator=operator, **fields)
        return coordinates(model_image(image, [(0, 0, 40, 40)], config))

    image = data.camera()[200:, 200:]
    np.testing.assert_allclose(found(image * np.uint16(256), pixel_bits=16), found(image))
    np.testing.assert_allclose(found(image, fraction_bits=16), found(image), atol=1e-4)


@pytest.mark.parametrize(("output", "column"), [("entries", "i_ix"), ("coordinates", "log_mean_i")])
def test_the_transformer_names_its_columns(patches, output, column):
    pictures = patches[0][:3]
    table = (
        DescriptorTransformer(output=output).set_output(transform="pandas").fit_transform(pictures)
    )
    expected = {
        "i_ix": [cd.describe(picture)[0, 0, 1] for picture in pictures],
        "log_mean_i": np.log1p(pictures.mean(axis=(1, 2))),
    }
    np.testing.assert_allclose(table[column], expected[column])


def test_cells_come_with_their_places_and_coordinates():
    image = data.camera()[:40, :70]
    cells = describe_cells(image, (32, 16), features="plate")
    assert cells.regions[2, 2].tolist() == [64, 32, 6, 8]
    assert np.array_equal(
        cells.matrices[1, 2], cd.describe(image, [(64, 16, 6, 16)], features="plate")[0]
    )
    assert cells.coordinates.shape == (3, 3, 35)
    assert cells.coordinates[1, 0, 30] == pytest.approx(np.log1p(image[16:32, :32].mean()))
    assert describe_cells(image, config=cd.Config(cell=20)).matrices.shape == (2, 4, 5, 5)


def test_bad_input_is_named(patches):
    pictures, names = patches
    with pytest.raises(cd.InputError, match="integers"):
        DescriptorTransformer().fit(pictures / 255)
    with pytest.raises(cd.InputError, match="8 bits"):
        DescriptorTransformer().fit(pictures.astype(np.uint16)).transform(pictures)
    with pytest.raises(cd.InputError, match="one picture"):
        DescriptorTransformer().fit(pictures).transform(data.astronaut())
    with pytest.raises(cd.InputError, match="neighbours"):
        NeighboursClassifier(9).fit(np.zeros((3, 2, 2)), names[:3])
