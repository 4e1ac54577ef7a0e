import numpy as np
import pytest

from codifference.golden.config import Config
from codifference.golden.extract import region_vectors
from codifference.sim.harnesses.kinds import benches_for
from codifference.sim.harnesses.region import corner_regions
from codifference.sim.stimulus import Traffic
from codifference.sim.trial import Rig, Trial

SMALL = {"cell": "6x6"}


@pytest.mark.parametrize("bench", benches_for(Config()))
def test_every_bench_under_cocotb(bench):
    bench(Rig(Config(**SMALL), "cocotb"))


@pytest.mark.parametrize(
    "fields",
    [{"zero_sign": "zero"}, {"operator": "covariance"}, {"tuning": "ice40"}, {"tuning": "ecp5"}],
    ids=str,
)
def test_corner_cases_under_cocotb(fields):
    trial = Trial(Config(**SMALL, **fields))
    for label, vectors in corner_regions(trial.config):
        trial.add_region(vectors, label)
    trial.run("cocotb", Traffic.random(0.3, 0.3))


@pytest.mark.parametrize(
    "fields",
    [
        {"cell": "32x32"},
        {"cell": "32x32", "tuning": "ice40", "zero_sign": "zero"},
        {"cell": "32x32", "tuning": "ecp5", "features": "plate"},
        {"cell": "32x32", "operator": "covariance"},
        {"cell": "19x17", "operator": "covariance", "multiplier": "shift-add", "tuning": "ice40"},
        {"cell": "1x1", "features": "bit:1"},
        {"features": [f"f{k}:{1 + 2 * k}" for k in range(16)]},
        {
            "feature_bits": "6,4,4,5,3",
            "clip_bits": "0,1,2,2,3",
            "integer_bits": 6,
            "fraction_bits": 4,
        },
    ],
    ids=str,
)
def test_every_bench_in_bulk(fields):
    config = Config(**fields)
    for bench in benches_for(config):
        bench(Rig(config))


@pytest.mark.parametrize(
    ("operator", "features"),
    [("covariance", "i,ixx"), ("covariance", "a:32,b:32"), ("codifference", "i,wide:32")],
)
def test_the_largest_regions_whose_integers_pass_64_bits(operator, features):
    config = Config(cell="256x256", pixel_bits=16, operator=operator, features=features)
    largest = np.array([word.maximum for word in config.words])
    halves = largest * (np.arange(65536)[:, None] % 2)
    noise = np.random.default_rng(0).integers(0, largest + 1, (65537, 2))
    trial = Trial(config).add_region(halves).add_region(noise).add_region(noise[:300])
    assert trial.scoreboard.decode(trial.run("bulk").data).entries.max() >= 2**63


@pytest.mark.parametrize(("features", "cell"), [("a:32,b:32", "2x2"), ("a:32,b:1", "2x1")])
def test_a_packet_waits_for_a_status_that_is_slower_than_its_region(features, cell):
    config = Config(features=features, cell=cell)
    trial = Trial(config)
    for count in (config.cell.pixels + 1, 1, config.cell.pixels + 3, config.cell.pixels):
        trial.add(np.arange(2 * count).reshape(count, 2) % 2)
    trial.run("cocotb")


def test_one_white_pixel_on_black():
    config = Config(**SMALL)
    picture = np.pad([[255]], 2)
    [vectors] = region_vectors(picture, [(0, 0, 5, 5)], config)
    assert vectors.max() == 510
    Trial(config).add_region(vectors).run("cocotb")
