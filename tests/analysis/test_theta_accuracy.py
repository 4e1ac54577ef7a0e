import numpy as np
import pytest

from codifference.analysis.accuracy.theta import measure_theta, read_samples
from codifference.golden.theta_decisions import ThetaConfig, decide
from codifference.support.images import write_image
from codifference.vision.evaluation import data_for
from codifference.vision.model_files import as_model
from codifference.vision.theta_bayes import log_odds
from codifference.vision.theta_training import fit_histograms

PATCHES = np.random.default_rng(0).integers(0, 256, (400, 4, 4), np.uint8)
MODEL = fit_histograms({"a": PATCHES[:100], "b": PATCHES[100:200]}, np.arange(16), 16)


def test_errors_are_those_of_the_signed_log_odds():
    config = ThetaConfig.of(MODEL, table_bits=3)
    score, label, _ = decide(PATCHES, config)
    odds = log_odds(MODEL, PATCHES)[:, 1]
    errors = (2 * label - 1) * score / 2**config.fraction_bits - odds
    chosen = measure_theta(PATCHES, config).chosen
    assert chosen.agreement == pytest.approx(100 * np.mean(label == (odds > 0)))
    assert chosen.agreement < 100 and chosen.accuracy is None
    assert chosen.max_abs_error == pytest.approx(abs(errors).max())
    assert chosen.rms_error == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_longer_words_and_the_models_own_bins_come_closest():
    report = measure_theta(PATCHES, ThetaConfig.of(MODEL))
    errors = [row.rms_error for row in report.by_table_bits]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.01
    assert min(report.by_bins, key=lambda row: row.rms_error) == report.chosen


def test_the_float_model_keeps_the_bins_it_was_trained_with():
    coarse = measure_theta(PATCHES, ThetaConfig.of(MODEL, bins=2))
    assert coarse.chosen == measure_theta(PATCHES, ThetaConfig.of(MODEL)).by_bins[0]


def test_names_of_files_and_folders_give_the_truth(tmp_path):
    np.save(tmp_path / "b.npy", PATCHES[:2])
    write_image(tmp_path / "a" / "b.png", PATCHES[2])
    assert read_samples(data_for(as_model(MODEL), tmp_path), ThetaConfig.of(MODEL))[1].tolist() == [
        0,
        1,
        1,
    ]
    np.save(tmp_path / "unknown.npy", PATCHES[:2])
    assert read_samples(data_for(as_model(MODEL), tmp_path), ThetaConfig.of(MODEL))[1] is None
