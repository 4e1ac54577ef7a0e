"""A self-checking testbench in plain Verilog, with its vectors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from codifference.golden.core_config import CoreConfig
from codifference.rtl.export import Design
from codifference.sim.beats import TLAST, TUSER, Beats
from codifference.sim.chance import hashed_noise
from codifference.sim.stimulus import Step, Stimulus
from codifference.sim.trial import Trial
from codifference.support.errors import InputError
from codifference.support.text import render

_BEATS = "A beat a line: 2 * tuser + tlast, then tdata."
_PINS = "A clock a line: 8 * vsync + 4 * href + two unused bits, then pixel_data."


@dataclass(frozen=True, eq=False)
class Vectors:
    """What goes into a core, every beat that must come out, and the `steps` that check the rest."""

    stimulus: Stimulus
    expected: Beats
    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, trial: Trial) -> Self:
        stimulus, data = trial.stimulus(), trial.scoreboard.expected_data()
        if stimulus.reset_after:
            raise InputError("the Verilog testbench has no second reset")
        last, user = trial.scoreboard.markers(trial.scoreboard.packet.unpack(data))
        words = np.frombuffer(data, np.uint8).reshape(len(last), -1)
        return cls(stimulus, np.column_stack([TLAST * last + TUSER * user, words]).astype(np.uint8))


def standard_vectors(config: CoreConfig) -> Vectors:
    """Noise, extremes and the core's edge cases. They depend on nothing but `config`."""
    trial = Trial(config, float_cells=1)
    trial.harness.add_vectors(trial, hashed_noise)
    steps = trial.harness.add_script(trial, hashed_noise)
    return replace(Vectors.of(trial), steps=tuple(steps))


def bench_files(design: Design, vectors: Vectors, stamp: str = "") -> dict[str, str]:
    """NAME_tb.v and the two files that it reads, each with `stamp` as its first comment."""
    ports = {port.name: port for port in design.ports}
    prefix = "s_axis_video" if "s_axis_video_tdata" in ports else "s_axis"
    inputs = _PINS if "pclk" in ports else _BEATS
    bench = render(
        __package__,
        "testbench.v.jinja",
        stamp=stamp,
        design=design,
        ports=ports,
        prefix=prefix,
        stimulus=vectors.stimulus,
        expected=vectors.expected,
        steps=vectors.steps,
    )
    return {
        f"{design.name}_tb.v": bench,
        f"{design.name}_input.hex": _hex(vectors.stimulus.beats, stamp, inputs),
        f"{design.name}_expected.hex": _hex(vectors.expected, stamp, _BEATS),
    }


def _hex(beats: Beats, stamp: str, legend: str) -> str:
    # Of a row's first byte, only the low digit is used.
    row = np.column_stack([beats[:, 0], beats[:, :0:-1]]).astype(np.uint8)
    digits = np.frombuffer(row.tobytes().hex().encode(), "S1").reshape(len(row), -1)
    lines = np.insert(digits[:, 1:], [1, digits.shape[1] - 1], [b"_", b"\n"], axis=1)
    return f"// {stamp}\n// {legend}\n{lines.tobytes().decode()}"
