"""What word lengths cost: a core's fixed point against floats, on the user's pictures."""

from collections.abc import Sequence
from pathlib import Path

from codifference.analysis.accuracy.measure import Comparison
from codifference.analysis.accuracy.report import AccuracyReport
from codifference.analysis.accuracy.trials import ClassTrial
from codifference.golden.config import Config
from codifference.golden.describe_files import Configure, frame_pixels, picture_config
from codifference.support.frames import Pictures
from codifference.support.progress import track


def measure_accuracy(
    paths: Sequence[Path | str],
    configure: Config | Configure,
    *,
    pixel_bits: int | str | None = None,
    simulate: bool = False,
) -> AccuracyReport:
    """Compare every cell of the pictures, which are read one at a time.

    Several folders, or one folder of folders, are also taken as classes. `pixel_bits` is the
    pictures' depth if it is known, as it is from a `Config`. With `simulate`, the fixed-point side
    comes from the core's Verilog.
    """
    if isinstance(configure, Config):
        pictures, config = Pictures(paths, configure.pixel_bits), configure
    else:
        pictures = Pictures(paths, pixel_bits)
        config = picture_config(pictures, configure)
    comparison = Comparison(config, ClassTrial.of(paths), simulate)
    for frame in track(pictures, "pictures"):
        comparison.add(frame._replace(pixels=frame_pixels(frame, config)))
    return AccuracyReport(comparison)
