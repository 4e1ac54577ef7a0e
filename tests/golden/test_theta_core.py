import numpy as np
import pytest

from codifference import InputError
from codifference.golden.theta_decisions import (
    ThetaConfig,
    bin_by_subtraction,
    decide,
    decode,
    expected_packet,
)
from codifference.golden.theta_model import ThetaModel
from codifference.support.archives import read_archive, write_archive
from codifference.vision.theta_bayes import log_odds
from codifference.vision.theta_training import fit_histograms

RANDOM = np.random.default_rng(0)
PATCHES = RANDOM.integers(0, 256, (500, 5, 6), np.uint8)


def model_of(classes=2, bins=16):
    stacks = {f"é {index}": PATCHES[40 * index :][: 30 + index] for index in range(classes)}
    return fit_histograms(stacks, np.arange(0, 30, 3), bins)


@pytest.mark.parametrize("bits", [1, 4, 8])
def test_long_division_is_exact_for_all_bytes(bits):
    spans, offsets = np.tril_indices(256)
    expected = np.where(offsets == spans, (1 << bits) - 1, (offsets << bits) // spans.clip(1))
    assert (bin_by_subtraction(offsets, spans, bits) == expected).all()


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("table_bits", [2, 8, 16])
def test_scores_are_the_float_ones_to_within_rounding(classes, table_bits):
    config = ThetaConfig.of(model_of(classes), table_bits=table_bits)
    patches = np.concatenate([PATCHES, np.full((1, 5, 6), 9, np.uint8)])
    odds = np.ldexp(log_odds(config.model, patches), config.fraction_bits)
    ranked = np.sort(odds)
    score, label, wrong_length = decide(patches, config)
    assert config.score_error == (6 if classes == 2 else 11)
    assert abs(score - (ranked[:, -1] - ranked[:, -2])).max() <= config.score_error
    assert (label == odds.argmax(axis=1))[score > config.score_error].all()
    assert score.max() <= config.largest_score and not wrong_length.any()
    assert 1 << (table_bits - 2) <= abs(config.tables).max() < 1 << (table_bits - 1)


def test_the_packet_is_one_word():
    config = ThetaConfig.of(model_of(5))
    decisions = decide(PATCHES[:50], config)
    words = [word for patch in PATCHES[:50] for word in expected_packet(patch, config)]
    assert words == (decisions.label << 24 | decisions.score).tolist()
    assert np.array_equal(decode(words), decisions)
    assert expected_packet([1] * 29, config) == expected_packet([1] * 31, config) == [1 << 31]


def test_bins_can_change_after_training():
    assert np.array_equal(model_of(bins=4).with_bins(64).log_ratios, model_of(bins=64).log_ratios)


@pytest.mark.parametrize(
    ("patches", "message"),
    [
        (PATCHES[:, 1:], "takes 6x5 patches, not 6x4"),
        (PATCHES[0], "must be"),
        (PATCHES / 255, "whole numbers"),
        (PATCHES.astype(int) - 1, "whole numbers"),
        (PATCHES * np.uint16(2), "from 0 to 255"),
    ],
)
def test_pixels_that_the_port_cannot_carry_are_refused(patches, message):
    with pytest.raises(InputError, match=message):
        decide(patches, ThetaConfig.of(model_of()))


def test_cores_past_the_limits_are_refused():
    noise = np.random.default_rng(1).integers(0, 256, (2, 8, 64, 64), np.uint8)
    model = fit_histograms({"a": noise[0], "b": noise[1]}, np.arange(4096), 16)
    with pytest.raises(InputError, match="can overflow the 24-bit score"):
        ThetaConfig.of(model, table_bits=16)
    with pytest.raises(InputError, match="tables would take 8388608 bits"):
        ThetaConfig.of(model, bins=256)


def test_a_saved_model_comes_back_the_same(tmp_path):
    model = model_of(3)
    model.save(tmp_path / "mon modèle.npz")
    loaded = ThetaModel.load(tmp_path / "mon modèle.npz")
    assert (loaded.classes, loaded.size) == (model.classes, model.size)
    assert np.array_equal(log_odds(loaded, PATCHES), log_odds(model, PATCHES))


@pytest.mark.parametrize(
    "damage",
    [
        {"centres": np.arange(10) * 4},
        {"centres": np.zeros(10, int)},
        {"counts": np.ones((2, 9, 256), int)},
        {"counts": np.zeros((2, 10, 256), int)},
    ],
)
def test_a_damaged_model_is_refused(tmp_path, damage):
    model_of().save(tmp_path / "m.npz")
    archive = read_archive(tmp_path / "m.npz", ThetaModel.kind, 2)
    write_archive(tmp_path / "m.npz", ThetaModel.kind, 2, archive.metadata, archive.arrays | damage)
    with pytest.raises(InputError, match="is damaged"):
        ThetaModel.load(tmp_path / "m.npz")
