"""Benches of a network that inspects only a region of each frame."""

import numpy as np

from codifference.golden.config import Config
from codifference.golden.network.cells import Region
from codifference.golden.schedule import line_beats
from codifference.sim.chance import Chance
from codifference.sim.harnesses.camera.scene import Scene
from codifference.sim.harnesses.video.benches import fitted, paced, random_frame
from codifference.sim.stimulus import Traffic
from codifference.sim.trial import Rig, Trial, require
from codifference.support.sizes import Size


def random_region(chance: Chance, video: Config, least: Size) -> Region:
    width, height = map(chance.between, least, video.max_frame)
    x, y = (chance.between(0, room) for room in np.subtract(video.max_frame, (width, height)))
    return Region(x - x % video.lanes, y, width, height)


def region_frames(rig: Rig) -> None:
    """Frames that just hold the region, larger ones at the full rate, and too small ones."""
    config, generator = rig.config, rig.generator()
    video, (width, height), rounds = config.video, config.least_frame, len(config.model.scales)
    small = [(width - 1, height), (width, height - 1), config.model.region[:2]]
    for sides in (*small, (width, height), (width + video.lanes + 1, height + 2), video.max_frame):
        size, trial = fitted(video, *sides), Trial(config)
        for _ in range(2 * rounds):
            trial.add(random_frame(video, size, generator), f"frame of {size}")
        core = trial.harness.core
        if video.input == "parallel":
            rig.run(trial)
            continue
        beats = line_beats(video, size.width) * size.height
        seen = rig.run(trial, Traffic(paced(video, beats, core.pause(size))))
        if size.width >= core.full_rate_width and size.height >= height:
            require(not seen.stalls, f"frames of {size} were stalled for {seen.stalls} clocks")
            require(seen.latency <= core.latency(size), f"{size} had a latency of {seen.latency}")
        rig.run(trial, Traffic.random(0, 0.9, rig.seed, 40))


def moved_regions(rig: Rig) -> None:
    """The registers move the region from the next frame on, and an empty one passes nothing."""
    scene, model, chance = Scene(rig), rig.config.model, Chance(rig.seed)
    within = scene.config.replace(max_frame=scene.size)
    for region in (random_region(chance, within, model.least_frame) for _ in range(3)):
        scene.add()
        scene.write("region_origin", x=region.x, y=region.y)
        scene.write("region_size", width=region.width, height=region.height)
        scene.trial.scoreboard.run_model(model.replace(region=region))
    scene.add()
    for width, height in ((0, 1), (1, 0)):
        scene.write("region_size", width=width, height=height)
        scene.trial.scoreboard.expect_damaged_frame()
        scene.send(scene.beats())
    scene.run()
