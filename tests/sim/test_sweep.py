import os

import pytest

from codifference.golden.config import CHOICES, LANES, Config
from codifference.rtl.cores import build_core, generate_design
from codifference.sim import trial
from codifference.sim.harnesses.kinds import HARNESSES, harness_for
from codifference.sim.sweep import random_config, sweep_config, sweep_seed
from codifference.support.errors import InputError


@pytest.mark.parametrize(
    ("kind", "seed", "pixels"),
    [
        ("region", 1, 300),
        ("region", 9, 5000),
        ("video", 0, 5000),
        ("theta", 0, 5000),
        ("network", 6, 5000),
    ],
)
def test_a_random_configuration_passes(kind, seed, pixels):
    swept = sweep_config(random_config(seed, kind), 50_000, seed)
    assert swept.failures == () and swept.pixels > pixels


def test_the_sweep_reaches_every_kind_and_choice():
    configs = [random_config(seed) for seed in range(800)]
    assert len({type(harness_for(config)) for config in configs}) == len(HARNESSES)
    plain = [config for config in configs if isinstance(config, Config)]
    for field, values in (CHOICES | {"lanes": LANES, "registers": (False, True)}).items():
        if field != "word_lengths":
            assert {getattr(config, field) for config in plain} == set(values)
    assert len(set(plain)) == len(plain) and configs[8] == random_config(8)


def test_the_sweep_draws_extremes_together():
    configs = (random_config(seed, "region") for seed in range(100))
    widest_in_the_smallest = [
        config
        for config in configs
        if config.cell.pixels <= 4 and max(word.input_bits for word in config.words) == 32
    ]
    assert len(widest_in_the_smallest) >= 4


def test_a_wrong_core_is_reported_and_its_pixels_are_not_counted(monkeypatch):
    config = Config(features="a:2,b:2", cell="3x1")
    other = generate_design(config.replace(zero_sign="zero"))
    monkeypatch.setattr(trial, "generate_design", lambda _: other)
    swept = sweep_config(config, 5000)
    assert swept.pixels == 0 and swept.failures[-1].startswith("long stream: region")


class Fatal:
    """Ends the process that receives it, as a fault in compiled code would."""

    def __reduce__(self):
        return os._exit, (139,)


@pytest.mark.parametrize(("clocks", "cause"), [("many", "TypeError"), (Fatal(), "BrokenProcess")])
def test_a_seed_that_crashes_is_one_failure(clocks, cause):
    pixels, (failure,) = sweep_seed(2, clocks)
    assert pixels == 0 and failure.startswith(f"crashed: {cause}")


@pytest.mark.parametrize("look_up", [build_core, harness_for])
def test_an_unknown_kind_of_core_is_an_error(look_up):
    class Other:
        core = "sonar"

    with pytest.raises(InputError, match="no core of the kind 'sonar'"):
        look_up(Other())
