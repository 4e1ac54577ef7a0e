"""The hardware through the top level, as the manual shows it."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import codifference as cd
from codifference.golden.config_file import config_to_toml
from codifference.golden.theta_decisions import decide
from codifference.hardware import at_pixel_rate
from codifference.sim.harnesses.theta import random_model
from codifference.support.errors import InputError
from codifference.support.sizes import Size

CONFIG = cd.Config(features="i,ix", cell="8x8")
PICTURE = data.astronaut()[100:111, 200:213]
THETA = random_model(Size(4, 3), 5, 2, 8)


@pytest.mark.parametrize("form", ["array", "pillow", "list", "stack", "file"])
def test_simulate_takes_pictures_in_any_form(form, tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    forms = {"array": PICTURE, "pillow": Image.fromarray(PICTURE), "list": [PICTURE]}
    forms |= {"stack": PICTURE[None], "file": tmp_path / "a.png"}
    run = cd.simulate(CONFIG, forms[form])
    np.testing.assert_array_equal(
        run.output.matrices, cd.describe(PICTURE, cell="8x8", config=CONFIG)
    )
    assert run.as_dict()["frames"] == 1 and "bit-equal" in run.summary()


def test_a_model_or_its_file_is_a_core(tmp_path):
    THETA.save(tmp_path / "m.npz")
    patches = np.random.default_rng(0).integers(0, 256, (6, 3, 4))
    wanted = decide(patches, THETA.core_config(table_bits=5))
    for core in (THETA, tmp_path / "m.npz", THETA.core_config(table_bits=9)):
        found = cd.simulate(core, patches, table_bits=5).output.decisions
        np.testing.assert_array_equal(found, wanted)


def test_generate_takes_a_file_and_changes_to_it(tmp_path):
    (tmp_path / "c.toml").write_text(config_to_toml(CONFIG.replace(features="i")))
    written = cd.generate(tmp_path / "c.toml", tmp_path, name="block", features="i,ix")
    assert tmp_path / "block.v" in written and "entry_i_ix" in (tmp_path / "block.md").read_text()


@pytest.mark.parametrize(
    ("core", "options", "cause"),
    [
        (PICTURE, {}, "ndarray has no core"),
        (THETA, {"lanes": 2}, "lanes belongs to the descriptor cores"),
        (CONFIG, {"lanes": 2}, "lanes"),
        (CONFIG, {"table_bits": 2}, "table_bits"),
    ],
)
def test_what_has_no_core_is_refused(core, options, cause):
    with pytest.raises(cd.InputError, match=cause):
        cd.build_core(core, **options)


@pytest.mark.parametrize(("options", "tuning"), [({}, "ice40"), ({"tuning": "general"}, "general")])
def test_a_target_picks_the_tuning_that_was_left_open(cli, tmp_path, options, tuning):
    cd.generate(CONFIG, tmp_path / "python", target="ice40-up5k", check="none", **options)
    flags = ["--features", "i,ix", "--cell", "8x8", *(f"--{k}={v}" for k, v in options.items())]
    cli("generate", *flags, "--target", "ice40-up5k", "--check", "none", "-o", tmp_path / "shell")
    for folder in ("python", "shell"):
        assert f'tuning = "{tuning}"' in (tmp_path / folder / "codifference.v").read_text()


@pytest.mark.parametrize(("rate", "clocks"), [(12, 4), (12.1, 3), (48, 1), (0.01, 256)])
def test_the_pixel_rate_and_the_clock_give_the_clocks_a_pixel(rate, clocks):
    assert at_pixel_rate(cd.Config(core="video"), rate, 48).clocks_per_pixel == clocks


@pytest.mark.parametrize(
    ("fields", "clock", "message"),
    [
        ({"core": "video"}, 10, "too slow for 12 Mpixel/s"),
        ({"core": "video"}, None, "needs the --clock"),
        ({"core": "video", "clocks_per_pixel": 5}, 48, "4 clocks a pixel"),
        ({"core": "video", "clocks_per_pixel": 2, "lanes": 2}, 48, "lanes must be 1"),
        ({}, 48, "not a region core"),
    ],
)
def test_a_pixel_rate_that_cannot_be_met_is_refused(tmp_path, fields, clock, message):
    with pytest.raises(InputError, match=message):
        cd.generate(cd.Config(**fields), tmp_path, clock_mhz=clock, pixel_rate=12)
    assert not any(tmp_path.iterdir())
