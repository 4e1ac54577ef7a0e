import re

import numpy as np
import pytest

import codifference as cd
from codifference.golden.config import Config
from codifference.golden.packet_codec import decode_packets
from codifference.golden.pixel_formats import as_seen
from codifference.golden.registers import register_map
from codifference.rtl.cores import generate_design
from codifference.sim.harnesses.camera import inputs
from codifference.sim.harnesses.camera.scene import Scene
from codifference.sim.harnesses.kinds import benches_for, harness_for
from codifference.sim.sensor import blanking, sensor_lines
from codifference.sim.stimulus import Traffic
from codifference.sim.trial import Rig, Trial
from codifference.support.errors import CheckError
from codifference.support.sizes import Size


def video(**fields):
    small = {"core": "video", "features": "i,ix", "cell": "8x8", "max_frame": "40x24"}
    return Config(**small | fields)


SENSOR = video(input="parallel", pixel_format="uyvy")
CONTROLLED = video(
    input="parallel",
    vsync="low",
    href="low",
    pclk_edge="falling",
    pixel_format="rgb565",
    features="r,ix",
    registers=True,
    crop=True,
)
STREAM = video(pixel_format="bayer-gbrg", lanes=2, pixel_bits=10, registers=True, crop=True)
RAW = video(input="parallel", pixel_format="bayer-rggb", registers=True, features="x,y,i")


@pytest.mark.parametrize(
    "config", [SENSOR, CONTROLLED, STREAM, RAW], ids=lambda config: config.pixel_format
)
def test_every_bench(config):
    for bench in benches_for(config):
        bench(Rig(config))


@pytest.mark.parametrize("config", [CONTROLLED, RAW], ids=lambda config: config.pixel_format)
def test_no_unknown_value_leaks_out(config):
    for bench in (inputs.sensor_reset, inputs.gated_clock, *harness_for(config).four_state_benches):
        bench(Rig(config, "cocotb"))


@pytest.mark.parametrize("other", [{"pclk_edge": "falling"}, {"pixel_format": "yuyv"}], ids=str)
def test_a_sensor_unlike_the_core_is_noticed(other):
    with pytest.raises(CheckError):
        inputs.coloured_frames(Rig(SENSOR.replace(**other), design=generate_design(SENSOR)))


def test_a_pixel_clock_that_is_too_fast_is_flagged():
    wide = np.zeros((24, 40), np.uint8)
    trial = Trial(SENSOR).add(wide).add(wide)
    seen = trial.record("bulk", Traffic(pclk_period=0.3))
    status = trial.scoreboard.packet.unpack(seen.data)[-1, trial.scoreboard.packet.index("status")]
    assert seen.error_count and status & 16


def test_simulate_gives_what_describe_does():
    picture = np.random.default_rng(0).integers(0, 256, (19, 37, 3), np.uint8)
    run = cd.simulate(SENSOR, picture, engine="bulk")
    described = cd.describe(picture, cell=(8, 8), features="i,ix")
    np.testing.assert_array_equal(run.descriptors.matrices, described)


def test_an_endless_frame_has_no_seam():
    scene = Scene(Rig(RAW))
    picture = scene.picture(Size(19, 9 * RAW.max_frame.height))
    scene.write("control", enable=1, endless=1)
    lines = sensor_lines(RAW, picture, 40)
    scene.send(np.concatenate([blanking(RAW, 40), *lines]))
    scene.write("control")
    scene.trial.scoreboard.expect_frame(as_seen(picture, RAW))
    packets = decode_packets(RAW, scene.record().data)
    described = cd.describe(as_seen(picture, RAW), cell=(8, 8), features=RAW.features)
    np.testing.assert_array_equal(packets.descriptors.matrices, described)
    assert packets.status.tolist() == [4, *[0] * (len(described) - 2), 8]


def test_the_first_release_s_registers_stay_where_they_were():
    names = "identity version checksum build cell max_frame packet control frame_size frames"
    names += " short_lines long_lines early_starts missing_starts overruns bad_sizes"
    registers = register_map(STREAM)
    assert [registers[name].address for name in names.split()] == list(range(0, 64, 4))


def test_the_shell_does_not_reach_cocotb(monkeypatch):
    for name, value in {"COCOTB_TEST_FILTER": "nothing", "WAVES": "maybe", "GUI": "1"}.items():
        monkeypatch.setenv(name, value)
    Trial(SENSOR).add(np.zeros((2, 2), np.uint8)).run("cocotb")


def test_rgb565_comes_in_either_byte_order():
    red = np.full((1, 1, 3), (255, 0, 0), np.uint8)
    high, low = (video(input="parallel", pixel_format=name) for name in ("rgb565", "rgb565-le"))
    assert sensor_lines(high, red, 0)[0, :, 1].tolist() == [0xF8, 0]
    assert sensor_lines(low, red, 0)[0, :, 1].tolist() == [0, 0xF8]
    inputs.coloured_frames(Rig(low))


def test_synchronisers_are_marked_for_vivado_and_quartus():
    marks = (
        r'\(\* ASYNC_REG = "TRUE", altera_attribute = "-name SYNCHRONIZER_IDENTIFICATION \w+" \*\)'
    )
    marked = re.findall(
        marks + r" (?:output )?reg (?:\[\d:0\] )?([a-z]+)", generate_design(CONTROLLED).verilog
    )
    assert sorted(marked) == sorted(2 * ["vsync", "href", "second", "divider", "pointer"])
