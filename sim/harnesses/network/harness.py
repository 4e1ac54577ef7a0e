"""The network core's harness."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from codifference.golden.config import Config
from codifference.golden.features import BUILT_IN, CHANNELS
from codifference.golden.network.config import NetworkConfig
from codifference.golden.network.decisions import DecidedPictures, frame_words, frames_of
from codifference.golden.network.model import MAX_SCALES, TASKS, UNSCALED
from codifference.golden.network.packets import FIRED, SUMMARY, network_packet
from codifference.golden.network.scaler import WHOLE
from codifference.golden.packet import DAMAGED
from codifference.golden.pixel_formats import Samples
from codifference.golden.schedule import ceil_div, line_beats
from codifference.rtl.export import Design
from codifference.sim.chance import Chance
from codifference.sim.formal.network import coordinate_slots, judged_cells, output_rules
from codifference.sim.harnesses.descriptor import random_arithmetic
from codifference.sim.harnesses.frames import FrameHarness, random_camera
from codifference.sim.harnesses.harness import Noise, Output, Proof
from codifference.sim.harnesses.network.benches import (
    first_cells,
    grid_shapes,
    held_output,
    network_rate,
    new_weights,
)
from codifference.sim.harnesses.network.models import random_network
from codifference.sim.harnesses.video import faults
from codifference.sim.harnesses.video.benches import (
    corner_cases,
    fitted,
    frame_sizes,
    random_frame,
    random_traffic,
    reset_in_mid_frame,
)
from codifference.sim.harnesses.video.vectors import add_frames
from codifference.sim.scoreboard import FrameScoreboard
from codifference.sim.stimulus import Recording
from codifference.sim.trial import Trial, require
from codifference.support.errors import InputError

# What modelling a frame costs, however small it is.
_FRAME_CLOCKS = 1 << 13


class NetworkScoreboard(FrameScoreboard):
    """Follows the core through its scales. A bench that loads other weights sets `model`."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(network_packet(config))
        self._config, self.model = config, config.model
        self.last_summary: dict[str, int] = {}

    def expect_frame(self, picture: Samples, *, after_gap: bool = False, label: str = "") -> None:
        model, frame = self.model, len(self._damaged)
        scale = frame % len(model.scales)
        config = NetworkConfig(model, self._config.video, self._config.events)
        scores = model.scores(picture, model.scales[scale])
        rows = frame_words(config, scores, scale, after_gap=after_gap)
        summary = dict(zip(self.packet.names, rows[-1].tolist(), strict=True))
        self.last_summary = summary | {"fired": bool(summary["status"] & FIRED.mask)}

        def name(row: int) -> str:
            cell = "summary" if row == len(rows) - 1 else "cell {},{}".format(*rows[row, :2])
            return f"{label or f'frame {frame}'} at scale {model.scales[scale]}, {cell}"

        self.expect_whole_frame(rows, name)

    def check_recording(self, recording: Recording) -> None:
        super().check_recording(recording)
        status = self.packet.unpack(recording.data)[:, self.packet.index("status")]
        fired, levels = [], []
        for flags in status[status & SUMMARY.mask != 0].tolist():
            fired += [] if flags & DAMAGED.mask else [bool(flags & FIRED.mask)]
            levels.append(any(fired[-len(self.model.scales) :]))
        seen = recording.alarm[recording.last].tolist()
        require(seen == levels, "alarm does not follow the summaries")


class NetworkHarness(FrameHarness):
    config: NetworkConfig
    benches = (corner_cases, frame_sizes, grid_shapes)
    stream_benches = (network_rate, random_traffic, reset_in_mid_frame)
    long_stream_benches = (held_output,)
    fault_benches = (faults.broken_streams,)
    long_fault_benches = (faults.heedless_source,)
    four_state_benches = (first_cells,)

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.long_benches += (new_weights,) * config.video.registers

    def scoreboard(self, float_cells: int | None) -> NetworkScoreboard:
        return NetworkScoreboard(self.config)

    def feed(
        self, trial: Trial, picture: ArrayLike, regions: ArrayLike | None, label: str
    ) -> tuple[int, None]:
        """A picture stands for a scene, and is sent once for each scale."""
        if regions is not None:
            raise InputError("a network scores a grid; regions need the region core")
        for _ in self.config.model.scales:
            self.add(trial, picture, label)
        return trial.sizes[-1].pixels * len(self.config.model.scales), None

    def collect(self, words: NDArray[Any], places: Sequence[Any]) -> tuple[Output, dict[str, Any]]:
        frames, count = frames_of(self.config, words), len(self.config.model.scales)
        pictures = tuple(tuple(frames[k : k + count]) for k in range(0, len(frames), count))
        return DecidedPictures(self.config, pictures), {
            "scales": count,
            "packets": len(words),
            "fired": sum(frame.fired for frame in frames),
            "alarms": sum(any(frame.fired for frame in picture) for picture in pictures),
        }

    def verdict(self, figures: dict[str, Any], source: str) -> str:
        frames, scales = figures["frames"], figures["scales"]
        sent = f"{frames:,} frame{'s' * (frames > 1)}" + f" at {scales} scales" * (scales > 1)
        return (
            f"{figures['packets']:,} packets of {sent} ({source}): bit-equal to the golden model; "
            f"{figures['fired']:,} cells fired, in {figures['alarms']:,} of the frames"
        )

    def proofs(self, design: Design) -> list[Proof]:
        """The descriptor's queues are left to the video core's own proofs."""
        return [
            Proof("stream rules", lambda: output_rules(design)),
            Proof("coordinates' slots", lambda: coordinate_slots(self.config)),
            Proof("cells under way", lambda: judged_cells(self.config)),
        ]

    def add_vectors(self, trial: Trial, noise: Noise) -> None:
        add_frames(self.video, trial, noise, rows=self.config.model.layers.window.height + 1)

    def add_stream(self, trial: Trial, clocks: int, generator: np.random.Generator) -> int:
        video = self.video
        line = line_beats(video, video.max_frame.width)
        size = fitted(video, video.max_frame.width, clocks // line // len(self.config.model.scales))
        frames = ceil_div(clocks, max(line * size.height, _FRAME_CLOCKS))
        for _ in range(frames):
            trial.add(random_frame(video, size, generator))
        return frames * size.pixels

    @staticmethod
    def random_config(chance: Chance) -> NetworkConfig:
        task, lanes = chance.choice(TASKS), chance.choices([1, 2, 4, 8, 16], [8, 4, 3, 2, 1])[0]
        scales = [UNSCALED]
        if chance.random() < (0.8 if task == "boxes" else 0.1):
            count = chance.spread(1, MAX_SCALES)
            scales = [Fraction(WHOLE + 5 - chance.spread(5, WHOLE), WHOLE) for _ in range(count)]
        names = [name for name in BUILT_IN if scales == [UNSCALED] or name not in CHANNELS]
        features = chance.sample(names, chance.between(1, max(1, min(4, 8 // lanes))))
        cell = (max(lanes, chance.spread(8, 24) // lanes * lanes), chance.spread(8, 24))
        fields = {"core": "video", "lanes": lanes, "cell": cell}
        fields |= {"max_frame": (chance.spread(8, 400), chance.spread(8, 200))}
        video = Config.of(**random_camera(chance, fields | random_arithmetic(chance, features, 12)))
        side = 2 if lanes > 2 else 4
        model = random_network(
            video,
            task,
            hidden=chance.spread(1, max(3, 24 // lanes)),
            window=[2 * chance.between(0, side) + 1 for _ in range(2)],
            classes=chance.spread(2, 9) if task == "classes" else 1,
            scales=scales,
            seed=chance.getrandbits(32),
        )
        return NetworkConfig(model, video, events=chance.random() < 0.4)
