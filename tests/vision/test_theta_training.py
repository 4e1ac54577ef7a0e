import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline

from codifference import InputError
from codifference.vision.theta_bayes import bin_pixels, log_odds, predict, probabilities
from codifference.vision.theta_choice import held_out_loss
from codifference.vision.theta_estimators import ThetaClassifier, ThetaSelector
from codifference.vision.theta_training import ThetaSettings, fit_histograms, train_theta

BLOCKS = {"top": (0, 0), "middle": (1, 2), "bottom": (2, 3)}


def blocky(name, count=100, seed=0):
    """8x6 patches of twelve independent 2x2 blocks, of which the class's own is bright."""
    random = np.random.default_rng([seed, len(name), ord(name[0])])
    blocks = random.integers(0, 120, (count, 3, 4))
    blocks[:, *BLOCKS[name]] += 125
    patches = blocks.repeat(2, axis=1).repeat(2, axis=2)
    return (patches + random.integers(0, 8, patches.shape)).astype(np.uint8)


def labelled(seed):
    return np.concatenate([blocky(name, seed=seed) for name in BLOCKS]), np.repeat([*BLOCKS], 100)


def block_of(centres):
    return sorted((centre // 16, centre % 8 // 2) for centre in centres)


@pytest.mark.parametrize(("dtype", "top"), [(np.uint8, 255), (np.uint16, 65535)])
@pytest.mark.parametrize("bins", [2, 16, 256])
def test_bins_are_exact_for_integers(dtype, top, bins):
    values = np.arange(top + 1)
    for high in (top, top - 1, top // 3 * 2, 49, 1):
        patches = np.stack([0 * values, values.clip(0, high), 0 * values + high], 1).astype(dtype)
        expected = np.minimum(values.clip(0, high) * bins // high, bins - 1)
        assert (bin_pixels(patches[:, None], np.arange(3), bins)[:, 1] == expected).all()


def test_probabilities_are_those_of_scikit_learn():
    classes = {name: blocky(name, 30 + 20 * index) for index, name in enumerate(BLOCKS)}
    centres = np.array([0, 5, 20, 33, 47])
    model = fit_histograms(classes, centres, 8)

    def binned(patches):
        values = patches.reshape(len(patches), -1)[:, centres].astype(int)
        values -= values.min(axis=1, keepdims=True)
        return np.minimum(8 * values // values.max(axis=1, keepdims=True), 7)

    peer = CategoricalNB(min_categories=8)
    peer.fit(binned(np.concatenate([*classes.values()])), np.repeat([0, 1, 2], [30, 50, 70]))
    tests, _ = labelled(1)
    assert probabilities(log_odds(model, tests)) == pytest.approx(peer.predict_proba(binned(tests)))
    assert (predict(model, tests) == peer.predict(binned(tests))).all()


def test_only_the_centres_count_and_on_any_scale():
    model = train_theta({name: blocky(name) for name in BLOCKS})
    tests, _ = labelled(1)
    expected = log_odds(model, tests)
    others = np.full((300, 48), 255, np.uint8)
    others[:, model.centres] = tests.reshape(300, -1)[:, model.centres]
    colour = np.stack([tests] * 3, axis=3)
    deep = tests * np.uint16(257)
    for same in (others, colour, deep, deep.astype(">u2"), tests / 255, tests.astype(int) - 900):
        assert (log_odds(model, same) == expected).all()
    assert (log_odds(model, np.tile(tests, (200, 1, 1)))[-300:] == expected).all()


def test_the_cover_keeps_one_pixel_of_each_block():
    model = train_theta({name: blocky(name) for name in BLOCKS})
    assert block_of(model.centres) == [(y, x) for y in range(3) for x in range(4)]


def test_regions_hold_in_every_class_unless_an_object_is_named():
    noise = np.random.default_rng(0).integers(0, 256, (100, 6, 8))
    classes = {"noise": noise, "top": blocky("top")}
    assert len(train_theta(classes).centres) == 48
    assert len(train_theta(classes, ThetaSettings(object_class="top")).centres) == 12


def test_the_search_finds_the_pixels_that_differ():
    model = train_theta({name: blocky(name) for name in BLOCKS}, ThetaSettings(max_pixels=3))
    assert block_of(model.centres) == sorted(BLOCKS.values())


def test_held_out_loss_is_that_of_refitting_without_each_patch():
    classes = {name: blocky(name, 4 + index) for index, name in enumerate(BLOCKS)}
    centres, losses = np.array([0, 9, 20, 47]), []
    for label, (name, stack) in enumerate(classes.items()):
        for index in range(len(stack)):
            model = fit_histograms(classes | {name: np.delete(stack, index, 0)}, centres, 4)
            losses.append(-np.log(probabilities(log_odds(model, stack[[index]]))[0, label]))
    assert held_out_loss([*classes.values()], centres, 4) == pytest.approx(np.mean(losses))


@pytest.mark.parametrize(
    ("other", "settings", "message"),
    [
        (np.zeros((0, 6, 8)), {}, "class 'b': there are no patches"),
        (np.zeros((5, 8, 6)), {}, "class 'a' is 8x6 and class 'b' is 6x8"),
        ([np.zeros((6, 8)), np.zeros((6, 7))], {}, "must all be of one size"),
        (np.full((5, 6, 8), np.nan), {}, "NaN"),
        (np.zeros((5, 6, 8), complex), {}, "real numbers"),
        (np.ma.masked_less(blocky("top"), 9), {}, "masked values"),
        (np.zeros((5, 47)), {}, "not flattened square patches"),
        (np.zeros((1, 300, 300)), {}, "over the limit"),
        (None, {}, "two or more classes"),
        (blocky("bottom"), {"theta": 1.5}, "theta must be"),
        (blocky("bottom"), {"theta": 0, "reach": 8}, "raise theta"),
        (blocky("bottom"), {"bins": 12}, "power of two"),
        (blocky("bottom"), {"max_pixels": 1}, "max_pixels must be"),
        (blocky("bottom"), {"object_class": "c"}, "one of a, b"),
    ],
)
def test_bad_training_input_names_its_cause(other, settings, message):
    classes = {"a": blocky("top")} | ({} if other is None else {"b": other})
    with pytest.raises(InputError, match=message):
        train_theta(classes, ThetaSettings(**settings))


def test_the_classifier_works_in_a_grid_search():
    search = GridSearchCV(ThetaClassifier(trials=5), {"max_pixels": [2, None]}, cv=2)
    best = pickle.loads(pickle.dumps(search.fit(*labelled(0)).best_estimator_))
    tests, truth = labelled(1)
    assert best.score(tests, truth) > 0.97
    for scores in (best.predict_proba(tests), best.decision_function(tests)):
        assert (best.classes_[scores.argmax(axis=1)] == best.predict(tests)).all()
    with pytest.raises(InputError, match="the model takes 8x6 patches, not 6x8"):
        best.predict(tests.transpose(0, 2, 1))


def test_two_classes_have_one_decision_value():
    patches, labels = labelled(0)
    classifier = ThetaClassifier(random_state=np.random.RandomState(0), object_class=True)
    classifier.fit(patches, labels == "top")
    assert ((classifier.decision_function(patches) > 0) == classifier.predict(patches)).all()


def test_the_selector_feeds_a_pipeline_from_flat_rows():
    patches, labels = labelled(0)
    rows = patches.reshape(300, -1) / 255
    selector = ThetaSelector(patch_size="8x6")
    assert (
        make_pipeline(selector, LogisticRegression()).fit(rows, labels).score(rows, labels) > 0.97
    )
    assert (selector.transform(rows) == rows[:, selector.get_support()]).all()
    assert ThetaSelector().fit_transform(blocky("top")).shape == (100, 12)
    with pytest.raises(NotFittedError):
        ThetaSelector().transform(rows)
