"""What word lengths cost: a core's fixed point against floats, on the user's pictures."""

from dataclasses import replace

from codifference.analysis.accuracy.measure import Comparison
from codifference.analysis.accuracy.report import AccuracyReport
from codifference.analysis.accuracy.trials import ClassTrial
from codifference.golden.config import Config
from codifference.golden.describe_files import Configure, frame_pixels, picture_config
from codifference.support.frames import Pictures
from codifference.support.progress import track
from codifference.vision.data.dataset import Dataset, Sample
from codifference.vision.data.reader import Paths, as_paths, read_dataset


def all_pictures(data: Paths) -> Dataset:
    """The pictures of every split. Only folders are classes, as files are seldom meant as such."""
    dataset = read_dataset(data, task="classes", split=None)
    if not all(path.is_dir() for path in as_paths(data)):
        return replace(dataset, samples=[Sample(picture) for picture in dataset.by_picture])
    return dataset


def measure_accuracy(
    data: Paths | Dataset,
    configure: Config | Configure,
    *,
    pixel_bits: int | str | None = None,
    simulate: bool = False,
) -> AccuracyReport:
    """Compare every cell of the pictures, which are read one at a time.

    Pictures in class folders are also classified. `pixel_bits` is the
    pictures' depth if it is known, as it is from a `Config`. With `simulate`, the fixed-point side
    comes from the core's Verilog.
    """
    dataset = data if isinstance(data, Dataset) else all_pictures(data)
    paths, classes = dataset.by_picture, list(dataset.classes.values())
    if isinstance(configure, Config):
        pictures, config = Pictures(paths, configure.pixel_bits), configure
    else:
        pictures = Pictures(paths, pixel_bits)
        config = picture_config(pictures, configure)
    comparison = Comparison(config, ClassTrial(classes) if classes[1:] else None, simulate)
    for frame in track(pictures, "pictures"):
        comparison.add(frame._replace(pixels=frame_pixels(frame, config)))
    return AccuracyReport(comparison)
