"""Real sources, with their own timing and no more, against the rule in the datasheet."""

import numpy as np
import pytest

from codifference.golden.config import Config
from codifference.sim.harnesses.camera.inputs import keeps_up
from codifference.sim.harnesses.camera.scene import Scene
from codifference.sim.harnesses.network.models import random_network
from codifference.sim.sensor import SENSORS, Timing
from codifference.sim.stimulus import Traffic
from codifference.sim.trial import Rig
from codifference.support.sizes import Size

# The shape that training gives a defect model, which sets the blanking.
VIDEO = Config(core="video", means="running", edge_cells=True)
DEFECTS = random_network(VIDEO, middle=[(16, 3)] * 2, limits=True)


def scene_of(config, timing, frames):
    scene = Scene(Rig(config))
    picture = np.random.default_rng(0).integers(0, 256, timing.size[::-1], np.uint8)
    for _ in range(frames):
        scene.trial.add(picture, timing=timing)
    return scene


@pytest.mark.parametrize(("sensor", "tuning"), [("OV7670", "ice40"), ("CVT-RB", "ecp5")])
def test_the_rule_allows_real_timing_at_a_pixel_a_clock(sensor, tuning):
    timing = SENSORS[sensor]
    config = DEFECTS.core_config(input="parallel", max_frame=timing.size, tuning=tuning)
    scene = scene_of(config, timing, 2)
    assert scene.core.pause(timing.size, timing.between_lines) < scene.core.pause(timing.size)
    assert keeps_up(scene.core, timing.size, timing)
    scene.run(Traffic(pclk_period=1))


@pytest.mark.parametrize("between_lines", [1, 144])
def test_two_lines_less_than_the_rule_are_too_few(between_lines):
    size = Size(640, 40)
    config = Config(core="video", features="i", input="parallel", max_frame=size)
    needed = Scene(Rig(config)).core.pause(size, between_lines)
    for lacking, overruns in ((0, False), (2 * size.width, True)):
        scene = scene_of(config, Timing(size, between_lines, 0, needed - lacking, 0), 12)
        assert bool(scene.record(Traffic(pclk_period=1)).error_count) == overruns
