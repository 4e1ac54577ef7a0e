import json
import re
import shutil
import tracemalloc

import numpy as np
import pytest

import codifference as cd
from codifference.analysis.accuracy import measure as accuracy
from codifference.analysis.accuracy.descriptors import measure_accuracy
from codifference.analysis.accuracy.tallies import Distribution, Sample
from codifference.golden.extract import feature_planes
from codifference.sim import simulate
from codifference.support.images import write_image

PICTURE = np.random.default_rng(10).integers(0, 256, (45, 70), np.uint8)
NARROW = cd.Config(cell=10, feature_bits=4, clip_bits=1, integer_bits=7, fraction_bits=1)


@pytest.fixture
def picture(tmp_path):
    write_image(tmp_path / "a.png", PICTURE)
    return tmp_path / "a.png"


@pytest.mark.parametrize("fields", [{}, {"operator": "covariance"}, {"features": "plate"}])
def test_defaults_leave_only_float_rounding(tmp_path, fields):
    # Flat and repeated cells too, whose neighbours tie.
    write_image(tmp_path / "a.png", np.hstack([PICTURE, PICTURE, PICTURE * 0]))
    summary = measure_accuracy([tmp_path], cd.Config(cell=7, **fields)).as_dict()
    assert summary["max_abs_error"] < 1e-10
    assert summary["relative"]["worst"] < 1e-14
    assert summary["distance"]["worst"] < 1e-6
    assert summary["neighbours"]["changed_percent"] == summary["saturated_regions"] == 0


def test_running_means_are_measured_against_exact_ones(picture, monkeypatch, cli):
    monkeypatch.setattr(accuracy, "_CHUNK_ENTRIES", 200)
    summary = json.loads(cli("accuracy", picture, "--means", "running", "--json").out)
    running, exact = (cd.describe(PICTURE, cell=16, means=means) for means in ("running", "exact"))
    error = np.linalg.norm(running - exact) / np.linalg.norm(exact)
    assert 0.02 < error < 0.2 and summary["overall_relative_error"] == pytest.approx(error)
    assert summary["stages"]["exact arithmetic"]["worst"] < 1e-10
    assert summary["stages"]["running means"]["worst"] == pytest.approx(summary["max_abs_error"])


def test_figures_equal_a_direct_computation(picture, monkeypatch):
    monkeypatch.setattr(accuracy, "_CHUNK_ENTRIES", 200)
    summary = measure_accuracy([picture], NARROW).as_dict()
    fixed, exact = cd.describe(PICTURE, cell=10, config=NARROW), cd.describe(PICTURE, cell=10)
    error = np.abs(fixed - exact)
    relative = np.linalg.norm(error, axis=(1, 2)) / np.linalg.norm(exact, axis=(1, 2))
    for name, values in [
        ("absolute", error[:, *np.triu_indices(5)]),
        ("relative", relative),
        ("distance", cd.distance(fixed, exact)),
    ]:
        assert summary[name]["worst"] == pytest.approx(values.max())
        quantiles = np.quantile(values, [0.5, 0.99], method="inverted_cdf")
        assert [summary[name]["median"], summary[name]["p99"]] == pytest.approx(quantiles, rel=0.01)

    index, row, column = np.unravel_index(error.argmax(), error.shape)
    worst = summary["absolute"]["worst_at"]
    assert (worst["y"] // 10, worst["x"] // 10) == divmod(index, 7)
    assert worst["entry"] == f"{NARROW.features[row]}:{NARROW.features[column]}"
    ratio = (exact[:, 1, 3] ** 2).sum() / (error[:, 1, 3] ** 2).sum()
    assert summary["snr_db"]["ix:ixx"] == pytest.approx(10 * np.log10(ratio))

    planes = feature_planes(PICTURE, NARROW)
    ranges = {row["signal"]: row for row in summary["ranges"]}
    assert ranges["iyy"]["greatest"] == planes[4].max()
    assert ranges["S, above the point"]["bits_used"] == int(exact.max()).bit_length() + 1
    assert summary["clipped_values"]["ix"]["count"] == (planes[1] > 127).sum()
    assert summary["saturated_regions"] == (fixed == 63.5).any(axis=(1, 2)).sum() > 0

    def nearest(matrices):
        return (cd.distance(matrices[:, None], matrices) + np.diag([np.inf] * 35)).argmin(axis=1)

    changed = 100 * np.mean(nearest(fixed) != nearest(exact))
    assert summary["neighbours"]["changed_percent"] == pytest.approx(changed)


@pytest.mark.parametrize(
    ("fields", "stage"),
    [
        ({"clip_bits": 2}, "feature clipping"),
        ({"feature_bits": 5}, "dropped feature bits"),
        ({"fraction_bits": 0}, "output rounding"),
        ({"integer_bits": 4, "fraction_bits": 30}, "output saturation"),
    ],
)
def test_the_error_is_put_down_to_its_stage(picture, fields, stage):
    summary = measure_accuracy([picture], cd.Config(**fields)).as_dict()
    assert [name for name, found in summary["stages"].items() if found["worst"] > 1e-6] == [stage]
    assert summary["stages"][stage]["worst"] == pytest.approx(summary["max_abs_error"])


@pytest.mark.parametrize("pictures_each", [1, 3])
def test_class_folders_are_classified(tmp_path, pictures_each):
    """The classes differ only in bits that the core drops."""
    generator = np.random.default_rng(11)
    for name, top in [("fine", 2), ("rough", 8)]:
        for index in range(pictures_each):
            noise = generator.integers(0, top, (64, 64), np.uint8)
            write_image(tmp_path / name / f"{index}.png", noise)
    config = cd.Config(feature_bits=3)
    found = measure_accuracy([tmp_path], config).as_dict()["classification"]
    assert (found["fixed"], found["float"], found["covariance"]) == (50, 100, 100)
    assert found["training_regions"] + found["test_regions"] == 32 * pictures_each
    assert measure_accuracy(sorted(tmp_path.iterdir()), config).as_dict()["classification"] == found
    assert measure_accuracy([tmp_path / "fine"], config).as_dict()["classification"] is None


def test_memory_does_not_grow_with_the_pictures(picture):
    def peak(copies):
        files = [shutil.copy(picture, picture.with_stem(str(n))) for n in range(copies)]
        tracemalloc.start()
        measure_accuracy(files, cd.Config(cell=2))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    measure_accuracy([picture], cd.Config(cell=2))
    assert peak(30) < 1.05 * peak(5)


def test_the_fixed_side_can_come_from_the_verilog(picture, monkeypatch):
    def recorded(*arguments):
        runs.append(simulate_frames(*arguments))
        return runs[-1]

    runs, simulate_frames = [], simulate.simulate_frames
    monkeypatch.setattr(simulate, "simulate_frames", recorded)
    config = cd.Config(features="i,ix", cell=32, feature_bits=4)
    summary = measure_accuracy([picture], config, simulate=True).as_dict()
    assert runs[0].figures["pixels"] == PICTURE.size
    assert summary == measure_accuracy([picture], config).as_dict() | {"source": "verilog"}


def test_the_command_writes_a_page_in_which_names_stay_text(cli, tmp_path):
    path = tmp_path / "<script>é & $x^$ {{ 1 }}.png"
    write_image(path, PICTURE)
    status, out, _ = cli("accuracy", path, "--feature-bits", 5, "-o", tmp_path / "a b", "--json")
    assert status == 0
    assert json.loads(out) == json.loads((tmp_path / "a b" / "accuracy.json").read_text())
    assert json.loads(out)["max_abs_error"] > 0
    page = (tmp_path / "a b" / "accuracy.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;é &amp; $x^$ {{ 1 }}.png" in page
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 5


def test_a_picture_of_one_pixel_and_a_bad_one(cli, tmp_path):
    write_image(tmp_path / "dot.png", PICTURE[:1, :1])
    status, out, _ = cli("accuracy", tmp_path / "dot.png", "-o", tmp_path / "out")
    assert (status, "Every word is exact" in out) == (0, True)
    earlier = (tmp_path / "out" / "accuracy.html").read_bytes()
    (tmp_path / "later.png").write_text("not a picture")
    status, _, err = cli("accuracy", tmp_path, "-o", tmp_path / "out")
    assert (status, len(err.splitlines()), "later.png" in err) == (2, 1, True)
    assert (tmp_path / "out" / "accuracy.html").read_bytes() == earlier


def test_tallies_of_a_stream():
    distribution, sample = Distribution(), Sample(500)
    for part in np.split(np.arange(10_000.0), 20):
        distribution.add(part)
        sample.add(part)
    assert distribution.quantiles([0, 0.5, 1]) == pytest.approx([0, 5000, 9999], rel=0.01)
    assert len(set(sample.rows)) == 500
    assert sample.rows.mean() == pytest.approx(5000, rel=0.1)


def test_twelve_bits_in_a_16_bit_file_need_their_depth(cli, tmp_path):
    values = np.random.default_rng(0).integers(0, 4096, (32, 32), np.uint16)
    write_image(low := tmp_path / "low.png", values)
    write_image(high := tmp_path / "high.png", values << 4)
    refused = cli("accuracy", low, "--feature-bits", 6)
    assert (refused.status, "--pixel-bits 12" in refused.err) == (2, True)
    low_error, high_error = (
        json.loads(cli("accuracy", path, "--feature-bits=6", "--pixel-bits=12", "--json").out)[
            "overall_relative_error"
        ]
        for path in (low, high)
    )
    assert 0 < low_error == high_error < 0.05
